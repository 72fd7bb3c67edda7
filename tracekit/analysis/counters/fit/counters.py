"""Fits each counter of a grid by its kind."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pyarrow as pa

from tracekit.analysis.counters.fit.arrays import Floats, Ints
from tracekit.analysis.counters.fit.clock import Alignment, align
from tracekit.analysis.counters.fit.design import Design
from tracekit.analysis.counters.fit.matrices import inverse
from tracekit.analysis.counters.fit.mixture import mix
from tracekit.analysis.counters.fit.residuals import LANES
from tracekit.analysis.counters.fit.series import Grid
from tracekit.analysis.counters.fit.solver import Question, Solution, solve
from tracekit.analysis.counters.fit.terms import POOL_SPREAD, Terms
from tracekit.analysis.counters.fit.threads import both, in_threads
from tracekit.analysis.counters.fit.work import Work
from tracekit.analysis.counters.main_counters import ACTIVE, IDLE, LEADING, STALL

_MIXTURES = ("share", "amount", "rate")

_Z95 = 1.96
# More samples do not lessen two errors: timestamps place a launch's edges about this well against the counters, and
# launches are not even from start to end, which costs about this share of the range.
_EDGE_NS = 1000
_UNEVEN = 0.002
_NEARBY_WINDOWS = 50
_CLEAR_DEVIATIONS = 4
_MANY_PAUSES = 20


@dataclass(frozen=True)
class Estimate:
    """A value for each term; for an amount, per nanosecond. Errors are half-widths of 95% intervals."""

    value: Floats
    # The share of the term's time that whole samples lie in.
    measured: Floats
    error: Floats | None = None
    # The error of the mean over the terms of one name, which may cancel. Indexed by name.
    name_error: Floats | None = None
    # The range that an error is judged against.
    span: float | None = None
    # The share of the counter's total that no recorded work explains.
    unexplained: float | None = None


@dataclass(frozen=True)
class _Mixed:
    """A counter that needs the solver. Its samples are raised by `lift`, and divided by `span`."""

    question: Question
    measured: Floats
    span: float
    lift: float


class GridFit:
    def __init__(self, work: Work, terms: Terms, grid: Grid, kinds: Mapping[str, str]) -> None:
        self._work, self._terms, self.grid, self._kinds = work, terms, grid, kinds
        self._length = grid.windows.length.astype(float)
        # Reading the samples left memory with Arrow that the matrices can use.
        pa.default_memory_pool().release_unused()
        # Clocks usually agree, so the windows are mixed while that is checked.
        self.alignment, mixture = both(self._align, lambda: mix(work, terms, grid.windows))
        if self.alignment.offset_ns:
            del mixture
            mixture = mix(work, terms, grid.windows.shifted(self.alignment.offset_ns))
        self.design = Design(mixture, self._length, self.alignment.additive)

    def _align(self) -> Alignment:
        leading = [name for name in LEADING if name in self.grid.values]
        if not leading:
            return Alignment()
        ranges = {name: 100 if self._kinds[name] == "share" else _highest(self._rate(name)) for name in leading}

        def signals(some: slice) -> Floats:
            return np.array([self._rate(name, some) / ranges[name] for name in leading], np.float32).T

        high = np.array([1 if self._kinds[name] == "share" else np.inf for name in leading])
        return align(self._work, self.grid.windows, signals, high)

    def estimates(self, names: list[str]) -> Iterator[tuple[str, Estimate]]:
        """In groups, which share the passes over all windows. Stall waits for active, which bounds it."""
        waiting = sorted(names, key=lambda name: (name == STALL, name != ACTIVE))
        active = None
        while waiting:
            group = [name for name in waiting[:LANES] if name != STALL or ACTIVE not in waiting]
            waiting = waiting[len(group) :]
            found = self._estimate_group(group, active)
            active = found.get(ACTIVE, active)
            yield from found.items()

    def _estimate_group(self, names: list[str], active: Estimate | None) -> dict[str, Estimate]:
        posed = in_threads(lambda name: self._pose(name, active if name == STALL else None), names)
        found = {name: one for name, one in zip(names, posed, strict=True) if isinstance(one, Estimate)}
        mixed = {name: one for name, one in zip(names, posed, strict=True) if isinstance(one, _Mixed)}
        solutions = self._solve(mixed)
        with_neighbour = {
            name: replace(mixed[name], question=replace(mixed[name].question, idle=solution.in_pauses))
            for name, solution in solutions.items()
            if self._only_short_pauses and _shows_neighbour(solution)
        }
        mixed, solutions = mixed | with_neighbour, solutions | self._solve(with_neighbour)
        estimates = in_threads(lambda name: self._estimate(name, mixed[name], solutions[name]), list(mixed))
        return found | dict(zip(mixed, estimates, strict=True))

    def _solve(self, mixed: Mapping[str, _Mixed]) -> dict[str, Solution]:
        return dict(zip(mixed, solve(self.design, [one.question for one in mixed.values()]), strict=True))

    def _pose(self, name: str, rival: Estimate | None) -> Estimate | _Mixed:
        """The estimate, if it needs no solver. `rival` is a share of the same time, which leaves this one less."""
        rate = self._rate(name)
        known = np.isfinite(rate)
        mixture = self.design.mixture
        sampled = mixture.sampled_ns if known.all() else (self._length * known) @ mixture.running
        measured = np.zeros(len(sampled))
        if mixture.inside.any():
            measured = (self._length * (mixture.inside & known)) @ mixture.running / self._terms.total_ns
        if self._kinds[name] not in _MIXTURES:
            total = np.where(known, rate * self._length, 0) @ mixture.running
            return Estimate(np.divide(total, sampled, where=sampled > 0, out=np.full(len(total), np.nan)), measured)

        if name not in (ACTIVE, STALL, IDLE) and not rate.any(where=known):
            nothing = np.where(sampled > 0, 0, np.nan)
            return Estimate(nothing, measured, nothing, nothing, span=1, unexplained=0)

        # Idle time is the one share that falls with work, so its complement is fitted.
        rate = 100 - rate if name == IDLE else rate
        span = (
            100.0
            if name in (ACTIVE, STALL, IDLE)
            else _span(rate, mixture.idle, self._busy if known.all() else self._busy[known[self._busy]])
        )
        high = np.full(len(sampled), 100.0 if self._kinds[name] == "share" else 1e6 * span)
        span = min(span, high[0])
        high_deviation = None
        if rival is not None and rival.error is not None:
            high, high_deviation = (high - np.nan_to_num(rival.value)).clip(min=0), rival.error / _Z95 / span
        # A counter that goes below 0 is lifted by its range while work runs, which makes it one that does not.
        lift = span if np.nanmin(rate) < 0 else 0
        if lift:
            rate, span = rate + lift * (self.design.terms @ np.ones(len(sampled))), 2 * span
        presence = mixture.presence if known.all() else known @ mixture.running
        background = self._background(rate) / span
        question = Question(rate / span, high / span, high_deviation, background, self._precision, presence)
        return _Mixed(question, measured, span, lift)

    def _estimate(self, name: str, mixed: _Mixed, solution: Solution) -> Estimate:
        question, measured, span = mixed.question, mixed.measured, mixed.span
        value = np.where(self._terms.name < 0, np.nan, solution.values * span - mixed.lift)
        # What whole samples measured is certain.
        covariance = (solution.covariance + np.diag(self._bias(solution.values))) * np.outer(1 - measured, 1 - measured)
        # What ran on an idle device may have run beside every kernel, but not in full if some kernel reads less.
        least = _least_kernel(solution)
        beside = question.idle if question.idle <= least else 0
        doubt = (min(question.idle, least) / _Z95 * 1.2) ** 2 + _UNEVEN**2
        variance = covariance.diagonal() + doubt + self._terms.pooled * POOL_SPREAD**2
        error, name_error = (_Z95 * span * np.sqrt(each) for each in (variance, self._by_name(covariance) + doubt))
        unexplained = self._unexplained(solution, beside, question.samples) if name in (IDLE, *LEADING) else None
        value = 100 - value if name == IDLE else value
        return Estimate(value, measured, error, name_error, span, unexplained)

    def _unexplained(self, solution: Solution, beside: float, samples: Floats) -> float:
        known = np.isfinite(samples)
        length, samples = (self._length, samples) if known.all() else (self._length * known, np.nan_to_num(samples))
        in_pauses = solution.in_pauses if solution.in_pauses > _Z95 * solution.pause_deviation else 0
        paused = self.design.mixture.paused @ length
        foreign = solution.disturbance + in_pauses * paused + beside * (length.sum() - paused)
        return float(np.clip(foreign / (samples @ length + 1e-300), 0, 1))

    def _bias(self, values: Floats) -> Floats:
        """The variance that misplaced edges add. They matter as much as the neighbours differ."""
        mean, square = (np.average(values**power, weights=self._terms.total_ns) for power in (1, 2))
        contrast = (values**2 - 2 * values * mean + square).clip(min=0)
        return np.asarray(contrast * (_EDGE_NS / self._terms.mean_ns).clip(max=1) ** 2)

    def _rate(self, name: str, some: slice = slice(None)) -> Floats:
        values = self.grid.values[name][some]
        return values / self._length[some] if self._kinds[name] == "amount" else values

    def _background(self, rate: Floats) -> float:
        """What the counter typically reads in the pauses of the recorded work, or else both before and after it."""
        idle = self.design.mixture.idle == 1
        first, last = idle.argmin(), len(idle) - 1 - idle[::-1].argmin()
        pauses = rate[first:last][idle[first:last]]
        around = [rate[:first][-_NEARBY_WINDOWS:], rate[last + 1 :][:_NEARBY_WINDOWS]]
        groups = [group[np.isfinite(group)] for group in ([pauses] if len(pauses) >= 3 else around)]
        return max(min(float(np.median(group)) if len(group) else 0 for group in groups), 0)

    def _by_name(self, covariance: Floats) -> Floats:
        name, time = self._terms.name + 1, self._terms.total_ns
        share = time / np.bincount(name, time)[name]
        return np.bincount(name, share * ((covariance * (name[:, None] == name)) @ share))[name].clip(min=0)

    @cached_property
    def _busy(self) -> Ints:
        return np.flatnonzero(self.design.mixture.idle < 1)

    @cached_property
    def _only_short_pauses(self) -> bool:
        """Whether the work pauses often, and never for a whole window, which would show a neighbour directly."""
        mixture = self.design.mixture
        return bool(np.count_nonzero(mixture.paused) >= _MANY_PAUSES and not (mixture.idle == 1).any())

    @cached_property
    def _precision(self) -> Floats:
        return inverse(self._terms.covariance())


def _least_kernel(solution: Solution) -> float:
    return float(np.min(solution.values + _Z95 * np.sqrt(solution.covariance.diagonal())))


def _shows_neighbour(solution: Solution) -> bool:
    """Whether the pauses clearly show work, and every kernel reads as much."""
    return _CLEAR_DEVIATIONS * solution.pause_deviation < solution.in_pauses <= _least_kernel(solution)


def _highest(rate: Floats) -> float:
    return float(max(np.nanmax(rate), -np.nanmin(rate))) or 1e-12


def _span(rate: Floats, idle: Floats, usable: Ints) -> float:
    """A range in which the terms' values probably lie. Windows average, so it is wider than the samples' own."""
    if not len(usable):
        return _highest(rate)
    some = usable[:: len(usable) // 50_000 + 1]
    busy = 1 - idle[some]
    usual_most = np.quantile(abs(rate[some]) / busy, 0.99, weights=busy, method="inverted_cdf")
    return max(2 * float(usual_most), _highest(rate if len(usable) == len(rate) else rate[usable]))
