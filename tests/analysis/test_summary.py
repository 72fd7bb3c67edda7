import shlex
import sys

import pytest

import tracekit
from tests.recordings import event, kernel, make
from tests.support import FIXTURES, call, rows
from tracekit.analysis import database

MS = 10**6

PROGRAM = """
import sys, time
import numpy as np, pyopencl as cl

context = cl.Context(cl.get_platforms()[0].get_devices()[:1])
queue = cl.CommandQueue(context)
program = cl.Program(context, '''
    kernel void work(global float *a) { float x = a[0]; for (int n = 0; n < 20000; n++) x = x * x + 0.1f; a[1] = x; }
    kernel void add(global float *a) { a[2] += 1; }''').build()
work, add, host = program.work, program.add, np.zeros(1 << 23, np.float32)
buffer = cl.Buffer(context, cl.mem_flags.COPY_HOST_PTR, hostbuf=host)
for warm_up in (work, add):
    warm_up(queue, (1,), None, buffer).wait()

import tracekit
fault, copies = sys.argv[1], []
with tracekit.range("steady"):
    # Where the fault is on the device, all is queued first, so that a busy machine cannot make the host late too.
    gate = cl.UserEvent(context)
    if fault != "host late":
        cl.enqueue_barrier(queue, [gate])
    for _ in range(10):
        work(queue, (1,), None, buffer)
        if fault == "copies":
            for target, source in [(host, buffer), (buffer, host)] * 2:
                copies.append(cl.enqueue_copy(queue, target, source, is_blocking=False))
        elif fault == "tiny launches":
            for _ in range(2000):
                add(queue, (1,), None, buffer)
        else:
            queue.flush()
            time.sleep(0.05)
    gate.set_status(cl.command_execution_status.COMPLETE)
    queue.finish()
"""


def test_findings_are_ranked_by_the_time_at_stake(tmp_path):
    events = [
        event("api", "launch", 0, 1000, correlation=1),
        kernel("gemm", 0, 20 * MS, correlation=1),
        event("copy", "upload", 20 * MS, 10 * MS, bytes=10**8, direction="h2d"),
        event("api", "launch", 95 * MS, 0, correlation=2),
        kernel("ncclDevKernel_AllReduce", 95 * MS, 5 * MS, correlation=2),
    ]
    run = make(tmp_path / "my run.tk", events)
    found = rows("SELECT finding, name, share_pct, command FROM report.summary", run)
    assert [row[:3] for row in found] == [
        ("host late", None, 65),
        ("kernel", "gemm", 20),
        ("copies", None, 10),
        ("communication", None, 5),
    ]
    assert "host late" in call(*shlex.split(found[0][3])[1:]).stdout


def test_findings_and_their_commands_keep_to_the_filters(tmp_path):
    run = make(tmp_path / "run.tk", [kernel("short", 0, 3 * MS), kernel("long", 3 * MS, 50 * MS)])
    with tracekit.open(run, end="4ms", kernel="o", offset={run: 0}) as trace:
        found = trace.report("summary").to_pylist()
    assert [(row["name"], row["share_pct"]) for row in found] == [("short", 75), ("long", 25)]
    assert found[0]["command"].endswith(f"{run} --kernel o --end 0.004s --offset {run}=0s --by shape")
    assert "short" in call(*shlex.split(found[0]["command"])[1:]).stdout


def test_a_page_says_that_it_is_limited(tmp_path):
    with tracekit.open(make(tmp_path / "run.tk", [kernel("a", 0, MS), kernel("b", MS, MS)]), end="2ms") as trace:
        assert "--end 0.002s --limit 1" in trace.html("kernels", limit=1)


def test_a_build_is_not_called_a_wait_for_the_device(tmp_path):
    events = [
        kernel("fft", 0, MS),
        event("api", "clBuildProgram", MS, 90 * MS),
        event("api", "clEnqueueNDRangeKernel", 91 * MS, 0, correlation=1),
        kernel("fft", 91 * MS, MS, correlation=1),
    ]
    [(finding, evidence)] = rows(
        "SELECT finding, evidence FROM report.summary LIMIT 1", make(tmp_path / "a.tk", events)
    )
    assert finding == "host waiting"
    assert evidence.startswith("The GPU is idle for 90 ms while the host synchronises, copies, allocates or compiles")


def test_a_real_gpus_kernels_come_with_their_counters():
    assert "It is efficient" in call("report", "summary", FIXTURES / "nvidia/overview.tk").stdout


@pytest.mark.parametrize("fault", ["copies", "tiny launches", "host late"])
def test_a_planted_fault_comes_first(tmp_path, fault):
    run = tracekit.record([sys.executable, "-c", PROGRAM, fault], tmp_path / "run.tk")
    assert run.exit_status == 0
    assert rows("SELECT finding FROM report.summary LIMIT 1", run, range="steady") == [(fault,)]


def test_a_kernel_that_began_before_the_period_is_found(tmp_path):
    run = make(tmp_path / "run.tk", [kernel("long", 0, 50 * MS), kernel("late", 50 * MS, MS)])
    found = rows("SELECT name, share_pct, evidence FROM report.summary", run, start="47ms")
    assert found == [
        ("long", 75, "It takes 3 ms, in 1 launch of 50 ms."),
        ("late", 25, "It takes 1 ms, in 1 launch of 1 ms."),
    ]
    table = rows("SELECT name, total_ns, share_pct FROM report.kernels", run, start="47ms")
    assert table == [("long", 3 * MS, 75), ("late", MS, 25)]
    for timeline in (tmp_path / "part.json", tmp_path / "part.tk"):
        tracekit.convert(run, timeline, start="47ms")
        assert rows("SELECT name FROM kernels ORDER BY start_ns", timeline) == [("long",), ("late",)]


def test_kernels_with_no_timestamps_add_to_the_whole(tmp_path):
    figures = [{"id": 0, "name": "measured", "calls": 1, "total_ns": 3 * MS}]
    run = make(tmp_path / "run.tk", [kernel("timed", 0, MS)], figures=figures)
    assert rows("SELECT name, share_pct FROM report.summary", run) == [("measured", 75), ("timed", 25)]


def test_a_long_launch_among_its_kernels_tiny_ones_is_found(tmp_path):
    events = [kernel("gemm", place * 2000, 2000) for place in range(1000)] + [kernel("gemm", 2 * MS, 8 * MS)]
    run = make(tmp_path / "run.tk", events)
    assert rows("SELECT name, share_pct, evidence FROM report.summary", run) == [
        ("gemm", 80, "It takes 8 ms, in 1 launch of 8 ms, besides its tiny ones."),
        (None, 20, "1,000 kernels of under 20 µs take 2 ms."),
    ]


def test_copies_that_run_at_once_count_once(tmp_path):
    copies = [event("copy", "upload", 0, 5 * MS, track=queue, bytes=10**6) for queue in range(3)]
    run = make(tmp_path / "run.tk", [*copies, kernel("gemm", 4 * MS, 6 * MS)])
    assert rows("SELECT finding, share_pct, evidence FROM report.summary", run) == [
        ("kernel", 60, "It takes 6 ms, in 1 launch of 6 ms."),
        ("copies", 40, "Copies and fills run for 4 ms with no kernel beside them. In all, 3 of them move 3 MB."),
    ]


def test_work_hours_from_the_rest_is_left_out_with_a_warning(tmp_path):
    later = [kernel("k", 7_200_000 * MS + place * MS, MS) for place in range(20)]
    run = make(tmp_path / "run.tk", [event("copy", "weights", MS, MS, track=0), *later])
    assert rows("SELECT code, count FROM diagnostics", run) == [("stray_starts", 1)]
    tracekit.convert(run, tmp_path / "start.tk", end="1s")
    assert rows("SELECT finding FROM report.summary", tmp_path / "start.tk") == [("copies",)]


BLOCKING_READS = """
import numpy as np, pyopencl as cl

context = cl.Context(cl.get_platforms()[0].get_devices()[:1])
queue, host = cl.CommandQueue(context), np.zeros(16, np.float32)
add = cl.Program(context, "kernel void add(global float *a) { a[0] += 1; }").build().add
buffer = cl.Buffer(context, cl.mem_flags.COPY_HOST_PTR, hostbuf=host)
for _ in range(300):
    add(queue, (1,), None, buffer)
    cl.enqueue_copy(queue, host, buffer)
"""


def test_summary_and_idle_agree_that_a_blocking_read_is_the_host_waiting(tmp_path):
    run = tracekit.record([sys.executable, "-c", BLOCKING_READS], tmp_path / "run.tk")
    with tracekit.open(run, steady=True) as trace:
        idle = {row["cause"]: row["idle_ns"] for row in trace.report("idle").to_pylist()}
        found = {row["finding"]: row["time_ns"] for row in trace.report("summary").to_pylist()}
        assert set(trace.report("steps")["launches"].to_pylist()) == {2}
    assert found["host waiting"] == idle["host waiting"]
    assert found.get("host late") in (None, idle.get("host late"))


def test_a_gap_of_minutes_is_a_finding(tmp_path):
    run = make(tmp_path / "run.tk", [kernel("a", 0, 1000), kernel("b", 600 * 10**9, 1000)])
    assert rows("SELECT finding, time_ns FROM report.summary LIMIT 1", run) == [("idle", 600 * 10**9 - 1000)]


def test_a_report_that_outgrows_our_own_memory_limit_still_answers(tmp_path, monkeypatch):
    monkeypatch.setattr(database, "_REPORT_BYTES", 10**6)
    with tracekit.open(make(tmp_path / "run.tk", [kernel("a", 0, 1000)])) as trace:
        assert trace.report("summary")["name"].to_pylist() == ["a"]


@pytest.mark.parametrize(
    ("calls", "words"),
    [
        (["cudaLaunchKernel", "cuLaunchKernel"], "eplay them as a graph"),
        (["clEnqueueNDRangeKernel"], None),
        (["zeCommandListAppendLaunchKernel"], "command list or SYCL graph"),
        (["clEnqueueNDRangeKernel", "hipLaunchKernel"], "where the API has graphs"),
    ],
)
def test_advice_on_many_launches_fits_the_recorded_api(tmp_path, calls, words):
    events, now = [], 0
    for number in range(600):
        now += 80_000 if number % 3 == 0 else 15_000
        events.append(event("api", calls[number % len(calls)], now - 6000, 4000, correlation=number + 1))
        events.append(kernel(f"k{number}", now, 30_000 if number % 3 == 1 else 3000, correlation=number + 1))
        now += events[-1]["duration_ns"]
    advice = dict(rows("SELECT finding, advice FROM report.summary", make(tmp_path / "run.tk", events)))
    for finding in ("host late", "tiny launches", "launch gaps"):
        assert words in advice[finding] if words else "graph" not in advice[finding]
    assert ("enqueue many" in advice["tiny launches"]) == (words is None)
