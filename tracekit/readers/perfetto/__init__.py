"""Reads Perfetto's protobuf traces through its trace_processor. formats/perfetto-input.md has the field mapping."""

from tracekit.model.part_writer import PartWriter
from tracekit.readers.source import Source


def recognises(source: Source) -> bool:
    # A trace is a run of packets in field 1. Text that starts with an empty line has no NUL or like character.
    if not source.head.startswith(b"\n") or min(source.head[:4096]) >= ord("\t"):
        return False
    from tracekit.readers.perfetto import packets

    return packets.is_trace(source.head)


def read(source: Source, part: PartWriter) -> None:
    from tracekit.readers.perfetto import foreign, ours, packets, processor

    description = packets.description(source)
    with processor.loaded(source, part) as trace:
        if description is None:
            foreign.read(trace, part)
        else:
            ours.read(source, description, trace, part)
