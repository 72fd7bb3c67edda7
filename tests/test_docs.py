import dataclasses
import re
import subprocess
import sys

import pyarrow as pa
import pytest

import tracekit
from docs.generate import pages
from tests.support import ROOT, rows
from tracekit.analysis import sql
from tracekit.model.part import PartInfo
from tracekit.model.schema import LABEL, TABLES

SPECIFICATION = (ROOT / "formats/recording.md").read_text()
PAGES = [ROOT / "README.md", *ROOT.glob("docs/*.md"), *ROOT.glob("formats/*.md"), *ROOT.glob("fixtures/*.md")]


def test_generated_pages_are_current():
    for path, text in pages():
        assert path.read_text() == text, f"{path.name} is stale; run make docs"


def test_links_lead_somewhere():
    links = [(page, link) for page in PAGES for link in re.findall(r"\]\((?!http)([^)#\s]+)", page.read_text())]
    assert links
    assert [(page.name, link) for page, link in links if not (page.parent / link).exists()] == []


def test_the_specification_has_the_schema():
    sections = re.findall(r"(?s)### `(\w+)`(.*?)(?=\n##)", SPECIFICATION)
    specified = {table: re.findall(r"(?m)^\| `(\w+)` \| (\w+) \|", text) for table, text in sections}
    assert specified == {
        table: [(field.name, str(pa.string() if field.type == LABEL else field.type)) for field in schema]
        for table, schema in TABLES.items()
    }
    keys = re.findall(r"(?m)^\| `(\w+)` \|", SPECIFICATION[: SPECIFICATION.index("## Time")])
    assert set(keys) == {"path", *(field.name for field in dataclasses.fields(PartInfo))}


def test_a_recording_written_from_the_specification_opens(tmp_path):
    example = re.search(r"(?s)```python\n(.*?)```", SPECIFICATION)[1]
    subprocess.run([sys.executable, "-c", example], cwd=tmp_path, check=True)
    assert rows("SELECT name, calls, total_ns FROM report.kernels", tmp_path / "mine.tk") == [("saxpy", 1, 2500)]


@pytest.mark.parametrize("name", [name for name, file in sql.files("views").items() if file.columns])
def test_every_column_of_a_view_is_described(name):
    with tracekit.open() as trace:
        assert trace.sql(f"FROM {name}").column_names == list(sql.files("views")[name].columns)
