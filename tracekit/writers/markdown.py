"""Markdown for people: a report, or a comparison as a comment on a pull request."""

import re
from collections.abc import Iterator, Sequence
from typing import Any

import pyarrow as pa

from tracekit.analysis.reports.columns import heading
from tracekit.model.quantities import format_duration
from tracekit.writers.terminal import Columns, is_number, readable
from tracekit.writers.text import printable, short_name, short_names

MOST_ROWS = 25
_MOST_REMARKS = 10
_LONGEST_NAME = 100
_COUNTERS = {"eu_stall": "EU stall", "eu_active": "EU active", "occupancy": "Occupancy"}
_QUIET = ("in noise", "trivial")

Row = dict[str, Any]


def report_lines(report: pa.Table, about: Columns) -> Iterator[str]:
    """Headings, units and short names as in a terminal. Empty columns are left out."""
    columns = []
    for name, column in zip(report.column_names, report.columns, strict=True):
        values = column.to_pylist()
        if values and column.null_count == len(values):
            continue
        if name == "name" and pa.types.is_string(column.type):
            cells = [
                _code(short, len(short)) if full else ""
                for full, short in zip(values, short_names(values), strict=True)
            ]
        else:
            cells = [_text(readable(name, value)) for value in values]
        columns.append([_text(heading(name) if about else name), "--:" if is_number(column.type) else "---", *cells])
    return map(_line, zip(*columns, strict=True))


def changed_first(times: pa.Table) -> pa.Table:
    """So that kernels that changed go before those that did not when a comparison is cut."""
    quiet = [row["scope"] == "kernel" and row["verdict"] in _QUIET for row in times.to_pylist()]
    return times.take(sorted(range(len(quiet)), key=quiet.__getitem__))


def comparison(times: pa.Table, row_count: int, headline: str, basis: str, warnings: Sequence[str]) -> str:
    """The verdict comes first. `times` has the rows to show, of `row_count` in all."""
    shown = times.to_pylist()
    lines = [f"### {headline}", "", *_table(shown), ""]
    if rest := row_count - len(shown):
        lines += [f"And {rest:,} more kernels, which `--format csv` lists.", ""]
    lines.append(f"{basis}.")
    notes = dict.fromkeys(row["change_note"] for row in shown if row["change_note"])
    if remarks := [*warnings[:_MOST_REMARKS], *notes]:
        lines += ["", *(f"- {_text(remark)}" for remark in remarks)]
    return "\n".join(lines) + "\n"


def _table(rows: list[Row]) -> Iterator[str]:
    counters = [stem for stem in _COUNTERS if any(row[f"{stem}_change_pct"] is not None for row in rows)]
    headings = ["Kernel", "Verdict", "Launches", "Per", "Base", "New", "Change", "Interval"]
    headings += [f"{_COUNTERS[stem]}, points" for stem in counters]
    yield _line(headings)
    yield _line(["---", "---", "--:", "---"] + ["--:"] * (len(headings) - 4))
    short = [short_name(row["name"])[:_LONGEST_NAME] for row in rows]
    for row, name in zip(rows, short, strict=True):
        if row["scope"] == "total":
            label = f"**{row['name']}**"
        else:
            label = _code(row["name"], 4 * _LONGEST_NAME) if short.count(name) > 1 else _code(short_name(row["name"]))
        yield _line([label, *_time_cells(row), *(_counter_cell(row, stem) for stem in counters)])


def _time_cells(row: Row) -> list[str]:
    calls = ["?" if count is None else f"{count:,}" for count in (row["base_calls"], row["new_calls"])]
    known = row["change_pct"] is not None
    return [
        "**regressed**" if row["verdict"] == "regressed" else row["verdict"],
        "" if row["scope"] == "total" and calls == ["?", "?"] else " → ".join(dict.fromkeys(calls)),
        row["per"],
        *("" if ns is None else format_duration(ns) for ns in (row["base_ns"], row["new_ns"])),
        f"{row['change_pct']:+,.1f}%" if known else "",
        f"{row['low_pct']:+,.1f}% to {row['high_pct']:+,.1f}%" if known else "",
    ]


def _counter_cell(row: Row, stem: str) -> str:
    change, error = row[f"{stem}_change_pct"], row[f"{stem}_change_error_pct"]
    if change is None:
        return ""
    return f"{change:+.1f}" if error is None else f"{change:+.1f} ± {error:.1f}"


def _line(cells: Sequence[str]) -> str:
    return f"| {' | '.join(cells)} |"


def _code(name: str, longest: int = _LONGEST_NAME) -> str:
    """In a code span a name is no markup, link or mention. Only the table's own bar needs an escape."""
    text = printable(name if len(name) <= longest else name[: longest - 1] + "…").replace("|", r"\|")
    fence = "`" * (1 + max(map(len, re.findall("`+", text)), default=0))
    return f"{fence} {text} {fence}" if "`" in text or not text else f"`{text}`"


def _text(text: str) -> str:
    return re.sub(r"[\\`*_\[\]<>|&~$@#]", r"\\\g<0>", printable(text))
