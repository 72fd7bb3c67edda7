"""Runs trace_processor on a trace, and gives the results of queries as Arrow tables."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from http.client import HTTPException
from typing import Any

import pyarrow as pa
from perfetto.trace_processor import TraceProcessor, TraceProcessorConfig, TraceProcessorException

from tracekit.errors import MachineError
from tracekit.model.part_writer import PartWriter
from tracekit.model.schema import LONG, REAL, TEXT
from tracekit.readers.perfetto.packets import ends_inside_packet
from tracekit.readers.source import Source

_VARIABLE = "TRACEKIT_TRACE_PROCESSOR"
_REMEDY = (
    "download it with `curl -LO https://get.perfetto.dev/trace_processor && chmod +x trace_processor`, "
    f"then put it on PATH or set {_VARIABLE} to its path"
)
_PAGE_ROWS = 200_000
_TEXTS = {"name", "category", "args", "type", "unit", "process_name", "direction", "status", "grid", "block"}


class Trace:
    def __init__(self, processor: Any) -> None:
        self._processor = processor

    def table(self, query: str) -> pa.Table:
        """A column is a double if it is named `value`, text if _TEXTS has its name, and otherwise an integer."""
        result = self._processor.query(query)
        names = result.column_names
        kinds = [REAL if name == "value" else TEXT if name in _TEXTS else LONG for name in names]
        return pa.table([pa.array(result.cells[at :: len(names)], kind) for at, kind in enumerate(kinds)], names)

    def rows(self, query: str) -> list[dict[str, Any]]:
        return list(self.table(query).to_pylist())

    def number(self, query: str) -> int | None:
        return next(iter(self.table(query)[0].to_pylist()), None)

    def pages(self, table: str, columns: str, joins: str = "") -> Iterator[pa.Table]:
        """The rows of a table, which the columns and joins call `t`, a bounded number at a time."""
        for first in range(0, (self.number(f"SELECT max(id) FROM {table}") or 0) + 1, _PAGE_ROWS):
            among = f"t.id >= {first} AND t.id < {first + _PAGE_ROWS}"
            if page := self.table(f"SELECT {columns} FROM {table} t {joins} WHERE {among}"):
                yield page


def arguments(prefix: str, strict: bool) -> str:
    """SQL for the arguments of `t` as JSON, without `prefix` on their keys. If `strict`, only those that have it."""
    key = f"iif(key GLOB '{prefix}*', substr(key, {len(prefix) + 1}), key)"
    value = """iif(value_type = 'bool', iif(int_value, 'true', 'false'),
        json_quote(coalesce(int_value, real_value, string_value)))"""
    return f"""(SELECT '{{' || group_concat(json_quote({key}) || ':' || {value}) || '}}'
        FROM args a WHERE a.arg_set_id = t.arg_set_id {f"AND key GLOB '{prefix}*'" if strict else ""})"""


def flows(trace: Trace, track: str, condition: str = "true") -> Iterator[pa.Table]:
    """The flows from slice `a` to slice `b`. `track` is SQL for the track of slice `{0}`."""
    columns = f"{track.format('a')} AS from_track, a.ts AS from_ns, {track.format('b')} AS to_track, b.ts AS to_ns"
    joins = f"JOIN slice a ON a.id = t.slice_out JOIN slice b ON b.id = t.slice_in AND {condition}"
    for page in trace.pages("flow", columns, joins):
        yield page.append_column("to_next", pa.repeat(False, len(page)))


@contextmanager
def loaded(source: Source, part: PartWriter) -> Iterator[Trace]:
    with source.seekable_path() as path:
        if ends_inside_packet(path):
            message = "the trace is cut short or damaged inside a packet; the packets before it are kept"
            part.diagnose("warning", "cut_short", message)
        # Given no path, the package would download a binary.
        config = TraceProcessorConfig(bin_path=_binary(source))
        try:
            with path.open("rb") as file, TraceProcessor(trace=file, config=config) as processor:
                trace = Trace(processor)
                _note_losses(trace, part)
                yield trace
        except TraceProcessorException as error:
            if "failed to start" in str(error):
                raise MachineError(f"{config.bin_path} did not start: {str(error)[:600]}", _REMEDY) from None
            hint = "check that the file is whole, and try the newest trace_processor"
            raise source.error(f"trace_processor cannot read it: {str(error)[:600]}", hint) from None
        except (HTTPException, ConnectionError) as error:
            message = f"trace_processor stopped while it read {source.name}: {error}"
            raise MachineError(message, "it holds the whole trace in memory; check that there is enough") from None


def _binary(source: Source) -> str:
    if named := os.environ.get(_VARIABLE):
        if found := shutil.which(named):
            return found
        raise MachineError(f"{_VARIABLE} is {named!r}, which is not an executable file", _REMEDY)
    if found := shutil.which("trace_processor_shell") or shutil.which("trace_processor"):
        return found
    raise MachineError(f"{source.name} is a Perfetto trace, and reading one needs Perfetto's trace_processor", _REMEDY)


def _note_losses(trace: Trace, part: PartWriter) -> None:
    query = "SELECT name, sum(value) AS count FROM stats WHERE value > 0 AND severity != 'info' GROUP BY name"
    for row in trace.rows(query):
        part.diagnose("warning", "trace_processor", f"trace_processor reports {row['name']}", row["count"])
