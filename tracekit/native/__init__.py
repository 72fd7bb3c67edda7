"""All the C, and its loading."""

from pathlib import Path

from tracekit.errors import MachineError


def library_path(name: str) -> Path:
    path = Path(__file__).parent / "lib" / f"libtracekit_{name}.so"
    if not path.exists():
        raise MachineError(f"this installation lacks {path.name}", "install tracekit again, with gcc on the PATH")
    return path
