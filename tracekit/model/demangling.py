"""C++ kernel names as their authors wrote them, by the demangler in the system's C++ runtime."""

import ctypes
import sys
from functools import cache, lru_cache

# SYCL names a kernel by the symbol of a type's name.
_TYPE_NAME = "typeinfo name for "


@lru_cache(maxsize=4096)
def demangle(name: str) -> str:
    """Any other name, and one that the demangler refuses, stays as it is."""
    if not name.startswith("_Z") or "\0" in name:
        return name
    runtime = _runtime()
    text = runtime.__cxa_demangle(name.encode(), None, None, None)
    if not text:
        return name
    demangled = ctypes.string_at(text).decode(errors="replace")
    ctypes.CDLL(None).free(ctypes.c_void_p(text))
    return demangled.removeprefix(_TYPE_NAME)


@cache
def _runtime() -> ctypes.CDLL:
    """Arrow needs the same library, so it is there."""
    runtime = ctypes.CDLL("libc++abi.dylib" if sys.platform == "darwin" else "libstdc++.so.6")
    runtime.__cxa_demangle.restype = ctypes.c_void_p
    return runtime
