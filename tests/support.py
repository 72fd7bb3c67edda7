"""What tests of every area share."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import tracekit

ROOT = Path(__file__).resolve().parents[1]
FIXTURES = ROOT / "fixtures"
TRACEKIT = [sys.executable, "-m", "tracekit"]


def missing(reason):
    """Skip a test that lacks something from the system, except in CI, where it fails."""
    (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)


def require(program, package):
    return shutil.which(program) or missing(f"{program} is not installed (Debian: {package})")


def run(*arguments, status=0, **options):
    """Run the tracekit command and check its exit status."""
    done = subprocess.run([*TRACEKIT, *map(str, arguments)], capture_output=True, **{"text": True, **options})
    assert done.returncode == status, done.stderr
    assert "Traceback" not in str(done.stderr)
    return done


def rows(query, *inputs, **filters):
    """The result of a query, as tuples."""
    with tracekit.open(*inputs, **filters) as trace:
        return list(zip(*(column.to_pylist() for column in trace.sql(query).columns), strict=True))
