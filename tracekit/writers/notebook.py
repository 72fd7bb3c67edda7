"""A report as a table that a notebook shows. It has no scripts, and takes the notebook's own style."""

from collections.abc import Iterable
from html import escape

import pyarrow as pa

from tracekit.analysis.engine.sql_files import Column
from tracekit.analysis.reports.columns import heading, headlines
from tracekit.writers.terminal import Columns, is_number, readable
from tracekit.writers.text import short_names

MOST_ROWS = 25


def table(rows: pa.Table, about: Columns, notes: Iterable[str] = (), title: str | None = None) -> str:
    """Headings, units and short names as in a terminal. Empty columns are left out, and the notes follow."""
    shown, titles, columns = rows.slice(0, MOST_ROWS), [title], []
    for name, column in zip(shown.column_names, shown.columns, strict=True):
        when, values = about.get(name, Column("", "")).when, column.to_pylist()
        if when == "headline":
            titles += headlines(shown, name)
        elif when != "hidden" and column.null_count < len(values) and not (about and name.endswith("_note")):
            if name == "name" and pa.types.is_string(column.type):
                cells = [short if full else "" for full, short in zip(values, short_names(values), strict=True)]
            else:
                cells = [readable(name, value) for value in values]
            style = "text-align:right;white-space:nowrap" if is_number(column.type) else "text-align:left"
            top = f'<th style="{style}">{escape(heading(name) if about else name)}</th>'
            columns.append([top, *(f'<td style="{style}">{escape(cell)}</td>' for cell in cells)])
    head, *body = [f"<tr>{''.join(row)}</tr>" for row in zip(*columns, strict=True)] or [""]
    rest = [f"These are the first {len(shown)} of {len(rows):,} rows."] * (len(rows) > len(shown))
    parts = [f"<p><b>{escape(text)}</b></p>" for text in titles if text]
    parts += [f"<table><thead>{head}</thead><tbody>{''.join(body)}</tbody></table>"] * bool(body)
    parts += [f"<p>{escape(text)}</p>" for text in [*rest, *notes]]
    # These classes keep a name with dollar signs from being set as mathematics.
    return f'<div class="tex2jax_ignore mathjax_ignore">{"".join(parts)}</div>'
