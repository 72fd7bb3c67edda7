"""The `tracekit` command: a thin module per verb, and the one place where errors become text and a status."""

import gc
import io
import os
import signal
import sys
from pathlib import Path
from typing import Annotated

import typer

from tracekit import progress, system
from tracekit.cli import (
    bars,
    completion,
    convert,
    demo,
    devices,
    diff,
    doctor,
    messages,
    monitor,
    no_pandas,
    probe,
    record,
    report,
    sql,
    view,
)
from tracekit.cli.quick_exit import QuickExit
from tracekit.errors import TracekitError

# These load no driver or collector, which would have work of its own to do at exit.
_FILE_COMMANDS = {"convert", "diff", "report", "sql"}

app = typer.Typer(
    help="Which GPU kernel is slow, and why? Start with: tracekit record -- ./app && tracekit report summary run.tk",
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 120},
)
app.command(context_settings={"allow_interspersed_args": False})(record.record)
for _command in (
    report.report,
    sql.sql,
    diff.diff,
    convert.convert,
    view.view,
    devices.devices,
    doctor.doctor,
    demo.demo,
    monitor.monitor,
):
    app.command()(_command)
app.add_typer(probe.app, name="probe")


def _print_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(f"tracekit {version('tracekit-gpu')}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[bool, typer.Option("--version", callback=_print_version, help="Print the version.")] = False,
) -> None: ...


def main() -> None:
    # Imports make many objects and no garbage. Looking for some costs a tenth of a short command.
    gc.set_threshold(200_000)
    quick_exit = QuickExit()
    # We use one BLAS thread, and the others spin as NumPy loads. A recorded program keeps the user's environment.
    if "record" not in sys.argv:
        os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    no_pandas.install()
    # Leave through the `finally` blocks, which remove temporary files and half-written outputs.
    signal.signal(signal.SIGTERM, lambda number, frame: sys.exit(128 + number))
    # Likewise when the terminal closes, unless under nohup.
    for hangup in system.HANGUP_SIGNALS:
        if signal.getsignal(hangup) is signal.SIG_DFL:
            signal.signal(hangup, signal.getsignal(signal.SIGTERM))
    # A closed input reads as empty, a closed output fails when it is written, and messages go nowhere.
    if sys.stdin is None:
        sys.stdin = Path(os.devnull).open()  # noqa: SIM115
    if sys.stdout is None:
        sys.stdout = os.fdopen(os.open(os.devnull, os.O_RDONLY), "w")
    if sys.stderr is None:
        sys.stderr = Path(os.devnull).open("w")  # noqa: SIM115
    for stream in (sys.stdout, sys.stderr):
        if system.STREAM_ENCODING and isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding=system.STREAM_ENCODING, errors=stream.errors)
    if sys.stderr.isatty():
        progress.display.set(bars.bar)
    try:
        execute(sys.argv[1:])
    except SystemExit as end:
        quick_exit.allowed = not end.code and not _FILE_COMMANDS.isdisjoint(sys.argv[1:2])
        raise


def execute(arguments: list[str]) -> None:
    """Run one command, and exit with its status."""
    try:
        if arguments and arguments[0] in completion.reports():
            hint = f"run: tracekit report {' '.join(map(system.quote, arguments))}"
            raise TracekitError(f"{arguments[0]} is a report, not a command", hint)
        app(arguments, prog_name="tracekit")
        return
    except TracekitError as error:
        failure = error
    except MemoryError:
        failure = TracekitError("out of memory", "raise this job's memory limit, or open fewer inputs at once")
    except OSError as error:
        place = f"{os.fsdecode(error.filename)}: " if error.filename else ""
        hint = "check the path, its permissions, and the room on its disk and in TMPDIR"
        failure = TracekitError(f"{place}{error.strerror or error}", hint)
    messages.error(failure)
    sys.exit(failure.exit_status)
