"""The C that reads files which others wrote, fuzzed under sanitizers. TRACEKIT_FUZZ_ROUNDS makes a run longer."""

import os
import random
import sqlite3
import subprocess
from contextlib import closing

import pytest

from tests.support import ROOT, require

ROUNDS = int(os.environ.get("TRACEKIT_FUZZ_ROUNDS", "500"))
pytestmark = pytest.mark.timeout(max(180, ROUNDS // 10))


def built(name, folder):
    flags = ["-std=c11", "-O1", "-Wall", "-Wextra", "-Werror", "-fsanitize=address,undefined", "-fno-sanitize-recover"]
    source = ROOT / "tests/native" / f"{name}.c"
    subprocess.run(
        [require("gcc", "gcc"), *flags, f"-I{ROOT}/tracekit/native", source, "-o", folder / name], check=True
    )
    return folder / name


def database(path, page_size):
    """A table with interior pages, overflow pages, NULLs and every size of integer."""
    rng = random.Random(page_size)

    def number():
        return rng.choice([None, 0, 1, rng.getrandbits(rng.randrange(1, 64)), -rng.getrandbits(40)])

    def text():
        return "x" * rng.choices([0, 9, 200, 3 * page_size], [20, 60, 20, 1])[0]

    with closing(sqlite3.connect(path)) as connection, connection:
        connection.executescript(f"PRAGMA page_size = {page_size}; CREATE TABLE t (a, b, c, d, e, f)")
        rows = [(number(), number(), text(), 0.5, number(), number()) for _ in range(500)]
        connection.executemany("INSERT INTO t VALUES (?, ?, ?, ?, ?, ?)", rows)
    return path


def test_damaged_sqlite_tables(tmp_path):
    program = built("fuzz_sqlite", tmp_path)
    for page_size in (512, 4096, 65536):
        path = database(tmp_path / f"{page_size}.sqlite", page_size)
        read, refused = map(int, subprocess.check_output([program, path, str(ROUNDS)]).split())
        assert min(read, refused) > ROUNDS // 10


def test_damaged_control_files(tmp_path):
    command = [built("fuzz_control", tmp_path), str(ROUNDS)]
    assert 0 < int(subprocess.check_output(command, env={"TRACEKIT_SPOOL": str(tmp_path)})) < ROUNDS


def test_groups_of_texts_that_are_alike(tmp_path):
    assert int(subprocess.check_output([built("fuzz_alike", tmp_path), str(ROUNDS)])) > 50 * ROUNDS
