"""Runs a program with the collectors inside it and the samplers beside it, all writing to one spool."""

import os
from collections.abc import Sequence
from pathlib import Path

from tracekit import hardware
from tracekit.hardware.protocols import Run
from tracekit.recorder.journal import Journal
from tracekit.recorder.program import Program
from tracekit.recorder.sampling import sampling


def run_program(command: Sequence[str], spool: Path, interval_ns: int) -> int:
    """Fill the empty folder `spool`, and give the program's exit status."""
    with Journal(spool, command) as journal:
        run = Run(journal, spool, interval_ns)
        environment = {**os.environ, "TRACEKIT_SPOOL": str(spool)}
        for collector in hardware.COLLECTORS:
            environment.update(collector(run, environment))
        # The samplers stop first, so their last poll still finds the ended program's totals.
        with Program(command, environment) as program, sampling(run, hardware.SAMPLERS):
            run.pid = program.start()
            status = program.wait()
        journal.finish(status)
    return status
