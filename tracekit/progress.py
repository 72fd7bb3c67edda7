"""Long work says how far it has come. Nothing is shown unless the caller installs a display."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar

Advance = Callable[[int], None]
Display = Callable[[str, int | None], AbstractContextManager[Advance]]


@contextmanager
def _silent(description: str, total: int | None) -> Iterator[Advance]:
    yield lambda amount: None


display: ContextVar[Display] = ContextVar("display", default=_silent)


def task(description: str, total: int | None = None) -> AbstractContextManager[Advance]:
    """Give a function to call, from any thread, with each amount of `total` that is done."""
    return display.get()(description, total)
