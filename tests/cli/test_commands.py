import csv
import io
import json
import os
import pty
import subprocess
import sys

import pyarrow.parquet as pq
import pytest

from tests.recordings import kernel, make
from tests.support import FIXTURES, TRACEKIT, run

NAME = '=cmd|"a,b"\x1b[31m'
QUERY = "SELECT name, -duration_ns AS ns FROM kernels"


@pytest.fixture(scope="module")
def recording(tmp_path_factory):
    return make(tmp_path_factory.mktemp("cli") / "run.tk", [kernel(NAME, 0, 1234567)])


def test_machine_formats_keep_names_and_numbers(recording, tmp_path):
    expected = [{"name": NAME, "ns": -1234567}]
    assert json.loads(run("sql", QUERY, recording, "--format", "json").stdout) == expected
    run("sql", QUERY, recording, "-o", tmp_path / "out.parquet")
    assert pq.read_table(tmp_path / "out.parquet").to_pylist() == expected
    text = run("sql", QUERY, recording, "--delimiter", ";", "--no-formula-guard").stdout
    assert list(csv.reader(io.StringIO(text), delimiter=";")) == [["name", "ns"], [NAME, "-1234567"]]


def test_names_stay_text(recording):
    assert list(csv.reader(io.StringIO(run("sql", QUERY, recording, "--format", "csv").stdout)))[1] == [
        "'" + NAME,
        "-1234567",
    ]
    assert r'=cmd\|"a,b" \[31m' in run("sql", QUERY, recording, "--format", "markdown").stdout
    report = run("report", "kernels", recording)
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
    ],
)
def test_errors_are_short_and_harm_nothing(recording, tmp_path, arguments, message):
    files = {"empty": b"", "noise": bytes(range(256)), "old.json": b"old"}
    for name, content in files.items():
        (tmp_path / name).write_bytes(content)
    done = run(*(recording if argument == "RUN" else argument for argument in arguments), status=2, cwd=tmp_path)
    assert message in done.stderr
    assert done.stderr.startswith("error: ")
    assert "\nhint: " in done.stderr
    assert {path.name: path.read_bytes() for path in tmp_path.iterdir()} == files


def test_strict_fails_on_a_warning(recording):
    assert "no kernel has" in run("report", "kernels", recording, "--kernel", "absent", "--strict", status=1).stderr


def test_help_imports_nothing_heavy():
    done = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "tracekit", "--help"], capture_output=True, text=True
    )
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "typer" in imported
    assert not imported & {"duckdb", "pyarrow", "numpy", "scipy", "pyopencl"}


def test_long_work_shows_a_bar_on_a_terminal_only(tmp_path):
    slow = "SELECT sleep_ms(1500)"
    ours, theirs = pty.openpty()
    environment = os.environ | {"TERM": "xterm"}
    subprocess.run([*TRACEKIT, "sql", slow], stdout=subprocess.DEVNULL, stderr=theirs, env=environment, check=True)
    os.close(theirs)
    assert b"Running the query" in os.read(ours, 4096)
    os.close(ours)
    assert run("sql", slow).stderr == ""
