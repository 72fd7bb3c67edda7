"""What the benchmarks on OpenCL share: the programs in this folder, and the CPU runtimes that run them."""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np

from tracekit.hardware.opencl import cpu_runtime

POCL = Path("/etc/OpenCL/vendors/pocl.icd")


def build(name, folder):
    subprocess.run(["gcc", "-O2", Path(__file__).parent / f"{name}.c", "-o", folder / name, "-lOpenCL"], check=True)
    return folder / name


def runtimes(folder):
    """The environment for each runtime that is installed, by its name."""
    environments = {}
    for name, library in {"PoCL": POCL.read_text().strip() if POCL.exists() else None, "Intel": cpu_runtime()}.items():
        if not library:
            print(f"{name}: skipped, as it is not installed")
            continue
        (folder / name).mkdir()
        (folder / name / "runtime.icd").write_text(f"{library}\n")
        environments[name] = {**os.environ, "OCL_ICD_VENDORS": f"{folder / name}/"}
    return environments or sys.exit("no OpenCL runtime is installed")


def steady_scheduling():
    os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
    os.sched_setscheduler(0, os.SCHED_BATCH, os.sched_param(0))


def printed_rows(text):
    return np.array([line.split() for line in text.splitlines()], np.int64)


def steady_rows(command, environment):
    """The rows of numbers that a program prints when it runs on one core."""
    done = subprocess.run(command, env=environment, capture_output=True, text=True, preexec_fn=steady_scheduling)
    return sys.exit(done.stderr) if done.returncode else printed_rows(done.stdout)
