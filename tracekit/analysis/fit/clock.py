"""Finds the offset between the launches' clock and the samples', and how concurrent kernels combine."""

from functools import cache
from typing import NamedTuple

import numpy as np
from scipy import fft, linalg

from tracekit.analysis.fit.mixture import mix
from tracekit.analysis.fit.series import Windows
from tracekit.analysis.fit.terms import make_terms
from tracekit.analysis.fit.work import Floats, Work

# The stretch of the run in which offsets are tried, and the longer one that is searched for a large offset.
_TRIAL_WINDOWS, _TRIAL_LAUNCHES, _TRIAL_TERMS = 1500, 20_000, 80
_SEARCH_WINDOWS, _SEARCH_LAUNCHES, _SEARCH_TERMS = 30_000, 300_000, 16
_FEWEST_WINDOWS = 30
# An offset must leave residuals this much smaller than every offset nearer to zero, and more so on few windows.
_CLEARLY_SMALLER = 0.95
_CHANCE = 30
_REFINED = 4
_STRONG = 0.6
# Sampling hardware and launch timestamps agree no more closely than this.
_FINEST_NS = 500
_LEAST_OFFSET_NS = 3000


class Alignment(NamedTuple):
    # What to add to the samples' times.
    offset_ns: int
    # The size of the residuals with that offset, relative to none.
    gain: float
    additive: bool


def align(work: Work, windows: Windows, signals: Floats) -> Alignment:
    """`signals` has a column per counter, as shares of its range."""
    stretch = _stretch(work, windows, _TRIAL_WINDOWS, _TRIAL_LAUNCHES)
    trial = _Trial(work, windows[stretch], signals[stretch])
    if len(trial.windows) < _FEWEST_WINDOWS:
        return Alignment(0, 1, trial.additive(0))
    period = int(np.median(trial.windows.length))
    search = _stretch(work, windows, _SEARCH_WINDOWS, _SEARCH_LAUNCHES)
    far = _correlated(work, windows[search], signals[search], period)
    nearby = np.unique(
        np.r_[np.geomspace(4 * _FINEST_NS, max(period, 4 * _FINEST_NS), 14), np.array([1.5, 2]) * period]
    )
    offsets = {0, *nearby.astype(int), *(-nearby).astype(int)}
    offsets |= {peak + quarter * period // 4 for peak in far if abs(peak) > period for quarter in range(-3, 4)}

    candidates = [0, *trial.minima(sorted(offsets))]
    clearly = min(_CLEARLY_SMALLER, np.exp(-_CHANCE / max(len(trial.windows) - len(trial.terms), 1)))
    least = min(map(trial.misfit, candidates))
    # A periodic workload fits about as well a period further on, so the nearest of equals wins.
    best = min((offset for offset in candidates if least >= clearly * trial.misfit(offset)), key=abs)
    best = best if abs(best) >= _LEAST_OFFSET_NS else 0
    return Alignment(best, trial.misfit(best) / trial.misfit(0), trial.additive(best))


def _stretch(work: Work, windows: Windows, most_windows: int, most_launches: int) -> slice:
    """Consecutive windows around the middle of the sampled launches."""
    before = work.start.searchsorted(windows.start)
    middle = (before[0] + before[-1]) // 2
    centre = int(before.searchsorted(middle))
    first = max(0, min(centre - most_windows // 2, len(windows) - most_windows))
    low, high = before.searchsorted([middle - most_launches // 2, middle + most_launches // 2])
    return slice(
        max(first, min(low, centre - _FEWEST_WINDOWS)), min(first + most_windows, max(high, centre + _FEWEST_WINDOWS))
    )


class _Trial:
    """A quick, robust fit of a stretch, at any offset."""

    def __init__(self, work: Work, windows: Windows, signals: Floats) -> None:
        self._work, self.windows, self._signals = work, windows, signals
        self.terms = make_terms(work, max(2, min(_TRIAL_TERMS, len(windows) // 5)))
        self._misfits = cache(self._fit)

    def misfit(self, offset_ns: int) -> float:
        return min(self._misfits(int(offset_ns)))

    def additive(self, offset_ns: int) -> bool:
        in_turns, added = self._misfits(int(offset_ns))
        return added < in_turns

    def minima(self, offsets: list[int]) -> list[int]:
        """The deepest local minima among `offsets`, each narrowed down between its neighbours."""
        misfits = np.r_[np.inf, [self.misfit(offset) for offset in offsets], np.inf]
        dips = np.flatnonzero((misfits[1:-1] < misfits[:-2]) & (misfits[1:-1] <= misfits[2:]))
        padded = [offsets[0], *offsets, offsets[-1]]
        return [self._narrowed(*padded[dip : dip + 3]) for dip in dips[misfits[dips + 1].argsort()][:_REFINED]]

    def _narrowed(self, low: int, best: int, high: int) -> int:
        while max(best - low, high - best) > _FINEST_NS:
            tried = (low + best) // 2 if best - low > high - best else (best + high) // 2
            if self.misfit(tried) < self.misfit(best):
                low, best, high = (low, tried, best) if tried < best else (best, tried, high)
            else:
                low, high = (tried, high) if tried < best else (low, tried)
        return int(best)

    def _fit(self, offset_ns: int) -> tuple[float, float]:
        mixture = mix(self._work, self.terms, self.windows.shifted(offset_ns))
        in_turns = _misfit(mixture.weights(False).toarray(), self._signals)
        if not mixture.beside.nnz:
            return in_turns, in_turns
        return in_turns, _misfit(mixture.weights(True).toarray(), self._signals)


def _misfit(weights: Floats, signals: Floats) -> float:
    """The typical size of the residuals of a fit that gives little heed to outliers."""
    trust = np.ones(len(signals))
    for _ in range(3):
        weighted = weights.T * trust
        gram = weighted @ weights + 1e-4 * np.eye(weights.shape[1])
        sizes = abs(signals - weights @ linalg.cho_solve(linalg.cho_factor(gram), weighted @ signals)) + 1e-3
        relative = (sizes / sizes.mean(0)).mean(1)
        trust = 1 / relative.clip(min=1) ** 2
    return float(np.exp(np.log(sizes.mean(0)).mean()))


def _correlated(work: Work, windows: Windows, signals: Floats, period: int) -> set[int]:
    """Offsets, to about a period, at which the main terms and the busy time correlate with the samples.

    They are the strongest, and the nearest on each side that are almost as strong.
    """
    count = min(int(windows.end[-1] - windows.start[0]) // period + 1, 2 * _SEARCH_WINDOWS)
    starts = windows.start[0] + period * np.arange(count)
    mixture = mix(work, make_terms(work, _SEARCH_TERMS), Windows(starts, starts + period))
    work_series = np.c_[mixture.running.toarray(), mixture.idle]
    sample_series = signals[windows.end.searchsorted(starts + period // 2).clip(max=len(windows) - 1)]
    size = fft.next_fast_len(2 * count, real=True)
    work_spectra, sample_spectra = (fft.rfft(_standardised(series).T, size) for series in (work_series, sample_series))
    strength = sum((fft.irfft(work_spectra * spectrum.conj(), size) ** 2).sum(0) for spectrum in sample_spectra)
    peaks = np.flatnonzero(
        (strength >= _STRONG * strength.max())
        & (strength >= np.roll(strength, 1))
        & (strength >= np.roll(strength, -1))
    )
    return {period * int(lag if lag < size // 2 else lag - size) for lag in (strength.argmax(), peaks[0], peaks[-1])}


def _standardised(series: Floats) -> Floats:
    return np.asarray((series - series.mean(0)) / (series.std(0) + 1e-9))
