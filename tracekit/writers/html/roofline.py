"""The roofline charts: one for each device's floating-point kernels, and one for its integer-only kernels."""

import math
import textwrap
from collections import defaultdict
from dataclasses import dataclass
from statistics import fmean
from typing import Any

import pyarrow as pa

from tracekit.analysis.database import Database
from tracekit.model.peaks import UNITS
from tracekit.writers.html.tables import MOST_ROWS, clipped
from tracekit.writers.terminal import readable
from tracekit.writers.text import short_names

MOST_CHARTS = 8
MOST_POINTS = 100
MOST_LISTED = 20
MOST_NUMBERED = 15
_LEVELS = {"local_memory": "local memory", "l1": "L1", "l2": "L2", "l3": "L3", "memory": "memory"}
_SIGNS = {"exact": "", "at most": "≤ ", "at least": "≥ ", "estimate": "≈ ", "unknown": "≈ "}
_SPLITS = ("input", "rank", "device", "grid", "block")

Row = dict[str, Any]


@dataclass(frozen=True)
class Roofline:
    charts: list[dict[str, Any]]
    drawn: int
    # The first kernels that have no place on a chart, each with the cause, and how many there are.
    unplaced: list[tuple[str, str]]
    unplaced_count: int


def roofline(database: Database, report: pa.Table) -> Roofline:
    rows = report.slice(0, MOST_ROWS).to_pylist()
    placed: dict[tuple[str | None, int | None, bool], list[Row]] = defaultdict(list)
    unplaced = []
    for row, name in zip(rows, short_names([row["name"] for row in rows]), strict=True):
        integer = row["precision"] in ("integer", "int8_matrix")
        row |= {"label": clipped(name, 80), "rate": row["giops" if integer else "gflops"]}
        # Counts that exceed the compute roof cannot be right, and the row's note says so.
        impossible = row["bound"] is None and (row["pipe_pct"] or 0) > 100
        if _positive(row["rate"]) and _positive(row["intensity"]) and not impossible:
            placed[row["device_name"], row.get("device"), integer].append(row)
        else:
            cause = row["roofline_note"] or "it has no operations, bytes or time to place it by"
            if row["rate"] == 0:
                cause = "it does no operations of the kinds that were counted"
            unplaced.append((row["label"], clipped(cause)))
    peaks = database.sql(
        "SELECT device_name, device, name, value, basis, source FROM internal.device_peaks WHERE isfinite(value)"
    )
    known = peaks.to_arrow_table().to_pylist()
    charts = [_chart(*key, points, known) for key, points in list(placed.items())[:MOST_CHARTS]]
    return Roofline(charts, sum(len(chart["points"]) for chart in charts), unplaced[:MOST_LISTED], len(unplaced))


def _positive(value: float | None) -> bool:
    """Whether a logarithmic axis has a place for it."""
    return value is not None and 0 < value < math.inf


def _chart(device_name: str | None, device: int | None, integer: bool, rows: list[Row], known: list[Row]) -> Row:
    unit = "GOP/s" if integer else "GFLOP/s"
    own = [peak for peak in known if peak["device_name"] == device_name and device in (None, peak["device"])]
    roofs = [peak for peak in own if peak["name"] in _LEVELS or UNITS.get(peak["name"]) == unit]
    # As in the report, devices of one model that were measured apart share their mean.
    peaks = {name: fmean(p["value"] for p in roofs if p["name"] == name) for name in {p["name"] for p in roofs}}
    title = clipped(device_name or "Unnamed device", 100) + f" (device {device})" * (device is not None)
    used = {row["precision"] for row in rows}
    by_rate = defaultdict(list)
    for name in (name for name in UNITS if name in peaks and UNITS[name] == unit):
        by_rate[peaks[name]].append(name)
    return {
        "kind": "roofline",
        "title": f"{title}: {'integer' if integer else 'floating-point'} kernels",
        "operation": "OP" if integer else "FLOP",
        "sources": sorted({clipped(peak["source"], 100) for peak in roofs})[:MOST_LISTED],
        "bases": sorted({clipped(peak["basis"], 20) for peak in roofs if peak["basis"]}),
        "compute": [
            {"label": ", ".join(map(_precision, names)), "value": value, "used": bool(used.intersection(names))}
            for value, names in sorted(by_rate.items(), reverse=True)
        ],
        "memory": [
            {"label": label, "value": peaks[name], "colour": place}
            for place, (name, label) in enumerate(reversed(_LEVELS.items()))
            if name in peaks
        ],
        "points": [_point(row) for row in rows[:MOST_POINTS]],
        "numbered": MOST_NUMBERED,
    }


def _precision(name: str) -> str:
    return "Integer" if name == "integer" else name.upper().replace("_MATRIX", " matrix")


def _point(row: Row) -> Row:
    details = [f"{split} {clipped(readable(split, row[split]), 40)}" for split in _SPLITS if row.get(split) is not None]
    details.append(f"{readable('total_ns', row['total_ns'])} in all, {row['precision']}")
    left = f"{row['speedup_left']:,.2f}× left" if row["bound"] and _positive(row["speedup_left"]) else ""
    if left:
        details.append(f"bound by {_LEVELS.get(row['bound'], row['bound'])}, {left}")
    details += textwrap.wrap(clipped(row["roofline_note"] or ""), 70)
    place = {"x": row["intensity"], "y": row["rate"], "roof": row["roof_gops"] if _positive(row["roof_gops"]) else None}
    texts = {"label": row["label"], "details": details, "left": left, "sign": _SIGNS[row["accuracy"]]}
    return place | {"ns": row["total_ns"], **texts}
