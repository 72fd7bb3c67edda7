"""What a command's label says: `GEMM[SIMD32 {4; 1024; 1} {256; 1; 1}]`, `zeCommandListAppendMemoryCopy(M2D)[64]`."""

import re
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from tracekit.model.schema import LONG, SHAPE, TEXT
from tracekit.readers.demangling import demangle

_SIZES = r"\{(\d{1,18})\W+(\d{1,18})\W+(\d{1,18})\}"
_SHAPE = re.compile(rf"\[SIMD\w*[, ]+{_SIZES}[, ]+{_SIZES}\]$", re.IGNORECASE)
_BYTES = re.compile(r"\[(\d{1,18})(?: bytes)?\]$")
_COMMAND = re.compile(r"ze\w?Command(List|Queue)|clEnqueue", re.IGNORECASE)
_COPY = re.compile(r"Copy|Memcpy|Enqueue(Read|Write)", re.IGNORECASE)
_FILL = re.compile(r"Fill|Memset", re.IGNORECASE)
# M is memory from malloc and H is pinned. S, shared memory, may be on either side.
_DIRECTION = re.compile(r"\(([MHD])2([MHD])\)", re.IGNORECASE)
_SCHEMA = pa.schema({"name": TEXT, "kind": TEXT, **dict.fromkeys(SHAPE, LONG), "bytes": LONG, "direction": TEXT})


def describe(labels: pa.Array, opencl: bool = False) -> pa.Table:
    """The name, kind, shape, bytes and direction of each label."""
    encoded = pc.dictionary_encode(labels)
    facts = [_facts(label.strip().removeprefix('"').removesuffix('"'), opencl) for label in encoded.dictionary.tolist()]
    return pa.Table.from_pylist(facts, _SCHEMA).take(encoded.indices)


def _facts(label: str, opencl: bool) -> dict[str, Any]:
    if _COMMAND.match(label):
        size = _BYTES.search(label)
        kind = "copy" if _COPY.search(label) else "fill" if _FILL.search(label) else "other"
        return {
            "name": _BYTES.sub("", label),
            "kind": kind,
            "bytes": int(size[1]) if size else None,
            "direction": _direction(label.lower()),
        }
    shape = _SHAPE.search(label)
    sizes = _shape([*map(int, shape.groups())], opencl) if shape else {}
    return {"name": demangle(_SHAPE.sub("", label)) or "(unnamed)", "kind": "kernel", **sizes}


def _shape(sizes: list[int], opencl: bool) -> dict[str, int]:
    """OpenCL states work-items, and a local size of 0 where the driver chose one."""
    grid, block = sizes[:3], sizes[3:]
    if not block[0]:
        return {}
    block = [max(size, 1) for size in block]
    if opencl:
        grid = [max(1, -(-items // size)) for items, size in zip(grid, block, strict=True)]
    return dict(zip(SHAPE, grid + block, strict=True))


def _direction(label: str) -> str | None:
    if sides := _DIRECTION.search(label):
        return f"{sides[1]}2{sides[2]}".replace("m", "h")
    return "h2d" if label.startswith("clenqueuewrite") else "d2h" if label.startswith("clenqueueread") else None
