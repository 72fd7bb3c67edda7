"""`tracekit probe`: measure an OpenCL device's peak rates, its memory's latency, or the clock inside its kernels."""

import json
import os
import re
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path
from typing import Any

import pyarrow as pa

from tracekit import hardware, progress, system
from tracekit.errors import MachineError, TracekitError
from tracekit.hardware import opencl
from tracekit.hardware.devices import merged
from tracekit.hardware.protocols import Device
from tracekit.model.devices import label, select
from tracekit.probes.levels import Level, find_levels

_SECONDS = 300
_TEXT, _NUMBER, _WHOLE = pa.string(), pa.float64(), pa.int64()
_PEAKS = pa.schema(
    {"device_name": _TEXT, "name": _TEXT, "value": _NUMBER, "unit": _TEXT, "basis": _TEXT, "note": _TEXT}
)
_LATENCY = pa.schema({"device_name": _TEXT, "size_bytes": _WHOLE, "latency_ns": _NUMBER, "level": _TEXT, "note": _TEXT})
_CLOCK = pa.schema(
    {
        "device_name": _TEXT,
        "readable": pa.bool_(),
        "source": _TEXT,
        "build_options": _TEXT,
        "rate_mhz": _NUMBER,
        "read_ns": _NUMBER,
        "read_ticks": _NUMBER,
        "note": _TEXT,
    }
)


def opencl_devices() -> list[Device]:
    """The devices that OpenCL offers, with their names there, and their indexes in `tracekit devices`."""
    with ThreadPoolExecutor() as pool:
        known, offered = (pool.submit(lister, os.environ) for lister in (hardware.list_devices, opencl.list_devices))
    # Both lists are in one order.
    indexes = [device.index for device in known.result() if "opencl" in device.sources]
    return [replace(device, index=index) for device, index in zip(merged(offered.result()), indexes, strict=False)]


def no_device_error() -> MachineError:
    hint = "install your GPU's OpenCL driver, or a CPU device: pip install '.[cpu-runtime]' in tracekit's clone"
    return MachineError("this machine offers no OpenCL device", hint)


def choose(selectors: Sequence[str]) -> Device:
    """The one device that is selected, or else the first, which is a GPU if there is any."""
    devices = opencl_devices()
    if not devices:
        raise no_device_error()
    chosen = select(devices, selectors) if selectors else devices[:1]
    if len(chosen) > 1:
        raise TracekitError("a probe measures one device", f"choose one by its index: {'; '.join(map(label, chosen))}")
    return chosen[0]


def peaks(device: Device, quick: bool = False) -> pa.Table:
    """A device profile. `device` is one of `opencl_devices`."""
    return pa.Table.from_pylist(_run("peaks", device, quick=quick), _PEAKS)


def latency(device: Device, quick: bool = False, largest: int | None = None) -> tuple[pa.Table, dict[str, Level]]:
    """The curve, and its levels by name."""
    rows = _run("latency", device, quick=quick, largest=largest, pin=device.type == "cpu")
    curve = {row["size_bytes"]: row["latency_ns"] for row in rows}
    levels = name_levels(find_levels(curve), whole=largest is None)
    for row in rows:
        holding = (name for name, level in levels.items() if row["size_bytes"] <= (level.size_bytes or sys.maxsize))
        row["level"] = next(holding, None)
    return pa.Table.from_pylist(rows, _LATENCY), levels


def name_levels(levels: Sequence[Level], whole: bool) -> dict[str, Level]:
    """A curve of the user's own length may end in a cache as well as in memory."""
    last = "memory" if whole else "last"
    return {f"l{place}" if level.size_bytes else last: level for place, level in enumerate(levels, 1)}


def clock(device: Device) -> pa.Table:
    return pa.Table.from_pylist(_run("clock", device), _CLOCK)


def macros(device: Device, names: Sequence[str], options: str) -> dict[str, str]:
    """Those that the device's compiler defines under these build options. It shows no progress, as a program runs."""
    [row] = _run_quietly("macros", device, names=names, options=options)
    return dict(row["defined"])


def _run(probe: str, device: Device, **options: int | None) -> list[dict[str, Any]]:
    with progress.task(f"probing {device.name}"):
        return _run_quietly(probe, device, **options)


def _run_quietly(probe: str, device: Device, **options: object) -> list[dict[str, Any]]:
    request = {"probe": probe, "name": device.name, "ordinal": device.ordinal, **options}
    command = [sys.executable, "-P", "-m", "tracekit.probes", json.dumps(request)]
    hint = "close other programs that use the device, and check its driver: tracekit doctor"
    with tempfile.TemporaryDirectory(prefix="tracekit-") as folder:
        variables = opencl.own_environment(device, Path(folder))
        try:
            done = system.run(command, variables, _SECONDS)
        except subprocess.TimeoutExpired:
            raise MachineError(f"{label(device)}: the {probe} probe did not end within {_SECONDS} s", hint) from None
    if done.returncode:
        said = done.stderr.decode(errors="replace").strip().splitlines() or [f"status {done.returncode}"]
        raise MachineError(f"{label(device)}: the {probe} probe failed: {said[-1]}", hint)
    printed = re.findall(rb"^row (\{.*\})$", done.stdout, re.MULTILINE)
    return [{"device_name": device.name, **json.loads(row)} for row in printed]
