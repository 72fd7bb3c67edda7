"""Checks --last and --every on OpenCL programs that do nothing but launch.

    python -m benchmarks.long_jobs [last] [between] [--minutes 20]

last     Records with --last 10s, watches the disk and memory, and then kills the program. The last quarter of the run
         may use 10% more of each than the second, and every launch of the last ten seconds must be there.
between  Launches short batches between two windows, by turns through tracekit's layer and straight to the driver. The
         target is at most 2% more processor time for a launch. A second unrecorded batch in each round shows the noise,
         and a third shows what the driver charges for a queue that has profiling.
"""

import os
import signal
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import numpy as np

import tracekit
from benchmarks.measure import TRACEKIT, argument_parser
from benchmarks.opencl import build, printed_rows, runtimes, steady_rows
from tracekit import system

LAST_SECONDS = 10
MOST_GROWTH = 1.1
MOST_SLOWDOWN_PCT = 2


def disk_bytes(folder):
    total = 0
    for file in folder.glob("*.spool/*"):
        with suppress(FileNotFoundError):
            total += file.stat().st_size
    return total


def check_last(environment, folder, options):
    program, output, printed = build("launch_loop", folder), folder / "last.tk", folder / "printed"
    loop = [
        "sh",
        "-c",
        'echo $$ > "$0.pid"; exec "$@" > "$0"',
        printed,
        program,
        "1e6",
        "100",
        str(options.pause_us),
        "1",
    ]
    command = [*TRACEKIT, "record", "-o", output, "--last", f"{LAST_SECONDS}s", "--", *loop]
    recorder = subprocess.Popen(command, env=environment, stderr=subprocess.DEVNULL)
    while not (printed.exists() and printed.stat().st_size):
        if recorder.poll() is not None:
            sys.exit("the program did not start")
        time.sleep(0.1)
    pid, readings, began = int(printed.with_suffix(".pid").read_text()), [], time.monotonic()
    try:
        while time.monotonic() - began < 60 * options.minutes:
            time.sleep(0.37)
            readings.append([disk_bytes(folder), system.status(pid).rss_bytes, system.status(recorder.pid).rss_bytes])
        cores = [system.cpu_ns(one) / 1e9 / (time.monotonic() - began) for one in (pid, recorder.pid)]
    finally:
        os.kill(pid, signal.SIGKILL)
        killed_ns = system.now_ns()
        status = recorder.wait()

    rows = printed_rows(printed.read_text())
    print(f"{rows[-1, 1]:,} launches in {options.minutes:g} minutes, which would fill {rows[-1, 1] * 128e-6:,.0f} MB")
    print(f"  the program used {cores[0]:.1%} of a core, and the recorder {cores[1]:.1%}")
    peaks = np.array([quarter.max(axis=0) for quarter in np.array_split(np.array(readings) / 1e6, 4)]).T
    for name, quarters in zip(("spool", "program's memory", "recorder's memory"), peaks, strict=True):
        print(f"  the {name}, at its peak in each quarter: {', '.join(f'{peak:.1f}' for peak in quarters)} MB")
    with tracekit.open(output) as trace:
        query = "SELECT count(*), (max(start_ns) - min(start_ns)) / 1e9 FROM events WHERE name LIKE 'clEnqueue%'"
        count, seconds = (column[0].as_py() for column in trace.sql(query).columns)
        named = trace.sql("SELECT count(*) FROM kernels WHERE name = 'empty'")[0][0].as_py()
    least = rows[-1, 1] - rows[rows[:, 0] >= killed_ns - LAST_SECONDS * 10**9][0, 1]
    print(f"  after the kill (status {status}): {count:,} launches over {seconds:.2f} s, {named:,} with their kernel")
    print(f"  the program had printed {least:,} in its last {LAST_SECONDS} s")
    is_flat = (peaks[:, 3] <= MOST_GROWTH * peaks[:, 1]).all()
    return is_flat and status == 128 + signal.SIGKILL and least <= named == count and seconds <= LAST_SECONDS


def check_between(name, environment, folder, options):
    program, runs = build("paired_launches", folder), []
    for run in range(options.runs):
        output = folder / f"{name}-{run}.tk"
        record = [*TRACEKIT, "record", "-o", output, "--every", "1h", "--duration", "1s", "--"]
        loop = [program, output / "window-0.tk", str(options.rounds), str(options.batch), str(int(options.events))]
        plain, again, profiled, recorded = steady_rows(record + loop, environment).T
        added = 100 * np.array([recorded - plain, profiled - plain, recorded - profiled, again - plain]) / plain
        runs.append([np.median(plain) / options.batch, *np.median(added, axis=1)])
    launch_ns, *parts = np.array(runs).T
    print(f"{name}: a launch takes {np.median(launch_ns):.0f} ns")
    labels = f"between windows (target {MOST_SLOWDOWN_PCT}%)", "the driver's profiling", "tracekit's own code", "noise"
    for label, part in zip(labels, parts, strict=True):
        print(f"  {label}: {np.median(part):+.1f}% (runs from {min(part):+.1f} to {max(part):+.1f})", flush=True)
    return np.median(parts[0]) <= MOST_SLOWDOWN_PCT


def main():
    parser = argument_parser(__doc__)
    parser.add_argument("checks", nargs="*", default=["last", "between"])
    parser.add_argument("--minutes", type=float, default=20, help="of the run under --last")
    parser.add_argument("--pause-us", type=int, default=5000, help="after each 100 launches of that run")
    parser.add_argument("--runs", type=int, default=5, help="between windows")
    parser.add_argument("--rounds", type=int, default=1000, help="in each of those runs")
    parser.add_argument("--batch", type=int, default=300, help="launches between two waits in those")
    parser.add_argument("--events", action="store_true", help="ask for an event with each of those launches")
    options = parser.parse_args()
    met = []
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary)
        environments = runtimes(folder)
        if "between" in options.checks:
            met += [check_between(name, env, folder, options) for name, env in environments.items()]
        if "last" in options.checks:
            met.append(check_last(next(iter(environments.values())), folder, options))
    if not all(met):
        sys.exit("a target was missed")


if __name__ == "__main__":
    main()
