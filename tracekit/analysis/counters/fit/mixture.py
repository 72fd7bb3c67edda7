"""What ran in each window: the known weights of the mixture that a sample is."""

import ctypes
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from tracekit.analysis.counters.fit import native
from tracekit.analysis.counters.fit.arrays import Flags, Floats, Ints
from tracekit.analysis.counters.fit.matrices import Sparse
from tracekit.analysis.counters.fit.series import Windows
from tracekit.analysis.counters.fit.terms import Terms
from tracekit.analysis.counters.fit.threads import blocks, in_threads
from tracekit.analysis.counters.fit.work import Work

# A device takes longer than this to turn to another process and back.
_SHORTEST_PAUSE_NS = 20_000
# Earlier than any launch.
_LONG_AGO_NS = -(2**63)


@dataclass(frozen=True)
class Mixture:
    """`running` has a row per window, a column per term and an entry per piece of a launch: its share of the window."""

    running: Sparse
    # For each piece: the smaller of its launch's parts inside and outside the window.
    cut: Floats
    # For each piece: the part in which other kernels ran too, and that part divided among them. None if none ever did.
    beside: Floats | None
    divided: Floats | None
    # For each window: the time with no recorded work, and the part of it in pauses that are long enough for other work.
    idle: Floats
    paused: Floats
    # For each term: its number of pieces, the sum of their shares, and their time.
    pieces: Floats
    presence: Floats
    sampled_ns: Floats

    @cached_property
    def inside(self) -> Flags:
        """Whether the window lies within one launch, with nothing else running."""
        return np.asarray((np.diff(self.running.starts) == 1) & (self.idle == 0))

    def weights(self, additive: bool) -> Sparse:
        """Concurrent kernels either add up, each on its own part of the device, or take turns on all of it."""
        if additive or self.beside is None or self.divided is None:
            return self.running
        return self.running.with_values(self.running.values - self.beside + self.divided)


def mix(work: Work, terms: Terms, windows: Windows) -> Mixture:
    """Blocks of windows are swept twice: to count their pieces, and then to put those in their places."""
    starts, idle, paused = np.zeros(len(windows) + 1, np.int64), np.empty(len(windows)), np.empty(len(windows))

    def count(block: slice) -> None:
        native.call("tk_count_pieces", *_sweep(work, terms, windows[block]), starts[1:][block])

    def fill(block: slice) -> tuple[int, Floats]:
        totals = np.zeros((len(terms), 3))
        out = native.structure(
            starts[block], columns, running, cut, beside, divided, idle[block], paused[block], totals
        )
        # Room for a `struct running` for each piece of one window.
        heap = np.empty((np.diff(starts[block.start : block.stop + 1]).max(), 4), np.int64)
        return native.call("tk_cut_pieces", *_sweep(work, terms, windows[block]), heap, out), totals

    in_threads(count, blocks(len(windows)))
    total = starts.cumsum(out=starts)[-1]
    columns, running, cut = np.empty(total, np.uint16), np.empty(total, np.float32), np.empty(total, np.float32)
    # These take up memory only once they are written.
    beside, divided = np.zeros(total, np.float32), np.zeros(total, np.float32)
    concurrent, totals = zip(*in_threads(fill, blocks(len(windows))), strict=True)
    shared = (beside, divided) if any(concurrent) else (None, None)
    matrix = Sparse(starts, columns, running, len(terms))
    return Mixture(matrix, cut, shared[0], shared[1], idle, paused, *np.sum(totals, 0).T)


def _sweep(work: Work, terms: Terms, windows: Windows) -> tuple[ctypes.Structure, Ints]:
    """The `sweep` of native/fit/sweep.c, and room for its open launches."""
    first, last = int(work.reach.searchsorted(windows.start[0], "right")), work.start.searchsorted(windows.end[-1])
    sweep = native.structure(
        *(len(work.start), first, int(work.reach[first - 1]) if first else _LONG_AGO_NS),
        *(work.start, work.end, work.group, terms.of_group, terms.kernel),
        *(len(windows), windows.start, windows.end, _SHORTEST_PAUSE_NS),
    )
    return sweep, np.empty(last - first, np.int64)
