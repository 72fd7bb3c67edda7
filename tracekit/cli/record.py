import shlex
from collections.abc import Sequence
from typing import Annotated

import typer

from tracekit.cli import messages, options
from tracekit.model.part import Diagnostic


def record(
    command: Annotated[
        list[str] | None, typer.Argument(metavar="COMMAND", help="The program and its arguments.")
    ] = None,
    output: Annotated[str, typer.Option("-o", "--output", metavar="OUT", help="The recording to write.")] = "run.tk",
    interval: Annotated[
        str, typer.Option(metavar="TIME", help="Sample this often, or as often as each source allows.")
    ] = "1ms",
    force: options.Force = False,
) -> None:
    """Run an unmodified program, record its GPU work, and exit with its status.

    \b
    Examples:
      tracekit record -- python app.py
      tracekit record -o blur.tk --force -- ./blur photo.png
    """
    from tracekit.api.record import record

    recorded = record(command or [], output, interval=interval, force=force)
    explain(recorded.diagnostics)
    messages.say("recorded", f"{output}; next: tracekit report kernels {shlex.quote(output)}")
    raise typer.Exit(recorded.exit_status)


def explain(diagnostics: Sequence[Diagnostic]) -> None:
    """Say how the run was recorded, and what it lacks."""
    for diagnostic in diagnostics:
        if diagnostic.severity == "info":
            messages.say("note", diagnostic.message)
    messages.warn(diagnostics)
