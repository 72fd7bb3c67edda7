"""Separate runs of a program are not one long run, and the ranks of one job are not separate runs."""

import tracekit
from tests.recordings import kernel, make
from tests.support import answers, call, rows

MS, DAY = 10**6, 86400 * 10**9
RUNS = "SELECT input, run FROM inputs ORDER BY input"


def night(folder, name, day, ms=1, **info):
    folder.mkdir(exist_ok=True)
    launches = [kernel("k", 2 * ms * MS * place, ms * MS) for place in range(10)]
    return make(folder / f"{name}.tk", launches, origin_ns=None if day is None else (20_000 + day) * DAY, **info)


def test_the_night_between_two_runs_is_not_idle_time(tmp_path):
    for name, day, ms in (("b", 0, 1), ("a", 1, 2), ("c", 2, 3)):
        night(tmp_path / "nightly", name, day, ms)
    queries = RUNS, "SELECT span_ns, busy_ns FROM report.utilization", "SELECT sum(gaps) FROM report.idle"
    assert answers(tmp_path / "nightly", *queries) == [[("a", 1), ("b", 0), ("c", 2)], [(114 * MS, 60 * MS)], [(27,)]]
    printed = call("report", "kernels", tmp_path / "nightly", "--by", "run", "--format", "csv").stdout
    assert [line.split(",")[:5] for line in printed.splitlines()[1:]] == [
        [str(run), "k", "", "10", str(10 * (run + 1) * MS)] for run in range(3)
    ]
    with tracekit.open(tmp_path / "nightly") as trace:
        verdicts = dict(
            zip(*trace.report("summary", by="run").select(["run", "verdict"]).to_pydict().values(), strict=True)
        )
    assert [verdicts[run][:22] for run in range(3)] == [f"9 steady steps of {ms} ms" for ms in (2, 4, 6)]


def test_a_window_with_no_calls_is_part_of_no_run(tmp_path):
    for name, day in (("a", 0), ("c", 2)):
        night(tmp_path / "job", name, day, metadata={"kept_ns": [0, 20 * MS]})
    samples = [(0, [0], [20 * MS], {"power_w": [70]})]
    make(tmp_path / "job/b.tk", [], samples, origin_ns=20_001 * DAY, metadata={"kept_ns": [0, 20 * MS]})
    with tracekit.open(tmp_path / "job") as trace:
        info = trace.report("info", by="run").to_pylist()
    assert {(row["run"], row["input"]) for row in info} == {(0, "a"), (1, "c")}


def test_ranks_share_a_run_even_if_their_clocks_differ(tmp_path):
    for name, day, rank in (("a0", 0, 0), ("a1", 1, 1), ("b0", 9, 0), ("b1", 9, 1)):
        night(tmp_path / "jobs", name, day, rank=rank)
    assert rows(RUNS, tmp_path / "jobs") == [("a0", 0), ("a1", 0), ("b0", 1), ("b1", 1)]


def test_files_that_each_count_from_their_own_start_are_separate_runs(tmp_path):
    for name, ms in (("a", 1), ("b", 2)):
        night(tmp_path / "files", name, None, ms)
    make(tmp_path / "other.tk", [kernel("other", 0, MS, track=1)])
    assert rows(RUNS, tmp_path / "files") == [("a", 0), ("b", 1)]
    assert rows(RUNS, tmp_path / "files/a.tk", tmp_path / "other.tk") == [("a", 0), ("other", 0)]
