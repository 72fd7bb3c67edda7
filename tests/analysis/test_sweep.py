"""Busy times and gaps come from one pass over the work, whose slices and batches must not show."""

import random
from collections import Counter
from itertools import pairwise

import pytest

import tracekit
from tests.recordings import event, kernel, make
from tests.support import rows
from tracekit.analysis.work import idle_gaps, ordered_work

US = 1000
NAMES = {"gemm": "kernel", "scan": "kernel", "ncclAllReduce": "kernel", "move": "copy"}


def use_small_pieces(monkeypatch):
    for name, value in {"_BATCH_ROWS": 17, "_SLICE_ROWS": 210, "_ROWS_PER_PROBE": 7}.items():
        monkeypatch.setattr(ordered_work, name, value)
    monkeypatch.setattr(idle_gaps, "_CHUNK_GAPS", 150)


@pytest.fixture(scope="module")
def scattered(tmp_path_factory):
    """Work on two devices, which overlaps, starts together and is stored in no order. A few gaps are long."""
    chance, work = random.Random(0), []
    for name in chance.choices(list(NAMES), k=600):
        start, track = chance.randrange(1500) * US, chance.choice([0, 1, 10])
        work.append(
            event(NAMES[name], name, start + start // 300_000 * 50 * US, chance.choice([0, 1, 2, 9]) * US, track)
        )
    return make(tmp_path_factory.mktemp("sweep") / "run.tk", work, devices=[{}, {}]), work


@pytest.mark.parametrize("filters", [{}, {"kernel": "gemm"}, {"start": 400 * US, "end": 1200 * US}])
def test_busy_times_and_gaps_equal_brute_force(scattered, filters, monkeypatch):
    use_small_pieces(monkeypatch)
    run, work = scattered
    first, last = filters.get("start", 0), filters.get("end", 10**9)
    with tracekit.open(run, **filters) as trace:
        times, gaps = trace.report("utilization").to_pylist(), trace.report("idle").to_pylist()
    assert [row["device"] for row in times] == [0, 1]
    for row in times:
        spans = [
            (one["name"], max(one["start_ns"], first) // US, min(one["start_ns"] + one["duration_ns"], last) // US)
            for one in work
            if one["track"] // 10 == row["device"] and one["start_ns"] < last
            if one["start_ns"] >= first or one["start_ns"] + one["duration_ns"] > first
        ]
        chosen = {"gemm", "move"} if "kernel" in filters else set(NAMES)

        def busy(names, spans=spans):
            return {time for name, start, end in spans if name in names for time in range(start, end)}

        computing, communicating = busy(chosen & {"gemm", "scan"}), busy(chosen & {"ncclAllReduce"})
        expected = [busy(chosen), computing, communicating, computing & communicating, busy({"move"})]
        columns = ("busy_ns", "compute_ns", "communication_ns", "overlap_ns", "transfer_ns")
        assert [row[column] for column in columns] == [len(own) * US for own in expected]

        counts, lengths, reach, left_out = Counter(), Counter(), None, busy(set(NAMES) - chosen)
        for start, end in sorted(span[1:] for span in spans if span[0] in chosen):
            if reach is not None and start > reach:
                cause = "launch gaps" if start - reach < 30 else "unknown"
                cause = "filtered" if left_out & set(range(reach, start)) else cause
                counts[cause] += 1
                lengths[cause] += (start - reach) * US
            reach = max(end, reach or 0)
        found = {own["cause"]: (own["gaps"], own["idle_ns"]) for own in gaps if own["device"] == row["device"]}
        assert found == {cause: (counts[cause], lengths[cause]) for cause in counts}
        assert row["idle_ns"] == lengths.total()


def test_the_summary_is_the_same_in_small_pieces_and_in_any_order(tmp_path, monkeypatch):
    events = []
    for step in range(40):
        names = ["load", *["a", "b", "c"] * 3, "adam", *["log"] * (step % 13 == 5)]
        for place, name in enumerate(names):
            start, correlation = (1000 * step + 25 * place + 100) * US, len(events) + 1
            facts = {"kind": "copy", "bytes": 1000} if name == "load" else {}
            events.append(kernel(name, start, (22 if name == "c" else 12) * US, correlation=correlation) | facts)
            events.append(
                event("api", "cudaLaunchKernel", (1000 * step + 3 * place + 90) * US, 2 * US, correlation=correlation)
            )
        events.append(event("api", "cudaDeviceSynchronize", (1000 * step + 140) * US, 250 * US))
    query = "SELECT finding, name, time_ns, evidence, verdict FROM report.summary"
    whole = rows(query, make(tmp_path / "ordered.tk", events))
    assert {"host late", "tiny launches", "kernel", "copies"} <= {row[0] for row in whole}
    use_small_pieces(monkeypatch)
    random.Random(0).shuffle(events)
    assert rows(query, make(tmp_path / "shuffled.tk", events)) == whole


def test_short_gaps_that_are_not_listed_still_count(tmp_path):
    starts = [n * 10 * US - n % 7 for n in range(500)]
    run = make(tmp_path / "run.tk", [kernel("k", start, US) for start in starts])
    with tracekit.open(run) as trace:
        [total], listed = trace.report("idle").to_pylist(), trace.report("idle", by="gap").to_pylist()
    gaps = sorted((earlier + US - later, earlier + US) for earlier, later in pairwise(starts))
    assert (total["gaps"], total["idle_ns"]) == (499, -sum(ns for ns, _ in gaps))
    assert [(-row["idle_ns"], row["longest_start_ns"]) for row in listed] == gaps[:100]


def test_runs_that_share_a_clock_do_not_hide_each_others_time(tmp_path):
    events = [kernel("k", 0, 5), event("copy", "move", 100_000, 50_000)]
    late = [*events, kernel("k", 100_000, 50_000)]
    query = "SELECT time_ns FROM report.summary WHERE finding = 'copies'"
    one, other = make(tmp_path / "one.tk", events), make(tmp_path / "other.tk", late)
    assert rows(query, one) == rows(query, one, other) == [(50_000,)]


def test_work_on_no_track_is_in_no_rank(tmp_path):
    run = make(tmp_path / "run.tk", [kernel("k", 0, 5), kernel("k", 10, 7) | {"track": None}], rank=1)
    query = "SELECT device, busy_ns FROM report.utilization ORDER BY device"
    assert rows(query, run) == [(0, 5), (None, 7)]
    with tracekit.open(run, rank=1) as trace:
        assert trace.sql(query).to_pylist() == [{"device": 0, "busy_ns": 5}]
