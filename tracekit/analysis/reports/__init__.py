"""A .sql file per report. `$by` in one is the list of splits that the user asked for."""

from collections.abc import Sequence

from tracekit.analysis import sql
from tracekit.errors import TracekitError


def find_report(name: str) -> sql.SqlFile:
    reports = sql.files("reports")
    if name not in reports:
        hint = f"use tracekit report NAME INPUT, where NAME is one of: {', '.join(reports)}"
        raise TracekitError(f"there is no report {name!r}", hint)
    return reports[name]


def report_query(name: str, by: Sequence[str]) -> str:
    report = find_report(name)
    splits = {name: column.when[3:] for name, column in report.columns.items() if column.when.startswith("by ")}
    if unknown := [split for split in by if split not in splits.values()]:
        hint = f"choose from {', '.join(dict.fromkeys(splits.values()))}" if splits else "leave out --by"
        raise TracekitError(f"report {name} cannot be split by {unknown[0]!r}", hint)
    shown = [sql.identifier(column) for column in report.columns if splits.get(column) in (None, *by)]
    return f"SELECT {', '.join(shown)} FROM ({report.filled(by=list(by))})"
