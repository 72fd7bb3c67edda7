"""Gives the gaps of a sweep their causes, by what the host did in them. queries/gap_causes.sql has the rules."""

from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from tracekit.analysis.engine import sql_files
from tracekit.analysis.engine.sql_text import literal
from tracekit.analysis.intervals.stretches import Ints, covered_by_key_ns, last_met, union
from tracekit.analysis.selection.dataset import Dataset
from tracekit.model.arrays import with_columns

# Gaps that lie together need only a part of the calls, and so many at a time need little memory.
_CHUNK_GAPS = 1 << 18
_LONG_CALL_NS = 10**9
_DRIVER_CALLS = "SELECT hash(name) AS name_key, holds FROM internal.call_classes WHERE class IS NOT NULL"


def explain_gaps(dataset: Dataset, name: str) -> None:
    """Fill `explained_gaps` for the sweep of this name."""
    own = f"WHERE sweep = {literal(name)}"
    dataset.rows(f"DELETE FROM internal.explained_gaps {own}")
    [(start, stop)] = dataset.rows(f"SELECT min(rowid), max(rowid) + 1 FROM internal.swept_gaps {own}")
    for first in range(start or 0, stop or 0, _CHUNK_GAPS):
        rows = {"first": first, "last": min(first + _CHUNK_GAPS, stop) - 1}
        gaps = dataset.table(sql_files.read("work/queries", "issued_gaps").filled(**rows))
        causes = sql_files.read("work/queries", "gap_causes").filled(**rows, sweep=name)
        dataset.insert("internal.explained_gaps", _with_host_times(dataset, gaps), causes)


def _with_host_times(dataset: Dataset, gaps: pa.Table) -> pa.Table:
    """`held_ns` is the time in calls that hold up the thread. `late_ns` is that outside the driver before a launch."""
    thread, start, issued, returned = (
        gaps[c].to_numpy() for c in ("thread", "whole_start_ns", "issued_ns", "returned_ns")
    )
    threads, key = np.unique(thread, return_inverse=True)
    watched = (thread >= 0) & (returned > start)
    track, call_start, call_end, name_key = _calls_within(dataset, *union(start[watched], returned[watched]))
    names = dataset.table(_DRIVER_CALLS)
    own = np.isin(track, threads) & np.isin(name_key, names["name_key"])
    holds = np.isin(name_key[own], names["name_key"].to_numpy()[names["holds"].to_numpy()])
    calls = threads.searchsorted(track[own]), call_start[own], call_end[own]
    held_ns = covered_by_key_ns(key, start, returned, *(column[holds] for column in calls))
    late_ns = issued - start - covered_by_key_ns(key, start, issued, *calls)
    return with_columns(gaps, held_ns=held_ns, late_ns=late_ns)


def _calls_within(dataset: Dataset, starts: Ints, ends: Ints) -> list[NDArray[Any]]:
    """The track, start, end and name's key of the calls that reach into some stretches."""
    found = [[np.empty(0, kind) for kind in (np.int64, np.int64, np.int64, np.uint64)]]
    if len(starts):
        period = {"earlier_ns": int(starts[0]) - _LONG_CALL_NS, "end_ns": int(ends[-1]), "long_ns": _LONG_CALL_NS}
        for calls in dataset.batches(sql_files.read("work/queries", "calls_in_period").filled(**period)):
            start, end = calls["start_ns"], calls["start_ns"] + calls["duration_ns"]
            met = np.flatnonzero(last_met(start, end, starts, ends) >= 0)
            found.append([column[met] for column in (calls["track"], start, end, calls["name_key"])])
    return [np.concatenate(pieces) for pieces in zip(*found, strict=True)]
