"""The views and macros that apply the user's filters."""

from collections.abc import Callable

from tracekit.analysis.engine.sql_text import literal
from tracekit.analysis.selection.filters import Filters, name_has, where


def definitions(filters: Filters, on_place: Callable[[], list[str]]) -> dict[str, Callable[[], str]]:
    """`on_place` is called late, since it reads the devices."""

    def view(source: str, *conditions: list[str]) -> Callable[[], str]:
        return lambda: f"FROM internal.{source}" + where(on_place(), *conditions)

    def constant(name: str, value: object) -> dict[str, Callable[[], str]]:
        return {f"internal.{name}": lambda: f"CREATE MACRO internal.{name}() AS {literal(value)}"}

    def on_selected_devices() -> str:
        """The stored events there in the period. `is_selected` says whether all filters but --steady keep one."""
        unless = "(track IN (SELECT id FROM internal.tracks WHERE {})) IS NOT true".format
        on_tracks, on_devices = [], []
        if on_place():
            on_tracks = [unless("id NOT IN (SELECT id FROM internal.selected_tracks)")]
            on_tracks += ["track IS NOT NULL"] * bool(filters.ranks)
            on_devices = [
                unless("device NOT IN (SELECT device FROM internal.selected_tracks WHERE device IS NOT NULL)")
            ]
        is_selected = " AND ".join([*on_tracks, *filters.on_names()] or ["true"])
        return f"SELECT *, ({is_selected}) IS true AS is_selected FROM stored.events" + where(
            on_devices, filters.on_overlap()
        )

    by_event = filters.on_names(), filters.on_steps()
    samples = "samples_in_steady_steps" if filters.steady else "samples"
    return {
        "internal.named_ranges": lambda: f"FROM internal.events WHERE kind = 'range' AND {name_has(filters.ranges)}",
        "internal.selected_tracks": view("tracks"),
        "internal.selected_devices": view("devices"),
        "internal.selected_events": view("events", filters.on_time(), *by_event),
        "internal.period_events": view("events", filters.on_time_of_work(), *by_event),
        "internal.overlapping_events": view("events", filters.on_overlap(), *by_event),
        "internal.events_in_any_step": view("events", filters.on_overlap(), filters.on_names()),
        "internal.events_on_selected_devices": on_selected_devices,
        "internal.selected_figures": view("figures", filters.on_figures()),
        "internal.selected_totals": view("untimed_totals", filters.on_totals()),
        "internal.selected_samples": view(samples, filters.on_time()),
        "internal.overlapping_samples": view(samples, filters.on_overlap("end_ns")),
        "internal.selected_stall_samples": view("stall_samples", filters.on_stall_samples()),
        "internal.selected_flows": lambda: "FROM stored.flows" + where(filters.on_time("from_ns")),
        **constant("filters_names", bool(filters.on_names())),
        **constant("filters_steady", filters.steady),
        **constant("period_start", filters.start_ns),
        **constant("period_end", filters.end_ns),
    }
