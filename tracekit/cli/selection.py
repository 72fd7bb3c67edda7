"""The filters, --offset and --scheduler, which every command on inputs takes."""

import functools
import inspect
from collections.abc import Callable
from typing import TYPE_CHECKING, Annotated, Any, TypeAlias

from typer import Option

from tracekit.errors import TracekitError

if TYPE_CHECKING:
    from tracekit.api.options import FilterArguments

Selection: TypeAlias = "FilterArguments"

_OPTIONS = {
    "device": (list[str], "SEL", "Only this device: an index, a PCI address or part of a name."),
    "rank": (list[int], "N", "Only this rank."),
    "kernel": (list[str], "TEXT", "Only kernels with this in their name."),
    "range": (list[str], "TEXT", "Only work launched in ranges with this in their name."),
    "start": (str, "TIME", "Only from this time on, such as 2s."),
    "end": (str, "TIME", "Only before this time."),
    "offset": (list[str], "INPUT=TIME", "Place this input later on the timeline, or with a minus sign earlier."),
    "scheduler": (str, "ADDRESS", "Import and fit on this Dask cluster, whose workers share the inputs and TMPDIR."),
}


def selecting(command: Callable[..., None]) -> Callable[..., None]:
    """Give the command these options in place of its keyword parameter `selection`, which gets their values."""

    @functools.wraps(command)
    def with_options(**arguments: Any) -> None:
        selection = {name: arguments.pop(name) for name in _OPTIONS}
        selection["offset"] = dict(map(_offset, selection["offset"] or ()))
        command(selection=selection, **arguments)

    parameters = []
    for parameter in inspect.signature(command).parameters.values():
        parameters += [_parameter(name) for name in _OPTIONS] if parameter.name == "selection" else [parameter]
    with_options.__dict__["__signature__"] = inspect.Signature(parameters)
    with_options.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return with_options


def _parameter(name: str) -> inspect.Parameter:
    kind, metavar, text = _OPTIONS[name]
    annotation = Annotated[kind | None, Option(f"--{name}", metavar=metavar, help=text)]  # type: ignore[valid-type]
    return inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=annotation)


def _offset(text: str) -> tuple[str, str]:
    name, equals, time = text.rpartition("=")
    if not equals:
        raise TracekitError(f"--offset {text} names no input", "give INPUT=TIME, such as --offset smi.csv=-1.5s")
    return name, time
