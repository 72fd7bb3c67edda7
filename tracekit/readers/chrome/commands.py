"""What the traces of Intel's tools share: commands whose names hold their facts, and a launch in three stages."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tracekit.native.scanner import NO_VALUE, Field, Type
from tracekit.readers import intel_commands
from tracekit.readers.chrome.arrays import Integers, Mask
from tracekit.readers.chrome.batch import NAME, PID, Batch
from tracekit.readers.chrome.meaning import DIRECTIONS, KIND, Meaning, Side
from tracekit.readers.intel_commands import Triple

COMMAND_ID = Field("id", Type.LABEL, in_args=True)
API_CALL = r"^(cl|ze[stx]?)[A-Z]\w*(\( .* \))?$"
STAGE = r" \((Queued|Appended|Submitted|Execution|Executed)\)$"
_WAITS = {"queued_ns": r" \((Queued|Appended)\)$", "submitted_ns": r" \(Submitted\)$"}
# A batch can end between the stages of a command, one for each thread that is writing.
_KEPT_WAITS = 1024


def marked_processes(batch: Batch, marker: str) -> set[str]:
    """The pids of the metadata events that have such a name."""
    if not (metadata := batch.phase("M")).any():
        return set()
    rows = np.flatnonzero(metadata & batch.labels(NAME).matches(marker))
    return set(batch.labels(PID).text(rows).drop_null().unique().to_pylist())


def describe(batch: Batch, meaning: Meaning, work: Mask, opencl: Mask, level_zero: Mask) -> None:
    """Make these rows device commands. The runtime decides whether a size counts work-items or work-groups."""
    names = batch.labels(NAME)
    commands = [intel_commands.parse(text) for text in pc.replace_substring_regex(names.texts, STAGE, "").to_pylist()]
    meaning.side[work] = Side.DEVICE
    meaning.name = meaning.name.replaced(work, names, pa.array([command.name for command in commands], pa.string()))
    meaning.kind[work] = names.spread([KIND[command.kind] for command in commands], KIND["other"])[work]
    directions = [DIRECTIONS.index(command.direction) if command.direction else -1 for command in commands]
    meaning.direction[work] = names.spread(directions, -1)[work]
    for column in ("bytes", "registers", "local_memory_bytes", "private_memory_bytes"):
        meaning.set(column, work, names.spread([getattr(each, column) or NO_VALUE for each in commands], NO_VALUE))

    def spread(triples: list[Triple | None]) -> Integers:
        unknown = (NO_VALUE,) * 3
        return np.array([triple or unknown for triple in (*triples, None)], np.int64)[names.codes]

    meaning.set_shape("block", work, spread([command.block for command in commands]))
    meaning.set_shape("grid", work & level_zero, spread([command.extent for command in commands]))
    groups = [intel_commands.work_groups(command.extent, command.block) for command in commands]
    meaning.set_shape("grid", work & opencl, spread(groups))


class Stages:
    """Folds a command's two waits into the event of its execution, which follows them and has the same id."""

    def __init__(self) -> None:
        self._earlier = dict.fromkeys(_WAITS, (pa.array([], pa.string()), np.empty(0, np.int64)))

    def fold(self, batch: Batch, meaning: Meaning, work: Mask) -> Mask:
        """Gives the rows that are stages."""
        names = batch.labels(NAME)
        if not (staged := work & names.matches(STAGE)).any():
            return staged
        rows = np.flatnonzero(staged)
        keys = pc.binary_join_element_wise(batch.labels(PID).text(rows), batch.labels(COMMAND_ID).text(rows), "\0")
        for column, pattern in _WAITS.items():
            wait = names.matches(pattern)[rows]
            meaning.dropped[rows[wait]] = True
            earlier_keys, earlier_starts = self._earlier[column]
            known = pa.concat_arrays([earlier_keys, keys.filter(wait)])
            starts = np.concatenate([earlier_starts, batch.start[rows[wait]]])
            self._earlier[column] = known[-_KEPT_WAITS:], starts[-_KEPT_WAITS:]
            places = pc.index_in(keys, known, skip_nulls=True).fill_null(-1).to_numpy()
            times = np.full(batch.rows, NO_VALUE)
            times[rows] = np.append(starts, NO_VALUE)[places]
            meaning.set(column, staged, times)
        return staged
