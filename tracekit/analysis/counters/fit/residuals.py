"""The passes of the fit over all windows, for several counters at once; see native/fit/residuals.c."""

from collections.abc import Sequence

import numpy as np

from tracekit.analysis.counters.fit import native
from tracekit.analysis.counters.fit.arrays import Floats
from tracekit.analysis.counters.fit.design import Design
from tracekit.analysis.counters.fit.noise import TAILS, Noise
from tracekit.analysis.counters.fit.threads import blocks, in_threads

# The most counters in one pass.
LANES = 4
# A window counts as disturbed from this many squared standard deviations on.
_DISTURBED = 16.0


class Residuals:
    """How far samples, which are NaN where there is none, lie from the mixtures. Values have a row for each counter."""

    def __init__(self, design: Design, noises: Sequence[Noise], samples: Sequence[Floats]) -> None:
        self._design, self._count = design, len(samples)
        # Spare lanes repeat a counter.
        self._lanes = [lane % len(samples) for lane in range(LANES)]
        sampler, launch, cut, concurrency = np.array([noises[lane].sources for lane in self._lanes]).T
        of_term = np.column_stack([noises[lane].of_term for lane in self._lanes])
        sources = (
            np.ascontiguousarray(one, np.float32) for one in (sampler, launch * of_term, cut * of_term, concurrency)
        )
        self._counters = native.structure(*(samples[lane] for lane in self._lanes), *sources, float(TAILS))
        # In C, every term has a column for its excess.
        self._columns = np.r_[np.arange(design.idle_column + 1), design.idle_column + 1 + design.concurrent]
        self._shape = 2 * design.idle_column + 1, LANES

    def weigh(self, values: Floats) -> tuple[Floats, Floats]:
        """The windows' weights, which are `trust` over variance, and each column's sum of weighted residuals."""
        weights = np.empty((len(self._design), LANES), np.float32)
        return weights, self._sum("tk_weigh_windows", self._counters, self._in_lanes(values), weights)

    def normal_product(self, weights: Floats, values: Floats) -> Floats:
        """The design's Gram matrix for these weights, times `values`."""
        return self._sum("tk_normal_product", weights, self._in_lanes(values))

    def divide(self, values: Floats) -> tuple[Floats, Floats]:
        """The sum of each term's own parts of the residuals, and of what disturbed windows read too much over time."""
        mixture, count = self._design.mixture, self._design.idle_column
        windows = mixture.inside, self._design.length, _DISTURBED
        sums = self._sum("tk_divide_residuals", self._counters, self._in_lanes(values), *windows)
        return sums[:, :count], sums[:, count]

    def _in_lanes(self, values: Floats) -> Floats:
        result = np.zeros(self._shape)
        result[self._columns] = values[self._lanes].T
        return result

    def _sum(self, function: str, *arguments: native.Argument) -> Floats:
        mixture, terms = self._design.mixture, self._design.terms
        pieces = terms.starts, terms.columns, terms.values, mixture.running.values, mixture.cut, mixture.divided

        def of_block(block: slice) -> Floats:
            design = native.structure(block.start, block.stop, terms.width, *pieces, mixture.paused)
            sums = np.zeros(self._shape)
            native.call(function, design, *arguments, sums)
            return sums

        return np.asarray(np.sum(in_threads(of_block, blocks(len(terms))), 0)[self._columns, : self._count].T)
