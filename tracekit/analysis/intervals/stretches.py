"""Measures stretches of time against sets of intervals, such as a thread's ranges."""

import numpy as np
from numpy.typing import NDArray

from tracekit.model.arrays import search_nearby

Ints = NDArray[np.int64]
Flags = NDArray[np.bool_]

EARLIEST, LATEST = np.iinfo(np.int64).min, np.iinfo(np.int64).max


def reaches(ends: Ints, earlier: int = EARLIEST) -> Ints:
    """How far the intervals before each one reach, and in one more place, how far all do."""
    reach = np.concatenate(([earlier], ends))
    return np.maximum.accumulate(reach, out=reach)


def union(starts: Ints, ends: Ints) -> tuple[Ints, Ints]:
    """The same times as intervals that are in order, and neither overlap nor touch. Some may have no length."""
    if (ends < starts).any():
        ends = np.maximum(starts, ends)
    if (starts[1:] < starts[:-1]).any():
        order = starts.argsort(kind="stable")
        starts, ends = starts[order], ends[order]
    if (starts[1:] > ends[:-1]).all():
        return starts, ends
    reach = reaches(ends)
    opens = np.flatnonzero(starts > reach[:-1])
    return starts[opens], reach[np.r_[opens[1:], len(starts)]]


class RunningUnion:
    """The length of the union of intervals that come in batches. It keeps only what a later batch may overlap."""

    def __init__(self) -> None:
        self.ns = 0
        self._open: tuple[Ints, Ints] = np.empty(0, np.int64), np.empty(0, np.int64)

    def add(self, starts: Ints, ends: Ints, next_ns: int) -> None:
        """No later batch has an interval that starts before `next_ns`."""
        if len(starts):
            old_starts, old_ends = self._open
            starts, ends = union(np.concatenate((old_starts, starts)), np.concatenate((old_ends, ends)))
            self.ns += int((ends - starts).sum() - (old_ends - old_starts).sum())
            closed = ends.searchsorted(next_ns)
            self._open = starts[closed:].copy(), ends[closed:].copy()


def last_met(starts: Ints, ends: Ints, by_starts: Ints, by_ends: Ints) -> Ints:
    """For each stretch, the place of the last interval that it overlaps, or -1. Those are in order and apart."""
    if not len(by_starts):
        return np.full(len(starts), -1)
    last = search_nearby(by_starts, ends) - 1
    return np.where(starts < by_ends[last], last, -1)


def covered_ns(starts: Ints, ends: Ints, by_starts: Ints, by_ends: Ints) -> Ints:
    """How much of each stretch lies in the union of the intervals."""
    if not len(by_starts):
        return np.zeros(len(starts), np.int64)
    firsts, lasts = union(by_starts, by_ends)
    so_far = lasts - firsts
    so_far.cumsum(out=so_far)

    def until(times: Ints) -> Ints:
        last = firsts.searchsorted(times, "right") - 1
        return np.where(last >= 0, so_far[last] - (lasts[last] - times).clip(min=0), 0)

    return until(ends) - until(starts)


def covered_by_key_ns(keys: Ints, starts: Ints, ends: Ints, by_keys: Ints, by_starts: Ints, by_ends: Ints) -> Ints:
    """As `covered_ns`, for the intervals with each stretch's key. Keys count from 0.

    The keys' timelines are laid end to end, as many at a time as 64 bits hold, so that no loop runs for each key.
    """
    covered = np.zeros(len(keys), np.int64)
    if len(keys) and len(by_keys):
        first, last = int(starts.min()), int(ends.max())
        span = min(last - first + 1, LATEST)
        by_starts, by_ends, at_once = by_starts.clip(first, last), by_ends.clip(first, last), LATEST // span
        for low in range(0, keys.max() + 1, at_once):
            own, by = ((low <= some) & (some < low + at_once) for some in (keys, by_keys))
            shift, by_shift = ((some - low) * span - first for some in (keys[own], by_keys[by]))
            covered[own] = covered_ns(
                starts[own] + shift, ends[own] + shift, by_starts[by] + by_shift, by_ends[by] + by_shift
            )
    return covered


def innermost(starts: Ints, ends: Ints) -> tuple[Ints, Ints]:
    """The times at which the innermost open range changes, and from each on, its place or -1. Outer ones come first."""
    count = len(starts)
    times, opens = np.r_[ends[::-1], starts], np.r_[np.zeros(count, bool), np.ones(count, bool)]
    order = times.argsort(kind="stable")
    times, opens, places = times[order], opens[order], np.r_[np.arange(count)[::-1], np.arange(count)][order]
    depth = np.cumsum(np.where(opens, 1, -1))
    # After a range closes, the innermost is the one that last opened at the depth that is left.
    by_depth = depth.argsort(kind="stable")
    opened = by_depth[np.maximum.accumulate(np.where(opens[by_depth], np.arange(2 * count), 0))]
    owner = np.empty(2 * count, np.int64)
    owner[by_depth] = places[opened]
    return times, np.where(depth > 0, owner, -1)


def pieces(starts: Ints, ends: Ints, cuts: Ints) -> tuple[Ints, Ints, Ints]:
    """Each stretch cut at the rising `cuts`: the pieces' starts and ends, and which stretch each is from."""
    first, last = cuts.searchsorted(starts, "right"), cuts.searchsorted(ends)
    counts = (last - first).clip(min=0) + 1
    source = np.repeat(np.arange(len(starts)), counts)
    cut = first[source] + np.arange(len(source)) - np.repeat(np.cumsum(counts) - counts, counts)
    edges = np.r_[EARLIEST, cuts, LATEST]
    return np.maximum(edges[cut], starts[source]), np.minimum(edges[cut + 1], ends[source]), source
