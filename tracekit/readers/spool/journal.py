"""Reads the recorder's own file: the run, its samples and its diagnostics."""

import base64
import json
from collections import defaultdict
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tracekit.errors import TracekitError
from tracekit.model.part_writer import PartWriter
from tracekit.model.vocabulary import write_samples
from tracekit.readers.spool.places import Places
from tracekit.readers.spool.records import VERSION

_HELD_BYTES = 8 << 20


def read_journal(path: Path, part: PartWriter, places: Places) -> None:
    samples, ended = _Samples(part, places), False
    with path.open("rb") as file:
        # A line with no end was cut short by a kill or a full disk.
        for entry in (json.loads(line) for line in file if line.endswith(b"\n")):
            match entry["entry"]:
                case "tracekit-spool":
                    _describe_run(path, entry, part)
                case "samples":
                    samples.add(entry)
                case "process":
                    places.process_names[entry["pid"]] = entry["name"]
                case "diagnostic":
                    part.diagnose(entry["severity"], entry["code"], entry["message"], entry["count"])
                case "end":
                    part.info.exit_status, ended = entry["exit_status"], True
    samples.flush()
    if not ended:
        message = "the recorder was killed, ran out of disk or still runs; what it had written is kept"
        part.diagnose("warning", "spool_unfinished", message)


def _describe_run(path: Path, entry: dict[str, Any], part: PartWriter) -> None:
    if entry["version"] > VERSION:
        message = f"{path}: spool version {entry['version']} is newer than this tracekit reads ({VERSION})"
        raise TracekitError(message, "upgrade tracekit")
    info = part.info
    info.host, info.rank, info.origin_ns = entry["host"], entry.get("rank"), entry["origin_ns"]
    # An argument need not be UTF-8, and Arrow's text must be.
    info.command = entry["command"] and [word.encode(errors="replace").decode() for word in entry["command"]]


class _Samples:
    """Joins the journal's many small batches into few large ones."""

    def __init__(self, part: PartWriter, places: Places) -> None:
        self._part, self._places = part, places
        self._held: dict[tuple[str, ...], list[list[NDArray[Any]]]] = defaultdict(list)
        self._bytes = 0

    def add(self, entry: dict[str, Any]) -> None:
        owner = "device" if entry["device"] else "pid"
        number = self._places.device(**entry["device"]) if entry["device"] else entry["pid"]
        start_ns, end_ns = _decoded(entry["start_ns"], "<i8"), _decoded(entry["end_ns"], "<i8")
        values = [_decoded(text, "<f8") for text in entry["columns"].values()]
        batch = [np.full(len(start_ns), number), start_ns, end_ns, *values]
        self._held[owner, *entry["columns"]].append(batch)
        self._bytes += sum(column.nbytes for column in batch)
        if self._bytes >= _HELD_BYTES:
            self.flush()

    def flush(self) -> None:
        for (owner, *names), batches in self._held.items():
            numbers, start_ns, end_ns, *values = map(np.concatenate, zip(*batches, strict=True))
            write_samples(self._part, start_ns, end_ns, dict(zip(names, values, strict=True)), **{owner: numbers})
        self._held.clear()
        self._bytes = 0


def _decoded(text: str, type: str) -> NDArray[Any]:
    return np.frombuffer(base64.b64decode(text), type)
