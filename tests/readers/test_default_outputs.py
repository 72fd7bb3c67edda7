"""The files that profilers write by default: what each gives, whole and when it is cut short or damaged."""

import random
import shutil
import sqlite3
from contextlib import closing

import pyarrow.parquet as pq
import pytest

import tracekit
from tests.readers.samples import CAPTURED, sample
from tests.support import FIXTURES, answers, rows
from tests.writers.exports import full_name, loaded
from tracekit import readers
from tracekit.model import recording
from tracekit.readers.source import Source

TIMES, WHOLE_US = [(14000, 6500), (21000, 6250)], [(14000, 6000), (21000, 6000)]
# The format, the kernels' times, and what else the file states: the shape, the copy, its size, calls and the range.
TIMELINES = {
    "nvprof.db": ("nvprof", TIMES, "shape copy size calls range"),
    "rocpd.db": ("rocpd", TIMES, "shape copy size calls range"),
    "rpd.db": ("rpd", TIMES, "shape copy size calls range"),
    "rocprof-v1.db": ("rocprof_db", TIMES, "copy calls range"),
    "rocprofv3.json": ("rocprof_json", TIMES, "shape copy size calls range"),
    "rocprof-v1.json": ("chrome", TIMES, "copy calls"),
    "rpd.json": ("chrome", WHOLE_US, "copy calls"),
    "onnx.json": ("chrome", WHOLE_US, "shape copy"),
    "proton.json": ("chrome", TIMES, ""),
    "nvprof-trace.csv": ("cuda_csv", TIMES, "shape copy size"),
    "nsys-trace.csv": ("cuda_csv", TIMES, "shape copy"),
}
SUMMARIES = ["nvprof-summary.csv", "proton.hatchet"]
TOTALS = "SELECT sum(calls), sum(total_ns) FROM report.kernels"
WARNINGS = "SELECT code FROM diagnostics WHERE severity = 'warning'"


@pytest.mark.parametrize("name", TIMELINES)
def test_each_timeline_gives_the_same_run(tmp_path, name):
    form, times, stated = TIMELINES[name]
    formats, kernels, copies, steps, warnings = answers(
        sample(tmp_path, name),
        "SELECT format FROM inputs",
        """SELECT k.name, k.start_ns - min(k.start_ns) OVER () + 14000, k.duration_ns, k.grid, k.block,
            c.name LIKE '%Launch%' FROM kernels k LEFT JOIN events c ON c.id = k.launch_id ORDER BY 2""",
        "SELECT duration_ns, direction, bytes FROM events WHERE kind = 'copy'",
        "SELECT duration_ns FROM events WHERE kind = 'range' AND name = 'step'",
        WARNINGS,
    )
    shape = ([256, 1, 1], [64, 1, 1]) if "shape" in stated else (None, None)
    assert formats == [(form,)]
    assert kernels == [("scale(float*)", *each, *shape, "calls" in stated or None) for each in times]
    assert copies == [(6000, "h2d", 4096 if "size" in stated else None)] * ("copy" in stated)
    assert steps == [(16000,)] * ("range" in stated)
    assert warnings == []


@pytest.mark.parametrize("name", [*TIMELINES, "jax.xplane.pb"])
def test_each_timeline_is_whole_in_trace_processor(tmp_path, name):
    path = sample(tmp_path, name)
    events = rows("SELECT name, duration_ns FROM events", path)
    with loaded(tmp_path / "out.pftrace", path) as trace:
        assert sorted(trace.rows(f"SELECT {full_name('s')}, dur FROM slice s")) == sorted(events)


@pytest.mark.parametrize("name", SUMMARIES)
def test_a_summary_gives_only_its_kernels_as_kernels(tmp_path, name):
    query = "SELECT name, calls, total_ns FROM report.kernels"
    assert answers(sample(tmp_path, name), query, WARNINGS) == [[("scale(float*)", 2, 12750)], []]


@pytest.mark.parametrize(
    "text",
    [
        "Time (%),Total Time (ns),Num Calls,Avg (ns),Min (ns),Max (ns),Name\n100.0,4000,2,2000.0,2000,2000,cudaFree\n",
        "Time (%),Total Time (ns),Count,Avg (ns),Min (ns),Max (ns),Operation\n100.0,6,1,6.0,6,6,[CUDA memset]\n",
        "Time (%),Total Time (ns),Instances,Avg (ns),Min (ns),Max (ns),Style,Range\n100.0,6,1,6.0,6,6,PushPop,:step\n",
    ],
)
def test_summaries_of_other_things_hold_no_kernels(tmp_path, text):
    (path := tmp_path / "sum.csv").write_text(text)
    assert answers(path, "FROM report.kernels", WARNINGS) == [[], [("no_kernels",)]]


@pytest.mark.parametrize(
    ("name", "old", "new"),
    [
        ("nsys-trace.csv", "CorrId,GrdX,GrdY,GrdZ,BlkX", "Corr Id,Grd X,Grd Y,Grd Z,Blk X"),
        ("nsys-trace.csv", "CUDA memcpy ", "CUDA\u00a0memcpy\u00a0"),
        ("nvprof-trace.csv", "\nms,us", "\n,,-,-\nms,us"),
    ],
)
def test_a_trace_that_was_edited_and_saved_again(tmp_path, name, old, new):
    query = "SELECT kind, name, start_ns, duration_ns, grid, block FROM events ORDER BY start_ns"
    clean = rows(query, path := sample(tmp_path, name))
    path.write_text(path.read_text().replace(old, new), encoding="utf-8")
    assert rows(query, path) == clean


@pytest.mark.parametrize("name", ["nvprof-trace.csv", "nvprof-summary.csv"])
def test_nvprof_s_csv_without_its_rows_or_its_units(tmp_path, name):
    lines = (path := sample(tmp_path, name)).read_text(encoding="utf-8").splitlines(keepends=True)
    units = next(number for number, line in enumerate(lines) if '"Name"' in line) + 1
    for kept, message in (
        (lines[:units], "no rows below it"),
        ([*lines[: units + 1], "\n"], "no rows below it"),
        (lines[:units] + lines[units + 1 :], "states no unit|no total time with a unit"),
    ):
        path.write_text("".join(kept), encoding="utf-8")
        with pytest.raises(tracekit.TracekitError, match=message):
            tracekit.open(path)


def test_nsys_s_summary_agrees_with_its_export():
    query = "SELECT name, calls, total_ns FROM report.kernels ORDER BY name"
    assert rows(query, FIXTURES / "nsys/h200.kern_sum.csv") == rows(query, FIXTURES / "nsys/h200.sqlite.gz")


@pytest.mark.parametrize("name", ["rocpd.db", "rocprofv3.json", "rocprof-v1.db"])
def test_amd_s_counters_come_along_and_the_environment_does_not(tmp_path, name):
    tracekit.convert(sample(tmp_path, name), run := tmp_path / "run.tk")
    query = "SELECT value FROM kernel_counters WHERE counter = 'memory_read_bytes'"
    assert rows(query, run)[0][0] == pytest.approx(4096, rel=0.03)
    stored = [pq.read_table(file).to_pylist() for file in run.glob("*/*.parquet")]
    assert "not-for-output" not in f"{stored}{(run / 'manifest.json').read_text()}"


def test_nsight_compute_s_report_and_its_printed_text_agree():
    query = "SELECT name, calls, total_ns, occupancy_pct FROM report.kernels ORDER BY name"
    report, printed = (rows(query, CAPTURED[name]) for name in ("planted.ncu-rep", "planted.txt"))
    assert sum(row[2] for row in report) == 2283616
    assert [row[:2] for row in report] == [row[:2] for row in printed]
    assert [row[2:] for row in report] == [pytest.approx(row[2:], rel=0.005) for row in printed]


def test_a_report_of_a_later_version_gets_the_export_command(tmp_path):
    content = (path := sample(tmp_path, "planted.ncu-rep")).read_bytes()
    path.write_bytes(content.replace(b"\x08\x07", b"\x08\x08", 1))
    with pytest.raises(tracekit.TracekitError, match=r"(?s)version 8.*ncu --import"):
        tracekit.open(path)


def test_a_real_xspace():
    launched = "SELECT count(launch_id), count(grid), count(DISTINCT device) FROM kernels"
    assert answers(CAPTURED["jax.xplane.pb"], TOTALS, launched, WARNINGS) == [[(69, 12271546)], [(69, 69, 1)], []]


@pytest.mark.parametrize("given", ["", "*"])
def test_a_rocprof_compute_folder_counts_each_dispatch_once(given):
    with tracekit.open(FIXTURES / "formats/rocprof-compute" / given) as trace:
        assert trace.sql(TOTALS).to_pylist() == [{"sum(calls)": 2, "sum(total_ns)": 12750}]
        assert trace.sql("SELECT name, compute_units FROM devices").to_pylist() == [
            {"name": "Example GPU", "compute_units": 104}
        ]
        assert (
            len(trace.sql(f"{WARNINGS} UNION ALL SELECT counter FROM kernel_counters WHERE counter LIKE 'obj%'")) == 0
        )


def test_a_channel_s_number_is_no_unit():
    query = "SELECT name, unit, kind FROM counters WHERE name LIKE 'TCC_EA_RDREQ[%' ORDER BY name"
    expected = [(f"TCC_EA_RDREQ[{channel}]", "events", "amount") for channel in (0, 1)]
    assert rows(query, FIXTURES / "formats/rocprof-compute") == expected


def test_the_roofline_and_the_causes_of_a_rocprof_compute_folder():
    roofline, causes = answers(
        FIXTURES / "formats/rocprof-compute",
        "SELECT flop, bytes, bound FROM report.roofline",
        "SELECT cause FROM report.causes",
    )
    assert roofline == [(2 * 64 * (256 + 2 * 512), 2 * 64 * (90_000 + 4000), "memory")]
    assert causes == [("memory_roof",)]


@pytest.mark.parametrize(
    ("counters", "cause"),
    [
        ({"SQ_ACTIVE_INST_VALU": 95}, "compute_roof"),
        ({"SQ_VALU_MFMA_BUSY_CYCLES": 360}, "compute_roof"),
        ({"SQ_LDS_IDX_ACTIVE": 90, "SQ_LDS_BANK_CONFLICT": 80}, "bank_conflicts"),
        ({"SQ_ACTIVE_INST_VALU": 30}, "unknown"),
    ],
)
def test_amd_s_shares_are_parts_of_the_cycles_that_a_dispatch_had(tmp_path, counters, cause):
    """Each value is in millions. The dispatch has 100 million cycles: 1 ms on 100 CUs, at half of their top clock."""
    (tmp_path / "sysinfo.csv").write_text("workload_name,gpu_model,cu_per_gpu,max_sclk,num_xcd\nw,GPU,100,2000,8\n")
    (tmp_path / "pmc_perf.csv").write_text(
        f"Dispatch_ID,Kernel_Name,GPU_ID,Start_Timestamp,End_Timestamp,GRBM_GUI_ACTIVE,{','.join(counters)}\n"
        f"0,k,1,1000000,2000000,8000000,{','.join(f'{value}000000' for value in counters.values())}\n"
    )
    assert rows("SELECT cause FROM report.causes WHERE priority = 1", tmp_path) == [(cause,)]


@pytest.mark.parametrize("model", ["mi200", "mi300x"])
def test_amd_s_bytes_are_those_of_a_real_copy_kernel(shared, model):
    query = "SELECT value / calls FROM kernel_counters WHERE counter IN ('memory_read_bytes', 'l2_bytes') ORDER BY 1"
    found = [value for (value,) in rows(query, shared / "corpus/rocprof-compute" / model)]
    assert found == pytest.approx([8 << 20, 16 << 20], rel=0.01)


def test_rocprofv2_s_rows_that_lack_two_columns(tmp_path):
    header = "Index,KernelName,gpu-id,queue-id,grd,wgr,sig,obj,SQ_WAVES,DispatchNs,BeginNs,EndNs,CompleteNs"
    (path := tmp_path / "results.csv").write_text(f'{header}\n\n0,"k",4,1,128,64,2,0,5000,5400,0\n')
    assert answers(path, TOTALS, "SELECT counter, value FROM kernel_counters") == [[(1, 400)], [("SQ_WAVES", 2)]]


def read(path, content):
    """The number of events and figures, and the warnings' codes. None if the file is refused."""
    path.write_bytes(content)
    shutil.rmtree(folder := path.with_name("part"), ignore_errors=True)
    try:
        part = readers.import_file(Source(path.name, path), folder)
    except tracekit.TracekitError as error:
        assert error.message.startswith(path.name) and error.hint
        return None
    count = sum(pq.read_metadata(part.file(table)).num_rows for table in {"events", "figures"} & {*part.info.tables})
    return count, [found.code for found in recording.diagnostics(part)]


@pytest.mark.parametrize("name", [*TIMELINES, *SUMMARIES, *CAPTURED])
def test_a_file_that_is_cut_short_says_so(tmp_path, name):
    content = (path := sample(tmp_path, name)).read_bytes()
    whole, _ = read(path, content)
    # A text that ends with a line, or within a table's closing rule, cannot be told from a whole one.
    sizes = (len(content) * percent // 100 for percent in range(7, 100, 13))
    for size in (size for size in sizes if name != "planted.txt" or content[:size].count(b"-\n") % 3):
        if b"\n" not in content[size - 1 : size + 1] and (outcome := read(path, content[:size])):
            assert outcome[0] <= whole and {"cut_short", "no_line_end"} & {*outcome[1]}, size


@pytest.mark.parametrize("name", [*TIMELINES, *SUMMARIES, *CAPTURED])
def test_a_damaged_file_is_read_or_refused_and_never_crashes(tmp_path, name):
    content, chance = (path := sample(tmp_path, name)).read_bytes(), random.Random(0)
    for _ in range(3 if name in CAPTURED else 12):
        place = chance.randrange(len(content))
        read(path, content[:place] + chance.randbytes(8) + content[place + 8 :])
    assert read(path, chance.randbytes(64) + content[64:]) is None or name.endswith((".csv", ".txt"))


def test_a_database_is_never_taken_for_a_table_of_text(tmp_path):
    change = "DROP TABLE rocpd_op; CREATE TABLE launches (\nname,start_ns,end_ns\n);"
    with pytest.raises(tracekit.TracekitError, match="an SQLite database, but not a profiler's"):
        tracekit.open(sample(tmp_path, "rpd.db", change))


def test_a_database_whose_rows_are_still_in_its_log_is_refused(tmp_path):
    with closing(sqlite3.connect(path := sample(tmp_path, "rpd.db"))) as connection:
        connection.executescript("PRAGMA journal_mode = WAL; DELETE FROM rocpd_op WHERE id = 3")
        with pytest.raises(tracekit.TracekitError, match="not closed"):
            tracekit.open(path)
    assert rows(TOTALS, path) == [(1, 6500)]


def test_a_database_with_no_rows_is_refused(tmp_path):
    change = "".join(f"DELETE FROM {table};" for table in ("OPS", "COPY", "HIP", "rocTX", "KERN"))
    with pytest.raises(tracekit.TracekitError, match="holds no events"):
        tracekit.open(sample(tmp_path, "rocprof-v1.db", change))


def test_a_vtune_result_is_read_through_vtune(tmp_path, monkeypatch):
    (result := tmp_path / "r000gh").mkdir()
    (result / "r000gh.vtune").touch()
    table = "Computing Task,Computing Task:Total Time,Computing Task:Instance Count\\ngemm,0.5,4\\n"
    (vtune := tmp_path / "vtune").write_text(f'#!/bin/sh\ntest -f "$8/r000gh.vtune" && printf "{table}" > "${{10}}"')
    vtune.chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    assert rows(TOTALS, result) == rows(TOTALS, result / "r000gh.vtune") == [(4, 500_000_000)]
