"""The steps that a program repeats, and their critical path."""

from collections.abc import Mapping
from functools import cache, partial
from typing import TYPE_CHECKING

import pyarrow as pa

from tracekit.analysis.engine.cache import Tables
from tracekit.analysis.selection.dataset import Dataset
from tracekit.analysis.work import define_sweep
from tracekit.errors import TracekitError
from tracekit.model.arrays import with_columns

if TYPE_CHECKING:
    from tracekit.analysis.steps.path.table import Paths

_PATH_COLUMNS = ("run", "kind", "name", "time_ns", "path_share")


class Steps:
    def __init__(self, dataset: Dataset) -> None:
        self._dataset = dataset
        self._paths = cache(self._load_paths)
        dataset.load("steps")
        dataset.definitions |= {
            "internal.steps": self._steps,
            "internal.periods_of_steady_filter": lambda: "FROM internal.steady_periods",
            "internal.events_in_compared_steps": self._events_in_compared_steps,
            "internal.path_of_steps": partial(self._path_times, True),
            "internal.path_of_whole_runs": partial(self._path_times, False),
        }
        dataset.conditions["steps"] = lambda: bool(dataset.rows("FROM internal.summarized_steps LIMIT 1"))
        define_sweep(dataset, "summarized_", self._summarized_cuts)

    def check(self) -> None:
        if self._dataset.filters.steady and not self._dataset.rows("FROM internal.steady_periods LIMIT 1"):
            hint = "leave out --steady, or mark each step with a range named step"
            raise TracekitError("--steady selects nothing, because the inputs have no steady steps", hint)

    def savings(self, faster: Mapping[str, float]) -> list[tuple[int, float]]:
        """Each run, and how much shorter its step would be if what `faster` names were so many times as fast."""
        for wanted in faster:
            if (lacking := self._paths(True).lacks(wanted) + self._paths(False).lacks(wanted)) and all(lacking):
                hint = "give all or part of a name that tracekit report path lists"
                raise TracekitError(f"--faster: nothing in the steps has {wanted!r} in its name", hint)
        return [pair for of_steps in (True, False) for pair in self._paths(of_steps).savings(faster)]

    def _summarized_cuts(self) -> list[str | None]:
        steady = ["steady_periods"] * self._dataset.filters.steady
        return [*steady, "summarized_periods" if self._dataset.has("steps") else None]

    def _steps(self) -> str:
        if self._dataset.has("events"):
            filters = self._dataset.filters
            for rows in self._dataset.cached(("steps", filters.devices, filters.ranks), self._find_steps).values():
                self._dataset.insert("internal.found_steps", rows)
        phase = "CASE WHEN reason IS NULL THEN 'steady' WHEN reason = 'start-up' THEN reason ELSE 'other' END"
        return f"SELECT *, {phase} AS phase, end_ns - start_ns AS duration_ns FROM internal.found_steps"

    def _find_steps(self) -> Tables:
        from tracekit.analysis.steps.table import find_all_steps

        found = list(find_all_steps(self._dataset))
        pa.default_memory_pool().release_unused()
        return {"steps": pa.concat_tables(found)} if found else {}

    def _events_in_compared_steps(self) -> str:
        """Those of any device. With the times as constants, DuckDB skips the rest of the file."""
        steps = self._dataset.rows("SELECT DISTINCT start_ns, end_ns FROM internal.compared_steps")
        times = [f"start_ns BETWEEN {start_ns} AND {end_ns}" for start_ns, end_ns in steps]
        return f"FROM internal.events WHERE {' OR '.join(times) or 'false'}"

    def _path_times(self, of_steps: bool) -> str:
        def trace() -> Tables:
            rows = [dict(zip(_PATH_COLUMNS, row, strict=True)) for row in self._paths(of_steps).times()]
            return {"path": pa.Table.from_pylist(rows)} if rows else {}

        for rows in self._dataset.cached(("path", of_steps, self._dataset.filters), trace).values():
            self._dataset.insert("internal.traced_paths", with_columns(rows, of_steps=of_steps))
        return f"SELECT * EXCLUDE (of_steps) FROM internal.traced_paths WHERE of_steps = {of_steps}"

    def _load_paths(self, of_steps: bool) -> "Paths":
        from tracekit.analysis.steps.path.table import Paths

        return Paths(self._dataset, of_steps)
