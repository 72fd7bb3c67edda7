"""Steps that the program marked with ranges of its own."""

from dataclasses import dataclass

import numpy as np

from tracekit.analysis.intervals.stretches import Ints
from tracekit.analysis.steps.launches import Launches


@dataclass(frozen=True)
class StepRanges:
    family: str
    starts: Ints
    ends: Ints

    def outermost(self) -> "StepRanges":
        keep = np.r_[True, self.ends[1:] > np.maximum.accumulate(self.ends)[:-1]]
        return StepRanges(self.family, self.starts[keep], self.ends[keep])


def marked_steps(launches: Launches, ranges: StepRanges) -> tuple[Ints, StepRanges] | None:
    """The bounds of the steps among the launches, and their ranges. Ranges around a small part of each step, such as
    the optimizer's, are not steps, and nor is one range around a whole loop."""
    ranges = ranges.outermost()
    first, last = (launches.issued.searchsorted(times) for times in (ranges.starts, ranges.ends))
    used = last > first
    if used.sum() < (1 if ranges.family.startswith("ProfilerStep") else 2):
        return None
    first, last = first[used], last[used]
    if 2 * (last - first).sum() < last[-1] - first[0] or 10 * (last[-1] - first[0]) < len(launches) - first[0]:
        return None
    keep = np.r_[True, np.diff(first) > 0]
    return np.r_[first[keep], last[-1]], StepRanges(ranges.family, ranges.starts[used][keep], ranges.ends[used][keep])
