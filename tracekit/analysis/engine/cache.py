"""Keeps costly results between commands, in the user's cache folder. Losing any of them costs only time."""

import hashlib
import os
import zipfile
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path

import duckdb
import numpy as np
import pyarrow as pa

from tracekit import system

Tables = dict[str, pa.Table]

MOST_BYTES = 200 * 10**6
_SUFFIX = ".tracekit-result"


def cached(key: Callable[[], object], compute: Callable[[], Tables]) -> Tables:
    """What `compute` gives. The text of `key()` must cover all that it depends on, besides our own code."""
    chosen = os.environ.get("TRACEKIT_CACHE")
    folder = Path(chosen).absolute() if chosen else system.cache_folder() / "tracekit" / "results"
    # A user with no home has no cache folder.
    if chosen == "off" or not folder.is_absolute():
        return compute()
    file = folder / (hashlib.sha256(ascii((_version(), key())).encode()).hexdigest() + _SUFFIX)
    if (tables := read(file)) is not None:
        return tables
    tables = compute()
    with suppress(OSError):
        _write(file, tables)
    with suppress(OSError):
        _remove_least_used(folder)
    return tables


def file_digest(file: Path) -> str:
    with file.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()


@cache
def _version() -> object:
    """A checkout changes with no change of its version number, so the files themselves stand for it."""
    package = Path(__file__).parents[2]
    files = [
        os.stat(os.path.join(folder, name))  # noqa: PTH116, PTH118, as Path takes three times as long
        for subject in ("analysis", "model", "native/lib")
        for folder, _, names in os.walk(package / subject)
        for name in names
        if not name.endswith(".pyc")
    ]
    return sorted((file.st_size, file.st_mtime_ns) for file in files), duckdb.__version__, np.__version__


def read(file: Path) -> Tables | None:
    """None if it is missing or damaged. A zip checks each member, and its comment shows that none is missing."""
    tables = None
    with suppress(OSError, EOFError, ValueError, RuntimeError, zipfile.BadZipFile), zipfile.ZipFile(file) as archive:
        if archive.comment == _listed(archive):
            tables = {name: pa.ipc.open_stream(archive.read(name)).read_all() for name in archive.namelist()}
            os.utime(file)
    return tables


def _write(file: Path, tables: Tables) -> None:
    file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    partial = file.with_stem(os.urandom(32).hex())
    with zipfile.ZipFile(partial, "w") as archive:
        for name, table in tables.items():
            with archive.open(name, "w", force_zip64=True) as member, pa.ipc.new_stream(member, table.schema) as writer:
                writer.write_table(table)
        archive.comment = _listed(archive)
    partial.replace(file)


def _listed(archive: zipfile.ZipFile) -> bytes:
    return ascii(archive.namelist()).encode()


def _remove_least_used(folder: Path) -> None:
    kept_bytes = 0
    for stat, file in sorted(
        ((f.stat(), f) for f in folder.glob(f"*{_SUFFIX}")), key=lambda pair: -pair[0].st_mtime_ns
    ):
        # Each counts as at least 200 kB, which bounds their number too.
        kept_bytes += max(stat.st_size, MOST_BYTES // 1000)
        if kept_bytes > MOST_BYTES:
            file.unlink()
