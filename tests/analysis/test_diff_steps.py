"""The gate agrees with a stopwatch on programs that run in steps."""

import json
from dataclasses import replace
from itertools import combinations, permutations

import numpy as np
import pytest
from scipy.signal import lfilter

import tracekit
from tests.recordings import kernel, make
from tests.support import FIXTURES, call
from tracekit.analysis.diff.compare import compare
from tracekit.analysis.diff.side import Side

US, HOUR = 1000, 3600 * 10**9
LAYERS = [("gemm", 900), ("norm", 200), ("gemm", 40), ("relu", 100), ("gemm", 2500), ("loss", 60)]


def program(path, step=LAYERS, steps=12, host_us=300, seed=0, factors=None, first=()):
    """Each launch has 1% of noise, times its step's entry in `factors`. Runs begin `seed` hours apart."""
    random, events, now = np.random.default_rng(seed), [], 0
    for launches, factor in [
        (first, 1),
        *((step, own) for own in np.ones(steps) * (1 if factors is None else factors)),
    ]:
        for name, us in launches:
            events.append(kernel(name, now, int(us * US * factor * random.normal(1, 0.01)), grid_x=64))
            now += events[-1]["duration_ns"] + US
        now += host_us * US
    return make(path.with_suffix(".tk"), events, origin_ns=(500_000 + seed) * HOUR)


def slower(name, factor, step=LAYERS):
    return [(own, us * (factor if own == name else 1)) for own, us in step]


def gate(base, new, **filters):
    result = tracekit.diff(base, new, fail_above="5%", **filters)
    return result, {row["name"]: row for row in result.table.to_pylist()}


def test_a_kernel_that_several_layers_share_is_slower_in_a_run_of_four_steps(tmp_path):
    # The kernel is too small for a total to fail, and its launches differ far more by layer than by the change.
    step = [*LAYERS, ("optimizer", 40_000)]
    base = program(tmp_path / "a", step, steps=4)
    result, rows = gate(base, program(tmp_path / "b", slower("gemm", 1.3, step), steps=4, seed=1))
    assert result.regressions == ["gemm"]
    assert (rows["gemm"]["per"], rows["gemm"]["base_ns"]) == ("step", pytest.approx(3440 * US, rel=0.02))
    assert 20 < rows["gemm"]["low_pct"] < 30 < rows["gemm"]["high_pct"] < 40
    assert not gate(base, program(tmp_path / "c", step, steps=4, seed=2))[0].failed


@pytest.mark.parametrize(("others", "steps"), [(LAYERS, 12), ([], 1), ([], 12)])
def test_fifty_launches_of_10_us_become_five_of_90(tmp_path, others, steps):
    base = program(tmp_path / "a", [*others, *[("add", 10)] * 50], steps)
    result, rows = gate(base, program(tmp_path / "b", [*others, *[("add", 90)] * 5], steps, seed=1))
    assert not result.failed
    assert rows["add"]["change_pct"] == pytest.approx(-10, abs=1)
    assert "add" in gate(base, program(tmp_path / "c", [*others, *[("add", 130)] * 5], steps, seed=2))[0].regressions


def test_the_host_makes_each_step_two_thirds_longer(tmp_path):
    result, rows = gate(program(tmp_path / "a"), program(tmp_path / "b", host_us=300 + 4106 * 2 // 3, seed=1))
    assert result.regressions == ["(step time)"]
    assert rows["(step time)"]["change_pct"] == pytest.approx(66.7, abs=1)
    assert "step time +66." in str(result) or "step time +67." in str(result)


def test_with_no_steps_the_span_shows_a_slower_host(tmp_path):
    def once(name, every_us):
        return make(tmp_path / name, [kernel(f"k{n}", n * every_us * US, 100 * US) for n in range(30)])

    result, rows = gate(once("a.tk", 120), once("b.tk", 200))
    assert result.regressions == ["(span)"]
    assert (rows["(span)"]["base_ns"], rows["(span)"]["new_ns"]) == (3580 * US, 5900 * US)


def test_more_steps_and_a_longer_start_up_pass(tmp_path):
    base = program(tmp_path / "a", first=[("tune", 500)])
    result, rows = gate(base, program(tmp_path / "b", steps=30, seed=1, first=[("tune", 500), ("compile", 90_000)]))
    assert not result.failed
    assert result.basis == "BASE has 1 run of 11 steady steps, and NEW has 1 run of 29 steady steps"
    assert rows["(start-up)"]["verdict"] == "slower"


def test_a_slower_kernel_is_not_hidden_by_half_as_many_steps(tmp_path):
    base = program(tmp_path / "a", [("add", 100)], steps=40)
    assert "add" in gate(base, program(tmp_path / "b", [("add", 200)], steps=20, seed=1))[0].regressions


def test_occasional_stalls_fail(tmp_path):
    stalls = np.where(np.isin(np.arange(180), (9, 47, 63, 108, 131, 175)), 3.5, 1)
    result, _ = gate(program(tmp_path / "a", steps=180), program(tmp_path / "b", steps=180, factors=stalls, seed=1))
    assert result.regressions == ["(step time, with unusual steps)"]


@pytest.fixture(scope="module")
def moody_runs(tmp_path_factory):
    """As on a busy CPU: the speed wanders by 8% over dozens of steps, and each run has a speed of its own too."""
    folder, random = tmp_path_factory.mktemp("moody"), np.random.default_rng(0)
    for seed in range(12):
        mood = lfilter([0.08 * (1 - 0.95**2) ** 0.5], [1, -0.95], random.normal(size=300))[-200:]
        program(folder / str(seed), steps=200, seed=seed, factors=np.exp(mood + random.normal(0, 0.02)))
    with tracekit.open(folder) as trace:
        return Side.read(trace._database)


def failing_share(side, pairs, factor=1):
    def changed(run):
        steps = replace(run.steps, usual=run.steps.usual.times(factor), every=run.steps.every.times(factor))
        return replace(run, whole=run.whole.times(factor), steps=steps)

    sides = [(replace(side, runs=list(base)), replace(side, runs=list(map(changed, new)))) for base, new in pairs]
    return np.mean(["regressed" in compare(*pair, 5).times["verdict"].to_pylist() for pair in sides])


def test_unchanged_single_runs_pass_though_neighbouring_launches_are_not_independent(moody_runs):
    pairs = list(permutations(moody_runs.runs, 2))
    step_ns = [[run.steps.usual.totals["(step time)"].ns for run in pair] for pair in pairs]
    assert len(pairs) == 132 and np.mean([new > 1.05 * base for base, new in step_ns]) > 0.1
    assert failing_share(moody_runs, [([base], [new]) for base, new in pairs]) <= 1 / 20


def test_three_runs_a_side_pass_when_unchanged_and_fail_when_slower(moody_runs):
    places = [(a, b) for a in combinations(range(12), 3) for b in combinations(range(12), 3) if not {*a} & {*b}]
    pairs = [[[moody_runs.runs[n] for n in side] for side in pair] for pair in places[::181]]
    assert failing_share(moody_runs, pairs) <= 1 / 20
    assert failing_share(moody_runs, pairs, 1.3) >= 0.9


def test_several_runs_show_a_spread_that_one_hides(tmp_path):
    (tmp_path / "main").mkdir()
    runs = [program(tmp_path / f"main/{n}", seed=n, factors=speed) for n, speed in enumerate((1, 1.1, 0.92))]
    new = program(tmp_path / "new", seed=9, factors=1.08)
    assert gate(runs[0], new)[0].failed
    result, rows = gate(tmp_path / "main", new)
    assert not result.failed and result.basis.startswith("BASE has 3 runs of 11 steady steps")
    assert rows["gemm"]["base_calls"] == 36
    assert rows["(all kernels)"]["base_ns"] == pytest.approx(3800 * US * 3.02 / 3, rel=0.01)


def test_sort_and_limit_choose_the_rows_and_leave_the_gate_alone(tmp_path):
    base, new = program(tmp_path / "a"), program(tmp_path / "b", slower("relu", 0.4, slower("loss", 1.5)), seed=1)

    def shown(*options):
        done = call("diff", base, new, "--fail-above", "5%", "--format", "json", *options, status=1)
        return [row["name"] for row in json.loads(done.stdout)]

    assert shown("--sort", "change%:asc", "--limit", "1") == ["(all kernels)", "(step time)", "relu"]
    assert shown("--sort", "base_ns")[2:] == ["gemm", "norm", "relu", "loss"]
    assert shown("--limit", "0") == ["(all kernels)", "(step time)"]
    comment = tracekit.diff(base, new, fail_above="5%").markdown(limit=1)
    assert "`loss`" in comment and "And 3 more kernels" in comment
    assert "speed" in call("diff", base, new, "--sort", "speed", status=2).stderr


def test_real_runs_of_one_program_pass_at_3_percent_and_a_larger_batch_fails():
    def read(path):
        with tracekit.open(path) as trace:
            return Side.read(trace._database)

    def fails(base, new):
        return "regressed" in compare(base, new, 3).times["verdict"].to_pylist()

    folder, bigger = read(FIXTURES / "nvidia/resnet-runs"), read(FIXTURES / "nvidia/resnet-bigger.tk")
    sides = [replace(folder, runs=list(runs)) for size in (1, 2, 3) for runs in combinations(folder.runs, size)]
    assert len(sides) == 7
    assert not any(fails(base, new) for base in sides for new in sides)
    assert all(fails(base, bigger) for base in sides)
    # The program's own stopwatch gave 53.06 and 59.90 ms.
    [step] = [row for row in compare(folder, bigger, 3).times.to_pylist() if row["name"] == "(step time)"]
    assert (step["base_ns"], step["new_ns"]) == pytest.approx((53.06e6, 59.90e6), rel=0.005)


@pytest.mark.parametrize(("host_us", "steady"), [(300, 11), (1, 12)])
def test_the_gate_counts_the_steps_that_the_summary_does(tmp_path, host_us, steady):
    """The last step is not steady if it lacks much idle time with which the others end."""
    base, new = (program(tmp_path / name, host_us=host_us, seed=seed) for seed, name in enumerate(["base", "new"]))
    with tracekit.open(base) as trace:
        assert trace.report("summary")["verdict"][0].as_py().startswith(f"{steady} steady steps of")
    assert tracekit.diff(base, new).basis.startswith(f"BASE has 1 run of {steady} steady steps,")
