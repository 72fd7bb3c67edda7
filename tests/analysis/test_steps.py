import gzip
import random
import re
import statistics

import numpy as np
import pytest

import tracekit
from tests.analysis.programs import MS, US, Program
from tests.recordings import event, kernel, make
from tests.support import FIXTURES, call, rows
from tracekit.analysis.steps.launches import Launches
from tracekit.analysis.steps.pattern import find_steps
from tracekit.analysis.steps.phases import step_rows

STEADY = "SELECT count(*), mode(launches) FROM report.steps WHERE phase = 'steady'"
OTHERS = "SELECT step FROM report.steps WHERE phase = 'other' ORDER BY step"
LAYER = ("norm", "gemm", "attend", "gemm", "add")


def plain(program, step):
    program.each("stencil", "update", "stencil")


def layers(program, step):
    program.each("embed", *LAYER * 12, "loss")


def only_layers(program, step):
    program.each(*LAYER * 6)
    program.wait()


def accumulation(program, step):
    for _ in range(16):
        program.launch("upload", kind="copy", direction="h2d")
        program.each("forward", "backward")
        program.read()
    program.launch("adam_update", 5 * US)


def accumulation_by_any_name(program, step):
    for _ in range(4):
        program.each("forward", "loss", "backward")
        program.read()
    program.launch("update")


def logging(program, step):
    program.each("forward", "loss", "backward", "update")
    if step % 10 == 4:
        program.launch("total", 5 * US)
        program.read()


def evaluation(program, step):
    program.each("forward", "loss", "backward", "sgd_update")
    if step % 10 == 4:
        program.each(*["infer", "score"] * 10)


def streams(program, step):
    program.launch("upload", 30 * US * (1 + step % 7), queue=1, kind="copy", direction="h2d")
    program.each("forward", "backward")
    program.launch("reduce", queue=2, after=0)
    program.launch("update", after=2)


def shapes(program, step):
    for size in (8, 4, 2, 4):
        program.launch("smooth", grid_x=size, grid_y=1, grid_z=1)


def dynamic(program, step):
    program.each("embed", *LAYER * 3, f"gemm_{step * 7 % 11}", "sample")


@pytest.mark.parametrize(
    ("step", "steady", "launches"),
    [
        (plain, 30, 3),
        (layers, 30, 62),
        (only_layers, 30, 30),
        (accumulation, 30, 65),
        (accumulation_by_any_name, 30, 17),
        (logging, 27, 4),
        (evaluation, 27, 4),
        (streams, 30, 5),
        (shapes, 30, 4),
        (dynamic, 30, 18),
    ],
)
def test_steps_are_found_after_start_up_and_tuning(tmp_path, step, steady, launches):
    program, trial = Program(), Program()
    step(trial, 0)
    tuned = next(launch["name"] for launch in trial.events if launch["kind"] == "kernel")
    program.each("fill", "random", "fill")
    for _ in range(100):
        program.each("flush", tuned, ns=MS)
    program.wait()
    program.host(500 * MS)
    for number in range(30):
        step(program, number)
    [(count, found)] = rows(STEADY, program.save(tmp_path / "run.tk"))
    assert found == launches
    # The first may count as warm-up, and the last has no end.
    assert steady - 2 <= count <= steady


@pytest.mark.parametrize("seed", range(6))
def test_launches_in_random_order_have_no_steps(tmp_path, seed):
    chance = random.Random(seed)
    names = [f"k{chance.randrange(4 + 8 * seed)}" for _ in range(500)]
    run = make(tmp_path / "run.tk", [kernel(name, place * MS, MS) for place, name in enumerate(names)])
    assert rows("FROM report.steps", run) == []


def test_a_suite_of_benchmarks_has_no_steps_and_says_so(tmp_path):
    run = make(tmp_path / "run.tk", [kernel(f"test_{place // 20}", place * MS, MS) for place in range(100)])
    assert "nothing repeats" in call("report", "steps", run).stderr
    assert call("report", "summary", run).stdout.startswith("No steps were found, so this is about all 100 ms")
    assert "no steady steps" in call("report", "kernels", run, "--steady", status=2).stderr


def timed(tmp_path, durations_ms, idle_ms=None, events=()):
    """Steps of a kernel `a` of these durations and a kernel `b` of 1 ms, with idle time at the end of some."""
    events, now = list(events), 0
    for step, ms in enumerate(durations_ms):
        events += [kernel("a", now, int(ms * MS)), kernel("b", now + int(ms * MS), MS)]
        now += int((ms + 1 + (idle_ms or {}).get(step, 0)) * MS)
    return make(tmp_path / "run.tk", events)


def test_a_step_lasts_until_the_next_starts(tmp_path):
    run = timed(tmp_path, [50, 2, 2, 2, 2], dict.fromkeys(range(5), 1))
    assert rows("SELECT step, phase, start_ns / 1e6, duration_ns / 1e6, idle_ns / 1e6 FROM report.steps", run) == [
        (1, "start-up", 0, 52, 1),
        (2, "steady", 52, 4, 1),
        (3, "steady", 56, 4, 1),
        (4, "steady", 60, 4, 1),
        (5, "other", 64, 3, 0),
    ]
    assert rows("SELECT span_ns / 1e6, idle_ns / 1e6 FROM report.utilization", run, steady=True) == [(12, 3)]
    assert rows("SELECT gaps, idle_ns / 1e6 FROM report.idle", run, steady=True) == [(3, 3)]
    assert rows("SELECT name, calls, total_ns / 1e6 FROM report.kernels", run, steady=True) == [
        ("a", 3, 6),
        ("b", 3, 3),
    ]


def test_slow_steps_are_pointed_out_with_what_differed(tmp_path):
    run = timed(tmp_path, [2] * 10 + [14] + [2] * 19, {20: 30})
    assert rows(OTHERS, run) == [(11,), (21,)]
    notes = call("report", "steps", run).stderr
    assert "step 11 took 5.0 times as long as a typical step, mostly because of 12 ms more in a" in notes
    assert "step 21 took 11.0 times as long as a typical step, mostly because the device was idle for 30 ms" in notes
    assert rows("SELECT time_ns / 1e6 FROM report.summary WHERE finding = 'slow steps'", run) == [(42,)]
    assert rows("SELECT span_ns / 1e6, idle_ns FROM report.utilization", run, steady=True) == [(84, 0)]


def test_a_loader_that_falls_behind_again_and_again_is_the_steady_state(tmp_path):
    run = timed(tmp_path, [2] * 80, dict.fromkeys(range(15, 79, 16), 100))
    assert rows("SELECT finding, verdict FROM report.summary LIMIT 1", run) == [
        ("idle", "80 steady steps of 8 ms on average; the GPU is busy for 38% of each")
    ]


def test_a_speed_that_lasts_into_the_second_half_is_no_start_up(tmp_path):
    run = timed(tmp_path, [90] + [54] * 22 + [42] + [54] * 15 + [42] * 21)
    assert rows("SELECT step FROM report.steps WHERE phase = 'start-up'", run) == [(1,)]


def test_a_drift_is_pointed_out(tmp_path):
    run = timed(tmp_path, [9 + step / 10 for step in range(30)])
    assert "drift from 10.4 ms early in the run to 12.4 ms late in it" in call("report", "steps", run).stderr
    assert ("drift",) in rows("SELECT finding FROM report.summary", run)


def test_a_step_that_tracekit_paused_is_not_steady_or_blamed(tmp_path):
    run = timed(tmp_path, [2] * 20, {9: 100}, [event("pause", "tracekit switches sampling", 29 * MS, 100 * MS)])
    assert rows(OTHERS, run) == [(10,)]
    assert rows("SELECT DISTINCT finding FROM report.summary", run) == [("kernel",)]


@pytest.mark.parametrize(("name", "basis"), [("ProfilerStep#{}", "ranges"), ("step", "ranges"), ("stepper", "pattern")])
def test_a_programs_own_ranges_are_its_steps(tmp_path, name, basis):
    program = Program()
    for number in range(6):
        start = program.now
        program.host(MS)
        program.each("a", "b")
        program.wait()
        program.events.append(event("range", name.format(number), start, program.now - start))
    query = "SELECT DISTINCT basis, duration_ns FROM report.steps WHERE phase = 'steady'"
    assert rows(query, program.save(tmp_path / "run.tk")) == [(basis, program.now // 6)]


def test_a_range_around_the_optimizer_alone_is_no_step(tmp_path):
    program = Program()
    for _ in range(6):
        program.each("a", "b", "c")
        program.events.append(event("range", "step", program.now, 4 * US))
        program.launch("update")
    assert rows("SELECT DISTINCT basis, launches FROM report.steps", program.save(tmp_path / "a.tk")) == [
        ("pattern", 4)
    ]


@pytest.mark.parametrize("counts", [range(5, 35), range(34, 4, -1)])
def test_steps_whose_launches_grow_or_shrink_are_all_steady(tmp_path, counts):
    program = Program()
    for count in counts:
        program.each("panel", *["update"] * count, "swap")
        program.wait()
    found = rows("SELECT phase, launches, step_note FROM report.steps", program.save(tmp_path / "run.tk"))
    assert [row[:2] for row in found] == [("steady", count + 2) for count in counts]
    assert "drift" in found[0][2]


@pytest.mark.parametrize("name", ["nvprof/titanx_mnist.nvvp", "xplane/tf_v100.xplane.pb.gz"])
def test_a_few_repeats_amid_other_work_are_no_steps(shared, name):
    assert rows("FROM report.steps", shared / "corpus" / name) == []


def test_start_up_comes_after_the_findings_about_the_steps(tmp_path):
    program = Program()
    program.launch("tune", 300 * MS)
    program.wait()
    for _ in range(10):
        program.host(3 * MS, "load_batch")
        program.each("forward", "backward", ns=MS)
        program.wait()
    printed = call("report", "summary", run := program.save(tmp_path / "run.tk")).stdout
    assert printed.startswith("9 steady steps of 5.01 ms; the GPU is busy for 40% of each")
    assert "waits 3.01 ms of each 5.01 ms step for the host to launch more work, mostly in load_batch" in printed
    found = rows("SELECT finding, name FROM report.summary", run)
    assert found == [("host late", None), ("kernel", "backward"), ("kernel", "forward"), ("start-up", None)]


@pytest.mark.parametrize(("name", "count", "launches"), [("accumulation", 23, 677), ("compiled", 43, 30)])
def test_real_training_with_logging(name, count, launches):
    assert rows(STEADY, FIXTURES / f"nvidia/steps/{name}.tk") == [(count, launches)]


@pytest.mark.parametrize(
    "name",
    [
        "hta_nccl_metadata",
        "hta_ns_resolution",
        "hta_sampled_rank0",
        "hta_sampled_rank1",
        "tb_2021_06_resnet50",
        "tracelens_h100_bert",
    ],
)
def test_pytorchs_steps_are_found_without_their_ranges(shared, tmp_path, name):
    marked = shared / f"corpus/kineto/{name}.json.gz"
    (tmp_path / "unmarked.json").write_bytes(re.sub(rb"ProfilerStep#", b"other", gzip.decompress(marked.read_bytes())))
    with tracekit.open(marked) as one, tracekit.open(tmp_path / "unmarked.json") as other:
        own, found = (trace.report("steps").to_pylist() for trace in (one, other))
    # A single step shows no repetition, and its layers are no steps.
    assert len(found) == (len(own) if len(own) > 1 else 0)
    for measure in ("launches", "duration_ns") if found else ():
        medians = (statistics.median(row[measure] for row in steps) for steps in (own, found))
        assert next(medians) == pytest.approx(next(medians), rel=0.05)


def random_launches(seed):
    """Loops within loops, some of which grow, with launches added, dropped and swapped at random."""
    chance = np.random.default_rng(seed)
    kinds = chance.integers(1, 40)

    def stretch(depth):
        if depth == 0 or chance.random() < 0.2:
            return list(chance.integers(kinds, size=chance.integers(1, 12)))
        body, extra, growth = stretch(depth - 1), stretch(0), chance.choice([0, 0, 1, -1])
        count = chance.integers(1, 12)
        return stretch(0) + [n for turn in range(count) for n in body + extra[:1] * (growth * turn % count)]

    names = np.array(stretch(chance.integers(4)) + stretch(chance.integers(3)))
    names = np.where(chance.random(len(names)) < chance.choice([0, 0.02, 0.5]), chance.permutation(names), names)
    names = np.unique(np.r_[names[chance.random(len(names)) >= chance.choice([0, 0.05])], 0], return_inverse=True)[1]
    end = chance.integers(10, 1000, len(names)).cumsum()
    start = end - chance.integers(1, chance.choice([10, 3000]), len(names))
    flags = [names == chance.integers(2 * kinds) for _ in range(5)]
    return Launches(names, names, start, end, start, names >= 0, *flags, names >= 0)


def test_any_launches_give_steps_that_hold_each_once():
    found = 0
    for seed in range(150):
        launches = random_launches(seed)
        if (bounds := find_steps(launches, has_operators=False)) is not None:
            steps = step_rows(launches, bounds, None, (np.empty(0, int),) * 2).to_pylist()
            assert sum(step["launches"] for step in steps) == len(launches)
            assert all(0 <= step["busy_ns"] <= step["end_ns"] - step["start_ns"] for step in steps)
            found += 1
    assert found > 50
