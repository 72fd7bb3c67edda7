"""Time and memory of converting a large Nsight Systems export, against Python's sqlite3 merely fetching its rows.

    python -m benchmarks.import_nsys [--megabytes 1000]

The export has the tables of a real one, and the mix of a PyTorch run: for each kernel a call and an NVTX range, and
a copy for every tenth. The targets, at 1 GB: at most 600 MB, and at least twice as fast.
"""

import gzip
import sqlite3
import sys
import tempfile
from contextlib import closing
from pathlib import Path

from benchmarks.measure import TRACEKIT, argument_parser, measure

REAL_EXPORT = Path(__file__).resolve().parents[1] / "fixtures/nsys/h200.sqlite.gz"
BYTES_PER_LAUNCH = 189
TABLES = ["CUPTI_ACTIVITY_KIND_KERNEL", "CUPTI_ACTIVITY_KIND_RUNTIME", "CUPTI_ACTIVITY_KIND_MEMCPY", "NVTX_EVENTS"]
FETCH = """
import sqlite3, sys
database = sqlite3.connect(sys.argv[1])
for table in sys.argv[2:]:
    rows = database.execute(f"SELECT * FROM {table}")
    while rows.fetchmany(1000):
        pass
"""
FILL = """
CREATE TEMP VIEW launches AS
    WITH RECURSIVE numbers(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM numbers LIMIT {launches})
    SELECT i, 1000000000 + i * 9000 + i * 7919 % 997 AS t, i * i % 1009 % 200 AS k, 281488985686016 AS process
    FROM numbers;
DELETE FROM CUPTI_ACTIVITY_KIND_KERNEL;
DELETE FROM CUPTI_ACTIVITY_KIND_RUNTIME;
DELETE FROM CUPTI_ACTIVITY_KIND_MEMSET;
DELETE FROM GPU_METRICS;
CREATE TABLE CUPTI_ACTIVITY_KIND_MEMCPY (start INTEGER, end INTEGER, deviceId INTEGER, contextId INTEGER,
    greenContextId INTEGER, streamId INTEGER, correlationId INTEGER, globalPid INTEGER, bytes INTEGER,
    copyKind INTEGER, deprecatedSrcId INTEGER, srcKind INTEGER, dstKind INTEGER, srcDeviceId INTEGER,
    srcContextId INTEGER, dstDeviceId INTEGER, dstContextId INTEGER, migrationCause INTEGER, graphNodeId INTEGER,
    virtualAddress INTEGER, copyCount INTEGER);
CREATE TABLE NVTX_EVENTS (start INTEGER, end INTEGER, eventType INTEGER, rangeId INTEGER, category INTEGER,
    color INTEGER, text TEXT, globalTid INTEGER, endGlobalTid INTEGER, textId INTEGER, domainId INTEGER,
    uint64Value INTEGER, int64Value INTEGER, doubleValue REAL, uint32Value INTEGER, int32Value INTEGER,
    floatValue REAL, jsonTextId INTEGER, jsonText TEXT, binaryData TEXT);
INSERT INTO StringIds SELECT 1000 + i % 200, 'void elementwise_kernel<float, ' || i || '>(float*)'
    FROM launches LIMIT 200;
INSERT INTO StringIds VALUES (2000, 'cudaLaunchKernel_v7000');
INSERT INTO CUPTI_ACTIVITY_KIND_KERNEL SELECT t + 5000, t + 6000 + k * 9 + i % 101, 0, 1, 0, 7 + i % 4, i, process,
    1000 + k, 1000 + k, 1000 + k, 1, 1, 16 + k % 64, 1 + k * 8, 1, 1, 256, 1, 1, 0, k % 3 * 4096, 0, 155713536, i,
    32768, NULL, 0 FROM launches;
INSERT INTO CUPTI_ACTIVITY_KIND_RUNTIME SELECT t + 500, t + 3500 + i % 499, 0, process + 835, i, 2000, 0, NULL
    FROM launches;
INSERT INTO CUPTI_ACTIVITY_KIND_MEMCPY (start, end, deviceId, contextId, greenContextId, streamId, correlationId,
    globalPid, bytes, copyKind, srcKind, dstKind, copyCount)
    SELECT t, t + 2000 + k, 0, 1, 0, 20, {launches} + i, process, 4096 * k, 1, 0, 2, 1 FROM launches WHERE i % 10 = 0;
INSERT INTO NVTX_EVENTS (start, end, eventType, text, globalTid, domainId)
    SELECT t, t + 4500 + i % 307, 59, 'aten::operator_' || k, process + 835, 0 FROM launches;
"""


def write_export(path, launches):
    path.write_bytes(gzip.decompress(REAL_EXPORT.read_bytes()))
    with closing(sqlite3.connect(path)) as database:
        database.executescript("PRAGMA journal_mode = OFF;" + FILL.format(launches=launches))


def main():
    parser = argument_parser(__doc__)
    parser.add_argument("--megabytes", type=int, default=1000)
    megabytes = parser.parse_args().megabytes
    with tempfile.TemporaryDirectory() as folder:
        export, launches = Path(folder, "run.sqlite"), megabytes * 10**6 // BYTES_PER_LAUNCH
        write_export(export, launches)
        print(f"{launches:,} launches, {export.stat().st_size / 1e6:.0f} MB")
        ours = measure([*TRACEKIT, "convert", export, "-o", Path(folder, "run.tk")])
        peer = measure([sys.executable, "-c", FETCH, export, *TABLES])
    speed = peer.seconds / ours.seconds
    print(f"tracekit {ours}; sqlite3 {peer}")
    print(f"{speed:.2f} times as fast, and {peer.cpu_seconds / ours.cpu_seconds:.2f} times by CPU time")
    if megabytes >= 1000 and (speed < 2 or ours.megabytes > 600):
        sys.exit("missed the target")


if __name__ == "__main__":
    main()
