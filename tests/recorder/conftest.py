import os
import subprocess
from pathlib import Path

import pytest

from tests.support import missing, require
from tracekit.hardware.opencl import cpu_runtime

POCL = Path("/etc/OpenCL/vendors/pocl.icd")


@pytest.fixture(scope="session")
def no_platform(tmp_path_factory):
    """The environment of a machine with no OpenCL platform of its own."""
    if not cpu_runtime():
        missing("the cpu-runtime extra is not installed")
    return {**os.environ, "OCL_ICD_VENDORS": str(tmp_path_factory.mktemp("vendors"))}


@pytest.fixture(scope="session")
def pocl(tmp_path_factory):
    if not POCL.exists():
        missing("PoCL is not installed (Debian: pocl-opencl-icd)")
    vendors = tmp_path_factory.mktemp("vendors")
    (vendors / POCL.name).write_bytes(POCL.read_bytes())
    return {**os.environ, "OCL_ICD_VENDORS": str(vendors)}


@pytest.fixture(scope="session", params=["no_platform", "pocl"])
def runtime(request):
    """The environment for each real OpenCL runtime."""
    return request.getfixturevalue(request.param)


@pytest.fixture
def run_c(tmp_path):
    """Compile and run C source, and give what it prints."""

    def compile_and_run(source, *flags, **options):
        program = tmp_path / "program"
        command = [require("gcc", "gcc"), "-std=c11", "-Werror", "-x", "c", "-", *map(str, flags), "-o", program]
        built = subprocess.run(command, input=source, text=True, capture_output=True)
        assert built.returncode == 0, built.stderr
        return subprocess.run([program], text=True, capture_output=True, check=True, **options).stdout

    return compile_and_run
