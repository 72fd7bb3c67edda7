"""The devices and tracks that a table's rows name."""

import re
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow.compute as pc
from numpy.typing import NDArray

from tracekit.errors import TracekitError
from tracekit.model.devices import pci_address
from tracekit.model.part_writer import PartWriter
from tracekit.readers.text import Column, Rows

MAX_DEVICES, MAX_TRACKS = 4096, 100_000
Label = int | str | None


def labels(rows: Rows, column: Column | None) -> tuple[list[Label], NDArray[np.int32]]:
    """A column's distinct numbers or names, and each row's place among them."""
    if column is None:
        return [None], np.zeros(len(rows), np.int32)
    cells, which = rows[column].distinct()
    numeric = pc.match_substring_regex(cells.texts(), r"^-?\d[\d.,\pZ]{0,17}([eE]\+?\d+)?$")
    numbers = replace(cells, values=pc.if_else(numeric, cells.values, None)).integers()
    names = pc.if_else(cells.missing(), None, cells.texts())
    pairs = zip(numbers.to_pylist(), names.to_pylist(), strict=True)
    return [name if number is None else number for number, name in pairs], which


class Places:
    def __init__(self, part: PartWriter) -> None:
        self._part = part
        self._known: dict[str, dict[tuple[Any, ...], int]] = {"devices": {}, "tracks": {}}

    def device(self, label: Label) -> int:
        if isinstance(label, str) and (indexed := re.fullmatch(r"(?i)(?:gpu|cuda|xpu|device)[ :_]?(\d{1,9})", label)):
            label = int(indexed[1])
        if isinstance(label, str) and (address := pci_address(label)):
            return self._id("devices", MAX_DEVICES, pci_address=address)
        if isinstance(label, str) or not 0 <= (label or 0) < 2**31:
            return self._id("devices", MAX_DEVICES, name=str(label))
        return self._id("devices", MAX_DEVICES, index=label or 0)

    def queue(self, device: Label, queue: Label) -> int:
        identity = {"name": queue} if isinstance(queue, str) else {"queue": queue}
        return self._id("tracks", MAX_TRACKS, kind="queue", device=self.device(device), **identity)

    def host(self) -> int:
        return self._id("tracks", MAX_TRACKS, kind="process", process_name="Host")

    def _id(self, table: str, limit: int, **row: Any) -> int:
        known, identity = self._known[table], tuple(row.items())
        if identity not in known:
            if len(known) == limit:
                message = f"{self._part.info.input}: names over {limit:,} {'queues' if table == 'tracks' else table}"
                raise TracekitError(message, "check that the device and queue columns hold what their names say")
            known[identity] = len(known)
            self._part.add(table, id=known[identity], **row)
        return known[identity]
