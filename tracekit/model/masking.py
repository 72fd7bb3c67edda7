"""Masks secrets in a recording's tables: as they are written, and in a copy of a file that was written without that."""

import os
from itertools import accumulate
from pathlib import Path

import pyarrow as pa

from tracekit.model import secrets
from tracekit.model.schema import DECLARATIONS
from tracekit.native import alike

# A key in the footer of a Parquet file that needs no further search.
MASKED = "tracekit.masked"
_FOOTER_END_BYTES = 4096
# Python masks this much text in the time that Arrow takes to compile its pattern.
_FEW_BYTES = 2048


def mask_rows(table: str, rows: pa.Table) -> pa.Table:
    """`rows` itself, if they hold no secret."""
    for name in set(DECLARATIONS[table].texts) & set(rows.column_names):
        if (column := _masked(rows[name], is_json=name == "args")) is not None:
            place = rows.schema.get_field_index(name)
            rows = rows.set_column(place, rows.field(place), column)
    return rows


def _masked(column: pa.ChunkedArray, is_json: bool) -> pa.ChunkedArray | None:
    """Arrow finds the few texts that may hold a secret, and only those reach Python."""
    import pyarrow.compute as pc

    is_label = pa.types.is_dictionary(column.type)
    kind = column.type.value_type if is_label else column.type
    if column.null_count == len(column) or not (pa.types.is_string(kind) or pa.types.is_large_string(kind)):
        return None
    texts = pa.chunked_array([chunk.dictionary for chunk in column.chunks]) if is_label else column
    if texts.nbytes > _FEW_BYTES:
        texts = _with_hint(texts)
    suspects = texts.drop_null().unique().to_pylist()
    mask = secrets.mask_json if is_json else secrets.mask_text
    changes = {text: masked for text in suspects if (masked := mask(text)) != text}
    if not changes:
        return None
    plain = column.cast(kind)
    replaced = pa.array(changes.values(), kind).take(pc.index_in(plain, pa.array(changes, kind)))
    return pc.coalesce(replaced, plain).cast(column.type)


def _with_hint(texts: pa.ChunkedArray) -> pa.ChunkedArray:
    """Of texts that differ only in their digits, one is searched. Arrow compiles the pattern anew for each chunk."""
    import pyarrow.compute as pc

    chunks = [chunk.cast(pa.string()) for chunk in texts.chunks if len(chunk)]
    examples, groups = zip(*map(_group_alike, chunks), strict=True)
    hinted = pc.match_substring_regex(pa.concat_arrays(examples), secrets.HINT, ignore_case=True)
    starts = accumulate(map(len, examples), initial=0)
    found = [
        chunk.filter(own.take(group))
        for chunk, example, group, start in zip(chunks, examples, groups, starts, strict=False)
        if (own := hinted.slice(start, len(example))).true_count
    ]
    return pa.chunked_array(found, pa.string())


def _group_alike(texts: pa.Array) -> tuple[pa.Array, pa.Array]:
    """A text of each group, and each text's group."""
    _, offsets, text = texts.buffers()
    groups, firsts = (pa.allocate_buffer(4 * len(texts)) for _ in range(2))
    count = alike.group(text.address, offsets.address + 4 * texts.offset, len(texts), groups.address, firsts.address)
    # Bytes can lie under a NULL, which may then be the first of a group.
    without_nulls = pa.Array.from_buffers(texts.type, len(texts), [None, offsets, text], offset=texts.offset)
    examples = without_nulls.take(pa.Array.from_buffers(pa.int32(), count, [None, firsts]))
    return examples, pa.Array.from_buffers(pa.int32(), len(texts), [None, groups])


def holds_secrets(table: str, path: Path) -> bool:
    if table not in DECLARATIONS or not DECLARATIONS[table].texts:
        return False
    with path.open("rb") as file:
        file.seek(max(0, file.seek(0, os.SEEK_END) - _FOOTER_END_BYTES))
        if MASKED.encode() in file.read():
            return False
        import pyarrow.parquet as pq

        names = [name for name in DECLARATIONS[table].texts if name in pq.read_schema(file).names]
        batches = pq.ParquetFile(file, read_dictionary={"name"} & set(names)).iter_batches(columns=names)
        return any(mask_rows(table, rows) is not rows for rows in map(pa.table, batches))


def copy_masked(table: str, source: Path, target: Path) -> None:
    import pyarrow.parquet as pq

    with source.open("rb") as old, target.open("wb") as new:
        file = pq.ParquetFile(old)
        with pq.ParquetWriter(new, file.schema_arrow, compression="zstd") as writer:
            for batch in file.iter_batches():
                writer.write_table(mask_rows(table, pa.table(batch)))
            writer.add_key_value_metadata({MASKED: "1"})
