"""What a recording draws on: collectors inside the traced program, and samplers beside it."""

from collections.abc import Callable

from tracekit.hardware import opencl, process
from tracekit.hardware.protocols import Collector, Run, Sampler

COLLECTORS: list[Collector] = [opencl.environment]
SAMPLERS: list[Callable[[Run], Sampler | None]] = [process.ProcessSampler]
