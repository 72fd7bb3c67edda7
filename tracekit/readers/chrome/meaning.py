"""What a batch's events stand for: first by their phase alone, then as their producer means them."""

from collections.abc import Sequence
from enum import IntEnum
from typing import Protocol

import numpy as np

from tracekit.model.schema import EVENT_KINDS
from tracekit.native.scanner import NO_VALUE, Field
from tracekit.readers.chrome.arrays import Integers, Mask
from tracekit.readers.chrome.batch import DURATION, NAME, PHASE, TID, Batch

KIND = {kind: code for code, kind in enumerate(EVENT_KINDS)}
STATUSES = ("unfinished", "impossible", "failed")
STATUS = {status: code for code, status in enumerate(STATUSES)}
DIRECTIONS = ("h2d", "d2h", "d2d", "h2h", "p2p")

# Phases. Any other than these, such as an object's snapshot, is an event of kind `other`.
COMPLETE, BEGIN, END, INSTANT = "X", "B", "E", "iIR"
ASYNC_BEGIN, ASYNC_END, ASYNC_INSTANT = "bS", "eF", "nTp"
FLOW, COUNTER, METADATA = "stf", "C", "M"

# How CUDA (HtoD), Level Zero (H2D, or M2D from plain memory) and XLA spell a copy's direction. A is a CUDA array.
_SPELLINGS = {
    "h2d": "[HM](to|2)[DA]",
    "d2h": "[DA](to|2)[HM]",
    "d2d": "[DA](to|2)[DA]",
    "h2h": "[HM](to|2)[HM]",
    "p2p": "P(to|2)P",
}


class Side(IntEnum):
    """Where an event ran. A pid and tid can name both a thread and a queue."""

    UNKNOWN = 0
    HOST = 1
    DEVICE = 2


class Meaning:
    """An array entry for each row. Codes are places in the tuples above, and -1 for none."""

    def __init__(self, batch: Batch) -> None:
        self._batch = batch
        complete = batch.phase(COMPLETE)
        self.spans = complete | batch.phase(BEGIN + ASYNC_BEGIN)
        self.kind = np.where(self.spans, np.int8(KIND["range"]), np.int8(KIND["other"]))
        self.kind[batch.phase(INSTANT + ASYNC_INSTANT)] = KIND["instant"]
        self.name, self.tid = batch.labels(NAME), batch.labels(TID)
        self.start = batch.start
        duration = batch.integers(DURATION)
        self.duration = np.where(complete | (duration != NO_VALUE), duration, 0)
        self.status = np.where(self.duration == NO_VALUE, np.int8(STATUS["unfinished"]), np.int8(-1))
        self.status[~batch.timed] = STATUS["impossible"]
        self.direction = np.full(batch.rows, -1, np.int8)
        self.side = np.zeros(batch.rows, np.int8)
        self.device = np.full(batch.rows, NO_VALUE)
        self.queue = np.full(batch.rows, NO_VALUE)
        # Further integer columns of `events`.
        self.columns: dict[str, Integers] = {}
        # Rows that say nothing, or nothing that other rows do not.
        self.dropped = (batch.labels(PHASE).codes < 0) & (batch.labels(NAME).codes < 0) & ~batch.timed

    def is_kind(self, *kinds: str) -> Mask:
        found: Mask = np.logical_or.reduce([self.kind == KIND[kind] for kind in kinds])
        return found

    def set(self, column: str, where: Mask, values: Integers) -> None:
        rows = np.flatnonzero(where)
        if len(rows := rows[values[rows] != NO_VALUE]):
            self.columns.setdefault(column, np.full(len(where), NO_VALUE))[rows] = values[rows]

    def set_shape(self, name: str, where: Mask, triples: Integers) -> None:
        for axis, values in zip("xyz", triples.T, strict=True):
            self.set(f"{name}_{axis}", where, values)

    def direct_copies(self, where: Mask) -> None:
        """Take the direction of these copies from their names."""
        if where.any():
            for direction, spelling in _SPELLINGS.items():
                named = self._batch.labels(NAME).matches(rf"(?i)^memcpy ?{spelling}")
                self.direction[where & named] = DIRECTIONS.index(direction)


class Producer(Protocol):
    """What one kind of program means by its categories and arguments."""

    @property
    def fields(self) -> Sequence[Field]: ...

    def interpret(self, batch: Batch, meaning: Meaning) -> None: ...
