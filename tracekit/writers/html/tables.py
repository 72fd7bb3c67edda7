"""A report's rows as the cells of a page, within a bounded size."""

import math
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from decimal import Decimal
from typing import Any

import pyarrow as pa
from markupsafe import escape

from tracekit.analysis.engine.sql_files import Column
from tracekit.analysis.reports import columns as report_columns
from tracekit.writers.terminal import is_number, readable
from tracekit.writers.text import printable, short_names

MOST_ROWS = 2000
MOST_COLUMNS = 100
MOST_CHARACTERS = 1000
_MOST_HEADLINES = 8
# Longer text is folded, so that the search still finds all of it.
_MOST_UNFOLDED = 300
_BYTES_OF_ESCAPE = 5
# These answer their report's question, so they stand beside the name, where they show without scrolling.
_ANSWERS = ("speedup_left", "bound")
_MARKUP_BYTES = {"number": 40, "text": 70, "name": 90, "share": 160, "note": 60, "states": 520}
_STATES = ("eu_active_pct", "eu_stall_pct", "eu_idle_pct", "eu_stall_error_pct")


@dataclass(frozen=True)
class Heading:
    label: str
    description: str
    kind: str  # a key of _MARKUP_BYTES


@dataclass(frozen=True)
class Cell:
    text: str
    # The exact number, the full name or text, or the figures of a bar.
    value: Any = None


@dataclass
class Table:
    row_count: int
    column_count: int
    if_empty: str | None
    headings: list[Heading] = field(default_factory=list)
    rows: list[list[Cell | None]] = field(default_factory=list)
    unknown_columns: list[str] = field(default_factory=list)
    note_numbers: dict[str, int] = field(default_factory=dict)
    headlines: list[str] = field(default_factory=list)
    # The number of characters that a cell keeps, if any has more.
    cut_at: int | None = None


def clipped(text: str, most: int = MOST_CHARACTERS) -> str:
    shown = printable(text[: most + 1])
    return shown if len(shown) <= most else shown[: most - 1] + "…"


def table(report: pa.Table, about: Mapping[str, Column], if_empty: str | None, most_bytes: int) -> Table:
    """The first rows that fit in `most_bytes` of HTML. Columns with nothing to tell are named, not shown."""
    shown = Table(len(report), report.num_columns, if_empty)
    first = report.slice(0, MOST_ROWS)
    # Even a row whose every text is as long as this fits.
    texts = sum(not is_number(column.type) for column in report.columns[:MOST_COLUMNS])
    longest = max(most_bytes // (_BYTES_OF_ESCAPE * max(texts, 1)), MOST_CHARACTERS)
    columns = []
    for name, whole, values in zip(report.column_names[:MOST_COLUMNS], report.columns, first.columns, strict=False):
        column = about.get(name, Column("", ""))
        kind = _kind(name, values.type)
        label = _label(name) if about else clipped(name, 60)
        if about and kind == "note" and sum(other.endswith("_note") for other in about) > 1:
            label = name.replace("_", " ")
        if column.when == "headline":
            shown.headlines = [clipped(text) for text in report_columns.headlines(first, name)[:_MOST_HEADLINES]]
        elif whole.null_count == len(whole):
            shown.unknown_columns += [label] * (kind != "note" and not column.when.startswith("if ") and label != "±")
        elif column.when != "if it varies" or len(whole.unique()) > 1:
            if name == _STATES[0] and _has_states(first):
                shown.headings.append(Heading("", "", "states"))
                columns.append([_states(row) for row in first.select(_STATES).to_pylist()])
            description = re.sub(r"`(.*?)`", lambda m: _label(m[1]) if m[1] in about else m[1], column.description)
            # Beside the name, a note shows without scrolling.
            place = 1 if about and (kind == "note" or name in _ANSWERS) else len(columns)
            shown.headings.insert(place, Heading(label, description, kind))
            columns.insert(place, _cells(name, kind, values.to_pylist(), longest))
    for row in zip(*columns, strict=True):
        cells = [(heading.kind, cell) for heading, cell in zip(shown.headings, row, strict=True)]
        most_bytes -= sum(_size(kind, cell, shown) for kind, cell in cells)
        if most_bytes < 0 and shown.rows:
            break
        if any(cell and isinstance(cell.value, str) and len(cell.value) == longest for cell in row):
            shown.cut_at = longest
        shown.rows.append([_numbered(cell, shown) if kind == "note" and cell else cell for kind, cell in cells])
    return shown


def _kind(name: str, kind: pa.DataType) -> str:
    if is_number(kind):
        return "share" if name in ("share_pct", "busy_pct") else "number"
    if pa.types.is_string(kind) and name.endswith("_note"):
        return "note"
    return "name" if pa.types.is_string(kind) and name == "name" else "text"


def _label(name: str) -> str:
    return report_columns.heading(name).replace("%", "\N{NO-BREAK SPACE}%")


def _cells(name: str, kind: str, values: list[Any], longest: int) -> list[Cell | None]:
    if kind == "name":
        return [Cell(clipped(s), v and clipped(v, longest)) for s, v in zip(short_names(values), values, strict=True)]
    if kind in ("number", "share"):
        return [_number(name, value) for value in values]
    if kind == "note":
        return [None if value is None else Cell(clipped(value)) for value in values]
    return [None if value is None else _text(clipped(readable(name, value), longest)) for value in values]


def _text(text: str) -> Cell:
    return Cell(text) if len(text) <= _MOST_UNFOLDED else Cell(text[: _MOST_UNFOLDED - 1] + "…", text)


def _number(name: str, value: float | Decimal | None) -> Cell | None:
    if value is None or math.isnan(value):
        return None
    if math.isinf(value):
        return Cell("∞" if value > 0 else "-∞", value)
    # For the tooltip, and for sorting.
    exact = value if isinstance(value, int) else round(value) if abs(float(value)) >= 1e5 else float(f"{value:.6g}")
    return Cell(readable(name, value), exact)


def _has_states(report: pa.Table) -> bool:
    return all(report.column_names.count(name) == 1 and is_number(report[name].type) for name in _STATES)


def _states(row: dict[str, Any]) -> Cell | None:
    """Where each part of the bar ends. The whisker is the interval for the stalled part's length."""
    active, stall, idle, error = (math.nan if row[name] is None else float(row[name]) for name in _STATES)
    if not math.isfinite(active + stall + idle):
        return None
    text = f"{active:.0f}% active, {stall:.0f}% stalled, {idle:.0f}% idle"
    ends = {"active": active, "stall": active + stall, "idle": active + stall + idle}
    if math.isfinite(error):
        ends |= {"low": active + max(stall - error, 0), "high": active + stall + error}
    return Cell(text, {part: round(min(max(end, 0), 100), 1) for part, end in ends.items()})


def _size(kind: str, cell: Cell | None, shown: Table) -> int:
    """No less than the bytes that the template spends on a cell."""
    if cell is None or (kind == "note" and cell.text in shown.note_numbers):
        return _MARKUP_BYTES["note"]
    return _MARKUP_BYTES[kind] + len((escape(cell.text) + escape(cell.value)).encode())


def _numbered(note: Cell, shown: Table) -> Cell:
    number = shown.note_numbers.setdefault(note.text, len(shown.note_numbers) + 1)
    return Cell(str(number), number)
