"""The arguments that several commands share."""

import glob
import re
from typing import Annotated

from typer import Argument, Option

from tracekit import system
from tracekit.errors import TracekitError


def _expanded(names: list[str] | None) -> list[str] | None:
    """Where the shell leaves * and ? to us, no file has them in its name, but brackets are plain."""
    if system.SHELL_EXPANDS or not names:
        return names
    return [found for name in names for found in sorted(glob.glob(name.replace("[", "[[]"))) or [name]]  # noqa: PTH207


_INPUT_HELP = "Recordings, folders, other profilers' files, or - for standard input."
_INPUTS = Argument(metavar="INPUT...", help=_INPUT_HELP, show_default=False, callback=_expanded)
Inputs = Annotated[list[str], _INPUTS]
OptionalInputs = Annotated[list[str] | None, _INPUTS]

Device = Annotated[
    list[str] | None,
    Option("--device", metavar="DEVICE", help="Only this device: its index, PCI address or part of its name."),
]

Params = Annotated[
    list[str] | None, Option("--param", metavar="NAME=VALUE", help="The value of $NAME in your SQL: a number, or text.")
]

Guard = Annotated[
    bool,
    Option(
        "--formula-guard/--no-formula-guard",
        help="In CSV and TSV, put ' before text that a spreadsheet would run as a formula.",
    ),
]
Force = Annotated[bool, Option("--force", help="Replace the output if it exists.")]
Strict = Annotated[bool, Option("--strict", help="Exit with status 1 if there is a warning.")]


def parameters(given: list[str] | None) -> dict[str, str | int | float] | None:
    values: dict[str, str | int | float] = {}
    for text in given or ():
        name, equals, value = text.partition("=")
        if not equals:
            raise TracekitError(f"--param {text} has no value", "give NAME=VALUE")
        number = re.fullmatch(r"-?(?:0|[1-9][0-9]{0,17})(\.[0-9]+)?", value)
        values[name] = value if not number else float(value) if number[1] else int(value)
    return values or None
