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
from tracekit.model.arrays import numbered, sorting_order

# A run and a device.
Lane = tuple[int | None, int | None]

# A batch's arrays fit the processor's cache.
_BATCH_ROWS = 1 << 16
_SLICE_ROWS = 1 << 20
# A file in no order is read whole for each slice.
_MOST_SLICES = 32
# The starts of a few launches tell where to cut the slices.
_ROWS_PER_PROBE = 4096
_TRACKS = "SELECT id, run, device FROM internal.tracks"
_PROBES = """
    SELECT internal.within_period(start_ns) AS start_ns FROM internal.events_on_selected_devices
    WHERE hash(start_ns) % {} = 0 AND kind IN ('kernel', 'copy', 'fill') AND start_ns IS NOT NULL ORDER BY 1"""


def ordered_work(dataset: Dataset) -> Iterator[tuple[Lane, Columns]]:
    """The columns of queries/work_in_slice.sql. Of work that starts together, the selected comes first, by id."""
    file = sql_files.read("work/queries", "work_in_slice")
    edges = [EARLIEST, *_slice_starts(dataset), LATEST]
    queries = [file.filled(first_ns=first, last_ns=stop - 1) for first, stop in pairwise(edges)]
    lane_of_track = {track: (run, device) for track, run, device in dataset.rows(_TRACKS)}
    with ThreadPoolExecutor(1) as thread:
        reading = thread.submit(_read, dataset, queries[0], lane_of_track)
        for following in [*queries[1:], None]:
            work, order, lanes = reading.result()
            if following:
                reading = thread.submit(_read, dataset, following, lane_of_track)
            for lane, first, stop in lanes:
                for low in range(first, stop, _BATCH_ROWS):
                    own = slice(low, min(low + _BATCH_ROWS, stop))
                    yield lane, {name: column[own if order is None else order[own]] for name, column in work.items()}


def _slice_starts(dataset: Dataset) -> list[int]:
    starts = dataset.table(_PROBES.format(_ROWS_PER_PROBE))["start_ns"].to_numpy()
    apart = max(_SLICE_ROWS // _ROWS_PER_PROBE, len(starts) // _MOST_SLICES)
    return [int(start) for start in np.unique(starts[::apart])[1:]]


def _read(
    dataset: Dataset, query: str, lane_of_track: dict[int, Lane]
) -> tuple[Columns, Ints | None, list[tuple[Lane, int, int]]]:
    """The work, its order, and where each lane begins and ends in that."""
    batches = list(dataset.batches(query))
    if not batches:
        return {}, None, []
    work = {name: np.concatenate([batch.pop(name) for batch in batches]) for name in list(batches[0])}
    places, tracks = numbered(work.pop("track"))
    lanes: dict[Lane, int] = {}
    numbers = [lanes.setdefault(lane_of_track.get(track, (None, None)), len(lanes)) for track in tracks.tolist()]
    lane_number = np.array(numbers, np.int32).take(places)
    order = sorting_order(lane_number, work["start_ns"], ~work["is_selected"], work["id"])
    edges = [0, *np.bincount(lane_number).cumsum()] if len(lanes) > 1 else [0, len(places)]
    return work, order, [(lane, first, stop) for lane, (first, stop) in zip(lanes, pairwise(edges), strict=True)]
