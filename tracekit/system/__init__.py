"""All that differs between operating systems. Use `system.NAME`, which comes from this system's own modules."""

import sys

CAN_RECORD = sys.platform in ("linux", "win32")

if sys.platform == "linux":
    from tracekit.system.linux import *
    from tracekit.system.linux_drivers import *
    from tracekit.system.linux_processes import *
    from tracekit.system.posix import *
elif sys.platform == "win32":
    from tracekit.system.windows import *
    from tracekit.system.windows_drivers import *
    from tracekit.system.windows_gpus import *
    from tracekit.system.windows_processes import *
else:
    from tracekit.system.others import *
    from tracekit.system.posix import *
