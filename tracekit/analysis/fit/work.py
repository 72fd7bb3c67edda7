"""One device's recorded work, in arrays that are small enough for tens of millions of launches."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from tracekit.analysis.database import Database
from tracekit.analysis.sql import literal

Ints = NDArray[np.signedinteger]
Floats = NDArray[np.floating]
Flags = NDArray[np.bool_]

_BATCH_ROWS = 200_000
_CELL = np.dtype([("name_key", "u8"), ("shape_key", "u8"), ("step", "i4"), ("kernel", "?")])
_QUERY = """
    SELECT start_ns, duration_ns, hash(cell) AS key, cell.*, kind = 'kernel' AS kernel
    FROM (
        SELECT *, internal.step(duration_ns) AS step,
            internal.cell(kind, name, grid_x, grid_y, grid_z, block_x, block_y, block_z, step) AS cell
        FROM stored.events
        WHERE kind IN ('kernel', 'copy', 'fill') AND duration_ns > 0 AND start_ns IS NOT NULL
            AND status IS DISTINCT FROM 'impossible' AND track IN {tracks}
    )"""


@dataclass(frozen=True)
class Work:
    """Launches in order of their start. `cells` is sorted, so nothing depends on the order of the input."""

    start: Ints
    end: Ints
    cell: Ints
    cells: NDArray[np.void]
    cell_ns: Floats
    cell_calls: Floats

    @cached_property
    def reach(self) -> Ints:
        """The latest end so far."""
        return self.end if (self.end[1:] >= self.end[:-1]).all() else np.maximum.accumulate(self.end)

    def around(self, start: int, end: int) -> Ints:
        """The launches that overlap a period."""
        first, last = int(self.reach.searchsorted(start, "right")), int(self.start.searchsorted(end))
        return first + np.flatnonzero(self.end[first:last] > start)


def load_work(database: Database, device: int) -> Work | None:
    # A list of tracks keeps the rows in their stored order, which a join would not.
    tracks = [id for (id,) in database.sql(f"SELECT id FROM internal.tracks WHERE device = {device}").fetchall()]
    if not tracks:
        return None
    starts, ends, numbers, found = [], [], [], []
    for batch in database.sql(_QUERY.format(tracks=literal(tracks))).to_arrow_reader(_BATCH_ROWS):
        if len(batch):
            number, cells = _cells_of(batch)
            starts.append(batch["start_ns"].to_numpy().copy())
            ends.append(starts[-1] + batch["duration_ns"].to_numpy())
            numbers.append(number)
            found.append(cells)
    if not found:
        return None
    cells = np.unique(np.concatenate(found))
    numbers = [cells.searchsorted(some).astype(np.int32)[number] for some, number in zip(found, numbers, strict=True)]
    cell_ns, cell_calls = np.zeros((2, len(cells)))
    for number, start, end in zip(numbers, starts, ends, strict=True):
        cell_ns += np.bincount(number, end - start, len(cells))
        cell_calls += np.bincount(number, minlength=len(cells))
    start, end, cell = _joined(starts), _joined(ends), _joined(numbers)
    if (start[1:] < start[:-1]).any():
        order = start.argsort(kind="stable")
        start, end, cell = start[order], end[order], cell[order]
    return Work(start, end, cell, cells, cell_ns, cell_calls)


def _cells_of(batch: pa.RecordBatch) -> tuple[Ints, NDArray[np.void]]:
    encoded = batch["key"].dictionary_encode()
    number = encoded.indices.to_numpy()
    example = np.empty(len(encoded.dictionary), np.int64)
    example[number] = np.arange(len(number))
    cells = np.empty(len(example), _CELL)
    for name in _CELL.names or ():
        cells[name] = batch[name].take(example).to_numpy(zero_copy_only=False)
    return number, cells


def _joined(pieces: list[Ints]) -> Ints:
    whole = np.concatenate(pieces)
    pieces.clear()
    return whole
