"""The devices and tracks that a table's rows name."""

import re
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow.compute as pc
from numpy.typing import NDArray

from tracekit.errors import TracekitError
from tracekit.model.devices import pci_address
from tracekit.model.part import RankShare
from tracekit.model.part_writer import PartWriter
from tracekit.readers.text import Column, Rows

MAX_RANKS, MAX_DEVICES, MAX_TRACKS = 4096, 4096, 100_000
Label = int | str | None
Rank = int | None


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


def device_labels(rows: Rows, roles: Mapping[str, Column]) -> tuple[list[tuple[Rank, Label]], NDArray[np.int32]]:
    """The distinct pairs of rank and device, and each row's place among them. Each rank has its own device 0."""
    devices, device_of_row = labels(rows, roles.get("device"))
    if "rank" not in roles:
        return [(None, device) for device in devices], device_of_row
    cells, rank_of_row = rows[roles["rank"]].distinct()
    ranks = cells.integers().to_pylist()
    pairs, which = np.unique(rank_of_row.astype(np.int64) * len(devices) + device_of_row, return_inverse=True)
    return [(ranks[pair // len(devices)], devices[pair % len(devices)]) for pair in pairs], which.astype(np.int32)


class Places:
    def __init__(self, part: PartWriter) -> None:
        self._part = part
        self._known: dict[str, dict[tuple[Any, ...], int]] = {"devices": {}, "tracks": {}}
        self._shares: dict[Rank, RankShare] = {}

    def device(self, rank: Rank, label: Label) -> int:
        if isinstance(label, str) and (indexed := re.fullmatch(r"(?i)(?:gpu|cuda|xpu|device)[ :_]?(\d{1,9})", label)):
            label = int(indexed[1])
        if isinstance(label, str) and (address := pci_address(label)):
            return self._id("devices", MAX_DEVICES, rank, pci_address=address)
        if isinstance(label, str) or not 0 <= (label or 0) < 2**31:
            return self._id("devices", MAX_DEVICES, rank, name=str(label))
        return self._id("devices", MAX_DEVICES, rank, index=label or 0)

    def queue(self, rank: Rank, device: Label, queue: Label) -> int:
        identity = {"name": queue} if isinstance(queue, str) else {"queue": queue}
        return self._id("tracks", MAX_TRACKS, rank, kind="queue", device=self.device(rank, device), **identity)

    def host(self, rank: Rank) -> int:
        return self._id("tracks", MAX_TRACKS, rank, kind="process", process_name="Host")

    def _id(self, table: str, limit: int, rank: Rank, **row: Any) -> int:
        known, identity = self._known[table], (rank, *row.items())
        if identity not in known:
            self._check_room(len(known), limit, "queues" if table == "tracks" else table)
            known[identity] = len(known)
            self._part.add(table, id=known[identity], **row)
            share = self._share(rank)
            (share.tracks if table == "tracks" else share.devices).append(known[identity])
        return known[identity]

    def _share(self, rank: Rank) -> RankShare:
        if rank not in self._shares:
            self._check_room(len(self._shares), MAX_RANKS, "ranks")
            self._shares[rank] = RankShare(rank)
            self._part.part.ranks.append(self._shares[rank])
            self._part.info.rank = rank
        return self._shares[rank]

    def _check_room(self, taken: int, limit: int, what: str) -> None:
        if taken == limit:
            hint = "check that the rank, device and queue columns hold what their names say"
            raise TracekitError(f"{self._part.info.input}: names over {limit:,} {what}", hint)
