"""Chooses which of the repeating stretches is the program's step. docs/steps.md explains the rules."""

from itertools import pairwise

import numpy as np

from tracekit.analysis.intervals.stretches import Flags, Ints
from tracekit.analysis.steps.launches import Launches
from tracekit.analysis.steps.repeats import Repeat, find_repeats

_TUNING_KINDS = 3
# A stretch with more different kernels is likelier to be the step, up to this many.
_MANY_KINDS = 8
# So few kernels, repeated with other grids, are a level of a solver rather than a step with dynamic shapes.
_LEVEL_KINDS = 3
# So few repeats of so few launches, in a run that mostly does other things, may just set up some layers' weights.
_FEW_REPEATS, _SHORT_REPEAT = 8, 30
_MOST_LAYERS = 128
_LONGEST_LAYER = 100
# Without an optimizer's kernels to go by, more passes than this between extra work are steps of their own.
_MOST_ACCUMULATED = 8
# Logging takes less than this share of the kernel time between two logs.
_LOGGING_SHARE = 0.02


def find_steps(launches: Launches, has_operators: bool) -> Ints | None:
    """Where each step begins among the launches, and where the last ends."""
    found, so_far_ns = find_repeats(launches), np.zeros(len(launches) + 1, np.int64)
    np.subtract(launches.end, launches.start, out=so_far_ns[1:], where=launches.is_kernel)
    so_far_ns.cumsum(out=so_far_ns)
    repeats = [(repeat, _kernel_ns(repeat, so_far_ns)) for repeat in found]
    main = [(repeat, ns) for repeat, ns in repeats if _is_main_work(repeat, ns, so_far_ns)]
    main = [(repeat, ns) for repeat, ns in main if not _is_tuning(repeat, [other for other, _ in main])]
    if not main:
        return None
    kinds, most_ns = max((min(repeat.kinds, _MANY_KINDS), ns) for repeat, ns in main)
    wide = [(repeat, ns) for repeat, ns in main if ns >= 0.6 * most_ns and min(repeat.kinds, _MANY_KINDS) == kinds]
    step, step_ns = _longest(wide)
    while inner := [(own, ns) for own, ns in repeats if _lies_within(own, step) and ns >= 0.4 * step_ns]:
        candidate, candidate_ns = _longest(inner)
        if not _is_whole_step(candidate, step):
            break
        step, step_ns = candidate, candidate_ns
    return None if has_operators and _is_lone_stack_of_layers(step) else step.bounds


def _kernel_ns(repeat: Repeat, so_far_ns: Ints) -> float:
    return float(np.diff(so_far_ns[repeat.anchors])[repeat.usual].mean() * repeat.count)


def _is_main_work(repeat: Repeat, ns: float, so_far_ns: Ints) -> bool:
    """Start-up may take any time, but one phase among several, as in a suite of benchmarks, is no run of steps."""
    whole_ns = so_far_ns[-1]
    is_brief = repeat.count < _FEW_REPEATS and repeat.length < _SHORT_REPEAT
    if is_brief and repeat.count * repeat.length < 0.25 * len(repeat.launches) and ns < 0.8 * whole_ns:
        return False
    is_rich = repeat.kinds >= _MANY_KINDS or (repeat.kinds >= 2 and repeat.count >= 3 and ns >= 0.01 * whole_ns)
    return bool(ns > 0.5 * (whole_ns - so_far_ns[repeat.anchors[0]] * is_rich))


def _is_tuning(repeat: Repeat, others: list[Repeat]) -> bool:
    """A tuner repeats a kernel, perhaps with a flush of the cache, before the steps that use it."""
    names = repeat.launches.name
    return repeat.kinds <= _TUNING_KINDS and any(
        other.anchors[0] > repeat.anchors[-1] and np.isin(names[other.example], names[repeat.example]).any()
        for other in others
    )


def _longest(repeats: list[tuple[Repeat, float]]) -> tuple[Repeat, float]:
    """Of the anchors of one period, the one that finds the most repeats."""
    length = max(repeat.length for repeat, _ in repeats)
    return max((pair for pair in repeats if pair[0].length >= 0.9 * length), key=lambda pair: pair[0].count)


def _lies_within(inner: Repeat, outer: Repeat) -> bool:
    inside = np.diff(inner.anchors.searchsorted([outer.example.start, outer.example.stop]))[0]
    return bool(inside >= 2 and outer.length / 2 <= inside * inner.length <= outer.length * 1.1)


def _is_whole_step(inner: Repeat, outer: Repeat) -> bool:
    """Whether `outer` is several steps and something occasional, and not one step of several layers or passes."""
    launches, whole = inner.launches, outer.example
    anchors = inner.anchors[slice(*inner.anchors.searchsorted([whole.start, whole.stop]))]
    times, marks = len(anchors), (launches.after_wait, launches.uploads, launches.opens_graph)
    # The plainest of the inner stretches, since one of them holds what the outer one adds.
    own = min(
        (slice(*pair) for pair in pairwise(anchors[:_MOST_LAYERS])),
        key=lambda part: (abs(part.stop - part.start - inner.length), sum(flags[part].sum() for flags in marks)),
    )

    def extra(flags: Flags) -> int:
        return int(flags[whole].sum() - times * flags[own].sum())

    if launches.optimizes[whole].any():
        return bool(launches.optimizes[own].any())
    size = launches.name.max() + 1
    counts = [np.bincount(launches.name[part], launches.is_kernel[part], size) for part in (whole, own)]
    surplus = (counts[0] - times * counts[1]).clip(min=0)
    name_ns = np.bincount(launches.name[whole], (launches.end - launches.start)[whole], size)
    share = (name_ns * surplus / counts[0].clip(min=1)).sum() / max(name_ns[counts[0] > 0].sum(), 1)
    is_one_graph = launches.opens_graph[own].sum() == 1 and not surplus.any()
    only_varies = outer.length <= times * inner.length and not any(extra(flags) > 0 for flags in marks)
    if times > _MOST_LAYERS or is_one_graph or (only_varies and inner.kinds > _LEVEL_KINDS):
        return True
    if launches.after_wait[own].any() or launches.uploads[own].any() or inner.length > _LONGEST_LAYER:
        return bool(times > _MOST_ACCUMULATED or share < _LOGGING_SHARE)
    # What is left may be a layer: it has no input or wait of its own.
    if only_varies or extra(launches.uploads) > 0 or extra(launches.opens_graph) > 0 or share >= _LOGGING_SHARE:
        return False
    if extra(launches.downloads) > 0:
        return bool(np.count_nonzero(surplus) < 4)
    return bool(np.count_nonzero(surplus) < 2 and (surplus.any() or extra(launches.after_wait) <= 0))


def _is_lone_stack_of_layers(step: Repeat) -> bool:
    """A framework's trace of a single pass: layers, with other kernels before and after them."""
    launches, own, bounds = step.launches, step.example, step.bounds
    if step.count > _MOST_LAYERS or step.length > _LONGEST_LAYER:
        return False
    if any(flags[own].any() for flags in (launches.optimizes, launches.after_wait, launches.uploads)):
        return False
    foreign = launches.is_kernel & ~np.isin(launches.name, launches.name[own])
    return bool(foreign[: bounds[1]].any() and foreign[bounds[-2] :].any())
