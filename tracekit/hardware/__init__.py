"""What a recording draws on: collectors inside the traced program, and samplers beside it."""

from collections.abc import Callable, Mapping

from tracekit.hardware import devices, opencl, process
from tracekit.hardware.protocols import Collector, Device, Lister, Run, Sampler

# Where two describe one device, the earlier one's facts stand.
LISTERS: list[Lister] = [opencl.list_devices]
COLLECTORS: list[Collector] = [opencl.environment]
SAMPLERS: list[Callable[[Run], Sampler | None]] = [process.ProcessSampler]


def list_devices(environment: Mapping[str, str]) -> list[Device]:
    """Every device once, with the index by which users select it."""
    return devices.merged(device for lister in LISTERS for device in lister(environment))
