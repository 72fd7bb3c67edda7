"""One pass over each device's work in order of time, which gives its busy times, its kernels' times and its gaps.

In SQL, each of these results would need its own sort of all the work.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product

import numpy as np
import pyarrow as pa

from tracekit.analysis.engine.connection import Columns
from tracekit.analysis.engine.sql_text import literal
from tracekit.analysis.intervals.stretches import EARLIEST, LATEST, Flags, Ints, RunningUnion, last_met, reaches
from tracekit.analysis.selection.dataset import Dataset
from tracekit.analysis.work.ordered_work import Lane, ordered_work
from tracekit.model.arrays import numbered, with_columns

_WAITING_ROWS = 1 << 18
# As many as `report idle --by gap` lists.
_LISTED_GAPS = 100
_TABLES = ("swept_devices", "swept_kernels", "swept_gaps")
_COLLECTIVES = "SELECT hash(name) AS name_key FROM internal.collective_names"
_PERIODS = """
    SELECT run, device, list(start_ns ORDER BY start_ns, end_ns), list(coalesce(end_ns, {}) ORDER BY start_ns, end_ns)
    FROM internal.{} WHERE device IS NOT NULL GROUP BY run, device"""


@dataclass(frozen=True)
class _Periods:
    starts: Ints
    ends: Ints


_ALL_TIME = _Periods(np.array([EARLIEST]), np.array([LATEST]))
_NO_TIME = _Periods(np.empty(0, np.int64), np.empty(0, np.int64))


def sweep(dataset: Dataset, name: str, cuts: Sequence[str | None]) -> None:
    """Fill the `swept_` tables under this name; see `define_sweep`."""
    periods = [None if table is None else _load_periods(dataset, table) for table in cuts]
    [(tiny_ns, short_ns)] = dataset.rows("SELECT internal.tiny_launch_ns(), internal.short_gap_ns()")
    collectives = dataset.table(_COLLECTIVES)["name_key"].to_numpy()
    filters_names = not dataset.has("all names")
    results = _Results(dataset, name)
    lanes: dict[Lane, tuple[list[_Periods], _BusyTimes, _Gaps]] = {}
    for lane, work in ordered_work(dataset):
        if lane not in lanes:
            own_cuts = [_ALL_TIME if by_lane is None else by_lane.get(lane, _NO_TIME) for by_lane in periods]
            lanes[lane] = own_cuts, _BusyTimes(own_cuts[-1]), _Gaps(own_cuts, short_ns, filters_names)
        own_cuts, times, gaps = lanes[lane]
        work["is_collective"] = np.isin(work["name_key"], collectives)
        work["computes"] = work["is_kernel"] & ~work["is_collective"]
        work["is_tiny"] = work["computes"] & (work["duration_ns"] < tiny_ns)
        cut = work | _cut(work["start_ns"], work["end_ns"], work["is_selected"], own_cuts)
        times.add(work, cut)
        results.add("swept_kernels", lane, _kernel_times(cut))
        results.add("swept_gaps", lane, gaps.before(work, cut["is_kept"]))
    for lane, (_, times, _) in lanes.items():
        if times.has_work:
            results.add("swept_devices", lane, times.row())
    results.store()


def _load_periods(dataset: Dataset, table: str) -> dict[Lane, _Periods]:
    rows = dataset.rows(_PERIODS.format(LATEST, table))
    return {(run, device): _Periods(np.array(starts), np.array(ends)) for run, device, starts, ends in rows}


def _where(rows: Columns, chosen: Flags, *names: str) -> Columns:
    """The chosen rows, with all columns or the named ones."""
    places = slice(None) if chosen.all() else np.flatnonzero(chosen)
    return {name: rows[name][places] for name in names or rows}


def _cut(start: Ints, end: Ints, chosen: Flags, cuts: list[_Periods]) -> Columns:
    """Each stretch cut to the last `period` that it reaches into. A chosen one that has such a period `is_kept`."""
    period = np.zeros(len(chosen), np.int64)
    for periods in cuts if len(chosen) else ():
        # Most batches lie within one period, and need no search.
        around = periods.starts.searchsorted(start.min()) - 1
        if around >= 0 and end.max() < periods.ends[around]:
            period[:] = around
            continue
        period = last_met(start, end, periods.starts, periods.ends)
        chosen = chosen & (period >= 0)
        if len(periods.starts):
            start, end = np.maximum(start, periods.starts[period]), np.minimum(end, periods.ends[period])
    return {"start_ns": start, "end_ns": end, "period": period, "is_kept": chosen}


class _BusyTimes:
    """A row of `swept_devices`."""

    def __init__(self, periods: _Periods) -> None:
        self._periods, self._is_used = periods, np.zeros(len(periods.starts), bool)
        self._first_ns, self._last_ns = LATEST, EARLIEST
        self._unions: dict[str, RunningUnion] = defaultdict(RunningUnion)
        self._tiny_launches = self._transfers = 0
        self._moved_bytes: float | None = None

    @property
    def has_work(self) -> bool:
        return bool(self._is_used.any())

    def add(self, work: Columns, cut: Columns) -> None:
        kept = cut["is_kept"]
        kernels, transfers = kept & cut["is_kernel"], kept & ~cut["is_kernel"]
        classes = {
            "busy_ns": kept,
            "compute_ns": kept & cut["computes"],
            "communication_ns": kernels & cut["is_collective"],
            "kernel_ns": kernels,
            "tiny_ns": kept & cut["is_tiny"],
            "transfer_ns": transfers,
        }
        times = {name: _where(cut, chosen, "start_ns", "end_ns") for name, chosen in classes.items()}
        hiding = times["hiding"] = _where(work, work["computes"], "start_ns", "end_ns")
        times["hiding or transfer"] = {name: np.r_[hiding[name], own] for name, own in times["transfer_ns"].items()}
        for name, own in times.items():
            self._unions[name].add(own["start_ns"], own["end_ns"], work["start_ns"][-1])

        self._is_used[cut["period"][kept]] = True
        self._first_ns = times["busy_ns"]["start_ns"].min(initial=self._first_ns)
        self._last_ns = times["busy_ns"]["end_ns"].max(initial=self._last_ns)
        self._tiny_launches += len(times["tiny_ns"]["start_ns"])
        self._transfers += len(times["transfer_ns"]["start_ns"])
        sized = _where(cut, transfers & (cut["bytes"] >= 0), "bytes", "start_ns", "end_ns", "duration_ns")
        if len(whole_ns := sized["duration_ns"]):
            share = np.where(whole_ns == 0, 1, (sized["end_ns"] - sized["start_ns"]) / whole_ns.clip(min=1))
            self._moved_bytes = (self._moved_bytes or 0) + float((sized["bytes"] * share).sum())

    def row(self) -> Columns:
        starts, ends = self._periods.starts[self._is_used], self._periods.ends[self._is_used]
        ns = {name: own.ns for name, own in self._unions.items()}
        row = {
            "span_ns": self._last_ns - self._first_ns if ends[-1] == LATEST else (ends - starts).sum(),
            "exposed_transfer_ns": ns.pop("hiding or transfer") - ns.pop("hiding"),
            "tiny_launches": self._tiny_launches,
            "transfers": self._transfers,
            "moved_bytes": self._moved_bytes,
        }
        return {name: np.array([value]) for name, value in (row | ns).items()}


def _kernel_times(cut: Columns) -> Columns:
    """Rows of `swept_kernels`."""
    own = _where(cut, cut["is_kept"] & cut["computes"], "name_key", "is_tiny", "start_ns", "end_ns", "duration_ns")
    numbers, names = numbered(own["name_key"])
    group = 2 * numbers.astype(np.int64) + own["is_tiny"]
    calls = np.bincount(group, minlength=2 * len(names))
    sums = {"clipped_ns": np.zeros_like(calls), "unclipped_ns": np.zeros_like(calls)}
    np.add.at(sums["clipped_ns"], group, own["end_ns"] - own["start_ns"])
    np.add.at(sums["unclipped_ns"], group, own["duration_ns"])
    keys = {"name_key": names.repeat(2), "is_tiny": np.arange(len(calls)) % 2 == 1}
    return _where(keys | {"calls": calls} | sums, calls > 0)


class _Gaps:
    """Rows of `swept_gaps`."""

    def __init__(self, cuts: list[_Periods], short_ns: int, filters_names: bool) -> None:
        self._cuts, self._short_ns, self._filters_names = cuts, short_ns, filters_names
        self._reach_ns = self._left_out_reach_ns = EARLIEST
        self._last_reads = False

    def before(self, work: Columns, is_kept: Flags) -> Columns:
        names = "id", "start_ns", "end_ns", "reads", "before_tiny"
        own = _where(work | {"before_tiny": work["is_tiny"] & is_kept}, work["is_selected"], *names)
        reach, reads = reaches(own["end_ns"], self._reach_ns), np.r_[self._last_reads, own["reads"]]
        self._reach_ns, self._last_reads = reach[-1], reads[-1]
        start, end = reach[:-1], own["start_ns"]
        gaps: Columns = _cut(start, end, (end > start) & (start > EARLIEST), self._cuts) | {
            "whole_start_ns": start,
            "whole_end_ns": end,
            "next_id": own["id"],
            "before_tiny": own["before_tiny"],
            "is_filtered": self._left_out_reach(work) > start if self._filters_names else np.zeros(len(end), bool),
            "is_examined": (end - start >= self._short_ns) | reads[1:] | reads[:-1],
        }
        del gaps["period"]
        return _with_plain_ones_added_up(gaps, gaps.pop("is_kept"))

    def _left_out_reach(self, work: Columns) -> Ints:
        """For each selected launch, how far the work before it that the filters leave out reaches."""
        is_left_out = ~work["is_selected"] & (work["end_ns"] > work["start_ns"])
        reach = reaches(np.where(is_left_out, work["end_ns"], EARLIEST), self._left_out_reach_ns)
        self._left_out_reach_ns = reach[-1]
        return reach[:-1][work["is_selected"]]


def _with_plain_ones_added_up(gaps: Columns, is_kept: Flags) -> Columns:
    """Short and filtered gaps have a plain cause. Of each kind the longest stay, and one stands for the rest too."""
    ns, count = gaps["end_ns"] - gaps["start_ns"], np.ones(len(is_kept), np.int64)
    is_plain = is_kept & (gaps["is_filtered"] | ~gaps["is_examined"])
    is_listed = is_kept & ~is_plain
    for is_filtered, before_tiny in product((False, True), repeat=2):
        is_own = is_plain & (gaps["is_filtered"] == is_filtered) & (gaps["before_tiny"] == before_tiny)
        own = listed = np.flatnonzero(is_own)
        if len(own) > _LISTED_GAPS:
            own_ns = ns[own]
            least_ns = np.partition(own_ns, -_LISTED_GAPS)[-_LISTED_GAPS]
            listed = np.r_[own[own_ns > least_ns], own[own_ns == least_ns][:_LISTED_GAPS]]
            count[listed[0]] += len(own) - len(listed)
            ns[listed[0]] += own_ns.sum() - ns[listed].sum()
        is_listed[listed] = True
    return _where(gaps | {"gaps": count, "idle_ns": ns}, is_listed)


class _Results:
    """Gathers rows for the `swept_` tables, since each insertion takes a millisecond or two."""

    def __init__(self, dataset: Dataset, name: str) -> None:
        self._dataset, self._name = dataset, name
        self._waiting: dict[str, list[pa.Table]] = defaultdict(list)
        self._waiting_rows = 0
        # An earlier try may have run out of memory.
        for table in _TABLES:
            dataset.rows(f"DELETE FROM internal.{table} WHERE sweep = {literal(name)}")

    def add(self, table: str, lane: Lane, columns: Columns) -> None:
        run, device = (pa.scalar(number, pa.int32()) for number in lane)
        rows = with_columns(pa.table(columns), sweep=self._name, run=run, device=device)
        self._waiting[table].append(rows)
        self._waiting_rows += len(rows)
        if self._waiting_rows >= _WAITING_ROWS:
            self.store()

    def store(self) -> None:
        for table, rows in self._waiting.items():
            self._dataset.insert(f"internal.{table}", pa.concat_tables(rows, promote_options="default"))
        self._waiting.clear()
        self._waiting_rows = 0
