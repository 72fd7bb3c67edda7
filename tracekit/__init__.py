"""Which GPU kernel is slow, and why? These names are the public API; everything else is private."""

from importlib import import_module as _import_module
from typing import TYPE_CHECKING as _TYPE_CHECKING

from tracekit.errors import TracekitError
from tracekit.ranges import pause, range, resume

if _TYPE_CHECKING:
    from tracekit.analysis.reports import Note
    from tracekit.api.convert import convert
    from tracekit.api.devices import list_devices
    from tracekit.api.diff import Diff, diff
    from tracekit.api.record import Recorded, record
    from tracekit.api.trace import Report, Trace, list_reports, open
    from tracekit.api.view import Viewing, view
    from tracekit.model.part import Diagnostic

__all__ = [
    "Diagnostic",
    "Diff",
    "Note",
    "Recorded",
    "Report",
    "Trace",
    "TracekitError",
    "Viewing",
    "convert",
    "diff",
    "list_devices",
    "list_reports",
    "open",
    "pause",
    "range",
    "record",
    "resume",
    "view",
]

# Importing DuckDB and Arrow takes a while, so each name is loaded when it is first used.
_HOMES = {
    "Diagnostic": "model.part",
    "Diff": "api.diff",
    "Note": "analysis.reports",
    "Recorded": "api.record",
    "Report": "api.trace",
    "Trace": "api.trace",
    "Viewing": "api.view",
    "convert": "api.convert",
    "diff": "api.diff",
    "list_devices": "api.devices",
    "list_reports": "api.trace",
    "open": "api.trace",
    "record": "api.record",
    "view": "api.view",
}


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module 'tracekit' has no attribute {name!r}")
    return getattr(_import_module(f"tracekit.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
