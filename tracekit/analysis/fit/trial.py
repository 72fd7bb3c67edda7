"""A quick, robust fit of a stretch of the run, at any clock offset."""

from functools import cache
from typing import NamedTuple

import numpy as np

from tracekit.analysis.fit.arrays import Floats
from tracekit.analysis.fit.mixture import mix
from tracekit.analysis.fit.series import Windows
from tracekit.analysis.fit.terms import make_terms
from tracekit.analysis.fit.work import Work

_MOST_TERMS = 80
_NARROWED = 6
# Sampling hardware and launch timestamps agree no more closely than this.
_FINEST_NS = 1000


class Attempt(NamedTuple):
    # The typical size of the residuals, as a geometric mean. No one window, such as an unrecorded fill, can decide it.
    misfit: float
    additive: bool
    values: Floats


class Trial:
    def __init__(self, work: Work, windows: Windows, signals: Floats) -> None:
        self._work, self.windows, self._signals = work, windows, signals.astype(float)
        self._floor = 0.003 * abs(self._signals).mean(0) + 1e-9
        # The windows with work in them, which are the evidence.
        self.busy = int((work.start.searchsorted(windows.end) > work.reach.searchsorted(windows.start)).sum())
        self.terms = make_terms(work, max(2, min(_MOST_TERMS, self.busy // 5)))
        self.typical_ns = float(np.exp(np.average(np.log(self.terms.mean_ns), weights=self.terms.total_ns)))
        self.at = cache(self._best_attempt)

    def misfit(self, offset_ns: int) -> float:
        return self.at(offset_ns).misfit

    def difference(self, one_ns: int, other_ns: int) -> float:
        """How far the terms' values move between two offsets."""
        moves = abs(self.at(one_ns).values - self.at(other_ns).values).mean(1)
        return float(np.average(moves, weights=self.terms.total_ns))

    def dips(self, offsets: set[int]) -> list[int]:
        """The local minima of the misfit among `offsets`, deepest first."""
        ordered = sorted(offsets)
        misfits = np.r_[np.inf, [self.misfit(offset) for offset in ordered], np.inf]
        places = np.flatnonzero((misfits[1:-1] < misfits[:-2]) & (misfits[1:-1] <= misfits[2:]))
        return sorted((ordered[place] for place in places), key=self.misfit)

    def minima(self, offsets: set[int]) -> list[int]:
        """The deepest dips and the one nearest to zero, each narrowed down between its neighbours."""
        dips = self.dips(offsets)
        return [self._narrowed(dip, offsets) for dip in {*dips[:_NARROWED], min(dips, key=abs)}]

    def _narrowed(self, best: int, offsets: set[int]) -> int:
        low = max((offset for offset in offsets if offset < best), default=best)
        high = min((offset for offset in offsets if offset > best), default=best)
        while max(best - low, high - best) > _FINEST_NS:
            tried = (low + best) // 2 if best - low > high - best else (best + high) // 2
            if self.misfit(tried) < self.misfit(best):
                low, best, high = (low, tried, best) if tried < best else (best, tried, high)
            else:
                low, high = (tried, high) if tried < best else (low, tried)
        return best

    def _best_attempt(self, offset_ns: int) -> Attempt:
        mixture = mix(self._work, self.terms, self.windows.shifted(offset_ns))
        models = (False, True) if mixture.beside.nnz else (False,)
        attempts = (self._attempt(mixture.weights(additive).toarray(), additive) for additive in models)
        return min(attempts, key=lambda attempt: attempt.misfit)

    def _attempt(self, weights: Floats, additive: bool) -> Attempt:
        trust = np.ones((len(weights), 1))
        for _ in range(3):
            weighted = weights * trust
            gram = weighted.T @ weighted + 1e-6 * np.eye(weights.shape[1])
            values = np.linalg.solve(gram, weighted.T @ (self._signals * trust))
            sizes = abs(self._signals - weights @ values) + self._floor
            trust = 1 / (sizes / sizes.mean(0)).mean(1, keepdims=True).clip(min=1) ** 2
        total = np.log(sizes / self._floor).mean(1).sum()
        return Attempt(float(np.exp(min(total / max(self.busy, 1), 100))), additive, values)
