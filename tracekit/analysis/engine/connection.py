"""A DuckDB connection that creates each view, table and macro when a query first names it."""

import re
import tempfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial
from typing import Any

import duckdb
import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from tracekit.analysis.engine import memory, sql_files
from tracekit.analysis.engine.sql_files import SqlFile
from tracekit.analysis.engine.sql_text import literal
from tracekit.analysis.engine.stages import Stages

Parameters = Mapping[str, Any] | Sequence[Any] | None
Columns = dict[str, NDArray[Any]]

_BATCH_ROWS = 1 << 16
_ANY_NAME = re.compile(r"""(?:\b(report|internal|stored)"?\s*\.\s*"?)?(\w+)""")
# In our own SQL a bare word is usually a column, and a view comes after FROM or JOIN, outside quotes.
_OWN_NAME = re.compile(r"'[^']*'|\b(report|internal|stored)\.(\w+)|\b(?:FROM|JOIN) (\w+)\b(?!\.)")
# DuckDB's ways to list what exists, for which everything must.
_CATALOGS = ("show", "information_schema", "duckdb_views", "duckdb_columns", "sqlite_master", "show_tables")
# DuckDB underestimates the rows of a filtered scan, and would then run an ASOF join as a quadratic loop.
_SETUP = """
    SET enable_progress_bar = false; SET python_enable_replacements = false; SET enable_external_file_cache = false;
    SET GLOBAL asof_loop_join_threshold = 0;
    CREATE SCHEMA stored; CREATE SCHEMA internal; CREATE SCHEMA report; CREATE SCHEMA staged"""


class Engine:
    def __init__(self) -> None:
        self._spill = tempfile.TemporaryDirectory(prefix="tracekit-")
        config: dict[str, Any] = {"autoinstall_known_extensions": False, "autoload_known_extensions": False}
        self.connection = duckdb.connect(config=config | {"temp_directory": self._spill.name})
        self.connection.execute(_SETUP)
        self._memory_bytes = memory.allowed_bytes(self.connection)
        self._limit_memory(self._memory_bytes)
        # Each gives a query, which becomes a view, or a CREATE statement.
        self.definitions: dict[str, Callable[[], str | SqlFile]] = {}
        # What a file's `-- Without A or B:` may name. Each is asked once.
        self.conditions: dict[str, Callable[[], bool]] = {}
        # Each is given all that a query's files name after `-- Needs:`, before the query runs.
        self.providers: list[Callable[[set[str]], None]] = []
        self._created: dict[str, SqlFile] = {}
        self._answers: dict[str, bool] = {}
        self._stages = Stages(self.connection)

    def close(self) -> None:
        self.connection.close()
        self._spill.cleanup()

    def load(self, folder: str, schema: str = "internal") -> None:
        """Define each .sql file in a folder under its own name."""
        self.definitions |= {f"{schema}.{n}": partial(sql_files.read, folder, n) for n in sql_files.names(folder)}

    def has(self, condition: str) -> bool:
        if condition not in self._answers:
            self._answers[condition] = self.conditions[condition]()
        return self._answers[condition]

    def sql(self, query: str, params: Parameters = None) -> duckdb.DuckDBPyRelation:
        self.prepare(query)
        return self.connection.sql(query, params=params)

    def rows(self, query: str) -> list[tuple[Any, ...]]:
        """As `sql(query).fetchall()`, which would bind the query twice."""
        self.prepare(query)
        return self.connection.execute(query).fetchall()

    def table(self, query: str, needs: Sequence[str] = ()) -> pa.Table:
        """The result of one of our own queries. `sql(query).to_arrow_table()` would bind it twice."""
        return self.table_and_needs(query, needs)[0]

    def table_and_needs(self, query: str, own_needs: Sequence[str] = ()) -> tuple[pa.Table, set[str]]:
        """With all that the query's files name after `-- Needs:`."""
        needs = self._make_ready(names_in(query), own_needs)
        return self.connection.sql(f"CALL query({literal(query)})").to_arrow_table(), needs

    def batches(self, query: str) -> Iterator[Columns]:
        """The result of one of our own queries, some rows at a time. Other queries may run meanwhile."""
        self._make_ready(names_in(query))
        with self.connection.cursor() as cursor:
            cursor.execute("SET enable_progress_bar = false")
            try:
                for batch in cursor.sql(query).to_arrow_reader(_BATCH_ROWS):
                    yield {name: batch[name].to_numpy(zero_copy_only=False) for name in batch.column_names}
            except OSError as error:
                # Once a result streams, DuckDB's errors arrive through Arrow.
                if str(error).startswith("Out of Memory"):
                    raise duckdb.OutOfMemoryException(str(error)) from error
                raise

    def columns(self, query: str, most_rows: int) -> Columns:
        """The whole of `batches`, or no columns if there are no rows. Room that stays unused takes no memory."""
        columns: Columns = {}
        count = 0
        for batch in self.batches(query):
            columns = columns or {name: np.empty(most_rows, values.dtype) for name, values in batch.items()}
            for name, values in batch.items():
                columns[name][count : count + len(values)] = values
            count += len(values)
        return {name: values[:count] for name, values in columns.items()}

    def insert(self, table: str, rows: pa.Table, query: str = "FROM new_rows") -> None:
        """Add the rows, or what one of our own queries makes of them."""
        self._create([table, *names_in(query)], {})
        statement = f"INSERT INTO {table} BY NAME {query}"
        self.connection.register("new_rows", rows).execute(statement).unregister("new_rows")

    def prepare(self, query: str) -> None:
        """Create all that `query` may use. A word that only looks like a view's name costs time, nothing else."""
        names = [f"{schema or 'main'}.{name}" for schema, name in _ANY_NAME.findall(query.lower())]
        self._make_ready(names)
        if any(f"main.{catalog}" in names for catalog in _CATALOGS):
            self._create(list(self.definitions), {})

    @contextmanager
    def with_memory_limit(self, wanted_bytes: int) -> Iterator[None]:
        """Spill to disk early, where DuckDB would take most of the machine."""
        self._limit_memory(wanted_bytes)
        try:
            yield
        finally:
            self._limit_memory(self._memory_bytes)

    @contextmanager
    def with_variables(self, **values: object) -> Iterator[None]:
        """Set what `getvariable` gives, within the block alone. Staged views are computed afresh for it."""
        try:
            for name, value in values.items():
                self.connection.execute(f"SET VARIABLE {name} = {literal(value)}")
            with self._stages.apart():
                yield
        finally:
            for name in values:
                self.connection.execute(f"RESET VARIABLE {name}")

    def _limit_memory(self, wanted_bytes: int) -> None:
        self.connection.execute(f"SET memory_limit = '{min(wanted_bytes, self._memory_bytes)}B'")

    def provide(self, needs: set[str]) -> None:
        for provide in self.providers if needs else ():
            provide(needs)

    def _make_ready(self, names: list[str], own_needs: Sequence[str] = ()) -> set[str]:
        """Create these and meet their needs, which it gives."""
        used: dict[str, SqlFile] = {}
        self._create(names, used)
        needs = {*own_needs, *(need for file in used.values() for need in file.needs)}
        self.provide(needs)
        for name, file in used.items():
            if "Staged" in file.fields:
                self._stages.store(name, file.query)
        return needs

    def _create(self, names: list[str], used: dict[str, SqlFile]) -> None:
        """Create these, and add them to `used`, each after what it names."""
        for name in names:
            if name in self.definitions and name not in used:
                file = used[name] = self._created.get(name) or self._chosen(self.definitions[name]())
                self._create(names_in(file.query), used)
                used[name] = used.pop(name)
                if name not in self._created:
                    # Without deferring, each view would bind all those beneath it, only for the query to do so again.
                    view = "" if file.query.startswith("CREATE ") else f"CREATE VIEW {name} WITH (defer_binding) AS "
                    self.connection.execute(view + file.query)
                    self._created[name] = file

    def _chosen(self, definition: str | SqlFile) -> SqlFile:
        if isinstance(definition, str):
            return SqlFile(definition.strip())
        if definition.stand_in and not any(map(self.has, definition.conditions)):
            return SqlFile(definition.stand_in)
        return definition


def names_in(own_query: str) -> list[str]:
    return [f"{schema or 'main'}.{name or view}" for schema, name, view in _OWN_NAME.findall(own_query)]
