import csv
import io
import json
import os
import pty
import shutil
import subprocess
import sys

import pyarrow.parquet as pq
import pytest

from tests.recordings import kernel, make
from tests.support import FIXTURES, TRACEKIT, call, run

NAME = '=cmd|"a,b"\x1b[31m'
QUERY = "SELECT name, -duration_ns AS ns FROM kernels"
FAILS_LATE = "SELECT CASE WHEN range = 399999 THEN error('late') END FROM range(400000)"


@pytest.fixture(scope="module")
def recording(tmp_path_factory):
    return make(tmp_path_factory.mktemp("cli") / "run.tk", [kernel(NAME, 0, 1234567)])


def test_machine_formats_keep_names_and_numbers(recording, tmp_path):
    expected = [{"name": NAME, "ns": -1234567}]
    assert json.loads(call("sql", QUERY, recording, "--format", "json").stdout) == expected
    call("sql", QUERY, recording, "-o", tmp_path / "out.parquet")
    assert pq.read_table(tmp_path / "out.parquet").to_pylist() == expected
    text = call("sql", QUERY, recording, "--delimiter", ";", "--no-formula-guard").stdout
    assert list(csv.reader(io.StringIO(text), delimiter=";")) == [["name", "ns"], [NAME, "-1234567"]]


def test_names_stay_text(recording):
    assert list(csv.reader(io.StringIO(call("sql", QUERY, recording, "--format", "csv").stdout)))[1] == [
        "'" + NAME,
        "-1234567",
    ]
    assert r'=cmd\|"a,b" \[31m' in call("sql", QUERY, recording, "--format", "markdown").stdout
    report = call("report", "kernels", recording)
    assert r"\x1b[31m" in report.stdout
    assert "1.23 ms" in report.stdout
    assert "no EU counters were sampled" in report.stderr


def test_pipes_work_both_ways():
    launches = (FIXTURES / "captures/long-kernels.kernels.csv.gz").read_bytes()
    trace = run("convert", "-", "-o", "-", "--format", "chrome", input=launches, text=False).stdout
    count = run("sql", "SELECT count(*) AS n FROM kernels", "-", "--format", "jsonl", input=trace, text=False).stdout
    assert json.loads(count) == {"n": 160}


def test_a_reader_that_has_had_enough_is_no_failure():
    command = [*TRACEKIT, "sql", "FROM range(10000000)", "--format", "csv"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        assert process.stdout.readline() == b"range\n"
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == (b"", 0)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["report", "kernels", "absent.json"], "no such file"),
        (["report", "kernels", "empty"], "the file is empty"),
        (["convert", "noise", "-o", "old.json", "--force"], "not a format"),
        (["convert", "RUN", "-o", "old.json"], "already exists"),
        (["convert", "RUN", "-o", "nowhere/new.json"], "cannot write"),
        (["sql", "SELECT nothing FROM kernels", "RUN", "-o", "old.json", "--force"], "nothing"),
        (["report", "RUN"], "there is no report"),
        (["sql", "RUN", "FROM kernels"], "the query comes first"),
        (["sql", FAILS_LATE, "-o", "new.csv"], "error: Invalid Input Error: late"),
        (["convert", "RUN", "-o", "new.tk", "--format", "chrome"], "the suffix means recording"),
        (["convert", ".", "-o", "old.json", "--force"], "would be read too"),
    ],
)
def test_errors_are_short_and_harm_nothing(recording, tmp_path, monkeypatch, arguments, message):
    monkeypatch.chdir(tmp_path)
    files = {"empty": b"", "noise": bytes(range(256)), "old.json": b"old"}
    for name, content in files.items():
        (tmp_path / name).write_bytes(content)
    done = call(*(recording if argument == "RUN" else argument for argument in arguments), status=2)
    assert message in done.stderr
    assert done.stderr.startswith("error: ")
    assert "\nhint: " in done.stderr
    assert {path.name: path.read_bytes() for path in tmp_path.iterdir()} == files


def test_strict_fails_on_a_warning(recording):
    assert "no kernel has" in call("report", "kernels", recording, "--kernel", "absent", "--strict", status=1).stderr


def test_an_output_never_replaces_the_folder_that_holds_an_input(recording, tmp_path):
    for rank in range(2):
        shutil.copytree(recording, tmp_path / f"job.tk/rank-{rank}.tk")
    done = call("convert", tmp_path / "job.tk/rank-0.tk", "-o", tmp_path / "job.tk", "--force", status=2)
    assert "the output holds the input" in done.stderr
    assert (tmp_path / "job.tk/rank-1.tk/manifest.json").exists()


def test_an_empty_result_has_its_cause(recording, tmp_path):
    assert "no INPUT follows the query" in call("sql", "SELECT count(*) FROM kernels").stderr
    assert call("sql", "DESCRIBE kernels").stderr == ""
    assert "is empty" in call("convert", recording, "-o", tmp_path / "none.tk", "--start", "5s").stderr


def test_different_kernels_never_share_a_shown_name(tmp_path):
    names = ["void a::f(int)", "void a::f(float)", "void a::g(int)", None, "_Z5triadPfPKf", "_Z9cut"]
    run_tk = make(tmp_path / "run.tk", [kernel(name, 0, 9 - place) for place, name in enumerate(names)])
    lines = call("report", "kernels", run_tk).stdout.splitlines()[2:]
    assert [line.split("  ")[0] for line in lines] == [*names[:2], "g", "(unnamed)", "triad", "_Z9cut"]


def test_a_plan_is_shown_as_lines():
    plan = call("sql", "EXPLAIN SELECT 1").stdout
    assert len(plan.splitlines()) > 3
    assert r"\n" not in plan


def test_usage_has_single_brackets():
    assert "[[" not in call("report", "-h").stdout


def imported_by(*arguments):
    command = [sys.executable, "-X", "importtime", "-m", "tracekit", *arguments]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "typer" in imported
    return imported


def test_help_imports_nothing_heavy():
    assert not imported_by("--help") & {"duckdb", "pyarrow", "numpy", "scipy", "pyopencl"}


def test_an_import_loads_only_what_it_needs(tmp_path):
    imported = imported_by("convert", FIXTURES / "chrome/every-phase.json", "-o", tmp_path / "run.tk")
    assert not imported & {"duckdb", "pandas.core", "pydantic", "scipy", "pyopencl"}


def test_the_quick_exit_loses_no_output_and_no_exit_handler():
    script = """
import atexit
from tracekit.cli.quick_exit import QuickExit
QuickExit().allowed = True
atexit.register(print, "handler", end="")
raise SystemExit(9)"""
    buffered = os.environ | {"PYTHONUNBUFFERED": ""}
    assert subprocess.check_output([sys.executable, "-c", script], text=True, env=buffered) == "handler"


def test_long_work_shows_a_bar_on_a_terminal_only(tmp_path):
    slow = "SELECT sleep_ms(900)"
    ours, theirs = pty.openpty()
    environment = os.environ | {"TERM": "xterm"}
    subprocess.run([*TRACEKIT, "sql", slow], stdout=subprocess.DEVNULL, stderr=theirs, env=environment, check=True)
    os.close(theirs)
    assert b"Running the query" in os.read(ours, 4096)
    os.close(ours)
    assert run("sql", slow).stderr == ""


@pytest.mark.parametrize(
    ("closed", "said"), [(">&-", "cannot write"), (">/dev/full", "No space"), ("- <&-", "stdin: the file is empty")]
)
def test_a_closed_or_full_stream_is_an_error(closed, said, monkeypatch):
    monkeypatch.delenv("PYTHONUNBUFFERED", raising=False)
    command = ["sh", "-c", f'"$@" {closed}', "sh", *TRACEKIT, "sql", "SELECT 42"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert (done.returncode, len(done.stderr.splitlines())) == (2, 2), done.stderr
    assert said in done.stderr


def test_a_closed_stderr_is_no_failure():
    done = subprocess.run(["sh", "-c", '"$@" 2>&-', "sh", *TRACEKIT, "sql", "SELECT 42"], capture_output=True)
    assert (done.returncode, done.stdout.split()[-1]) == (0, b"42")
