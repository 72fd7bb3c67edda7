"""The parts of all inputs, as tables on one timeline. The other subjects add their definitions to it."""

import dataclasses
import json
from collections.abc import Callable, Sequence
from functools import cached_property, partial

from tracekit.analysis.engine import cache
from tracekit.analysis.engine.connection import Engine
from tracekit.analysis.engine.sql_text import literal, values
from tracekit.analysis.selection import id_scopes, runs, selected, stored
from tracekit.analysis.selection.device_numbers import Sighting, chosen_numbers, number
from tracekit.analysis.selection.filters import Filters
from tracekit.analysis.selection.timeline import Timeline, place
from tracekit.model.part import Diagnostic, Part, is_profile
from tracekit.model.schema import TABLES

_INPUT_COLUMNS = {
    "part": "INTEGER",
    "input": "VARCHAR",
    "format": "VARCHAR",
    "command": "VARCHAR[]",
    "exit_status": "INTEGER",
    "host": "VARCHAR",
    **dict.fromkeys(("rank", "origin_ns", "start_ns", "end_ns"), "BIGINT"),
    **dict.fromkeys(("drivers", "metadata"), "VARCHAR"),
    "run": "INTEGER",
}


class Dataset(Engine):
    def __init__(self, parts: Sequence[Part], filters: Filters | None = None, timeline: Timeline | None = None) -> None:
        super().__init__()
        self.parts, self.filters = parts, filters or Filters()
        self.timeline = timeline or place([part.info for part in parts])
        self.origin_ns = self.timeline.origin_ns
        self.load("engine")
        self.load("selection")
        for table in TABLES:
            self.definitions[f"stored.{table}"] = partial(stored.query, table, parts, self.timeline.offsets_ns)
            self.conditions[table] = partial(self._stores, table)
        self.conditions["steady filter"] = lambda: self.filters.steady
        self.conditions["all names"] = lambda: not self.filters.on_names()
        self.conditions["period"] = lambda: bool(self.filters.on_time())
        self.definitions |= selected.definitions(self.filters, lambda: self._on_place)
        self.definitions |= {
            "internal.inputs": self._inputs,
            "internal.device_numbers": self._device_numbers,
            "internal.id_scopes": lambda: (
                f"SELECT part, {id_scopes.scope_of_part(self.id_scopes)} AS id_scope FROM internal.inputs"
            ),
        }

    def note(self, diagnostic: Diagnostic) -> None:
        """Add what opening or analysis found to the `diagnostics` view."""
        row = ", ".join(map(literal, dataclasses.astuple(diagnostic)))
        self.rows(f"INSERT INTO internal.added_diagnostics VALUES ({row})")

    def cached(self, key: object, compute: Callable[[], cache.Tables]) -> cache.Tables:
        """What `compute` gives, which must depend only on the inputs and on `key`."""
        return cache.cached(lambda: (self._contents, key), compute)

    def diagnostics_so_far(self) -> list[Diagnostic]:
        """The diagnostics that are known without running the fit for them."""
        return [Diagnostic(*row) for row in self.rows("FROM internal.diagnostics")]

    @cached_property
    def device_numbers(self) -> dict[int, int]:
        return number(self._sightings)

    @cached_property
    def id_scopes(self) -> list[int]:
        return id_scopes.id_scopes(self.parts, self.timeline, self.rows)

    @cached_property
    def runs(self) -> list[int | None]:
        return runs.runs_of_parts(self.parts, self.timeline, self.id_scopes, self.rows)

    @cached_property
    def _contents(self) -> object:
        parts = [
            (dataclasses.replace(part.info, input=""), [cache.file_digest(part.file(t)) for t in part.info.tables])
            for part in self.parts
        ]
        return parts, self.timeline, self.runs

    def _stores(self, table: str) -> bool:
        return any(table in part.info.tables for part in self.parts)

    def _inputs(self) -> str:
        rows = []
        for index, part in enumerate(self.parts):
            info, offset = part.info, self.timeline.offsets_ns[index]
            span = [None if ns is None else ns + offset for ns in (info.first_ns, info.last_ns)]
            rows.append(
                [
                    *(index, info.input, info.format, info.command, info.exit_status, info.host, info.rank),
                    *(self.timeline.part_origins_ns[index], *span),
                    *(json.dumps(info.drivers), json.dumps(info.metadata), self.runs[index]),
                ]
            )
        return f"CREATE TABLE internal.inputs AS {values(_INPUT_COLUMNS, rows)}"

    def _device_numbers(self) -> str:
        rows = values({"id": "BIGINT", "device": "INTEGER"}, self.device_numbers.items())
        return f"CREATE TABLE internal.device_numbers AS {rows}"

    @cached_property
    def _sightings(self) -> list[Sighting]:
        rows = self.rows('SELECT id, part, "index", name, pci_address, uuid, tile FROM stored.devices ORDER BY id')
        rows = [row for row in rows if not is_profile(self.parts[row[1]])]
        return [Sighting(id, self.parts[part].info, *facts) for id, part, *facts in rows]

    @cached_property
    def _on_place(self) -> list[str]:
        return self.filters.on_place(
            chosen_numbers(self._sightings, self.filters.devices) if self.filters.devices else []
        )
