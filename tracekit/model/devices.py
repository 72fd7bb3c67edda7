"""What identifies a device, and how users select one."""

import re
from collections.abc import Sequence
from typing import Protocol, TypeVar

from tracekit.errors import TracekitError


class Selectable(Protocol):
    @property
    def index(self) -> int | None: ...
    @property
    def name(self) -> str | None: ...
    @property
    def pci_address(self) -> str | None: ...


D = TypeVar("D", bound=Selectable)


def pci_address(text: str) -> str | None:
    """The usual spelling, `0000:03:00.0`, of any tool's PCI address; None if `text` is not one."""
    match = re.fullmatch(r"(?:([0-9a-f]{1,8}):)?([0-9a-f]{1,2}):([0-9a-f]{1,2})(?:\.([0-7]))?", text.strip().lower())
    if not match:
        return None
    domain, bus, slot, function = (int(group or "0", 16) for group in match.groups())
    return f"{domain:04x}:{bus:02x}:{slot:02x}.{function}"


def label(device: Selectable) -> str:
    known = (device.index, device.name, device.pci_address)
    return " ".join(str(fact) for fact in known if fact is not None)


def select(devices: Sequence[D], selectors: Sequence[str | int]) -> list[D]:
    """The devices that any selector names, by index, PCI address or part of a name."""
    chosen: list[D] = []
    for selector in (str(selector).strip() for selector in selectors):
        address = pci_address(selector)
        found = [d for d in devices if str(d.index) == selector or (address and d.pci_address == address)]
        # A small number is an index. It must not pick the H100 because there is no device 1.
        if not found and not re.fullmatch(r"\d{0,2}", selector):
            found = [d for d in devices if selector.lower() in (d.name or "").lower()]
        if not found:
            choices = "; ".join(dict.fromkeys(map(label, devices)))
            hint = f"choose by index, PCI address or part of a name: {choices}" if devices else "there are no devices"
            raise TracekitError(f"no device matches {selector!r}", hint)
        chosen += found
    return [device for device in devices if device in chosen]
