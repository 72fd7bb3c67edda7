"""What --last and --every do while the program runs: drop the spool's old records, and save each window."""

import shutil
import threading
from contextlib import AbstractContextManager
from dataclasses import replace
from pathlib import Path

from tracekit import system
from tracekit.api.record.output import Output, write_recording
from tracekit.errors import TracekitError, one_line
from tracekit.model.part import Diagnostic
from tracekit.readers.spool.dropping import Dropper
from tracekit.readers.spool.records import Stretch
from tracekit.readers.spool.stretch import ARRIVAL_NS, is_settled
from tracekit.recorder.notes import say
from tracekit.recorder.timetable import Timetable, in_background

_NO_WORK = "no_device_work"
_POLL_SECONDS = 0.5
# Listing a long stretch's files takes time, so that is done this many times in its length at most.
_DROPS_IN_STRETCH = 20
# How long a window waits for the work that was launched in it.
_PATIENCE_NS = 10_000_000_000
# If saving falls this far behind, the spool would grow without end.
_MOST_LAG_NS = 60_000_000_000


class Keeper:
    """An earlier run is removed only once there is a window to replace it."""

    def __init__(self, spool: Path, timetable: Timetable, output: Output) -> None:
        self._spool, self._timetable, self._output = spool, timetable, output
        self._dropper = Dropper(spool)
        # The first window that is not saved.
        self._number = 0
        self._has_folder = self._has_work = False
        self._diagnostics: dict[tuple[str, str], Diagnostic] = {}
        self._said: set[str] = set()

    def running(self) -> AbstractContextManager[None]:
        if self._timetable.last_ns:
            command = f"tracekit convert {system.quote(str(self._spool))} -o now.tk"
            say("note", f"to save the last stretch at any time: {command}")
        return in_background(self._keep)

    def save_remaining_windows(self, ended_ns: int) -> list[Diagnostic]:
        """Removes the spool, and gives each diagnostic once. With no window at all, an empty one says why."""
        while not self._has_folder or self._window().from_ns < ended_ns:
            self._save()
        shutil.rmtree(self._spool, ignore_errors=True)
        notes = self._diagnostics.values()
        empty = [replace(note, severity="warning") for note in notes if note.code == _NO_WORK and not self._has_work]
        return [note for note in notes if note.code != _NO_WORK] + empty

    def _window(self) -> Stretch:
        return Stretch(*self._timetable.window(self._number))

    def _keep(self, stop: threading.Event) -> None:
        last_ns = self._timetable.last_ns
        while not stop.wait(min(max(_POLL_SECONDS, (last_ns or 0) / 1e9 / _DROPS_IN_STRETCH), 60)):
            if self._timetable.began_ns is None:
                continue
            try:
                if last_ns:
                    self._dropper.drop(system.now_ns() - last_ns, last_ns)
                else:
                    self._save_ended_windows(stop)
                    self._dropper.drop(min(system.now_ns(), self._window().from_ns))
            except (OSError, TracekitError) as error:
                self._warn(
                    f"old records could not be dropped, so the spool may grow: {getattr(error, 'strerror', error)}"
                )

    def _save_ended_windows(self, stop: threading.Event) -> None:
        while not stop.is_set() and (lag_ns := system.now_ns() - self._window().until_ns) >= ARRIVAL_NS:
            # With the next window on its way, CUDA's tracing stays on and so never reports that it has settled.
            patience_ns = min(_PATIENCE_NS, self._timetable.every_ns or 0)
            if lag_ns < patience_ns and not is_settled(self._spool, self._window()):
                return
            if lag_ns > _MOST_LAG_NS + (self._timetable.every_ns or 0):
                self._warn("windows are skipped, as saving them has fallen behind; give a longer --every")
                self._number = self._timetable.number_at(system.now_ns()) - 1
            try:
                say("note", f"saved {self._save()}")
            except TracekitError as error:
                self._warn(f"a window was lost: {one_line(error)}")
                self._number += 1
            self._dropper.drop(min(system.now_ns(), self._window().from_ns))

    def _save(self) -> Path:
        path = self._output.path / f"window-{self._number}.tk"
        if not self._has_folder:
            self._output.clear()
            try:
                self._output.path.mkdir(parents=True, exist_ok=True)
            except OSError as error:
                raise TracekitError(f"{self._output.path}: cannot write: {error.strerror}") from error
            self._has_folder = True
        notes = write_recording(self._spool, path, False, self._window())
        self._diagnostics |= {(note.code, note.message): note for note in notes}
        self._has_work |= all(note.code != _NO_WORK for note in notes)
        self._number += 1
        return path

    def _warn(self, message: str) -> None:
        if message not in self._said:
            self._said.add(message)
            say("warning", message)
