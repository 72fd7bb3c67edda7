"""Import speed, memory and size for a large PyTorch trace, against HolisticTraceAnalysis loading it.

    python -m benchmarks.import_trace [--hta PYTHON] [--megabytes 200] [--gzip]

PYTHON is an interpreter that has HolisticTraceAnalysis installed. Both are timed as whole processes: tracekit's median
of --runs, and the peer once.
"""

import compileall
import gzip
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import tracekit
from benchmarks.measure import TRACEKIT, argument_parser, measure
from benchmarks.tile_trace import tile

HTA_LOAD = "import sys; from hta.trace_analysis import TraceAnalysis; TraceAnalysis(trace_dir=sys.argv[1])"
TOTALS = """SELECT count(*), sum(len(json_keys(args))), count(*) FILTER (kind = 'kernel'),
    sum(duration_ns) FILTER (kind = 'kernel') FROM events"""
TARGET_RATIO, TARGET_MEGABYTES = 15, 500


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
    parser = argument_parser(__doc__)
    parser.add_argument("--hta", metavar="PYTHON")
    parser.add_argument("--megabytes", type=float, default=200)
    parser.add_argument("--gzip", action="store_true")
    parser.add_argument("--runs", type=int, default=5)
    options = parser.parse_args()
    if options.hta and not shutil.which(options.hta):
        parser.error(f"--hta: {options.hta} is not a program")
    # An installed package has its bytecode, as the peer does. A checkout may not.
    compileall.compile_dir(Path(tracekit.__file__).parent, quiet=1)
    with tempfile.TemporaryDirectory(prefix="tracekit-") as folder:
        trace, recording = Path(folder, "traces/trace.json"), Path(folder, "run.tk")
        trace.parent.mkdir()
        expected = tile(trace, options.megabytes)
        size = trace.stat().st_size
        trace = compress(trace) if options.gzip else trace
        ours = measure([*TRACEKIT, "convert", trace, "-o", recording, "--force"], options.runs)
        check(recording, expected)
        stored = sum(file.stat().st_size for file in recording.rglob("*") if file.is_file())
        print(f"{size / 1e6:.0f} MB of JSON: all {expected.events:,} events and {expected.arguments:,} arguments kept")
        print(f"recording              {stored / 1e6:6.2f} MB, 1/{size / stored:.1f} of the JSON")
        print(f"tracekit convert       {ours} (target: at most {TARGET_MEGABYTES} MB)")
        met = ours.megabytes <= TARGET_MEGABYTES
        if options.hta:
            peer = measure([options.hta, "-c", HTA_LOAD, trace.parent])
            print(f"HolisticTraceAnalysis  {peer}")
            print(f"{peer.seconds / ours.seconds:.1f} times as fast (target {TARGET_RATIO})")
            met &= peer.seconds >= TARGET_RATIO * ours.seconds
        else:
            print("HolisticTraceAnalysis  skipped: name a Python that has it with --hta PYTHON")
    return int(not met)


if __name__ == "__main__":
    sys.exit(main())
