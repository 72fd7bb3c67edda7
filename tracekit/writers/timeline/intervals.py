"""Arithmetic on one track's intervals, which come ordered by start and then longest first."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Integers = NDArray[np.int64]

# trace_processor gives wrong durations past a depth of 255 or 512, by its version.
DEEPEST = 200


def lanes(start: Integers, end: Integers) -> Integers:
    """Number each interval with a lane, so that any two in one lane are apart or one is inside the other.

    Lane 0 keeps the natural nesting. What outlasts an earlier interval that it starts in goes to the other lanes.
    """
    lane = np.zeros(len(start), np.int64)
    # With a width, instants at one time count as overlapping, as they do in trace_processor.
    wide_end = np.maximum(end, start + 1)
    if (wide_end[:-1] <= start[1:]).all():
        return lane
    by_end = np.argsort(wide_end, kind="stable")
    ends = wide_end[by_end]
    ended = np.searchsorted(ends, start, "right")
    moved = np.zeros(len(start), bool)
    inside = np.flatnonzero(ends[ended] < wide_end)  # something ends inside these
    if len(inside):
        last = np.searchsorted(ends, wide_end[inside]) - 1
        moved[inside] = _last_at_least(-start[by_end], last, 1 - start[inside], ended[inside]) >= 0
    if (np.arange(len(start)) - ended).max() >= DEEPEST:
        kept = np.flatnonzero(~moved)
        depth = np.arange(len(kept)) - np.searchsorted(np.sort(wide_end[kept]), start[kept], "right")
        # Deep nesting goes on in lanes of its own, after the flat ones.
        lane[kept] = depth // DEEPEST
    if moved.any():
        flat = _flat_lanes(start[moved], wide_end[moved]) + 1
        lane[lane > 0] += flat.max()
        lane[moved] = flat
    return lane


def innermost(start: Integers, end: Integers, times: Integers) -> Integers:
    """For each time, the last interval to start of those that hold it, ends included; -1 if there is none."""
    last = np.searchsorted(start, times, "right") - 1
    return _last_at_least(end, last, times, np.zeros_like(last))


def _flat_lanes(start: Integers, end: Integers) -> Integers:
    """The fewest lanes in which nothing overlaps. Each interval takes the lane that was freed last."""
    count = len(start)
    moments = np.argsort(np.concatenate([end, start]), kind="stable")
    starts = moments >= count
    # A start that makes n run at once takes over from the latest end that left n - 1, as brackets match.
    level = np.cumsum(np.where(starts, 1, -1)) - starts
    by_level = np.argsort(level, kind="stable")
    moments, starts, level = moments[by_level] % count, starts[by_level], level[by_level]
    follows = np.flatnonzero(starts[1:] & (level[1:] == level[:-1])) + 1
    first = np.arange(count)
    first[moments[follows]] = moments[follows - 1]
    opens = first == np.arange(count)
    while not opens[first].all():
        first = first[first]
    lane: Integers = np.cumsum(opens) - 1
    return lane[first]


def _last_at_least(values: NDArray[Any], last: Integers, bound: Integers, first: Integers) -> Integers:
    """For each query, the highest index from `first` to `last` whose value is at least `bound`, or -1.

    It climbs a pyramid of maxima while it moves left, then descends into the first block that has one.
    """
    pyramid = [values]
    hits = []
    query = np.flatnonzero(last >= first)
    block = last[query]
    while len(query):
        level = pyramid[-1]
        hit = level[block] >= bound[query]
        block = block - (~hit & (block % 2 == 1))
        hit = level[block] >= bound[query]
        hits.append((query[hit], block[hit]))
        more = ~hit & (block << (len(pyramid) - 1) > first[query])
        query, block = query[more], block[more] // 2 - 1
        pyramid.append(np.maximum(level[:-1:2], level[1::2]))
    query = block = np.empty(0, np.int64)
    for level, (hit_query, hit_block) in zip(pyramid[-2::-1], reversed(hits), strict=True):
        block = 2 * block + (level[2 * block + 1] >= bound[query])
        query, block = np.concatenate([query, hit_query]), np.concatenate([block, hit_block])
    found = np.full(len(last), -1)
    found[query] = np.where(block >= first[query], block, -1)
    return found
