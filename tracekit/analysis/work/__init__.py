"""Device work: its launch calls, impossible times, idle gaps, ranges and collectives."""

from collections.abc import Callable, Sequence
from functools import cache, partial

from tracekit.analysis.engine.sql_text import literal
from tracekit.analysis.selection.dataset import Dataset
from tracekit.model.part import Diagnostic

_HOUR_NS = 3600 * 10**9
_ANY_PAUSE = "SELECT 1 FROM stored.events WHERE kind = 'pause' LIMIT 1"
_ANY_COLLECTIVE = "FROM internal.launched_names WHERE internal.is_collective(name) LIMIT 1"
_ANY_THROTTLING = "SELECT 1 FROM stored.samples WHERE counter LIKE 'throttle%' AND value > 0 LIMIT 1"
_ANY_AT_ZERO = "SELECT 1 FROM stored.events WHERE start_ns = 0 AND kind IN ('kernel', 'copy', 'fill') LIMIT 1"
_STRAYS = {
    "stray_durations": "events outlast all other work by far, as if a timestamp was lost; reports give them no time",
    "stray_starts": "launches or copies start hours from the bulk of the work; reports on intervals leave them out",
}


def define(dataset: Dataset) -> None:
    dataset.load("intervals")
    dataset.load("work")
    query = f"SELECT 1 FROM stored.events WHERE duration_ns > {_HOUR_NS} LIMIT 1"
    dataset.conditions["collectives"] = lambda: bool(dataset.rows(_ANY_COLLECTIVE))
    dataset.conditions["pauses"] = lambda: dataset.has("events") and bool(dataset.rows(_ANY_PAUSE))
    dataset.conditions["throttling"] = lambda: dataset.has("samples") and bool(dataset.rows(_ANY_THROTTLING))
    dataset.conditions["hours"] = lambda: _spans_hours(dataset) and bool(dataset.rows(query))
    dataset.conditions["room for strays"] = lambda: _spans_hours(dataset) or bool(dataset.rows(_ANY_AT_ZERO))
    define_sweep(dataset, "", lambda: ["periods_of_steady_filter"] * dataset.filters.steady)


def define_sweep(dataset: Dataset, prefix: str, cuts: Callable[[], Sequence[str | None]]) -> None:
    """Define `busy_times`, `kernel_times` and `idle_gaps` with a prefix, for the selected work within some periods.

    `cuts` names the tables of periods to which the work is cut in turn. None stands for all time. The last one gives
    the spans. swept_devices.sql, swept_kernels.sql and explained_gaps.sql describe the columns.
    """

    @cache
    def swept() -> None:
        from tracekit.analysis.work.sweep import sweep

        sweep(dataset, prefix, cuts() or [None])

    def explained() -> None:
        from tracekit.analysis.work.idle_gaps import explain_gaps

        swept()
        explain_gaps(dataset, prefix)

    def rows_of(table: str, fill: Callable[[], None]) -> str:
        fill()
        return f"SELECT * EXCLUDE (sweep) FROM internal.{table} WHERE sweep = {literal(prefix)}"

    dataset.definitions |= {
        f"internal.{prefix}busy_times": partial(rows_of, "swept_devices", swept),
        f"internal.{prefix}kernel_times": partial(rows_of, "swept_kernels", swept),
        f"internal.{prefix}idle_gaps": partial(rows_of, "explained_gaps", explained),
    }


def warn_of_strays(dataset: Dataset) -> None:
    for code, message in _STRAYS.items():
        if _spans_hours(dataset) and (count := dataset.rows(f"SELECT count(*) FROM internal.{code}")[0][0]):
            dataset.note(Diagnostic(None, "warning", code, count, message))


def _spans_hours(dataset: Dataset) -> bool:
    """Most inputs are too short for stray times, which needs no query."""
    spans = [(part.info.first_ns, part.info.last_ns) for part in dataset.parts if "events" in part.info.tables]
    return any(first is None or last is None or last - first > _HOUR_NS for first, last in spans)
