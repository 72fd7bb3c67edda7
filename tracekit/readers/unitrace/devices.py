"""Numbers the devices, tiles and queues that a file mentions."""

from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from tracekit.model.part_writer import PartWriter


class Devices:
    def __init__(self, part: PartWriter) -> None:
        self._part = part
        self._devices: dict[tuple[int, int], int] = {}
        self._handles: dict[str, int] = {}
        self._tracks: dict[tuple[Any, ...], int] = {}

    def _id(self, index: int, tile: int) -> int:
        if (index, tile) not in self._devices:
            number = self._devices[index, tile] = len(self._devices)
            self._part.add("devices", id=number, index=index, vendor="Intel", args=f'{{"sub_device": {tile}}}')
        return self._devices[index, tile]

    def of_handle(self, handle: str) -> int:
        return self._id(self._handles.setdefault(handle, len(self._handles)), 0)

    def of_tiles(self, indexes: pa.Array, tiles: pa.Array) -> NDArray[np.int64]:
        pairs = np.column_stack([indexes.fill_null(0), tiles.fill_null(0)]).clip(0, 2**31 - 1)
        distinct, which = np.unique(pairs, axis=0, return_inverse=True)
        return np.array([self._id(*pair) for pair in distinct.tolist()], np.int64)[which.ravel()]

    def track(self, device: int, name: str | None = None, pid: int | None = None) -> int:
        if (device, name, pid) not in self._tracks:
            number = self._tracks[device, name, pid] = len(self._tracks)
            self._part.add("tracks", id=number, kind="queue", device=device, name=name, pid=pid)
        return self._tracks[device, name, pid]
