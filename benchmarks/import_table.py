"""Time and memory of converting a large table of launches, against pyarrow alone copying it to Parquet.

python -m benchmarks.import_table [--launches 10000000]
"""

import sys
import tempfile
from pathlib import Path

import duckdb

from benchmarks.measure import TRACEKIT, argument_parser, measure

COPY = """
import sys, pyarrow.csv, pyarrow.parquet as pq
read = pyarrow.csv.read_csv if sys.argv[1].endswith(".csv") else pq.read_table
pq.write_table(read(sys.argv[1]), sys.argv[2], compression="zstd")
"""


def write_tables(folder, launches):
    rows = f"""
        SELECT 'void elementwise_kernel<float, ' || hash(i) % 200 || '>(float*)' AS name, 'kernel' AS kind,
            1798194204247368549 + i * 9000 AS start_ns, start_ns + 1000 + (hash(i, 1) % 7000)::BIGINT AS end_ns,
            i % 4 AS queue, 1 + hash(i) % 200 || 'x1x1' AS grid, '128x1x1' AS block
        FROM range({launches}) AS launches(i)
    """
    for suffix in ("csv", "parquet"):
        duckdb.sql(f"COPY ({rows}) TO ?", params=[str(folder / f"launches.{suffix}")])


def main():
    parser = argument_parser(__doc__)
    parser.add_argument("--launches", type=int, default=10_000_000)
    launches = parser.parse_args().launches
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        write_tables(folder, launches)
        for suffix in ("csv", "parquet"):
            table = folder / f"launches.{suffix}"
            ours = measure([*TRACEKIT, "convert", table, "-o", folder / f"{suffix}.tk"])
            peer = measure([sys.executable, "-c", COPY, table, folder / "copy.parquet"])
            print(f"{suffix}: {launches:,} launches, {table.stat().st_size / 1e6:.0f} MB")
            print(f"{suffix}: tracekit {ours}; pyarrow {peer}; {ours.seconds / peer.seconds:.2f} times as long")


if __name__ == "__main__":
    main()
