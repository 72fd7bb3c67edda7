from contextlib import nullcontext
from typing import Annotated

import typer

from tracekit import progress
from tracekit.cli import messages, options


def sql(
    query: Annotated[str, typer.Argument(metavar="QUERY", help="DuckDB SQL on the views; SHOW TABLES lists them.")],
    inputs: options.OptionalInputs = None,
    device: options.Device = None,
    rank: options.Rank = None,
    kernel: options.Kernel = None,
    range: options.Range = None,
    start: options.Start = None,
    end: options.End = None,
    format: options.Format = None,
    delimiter: options.Delimiter = None,
    guard: options.Guard = True,
    output: options.Output = "-",
    force: options.Force = False,
    strict: options.Strict = False,
) -> None:
    """Run a SQL query on the inputs.

    \b
    Example:
      tracekit sql "SELECT name, max(duration_ns) FROM kernels GROUP BY name" run.tk
    """
    from tracekit.analysis.database import plain_errors
    from tracekit.api.trace import Trace
    from tracekit.cli.output import table_output

    inputs = inputs or []
    with (
        table_output(output, format, delimiter, guard, force, inputs) as out,
        Trace(*inputs, device=device, rank=rank, kernel=kernel, range=range, start=start, end=end) as trace,
        plain_errors(),
    ):
        rows = trace._relation(query)
        # A bar would draw over rows that stream to the same terminal.
        with nullcontext() if out.stream.isatty() else progress.task("Running the query"):
            out.query(rows, trace._database.connection)
        diagnostics = trace._database.diagnostics_so_far()
    messages.warn(diagnostics, strict)
