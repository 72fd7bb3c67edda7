"""Each device's work in order of time, in batches.

Work is stored in order, or nearly so. It is read a slice of time at once, which skips most of the file, and only a
slice that is out of order is sorted. A sort in SQL would hold all the work, and take three times as long.
"""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise

import numpy as np

from tracekit.analysis.engine import sql_files
from tracekit.analysis.engine.connection import Columns
from tracekit.analysis.intervals.stretches import EARLIEST, LATEST, Ints
from tracekit.analysis.selection.dataset import Dataset
from tracekit.model.arrays import sorting_order

# A run and a device.
Lane = tuple[int | None, int | None]

# A batch's arrays fit the processor's cache.
_BATCH_ROWS = 1 << 16
_SLICE_ROWS = 1 << 20
# A file in no order is read whole for each slice.
_MOST_SLICES = 32
# The starts of a few launches tell where to cut the slices.
_ROWS_PER_PROBE = 4096
_PROBES = """
    SELECT internal.within_period(start_ns) AS start_ns FROM internal.events_on_selected_devices
    WHERE hash(start_ns) % {} = 0 AND kind IN ('kernel', 'copy', 'fill') AND start_ns IS NOT NULL ORDER BY 1"""


def ordered_work(dataset: Dataset) -> Iterator[tuple[Lane, Columns]]:
    """The columns of queries/work_in_slice.sql. Of work that starts together, the selected comes first, by id."""
    file = sql_files.read("work/queries", "work_in_slice")
    edges = [EARLIEST, *_slice_starts(dataset), LATEST]
    queries = [file.filled(first_ns=first, last_ns=stop - 1) for first, stop in pairwise(edges)]
    with ThreadPoolExecutor(1) as thread:
        reading = thread.submit(_read, dataset, queries[0])
        for following in [*queries[1:], None]:
            work, order, lanes = reading.result()
            if following:
                reading = thread.submit(_read, dataset, following)
            for lane, first, stop in lanes:
                for low in range(first, stop, _BATCH_ROWS):
                    own = slice(low, min(low + _BATCH_ROWS, stop))
                    yield lane, {name: column[own if order is None else order[own]] for name, column in work.items()}


def _slice_starts(dataset: Dataset) -> list[int]:
    starts = dataset.table(_PROBES.format(_ROWS_PER_PROBE))["start_ns"].to_numpy()
    apart = max(_SLICE_ROWS // _ROWS_PER_PROBE, len(starts) // _MOST_SLICES)
    return [int(start) for start in np.unique(starts[::apart])[1:]]


def _read(dataset: Dataset, query: str) -> tuple[Columns, Ints | None, list[tuple[Lane, int, int]]]:
    """The work, its order, and where each lane begins and ends in that."""
    batches = list(dataset.batches(query))
    if not batches:
        return {}, None, []
    work = {name: np.concatenate([batch.pop(name) for batch in batches]) for name in list(batches[0])}
    lanes = work.pop("lane")
    order = sorting_order(lanes, work["start_ns"], ~work["is_selected"], work["id"])
    lanes = lanes if order is None else lanes[order]
    edges = pairwise([0, *np.flatnonzero(lanes[1:] != lanes[:-1]) + 1, len(lanes)])
    return work, order, [(_lane(int(lanes[first])), first, stop) for first, stop in edges]


def _lane(number: int) -> Lane:
    run, device = divmod(number, 1 << 32)
    return None if run < 0 else run, device - 1 if device else None
