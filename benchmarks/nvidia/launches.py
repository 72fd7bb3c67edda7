"""Checks the recording of CUDA launches on a real GPU. It needs nvcc, PyTorch and Nsight Systems' nsys.

    python -m benchmarks.nvidia.launches [counts] [training] [loop] [empty]

Each check prints its figure and verdict. The status is 1 if any misses its target or could not be made.
"""

import shutil
import sqlite3
import statistics
import subprocess
import sys
import tempfile
from collections import Counter
from contextlib import ExitStack, closing
from pathlib import Path

import numpy as np

import tracekit
from benchmarks.measure import TRACEKIT, argument_parser
from benchmarks.nvidia.in_turns import Runner, in_turns

HERE = Path(__file__).resolve().parent
TORCH = [sys.executable, HERE / "launches_torch.py"]
MIXED = Counter(kernel=52, copy=3, fill=11)
NSYS_TABLES = {"kernel": "KERNEL", "copy": "MEMCPY", "fill": "MEMSET"}
MOST_SLOWDOWN_PCT = 2
MOST_OF_NSYS = 0.5


def output(*command):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True)
    if done.returncode:
        sys.exit(f"{command[0]} failed:\n{done.stdout}{done.stderr}")
    return done.stdout


def result(*command):
    return float(output(*command).split("result ")[1].split()[0])


def verdict(text, holds):
    print(f"{'pass' if holds else 'MISS'}  {text}", flush=True)
    return holds


def fresh(folder, name):
    return Path(tempfile.mkdtemp(dir=folder), name)


def record(path, *options):
    return [*TRACEKIT, "record", "--force", "-o", path, *options, "--"]


def nsys(path, *options):
    """At its cheapest, with no sampling of the CPU."""
    return ["nsys", "profile", "-t", "cuda", "-s", "none", "--cpuctxsw=none", *options, "-o", path]


def recorded_counts(path):
    with tracekit.open(path) as trace:
        return Counter(trace.sql("SELECT kind FROM events WHERE queue IS NOT NULL")["kind"].to_pylist())


def our_counts(folder, command):
    path = fresh(folder, "run.tk")
    output(*record(path), *command)
    return recorded_counts(path)


def nsys_counts(folder, command):
    path = fresh(folder, "run.nsys-rep")
    output(*nsys(path, "--cuda-graph-trace=node"), *command)
    if not path.exists():
        # The nsys that comes with Nsight Compute does not find its importer.
        importers = Path(shutil.which("nsys")).resolve().parents[1].glob("*/QdstrmImporter")
        importer = next(importers, None) or sys.exit("nsys wrote no report, and has no QdstrmImporter")
        output(importer, "-i", path.with_suffix(".qdstrm"), "-o", path)
    output("nsys", "export", "-t", "sqlite", "--lazy=false", "-o", path.with_suffix(".sqlite"), path)
    with closing(sqlite3.connect(path.with_suffix(".sqlite"))) as database:
        query = "SELECT count(*) FROM CUPTI_ACTIVITY_KIND_{}"
        return Counter({kind: database.execute(query.format(name)).fetchone()[0] for kind, name in NSYS_TABLES.items()})


def counts(folder, program, runs):
    ours = our_counts(folder, [program, "mixed"])
    yield verdict(f"CUDA C with a graph: {dict(ours)}; the program makes {dict(MIXED)}", ours == MIXED)
    theirs = nsys_counts(folder, [program, "mixed"])
    yield verdict(f"CUDA C with a graph: nsys counts {dict(theirs)}", ours == theirs)
    ours, theirs = our_counts(folder, [*TORCH, "count"]), nsys_counts(folder, [*TORCH, "count"])
    yield verdict(f"PyTorch, eager and from a graph: {dict(ours)}; nsys counts {dict(theirs)}", ours == theirs)


def training(folder, program, runs):
    plain, traced = [], []
    for _ in range(runs):
        plain.append(result(*TORCH, "time"))
        traced.append(result(*record(path := fresh(folder, "run.tk")), *TORCH, "time"))
    plain, traced = statistics.median(plain), statistics.median(traced)
    slowdown = 100 * (traced / plain - 1)
    yield verdict(
        f"a training step: {plain / 1e6:.2f} ms, recorded {traced / 1e6:.2f} ms, {slowdown:+.2f}% "
        f"(at most {MOST_SLOWDOWN_PCT}%)",
        slowdown <= MOST_SLOWDOWN_PCT and recorded_counts(path)["kernel"] > 0,
    )


def loop(folder, program, runs):
    """Launch-bound models, in three processes of each kind. Samples of PCs have their own check, in stalls.py."""
    with ExitStack() as stack:

        def start(prefix):
            return stack.enter_context(Runner(*prefix, TRACEKIT_CUDA_TURNS="0"))

        # One process can sample the counters, and what that costs falls on all.
        choices = [], ["--counters", "none"], ["--counters", "none"]
        kinds = [
            [start([]) for _ in choices],
            [start(record(fresh(folder, "run.tk"), *options)) for options in choices],
            [start(nsys(fresh(folder, "run"))) for _ in choices],
        ]
        for model in ("decode", "pointwise"):
            plain, *profiled = in_turns(kinds, model, 12 * runs) / 1000
            ours, theirs = np.median(profiled - plain, axis=1)
            text = f"a step of {model}: {np.median(plain):.0f} µs; tracekit adds {ours:.0f} µs, nsys {theirs:.0f} µs"
            yield verdict(f"{text}; a ratio of {ours / theirs:.2f}", ours <= MOST_OF_NSYS * theirs)


def empty(folder, program, runs, launches=100_000):
    command, times = [program, "empty", launches], []
    for _ in range(runs):
        ways = [], record(path := fresh(folder, "run.tk")), nsys(fresh(folder, "run"))
        times.append([result(*way, *command) / 1000 for way in ways])
    plain, ours, theirs = map(statistics.median, zip(*times, strict=True))
    yield verdict(
        f"an empty kernel: {plain:.2f} µs; tracekit adds {ours - plain:.2f} µs, and nsys {theirs - plain:.2f} µs",
        ours <= theirs,
    )
    made, seen = launches + launches // 10, recorded_counts(path)["kernel"]
    yield verdict(f"empty kernels recorded: {seen} of {made}", seen == made)


def main():
    checks = {check.__name__: check for check in (counts, training, loop, empty)}
    parser = argument_parser(__doc__)
    parser.add_argument("names", nargs="*", metavar="CHECK", help="by default all")
    parser.add_argument("--runs", type=int, default=3, help="timings are the median of this many (default 3)")
    options = parser.parse_args()
    if unknown := set(options.names) - set(checks):
        parser.error(f"there is no check {min(unknown)}; choose from {', '.join(checks)}")
    if absent := [tool for tool in ("nvcc", "nsys") if not shutil.which(tool)]:
        sys.exit(f"{' and '.join(absent)} must be on the PATH")
    with tempfile.TemporaryDirectory() as folder:
        program = Path(folder, "launches")
        output("nvcc", "-arch=native", "-O2", HERE / "launches.cu", "-o", program, "-ldl")
        held = [holds for name in options.names or checks for holds in checks[name](folder, program, options.runs)]
    sys.exit(not all(held))


if __name__ == "__main__":
    main()
