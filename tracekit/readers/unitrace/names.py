"""What a command's label says: `GEMM[SIMD32 {4; 1024; 1} {256; 1; 1}]`, `zeCommandListAppendMemoryCopy(M2D)[64]`."""

from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from tracekit.model.schema import LONG, SHAPE, TEXT
from tracekit.readers import intel_commands

_SCHEMA = pa.schema({"name": TEXT, "kind": TEXT, **dict.fromkeys(SHAPE, LONG), "bytes": LONG, "direction": TEXT})


def describe(labels: pa.Array, opencl: bool = False) -> pa.Table:
    """The name, kind, shape, bytes and direction of each label."""
    encoded = pc.dictionary_encode(labels)
    facts = [_facts(label.strip().removeprefix('"').removesuffix('"'), opencl) for label in encoded.dictionary.tolist()]
    return pa.Table.from_pylist(facts, _SCHEMA).take(encoded.indices)


def _facts(label: str, opencl: bool) -> dict[str, Any]:
    command = intel_commands.parse(label)
    facts = command._asdict() | {"name": command.name or "(unnamed)"}
    if command.extent and command.block:
        # OpenCL states work-items, and Level Zero work-groups.
        sizes = intel_commands.shape(command.extent, command.block) if opencl else command.extent + command.block
        facts |= dict(zip(SHAPE, sizes, strict=True))
    return facts
