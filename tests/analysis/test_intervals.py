import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import tracekit
from tests.recordings import event, kernel, make
from tests.support import rows
from tracekit.analysis.engine import sql_text
from tracekit.analysis.intervals.stretches import RunningUnion, covered_by_key_ns

INTERVALS = st.lists(st.tuples(st.integers(0, 1), st.integers(-5, 30), st.integers(0, 10)), max_size=10)


@pytest.fixture(scope="module")
def trace():
    with tracekit.open() as trace:
        yield trace


def table(intervals):
    types = dict.fromkeys(("key", "start_ns", "end_ns"), "BIGINT")
    return sql_text.values(types, [(key, start, start + length) for key, start, length in intervals])


def points(intervals):
    return {(key, time) for key, start, length in intervals for time in range(start, start + length)}


@settings(max_examples=40)
@given(INTERVALS, INTERVALS)
def test_unions_and_overlaps_equal_brute_force(trace, first, second):
    tables = f"WITH a AS ({table(first)}), b AS ({table(second)})"
    merged = trace.sql(f"{tables} FROM internal.interval_union(b)").to_pylist()
    covered = points(second)
    assert sorted((row["key"], t) for row in merged for t in range(row["start_ns"], row["end_ns"])) == sorted(covered)
    assert not any((row["key"], row["end_ns"]) in covered for row in merged)
    found = trace.sql(f"{tables} FROM internal.with_overlap(a, b)").to_pylist()
    assert sorted(tuple(row.values()) for row in found) == sorted(
        (key, start, start + length, len(points([(key, start, length)]) & covered)) for key, start, length in first
    )
    touching = trace.sql(f"{tables} FROM internal.intervals_touching(a, b)").to_pylist()
    assert sorted(tuple(row.values()) for row in touching if row["end_ns"] > row["start_ns"]) == sorted(
        (key, start, start + length) for key, start, length in first if points([(key, start, length)]) & covered
    )


@given(INTERVALS, INTERVALS, st.sampled_from([1, 2**57]))
def test_cover_by_key_equals_brute_force_however_long_the_timeline(first, second, unit):
    def columns(intervals):
        key, start, length = np.array(intervals, np.int64).reshape(-1, 3).T
        return key, start * unit, (start + length) * unit

    expected = [unit * len(points([one]) & points(second)) for one in first]
    assert covered_by_key_ns(*columns(first), *columns(second)).tolist() == expected


@given(st.lists(INTERVALS, max_size=4))
def test_a_running_union_equals_brute_force(batches):
    batches = [[(0, start + 8 * n, length) for _, start, length in own] for n, own in enumerate(batches)]
    union = RunningUnion()
    for n, own in enumerate(batches):
        _, start, length = np.array(own, np.int64).reshape(-1, 3).T
        union.add(start, start + length, next_ns=8 * (n + 1) - 5)
    assert union.ns == len(points([one for own in batches for one in own]))


def test_bursts_of_intervals_meet_as_in_an_asof_join(trace):
    start = "(range % 3) * 10_000_000_000_000 + (hash(range, {}) % 50_000)::BIGINT"
    a, b = (
        f"SELECT range % 2 AS key, {start.format(n)} AS start_ns, start_ns + 9 AS end_ns FROM range(3000)" for n in "01"
    )
    tables = f"WITH a AS ({a}), others AS ({b}), b AS (FROM internal.interval_union(others))"
    joined = "a ASOF JOIN b ON a.key = b.key AND a.end_ns > b.start_ns WHERE a.start_ns < b.end_ns"
    expected = trace.relation(f"{tables} SELECT a.* FROM {joined} ORDER BY ALL").fetchall()
    assert trace.relation(f"{tables} FROM internal.intervals_touching(a, b) ORDER BY ALL").fetchall() == expected != []


@settings(max_examples=20)
@given(st.integers(0, 5000), st.integers(0, 9000))
def test_blocks_cover_an_interval_once(trace, start, length):
    query = f"WITH a AS ({table([(0, start, length)])}) SELECT size, block FROM internal.aligned_blocks(a)"
    blocks = trace.relation(query).fetchall()
    assert sorted(n for size, block in blocks for n in range(block * size, (block + 1) * size)) == list(
        range(start, start + length)
    )
    assert len(blocks) <= 120


def test_expert_parallel_kernels_are_communication_in_any_namespace(tmp_path):
    names = ["void deep_ep::intranode::dispatch<8>()", "void x::ep::internode::combine<8>()", "void x::combine<8>()"]
    run = make(tmp_path / "run.tk", [kernel(name, 10 * place, 10) for place, name in enumerate(names)])
    assert rows("SELECT communication_ns, compute_ns FROM report.utilization", run) == [(20, 10)]


def test_work_is_classed_and_clipped(tmp_path):
    events = [
        kernel("gemm", 0, 20),
        kernel("ncclDevKernel_Generic", 20, 5),
        event("copy", "c", 25, 20),
        kernel("x", 30, -1),
    ]
    run = make(tmp_path / "run.tk", events)
    found = rows("SELECT class, start_ns, end_ns FROM internal.clipped_work ORDER BY 2", run, start=10, end=30)
    assert found == [("compute", 10, 20), ("communication", 20, 25), ("transfer", 25, 30)]
