"""Files that we know and cannot read, with the command that makes a readable one."""

import re
from pathlib import Path

from tracekit import system
from tracekit.readers.source import Source

# By the file's suffix: what it is, and the command.
_KNOWN = {
    ".qdstrm": ("an unfinished Nsight Systems report", "QdstrmImporter -i {} -o report.nsys-rep"),
    ".ncu-rep": ("a damaged or unknown kind of Nsight Compute report", "ncu --import {} --csv --page raw > run.csv"),
}
# All that nvprof and Nsight Compute log of a run in which they saw no work.
_NO_KERNELS = re.compile(r'(?m)^"?(?:==\w*=+ +)?No kernels were profiled')


def check_file(source: Source) -> None:
    """For a file that no reader has claimed."""
    for what, command in filter(None, map(_KNOWN.get, Path(source.name).suffixes)):
        hint = f"open what this writes instead: {command.format(system.quote(source.name))}"
        raise source.error(f"{what}, which tracekit cannot read", hint)
    # The text readers are slow to import, and a report on a recording needs none.
    from tracekit.readers.text.lines import head

    if _NO_KERNELS.search(head(source)):
        hint = "check that the program launches kernels and ends normally, and that the profiler supports its GPU"
        raise source.error('holds no kernels: the profiler that wrote it says "No kernels were profiled"', hint)
