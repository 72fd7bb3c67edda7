"""What can keep an Intel GPU's counters from us, and what mends it. The driver's errors do not tell these apart."""

import ctypes
import os
import re
from pathlib import Path
from typing import NamedTuple

from tracekit.hardware.intel.level_zero import LOADER

PROC = Path("/proc")
# Each of these goes by any of its names.
METRICS_LIBRARIES = (("libigdmd.so.1", "libmd.so.1"), ("libigdml.so.1",))
SETTINGS = {"i915": "dev.i915.perf_stream_paranoid", "xe": "dev.xe.observation_paranoid"}
_CAP_SYS_ADMIN, _CAP_PERFMON = 21, 38


class Finding(NamedTuple):
    cause: str
    remedy: str


NO_DRIVER = Finding(
    "Level Zero has no driver for it",
    "install one (sudo apt install libze-intel-gpu1, formerly intel-level-zero-gpu), and be in the group render",
)
NO_GROUPS = Finding(
    "the driver offers no metrics for it",
    "install or upgrade Intel's metrics libraries: sudo apt install intel-metrics-discovery intel-metrics-library",
)
IN_USE = Finding("another profiler may hold them", "end VTune, unitrace, xpu-smi or another user's tracekit")


def loader() -> Finding | None:
    if _loads(LOADER):
        return None
    return Finding(f"the Level Zero loader ({LOADER}) is not installed", "sudo apt install libze1 libze-intel-gpu1")


def metrics_libraries() -> Finding | None:
    absent = [names[0] for names in METRICS_LIBRARIES if not any(map(_loads, names))]
    if not absent:
        return None
    return Finding(f"Intel's metrics libraries are not installed (no {' or '.join(absent)})", NO_GROUPS.remedy)


def permission(driver: str | None = None) -> Finding | None:
    """Whether the kernel's driver (i915 or xe; either, if not given) keeps its counters from this process."""
    settings = [SETTINGS[driver]] if driver in SETTINGS else SETTINGS.values()
    closed = [name for name in settings if read_proc("sys/" + name.replace(".", "/")) not in ("", "0")]
    if not closed or privileged():
        return None
    return Finding(
        f"only administrators may read them while {' and '.join(closed)} is not 0",
        f"sudo sysctl {' '.join(f'{name}=0' for name in closed)} (to keep it, put that in /etc/sysctl.d/)",
    )


def privileged() -> bool:
    # A container's own root has every capability, and the driver honours none of them.
    if read_proc("self/uid_map").split() not in ([], ["0", "0", "4294967295"]):
        return False
    effective = re.search(r"^CapEff:\s*(\w+)", read_proc("self/status"), re.MULTILINE)
    return bool(effective and int(effective[1], 16) & (1 << _CAP_SYS_ADMIN | 1 << _CAP_PERFMON))


def read_proc(name: str) -> str:
    try:
        return (Path(os.environ.get("TRACEKIT_PROC_ROOT", PROC)) / name).read_text(errors="replace").strip()
    except OSError:
        return ""


def _loads(name: str) -> bool:
    try:
        ctypes.CDLL(name)
    except OSError:
        return False
    return True
