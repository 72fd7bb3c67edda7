import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import tracekit
from tests.analysis.programs import MS, US, Program
from tests.recordings import HOST, event, kernel, make
from tests.support import FIXTURES, call, rows
from tracekit.analysis.intervals.stretches import covered_ns, innermost, pieces

MAIN = "SELECT kind, name, round(time_ns / 1e6) FROM report.path WHERE time_ns > 0.5e6 ORDER BY name"


def forked(path, load=3, solve=4, beside=3, waits=True):
    program = Program()
    for _ in range(20):
        program.host(int(load * MS), "load")
        program.launch("embed", MS)
        program.launch("beside", int(beside * MS), queue=1, after=0)
        program.launch("solve", int(solve * MS))
        program.launch("combine", MS, after=1)
        if waits:
            program.wait()
    return program.save(path)


def test_the_path_leaves_out_work_that_runs_beside_it(tmp_path):
    run = forked(tmp_path / "run.tk")
    assert rows(MAIN, run) == [
        ("kernel", "combine", 1),
        ("kernel", "embed", 1),
        ("host", "load", 3),
        ("kernel", "solve", 4),
    ]
    [(total_ns, step_ns)] = rows("SELECT sum(time_ns), max(step_ns) FROM report.path", run)
    assert total_ns == pytest.approx(step_ns, abs=10)
    assert ("beside",) not in rows("SELECT name FROM report.summary", run)


@pytest.mark.parametrize("waits", [True, False])
@pytest.mark.parametrize(("name", "ms"), [("solve", 4), ("beside", 3), ("load", 3)])
def test_a_prediction_is_the_changed_programs_step(tmp_path, name, ms, waits):
    changed = forked(tmp_path / "changed.tk", waits=waits, **{name: ms / 2})
    [(real_ns,)] = rows("SELECT median(duration_ns) FROM report.steps WHERE phase = 'steady'", changed)
    with tracekit.open(forked(tmp_path / "run.tk", waits=waits)) as trace:
        assert trace.report("path", faster={name: 2})["predicted_step_ns"][0].as_py() == pytest.approx(
            real_ns, rel=0.01
        )


# The program's own stopwatch after each real change; see fixtures/README.md.
@pytest.mark.parametrize("mode", ["streams", "graph"])
def test_predictions_hold_on_a_real_gpu(mode):
    with tracekit.open(FIXTURES / f"nvidia/steps/{mode}.tk") as trace:
        for change, real_ms in {"embed=2": 9.92, "solve=2": 9.92, "prepare=inf": 8.03, "beside=2": 11.04}.items():
            predicted_ns = trace.report("path", faster=change)["predicted_step_ns"][0].as_py()
            assert predicted_ns / MS == pytest.approx(real_ms, rel=0.01)


def test_the_path_follows_the_host_into_the_backward_thread(tmp_path):
    program = Program()
    for _ in range(10):
        for thread, name in ((HOST, "forward"), (HOST + 1, "backward")):
            for _ in range(5):
                program.events.append(event("range", name, program.now, MS, thread))
                program.host(MS)
                program.launch(f"{name}_kernel", 10 * US, thread=thread)
    assert rows(MAIN, program.save(tmp_path / "run.tk")) == [("host", "backward", 5), ("host", "forward", 5)]


@pytest.mark.parametrize("way", ["callback", "polling"])
def test_a_host_that_waits_without_a_blocking_call_waits_for_the_kernel(tmp_path, way):
    program = Program()
    for _ in range(10):
        program.launch("solve", 5 * MS)
        times = [program.now] if way == "callback" else range(program.now, program.ends[0] + 100 * US, 100 * US)
        program.events += [
            event("api", "cuLaunchHostFunc" if way == "callback" else "cuEventQuery", at, US) for at in times
        ]
        program.now = program.ends[0] + 200 * US
    assert rows(MAIN, program.save(tmp_path / "run.tk")) == [("kernel", "solve", 5)]


def test_the_path_crosses_a_collective_to_the_rank_that_came_last(tmp_path):
    ranks = []
    for rank, (name, ms) in enumerate([("quick", 2), ("slow", 8)]):
        steps = [
            [kernel(name, at, ms * MS), kernel("ncclAllReduce", at + ms * MS, (10 - ms) * MS)]
            for at in range(0, 100 * MS, 10 * MS)
        ]
        ranks.append(
            make(tmp_path / f"{rank}.tk", [launch for step in steps for launch in step], rank=rank, host="node")
        )
    assert rows(MAIN, *ranks) == [("communication", "ncclAllReduce", 2), ("kernel", "slow", 8)]
    with tracekit.open(ranks) as trace:
        predicted = [
            trace.report("path", faster=change)["predicted_step_ns"][0].as_py() for change in ("slow=2", "quick=2")
        ]
    assert predicted == pytest.approx([6 * MS, 10 * MS], abs=10)


@pytest.mark.parametrize(
    ("option", "message"), [("solve", "NAME=FACTOR"), ("solve=0.5", "1 or more"), ("x=2", "nothing")]
)
def test_a_speed_up_that_cannot_be_applied_is_refused(tmp_path, option, message):
    assert message in call("report", "path", forked(tmp_path / "run.tk"), "--faster", option, status=2).stderr


SPANS = st.lists(st.tuples(st.integers(0, 30), st.integers(1, 12)), min_size=1, max_size=8)


def ends_of(spans):
    starts, lengths = np.array(sorted(spans, key=lambda span: (span[0], -span[1]))).T
    return starts, starts + lengths


@given(SPANS, SPANS)
def test_covered_time_and_pieces_agree_with_brute_force(spans, others):
    (starts, ends), by = ends_of(spans), ends_of(others)
    covered = {ns for start, end in zip(*by, strict=True) for ns in range(start, end)}
    assert list(covered_ns(starts, ends, *by)) == [
        len(covered & set(range(*span))) for span in zip(starts, ends, strict=True)
    ]
    firsts, lasts, source = pieces(starts, ends, by[0])
    assert list(np.bincount(source, lasts - firsts)) == list(ends - starts)
    assert not any(first < cut < last for first, last in zip(firsts, lasts, strict=True) for cut in by[0])


@given(SPANS)
def test_the_innermost_range_agrees_with_brute_force(spans):
    nested = []
    for start, end in zip(*ends_of(spans), strict=True):
        if not any(start < earlier < end for _, earlier in nested):
            nested.append((start, end))
    times, places = innermost(*np.array(nested).T)
    for ns in range(times[0], 45):
        expected = max((place for place, (start, end) in enumerate(nested) if start <= ns < end), default=-1)
        assert places[times.searchsorted(ns, "right") - 1] == expected
