"""The launches among which steps are sought."""

import random

import numpy as np

import tracekit
from tests.analysis.programs import Program
from tests.recordings import event, make
from tests.support import rows
from tracekit.analysis.steps import calls, launches
from tracekit.model import recording
from tracekit.model.part import PartInfo
from tracekit.model.part_writer import PartWriter


def test_arrays_link_work_to_its_call_as_sql_does(tmp_path, monkeypatch):
    """Some ids have no call, some have nested calls, and some have calls in two processes or in an unknown one."""
    monkeypatch.setattr(calls, "_BLOCK_ROWS", 7)
    chance, run = random.Random(0), tmp_path / "run.tk"
    run.mkdir()
    with PartWriter(run / "part-0", PartInfo("run")) as part:
        for track, pid in enumerate([1, 1, 2, None]):
            part.add("tracks", id=track, kind="thread", pid=pid)
        for number in range(150):
            facts = {"start_ns": chance.randrange(1000), "duration_ns": 5, "correlation": chance.randrange(100)}
            part.add("events", id=number, kind="api", name="cudaLaunchKernel", track=chance.randrange(4), **facts)
    recording.write_manifest(run, [part.part])
    wanted = np.array([calls.NO_ID, *chance.sample(range(-5, 105), 110)])
    with tracekit.open(run) as trace:
        expected = dict(trace.relation("SELECT correlation, called_ns FROM internal.launch_calls").fetchall())
        found = calls.load_launch_calls(trace._database, [0])[0].issued_ns(wanted, np.full(len(wanted), -1))
    assert 30 < len(expected) < 70
    assert found.tolist() == [expected.get(correlation, -1) for correlation in wanted.tolist()]


def test_devices_that_are_read_together_have_the_steps_that_each_has_alone(tmp_path, monkeypatch):
    program = Program()
    for _ in range(12):
        program.each("a", "b", "c", queue=0)
        program.each("d", queue=1)
        program.each("e", "f", "g", "h", "i", queue=10)
        program.each("j", "k", queue=20)
        program.wait()
    unfinished = event("kernel", "lost", 0, None, track=30, status="unfinished")
    run = make(tmp_path / "run.tk", [*program.events, unfinished], devices=[{}] * 4)
    query = "SELECT device, step, phase, start_ns, duration_ns, launches FROM report.steps"
    together = rows(query, run)
    assert {(row[0], row[-1]) for row in together} == {(0, 4), (1, 5), (2, 2)}
    monkeypatch.setenv("TRACEKIT_CACHE", "off")
    monkeypatch.setattr(launches, "_LAUNCHES_AT_ONCE", 1)
    monkeypatch.setattr(launches, "_FEW_TRACKS", 1)
    assert rows(query, run) == together
