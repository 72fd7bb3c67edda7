"""Inputs that we know and cannot read, with the command that exports a readable one."""

import shlex
from pathlib import Path

from tracekit.errors import TracekitError
from tracekit.readers.source import Source

_VTUNE = (
    "a VTune result",
    "vtune -report hotspots -group-by computing-task -format csv -r {path} -report-output kernels.csv",
)
_NSIGHT_COMPUTE = ("an Nsight Compute report", "ncu --import {path} --csv --page raw --print-units base > kernels.csv")
_ROCPD = ("a rocprofv3 database", "rocpd convert -i {path} --output-format csv")
_ROCPROF_JSON = ("rocprofv3's own JSON", "rocprofv3 --kernel-trace --output-format csv -- PROGRAM")
_QDSTRM = ("an unfinished Nsight Systems report", "QdstrmImporter -i {path} -o report.nsys-rep")


def check_folder(name: str, folder: Path) -> None:
    if any(path.is_file() for pattern in ("*.vtune", "*.amplxe") for path in folder.glob(pattern)):
        raise _error(name, name, _VTUNE)


def check_file(source: Source) -> None:
    """For a file that no reader has claimed."""
    head, path = source.head, Path(source.name)
    if head.startswith(b"NVR\0") or ".ncu-rep" in path.suffixes:
        raise _error(source.name, source.name, _NSIGHT_COMPUTE)
    if path.suffix in (".vtune", ".amplxe"):
        raise _error(source.name, str(path.parent), _VTUNE)
    if head.startswith(b"SQLite format 3") and b"rocpd_metadata" in head and b"rocpd_info_" in head:
        raise _error(source.name, source.name, _ROCPD)
    if b'"rocprofiler-sdk-tool"' in head[:200]:
        raise _error(source.name, source.name, _ROCPROF_JSON)
    if path.suffix == ".qdstrm":
        raise _error(source.name, source.name, _QDSTRM)


def _error(name: str, path: str, known: tuple[str, str]) -> TracekitError:
    what, command = known
    hint = f"open what this writes instead: {command.format(path=shlex.quote(path))}"
    return TracekitError(f"{name}: {what}, which tracekit cannot read", hint)
