"""unitrace, which gives each device a process of its own, and onetrace, which came before it."""

import re

import numpy as np
import pyarrow.compute as pc

from tracekit.model.part_writer import PartWriter
from tracekit.native.scanner import NO_VALUE
from tracekit.readers.chrome.arrays import Mask, groups
from tracekit.readers.chrome.batch import CATEGORY, ID, NAME, PID, TID, Batch
from tracekit.readers.chrome.commands import API_CALL, COMMAND_ID, Stages, describe, marked_processes
from tracekit.readers.chrome.meaning import FLOW, KIND, Meaning, Side
from tracekit.readers.chrome.tracks import Tracks

# `RANK 3 DEVICE<node7>[Intel(R) Arc(TM) B580] 0:3a:0:0 #0`. Old versions have no model.
_PROCESS = re.compile(
    r"(?:RANK (?P<rank>\d{1,9}) )?DEVICE<(?P<host>[^<>]*)>\s*(?:\[(?P<name>.*)\])?\s*"
    r"(?P<address>(?:[0-9a-f]{1,8}:){3}[0-9a-f])?"
)
# onetrace's tid is a thread's id, which is below this, or else a queue's address or a kernel's name.
_MAX_THREAD_ID = 1 << 22


class Unitrace:
    fields = (COMMAND_ID,)

    def __init__(self, part: PartWriter, tracks: Tracks) -> None:
        self._part, self._tracks = part, tracks
        self._devices: dict[str | None, int] = {}

    def interpret(self, batch: Batch, meaning: Meaning) -> None:
        category = batch.labels(CATEGORY)
        if (named := batch.labels(NAME).matches(API_CALL)).any():
            calls = meaning.spans & named & category.among("cpu_op")
            meaning.kind[calls] = KIND["api"]
            _correlate_calls(batch, meaning, calls)
        if not batch.has(COMMAND_ID) or not (work := meaning.spans & category.among("gpu_op")).any():
            return
        meaning.set("correlation", work, batch.labels(COMMAND_ID).number("^{}"))
        rows, pid, tid = np.flatnonzero(work), batch.labels(PID), batch.labels(TID)
        firsts, group = groups(pid.codes[rows], tid.codes[rows])
        lanes = [(pid.at(row), tid.at(row)) for row in rows[firsts]]
        meaning.device[rows] = np.array([self._device(process) for process, _ in lanes])[group]
        opencl, level_zero = np.zeros((2, batch.rows), bool)
        for runtime, word in ((opencl, "CL"), (level_zero, "L0")):
            runtime[rows] = np.array([word in self._tracks.thread_name(*lane).split() for lane in lanes])[group]
        describe(batch, meaning, work, opencl, level_zero)

    def _device(self, pid: str | None) -> int:
        if pid not in self._devices:
            self._devices[pid] = self._tracks.add_device({"vendor": "Intel", "type": "gpu"})
        return self._devices[pid]

    def finish(self) -> None:
        """Old versions name their processes last."""
        owners = set()
        for pid, device in self._devices.items():
            if process := _PROCESS.match(self._tracks.process_name(pid)):
                owners.add((process["rank"], process["host"]))
                facts = {"name": process["name"], "pci_address": _pci_address(process["address"])}
                self._tracks.describe_device(device, facts)
        if len(owners) == 1:
            rank, host = owners.pop()
            self._part.info.rank, self._part.info.host = int(rank) if rank else None, host or None


def _pci_address(text: str | None) -> str | None:
    numbers = [int(number, 16) for number in text.split(":")] if text else []
    return "{:04x}:{:02x}:{:02x}.{:x}".format(*numbers) if any(numbers) else None


def _correlate_calls(batch: Batch, meaning: Meaning, calls: Mask) -> None:
    """A call has no id, but the flow to its command follows it directly, from the same time."""
    starts = np.flatnonzero(batch.phase("s") & batch.labels(CATEGORY).matches("^Flow_H2D"))
    before = np.maximum.accumulate(np.where(batch.phase(FLOW), 0, np.arange(batch.rows)))[starts]
    tid = batch.labels(TID).codes
    own = calls[before] & (batch.start[before] == batch.start[starts]) & (tid[before] == tid[starts])
    # A call that submits several commands cannot share one id with each.
    own &= np.bincount(before, minlength=batch.rows)[before] == 1
    ids = np.full(batch.rows, NO_VALUE)
    ids[before[own]] = batch.labels(ID).number("^{}")[starts[own]]
    meaning.set("correlation", calls, ids)


class Onetrace:
    fields = (COMMAND_ID,)

    def __init__(self, tracks: Tracks) -> None:
        self._tracks = tracks
        self._pids: set[str] = set()
        self._stages = Stages()
        self._device: int | None = None

    def interpret(self, batch: Batch, meaning: Meaning) -> None:
        self._pids |= marked_processes(batch, "^((onetrace|ze_tracer|cl_tracer)_)?start_time$")
        if not self._pids or not batch.has(COMMAND_ID):
            return
        tid, ids = batch.labels(TID), batch.labels(COMMAND_ID)
        ours = meaning.spans & batch.labels(PID).among(*self._pids) & (ids.codes >= 0)
        ours &= batch.labels(CATEGORY).codes < 0
        thread = tid.number("^{}$")
        host = ours & (thread != NO_VALUE) & (thread <= _MAX_THREAD_ID)
        meaning.side[host] = Side.HOST
        meaning.kind[host & batch.labels(NAME).matches(API_CALL)] = KIND["api"]
        # A Level Zero command's id is APPEND.EXECUTION. A call that made no command has 0.
        meaning.set("correlation", host & ~ids.among("0"), ids.number("^{}$"))
        if not (work := ours & ~host).any():
            return
        meaning.set("correlation", work, ids.number("^{}"))
        level_zero = ids.matches(r"\.")
        describe(batch, meaning, work, ~level_zero, level_zero)
        # In stages, each command has a tid of its own: its id, and then its queue's address.
        queues = pc.replace_substring_regex(tid.texts, r"^\d+\.(?:\d+\.)?(\d{7}|0x)", r"\1")
        meaning.tid = meaning.tid.replaced(self._stages.fold(batch, meaning, work), tid, queues)
        if self._device is None:
            self._device = self._tracks.add_device({})
        meaning.device[work] = self._device
