"""What the recorder tells the user while the program runs."""

import sys
from contextlib import suppress


def say(label: str, text: str) -> None:
    # A closed stream must not cost the recording.
    with suppress(OSError):
        print(f"{label}: {text}", file=sys.stderr, flush=True)
