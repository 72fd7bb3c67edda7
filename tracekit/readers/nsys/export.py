"""An export, opened read-only: small tables as Python rows, and large ones as Arrow batches."""

import json
import sqlite3
from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

import adbc_driver_manager
import adbc_driver_sqlite.dbapi
import pyarrow as pa
import pyarrow.compute as pc

from tracekit import progress
from tracekit.readers.source import Source

BATCH_ROWS = 61_440
_HINT = "copy it again, or export it again with `nsys export --type sqlite REPORT.nsys-rep`"


@contextmanager
def opened(source: Source, path: Path) -> Iterator["Export"]:
    # An immutable database gets no lock, journal or other file beside it.
    uri = f"{path.resolve().as_uri()}?mode=ro&immutable=1"
    try:
        with closing(sqlite3.connect(uri, uri=True)) as connection:
            connection.text_factory = lambda text: text.decode(errors="replace")
            yield Export(source, uri, connection)
    except (sqlite3.Error, adbc_driver_manager.Error, pa.ArrowInvalid) as error:
        raise source.error(f"the Nsight Systems export is damaged or cut short ({error})", _HINT) from error


class Export:
    """Tables exist only if they have rows, and columns come and go with the version, so both are looked up by name."""

    def __init__(self, source: Source, uri: str, connection: sqlite3.Connection) -> None:
        self._source, self._uri, self._connection = source, uri, connection
        self._tables = {name for (name,) in connection.execute("SELECT name FROM sqlite_master WHERE type = 'table'")}

    def rows(self, table: str, columns: Mapping[str, type], where: str = "true") -> list[Any]:
        """A small table's rows. A cell that is absent or not of its column's type is None."""
        if table not in self._tables:
            return []
        present, kinds = self._columns(table), {int: "integer", str: "text"}
        cells = [
            f"CASE WHEN typeof([{name}]) = '{kinds[kind]}' THEN [{name}] END" if name in present else "NULL"
            for name, kind in columns.items()
        ]
        return self._connection.execute(f"SELECT {', '.join(cells)} FROM {table} WHERE {where}").fetchall()

    def strings(self, ids: list[int]) -> dict[int, str]:
        wanted = f"id IN (SELECT value FROM json_each('{json.dumps(ids)}'))"
        return dict(self.rows("StringIds", {"id": int, "value": str}, wanted))

    def batches(self, table: str, required: str, optional: str = "", text: str = "") -> Iterator[pa.RecordBatch]:
        """The integer columns named in `required` and `optional`, and the column `text` as bytes."""
        if table not in self._tables:
            return
        present, integers = self._columns(table), [*required.split(), *optional.split()]
        if lacking := [name for name in required.split() if name not in present]:
            raise self._source.error(f"{table} has no column {lacking[0]}", _HINT)
        cells = [f"[{name}]" if name in present else f"NULL AS [{name}]" for name in integers]
        if text:
            # The driver takes a column's type from its first rows, so they may not all be NULL.
            cells.append(f"CAST(coalesce({text if text in present else 'NULL'}, '') AS TEXT) AS {text}")
        schema = pa.schema(dict.fromkeys(integers, pa.int64()) | dict.fromkeys(text.split(), pa.binary()))
        (total,) = self._connection.execute(f"SELECT max(rowid) FROM {table}").fetchone()
        with progress.task(f"Reading {table} of {self._source.name}", total) as advance:
            for batch in self._stream(f"SELECT {', '.join(cells)} FROM {table}"):
                if empty := [name for name in required.split() if batch[name].null_count]:
                    raise self._source.error(f"{table} has rows with no {empty[0]}", _HINT)
                yield batch.cast(schema)
                advance(len(batch))

    def names(self, ids: pa.Array) -> pa.DictionaryArray:
        """The texts that a column of string ids stands for."""
        encoded = pc.dictionary_encode(ids.fill_null(-1))
        distinct = encoded.dictionary.to_pylist()
        found = self.strings(distinct)
        texts = pa.array([found.get(each) for each in distinct], pa.string())
        return texts.fill_null("(unnamed)").dictionary_encode().take(encoded.indices)

    def _columns(self, table: str) -> set[str]:
        return {row[1] for row in self._connection.execute(f"PRAGMA table_info({table})")}

    def _stream(self, query: str) -> Iterator[pa.RecordBatch]:
        """SQLite is the slowest stage, so it fetches the next batch while the caller works on this one."""
        with adbc_driver_sqlite.dbapi.connect(self._uri, autocommit=True) as connection, connection.cursor() as cursor:
            cursor.adbc_statement.set_options(**{"adbc.sqlite.query.batch_rows": str(BATCH_ROWS)})
            cursor.execute(query)
            batches = iter(cursor.fetch_record_batch())
            with ThreadPoolExecutor(1) as thread:
                ahead = thread.submit(self._next, batches)
                while (batch := ahead.result()) is not None:
                    ahead = thread.submit(self._next, batches)
                    if len(batch):
                        yield batch

    @staticmethod
    def _next(batches: Iterator[pa.RecordBatch]) -> pa.RecordBatch | None:
        try:
            return next(batches, None)
        except OSError as error:
            raise sqlite3.DatabaseError(error) from error
