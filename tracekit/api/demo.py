"""`tracekit demo`: record a small real program."""

import sys
from dataclasses import replace
from pathlib import Path

from tracekit.api.record import Recorded, record
from tracekit.errors import MachineError
from tracekit.model.output import staged

CAPTURE_GPU = "NVIDIA H100"
_PACKAGE = Path(__file__).parents[1]


def record_demo(output: Path) -> Recorded:
    """It takes the place of an earlier demo's recording."""
    # Staged here too, so that a run that fails does not replace one that worked.
    with staged(output, force=True) as new:
        recorded = record([sys.executable, "-P", "-m", "tracekit.probes.demo"], new.with_name(output.name))
        if recorded.exit_status:
            raise _failure(recorded.exit_status)
        recorded.path.rename(new)
    return replace(recorded, path=output)


def capture() -> list[Path]:
    """The launches and hardware counters of a like program on a real GPU."""
    in_wheel, in_checkout = _PACKAGE / "probes" / "captures", _PACKAGE.parent / "fixtures" / "captures"
    folder = in_wheel if in_wheel.is_dir() else in_checkout
    return [folder / f"long-kernels.{table}.csv.gz" for table in ("kernels", "samples")]


def _failure(status: int) -> MachineError:
    if status == MachineError.exit_status:
        from tracekit.api.probe import no_device_error

        return no_device_error()
    hint = f"see whether it runs alone: {sys.executable} -m tracekit.probes.demo"
    return MachineError(f"the demo's program failed with status {status}", hint)
