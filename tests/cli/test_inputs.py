import json

import pytest

from tests.recordings import kernel, make
from tests.support import call, rows

UNIX = 1_800_000_000 * 10**9


@pytest.fixture
def inputs(tmp_path):
    trace = make(tmp_path / "trace.tk", [kernel("k", 5000, 1000), kernel("j", 0, 10)], origin_ns=UNIX)
    log = tmp_path / "log.csv"
    log.write_text("start_ns,end_ns,power_w\n0,1000,50\n1000,2000,300\n")
    return trace, log


def test_an_offset_lines_up_a_log_and_is_kept_by_convert(inputs, tmp_path):
    query = "SELECT value FROM kernel_counters WHERE name = 'k'"
    assert "--offset" in call("sql", query, *inputs).stderr
    done = call("sql", query, *inputs, "--offset", "log.csv=4us", "--format", "json")
    assert json.loads(done.stdout) == [{"value": 300}]
    assert "Unix time" not in done.stderr
    call("convert", *inputs, "--offset", f"{inputs[1]}=4us", "-o", tmp_path / "both.tk")
    assert rows(query, tmp_path / "both.tk") == [(300,)]
    assert rows("SELECT min(start_ns) FROM kernels", inputs[0], offset={inputs[0]: -7}) == [(-7,)]


@pytest.mark.parametrize(("offset", "message"), [("2s", "names no input"), ("other.csv=2s", "is not an input")])
def test_a_bad_offset(inputs, offset, message):
    assert message in call("sql", "FROM samples", *inputs, "--offset", offset, status=2).stderr


def test_info_says_what_each_input_holds(inputs):
    found = rows("SELECT parse_filename(input), item, count, detail FROM report.info", *inputs)
    assert ("trace", "origin", None, "2027-01-15 08:00:00 UTC") in found
    assert ("trace", "kernel events", 2, "2 distinct") in found
    assert ("log.csv", "format", None, "tables") in found
    assert ("log.csv", "counter", 2, "power_w") in found
    assert [detail.partition(":")[0] for _, item, _, detail in found if item == "warning"] == ["unrelated_clock"]


@pytest.mark.parametrize(
    ("file", "given", "command"),
    [
        ("r000gh/r000gh.vtune", "r000gh", "vtune -report hotspots"),
        ("my run.qdstrm", "my run.qdstrm", "my run.qdstrm' -o report.nsys-rep"),
    ],
)
def test_what_we_know_and_cannot_read_gets_the_export_command(tmp_path, file, given, command):
    (tmp_path / file).parent.mkdir(exist_ok=True)
    (tmp_path / file).write_bytes(b"\0\x01\x02")
    assert command in call("report", "kernels", tmp_path / given, status=2).stderr


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
@pytest.mark.parametrize(
    "log",
    [
        "No kernels were profiled.",
        "==7== Profiling application: ./app\r\n==7== Profiling result:\r\nNo kernels were profiled.\r\n",
        "==PROF== Connected to process 7 (app)\n==WARNING== No kernels were profiled.\n",
    ],
)
def test_a_log_of_a_run_with_no_kernels_names_that_cause(tmp_path, log, encoding):
    (tmp_path / "run.csv").write_text(log, encoding)
    assert "run.csv: holds no kernels" in call("report", "kernels", tmp_path / "run.csv", status=2).stderr


def test_a_gate_does_not_pass_with_a_rank_missing(tmp_path):
    for side in ("base", "new"):
        (tmp_path / side).mkdir()
        make(tmp_path / side / "rank-0.tk", [kernel("k", 0, 10)])
    (tmp_path / "new/rank-1.json").write_text("")
    assert "rank-1.json" in call("diff", tmp_path / "base", tmp_path / "new", "--fail-above", "5%", status=2).stderr
