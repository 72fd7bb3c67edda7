import csv
import io
import os
import subprocess
import sys

import pytest

from tests.support import FIXTURES, ROOT, missing, require


@pytest.mark.timeout(600)
def test_an_install_from_a_git_url_runs_the_main_job(tmp_path):
    require("git", "git")
    if not (ROOT / ".git").exists():
        missing("this is not a git checkout")
    subprocess.run([sys.executable, "-m", "venv", tmp_path / "venv"], check=True)
    options = {"cwd": tmp_path, "check": True, "env": os.environ | {"PYTHONPATH": ""}}
    subprocess.run(["venv/bin/pip", "install", "--quiet", "--no-compile", f"git+{ROOT.as_uri()}"], **options)
    inputs = [FIXTURES / f"captures/long-kernels.{table}.csv.gz" for table in ("kernels", "samples")]
    command = ["venv/bin/tracekit", "report", "kernels", *inputs, "--format", "csv"]
    report = csv.DictReader(io.StringIO(subprocess.run(command, stdout=subprocess.PIPE, text=True, **options).stdout))
    (chase,) = (row for row in report if "chase" in row["name"])
    assert float(chase["eu_stall_pct"]) == pytest.approx(98.5, abs=2)
