"""Checks a clock offset with an unknown for every kernel, even where there are more of those than samples."""

import numpy as np

from tracekit.analysis.counters.fit.arrays import Flags, Floats
from tracekit.analysis.counters.fit.mixture import Mixture, mix
from tracekit.analysis.counters.fit.series import Windows
from tracekit.analysis.counters.fit.terms import make_terms
from tracekit.analysis.counters.fit.work import Work

# The variance of a busy window's noise, over that of the prior. The likeliest of these is taken.
_NOISE_LEVELS = np.geomspace(1e-6, 1, 25)[:, None]
# An idle window has this much of a busy one's noise.
_IDLE_NOISE = 0.1


def support(work: Work, windows: Windows, signals: Floats, offset_ns: int, additive: bool) -> float:
    """By how much the log likelihood of the samples is higher with the offset than with none."""
    terms, known = make_terms(work), np.asarray(np.isfinite(signals).all(1))
    prior = terms.covariance()
    with_offset, without = (
        _log_likelihood(mix(work, terms, windows.shifted(offset)), known, prior, signals[known], additive)
        for offset in (offset_ns, 0)
    )
    return with_offset - without


def _log_likelihood(mixture: Mixture, known: Flags, prior: Floats, signals: Floats, additive: bool) -> float:
    """Over all values that the terms may have, at each counter's likeliest scale and noise."""
    weights = mixture.weights(additive).toarray()[known]
    deviation = np.sqrt(1 - mixture.idle[known] + _IDLE_NOISE)
    covariance = weights @ (weights @ prior).T / np.outer(deviation, deviation)
    variances, axes = np.linalg.eigh(covariance)
    variances = variances.clip(min=0) + _NOISE_LEVELS
    squares = (axes.T @ (signals / deviation[:, None])) ** 2
    count = max(len(signals), 1)
    costs = count * np.log((1 / variances) @ squares / count + 1e-12) + np.log(variances).sum(1, keepdims=True)
    return float(-(costs.min(0) / 2 + np.log(deviation).sum()).sum())
