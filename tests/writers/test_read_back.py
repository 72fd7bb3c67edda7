"""Our JSON export reads back as what was written."""

import json
import random

import pytest

import tracekit
from tests.support import answers, rows
from tests.writers.exports import THREAD, check_read_back, event, recording, sample

NAMES = ['say "hi"', "ends\\", "\x01\x1b[31m\n\t", "</script>", "核心 🙂", "ProfilerStep#1", "k"]


@pytest.mark.parametrize(
    ("zero", "origin"), [(0, None), (-5001, None), (9 * 10**17 + 1, None), (17 * 10**17 + 1, None), (7, 17 * 10**17)]
)
def test_events_and_samples(tmp_path, zero, origin):
    dice = random.Random(zero)
    shape = {"grid_x": 2**33, "grid_y": 2, "grid_z": 1, "block_x": 64, "block_y": 1, "block_z": 1, "registers": 32}
    events = [event("hung", zero + 5, None, status="unfinished"), event("mark", zero + 9, 0, THREAD, kind="instant")]
    events += [event("copy", zero + 5, 9, kind="copy", bytes=2**40, direction="d2h", status="failed")]
    samples = []
    for number in range(200):
        start, name = zero + dice.randrange(10_000), dice.choice(NAMES)
        common = {"correlation": number, "category": dice.choice(["kernel", "ours", None])}
        work = {"args": json.dumps({name: [name, 1.5]}), "queued_ns": start + 1, "submitted_ns": start + 2}
        events.append(event("launch", start, 50, THREAD, kind="api", **common))
        events.append(event(name, start + 3, dice.randrange(500), dice.choice([1, 2]), **common, **work, **shape))
        owner = dice.choice([{}, {"device": None, "pid": 40}, {"device": None}])
        samples.append(sample(name, start, start + dice.choice([0, 33]), dice.random() * 10.0**number, **owner))
    counters = [{"name": name, "unit": name, "kind": "rate"} for name in NAMES]
    source = recording(tmp_path / "run.tk", {"origin_ns": origin}, events=events, samples=samples, counters=counters)
    tracekit.convert(source, tmp_path / "out.json.gz")
    check_read_back(source, tmp_path / "out.json.gz")


@pytest.mark.parametrize("hosts", [("a", "b", "c"), ("a", "a", "a")])
def test_ranks_stay_apart(tmp_path, hosts):
    """On one host the ranks share their device."""
    job, export = tmp_path / "job", tmp_path / "out.json"
    job.mkdir()
    for rank, host in zip((5, 2, None), hosts, strict=True):
        late = rank or 0
        recording(
            job / f"{rank}.tk",
            {"rank": rank, "host": host, "origin_ns": 17 * 10**17 + late},
            devices=[{"id": 0, "index": 0, "pci_address": "0000:03:00.0"}],
            events=[event("call", 0, 5, THREAD, kind="api", correlation=1), event(f"k{rank}", 9, 4, correlation=1)],
            samples=[sample("heat", 0, 50, late), sample("load", 0, 50, late, device=None, pid=40)],
        )
    tracekit.convert(job, export)
    check_read_back(job, export)
    places = ("SELECT rank, host FROM inputs ORDER BY 1", "SELECT device, index, host FROM devices ORDER BY 1")
    assert answers(export, *places) == answers(job, *places)
    assert rows("SELECT name FROM kernels", export, rank=2) == [("k2",)]

    edited = json.loads(export.read_text())
    edited["traceEvents"].append({"ph": "X", "name": "stray", "pid": 999, "tid": 1, "ts": 0, "dur": 1})
    export.write_text(json.dumps(edited))
    with pytest.raises(tracekit.TracekitError, match="none of its ranks"):
        tracekit.open(export)
