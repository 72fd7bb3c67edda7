"""Turns the counts of --stall-sampling into the vocabulary's stall reasons."""

import numpy as np
import pyarrow as pa

from tracekit.readers.unitrace.measurements import added_up, counters

_REASONS = {
    "sbidstall": "stall_memory_pct",
    "sendstall": "stall_memory_queue_pct",
    "syncstall": "stall_barrier_pct",
    "pipestall": "stall_pipe_pct",
    "diststall": "stall_dependency_pct",
    "instrfetchstall": "stall_fetch_pct",
    "controlstall": "stall_branch_pct",
}


def shares(counts: pa.Table) -> pa.Table:
    """Each reason's part of a kernel's samples, over all of its instructions."""
    table = added_up(counts, totals=True)
    totals = {name: table[name].to_numpy() for name in counters(table)}
    samples = np.nansum(list(totals.values()), axis=0)
    samples[samples == 0] = np.nan
    reasons: dict[str, np.ndarray] = {}
    for label, values in totals.items():
        if (name := label.partition("[")[0].lower()).endswith("stall"):
            reason = _REASONS.get(name, "stall_other_pct")
            reasons[reason] = reasons.get(reason, 0) + 100 * values / samples
    for reason, values in reasons.items():
        table = table.append_column(reason, pa.array(values, from_pandas=True))
    return table
