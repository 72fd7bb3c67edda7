"""Record a program, and fail the build if its GPU time has regressed.

python examples/ci_gate.py baseline.tk comment.md ./benchmark --size 4096
"""

import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import tracekit

baseline, comment, *command = sys.argv[1:]

try:
    with TemporaryDirectory() as folder:
        recording = Path(folder, "new.tk")
        # A program that crashed early would look fast.
        if status := tracekit.record(command, recording).exit_status:
            sys.exit(f"the program failed with status {status}")
        result = tracekit.diff(baseline, recording, fail_above="5%")
except tracekit.TracekitError as error:
    print(error, file=sys.stderr)
    sys.exit(error.exit_status)

Path(comment).write_text(result.markdown(), encoding="utf-8")
print(result, *result.regressions, *result.warnings, sep="\n")
sys.exit(1 if result.failed else 0)
