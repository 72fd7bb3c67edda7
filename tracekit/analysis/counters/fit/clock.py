"""Finds the offset between the launches' clock and the samples', and how concurrent kernels combine."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from tracekit.analysis.counters.fit.arrays import Floats
from tracekit.analysis.counters.fit.evidence import FullTrial
from tracekit.analysis.counters.fit.mixture import mix
from tracekit.analysis.counters.fit.series import Windows
from tracekit.analysis.counters.fit.terms import make_terms
from tracekit.analysis.counters.fit.threads import in_threads
from tracekit.analysis.counters.fit.trial import Trial
from tracekit.analysis.counters.fit.work import Work

# The stretch of the run in which offsets are tried, and the longer one that is searched for a large offset.
_TRIAL_WINDOWS, _TRIAL_LAUNCHES = 1500, 20_000
_SEARCH_WINDOWS, _SEARCH_LAUNCHES, _SEARCH_TERMS = 16_000, 200_000, 16
_FEWEST_WINDOWS = 30
# One offset is clearly better than another if it leaves residuals this much smaller, and gains this much in log
# likelihood. Clocks usually agree, so no offset has a lead of so many such steps, and more if the misfit dips there.
_CLEARLY_SMALLER = 0.99
_CHANCE = 5
_LEAD, _LEAD_AT_A_DIP = 2, 5
# Offsets that fit this nearly as well as none call for a thorough search.
_SUSPICIOUS = 1.2
# By how far their values lie apart, as a share of the range, two offsets agree or have swapped some kernels.
_SAME, _SWAPPED = 0.03, 0.1
_LEAST_OFFSET_NS = 3000
_MOST_MOVES = 4
_MUCH_POOLED = 0.2


class Alignment(NamedTuple):
    # What to add to the samples' times.
    offset_ns: int = 0
    # The size of the residuals with that offset, relative to none.
    gain: float = 1
    additive: bool = False
    # Another offset that fits as well, and gives the kernels other values.
    rival_ns: int | None = None


def align(work: Work, windows: Windows, signals: Callable[[slice], Floats], high: Floats) -> Alignment:
    """`signals` gives some windows' samples: a column per counter, as shares of its range. No value exceeds `high`."""
    stretch = _stretch(work, windows, _TRIAL_WINDOWS, _TRIAL_LAUNCHES)
    trial = Trial(work, windows[stretch], signals(stretch), high)
    if len(trial.windows) < _FEWEST_WINDOWS:
        return Alignment(additive=trial.at(0).additive)
    period = int(np.median(trial.windows.length))
    search = _stretch(work, windows, _SEARCH_WINDOWS, _SEARCH_LAUNCHES)
    peaks = _correlated(work, windows[search], np.nan_to_num(signals(search)), period)
    candidates = _candidates(trial, peaks, period)
    if np.average(trial.terms.pooled, weights=trial.terms.total_ns) <= _MUCH_POOLED:
        return _best(trial, candidates)
    # With many kernels pooled, the trial fits no offset well. It misses small ones, and finds others by chance.
    additive = trial.at(min(sorted(candidates), key=trial.misfit)).additive
    return _best_unpooled(trial, FullTrial(work, windows[search], signals(search), additive), candidates, period)


def _best_unpooled(trial: Trial, full: FullTrial, candidates: set[int], period: int) -> Alignment:
    clearly = _clearly_smaller(full.busy)
    promising = sorted((offset for offset in candidates if trial.misfit(offset) <= trial.misfit(0)), key=abs)
    least = min(in_threads(full.misfit, promising))
    nearest, *equals = (offset for offset in promising if least >= clearly * full.misfit(offset))
    best = full.minimum_near(nearest, 2 * _LEAST_OFFSET_NS, period)
    gain = full.misfit(best) / full.misfit(0)
    if abs(best) < _LEAST_OFFSET_NS or gain >= clearly**_LEAD:
        return Alignment(additive=trial.at(0).additive)
    rivals = (offset for offset in equals if full.misfit(best) >= clearly * full.misfit(offset))
    rival = next((offset for offset in rivals if trial.difference(best, offset) > _SWAPPED), None)
    return Alignment(best, gain, trial.at(best).additive, rival)


def _best(trial: Trial, candidates: set[int]) -> Alignment:
    clearly = _clearly_smaller(trial.busy - len(trial.terms))
    deepest = min(sorted(candidates), key=trial.misfit)
    least = trial.misfit(deepest)
    equals = sorted((offset for offset in candidates if least >= clearly * trial.misfit(offset)), key=abs)
    # A periodic workload fits about as well a period further on, so the nearest of equals wins.
    best = next(offset for offset in equals if trial.difference(deepest, offset) < _SAME)
    dips = trial.misfit(0) <= min(trial.misfit(-2 * _LEAST_OFFSET_NS), trial.misfit(2 * _LEAST_OFFSET_NS))
    if abs(best) < _LEAST_OFFSET_NS or least >= clearly ** (_LEAD_AT_A_DIP if dips else _LEAD) * trial.misfit(0):
        return Alignment(additive=trial.at(0).additive)
    rival = next((offset for offset in equals if trial.difference(best, offset) > _SWAPPED), None)
    return Alignment(best, trial.misfit(best) / trial.misfit(0), trial.at(best).additive, rival)


def _clearly_smaller(free_windows: int) -> float:
    return min(_CLEARLY_SMALLER, float(np.exp(-_CHANCE / max(free_windows, 1))))


def _candidates(trial: Trial, peaks: set[int], period: int) -> set[int]:
    """No offset, and the local minima of the misfit that lie near it or near a peak of the correlation."""
    near = np.r_[np.geomspace(_LEAST_OFFSET_NS, max(period, _LEAST_OFFSET_NS), 11), 1.5 * period, 2 * period]
    offsets = {0, *(sign * int(offset) for offset in near for sign in (-1, 1))}
    offsets |= {peak + half * period // 2 for peak in peaks if abs(peak) > period for half in range(-2, 3)}
    others = [offset for offset in trial.dips(offsets) if abs(offset) > 2 * _LEAST_OFFSET_NS]
    if not any(trial.misfit(offset) < _SUSPICIOUS * trial.misfit(0) for offset in others):
        return {0}
    # A minimum is about as narrow as the kernels are short.
    step = int(np.clip(trial.typical_ns / 3, period / 48, period / 4)) + 1
    reach = int(max(period, min(4 * trial.typical_ns, 16 * step))) // step + 1
    centres = {0, *peaks, others[0]}
    # A periodic workload fits better with each period nearer to the true offset, so the search follows the best dip.
    for _ in range(_MOST_MOVES):
        offsets |= {(centre // step + number) * step for centre in centres for number in range(-reach, reach + 1)}
        centres = {trial.dips(offsets)[0]}
    return {0, *trial.minima(offsets)}


def _stretch(work: Work, windows: Windows, most_windows: int, most_launches: int) -> slice:
    """Consecutive windows around the middle of the sampled launches."""
    first_launch, last_launch = work.start.searchsorted([windows.start[0], windows.end[-1]])
    middle = (first_launch + last_launch) // 2
    launches = np.clip(middle + np.array([-1, 0, 1]) * (most_launches // 2), 0, len(work.start) - 1)
    low, centre, high = map(int, windows.start.searchsorted(work.start[launches]))
    first = max(0, min(centre - most_windows // 2, len(windows) - most_windows))
    last = first + most_windows
    if last_launch - first_launch > most_launches:
        first, last = max(first, min(low, centre - _FEWEST_WINDOWS)), min(last, max(high, centre + _FEWEST_WINDOWS))
    return slice(first, last)


def _correlated(work: Work, windows: Windows, signals: Floats, period: int) -> set[int]:
    """Offsets, to about a period, at which the main terms and the busy time correlate with the samples.

    They are the strongest, and the nearest on each side that are almost as strong.
    """
    count = min(int(windows.end[-1] - windows.start[0]) // period + 1, 2 * _SEARCH_WINDOWS)
    starts = windows.start[0] + period * np.arange(count)
    mixture = mix(work, make_terms(work, _SEARCH_TERMS), Windows(starts, starts + period))
    work_series = np.c_[mixture.running.toarray(), mixture.idle]
    sample_series = signals[windows.end.searchsorted(starts + period // 2).clip(max=len(windows) - 1)]
    size = 2 << count.bit_length()
    of_work, of_samples = (np.fft.rfft(_standardised(series).T, size) for series in (work_series, sample_series))
    strength = np.sum(
        in_threads(lambda one: (np.fft.irfft(of_work * one.conj(), size) ** 2).sum(0), list(of_samples)), 0
    )
    # An offset of half a period splits its peak in two.
    strength += np.maximum(np.roll(strength, 1), np.roll(strength, -1))
    highest = np.maximum(0.75 * strength.max(), np.maximum(np.roll(strength, 1), np.roll(strength, -1)))
    peaks = np.flatnonzero(strength >= highest)
    return {period * int(lag if lag < size // 2 else lag - size) for lag in (strength.argmax(), peaks[0], peaks[-1])}


def _standardised(series: Floats) -> Floats:
    return np.asarray((series - series.mean(0)) / (series.std(0) + 1e-9), np.float32)
