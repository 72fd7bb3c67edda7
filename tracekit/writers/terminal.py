"""Tables for people: aligned, within the window, and with no control character from the data."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from decimal import Decimal
from itertools import pairwise
from os.path import commonprefix
from typing import Any

import pyarrow as pa
from rich.cells import cell_len, set_cell_size

from tracekit.analysis.engine.sql_files import Column
from tracekit.analysis.reports.columns import heading, headlines
from tracekit.model.quantities import format_bytes, format_duration
from tracekit.writers.text import printable, short_names

# What the header of a report says of each column.
Columns = Mapping[str, Column]

_GAP = "  "
_NARROWEST = 8
# Columns of these kinds give way, in this order, until names have this much room.
_NAME_ROOM = {"wide": 40, "if room": 20}
# How much of a cut name is shown, at least, after the place where it differs from another.
_TELLING = 8
_INDENT = "    "
# Counts of operations, and rates whose heading has the unit.
_OPERATIONS = ("flop", "integer_ops", "gflops", "giops", "gbytes_per_s", "roof_gops")
_IDENTIFIERS = ("id", "pid", "tid")
_BARRED = ("share_pct", "busy_pct")
_BAR_CELLS = 8


@dataclass
class _Shown:
    heading: str
    cells: list[str]
    right: bool
    when: str = ""

    def __post_init__(self) -> None:
        self.width = max(map(cell_len, [self.heading, *self.cells]))

    def fitted(self, text: str, cut: bool) -> str:
        if cut and not self.right and cell_len(text) > self.width:
            if self.heading.endswith("file"):  # the end of a path tells most
                return "…" + set_cell_size(text[::-1], self.width - 1)[::-1]
            return set_cell_size(text, self.width - 1) + "…"
        padding = " " * (self.width - cell_len(text))
        return padding + text if self.right else text + padding


def query_lines(
    names: Sequence[str], numbers: Sequence[bool], batches: Iterable[pa.RecordBatch], width: int | None
) -> Iterator[str]:
    """Exact values, from columns of text. The first batch decides the widths, so that any number of rows stream."""
    layout: list[_Shown] = []
    for batch in batches:
        cells = [["NULL" if cell is None else printable(cell) for cell in column.to_pylist()] for column in batch]
        if not layout:
            layout = [_Shown(printable(n), c, right) for n, c, right in zip(names, cells, numbers, strict=True)]
            _shrink(layout, width)
            yield from _heading(layout)
        yield from _rows(layout, cells, cut=width is not None)
    if not layout:
        yield from _heading([_Shown(printable(name), [], right) for name, right in zip(names, numbers, strict=True)])


def report_lines(report: pa.Table, columns: Columns, width: int) -> Iterator[str]:
    """Readable units and short names. Columns with nothing to tell, and notes, are left out."""
    layout: list[_Shown] = []
    lines = []
    for name, column in zip(report.column_names, report.columns, strict=True):
        about, values = columns.get(name, Column("", "")), column.to_pylist()
        if about.when == "headline":
            yield from (line for text in headlines(report, name) for line in (printable(text), ""))
            continue
        if about.when == "line":
            lines.append(values)
            continue
        empty = 0 < len(values) == column.null_count
        constant = about.when == "if it varies" and len(set(values)) == 1
        if name.endswith("_note") or about.when == "hidden" or constant or (empty and name != "name"):
            continue
        number = is_number(column.type)
        cells = (
            short_names(values)
            if name == "name" and pa.types.is_string(column.type)
            else [readable(name, value) for value in values]
        )
        if name == "name" and layout:
            # Past the first column, a name is a detail that not every row has.
            cells = ["" if value is None else cell for value, cell in zip(values, cells, strict=True)]
        layout.append(_Shown(printable(heading(name)), cells, number, about.when))
        if name in _BARRED and number:
            layout.append(_Shown("", [_bar(value) for value in values], False, "wide"))
    for when, room in _NAME_ROOM.items():
        while (optional := [c for c in layout if c.when == when]) and _total(layout, room) > width:
            layout = [column for column in layout if column is not optional[-1]]
    _shrink(layout, width)
    for column in layout:
        if column.heading == "name":
            column.cells = _told_apart(column.cells, column.width)
    yield from _heading(layout)
    for place, row in enumerate(_rows(layout, [column.cells for column in layout], cut=True)):
        yield row
        # Not wrapped, so that a command can be copied.
        yield from (_INDENT + printable(texts[place]) for texts in lines if texts[place])


def is_number(kind: pa.DataType) -> bool:
    return bool(pa.types.is_integer(kind) or pa.types.is_floating(kind) or pa.types.is_decimal(kind))


def _bar(share_pct: float | None) -> str:
    eighths = round(float(share_pct) * 8 * _BAR_CELLS / 100) if share_pct and 0 < share_pct <= 100 else 0
    return ("█" * (eighths // 8) + " ▏▎▍▌▋▊▉"[eighths % 8]).rstrip()


def _told_apart(names: list[str], width: int) -> list[str]:
    """Where a cut would hide what two names differ in, drop the middle of what they share."""
    head = width // 3
    shared: Counter[str] = Counter()
    for pair in pairwise(sorted(set(names))):
        for name in pair:
            shared[name] = max(shared[name], len(commonprefix(pair)))  # noqa: RUF071

    def shown(name: str) -> str:
        if len(name) <= width or shared[name] < max(width - _TELLING, 2 * head):
            return name
        # From the start of the word that differs, or earlier if that leaves room.
        word = re.search(r"[^\W_]*$", name[shared[name] - head // 2 : shared[name]])
        start = min(shared[name] - len(word[0] if word else ""), len(name) - (width - head - 1))
        return f"{name[:head]}…{name[start:]}"

    return list(map(shown, names))


def readable(name: str, value: Any) -> str:
    if value is None:
        return "-"
    if isinstance(value, Decimal):
        value = int(value) if value == value.to_integral() else float(value)
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, list) and name in ("grid", "block"):
        return re.sub(r"(x1)+$", "", "x".join(map(_text, value)))
    if not isinstance(value, int | float) or name.rpartition("_")[2] in _IDENTIFIERS:
        return _text(value)
    # Three digits of a moment would not find it on the timeline.
    if f"_{name}".endswith(("_start_ns", "_end_ns", "_at_ns")) and abs(value) >= 10**6:
        return f"{value / 1e9:,.6f} s"
    if name.endswith("_ns"):
        return format_duration(value)
    if name.endswith("bytes"):
        return format_bytes(value)
    if name in _OPERATIONS and value >= 10**7:
        return format_bytes(value).removesuffix("B")
    if name.endswith("bytes_per_s") and not name.endswith("gbytes_per_s"):
        return format_bytes(value) + "/s"
    if isinstance(value, int):
        return f"{value:,}"
    # Thousands read better in full than with an exponent.
    if 1000 <= abs(value) < 1e15 and not name.endswith("_pct"):
        return f"{value:,.0f}"
    return f"{value:.1f}" if name.endswith("_pct") else f"{value:,.4g}"


def _text(value: object) -> str:
    return printable(str(value))


def _total(layout: list[_Shown], text_limit: int) -> int:
    widths = (column.width if column.right else min(column.width, text_limit) for column in layout)
    return sum(widths) + len(_GAP) * (len(layout) - 1)


def _shrink(layout: list[_Shown], width: int | None) -> None:
    """Narrow the widest text first. Numbers are never cut."""
    if width is not None:
        limit = next((limit for limit in range(width, _NARROWEST, -1) if _total(layout, limit) <= width), _NARROWEST)
        for column in layout:
            column.width = column.width if column.right else min(column.width, limit)


def _heading(layout: list[_Shown]) -> Iterator[str]:
    yield from _rows(layout, [[column.heading, "─" * column.width] for column in layout], cut=True)


def _rows(layout: list[_Shown], cells: list[list[str]], cut: bool) -> Iterator[str]:
    for row in zip(*cells, strict=True):
        yield _GAP.join(column.fitted(cell, cut) for column, cell in zip(layout, row, strict=True)).rstrip()
