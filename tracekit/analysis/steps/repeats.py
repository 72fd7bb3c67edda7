"""Finds the stretches of launches that repeat.

Something that happens once in each step, such as one kernel's launch, comes back after the same number of launches
again and again. So every kind of launch is tried as such an anchor, which takes time in proportion to their number.
"""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from tracekit.analysis.intervals.stretches import Flags, Ints
from tracekit.analysis.steps.launches import Launches
from tracekit.model.arrays import numbered

# Steps with dynamic shapes or several launching threads differ a little in their number of launches.
LENGTH_TOLERANCE = 0.1
_MOST_ANCHORS = 100
# Two repeats can be chance, unless they are long and alike.
_LEAST_PAIR_LENGTH = 20
_LEAST_LAUNCHES = 8
_SIMILAR, _ALIKE = 0.7, 0.9
_MANY_NAMES = 30
_LEAST_GRADES = 5


def is_graded(lengths: Ints) -> bool:
    """Whether steps have more and more launches, or fewer and fewer, as in a blocked factorisation."""
    changes = np.diff(lengths)
    if np.count_nonzero(changes) < _LEAST_GRADES or changes.min() < 0 < changes.max():
        return False
    return bool(abs(changes).max() <= max(2, LENGTH_TOLERANCE * lengths.max()))


@dataclass(frozen=True)
class Repeat:
    launches: Launches
    # The anchor's places, from the first repeat of the usual length to the last.
    anchors: Ints
    length: int

    @cached_property
    def usual(self) -> Flags:
        """Which stretches between anchors have the usual length."""
        return (abs(np.diff(self.anchors) - self.length) <= LENGTH_TOLERANCE * self.length) | self.is_graded

    @cached_property
    def is_graded(self) -> bool:
        return is_graded(np.diff(self.anchors))

    @cached_property
    def count(self) -> int:
        return int(self.usual.sum()) + 1

    @cached_property
    def example(self) -> slice:
        """A stretch of the usual length from the middle of the run."""
        apart = abs(np.diff(self.anchors) - self.length)
        nearest = np.flatnonzero(apart == apart.min())
        place = nearest[len(nearest) // 2]
        return slice(self.anchors[place], self.anchors[place + 1])

    @cached_property
    def kinds(self) -> int:
        return len(np.unique(self.launches.shape[self.example][self.launches.is_kernel[self.example]]))

    @cached_property
    def bounds(self) -> Ints:
        """Where each repeat begins, and where the last ends. A program ends on a whole step, which gives the phase."""
        names, (before, last) = self.launches.name, self.anchors[-2:]
        tail = _common_length(names[last:], names[before:last])
        if self.is_graded:
            # Only an anchor's distance from the nearer end of its step stays the same.
            next_length = 2 * (last - before) - (before - self.anchors[-3])
            if tail <= next_length / 2:
                bounds = self.anchors + tail
                earlier = 3 * (bounds[0] - bounds[1]) + bounds[2]
                return (
                    np.r_[earlier, bounds]
                    if 0 <= earlier < bounds[0] and names[earlier] == names[bounds[0]]
                    else bounds
                )
            return np.asarray(np.r_[self.anchors, min(len(names), last + max(next_length, 1))])
        # Several threads launch in another order each time.
        rest = len(names) - last
        if tail < rest <= last - before and _likeness(names[last:], names[before : before + rest]) > _ALIKE:
            tail = rest
        bounds = np.r_[self.anchors - (last - before - tail), last + tail]
        bounds = bounds[bounds >= -LENGTH_TOLERANCE * self.length].clip(min=0)
        # The first step may lack its anchor, as when that is the wait which ends the step before.
        earlier = bounds[0] - self.length
        if earlier >= 0 and np.array_equal(names[earlier : bounds[0]], names[bounds[0] : bounds[1]]):
            bounds = np.r_[earlier, bounds]
        return np.asarray(bounds)


def find_repeats(launches: Launches) -> list[Repeat]:
    name, shape, shapes = launches.name, launches.shape, int(launches.shape.max()) + 1

    def by_pairs() -> list[Repeat]:
        pairs = shape * (np.int32 if shapes < 1 << 15 else np.int64)(shapes) + np.roll(shape, 1)
        return list(_by_anchor(launches, numbered(pairs)[0]))

    # NumPy sorts without holding Python's lock.
    with ThreadPoolExecutor(1) as thread:
        of_pairs = thread.submit(by_pairs)
        found = list(_by_anchor(launches, name))
        found += _by_anchor(launches, shape) if shapes > name.max() + 1 else []
        found += of_pairs.result()
    for marks in (launches.after_wait, launches.opens_graph):
        places = np.flatnonzero(marks)
        found += _by_anchor(launches, numbered(name[places])[0], places)
    return found


def _by_anchor(launches: Launches, symbols: Ints, places: Ints | None = None) -> Iterator[Repeat]:
    """The `symbols` are numbered in the order in which they first occur."""
    # NumPy sorts numbers of up to 16 bits in linear time.
    count = int(symbols.max(initial=-1)) + 1
    symbols = symbols.astype(np.min_scalar_type(count))
    order = symbols.argsort(kind="stable")
    ends = symbols.searchsorted(np.arange(count, dtype=symbols.dtype), "right", order)
    counts, order = np.diff(ends, prepend=0), order if places is None else places[order]
    spans = order[ends - 1] - order[ends - counts]
    # Anchors that occur as often over as long a stretch tell the same, so the widest few of different kinds are tried.
    _, distinct = np.unique(np.c_[counts, spans], axis=0, return_index=True)
    distinct = distinct[counts[distinct] > 1]
    reach = spans[distinct] * counts[distinct] / (counts[distinct] - 1)
    for symbol in distinct[np.argsort(-reach, kind="stable")][:_MOST_ANCHORS]:
        if repeat := _repeat(launches, order[ends[symbol] - counts[symbol] : ends[symbol]]):
            yield repeat


def _repeat(launches: Launches, anchors: Ints) -> Repeat | None:
    lengths = np.diff(anchors)
    # Start-up may use the anchor for something else, so the later half says what is usual.
    later = lengths[len(lengths) // 2 :]
    length = int(np.partition(later, (len(later) - 1) // 2)[(len(later) - 1) // 2])
    usual = np.flatnonzero(Repeat(launches, anchors, length).usual)
    # One stretch of the usual length, far from the next, is chance.
    usual = usual[np.argmax(np.r_[np.diff(usual[:-1]) <= 2, True]) :]
    repeat = Repeat(launches, anchors[usual[0] : usual[-1] + 2], length)
    if len(usual) < 0.6 * len(repeat.usual) or repeat.count * length < _LEAST_LAUNCHES:
        return None
    if len(usual) > 1:
        middle = (len(usual) - 1) // 2
        one, other = (anchors[place : place + 2] for place in usual[[middle, middle + 1 if repeat.is_graded else -1]])
        return repeat if _likeness(*(launches.name[a : b + 1] for a, b in (one, other))) >= _SIMILAR else None
    if length < _LEAST_PAIR_LENGTH or len(repeat.bounds) < 3:
        return None
    first, second, last = repeat.bounds[-3:]
    return repeat if _likeness(launches.name[first:second], launches.name[second:last]) > _ALIKE else None


def _likeness(one: Ints, other: Ints) -> float:
    """The share of names that two stretches have in common. Where few names occur, that could be chance, and it is the
    share of neighbouring pairs."""
    if len(np.unique(one)) < _MANY_NAMES:
        one, other = (names[:-1].astype(np.int64) << 32 | names[1:] for names in (one, other))
    (keys, counts), (other_keys, other_counts) = (np.unique(own, return_counts=True) for own in (one, other))
    _, here, there = np.intersect1d(keys, other_keys, assume_unique=True, return_indices=True)
    return float(np.minimum(counts[here], other_counts[there]).sum() / max(len(one), len(other), 1))


def _common_length(one: Ints, other: Ints) -> int:
    length = min(len(one), len(other))
    return int(np.argmax(np.r_[one[:length] != other[:length], True]))
