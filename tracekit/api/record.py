"""`tracekit.record`: run a program, and keep what it did as a recording."""

import os
import shlex
import shutil
import sys
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from tracekit.errors import MachineError, TracekitError
from tracekit.model import recording
from tracekit.model.output import STANDARD_STREAM, StrPath, check_output, staged
from tracekit.model.part import Diagnostic
from tracekit.model.quantities import parse_duration
from tracekit.readers.spool import import_spool

_INTERVALS_NS = range(10_000, 3600 * 10**9 + 1)


@dataclass(frozen=True)
class Recorded:
    """A finished run. `tracekit.open` takes it as it takes a path."""

    path: Path
    exit_status: int
    diagnostics: list[Diagnostic]

    def __fspath__(self) -> str:
        return str(self.path)


def record(
    command: str | Sequence[StrPath], output: StrPath = "run.tk", *, interval: str | int = "1ms", force: bool = False
) -> Recorded:
    """Run `command`, a list of words or text to split into words, and record it even if it fails."""
    if sys.platform != "linux":
        raise MachineError("recording needs Linux", "record there; the recording can be read anywhere")
    from tracekit.recorder import run_program

    words, path, interval_ns = _words(command), Path(output), parse_duration(interval)
    if interval_ns not in _INTERVALS_NS:
        raise TracekitError(f"cannot sample every {interval}", "give an interval from 10us to 1h")
    spool = _new_spool(path, force)
    try:
        status = run_program(words, spool, interval_ns)
    except BaseException:
        if not any(spool.glob("*.records")):
            shutil.rmtree(spool, ignore_errors=True)
        raise
    return Recorded(path, status, _finish(spool, path, force))


def _words(command: str | Sequence[StrPath]) -> list[str]:
    try:
        words = shlex.split(command) if isinstance(command, str) else [os.fspath(word) for word in command]
    except ValueError as error:
        raise TracekitError(f"cannot split the command: {error}", "give it as a list of words") from error
    if not words or not words[0]:
        raise TracekitError("there is no program to record", "name one: tracekit record -- python app.py")
    return words


def _new_spool(output: Path, force: bool) -> Path:
    """It lies beside the output, which proves that place writable, and is easy to find if we are killed."""
    if str(output) == STANDARD_STREAM or output.suffix != ".tk":
        hint = "write run.tk, and then other formats with: tracekit convert run.tk -o run.pftrace"
        raise TracekitError(f"{output}: a recording is a folder whose name ends in .tk", hint)
    try:
        check_output(output, force)
        return Path(tempfile.mkdtemp(prefix=f"{output.name}.", suffix=".spool", dir=output.resolve().parent))
    except OSError as error:
        hint = "check that its folder exists, is writable and has room"
        raise TracekitError(f"{output}: cannot write: {error.strerror}", hint) from error


def _finish(spool: Path, output: Path, force: bool) -> list[Diagnostic]:
    try:
        with staged(output, force) as folder:
            folder.mkdir()
            part = import_spool(spool, output.name, recording.part_folder(folder, 0))
            recording.write_manifest(folder, [part])
            diagnostics = recording.diagnostics(part)
    except TracekitError as error:
        hint = f"the run is kept; finish it with: tracekit convert {shlex.quote(str(spool))} -o OTHER.tk"
        raise TracekitError(error.message, hint) from error
    shutil.rmtree(spool, ignore_errors=True)
    return diagnostics
