"""Keeps values within their bounds by expectation propagation: each bound acts as a Gaussian observation."""

import math

import numpy as np

from tracekit.analysis.counters.fit.arrays import Floats

# Neighbouring terms all move at once, so full steps overshoot.
_STEP = 0.6
# Samples that insist on a value further outside than this, in standard deviations, show a fault of the model.
_FURTHEST = 6


class Bounds:
    """Values lie between 0 and `high`. The observations have `precision`, and `pull` is that times their value."""

    def __init__(self, high: Floats) -> None:
        self.high = high
        self.precision, self.pull = np.zeros(len(high)), np.zeros(len(high))

    def update(self, mean: Floats, variance: Floats) -> None:
        free_variance = 1 / np.maximum(1 / variance - self.precision, 1e-6 / variance)
        free_mean = free_variance * (mean / variance - self.pull)
        held_mean, held_variance = _truncated(free_mean, np.sqrt(free_variance), self.high)
        precision = (1 / held_variance - 1 / free_variance).clip(min=0)
        pull = held_mean * (precision + 1 / free_variance) - free_mean / free_variance
        self.precision += _STEP * (precision - self.precision)
        self.pull += _STEP * (pull - self.pull)


def _truncated(mean: Floats, deviation: Floats, high: Floats) -> tuple[Floats, Floats]:
    """The mean and variance of a normal distribution that is cut off at 0 and at `high`."""
    mean = mean.clip(-_FURTHEST * deviation, high + _FURTHEST * deviation)
    # Mirror the upper half onto the lower, where the tails keep their digits.
    mirrored = mean > high / 2
    mean = np.where(mirrored, high - mean, mean)
    low_edge = -mean / deviation
    high_edge = low_edge + (high / deviation).clip(0.05, 1e3 + abs(low_edge))
    mass = _share_above(low_edge) - _share_above(high_edge)
    at_low, at_high = (np.exp(-(edge**2) / 2) / np.sqrt(2 * np.pi) / mass for edge in (low_edge, high_edge))
    shift = at_low - at_high
    variance = (1 + low_edge * at_low - high_edge * at_high - shift**2).clip(1e-4, 1) * deviation**2
    held = mean + shift * deviation
    return np.where(mirrored, high - held, held), variance


def _share_above(deviations: Floats) -> Floats:
    return np.array([math.erfc(one / math.sqrt(2)) / 2 for one in deviations.tolist()])
