"""The counters that are fitted first, for most reports. They stand apart from the fit, which is slow to import."""

import re

ACTIVE, STALL, IDLE = "eu_active_pct", "eu_stall_pct", "eu_idle_pct"
# The counters that align the clocks. All are 0 on an idle device.
LEADING = (ACTIVE, STALL, "occupancy_pct", "busy_pct", "memory_read_bytes", "memory_write_bytes")
MAIN_COUNTERS = (*LEADING, IDLE)
# Sensors read `busy_pct` too, and no report on kernels has a column for it.
SHOWN = set(MAIN_COUNTERS) - {"busy_pct"}
# The counters that `kernel_limits` and the rules of causes read.
_LIMITS = re.compile(
    r"(pipe_[^_]+|stall_\w+|\w+_bandwidth|compute)_pct|(l3|local)_(read_|write_)?bytes|memory_(bytes|instructions)"
    r"|(global|local)_accesses|local_conflicts|l3_(hits|accesses)"
)


def tier(counter: str) -> str:
    """Counters are fitted in three tiers, so that a report pays only for those that it reads."""
    return "main" if counter in MAIN_COUNTERS else "limits" if _LIMITS.fullmatch(counter) else "others"
