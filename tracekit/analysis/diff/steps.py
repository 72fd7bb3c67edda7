"""What one step of a run takes, on average."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from tracekit.analysis.database import Database
from tracekit.analysis.diff.measures import ALL_KERNELS, ALL_WORK, STEP_TIME, Times, times_of
from tracekit.analysis.diff.noise import STRETCHES, Timing
from tracekit.analysis.engine import sql_files

_STEPS = """
    SELECT run, device, is_usual, stretch, count(*), sum(launches), bool_and(is_marked),
        count(*) FILTER (has_end), coalesce(sum(end_ns - start_ns) FILTER (has_end), 0)
    FROM diff_steps GROUP BY ALL"""
_START_UP = "SELECT run, duration_ns FROM internal.start_ups"
_KERNEL_TIME = """
    SELECT run, device, sum(duration_ns) FROM internal.events_without_stray_durations
    WHERE kind = 'kernel' AND duration_ns IS NOT NULL GROUP BY ALL"""
# Steps stand for a run, or a range for its steps, only if they cover about all of it.
_NEARLY_ALL = 0.9

Rows = Sequence[tuple[Any, ...]]


@dataclass(frozen=True)
class RunSteps:
    # The steady steps, and those together with the unusual ones.
    usual: Times
    every: Times
    # `steady_count` is what the summary states. It lacks a last step that has no end, whose kernels are still compared.
    steady_count: int
    usual_count: int
    count: int
    marked: bool
    start_up_ns: int

    def renamed(self, names: Mapping[str, str]) -> Self:
        return replace(self, usual=self.usual.renamed(names), every=self.every.renamed(names))


def read_steps(database: Database, whole: Mapping[int, Times]) -> dict[int, RunSteps]:
    """For the runs whose selected kernels run in steps."""
    queries, filters = sql_files.files("diff"), database.filters
    database.rows(queries["judged_steps"].filled(stretches=STRETCHES, by_range=bool(filters.ranges)))
    if not (steps := by_run(database.rows(_STEPS))):
        return {}
    work = by_run(database.rows(queries["step_work"].query))
    places = by_run(database.rows(queries["step_places"].filled(stretches=STRETCHES)))
    kernel_ns, start_up_ns = by_run(database.rows(_KERNEL_TIME)), dict(database.rows(_START_UP))
    found = {}
    for run in steps.keys() & whole.keys():
        device_ns = dict(kernel_ns[run])
        stepping = {device: device_ns.get(device, 0) for device, *_ in steps[run]}
        usual_steps, usual_work = ([row for row in rows[run] if row[1]] for rows in (steps, work))
        if sum(stepping.values()) < _NEARLY_ALL * sum(device_ns.values()):
            continue
        usual = _per_step(usual_steps, usual_work, places[run], whole[run])
        if not usual.totals[ALL_KERNELS].ns:
            continue
        every = _per_step(steps[run], work[run], places[run], whole[run])
        if filters.kernels or sum(row[4] for row in work[run]) < _NEARLY_ALL * sum(row[4] for row in steps[run]):
            del usual.totals[STEP_TIME], every.totals[STEP_TIME]
        busiest = max(stepping, key=stepping.__getitem__)
        counts = (sum(row[3] for row in rows if row[0] == busiest) for rows in (usual_steps, steps[run]))
        marked = all(row[5] for row in steps[run])
        steady = int(sum(row[6] for row in usual_steps) / len(stepping) + 0.5)
        found[run] = RunSteps(usual, every, steady, next(counts), next(counts), marked, start_up_ns.get(run, 0))
    return found


def by_run(rows: Rows) -> defaultdict[int, list[tuple[Any, ...]]]:
    runs = defaultdict(list)
    for row in rows:
        runs[row[0]].append(row[1:])
    return runs


def _per_step(steps: Rows, work: Rows, places: Rows, whole: Times) -> Times:
    """Work adds up over the devices. The step's time is that of the slowest device."""
    size = 1 + max(row[2] for row in steps)
    counts, ended, wall_ns = (defaultdict[int, Any](lambda: np.zeros(size)) for _ in range(3))
    for device, _, stretch, count, _, _, with_end, ns in steps:
        counts[device][stretch] += count
        ended[device][stretch] += with_end
        wall_ns[device][stretch] += ns
    weights = np.sum(list(counts.values()), axis=0)
    calls, samples = defaultdict[str | None, float](float), defaultdict[str | None, Any](lambda: np.zeros(size))
    for device, _, stretch, name, launches, ns in work:
        calls[name] += launches / counts[device].sum()
        samples[name][stretch] += ns / counts[device][stretch]
    at_places = {name: Timing(0, 0, variance, doubt) for name, variance, doubt in places}

    def timing(names: list[str | None]) -> Timing:
        count, ns = sum(calls[name] for name in names), sum((samples[name] for name in names), np.zeros(size))
        if size == 1:
            return _like(_in_whole_run(whole, names), count, ns[0])
        found = Timing.of_samples(count, ns, weights)
        own = replace(Timing.together(at_places[name] for name in names if name in at_places), calls=count, ns=found.ns)
        return own.with_stretches(found.variance, size - 1)

    times = times_of(list(calls), timing)
    walls = []
    for device, with_end in ended.items():
        means = wall_ns[device][with_end > 0] / with_end[with_end > 0]
        enough = len(means) > 1
        walls.append(
            Timing.of_samples(None, means, with_end[with_end > 0]) if enough else Timing.of_wall_time(means[0])
        )
    times.totals[STEP_TIME] = max(walls, key=lambda wall: wall.ns)
    return times


def _in_whole_run(whole: Times, names: list[str | None]) -> Timing:
    if None in names:
        return whole.totals[ALL_WORK]
    return Timing.together(whole.kernels[name] for name in names if name is not None)


def _like(whole: Timing, calls: float, ns: float) -> Timing:
    """A lone step shows no noise, so it is given that of the run's launches."""
    if not whole.ns:
        return Timing(calls, ns)
    return replace(whole.times(ns / whole.ns), calls=calls)
