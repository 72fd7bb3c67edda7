"""The devices and tracks of a spool's part, which all of its processes share."""

from collections import Counter
from typing import Any

from tracekit.model.devices import pci_address
from tracekit.model.part_writer import PartWriter

_ADDRESSES = ("pci_address", "uuid")


class Places:
    def __init__(self, part: PartWriter) -> None:
        self._part = part
        self._devices: list[dict[str, Any]] = []
        self._tracks: list[dict[str, Any]] = []
        self._threads: dict[tuple[int, int], int] = {}
        self._queues: Counter[int] = Counter()
        self.process_names: dict[int, str] = {}

    def device(self, **facts: Any) -> int:
        """The id of a device. What was first said of it stands, and later sightings fill the gaps."""
        facts["pci_address"] = pci_address(facts.get("pci_address") or "")
        facts["uuid"] = (facts.get("uuid") or "").lower().removeprefix("gpu-")
        facts = {name: value for name, value in facts.items() if value not in (None, "")}
        for number, known in enumerate(self._devices):
            if _same_device(known, facts):
                self._devices[number] = facts | known
                return number
        self._devices.append(facts)
        return len(self._devices) - 1

    def thread(self, pid: int, tid: int, name: str | None = None) -> int:
        if (pid, tid) not in self._threads:
            self._threads[pid, tid] = self._track(kind="thread", pid=pid, tid=tid, name=name)
        return self._threads[pid, tid]

    def queue(self, pid: int, device: int) -> int:
        """The track of a new queue. A device's queues are numbered across processes."""
        self._queues[device] += 1
        return self._track(kind="queue", pid=pid, device=device, queue=self._queues[device] - 1)

    def finish(self) -> None:
        for pid in sorted(self.process_names.keys() - {track["pid"] for track in self._tracks}):
            self._track(kind="process", pid=pid)
        for number, track in enumerate(self._tracks):
            self._part.add("tracks", id=number, process_name=self.process_names.get(track["pid"]), **track)
        for number, device in enumerate(self._devices):
            self._part.add("devices", id=number, **device)

    def _track(self, **track: Any) -> int:
        self._tracks.append(track)
        return len(self._tracks) - 1


def _same_device(one: dict[str, Any], other: dict[str, Any]) -> bool:
    for address in _ADDRESSES:
        if address in one and address in other:
            return bool(one[address] == other[address])
    return one == other
