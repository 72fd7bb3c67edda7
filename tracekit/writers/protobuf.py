"""Protobuf's wire format, for one message or for a column of messages at once.

A message is a list of pieces to be laid end to end. A piece is bytes that are the same in every row, a byte
matrix with a row per message, or an Arrow binary array in which NULL is empty.
"""

from itertools import groupby
from typing import Any, TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

Column: TypeAlias = NDArray[Any]
Pieces: TypeAlias = list[Any]

_VARINT, _FIXED64, _DELIMITED = 0, 1, 2


def integer(field: int, value: int | Column | None) -> Pieces:
    """A varint field that is not negative."""
    return [] if value is None else [_tag(field, _VARINT), _varint(value)]


def fixed64(field: int, values: Column) -> Pieces:
    """A double or fixed64 field, from numbers of 8 bytes."""
    little_endian = np.ascontiguousarray(values, values.dtype.newbyteorder("<"))
    return [_tag(field, _FIXED64), little_endian.view(np.uint8).reshape(-1, 8)]


def text(field: int, value: str | pa.Array | None) -> Pieces:
    if value is None:
        return []
    return message(field, [value.encode() if isinstance(value, str) else value.cast(pa.large_binary())])


def message(field: int, *fields: Pieces) -> Pieces:
    pieces = [piece for pieces in fields for piece in pieces]
    return [_tag(field, _DELIMITED), _varint(sum(map(_size, pieces))), *pieces]


def where(present: Column, pieces: Pieces) -> Pieces:
    """Keep `pieces` only in the rows where `present` is true."""
    if present.all():
        return pieces
    if not present.any():
        return []
    valid = pa.py_buffer(np.packbits(present, bitorder="little"))
    return [_masked(column, valid) for column in _columns(pieces, len(present))]


def repeated(pieces: Pieces, bounds: Column) -> Pieces:
    """Gather rows bounds[i] to bounds[i + 1] of `pieces` into row i."""
    if not bounds[-1]:
        return []
    rows = _rows(pieces)
    return [_binary(_offsets(rows)[bounds], rows.buffers()[2])]


def encode(pieces: Pieces) -> bytes | memoryview:
    """Every row, one after another."""
    if all(isinstance(piece, bytes) for piece in pieces):
        return b"".join(pieces)
    return contents(_rows(pieces))


def contents(rows: pa.Array) -> memoryview:
    """The values of a large string or binary array without NULLs, end to end and not copied."""
    offsets = _offsets(rows)
    return memoryview(rows.buffers()[2])[offsets[0] : offsets[-1]]


def _tag(field: int, wire_type: int) -> Any:
    return _varint(field << 3 | wire_type)


def _varint(value: int | Column) -> Any:
    """Protobuf lets a varint be padded, so a column of them is a matrix as wide as the widest."""
    if isinstance(value, int):
        shifts = range(0, max(value.bit_length(), 1), 7)
        return bytes(value >> shift & 127 | (128 if shift != shifts[-1] else 0) for shift in shifts)
    shifts = range(0, max(int(value.max()).bit_length(), 1), 7)
    matrix = np.empty((len(shifts), len(value)), np.uint8)
    for row, shift in zip(matrix, shifts, strict=True):
        np.right_shift(value, shift, out=row, casting="unsafe")
    matrix[:-1] |= 128
    return matrix.T


def _size(piece: Any) -> Any:
    if isinstance(piece, bytes):
        return len(piece)
    if isinstance(piece, np.ndarray):
        return piece.shape[1]
    return pc.binary_length(piece).fill_null(0).to_numpy()


def _rows(pieces: Pieces) -> pa.Array:
    columns = _columns(pieces, next(len(piece) for piece in pieces if not isinstance(piece, bytes)))
    if len(columns) == 1 and not columns[0].null_count:
        return columns[0]
    return pc.binary_join_element_wise(*columns, pa.scalar(b"", pa.large_binary()), null_handling="replace")


def _columns(pieces: Pieces, count: int) -> list[pa.Array]:
    """`pieces` as binary arrays, with each run of fixed width made into one."""
    columns = []
    for varying, group in groupby(pieces, lambda piece: isinstance(piece, pa.Array)):
        run = list(group)
        columns += run if varying else [_fixed_width(run, count)]
    return columns


def _fixed_width(pieces: Pieces, count: int) -> pa.Array:
    constants = b"".join(piece if isinstance(piece, bytes) else bytes(piece.shape[1]) for piece in pieces)
    matrix = np.tile(np.frombuffer(constants, np.uint8), (count, 1))
    at = 0
    for piece in pieces:
        if not isinstance(piece, bytes):
            for byte in range(piece.shape[1]):  # numpy copies a long column faster than many short rows
                matrix[:, at + byte] = piece[:, byte]
        at += _size(piece)
    return _binary(np.arange(count + 1, dtype=np.int64) * at, pa.py_buffer(matrix))


def _binary(offsets: Column, data: pa.Buffer) -> pa.Array:
    return pa.Array.from_buffers(pa.large_binary(), len(offsets) - 1, [None, pa.py_buffer(offsets), data])


def _masked(column: pa.Array, valid: pa.Buffer) -> pa.Array:
    offsets = pa.py_buffer(_offsets(column))
    return pa.Array.from_buffers(column.type, len(column), [valid, offsets, column.buffers()[2]])


def _offsets(rows: pa.Array) -> Column:
    return np.frombuffer(rows.buffers()[1], np.int64, len(rows) + 1, rows.offset * 8)
