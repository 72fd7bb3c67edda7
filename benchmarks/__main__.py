"""Runs every benchmark in this folder, each in a process of its own. The status is 1 if any fails or misses its target.

    python -m benchmarks [NAME...] [--hta PYTHON] [--simdjson PYTHON] [--cliloader PATH] [--quick]

A comparison whose peer is not given is skipped, and says so. For one benchmark's own options, run
`python -m benchmarks.NAME --help`.
"""

import subprocess
import sys
from pathlib import Path

from benchmarks.measure import argument_parser

FOLDER = Path(__file__).resolve().parent
NOT_BENCHMARKS = {"__main__", "measure", "shapes", "tile_trace"}
# Each peer's option, with what it names and the benchmarks that take it.
PEERS = {
    "--hta": ("a Python that has HolisticTraceAnalysis installed", ["import_trace"]),
    "--simdjson": ("a Python that has pysimdjson installed", ["import_trace"]),
    "--cliloader": ("the OpenCL Intercept Layer's cliloader", ["record_overhead"]),
}
QUICK = {
    "export_growth": ["--megabytes=1", "--runs=1"],
    "export_trace": ["--slices=20000", "--points=20000", "--runs=1"],
    "first_answer": ["--sizes=1000"],
    "fit_counters": ["--launches=100000"],
    "growth": ["--shapes=nested", "--reports=ranges", "--sizes=100,1000"],
    "gate_errors": ["--runs=6", "--steps=30"],
    "import_nsys": ["--megabytes=3"],
    "import_table": ["--launches=20000"],
    "import_trace": ["--megabytes=3", "--runs=1"],
    "long_jobs": ["--minutes=0.03", "--rounds=20", "--runs=1"],
    "many_ranks": ["--ranks=16", "--launches=500"],
    "monitor_cpu": ["--seconds=4"],
    "probes": ["--quick"],
    "record_growth": ["--processes=10", "--queues=100"],
    "record_overhead": ["--launches=2000", "--runs=1", "--long=20000"],
    "reports": ["--launches=20000"],
    "start_up": ["--runs=1"],
    "steps": ["--launches=20000"],
}


def main():
    known = sorted({file.stem for file in FOLDER.glob("*.py")} - NOT_BENCHMARKS)
    parser = argument_parser(__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"by default all: {', '.join(known)}")
    parser.add_argument("--quick", action="store_true", help="small inputs, which show only that the benchmarks run")
    for option, (meaning, _) in PEERS.items():
        parser.add_argument(option, dest=option, metavar="PATH", help=meaning)
    options = parser.parse_args()
    if unknown := set(options.names) - set(known):
        parser.error(f"there is no benchmark {min(unknown)}; choose from {', '.join(known)}")

    failed = []
    for name in options.names or known:
        arguments = list(QUICK.get(name, [])) if options.quick else []
        for option, (_, takers) in PEERS.items():
            if name in takers and (path := getattr(options, option)):
                arguments += [option, path]
        print(f"\n== {name}", flush=True)
        if subprocess.run([sys.executable, "-m", f"benchmarks.{name}", *arguments]).returncode:
            failed.append(name)
    if failed:
        sys.exit(f"\nfailed or missed a target: {', '.join(failed)}")


if __name__ == "__main__":
    main()
