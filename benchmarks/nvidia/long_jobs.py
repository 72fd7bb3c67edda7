"""Checks --every and --last on CUDA programs that do nothing but launch. It needs nvcc and PyTorch.

    python -m benchmarks.nvidia.long_jobs [windows] [between] [last] [--keep FOLDER]

windows  Each window must hold its launches and counters, and the second its samples of PCs too. Between windows,
         a launch of the bare C loop may take 2% longer than unrecorded.
between  After a window, a step of a launch-bound model may take 2% longer than unrecorded.
last     After a kill, the recording must hold the last stretch with its counters.
"""

import os
import shlex
import signal
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path

import numpy as np

import tracekit
from benchmarks.long_jobs import MOST_SLOWDOWN_PCT
from benchmarks.measure import argument_parser
from benchmarks.nvidia.in_turns import Runner, in_turns
from benchmarks.nvidia.launches import HERE, record, verdict
from benchmarks.opencl import printed_rows
from tracekit.model import recording

SECOND_NS = 10**9
PROCESSES, WINDOW_SECONDS = 6, 16
FACTS = """
    SELECT
        countif(name = 'cudaLaunchKernel') AS calls, countif(kind = 'kernel' AND name NOT LIKE 'in_graph%') AS kernels,
        countif(name = 'cudaGraphLaunch') AS graphs,
        countif(name LIKE 'in_graph%' AND launch_id IN (SELECT id FROM events WHERE name LIKE '%Graph%')) AS in_graphs,
        (max(start_ns) - min(start_ns)) / 1e9 AS seconds,
        (SELECT count(*) FROM samples WHERE counter = 'eu_active_pct') AS counted,
        (SELECT count(*) FROM stall_samples) AS stalls, (SELECT sum(bytes) FROM allocations) AS allocated
    FROM events"""


def run(*command, status=0, **variables):
    """The loop's rows of time, launches and processor time."""
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, env=os.environ | variables)
    print(*(line for line in done.stderr.splitlines() if line.startswith(("warning", "error"))), sep="\n", end="")
    if done.returncode != status:
        sys.exit(f"{command[0]} ended with {done.returncode}:\n{done.stderr}")
    return printed_rows(done.stdout)


def launch_ns(rows, from_ns=0, until_ns=2**63 - 1):
    """The median over tenths of a second."""
    steps = np.diff(rows[(rows[:, 0] >= from_ns) & (rows[:, 0] <= until_ns)], axis=0)
    return float(np.median(steps[:, 0] / steps[:, 1]))


def kept_ns(path):
    return recording.open_recording(path)[0].info.metadata["kept_ns"]


def holds_its_work(path, seconds, has_turn=False):
    with tracekit.open(path) as trace:
        [found] = trace.sql(FACTS).to_pylist()
    # A kill can come between a call's record and its kernel's.
    whole = 0 < 0.99 * found["calls"] <= found["kernels"] <= found["calls"] and found["seconds"] > 0.9 * seconds
    has_graphs = found["graphs"] - 2 <= found["in_graphs"] <= found["graphs"]
    has_rest = found["counted"] and found["allocated"] and (found["stalls"] or not has_turn)
    return verdict(f"{path.name}: {found}", whole and has_graphs and has_rest)


def check_windows(loop, folder):
    output = folder / "windows.tk"
    before = launch_ns(run(*loop, 1))
    options = ["--delay", "2s", "--every", "9s", "--duration", "3s"]
    # The second window has a turn of PC sampling.
    rows = run(*record(output, *options), *loop, 16, TRACEKIT_CUDA_TURNS="1500")
    after = launch_ns(run(*loop, 1))
    windows, plain = [output / f"window-{number}.tk" for number in range(2)], statistics.mean([before, after])
    print(f"\nunrecorded, a launch takes {before:.0f} ns before and {after:.0f} ns after")
    starts = range(int(rows[0, 0]), int(rows[-1, 0]) - SECOND_NS // 2, SECOND_NS)
    print("recorded, by the second:", *(f"{launch_ns(rows, start, start + SECOND_NS):.0f}" for start in starts))
    met = []
    for window in windows:
        from_ns, until_ns = kept_ns(window)
        inside, between = (
            launch_ns(rows, from_ns, until_ns),
            launch_ns(rows, until_ns + SECOND_NS, until_ns + 4 * SECOND_NS),
        )
        added_pct = 100 * (between / plain - 1)
        text = f"a launch takes {inside:.0f} ns in {window.name}, and {between:.0f} ns ({added_pct:+.1f}%) after it"
        met += [verdict(text, added_pct <= MOST_SLOWDOWN_PCT), holds_its_work(window, 3, has_turn=window == windows[1])]
    return all(met)


def check_between(loop, folder):
    """Two unrecorded processes can differ by 5%, so there are several of each kind."""
    options = "--counters", "none", "--duration", f"{WINDOW_SECONDS}s"
    with ExitStack() as stack:
        recorded = [stack.enter_context(Runner(*record(folder / f"{each}.tk", *options))) for each in range(PROCESSES)]
        kinds = [stack.enter_context(Runner()) for _ in recorded], recorded
        end = time.monotonic() + WINDOW_SECONDS + 3
        while time.monotonic() < end:
            in_turns(kinds, "pointwise", 1)
        met = []
        for model in ("decode", "pointwise", "empty"):
            plain, after = in_turns(kinds, model, 25) / 1000
            added_pct = 100 * (np.median(after / plain) - 1)
            text = f"a step of {model} takes {np.median(plain):.0f} µs unrecorded, and {added_pct:+.1f}% after a window"
            met.append(verdict(text, added_pct <= MOST_SLOWDOWN_PCT))
    return all(met)


def check_last(loop, folder):
    output = folder / "last.tk"
    command = [*record(output, "--last", "1s"), *loop, 4, "kill"]
    rows = run(*command, status=128 + signal.SIGKILL, TRACEKIT_CUDA_TURNS="0")
    short_ns = rows[-1, 0] - kept_ns(output)[1]
    print()
    return all([holds_its_work(output, 1), verdict("it ends where the program did", short_ns < SECOND_NS / 4)])


CHECKS = {"windows": check_windows, "between": check_between, "last": check_last}


def main():
    parser = argument_parser(__doc__)
    parser.add_argument("checks", nargs="*", default=list(CHECKS))
    parser.add_argument("--keep", type=Path, metavar="FOLDER", help="where to leave the recordings")
    parser.add_argument("--loop", type=shlex.split, metavar="COMMAND", help="one that acts as launch_loop.cu does")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as temporary:
        folder, loop = options.keep or Path(temporary), options.loop or [Path(temporary, "launch_loop")]
        if not options.loop:
            subprocess.run(["nvcc", "-O2", "-arch=native", HERE / "launch_loop.cu", "-o", loop[0]], check=True)
        met = [CHECKS[name](loop, folder) for name in options.checks]
    if not all(met):
        sys.exit("a target was missed")


if __name__ == "__main__":
    main()
