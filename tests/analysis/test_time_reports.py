import pytest

import tracekit
from tests.recordings import HOST, event, kernel, make
from tests.support import answers, rows

US, MS, DAY = 1000, 10**6, 86400 * 10**9
REPORTS = ("utilization", "idle", "launches", "transfers", "api")


def launched(name, called, start, duration, number, call=5 * US):
    return [
        event("api", "cudaLaunchKernel", called, call, correlation=number),
        kernel(name, start, duration, correlation=number),
    ]


def test_utilization_counts_unions(tmp_path):
    events = [
        *(kernel("gemm", 0, 30), kernel("gemm", 10, 30, track=1), kernel("ncclKernel_AllReduce", 30, 30, track=2)),
        *(event("copy", "c", 90, 10), kernel("alone", 5, 10, track=10), kernel("hung", 500, None, status="unfinished")),
    ]
    run = make(tmp_path / "run.tk", events, devices=({}, {}))
    query = "SELECT span_ns, busy_ns, compute_ns, communication_ns, overlap_ns, idle_ns FROM report.utilization"
    assert rows(query, run) == [(100, 70, 40, 30, 10, 30), (10, 10, 10, 0, 0, 0)]
    assert rows(query, run, start=35, end=95) == [(60, 30, 5, 25, 5, 30)]


@pytest.mark.parametrize(
    ("first", "start", "duration"),
    [
        (5 * DAY, 0, 10),
        (5 * DAY, 0, 5 * DAY + 50),
        (5 * DAY, 900 * DAY, 10),
        (5 * DAY, 5 * DAY, 20 * DAY),
        (5 * DAY, 5 * DAY - 50, -1),
        (DAY // 200, 0, 10),
    ],
)
def test_wild_times_decide_no_span(tmp_path, first, start, duration):
    events = [kernel("k", first + 20 * i, 10) for i in range(10)] + [kernel("wild", start, duration)]
    found = rows(
        "SELECT span_ns, busy_ns, times_note NOTNULL FROM report.utilization", make(tmp_path / "run.tk", events)
    )
    assert found == [(190, 100, True)]


@pytest.mark.parametrize(("start", "duration"), [(0, 5 * DAY + 50), (5 * DAY, 20 * DAY)])
def test_a_lost_timestamp_decides_no_ranking(tmp_path, start, duration):
    events = [kernel("k", 5 * DAY + 20 * i, 10) for i in range(10)]
    events += [kernel("k", start, duration), event("api", "call", start, duration), kernel("early", DAY, 25)]
    samples = [(0, [2 * DAY + 5 * DAY * (start > 0)], [3 * DAY + 5 * DAY * (start > 0)], {"power_w": [50]})]
    assert answers(
        make(tmp_path / "run.tk", events, samples),
        "SELECT name, calls, total_ns, mean_ns, p99_ns FROM report.kernels",
        "SELECT calls, total_ns FROM report.api",
        "SELECT count FROM diagnostics WHERE code = 'stray_durations'",
        "SELECT value FROM kernel_counters",
    ) == [[("k", 11, 100, 10, 10), ("early", 1, 25, 25, 25)], [(1, None)], [(2,)], []]


def test_rare_work_is_not_wild(tmp_path):
    run = make(tmp_path / "run.tk", [kernel("daily", day * DAY, 10) for day in range(5)])
    assert rows("SELECT span_ns, busy_ns FROM report.utilization", run) == [(4 * DAY + 10, 50)]


def test_each_gap_has_its_cause(tmp_path):
    events = [
        *launched("first", 0, 10 * US, 990 * US, 1),
        event("range", "epoch", 0, 50 * MS),
        event("range", "load", 1 * MS, 8 * MS),
        *launched("after loading", 9900 * US, 10 * MS, 1 * MS, 2),
        event("api", "cudaMalloc", 11 * MS, 3 * MS),
        *launched("after allocating", 14900 * US, 15 * MS, 1 * MS, 3),
        *launched("queued", 15 * MS, 16100 * US, 900 * US, 4),
        *launched("held back", 15010 * US, 19 * MS, 1 * MS, 5),
        # The work above was already launched, so this wait delays nothing.
        event("api", "cudaDeviceSynchronize", 15100 * US, 5 * MS),
        event("api", "cudaDeviceSynchronize", 1 * MS, 9 * MS, track=HOST + 1),
        kernel("no call", 21 * MS, 1 * MS),
        kernel("close behind", 22010 * US, 1 * MS),
    ]
    causes, idle = answers(
        make(tmp_path / "run.tk", events),
        "SELECT cause, gaps, idle_ns, longest_start_ns, host_activity, next_work FROM report.idle",
        "SELECT idle_ns FROM report.utilization",
    )
    assert causes == [
        ("host late", 1, 9 * MS, 1 * MS, "load", "after loading"),
        ("host waiting", 1, 4 * MS, 11 * MS, "cudaMalloc", "after allocating"),
        ("unknown", 2, 3 * MS, 17 * MS, "cudaDeviceSynchronize", "held back"),
        ("launch gaps", 2, 110 * US, 16 * MS, "cudaDeviceSynchronize", "queued"),
    ]
    assert idle == [(sum(row[2] for row in causes),)]


def test_launches_share_a_graphs_call(tmp_path):
    events = [
        *launched("tiny", 0, 15, 2, 1, call=10),
        *launched("tiny", 20, 25, 20, 2, call=10),
        event("api", "cudaGraphLaunch", 100, 8, correlation=3),
        event("api", "cuGraphLaunch", 101, 6, correlation=3),
        *(kernel("node", 110, 5, correlation=3), kernel("node", 120, 5, correlation=3)),
        kernel("orphan", 200, 5, queued_ns=150),
    ]
    query = "SELECT name, calls, launch_total_ns, short_pct, queue_median_ns FROM report.launches"
    found = rows(query, make(tmp_path / "run.tk", events))
    assert found == [("tiny", 2, 20, 50, 2.5), ("node", 2, 8, 0, 7), ("orphan", 1, None, None, 50)]


def test_transfers_are_hidden_only_by_their_own_devices_compute(tmp_path):
    events = [
        *(kernel("k", 0, 30), kernel("elsewhere", 0, 200, track=10)),
        event("copy", "up", 20, 40, bytes=400, direction="h2d", track=1),
        event("fill", "zero", 100, 10, bytes=50),
    ]
    run = make(tmp_path / "run.tk", events, devices=({}, {}))
    query = "SELECT direction, calls, total_bytes, total_ns, bandwidth_bytes_per_s, exposed_ns FROM report.transfers"
    assert rows(query, run) == [("h2d", 1, 400, 40, 1e10, 30), ("fill", 1, 50, 10, 5e9, 10)]
    assert rows(query, run, end=40) == [("h2d", 1, 200, 20, 1e10, 10)]


def test_totals_stand_in_where_there_is_no_timeline(tmp_path):
    events = [event("api", "clFinish", 0, 10), event("api", "clFinish", 20, 30)]
    figures = [
        {"id": 0, "kind": "api", "name": "clFinish", "calls": 2, "total_ns": 40},
        {"id": 1, "kind": "api", "name": "clBuildProgram", "calls": 3, "total_ns": 60},
        {"id": 2, "kind": "copy", "name": "zeCommandListAppendMemoryCopy(D2M)", "calls": 4, "total_ns": 80},
    ]
    assert answers(
        make(tmp_path / "run.tk", events, figures=figures),
        "FROM report.api",
        "SELECT direction, calls, total_bytes, total_ns, exposed_ns FROM report.transfers",
    ) == [
        [("clBuildProgram", "build", 3, 60, 60, 20, None), ("clFinish", "wait", 2, 40, 40, 20, 30)],
        [("d2h", 4, None, 80, None)],
    ]


def test_no_events_give_no_rows(tmp_path):
    assert not any(answers(make(tmp_path / "run.tk"), *(f"FROM report.{name}" for name in REPORTS)))


def test_only_collectives_are_communication(tmp_path):
    collectives = ["oneShotAllReduce", "allreduce_small", "ccl::ring", "ncclDevKernel_Broadcast"]
    names = [*collectives, "small_reduce", "SmallGather", "overall_reduce", "cccl::scan"]
    run = make(tmp_path / "run.tk", [kernel(name, 0, 1) for name in names])
    found = rows("SELECT name FROM internal.clipped_work WHERE class = 'communication' ORDER BY id", run)
    assert found == [(name,) for name in collectives]


def test_an_unfinished_launch_raises_no_rate(tmp_path):
    events = [kernel("k", 0, 1000), kernel("k", 2000, None, status="unfinished")]
    measured = {"id": 0, "name": "k", "calls": 1, "total_ns": 1000, "value": 500}
    figures = [measured | {"counter": f"memory_{way}_bytes"} for way in ("read", "write")]
    run = make(tmp_path / "run.tk", events, figures=figures)
    assert rows("SELECT calls, memory_bytes_per_s FROM report.kernels", run) == [(2, 1e9)]


def test_a_kernel_that_the_filters_leave_out_still_hides_a_copy(tmp_path):
    events = [kernel("gemm", 0, 30), kernel("ncclAllReduce", 30, 30), event("copy", "up", 20, 40, track=1)]
    run = make(tmp_path / "run.tk", [*events, kernel("relu", 100, 1)])
    assert rows("SELECT exposed_ns FROM report.transfers", run, kernel="relu") == [(30,)]
    assert rows("SELECT cause, idle_ns FROM report.idle", run, kernel="relu") == [("launch gaps", 40)]


def test_a_period_keeps_work_with_no_length_or_no_end(tmp_path):
    events = [kernel("empty", 10, 0), kernel("k", 20, 5), kernel("hung", 30, None, status="unfinished")]
    run = make(tmp_path / "run.tk", events)
    assert rows("SELECT name FROM report.launches", run, start=10) == [("empty",), ("k",)]
    assert rows("SELECT span_ns, times_note IS NOT NULL FROM report.utilization", run, start=10) == [(15, True)]


def test_a_total_that_fell_with_the_launches_says_so(tmp_path):
    sides = [make(tmp_path / f"{n}.tk", [kernel("k", 10 * at, 5) for at in range(n)]) for n in (6, 3)]
    assert "6 launches in BASE and 3 in NEW" in tracekit.diff(*sides).markdown()


def test_no_size_of_input_gets_a_quadratic_join(tmp_path):
    events = [kernel("k", 100_000 * n, 1000, correlation=n) for n in range(20)]
    events += [event("api", "cudaLaunchKernel", 100_000 * n - 500, 400, correlation=n) for n in range(20)]
    [(_, plan)] = rows("EXPLAIN FROM report.transfers", make(tmp_path / "run.tk", events))
    assert "asof" in plan.lower()
    assert "nested" not in plan.lower()
