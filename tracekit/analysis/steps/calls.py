"""When the host launched work, and when it waited for it."""

from dataclasses import dataclass

import numpy as np

from tracekit.analysis.engine import sql_files
from tracekit.analysis.engine.connection import Columns
from tracekit.analysis.engine.sql_text import literal
from tracekit.analysis.intervals.stretches import EARLIEST, LATEST, Ints
from tracekit.analysis.selection.dataset import Dataset
from tracekit.model.arrays import places_by_key, sorting_order

# What stands for an unknown id.
NO_ID = EARLIEST
_BLOCK_ROWS = 1 << 16
_CALLS = """
    SELECT id_scope, correlation, start_ns, coalesce(pid, {}) AS pid FROM internal.correlated_calls
    WHERE id_scope IN {} AND start_ns IS NOT NULL"""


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
            low, high = self.correlations.searchsorted([correlations[own].min(), correlations[own].max()])
            places = (low + self.correlations[low:high].searchsorted(correlations[own])).clip(
                max=len(self.correlations) - 1
            )
            np.copyto(issued_ns[own], self.called_ns[places], where=self.correlations[places] == correlations[own])
        return issued_ns


def load_launch_calls(dataset: Dataset, scopes: list[int]) -> dict[int, LaunchCalls]:
    [(most,)] = dataset.rows("SELECT sum(calls) FROM internal.call_classes")
    calls = dataset.columns(_CALLS.format(NO_ID, literal(scopes)), most) if scopes and most else {}
    return {scope: _outermost(own) for scope, own in _by_scope(calls).items()}


def load_waits(dataset: Dataset, scopes: list[int]) -> dict[int, Columns]:
    waits = dataset.table(sql_files.read("steps/queries", "waits").filled(scopes=scopes))
    return _by_scope({name: waits[name].to_numpy() for name in waits.column_names})


def _by_scope(rows: Columns) -> dict[int, Columns]:
    scopes = places_by_key(rows.pop("id_scope")) if rows else []
    return {scope: {name: column[own] for name, column in rows.items()} for scope, own in scopes}


def _outermost(calls: Columns) -> LaunchCalls:
    if (order := sorting_order(calls["correlation"])) is not None:
        calls = {name: calls.pop(name)[order] for name in list(calls)}
    correlation, start, pid = calls["correlation"], calls["start_ns"], calls["pid"]
    is_first = np.r_[True, correlation[1:] != correlation[:-1]]
    if is_first.all():
        return LaunchCalls(correlation, start)
    firsts = np.flatnonzero(is_first)
    in_one_process = np.minimum.reduceat(np.where(pid == NO_ID, LATEST, pid), firsts) >= np.maximum.reduceat(
        pid, firsts
    )
    return LaunchCalls(correlation[firsts][in_one_process], np.minimum.reduceat(start, firsts)[in_one_process])
