"""When the host launched work, and when it waited for it."""

from dataclasses import dataclass

import numpy as np

from tracekit.analysis.engine import sql_files
from tracekit.analysis.engine.connection import Columns
from tracekit.analysis.engine.sql_text import literal
from tracekit.analysis.intervals.stretches import EARLIEST, LATEST, Ints
from tracekit.analysis.selection.dataset import Dataset
from tracekit.analysis.selection.id_scopes import scope_of_part
from tracekit.model.arrays import numbered, places_by_key, search_nearby, sorting_order

# What stands for an unknown id.
NO_ID = EARLIEST
_BLOCK_ROWS = 1 << 16
# A join would lose the order in which the calls are stored.
_CALLS = """
    SELECT {scope} AS id_scope, correlation, start_ns, coalesce(track, -1) AS track FROM stored.events
    WHERE kind = 'api' AND correlation IS NOT NULL AND start_ns IS NOT NULL AND list_contains({scopes}, id_scope)"""
_PIDS = "SELECT id, pid FROM internal.tracks WHERE pid IS NOT NULL"


@dataclass(frozen=True)
class LaunchCalls:
    """The `called_ns` of launch_calls_among.sql for one id scope, in order of id.

    Ids mostly rise, which makes a search quick. A hash join with all the work would double the time that steps take.
    """

    correlations: Ints
    called_ns: Ints

    def issued_ns(self, correlations: Ints, otherwise_ns: Ints) -> Ints:
        issued_ns = otherwise_ns.copy()
        for first in range(0, len(correlations) if len(self.correlations) else 0, _BLOCK_ROWS):
            own = slice(first, first + _BLOCK_ROWS)
            places = search_nearby(self.correlations, correlations[own]).clip(max=len(self.correlations) - 1)
            np.copyto(issued_ns[own], self.called_ns[places], where=self.correlations[places] == correlations[own])
        return issued_ns


def load_launch_calls(dataset: Dataset, scopes: list[int]) -> dict[int, LaunchCalls]:
    [(most,)] = dataset.rows("SELECT sum(calls) FROM internal.call_classes")
    if not scopes or not most:
        return {}
    query = _CALLS.format(scope=scope_of_part(dataset.id_scopes), scopes=literal(scopes))
    pids = dict(dataset.rows(_PIDS))
    return {scope: _outermost(own, pids) for scope, own in _by_scope(dataset.columns(query, most)).items()}


def load_waits(dataset: Dataset, scopes: list[int]) -> dict[int, Columns]:
    waits = dataset.table(sql_files.read("steps/queries", "waits").filled(scopes=scopes))
    return _by_scope({name: waits[name].to_numpy() for name in waits.column_names})


def _by_scope(rows: Columns) -> dict[int, Columns]:
    scopes = places_by_key(rows.pop("id_scope")) if rows else []
    return {scope: {name: column[own] for name, column in rows.items()} for scope, own in scopes}


def _outermost(calls: Columns, pids: dict[int, int]) -> LaunchCalls:
    if (order := sorting_order(calls["correlation"])) is not None:
        calls = {name: calls.pop(name)[order] for name in list(calls)}
    correlation, start = calls["correlation"], calls["start_ns"]
    is_first = np.r_[True, correlation[1:] != correlation[:-1]]
    if is_first.all():
        return LaunchCalls(correlation, start)
    numbers, tracks = numbered(calls.pop("track"))
    pid = np.array([pids.get(track, NO_ID) for track in tracks.tolist()])[numbers]
    firsts = np.flatnonzero(is_first)
    in_one_process = np.minimum.reduceat(np.where(pid == NO_ID, LATEST, pid), firsts) >= np.maximum.reduceat(
        pid, firsts
    )
    return LaunchCalls(correlation[firsts][in_one_process], np.minimum.reduceat(start, firsts)[in_one_process])
