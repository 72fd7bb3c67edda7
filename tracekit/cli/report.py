from typing import Annotated

import typer

from tracekit import progress
from tracekit.cli import messages, options
from tracekit.cli.selection import Selection, selecting
from tracekit.errors import TracekitError


@selecting
def report(
    name: Annotated[str | None, typer.Argument(metavar="NAME", help="With no NAME, list the reports.")] = None,
    inputs: options.OptionalInputs = None,
    by: Annotated[
        list[str] | None, typer.Option(metavar="KEYS", help="Split rows further, by input, device, rank or shape.")
    ] = None,
    *,
    selection: Selection,
    format: options.Format = None,
    delimiter: options.Delimiter = None,
    guard: options.Guard = True,
    output: options.Output = "-",
    force: options.Force = False,
    strict: options.Strict = False,
) -> None:
    """Answer a common question about the inputs.

    \b
    Examples:
      tracekit report kernels run.tk
      tracekit report kernels launches.csv samples.csv --by shape -o kernels.csv
    """
    from tracekit.analysis import sql
    from tracekit.analysis.reports import find_report
    from tracekit.api.trace import Trace
    from tracekit.cli.output import table_output

    if name is not None:
        find_report(name)
        if not inputs:
            raise TracekitError("there is no input to report on", f"name one: tracekit report {name} run.tk")
    inputs = inputs or []
    with (
        table_output(output, format, delimiter, guard, force, inputs) as out,
        Trace(*inputs, **selection) as trace,
    ):
        database = trace._database
        if name is None:
            listed = [(name, file.summary) for name, file in sql.files("reports").items()]
            out.query(
                database.sql(sql.values({"report": "VARCHAR", "answers": "VARCHAR"}, listed)), database.connection
            )
        else:
            with progress.task(f"Running report {name}"):
                rows = trace.report(name, by=by)
            out.report(name, rows, database.connection)
        diagnostics = database.diagnostics_so_far()
    messages.warn(diagnostics, strict)
