import pytest

from tracekit import hardware
from tracekit.hardware.sysfs import cards


@pytest.fixture
def drm(tmp_path, monkeypatch):
    """An empty /sys/class/drm, whose cards are the machine's only devices."""
    monkeypatch.setenv("TRACEKIT_DRM_ROOT", str(tmp_path / "drm"))
    monkeypatch.setattr(hardware, "LISTERS", [cards.list_devices])
    monkeypatch.setattr(hardware, "COUNTERS", [])
    monkeypatch.setattr(cards, "PCI_IDS", ())
    return tmp_path / "drm"
