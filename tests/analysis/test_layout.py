"""import-linter holds the order of the subjects' Python. These tests hold it for their SQL."""

import pytest

from tests.support import ROOT, rows
from tracekit.analysis.engine import sql_files
from tracekit.analysis.engine.connection import names_in
from tracekit.analysis.engine.sentences import sentence

SUBJECTS = (
    "engine",
    "selection",
    "intervals",
    "work",
    "steps",
    "counters",
    "operators",
    "roofs",
    "findings",
    "reports",
)
ANALYSIS = ROOT / "tracekit/analysis"


def test_a_subjects_sql_uses_only_the_subjects_before_it():
    paths = [(place, path) for place, subject in enumerate(SUBJECTS) for path in (ANALYSIS / subject).rglob("*.sql")]
    homes = {
        f"report.{p.stem}" if p.parent.name == "reports" else f"internal.{p.stem}": n
        for n, p in paths
        if p.parents[1] == ANALYSIS
    }
    upward = [
        (path.name, name)
        for place, path in paths
        for name in names_in(sql_files.parse(path.read_text()).query)
        if homes.get(name, 0) > place
    ]
    assert len(homes) > 50
    assert upward == []


def test_no_sql_file_is_over_100_lines():
    assert [path.name for path in ROOT.glob("tracekit/**/*.sql") if len(path.read_text().splitlines()) > 100] == []


@pytest.mark.parametrize(
    ("template", "text"),
    [
        ("it's {calls|launch|launches} of {mean_ns}", "it's 1 launch of 1.5 ms"),
        ("{big_count}[, or {unknown_pct}][, at {busy_pct}]", "12,345, at 93%"),
        ("{few_bytes}, {some_bytes}, {many_bytes}[, {unknown_bytes}]", "999 B, 1 MB, 1234 GB"),
        ("[host] waits[yes?, a lot][no?, a little]", "[host] waits, a lot"),
    ],
)
def test_a_template_becomes_its_sentence(template, text):
    row = "calls: 1, mean_ns: 1500000, big_count: 12345, unknown_pct: NULL, busy_pct: 93.2, yes: true, no: false"
    row += ", few_bytes: 999, some_bytes: 999_500, many_bytes: 1234e9, unknown_bytes: NULL::BIGINT"
    assert rows(f"SELECT {sentence(template)} FROM (SELECT {row})") == [(text,)]
