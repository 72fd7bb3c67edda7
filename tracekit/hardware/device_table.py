"""The table of `tracekit devices`: every device once, and what can be recorded on it."""

import os
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import pyarrow as pa

from tracekit import hardware, system
from tracekit.hardware import adapters
from tracekit.hardware.protocols import Device
from tracekit.hardware.sysfs.cards import card_of
from tracekit.hardware.sysfs.sensors import Sensors
from tracekit.model.throttles import THROTTLES

_TEXT = ("driver", "runtimes", "launches", "counters", "sensors", "note")
_SCHEMA = pa.schema(
    [
        ("index", pa.int32()),
        *((name, pa.string()) for name in ("name", "vendor", "type", "pci_address", "uuid")),
        ("integrated", pa.bool_()),
        *((name, pa.string()) for name in _TEXT),
    ]
)
_APIS = {"opencl": "OpenCL", "level-zero": "Level Zero", "cuda": "CUDA"}
_NVML_SENSORS = ("frequency_mhz", "power_w", "temperature_c", "memory_used_bytes", *THROTTLES)


def device_table() -> pa.Table:
    with ThreadPoolExecutor() as pool:
        return pa.Table.from_pylist(list(pool.map(_row, hardware.list_devices(os.environ))), _SCHEMA)


def _row(device: Device) -> dict[str, Any]:
    offers = hardware.counter_offers(device)
    lists = {
        "runtimes": device.runtimes,
        "launches": [api for source, api in _APIS.items() if source in device.sources],
        "counters": [offer.set for offer in offers if offer.metrics],
        "sensors": _sensors(device),
    }
    note = None
    if device.type == "gpu" and not lists["launches"]:
        note = f"no API that tracekit records offers GPU {device.index}; see tracekit doctor"
    elif device.type == "gpu" and not lists["counters"]:
        cause = next((offer.note for offer in offers if offer.note), None)
        note = cause or f"tracekit reads no counters on GPU {device.index}; see tracekit doctor"
    return vars(device) | {name: ", ".join(items) or None for name, items in lists.items()} | {"note": note}


def _sensors(device: Device) -> list[str]:
    if card := card_of(device):
        return Sensors(card, system.now_ns()).names
    return list(_NVML_SENSORS) if "nvml" in device.sources else adapters.sensor_names(device)
