"""Where a run's spool lies, and how it becomes the recording that the user named."""

import shutil
import tempfile
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from tracekit import system
from tracekit.errors import TracekitError
from tracekit.model import recording
from tracekit.model.output import STANDARD_STREAM, check_output, staged
from tracekit.model.part import Diagnostic
from tracekit.readers.spool import import_spool
from tracekit.readers.spool.records import Stretch
from tracekit.recorder import ranks
from tracekit.recorder.launchers import Rank


@dataclass(frozen=True)
class Output:
    """Under a launcher, `named` is the folder that holds each rank's recording."""

    named: Path
    force: bool
    rank: Rank | None = None

    @property
    def path(self) -> Path:
        return ranks.rank_path(self.named, self.rank.number) if self.rank else self.named

    def new_spool(self) -> Path:
        """It lies beside the output, which proves that place writable, and is easy to find if we are killed."""
        named, rank = self.named, self.rank
        if str(named) == STANDARD_STREAM or named.suffix != ".tk":
            hint = "write run.tk, and then other formats with: tracekit convert run.tk -o run.pftrace"
            raise TracekitError(f"{named}: a recording is a folder whose name ends in .tk", hint)
        try:
            if rank:
                ranks.check_folder(named, rank, self.force)
            else:
                check_output(named, self.force)
            prefix = f"{named.name}.rank-{rank.number}." if rank else f"{named.name}."
            return Path(tempfile.mkdtemp(prefix=prefix, suffix=".spool", dir=named.resolve().parent))
        except OSError as error:
            hint = "check that its folder exists, is writable and has room"
            raise TracekitError(f"{named}: cannot write: {error.strerror}", hint) from error

    def clear(self) -> None:
        """Remove an earlier run's recording."""
        check_output(self.path, self.force)
        shutil.rmtree(self.path.resolve(), ignore_errors=True)
        self._remove_earlier_ranks()

    def save(self, spool: Path) -> list[Diagnostic]:
        """Write the whole run, and remove its spool."""
        if self.rank:
            # If this fails, so does the next step, which says why.
            with suppress(OSError):
                self.named.mkdir(exist_ok=True)
        diagnostics = write_recording(spool, self.path, self.force)
        self._remove_earlier_ranks()
        shutil.rmtree(spool, ignore_errors=True)
        return diagnostics

    def _remove_earlier_ranks(self) -> None:
        if self.rank and self.force:
            ranks.remove_earlier_run(self.named, self.rank)


def write_recording(spool: Path, path: Path, force: bool, window: Stretch | None = None) -> list[Diagnostic]:
    with staged(path, force) as folder:
        folder.mkdir()
        part = import_spool(spool, path.name, recording.part_folder(folder, 0), window)
        recording.write_manifest(folder, [part])
        return recording.diagnostics(part)


def unsaved_run_error(spool: Path, cause: BaseException, status: int) -> TracekitError:
    message = cause.message if isinstance(cause, TracekitError) else "interrupted while writing the recording"
    hint = f"the run is kept; finish it with: tracekit convert {system.quote(str(spool))} -o OTHER.tk"
    error = TracekitError(message, hint)
    # Our failure must not hide the program's.
    error.exit_status = status or error.exit_status
    return error
