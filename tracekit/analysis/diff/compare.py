"""Two sides as rows. times.sql and counters.sql describe the columns."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import pyarrow as pa

from tracekit.analysis.diff.completeness import faults_of_pair, faults_of_run
from tracekit.analysis.diff.matching import Matched, match
from tracekit.analysis.diff.measures import ALL_KERNELS, ALL_WORK
from tracekit.analysis.diff.runs import Run
from tracekit.analysis.diff.side import Side
from tracekit.analysis.diff.verdicts import Row, judge
from tracekit.analysis.engine import sql_files
from tracekit.model.part import Diagnostic

_SHOWN_COUNTERS = ("eu_stall", "eu_active", "occupancy")
_TEXT = ("scope", "name", "per", "verdict", "change_note", "counter", "unit")


class Comparison(NamedTuple):
    times: pa.Table
    counters: pa.Table
    # What was set against what, as a sentence.
    basis: str
    diagnostics: list[Diagnostic]


def compare(base: Side, new: Side, limit_pct: float | None) -> Comparison:
    base = base.spelled_as(new)
    matched = match(base.runs, new.runs)
    if None in (base.has_transfers, new.has_transfers) or not (base.has_transfers or new.has_transfers):
        del matched.totals[ALL_WORK]
    rows = judge(matched, limit_pct)

    counters: list[Row] = []
    for row in rows:
        found = {change["counter"]: change for change in _counter_rows(row["scope"], row["name"], base, new)}
        counters += found.values()
        for stem in _SHOWN_COUNTERS:
            if change := found.get(f"{stem}_pct"):
                row |= {f"{stem}_change_pct": change["change"], f"{stem}_change_error_pct": change["change_error"]}

    notes = [Diagnostic(None, "info", code, 1, message) for code, message in _notes(matched, rows, limit_pct)]
    before, after = (_described(runs, matched.per_step) for runs in (matched.base, matched.new))
    basis = f"BASE has {before}, and NEW has {after}"
    return Comparison(_table("times", rows), _table("counters", counters), basis, [*_warnings(base, new), *notes])


def _described(runs: list[Run], per_step: bool) -> str:
    text = f"{len(runs):,} run{'s' * (len(runs) > 1)}"
    if not per_step:
        return text
    counts = sorted({run.steps.steady_count for run in runs if run.steps})
    amount = f"{counts[0]:,}" if len(counts) == 1 else f"{counts[0]:,} to {counts[-1]:,}"
    return f"{text} of {amount} steady step{'s' * (counts[-1] > 1)}"


def _notes(matched: Matched, rows: list[Row], limit_pct: float | None) -> Iterator[tuple[str, str]]:
    yield from matched.remarks.items()
    if undecided := sum(row.get("undecided", False) for row in rows):
        message = f"over {limit_pct:g}% slower but within the noise, and so passed: {undecided:,} of the rows"
        yield "undecided", f"{message}; longer runs, or several runs a side, would settle it"
    before, after = rows[0].get("base_calls"), rows[0].get("new_calls")
    changed = rows[0]["verdict"] in ("regressed", "slower", "faster")
    # Without steps, fewer launches can hide a slowdown in a total that looks unchanged.
    if not matched.per_step and before and after and (after < before or (after > before and changed)):
        message = f"the total is of {before:,} launches in BASE and {after:,} in NEW; check that both ran the same work"
        yield "different_launches", message


def _counter_rows(scope: str, name: str, base: Side, new: Side) -> Iterator[Row]:
    if scope == "total" and name != ALL_KERNELS:
        return
    before, after = (side.counters.get(name if scope == "kernel" else None, {}) for side in (base, new))
    for counter in sorted(before.keys() & after.keys()):
        old, now = before[counter], after[counter]
        error = None if old.error is None or now.error is None else math.hypot(old.error, now.error)
        values = {"base": old.value, "new": now.value, "change": now.value - old.value, "change_error": error}
        yield {"scope": scope, "name": name, "counter": counter, "unit": now.unit, **values}


def _warnings(base: Side, new: Side) -> Iterator[Diagnostic]:
    def warning(code: str, message: str) -> Diagnostic:
        return Diagnostic(None, "warning", code, 1, message)

    if base.models and new.models and base.models != new.models:
        before, after = (", ".join(sorted(side.models)) for side in (base, new))
        yield warning("different_devices", f"the device models differ: BASE ran on {before}, and NEW on {after}")
    for fault in faults_of_pair(base, new):
        yield warning(fault.code, fault.message)
    if base.only_figures != new.only_figures:
        message = "one side is a timeline and the other a tool's figures, which may be timed differently or be partial"
        yield warning("different_sources", message)
    for label, side in (("BASE", base), ("NEW", new)):
        said = {found.message for found in side.diagnostics if found.severity != "info"}
        for fault in faults_of_run(side):
            if fault.message not in said:
                yield warning(fault.code, f"{label}: {fault.message}")


def _table(name: str, rows: list[Row]) -> pa.Table:
    def kind(column: str) -> pa.DataType:
        if column in _TEXT:
            return pa.string()
        return pa.int64() if column.endswith(("_calls", "_total_ns")) else pa.float64()

    return pa.Table.from_pylist(
        rows, pa.schema((column, kind(column)) for column in sql_files.files("diff")[name].columns)
    )
