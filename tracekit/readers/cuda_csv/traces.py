"""A row for each kernel, copy, fill or call."""

from dataclasses import replace

import pyarrow as pa
import pyarrow.compute as pc

from tracekit.model.schema import LONG, TEXT
from tracekit.model.units import base_unit
from tracekit.readers.places import relabel
from tracekit.readers.spans import Spans
from tracekit.readers.text import TOTAL_LABEL, Column, Header, Range, Rows, TextTable
from tracekit.readers.work_names import transfer_kind

# Nsight Systems' spelling of each column, and then nvprof's.
_INTEGERS = {
    **{f"grid_{axis}": (f"grd_{axis}", f"grid_{axis}") for axis in "xyz"},
    **{f"block_{axis}": (f"blk_{axis}", f"block_{axis}") for axis in "xyz"},
    "registers": ("reg_trd", "registers_per_thread"),
    "correlation": ("corr_id", "correlation_id"),
    "pid": ("pid",),
    "tid": ("tid",),
}
_QUEUE = ("strm", "stream")
_SIZES = {"static": ("stc_smem", "static_smem"), "dynamic": ("dym_smem", "dynamic_smem"), "bytes": ("bytes", "size")}
# Before it had a column for it, nvprof put a launch's correlation id after its name.
_NUMBERED = r"^(?P<name>.*?)(?: \[(?P<id>\d{1,18})\])?$"
# nsys rounds a size to three decimals of its unit. Under this many units, that is an error of over 1%.
_SMALLEST_ROUNDED = 0.05


def accepts(keys: set[str]) -> bool:
    return {"start", "duration", "name"} <= keys and bool(
        keys & {"grdx", "grd_x", "grid_x", "corrid", "corr_id", "correlation_id"}
    )


def numbers(header: Header) -> dict[Column, Range]:
    measured = filter(None, [header["start"], header["duration"], *(_find(header, names) for names in _SIZES.values())])
    return {column: "whole" if column.unit in ("ns", "B") else "any" for column in measured}


def read(table: TextTable, spans: Spans) -> None:
    header = table.header
    for role in ("start", "duration"):
        if not header[role].unit:
            hint = "keep the header as the tool wrote it; nvprof writes the units in a row below the names"
            raise table.source.error(f"column {header[role].label} states no unit", hint)
    for every in table.batches():
        totals = pc.or_(*(pc.match_substring_regex(every[header[n]].texts(), TOTAL_LABEL) for n in ("start", "name")))
        totals = pc.and_not(totals, every[header["start"]].numeric())
        table.part.diagnose("warning", "total_row", "a row of totals is left out", totals.true_count)
        if rows := every.filter(~totals.to_numpy(zero_copy_only=False)):
            spans.write(_columns(header, rows))


def _columns(header: Header, rows: Rows) -> dict[str, pa.Array]:
    columns = {ours: _integers(rows, _find(header, theirs)) for ours, theirs in _INTEGERS.items()}
    sizes = {
        ours: _bytes(rows, _find(header, theirs), _find(header, ("grd_x",)) is None) for ours, theirs in _SIZES.items()
    }
    numbered = pc.extract_regex(rows[header["name"]].words(), "(?s)" + _NUMBERED)
    name, suffix = (pc.struct_field(numbered, field) for field in ("name", "id"))
    device = pa.nulls(len(rows), TEXT)
    if column := header.get("device"):
        device = pc.if_else(rows[column].missing(), None, rows[column].words())
    queue = pa.nulls(len(rows), LONG)
    if column := _find(header, _QUEUE):
        # A stream that the program has named has no number.
        queue = replace(rows[column], values=pc.if_else(rows[column].numeric(), rows[column].values, None)).integers()
        columns["track_name"] = pc.if_else(pc.or_(queue.is_valid(), rows[column].missing()), None, rows[column].texts())
    other = pc.if_else(pc.or_(device.is_valid(), pc.starts_with(name, "[")), "other", "api")
    other = pc.coalesce(relabel(name, transfer_kind).cast(TEXT), other)
    return columns | {
        "kind": pc.if_else(columns["grid_x"].is_valid(), "kernel", other),
        "name": name,
        "start_ns": rows[header["start"]].integers("ns"),
        "duration_ns": rows[header["duration"]].integers("ns"),
        "device": device,
        "queue": queue,
        "correlation": pc.coalesce(columns["correlation"], pc.if_else(pc.equal(suffix, ""), None, suffix).cast(LONG)),
        "local_memory_bytes": pc.add(sizes["static"], sizes["dynamic"]),
        "bytes": sizes["bytes"],
    }


def _find(header: Header, names: tuple[str, ...]) -> Column | None:
    """Nsight Systems runs the words of a name together, as in GrdX."""
    return next(filter(None, (header.get(name) or header.get(name.replace("_", "")) for name in names)), None)


def _integers(rows: Rows, column: Column | None) -> pa.Array:
    return rows[column].integers() if column else pa.nulls(len(rows), LONG)


def _bytes(rows: Rows, column: Column | None, from_nvprof: bool) -> pa.Array:
    """nvprof's KB and MB are powers of 1,024, with six decimals."""
    if not column or not (base := base_unit(unit := column.unit or "B")) or base[0] != "bytes":
        return pa.nulls(len(rows), LONG)
    if from_nvprof and len(unit) == 2:
        return replace(rows[column], column=replace(column, unit=f"{unit[0]}iB")).integers("bytes")
    exact = pc.or_(pc.greater_equal(rows[column].reals(), _SMALLEST_ROUNDED), base[1] <= 1024)
    return pc.if_else(exact, rows[column].integers("bytes"), None)
