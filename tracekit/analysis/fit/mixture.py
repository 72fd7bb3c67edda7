"""What ran in each window: the known weights of the mixture that a sample is."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np
from scipy.sparse import csr_array

from tracekit.analysis.fit.series import Windows
from tracekit.analysis.fit.terms import Terms
from tracekit.analysis.fit.work import Flags, Floats, Ints, Work

# Each thread holds several arrays as long as the samples.
THREADS = 2
# Blocks that fit the processor's cache are faster, too.
_BLOCK_ROWS = 100_000
# A device takes longer than this to turn to another process and back.
_SHORTEST_PAUSE_NS = 20_000


@dataclass(frozen=True)
class Mixture:
    """Matrices have a row per window and a column per term, and hold shares of the window.

    Each piece of a launch is an entry of its own, so a row can name a column several times.
    """

    running: csr_array
    # For a launch that the window's edge cuts, the smaller of its parts inside and outside.
    cut: csr_array
    # The part of `running` in which other kernels ran too, and that part divided among them.
    beside: csr_array
    divided: csr_array
    # The time with no recorded work, and the part of it in pauses that are long enough for other work.
    idle: Floats
    paused: Floats
    # Whether the window lies within one launch, with nothing else running.
    inside: Flags

    def __getitem__(self, rows: Ints) -> "Mixture":
        return Mixture(*(part[rows] for part in vars(self).values()))

    def weights(self, additive: bool) -> csr_array:
        """Concurrent kernels either add up, each on its own part of the device, or take turns on all of it."""
        return self.running if additive or not self.beside.nnz else self.running - self.beside + self.divided


class _Rows(NamedTuple):
    counts: Ints
    columns: Ints
    values: Floats


def mix(work: Work, terms: Terms, windows: Windows) -> Mixture:
    load = work.start.searchsorted(windows.start) + np.arange(len(windows))
    edges = np.r_[0, np.flatnonzero(np.diff(load // _BLOCK_ROWS)) + 1, len(windows)]
    with ThreadPoolExecutor(THREADS) as pool:
        each = pool.map if len(edges) > 2 else map
        blocks = list(each(lambda first, last: _block(work, terms, windows[first:last]), edges[:-1], edges[1:]))
    *matrices, idle, paused = zip(*blocks, strict=True)
    del blocks
    running, cut, beside, divided = (_matrix(matrices.pop(0), len(terms)) for _ in range(4))
    free = np.concatenate(idle)
    inside = (np.diff(running.indptr) == 1) & (free == 0)
    return Mixture(running, cut, beside, divided, free, np.concatenate(paused), inside)


def _block(work: Work, terms: Terms, windows: Windows) -> tuple[_Rows, _Rows, _Rows, _Rows, Floats, Floats]:
    chosen = work.around(windows.start[0], windows.end[-1])
    start, end, term = work.start[chosen], work.end[chosen], terms.of_cell[work.cell[chosen]].astype(np.int32)
    launch, window = _pieces(start, end, windows)
    low, high = np.maximum(start[launch], windows.start[window]), np.minimum(end[launch], windows.end[window])
    length, column = windows.length[window], term[launch]

    def rows(nanoseconds: Ints | Floats, pieces: Ints | slice) -> _Rows:
        shares = nanoseconds / length[pieces]
        return _Rows(np.bincount(window[pieces], minlength=len(windows)), column[pieces], shares)

    within = high - low
    smaller = np.minimum(within, (end - start)[launch] - within)
    cut = np.flatnonzero(smaller)
    shared = np.empty(0, np.int64)
    beside, divided = np.empty(0), np.empty(0)
    if (start[1:] < end[:-1]).any():
        # Copy engines work beside the EUs, so only kernels compete.
        kernels = _Depth(start[terms.kernel[term]], end[terms.kernel[term]])
        beside = kernels.crowded(low, high) * terms.kernel[column]
        shared = np.flatnonzero(beside)
        beside, divided = beside[shared], kernels.crowded(low[shared], high[shared], divide=True)
    idle, paused = (_in_gaps(start, end, windows, shortest) for shortest in (1, _SHORTEST_PAUSE_NS))
    return rows(within, slice(None)), rows(smaller[cut], cut), rows(beside, shared), rows(divided, shared), idle, paused


def _in_gaps(start: Ints, end: Ints, windows: Windows, shortest_ns: int) -> Floats:
    """The share of each window that lies in gaps of at least this length between the launches."""
    opens = np.r_[windows.start[0] - shortest_ns, np.maximum.accumulate(end)]
    closes = np.r_[start, windows.end[-1] + shortest_ns]
    gaps = np.flatnonzero(closes - opens >= shortest_ns)
    if not len(gaps):
        return np.zeros(len(windows))
    closes, lengths = np.r_[closes[gaps], np.iinfo(np.int64).max // 2], np.r_[(closes - opens)[gaps], 0]
    so_far = lengths.cumsum()

    def before(times: Ints) -> Ints:
        gap = closes.searchsorted(times)
        return np.asarray(so_far[gap] - np.minimum(closes[gap] - times, lengths[gap]))

    return (before(windows.end) - before(windows.start)) / windows.length


def _pieces(start: Ints, end: Ints, windows: Windows) -> tuple[Ints, Ints]:
    """Each pair of a launch and a window that overlap, in order of the windows."""
    first = _rank(windows.end, start, "right")
    count = _rank(windows.start, end, "left") - first
    launch = np.repeat(np.arange(len(start)), count)
    window = np.arange(len(launch)) + (first - count.cumsum() + count)[launch]
    if (window[1:] < window[:-1]).any():
        order = window.argsort(kind="stable")
        return launch[order], window[order]
    return launch, window


def _rank(edges: Ints, times: Ints, side: Literal["left", "right"]) -> Ints:
    """`edges.searchsorted`. Where many times are in order, it is faster to search for the edges among them."""
    if len(times) < 2 * len(edges) or (times[1:] < times[:-1]).any():
        return edges.searchsorted(times, side)
    places = times.searchsorted(edges, "left" if side == "right" else "right")
    return np.repeat(np.arange(len(edges) + 1), np.diff(places, prepend=0, append=len(times)))


class _Depth:
    """How many intervals are open at each time."""

    def __init__(self, start: Ints, end: Ints) -> None:
        times = np.r_[start, end]
        order = times.argsort(kind="stable")
        self._times = times[order]
        self._depth = np.where(order < len(start), 1, -1).cumsum()[:-1]

    def crowded(self, low: Ints, high: Ints, divide: bool = False) -> Floats:
        """The time from `low` to `high` with several intervals open, or one interval's even share of that time."""
        if not len(self._times):
            return np.zeros(len(low))
        spans = np.diff(self._times) * (self._depth > 1) / (self._depth.clip(min=1) if divide else 1)
        zero, total = self._times[0], np.r_[0, spans.cumsum()]
        times = self._times - zero
        return np.interp(high - zero, times, total) - np.interp(low - zero, times, total)


def _matrix(blocks: tuple[_Rows, ...], width: int) -> csr_array:
    counts, columns, values = (np.concatenate(parts) for parts in zip(*blocks, strict=True))
    return csr_array((values, columns, np.r_[0, counts.cumsum()].astype(np.int32)), shape=(len(counts), width))
