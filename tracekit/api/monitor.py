"""`tracekit monitor`: each GPU's readings, interval by interval."""

import math
import os
import time
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path

from tracekit import hardware, system
from tracekit.api.record.output import Output, unsaved_run_error
from tracekit.errors import MachineError, TracekitError
from tracekit.hardware import counter_handover, counter_sets
from tracekit.hardware.nvidia.gpus import is_nvidia
from tracekit.model.devices import label, select
from tracekit.model.quantities import parse_duration
from tracekit.model.reading import Reading
from tracekit.recorder.control import write_control
from tracekit.recorder.journal import Journal
from tracekit.recorder.program import undisturbed
from tracekit.recorder.watching import Watch

_INTERVALS_NS = range(200_000_000, 3600 * 10**9 + 1)
_EXCLUSIVE = "tracekit record can take the counters; for other profilers, use --counters none"
_GLIMPSES = "NVIDIA's EU shares come from a glimpse in each interval, so they jump when kernels differ"


class Monitor:
    """Checks its choices and finds the GPUs. Nothing is sampled before `readings`."""

    def __init__(
        self, device: Sequence[str] = (), counters: bool = True, interval: str = "1s", duration: str | None = None
    ) -> None:
        self.interval_ns = parse_duration(interval)
        if self.interval_ns not in _INTERVALS_NS:
            raise TracekitError(f"cannot monitor every {interval}", "give an interval from 200ms to 1h")
        self._duration_ns = math.inf if duration is None else parse_duration(duration)
        if self._duration_ns < _INTERVALS_NS.start:
            raise TracekitError(f"cannot monitor for {duration}", "give a duration of 200ms or more, such as 10s")
        self._counters = (counter_sets.DEFAULT,) if counters else ()
        self._listed = hardware.list_devices(os.environ)
        gpus = [listed for listed in self._listed if listed.type == "gpu"]
        if not gpus:
            raise MachineError("this machine has no GPU to monitor", "check its driver; see why: tracekit doctor")
        self.devices = select(gpus, device) if device else gpus
        # Many sensors tell of one instant, so a long interval is the mean of several polls.
        self._polls = math.ceil(self.interval_ns / counter_handover.PERIOD_NS)
        self._step_ns = self.interval_ns // self._polls
        self._polled_ns = 0
        self._journal: Journal | None = None
        self._noted: set[str] = set()

    def advice(self) -> list[str]:
        """What users should know of the counters."""
        covered = [gpu for gpu in self.devices if any(source.covers(gpu) for source in hardware.COUNTERS)]
        if not (covered and self._counters):
            return []
        return [_GLIMPSES, _EXCLUSIVE] if any(map(is_nvidia, covered)) else [_EXCLUSIVE]

    @contextmanager
    def recording(self, output: Path, force: bool) -> Iterator[None]:
        """Keep the readings that are made in this block, however it ends."""
        target = Output(output, force)
        spool = target.new_spool()
        write_control(spool)
        journal = self._journal = Journal(spool, None)
        try:
            journal.devices(self._listed, self.devices)
            if _GLIMPSES in self.advice():
                journal.diagnose("info", "counter_glimpses", _GLIMPSES)
            yield
        finally:
            self._journal = None
            try:
                with undisturbed():
                    with journal:
                        journal.finish(None)
                    target.save(spool)
            except (TracekitError, KeyboardInterrupt) as error:
                raise unsaved_run_error(spool, error, 0) from error

    def readings(self, pause: Callable[[float], None] = time.sleep) -> Generator[list[Reading], None, None]:
        """One for each GPU at the end of each interval. `pause` passes the seconds between polls."""
        with closing(Watch(self.devices, self._counters, self._step_ns)) as watch:
            watch.start()
            began_ns = last_ns = system.now_ns()
            end_ns = began_ns + self._duration_ns
            while last_ns < end_ns:
                try:
                    self._sample_interval(watch, began_ns, end_ns, pause)
                finally:
                    # After Ctrl-C too, the recording gets the polls that were made.
                    readings = self._take(watch, began_ns, last_ns) if self._polled_ns > last_ns else []
                yield readings
                last_ns = self._polled_ns

    def _take(self, watch: Watch, began_ns: int, last_ns: int) -> list[Reading]:
        now_ns = self._polled_ns
        readings = watch.readings(system.unix_ns() - system.now_ns() + now_ns, now_ns - began_ns)
        if self._journal:
            self._keep(self._journal, readings, max(last_ns, now_ns - 2 * self.interval_ns), now_ns)
        return readings

    def _sample_interval(self, watch: Watch, began_ns: int, end_ns: float, pause: Callable[[float], None]) -> None:
        """Polls that were missed, as when a pipe was full, are skipped."""
        while True:
            step = (system.now_ns() - began_ns) // self._step_ns + 1
            # A last piece that is too short to measure joins the one before.
            due_ns = began_ns + step * self._step_ns
            if end_ns - due_ns < _INTERVALS_NS.start / 2:
                due_ns = int(end_ns)
            pause(max(due_ns - system.now_ns(), 0) / 1e9)
            now_ns = system.now_ns()
            watch.poll()
            self._polled_ns = now_ns
            if step % self._polls == 0 or now_ns >= end_ns:
                return

    def _keep(self, journal: Journal, readings: Sequence[Reading], start_ns: int, end_ns: int) -> None:
        for device, reading in zip(self.devices, readings, strict=True):
            if reading.values:
                journal.samples(start_ns, end_ns, dict(sorted(reading.values.items())), device=device)
            for note in reading.notes():
                if (message := f"GPU {label(device)}: {note}") not in self._noted:
                    self._noted.add(message)
                    journal.diagnose("info", "unknown_reading", message)
        journal.flush()
