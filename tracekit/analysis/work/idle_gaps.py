"""Gives the gaps of a sweep their causes, by what the host did in them. queries/gap_causes.sql has the rules."""

import numpy as np
import pyarrow as pa

from tracekit.analysis.engine import sql_files
from tracekit.analysis.engine.sql_text import literal
from tracekit.analysis.intervals.stretches import Flags, Ints, covered_by_key_ns, last_met, union
from tracekit.analysis.selection.dataset import Dataset
from tracekit.model.arrays import with_columns

# Gaps that lie together need only a part of the calls, and so many at a time need little memory.
_CHUNK_GAPS = 1 << 18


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
    track, call_start, call_end, holds = _driver_calls(dataset, *union(start[watched], returned[watched]))
    own = np.isin(track, threads)
    calls = threads.searchsorted(track[own]), call_start[own], call_end[own]
    held_ns = covered_by_key_ns(key, start, returned, *(column[holds[own]] for column in calls))
    late_ns = issued - start - covered_by_key_ns(key, start, issued, *calls)
    return with_columns(gaps, held_ns=held_ns, late_ns=late_ns)


def _driver_calls(dataset: Dataset, starts: Ints, ends: Ints) -> tuple[Ints, Ints, Ints, Flags]:
    """The track, start and end of those that reach into some stretches, and whether each holds up the host."""
    found = [[np.empty(0, kind) for kind in (np.int64, np.int64, np.int64, bool)]]
    if len(starts):
        # A bound on the start lets DuckDB skip most of the file.
        [(longest_ns,)] = dataset.rows(
            "SELECT coalesce(max(longest_ns), 0) FROM internal.call_classes WHERE class IS NOT NULL"
        )
        query = f"""
            SELECT track, start_ns, end_ns, holds IS true FROM internal.host_calls
            WHERE in_driver AND track IS NOT NULL AND start_ns BETWEEN {int(starts[0]) - longest_ns} AND {ends[-1]}"""
        for calls in dataset.batches(query):
            met = np.flatnonzero(last_met(calls["start_ns"], calls["end_ns"], starts, ends) >= 0)
            found.append([column[met] for column in calls.values()])
    track, start, end, holds = map(np.concatenate, zip(*found, strict=True))
    return track, start, end, holds
