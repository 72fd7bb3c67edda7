"""The Intercept Layer's trace and report, and unitrace's and onetrace's Chrome JSON."""

import json

import pytest

import tracekit
from tests.readers.test_vtune import kernels
from tests.support import answers, rows
from tracekit.readers.chrome import stream

REPORT = """Total Enqueues: 3

Host Performance Timing Results:

Total Time (ns): 70

    Function Name,  Calls,     Time (ns), Time (%),  Average (ns),      Min (ns),      Max (ns)
         clFinish,      1,            70,  100.00%,            70,            70,            70

Device Performance Timing Results for Arc (512CUs, 2400MHz):

Total Time (ns): 5009

    Function Name,  Calls,     Time (ns), Time (%),  Average (ns),      Min (ns),      Max (ns)
gemm SIMD8 GWO[ 0, 0 ] GWS[ 64 x 6 ] LWS[ 16 x 2 ],      1,  5000,  99.82%,   5000,   5000,  5000
clEnqueueReadBuffer( 16 bytes ),  2,   9,    0.18%,             4,             4,             5
"""
WORK = "kind IN ('kernel', 'copy', 'fill')"
LAUNCHERS = f"SELECT c.name FROM events e JOIN events c ON c.id = e.launch_id WHERE e.{WORK} ORDER BY e.start_ns"


def span(name, tid, ts, dur, pid=7, cat=None, **args):
    event = {"ph": "X", "pid": pid, "tid": tid, "name": name, "ts": ts, "dur": dur, "args": args}
    return event | ({"cat": cat} if cat else {})


def meta(fact, pid=7, tid=0, **args):
    return {"ph": "M", "name": fact, "pid": pid, "tid": tid, "args": args}


def stages(name, tid, words, **args):
    return [span(f"{name} ({word})", tid, ts, 5, **args) for word, ts in zip(words.split(), (1, 6, 11), strict=True)]


def save(folder, events):
    path = folder / "trace.json"
    # The Intercept Layer writes the tid of the tenth queue as a number that ends in 0.
    path.write_text(json.dumps(events).replace('"0.10"', "0.10"))
    return path


def layer_trace():
    return [
        meta("clintercept_start_time", start_time=5),
        meta("thread_name", tid=1.1, name="IOQ 0x55.0.0 Xeon (CL_DEVICE_TYPE_CPU)"),
        meta("thread_name", tid=10.1, name="OOQ 0x56.1.0 Arc (CL_DEVICE_TYPE_GPU) (F:0 I:0)"),
        span("clEnqueueNDRangeKernel( gemm )", 7, 0, 1, id=0),
        *stages("gemm SIMD8 SLM=64 GWS[ 64 x 6 ] LWS[ 16 x 2 ]", "0.10", "Queued Submitted Execution", id=0),
        span("clEnqueueReadBuffer( blocking )", 7, 18, 9, id=1),
        span("clEnqueueReadBuffer( 16 bytes )", 1.1, 20, 2, id=1),
    ]


@pytest.mark.parametrize("batch_bytes", [1, stream.BATCH_BYTES])
def test_layer_trace(tmp_path, monkeypatch, batch_bytes):
    monkeypatch.setattr(stream, "BATCH_BYTES", batch_bytes)
    monkeypatch.setattr(stream, "_PIECE_BYTES", 64)
    work, launchers, waits = answers(
        save(tmp_path, layer_trace()),
        f"SELECT e.name, d.name, queue, bytes, direction FROM events e JOIN devices d USING (device) WHERE {WORK} "
        "ORDER BY start_ns",
        LAUNCHERS,
        "SELECT queued_ns, submitted_ns, start_ns, grid_x, grid_y, local_memory_bytes FROM stored.events "
        "WHERE name LIKE 'gemm%'",
    )
    assert work == [("gemm", "Arc", 10, None, None), ("clEnqueueReadBuffer", "Xeon", 1, 16, "d2h")]
    assert launchers == [("clEnqueueNDRangeKernel( gemm )",), ("clEnqueueReadBuffer( blocking )",)]
    assert waits == [(1000, 6000, 11000, 4, 3, 64)]


def test_report_alone_and_beside_its_trace(tmp_path):
    (tmp_path / "report.txt").write_text(REPORT)
    assert kernels(tmp_path, "calls", "total_ns") == [("gemm", 1, 5000)]
    assert answers(tmp_path, "SELECT name FROM devices", "SELECT code FROM diagnostics") == [[("Arc",)], []]
    save(tmp_path, layer_trace())
    assert kernels(tmp_path, "calls", "total_ns") == [("gemm", 1, 5000)]


def test_report_cut_short(tmp_path):
    path = tmp_path / "report.txt"
    path.write_text(REPORT[: REPORT.index("clEnqueueRead")])
    assert rows("SELECT code FROM diagnostics", path) == [("rows_missing",)]
    path.write_text(REPORT[:20])
    with pytest.raises(tracekit.TracekitError, match="holds no timings"):
        rows("SELECT 1", path)


def test_report_titles(tmp_path):
    path = tmp_path / "report.txt"
    path.write_text(REPORT.replace("e Performance", "e\u00a0Performance"), "utf-8")
    assert rows("SELECT kind FROM stored.figures ORDER BY id", path) == [("api",), ("kernel",), ("copy",)]
    path.write_text(REPORT.replace("Host Performance", ""))
    with pytest.raises(tracekit.TracekitError, match="line 7: nothing says"):
        rows("SELECT 1", path)


def test_unitrace(tmp_path):
    gpu, flow = 2**32 - 1, {"name": "dep", "cat": "Flow_H2D_5_3", "id": 5}
    events = [
        span("zeCommandListAppendLaunchKernel", 7, 1, 2, cat="cpu_op"),
        {"ph": "s", "pid": 7, "tid": 7, "ts": 1, **flow},
        span("gemm[SIMD32 {4; 2; 1} {8; 8; 1}]", gpu, 5, 3, gpu, "gpu_op", id="5"),
        {"ph": "t", "pid": gpu, "tid": gpu, "ts": 5, **flow},
        span("scan[SIMD32 {64; 1; 1} {8; 1; 1}]", gpu - 1, 9, 1, gpu, "gpu_op", id="6"),
        span("zeCommandListAppendMemoryCopy(D2M)[64]", gpu, 11, 1, gpu, "gpu_op", id="7"),
        span("zeCommandListAppendBarrier", gpu, 12, 1, gpu, "gpu_op", id="8"),
        meta("process_name", gpu, name="RANK 3 DEVICE<node7>[Arc] 0:3a:0:0 #0"),
        meta("thread_name", gpu, gpu, name="Thread 7 L0 Engine<0,0>"),
        meta("thread_name", gpu, gpu - 1, name="Thread 7 CL Queue<0x55>"),
    ]
    assert answers(
        save(tmp_path, {"traceEvents": events}),
        f"SELECT name, grid_x, bytes, direction FROM stored.events WHERE {WORK} ORDER BY start_ns",
        LAUNCHERS,
        "SELECT name, pci_address FROM devices",
        "SELECT rank, host FROM inputs",
    ) == [
        [("gemm", 4, None, None), ("scan", 8, None, None), ("zeCommandListAppendMemoryCopy(D2M)", None, 64, "d2h")],
        [("zeCommandListAppendLaunchKernel",)],
        [("Arc", "0000:3a:00.0")],
        [(3, "node7")],
    ]


def test_onetrace(tmp_path):
    queue = 94_000_000_000_000
    events = [
        meta("start_time", CLOCK_REALTIME="1700000000000000000"),
        span("zeCommandListAppendLaunchKernel", "7", 0, 1, id="1"),
        *stages("gemm[SIMD32 {4; 2; 1} {8; 8; 1}]", f"1.1.{queue}", "Appended Submitted Executed", id="1.1"),
        span("clEnqueueWriteBuffer", "7", 20, 9, id="2"),
        span("clEnqueueWriteBuffer[64 bytes]", str(queue + 8), 22, 2, id="2"),
    ]
    assert answers(
        save(tmp_path, events),
        f"SELECT name, queue, bytes FROM events WHERE {WORK} ORDER BY start_ns",
        LAUNCHERS,
        "SELECT queued_ns, submitted_ns, grid_x FROM stored.events WHERE kind = 'kernel'",
        "SELECT origin_ns FROM internal.inputs",
    ) == [
        [("gemm", queue, None), ("clEnqueueWriteBuffer", queue + 8, 64)],
        [("zeCommandListAppendLaunchKernel",), ("clEnqueueWriteBuffer",)],
        [(1000, 6000, 4)],
        [(1_700_000_000_000_000_000,)],
    ]


@pytest.mark.parametrize("run", ["generated_pocl_stages", "generated_pocl_transfers"])
def test_real_trace_agrees_with_its_report(shared, run):
    totals = (
        "SELECT kind, name, sum({})::BIGINT, sum({})::BIGINT FROM stored.{} WHERE kind != 'api' AND name[1] != '(' "
    )
    totals += "GROUP BY ALL ORDER BY ALL"
    traced, reported = answers(
        shared / "corpus/clintercept" / run,
        totals.format(1, "duration_ns", "events"),
        totals.format("calls", "total_ns", "figures"),
    )
    assert len(traced) >= 4
    assert traced == reported
