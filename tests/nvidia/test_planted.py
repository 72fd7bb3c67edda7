"""Default recordings of kernels whose faults are known, and of their fixed versions, from an H100 and an H200."""

import re

import pytest

import tracekit
from tests.support import FIXTURES, ROOT, rows
from tracekit.analysis.counters.main_counters import tier


def marked(program):
    """Each kernel's cause, and the line that a comment marks with it."""
    source = (ROOT / "benchmarks/nvidia" / program).read_text()
    kernels = re.finditer(r"(?s)__global__ void (?:__launch_bounds__\(.*?\) )?(\w+).*?;  // (\w+)", source)
    return {found[1]: (found[2], source.count("\n", 0, found.end()) + 1) for found in kernels}


MARKED = marked("planted.cu")


@pytest.fixture(scope="module")
def planted():
    with tracekit.open(FIXTURES / "nvidia/planted.tk") as trace:
        yield trace


def by_name(table):
    return {re.match(r"nvjet|\w+", row["name"])[0]: row for row in table.to_pylist()}


def test_each_kernel_gets_its_planted_cause_and_line(planted):
    found = by_name(planted.sql("FROM report.causes WHERE priority = 1"))
    assert len(MARKED) == 9
    assert found["nvjet"]["cause"] == "compute_roof"
    for name, (cause, line) in MARKED.items():
        assert found[name]["cause"] == cause
        assert abs(found[name]["line"] - line) <= 1, name


@pytest.mark.parametrize("fixture", ["nvidia/planted_others.tk", "ncu/planted_others.csv.gz"])
def test_other_kernels_with_the_same_faults_get_their_causes(fixture):
    with tracekit.open(FIXTURES / fixture) as trace:
        found = by_name(trace.sql("FROM report.causes WHERE priority = 1"))
    wanted = marked("planted_others.cu")
    assert found.keys() == wanted.keys()
    for name, row in found.items():
        cause, line = wanted[name]
        assert row["cause"] == cause, name
        assert row["line"] == (line if fixture.endswith(".tk") else None), name


def test_the_gains_hold_for_the_fixed_kernels(planted):
    found = by_name(planted.sql("FROM report.causes WHERE priority = 1"))
    query = "SELECT split_part(name, '(', 1), median(duration_ns) FROM kernels GROUP BY 1"
    fixed = dict(rows(query, FIXTURES / "nvidia/planted_fixed.tk"))
    for name in ("column_sums", "tile_columns", "one_warp_works", "one_total", "private_table"):
        real_ns = found[name]["total_ns"] - 3000 * fixed[name]
        assert 1 / 1.5 < found[name]["gain_ns"] / real_ns < 1.5, name


def test_the_kernel_table_and_the_roofline_name_the_full_part(planted):
    kernels, roofs = by_name(planted.report("kernels")), by_name(planted.report("roofline"))
    for name, limit in {"triad": "memory", "sines": "special", "nvjet": "matrix", "tile_columns": "l1"}.items():
        assert kernels[name]["nearest_limit"] == limit and kernels[name]["limit_pct"] > 85
        assert 1 <= roofs[name]["speedup_left"] < 1.15


def test_the_summary_starts_with_the_largest_gain_and_its_line(planted):
    first = planted.report("summary").to_pylist()[0]
    assert first["name"].startswith("private_table")
    assert f"planted.cu:{MARKED['private_table'][1]}" in first["evidence"]


def test_pc_samples_alone_give_the_shares_that_the_counters_give(planted):
    query = """
        SELECT abs(s.eu_stall_pct - k.eu_stall_pct) <= s.eu_stall_error_pct + k.eu_stall_error_pct AS agrees
        FROM internal.sampled_states s JOIN internal.kernel_states k USING (key)"""
    assert planted.sql(query)["agrees"].to_pylist() == [True] * 10


def test_the_causes_read_only_counters_that_are_fitted_for_them(planted):
    """Any other would count only after some earlier query had fitted it."""
    files = [*(ROOT / "tracekit/analysis/findings").glob("*.sql"), ROOT / "tracekit/analysis/counters/kernel_waits.sql"]
    named = {name for file in files for name in re.findall(r"'(\w+)'", file.read_text())}
    read = named & set(planted.sql("SELECT DISTINCT counter FROM samples")["counter"].to_pylist())
    assert "memory_instructions" in read
    assert [name for name in read if tier(name) == "others"] == []
