"""Keeps recording after the program has ended, for the processes that it left running."""

import math
import time
from collections.abc import Sequence
from pathlib import Path

from tracekit import system
from tracekit.hardware.causes import loaded_libraries
from tracekit.hardware.protocols import Sink
from tracekit.recorder.control import rest_collectors
from tracekit.recorder.notes import say
from tracekit.recorder.program import Program

# How long we wait while no process uses a GPU: if all are idle, and if one may be getting ready to.
IDLE_SECONDS = 10.0
STARTING_SECONDS = 60.0
# After a signal has stopped the program, its children get this long to end too.
STOPPING_SECONDS = 2.0
# Helpers that end with the program are not worth a message.
SILENT_SECONDS = 0.5
_POLL_SECONDS = 0.05
_BUSY_CORES = 0.1
_MOST_NAMED = 3


def wait_for_descendants(program: Program, spool: Path, sink: Sink, births: dict[int, int]) -> None:
    """Call it once the program has ended. `births` has the descendants that are already known, as in `ProcessTree`."""
    descendants, patience = _Descendants(program.pid, spool, births), _Patience()
    began, stops, said = time.monotonic(), program.stops, None
    while left := descendants.running():
        waited = time.monotonic() - began
        if program.stops > stops or (stops and waited >= STOPPING_SECONDS):
            message = f"the recording was stopped with {_named(left)} still running, so later GPU work is missing"
            sink.diagnose("warning", "interrupted", message)
            break
        users = [one for one in left if descendants.is_recorded(one)]
        if descendants.started_recording() or users:
            patience = _Patience()
        elif patience.is_over(left):
            message = (
                f"the recording ended with {_named(left)} still running, but not using a GPU;"
                " to record GPU work that starts this late, make the program wait for it"
            )
            sink.diagnose("info", "left_running", message)
            break
        # Once for those that may come to use a GPU, and once for those that do.
        if waited >= SILENT_SECONDS and not stops and (said is None or (users and not said)):
            said = bool(users)
            _say_waiting(users or left, said)
        time.sleep(_POLL_SECONDS)
    if left:
        # So that the spool does not grow while it is read.
        rest_collectors(spool)


class _Descendants:
    def __init__(self, program: int, spool: Path, births: dict[int, int]) -> None:
        self._program, self._spool, self._births = program, spool, births
        self._tree = system.ProcessTree(spool, births)
        self._files: set[Path] = set()
        self._recorded: set[tuple[int, int]] = set()
        self.started_recording()

    def running(self) -> list[system.Status]:
        return sorted(one for one in self._tree.living(self._program) if not one.ended)

    def started_recording(self) -> bool:
        """Whether a process has made its file in the spool since the last call, though it may have ended already."""
        new = set(self._spool.glob("*.records")) - self._files
        self._files |= new
        for pid in (file.name.partition("-")[0] for file in new):
            # The tree misses an orphan that has written a new title over its environment.
            if pid.isdecimal() and (writer := system.status(int(pid))) and self.is_recorded(writer):
                self._births[writer.pid] = writer.born_ticks
        return bool(new)

    def is_recorded(self, process: system.Status) -> bool:
        """A collector makes its file once the process calls a GPU API."""
        key = process.pid, process.born_ticks
        if key not in self._recorded and system.writes_to_spool(process, self._spool):
            self._recorded.add(key)
        return key in self._recorded


class _Patience:
    """The time that processes get to start using a GPU."""

    def __init__(self) -> None:
        self._began = self._checked = time.monotonic()
        self._cpu_seconds: dict[int, float] | None = None

    def is_over(self, left: Sequence[system.Status]) -> bool:
        now, cpu_seconds = time.monotonic(), {one.pid: one.cpu_seconds for one in left}
        if self._cpu_seconds is None:
            self._cpu_seconds = cpu_seconds
        if now - self._checked < IDLE_SECONDS:
            return False
        used = sum(seconds - self._cpu_seconds.get(pid, 0) for pid, seconds in cpu_seconds.items())
        busy = used >= _BUSY_CORES * (now - self._checked)
        self._checked, self._cpu_seconds = now, cpu_seconds
        return now - self._began >= STARTING_SECONDS or not (busy or any(map(loaded_libraries, cpu_seconds)))


def _say_waiting(processes: Sequence[system.Status], using_gpu: bool) -> None:
    limit = f"; giving up after {math.ceil(IDLE_SECONDS)} to {math.ceil(STARTING_SECONDS)} s with no GPU use"
    text = f"the program has ended; waiting for {_named(processes)}{'' if using_gpu else limit}"
    say("note", f"{text}. Ctrl-C finishes the recording now")


def _named(processes: Sequence[system.Status]) -> str:
    names = ", ".join(f"{one.name} (pid {one.pid})" for one in processes[:_MOST_NAMED])
    more = f" and {len(processes) - _MOST_NAMED:,} more" if len(processes) > _MOST_NAMED else ""
    return "".join(letter if letter.isprintable() else "?" for letter in names) + more
