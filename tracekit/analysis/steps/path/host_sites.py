"""Divides the host's time between calls among the lines of the user's code at which its thread was seen.

Many gaps fall between two samples, so all the gaps before the same launch from the same line share theirs.
"""

from collections.abc import Iterator

import numpy as np

from tracekit.analysis.intervals.stretches import Ints
from tracekit.analysis.steps.path.window import Window
from tracekit.model.arrays import groups

_LEAST_SAMPLES = 3


def sampled_gaps(window: Window, next_names: Ints) -> Iterator[tuple[Ints, Ints]]:
    """Groups of calls, each with the samples that lie just before its calls."""
    calls, samples = window.calls, window.samples
    if not len(samples["track"]):
        return
    _, group = np.unique(np.c_[calls["track"], calls["site"], next_names], axis=0, return_inverse=True)
    members = groups(group)
    for own in groups(samples["track"]):
        thread = np.flatnonzero(calls["track"] == samples["track"][own[0]])
        following = calls["start_ns"][thread].searchsorted(samples["start_ns"][own], "right")
        returned = np.r_[np.iinfo(np.int64).min, np.maximum.accumulate(calls["end_ns"][thread])][following]
        between = (samples["start_ns"][own] >= returned) & (following < len(thread))
        own, before = own[between], group[thread[following[between]]]
        for alike in groups(before):
            if len(alike) >= _LEAST_SAMPLES:
                yield members[before[alike[0]]], own[alike]
