"""What recording adds to an empty kernel, on PoCL and on Intel's CPU runtime, and what a long run loses.

    python -m benchmarks.record_overhead [--cliloader PATH]

The peer is the OpenCL Intercept Layer (github.com/intel/opencl-intercept-layer), making a device timeline with
`cliloader -d -cdt`. The target is half of what it adds. Each figure is the best of several runs, taken in turns, on one
core and under SCHED_BATCH. Otherwise the time mostly shows how often the runtime's threads happened to wake each other,
which moves PoCL's threefold with no tool at all.
"""

import subprocess
import sys
import tempfile
from pathlib import Path

import tracekit
from benchmarks.measure import TRACEKIT, argument_parser, measure
from benchmarks.opencl import build, runtimes, steady_scheduling
from tracekit.native import library_path

TARGET_RATIO = 0.5
FLAT_MEGABYTES = 4


def launch_ns(command, environment, recorded):
    with tempfile.TemporaryDirectory() as output:
        variables = {**environment, "CLI_DumpDir": output}
        if recorded:
            variables |= {"OPENCL_LAYERS": str(library_path("opencl")), "TRACEKIT_SPOOL": output}
        done = subprocess.run(command, env=variables, capture_output=True, check=True, preexec_fn=steady_scheduling)
        if recorded and not any(Path(output).iterdir()):
            sys.exit("the OpenCL loader did not attach the layer")
    return float(done.stdout.split()[-3])


def compare(name, program, environment, options):
    commands = {"plain": program, "tracekit": program}
    if options.cliloader:
        commands["peer"] = [options.cliloader.resolve(), "-d", "-cdt", *program]
    times = {tool: [] for tool in commands}
    for _ in range(options.runs):
        for tool, command in commands.items():
            times[tool].append(launch_ns(command, environment, tool == "tracekit"))
    plain = min(times["plain"])
    ours = min(times["tracekit"]) - plain
    print(f"{name}: a launch takes {plain:.0f} ns, and tracekit adds {ours:.0f} ns")
    if not options.cliloader:
        print("  the comparison is skipped: give --cliloader")
        return True
    theirs = min(times["peer"]) - plain
    print(f"  the Intercept Layer adds {theirs:.0f} ns: ratio {ours / theirs:.2f} (target {TARGET_RATIO})", flush=True)
    return ours <= TARGET_RATIO * theirs


def long_run(program, launches, environment, folder):
    recording, printed = folder / "long.tk", folder / "printed"
    command = ["sh", "-c", '"$0" "$1" > "$2"', program, str(launches), printed]
    cost = measure([*TRACEKIT, "record", "-o", recording, "--", *command], env=environment)
    early, late = (int(kilobytes) / 1000 for kilobytes in printed.read_text().split()[1:])
    with tracekit.open(recording) as trace:
        timed = trace.sql("SELECT count(duration_ns) FROM kernels")[0][0].as_py()
    print(f"{launches:,} launches: {timed:,} timed; the whole command took {cost}")
    print(f"  the program's peak memory was {early:.1f} MB after a tenth of them, and {late:.1f} MB at the end")
    return timed == launches and late - early <= FLAT_MEGABYTES


def main():
    parser = argument_parser(__doc__)
    parser.add_argument("--cliloader", type=Path, metavar="PATH", help="the Intercept Layer's cliloader")
    parser.add_argument("--launches", type=int, default=30_000, help="in each timed run")
    parser.add_argument("--runs", type=int, default=11)
    parser.add_argument("--long", type=int, default=5_000_000, help="launches in the long run; 0 skips it")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary)
        program, environments = build("empty_kernels", folder), runtimes(folder)
        met = [compare(name, [program, str(options.launches)], env, options) for name, env in environments.items()]
        if options.long:
            met.append(long_run(program, options.long, next(iter(environments.values())), folder))
    if not all(met):
        sys.exit("a target was missed")


if __name__ == "__main__":
    main()
