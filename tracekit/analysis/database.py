"""All the subjects of the analysis, over one set of inputs."""

from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager, closing, nullcontext, suppress
from typing import Any

import duckdb
import pyarrow as pa

from tracekit.analysis import counters, findings, operators, reports, roofs, work
from tracekit.analysis.engine.sql_text import literal
from tracekit.analysis.roofs.peaks import CHOSEN, using_peaks
from tracekit.analysis.selection.checks import check_selection
from tracekit.analysis.selection.dataset import Dataset
from tracekit.analysis.selection.filters import Filters
from tracekit.analysis.selection.timeline import Timeline
from tracekit.analysis.steps import Steps
from tracekit.model.part import Part
from tracekit.model.peaks import Peak
from tracekit.workers import Workers

_REPORT_BYTES = 1000 * 10**6
_LEAST_CACHED_BYTES = 10**5


class Database(Dataset):
    def __init__(
        self,
        parts: Sequence[Part],
        filters: Filters | None = None,
        workers: Workers | None = None,
        timeline: Timeline | None = None,
    ) -> None:
        super().__init__(parts, filters, timeline)
        self._workers = workers
        # The user's own SQL may have replaced a view, so reports no longer depend on the inputs alone.
        self.is_altered = False
        # The inputs as a command line names them, for reports that suggest a command.
        self.arguments = "INPUT..."
        self.definitions["internal.arguments"] = lambda: (
            f"CREATE MACRO internal.arguments() AS {literal(self.arguments)}"
        )
        work.define(self)
        self.steps = Steps(self)
        counters.define(self, workers)
        operators.define(self)
        roofs.define(self)
        findings.define(self)
        self.load("views", "main")
        reports.define(self)

    def with_filters(self, filters: Filters) -> "Database":
        return Database(self.parts, filters, self._workers, self.timeline)

    def check(self) -> None:
        check_selection(self)
        self.steps.check()
        work.warn_of_strays(self)

    def report(self, name: str, by: Sequence[str], options: Mapping[str, Any]) -> pa.Table:
        with suppress(duckdb.OutOfMemoryException), self.with_report_memory():
            return self._report(name, by, options)
        # Our own limit must not refuse what the machine has room for.
        return self._report(name, by, options)

    def _report(self, name: str, by: Sequence[str], options: Mapping[str, Any]) -> pa.Table:
        with self.with_variables(splits=list(by)) if by else nullcontext():
            savings = self.steps.savings(options["faster"]) if options.get("faster") else None
            query = reports.report_query(name, by, {**options, "faster": savings})
            if self.is_altered or self._stored_bytes < _LEAST_CACHED_BYTES:
                return self.table(query.query, query.needs)
            peaks = [self.rows(f"FROM {table}") for table in CHOSEN]
            inputs = [part.info.input for part in self.parts]
            key = query.query, by, self.filters, peaks, self.arguments, inputs, self.diagnostics_so_far()

            def compute() -> dict[str, pa.Table]:
                rows, needs = self.table_and_needs(query.query, query.needs)
                return {"rows": rows, "needs": pa.table({"need": pa.array(sorted(needs), pa.string())})}

            found = self.cached(key, compute)
            # What the report needs may raise diagnostics, so that is done in any case.
            self.provide(set(found["needs"]["need"].to_pylist()))
            return found["rows"]

    def report_by_run(
        self, name: str, by: Sequence[str], options: Mapping[str, Any], peaks: tuple[list[Peak], list[Peak]]
    ) -> pa.Table:
        """The report on each run as if it were opened alone, but on this timeline."""
        tables = []
        # A monitor's log may cover every run, but a window with no calls lies between them.
        shared = [
            own is None and "kept_ns" not in part.info.metadata for own, part in zip(self.runs, self.parts, strict=True)
        ]
        for run in sorted({run for run in self.runs if run is not None}) or [0]:
            places = [place for place, own in enumerate(self.runs) if own == run or shared[place]]
            parts, timeline = [self.parts[place] for place in places], self.timeline.of_parts(places)
            with closing(Database(parts, self.filters, self._workers, timeline)) as alone, using_peaks(alone, *peaks):
                alone.runs, alone.arguments = [run] * len(parts), f"{self.arguments} --by run"
                rows = alone.report(name, by, options)
                for found in set(alone.diagnostics_so_far()) - set(self.diagnostics_so_far()):
                    self.note(found)
            rows = rows.drop_columns(["run"] if "run" in rows.column_names else [])
            tables.append(rows.add_column(0, "run", pa.repeat(pa.scalar(run, pa.int32()), len(rows))))
        return pa.concat_tables(tables)

    def with_report_memory(self) -> AbstractContextManager[None]:
        """What cannot spill to disk grows with the input."""
        return self.with_memory_limit(max(_REPORT_BYTES, 8 * self._stored_bytes))

    @property
    def _stored_bytes(self) -> int:
        return sum(size for part in self.parts for size in part.info.tables.values())
