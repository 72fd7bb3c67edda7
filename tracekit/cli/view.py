import getpass
import socket
import time
from contextlib import suppress
from typing import Annotated

import typer

import tracekit
from tracekit import system
from tracekit.cli import messages, options
from tracekit.cli.selection import Selection, selecting


@selecting
def view(
    inputs: options.Inputs,
    ui: Annotated[
        str | None,
        typer.Option("--ui", metavar="FOLDER|URL", help="A copy of the Perfetto UI, in place of ui.perfetto.dev."),
    ] = None,
    port: Annotated[
        int | None,
        typer.Option(
            metavar="N", min=0, max=65535, help="The port to serve on. By default 9001, or else any free one."
        ),
    ] = None,
    browser: Annotated[bool, typer.Option(help="Start a browser, or only print the address.")] = True,
    *,
    selection: Selection,
    force: Annotated[bool, typer.Option("--force", help="Serve a trace that looks too large for a browser.")] = False,
) -> None:
    """Open the inputs in the Perfetto UI, which reads them from this machine until you press Ctrl-C.

    \b
    Examples:
      tracekit view run.tk
      tracekit view rank-*.json.gz --rank 0 --start 2s --end 3s
    """
    from tracekit.model.quantities import format_duration

    with tracekit.view(inputs, ui=ui, port=port, force=force, **selection) as viewing, suppress(KeyboardInterrupt):
        messages.warn(viewing.diagnostics)
        if step := viewing.step:
            shown = f"step {step.number}, a typical steady step of {format_duration(step.duration_ns)}"
            messages.say("note", f"the timeline opens on {shown}; hold the S key to zoom out")
        messages.say("serving", "open this address in a browser; Ctrl-C stops")
        print(viewing.address, flush=True)
        if not (browser and _open(viewing.address)):
            forward = f"ssh -N -L {viewing.port}:127.0.0.1:{viewing.port} {_login()}"
            messages.say("hint", f"if your browser is on another machine, first run there: {forward}")
        while True:
            time.sleep(3600)  # On Windows, Ctrl-C ends a sleep and no other wait.


def _open(address: str) -> bool:
    import webbrowser

    # With no display, webbrowser would start a text browser, which cannot run the UI.
    return system.has_display() and webbrowser.open_new_tab(address)


def _login() -> str:
    with suppress(ImportError, KeyError, OSError):  # a container's user may have no name
        return f"{getpass.getuser()}@{socket.gethostname()}"
    return socket.gethostname()
