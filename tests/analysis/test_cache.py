import shutil

import pytest

import tracekit
from tests.recordings import kernel, make
from tests.support import FIXTURES
from tracekit.analysis import counters, steps
from tracekit.analysis.engine import cache

RUN = FIXTURES / "nvidia/training.tk"


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("TRACEKIT_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


def answer(name, run=RUN, filters=(), **options):
    with tracekit.open(run, **dict(filters)) as trace:
        return trace.report(name, **options).to_pylist(), trace.diagnostics


def test_a_copy_is_answered_from_the_cache(folder, tmp_path, monkeypatch):
    first = [answer(name) for name in ("kernels", "steps")]
    monkeypatch.setattr(counters, "_fit", lambda *_: pytest.fail("it fitted again"))
    monkeypatch.setattr(steps.Steps, "_find_steps", lambda _: pytest.fail("it looked for steps again"))
    copy = shutil.copytree(RUN, tmp_path / "copy.tk")
    assert [answer(name) for name in ("kernels", "steps")] == first
    assert [row["eu_stall_pct"] for row in answer("kernels", copy)[0]] == pytest.approx(
        [row["eu_stall_pct"] for row in first[0][0]]
    )
    assert first[0][1]
    assert sorted(file.name for file in copy.rglob("*")) == sorted(file.name for file in RUN.rglob("*"))


def test_a_remembered_summary_does_not_nest_the_operators_again(folder, shared, monkeypatch):
    monkeypatch.setattr("tracekit.analysis.database._LEAST_CACHED_BYTES", 0)
    trace = shared / "corpus/kineto/tracelens_h100_bert.json.gz"
    with tracekit.open(trace) as opened:
        first = opened.report("summary")
    assert "TFLOP/s" in first["verdict"][0].as_py()
    monkeypatch.setattr("tracekit.analysis.operators.tree.Tree", lambda _: pytest.fail("it nested them again"))
    assert answer("summary", trace)[0] == first.to_pylist()


def test_what_changes_an_answer_is_in_its_key(folder):
    assert len(answer("kernels", filters={"kernel": "bn_bw"})[0]) == 2 < len(answer("kernels")[0])
    assert "grid" in answer("kernels", by="shape")[0][0]
    assert answer("roofline") != answer("roofline", profile="arc-a770")


def test_another_recording_at_the_same_path_gets_its_own_steps(folder, tmp_path):
    for ns in (100, 200):
        shutil.rmtree(tmp_path / "run.tk", ignore_errors=True)
        events = [kernel("ab"[n % 2], n * 1000, 1000 if n == 19 else ns) for n in range(20)]
        assert answer("path", make(tmp_path / "run.tk", events))[0][-1]["time_ns"] == ns


def test_a_view_that_the_user_replaced_is_not_remembered(folder):
    with tracekit.open(RUN) as trace:
        trace.sql("CREATE OR REPLACE VIEW kernels AS SELECT 1")
        trace.report("transfers")
    assert not folder.exists()


def test_a_rebuilt_library_is_another_version(tmp_path, monkeypatch):
    """A command may run between a change of the C and its build."""
    library = tmp_path / "native/lib/libtracekit_fit.so"
    library.parent.mkdir(parents=True)
    library.write_text("old")
    monkeypatch.setattr(cache, "__file__", str(tmp_path / "analysis/engine/cache.py"))
    before = cache._version.__wrapped__()
    library.write_text("rebuilt")
    assert cache._version.__wrapped__() != before


def test_a_damaged_result_is_computed_again(folder):
    right = answer("transfers")
    [file] = folder.iterdir()
    whole = file.read_bytes()
    for place in range(0, len(whole), 7):
        file.write_bytes(whole[:place] + bytes([whole[place] ^ 0x55]) + whole[place + 1 :])
        assert cache.read(file) is None or cache.read(file)["rows"].to_pylist()[0]["calls"] == right[0][0]["calls"]
    file.write_bytes(whole[:100])
    assert answer("transfers") == right


def test_the_cache_is_bounded_and_leaves_other_files_alone(folder, monkeypatch):
    folder.mkdir()
    (folder / "notes.txt").write_text("mine")
    monkeypatch.setattr(cache, "MOST_BYTES", 10_000)
    for number in range(8):
        answer("transfers", filters={"start": number})
    sizes = [file.stat().st_size for file in folder.iterdir() if file.name != "notes.txt"]
    assert 0 < sum(sizes) <= 10_000
    assert (folder / "notes.txt").exists()


def test_a_cache_that_cannot_be_written_costs_nothing_else(folder):
    folder.write_text("a file")
    assert answer("transfers")[0][0]["calls"] == 40
