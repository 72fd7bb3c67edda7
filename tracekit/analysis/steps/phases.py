"""Gives steps their times, and tells start-up and unusual steps from the steady ones."""

import numpy as np
import pyarrow as pa

from tracekit.analysis.intervals.stretches import EARLIEST, LATEST, Flags, Ints, covered_ns, reaches
from tracekit.analysis.steps.launches import Launches
from tracekit.analysis.steps.marked import StepRanges
from tracekit.analysis.steps.repeats import LENGTH_TOLERANCE, is_graded

# Why a step is not steady, if it is not.
_REASONS = (None, "start-up", "different", "slow", "paused", "last", "after")
_STEADY, _START_UP, _DIFFERENT, _SLOW, _PAUSED, _LAST, _AFTER = range(len(_REASONS))
_WARM_RATIO = 1.1
_SLOW_RATIO = 1.5
# In median absolute deviations.
_BEYOND_NOISE = 6
# Slow steps belong to the steady state if they are over this share of the steps, or recur and lose that share of the
# time, as when a data loader falls behind again and again.
_RARE_SHARE = 0.1
_RECURRING = 4
_OUTLIER_RATIO = 10
# A framework may compile or tune in its second or third step too.
_EARLY_STEPS = 3


def step_rows(launches: Launches, bounds: Ints, ranges: StepRanges | None, pauses: tuple[Ints, Ints]) -> pa.Table:
    """A row per step. Step 0 holds any work before the first step, and a last row any work after the last."""
    # How far the work before each step reaches, then that before the rest, and then all of it.
    reach = reaches(_reduced(np.maximum, launches.end, bounds), launches.end[: bounds[0]].max(initial=EARLIEST))
    reach = np.r_[reach, launches.end[bounds[-1] :].max(initial=reach[-1])]
    first = on_main = _reduced(np.minimum, launches.start, bounds)
    if not launches.on_main_queue.all():
        on_main = _reduced(np.minimum, np.where(launches.on_main_queue, launches.start, LATEST), bounds)
    # A step begins when it opens, but not while the one before still runs, unless its main queue already does.
    opens = first if ranges is None else np.minimum(ranges.starts, first)
    starts = np.minimum(np.maximum(opens, reach[:-2]), np.where(on_main < LATEST, on_main, first))
    times = np.maximum.accumulate(np.r_[starts, reach[-2] if ranges is None else max(reach[-2], ranges.ends[-1])])

    durations = np.diff(times)
    # Nothing marks the end of the last step, so it lacks the idle time that ends the others.
    missing_ns = int(np.median((times[1:-1] - reach[1:-2]).clip(min=0))) if ranges is None and len(first) > 1 else 0
    durations[-1] += missing_ns
    paused = pauses[0].searchsorted(times[1:]) > np.sort(pauses[1]).searchsorted(times[:-1], "right")
    reasons, slow = _reasons(durations, _has_usual_launches(launches, bounds), paused)
    if reasons[-1] == _STEADY and 50 * missing_ns > durations[-1] and np.count_nonzero(reasons == _STEADY) > 1:
        reasons[-1] = _LAST

    times = np.r_[min(launches.start.min(), times[0]), times, max(reach[-1], times[-1])]
    counts = np.diff(np.r_[0, bounds, len(launches)])
    columns = {
        "step": np.arange(len(counts)),
        "reason": pa.DictionaryArray.from_arrays(np.r_[_START_UP, reasons, _AFTER], pa.array(_REASONS)).cast(
            pa.string()
        ),
        "is_slow": np.r_[False, slow, False],
        "start_ns": times[:-1],
        "end_ns": times[1:],
        "launches": counts,
        "busy_ns": covered_ns(times[:-1], times[1:], launches.start, launches.end),
    }
    return pa.table(columns).slice(int(counts[0] == 0), np.count_nonzero(counts))


def _reasons(durations: Ints, usual: Flags, paused: Flags) -> tuple[Ints, Flags]:
    alike = durations[usual & ~paused] if (usual & ~paused).any() else durations
    later = alike[len(alike) // 2 :] if len(alike) > 2 else alike
    typical = np.quantile(later, 0.5, method="lower")
    noise = _BEYOND_NOISE * np.median(abs(later - typical)) if len(alike) > 2 else 0
    slow = (durations > max(_SLOW_RATIO * typical, typical + noise)) & ~paused
    lost_ns = (durations - typical)[_EARLY_STEPS:][(slow & usual)[_EARLY_STEPS:]]
    costly = len(lost_ns) >= _RECURRING and lost_ns.sum() > _RARE_SHARE * typical * len(slow)
    rare = len(lost_ns) <= max(_RARE_SHARE * len(slow), 1) and not costly
    # Even among slow steps that recur, one may stand out.
    outliers = slow if rare else slow & (durations - typical > _OUTLIER_RATIO * np.sort(lost_ns)[-_RECURRING:][0])
    reasons = np.select([paused, ~usual, outliers], [_PAUSED, _DIFFERENT, _SLOW], _STEADY)

    # A speed at which a quarter of the later steps still run is no sign of start-up.
    common_ns = np.quantile(later, 0.75, method="lower")
    warm_ns = max((_WARM_RATIO if len(alike) > 2 else _SLOW_RATIO) * typical, typical + noise, common_ns)
    warm = usual & (durations <= warm_ns)
    early = np.flatnonzero(slow[: min(_EARLY_STEPS, len(slow) // 3)] & rare)
    start_up = max(int(warm.argmax()), early[-1] + 1 if len(early) else 0)
    reasons[:start_up], slow[:start_up] = _START_UP, False
    return reasons, slow


def _has_usual_launches(launches: Launches, bounds: Ints) -> Flags:
    """Exactly those of most steps, in any order. Where steps vary, as with dynamic shapes, about as many will do."""
    keys = np.random.default_rng(0).integers(2**62, size=launches.name.max() + 1)
    contents = np.asarray(pa.array(_reduced(np.add, keys[launches.name], bounds)).dictionary_encode().indices)
    commonest = contents == np.bincount(contents).argmax()
    if commonest.mean() >= 0.7:
        return np.asarray(commonest)
    counts = np.diff(bounds)
    typical = np.quantile(counts[len(counts) // 2 :], 0.5, method="lower")
    return np.asarray((abs(counts - typical) <= LENGTH_TOLERANCE * typical) | is_graded(counts))


def _reduced(operation: np.ufunc, values: Ints, bounds: Ints) -> Ints:
    return np.asarray(operation.reduceat(values[: bounds[-1]], bounds[:-1]))
