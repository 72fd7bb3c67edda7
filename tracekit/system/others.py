"""macOS and other systems, where tracekit only reads profiles. Recording needs the other names of the Linux modules."""

import os
from pathlib import Path


def exchange(one: Path, other: Path) -> bool:
    return False


def memory_rooms() -> list[int]:
    return []


def usable_cores() -> set[int]:
    return set(range(os.cpu_count() or 1))


def has_display() -> bool:
    return True
