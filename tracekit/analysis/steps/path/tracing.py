"""Follows the binding edges back from the end of the steps, and names what their time went on."""

from collections import Counter

import numpy as np

from tracekit.analysis.intervals.stretches import Ints, covered_ns, innermost, pieces
from tracekit.analysis.steps.path.graph import CALL, DELAY, GAP, WAIT, WORK, Graph
from tracekit.analysis.steps.path.host_sites import sampled_gaps
from tracekit.analysis.steps.path.window import Window
from tracekit.model.arrays import groups

_WORK_KINDS = ("kernel", "communication", "copy")
_BETWEEN = "gaps before launched work"
_OUTSIDE = "before the first launch or after the last work"


def step_nodes(window: Window, graph: Graph, times: Ints) -> Ints:
    """For each time, the start of the device's next work, or else the end of its last."""
    own = np.flatnonzero(window.work["device"] == window.device)
    nodes = np.r_[graph.work_start[own], graph.work_end[own[window.work["end_ns"][own].argmax()]]]
    return np.asarray(nodes[window.work["start_ns"][own].searchsorted(times)])


def gap_names(window: Window) -> list[str]:
    """For each name in the window, what the host's time before it is called where no range says more."""
    return [f"before {name.removeprefix('void ')}" for name in window.names]


def next_names(window: Window) -> Ints:
    """For each call, the name of the work that it launched, or else its own."""
    calls = window.calls
    return np.where(calls["launched"] >= 0, window.work["name"][calls["launched"]], calls["name"])


def path_times(window: Window, graph: Graph) -> Counter[tuple[str, str]]:
    """The nanoseconds on the path within the steps, by kind and name."""
    edges, work, calls = graph.edges, window.work, window.calls
    path = _binding_edges(graph, int(step_nodes(window, graph, window.ends[-1:])[0]))
    kind, owner, ends = edges.kind[path], edges.owner[path], graph.time[edges.target[path]]
    starts = ends - edges.ns[path]
    times: Counter[tuple[str, str]] = Counter()

    def add(label: str, names: list[str], numbers: Ints, starts: Ints, ends: Ints) -> None:
        sums = np.bincount(numbers, covered_ns(starts, ends, window.starts, window.ends))
        times.update({(label, names[number]): int(sums[number]) for number in np.flatnonzero(sums)})

    for label in _WORK_KINDS:
        own = np.flatnonzero(kind == WORK)
        own = own[work["kind"][owner[own]] == label]
        add(label, window.names, work["name"][owner[own]], starts[own], ends[own])
    own = np.flatnonzero(kind == DELAY)
    add("launch", [_BETWEEN], np.zeros(len(own), np.int64), starts[own], ends[own])
    in_calls = np.flatnonzero((kind == CALL) | (kind == WAIT))
    launches = calls["launched"][owner[in_calls]] >= 0
    for label, own in (("launch", in_calls[launches]), ("host", in_calls[~launches])):
        add(label, window.names, calls["name"][owner[own]], starts[own], ends[own])

    gaps, unnamed_ns = np.flatnonzero(kind == GAP), np.zeros(len(calls["name"]))
    for own in (gaps[own] for own in groups(calls["track"][owner[gaps]])):
        ranges = np.flatnonzero(window.ranges["track"] == calls["track"][owner[own[0]]])
        cuts, open_range = innermost(window.ranges["start_ns"][ranges], window.ranges["end_ns"][ranges])
        firsts, lasts, source = pieces(starts[own], ends[own], cuts)
        inside = np.r_[-1, open_range][cuts.searchsorted(firsts, "right")]
        named = inside >= 0
        add("host", window.names, window.ranges["name"][ranges[inside[named]]], firsts[named], lasts[named])
        outside_ns = covered_ns(firsts, lasts, window.starts, window.ends) * ~named
        unnamed_ns += np.bincount(owner[own][source], outside_ns, len(unnamed_ns))
    times.update(_times_outside_ranges(window, unnamed_ns))
    # Rounding loses up to a nanosecond for each name.
    if (rest_ns := int((window.ends - window.starts).sum()) - times.total()) > len(window.samples["name"]):
        times["host", _OUTSIDE] = rest_ns
    return +times


def _times_outside_ranges(window: Window, before_call_ns: np.ndarray) -> Counter[tuple[str, str]]:
    """The host's time before each call goes to the user's lines, or else is named after what came next."""
    times: Counter[tuple[str, str]] = Counter()
    upcoming, names = next_names(window), gap_names(window)
    for calls, samples in sampled_gaps(window, upcoming):
        for name, count in Counter(window.samples["name"][samples]).items():
            times["host", name] += int(before_call_ns[calls].sum() * count / len(samples))
        before_call_ns[calls] = 0
    sums = np.bincount(upcoming, before_call_ns)
    for number in np.flatnonzero(sums):
        times["host", names[number]] += int(sums[number])
    return times


def work_times(window: Window) -> dict[tuple[str, str], int]:
    """The same for all of the device's work, on the path or not."""
    work = window.work
    times: dict[tuple[str, str], int] = {}
    ns = covered_ns(work["start_ns"], work["end_ns"], window.starts, window.ends) * (work["device"] == window.device)
    for kind in _WORK_KINDS:
        sums = np.bincount(work["name"], ns * (work["kind"] == kind))
        times |= {(kind, window.names[number]): int(sums[number]) for number in np.flatnonzero(sums)}
    return times


def _binding_edges(graph: Graph, last_node: int) -> Ints:
    """Each round doubles the number of steps taken back, so no loop runs per event."""
    edges, count = graph.edges, len(graph.time)
    binding = np.flatnonzero(edges.slack_ns == 0)
    into, back = np.full(count, -1), np.arange(count)
    into[edges.target[binding]], back[edges.target[binding]] = binding, edges.source[binding]
    reached = np.zeros(count, bool)
    reached[last_node] = True
    for _ in range(count.bit_length()):
        reached[back[reached]] = True
        back = back[back]
    return np.asarray(into[reached & (into >= 0)])
