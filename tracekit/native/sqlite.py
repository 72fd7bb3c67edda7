"""The C reader of SQLite tables: a table's pages in, batches of columns out."""

import ctypes
from collections.abc import Iterator, Sequence
from ctypes import POINTER, c_int, c_int32, c_int64, c_uint32, c_void_p
from functools import cache
from pathlib import Path
from typing import NamedTuple

from tracekit.native import library_path

# Where a column goes, unless to the integer column of that number.
SKIPPED, TEXT = -1, -2
_FAULTS = {-1: "a page is broken or missing", -2: "a cell is not of its column's type"}


class TableError(Exception):
    pass


class Batch(NamedTuple):
    rows: int
    values: bytearray  # 64-bit integers: a run of `capacity` for each slot
    known: bytearray  # likewise, a byte for each value, which is 0 for NULL
    text_offsets: bytearray  # with `text`, the buffers of an Arrow binary array
    text: bytes


class _Batch(ctypes.Structure):
    _fields_ = (
        ("slots", POINTER(c_int32)),
        *((name, c_int32) for name in ("columns", "rowid_slot", "capacity")),
        *((name, c_void_p) for name in ("values", "known", "text_offsets", "text")),
    )


@cache
def _library() -> ctypes.CDLL:
    library = ctypes.CDLL(str(library_path("sqlite")))
    library.tk_table_open.argtypes, library.tk_table_open.restype = [c_int, c_int64, c_uint32], c_void_p
    library.tk_table_read.argtypes = [c_void_p, POINTER(_Batch)]
    library.tk_table_close.argtypes, library.tk_table_close.restype = [c_void_p], None
    return library


def read_table(path: Path, root_page: int, slots: Sequence[int], rowid_slot: int, capacity: int) -> Iterator[Batch]:
    """`slots` says where each of the table's columns goes, and `rowid_slot` where the row's id does."""
    library, cells = _library(), (max(0, rowid_slot, *slots) + 1) * capacity
    with path.open("rb") as file:
        if not (table := library.tk_table_open(file.fileno(), path.stat().st_size, root_page)):
            raise TableError(_FAULTS[-1])
        try:
            while True:
                values, known, offsets = bytearray(8 * cells), bytearray(cells), bytearray(4 * (capacity + 1))
                buffers = map(_address, (values, known, offsets))
                batch = _Batch((c_int32 * len(slots))(*slots), len(slots), rowid_slot, capacity, *buffers)
                if (rows := library.tk_table_read(table, batch)) < 0:
                    raise TableError(_FAULTS[rows])
                if not rows:
                    return
                text = ctypes.string_at(batch.text, memoryview(offsets).cast("i")[rows])
                yield Batch(rows, values, known, offsets, text)
        finally:
            library.tk_table_close(table)


def _address(buffer: bytearray) -> int:
    return ctypes.addressof(ctypes.c_char.from_buffer(buffer))
