"""A device's samples, with the counters that share their windows kept together."""

from collections.abc import Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, field

import duckdb
import numpy as np

from tracekit.analysis.counters.fit.arrays import BATCH_ROWS, Floats, Ints, as_numpy
from tracekit.analysis.engine.sql_text import literal
from tracekit.analysis.selection.dataset import Dataset

_QUERY = """
    SELECT start_ns, end_ns, value FROM stored.samples
    WHERE counter = {counter} AND device IN {ids} AND end_ns > start_ns AND isfinite(value)"""


@dataclass(frozen=True)
class Windows:
    """Sampled intervals. Both the starts and the ends rise."""

    start: Ints
    end: Ints

    def __len__(self) -> int:
        return len(self.start)

    def __getitem__(self, chosen: slice | Ints) -> "Windows":
        return Windows(self.start[chosen], self.end[chosen])

    @property
    def length(self) -> Ints:
        return self.end - self.start

    def shifted(self, offset_ns: int) -> "Windows":
        return Windows(self.start + offset_ns, self.end + offset_ns) if offset_ns else self


@dataclass(frozen=True)
class Grid:
    windows: Windows
    # NaN where a counter has no sample for a window.
    values: dict[str, Floats] = field(default_factory=dict)


@contextmanager
def loading_grids(dataset: Dataset, device: int, counters: Iterable[str]) -> Iterator[Future[list[Grid]]]:
    """The samples are read on a thread and a connection of their own, while the caller reads the launches."""
    # A list of ids keeps the rows in their stored order, which a join would not.
    ids = literal([id for (id,) in dataset.rows(f"SELECT id FROM internal.device_numbers WHERE device = {device}")])
    queries = {counter: _QUERY.format(counter=literal(counter), ids=ids) for counter in counters}
    dataset.prepare(_QUERY)
    with dataset.connection.cursor() as cursor, ThreadPoolExecutor(1) as pool:
        yield pool.submit(_load_grids, cursor.execute("SET enable_progress_bar = false"), queries)


def _load_grids(cursor: duckdb.DuckDBPyConnection, queries: dict[str, str]) -> list[Grid]:
    grids: list[Grid] = []
    stored_times, in_order = None, False
    for counter, query in queries.items():
        rows = cursor.sql(query).to_arrow_table(BATCH_ROWS)
        if not len(rows):
            continue
        times, values = rows.drop_columns("value"), as_numpy(rows["value"])
        # Most counters have the windows of the one before, which then need no copy and no check.
        if not (in_order and times.equals(stored_times)):
            windows, stored_times = Windows(*map(as_numpy, times.columns)), times
            if not (in_order := _rise(windows)):
                windows, values = _sorted(windows, values)
        for number, grid in enumerate(grids):
            if (joined := _joined(grid, Grid(windows, {counter: values}))) is not None:
                grids[number] = joined
                break
        else:
            grids.append(Grid(windows, {counter: values}))
    return grids


def _rise(windows: Windows) -> bool:
    return bool((windows.start[1:] > windows.start[:-1]).all() and (windows.end[1:] > windows.end[:-1]).all())


def _sorted(windows: Windows, values: Floats) -> tuple[Windows, Floats]:
    """Sort the samples, and leave out those within another, as when two ranks sample one device."""
    start, end = windows.start, windows.end
    order = np.lexsort((values, -end, start))
    order = order[np.r_[True, end[order][1:] > np.maximum.accumulate(end[order])[:-1]]]
    return Windows(start[order], end[order]), values[order]


def _joined(one: Grid, other: Grid) -> Grid | None:
    """Both grids' counters on the longer one's windows, if those include the shorter one's."""
    longer, shorter = (one, other) if len(one.windows) >= len(other.windows) else (other, one)
    if _same(one.windows, other.windows):
        return Grid(one.windows, one.values | other.values)
    place = longer.windows.start.searchsorted(shorter.windows.start).clip(max=len(longer.windows) - 1)
    if not _same(longer.windows[place], shorter.windows):
        return None
    values = one.values | other.values
    for name, some in shorter.values.items():
        values[name] = np.full(len(longer.windows), np.nan)
        values[name][place] = some
    return Grid(longer.windows, values)


def _same(one: Windows, other: Windows) -> bool:
    return one is other or (np.array_equal(one.start, other.start) and np.array_equal(one.end, other.end))
