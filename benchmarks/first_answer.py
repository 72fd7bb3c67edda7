"""`report summary` against `report kernels` at each size: with an empty cache, and when asked again.

    python -m benchmarks.first_answer [--sizes 1000,100000,...] [--shapes sampled,steps,...]

The targets are at most four times as long, in 1.5 GB. The reports take turns, and each one's median of three counts.
"""

import os
import sys
import tempfile
from pathlib import Path

from benchmarks.measure import TRACEKIT, argument_parser, measure
from benchmarks.shapes import SHAPES

MOST_RATIO, MOST_MEGABYTES = 4, 1500


def first_and_again(report, run):
    with tempfile.TemporaryDirectory() as cache:
        return [measure([*TRACEKIT, "report", report, run], env=os.environ | {"TRACEKIT_CACHE": cache}) for _ in "12"]


def median_costs(run):
    """The first and the second answer of `kernels`, and those of `summary`."""
    turns = [[first_and_again(report, run) for report in ("kernels", "summary")] for _ in range(3)]
    return [[sorted(costs)[1] for costs in zip(*own, strict=True)] for own in zip(*turns, strict=True)]


def main():
    parser = argument_parser(__doc__)
    parser.add_argument("--sizes", default="1000,100000,1000000,10000000")
    parser.add_argument("--shapes", default="sampled,steps", help=f"any of: {', '.join(SHAPES)}")
    options, missed = parser.parse_args(), []
    for size in map(int, options.sizes.split(",")):
        for shape in options.shapes.split(","):
            with tempfile.TemporaryDirectory() as folder:
                SHAPES[shape](run := Path(folder, "run.tk"), size)
                costs = median_costs(run)
            for when, kernels, summary in zip(("first", "again"), *costs, strict=True):
                ratio, case = summary.seconds / kernels.seconds, f"{size:,} launches, {shape}, {when}"
                print(
                    f"{case}: kernels {kernels.seconds:.2f} s; summary {summary}; {ratio:.1f} times as long", flush=True
                )
                missed += [case] * (ratio > MOST_RATIO or summary.megabytes > MOST_MEGABYTES)
    if missed:
        sys.exit(f"the target is missed for {'; '.join(missed)}")


if __name__ == "__main__":
    main()
