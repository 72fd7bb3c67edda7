"""One device's recorded work, in arrays that are small enough for tens of millions of launches."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from tracekit.analysis.counters.fit import native
from tracekit.analysis.counters.fit.arrays import Floats, Ints, as_numpy
from tracekit.analysis.engine.sql_text import literal
from tracekit.analysis.selection.dataset import Dataset

_BATCH_ROWS = 200_000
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
    # Each launch's place in `groups`, which are the launches of one cell on one track.
    group: Ints
    groups: NDArray[np.void]
    cell_of_group: Ints
    cells: Cells

    @cached_property
    def reach(self) -> Ints:
        """The latest end so far."""
        return self.end if (self.end[1:] >= self.end[:-1]).all() else np.maximum.accumulate(self.end)


def tracks_of(dataset: Dataset, device: int) -> list[int]:
    return [id for (id,) in dataset.rows(f"SELECT id FROM internal.tracks WHERE device = {device} ORDER BY id")]


def load_work(dataset: Dataset, device: int) -> Work | None:
    believed = "AND id NOT IN (FROM internal.stray_durations)" if dataset.has("hours") else ""
    query = _QUERY.format(tracks=literal(tracks_of(dataset, device) or [-1]), believed=believed)
    # Only what gets filled takes up memory.
    [(most,)] = dataset.rows("SELECT count(*) FROM stored.events")
    start, end, group = np.empty(most, np.int64), np.empty(most, np.int64), np.empty(most, np.int32)
    groups, count = np.empty(0, _GROUP), 0
    for batch in dataset.sql(query).to_arrow_reader(_BATCH_ROWS):
        columns, rows = list(map(as_numpy, batch.columns)), slice(count, count + len(batch))
        start[rows] = columns[0]
        np.add(columns[0], columns[1], out=end[rows])
        groups, count = _add_to_groups(groups, columns, group[rows]), rows.stop
    if not count:
        return None
    start, end, group = start[:count], end[:count], group[:count]
    if (start[1:] < start[:-1]).any():
        order = start.argsort(kind="stable")
        for column in start, end, group:
            column[:] = column[order]
    keys, cell = np.unique(groups[list(_CELL.names or ())].astype(_CELL), return_inverse=True)
    total_ns, calls = (np.bincount(cell, groups[name]).astype(float) for name in ("total_ns", "calls"))
    return Work(start, end, group, groups, cell, Cells(keys, total_ns, calls))


def _add_to_groups(groups: NDArray[np.void], columns: list[Ints], numbers: Ints) -> NDArray[np.void]:
    """The groups with a batch of the query's launches added. `numbers` gets each launch's group."""
    grown = np.empty(len(groups) + len(numbers), _GROUP)
    grown[: len(groups)] = groups
    bits = len(grown).bit_length() + 1
    table = native.structure(grown, len(groups), np.full(1 << bits, -1, np.int32), bits)
    return grown[: native.call("tk_group_launches", native.structure(len(numbers), *columns), table, numbers)].copy()
