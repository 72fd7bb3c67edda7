"""Loads our layer into OpenCL programs, and gives them a CPU device where the machine has none."""

import importlib.metadata
import os
import subprocess
import sys
from collections.abc import Mapping
from pathlib import Path

from tracekit.hardware.protocols import Run
from tracekit.native import library_path

_PROBE_SECONDS = 30
_PROBE = """
import pyopencl as cl
try:
    print(any(platform.get_devices() for platform in cl.get_platforms()))
except cl.LogicError as error:
    print(error.code != cl.status_code.PLATFORM_NOT_FOUND_KHR)
"""


def environment(run: Run, inherited: Mapping[str, str]) -> dict[str, str]:
    layers = [*inherited.get("OPENCL_LAYERS", "").split(os.pathsep), str(library_path("opencl"))]
    variables = {"OPENCL_LAYERS": os.pathsep.join(dict.fromkeys(filter(None, layers)))}
    runtime = cpu_runtime()
    if runtime and _has_no_device(inherited):
        # The package's own .icd file names a path on the machine that built it.
        vendors = run.folder / "vendors"
        vendors.mkdir()
        (vendors / "cpu-runtime.icd").write_bytes(os.fsencode(runtime) + b"\n")
        variables["OCL_ICD_VENDORS"] = f"{vendors}/"
        message = "this machine offers no OpenCL device, so OpenCL runs on the CPU, through the cpu-runtime extra"
        run.sink.diagnose("info", "cpu_runtime", message)
    return variables


def cpu_runtime() -> Path | None:
    """The library of the `cpu-runtime` extra, if that is installed."""
    try:
        files = importlib.metadata.files("intel-opencl-rt") or []
    except importlib.metadata.PackageNotFoundError:
        return None
    return next((Path(file.locate()).resolve() for file in files if file.name == "libintelocl.so"), None)


def _has_no_device(inherited: Mapping[str, str]) -> bool:
    """Asked in another process, since drivers can crash or hang. In doubt, the machine's own are left in place."""
    variables = {name: value for name, value in inherited.items() if name != "OPENCL_LAYERS"}
    command = [sys.executable, "-P", "-c", _PROBE]
    try:
        done = subprocess.run(
            command, env=variables, stdin=subprocess.DEVNULL, capture_output=True, timeout=_PROBE_SECONDS
        )
    except subprocess.TimeoutExpired:
        return False
    return b"False" in done.stdout.splitlines()
