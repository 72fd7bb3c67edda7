"""One device's recorded work, in arrays that are small enough for tens of millions of launches."""

import glob
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from tracekit.analysis.counters.fit import native
from tracekit.analysis.counters.fit.arrays import BATCH_ROWS, Floats, Ints, as_numpy
from tracekit.analysis.engine.sql_text import literal
from tracekit.analysis.selection.dataset import Dataset

_CELL = np.dtype([("name_key", "u8"), ("shape_key", "u8"), ("step", "i4"), ("kernel", "?")])
# As in native/fit/groups.c.
_GROUP = np.dtype(
    [(name, "u8") for name in ("name_key", "shape_key")]
    + [(name, "i8") for name in ("track", "step", "calls", "total_ns", "first_start_ns", "kernel")]
)
# A list of tracks keeps the rows in their stored order, which a join would not.
_QUERY = """
    SELECT start_ns, duration_ns, track, cell.name_key, cell.shape_key, (kind = 'kernel')::UTINYINT
    FROM (
        SELECT *, internal.launch_cell(kind, name, grid_x, grid_y, grid_z, block_x, block_y, block_z, NULL) AS cell
        FROM stored.events
        WHERE kind IN ('kernel', 'copy', 'fill') AND duration_ns > 0 AND start_ns IS NOT NULL
            AND status IS DISTINCT FROM 'impossible' AND track IN {tracks} {believed}
    )"""


@dataclass(frozen=True)
class Cells:
    """`keys` is sorted, so that nothing depends on the order of the input."""

    keys: NDArray[np.void]
    total_ns: Floats
    calls: Floats


@dataclass(frozen=True)
class Work:
    """Launches in order of their start."""

    start: Ints
    end: Ints
    # The latest end so far.
    reach: Ints
    # Each launch's place in `groups`, which are the launches of one cell on one track.
    group: Ints
    groups: NDArray[np.void]
    cell_of_group: Ints
    cells: Cells


def tracks_of(dataset: Dataset, device: int) -> list[int]:
    return [id for (id,) in dataset.rows(f"SELECT id FROM internal.tracks WHERE device = {device} ORDER BY id")]


def load_work(dataset: Dataset, device: int) -> Work | None:
    if not (tracks := tracks_of(dataset, device)) or not dataset.has("events"):
        return None
    believed = "AND id NOT IN (FROM internal.stray_durations)" if dataset.has("hours") else ""
    query = _QUERY.format(tracks=literal(tracks), believed=believed)
    # Only what gets filled takes up memory.
    files = [glob.escape(str(part.file("events").absolute())) for part in dataset.parts if "events" in part.info.tables]
    [(most,)] = dataset.rows(f"SELECT sum(num_rows) FROM parquet_file_metadata({literal(files)})")
    start, end, group = np.empty(most, np.int64), np.empty(most, np.int64), np.empty(most, np.int32)
    grouping, count, in_order, ends_rise = _Grouping(), 0, True, True
    for batch in dataset.sql(query).to_arrow_reader(BATCH_ROWS):
        columns, rows = list(map(as_numpy, batch.columns)), slice(count, count + len(batch))
        start[rows] = columns[0]
        np.add(columns[0], columns[1], out=end[rows])
        grouping.add(columns, group[rows])
        checked, count = slice(max(count - 1, 0), rows.stop), rows.stop
        in_order, ends_rise = in_order and _rises(start[checked]), ends_rise and _rises(end[checked])
    if not count:
        return None
    start, end, group, groups = start[:count], end[:count], group[:count], grouping.found().copy()
    if not in_order:
        order = start.argsort(kind="stable")
        for column in start, end, group:
            column[:] = column[order]
        ends_rise = _rises(end)
    reach = end if ends_rise else np.maximum.accumulate(end)
    keys, cell = np.unique(groups[list(_CELL.names or ())].astype(_CELL), return_inverse=True)
    total_ns, calls = (np.bincount(cell, groups[name]).astype(float) for name in ("total_ns", "calls"))
    return Work(start, end, reach, group, groups, cell, Cells(keys, total_ns, calls))


def _rises(times: Ints) -> bool:
    return bool((times[1:] >= times[:-1]).all())


class _Grouping:
    def __init__(self) -> None:
        self._groups, self._slots, self._count = np.empty(0, _GROUP), np.empty(0, np.int32), 0

    def found(self) -> NDArray[np.void]:
        return self._groups[: self._count]

    def add(self, columns: list[Ints], numbers: Ints) -> None:
        """Takes a batch of the query's launches. `numbers` gets each one's group."""
        hashed = self._count
        if (most := self._count + len(numbers)) > len(self._groups):
            found, self._groups = self.found(), np.empty(1 << most.bit_length(), _GROUP)
            self._groups[: len(found)] = found
            self._slots, hashed = np.full(2 * len(self._groups), -1, np.int32), 0
        table = native.structure(self._groups, self._count, hashed, self._slots, len(self._groups).bit_length())
        self._count = native.call("tk_group_launches", native.structure(len(numbers), *columns), table, numbers)
