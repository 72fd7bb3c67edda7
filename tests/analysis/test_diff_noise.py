"""The gate's error rates, on seeded launch times."""

import numpy as np
import pytest
from scipy import stats

from tracekit.analysis.diff.noise import Timing, changes

# Launches and their usual duration, the main kernel first. Each mix has 2,000 launches.
MIXES = {
    "one kernel": [(2000, 100_000)],
    "five kernels": [(400, ns) for ns in (500_000, 200_000, 100_000, 50_000, 20_000)],
    "ten kernels": [(200, 300_000)] + [(200, 100_000)] * 9,
    "a long tail": [(500, 400_000)] + [(30, 200_000)] * 50,
}


def timing(durations):
    return Timing.of([len(durations)], [durations.sum()], [durations.var(ddof=1)])


def launches(random, mix, slowdown=1.0):
    durations = [ns * random.lognormal(0, 0.25, calls) for calls, ns in mix]
    durations[0] *= slowdown
    return durations


def compared(*runs):
    base, new = ({str(place): timing(durations) for place, durations in enumerate(run)} for run in runs)
    kernels, totals = changes(base, new, {"total": (Timing.together(base.values()), Timing.together(new.values()))})
    return kernels | totals


def fails(base, new):
    return any(change.fails(5) for change in compared(base, new).values())


def failures(mix, slowdown):
    randoms = map(np.random.default_rng, range(200))
    return sum(fails(launches(random, mix), launches(random, mix, slowdown)) for random in randoms)


@pytest.mark.parametrize("mix", MIXES)
def test_at_most_2_percent_of_unchanged_runs_fail(mix):
    assert failures(MIXES[mix], 1.0) <= 4


@pytest.mark.parametrize("mix", MIXES)
def test_95_percent_of_main_kernels_that_are_15_percent_slower_fail(mix):
    assert failures(MIXES[mix], 1.15) >= 190


def test_ten_launches_that_average_8_percent_slower_pass():
    for random in map(np.random.default_rng, range(200)):
        [base], [new] = (launches(random, [(10, 100_000)]) for _ in range(2))
        assert not fails([base], [new * 1.08 * base.mean() / new.mean()])


def test_the_interval_is_welchs():
    random = np.random.default_rng(0)
    base, new = (1e9 * random.lognormal(0, spread, calls) for spread, calls in ((0.3, 6), (0.1, 15)))
    # Two intervals, the kernel's and the total's, share the risk.
    margin = stats.ttest_ind(new / new.mean(), base / base.mean(), equal_var=False).confidence_interval(0.995).high
    change = compared([base], [new])["0"]
    assert np.log((100 + change.high_pct) / (100 + change.pct)) == pytest.approx(margin)
