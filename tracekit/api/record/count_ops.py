"""What `record --count-ops` adds to a timed run: a second run that counts operations, and the devices' peaks."""

import importlib.util
from collections.abc import Sequence
from functools import cache
from pathlib import Path

from tracekit import hardware, probes
from tracekit.api import probe
from tracekit.api.trace import Trace
from tracekit.errors import MachineError, TracekitError
from tracekit.hardware import counter_sets
from tracekit.hardware.causes import Cause
from tracekit.hardware.protocols import Device
from tracekit.model.devices import label
from tracekit.readers.spool import COUNTING
from tracekit.recorder import Ending
from tracekit.recorder.counting import second_run
from tracekit.recorder.counting.not_counted import NotCounted
from tracekit.recorder.counting.real_macros import Compilers
from tracekit.recorder.journal import Journal
from tracekit.recorder.launchers import Rank
from tracekit.recorder.notes import say

_INSTRUMENTED_APIS = {"opencl", "level_zero"}
_ROOFLINE = "roofline"
_LAUNCHED = """
    SELECT DISTINCT e.category, d.index
    FROM stored.events e JOIN stored.tracks t ON t.id = e.track JOIN stored.devices d ON d.id = t.device
    WHERE e.kind = 'kernel'"""


class Counting:
    """Made before the timed run, which does not start if this one could not follow it."""

    def __init__(self, rank: Rank | None) -> None:
        if rank and rank.size != 1:
            hint = "on one host, put the launcher inside: tracekit record --count-ops -- mpirun -n 4 ./app"
            raise TracekitError("--count-ops runs the program twice, and a rank cannot join its job again", hint)
        if not importlib.util.find_spec("ziglang"):
            hint = "pip install '.[count-ops]' in tracekit's clone"
            raise MachineError("--count-ops needs the count-ops extra", hint)
        self._input_position = second_run.input_position()
        self._piped_bytes = second_run.piped_bytes()

    @staticmethod
    def announce() -> None:
        say(
            "note",
            "--count-ops runs an OpenCL, SYCL or OpenMP program twice, to time it and then to count,"
            " so whatever else it does, such as writing files, it does twice",
        )

    @staticmethod
    def default_counters(devices: Sequence[Device]) -> tuple[str]:
        offers = (offer for device in devices for offer in hardware.counter_offers(device))
        offered = any(offer.set == _ROOFLINE and offer.metrics for offer in offers)
        return (_ROOFLINE if offered else counter_sets.DEFAULT,)

    def add_to(self, spool: Path, command: Sequence[str], listed: Sequence[Device], timed: Ending) -> None:
        """Trouble in the second run or a probe becomes a diagnostic, as the timed run is still worth keeping."""
        folder = spool / COUNTING
        launched = _launched(spool, listed)
        with _journal(folder, command) as journal:
            try:
                trouble, stopped = self._count(command, folder, journal, launched, timed)
                if not stopped:
                    _store_peaks(journal, launched.devices)
            except KeyboardInterrupt:
                trouble = "tracekit was interrupted"
            journal.finish(None, [Cause(trouble)] if trouble else [])

    def _count(
        self, command: Sequence[str], folder: Path, journal: Journal, launched: second_run.Launched, timed: Ending
    ) -> tuple[str | None, bool]:
        """What went wrong, and whether the user wants us to stop."""
        if timed.status or timed.interrupted:
            return f"the program {_how(timed)}, so it was not run again", timed.interrupted
        if not launched.apis & _INSTRUMENTED_APIS:
            return None, False
        if second_run.piped_bytes() < self._piped_bytes:
            return "the program read a pipe, which cannot be read twice; give its input as a file: < FILE", False
        say("note", "running the program a second time, to count operations; the times are the first run's")
        if second_run.input_is_spent():
            say(
                "note",
                "its input is a pipe, which cannot be read twice; if it needs that input, give it as a file: < FILE",
            )
        try:
            ending = second_run.run_again(
                command, folder, journal, launched, _compilers(launched), self._input_position
            )
        except TracekitError as error:
            return f"the second run failed: {error.message}", False
        if not ending.status and not ending.interrupted:
            return None, False
        journal.diagnose("warning", "counting_failed", f"in the run that counts operations, the program {_how(ending)}")
        return f"in the second run, the program {_how(ending)}", ending.interrupted


def _journal(folder: Path, command: Sequence[str]) -> Journal:
    try:
        folder.mkdir()
        return Journal(folder, command)
    except OSError as error:
        raise TracekitError(f"{folder}: cannot write: {error.strerror}") from error


def _launched(spool: Path, listed: Sequence[Device]) -> second_run.Launched:
    with Trace(spool) as trace:
        rows = trace.sql(_LAUNCHED).to_pylist()
    indices = {row["index"] for row in rows}
    countable = {row["index"] for row in rows if row["category"] in _INSTRUMENTED_APIS}
    used = [device for device in listed if device.index in indices]
    return second_run.Launched({row["category"] for row in rows}, used, [one for one in used if one.index in countable])


def _compilers(launched: second_run.Launched) -> Compilers:
    offered = cache(probe.opencl_devices)
    indices = {device.index for device in launched.countable}

    def ask(device_names: Sequence[str], macros: Sequence[str], options: str) -> list[dict[str, str]]:
        timed = {device.name: device for device in offered() if device.index in indices}
        # A device that stands in has none of their names, and may stand for any.
        devices = [timed[name] for name in device_names if name in timed] or list(timed.values())
        try:
            if not devices:
                raise TracekitError("OpenCL does not offer the device")
            return [probe.macros(device, macros, options) for device in devices]
        except TracekitError as error:
            raise NotCounted(f"its source tests macros, and its compiler cannot be asked: {error.message}") from error

    return Compilers(ask)


def _store_peaks(journal: Journal, used: Sequence[Device]) -> None:
    offered = {device.index: device for device in probe.opencl_devices()} if used else {}
    for device in used:
        try:
            if device.index not in offered:
                raise TracekitError("OpenCL does not offer it")
            peaks = probe.peaks(offered[device.index], quick=True)
            rows = peaks.select(["name", "value", "unit", "basis"]).to_pylist()
            journal.peaks(device, [peak for peak in rows if peak["value"] is not None])
            for note in {note for note in peaks["note"].drop_null().to_pylist() if note.startswith(probes.TOO_LOW)}:
                advice = "when it is idle, run tracekit probe peaks -o FILE.csv, and give reports --profile FILE.csv"
                journal.diagnose("warning", "low_peaks", f"the peaks of device {label(device)} {note}; {advice}")
        except TracekitError as error:
            message = f"no peaks of device {label(device)}: {error.message}; give reports a --profile"
            journal.diagnose("warning", "no_peaks", message)


def _how(ending: Ending) -> str:
    return "was interrupted" if ending.interrupted else f"ended with status {ending.status}"
