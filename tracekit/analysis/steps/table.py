"""The rows of `internal.found_steps`, from all of each device's work in each run, whatever the filters select."""

from collections import defaultdict
from collections.abc import Iterator

import numpy as np
import pyarrow as pa

from tracekit import progress
from tracekit.analysis.engine import sql_files
from tracekit.analysis.selection.dataset import Dataset
from tracekit.analysis.steps.launches import load_launches
from tracekit.analysis.steps.marked import StepRanges, marked_steps
from tracekit.analysis.steps.pattern import find_steps
from tracekit.analysis.steps.phases import step_rows
from tracekit.model.arrays import with_columns

# An export that was filtered lacks some of its launches, and so its steps.
_DEVICES = """
    SELECT run, device, list(DISTINCT t.id), list(DISTINCT same.part), list(DISTINCT id_scope)
    FROM internal.selected_tracks t
    JOIN internal.id_scopes USING (part) JOIN internal.id_scopes same USING (id_scope)
    WHERE device IS NOT NULL AND device NOT IN (FROM internal.partial_devices)
        AND t.id IN (SELECT track FROM internal.working_tracks)
    GROUP BY ALL ORDER BY run, device"""
_PAUSES = """
    SELECT run, list(start_ns ORDER BY start_ns), list(start_ns + duration_ns)
    FROM internal.events WHERE kind = 'pause' AND start_ns + duration_ns IS NOT NULL GROUP BY run"""
_OPERATORS = "SELECT DISTINCT part FROM stored.events WHERE kind = 'range' AND category IN ('cpu_op', 'Operator')"


def find_all_steps(dataset: Dataset) -> Iterator[pa.Table]:
    families = defaultdict(list)
    for scope, family, starts, ends in dataset.rows(sql_files.read("steps/queries", "step_ranges").query):
        families[scope].append(StepRanges(family, np.array(starts), np.array(ends)))
    pauses = {run: (np.array(starts), np.array(ends)) for run, starts, ends in dataset.rows(_PAUSES)}
    with_operators = {part for (part,) in dataset.rows(_OPERATORS)}
    devices = dataset.rows(_DEVICES)
    with progress.task("Finding steps", len(devices)) as advance:
        for run, device, tracks, parts, scopes in devices:
            offered = [ranges for scope in sorted(scopes) for ranges in families[scope]]
            launches = load_launches(dataset, tracks, parts, by_call=bool(offered) or len(tracks) > 1)
            if launches is not None:
                bounds, ranges = next(filter(None, (marked_steps(launches, own) for own in offered)), (None, None))
                if bounds is None and launches.is_kernel.any():
                    bounds = find_steps(launches, has_operators=not with_operators.isdisjoint(parts))
                if bounds is not None:
                    rows = step_rows(launches, bounds, ranges, pauses.get(run, (np.empty(0, int), np.empty(0, int))))
                    yield with_columns(rows, run=run, device=device, is_marked=ranges is not None)
            advance(1)
