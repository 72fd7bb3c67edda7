"""Write a table of kernels and a Perfetto trace for each input. A bad input is named, and the rest are still done.

python examples/batch.py results/ traces/*
"""

import sys
from pathlib import Path

import pyarrow.csv

import tracekit

results, *inputs = map(Path, sys.argv[1:])
results.mkdir(parents=True, exist_ok=True)

failures = 0
for path in inputs:
    try:
        with tracekit.open(path) as trace:
            # This refuses an existing output, so two inputs of one name cannot overwrite each other's results.
            trace.export(results / f"{path.name}.pftrace")
            pyarrow.csv.write_csv(trace.report("kernels"), results / f"{path.name}.kernels.csv")
    except tracekit.TracekitError as error:
        failures += 1
        print(f"skipped {path}: {error.message}", file=sys.stderr)

print(f"{len(inputs) - failures} of {len(inputs)} inputs done")
sys.exit(2 if failures else 0)
