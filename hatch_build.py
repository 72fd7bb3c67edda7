"""Compiles tracekit/native into shared libraries: as hatchling's build hook, or run directly.

The system's compiler builds for this machine. With TRACEKIT_PLATFORM set to one of PLATFORMS, Zig's builds for that.
"""

import os
import shlex
import subprocess
import sys
import sysconfig
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

NATIVE = Path(__file__).parent / "tracekit" / "native"
FLAGS = ["-std=c11", "-O2", "-Wall", "-Wextra", "-fPIC", "-shared", "-fvisibility=hidden"]
# Old OpenCL loaders unload a layer that still has work to do at exit. On Windows, our libraries pin themselves.
COLLECTOR_FLAGS = {
    "linux": ["-pthread", "-Wl,-z,nodelete", "-Wl,-Bsymbolic", "-ldl"],
    "windows": [f"-I{NATIVE}/system/windows"],
}

# A library's name, and its source files or their folders. SYSTEM stands for linux or windows.
PORTABLE = {"scanner": ["scanner"], "rows": ["rows"], "sqlite": ["sqlite"], "alike": ["alike"], "fit": ["fit"]}
SYSTEM = ["system/SYSTEM.c", "system/SYSTEM"]
SPOOL = ["spool", *SYSTEM]
SITES = ["sites/SYSTEM.c", "sites/SYSTEM"]
COLLECTORS = {
    "opencl": ["opencl", *SITES, *SPOOL],
    "ranges": ["ranges", *SPOOL],
    "level_zero": ["level_zero", "system/SYSTEM_lookups.c", *SITES, *SPOOL],
    "cuda": ["cuda", *SITES, *SPOOL],
    "nvtx": ["cuda/nvtx", "ranges", *SPOOL],
}
COUNTING = ["counting", "opencl/attach.c", "opencl/devices.c", "opencl/extensions.c", *SPOOL]
LIBRARIES = {
    "linux": PORTABLE | COLLECTORS | {"counting": COUNTING},
    "windows": PORTABLE | COLLECTORS | {"preload": ["preload", *SYSTEM]},
    "other": PORTABLE,
}

# A wheel's platform tag, and Zig's name for it.
PLATFORMS = {
    "manylinux_2_17_x86_64": "x86_64-linux-gnu.2.17",
    "manylinux_2_17_aarch64": "aarch64-linux-gnu.2.17",
    "macosx_11_0_x86_64": "x86_64-macos.11.0",
    "macosx_11_0_arm64": "aarch64-macos.11.0",
    "win_amd64": "x86_64-windows-gnu",
}
HERE = sysconfig.get_platform().replace("-", "_").replace(".", "_")


def compiler(platform: str) -> list[str]:
    # Windows comes with no compiler, so Zig builds there too.
    if platform in PLATFORMS and (platform != HERE or sys.platform == "win32"):
        return [sys.executable, "-m", "ziglang", "cc", "-target", PLATFORMS[platform], "-s"]
    if platform != HERE:
        raise SystemExit(f"TRACEKIT_PLATFORM is {platform}, which is not one of {', '.join(PLATFORMS)}")
    return shlex.split(os.environ.get("CC", "gcc" if sys.platform == "linux" else "cc"))


def system_of(platform: str) -> str:
    return "windows" if platform.startswith("win") else "linux" if "linux" in platform else "other"


def compile_library(name: str, folder: Path, platform: str) -> Path:
    system = system_of(platform)
    parts = [part.replace("SYSTEM", system) for part in LIBRARIES[system][name]]
    flags = [] if name in PORTABLE else COLLECTOR_FLAGS[system]
    patterns = [part if part.endswith(".c") else f"{part}/*.c" for part in parts]
    sources = sorted(str(source) for pattern in patterns for source in NATIVE.glob(pattern))
    file = f"libtracekit_{name}.{'dll' if system == 'windows' else 'so'}"
    folder.mkdir(parents=True, exist_ok=True)
    # A running program may have the old library mapped, so replace it and never write into it.
    with tempfile.TemporaryDirectory(dir=folder) as scratch:
        new = Path(scratch, file)
        command = [*compiler(platform), *FLAGS, f"-I{NATIVE}", *sources, "-o", new, *flags]
        subprocess.run([*command, *shlex.split(os.environ.get("CFLAGS", ""))], check=True)
        return new.replace(folder / file)


def compile_all(folder: Path, platform: str, names: list[str]) -> list[Path]:
    names = names or list(LIBRARIES[system_of(platform)])
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        return list(pool.map(lambda name: compile_library(name, folder, platform), names))


class NativeHook(BuildHookInterface):
    def initialize(self, version: str, build_data: dict) -> None:
        platform = os.environ.get("TRACEKIT_PLATFORM") or HERE
        self._scratch = tempfile.TemporaryDirectory()
        if version == "editable":
            compile_all(NATIVE / "lib", platform, [])
        else:
            for library in compile_all(Path(self._scratch.name), platform, []):
                build_data["force_include"][str(library)] = f"tracekit/native/lib/{library.name}"
        build_data["pure_python"] = False
        # The libraries use no Python headers, so one wheel serves every Python.
        build_data["tag"] = f"py3-none-{platform}"

    def finalize(self, version: str, build_data: dict, artifact_path: str) -> None:
        self._scratch.cleanup()


if __name__ == "__main__":
    compile_all(NATIVE / "lib", os.environ.get("TRACEKIT_PLATFORM") or HERE, sys.argv[1:])
