import re
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pytest

import tracekit
from tests import captures
from tests.recordings import event, kernel, make
from tests.simulation import judge, save, simulate
from tests.support import rows
from tracekit.analysis.counters.fit import terms


@pytest.fixture
def fit(tmp_path):
    def report(*tables, by=None, **filters):
        with tracekit.open(*save(tmp_path, *tables), **filters) as trace:
            found = trace.sql("FROM diagnostics").to_pylist()
            return trace.report("kernels", by=by), {row["code"]: row for row in found}

    return report


def changed(table, change):
    """Change the shares in a table of samples."""
    return pa.table(
        {name: change(table[name].to_numpy()) if "pct" in name else table[name] for name in table.column_names}
    )


def coverage(report, run):
    error, half_width, _ = judge(report, run)
    return np.mean(abs(error) <= half_width)


@pytest.mark.parametrize(
    ("capture", "shift_ns", "offset", "most"),
    [
        ("long-kernels", 0, None, 2.0),
        ("short-kernels", 0, None, 2.0),
        ("transformer", 0, None, 2.0),
        ("transformer", 60_000, r"6\d\.\d µs ahead", 2.2),
        # A step takes 22 ms, and the launches would fit almost as well a step further on.
        ("transformer", -7_300_000, r"7\.30 ms behind", 2.2),
    ],
)
def test_real_captures_agree_with_nsight_compute(fit, capture, shift_ns, offset, most):
    report, found = fit(captures.launches(capture, shift_ns), captures.samples(capture))
    error, _, time = captures.against_nsight(report, capture)
    assert np.average(abs(error), weights=time) <= most
    assert re.search(offset, found["clock_offset"]["message"]) if offset else "clock_offset" not in found


@pytest.mark.parametrize(("capture", "period_us"), [("short-kernels", 2000), ("long-kernels", 200)])
def test_real_captures_raise_no_alarm(fit, capture, period_us):
    _, found = fit(captures.launches(capture), captures.samples(capture, period_us))
    assert "clock_offset" not in found
    assert found["unexplained_activity"]["severity"] == "info"


def test_a_real_opencl_clock_is_corrected(fit):
    report, found = fit(captures.launches("opencl"), captures.samples("opencl"))
    assert "clock_offset" in found
    assert report.sort_by("name")["eu_stall_pct"].to_pylist() == pytest.approx([3, 81], abs=1.5)


@pytest.mark.parametrize("seed", [0, 1, 2])
def test_intervals_hold_the_truth_and_are_narrow(fit, seed):
    run = simulate(seed)
    report, found = fit(run.launches(), run.samples())
    _, half_width, duration = judge(report, run)
    assert len(half_width) == 100
    assert coverage(report, run) >= 0.9
    assert np.median(half_width) <= 2
    assert np.median(half_width[duration < 30_000]) > 2 * np.median(half_width[duration > 120_000])
    assert "clock_offset" not in found
    shares = np.array([report[f"eu_{state}_pct"].to_numpy() for state in ("active", "stall", "idle")])
    assert shares.sum(0) == pytest.approx(100)
    assert shares.min() >= 0


@pytest.mark.parametrize(("sharing", "scale"), [(1, 1), (0.5, 0.7), (0, 0.5)])
def test_concurrent_queues(fit, sharing, scale):
    run = simulate(3, kernels=30, launches=12_000, queues=2, scale=scale)
    report, _ = fit(run.launches(), run.samples(sharing=sharing))
    assert coverage(report, run) >= 0.8
    assert np.median(abs(judge(report, run)[0])) < 1


def test_unrecorded_work_is_measured_and_does_not_mislead(fit):
    run = simulate(4, kernels=30, launches=12_000)
    unrecorded = run.kernel < 4
    resident = (run.rates["eu_active_pct"] + run.rates["eu_stall_pct"]) * (run.end - run.start)
    report, found = fit(run.without(unrecorded).launches(), run.samples())
    assert coverage(report, run) >= 0.85
    assert found["unexplained_activity"]["severity"] == "warning"
    said = float(found["unexplained_activity"]["message"].split("leaves ")[1].partition("%")[0])
    assert said == pytest.approx(100 * resident[unrecorded].sum() / resident.sum(), abs=1.5)


@pytest.mark.parametrize(
    "neighbour", [lambda values: values + 8, lambda v: v + 10 * (np.arange(len(v)) // 40 % 5 == 2)]
)
def test_a_neighbour_widens_the_intervals(fit, neighbour):
    run = simulate(5, kernels=30, launches=12_000, scale=0.8)
    report, found = fit(run.launches(), changed(run.samples(), neighbour))
    assert coverage(report, run) >= 0.85
    assert found["unexplained_activity"]["severity"] == "warning"


def test_neither_order_nor_filter_changes_a_value(fit):
    run = simulate(6, kernels=12, launches=3000)
    launches, samples = run.launches(), run.samples()
    shuffled = [table.take(np.random.default_rng(0).permutation(len(table))) for table in (samples, launches)]
    reports = [fit(launches, samples), fit(*shuffled), fit(launches, samples, kernel="k7")]
    values = [
        [
            row[name]
            for row in report.to_pylist()
            if row["name"] == "k7"
            for name in ("eu_stall_pct", "eu_stall_error_pct")
        ]
        for report, _ in reports
    ]
    assert values[1] == pytest.approx(values[0], rel=1e-9)
    assert values[2] == pytest.approx(values[0], rel=1e-9)


def test_gaps_and_a_second_device(fit):
    first, second = simulate(7, kernels=10, launches=6000), simulate(8, kernels=10, launches=6000)
    tables = []
    for device, run in enumerate((first, second)):
        samples = run.samples()
        samples = samples.filter(np.arange(len(samples)) // 30 % 3 > 0)
        tables += [table.append_column("device", [[device] * len(table)]) for table in (run.launches(), samples)]
    for device, run in enumerate((first, second)):
        error, _, duration = judge(fit(*tables, device=device)[0], run)
        assert len(error) == 10
        assert np.average(abs(error), weights=duration) < 1


def test_a_periodic_workload_is_not_shifted_by_a_period(fit):
    run = simulate(9, kernels=4, launches=8000, cyclic=True)
    assert "clock_offset" not in fit(run.launches(), run.samples())[1]
    assert " µs ahead" in fit(run.launches(40_000), run.samples())[1]["clock_offset"]["message"]


@pytest.mark.parametrize(("seed", "shift_ns"), [(0, 60_000), (1, -400_000), (2, 3_300_000)])
def test_the_offset_of_a_short_cycle_is_found(fit, seed, shift_ns):
    run = simulate(seed, kernels=8, launches=8000, cyclic=True, durations=(5, 100))
    report, found = fit(run.launches(shift_ns), run.samples())
    assert "clock_offset" in found
    assert coverage(report, run) >= 0.85


@pytest.mark.parametrize("shift_us", [0, 25, -120])
def test_a_small_offset_is_found_among_many_rare_kernels(fit, shift_us):
    run = simulate(3, kernels=400, launches=8000)
    # Every 50th launch is unrecorded where the clocks agree, which must not pass for an offset.
    recorded = run.without((np.arange(8000) % 50 == 0) & (shift_us == 0))
    _, found = fit(recorded.launches(1000 * shift_us), run.samples())
    size, side = re.search(r"(\S+) µs (\w+)", found.get("clock_offset", {"message": "0 µs ahead"})["message"]).groups()
    assert float(size) * (1 if side == "ahead" else -1) == pytest.approx(shift_us, abs=6 if shift_us else 0)


def test_an_offset_that_could_swap_kernels_gives_no_values(tmp_path):
    # Two kernels as long as each other take turns, and the samples change halfway through each.
    events = [kernel("ab"[n % 2], n * 10**6, 10**6) for n in range(-20, 220)]
    edges = np.arange(801) * 250_000
    stall = np.where((np.arange(800) + 2) // 4 % 2, 80, 20) + np.random.default_rng(0).normal(0, 1, 800)
    run = make(tmp_path / "run.tk", events, [(0, edges[:-1], edges[1:], {"eu_stall_pct": stall})])
    assert rows("SELECT eu_stall_pct FROM report.kernels", run) == [(None,), (None,)]
    assert ("clock_ambiguous",) in rows("SELECT code FROM diagnostics", run)


@pytest.mark.parametrize("launches", [40, 4000])
def test_shares_are_shown_together_and_add_up(fit, launches):
    run = simulate(14, kernels=20, launches=launches, cyclic=True)
    samples = run.samples()
    holes = pa.array(samples["eu_active_pct"].to_numpy(), mask=np.arange(len(samples)) % 7 == 0)
    for row in fit(run.launches(), samples.set_column(2, "eu_active_pct", holes))[0].to_pylist():
        shares = [row[f"eu_{state}_pct"] for state in ("active", "stall", "idle")]
        assert shares == [None] * 3 or sum(shares) == pytest.approx(100)


def test_a_neighbour_is_noticed_in_pauses_shorter_than_a_sample(fit):
    run = simulate(15, kernels=30, launches=12_000, scale=0.8)
    run = run.without(np.arange(12_000) % 5 == 0)
    run = replace(run, rates={name: rates[np.arange(12_000) % 5 > 0] for name, rates in run.rates.items()})
    report, found = fit(run.launches(), changed(run.samples()[3:-4], lambda values: values + 8))
    assert coverage(report, run) >= 0.85
    assert found["unexplained_activity"]["severity"] == "warning"


def test_work_that_only_fills_pauses_is_not_counted_under_the_kernels(fit):
    run = simulate(16, kernels=30, launches=12_000)
    _, found = fit(run.without(np.arange(12_000) // 300 % 5 == 2).launches(), run.samples())
    assert re.search(r"leaves (19|2[01])\.", found["unexplained_activity"]["message"])


def test_one_short_launch_raises_no_alarm(fit):
    run = simulate(16, kernels=1, launches=1, durations=(15, 16))
    assert fit(run.launches(), run.samples()[2:3])[1]["unexplained_activity"]["severity"] == "info"


def test_counters_that_are_zero_or_negative(tmp_path):
    is_b, slots = np.random.default_rng(0).integers(2, size=2000), np.arange(2000) * 100_000
    events = [kernel("ab"[b], int(start), 100_000) for b, start in zip(is_b, slots, strict=True)]
    columns = {"memory_read_bytes": np.zeros(200), "net_bytes": 100.0 - 40 * is_b.reshape(-1, 10).sum(1)}
    run = make(tmp_path / "run.tk", events, [(0, slots[::10], slots[::10] + 10**6, columns)])
    values = [value for (value,) in rows("SELECT value / calls FROM kernel_counters ORDER BY counter, name", run)]
    assert values[:2] == [0, 0]
    assert values[2:] == pytest.approx([10, -30], abs=0.2)


def test_a_device_without_samples_is_named_as_the_cause(fit):
    run = simulate(18, kernels=3, launches=1000)
    report, _ = fit(run.launches(device=[0] * 1000), run.launches(device=[1] * 1000), run.samples())
    assert all("--by device" in note for note in report["counter_note"].to_pylist())


def test_intervals_hold_with_more_kernels_than_samples(fit):
    run = simulate(19, kernels=200, launches=2200)
    assert coverage(fit(run.launches(), run.samples())[0], run) >= 0.9


def test_notes_name_the_cause(fit, monkeypatch):
    monkeypatch.setattr(terms, "MOST_TERMS", 20)
    run = simulate(17, kernels=30, launches=6000)
    run = replace(run, end=np.where(run.kernel == 0, run.start, run.end))
    notes = {row["name"]: row["counter_note"] for row in fit(run.launches(), run.samples())[0].to_pylist()}
    assert "no duration" in notes.pop("k0")
    missing = [note for note in notes.values() if note and note.startswith("no EU")]
    assert missing and all("too many different kernels" in note for note in missing)


def test_rare_kernels_on_a_mostly_idle_device(tmp_path):
    random = np.random.default_rng(0)
    windows, edges = np.arange(50, 5000, 100), np.arange(5001) * 10**6
    events = [kernel("ab"[n % 2], int(window) * 10**6 + 5000, 10_000) for n, window in enumerate(windows)]
    read = random.exponential(2000, 5000)
    read[windows] += np.tile([2e7, 1e5], 25) * random.normal(1, 0.01, 50)
    run = make(tmp_path / "run.tk", events, [(0, edges[:-1], edges[1:], {"memory_read_bytes": read})])
    (fast, fast_error), (slow, slow_error) = rows(
        "SELECT value / 25, error / 25 FROM kernel_counters ORDER BY name", run
    )
    assert fast == pytest.approx(2e7, rel=0.01)
    assert abs(slow - 1e5) < slow_error < 0.25 * fast
    assert fast_error < 0.25 * fast


def test_launches_and_samples_that_do_not_overlap_get_a_warning(fit):
    run = simulate(10, kernels=3, launches=500)
    report, found = fit(run.launches(10**10), run.samples())
    assert found["no_overlap"]["severity"] == "warning"
    assert report["eu_stall_pct"].null_count == 3
    assert set(report["counter_basis"].to_pylist()) == {"none"}


def test_kernels_that_cannot_be_told_apart_get_no_confident_value(tmp_path):
    # Both fill exactly half of every sample.
    events = [kernel("ab"[n % 2], n * 50_000, 50_000) for n in range(400)]
    edges = np.arange(21) * 10**6
    run = make(tmp_path / "run.tk", events, [(0, edges[:-1], edges[1:], {"eu_stall_pct": [50.0] * 20})])
    for value, error, note in rows("SELECT eu_stall_pct, eu_stall_error_pct, counter_note FROM report.kernels", run):
        assert value is None or error > 20
        assert "--interval" in note


def test_each_kind_of_counter(tmp_path):
    random = np.random.default_rng(0)
    is_b, slots = random.integers(2, size=2000), np.arange(2000) * 100_000
    events = [kernel("ab"[b], int(start), 100_000) for b, start in zip(is_b, slots, strict=True)]
    b = is_b.reshape(-1, 10).sum(1)
    columns = {
        "l2_hits": 90.0 * (10 - b) + 100 * b,
        "l2_accesses": 100.0 * (10 - b) + 1000 * b,
        "power_w": [300.0] * 200,
    }
    run = make(tmp_path / "run.tk", events, [(0, slots[::10], slots[::10] + 10**6, columns)])
    found = {
        (name, counter): value for name, counter, value in rows("SELECT name, counter, value FROM kernel_counters", run)
    }
    assert (found["a", "l2_hit_pct"], found["b", "l2_hit_pct"]) == pytest.approx((90, 10), abs=0.5)
    assert found["b", "l2_accesses"] == pytest.approx(1000 * is_b.sum(), rel=0.002)
    assert found["a", "power_w"] == pytest.approx(300)


def test_a_long_kernel_with_phases_is_measured_whole(tmp_path):
    edges, stall = np.arange(101) * 1000, [10.0] * 80 + [90.0] * 20
    run = make(tmp_path / "run.tk", [kernel("k", 0, 100_000)], [(0, edges[:-1], edges[1:], {"eu_stall_pct": stall})])
    assert rows("SELECT round(eu_stall_pct, 6), counter_basis FROM report.kernels", run) == [(26, "measured")]


def test_the_fit_runs_only_when_a_query_uses_it(tmp_path):
    run = simulate(11, kernels=3, launches=300)
    with tracekit.open(*save(tmp_path, run.launches(), run.samples())) as trace:
        trace.sql("SELECT count(*) FROM kernels, samples")
        assert "internal.fitted_terms" not in trace._database._created
        assert len(trace.sql("FROM kernel_counters WHERE counter = 'memory_read_bytes'")) == 3


def test_shapes_past_the_limit_are_pooled(fit, monkeypatch):
    monkeypatch.setattr(terms, "MOST_TERMS", 120)
    run = simulate(12, kernels=10, launches=20_000)
    grid = [f"{number % 300 + 1}x1x1" for number in range(len(run.start))]
    report, found = fit(run.launches(grid=grid), run.samples())
    assert "pooled_shapes" in found
    assert coverage(report, run) >= 0.8
    assert np.median(abs(judge(report, run)[0])) < 1


def test_a_long_run_is_solved_on_all_of_its_samples(fit):
    run = simulate(13, kernels=20, launches=400_000, noise=10)
    error, _, duration = judge(fit(run.launches(), run.samples())[0], run)
    assert np.average(abs(error), weights=duration) < 0.5


@pytest.mark.parametrize(
    ("extra", "filters", "reused"),
    [
        ([], {}, True),
        ([], {"start": "150ns"}, False),
        ([], {"device": 1}, False),
        ([kernel("a", 900, None)], {}, False),
        ([kernel("a", 900, 0)], {}, False),
        ([kernel("a", 900, 50, track=20)], {}, False),
    ],
)
def test_the_fits_count_of_launches_is_reused_only_where_it_is_the_same(tmp_path, extra, filters, reused):
    launches = [kernel("a", 0, 100), kernel(None, 0, 50, track=1), kernel("a", 100, 99, grid_x=2), kernel("a", 200, 30)]
    launches += [event("copy", "a", 0, 100), kernel("a", 0, 100, track=10), kernel("b", 300, 100, track=11), *extra]
    samples = [(device, [0], [1000], {"power_w": [50]}) for device in (0, 1)]
    runs = [make(tmp_path / f"{n}.tk", launches, samples, devices=[{}] * 3, host=f"host{n}") for n in range(2)]
    with tracekit.open(*runs, **filters) as trace:
        query = "FROM internal.kernel_groups ORDER BY ALL"
        scanned = trace.sql(query).to_pylist()
        assert len(trace.sql("FROM kernel_counters")) and trace.sql(query).to_pylist() == scanned
        assert ("fitted_launch_groups" in str(trace.sql(f"EXPLAIN {query}").to_pylist())) == reused


def test_the_fit_imports_neither_scipy_nor_pandas(tmp_path):
    run = make(tmp_path / "run.tk", [kernel("k", 0, 100)], [(0, [0], [100], {"eu_active_pct": [50]})])
    code = "import sys, tracekit; assert tracekit.open(sys.argv[1]).sql('FROM kernel_counters'); print(*sys.modules)"
    imported = subprocess.check_output([sys.executable, "-c", code, run], text=True).split()
    assert "tracekit.analysis.counters.fit" in imported and not {"scipy", "pandas"} & set(imported)


def test_a_profile_among_the_inputs_changes_no_value(tmp_path):
    (tmp_path / "gpu.csv").write_text("name,value\nfp32,100\n")
    run = make(tmp_path / "run.tk", [kernel("k", 0, 100)], [(0, [0], [100], {"power_w": [50]})])
    assert rows("SELECT value FROM kernel_counters", run, tmp_path / "gpu.csv") == [(50,)]


def test_intervals_hold_what_nsight_compute_measures(fit):
    found = [
        captures.against_nsight(fit(captures.launches(name), captures.samples(name))[0], name)
        for name in ("long-kernels", "short-kernels", "transformer")
    ]
    error, half_width, _ = np.concatenate(found, axis=1)
    assert np.mean(abs(error) <= half_width) >= 0.9 and np.median(half_width) < 5
