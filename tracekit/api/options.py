"""The filter arguments that the verbs share."""

import os
from collections.abc import Iterable
from typing import TYPE_CHECKING, TypedDict, TypeVar

from tracekit.api.offsets import Offsets
from tracekit.model.output import StrPath
from tracekit.model.quantities import parse_duration

if TYPE_CHECKING:
    from tracekit.analysis.filters import Filters

T = TypeVar("T", str, int, str | int)


class FilterArguments(TypedDict, total=False):
    """Each takes one value or several. A time is text such as `2s`, or a number of nanoseconds."""

    device: str | int | Iterable[str | int] | None
    rank: int | Iterable[int] | None
    kernel: str | Iterable[str] | None
    range: str | Iterable[str] | None
    start: str | int | None
    end: str | int | None
    # Not a filter: how much later to place each of the named inputs.
    offset: Offsets | None


def to_filters(given: FilterArguments) -> "Filters":
    from tracekit.analysis.filters import Filters

    if unknown := given.keys() - FilterArguments.__annotations__.keys():
        raise TypeError(f"unexpected keyword argument {min(unknown)!r}")
    start, end = (None if time is None else parse_duration(time) for time in (given.get("start"), given.get("end")))
    return Filters(
        several(given.get("device")),
        tuple(map(int, several(given.get("rank")))),
        several(given.get("kernel")),
        several(given.get("range")),
        start,
        end,
    )


def paths(given: Iterable[StrPath | Iterable[StrPath]]) -> list[StrPath]:
    """Each is a path, or several, as a glob gives."""
    return [path for item in given for path in ([item] if isinstance(item, str | os.PathLike) else item)]


def several(value: T | Iterable[T] | None) -> tuple[T, ...]:
    if value is None:
        return ()
    return tuple(value) if isinstance(value, Iterable) and not isinstance(value, str) else (value,)
