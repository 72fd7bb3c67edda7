"""Turns the contract's inputs into parts: recordings as they are, and everything else through a reader."""

import dataclasses
import filecmp
import itertools
import os
import re
import shutil
import sys
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import BinaryIO

from tracekit.errors import TracekitError
from tracekit.model import recording
from tracekit.model.output import STANDARD_STREAM, StrPath
from tracekit.model.part import Diagnostic, Part

_MAX_FOLDER_DEPTH = 8


class Importer:
    """Foreign inputs become parts in `workspace`."""

    def __init__(self, workspace: Path) -> None:
        self._workspace = workspace
        self._numbers = itertools.count()
        self._seen: set[Path] = set()
        self.notes: list[Diagnostic] = []

    def load(self, inputs: Sequence[StrPath]) -> list[Part]:
        parts = []
        for given in (os.fspath(path) for path in inputs):
            if given == STANDARD_STREAM:
                parts += self._stream("stdin", sys.stdin.buffer)
            else:
                parts += self._path(given, 0)
        parts = list(_named_apart(parts))
        self.notes += _repeats(parts)
        return parts

    def new_folder(self) -> Path:
        return recording.part_folder(self._workspace, next(self._numbers))

    def _path(self, name: str, depth: int) -> list[Part]:
        path = Path(name)
        try:
            if not name or not path.exists():
                raise TracekitError(f"{name}: no such file or folder", "check the path")
            if path.resolve() in self._seen:
                return []
            self._seen.add(path.resolve())
            if path.is_dir():
                return self._folder(name, path, depth)
            if path.name == recording.MANIFEST and recording.is_recording(path.parent):
                return recording.open_recording(path.parent)
            if path.is_file():
                return self._file(name, path)
            with path.open("rb") as pipe:
                return self._stream(name, pipe)
        except PermissionError as error:
            raise TracekitError(f"{error.filename}: permission denied", "ask its owner for read access") from error

    def _file(self, name: str, path: Path) -> list[Part]:
        from tracekit.readers import import_file
        from tracekit.readers.source import Source

        folder = self.new_folder()
        try:
            part = import_file(Source(name, path), folder)
            if len(part.ranks) < 2:
                return [part]
            from tracekit.model.ranks import split

            return split(part, self.new_folder)
        except BaseException:
            shutil.rmtree(folder, ignore_errors=True)
            raise

    def _stream(self, name: str, stream: BinaryIO) -> list[Part]:
        # Readers look at a file's head and then start again, and some must seek.
        copy = self._workspace / "stream"
        try:
            with copy.open("wb") as file:
                shutil.copyfileobj(stream, file, 1 << 20)
            return self._file(name, copy)
        finally:
            copy.unlink(missing_ok=True)

    def _folder(self, name: str, path: Path, depth: int) -> list[Part]:
        if recording.is_recording(path):
            return recording.open_recording(path)
        from tracekit.readers import unreadable
        from tracekit.readers.spool import import_spool, is_spool

        if is_spool(path):
            return [import_spool(path, name, self.new_folder())]
        unreadable.check_folder(name, path)
        children = sorted((child for child in path.iterdir() if not child.name.startswith(".")), key=_natural_order)
        if any(path.glob("part-*/events.parquet")) or (path.suffix == ".tk" and not any(path.glob("*.tk*"))):
            hint = "its writing was interrupted; record or convert it again"
            raise TracekitError(f"{name}: not a whole recording: it has no {recording.MANIFEST}", hint)
        if depth >= _MAX_FOLDER_DEPTH:
            raise TracekitError(f"{name}: over {_MAX_FOLDER_DEPTH} folders deep", "name the inputs themselves")
        parts, failures = [], []
        for child in children:
            if child.resolve() == self._workspace.resolve() or not (child.is_file() or child.is_dir()):
                continue
            try:
                parts += self._path(str(Path(name, child.name)), depth + 1)
            except TracekitError as error:
                failures.append(error)
        if not parts:
            first = failures[0] if failures else None
            cause = f" ({first.message})" if first else ""
            raise TracekitError(f"{name}: the folder holds no inputs{cause}", first.hint if first else "check the path")
        self.notes += [Diagnostic(None, "warning", "input_skipped", 1, f"skipped {e.message}") for e in failures]
        return parts


def _natural_order(path: Path) -> list[str | int]:
    """rank-2 comes before rank-10."""
    return [int(piece) if place % 2 else piece for place, piece in enumerate(re.split(r"([0-9]+)", path.name))]


def _repeats(parts: list[Part]) -> Iterator[Diagnostic]:
    """A folder often holds a trace beside its gzipped copy, or beside the recording made from it."""
    alike: dict[object, list[Part]] = defaultdict(list)
    for part in parts:
        info = part.info
        earlier = alike[info.rank, info.host, info.origin_ns, info.first_ns, info.last_ns, *info.tables.items()]
        for other in earlier:
            if all(filecmp.cmp(part.file(table), other.file(table), shallow=False) for table in info.tables):
                message = f"holds the same records as {other.info.input}, so they count twice; name only one of the two"
                yield Diagnostic(info.input, "warning", "repeated_input", 1, message)
                break
        earlier.append(part)


def _named_apart(parts: list[Part]) -> Iterator[Part]:
    """Two recordings can hold parts of one name, and `input` must tell them apart."""
    counts = Counter(part.info.input for part in parts)
    taken: Counter[str] = Counter()
    for part in parts:
        in_recording = counts[part.info.input] > 1 and recording.is_recording(part.folder.parent)
        name = str(part.folder.parent) if in_recording else part.info.input
        taken[name] += 1
        name += f" ({taken[name]})" * (taken[name] > 1)
        yield Part(part.folder, dataclasses.replace(part.info, input=name))
