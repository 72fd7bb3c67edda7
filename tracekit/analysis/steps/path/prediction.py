"""Predicts the time of a step if some work or host range were faster.

An event comes earlier by the least, over the chains that lead to it, of the chain's slack plus the time saved on it.
That is a shortest path, so another chain takes over as soon as the saving uses up its slack.
"""

from collections.abc import Mapping

import numpy as np

from tracekit.analysis.intervals.stretches import Flags, covered_ns
from tracekit.analysis.steps.path.graph import CALL, GAP, WORK, Graph
from tracekit.analysis.steps.path.host_sites import sampled_gaps
from tracekit.analysis.steps.path.tracing import gap_names, next_names, step_nodes
from tracekit.analysis.steps.path.window import Window
from tracekit.model.arrays import groups

# SciPy takes a weight of 0 for no edge.
_NEARLY_NOTHING = 1e-9


def saved_per_step_ns(window: Window, graph: Graph, faster: Mapping[str, float]) -> float:
    from scipy.sparse import csr_array
    from scipy.sparse.csgraph import dijkstra

    edges, count = graph.edges, len(graph.time)
    shares = [_affected_shares(window, graph, name) * (1 - 1 / factor) for name, factor in faster.items()]
    weights = edges.slack_ns + edges.ns.clip(min=0) * (1 - np.prod(1 - np.array(shares), axis=0)) + _NEARLY_NOTHING
    # A sparse matrix would add up two edges between the same nodes.
    order = weights.argsort()
    order = order[np.unique(edges.source[order] * count + edges.target[order], return_index=True)[1]]
    matrix = csr_array((weights[order], (edges.source[order], edges.target[order])), (count, count))
    firsts = np.setdiff1d(np.arange(count), edges.target)
    earlier_ns = np.nan_to_num(dijkstra(matrix, indices=firsts, min_only=True), posinf=0)
    at_starts, at_ends = (earlier_ns[step_nodes(window, graph, times)] for times in (window.starts, window.ends))
    # A host that ran ahead needs some steps to lose its lead.
    saved = at_ends - at_starts
    return float(saved[(len(saved) - 1) // 2 :].mean())


def has_name(window: Window, wanted: str) -> bool:
    return any(flags.any() for flags in _matching(window, wanted))


def _affected_shares(window: Window, graph: Graph, wanted: str) -> np.ndarray:
    """For each edge, the share of its time that is the named thing's."""
    edges, work, calls, ranges = graph.edges, window.work, window.calls, window.ranges
    named, named_gaps, named_samples = _matching(window, wanted)
    before_call = named_gaps[next_names(window)].astype(float)
    for alike, samples in sampled_gaps(window, next_names(window)):
        before_call[alike] = np.maximum(before_call[alike], named_samples[samples].mean())
    shares = np.zeros(len(edges.kind))
    for kind, matches in ((WORK, named[work["name"]]), (CALL, named[calls["name"]]), (GAP, before_call)):
        shares[edges.kind == kind] = matches[edges.owner[edges.kind == kind]]
    on_host = np.flatnonzero((edges.kind == CALL) | (edges.kind == GAP))
    for own in (on_host[own] for own in groups(calls["track"][edges.owner[on_host]])):
        chosen = named[ranges["name"]] & (ranges["track"] == calls["track"][edges.owner[own[0]]])
        ends = graph.time[edges.target[own]]
        inside_ns = covered_ns(ends - edges.ns[own], ends, ranges["start_ns"][chosen], ranges["end_ns"][chosen])
        shares[own] = np.maximum(shares[own], inside_ns / edges.ns[own].clip(min=1))
    return shares


def _matching(window: Window, wanted: str) -> tuple[Flags, Flags, Flags]:
    """The whole name if there is one, and otherwise all that contain it, as for --kernel.

    A line of the user's code must be named whole, or by a function, which includes those that it calls.
    """
    names, gaps = window.names, gap_names(window)
    stacks = {stack for stack in set(window.samples["functions"]) if wanted in stack.split("\n")}
    in_function = np.isin(window.samples["functions"], list(stacks))
    named_samples = (in_function | (window.samples["name"] == wanted)) & (wanted not in names)
    is_whole = wanted in names or named_samples.any()
    named = np.array([name == wanted if is_whole else wanted.lower() in name.lower() for name in names])
    named_gaps = np.array([wanted.startswith("before ") and name.startswith(wanted) for name in gaps])
    return named, named_gaps, named_samples
