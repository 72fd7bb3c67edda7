"""What each column of a plain table is."""

import re
from dataclasses import replace

from tracekit.errors import TracekitError
from tracekit.model import vocabulary
from tracekit.model.units import factor
from tracekit.readers.source import Source
from tracekit.readers.text import Column, Range, key

_NAME_OR_COUNTER = (
    "for launches, add a column called name, or rename the one that has the kernels' names;"
    " for samples, add a column of numbers for each counter"
)
# Each role's spellings, the best first.
_ROLES = {
    "name": ("name", "kernel_name", "kernel"),
    "kind": ("kind",),
    "device": ("device", "device_id", "gpu", "gpu_id"),
    "queue": ("queue", "queue_id", "stream", "stream_id"),
    "grid": ("grid",),
    "block": ("block",),
    "bytes": ("bytes",),
    "pid": ("pid",),
    "rank": ("rank",),
}
_TIME = re.compile(r"(start|end)(?:_?time)?_?(ns|us|μs|ms|s)?")
_DURATION = re.compile(r"dur(ation)?_?(ns|us|μs|ms|s)?")
_NOT_COUNTERS = re.compile(r"|id|index|index_level_\d+|unnamed_\d+|input|duration_ns")


def has_times(keys: set[str]) -> bool:
    return len({match[1] for match in map(_TIME.fullmatch, keys) if match}) == 2


def resembles_table(keys: set[str]) -> bool:
    words = {name.partition("_")[0] for name in keys if re.fullmatch(r"[a-z]+(_time)?(_[num]?s)?", name)}
    return bool(keys & {"start_ns", "end_ns"}) or ("name" in keys and bool(words & {"start", "end", "duration"}))


class Layout:
    """A table with a `name` role holds launches. In any other, the columns that have no role are counters."""

    def __init__(self, source: Source, columns: list[Column]) -> None:
        self._source, self._columns = source, columns
        self.roles = {edge: self._time(edge) for edge in ("start", "end")}
        found = {role: column for role, spellings in _ROLES.items() if (column := self._find(spellings))}
        launches = "name" in found
        if not launches and found.keys() & {"kind", "grid", "block"}:
            hint = "its other columns describe launches, so add one called name, or rename the one with their names"
            raise self.lacks("name column", hint)
        if self._find(("counter",)) and self._find(("value",)):
            hint = "give each counter a column, as DuckDB's PIVOT samples ON counter USING first(value) does"
            raise source.error("the table has a row per counter", hint)
        wanted = found.keys() - {"pid"} if launches else found.keys() & {"device", "pid", "rank"}
        self.roles |= {role: found[role] for role in wanted}
        taken = {column.index for column in self.roles.values()}
        self.others = [c for c in columns if c.index not in taken and not _NOT_COUNTERS.fullmatch(key(c.label))]
        self.counters = {} if launches else self._counters()

    @property
    def used(self) -> list[Column]:
        return [*self.roles.values(), *self.counters.values()]

    @property
    def numbers(self) -> dict[Column, Range]:
        ranges: dict[Column, Range] = {}
        for role in self.roles.keys() & {"start", "end", "device", "queue", "bytes", "pid", "rank"}:
            ranges[self.roles[role]] = "whole" if self.roles[role].unit in (None, "ns") else "any"
        for name, column in self.counters.items():
            counter = vocabulary.describe(name)
            percent = counter.unit == "%" and counter.kind != "rate"
            whole = counter.unit in ("bytes", "events") and ".avg" not in name.lower()
            ranges[column] = "percent" if percent else "whole" if whole else "any"
        return ranges

    def lacks(self, what: str, hint: str = _NAME_OR_COUNTER) -> TracekitError:
        labels = [column.label[:40] for column in self._columns if column.label]
        found = ", ".join(labels[:12] + ["…"] * (len(labels) > 12))
        return self._source.error(f"no {what} (found: {found})", f"{hint}; see formats/tables.md")

    def _find(self, spellings: tuple[str, ...]) -> Column | None:
        for spelling in spellings:
            if matches := [c for c in self._columns if spelling == key(c.label.replace("%", "pct"))]:
                return self._only(matches, spelling)
        return None

    def _only(self, matches: list[Column], what: str) -> Column:
        if len(matches) > 1:
            labels = " and ".join(f"{column.index + 1} ({column.label})" for column in matches[:2])
            raise self._source.error(f"columns {labels} both give {what}", "remove or rename one of them")
        return matches[0]

    def _time(self, edge: str) -> Column:
        matches = {c: match for c in self._columns if (match := _TIME.fullmatch(key(c.name))) and match[1] == edge}
        if not matches:
            raise self.lacks(f"{edge} time column", self._remedy_for_time(edge))
        column = self._only([c for c in matches if matches[c][2] == "ns"] or list(matches), f"the {edge} time")
        unit = matches[column][2] or column.unit
        if unit is None or factor(unit, column.unit or unit) != 1:
            problem = f"is also said to be in {column.unit!r}" if matches[column][2] else "states no unit of time"
            hint = f"name it {edge}_ns, {edge}_us, {edge}_ms or {edge}_s"
            raise self._source.error(f"column {column.label} {problem}", hint)
        return replace(column, unit=unit.lower())

    def _remedy_for_time(self, edge: str) -> str:
        keys = {key(column.name): column.label[:40] for column in self._columns}
        duration = next((label for name, label in keys.items() if _DURATION.fullmatch(name)), None)
        names = f"{edge}_ns (or {edge}_us, {edge}_ms or {edge}_s)"
        if duration and edge == "end":
            return f"{duration} is not read; add a column {names} that holds the start plus {duration}"
        if duration:
            return f"{duration} does not say when each row began; add a column {names}"
        return f"add a column {names}, or give that name to the one that holds each row's {edge}"

    def _counters(self) -> dict[str, Column]:
        named: dict[str, list[Column]] = {}
        for column in self.others:
            named.setdefault(_counter_name(column).casefold(), []).append(column)
        if not named:
            raise self.lacks("name column and no counter")
        return {_counter_name(columns[0]): self._only(columns, name) for name, columns in named.items()}


def _counter_name(column: Column) -> str:
    """The vocabulary's spelling if the column has one of its names, however typed; else the column's own."""
    for name in (key(column.label.replace("%", " pct")), key(column.name)):
        if entry := vocabulary.entries().get(name):
            return name if column.unit in (None, entry.counter.unit) else f"{name} [{column.unit}]"
    return column.label if column.unit is None or column.label != column.name else f"{column.name} [{column.unit}]"
