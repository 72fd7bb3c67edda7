"""The vocabulary's throttle reasons, from NVML's mask of clock event reasons."""

import numpy as np
from numpy.typing import NDArray

# The bits that nvidia-smi has a field for.
NVIDIA_REASONS = {
    "applications_clocks_setting": 0x2,
    "sw_power_cap": 0x4,
    "hw_slowdown": 0x8,
    "sync_boost": 0x10,
    "sw_thermal_slowdown": 0x20,
    "hw_thermal_slowdown": 0x40,
    "hw_power_brake_slowdown": 0x80,
}
THROTTLES = {
    "throttle_power_pct": 0x4,
    "throttle_thermal_pct": 0x20 | 0x40,
    "throttle_supply_pct": 0x80,
    "throttle_voltage_pct": 0x400,
    "throttle_setting_pct": 0x2 | 0x10 | 0x100,
    "throttle_other_pct": 0x8 | 0x200,
}
# The hardware's slowdown is also set along with either of these, which say why.
_SLOWDOWN, _SLOWDOWN_CAUSES = 0x8, 0x40 | 0x80


def nvidia_throttles(active: NDArray[np.int64], known: NDArray[np.int64]) -> dict[str, NDArray[np.float64]]:
    """100 where one of a reason's bits is `active`, 0 where they are `known` and none is, and otherwise NaN."""
    active = np.where(active & _SLOWDOWN_CAUSES, active & ~_SLOWDOWN, active)
    result = {}
    for name, mask in THROTTLES.items():
        needed = mask & sum(NVIDIA_REASONS.values()) or mask
        result[name] = np.where(active & mask, 100.0, np.where(known & needed == needed, 0.0, np.nan))
    return result
