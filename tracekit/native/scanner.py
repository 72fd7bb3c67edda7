"""The C scanner of Chrome trace JSON: UTF-8 in, batches of columns out. scanner/scanner.h declares its interface."""

import ctypes
from collections.abc import Callable, Generator, Iterable, Sequence
from ctypes import POINTER, c_bool, c_char_p, c_int, c_int64, c_size_t, c_uint64, c_void_p
from dataclasses import dataclass
from enum import IntEnum
from functools import cache
from typing import Any, NamedTuple, TypeAlias

from tracekit.native import library_path

NO_VALUE = -(2**63)
MAX_TIME_NS = 2**62 - 1
MAX_DEPTH = 200
MAX_ITEM_BYTES = 64 << 20
_MAX_FIELDS = 48
_HUNGRY, _FULL, _DONE, _BAD_SYNTAX, _TOO_DEEP, _TOO_LARGE, _NO_MEMORY = range(7)
_FAULTS = {
    _BAD_SYNTAX: "the JSON is broken beyond repair",
    _TOO_DEEP: f"values nest over {MAX_DEPTH} deep",
    _TOO_LARGE: f"one event or value is over {MAX_ITEM_BYTES >> 20} MiB",
}

Bytes: TypeAlias = bytes | memoryview
# Takes the address and the size of some of the scanner's memory.
Copier: TypeAlias = Callable[[int, int], Bytes]


class Type(IntEnum):
    """How a value becomes 64-bit integers. A number may be written as a string."""

    LABEL = 0  # its number among the batch's distinct texts, or -1 for none
    TIME = 1  # microseconds, as nanoseconds held to ±MAX_TIME_NS
    INTEGER = 2
    TRIPLE = 3  # a list of up to three integers, as three
    DROPPED = 4  # nothing, and the key is left out of the args


class Note(IntEnum):
    """What the scanner mended or left out."""

    QUOTE = 0
    BACKSLASH = 1
    CONTROL = 2
    SURROGATE = 3
    BARE_WORD = 4
    NO_VALUE = 5
    COMMA = 6
    NOT_AN_EVENT = 7
    NOT_A_NUMBER = 8
    OPEN_ARRAY = 9
    CUT_SHORT = 10
    TRAILING_TEXT = 11


class Field(NamedTuple):
    """A key of events, or of their args, that is wanted as a column."""

    key: str
    type: Type
    in_args: bool = False


class Strings(NamedTuple):
    """The buffers of an Arrow string array."""

    offsets: bytes
    text: Bytes


class Column(NamedTuple):
    values: Bytes  # 64-bit integers, with NO_VALUE for no number
    labels: Strings


@dataclass(frozen=True)
class Batch:
    rows: int
    columns: dict[Field, Column]  # only the fields that some row has
    args: Strings  # empty for none; an event's keys that are not fields are under "chrome"
    # A point for each number among a counter event's args.
    point_rows: Bytes
    point_keys: Column
    point_values: Strings
    members: Strings  # a JSON object for each top-level member other than the events
    notes: dict[Note, int]


class ScanError(Exception):
    """The input cannot be read past some point."""


class _Buffer(ctypes.Structure):
    _fields_ = (("data", c_void_p), ("size", c_size_t), ("capacity", c_size_t))

    def copy(self, copier: Copier) -> Bytes:
        return copier(self.data, self.size) if self.size else b""


class _Strings(ctypes.Structure):
    _fields_ = (("text", _Buffer), ("ends", _Buffer))

    def copy(self, copier: Copier) -> Strings:
        return Strings(bytes(4) + self.ends.copy(ctypes.string_at), self.text.copy(copier))


class _Column(ctypes.Structure):
    _fields_ = (("values", _Buffer), ("labels", _Strings), ("slots", _Buffer), ("latest", c_size_t))

    def copy(self, copier: Copier) -> Column:
        return Column(self.values.copy(copier), self.labels.copy(copier))


class _Batch(ctypes.Structure):
    _fields_ = (
        ("rows", c_size_t),
        ("columns", _Column * _MAX_FIELDS),
        ("args", _Strings),
        ("point_rows", _Buffer),
        ("point_keys", _Column),
        ("point_values", _Strings),
        ("members", _Strings),
        ("notes", c_int64 * len(Note)),
    )

    def copy(self, fields: Sequence[Field], copier: Copier) -> Batch:
        columns = zip(fields, self.columns, strict=False)
        return Batch(
            self.rows,
            {field: column.copy(copier) for field, column in columns if column.values.size},
            self.args.copy(copier),
            self.point_rows.copy(copier),
            self.point_keys.copy(copier),
            self.point_values.copy(copier),
            self.members.copy(copier),
            {note: self.notes[note] for note in Note if self.notes[note]},
        )


@cache
def _library() -> ctypes.CDLL:
    library = ctypes.CDLL(str(library_path("scanner")))
    signatures: tuple[tuple[Any, Any, list[Any]], ...] = (
        (library.scanner_new, c_void_p, [c_size_t]),
        (library.scanner_add_field, c_bool, [c_void_p, c_char_p, c_bool, c_int]),
        (library.scanner_scan, c_int, [c_void_p, c_char_p, c_size_t, c_bool]),
        (library.scanner_batch, POINTER(_Batch), [c_void_p]),
        (library.scanner_fault_offset, c_uint64, [c_void_p]),
        (library.scanner_fault_text, c_char_p, [c_void_p]),
        (library.scanner_free, None, [c_void_p]),
    )
    for function, result, arguments in signatures:
        function.restype, function.argtypes = result, arguments
    return library


def scan(
    pieces: Iterable[bytes], fields: Sequence[Field], batch_bytes: int, copier: Copier = ctypes.string_at
) -> Generator[Batch, None, None]:
    """Scan a trace that comes in pieces of any size. Each batch stands for about `batch_bytes` of it."""
    library, remaining = _library(), iter(pieces)
    if not (scanner := library.scanner_new(batch_bytes)):
        raise MemoryError
    try:
        for field in fields:
            if not library.scanner_add_field(scanner, field.key.encode(), field.in_args, field.type):
                raise ValueError(f"the scanner cannot take {field}")
        status = _HUNGRY
        piece: bytes | None = b""
        while status != _DONE:
            if piece is not None:
                piece = next(remaining, None) if status == _HUNGRY else b""
            status = library.scanner_scan(scanner, piece or b"", len(piece or b""), piece is None)
            if status in (_FULL, _DONE):
                yield library.scanner_batch(scanner).contents.copy(fields, copier)
            elif status != _HUNGRY:
                raise _failure(scanner, status)
    finally:
        library.scanner_free(scanner)


def _failure(scanner: int, status: int) -> Exception:
    if status == _NO_MEMORY:
        return MemoryError()
    offset, text = _library().scanner_fault_offset(scanner), _library().scanner_fault_text(scanner)
    excerpt = " ".join(text[:100].decode(errors="replace").split())
    return ScanError(f"{_FAULTS[status]}, in the item at byte {offset:,}: {excerpt!r}")
