"""The work, calls and ranges of some steps, as arrays."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from tracekit.analysis.engine import sql_files
from tracekit.analysis.engine.connection import Columns
from tracekit.analysis.intervals.stretches import Ints
from tracekit.analysis.selection.dataset import Dataset
from tracekit.model.arrays import groups


@dataclass(frozen=True)
class Window:
    """The queries in ../queries give the columns. Except in `samples`, a `name` is a place in `names`."""

    device: int
    starts: Ints
    ends: Ints
    # With `call`, the place of its launch call in `calls`, or -1.
    work: Columns
    # With `launched`, the place of its first work, or -1, and `follows_link`: a call that makes one queue wait for
    # another came since the thread's last launch.
    calls: Columns
    ranges: Columns
    names: list[str]
    samples: Columns


def load_window(dataset: Dataset, run: int, device: int, starts: Ints, ends: Ints) -> Window:
    def query(name: str, **values: object) -> pa.Table:
        return dataset.table(sql_files.read("steps/queries", name).filled(**values))

    work = query("path_work", run=run, device=device, start_ns=int(starts[0]), end_ns=int(ends[-1]))
    times = np.r_[work["issued_ns"].to_numpy(), starts[0], ends[-1]]
    span = {
        "threads": np.unique(work["thread"]).tolist() or [-1],
        "start_ns": int(times.min()),
        "end_ns": int(times.max()),
    }
    tables = [work, query("path_calls", **span), query("path_ranges", **span)]
    names = pa.concat_arrays([table["name"].combine_chunks().cast(pa.string()) for table in tables]).dictionary_encode()
    columns = [{name: table[name].to_numpy() for name in table.column_names if name != "name"} for table in tables]
    places = np.split(np.asarray(names.indices), np.cumsum([len(table) for table in tables[:2]]))
    for own, numbers in zip(columns, places, strict=True):
        own["name"] = numbers
    seen = query("path_samples", **span)
    samples = {name: seen[name].to_numpy() for name in seen.column_names}
    return Window(device, starts, ends, *_linked(*columns[:2]), columns[2], names.dictionary.to_pylist(), samples)


def _linked(work: Columns, calls: Columns) -> tuple[Columns, Columns]:
    """Keep the calls that launch or hold up the host, and are not inside another such call."""
    launches = np.isin(calls["id"], work["call_id"])
    keep = (launches | calls["calls_back"] | (calls["class"] != "other")) & (
        np.isin(calls["track"], work["thread"]) | (calls["class"] == "wait")
    )
    calls["follows_link"] = np.zeros(len(keep), bool)
    for own in groups(calls["track"]):
        links = np.cumsum(calls["links_queues"][own])[launches[own]]
        calls["follows_link"][own[launches[own]]] = np.diff(links, prepend=0) > 0
        own = own[keep[own]]
        ends = calls["end_ns"][own]
        keep[own[1:]] = (ends[1:] > np.maximum.accumulate(ends)[:-1]) | launches[own[1:]]
    calls = {name: column[keep] for name, column in calls.items()}
    work["call"] = places_of(work["call_id"], calls["id"])
    calls["launched"] = places_of(calls["id"], work["call_id"])
    return work, calls


def places_of(wanted: NDArray[Any], keys: NDArray[Any]) -> Ints:
    """The first place of each wanted key, or -1."""
    import pyarrow.compute as pc

    return np.asarray(pc.index_in(wanted, pa.array(keys)).fill_null(-1), np.int64).copy()
