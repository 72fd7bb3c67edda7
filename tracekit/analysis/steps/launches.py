"""One device's work in one run, in the order in which the host launched it."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from tracekit.analysis.engine import sql_files
from tracekit.analysis.engine.connection import Columns
from tracekit.analysis.engine.sql_text import literal
from tracekit.analysis.selection.dataset import Dataset
from tracekit.model.arrays import sorting_order

Ints = NDArray[np.int64]
Flags = NDArray[np.bool_]

_OPTIMIZERS = """
    SELECT hash('kernel', name) AS name_key FROM internal.launched_names
    WHERE regexp_matches(name, '(?i)multi_tensor_apply|(^|[^h])adam|adagrad|rmsprop|optimi[sz]er|(^|[^a-z])sgd')"""


@dataclass(frozen=True)
class Launches:
    # Equal names have equal numbers, in the order in which they first occur. So have equal pairs of name and shape.
    name: Ints
    shape: Ints
    start: Ints
    end: Ints
    # When it was launched, or where that is not known or not needed, when it started.
    issued: Ints
    is_kernel: Flags
    uploads: Flags
    downloads: Flags
    # By its name, it updates a model's weights.
    optimizes: Flags
    # The host waited for the device just before it.
    after_wait: Flags
    # It is the first of several that one call launched, as for a graph.
    opens_graph: Flags
    on_main_queue: Flags

    def __len__(self) -> int:
        return len(self.name)


def load_launches(dataset: Dataset, tracks: list[int], parts: list[int], by_call: bool) -> Launches | None:
    """One queue runs its work in order, so the costly join with the calls is needed only with `by_call`."""
    [(most,)] = dataset.rows(f"SELECT sum(launches) FROM internal.working_tracks WHERE track IN {literal(tracks)}")
    query = sql_files.read("steps/queries", "launches").filled(tracks=tracks, parts=parts, by_call=by_call)
    if not (columns := _read(dataset, query, most)):
        return None
    order = sorting_order(*(columns[name] for name in ("issued_ns", "start_ns") if name in columns))

    def column(name: str) -> NDArray[Any]:
        return columns.pop(name) if order is None else columns.pop(name)[order]

    (name, name_keys), (shape, _) = numbered(column("name_key")), numbered(column("shape_key"))
    correlation = column("correlation")
    same_call = (correlation[1:] == correlation[:-1]) & (correlation[1:] > 0)
    del correlation
    start, end = column("start_ns"), column("end_ns")
    issued = column("issued_ns") if by_call else start
    waits = dataset.table(sql_files.read("steps/queries", "waits").filled(parts=parts))
    following = issued.searchsorted(waits["start_ns" if by_call else "end_ns"].to_numpy())
    after_wait = np.zeros(len(start), bool)
    after_wait[following[following < len(start)]] = True
    optimizers = dataset.table(_OPTIMIZERS)["name_key"].to_numpy()
    return Launches(
        name=name,
        shape=shape,
        start=start,
        end=end,
        issued=issued,
        **{flag: column(flag) for flag in ("is_kernel", "uploads", "downloads")},
        optimizes=np.isin(name_keys, optimizers)[name],
        after_wait=after_wait,
        opens_graph=(np.r_[same_call, False] & ~np.r_[False, same_call])[: len(start)],
        on_main_queue=_on_main_queue(column("track"), end - start) if by_call else np.ones(len(start), bool),
    )


def _read(dataset: Dataset, query: str, most_rows: int) -> Columns:
    """A whole table would stand in memory three times: in DuckDB, in Arrow and in NumPy."""
    columns: Columns = {}
    count = 0
    for batch in dataset.batches(query):
        columns = columns or {name: np.empty(most_rows, values.dtype) for name, values in batch.items()}
        first, count = count, count + len(batch["start_ns"])
        for name, values in batch.items():
            columns[name][first:count] = values
    return {name: values[:count] for name, values in columns.items()}


def _on_main_queue(track: Ints, duration_ns: Ints) -> Flags:
    queue, _ = numbered(track)
    return np.asarray(queue == np.bincount(queue, duration_ns).argmax())


def numbered(keys: NDArray[Any]) -> tuple[Ints, NDArray[Any]]:
    """Each key's number, and each number's key."""
    encoded = pa.array(keys).dictionary_encode()
    return np.asarray(encoded.indices), np.asarray(encoded.dictionary)
