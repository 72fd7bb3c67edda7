"""How far a sample strays from its mixture, learnt from the residuals. Values are shares of the counter's range."""

from dataclasses import dataclass, field

import numpy as np

from tracekit.analysis.counters.fit.arrays import Floats
from tracekit.analysis.counters.fit.design import Selection

# The tails of the residuals are Student's, with these degrees of freedom.
TAILS = 4
# A term's own spread is believed once this many windows' worth of residuals show it.
_EVIDENCE_FOR_TERM = 10
_LEAST_VARIANCE = 1e-4**2
# What is assumed of each source of noise, with the weight of one window, where there are few residuals to learn from.
_ASSUMED: Floats = np.array([0.003, 0.05, 0.05, 0.05]) ** 2
_STEPS = 6


@dataclass
class Noise:
    """A window's variance has four sources: the sampler, each launch, each cut launch, and concurrency.

    It is learnt from a selection of windows, and native/fit/residuals.c applies it to all.
    """

    of_term: Floats
    sources: Floats = field(default_factory=lambda: _ASSUMED)

    def variance(self, selection: Selection) -> Floats:
        sampler, launch, cut, concurrency = self.sources
        own = launch * (selection.launch_noise @ self.of_term) + cut * (selection.cut_noise @ self.of_term)
        return np.asarray(sampler + own + concurrency * selection.shared**2)

    def own_part(self, selection: Selection, per_window: Floats) -> Floats:
        """For each term, the sum of `per_window` weighted by the variance that the term adds to the window."""
        launches, cuts = per_window @ selection.launch_noise, per_window @ selection.cut_noise
        return np.asarray(self.of_term * (self.sources[1] * launches + self.sources[2] * cuts))

    def learn(self, selection: Selection, squares: Floats, counts: Floats) -> None:
        """Move toward the variances that best explain the squared residuals, each of which counts `counts` times."""
        exposure = self._exposure(selection)
        for _ in range(_STEPS):
            seen, expected = (
                self.sources * (exposure @ each) for each in _evidence(self.sources @ exposure, squares, counts)
            )
            assumed = np.minimum(_ASSUMED, 4 * self.sources)
            learnt = (self.sources * seen + assumed) / (expected + 1)
            self.sources = np.asarray(np.maximum(learnt, _LEAST_VARIANCE))
        own_seen, own_expected = (
            self.own_part(selection, each) for each in _evidence(self.sources @ exposure, squares, counts)
        )
        self.of_term = (self.of_term * own_seen + _EVIDENCE_FOR_TERM) / (own_expected + _EVIDENCE_FOR_TERM)

    def _exposure(self, selection: Selection) -> Floats:
        launches, cuts = selection.launch_noise @ self.of_term, selection.cut_noise @ self.of_term
        return np.stack([np.ones(len(selection)), launches, cuts, selection.shared**2])


def _evidence(variance: Floats, squares: Floats, counts: Floats) -> tuple[Floats, Floats]:
    """How far each window strays and how far it should, weighted by its precision."""
    return counts * trust(squares / variance) * squares / variance**2, counts / variance


def trust(squared_deviations: Floats) -> Floats:
    """The weight of a window that lies so many squared standard deviations from its mixture."""
    return (TAILS + 1) / (TAILS + squared_deviations)


def efficiency(squared_deviations: Floats, counts: Floats) -> float:
    """The information in windows weighted by `trust`, relative to what their weights alone suggest."""
    weight = trust(squared_deviations)
    slope = counts @ (weight * (TAILS - squared_deviations) / (TAILS + squared_deviations))
    spread = counts @ (weight**2 * squared_deviations)
    return float(np.clip(slope**2 / (spread + 1e-9) / (counts @ weight + 1e-9), 0.25, 1))
