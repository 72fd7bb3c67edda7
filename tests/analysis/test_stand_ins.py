"""Where inputs lack what a view or macro needs, a stand-in takes its place. No query may tell them apart."""

import subprocess
import sys
from contextlib import closing

import pytest

import tracekit
from tests.recordings import kernel, make
from tests.support import call, rows
from tracekit.analysis.database import Database
from tracekit.analysis.engine import sql_files

COLUMNS = """*, key: {'name': name}, run: 0, start_ns: 0::BIGINT, end_ns: 1::BIGINT, thread: 0, site: 0,
    part: 0, kind: 'kernel', duration_ns: 1, whole_end_ns: 1"""
KEYED = f"WITH keyed AS (SELECT {COLUMNS} FROM internal.kernel_groups)"
QUERIES = [
    f"{KEYED} FROM internal.{name}(keyed)" if file.query.startswith("CREATE MACRO") else f"FROM internal.{name}"
    for subject in ("selection", "work", "steps", "counters", "operators", "roofs")
    for name, file in sql_files.files(subject).items()
    if file.stand_in
]


@pytest.mark.parametrize("query", QUERIES)
def test_a_stand_in_has_the_columns_of_its_query(query, monkeypatch):
    with closing(Database([])) as lacking, closing(Database([])) as full:
        monkeypatch.setattr(full, "has", lambda what: True)
        full.providers.clear()
        assert lacking.rows(f"DESCRIBE {query}") == full.rows(f"DESCRIBE {query}")


def test_sensor_readings_alone_cost_no_slow_import(tmp_path):
    (tmp_path / "launches.csv").write_text("name,device,start_ns,end_ns\nk,0,0,100\n")
    (tmp_path / "samples.csv").write_text("device,start_ns,end_ns,busy_pct,power_w\n0,0,100,100,50\n")
    call("convert", tmp_path / "launches.csv", tmp_path / "samples.csv", "-o", tmp_path / "run.tk")
    command = [sys.executable, "-X", "importtime", "-m", "tracekit", "report", "kernels", tmp_path / "run.tk"]
    imports = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    assert [name for name in ("duckdb", "scipy", "pyarrow.compute", "pyarrow.parquet") if name in imports] == ["duckdb"]
    assert rows("SELECT value FROM kernel_counters WHERE counter = 'power_w'", tmp_path / "run.tk") == [(50,)]


def test_an_absent_table_has_the_columns_of_a_present_one(tmp_path):
    with closing(Database([])) as lacking, tracekit.open(make(tmp_path / "run.tk", [kernel("k", 0, 1)])) as trace:
        for query in ("DESCRIBE stored.events", "DESCRIBE stored.tracks"):
            assert lacking.rows(query) == trace._database.rows(query)
