"""The kernels whose causes cost most, each with its hot lines."""

from dataclasses import dataclass
from functools import cache
from pathlib import Path, PureWindowsPath
from typing import Any

from tracekit.analysis.database import Database
from tracekit.model.secrets import mask_text
from tracekit.writers.html.tables import clipped
from tracekit.writers.text import short_names

MOST_KERNELS = 12
# Where the large kernels' causes are unknown, a smaller one would stand alone and look like the thing to fix.
LEAST_SHARE_PCT = 1
_MOST_LINES = 5
_MOST_FILE_BYTES = 10**7
# A recording may come from anyone and name any file, and the page may go to anyone.
_SOURCES = {
    ".c",
    ".cc",
    ".cl",
    ".cpp",
    ".cu",
    ".cuh",
    ".cxx",
    ".f90",
    ".h",
    ".hip",
    ".hpp",
    ".inl",
    ".jl",
    ".py",
    ".rs",
}
_CAUSES = f"""
    SELECT key, name, total_ns, list(c ORDER BY priority) AS causes
    FROM internal.kernel_causes c
    WHERE (100 * total_ns >= {LEAST_SHARE_PCT} * (SELECT sum(total_ns) FROM internal.kernel_groups)) IS NOT false
    GROUP BY key, name, total_ns
    HAVING NOT bool_or(is_blind)
    ORDER BY max(total_ns * most_gain) DESC NULLS LAST, total_ns DESC, key
    LIMIT {MOST_KERNELS}"""
_LINES = f"""
    SELECT name, device_name, file, line, share_pct, meaning FROM report.lines
    WHERE line IS NOT NULL AND share_pct >= 2
    QUALIFY row_number() OVER (PARTITION BY name, device_name ORDER BY samples DESC, file, line) <= {_MOST_LINES}
    ORDER BY samples DESC, file, line"""

Row = dict[str, Any]


@dataclass(frozen=True)
class Kernel:
    name: str | None
    short_name: str
    total_ns: int | None
    causes: list[Row]
    lines: list[Row]


def kernels(database: Database) -> list[Kernel]:
    rows = database.table(_CAUSES).to_pylist()
    lines = database.table(_LINES).to_pylist() if rows and database.has("stall_samples") else []
    read = cache(_source_lines)

    def hot_lines(key: Row) -> list[Row]:
        own = [row for row in lines if (row["name"], row["device_name"]) == (key["name"], key["device_name"])]
        return [_with_text(row, read(row["file"] or "")) for row in own]

    names = short_names([row["name"] for row in rows])
    return [
        Kernel(row["name"], name, row["total_ns"], row["causes"], hot_lines(row["key"]))
        for row, name in zip(rows, names, strict=True)
    ]


def _with_text(row: Row, source: list[bytes]) -> Row:
    text = source[row["line"] - 1].decode("utf-8-sig", "replace") if 0 < row["line"] <= len(source) else ""
    place = f"{clipped(PureWindowsPath(row['file'] or '').name, 100)}:{row['line']}"
    return row | {"place": place, "text": clipped(mask_text(" ".join(text.split())), 200)}


def _source_lines(name: str) -> list[bytes]:
    """Nothing, unless it is a source file on this machine. Windows would ask another machine for //host/file."""
    if name.replace("\\", "/").startswith("//"):
        return []
    try:
        file = Path(name).resolve()
        is_source = file.suffix.lower() in _SOURCES and file.is_file() and file.stat().st_size <= _MOST_FILE_BYTES
        return file.read_bytes().splitlines() if is_source else []
    except (OSError, ValueError, RuntimeError):
        return []
