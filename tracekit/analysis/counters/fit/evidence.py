"""Judges clock offsets with an unknown for every kernel, even where there are more of those than samples."""

from functools import cache

import numpy as np

from tracekit.analysis.counters.fit.arrays import Floats
from tracekit.analysis.counters.fit.matrices import Sparse
from tracekit.analysis.counters.fit.mixture import mix
from tracekit.analysis.counters.fit.noise import trust
from tracekit.analysis.counters.fit.series import Windows
from tracekit.analysis.counters.fit.terms import make_terms
from tracekit.analysis.counters.fit.trial import narrowed
from tracekit.analysis.counters.fit.work import Work

# The variance of a busy window's noise, and that of a level that all terms share, over that of one term's value.
_NOISE, _SHARED = 0.01, 10
# An idle window has this much of a busy one's noise.
_IDLE_NOISE = 0.1


class FullTrial:
    """Slower than a `Trial`, but with no pooled kernels, whose misfit hides that of a small offset."""

    def __init__(self, work: Work, windows: Windows, signals: Floats, additive: bool) -> None:
        self._work, self._windows, self._additive, self._terms = work, windows, additive, make_terms(work)
        self._rows = np.flatnonzero(np.isfinite(signals).all(1))
        self._signals = np.ascontiguousarray(signals[self._rows].T, float)
        self.misfit = cache(self._misfit)
        mixture = mix(work, self._terms, windows)
        matrix = mixture.weights(additive).merged(self._rows)
        self.busy = max(int(np.count_nonzero(np.diff(matrix.starts))), 1)
        self._weights = 1 / (1 - mixture.idle[self._rows] + _IDLE_NOISE)
        # Windows that fit badly with no offset count less at every offset, so that unrecorded work cannot call for one.
        precision, pulls = self._equations(matrix)
        predicted = [matrix @ values for values in np.linalg.solve(precision, pulls.T).T]
        squares = self._weights * (self._signals - predicted) ** 2
        self._weights *= trust((squares / (squares.sum(1, keepdims=True) / self.busy + 1e-12)).mean(0))

    def minimum_near(self, start_ns: int, step_ns: int, furthest_ns: int) -> int:
        """Goes downhill in growing steps, and then narrows the minimum down."""
        best = min(start_ns, start_ns - step_ns, start_ns + step_ns, key=self.misfit)
        if best == start_ns:
            return best
        behind, ahead = start_ns, start_ns + 3 * (best - start_ns)
        while abs(ahead - start_ns) < furthest_ns and self.misfit(ahead) < self.misfit(best):
            behind, best, ahead = best, ahead, start_ns + 3 * (ahead - start_ns)
        return narrowed(self.misfit, min(behind, ahead), best, max(behind, ahead), step_ns // 2)

    def _misfit(self, offset_ns: int) -> float:
        """The typical size of the residuals, by the likelihood over all values that the terms may have."""
        mixture = mix(self._work, self._terms, self._windows.shifted(offset_ns))
        precision, pulls = self._equations(mixture.weights(self._additive).merged(self._rows))
        totals, count = self._signals**2 @ self._weights, len(precision)
        # The factor's last rows give what the terms explain of each counter. The corner only keeps it positive.
        corner = np.eye(len(totals)) * (2 * totals.sum() + 1)
        factor = np.linalg.cholesky(np.block([[precision, pulls.T], [pulls, corner]]))
        left = totals - (factor[count:, :count] ** 2).sum(1)
        freedom = np.log(factor.diagonal()[:count] ** 2 / _NOISE).sum()
        return float(np.exp((np.log(left + 1e-12).mean() + freedom / self.busy) / 2))

    def _equations(self, matrix: Sparse) -> tuple[Floats, Floats]:
        """The matrix of the normal equations, and each counter's right side."""
        precision = matrix.gram(self._weights) - _NOISE * _SHARED / (1 + matrix.width * _SHARED)
        precision[np.diag_indices_from(precision)] += _NOISE
        return precision, np.array([(self._weights * signal) @ matrix for signal in self._signals])
