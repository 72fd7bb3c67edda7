"""The OpenCL Intercept Layer. Its events have no category, and its queues are threads of the program's process."""

import re

import numpy as np
import pyarrow.compute as pc

from tracekit.model.part_writer import PartWriter
from tracekit.readers.chrome.arrays import Mask, groups
from tracekit.readers.chrome.batch import CATEGORY, NAME, PID, TID, Batch
from tracekit.readers.chrome.commands import API_CALL, COMMAND_ID, Stages, describe, marked_processes
from tracekit.readers.chrome.meaning import FLOW, KIND, Meaning, Side
from tracekit.readers.chrome.tracks import Tracks

# In order or out of order, the queue's address, the device's place among the platforms, its name and its type.
_QUEUE = re.compile(r"[IO]OQ (?:(?:0x)?[0-9A-Fa-f]+\.(?P<place>[\d.]+) )?(?P<name>.*) \(CL_DEVICE_TYPE_(?P<type>\w+)")
_TYPES = ("gpu", "cpu", "accelerator")


class InterceptLayer:
    fields = (COMMAND_ID,)

    def __init__(self, part: PartWriter, tracks: Tracks) -> None:
        self._part, self._tracks = part, tracks
        self._pids: set[str] = set()
        self._stages = Stages()
        self._devices: dict[tuple[str | None, ...], int] = {}

    def interpret(self, batch: Batch, meaning: Meaning) -> None:
        self._pids |= marked_processes(batch, "^clintercept_")
        if not self._pids:
            return
        ours, tid = batch.labels(PID).among(*self._pids), batch.labels(TID)
        # These arrows join the events that share an id.
        meaning.dropped |= ours & batch.phase(FLOW) & batch.labels(CATEGORY).among("Commands")
        host = ours & tid.matches(r"^\d+$")
        meaning.side[host] = Side.HOST
        meaning.kind[host & meaning.spans & batch.labels(NAME).matches(API_CALL)] = KIND["api"]
        meaning.set("correlation", ours & meaning.spans, batch.labels(COMMAND_ID).number("^{}"))
        work = ours & meaning.spans & ~host
        describe(batch, meaning, work, opencl=work, level_zero=~work)
        # Queue Q has the tid Q.1, or -Q in old versions. In stages, the Nth command has a tid of its own, N.Q.
        staged = self._stages.fold(batch, meaning, work)
        meaning.tid = meaning.tid.replaced(staged, tid, pc.replace_substring_regex(tid.texts, r"^\d+\.(\d+)$", r"\1.1"))
        meaning.queue[work] = meaning.tid.number(r"^-?{}(?:\.1)?$")[work]
        self._place(batch, meaning, work)

    def _place(self, batch: Batch, meaning: Meaning, work: Mask) -> None:
        if len(rows := np.flatnonzero(work)):
            pid, tid = batch.labels(PID), meaning.tid
            firsts, group = groups(pid.codes[rows], tid.codes[rows])
            meaning.device[rows] = np.array([self._device(pid.at(row), tid.at(row)) for row in rows[firsts]])[group]

    def _device(self, pid: str | None, tid: str | None) -> int:
        # A track for each kernel names no queue, so its device is known only if all queues share one.
        own = _QUEUE.match(self._tracks.thread_name(pid, tid))
        queues = [own] if own else map(_QUEUE.match, self._tracks.thread_names(pid))
        found = {queue.groups() for queue in queues if queue}
        several = len(found) > 1
        _, name, kind = device = found.pop() if len(found) == 1 else (None, None, None)
        if device not in self._devices:
            kind = kind.lower() if kind and kind.lower() in _TYPES else None
            self._devices[device] = self._tracks.add_device({"name": name, "type": kind})
            message = "tracks by kernel do not say which device ran them, so all count as one; use cliloader -cdt"
            self._part.diagnose("warning", "devices_merged", message, several)
        return self._devices[device]
