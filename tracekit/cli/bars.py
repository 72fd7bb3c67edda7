"""Progress bars on stderr, for work that turns out to take a while."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

from tracekit.progress import Advance
from tracekit.writers.text import printable

_QUIET_SECONDS = 0.3
# A terminal has room for one live display. Work within other work draws nothing.
_screen = threading.Lock()


@contextmanager
def bar(description: str, total: int | None) -> Iterator[Advance]:
    done, finished = 0, threading.Event()

    def advance(amount: int) -> None:
        nonlocal done
        done += amount

    def draw() -> None:
        if finished.wait(_QUIET_SECONDS) or not _screen.acquire(blocking=False):
            return
        from rich.console import Console
        from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeRemainingColumn

        columns = TextColumn("{task.description}", markup=False), BarColumn(), TaskProgressColumn()
        options = {"transient": True, "auto_refresh": False, "redirect_stdout": False, "redirect_stderr": False}
        try:
            with Progress(*columns, TimeRemainingColumn(), console=Console(stderr=True), **options) as shown:  # type: ignore[arg-type]
                task = shown.add_task(printable(description), total=total, completed=done)
                while not finished.wait(0.1):
                    shown.update(task, completed=done, refresh=True)
        finally:
            _screen.release()

    thread = threading.Thread(target=draw, daemon=True)
    thread.start()
    try:
        yield advance
    finally:
        finished.set()
        thread.join()
