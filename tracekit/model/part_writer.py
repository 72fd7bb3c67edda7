"""Streams Arrow batches into one part's Parquet files."""

from collections import defaultdict
from collections.abc import Hashable
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from typing import Any, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from tracekit.model.arrays import with_columns
from tracekit.model.masking import MASKED, mask_rows
from tracekit.model.part import Part, PartInfo, Severity, mask_info
from tracekit.model.schema import DECLARATIONS, LABEL, SHAPE, TABLES, conform

ROW_GROUP_ROWS = 122_880
_BUFFER_BYTES = 32 << 20
_MANY_BATCHES = 32
# Arrow encodes 1,024 at a time by default, which is a tenth slower.
_ENCODED_ROWS = 16_384
_REPEATING = {"track", "device", "pid", "bytes", "registers", "local_memory_bytes", "private_memory_bytes", *SHAPE}

# Longer than this, a duration is the distance from a missing timestamp to a real one.
_LONGEST_NS = 30 * 86_400 * 10**9


class PartWriter:
    """What a reader fills. `info` may change until the `with` block ends, and `part` is whole after that."""

    def __init__(self, folder: Path, info: PartInfo) -> None:
        folder.mkdir()
        self.info = info
        self.part = Part(folder, info)
        self.described_counters: set[str] = set()
        self._rows: dict[str, list[dict[str, Any]]] = defaultdict(list)
        self._batches: dict[str, list[pa.Table]] = defaultdict(list)
        self._waiting_rows: dict[str, int] = defaultdict(int)
        self._waiting_bytes: dict[str, int] = defaultdict(int)
        self._files: dict[str, pq.ParquetWriter] = {}
        self._diagnostics: dict[tuple[Severity, str, str], int] = defaultdict(int)
        self._ids: dict[str, dict[Hashable, int]] = defaultdict(dict)
        self._numbered: dict[str, int] = defaultdict(int)
        # Compression overlaps with reading. One write is in flight at most, which bounds memory.
        self._thread = ThreadPoolExecutor(1)
        self._writing: Future[None] | None = None

    def write(self, table: str, rows: pa.Table | pa.RecordBatch, added: pa.Table | None = None) -> None:
        """Append rows that have any of the table's columns. Events with no `id` column are numbered in order.

        `added` holds other writers' columns for the same rows, which are stored as they are.
        """
        if not len(rows):
            return
        if table == "events" and "id" not in rows.column_names:
            rows = rows.append_column("id", self.new_ids(table, len(rows)))
        rows = conform(table, rows)
        if table == "events":
            rows = self._check_waits(self._check_times(rows))
        elif table == "samples":
            self._extend(rows["start_ns"], rows["end_ns"])
        if added is not None:
            for field, column in zip(added.schema, added.columns, strict=True):
                rows = rows.append_column(field, column)
        self._batches[table].append(rows)
        self._waiting_rows[table] += len(rows)
        self._waiting_bytes[table] += rows.get_total_buffer_size()
        full = table != "samples" and self._waiting_rows[table] >= ROW_GROUP_ROWS
        if full or self._waiting_bytes[table] >= _BUFFER_BYTES:
            self._flush(table)

    def add(self, table: str, **row: Any) -> None:
        """Append one row to a small table, such as `tracks`, `devices` or `counters`."""
        if unknown := row.keys() - set(TABLES[table].names):
            raise ValueError(f"{table} has no column {sorted(unknown)}")
        self._rows[table].append(row)

    def id_of(self, table: str, key: Hashable = None, /, **row: Any) -> int:
        """The id of a row of a small table, which is added when it is first met. `key` tells equal rows apart."""
        known, identity = self._ids[table], (key, *row.items())
        if identity not in known:
            known[identity] = len(known)
            self.add(table, id=known[identity], **row)
        return known[identity]

    def new_ids(self, table: str, count: int) -> pa.Array:
        """For the next rows of a large table."""
        self._numbered[table] += count
        return pa.array(np.arange(self._numbered[table] - count, self._numbered[table]))

    def diagnose(self, severity: Severity, code: str, message: str, count: int = 1) -> None:
        """Note a repair, drop or lack. Equal notes add up, and a count of 0 notes nothing."""
        if count:
            self._diagnostics[severity, code, message] += count

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        try:
            if error is None:
                self._drain()
        finally:
            self._thread.shutdown()
            for file in self._files.values():
                file.close()
        self.info.tables = {table: self.part.file(table).stat().st_size for table in TABLES if table in self._files}

    def _drain(self) -> None:
        mask_info(self.info)
        for (severity, code, message), count in self._diagnostics.items():
            self.add("diagnostics", severity=severity, code=code, count=count, message=message)
        for table, rows in self._rows.items():
            self.write(table, pa.Table.from_pylist(rows, TABLES[table]))
        for table in list(self._batches):
            self._flush(table)
        self._wait()

    def _check_times(self, events: pa.Table) -> pa.Table:
        duration, status = events["duration_ns"], events["status"]
        impossible = pc.and_(pc.or_(pc.less(duration, 0), pc.greater(duration, _LONGEST_NS)), status.is_null())
        if count := pc.sum(impossible).as_py():
            message = "events end before they start or last over 30 days; they are kept, with no duration"
            self.diagnose("warning", "impossible_times", message, count)
            status = pc.if_else(impossible.fill_null(False), "impossible", status.cast(pa.string())).cast(LABEL)
            events = with_columns(events, status=status)
        start = events["start_ns"]
        if status.null_count < len(status):
            possible = pc.not_equal(status.cast(pa.string()), "impossible").fill_null(True)
            start, duration = start.filter(possible), duration.filter(possible)
        self._extend(start, pc.add(start, duration.fill_null(0)))
        return events

    def _check_waits(self, events: pa.Table) -> pa.Table:
        for name in ("queued_ns", "submitted_ns"):
            if events[name].null_count == len(events):
                continue
            # As floats, whose difference cannot overflow.
            start, earlier = (events[column].cast(pa.float64(), safe=False) for column in ("start_ns", name))
            wild = pc.greater(pc.abs(pc.subtract(start, earlier)), _LONGEST_NS)
            wild = pc.and_(wild, events["status"].is_null()).fill_null(False)
            if count := pc.sum(wild).as_py():
                message = "times of queueing or submitting lie over 30 days from the start, and are left out"
                self.diagnose("warning", "impossible_times", message, count)
                events = with_columns(events, **{name: pc.if_else(wild, None, events[name])})
        return events

    def _extend(self, starts: pa.ChunkedArray, ends: pa.ChunkedArray) -> None:
        first, last, info = pc.min(starts).as_py(), pc.max(ends).as_py(), self.info
        if first is not None and last is not None:
            info.first_ns = first if info.first_ns is None else min(first, info.first_ns)
            info.last_ns = last if info.last_ns is None else max(last, info.last_ns)

    def _flush(self, table: str) -> None:
        batches = self._batches.pop(table)
        self._waiting_rows[table] = self._waiting_bytes[table] = 0
        self._wait()
        self._writing = self._thread.submit(self._store, table, batches)

    def _wait(self) -> None:
        if self._writing:
            self._writing.result()

    def _store(self, table: str, batches: list[pa.Table]) -> None:
        # Parquet gives up on a dictionary that changes within a row group.
        rows = pa.concat_tables(batches).unify_dictionaries()
        # Masking and writing go through the whole dictionary again for each batch.
        rows = mask_rows(table, rows.combine_chunks() if len(batches) > _MANY_BATCHES else rows).unify_dictionaries()
        if table == "samples":
            # With each counter's rows together, a query for one counter skips the others' row groups.
            rows = rows.take(pc.sort_indices(rows["counter"].combine_chunks().indices))
        if table not in self._files:
            self._files[table] = _open(self.part.file(table), table, rows.schema)
        groups = max(1, len(rows) // ROW_GROUP_ROWS)
        self._files[table].write_table(rows, row_group_size=-(-len(rows) // groups))


def _open(path: Path, table: str, with_added: pa.Schema) -> pq.ParquetWriter:
    schema, rising = TABLES[table], {"id", "correlation", *DECLARATIONS[table].times}
    writer = pq.ParquetWriter(
        path,
        with_added,
        compression="zstd",
        write_batch_size=_ENCODED_ROWS,
        use_dictionary=[field.name for field in schema if field.type == LABEL or field.name in _REPEATING],
        column_encoding={name: "DELTA_BINARY_PACKED" for name in schema.names if name in rising},
        write_statistics=[name for name in schema.names if name not in ("args", "name")],
        # Parquet alone does not keep every type that another writer may use.
        store_schema=len(with_added) > len(schema),
    )
    writer.add_key_value_metadata({MASKED: "1"})
    return writer
