"""The arguments that several commands share."""

from typing import Annotated, Literal

from typer import Argument, Option

TableFormat = Literal["table", "csv", "tsv", "json", "jsonl", "markdown", "parquet"]

_INPUT_HELP = "Recordings, folders, other profilers' files, or - for standard input."
Inputs = Annotated[list[str], Argument(metavar="INPUT", help=_INPUT_HELP, show_default=False)]
OptionalInputs = Annotated[list[str] | None, Argument(metavar="INPUT", help=_INPUT_HELP, show_default=False)]

Device = Annotated[
    list[str] | None, Option("--device", metavar="SEL", help="Only this device: index, PCI address or part of a name.")
]

Output = Annotated[str, Option("-o", "--output", metavar="FILE", help="Write here; - is standard output.")]
Format = Annotated[
    TableFormat | None, Option("--format", case_sensitive=False, help="By default, the suffix of -o decides.")
]
Delimiter = Annotated[str | None, Option("--delimiter", metavar="CHAR", help="Separate CSV fields with this.")]
Guard = Annotated[
    bool,
    Option(
        "--formula-guard/--no-formula-guard",
        help="In CSV and TSV, put ' before text that a spreadsheet would run as a formula.",
    ),
]
Force = Annotated[bool, Option("--force", help="Replace an existing output, once the new one is whole.")]
Strict = Annotated[bool, Option("--strict", help="Exit with status 1 if there is a warning.")]
