import json
import os

from tests.intel import simulated
from tests.machine.trees import b580, card, tiger_lake
from tests.support import call, run
from tracekit import hardware
from tracekit.hardware.protocols import Device
from tracekit.hardware.sysfs import cards

INTEL = "Intel(R) Corporation"


def listed(*columns):
    return [tuple(row[name] for name in columns) for row in json.loads(call("devices", "--format", "json").stdout)]


def test_a_gpu_is_listed_once_however_many_apis_see_it(drm):
    b580(drm), tiger_lake(drm)
    card(drm, 2, "ast", "1A03:2000", "0000:02:00.0")
    card(drm, "0-DP-1", "xe", "8086:E20B", "0000:0a:00.0")
    sightings = [
        Device("9:00.0", name="Arc", vendor=INTEL, sources=("opencl",), runtimes=("OpenCL 25.1",)),
        Device("0000:09:00.0", name="Arc", vendor=INTEL, sources=("level-zero",), runtimes=("Level Zero 1.6",)),
        # An older runtime, which gives no address.
        Device(name="Iris Xe", vendor=INTEL, ordinal=0, sources=("opencl",)),
    ]
    hardware.LISTERS.insert(0, lambda environment: sightings)
    assert listed("index", "name", "pci_address", "integrated", "driver", "runtimes", "launches") == [
        (0, "Iris Xe", "0000:00:02.0", True, "i915", None, "OpenCL"),
        (1, "Arc", "0000:09:00.0", False, "xe", "OpenCL 25.1, Level Zero 1.6", "OpenCL, Level Zero"),
    ]
    assert listed("sensors")[0] == ("frequency_mhz, requested_frequency_mhz, busy_pct",)


def test_a_gpu_with_no_address_is_not_guessed_among_two_cards(drm):
    b580(drm), tiger_lake(drm)
    hardware.LISTERS.insert(0, lambda environment: [Device(name="Iris Xe", vendor=INTEL, sources=("opencl",))])
    assert listed("pci_address", "launches") == [("0000:00:02.0", None), ("0000:09:00.0", None), (None, "OpenCL")]


def test_a_runtime_that_is_registered_twice(drm):
    pair = [Device(name="CPU", type="cpu", ordinal=ordinal, sources=("opencl",)) for ordinal in (0, 1)]
    hardware.LISTERS.append(lambda environment: pair * 2)
    assert listed("index") == [(0,), (1,)]


def test_names_come_from_the_systems_list(drm, tmp_path, monkeypatch):
    (tmp_path / "pci.ids").write_text("1002  AMD\n# note\n\t744c  Navi 31\n1425  Chelsio\n\t7550  Storage\n")
    monkeypatch.setattr(cards, "PCI_IDS", [tmp_path / "pci.ids"])
    card(drm, 0, "amdgpu", "1002:744C", "0000:03:00.0"), card(drm, 1, "amdgpu", "1002:7550", "0000:04:00.0")
    assert listed("name") == [("AMD Navi 31",), ("AMD GPU 1002:7550",)]


def test_no_device_is_an_error(drm):
    assert "tracekit doctor" in call("devices", status=3).stderr


def test_a_selector_that_matches_nothing_lists_the_cards(drm, tmp_path):
    b580(drm), tiger_lake(drm)
    refusal = run("record", "--device", "radeon", "--", "true", cwd=tmp_path, env=os.environ, status=2).stderr
    assert "0000:00:02.0" in refusal
    assert "0000:09:00.0" in refusal


def test_level_zero_and_sysfs_describe_one_gpu(drm, tmp_path):
    tiger_lake(drm)
    printed = run("devices", "--format", "json", env=simulated.environment(tmp_path)).stdout
    (gpu,) = (row for row in json.loads(printed) if row["pci_address"] == "0000:00:02.0")
    assert (gpu["driver"], gpu["launches"]) == ("i915", "Level Zero")
    assert gpu["counters"].startswith("overview")
    assert gpu["sensors"].startswith("frequency_mhz")
