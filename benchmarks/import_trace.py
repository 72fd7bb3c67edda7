"""Import speed, memory and size for a large PyTorch trace, against HolisticTraceAnalysis loading it.

    python benchmarks/import_trace.py [--hta PYTHON] [--megabytes 200] [--gzip]

PYTHON is an interpreter that has HolisticTraceAnalysis installed. Both are timed as whole processes: tracekit's median
of --runs, and the peer once.
"""

import argparse
import compileall
import gzip
import multiprocessing
import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

from tile_trace import tile

import tracekit

TRACEKIT = [sys.executable, "-m", "tracekit"]
HTA_LOAD = "import sys; from hta.trace_analysis import TraceAnalysis; TraceAnalysis(trace_dir=sys.argv[1])"
TOTALS = """SELECT count(*), sum(len(json_keys(args))), count(*) FILTER (kind = 'kernel'),
    sum(duration_ns) FILTER (kind = 'kernel') FROM events"""
TARGET_RATIO, TARGET_MEGABYTES = 15, 500


class Cost(NamedTuple):
    seconds: float
    cpu_seconds: float
    megabytes: float

    def __str__(self):
        return f"{self.seconds:6.2f} s, {self.cpu_seconds:6.2f} s of CPU, {self.megabytes:5.0f} MB"


def measure(*command):
    with tempfile.TemporaryFile("w+") as log:
        start = time.perf_counter()
        process = subprocess.Popen(command, stdout=log, stderr=log)
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - start
        if status:
            log.seek(0)
            sys.exit(log.read())
    return Cost(seconds, usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024 / 1e6)


def compress(path):
    packed = path.with_suffix(".json.gz")
    with path.open("rb") as plain, gzip.open(packed, "wb", compresslevel=6) as file:
        shutil.copyfileobj(plain, file)
    path.unlink()
    return packed


def check(recording, expected):
    found = subprocess.check_output([*TRACEKIT, "sql", TOTALS, recording, "--format", "csv"], text=True)
    if tuple(map(int, found.splitlines()[1].split(","))) != expected:
        sys.exit(f"the recording should hold {expected}, and holds\n{found}")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--hta", metavar="PYTHON")
    parser.add_argument("--megabytes", type=float, default=200)
    parser.add_argument("--gzip", action="store_true")
    parser.add_argument("--runs", type=int, default=5)
    options = parser.parse_args()
    # An installed package has its bytecode, as the peer does. A checkout may not.
    compileall.compile_dir(Path(tracekit.__file__).parent, quiet=1)
    with tempfile.TemporaryDirectory(prefix="tracekit-") as folder:
        trace, recording = Path(folder, "traces/trace.json"), Path(folder, "run.tk")
        trace.parent.mkdir()
        # A child's peak memory counts its parent's, so this process stays small.
        with multiprocessing.Pool(1) as pool:
            expected = pool.apply(tile, (trace, options.megabytes))
        size = trace.stat().st_size
        trace = compress(trace) if options.gzip else trace
        runs = sorted(measure(*TRACEKIT, "convert", trace, "-o", recording, "--force") for _ in range(options.runs))
        ours, peak = runs[len(runs) // 2], max(run.megabytes for run in runs)
        check(recording, expected)
        stored = sum(file.stat().st_size for file in recording.rglob("*") if file.is_file())
        print(f"{size / 1e6:.0f} MB of JSON: all {expected.events:,} events and {expected.arguments:,} arguments kept")
        print(f"recording              {stored / 1e6:6.2f} MB, 1/{size / stored:.1f} of the JSON")
        print(f"tracekit convert       {ours} (at most {peak:.0f} MB; target {TARGET_MEGABYTES})")
        met = peak <= TARGET_MEGABYTES
        if options.hta:
            peer = measure(options.hta, "-c", HTA_LOAD, trace.parent)
            print(f"HolisticTraceAnalysis  {peer}")
            print(f"{peer.seconds / ours.seconds:.1f} times as fast (target {TARGET_RATIO})")
            met &= peer.seconds >= TARGET_RATIO * ours.seconds
    return int(not met)


if __name__ == "__main__":
    sys.exit(main())
