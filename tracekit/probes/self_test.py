"""Runs the demo's four kernels on one OpenCL device, given its name and its place within its platform."""

import sys
import warnings

import pyopencl as cl

from tracekit.errors import MachineError
from tracekit.probes import demo


def main(name: str, ordinal: int) -> None:
    warnings.simplefilter("ignore", cl.CompilerWarning)
    offered = (device for platform in cl.get_platforms() for device in platform.get_devices()[ordinal : ordinal + 1])
    device = next((device for device in offered if device.name.strip() == name), None)
    if device is None:
        sys.exit(MachineError.exit_status)
    demo.run(device)


if __name__ == "__main__":
    main(sys.argv[1], int(sys.argv[2]))
