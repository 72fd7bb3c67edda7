"""A quick, robust fit of a stretch of the run, at any clock offset."""

from collections.abc import Callable
from functools import cache
from typing import NamedTuple

import numpy as np

from tracekit.analysis.counters.fit.arrays import Floats
from tracekit.analysis.counters.fit.matrices import Sparse
from tracekit.analysis.counters.fit.mixture import mix
from tracekit.analysis.counters.fit.noise import TAILS, trust
from tracekit.analysis.counters.fit.series import Windows
from tracekit.analysis.counters.fit.terms import make_terms
from tracekit.analysis.counters.fit.work import Work

_MOST_TERMS = 80
_NARROWED = 6
_ROUNDS = 3
_MOST_PIVOTS = 8
# From this many squared standard deviations on, a window is no further evidence against an offset.
_OUTLIER = 25
# Sampling hardware and launch timestamps agree no more closely than this.
_FINEST_NS = 1000


class Attempt(NamedTuple):
    # The typical size of the residuals, by Student's likelihood. No one window, such as an unrecorded fill, decides it.
    misfit: float
    additive: bool
    values: Floats


class Trial:
    def __init__(self, work: Work, windows: Windows, signals: Floats, high: Floats) -> None:
        self._work, self.windows, self._high = work, windows, high[:, None]
        self._known = np.isfinite(signals.T)
        self._signals = np.nan_to_num(np.ascontiguousarray(signals.T, float))
        self._floor = 0.003 * abs(self._signals).mean(1, keepdims=True) + 1e-9
        # The windows with work in them, which are the evidence.
        self.busy = int((work.start.searchsorted(windows.end) > work.reach.searchsorted(windows.start)).sum())
        self.terms = make_terms(work, max(2, min(_MOST_TERMS, self.busy // 5)))
        self.typical_ns = float(np.exp(np.average(np.log(self.terms.mean_ns), weights=self.terms.total_ns)))
        self.at = cache(self._best_attempt)

    def misfit(self, offset_ns: int) -> float:
        return self.at(offset_ns).misfit

    def difference(self, one_ns: int, other_ns: int) -> float:
        """How far the terms' values move between two offsets."""
        moves = abs(self.at(one_ns).values - self.at(other_ns).values).mean(0)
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
        return narrowed(self.misfit, low, best, high, _FINEST_NS)

    def _best_attempt(self, offset_ns: int) -> Attempt:
        mixture = mix(self._work, self.terms, self.windows.shifted(offset_ns))
        models = (False, True) if mixture.beside is not None else (False,)
        attempts = (self._attempt(mixture.weights(additive), additive) for additive in models)
        return min(attempts, key=lambda attempt: attempt.misfit)

    def _attempt(self, sparse: Sparse, additive: bool) -> Attempt:
        sparse = sparse.merged(np.arange(len(sparse)))
        weights = sparse.toarray()
        trusted: Floats = np.where(self._known.all(0), 1, 1e-6)
        for _ in range(_ROUNDS):
            gram = sparse.gram(trusted) + 1e-6 * np.eye(sparse.width)
            values = _bounded(gram, np.linalg.solve(gram, ((self._signals * trusted) @ weights).T).T, self._high)
            residuals = (self._signals - values @ weights.T) * self._known
            sizes = abs(residuals) + self._floor
            trusted = 1 / (sizes / sizes.mean(1, keepdims=True)).mean(0).clip(min=1) ** 2
        total = _surprise(residuals / self._floor, self.busy).mean()
        return Attempt(float(np.exp(min(total / max(self.busy, 1), 100))), additive, values)


def narrowed(misfit: Callable[[int], float], low: int, best: int, high: int, finest_ns: int) -> int:
    """The minimum between `low` and `high`, where `best` fits better than both."""
    while max(best - low, high - best) > finest_ns:
        tried = (low + best) // 2 if best - low > high - best else (best + high) // 2
        if misfit(tried) < misfit(best):
            low, best, high = (low, tried, best) if tried < best else (best, tried, high)
        else:
            low, high = (tried, high) if tried < best else (low, tried)
    return best


def _bounded(gram: Floats, free: Floats, high: Floats) -> Floats:
    """The best values from 0 to `high`, by an active set. Unbounded, a periodic workload fits at almost any offset."""
    values, force = free, np.zeros(free.shape)
    held = np.zeros(free.shape, bool)
    for _ in range(_MOST_PIVOTS):
        wanted = values + force / gram.diagonal()
        before, held = held, (wanted < 0) | (wanted > high)
        if (held == before).all():
            break
        systems = np.where(held[:, :, None], np.eye(len(gram)), gram)
        values = np.linalg.solve(systems, np.where(held, wanted.clip(0, high), free @ gram)[:, :, None])[:, :, 0]
        force = (free - values) @ gram
    return np.asarray(values.clip(0, high))


def _surprise(residuals: Floats, count: int) -> Floats:
    """Each row's negative log-likelihood at its best scale, which is at least 1, as `count` windows set it."""
    squares, count = residuals**2, max(count, 1)
    variance = 1 + (abs(residuals).sum(1, keepdims=True) / count) ** 2
    for _ in range(6):
        variance = 1 + (trust(squares / variance) * squares).sum(1, keepdims=True) / count
    tails = (TAILS + 1) * np.log1p((squares / variance).clip(max=_OUTLIER) / TAILS).sum(1)
    return np.asarray((count * np.log(variance[:, 0]) + tails) / 2)
