"""Checks PC sampling on a real GPU: its lines, its safety and its cost. It needs nvcc, PyTorch and transformers.

    python -m benchmarks.nvidia.stalls [planted] [blocks] [safety] [cost] [triton]

Each check prints its figure and verdict. The status is 1 if any misses its target.
"""

import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

import duckdb

from benchmarks.measure import argument_parser
from benchmarks.nvidia.launches import HERE, output, record, result, verdict

MODES = ("threads", "flood", "allocations", "graphs", "dependent", "forks", "resets", "large", "exit", "kill")
MOST_COST_PCT = MOST_DISTORTION_PCT = 3
# The line that has most of each kernel's samples.
HOT_LINES = """
    SELECT name, arg_max(line, samples), arg_max(file, samples) FROM (
        SELECT name, file, line, sum(samples) AS samples FROM stall_samples JOIN instructions ON id = instruction
        GROUP BY ALL
    ) GROUP BY name"""


def built(folder, name, *options):
    if not (program := folder / name).exists():
        output("nvcc", "-O2", "-arch=native", "-lineinfo", HERE / f"{name}.cu", "-o", program, *options)
    return program


def stored(path, query):
    """The rows of a query on the recording's own tables; none if it lacks one."""
    with duckdb.connect() as database:
        for file in path.glob("part-0/*.parquet"):
            database.read_parquet(str(file)).create_view(file.stem)
        try:
            return database.sql(query).fetchall()
        except duckdb.CatalogException:
            return []


def total(path, expression, rows):
    return sum(value or 0 for (value,) in stored(path, f"SELECT {expression} FROM {rows}"))


def planted(folder, options):
    for name in ("planted", "planted_fixed"):
        output(*record(path := folder / f"{name}.tk"), built(folder, name, "-lcublas"), 3000)
        kernels = total(path, "count(duration_ns)", "events WHERE kind = 'kernel'")
        yield verdict(f"{name}: {kernels} of 30000 launches", kernels == 30000)
    source = (HERE / "planted.cu").read_text().splitlines()
    hot = [(name, line) for name, line, _ in stored(folder / "planted.tk", HOT_LINES) if line]
    marked = [name for name, line in hot if any(re.search(r"// \w+$", each) for each in source[line - 2 : line + 1])]
    yield verdict(f"the hottest line is the marked one or next to it in {len(marked)} of 9 kernels", len(marked) >= 8)


def blocks(folder, options):
    command = built(folder, "launches", "-ldl"), "blocks"
    plain_ns = result(*command)
    output(*record(path := folder / "blocks.tk"), *command)
    recorded_ns = total(path, "avg(duration_ns)", "events WHERE kind = 'kernel'")
    error = 100 * (recorded_ns / plain_ns - 1)
    text = f"a million blocks: {plain_ns / 1e3:.1f} µs, recorded as {recorded_ns / 1e3:.1f} µs, {error:+.2f}%"
    yield verdict(text, abs(error) <= MOST_DISTORTION_PCT)


def safety(folder, options):
    """Each program checks its own results. Those that end early get a longer turn, and end in the middle of it."""
    for mode in options.modes:
        path, early = folder / f"{mode}.tk", mode in ("exit", "kill")
        command = [*record(path), "timeout", 20, built(folder, "turns"), mode, 2.5]
        environment = os.environ | {"TRACEKIT_CUDA_TURNS": "900" if early else "100"}
        done = subprocess.run(list(map(str, command)), env=environment, capture_output=True, text=True)
        made = sum(map(int, re.findall(r"launched (\d+)", done.stdout)))
        seen = total(path, "count(*)", "events WHERE kind = 'kernel' AND name LIKE 'count%'")
        samples, pauses = total(path, "sum(samples)", "stall_samples"), total(path, "1", "events WHERE kind = 'pause'")
        text = f"{mode}: status {done.returncode}, {seen} of {made or '?'} launches, {pauses} pauses, {samples} samples"
        yield verdict(
            text, done.returncode == 137 * (mode == "kill") and pauses > 0 and (samples > 0 if early else seen == made)
        )


def cost(folder, options):
    for model, seconds in (
        ("llama", options.seconds),
        ("decode", options.seconds / 6),
        ("graph", options.seconds / 6),
    ):
        program, path = [sys.executable, HERE / "models.py", model], folder / f"{model}.tk"
        plain_ns, recorded_ns = result(*program, seconds), result(*record(path), *program, seconds)
        slowdown = 100 * (recorded_ns / plain_ns - 1)
        pauses = [round(ms) for (ms,) in stored(path, "SELECT duration_ns / 1e6 FROM events WHERE kind = 'pause'")]
        text = f"{model} for {seconds:g} s: a step takes {plain_ns / 1e6:.3f} ms, recorded {recorded_ns / 1e6:.3f} ms"
        yield verdict(
            f"{text}, {slowdown:+.2f}%, with pauses of {pauses} ms", model != "llama" or slowdown <= MOST_COST_PCT
        )


def triton(folder, options):
    output(*record(path := folder / "triton.tk", "--counters", "stalls"), sys.executable, HERE / "triton_kernels.py")
    hot = {name: (file, line) for name, line, file in stored(path, HOT_LINES)}
    for start in ("gather_sums", "triton_"):
        places = [place for name, place in hot.items() if name.startswith(start)]
        yield verdict(f"{start}*: {places}", bool(places) and all(line for _, line in places))


def main():
    checks = {check.__name__: check for check in (planted, blocks, safety, cost, triton)}
    parser = argument_parser(__doc__)
    parser.add_argument("names", nargs="*", metavar="CHECK", help="by default all")
    parser.add_argument("--seconds", type=float, default=60, help="how long llama is recorded (default 60)")
    parser.add_argument("--modes", nargs="+", choices=MODES, default=MODES, help="the programs that safety runs")
    parser.add_argument("--keep", type=Path, metavar="FOLDER", help="keep the programs and recordings there")
    options = parser.parse_args()
    if unknown := set(options.names) - set(checks):
        parser.error(f"there is no check {min(unknown)}; choose from {', '.join(checks)}")
    with tempfile.TemporaryDirectory() as scratch:
        (folder := (options.keep or Path(scratch)).resolve()).mkdir(exist_ok=True)
        held = [holds for name in options.names or checks for holds in checks[name](folder, options)]
    sys.exit(not all(held))


if __name__ == "__main__":
    main()
