"""Recovers the terms' values of counters from their samples. Values are shares of a counter's range."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from tracekit.analysis.counters.fit.arrays import Floats
from tracekit.analysis.counters.fit.bounds import Bounds
from tracekit.analysis.counters.fit.design import Design
from tracekit.analysis.counters.fit.matrices import conjugate_gradients, inverse
from tracekit.analysis.counters.fit.noise import Noise, efficiency, trust
from tracekit.analysis.counters.fit.residuals import Residuals
from tracekit.analysis.counters.fit.threads import in_threads

_MOST_ROUNDS = 20
# Rounds end when the values move by less than this many standard deviations, in the mean square.
_SETTLED = 0.05
_PRIOR_MEAN = 0.4
_IDLE_DEVIATION = 0.1
_EXCESS_DEVIATION = 0.15


@dataclass(frozen=True)
class Solution:
    values: Floats
    covariance: Floats
    # What no recorded work explains: the level in pauses, and what disturbed windows read too much, over time.
    in_pauses: float
    pause_deviation: float
    disturbance: float


@dataclass(frozen=True)
class Question:
    """A counter's samples, NaN where there is none, and what is known before the fit."""

    samples: Floats
    high: Floats
    # How well `high` is known, where it comes from another fit.
    high_deviation: Floats | None
    idle: float
    term_precision: Floats
    # Each term's time in units of the windows that it ran in.
    presence: Floats


def solve(design: Design, questions: Sequence[Question]) -> list[Solution]:
    """Takes up to `LANES` counters. Each is solved on the selection of windows, and then refined on all."""
    if not questions:
        return []
    states = in_threads(partial(_State, design), questions)
    residuals = Residuals(design, [state.noise for state in states], [state.samples for state in states])
    values = np.array([state.values for state in states])
    if len(design.selection) < len(design):
        values += _refinement(states, residuals, values)
    parts = zip(states, values, *residuals.divide(values), strict=True)
    return [state.solution(*own) for state, *own in parts]


def _refinement(states: Sequence["_State"], residuals: Residuals, values: Floats) -> Floats:
    """The step from the selection's solution to that of all windows. The selection's covariance speeds it."""
    efficiencies, pulls = np.array([[state.efficiency] for state in states]), np.array([state.pull for state in states])
    weights, slopes = residuals.weigh(values)

    def from_prior(vectors: Floats) -> Floats:
        return np.array([state.precision @ vector for state, vector in zip(states, vectors, strict=True)])

    return conjugate_gradients(
        lambda steps: efficiencies * residuals.normal_product(weights, steps) + from_prior(steps),
        efficiencies * slopes + pulls - from_prior(values),
        [state.covariance for state in states],
        tolerance=0.05,
        most_steps=10,
    )


class _State:
    """Values, noise, bounds and the trust in each window depend on each other, and are updated in turns."""

    def __init__(self, design: Design, question: Question) -> None:
        self._design, self._question = design, question
        count, extra = design.idle_column, len(design.concurrent)
        self.noise = Noise(np.ones(count))
        self._bounds = Bounds(question.high)
        self._excess_variance = _EXCESS_DEVIATION**2
        self._mean = np.r_[np.full(count, _PRIOR_MEAN), question.idle, np.zeros(extra)]
        self.values = self._mean
        self.efficiency = 1.0
        self.samples = question.samples
        if question.idle:
            self.samples = self.samples - question.idle * (design.mixture.idle - design.mixture.paused)
        selected = self.samples[design.selection.rows]
        self._settle(np.nan_to_num(selected), design.selection.counts * np.isfinite(selected))

    def solution(self, values: Floats, kept: Floats, disturbance: float) -> Solution:
        count, question = self._design.idle_column, self._question
        # A kernel's launches are what they were, so they keep their part of the residuals. That makes a window within
        # one launch a measurement.
        own = values[:count] + kept / question.presence.clip(min=1e-12)
        pauses = max(values[count], 0), np.sqrt(self.covariance[count, count])
        return Solution(own.clip(0, question.high), self._term_covariance(), *pauses, disturbance)

    def _settle(self, samples: Floats, counts: Floats) -> None:
        selection, count = self._design.selection, self._design.idle_column
        weights = counts / self.noise.variance(selection)
        for _ in range(_MOST_ROUNDS):
            before = self.values
            self.precision, self.pull = self._prior()
            gram = selection.matrix.gram(weights)
            self.covariance = inverse(gram + self.precision)
            self.values = self.covariance @ ((weights * samples) @ selection.matrix + self.pull)
            variances = self.covariance.diagonal()
            if np.mean((self.values - before) ** 2 / variances) < _SETTLED**2:
                break
            self._bounds.update(self.values[:count], variances[:count])
            if len(self._design.concurrent):
                self._learn_excess(self.values[count + 1 :], self.covariance[count + 1 :, count + 1 :])
            # The fit has used up some of the residuals' freedom.
            used, windows = float(np.vdot(gram, self.covariance)), int(np.count_nonzero(counts))
            freedom = max(1 - used / max(windows, 1), 1e-3)
            squares = (samples - selection.matrix @ self.values) ** 2 / freedom
            # Where little is left, the residuals say more about the prior than about the noise, and count for less.
            self.noise.learn(selection, squares, freedom**3 * counts * windows / max(counts.sum(), 1))
            variance = self.noise.variance(selection)
            self.efficiency = efficiency(squares / variance, counts)
            weights = counts * self.efficiency * trust(squares / variance) / variance

    def _term_covariance(self) -> Floats:
        """A value that rests on an uncertain bound moves with it, and so do those that depend on that value."""
        count, high, deviation = self._design.idle_column, self._question.high, self._question.high_deviation
        covariance = self.covariance[:count, :count]
        if deviation is None:
            return covariance
        nearness = (self.values[:count] / high.clip(min=1e-9)).clip(0, 1)
        moves = covariance * (self._bounds.precision * nearness * deviation)
        return np.asarray(covariance + moves @ moves.T)

    def _prior(self) -> tuple[Floats, Floats]:
        count, size = self._design.idle_column, len(self._mean)
        precision, extra = np.zeros((size, size)), size - count - 1
        precision[:count, :count], precision[count, count] = self._question.term_precision, _IDLE_DEVIATION**-2
        # The inverse of a covariance that has one part for each excess alone, and one that all share.
        common = _EXCESS_DEVIATION**2 / (self._excess_variance + extra * _EXCESS_DEVIATION**2)
        precision[count + 1 :, count + 1 :] = (np.eye(extra) - common) / self._excess_variance
        pull = precision @ self._mean
        precision[np.arange(count), np.arange(count)] += self._bounds.precision
        pull[:count] += self._bounds.pull
        return precision, pull

    def _learn_excess(self, excess: Floats, covariance: Floats) -> None:
        """The terms' excesses have a part in common. This learns how far they spread around it."""
        unknown = covariance.trace() - covariance.sum() / len(excess)
        determined = max(len(excess) - 1 - unknown / self._excess_variance, 0)
        self._excess_variance = (len(excess) * excess.var() + _EXCESS_DEVIATION**2) / (determined + 1)
