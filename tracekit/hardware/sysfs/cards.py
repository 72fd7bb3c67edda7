"""The cards under /sys/class/drm whose drivers we know."""

import os
import platform
import re
import tomllib
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

from tracekit.hardware.protocols import Device
from tracekit.model.devices import pci_address

ROOT = "TRACEKIT_DRM_ROOT"
MODULES = Path("/sys/module")
PCI_IDS = (Path("/usr/share/misc/pci.ids"), Path("/usr/share/hwdata/pci.ids"))


@dataclass(frozen=True)
class Card:
    folder: Path
    driver: str
    pci_address: str
    # Vendor and device, such as "8086:e20b".
    pci_id: str

    @property
    def integrated(self) -> bool | None:
        if self.driver == "amdgpu":
            # Only an APU has a northbridge voltage.
            labels = [text(path) for path in self.folder.glob("device/hwmon/hwmon*/in*_label")]
            return "vddnb" in labels if labels else None
        # Intel's is always at this address. Elsewhere on that bus, a virtual machine may have put either kind.
        if self.pci_address.startswith("0000:00:"):
            return self.pci_address.startswith("0000:00:02.") or None
        return False


@cache
def data() -> dict[str, Any]:
    return tomllib.loads(Path(__file__).with_name("drivers.toml").read_text(encoding="utf-8"))


def text(path: Path) -> str:
    """Empty if the file is absent, or the driver has no answer just now."""
    try:
        return path.read_text(encoding="utf-8", errors="replace").strip()
    except OSError:
        return ""


def root(environment: Mapping[str, str]) -> Path:
    return Path(environment.get(ROOT) or "/sys/class/drm")


def cards(environment: Mapping[str, str]) -> list[Card]:
    found = []
    for folder in sorted(root(environment).glob("card*")):
        facts = dict(re.findall(r"(?m)^(\w+)=(.*)$", text(folder / "device/uevent")))
        address = pci_address(facts.get("PCI_SLOT_NAME", ""))
        if re.fullmatch(r"card\d+", folder.name) and address and facts.get("DRIVER") in data()["drivers"]:
            found.append(Card(folder, facts["DRIVER"], address, facts.get("PCI_ID", "").lower()))
    return found


def card_of(device: Device) -> Card | None:
    if "sysfs" not in device.sources:
        return None
    return next((card for card in cards(os.environ) if card.pci_address == device.pci_address), None)


def list_devices(environment: Mapping[str, str]) -> list[Device]:
    return [_device(card, own=not environment.get(ROOT)) for card in cards(environment)]


def _device(card: Card, own: bool) -> Device:
    """A tree that is not this machine's `own` says nothing of its driver's version."""
    vendor = data()["vendors"].get(card.pci_id[:4], {})
    version = (text(MODULES / card.driver / "version") or platform.release()) if own else ""
    return Device(
        card.pci_address,
        name=f"{vendor.get('short', '')} {_name(card.pci_id)}".strip(),
        vendor=vendor.get("name"),
        sources=("sysfs",),
        integrated=card.integrated,
        driver=f"{card.driver} {version}".strip(),
    )


def _name(pci_id: str) -> str:
    vendor, _, device = map(re.escape, pci_id.partition(":"))
    for path in PCI_IDS:
        if listed := re.search(rf"(?m)^{vendor}  .*\n(?:[\t#].*\n)*?\t{device}  (.+)", text(path)):
            return listed[1]
    return next((name for start, name in data()["names"].items() if re.match(start, pci_id)), f"GPU {pci_id}")
