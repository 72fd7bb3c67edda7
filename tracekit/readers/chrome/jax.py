"""XLA's profiler, as JAX and TensorFlow 2 use it. Its events have no category, and its arguments are strings."""

import numpy as np

from tracekit.native.scanner import NO_VALUE, Field, Type
from tracekit.readers.chrome.arrays import Integers
from tracekit.readers.chrome.batch import CATEGORY, PID, Batch, Labels
from tracekit.readers.chrome.meaning import KIND, Meaning, Side
from tracekit.readers.chrome.tracks import Tracks

# The argument that marks each kind of device work.
_DETAILS = {
    "kernel": Field("kernel_details", Type.LABEL, in_args=True),
    "copy": Field("memcpy_details", Type.LABEL, in_args=True),
    "fill": Field("memset_details", Type.LABEL, in_args=True),
}
CORRELATION = Field("correlation_id", Type.INTEGER, in_args=True)
# Only a host call names the device that it is for.
DEVICE_ID = Field("device_id", Type.INTEGER, in_args=True)


class Jax:
    fields = (*_DETAILS.values(), CORRELATION, DEVICE_ID)

    def __init__(self, tracks: Tracks) -> None:
        self._tracks = tracks

    def interpret(self, batch: Batch, meaning: Meaning) -> None:
        if not any(map(batch.has, (*_DETAILS.values(), CORRELATION))):
            return
        ours = meaning.spans & (batch.labels(CATEGORY).codes < 0)
        host = batch.labels(PID).map(lambda pid: self._tracks.process_name(pid).startswith("/host:"), False)
        host |= batch.integers(DEVICE_ID) != NO_VALUE
        meaning.kind[ours & host & (batch.integers(CORRELATION) != NO_VALUE)] = KIND["api"]
        meaning.set("correlation", ours, batch.integers(CORRELATION))
        for kind, field in _DETAILS.items():
            details = batch.labels(field)
            work = ours & ~host & (details.codes >= 0)
            meaning.kind[work] = KIND[kind]
            meaning.side[work] = Side.DEVICE
            if kind == "kernel":
                meaning.set("registers", work, details.number(r"\bregs:{}"))
                meaning.set("local_memory_bytes", work, _shared_memory(details))
                meaning.set_shape("grid", work, _triple(details, "grid"))
                meaning.set_shape("block", work, _triple(details, "block"))
            else:
                meaning.set("bytes", work, details.number(r"\b(?:size|num_bytes):{}"))
        meaning.direct_copies(ours & meaning.is_kind("copy"))


def _shared_memory(details: Labels) -> Integers:
    static, dynamic = details.number("static_shared:{}"), details.number("dynamic_shared:{}")
    return np.where((static == NO_VALUE) | (dynamic == NO_VALUE), NO_VALUE, static + dynamic)


def _triple(details: Labels, name: str) -> Integers:
    return np.stack([details.number(rf"\b{name}:" + r"\d+," * axis + "{}") for axis in range(3)], axis=1)
