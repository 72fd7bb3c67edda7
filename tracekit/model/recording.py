"""A recording on disk: a manifest that lists immutable parts."""

import json
import os
import re
import shutil
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import pyarrow as pa
from zlib_ng import zlib_ng

from tracekit.errors import TracekitError
from tracekit.model.part import FIELD_TYPES, Additions, Diagnostic, Part, PartInfo, check_info, mask_info
from tracekit.model.partial import INPUT_SKIPPED
from tracekit.model.schema import TABLES, VERSION, conform
from tracekit.model.secrets import mask_value

MANIFEST = "manifest.json"
FORMAT = "tracekit"
_DAMAGED = "copy the recording again, whole, or make it again from its source"
# Thousands of ranks take some tens of megabytes.
MAX_MANIFEST_BYTES = 256 << 20
_CHECKSUM = "crc32"
_NAME = re.compile(r"[\w-][\w.-]*")


def is_recording(path: Path) -> bool:
    """Whether `path` is meant as a recording. Other programs keep files named manifest.json too."""
    manifest = path / MANIFEST
    if not manifest.is_file():
        return False
    with manifest.open("rb") as file:
        return path.suffix == ".tk" or f'"{FORMAT}"'.encode() in file.read(1 << 20)


def part_folder(recording: Path, number: int) -> Path:
    return recording / f"part-{number}"


def copy_part(part: Part, folder: Path) -> Part:
    folder.mkdir()
    for table in part.info.tables:
        shutil.copyfile(part.file(table), Part(folder, part.info).file(table))
    return with_additions(Part(folder, part.info), part)


def with_additions(copy: Part, source: Part) -> Part:
    """Give `copy` what other writers have added to `source`."""
    for table in source.additions.tables:
        shutil.copyfile(source.file(table), copy.file(table))
    return replace(copy, additions=source.additions)


def without_secrets(part: Part, new_folder: Callable[[], Path]) -> Part:
    """`part`, or a masked copy of it if an earlier release or another writer has left secrets in its tables."""
    from tracekit.model import masking

    try:
        leaking = [table for table in part.info.tables if masking.holds_secrets(table, part.file(table))]
    except (pa.ArrowException, OSError, ValueError) as error:
        raise TracekitError(f"{part.folder}: damaged: {str(error).strip()}", _DAMAGED) from error
    if not leaking:
        return part
    copy = copy_part(part, new_folder())
    for table in leaking:
        masking.copy_masked(table, part.file(table), copy.file(table))
    return replace(copy, info=replace(part.info, tables=_sizes(copy, part.info.tables)), original=part.folder)


def with_skipped_inputs(parts: list[Part], notes: Iterable[Diagnostic]) -> list[Part]:
    """For a recording that is being written. Its first part gains the notes that say which inputs it lacks."""
    rows = [vars(note) | {"message": mask_value(note.message)} for note in notes if note.code == INPUT_SKIPPED]
    if not (rows and parts):
        return parts
    import pyarrow.parquet as pq

    first, table = parts[0], pa.Table.from_pylist(rows, TABLES["diagnostics"])
    file = first.file("diagnostics")
    if "diagnostics" in first.info.tables:
        table = pa.concat_tables([pq.read_table(file), table], promote_options="permissive")
    pq.write_table(table, file)
    tables = _sizes(first, first.info.tables | {"diagnostics": 0})
    return [replace(first, info=replace(first.info, tables=tables)), *parts[1:]]


def _sizes(part: Part, tables: Iterable[str]) -> dict[str, int]:
    return {table: part.file(table).stat().st_size for table in tables}


def write_manifest(recording: Path, parts: Sequence[Part]) -> None:
    """Make a folder that holds `parts` a recording. This comes last, so a folder with no manifest is not whole."""
    entries = [
        {"path": part.folder.name, **vars(part.info), **part.additions.keys, _CHECKSUM: _checksums(part)}
        | {"tables": part.info.tables | _sizes(part, part.additions.tables)}
        for part in parts
    ]
    added = {key: value for part in reversed(parts) for key, value in part.additions.recording_keys.items()}
    manifest = {"format": FORMAT, "version": VERSION, **added, "parts": entries}
    manifest[_CHECKSUM] = _entries_checksum(json.loads(json.dumps(entries)))
    (recording / MANIFEST).write_text(json.dumps(manifest, indent=1) + "\n", encoding="utf-8")


def check_location(folder: Path) -> None:
    """For a folder that holds parts, or will. Arrow and DuckDB take only UTF-8, and DuckDB cannot escape a "\\"."""
    hint = "rename it, or keep recordings and TMPDIR in another folder"
    for path in (folder.absolute(), folder.resolve()):
        if os.fsencode(path) != str(path).encode(errors="replace"):
            raise TracekitError(f"{path}: the path is not UTF-8, so tracekit cannot use tables there", hint)
        if os.sep == "/" and "\\" in str(path) and set("*?[") & set(str(path)):
            raise TracekitError(f"{path}: tracekit cannot use tables in a path with both \\ and one of *?[", hint)


def open_recording(recording: Path) -> list[Part]:
    check_location(recording)
    path = recording / MANIFEST
    try:
        manifest = _manifest(recording)
        entries = manifest["parts"]
        added = _other_keys(manifest, ("format", "version", "parts"))
        parts = [_part(recording, entry, added) for entry in entries]
        for part, entry in zip(parts, entries, strict=True):
            _check_files(recording, part, entry.get(_CHECKSUM, {}))
    except (ValueError, TypeError, AttributeError, RecursionError) as error:
        raise TracekitError(f"{path}: damaged manifest: {error}", _DAMAGED) from error
    except KeyError as error:
        raise TracekitError(f"{path}: damaged manifest: it lacks {error}", _DAMAGED) from error
    return parts


def check_inside(recording: Path, path: Path) -> None:
    if not path.resolve().is_relative_to(recording.resolve()):
        raise TracekitError(f"{path}: a link that leads out of the recording", "put the file itself there")


def _manifest(recording: Path) -> dict[str, Any]:
    path = recording / MANIFEST
    check_inside(recording, path)
    if path.stat().st_size > MAX_MANIFEST_BYTES:
        raise ValueError(f"it is over {MAX_MANIFEST_BYTES >> 20} MiB")
    manifest: dict[str, Any] = json.loads(path.read_bytes())
    if manifest["format"] != FORMAT:
        raise ValueError(f"its format is not {FORMAT}")
    if manifest["version"] > VERSION:
        message = f"{path}: format version {manifest['version']} is newer than this tracekit reads ({VERSION})"
        raise TracekitError(message, "upgrade tracekit")
    entries: list[dict[str, Any]] = manifest["parts"]
    if not entries:
        raise ValueError("it lists no parts")
    if _CHECKSUM in manifest and manifest[_CHECKSUM] != _entries_checksum(entries):
        hint = f'{_DAMAGED}; if you edited it yourself, remove its last "{_CHECKSUM}"'
        raise TracekitError(f"{path}: damaged manifest: it has changed since it was written", hint)
    return manifest


def _part(recording: Path, entry: dict[str, Any], recording_keys: dict[str, Any]) -> Part:
    if not _NAME.fullmatch(entry["path"]):
        raise ValueError(f"{entry['path']!r:.80} is not the name of a folder in the recording")
    known = {name: value for name, value in entry.items() if name in FIELD_TYPES}
    known["tables"] = {table: size for table, size in entry["tables"].items() if table in TABLES}
    info = PartInfo(**known)
    check_info(info)
    mask_info(info)
    folder = recording / entry["path"]
    # A table that was saved in the folder is kept, whether or not its writer has listed it.
    others = tuple(sorted(file.stem for file in folder.glob("*.parquet") if _is_other_table(file)))
    additions = Additions(others, _other_keys(entry, ("path", *FIELD_TYPES)), recording_keys)
    return Part(folder, info, additions=additions)


def _is_other_table(file: Path) -> bool:
    return file.stem.lower() not in TABLES and not file.name.startswith(".") and file.is_file()


def _other_keys(entry: dict[str, Any], known: Sequence[str]) -> dict[str, Any]:
    masked: dict[str, Any] = mask_value({key: item for key, item in entry.items() if key not in (*known, _CHECKSUM)})
    return masked


def _check_files(recording: Path, part: Part, checksums: dict[str, int]) -> None:
    for table, size in part.info.tables.items():
        file = part.file(table)
        if not file.is_file():
            raise TracekitError(f"{file}: missing from the recording", _DAMAGED)
        check_inside(recording, file)
        if (found := file.stat().st_size) != size:
            raise TracekitError(f"{file}: damaged: it has {found} bytes, and the manifest says {size}", _DAMAGED)
    for table in (*part.info.tables, *part.additions.tables):
        check_inside(recording, file := part.file(table))
        if table in checksums and checksums[table] != _file_checksum(file):
            raise TracekitError(f"{file}: damaged: it has changed since it was written", _DAMAGED)


def _checksums(part: Part) -> dict[str, int]:
    """DuckDB does not check Parquet's own page checksums, and most flipped bits decode as other numbers."""
    return {table: _file_checksum(part.file(table)) for table in (*part.info.tables, *part.additions.tables)}


def _file_checksum(path: Path) -> int:
    checksum = 0
    with path.open("rb") as file:
        while block := file.read(1 << 18):
            checksum = zlib_ng.crc32(block, checksum)
    return checksum


def _entries_checksum(entries: list[dict[str, Any]]) -> int:
    """Of the content and not the bytes, since git and formatters change line ends and the order of keys."""
    return zlib_ng.crc32(json.dumps(entries, sort_keys=True).encode())


def diagnostics(part: Part) -> list[Diagnostic]:
    if "diagnostics" not in part.info.tables:
        return []
    import pyarrow.parquet as pq

    path = part.file("diagnostics")
    try:
        with path.open("rb") as file:
            table = pq.ParquetFile(file).read(TABLES["diagnostics"].names, use_threads=False)
        rows = conform("diagnostics", table).to_pylist()
    except (pa.ArrowException, OSError, ValueError) as error:
        raise TracekitError(f"{path}: damaged: {str(error).strip()}", _DAMAGED) from error
    return [Diagnostic(part.info.input, *row.values()) for row in rows]
