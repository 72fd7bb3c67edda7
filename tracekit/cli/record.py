import shutil
import sys
import textwrap
from collections.abc import Sequence
from contextlib import suppress
from itertools import groupby
from typing import Annotated

import typer

import tracekit
from tracekit import system
from tracekit.api import includes
from tracekit.cli import messages, options
from tracekit.errors import TracekitError
from tracekit.writers.text import printable

_TABLE_WIDTH = 100
# Not the kernels report, whose counter fit would hold up the program's caller.
_TOP_KERNELS = """
    SELECT name, count(*) AS calls, sum(duration_ns)::BIGINT AS total_ns,
        100 * total_ns / sum(total_ns) OVER () AS share_pct
    FROM kernels GROUP BY name HAVING total_ns > 0 ORDER BY total_ns DESC, name LIMIT 5"""


def record(
    command: Annotated[
        list[str] | None, typer.Argument(metavar="COMMAND...", help="The program and its arguments.")
    ] = None,
    output: Annotated[
        str, typer.Option("-o", "--output", metavar="OUT", help="The .tk recording to write.")
    ] = "run.tk",
    device: options.Device = None,
    counters: Annotated[
        str | None,
        typer.Option(
            metavar="SET",
            help="Which hardware counters to sample: overview (the default), memory, cache, compute, stalls, roofline,"
            " none, or the vendor's own counter names with commas between them.",
        ),
    ] = None,
    count_ops: Annotated[
        bool,
        typer.Option(
            "--count-ops", help="Run the program a second time to count its operations, for the roofline report."
        ),
    ] = False,
    operators: Annotated[
        bool,
        typer.Option("--operators", help="Also record PyTorch's operators, their shapes and record_function ranges."),
    ] = False,
    profiler_api: Annotated[
        bool,
        typer.Option(
            "--profiler-api", help="Record only between the program's cudaProfilerStart and cudaProfilerStop."
        ),
    ] = False,
    delay: Annotated[str, typer.Option(metavar="TIME", help="Start recording after this long, such as 30s.")] = "0s",
    duration: Annotated[
        str | None, typer.Option(metavar="TIME", help="Record for this long. The program runs on afterwards.")
    ] = None,
    every: Annotated[
        str | None,
        typer.Option(
            metavar="TIME",
            help="Record for --duration this often, such as 10m. Each window is saved in OUT as soon as it ends.",
        ),
    ] = None,
    last: Annotated[
        str | None,
        typer.Option(
            metavar="TIME",
            help="Keep only the last stretch of this length, such as 60s. It is saved when the program ends or crashes."
            " To save it sooner, convert the .spool folder beside OUT.",
        ),
    ] = None,
    interval: Annotated[
        str, typer.Option(metavar="TIME", help="Sample counters and sensors this often, if the GPU can.")
    ] = "1ms",
    force: options.Force = False,
    list_counters: Annotated[
        bool, typer.Option("--list-counters", help="Print the counter sets that each device offers, and exit.")
    ] = False,
    include_dir: Annotated[
        bool, typer.Option("--include-dir", help="Print the folder of tracekit.h, for ranges in C and C++, and exit.")
    ] = False,
) -> None:
    """Run an unmodified program, record its GPU work, and exit with its status.

    \b
    Examples:
      tracekit record -- python app.py
      tracekit record -o blur.tk --force -- ./blur photo.png
      tracekit record --device 1 --delay 30s --duration 5s -- python train.py
      tracekit record --last 60s -- python train.py
      tracekit record --every 10m --duration 5s -- python train.py
      tracekit record --counters cache -- ./app
      tracekit record --operators -- python train.py
      tracekit record --count-ops -- python app.py
      mpirun -n 4 tracekit record -o run.tk -- ./app
    """
    if include_dir:
        print(includes.RANGES)
        return
    if list_counters:
        _print_counter_sets(device or ())
        return

    recorded = tracekit.record(
        command or [],
        output,
        device=device,
        counters=counters,
        count_ops=count_ops,
        operators=operators,
        profiler_api=profiler_api,
        delay=delay,
        duration=duration,
        every=every,
        last=last,
        interval=interval,
        force=force,
    )
    # The recording is whole, so nothing that goes wrong here may change the status.
    with suppress(OSError, TracekitError):
        _summarise(recorded, output, count_ops)
    raise typer.Exit(recorded.exit_status)


def _print_counter_sets(selectors: Sequence[str]) -> None:
    from tracekit.api.devices import offered_sets

    width = shutil.get_terminal_size().columns
    for device, sets in groupby(offered_sets(selectors), lambda offered: offered.device):
        print(printable(device))
        # One cause, such as a missing permission, can hold for every set.
        for (counters, note), alike in groupby(sets, lambda offered: (", ".join(offered.counters), offered.note)):
            text = ": ".join(filter(None, (note, counters))) if counters else f"unavailable: {note}"
            print(" ", ", ".join(offered.set for offered in alike))
            print(textwrap.indent(textwrap.fill(printable(text), max(width - 4, 40), break_on_hyphens=False), "    "))


def _summarise(recorded: "tracekit.Recorded", output: str, count_ops: bool) -> None:
    from tracekit.writers.terminal import report_lines

    messages.inform(() if recorded.rank else recorded.diagnostics)
    messages.warn(recorded.diagnostics)
    if recorded.rank:
        return
    messages.say("recorded", output if recorded.rank is None else f"{output}; the kernels below are rank 0's")
    with tracekit.open(recorded) as trace:
        kernels = trace.sql(_TOP_KERNELS)
    commands = ["view"]
    if len(kernels):
        print(*report_lines(kernels, {}, _TABLE_WIDTH), sep="\n", file=sys.stderr)
        commands += ["report roofline", "report summary"] if count_ops else ["report summary"]
    for command in commands:
        messages.say("next", f"tracekit {command} {system.quote(output)}")
