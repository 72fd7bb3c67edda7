"""The folder in which each rank of a job writes its own recording. No rank waits for another."""

import re
import shutil
from pathlib import Path

from tracekit.errors import TracekitError
from tracekit.model import recording
from tracekit.model.output import check_output
from tracekit.recorder.launchers import Rank

_OURS = re.compile(r"rank-\d+\.tk|part-\d+|manifest\.json|\..*")


def rank_path(folder: Path, number: int) -> Path:
    return folder / f"rank-{number}.tk"


def check_folder(folder: Path, rank: Rank, force: bool) -> None:
    """Refuse an earlier run's output, which the quicker ranks of this run must not be taken for."""
    if not folder.exists():
        return
    if not folder.is_dir() or not all(_OURS.fullmatch(child.name) for child in folder.iterdir()):
        raise TracekitError(f"{folder}: something that is not a recording is in the way", "choose another output")
    if not force and (recording.is_recording(folder) or _of_another_size(rank_path(folder, 0), rank)):
        raise TracekitError(f"{folder}: already exists", "choose another output, or replace it with --force")
    check_output(rank_path(folder, rank.number), force)


def remove_earlier_run(folder: Path, rank: Rank) -> None:
    """Remove what no rank of this run will replace. Several ranks may do so at once."""
    if recording.is_recording(folder):
        for part in folder.glob("part-*"):
            shutil.rmtree(part, ignore_errors=True)
        (folder / recording.MANIFEST).unlink(missing_ok=True)
    if rank.number == 0 and rank.size:
        for path in folder.glob("rank-*.tk"):
            if _OURS.fullmatch(path.name) and int(path.stem.removeprefix("rank-")) >= rank.size:
                shutil.rmtree(path, ignore_errors=True)


def _of_another_size(path: Path, rank: Rank) -> bool:
    return recording.is_recording(path) and recording.open_recording(path)[0].info.metadata.get("ranks") != rank.size
