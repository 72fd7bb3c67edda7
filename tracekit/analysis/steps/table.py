"""The rows of `internal.found_steps`, from all of each device's work in each run, whatever the filters select."""

from collections import defaultdict
from collections.abc import Iterator

import numpy as np
import pyarrow as pa

from tracekit import progress
from tracekit.analysis.engine import sql_files
from tracekit.analysis.selection.dataset import Dataset
from tracekit.analysis.steps.launches import Device, load_launches
from tracekit.analysis.steps.marked import StepRanges, marked_steps
from tracekit.analysis.steps.pattern import find_steps
from tracekit.analysis.steps.phases import step_rows
from tracekit.model.arrays import with_columns

# An export that was filtered lacks some of its launches, and so its steps.
_DEVICES = """
    SELECT run, device, list(track ORDER BY track), list(id_scope ORDER BY track), sum(launches)
    FROM internal.selected_tracks t JOIN internal.working_tracks ON track = t.id JOIN internal.id_scopes USING (part)
    WHERE device IS NOT NULL AND device NOT IN (FROM internal.partial_devices)
    GROUP BY ALL ORDER BY run, device"""
_PAUSES = """
    SELECT run, list(start_ns ORDER BY start_ns), list(start_ns + duration_ns)
    FROM internal.events WHERE kind = 'pause' AND start_ns + duration_ns IS NOT NULL GROUP BY run"""
_OPERATORS = """
    SELECT DISTINCT id_scope FROM stored.events JOIN internal.id_scopes USING (part)
    WHERE kind = 'range' AND category IN ('cpu_op', 'Operator')"""


def find_all_steps(dataset: Dataset) -> Iterator[pa.Table]:
    families = defaultdict(list)
    for scope, family, starts, ends in dataset.rows(sql_files.read("steps/queries", "step_ranges").query):
        families[scope].append(StepRanges(family, np.array(starts), np.array(ends)))
    pauses = {run: (np.array(starts), np.array(ends)) for run, starts, ends in dataset.rows(_PAUSES)}
    with_operators = {scope for (scope,) in dataset.rows(_OPERATORS)}
    devices = []
    for run, number, tracks, scopes, count in dataset.rows(_DEVICES):
        by_call = len(tracks) > 1 or any(families[scope] for scope in scopes)
        devices.append(Device(run, number, tracks, scopes, count, by_call))
    with progress.task("Finding steps", len(devices)) as advance:
        for device, launches in load_launches(dataset, devices):
            offered = [ranges for scope in sorted(set(device.scopes)) for ranges in families[scope]]
            bounds, ranges = next(filter(None, (marked_steps(launches, own) for own in offered)), (None, None))
            if bounds is None and launches.is_kernel.any():
                bounds = find_steps(launches, has_operators=not with_operators.isdisjoint(device.scopes))
            if bounds is not None:
                rows = step_rows(launches, bounds, ranges, pauses.get(device.run, (np.empty(0, int), np.empty(0, int))))
                yield with_columns(rows, run=device.run, device=device.number, is_marked=ranges is not None)
            # The next device's launches need the room.
            del launches
            advance(1)
