"""One pass over some parts' events, which keeps the few facts that the checks start from."""

from collections.abc import Iterator, Sequence
from functools import cached_property

import numpy as np
import pyarrow as pa

from tracekit.model.part import Part
from tracekit.readers.review.stored import NONE, Integers, Mask, batches, integers, joined, matches

WORK = "^(kernel|copy|fill)$"
# Less than this proves nothing: clocks disagree, and a dependent launch may start early.
MARGIN_NS = 10**6
LAUNCH = (
    r"^_*(cuda|cu|hip)\w*(Launch(Cooperative)?Kernel|GraphLaunch)|^cudaLaunch(_ptsz)?$"
    r"|^clEnqueue(NDRangeKernel|Task)|^zeCommandListAppendLaunch\w*Kernel|^(ur|pi)EnqueueKernelLaunch"
)
_CALLS = {
    "device_wait": r"^(cuda|cu|hip)(Device|Ctx|Thread)Synchronize",
    "queue_wait": r"^(cuda|cu|hip)StreamSynchronize|^zeCommand(Queue|ListHost)Synchronize|^(cl|urQueue|piQueue)Finish",
    "capture_begin": r"^(cuda|cu|hip)StreamBeginCapture",
    "capture_end": r"^(cuda|cu|hip)StreamEndCapture",
}
_COLUMNS = ("id", "kind", "name", "status", "track", "start_ns", "duration_ns", "correlation")


class Survey:
    def __init__(self, parts: Sequence[Part]) -> None:
        self.parts = parts
        self.kernels = self.uncorrelated_kernels = 0
        self.queues: set[int] = set()
        self.last_work_end_ns = NONE
        # Whether any event is device work or a call of a GPU's runtime, and whether that is CUDA or HIP.
        self.uses_gpu = self.uses_streams = False
        self._kept: dict[str, list[Integers]] = {name: [] for name in (*_CALLS, "long_work", "launched", "ran")}
        for rows in self.events():
            # Most of a framework's events are neither.
            if (work := matches(rows, "kind", WORK)).any():
                self._add_work(_only(rows.drop_columns("name"), work))
            if (calls := matches(rows, "kind", "^api$")).any():
                self._add_calls(_only(rows.drop_columns(["id", "kind", "track"]), calls))

    def events(self) -> Iterator[pa.RecordBatch]:
        for part in self.parts:
            yield from batches(part, "events", _COLUMNS)

    def calls(self, role: str) -> Integers:
        """The starts and the ends of the calls that have this role in `_CALLS`."""
        return joined(self._kept[role], 2)

    def long_work(self) -> Integers:
        """The id, track, start and end of the work that lasts longer than the margin."""
        return joined(self._kept["long_work"], 4)

    def ids_without_work(self) -> Integers:
        """The correlation ids that a launch has, and no device work."""
        launched, ran = (joined(self._kept[name], 1)[0] for name in ("launched", "ran"))
        return np.asarray(launched[~np.isin(launched, ran)])

    @cached_property
    def has_kernels(self) -> bool:
        figures = (rows for part in self.parts for rows in batches(part, "figures", ["kind"]))
        return self.kernels > 0 or any(matches(rows, "kind", "^kernel$").any() for rows in figures)

    def _add_work(self, rows: pa.RecordBatch) -> None:
        self.uses_gpu = True
        kernel, correlation = matches(rows, "kind", "^kernel$"), integers(rows, "correlation")
        self.kernels += int(kernel.sum())
        self.uncorrelated_kernels += int((kernel & (correlation == NONE)).sum())
        self._kept["ran"].append(correlation[None])
        start, duration, track = (integers(rows, name) for name in ("start_ns", "duration_ns", "track"))
        timed = ~matches(rows, "status", "impossible|unfinished") & (start != NONE) & (duration >= 0)
        self.queues.update(np.flatnonzero(np.bincount(track[track >= 0])).tolist())
        self.last_work_end_ns = int((start + duration)[timed].max(initial=self.last_work_end_ns))
        long = np.flatnonzero(timed & (duration > MARGIN_NS))
        columns = [integers(rows, "id")[long], track[long], start[long], start[long] + duration[long]]
        self._kept["long_work"].append(np.stack(columns))

    def _add_calls(self, rows: pa.RecordBatch) -> None:
        self.uses_gpu = True
        calls = np.ones(len(rows), bool)
        self.uses_streams = self.uses_streams or bool(matches(rows, "name", "^(cuda|cu|hip)[A-Z]", calls).any())
        start, duration, correlation = (integers(rows, name) for name in ("start_ns", "duration_ns", "correlation"))
        calls &= (np.asarray(rows["status"].is_null())) & (start != NONE) & (duration >= 0)
        self._kept["launched"].append(correlation[None, matches(rows, "name", LAUNCH, calls & (correlation != NONE))])
        if (telling := matches(rows, "name", "|".join(_CALLS.values()), calls)).any():
            for role, pattern in _CALLS.items():
                found = np.flatnonzero(matches(rows, "name", pattern, telling))
                self._kept[role].append(np.stack([start[found], start[found] + duration[found]]))


def _only(rows: pa.RecordBatch, chosen: Mask) -> pa.RecordBatch:
    return rows if chosen.all() else rows.take(np.flatnonzero(chosen))
