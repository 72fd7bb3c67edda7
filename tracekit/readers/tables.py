"""Plain tables of launches or samples. See formats/tables.md."""

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from tracekit.model.part_writer import PartWriter
from tracekit.model.vocabulary import write_samples
from tracekit.readers.source import Source


def recognises(source: Source) -> bool:
    return b"start_ns" in source.head.partition(b"\n")[0]


def read(source: Source, part: PartWriter) -> None:
    with source.open() as content:
        rows = pyarrow.csv.read_csv(content)
    part.add("devices", id=0, index=0)
    start, end = rows["start_ns"], rows["end_ns"]
    if "name" not in rows.column_names:
        counters = {name: rows[name] for name in rows.column_names if name not in ("start_ns", "end_ns", "device")}
        write_samples(part, start, end, counters, device=0)
        return
    queue = rows["queue"] if "queue" in rows.column_names else pa.repeat(0, len(rows))
    queues = pc.unique(queue)
    for track, number in enumerate(queues.to_pylist()):
        part.add("tracks", id=track, kind="queue", device=0, queue=number)
    events = {"name": rows["name"], "start_ns": start, "duration_ns": pc.subtract(end, start)}
    events["kind"] = rows["kind"] if "kind" in rows.column_names else pa.repeat("kernel", len(rows))
    events["track"] = pc.index_in(queue, queues)
    for shape in {"grid", "block"}.intersection(rows.column_names):
        sizes = pc.extract_regex(rows[shape], r"(?P<x>\d+)x(?P<y>\d+)x(?P<z>\d+)")
        events |= {f"{shape}_{axis}": pc.struct_field(sizes, axis) for axis in "xyz"}
    part.write("events", pa.table(events))
