"""Recovers each kernel's own counter values from samples that mix several kernels. See docs/attribution.md."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import closing
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
from threadpoolctl import threadpool_limits

from tracekit import progress
from tracekit.analysis.counters.fit.arrays import as_arrow, as_numpy, as_table
from tracekit.analysis.counters.fit.counters import Estimate, GridFit
from tracekit.analysis.counters.fit.series import Grid, loading_grids
from tracekit.analysis.counters.fit.states import reconcile
from tracekit.analysis.counters.fit.terms import MOST_TERMS, make_terms
from tracekit.analysis.counters.fit.work import Work, load_work, tracks_of
from tracekit.analysis.counters.main_counters import ACTIVE, IDLE, LEADING, MAIN_COUNTERS, STALL, tier
from tracekit.analysis.engine.cache import Tables
from tracekit.analysis.selection.dataset import Dataset
from tracekit.analysis.work import define as define_work
from tracekit.errors import TracekitError, UnsharedError
from tracekit.model.part import Part, Severity
from tracekit.model.quantities import format_duration
from tracekit.model.schema import ID_BITS
from tracekit.workers import Workers

_COUNTERS = """
    SELECT s.device, s.counter, coalesce(c.kind, 'level')
    FROM (
        SELECT DISTINCT n.device, counter
        FROM internal.sampled_counters s JOIN internal.device_numbers n ON n.id = s.device
    ) s
    LEFT JOIN internal.counter_kinds c ON c.name = s.counter
    -- Launches that an input lacks would have their counts given to the others.
    WHERE c.kind IS DISTINCT FROM 'ratio' AND s.device NOT IN (FROM internal.partial_devices)
    ORDER BY ALL"""
_MUCH_UNEXPLAINED = 0.05
_LITTLE_SAMPLED = 0.5


@dataclass(frozen=True)
class _Job:
    """One device's fit. It names only the parts that know the device, so its cost does not grow with the others."""

    device: int
    kinds: dict[str, str]
    wanted: set[str]
    parts: list[Part]
    # The device's ids in a database of just those parts.
    ids: list[int]


# The rows for each table that the fit fills.
_Result = dict[str, list[pa.Table]]


def fit(dataset: Dataset, workers: Workers | None, tiers: set[str]) -> Tables:
    """The new rows of each table that the fit fills, for the counters of these tiers."""
    jobs = list(_jobs(dataset, tiers))
    # BLAS threads spin while they wait, which makes small products many times slower on a busy machine.
    with threadpool_limits(1):
        if workers is None or workers.stay_here(len(jobs)):
            outcomes: list[_Result | Exception] = [_fit_device(dataset, job) for job in jobs]
        else:
            outcomes = workers.run("Fitting counters", _fit_apart, jobs)
    found: dict[str, list[pa.Table]] = defaultdict(list)
    for job, outcome in zip(jobs, outcomes, strict=True):
        if isinstance(outcome, Exception):
            message = f"device {job.device}: its fit failed: {type(outcome).__name__}: {outcome}"
            raise TracekitError(message, f"open {job.parts[0].info.input} alone to see more") from outcome
        for name, tables in outcome.items():
            found[name] += [_with_tracks(rows, dataset, job) if name == "fitted_launches" else rows for rows in tables]
    return {name: pa.concat_tables(tables, promote_options="default") for name, tables in found.items() if tables}


def _with_tracks(launches: pa.Table, dataset: Dataset, job: _Job) -> pa.Table:
    """A worker has other ids for the tracks, but in the same order."""
    tracks = np.array(tracks_of(dataset, job.device))[as_numpy(launches["track_place"])]
    return launches.drop_columns("track_place").append_column("track", as_arrow(tracks))


def _jobs(dataset: Dataset, tiers: set[str]) -> Iterator[_Job]:
    kinds: dict[int, dict[str, str]] = defaultdict(dict)
    for device, counter, kind in dataset.rows(_COUNTERS):
        kinds[device][counter] = kind
    sightings: dict[int, list[tuple[int, int]]] = defaultdict(list)
    for id, part in dataset.rows("SELECT id, part FROM stored.devices ORDER BY id"):
        if id in dataset.device_numbers:  # a profile's devices are none of the run's
            sightings[dataset.device_numbers[id]].append((part, id - (part << ID_BITS)))
    for device, counters in kinds.items():
        if wanted := {name for name in counters if tier(name) in tiers}:
            numbers = sorted({part for part, _ in sightings[device]})
            ids = [id + (numbers.index(part) << ID_BITS) for part, id in sightings[device]]
            yield _Job(device, counters, wanted, [_placed(dataset, number) for number in numbers], ids)


def _placed(dataset: Dataset, number: int) -> Part:
    """A part that keeps its place on this timeline in any other database."""
    part, offset_ns = dataset.parts[number], dataset.timeline.offsets_ns[number]
    return Part(part.folder.absolute(), replace(part.info, origin_ns=None, first_ns=None, offset_ns=offset_ns))


def _fit_apart(job: _Job) -> _Result:
    for part in job.parts:
        if not part.folder.is_dir():
            raise UnsharedError(f"a worker cannot see {part.folder}")
    with closing(Dataset(job.parts)) as dataset, threadpool_limits(1):
        define_work(dataset)
        dataset.device_numbers = dict.fromkeys(job.ids, job.device)
        return _fit_device(dataset, job)


def _fit_device(dataset: Dataset, job: _Job) -> _Result:
    # The main counters come first in any case, so that the grids and their clocks are always the same.
    names = [name for name in MAIN_COUNTERS if name in job.kinds] + sorted(job.wanted.difference(MAIN_COUNTERS))
    with progress.task("Fitting counters", len(job.wanted)) as advance:
        with loading_grids(dataset, job.device, names) as grids:
            work = load_work(dataset, job.device)
        if work is None:
            return {}
        result = _DeviceFit(job.device, work, job.kinds).run(grids.result(), job.wanted, advance)
    return result | {"fitted_launches": [_kernel_launches(work, tracks_of(dataset, job.device))]}


def _kernel_launches(work: Work, tracks: list[int]) -> pa.Table:
    groups = work.groups[work.groups["kernel"] == 1]
    # Groups are in the order in which they were met, so the examples tend to lie in the first few row groups.
    _, first, same = np.unique(groups[["name_key", "shape_key"]], return_index=True, return_inverse=True)
    return as_table(
        **{name: groups[name] for name in ("name_key", "shape_key", "step", "calls", "total_ns")},
        track_place=np.searchsorted(tracks, groups["track"]),
        example_ns=groups["first_start_ns"][first][same],
    )


class _DeviceFit:
    def __init__(self, device: int, work: Work, kinds: Mapping[str, str]) -> None:
        self._device, self._work, self._kinds = device, work, kinds
        self._terms = make_terms(work)
        self._notes: list[pa.Table] = []

    def run(self, grids: list[Grid], wanted: set[str], advance: progress.Advance) -> _Result:
        estimates: dict[str, Estimate] = {}
        for grid in grids:
            if not (chosen := [name for name in grid.values if name in wanted]):
                continue
            fitted = GridFit(self._work, self._terms, grid, self._kinds)
            if not self._check_clock(fitted, chosen[0]) or not self._check_overlap(fitted, chosen[0]):
                continue
            for name, estimate in fitted.estimates(chosen):
                estimates[name] = estimate
                advance(1)
            self._diagnose(fitted, {name: estimates[name] for name in chosen})
        if {ACTIVE, STALL, IDLE} <= estimates.keys():
            estimates[ACTIVE], estimates[IDLE] = reconcile(estimates[ACTIVE], estimates[STALL], estimates[IDLE])
        terms = [self._rows(*item) for item in estimates.items()]
        return {"fitted_cells": [self._cells()], "fitted_terms": terms, "added_diagnostics": self._notes}

    def _check_clock(self, fitted: GridFit, counter: str) -> bool:
        offset, rival = fitted.alignment.offset_ns, fitted.alignment.rival_ns
        if rival is not None and counter in MAIN_COUNTERS:
            found = f"its launches' clock is off, but may be {_ahead(offset)} or {_ahead(rival)} its samples'"
            remedy = "record with a shorter --interval, or put the inputs on one clock"
            self._note("warning", "clock_ambiguous", f"{found}, so kernels get no values; {remedy}")
        return rival is None

    def _check_overlap(self, fitted: GridFit, counter: str) -> bool:
        sampled = fitted.design.mixture.sampled_ns.sum() / self._terms.total_ns.sum()
        if sampled == 0:
            windows, work = fitted.grid.windows, self._work
            gap = format_duration(max(windows.start[0] - work.reach[-1], work.start[0] - windows.end[-1], 0))
            message = (
                f"its launches and its samples of {counter} do not overlap ({gap} apart), so kernels get no values"
            )
            self._note("warning", "no_overlap", f"{message}; they must come from one run, on one clock")
        elif sampled < _LITTLE_SAMPLED and counter in MAIN_COUNTERS:
            self._note("warning", "partly_sampled", f"samples of {counter} cover only {sampled:.0%} of its work")
        return bool(sampled)

    def _diagnose(self, fitted: GridFit, estimates: Mapping[str, Estimate]) -> None:
        leading = next((name for name in (IDLE, *LEADING) if name in estimates), None)
        if leading is None:
            return
        if offset := fitted.alignment.offset_ns:
            gain = f"correcting that cuts the misfit {1 / fitted.alignment.gain:.1f}-fold"
            self._note("info", "clock_offset", f"its launches' clock is {_ahead(offset)} its samples'; {gain}")
        share = estimates[leading].unexplained or 0
        message = f"recorded work leaves {share:.1%} of its activity unexplained"
        if share >= _MUCH_UNEXPLAINED:
            remedy = "another process may be using it, or the launches cover only part of the run"
            self._note("warning", "unexplained_activity", f"{message}; {remedy}")
        else:
            self._note("info", "unexplained_activity", message)
        if self._terms.pooled.any():
            message = f"it ran over {MOST_TERMS:,} kinds of launch, so those with the least time are fitted in pools"
            self._note("info", "pooled_shapes", message)

    def _note(self, severity: Severity, code: str, message: str) -> None:
        self._notes.append(as_table(severity=severity, code=code, count=1, message=f"device {self._device}: {message}"))

    def _cells(self) -> pa.Table:
        cells, time = self._work.cells.keys, self._work.cells.total_ns
        name = np.unique(cells["name_key"], return_inverse=True)[1]
        return as_table(
            **{key: cells[key] for key in ("name_key", "shape_key", "step")},
            device=self._device,
            term=self._terms.of_cell,
            name_share=time / np.bincount(name, time)[name],
        )

    def _rows(self, counter: str, estimate: Estimate) -> pa.Table:
        columns = {
            name: np.where(np.isnan(estimate.value), np.nan, values)
            for name in ("value", "measured", "error", "name_error")
            if (values := getattr(estimate, name)) is not None
        }
        span = np.nan if estimate.span is None else float(estimate.span)
        return as_table(device=self._device, term=np.arange(len(self._terms)), counter=counter, span=span, **columns)


def _ahead(offset_ns: int) -> str:
    return f"{format_duration(abs(offset_ns))} {'ahead of' if offset_ns > 0 else 'behind'}"
