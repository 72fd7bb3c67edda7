"""Whether the recorder's costs grow faster than the job.

    python -m benchmarks.record_growth [--processes 200] [--queues 5000]

processes  Records a shell that runs short processes, each with one range, and then ten times as many. The target is at
           most ten times the processor time.
queues     Launches and waits in one OpenCL queue, alone and beside many idle ones. The target is that the others add
           at most a quarter to the processor time of a recorded launch.
"""

import subprocess
import sys
import tempfile
from pathlib import Path

import tracekit
from benchmarks.measure import TRACEKIT, argument_parser, measure
from benchmarks.opencl import build, runtimes, steady_rows
from tracekit import native

FACTOR = 10
MOST_FOR_QUEUES = 1.25
SHORT = '#include <tracekit.h>\nint main(void) { tracekit_end(tracekit_begin("short")); }'


def check_processes(folder, count):
    program, output, costs = folder / "short", folder / "short.tk", []
    include = Path(native.__file__).parent / "ranges"
    subprocess.run(["gcc", f"-I{include}", "-xc", "-", "-o", program, "-ldl"], input=SHORT, text=True, check=True)
    for processes in (count, FACTOR * count):
        loop = ["sh", "-c", 'for number in $(seq "$1"); do "$0"; done', program, str(processes)]
        costs.append(measure([*TRACEKIT, "record", "-o", output, "--force", "--", *loop]))
        with tracekit.open(output) as trace:
            assert trace.sql("SELECT count(*) FROM events WHERE name = 'short'")[0][0].as_py() == processes
        print(f"{processes:,} processes: {costs[-1]}; unrecorded, {measure(loop).cpu_seconds:.2f} s of CPU", flush=True)
    ratio = costs[1].cpu_seconds / costs[0].cpu_seconds
    print(f"  ratio {ratio:.1f} (target {FACTOR})")
    return ratio <= FACTOR


def check_queues(folder, count):
    program, (name, environment), costs = build("launch_loop", folder), next(iter(runtimes(folder).items())), []
    for queues in (1, count):
        record = [*TRACEKIT, "record", "-o", folder / "queues.tk", "--force", "--", program, "1", "1", "0", str(queues)]
        rows = steady_rows(record, environment)
        _, launches, cpu_ns = rows[-1] - rows[0]
        costs.append(cpu_ns / launches)
    ratio = costs[1] / costs[0]
    print(f"{name}: a launch and its wait take {costs[0]:,.0f} ns, and {costs[1]:,.0f} ns among {count:,} queues")
    print(f"  ratio {ratio:.2f} (target {MOST_FOR_QUEUES})")
    return ratio <= MOST_FOR_QUEUES


def main():
    parser = argument_parser(__doc__)
    parser.add_argument("--processes", type=int, default=200)
    parser.add_argument("--queues", type=int, default=5000)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        met = [check_processes(Path(folder), options.processes), check_queues(Path(folder), options.queues)]
    if not all(met):
        sys.exit("a target was missed")


if __name__ == "__main__":
    main()
