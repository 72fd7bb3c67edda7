"""What `Trace.report` does around a query: users' own files, and sorting."""

import os
from pathlib import Path

import pyarrow as pa

from tracekit.analysis import sql
from tracekit.analysis.reports import find_report
from tracekit.errors import TracekitError
from tracekit.model.output import StrPath


def is_file_name(name: StrPath) -> bool:
    return os.fspath(name).lower().endswith(".sql")


def describe(name: StrPath) -> sql.SqlFile:
    """One of our reports, or the user's own file."""
    if not is_file_name(name):
        return find_report(os.fspath(name))
    import webencodings

    try:
        return sql.SqlFile("", {}, None, webencodings.decode(Path(name).read_bytes(), "utf-8", "strict")[0])
    except OSError as error:
        raise TracekitError(f"{os.fspath(name)}: {error.strerror}", "check the path") from error
    except UnicodeError as error:
        raise TracekitError(f"{os.fspath(name)}: not UTF-8 text", "save it as UTF-8") from error


def ordered(rows: pa.Table, sort: str | None, limit: int | None) -> pa.Table:
    """`sort` is COLUMN, COLUMN:asc or COLUMN:desc. With neither, numbers fall and text rises."""
    if limit is not None and limit < 0:
        raise TracekitError(f"cannot keep {limit} rows", "give a limit of 0 or more")
    if sort is not None:
        given, _, direction = sort.strip().lower().partition(":")
        sortable = {field.name.lower(): field for field in rows.schema if not pa.types.is_nested(field.type)}
        if given not in sortable or direction not in ("", "asc", "desc"):
            hint = f"give COLUMN, COLUMN:asc or COLUMN:desc, with one of {', '.join(sortable)}"
            raise TracekitError(f"cannot sort by {sort!r}", hint)
        rising = direction == "asc" or (not direction and pa.types.is_string(sortable[given].type))
        rows = rows.sort_by([(sortable[given].name, "ascending" if rising else "descending")])
    return rows.slice(0, limit)
