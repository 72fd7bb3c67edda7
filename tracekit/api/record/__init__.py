"""`tracekit.record`: run a program, and keep what it did as a recording."""

import os
import shutil
from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

from tracekit import system
from tracekit.api.systems import RECORD_WITH_OTHERS, need_recording
from tracekit.errors import MachineError, TracekitError
from tracekit.model.output import StrPath
from tracekit.model.part import Diagnostic
from tracekit.model.quantities import parse_duration

if TYPE_CHECKING:
    from tracekit.recorder.timetable import Timetable

_INTERVALS_NS = range(10_000, 3600 * 10**9 + 1)
_SHORTEST_EVERY_NS = 10**9


@dataclass(frozen=True)
class Recorded:
    """A finished run. `tracekit.open` takes it as it takes a path."""

    path: Path
    exit_status: int
    diagnostics: list[Diagnostic]
    # Under a launcher, where `path` is this rank's own recording.
    rank: int | None = None

    def __fspath__(self) -> str:
        return str(self.path)


def record(
    command: str | Sequence[StrPath],
    output: StrPath = "run.tk",
    *,
    device: str | int | Sequence[str | int] | None = None,
    counters: str | Sequence[str] | None = None,
    count_ops: bool = False,
    operators: bool = False,
    profiler_api: bool = False,
    delay: str | int = 0,
    duration: str | int | None = None,
    every: str | int | None = None,
    last: str | int | None = None,
    interval: str | int = "1ms",
    force: bool = False,
) -> Recorded:
    """Run `command`, a list of words or text to split into words, and record it even if it fails.

    With `count_ops` it is run a second time, to count its kernels' operations. `counters` is "overview" unless given,
    or "roofline" with `count_ops` where a device offers that. `operators` also records PyTorch's operators. With
    `profiler_api`, recording is on only between the program's cudaProfilerStart and cudaProfilerStop.

    `last` keeps only that much of the end of the run. `every` records for `duration` again and again, and saves each
    window in the folder `output` while the program runs on.
    """
    need_recording("record", RECORD_WITH_OTHERS)
    from tracekit import hardware
    from tracekit.api.record.keeping import Keeper
    from tracekit.api.record.output import Output, unsaved_run_error
    from tracekit.hardware import counter_sets
    from tracekit.model.devices import select
    from tracekit.recorder import Choices, run_program
    from tracekit.recorder.launchers import own_rank
    from tracekit.recorder.program import undisturbed

    words, rank = _words(command), own_rank(os.environ)
    selectors = [device] if isinstance(device, str | int) else device or ()
    named = counter_sets.DEFAULT if counters is None else counters
    wanted = counter_sets.parse(named if isinstance(named, str) else ",".join(named))
    timetable = _timetable(delay, duration, every, last)
    choices = Choices(_interval_ns(interval), selectors, timetable, rank, wanted, operators, profiler_api)
    if timetable.drops_records and (count_ops or operators):
        option = "--count-ops" if count_ops else "--operators"
        message = f"{option} does not work with {'--last' if timetable.last_ns else '--every'}"
        raise TracekitError(message, "choose one part of the run with --delay and --duration")
    if operators and not system.CAN_RECORD_SITES:
        raise MachineError("--operators needs Linux", "use torch.profiler in the program, and give tracekit its trace")
    counting = None
    if count_ops and not system.CAN_COUNT_OPERATIONS:
        raise MachineError("--count-ops needs Linux", "record without it, or take counts from --counters roofline")
    if count_ops:
        from tracekit.api.record.count_ops import Counting

        counting = Counting(rank)
    target = Output(Path(output), force, rank)
    spool = target.new_spool()
    keeper = Keeper(spool, timetable, target)
    try:
        listed = hardware.list_devices(os.environ)
        if counting and counters is None:
            chosen = select(listed, selectors) if selectors else listed
            choices = replace(choices, counters=counting.default_counters(chosen))
        if counting:
            counting.announce()
        with keeper.running() if timetable.drops_records else nullcontext():
            ending = run_program(words, spool, choices, listed)
            ended_ns = system.now_ns()
    except BaseException:
        if not any(spool.glob("*.records")):
            shutil.rmtree(spool, ignore_errors=True)
        raise
    try:
        if counting:
            counting.add_to(spool, words, listed, ending)
        with undisturbed():
            diagnostics = keeper.save_remaining_windows(ended_ns) if timetable.every_ns else target.save(spool)
    except (TracekitError, KeyboardInterrupt) as error:
        raise unsaved_run_error(spool, error, ending.status) from error
    return Recorded(target.path, ending.status, diagnostics, rank.number if rank else None)


def _interval_ns(interval: str | int) -> int:
    if (nanoseconds := parse_duration(interval)) not in _INTERVALS_NS:
        raise TracekitError(f"cannot sample every {interval}", "give an interval from 10us to 1h")
    return nanoseconds


def _timetable(
    delay: str | int, duration: str | int | None, every: str | int | None, last: str | int | None
) -> "Timetable":
    from tracekit.recorder.timetable import Timetable

    delay_ns = parse_duration(delay)
    duration_ns, every_ns, last_ns = (
        None if time is None else parse_duration(time) for time in (duration, every, last)
    )
    if delay_ns < 0:
        raise TracekitError(f"cannot delay by {delay}", "give a time from the program's start, such as 2s")
    if duration_ns is not None and duration_ns <= 0:
        raise TracekitError(f"cannot record for {duration}", "give a duration above 0, such as 10s")
    if last_ns is not None and last_ns <= 0:
        raise TracekitError(f"cannot keep the last {last}", "give a time above 0, such as 60s")
    if every_ns is not None:
        if last_ns:
            raise TracekitError(
                "--last does not work with --every", "choose the end of the run, or windows all through it"
            )
        if every_ns < _SHORTEST_EVERY_NS:
            raise TracekitError(f"cannot record every {every}", "give a time of 1s or more, such as 10m")
        if duration_ns is None:
            raise TracekitError("--every needs the length of a window", f"add it: --every {every} --duration 1s")
        if duration_ns > every_ns:
            raise TracekitError(f"windows of {duration} every {every} would overlap", "give a shorter --duration")
    return Timetable(delay_ns, duration_ns, every_ns, last_ns)


def _words(command: str | Sequence[StrPath]) -> list[str]:
    try:
        words = system.split_command(command) if isinstance(command, str) else [os.fspath(word) for word in command]
    except ValueError as error:
        raise TracekitError(f"cannot split the command: {error}", "give it as a list of words") from error
    if not words or not words[0]:
        raise TracekitError("there is no program to record", "name one: tracekit record -- python app.py")
    return words
