"""How often `diff --fail-above 5%` is wrong about real recordings of one OpenCL program on a CPU runtime.

    python -m benchmarks.gate_errors [--folder FOLDER]

It records solver.c twelve times unchanged, and in between with a slower kernel and with a slower host. Then it compares
single runs, and three runs against three. The target is that at most 1 in 20 comparisons of unchanged runs fails with
three runs a side. The baseline is a stopwatch, which fails when the mean time of the steps is over 5% longer.
"""

import os
import random
import statistics
import subprocess
import sys
import tempfile
from dataclasses import replace
from functools import cache
from itertools import combinations
from pathlib import Path

import tracekit
from benchmarks.measure import TRACEKIT, argument_parser
from benchmarks.opencl import build, runtimes
from tracekit.analysis.diff.compare import compare
from tracekit.analysis.diff.side import Side

LIMIT_PCT = 5
TARGET_SHARE = 1 / 20
MOST_COMPARISONS = 2000
# Rounds of arithmetic in one kernel, and the host's pause in µs.
VARIANTS = {"unchanged": (100, 0), "slower kernel": (150, 0), "slower host": (100, 2500)}


def record(folder, runs, steps):
    """The variants take turns, so that a change in the machine's load falls on all alike."""
    recordings, loads = {variant: [] for variant in VARIANTS}, []
    with tempfile.TemporaryDirectory() as temporary:
        program = build("solver", Path(temporary))
        runtime, environment = runtimes(Path(temporary)).popitem()
        for number in range(runs):
            for variant in VARIANTS if number % 2 == 0 else ["unchanged"]:
                recording = folder / f"{variant.replace(' ', '-')}-{number:02}.tk"
                recordings[variant].append(recording)
                if not recording.exists():
                    command = [*TRACEKIT, "record", "-o", recording, "--", program, steps, *VARIANTS[variant]]
                    subprocess.run(list(map(str, command)), env=environment, check=True, capture_output=True)
                    loads.append(os.getloadavg()[0])
    if loads:
        print(f"{runtime}, on {os.cpu_count()} cores with a load of {min(loads):.1f} to {max(loads):.1f}")
    return recordings


@cache
def read(recording):
    """A recording as a side, and its mean step. Reading each only once makes thousands of comparisons quick."""
    with tracekit.open(recording) as trace:
        step_ns = trace.sql("SELECT avg(duration_ns) FROM report.steps WHERE phase <> 'start-up'")[0][0].as_py()
        return Side.read(trace._database), step_ns


def step_ns(recordings):
    return statistics.mean(read(recording)[1] for recording in recordings)


def gate_fails(base, new):
    sides = (replace(read(own[0])[0], runs=[read(path)[0].runs[0] for path in own]) for own in (base, new))
    return "regressed" in compare(*sides, LIMIT_PCT).times["verdict"].to_pylist()


def failing_share(label, before, after, size):
    pairs = [(a, b) for a in combinations(before, size) for b in combinations(after, size) if not set(a) & set(b)]
    pairs = random.Random(0).sample(pairs, min(len(pairs), MOST_COMPARISONS))
    verdicts = [gate_fails(*pair) for pair in pairs]
    if verdicts[0] != tracekit.diff(*pairs[0], fail_above=LIMIT_PCT).failed:
        sys.exit("tracekit.diff gives another verdict than this benchmark")
    by_stopwatch = sum(step_ns(new) > (1 + LIMIT_PCT / 100) * step_ns(base) for base, new in pairs)
    share = sum(verdicts) / len(pairs)
    print(
        f"{label}, {size} a side: {sum(verdicts):,} of {len(pairs):,} fail ({share:.1%});"
        f" a stopwatch fails {by_stopwatch / len(pairs):.1%}",
        flush=True,
    )
    return share


def main():
    parser = argument_parser(__doc__)
    parser.add_argument("--folder", type=Path, help="keep the recordings here, and use those that are already here")
    parser.add_argument("--runs", type=int, default=12, help="of the unchanged program; at least 6")
    parser.add_argument("--steps", type=int, default=150)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as temporary:
        folder = options.folder or Path(temporary)
        folder.mkdir(parents=True, exist_ok=True)
        recordings = record(folder, options.runs, options.steps)
        for variant, own in recordings.items():
            times = sorted(step_ns([recording]) / 1e6 for recording in own)
            print(
                f"{variant}: a step takes {times[0]:.2f} to {times[-1]:.2f} ms, {statistics.mean(times):.2f} on average"
            )
        shares = {
            (variant, size): failing_share(variant, recordings["unchanged"], own, size)
            for variant, own in recordings.items()
            for size in (3, 1)
        }
    if shares["unchanged", 3] > TARGET_SHARE:
        sys.exit("the target was missed")


if __name__ == "__main__":
    main()
