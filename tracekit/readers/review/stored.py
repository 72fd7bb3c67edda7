"""Reads back the events of a part that was just written, and changes them."""

import dataclasses
import shutil
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from numpy.typing import NDArray

from tracekit.model.part import Diagnostic, Part
from tracekit.model.part_writer import ROW_GROUP_ROWS, PartWriter

Integers = NDArray[np.int64]
Mask = NDArray[np.bool_]
# Stands for NULL among integers.
NONE = -(2**62)
_TEXTS = ("kind", "name", "status", "category")


def batches(part: Part, table: str, columns: Sequence[str] | None = None) -> Iterator[pa.RecordBatch]:
    if table in part.info.tables:
        with part.file(table).open("rb") as file:
            texts = [name for name in _TEXTS if name in (columns or ())]
            yield from pq.ParquetFile(file, read_dictionary=texts).iter_batches(
                ROW_GROUP_ROWS, columns=columns, use_threads=False
            )


def integers(rows: pa.RecordBatch, column: str) -> Integers:
    return np.asarray(rows[column].cast(pa.int64()).fill_null(NONE))


def matches(rows: pa.RecordBatch, column: str, pattern: str, among: Mask | None = None) -> Mask:
    """Tries each distinct text once. With `among`, only those of these rows."""
    codes, texts = np.asarray(rows[column].indices.fill_null(-1)), rows[column].dictionary
    used = np.arange(len(texts)) if among is None else np.flatnonzero(np.bincount(codes[among] + 1)[1:])
    found = np.zeros(len(texts) + 1, bool)
    found[used] = pc.match_substring_regex(texts.take(used), pattern).to_numpy(zero_copy_only=False)
    return np.asarray(found.take(codes) if among is None else found.take(codes) & among)


def joined(pieces: Sequence[NDArray[Any]], width: int) -> Integers:
    """Tables of `width` rows, side by side."""
    return np.concatenate([np.empty((width, 0), np.int64), *pieces], axis=1)


def amend(part: Part, found: Sequence[Diagnostic], edit: Callable[[pa.RecordBatch], pa.Table] | None = None) -> None:
    """Add diagnostics, and with `edit` write the events again. Samples go too, since both decide the part's span."""
    info = dataclasses.replace(part.info, first_ns=None, last_ns=None)
    with PartWriter(part.folder / "amended", info) as writer:
        for table in ("diagnostics", "events", "samples") if edit else ("diagnostics",):
            for rows in batches(part, table):
                writer.write(table, edit(rows) if edit and table == "events" else rows)
        for each in found:
            writer.diagnose(each.severity, each.code, each.message, each.count)
    for table in info.tables:
        writer.part.file(table).replace(part.file(table))
    shutil.rmtree(writer.part.folder)
    part.info.tables |= info.tables
    if edit:
        part.info.first_ns, part.info.last_ns = info.first_ns, info.last_ns
