import csv
import io

import pytest

import tracekit
from tests.support import call, rows

HEADER = [
    "Computing Task",
    "Work Size:Global",
    "Work Size:Local",
    "Computing Task:Total Time",
    "Computing Task:Instance Count",
    "Computing Task:SIMD Width",
    "XVE Array:Active(%)",
    "XVE Array:Stalled(%)",
    "XVE Array:Idle(%)",
    "XVE Stall Reasons:SBID(%)",
    "GPU Memory Bandwidth, GB/sec:Read",
]
TASKS = [
    ["gemm<1, 2>", "128 x 8", "16 x 2", "1.500", "3", "16", "30.0", "60.0", "10.0", "55.5", "2.5"],
    ["tiny", "64", "", "0.000004", "1", "32", "0.0", "0.0", "100.0", "0.0", "0.0"],
    ["clEnqueueWriteBuffer", "", "", "0.25", "2", "", "0.0", "0.0", "100.0", "0.0", "4.0"],
    ["[Outside any task]", "", "", "0.0", "0", "", "1.0", "2.0", "97.0", "0.0", "0.0"],
]
EXPECTED = [("gemm<1, 2>", 3, 1_500_000_000, 60.0, 10.0), ("tiny", 1, 4000, None, None)]


def text(table, separator="\t"):
    out = io.StringIO()
    csv.writer(out, delimiter=separator, lineterminator="\n").writerows(table)
    return out.getvalue()


def kernels(path, *columns):
    found = csv.DictReader(io.StringIO(call("report", "kernels", path, "--format", "csv").stdout))
    columns = columns or ("calls", "total_ns", "eu_stall_pct", "eu_idle_pct")
    return [(row["name"], *(float(row[each]) if row[each] else None for each in columns)) for row in found]


@pytest.fixture
def path(tmp_path):
    return tmp_path / "tasks.csv"


PLAIN = text([HEADER, *TASKS])
SAVED = {
    "tabs": PLAIN.encode(),
    "commas": text([HEADER, *TASKS], ",").encode(),
    "commas with no quotes": PLAIN.replace("\t", ",").encode(),
    "own separator": text([HEADER, *TASKS], "@").encode(),
    "decimal commas": text([HEADER, *TASKS], ";").replace(".", ",").encode(),
    "windows": ("war:Column filter is ON.\n\n" + PLAIN).replace("\n", "\r\n").encode("utf-16"),
    "old": PLAIN.replace("XVE", "EU").replace("Computing Task", "Computing Task (GPU)").encode(),
    "with a total": text([HEADER, *TASKS, ["Total", "", "", "1.750004", "6", *[""] * 6]]).encode(),
    "upper case": text([[label.upper() for label in HEADER], *TASKS]).encode(),
}


@pytest.mark.parametrize("way", SAVED)
def test_however_it_is_saved(path, way):
    path.write_bytes(SAVED[way])
    assert kernels(path) == EXPECTED


def test_counters_and_shapes(path):
    path.write_text(PLAIN.replace("\t64\t\t", "\t1,024.0\t64.0\t"))
    found = rows("SELECT name, counter, value FROM internal.figures WHERE counter IS NOT NULL", path)
    gemm = {counter: value for name, counter, value in found if name.startswith("gemm")}
    assert gemm["stall_memory_pct"] == gemm["XVE Stall Reasons:SBID(%)"] == 55.5
    assert gemm["memory_read_bytes"] == 3.75e9
    assert [row[1:] for row in found if row[0] == "tiny"] == [("Computing Task:SIMD Width", 32)]
    shapes = "SELECT DISTINCT grid_x, grid_y, block_x, block_y FROM stored.figures WHERE kind = 'kernel' ORDER BY 1"
    assert rows(shapes, path) == [(8, 4, 16, 2), (16, 1, 64, 1)]


def test_without_eu_columns_and_with_adapters(path):
    adapters = ["GPU Adapter", "0:3:0.0 : Arc B580", "0:58:0.0 : Arc B580"]
    path.write_text(text([adapter, *row[:6]] for adapter, row in zip(adapters, [HEADER, *TASKS], strict=False)))
    assert kernels(path) == [(*row[:3], None, None) for row in EXPECTED]
    assert rows("SELECT pci_address FROM devices ORDER BY 1", path) == [("0000:03:00.0",), ("0000:3a:00.0",)]


def test_cut_short(path):
    path.write_text(PLAIN[: PLAIN.index("0.000004") + 4])
    assert kernels(path) == EXPECTED[:1]
    assert ("cut_short",) in rows("SELECT code FROM diagnostics", path)


def test_report_for_terminals_gets_the_command(path):
    path.write_text(PLAIN.replace("\t", "  "))
    with pytest.raises(tracekit.TracekitError) as raised:
        rows("SELECT 1", path)
    assert "-format csv" in raised.value.hint


def test_real_report(shared):
    found = kernels(shared / "corpus/vtune/xe2_computing_tasks.tsv")
    assert found[0][1:] == pytest.approx((9060, 1_875_260_000, 57.2, 4.4))
    assert found[-1][1:] == (3, 21_000, None, None)
    assert sum(row[1] for row in found) == 9461
