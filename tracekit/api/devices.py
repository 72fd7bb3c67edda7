"""`tracekit.list_devices`: this machine's devices, and the counter sets that they offer."""

import os
from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

from tracekit.api.systems import RECORD_WITH_OTHERS, need_recording
from tracekit.errors import MachineError

if TYPE_CHECKING:
    import pyarrow as pa


def list_devices() -> "pa.Table":
    """Every device once, with the `index` that `record` takes, and what can be recorded on it."""
    need_recording("devices")
    from tracekit.hardware.device_table import device_table

    return device_table()


class OfferedSet(NamedTuple):
    device: str
    set: str
    # Their names in the vocabulary. With none, `note` says why.
    counters: list[str]
    note: str | None


def offered_sets(selectors: Sequence[str | int] = ()) -> list[OfferedSet]:
    """What each counter set gives on each of this machine's devices."""
    need_recording("record", RECORD_WITH_OTHERS)
    from tracekit import hardware
    from tracekit.model import vocabulary
    from tracekit.model.devices import label, select

    listed, offered = hardware.list_devices(os.environ), []
    for device in select(listed, selectors) if selectors else listed:
        for offer in hardware.counter_offers(device):
            given = vocabulary.derivable(offer.metrics)
            names = [name for name in vocabulary.entries() if name in given]
            offered.append(OfferedSet(label(device), offer.set, names, offer.note))
    if not offered:
        hint = "they need a GPU and its driver; launches are recorded without them"
        raise MachineError("no device here has hardware counters that tracekit reads", hint)
    return offered
