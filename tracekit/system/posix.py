"""What Linux shares with macOS and the other systems."""

import errno
import fcntl
import os
import shlex
import signal
import time
from pathlib import Path
from typing import IO

WORKSHOP_MODE = 0o700
CLOSED_PIPE_ERRNO = errno.EPIPE
STREAM_ENCODING: str | None = None
SHELL_EXPANDS = True
REUSES_ADDRESS = True
HANGUP_SIGNALS = (signal.SIGHUP,)

quote = shlex.quote
# The host's clock, which the collectors read too.
now_ns = time.monotonic_ns


def cache_folder() -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache"))  # noqa: PTH111, as Path's raises


def link_or_copy(file: Path, link: Path) -> None:
    link.symlink_to(file.resolve())


def try_lock(file: IO[bytes]) -> bool:
    """Whether we now hold the file, until it is closed. It never waits."""
    try:
        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True
