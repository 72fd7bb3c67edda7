"""A folder of ranks, and all that is asked of it."""

import tracekit
from benchmarks.many_ranks import write_rank

QUERIES = {
    "inputs": "SELECT input, rank FROM inputs",
    "kernels": "FROM kernels ORDER BY id",
    "counters": "SELECT device, name, counter, round(value, 6) AS value FROM kernel_counters ORDER BY ALL",
    "diagnostics": "FROM diagnostics ORDER BY ALL",
}


def write_ranks(folder, count):
    folder.mkdir()
    for rank in range(count):
        write_rank(folder, rank, 200)
    return folder


def everything(*inputs, **options):
    with tracekit.open(*inputs, **options) as trace:
        return {name: trace.sql(query).to_pylist() for name, query in QUERIES.items()}
