"""Linux's files, locks, clocks, privileges, signals, loader and terminal. `linux_processes` has the processes."""

import fcntl
import mmap
import os
import re
import resource
import select
import shlex
import shutil
import signal
import subprocess
import sys
import termios
import time
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import IO, Any

CAN_COUNT_OPERATIONS = True
CAN_RECORD_SITES = True
KEYBOARD_SIGNALS = (signal.SIGINT, signal.SIGQUIT)
STOPPING_SIGNALS = (*KEYBOARD_SIGNALS, signal.SIGTERM, signal.SIGHUP)
PASSED_SIGNALS = (*STOPPING_SIGNALS, signal.SIGUSR1, signal.SIGUSR2)
SUSPEND_SIGNALS = (signal.SIGTSTP,)
LIBRARY_PATH = "LD_LIBRARY_PATH"
PRELOAD_VARIABLE = "LD_PRELOAD"
# It is split at these, and has no quoting.
PRELOAD_SEPARATORS = frozenset(" :")
_AT_FDCWD, _RENAME_EXCHANGE = -100, 2
_CAP_SYS_ADMIN, _CAP_PERFMON = 21, 38
_LOCAL_MODES = 3
_LOADER_SECONDS = 20
_LOCATE = """
import ctypes, sys
library, place = ctypes.CDLL(sys.argv[1]), ctypes.POINTER(ctypes.c_char_p)()
ctypes.CDLL("libdl.so.2").dlinfo(ctypes.c_void_p(library._handle), 2, ctypes.byref(place))  # RTLD_DI_LINKMAP
sys.stdout.buffer.write(b"\\n" + place[1])
"""

user_id = os.geteuid
split_command = shlex.split
unix_ns = time.time_ns


def driver_clock_ns() -> int:
    """The host's clock as Intel's driver reads it."""
    return time.clock_gettime_ns(time.CLOCK_MONOTONIC_RAW)


def locks_folder() -> Path:
    """Not TMPDIR, which launchers can set apart for each rank."""
    return Path("/tmp")


def exchange(one: Path, other: Path) -> bool:
    """Swap two paths in one step, which no kill can come between. NFS cannot."""
    import ctypes

    rename = getattr(ctypes.CDLL(None), "renameat2", None)
    return rename is not None and rename(_AT_FDCWD, bytes(one), _AT_FDCWD, bytes(other), _RENAME_EXCHANGE) == 0


def allocate(file: IO[bytes], size: int) -> None:
    os.posix_fallocate(file.fileno(), 0, size)


def waiting_bytes(pipe: int) -> int:
    return int.from_bytes(fcntl.ioctl(pipe, termios.FIONREAD, bytes(4)), sys.byteorder)


def memory_rooms() -> list[int]:
    """What is left under `ulimit -v` and `ulimit -d`, which batch systems set."""
    rooms = []
    # The fields of statm that each limit counts, in pages.
    for limit, field in ((resource.RLIMIT_AS, 0), (resource.RLIMIT_DATA, 5)):
        if (most := resource.getrlimit(limit)[0]) != resource.RLIM_INFINITY:
            rooms.append(most - int(Path("/proc/self/statm").read_bytes().split()[field]) * resource.getpagesize())
    return rooms


def huge_pages(size: int) -> mmap.mmap:
    """Zeroed memory, on huge pages as far as the system allows."""
    memory = mmap.mmap(-1, size, flags=mmap.MAP_PRIVATE)
    with suppress(OSError):
        memory.madvise(mmap.MADV_HUGEPAGE)
    return memory


def usable_cores() -> set[int]:
    return os.sched_getaffinity(0)


def pin_to_core(core: int) -> None:
    os.sched_setaffinity(0, {core})


def busy_seconds() -> float:
    """The user, nice and system time that all programs have had on the cores that this one may use."""
    cores = {f"cpu{core}" for core in usable_cores()}
    lines = (line.split() for line in Path("/proc/stat").read_text().splitlines())
    return sum(int(field) for fields in lines if fields[0] in cores for field in fields[1:4]) / os.sysconf("SC_CLK_TCK")


def read_proc(name: str) -> str:
    """Empty if there is no such file."""
    try:
        return (Path(os.environ.get("TRACEKIT_PROC_ROOT", "/proc")) / name).read_text(errors="replace").strip()
    except OSError:
        return ""


def sysctl(name: str) -> str:
    return read_proc("sys/" + name.replace(".", "/"))


def privileged() -> bool:
    """Whether drivers let this process read counters whatever their settings."""
    # A container's own root has every capability, and the driver honours none of them.
    if read_proc("self/uid_map").split() not in ([], ["0", "0", "4294967295"]):
        return False
    effective = re.search(r"^CapEff:\s*(\w+)", read_proc("self/status"), re.MULTILINE)
    return bool(effective and int(effective[1], 16) & (1 << _CAP_SYS_ADMIN | 1 << _CAP_PERFMON))


def in_foreground() -> bool:
    """If so, the terminal sends a key's signal to our children too."""
    try:
        with Path("/dev/tty").open("rb", buffering=0) as terminal:
            return os.tcgetpgrp(terminal.fileno()) == os.getpgrp()
    except OSError:
        return False


def has_display() -> bool:
    return any(map(os.environ.get, ("BROWSER", "DISPLAY", "WAYLAND_DISPLAY")))


def users_environment() -> dict[str, str]:
    """Ours, without the LC_CTYPE that Python sets in the C locale, which would change how the program reads text."""
    environment = dict(os.environ)
    if environment.get("LC_CTYPE") == "C.UTF-8":
        del environment["LC_CTYPE"]
        for variable in Path("/proc/self/environ").read_bytes().split(b"\0"):
            if variable.startswith(b"LC_CTYPE="):
                environment["LC_CTYPE"] = os.fsdecode(variable.partition(b"=")[2])
    return environment


def preloading(library: Path, inherited: Mapping[str, str]) -> dict[str, str]:
    """The variables that load `library` into a program before its own."""
    return {
        "LD_PRELOAD": ":".join(filter(None, (inherited.get("LD_PRELOAD"), str(library)))),
        # AddressSanitizer would refuse to start behind a preloaded library.
        "ASAN_OPTIONS": ":".join(filter(None, ("verify_asan_link_order=0", inherited.get("ASAN_OPTIONS")))),
    }


def linked_files(program: str) -> set[str]:
    """The paths of the libraries that the program is linked with."""
    listing = os.fsdecode(_output("ldd", shutil.which(program) or program))
    return set(re.findall(r"(/.*) \(0x", listing))


def locate_library(name: str) -> Path | None:
    """The file that a program would load for this name. It is loaded in another process, as drivers can crash."""
    printed = _output(sys.executable, "-I", "-S", "-c", _LOCATE, name)
    return Path(os.fsdecode(printed.splitlines()[-1])).resolve() if printed else None


def _output(*command: str) -> bytes:
    try:
        return subprocess.check_output(
            command, stdin=subprocess.DEVNULL, stderr=subprocess.DEVNULL, timeout=_LOADER_SECONDS
        )
    except (OSError, subprocess.SubprocessError):
        return b""


class Terminal:
    """From `take` to `give_back`, it obeys escape sequences and keys are read one by one."""

    def __init__(self) -> None:
        self._modes: list[Any] | None = None

    def take(self) -> None:
        # A job in the background would be stopped for touching the keyboard.
        with suppress(OSError):
            if os.tcgetpgrp(0) == os.getpgrp():
                self._modes, quiet = termios.tcgetattr(0), termios.tcgetattr(0)
                quiet[_LOCAL_MODES] &= ~(termios.ECHO | termios.ICANON)
                termios.tcsetattr(0, termios.TCSANOW, quiet)

    def give_back(self) -> None:
        with suppress(termios.error):
            if self._modes:
                termios.tcsetattr(0, termios.TCSAFLUSH, self._modes)
        self._modes = None

    def write(self, text: str) -> None:
        """With no buffer, which a signal's handler could not enter."""
        data = text.encode()
        while data:
            data = data[os.write(sys.stdout.fileno(), data) :]

    def keys(self, seconds: float) -> str:
        """What has been typed, after waiting up to this long for something. `EOFError` if the keyboard is gone."""
        if not select.select([0] if self._modes else [], [], [], seconds)[0]:
            return ""
        if not (typed := os.read(0, 1024)):
            raise EOFError
        return typed.decode(errors="replace")
