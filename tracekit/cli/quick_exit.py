"""Python and the libraries free their objects one by one at exit, which takes a twentieth of a short command."""

import atexit
import gc
import os
import sys
from contextlib import suppress


class QuickExit:
    """If `allowed` by then, ends the process with status 0 once its threads and all later exit handlers are done."""

    def __init__(self) -> None:
        self.allowed = False
        atexit.register(self._leave)

    def _leave(self) -> None:
        # The usual exit then has no garbage to look for.
        gc.freeze()
        if self.allowed:
            # If these fail, the usual exit reports it.
            with suppress(OSError, ValueError):
                sys.stdout.flush()
                sys.stderr.flush()
                os._exit(0)
