"""Writes a Perfetto trace of TrackEvent packets. formats/perfetto.md describes it.

Field numbers are those of Perfetto's perfetto_trace.proto.
"""

import json
from collections.abc import Iterator
from itertools import chain
from typing import BinaryIO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tracekit import progress
from tracekit.analysis.database import Database
from tracekit.analysis.runs import run_of_part
from tracekit.analysis.sql import literal
from tracekit.model.schema import EVENT_KINDS
from tracekit.writers.protobuf import Pieces, encode, fixed64, integer, message, repeated, text, where
from tracekit.writers.timeline.intervals import Integers
from tracekit.writers.timeline.layout import Group, Row
from tracekit.writers.timeline.timeline import Timeline, arranged


class _Packet:
    CLOCK_SNAPSHOT, TIMESTAMP, SEQUENCE, EVENT, INTERNED, FLAGS, TRACK = 6, 8, 10, 11, 12, 13, 60
    IGNORED = 900  # for_testing, which every version skips
    STATE_CLEARED, NEEDS_STATE = 1, 2


class _Track:
    UUID, NAME, PROCESS, THREAD, PARENT, COUNTER, ORDERING, RANK, DESCRIPTION = 1, 2, 3, 4, 5, 8, 11, 12, 14
    EXPLICIT = 3


class _Event:
    CATEGORY_ID, ANNOTATION, TYPE, NAME_ID, TRACK, VALUE, FLOW = 3, 4, 9, 10, 11, 44, 47
    BEGIN, END, INSTANT, COUNTER = 1, 2, 3, 4


class _Annotation:
    NAME_ID, INTEGER, JSON = 1, 4, 9
    # The last four let tracekit read back what Perfetto's own model lacks.
    NAMES = ("args", "tracekit", "tracekit_lane", "tracekit_kind", "tracekit_correlation", "length_ns")


class _Interned:
    CATEGORIES, NAMES, ANNOTATION_NAMES = 1, 2, 3


_REALTIME, _BOOTTIME = 1, 6
_UNITS = {"ns": 1, "count": 2, "bytes": 3}

_VERSION = 1
_DEVICE_KEYS = ("device", "index", "name", "vendor", "type", "pci_address", "uuid")
_OWNER_KEYS = ("pid", "device", "rank", "host")
_TRACK_KEYS = ("kind", "name", "process_name", "tid", "queue", *_OWNER_KEYS)
_COUNTER_KEYS = ("counter", "unit", "kind", "source_name", "numerator", "denominator", *_OWNER_KEYS)


def write(database: Database, out: BinaryIO) -> None:
    with arranged(database) as timeline, progress.task("Writing the Perfetto trace", timeline.records) as advance:
        # Lanes are tracks 1 to `lanes`, and counters follow.
        lanes = sum(len(group.lanes) for group in timeline.groups)
        at = f"at_ns - ({timeline.shift_ns}) AS at_ns"
        out.write(encode(_clocks(timeline)))
        out.write(encode(_description(timeline, lanes)))
        out.writelines(map(encode, _tracks(timeline.groups, lanes)))

        # An end must come before a begin at the same time. With all the ends first, nothing has to be sorted.
        ends = f"SELECT lane, at_ns + length_ns AS at_ns FROM ({timeline.events}) WHERE length_ns > 0"
        for batch in timeline.select(f"lane, {at}", ends):
            out.write(encode(_event(batch["at_ns"].to_numpy(), batch["lane"].to_numpy(), _Event.END)))

        arrows = _Arrows(timeline)
        columns = f"id, lane, {at}, coalesce(length_ns > 0, false) AS lasts, name, category, arguments, details"
        for batch in timeline.in_nesting_order(f"{columns}, {_identity(database)}", arrows.simultaneous):
            out.write(encode(_dictionaries(names := _labels(batch))))
            out.write(encode(_begins(batch, names, arrows)))
            advance(len(batch))

        out.write(encode(_dictionaries((pa.array([], pa.string()).dictionary_encode(),) * 2)))
        for batch in timeline.points(f"series + {lanes} AS track, {at}, value, length_ns"):
            fields = fixed64(_Event.VALUE, batch["value"].to_numpy()), _number("length_ns", batch["length_ns"])
            at_ns, track = batch["at_ns"].to_numpy(), batch["track"].to_numpy()
            out.write(encode(_event(at_ns, track, _Event.COUNTER, *fields, named=True)))
            advance(len(batch) - batch["length_ns"].null_count)


def _identity(database: Database) -> str:
    # Parts number their correlations alike, and the reader will see one part.
    parts, run = len(database.parts), run_of_part(database.parts)
    correlation = f"((correlation::HUGEINT * {parts} + {run}) % {2**63 - 1})::BIGINT" if parts > 1 else "correlation"
    kind = f"list_position({literal(list(EVENT_KINDS))}, kind) - 1"
    return f"{kind} AS kind_number, {correlation} & {2**63 - 1} AS own_correlation"


def _description(timeline: Timeline, lanes: int) -> Pieces:
    """What the tracks stand for, for tracekit to read back."""
    groups, origin_ns = timeline.groups, timeline.database.origin_ns
    tracks: dict[int, Row] = {}
    for lane in (lane for group in groups for lane in group.lanes):
        tracks.setdefault(lane.track["id"], _pick(lane.track, _TRACK_KEYS) | {"lanes": []})["lanes"].append(lane.number)
    series = [each for group in groups for each in group.series]
    samples = sum(each.source["records"] for each in series)
    stated = {
        "version": _VERSION,
        "origin_ns": origin_ns,
        "shift_ns": timeline.shift_ns,
        "events": timeline.records - samples,
        "samples": samples,
        "devices": [_pick(group.device, _DEVICE_KEYS) for group in groups if group.device],
        "tracks": list(tracks.values()),
        "counters": [{"uuid": lanes + each.number, **_pick(each.source, _COUNTER_KEYS)} for each in series],
    }
    return _packet(message(_Packet.IGNORED, text(1, json.dumps({"tracekit": stated}, separators=(",", ":")))))


def _pick(row: Row, keys: tuple[str, ...]) -> Row:
    return {key: row.get(key) for key in keys}


def _packet(*fields: Pieces) -> Pieces:
    return message(1, integer(_Packet.SEQUENCE, 1), *fields)


def _event(at_ns: Integers, track: Integers, kind: int | Integers, *fields: Pieces, named: bool = False) -> Pieces:
    return _packet(
        integer(_Packet.TIMESTAMP, at_ns),
        integer(_Packet.FLAGS, _Packet.NEEDS_STATE if named else None),
        message(_Packet.EVENT, integer(_Event.TYPE, kind), integer(_Event.TRACK, track), *fields),
    )


def _clocks(timeline: Timeline) -> Pieces:
    """Lets the UI show times of day."""
    origin_ns = timeline.database.origin_ns
    if origin_ns is None or origin_ns + timeline.shift_ns <= 0:
        return _packet(integer(_Packet.FLAGS, _Packet.STATE_CLEARED))  # even an empty trace needs a packet
    readings = {_BOOTTIME: 0, _REALTIME: origin_ns + timeline.shift_ns}
    clocks = (message(1, integer(1, clock), integer(2, ns)) for clock, ns in readings.items())
    return _packet(message(_Packet.CLOCK_SNAPSHOT, *clocks))


def _tracks(groups: list[Group], lanes: int) -> Iterator[Pieces]:
    def track(uuid: int, *fields: Pieces) -> Pieces:
        return _packet(message(_Packet.TRACK, integer(_Track.UUID, uuid), *fields))

    def child(uuid: int, name: str, parent: int, rank: int, *fields: Pieces) -> Pieces:
        return track(uuid, text(_Track.NAME, name), integer(_Track.PARENT, parent), integer(_Track.RANK, rank), *fields)

    ordered = integer(_Track.ORDERING, _Track.EXPLICIT)
    devices = lanes + sum(len(group.series) for group in groups) + 1
    if any(group.device for group in groups):
        # Perfetto keeps an explicit order only under a plain track.
        yield track(devices, text(_Track.NAME, "Devices"), ordered)
    for uuid, group in enumerate(groups, devices + 1):
        if group.device:
            yield child(uuid, group.name, devices, uuid, ordered)
        else:
            yield track(uuid, message(_Track.PROCESS, integer(1, group.pid), text(6, group.name)))
        for lane in group.lanes:
            first = lane.number - lane.depth
            if group.device or lane.track["kind"] != "thread":
                yield child(lane.number, lane.name, uuid, first)
            elif lane.depth:
                yield child(lane.number, lane.own_name, first, first)
            else:
                thread = message(_Track.THREAD, integer(1, group.pid), integer(2, lane.tid), text(5, lane.name))
                yield track(lane.number, thread)
        for series in group.series:
            unit = series.source["unit"] or None
            counter = message(_Track.COUNTER, integer(3, _UNITS[unit]) if unit in _UNITS else text(6, unit))
            description = text(_Track.DESCRIPTION, series.source["description"])
            yield child(lanes + series.number, series.name, uuid, lanes + series.number, counter, description)


def _labels(batch: pa.RecordBatch) -> tuple[pa.DictionaryArray, pa.DictionaryArray]:
    return batch["name"].dictionary_encode(), batch["category"].dictionary_encode()


def _dictionaries(labels: tuple[pa.DictionaryArray, pa.DictionaryArray]) -> Pieces:
    """Each batch interns its own names, so that none are kept from one batch to the next."""
    tables = {
        _Interned.NAMES: labels[0].dictionary,
        _Interned.CATEGORIES: labels[1].dictionary,
        _Interned.ANNOTATION_NAMES: pa.array(_Annotation.NAMES),
    }
    entries = [
        bytes(encode(message(field, integer(1, np.arange(1, len(words) + 1)), text(2, words))))
        for field, words in tables.items()
        if len(words)
    ]
    return _packet(integer(_Packet.FLAGS, _Packet.STATE_CLEARED), message(_Packet.INTERNED, entries))


def _label_ids(labels: tuple[pa.DictionaryArray, pa.DictionaryArray]) -> Pieces:
    pieces = []
    for field, column in zip((_Event.NAME_ID, _Event.CATEGORY_ID), labels, strict=True):
        ids = column.indices.fill_null(-1).to_numpy() + 1
        pieces += where(ids > 0, integer(field, ids))
    return pieces


class _Arrows:
    """An id for each arrow, held by both its ends. One id on many kernels would chain them."""

    def __init__(self, timeline: Timeline) -> None:
        ends, simultaneous = [np.empty((0, 2), np.int64)], [np.empty(0, np.int64)]
        columns = "from_id, to_id, from_ns = to_ns"
        for batch in chain(timeline.launches(columns), timeline.flows(columns)):
            source, target, same = (column.to_numpy(zero_copy_only=False) for column in batch.columns)
            ends.append(np.column_stack([source, target])[source != target])
            simultaneous.append(target[same])
        self.simultaneous = np.concatenate(simultaneous)
        events = np.concatenate(ends).ravel()
        order = np.argsort(events)
        self._events, self._arrows = events[order], order // 2 + 1

    def of(self, events: Integers) -> Pieces:
        if not len(self._events):
            return []
        first = np.searchsorted(self._events, events)
        counts = np.searchsorted(self._events, events, "right") - first
        bounds = np.append(0, np.cumsum(counts))
        chosen = np.repeat(first - bounds[:-1], counts) + np.arange(bounds[-1])
        return repeated(fixed64(_Event.FLOW, self._arrows[chosen]), bounds)


def _begins(batch: pa.RecordBatch, labels: tuple[pa.DictionaryArray, pa.DictionaryArray], arrows: _Arrows) -> Pieces:
    return _event(
        batch["at_ns"].to_numpy(),
        batch["lane"].to_numpy(),
        np.where(batch["lasts"].to_numpy(zero_copy_only=False), _Event.BEGIN, _Event.INSTANT),
        _label_ids(labels),
        arrows.of(batch["id"].to_numpy()),
        _annotation("tracekit", batch["details"]),
        _annotation("args", batch["arguments"]),
        _number("tracekit_lane", batch["lane"]),
        _number("tracekit_kind", batch["kind_number"]),
        _number("tracekit_correlation", batch["own_correlation"]),
        named=True,
    )


def _number(name: str, numbers: pa.Array) -> Pieces:
    if numbers.null_count == len(numbers):
        return []
    value = integer(_Annotation.INTEGER, numbers.fill_null(0).to_numpy().astype(np.int64).clip(min=0))
    annotation = message(_Event.ANNOTATION, integer(_Annotation.NAME_ID, _Annotation.NAMES.index(name) + 1), value)
    return where(pc.is_valid(numbers).to_numpy(zero_copy_only=False), annotation)


def _annotation(name: str, objects: pa.Array) -> Pieces:
    """Perfetto makes an argument of each key in the JSON, so it passes through unparsed."""
    if objects.null_count == len(objects):
        return []
    fields = integer(_Annotation.NAME_ID, _Annotation.NAMES.index(name) + 1), text(_Annotation.JSON, objects)
    return where(pc.is_valid(objects).to_numpy(zero_copy_only=False), message(_Event.ANNOTATION, *fields))
