"""The part of CUPTI's profiler ABI that PM sampling needs. Each function takes one structure."""

import ctypes
from collections.abc import Sequence
from ctypes import c_char_p, c_int, c_size_t, c_uint8, c_uint32, c_uint64, c_void_p
from enum import IntEnum
from functools import cache
from pathlib import Path
from typing import Any

PROFILER_TYPE_PM_SAMPLING = 1
METRIC_TYPE_COUNTER = 0
METRIC_TYPE_RATIO = 1
PM_SAMPLING_TRIGGER_MODE_GPU_SYSCLK_INTERVAL = 0
PM_SAMPLING_TRIGGER_MODE_GPU_TIME_INTERVAL = 1
PM_SAMPLING_DECODE_STOP_REASON_COUNTER_DATA_FULL = 1

_STRINGS = ctypes.POINTER(c_char_p)
_SAMPLER = {"pPmSamplingObject": c_void_p}
_HOST = {"pHostObject": c_void_p}
_METRICS = {"ppMetricNames": _STRINGS, "numMetrics": c_size_t}
_IMAGE = {"pCounterDataImage": c_void_p, "counterDataImageSize": c_size_t}
_CONFIG = {"configImageSize": c_size_t, "pConfigImage": c_void_p}

# Each function's fields, after the `structSize` and `pPriv` that all begin with.
FUNCTIONS: dict[str, dict[str, Any]] = {
    "ProfilerInitialize": {},
    "DeviceGetChipName": {"deviceIndex": c_size_t, "pChipName": c_char_p},
    "ProfilerHostInitialize": {
        "profilerType": c_int,
        "pChipName": c_char_p,
        "pCounterAvailabilityImage": c_void_p,
        **_HOST,
    },
    "ProfilerHostDeinitialize": _HOST,
    "ProfilerHostGetBaseMetrics": {**_HOST, "metricType": c_int, **_METRICS},
    "ProfilerHostConfigAddMetrics": _HOST | _METRICS,
    "ProfilerHostGetConfigImageSize": {**_HOST, "configImageSize": c_size_t},
    "ProfilerHostGetConfigImage": _HOST | _CONFIG,
    "ProfilerHostGetNumOfPasses": {**_CONFIG, "numOfPasses": c_size_t},
    "ProfilerHostEvaluateToGpuValues": {
        **_HOST,
        **_IMAGE,
        "rangeIndex": c_size_t,
        **_METRICS,
        "pMetricValues": c_void_p,
    },
    "PmSamplingGetCounterAvailability": {
        "deviceIndex": c_size_t,
        "counterAvailabilityImageSize": c_size_t,
        "pCounterAvailabilityImage": c_void_p,
    },
    "PmSamplingEnable": {"deviceIndex": c_size_t, **_SAMPLER},
    "PmSamplingSetConfig": {
        **_SAMPLER,
        "configSize": c_size_t,
        "pConfig": c_void_p,
        "hardwareBufferSize": c_size_t,
        "samplingInterval": c_uint64,
        "triggerMode": c_int,
        "hwBufferAppendMode": c_int,
    },
    "PmSamplingGetCounterDataSize": {
        **_SAMPLER,
        "pMetricNames": _STRINGS,
        "numMetrics": c_size_t,
        "maxSamples": c_uint32,
        "counterDataSize": c_size_t,
    },
    "PmSamplingCounterDataImageInitialize": {**_SAMPLER, "counterDataSize": c_size_t, "pCounterData": c_void_p},
    "PmSamplingStart": _SAMPLER,
    "PmSamplingDecodeData": {**_SAMPLER, **_IMAGE, "decodeStopReason": c_int, "overflow": c_uint8},
    "PmSamplingGetCounterDataInfo": {
        **_IMAGE,
        "numTotalSamples": c_size_t,
        "numPopulatedSamples": c_size_t,
        "numCompletedSamples": c_size_t,
    },
    "PmSamplingCounterDataGetSampleInfo": {
        **_SAMPLER,
        **_IMAGE,
        "sampleIndex": c_size_t,
        "startTimestamp": c_uint64,
        "endTimestamp": c_uint64,
    },
    "PmSamplingStop": _SAMPLER,
    "PmSamplingDisable": _SAMPLER,
}


class Result(IntEnum):
    """The failures that we tell apart."""

    OUT_OF_MEMORY = 8
    HARDWARE_BUSY = 26
    NOT_SUPPORTED = 27
    VIRTUALIZED_DEVICE_NOT_SUPPORTED = 33
    INSUFFICIENT_PRIVILEGES = 35
    VIRTUALIZED_DEVICE_INSUFFICIENT_PRIVILEGES = 40
    CONFIDENTIAL_COMPUTING_NOT_SUPPORTED = 41
    CMP_DEVICE_NOT_SUPPORTED = 42
    MIG_DEVICE_NOT_SUPPORTED = 43
    SLI_DEVICE_NOT_SUPPORTED = 44
    WSL_DEVICE_NOT_SUPPORTED = 45
    INVALID_CHIP_NAME = 46


class CuptiError(Exception):
    def __init__(self, function: str, result: int, name: str) -> None:
        super().__init__(f"cupti{function} gave {name}")
        self.function, self.result = function, result


class Cupti:
    def __init__(self, path: Path) -> None:
        self._library = ctypes.CDLL(str(path))

    @property
    def has_pm_sampling(self) -> bool:
        return all(hasattr(self._library, f"cupti{function}") for function in FUNCTIONS)

    def call(self, function: str, **fields: Any) -> Any:
        """The function's structure, as the call left it."""
        layout = structure(function)
        parameters = layout(structSize=stated_size(function), **fields)
        if result := getattr(self._library, f"cupti{function}")(ctypes.byref(parameters)):
            name = c_char_p()
            self._library.cuptiGetResultString(result, ctypes.byref(name))
            raise CuptiError(function, result, name.value.decode() if name.value else f"error {result}")
        return parameters


def strings(texts: Sequence[str]) -> Any:
    return (c_char_p * len(texts))(*(text.encode() for text in texts))


@cache
def structure(function: str) -> Any:
    fields = {"structSize": c_size_t, "pPriv": c_void_p, **FUNCTIONS[function]}
    return type(function, (ctypes.Structure,), {"_fields_": list(fields.items())})


@cache
def stated_size(function: str) -> int:
    """CUPTI tells versions of a structure apart by where the last field ends."""
    layout = structure(function)
    last = getattr(layout, layout._fields_[-1][0])
    return int(last.offset + last.size)
