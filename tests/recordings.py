"""Recordings that are small enough to check by eye."""

import pyarrow as pa

from tracekit.model import recording, vocabulary
from tracekit.model.part import PartInfo
from tracekit.model.part_writer import PartWriter
from tracekit.model.schema import TABLES

HOST = 100


def event(kind, name, start, duration, track=None, **more):
    """Device work lies on track 0, and the rest on the host's, unless `track` says otherwise."""
    track = (0 if kind in ("kernel", "copy", "fill") else HOST) if track is None else track
    return {"kind": kind, "name": name, "start_ns": start, "duration_ns": duration, "track": track, **more}


def kernel(name, start, duration, **more):
    return event("kernel", name, start, duration, **more)


def make(path, events=(), samples=(), figures=(), devices=({},), diagnostics=(), tables=None, **info):
    """Track N is queue N % 10 of device N // 10. `samples` has (device, starts, ends, columns)."""
    path.mkdir()
    with PartWriter(path / "part-0", PartInfo(path.stem, **info)) as part:
        for number, facts in enumerate(devices):
            part.add("devices", **{"id": number, "index": number, **facts})
        for track in sorted({row["track"] for row in events} - {None}):
            if track >= HOST:
                part.add("tracks", id=track, kind="thread", pid=1, tid=track - HOST + 1)
            else:
                part.add("tracks", id=track, kind="queue", device=track // 10, queue=track % 10)
        part.write("events", pa.Table.from_pylist(list(events), TABLES["events"]).drop_columns("id"))
        for device, starts, ends, columns in samples:
            vocabulary.write_samples(part, starts, ends, columns, device=device)
        for table, rows in (tables or {}).items():
            for row in rows:
                part.add(table, **row)
        for row in diagnostics:
            part.diagnose(**row)
        for row in figures:
            part.add("figures", **{"kind": "kernel", "device": 0, **row})
        for name in {row.get("counter") for row in figures} - {None}:
            part.add("counters", **vars(vocabulary.describe(name)))
    recording.write_manifest(path, [part.part])
    return path


def make_sampled(path, events, counters, samples, device, file="app.cu", **facts):
    """`counters` and PC `samples` are by kernel. A sample is (reason, operation, line, count).

    `facts` are further columns of every instruction.
    """
    figures = [
        {"id": number, "name": name, "calls": 1, "counter": counter, "value": value}
        for number, (name, own) in enumerate(counters.items())
        for counter, value in own.items()
    ]
    tables = {"instructions": [], "stall_samples": []}
    for id, (name, (reason, operation, line, count)) in enumerate((n, row) for n in samples for row in samples[n]):
        place = facts | ({"file": file, "line": line} if line else {})
        tables["instructions"].append({"id": id, "name": name, "address": 16 * id, "operation": operation, **place})
        counts = {"samples": count, "stalled_samples": 0 if reason == "active" else count}
        tables["stall_samples"].append({"instruction": id, "device": 0, "reason": reason, **counts})
    return make(path, events, figures=figures, devices=[device], tables=tables)
