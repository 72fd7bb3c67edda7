"""The C search for texts that differ only in their digits, as most of a trace's arguments do."""

import ctypes
from ctypes import c_int32, c_void_p
from functools import cache

from tracekit.native import library_path


@cache
def _library() -> ctypes.CDLL:
    library = ctypes.CDLL(str(library_path("alike")))
    library.tk_group_alike.argtypes = [c_void_p, c_void_p, c_int32, c_void_p, c_void_p]
    library.tk_group_alike.restype = c_int32
    return library


def group(text: int, offsets: int, count: int, groups: int, firsts: int) -> int:
    """All but `count` are addresses. alike/alike.c says what they hold."""
    return int(_library().tk_group_alike(text, offsets, count, groups, firsts))
