"""The start and end of a plain table's rows."""

from collections.abc import Mapping

import pyarrow as pa
import pyarrow.compute as pc

from tracekit.readers.text import Column, Rows


def read_times(rows: Rows, roles: Mapping[str, Column], needs_end: bool) -> tuple[Rows, pa.Array, pa.Array]:
    """The rows that have a place in time, with their starts and ends in nanoseconds."""
    start, end = rows[roles["start"]].integers("ns"), rows[roles["end"]].integers("ns")
    backwards = pc.less(end, start)
    if rows.unterminated and roles["end"].index == len(rows.columns) - 1:
        hint = "the file may be cut short; if it is whole, end its last line"
        rows[roles["end"]].refuse(backwards.fill_null(True), "is not after the start", hint)
    # A difference that overflows has the wrong sign.
    overflows = pc.not_equal(pc.less(pc.subtract(end, start), 0), backwards)
    rows[roles["end"]].refuse(overflows, "is over 290 years from its start", "check the times and their unit")

    keep = pc.invert(backwards).fill_null(False) if needs_end else start.is_valid()
    if keep.false_count:
        lack = "no start or end time, or end before they start," if needs_end else "no start time,"
        rows.part.diagnose("warning", "rows_without_times", f"rows have {lack} and are left out", keep.false_count)
        return rows.filter(keep.to_numpy(zero_copy_only=False)), start.filter(keep), end.filter(keep)
    return rows, start, end
