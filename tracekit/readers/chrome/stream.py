"""A file's bytes as scanned batches, with a diagnostic for each repair."""

import codecs
import ctypes
from collections import deque
from collections.abc import Generator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from typing import BinaryIO, TypeVar

import pyarrow as pa
import webencodings

from tracekit.model.part import Severity
from tracekit.model.part_writer import PartWriter
from tracekit.native import scanner
from tracekit.native.scanner import Field, Note
from tracekit.readers.chrome.batch import Batch
from tracekit.readers.source import Source

BATCH_BYTES = 16 << 20
_PIECE_BYTES = 1 << 20
_AHEAD = 3
_Item = TypeVar("_Item")

# No valid text decodes to half a surrogate pair, so this counts bad bytes apart from the file's own U+FFFD.
_BAD = "\ud800"
codecs.register_error("tracekit-mark", lambda error: (_BAD, error.end))

_NOTES: dict[Note, tuple[Severity, str, str]] = {
    Note.QUOTE: ("warning", "unescaped_quotes", "strings hold quotes that are not escaped; they are kept as text"),
    Note.BACKSLASH: ("warning", "invalid_escapes", "strings hold invalid escapes; their backslashes stay as typed"),
    Note.CONTROL: ("warning", "control_characters", "strings hold raw control characters; they are kept"),
    Note.SURROGATE: ("warning", "lone_surrogates", "escapes stand for half a character; each became U+FFFD"),
    Note.BARE_WORD: ("warning", "bare_words", "values such as NaN or 0x1f are not JSON; they are kept as strings"),
    Note.NO_VALUE: ("warning", "missing_values", "values are missing; each became null"),
    Note.COMMA: ("warning", "misplaced_commas", "commas are missing or stray; the items around them are kept"),
    Note.NOT_AN_EVENT: ("warning", "not_events", "items among the events are not objects; they are left out"),
    Note.NOT_A_NUMBER: ("warning", "bad_counter_values", "counter values are not numbers, and give no sample"),
    Note.OPEN_ARRAY: ("info", "open_array", "the list of events is not closed, which the format allows"),
    Note.CUT_SHORT: ("warning", "cut_short", "the file stops early; its whole events are kept"),
    Note.TRAILING_TEXT: ("warning", "trailing_text", "text follows the end of the trace; it is not read"),
}


def head(source: Source) -> str:
    return str(webencodings.decode(source.head, "utf-8")[0])


def batches(source: Source, fields: Sequence[Field], part: PartWriter) -> Generator[Batch, None, None]:
    """While the caller works on one batch, a thread scans the next, and another reads ahead of that."""
    with (
        source.open() as file,
        closing(_ahead(_utf8(file, part))) as pieces,
        closing(_ahead(scanner.scan(pieces, fields, BATCH_BYTES, _copy_to_arrow))) as scanned,
    ):
        try:
            for batch in scanned:
                for note, count in batch.notes.items():
                    part.diagnose(*_NOTES[note], count)
                yield Batch(batch)
        except scanner.ScanError as error:
            hint = "mend or remove that item; formats/chrome.md lists the limits"
            raise source.error(str(error), hint) from None


def _copy_to_arrow(address: int, size: int) -> memoryview:
    """Unlike a copy to `bytes`, this lets other threads run, and uses the pages of earlier batches again."""
    buffer = pa.allocate_buffer(size)
    ctypes.memmove(buffer.address, address, size)
    return memoryview(buffer)


def _ahead(items: Generator[_Item, None, None]) -> Generator[_Item, None, None]:
    """The same items, made on another thread while earlier ones are in use."""
    with closing(items), ThreadPoolExecutor(1) as thread:
        coming = deque(thread.submit(next, items, None) for _ in range(_AHEAD))
        while (item := coming.popleft().result()) is not None:
            coming.append(thread.submit(next, items, None))
            yield item


def _utf8(file: BinaryIO, part: PartWriter) -> Generator[bytes, None, None]:
    decoder, between_characters = webencodings.IncrementalDecoder("utf-8", "tracekit-mark"), False
    while piece := file.read(_PIECE_BYTES):
        yield piece if between_characters and piece.isascii() else _mended(decoder.decode(piece), part)
        between_characters = decoder.encoding is webencodings.UTF8 and piece[-1:].isascii()
    yield _mended(decoder.decode(b"", final=True), part)


def _mended(text: str, part: PartWriter) -> bytes:
    part.diagnose("warning", "invalid_bytes", "bytes are not valid text; each became U+FFFD", text.count(_BAD))
    return text.replace(_BAD, "\ufffd").encode()
