"""One device's work in one run, in the order in which the host launched it."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tracekit.analysis.engine import sql_files
from tracekit.analysis.engine.connection import Columns
from tracekit.analysis.intervals.stretches import Flags, Ints
from tracekit.analysis.selection.dataset import Dataset
from tracekit.analysis.steps.calls import NO_ID, load_launch_calls, load_waits
from tracekit.model.arrays import numbered, places_by_key, sorting_order

_LAUNCHES_AT_ONCE = 4_000_000
_FEW_TRACKS = 32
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


@dataclass(frozen=True)
class Device:
    run: int
    number: int
    # Its queues, and the id scope of each.
    tracks: list[int]
    scopes: list[int]
    most_launches: int
    # One queue runs its work in order, so only several queues, or ranges on the host, need the times of the calls.
    by_call: bool


def load_launches(dataset: Dataset, devices: list[Device]) -> Iterator[tuple[Device, Launches]]:
    """Those of each device that has any. A query costs time for every input, so it reads many small devices at once."""
    so_far = np.cumsum([0, *(device.most_launches for device in devices)])
    first = 0
    while first < len(devices):
        stop = max(first + 1, int(so_far.searchsorted(so_far[first] + _LAUNCHES_AT_ONCE, "right")) - 1)
        yield from _load_together(dataset, devices[first:stop])
        first = stop


def _load_together(dataset: Dataset, devices: list[Device]) -> Iterator[tuple[Device, Launches]]:
    calls = load_launch_calls(dataset, sorted({scope for own in devices if own.by_call for scope in own.scopes}))
    waits = load_waits(dataset, sorted({scope for own in devices for scope in own.scopes}))
    optimizers = dataset.table(_OPTIMIZERS)["name_key"].to_numpy()
    tracks = [track for device in devices for track in device.tracks]
    # DuckDB reads a long list much faster from text.
    few, many = (tracks, None) if len(tracks) <= _FEW_TRACKS else (None, str(tracks))
    query = sql_files.read("steps/queries", "launches").filled(
        few=few, many=many, by_call=any(device.by_call for device in devices), none=NO_ID
    )
    if not (work := dataset.columns(query, sum(device.most_launches for device in devices))):
        return
    for scope, rows in _rows_by(work["place"], [scope for device in devices for scope in device.scopes]):
        if scope in calls:
            work["issued_ns"][rows] = calls.pop(scope).issued_ns(work["correlation"][rows], work["issued_ns"][rows])
    for number, rows in _rows_by(work["place"], [n for n, device in enumerate(devices) for _ in device.tracks]):
        device, own = devices[number], {name: column[rows] for name, column in work.items()}
        if len(devices) == 1:
            work.clear()
        time = "start_ns" if device.by_call else "end_ns"
        waited = [waits[scope][time] for scope in set(device.scopes) & waits.keys()]
        yield (
            device,
            _in_launch_order(own, device.by_call, np.concatenate([np.empty(0, np.int64), *waited]), optimizers),
        )


def _rows_by(places: Ints, key_of_place: list[int]) -> list[tuple[int, Ints | slice]]:
    keys = np.array(key_of_place, np.int32)
    return places_by_key(keys[places] if len(set(key_of_place)) > 1 else keys)


def _in_launch_order(work: Columns, by_call: bool, waited_ns: Ints, optimizers: NDArray[Any]) -> Launches:
    """It empties `work` as it goes, so that no column stands in memory twice."""
    order = sorting_order(*[work["issued_ns"]] if by_call else [], work["start_ns"])

    def column(name: str) -> NDArray[Any]:
        return work.pop(name) if order is None else work.pop(name)[order]

    with ThreadPoolExecutor(2) as threads:
        (name, name_keys), (shape, _) = threads.map(lambda key: numbered(column(key)), ["name_key", "shape_key"])
    correlation = column("correlation")
    same_call = (correlation[1:] == correlation[:-1]) & (correlation[1:] > 0)
    del correlation
    start, end, queue = column("start_ns"), column("end_ns"), column("place")
    issued = column("issued_ns") if by_call else start
    following = issued.searchsorted(waited_ns)
    after_wait = np.zeros(len(start), bool)
    after_wait[following[following < len(start)]] = True
    queue_ns = np.zeros(queue.max() + 1, np.int64)
    if by_call:
        np.add.at(queue_ns, queue, end - start)
    return Launches(
        name=name,
        shape=shape,
        start=start,
        end=end,
        issued=issued,
        **{flag: column(flag) for flag in ("is_kernel", "uploads", "downloads")},
        optimizes=np.isin(name_keys, optimizers)[name],
        after_wait=after_wait,
        opens_graph=np.r_[same_call, False] & ~np.r_[False, same_call],
        on_main_queue=queue == (queue_ns.argmax() if queue_ns.any() else queue[0]),
    )
