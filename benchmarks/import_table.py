"""Time and memory of converting a large table of launches, against pyarrow alone copying it to Parquet.

python benchmarks/import_table.py [LAUNCHES]
"""

import os
import subprocess
import sys
import tempfile
import time
from multiprocessing import Process
from pathlib import Path

COPY = """
import sys, pyarrow.csv, pyarrow.parquet as pq
read = pyarrow.csv.read_csv if sys.argv[1].endswith(".csv") else pq.read_table
pq.write_table(read(sys.argv[1]), sys.argv[2], compression="zstd")
"""


def write_tables(folder: Path, launches: int) -> None:
    import duckdb

    rows = f"""
        SELECT 'void elementwise_kernel<float, ' || hash(i) % 200 || '>(float*)' AS name, 'kernel' AS kind,
            1798194204247368549 + i * 9000 AS start_ns, start_ns + 1000 + (hash(i, 1) % 7000)::BIGINT AS end_ns,
            i % 4 AS queue, 1 + hash(i) % 200 || 'x1x1' AS grid, '128x1x1' AS block
        FROM range({launches}) AS launches(i)
    """
    for suffix in ("csv", "parquet"):
        duckdb.sql(f"COPY ({rows}) TO ?", params=[str(folder / f"launches.{suffix}")])


def measure(*arguments: str | Path) -> tuple[float, float]:
    """The seconds and the peak megabytes of one Python process."""
    started = time.perf_counter()
    process = subprocess.Popen([sys.executable, *arguments])
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"{arguments} failed")
    return time.perf_counter() - started, usage.ru_maxrss / 1024


def main(launches: int) -> None:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        # In a process of its own, because a child's peak memory starts from its parent's.
        writer = Process(target=write_tables, args=(folder, launches))
        writer.start()
        writer.join()
        for suffix in ("csv", "parquet"):
            table = folder / f"launches.{suffix}"
            seconds, megabytes = measure("-m", "tracekit", "convert", table, "-o", folder / f"{suffix}.tk")
            base_seconds, base_megabytes = measure("-c", COPY, table, folder / "copy.parquet")
            print(
                f"{suffix}, {launches:,} launches, {table.stat().st_size / 1e6:.0f} MB: "
                f"tracekit {seconds:.1f} s in {megabytes:.0f} MB, pyarrow {base_seconds:.1f} s in "
                f"{base_megabytes:.0f} MB, time ratio {seconds / base_seconds:.2f}"
            )


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 10_000_000)
