"""`tracekit doctor --self-test`: record kernels of known character, and check that the counters agree."""

import math
import os
import sys
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from tracekit.api.record import record
from tracekit.api.trace import Trace
from tracekit.hardware import opencl
from tracekit.hardware.checks.finding import Finding
from tracekit.hardware.devices import merged
from tracekit.hardware.protocols import Device
from tracekit.model.devices import label

# The check whose errors are wrong figures, where the others' are something that the machine lacks.
AGREEMENT = "self-test counters"
_RUN = "self-test"
_REPORT = (
    "close other programs that use the GPU; if it stays, report it with: tracekit doctor --self-test -o doctor.json"
)
_TRIAD_BYTES_PER_ITEM = 12
_TRAFFIC = (0.7, 1.3)


class _Expected(NamedTuple):
    kernel: str
    counter: str
    least: int
    why: str


# Wide enough for any GPU, and still failed by a wrong metric, unit or clock.
_EXPECTED = (
    _Expected("fma_loop", "eu_active_pct", 60, "arithmetic alone"),
    _Expected("triad", "eu_stall_pct", 40, "bound by bandwidth"),
    _Expected("pointer_chase", "eu_stall_pct", 60, "bound by latency"),
    _Expected("small_grid", "eu_idle_pct", 60, "one work-group"),
)


def self_test(devices: Sequence[Device]) -> Iterator[Finding]:
    """Tries each GPU that OpenCL offers or, if there is none, the launches of one other device."""
    # Under the names that OpenCL gives them, by which the program finds them.
    offered = merged(opencl.list_devices(os.environ))
    gpus = [device for device in offered if device.type == "gpu"]
    for sighting in gpus or offered[:1]:
        yield from _test(sighting, next(filter(lambda device: _is_same(device, sighting), devices), sighting))
    if not gpus:
        remedy = "install your GPU's OpenCL driver, such as: sudo apt install intel-opencl-icd"
        yield Finding(_RUN, "error", "OpenCL offers no GPU, so no counter was tested", remedy)


def _is_same(device: Device, sighting: Device) -> bool:
    if sighting.pci_address:
        return device.pci_address == sighting.pci_address
    return (device.name, device.ordinal) == (sighting.name, sighting.ordinal)


def _test(sighting: Device, device: Device) -> Iterator[Finding]:
    command = [sys.executable, "-P", "-m", "tracekit.probes.self_test", str(sighting.name), str(sighting.ordinal)]
    with tempfile.TemporaryDirectory(prefix="tracekit-") as folder:
        recorded = record(command, Path(folder, "self-test.tk"), device=device.index)
        with Trace(recorded) as trace:
            kernels = {row["name"]: row for row in trace.report("kernels").to_pylist()}
            shapes = trace.sql("SELECT grid[1] * block[1] AS items FROM kernels WHERE name = 'triad' LIMIT 1")
    warnings = [found.message for found in recorded.diagnostics if found.severity != "info"]
    yield from (Finding(_RUN, "warning", message) for message in warnings)
    calls = [kernels.get(expected.kernel, {}).get("calls", 0) for expected in _EXPECTED]
    if recorded.exit_status or not min(calls) == max(calls) > 0:
        detail = f"{label(device)}: the program ended with status {recorded.exit_status}, after {sum(calls)} launches"
        yield Finding(_RUN, "error", detail, _REPORT)
        return
    yield Finding(_RUN, "ok", f"{label(device)}: {sum(calls)} launches of {len(calls)} kernels were recorded")
    if device.type == "gpu":
        yield from judge(label(device), kernels, shapes["items"][0].as_py())


def judge(gpu: str, kernels: Mapping[str, Mapping[str, Any]], triad_items: int) -> Iterator[Finding]:
    """`kernels` has the rows of the kernel report, by name."""
    if all(kernels[expected.kernel][expected.counter] is None for expected in _EXPECTED):
        yield Finding(_RUN, "error", f"{gpu}: no counter was sampled", "mend what is found above, and run it again")
        return
    for kernel, counter, least, why in _EXPECTED:
        value = kernels[kernel][counter]
        shown = "no value" if value is None else f"{value:.1f}"
        detail = f"{gpu}: {kernel} ({why}) has {counter} {shown}; at least {least} is expected"
        agrees = value is not None and value >= least
        yield Finding(AGREEMENT, "ok", detail) if agrees else Finding(AGREEMENT, "error", detail, _REPORT)
    triad = kernels["triad"]
    share = (triad["memory_bytes_per_s"] or math.nan) * triad["mean_ns"] / 1e9 / (triad_items * _TRIAD_BYTES_PER_ITEM)
    if not math.isnan(share):
        # Large caches and memory compression can rightly save traffic, so this alone fails nothing.
        detail = f"{gpu}: triad's memory traffic is {share:.0%} of the bytes that it reads and writes"
        agrees = _TRAFFIC[0] <= share <= _TRAFFIC[1]
        yield Finding(AGREEMENT, "ok", detail) if agrees else Finding(AGREEMENT, "warning", detail, _REPORT)
