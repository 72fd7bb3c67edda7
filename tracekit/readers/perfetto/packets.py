"""The little of a trace that is read without trace_processor. Field numbers are those of perfetto_trace.proto."""

import io
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import IO, Any

from google.protobuf.empty_pb2 import Empty
from google.protobuf.message import DecodeError
from google.protobuf.unknown_fields import UnknownFieldSet

from tracekit.readers.source import Source

_VARINT, _DELIMITED = 0, 2
# A packet's uid, timestamp and sequence, and its ftrace events, clock snapshot and track descriptor.
_TELLING = {(3, _VARINT), (8, _VARINT), (10, _VARINT), (1, _DELIMITED), (6, _DELIMITED), (60, _DELIMITED)}
_IGNORED, _MARK = 900, b'{"tracekit":'
_MAX_PACKET_BYTES = 1 << 28
_MAX_CHECKED_BYTES = 1 << 30


def is_trace(head: bytes) -> bool:
    # XPlane and others also repeat a message in field 1. Theirs starts with a number, which no packet does.
    found = [{(field.field_number, field.wire_type) for field in packet} for packet in _first(io.BytesIO(head), 8)]
    return any(fields & _TELLING for fields in found) and not any((1, _VARINT) in fields for fields in found)


def description(source: Source) -> bytes | None:
    """The JSON with which our own export describes its tracks."""
    with source.open() as content:
        for packet in _first(content, 2):
            for field in packet:
                if (field.field_number, field.wire_type) == (_IGNORED, _DELIMITED):
                    texts = (inner.data for inner in _fields(field.data) or () if inner.wire_type == _DELIMITED)
                    return next((text for text in texts if text.startswith(_MARK)), None)
    return None


def ends_inside_packet(path: Path) -> bool:
    """trace_processor drops half a packet silently. A large file is not checked, since that takes it into memory."""
    return path.stat().st_size <= _MAX_CHECKED_BYTES and _parsed(path.read_bytes()) is None


def _first(content: IO[bytes], count: int) -> list[Any]:
    return list(islice(_packets(content), count))


def _packets(content: IO[bytes]) -> Iterator[Any]:
    while content.read(1) == b"\n":
        size = _varint(content)
        if size > _MAX_PACKET_BYTES or len(packet := content.read(size)) < size or (fields := _fields(packet)) is None:
            return
        yield fields


def _varint(content: IO[bytes]) -> int:
    value = 0
    for shift in range(0, 70, 7):
        byte = int.from_bytes(content.read(1))
        value |= (byte & 0x7F) << shift
        if byte < 0x80:
            break
    return value


def _fields(message: bytes) -> Any:
    return None if (parsed := _parsed(message)) is None else UnknownFieldSet(parsed)


def _parsed(message: bytes) -> Any:
    try:
        return Empty.FromString(message)
    except DecodeError:
        return None
