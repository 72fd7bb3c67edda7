"""Causes, lines and stall reasons, on recordings that are small enough to check by eye."""

import pytest

import tracekit
from tests.recordings import kernel, make_sampled
from tests.support import rows

GPU = {"name": "Test GPU", "compute_units": 100}
FULL = {"grid_x": 10_000, "block_x": 256}
QUIET = {"memory_bandwidth_pct": 10, "pipe_fp32_pct": 5, "eu_active_pct": 10, "eu_stall_pct": 90, "eu_idle_pct": 0}
ACTIVE = ("active", None, 1, 100)
# Each kernel's launch, counters and PC samples, which are (reason, operation, line, samples).
KERNELS = {
    "memory_roof": (FULL, {"memory_bandwidth_pct": 90}, [ACTIVE, ("memory", "global_load", 7, 900)]),
    "compute_roof": (FULL, {"pipe_special_pct": 95}, [ACTIVE, ("local_queue", "special", 7, 900)]),
    "memory_latency": (FULL, {}, [ACTIVE, ("memory", "global_load", 7, 900)]),
    "uncoalesced": (
        FULL,
        {"global_accesses": 3200, "memory_instructions": 100},
        [ACTIVE, ("memory", "global_load", 7, 900)],
    ),
    "bank_conflicts": (
        FULL,
        {"local_accesses": 3200, "memory_instructions": 100, "l1_bandwidth_pct": 95},
        [ACTIVE, ("local_queue", "shared_load", 7, 900)],
    ),
    "barrier": (FULL, {}, [ACTIVE, ("barrier", "barrier", 7, 900)]),
    "atomics": (FULL, {}, [ACTIVE, ("memory_queue", "global_atomic", 7, 900)]),
    "local_memory": (FULL, {"memory_bandwidth_pct": 85}, [ACTIVE, ("memory", "private_load", 7, 900)]),
    "small_grid": ({"grid_x": 10, "block_x": 256}, {"eu_idle_pct": 90}, [ACTIVE, ("dependency", None, 7, 900)]),
    "low_occupancy": (FULL, {"occupancy_pct": 12}, [ACTIVE, ("dependency", None, 7, 900)]),
    "unknown": (FULL, {}, [ACTIVE, ("fetch", None, 7, 900)]),
}


@pytest.fixture(scope="module")
def planted(tmp_path_factory):
    events = [kernel(name, 10**6 * n, 10**6, **KERNELS[name][0]) for n, name in enumerate(KERNELS)]
    counters = {name: QUIET | own for name, (_, own, _) in KERNELS.items()}
    samples = {name: own for name, (_, _, own) in KERNELS.items()}
    with tracekit.open(
        make_sampled(tmp_path_factory.mktemp("causes") / "run.tk", events, counters, samples, GPU)
    ) as trace:
        yield trace


def values(trace, query):
    return [tuple(row.values()) for row in trace.sql(query).to_pylist()]


@pytest.mark.parametrize("name", KERNELS)
def test_each_rule_finds_its_cause_and_line(planted, name):
    assert values(planted, f"SELECT cause, line FROM report.causes WHERE priority = 1 AND name = '{name}'") == [
        (name, 7)
    ]


def test_a_gain_is_a_part_of_the_time_and_unknown_has_none(planted):
    gains = dict(values(planted, "SELECT name, gain_ns FROM report.causes WHERE priority = 1"))
    assert gains.pop("unknown") is None
    assert gains.pop("memory_roof") == pytest.approx(21_739, abs=1)
    assert gains.pop("compute_roof") == 0
    assert all(800_000 < gain < 1_000_000 for gain in gains.values())


def test_lines_and_stalls_divide_the_samples(planted):
    lines = "SELECT line, samples, share_pct, time_ns, stall FROM report.lines WHERE name = 'barrier'"
    assert values(planted, lines) == [(7, 900, 90, 900_000, "barrier"), (1, 100, 10, 100_000, "active")]
    stalls = "SELECT reason, meaning, stall_pct, share_pct FROM report.stalls WHERE name = 'compute_roof'"
    assert values(planted, stalls) == [("local_queue", "wait for a busy arithmetic pipe", 90, 100)]


def test_splits_and_profiles_hold_for_one_report_alone(planted):
    earlier = planted.relation("SELECT count(*) FROM report.causes WHERE cause = 'small_grid'")
    assert planted.report("causes", by=["shape"])["grid"].null_count == 0
    assert earlier.fetchall() == [(1,)]


def test_code_without_lines_gives_instructions_and_names_the_flag(tmp_path):
    samples = {"k": [("memory", "global_load", None, 150), ("barrier", "barrier", None, 50)]}
    run = make_sampled(tmp_path / "run.tk", [kernel("k", 0, 1000)], {}, samples, GPU)
    found = rows("SELECT line, address, share_pct, line_note LIKE '%-lineinfo%' FROM report.lines", run)
    assert found == [(None, 0, 75, True), (None, 16, 25, True)]


def test_launches_alone_tell_only_what_their_sizes_show(tmp_path):
    events = [kernel("long", 0, 10**6, **FULL), kernel("few", 10**6, 10**6, grid_x=4, block_x=256)]
    events += [kernel("brief", 2 * 10**6, 3000, **FULL), kernel("ncclDevKernel_AllReduce", 3 * 10**6, 10**6, grid_x=4)]
    found = dict(rows("SELECT name, cause FROM report.causes", make_sampled(tmp_path / "run.tk", events, {}, {}, GPU)))
    assert found == {"long": "unknown", "few": "small_grid", "brief": "too_short", events[3]["name"]: "communication"}


def test_a_line_of_tritons_own_library_says_that_it_is_not_the_users(tmp_path):
    file = "/env/site-packages/triton/language/standard.py"
    run = make_sampled(tmp_path / "run.tk", [kernel("k", 0, 10**6, **FULL)], {}, {"k": [ACTIVE]}, GPU, file=file)
    assert "a library's" in rows("SELECT line_note FROM report.lines", run)[0][0]


def test_a_small_last_launch_does_not_speak_for_its_kernel(tmp_path):
    events = [kernel("update", 0, 10**6, **FULL), kernel("update", 10**6, 20_000, grid_x=2, block_x=256)]
    counters = {"update": {"eu_stall_pct": 80, "eu_active_pct": 20, "memory_bandwidth_pct": 40}}
    with tracekit.open(make_sampled(tmp_path / "run.tk", events, counters, {}, GPU)) as trace:
        assert values(trace, "SELECT group_count FROM internal.launch_facts") == [(FULL["grid_x"],)]
        assert values(trace, "SELECT cause FROM report.causes") == [("unknown",)]


def test_a_page_shows_hot_lines_with_the_text_of_source_files_alone(tmp_path):
    text = "first\r\n\tx = y[i] < 1; // API_KEY=hunter2hunter2\r\n"
    samples = {"k": [("barrier", "barrier", 2, 900), ("active", None, 99, 100)]}
    pages = {}
    for name in ("app.cu", "passwords.txt", "gone.cu"):
        if name != "gone.cu":
            (tmp_path / name).write_text(text)
        run = make_sampled(tmp_path / f"{name}.tk", [kernel("k", 0, 10**6)], {}, samples, GPU, str(tmp_path / name))
        with tracekit.open(run) as trace:
            pages[name] = trace.html("summary")
        assert f">{name}:2<" in pages[name] and "hunter2" not in pages[name]
    assert [name for name, page in pages.items() if "x = y[i] &lt; 1;" in page] == ["app.cu"]


@pytest.mark.parametrize(("size", "causes"), [(4, ["uncoalesced", "bank_conflicts"]), (16, ["memory_roof"] * 2)])
def test_four_accesses_are_a_fault_only_for_narrow_loads(size, causes, tmp_path):
    events = [kernel("a", 0, 10**6, **FULL), kernel("b", 10**6, 10**6, **FULL)]
    counters = {
        "a": QUIET | {"global_accesses": 400, "memory_instructions": 100, "memory_bandwidth_pct": 90},
        "b": QUIET | {"local_accesses": 400, "global_accesses": 0, "memory_instructions": 100, "l1_bandwidth_pct": 95},
    }
    samples = {
        "a": [("active", "global_load", 7, 100), ("memory", "global_load", 7, 900)],
        "b": [("active", "shared_load", 7, 100), ("local_queue", "shared_load", 7, 900)],
    }
    run = make_sampled(tmp_path / "run.tk", events, counters, samples, GPU, access_bytes=size)
    assert rows("SELECT list(cause ORDER BY name) FROM report.causes WHERE priority = 1", run) == [(causes,)]


@pytest.mark.parametrize(("read_bytes", "cause"), [(128, "memory_roof"), (160, "memory_roof"), (256, "uncoalesced")])
def test_a_small_stride_shows_in_the_bytes_and_a_misaligned_start_does_not(read_bytes, cause, tmp_path):
    """Each of 80,000 hardware threads reads its index, and then makes one load that needs 128 bytes."""
    moved = {"memory_instructions": 160_000, "global_accesses": 160_000, "memory_read_bytes": 80_000 * read_bytes}
    counters = {"k": QUIET | moved | {"memory_bandwidth_pct": 90}}
    samples = {"k": [ACTIVE, ("memory", "global_load", 7, 900)]}
    run = make_sampled(tmp_path / "run.tk", [kernel("k", 0, 10**6, **FULL)], counters, samples, GPU, access_bytes=4)
    assert rows("SELECT cause FROM report.causes WHERE priority = 1", run) == [(cause,)]


def test_scattered_loads_of_few_threads_are_held_back_by_latency(tmp_path):
    scattered = {"memory_instructions": 100, "global_accesses": 3200}
    counters = {"k": QUIET | scattered | {"l1_bandwidth_pct": 2, "occupancy_pct": 3}}
    samples = {"k": [ACTIVE, ("memory", "global_load", 7, 900)]}
    run = make_sampled(tmp_path / "run.tk", [kernel("k", 0, 10**6, grid_x=200, block_x=32)], counters, samples, GPU)
    found = rows("SELECT cause, advice LIKE '%launch more threads%' FROM report.causes WHERE priority = 1", run)
    assert found == [("memory_latency", True)]
