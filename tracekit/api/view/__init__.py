"""`tracekit.view`: inputs as a Perfetto trace, served to the Perfetto UI for as long as the caller wants."""

import re
import tempfile
import threading
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Unpack
from urllib.parse import urlsplit

from tracekit.analysis.engine.query_errors import query_errors
from tracekit.api.options import FilterArguments
from tracekit.api.trace import Trace
from tracekit.api.view import size
from tracekit.api.view.opening import TypicalStep, typical_step
from tracekit.api.view.server import TraceServer, listen
from tracekit.errors import TracekitError
from tracekit.model.output import StrPath
from tracekit.model.part import Diagnostic
from tracekit.readers.inputs.patterns import paths
from tracekit.writers import perfetto

HOSTED_UI = "https://ui.perfetto.dev/"


@dataclass(frozen=True)
class Viewing:
    address: str  # to open in a browser
    port: int
    diagnostics: list[Diagnostic]
    step: TypicalStep | None  # what the UI opens on, if not the whole trace


@contextmanager
def view(
    inputs: StrPath | Iterable[StrPath],
    *,
    ui: StrPath | None = None,
    port: int | None = None,
    force: bool = False,
    **filters: Unpack[FilterArguments],
) -> Iterator[Viewing]:
    """Serve the inputs until the block ends. `ui` is a folder or a URL. `force` serves a trace of any size."""
    if not (given := paths([inputs])):
        raise TracekitError("there are no inputs", "name a recording, a folder or a trace")
    chosen = _find_ui(HOSTED_UI if ui is None else str(ui))
    with tempfile.TemporaryDirectory(prefix="tracekit-") as folder:
        file = Path(folder, _file_name(given))
        # A port that cannot be had is found out before the export.
        with listen(file, chosen, port) as server:
            diagnostics, step = _export(given, filters, server, force)
            threading.Thread(target=server.serve_forever, kwargs={"poll_interval": 0.1}, daemon=True).start()
            try:
                yield Viewing(server.address, server.port, diagnostics, step)
            finally:
                server.shutdown()


def _find_ui(given: str) -> Path | str:
    if re.fullmatch(r"(?i)https?://(\[[0-9a-f:]+\]|[\w.-]+)(:[0-9]{1,5})?([/?#]\S*)?", given, re.ASCII):
        url = urlsplit(given)
        # As a browser spells it in the Origin header.
        host = url.netloc.lower().removesuffix(":443" if url.scheme == "https" else ":80")
        return url._replace(netloc=host, path=url.path or "/", fragment="").geturl()
    folder = Path(given).parent if Path(given).name == "index.html" else Path(given)
    if not (folder / "index.html").is_file():
        hint = "give the folder of the Perfetto UI's index.html, or its address, starting with http:// or https://"
        raise TracekitError(f"--ui {given}: no Perfetto UI is there", hint)
    return folder.resolve()


def _file_name(inputs: Sequence[StrPath]) -> str:
    """The UI shows it as the trace's title, without decoding it."""
    first = Path(inputs[0]).name.partition(".")[0]
    return (re.sub(r"[^A-Za-z0-9_-]+", "_", first).strip("_-")[:80] or "trace") + ".pftrace"


def _export(
    inputs: Sequence[StrPath], filters: FilterArguments, server: TraceServer, force: bool
) -> tuple[list[Diagnostic], TypicalStep | None]:
    with Trace(*inputs, **filters) as trace, query_errors():
        if not force:
            size.check(trace)
        with server.trace.open("wb") as out:
            shift_ns = perfetto.write(trace._database, out)
        if not force:
            size.check(trace, server.trace.stat().st_size)
        if step := typical_step(trace._database):
            server.open_on(step.shown_from_ns - shift_ns, step.shown_to_ns - shift_ns)
        return trace.diagnostics, step
