"""What each event had to wait for, as a graph whose nodes are the starts and ends of work and of calls.

Each node has one binding edge: the last thing that it waited for, which takes all the time up to the node. Its other
edges take their usual time, and the rest is their slack. docs/steps.md lists the edges.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from tracekit.analysis.intervals.stretches import Flags, Ints
from tracekit.analysis.steps.path.window import Window, places_of
from tracekit.model.arrays import groups

# What an edge's time is spent on. A `WORK` edge's owner is a place in the window's work, as is that of `DELAY`, the
# time before that work. The owner of `CALL` is a call, as is that of `GAP`, the host's time before that call.
WORK, DELAY, CALL, GAP, WAIT = range(5)

_NEVER = np.iinfo(np.int64).min // 2
# A start this much later than its queue and its launch explain has waited for another queue.
_UNEXPLAINED_NS = 10_000
# A call that is not a wait by its name has waited if it lasts this long and ends this soon after some work does,
# or within a twentieth of its own length.
_BLOCKED_NS = 50_000
_UNBLOCKED_CALL_NS = 5_000
# The device's clock may be this much ahead of the host's.
_CLOCK_ERROR_NS = 20_000
# A thread that is silent while another makes this many calls waits for it, as in PyTorch's backward pass.
_HANDED_OVER_CALLS = 4
_MOST_QUEUES = 32


@dataclass(frozen=True)
class Edges:
    source: Ints
    target: Ints
    ns: Ints
    slack_ns: Ints
    kind: Ints
    owner: Ints


class Graph:
    def __init__(self, window: Window) -> None:
        self._work, self._calls = work, calls = window.work, window.calls
        counts = len(work["id"]), len(calls["id"])
        self.work_start, self.work_end, self._call_start, self._call_end = np.split(
            np.arange(2 * sum(counts)), np.cumsum([counts[0], counts[0], counts[1]])
        )
        self.time = np.r_[work["start_ns"], work["end_ns"], calls["start_ns"], calls["end_ns"]]
        self._parts: list[list[Ints]] = []
        self._queues = sorted(
            (own[work["end_ns"][own].argsort(kind="stable")] for own in groups(work["track"])), key=len
        )
        self._add_starts()
        self._add_work()
        self._add_gaps(self._add_calls())
        self.edges = Edges(*(np.concatenate(column) for column in zip(*self._parts, strict=True)))

    def _add(
        self, kind: int, owner: Ints, source: Ints, target: Ints, binding: ArrayLike, usual_ns: ArrayLike = 0
    ) -> None:
        elapsed = self.time[target] - self.time[source]
        slack = np.where(binding, 0, np.maximum(elapsed - np.asarray(usual_ns), 1)).astype(np.int64)
        self._parts.append([source, target, elapsed - slack, slack, np.full(len(owner), kind), owner])

    def _add_starts(self) -> None:
        """Work waits for its queue, for its launch, and perhaps for another queue."""
        work, calls, time = self._work, self._calls, self.time
        before = np.full(len(work["id"]), -1)
        for own in self._queues:
            before[own[1:]] = own[:-1]
        queue_ns = np.where(before >= 0, work["end_ns"][before], _NEVER)
        # Work that starts before its predecessor ends adds only the rest.
        start = time[self.work_start] = np.maximum(work["start_ns"], queue_ns)

        call = work["call"]
        in_graph = (call >= 0) & (np.bincount(call + 1)[call + 1] > 1)
        launched = (call >= 0) & ~((before >= 0) & (call[before] == call))
        launch_node = np.zeros(len(call), np.int64)
        own = call[launched]
        launch_node[launched] = np.where(
            calls["end_ns"][own] <= start[launched], self._call_end[own], self._call_start[own]
        )
        launch_ns = np.where(launched, time[launch_node], _NEVER)
        after_queue = _usual((start - queue_ns)[(before >= 0) & (launch_ns < queue_ns)])
        after_launch = _usual((start - launch_ns)[launched & (launch_ns > queue_ns)])

        other = self._last_ended(work["id_scope"], start, work["issued_ns"], work["track"]).max(0) % self._size - 1
        ready = np.array([queue_ns + after_queue, launch_ns + after_launch, work["end_ns"][other] + after_queue])
        declared = in_graph | np.r_[calls["follows_link"], False][call]
        linked = (other >= 0) & (
            declared | (start - ready[:2].max(0) > _UNEXPLAINED_NS) & (ready[2] > ready[:2].max(0))
        )
        ready[2, ~linked] = _NEVER
        last = ready.argmax(0)
        ways = [(before >= 0, self.work_end[before]), (launched, launch_node), (linked, self.work_end[other])]
        for place, (exists, source) in enumerate(ways):
            own, usual_ns = np.flatnonzero(exists), after_launch if place == 1 else after_queue
            self._add(DELAY, own, source[own], self.work_start[own], last[own] == place, usual_ns)

    def _add_work(self) -> None:
        """A collective ends when its last member has joined and the data has moved."""
        work = self._work
        latest = places_of(work["collective"], np.where(work["wait_ns"] == 0, work["collective"], 0))
        waited = (work["wait_ns"] > 0) & (latest >= 0)
        own_ns = self.time[self.work_end] - self.time[self.work_start]
        self._add(WORK, np.arange(len(own_ns)), self.work_start, self.work_end, ~waited, own_ns - work["wait_ns"])
        # The members' clocks may differ, so this edge's time is not the distance between its nodes.
        own, nothing = np.flatnonzero(waited), np.zeros(np.count_nonzero(waited), np.int64)
        self._parts.append(
            [self.work_start[latest[own]], self.work_end[own], own_ns[latest[own]], nothing, nothing + WORK, own]
        )

    def _add_calls(self) -> Flags:
        """A call takes its own time, unless it waits for work. Gives those that did."""
        work, calls = self._work, self._calls
        start, end, is_wait = calls["start_ns"], calls["end_ns"], calls["class"] == "wait"
        by_queue = self._last_ended(calls["id_scope"], end + is_wait * _CLOCK_ERROR_NS, start)
        last, own_work = by_queue.max(0) % self._size - 1, calls["launched"]
        copied = (calls["class"] == "transfer") & (own_work >= 0) & (work["end_ns"][own_work] <= end)
        last = np.where(copied, own_work, last)
        since_ns = end - work["end_ns"][last]
        queue_was_full = (own_work >= 0) & (work["start_ns"][own_work] > end + _BLOCKED_NS)
        held = (end - start > _BLOCKED_NS) & ((since_ns < np.maximum(_BLOCKED_NS, (end - start) / 20)) | queue_was_full)
        blocked = (last >= 0) & (since_ns < end - start) & (is_wait | copied | held)
        self._add(
            CALL,
            np.arange(len(end)),
            self._call_start,
            self._call_end,
            ~blocked,
            np.minimum(end - start, _UNBLOCKED_CALL_NS),
        )

        usual_ns = _usual(since_ns[blocked])
        own = np.flatnonzero(blocked | (is_wait & ~calls["polls"] & (last >= 0)))
        self._add(WAIT, own, self.work_end[last[own]], self._call_end[own], blocked[own], usual_ns)
        for earlier in by_queue % self._size - 1:
            own = np.flatnonzero(calls["waits_for_all"] & (earlier >= 0) & (earlier != last))
            self._add(WAIT, own, self.work_end[earlier[own]], self._call_end[own], False, usual_ns)
        return np.asarray(blocked)

    def _add_gaps(self, blocked: Flags) -> None:
        """A call follows its thread's last, or that of a thread which it waited for."""
        calls = self._calls
        place, before = np.arange(len(calls["id"])), np.full(len(calls["id"]), -1)
        for own in groups(calls["track"]):
            before[own[1:]] = own[:-1]
        launching = np.isin(calls["track"], self._work["thread"])
        since_ns = np.where(before >= 0, calls["end_ns"][before], _NEVER)
        # Another thread's wait for the device may wake this one. The calls are in order of process and start.
        active = np.flatnonzero(launching | (blocked & ~calls["polls"]))
        latest = np.full(len(place), -1)
        for own in groups(calls["process"][active]):
            by_end = active[own][calls["end_ns"][active[own]].argsort(kind="stable")]
            found = calls["end_ns"][by_end].searchsorted(calls["start_ns"][active[own]], "right") - 1
            latest[active[own]] = np.where(found >= 0, by_end[found], -1)
        ended_ns = calls["end_ns"][latest]
        launches_between = np.cumsum(launching)[place] - np.cumsum(launching)[before] - 1
        worked = launching[latest] & ((launches_between >= _HANDED_OVER_CALLS) | (before < 0))
        woke = blocked[latest] & (2 * (calls["start_ns"] - ended_ns) < calls["start_ns"] - since_ns)
        handed = (latest >= 0) & (calls["track"][latest] != calls["track"]) & (ended_ns > since_ns) & (worked | woke)
        awaited = np.where(handed, -1, self._awaited_between_calls(before))
        ways = [
            (before >= 0, self._call_end[before], ~handed & (awaited < 0)),
            (handed, self._call_end[latest], handed),
            (awaited >= 0, self.work_end[awaited], awaited >= 0),
        ]
        for exists, source, binding in ways:
            self._add(GAP, place[exists], source[exists], self._call_start[exists], binding[exists])

    def _awaited_between_calls(self, before: Ints) -> Ints:
        """For each call, the work whose end its thread was waiting for by polling or by a callback, or else -1."""
        work, calls = self._work, self._calls
        start, since_ns = calls["start_ns"], calls["end_ns"][before]
        last = self._last_ended(calls["id_scope"], start, since_ns).max(0) % self._size - 1
        ended_ns = work["end_ns"][last]
        # A host that carries on long after the work has ended was probably busy, and not waiting.
        called_back = calls["calls_back"][before] & (start - ended_ns < ended_ns - since_ns)
        polled = calls["polls"] & calls["polls"][before]
        return np.where((before >= 0) & (ended_ns > since_ns) & (called_back | polled), last, -1)

    @property
    def _size(self) -> int:
        return len(self._work["id"]) + 1

    def _last_ended(self, scope: Ints, by_ns: Ints, issued_by_ns: Ints, but_track: Ints | None = None) -> Ints:
        """For each queue and asker, the last work that had ended by `by_ns`, if it was launched by `issued_by_ns`.
        A value grows with that work's end, and its remainder by `_size` is the work's place plus 1, or else 0."""
        work = self._work
        rank = work["end_ns"].argsort(kind="stable").argsort()
        found = np.zeros((min(len(self._queues), _MOST_QUEUES), len(scope)), np.int64)
        used: dict[int, int] = {}
        askers = {scope[own[0]]: own for own in groups(scope)}
        for queue in reversed(self._queues):
            own_scope = work["id_scope"][queue[0]]
            row = used[own_scope] = used.get(own_scope, -1) + 1
            if row < _MOST_QUEUES and (own := askers.get(own_scope)) is not None:
                ended = work["end_ns"][queue].searchsorted(by_ns[own], "right")
                issued = np.maximum.accumulate(work["issued_ns"][queue]).searchsorted(issued_by_ns[own], "right")
                last = queue[np.minimum(ended, issued) - 1]
                exists = (np.minimum(ended, issued) > 0) & (
                    but_track is None or but_track[own] != work["track"][queue[0]]
                )
                found[row, own] = exists * (rank[last] * self._size + last + 1)
        return found[: max(used.values(), default=0) + 1]


def _usual(delays_ns: Ints) -> int:
    return int(max(np.quantile(delays_ns, 0.25), 0)) if len(delays_ns) else 0
