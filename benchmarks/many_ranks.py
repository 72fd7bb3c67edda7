"""Importing, fitting and reporting on many ranks takes time in proportion to their number.

Each rank has a Chrome trace and a counter log. Four times the ranks may take at most 1.5 times four times as long.
"""

import json
import sys
import tempfile
from pathlib import Path

import numpy as np

from benchmarks.measure import TRACEKIT, argument_parser, measure

SLACK = 1.5
KERNELS = ("gemm", "softmax", "ncclDevKernel_AllReduce")


def write_rank(folder, rank, launches):
    """Device `rank` runs kernels of 100 to 900 µs, which keep 80%, 40% and 10% of it active. Samples last 1 ms."""
    random = np.random.default_rng(rank)
    kernel = random.integers(len(KERNELS), size=launches)
    duration = random.integers(100, 900, launches)
    end = (duration + 10).cumsum()
    events = [
        {"ph": "X", "cat": "kernel", "name": KERNELS[k], "pid": rank, "tid": 7, "ts": e - d, "dur": d}
        | {"args": {"device": rank, "stream": 7}}
        for k, d, e in zip(kernel.tolist(), duration.tolist(), end.tolist(), strict=True)
    ]
    trace = {"schemaVersion": 1, "distributedInfo": {"rank": rank}, "traceEvents": events}
    (folder / f"rank-{rank}.json").write_text(json.dumps(trace))

    edges = np.arange(0, end[-1], 1000)
    total = (duration * np.array([80, 40, 10])[kernel]).cumsum()
    active = np.diff(np.interp(edges, np.c_[end - duration, end].ravel(), np.c_[np.r_[0, total[:-1]], total].ravel()))
    lines = [f"{rank},{a * 1000},{(a + 1000) * 1000},{v / 1000}\n" for a, v in zip(edges, active, strict=False)]
    (folder / f"rank-{rank}.csv").write_text("device,start_ns,end_ns,eu_active_pct\n" + "".join(lines))


def costs(folder, ranks, launches):
    inputs, run = folder / f"{ranks}", folder / f"{ranks}.tk"
    inputs.mkdir()
    for rank in range(ranks):
        write_rank(inputs, rank, launches)
    return {
        "import": measure([*TRACEKIT, "convert", inputs, "-o", run]),
        "fit": measure([*TRACEKIT, "report", "kernels", run]),
        "report ranks": measure([*TRACEKIT, "report", "ranks", run]),
    }


def main():
    parser = argument_parser(__doc__)
    parser.add_argument("--ranks", type=int, default=256)
    parser.add_argument("--launches", type=int, default=20_000, help="for each rank")
    options = parser.parse_args()
    fewer = max(options.ranks // 4, 1)
    with tempfile.TemporaryDirectory() as folder:
        few, many = (costs(Path(folder), ranks, options.launches) for ranks in (fewer, options.ranks))
    growth = {step: many[step].seconds / few[step].seconds for step in few}
    for step, factor in growth.items():
        print(f"{step}: {factor:.1f} times as long")
        print(f"  {fewer} ranks: {few[step]}\n  {options.ranks} ranks: {many[step]}")
    if missed := [step for step, factor in growth.items() if factor > SLACK * options.ranks / fewer]:
        sys.exit(f"grows faster than the ranks: {', '.join(missed)}")


if __name__ == "__main__":
    main()
