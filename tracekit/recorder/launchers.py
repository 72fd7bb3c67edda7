"""MPI and batch launchers: the rank that one gave us, and whether one that we wrap reaches other hosts."""

import re
import shutil
import socket
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

# The variables for the rank and for the number of ranks. A launcher comes before those that it can run under.
_RANK_VARIABLES = (
    ("OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE"),
    ("MV2_COMM_WORLD_RANK", "MV2_COMM_WORLD_SIZE"),
    ("PMI_RANK", "PMI_SIZE"),
    ("PALS_RANKID", "PMI_SIZE"),
    ("PMIX_RANK", "SLURM_STEP_NUM_TASKS"),
)
# Slurm numbers its batch, external and interactive steps from here up.
_SPECIAL_STEPS = 0xFFFFFFF0
_LAUNCHER = re.compile(r"(mpirun|mpiexec)(\..*)?|orterun|prterun|srun|aprun|jsrun")
_HOST_OPTIONS = ("H", "host", "hosts", "w", "nodelist")
_FILE_OPTIONS = ("f", "hostfile", "machinefile")

OTHER_HOSTS = (
    "the launcher starts ranks on other hosts, which are not recorded or have wrong times;"
    " put tracekit inside it: {launcher} ... tracekit record -o run.tk -- ./app"
)


class Rank(NamedTuple):
    number: int
    size: int | None


def own_rank(environment: Mapping[str, str]) -> Rank | None:
    def number(name: str) -> int | None:
        return int(environment[name]) if environment.get(name, "").isdecimal() else None

    step = number("SLURM_STEP_ID")
    # A batch script has SLURM_PROCID too, though it is no rank.
    slurm = [("SLURM_PROCID", "SLURM_STEP_NUM_TASKS")] if step is not None and step < _SPECIAL_STEPS else []
    torchrun = [("RANK", "WORLD_SIZE")] if "TORCHELASTIC_RUN_ID" in environment else []
    for rank, size in (*torchrun, *_RANK_VARIABLES, *slurm):
        if (found := number(rank)) is not None:
            return Rank(found, number(size))
    return None


def remote_launcher(command: Sequence[str], environment: Mapping[str, str]) -> str | None:
    """The launcher in `command`, if its options or the job's allocation name another host."""
    names = [Path(word).name for word in command]
    place = next((place for place, name in enumerate(names) if _LAUNCHER.fullmatch(name)), None)
    if place is None:
        return None
    hosts = list(_named_hosts(command[place + 1 :])) or _allocated_hosts(environment)
    if not hosts and names[place] == "srun":
        return "srun"
    here = {"localhost", "127", socket.gethostname().partition(".")[0].lower()}
    return names[place] if any(re.split(r"[.:]", host.lower())[0] not in here for host in hosts) else None


def _named_hosts(words: Sequence[str]) -> Iterator[str]:
    for word, following in zip(words, [*words[1:], ""], strict=False):
        # What follows the program's name is the program's.
        if shutil.which(word):
            return
        option, _, value = word.lstrip("-").partition("=")
        if word.startswith("-") and option in _HOST_OPTIONS:
            yield from (value or following).split(",")
        elif word.startswith("-") and option in _FILE_OPTIONS:
            yield from _hosts_in(value or following)


def _allocated_hosts(environment: Mapping[str, str]) -> list[str]:
    if nodes := environment.get("SLURM_JOB_NODELIST"):
        return nodes.split(",")
    return _hosts_in(environment.get("PBS_NODEFILE") or environment.get("LSB_DJOB_HOSTFILE") or "")


def _hosts_in(name: str) -> list[str]:
    path = Path(name)
    try:
        # Reading a pipe would take its content from the launcher.
        text = path.read_text(encoding="utf-8", errors="replace") if path.is_file() else ""
    except OSError:
        return []
    return re.findall(r"^[ \t]*([^\s#]+)", text, re.MULTILINE)
