"""Calls the fit's loops in native/fit. They trust their callers with the arrays' types and sizes."""

import ctypes
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tracekit.native import library_path

Argument = NDArray[Any] | ctypes.Structure | int | float | None


@cache
def _library() -> ctypes.CDLL:
    return ctypes.CDLL(str(library_path("fit")))


def call(function: str, *arguments: Argument) -> int:
    """An int is passed as 64 bits, a float as a double, and an array or a structure by its address."""
    result: int = getattr(_library(), function)(*map(_as_c, arguments))
    return result


def structure(*fields: Argument) -> ctypes.Structure:
    """A C structure with these fields, which keeps its arrays alive."""
    values = [_as_c(field) for field in fields]
    result = _structure_type(*map(type, values))(*values)
    result.arrays = fields
    return result


@cache
def _structure_type(*types: type) -> type[ctypes.Structure]:
    return type("Fields", (ctypes.Structure,), {"_fields_": [(f"field{n}", kind) for n, kind in enumerate(types)]})


def _as_c(value: Argument) -> ctypes.c_void_p | ctypes.c_int64 | ctypes.c_double:
    if isinstance(value, np.ndarray):
        assert value.flags.c_contiguous
        return ctypes.c_void_p(value.ctypes.data)
    if isinstance(value, ctypes.Structure):
        return ctypes.c_void_p(ctypes.addressof(value))
    if value is None:
        return ctypes.c_void_p()
    return ctypes.c_double(value) if isinstance(value, float) else ctypes.c_int64(value)
