import csv
import gzip
import io
import re
import tempfile
from decimal import Decimal
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support import FIXTURES, call, rows
from tracekit.errors import TracekitError
from tracekit.model.part import PartInfo
from tracekit.model.part_writer import PartWriter
from tracekit.readers import import_file
from tracekit.readers.source import Source
from tracekit.readers.text import TextTable, find_header, lines

T = 1798194204247368549
HEADER = "name,start_ns,end_ns\n"


class Read:
    """What the reader stores for a file's content."""

    def __init__(self, content):
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "table")
            if isinstance(content, dict):
                pq.write_table(pa.table(content), path)
            else:
                path.write_bytes(content.encode() if isinstance(content, str) else content)
            part = import_file(Source("table", path), Path(folder, "part"))
            self.tables = {name: pq.ParquetFile(part.file(name)).read().to_pylist() for name in part.info.tables}
        self.launches = self.get("events", "name", "start_ns", "duration_ns")
        self.warnings = {code for level, code in self.get("diagnostics", "severity", "code") if level == "warning"}

    def get(self, table, *columns):
        return [tuple(row[column] for column in columns) for row in self.tables.get(table, [])]

    def values(self, counter):
        return [value for name, value in self.get("samples", "counter", "value") if name == counter]


def test_fixtures_through_the_views():
    assert rows(
        "SELECT name, duration_ns, device FROM kernels ORDER BY 2", FIXTURES / "tables/spreadsheet.kernels.csv"
    ) == [
        ("größe; 2", 1000, 0),
        ("b", 3000, 0),
    ]
    query = "SELECT DISTINCT value FROM samples WHERE counter = 'eu_idle_pct' ORDER BY 1"
    assert rows(query, FIXTURES / "tables/two.samples.csv") == [(5,), (20,)]


def test_each_rank_has_its_own_device_0(tmp_path):
    (tmp_path / "k.csv").write_text("rank,name,start_ns,end_ns\n1,b,0,10\n0,a,0,20\n1,c,10,15\n")
    (tmp_path / "s.csv").write_text("rank,start_ns,end_ns,power_w\n0,0,20,100\n1,0,20,300\n")
    assert rows("SELECT name, rank, device FROM kernels ORDER BY 1", tmp_path) == [
        ("a", 0, 0),
        ("b", 1, 1),
        ("c", 1, 1),
    ]
    assert rows("SELECT device, value FROM samples", tmp_path, rank=1) == [(1, 300)]
    (tmp_path / "k.csv").write_text("rank,name,start_ns,end_ns\n7,b,0,10\n")
    assert rows("SELECT rank FROM kernels", tmp_path / "k.csv") == [(7,)]


def test_a_capture_keeps_every_row_exactly():
    content = (FIXTURES / "captures/transformer.kernels.csv.gz").read_bytes()
    records = csv.DictReader(io.StringIO(gzip.decompress(content).decode()))
    expected = [(r["name"], int(r["start_ns"]), int(r["end_ns"]) - int(r["start_ns"])) for r in records]
    read = Read(content)
    assert read.launches == expected
    assert read.get("events", "grid_x", "grid_y", "block_x")[1] == (3072, 1, 128)
    assert not read.warnings


@pytest.mark.parametrize("suffix", ["csv", "tsv", "parquet"])
def test_our_own_output_reads_back(tmp_path, suffix):
    capture, saved = FIXTURES / "captures/transformer.kernels.csv.gz", tmp_path / f"saved.{suffix}"
    call("sql", "SELECT * FROM events", capture, "-o", saved)
    query = "SELECT name, kind, duration_ns, device, queue, grid, block FROM events ORDER BY start_ns"
    assert rows(query, saved) == rows(query, capture)


@pytest.mark.parametrize(
    "content",
    [
        'name,start_ns,end_ns\n"f<a, b>",1000,2500\ng,3000,4000',
        "name,start_ns,end_ns\nf<a, b>,1000,2500\ng,3000,4000\n",
        'Name, Start ns, End ns\n "f<a, b>" , 1000, 2500\n  \ng, 3000, 4000,\n,,\n',
        "sep=;\nMy run: name, start and end\n\nEND_NS;NAME;START_NS\r2.500;f<a, b>;1.000\r4.000;g;3.000\r",
        "name\tstart (us)\tend [µs]\nf<a, b>\t1\t2,5\ng\t3\t4\n",
        "name;start;end\n;us;ms\nf<a, b>;1;0.0025\ng;3000 ns;4e-3\n",
        "name;start_ns;end_ns\nf<a, b>;1\u202f000;2'500\nname;start_ns;end_ns\ng;3000,0;3999,5\n",
        '# name start_ns end_ns\n  "f<a, b>"   1000 2500\n g 3000   4000 \n',
        ",name,start_ns,end_ns\n0,f<a, b>,1e3,2.5E+03\n1,g,3000.0,4000\n",
    ],
)
def test_spellings_of_one_table(content):
    read = Read(content)
    assert read.launches == [("f<a, b>", 1000, 1500), ("g", 3000, 1000)]
    assert not read.warnings


def test_optional_columns():
    read = Read(
        "name,start_ns,end_ns,Kind,device,stream,grid,bytes\n"
        'a,0,1,,1,7,"(4, 2, 1)",\nb,1,2,MemCpy,cuda:1,7.0,,2 KiB\nc,2,3,kernel,03:00.0,main,8,\nd,3,4,api,,,,\n'
    )
    assert read.get("events", "kind", "track", "grid_x", "grid_y", "grid_z", "bytes") == [
        ("kernel", 0, 4, 2, 1, None),
        ("copy", 0, None, None, None, 2048),
        ("kernel", 1, 8, 1, 1, None),
        ("api", 2, None, None, None, None),
    ]
    tracks = [("queue", 0, 7, None), ("queue", 1, None, "main"), ("process", None, None, None)]
    assert read.get("tracks", "kind", "device", "queue", "name") == tracks
    assert read.get("devices", "index", "pci_address") == [(1, None), (None, "0000:03:00.0")]


@pytest.mark.parametrize(
    ("body", "launches", "warning"),
    [
        ("a,1,\nb,2,3\n", [("a", 1, None), ("b", 2, 1)], "unfinished"),
        ("a,n/a,2\nb,2,3\n", [("b", 2, 1)], "rows_without_times"),
        ("a,1,2\nDone.\n", [("a", 1, 1)], "stray_lines"),
        ("a,1,2\nb,2,4\nTotal,3,6\n", [("a", 1, 1), ("b", 2, 2)], "total_row"),
        ("a,1,2\nb,2,4\ntotal,4,7\n", [("a", 1, 1), ("b", 2, 2), ("total", 4, 3)], None),
        (f"a,0,0\nb,{T},{T + 1}\n", [("a", 0, 0), ("b", T, 1)], "impossible_times"),
        ('5" disk,1,2\nb,2,3\n', [('5" disk', 1, 1), ("b", 2, 1)], None),
        ("a,1.798194204247368549e18,1798194204247368550.4\n", [("a", T, 1)], None),
    ],
)
def test_awkward_rows(body, launches, warning):
    read = Read(HEADER + body)
    assert (read.launches, read.warnings) == (launches, {warning} - {None})


def test_short_rows_under_a_vast_header_are_refused():
    with pytest.raises(TracekitError, match="far fewer cells"):
        Read(HEADER.strip() + "," * 10_000 + "\n" + "a,1,2\n" * 10_000)


def test_another_encoding_is_named():
    assert Read((HEADER + "größe,1,2\n").encode("cp1252")).warnings == {"not_utf8"}


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("Name,Duration\na,1\n", r"no start time column \(found: Name, Duration\)"),
        ("name,start,end\na,1,2\n", "start states no unit"),
        ("name,start_ns,end_ns\n,ms,ms\na,1,2\n", "also said to be in 'ms'"),
        ("name,start_ns,end_ns,Name\na,1,2,b\n", "both give name"),
        ("op,start_ns,end_ns\na,1,2\n", "no name column"),
        ("start_ns,end_ns,counter,value\n0,1,a,2\n", "a row per counter"),
        ("title\n" + HEADER + '"a\nb",1,2\n\nc,soon,3\n', "line 6: start_ns 'soon' is not a number"),
        (HEADER + "a,1,000,2,000\n", "line 2 has 5 cells"),
        (HEADER + 'a,0,1\n"b,1,2\nc,2,3\n"d",3,4\n', "line 3: a quote is not closed"),
        (HEADER + 'a,0,1\n"b,1,2\n', "line 3: a quote is not closed"),
        (HEADER + f"a,1,{2**63}\n", "does not fit in 64 bits"),
        (HEADER + "a,1,1e999\n", "does not fit in 64 bits"),
        (HEADER + f"a,{-5 * T},{5 * T}\n", "290 years"),
        (HEADER + "a,1.79819E+18,1.79819E+18\n", "lost its last digits"),
        (HEADER + "a,1,2 W\n", "not a number of ns"),
        ("Queue 1: gemm [ns] 10 (start) 20 (end)\n", "not a format"),
        (HEADER, "holds no events"),
        ("name,start_ns,end_ns,kind\na,1,2,gemm\n", "line 2: kind 'gemm'"),
        ("name,start_ns,end_ns,grid\na,1,2,big\n", "not a shape"),
        ('name,start_ns,end_ns,grid\na,1,2,"3,072"\n', "not a shape"),
        ("start_ns;end_ns;power_w\n0;1;1.250\n", "line 2: power_w '1.250' is ambiguous"),
        ("start_ns;end_ns;power_w\n0;1;1,5\n1;2;2,5\n2;3;1.5\n", "line 4.*decimal comma"),
        ({"a": [1]}, "no start time column"),
        ({"name": ["a"], "start_ns": [{"x": 1}], "end_ns": [1]}, "cannot read column start_ns"),
        ({"name": ["a"], "start_ns": ["soon"], "end_ns": [1]}, "row 1: start_ns 'soon'"),
        (b"PAR1" + bytes(100), "cut short or damaged"),
    ],
)
def test_errors_name_their_cause(content, message):
    with pytest.raises(TracekitError, match=message) as caught:
        Read(content)
    assert caught.value.hint


@pytest.mark.parametrize(
    ("header", "hint"),
    [
        ("name,start_ns,stop_ns", "add a column end_ns .*, or give that name to"),
        ("name,start_ns,duration_ns", "end_ns .* that holds the start plus duration_ns"),
        ("name,Duration (ms),end_ns", r"Duration \(ms\) does not say when each row began; add a column start_ns"),
        ("start_ns,end_ns,grid", "describe launches, so add one called name"),
        ("start_ns,end_ns,id", "add a column called name.* a column of numbers for each counter"),
    ],
)
def test_the_hint_says_how_to_supply_a_missing_column(header, hint):
    with pytest.raises(TracekitError) as caught:
        Read(f"{header}\n1,2,3\n")
    assert re.search(hint, caught.value.hint)


@pytest.mark.parametrize(
    ("content", "counter", "values"),
    [
        ("start_ns,end_ns,power_w\n0,1,1.250\n", "power_w", [1.25]),
        ("start_ns;end_ns;power_w\n0;1;1.250\n1;2;0,5\n", "power_w", [1250, 0.5]),
        ("start_ns;end_ns;busy_pct\n0;1;12,345\n", "busy_pct", [12.345]),
        ("start_ns;end_ns;memory_read_bytes\n0;1;12,345\n", "memory_read_bytes", [12345]),
        ("start_ns,end_ns,Power (W)\n0,1,[N/A]\n1,2,71.5 W\n2,3,500 mW\n", "power_w", [71.5, 0.5]),
        ("start_ns,end_ns,power.draw [mW],note\n0,1,1500,warm\n", "power_w", [1.5]),
        ("start_ns,end_ns,XVE_STALL[%]\n0,1,40\n2,1,50\n", "eu_stall_pct", [40]),
        ("start_ns,end_ns,mine,busy_pct\n0,1,,\n1,2,3,\n", "mine", [3]),
    ],
)
def test_sample_values(content, counter, values):
    assert Read(content).values(counter) == values


def test_the_decimal_mark_may_show_only_in_a_later_block(monkeypatch):
    monkeypatch.setattr(lines, "BLOCK_BYTES", 32)
    assert Read("start_ns;end_ns;power_w\n" + "0;1;1.250\n" * 20 + "1;2;0,5\n").values("power_w") == [1250] * 20 + [0.5]


@pytest.mark.parametrize(
    "times",
    [
        pa.array([T, T + 1]),
        pa.array([T, T + 1], pa.uint64()),
        pa.array([T, T + 1], pa.timestamp("ns", "UTC")),
        pa.array([Decimal(T), Decimal(T + 1)]),
        pa.array([str(T), str(T + 1)], pa.large_string()),
    ],
)
def test_parquet_times_are_exact(times):
    name = pa.array(["a"]).dictionary_encode()
    read = Read({"Name": name, "start_ns": times[:1], "end_ns": times[1:], "grid": [[4, 2, 1]], "device": [1.0]})
    assert read.launches == [("a", T, 1)]
    assert read.get("events", "grid_x", "grid_y") == [(4, 2)]
    assert read.get("devices", "index") == [(1,)]


def test_parquet_floats():
    assert Read({"name": ["a"], "start_us": [1.0006], "end_us": [2.5]}).launches == [("a", 1001, 1499)]
    assert Read({"name": ["a"], "start_ns": [float(T)], "end_ns": [T + 1e6]}).warnings == {"rounded_numbers"}
    read = Read({"start_ns": [0, 1], "end_ns": [1, 2], "device": [0, 1], "power_w": [float("nan"), 2.5]})
    assert read.get("samples", "device", "value") == [(1, 2.5)]


@pytest.mark.parametrize("pack", [bytes, lambda text: gzip.compress(text, 0)[:-8]])
def test_a_cut_anywhere_gives_whole_records_and_a_warning(pack):
    launches = [(f"f<{i}, ü>", T + i * 10, 5) for i in range(4)]
    text = (HEADER + "".join(f'"{name}",{start},{start + 5}\n' for name, start, _ in launches)).encode()
    for length in range(text.rindex(b"\n", 0, -1) + 2, len(text) - 1):
        read = Read(pack(text[:length]))
        assert read.launches == launches[:3]
        assert "cut_short" in read.warnings


def test_a_cut_in_a_last_counter_is_never_silent():
    start = "start_ns,end_ns,power_w\n"
    few, many = Read(start + "0,1,250\n1,2,25"), Read(start + "0,1,250\n" * 16 + "1,2,25")
    assert (few.values("power_w"), few.warnings) == ([250, 25], {"no_line_end"})
    assert (many.values("power_w"), many.warnings) == ([250] * 16, {"cut_short"})


def test_a_ragged_section_of_a_longer_report(tmp_path):
    path = tmp_path / "report"
    path.write_text("== Kernels ==\n Kernel, Time (us), Rule\n a, 1.5\n b, 2, slow\n== Calls ==\nx,1,2,3,4\n")
    source = Source("report", path)
    header = find_header(source, lambda keys: {"kernel", "time"} <= keys)
    with PartWriter(tmp_path / "part", PartInfo("report")) as part:
        (batch,) = TextTable(source, part, header, {header["time"]: "any"}, ragged=True, until="==").batches()
    assert batch[header["time"]].integers("ns").to_pylist() == [1500, 2000]
    assert batch[header["rule"]].texts().to_pylist() == ["", "slow"]
    assert not part.info.tables


saving = st.fixed_dictionaries(
    {
        "separator": st.sampled_from(",;\t|"),
        "quoting": st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
        "newline": st.sampled_from(["\n", "\r\n"]),
        "encoding": st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
        "case": st.sampled_from([str.lower, str.upper, str.title]),
        "above": st.sampled_from([[], [["My run"], []]]),
        "block_bytes": st.sampled_from([7, 64, 1 << 20]),
    }
)


def read_saved(header, records, separator, quoting, newline, encoding, case, above, block_bytes):
    text = io.StringIO()
    writer = csv.writer(text, delimiter=separator, quoting=quoting, lineterminator=newline)
    writer.writerows([*above, map(case, header), *records[:1], [], *records[1:]])
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(lines, "BLOCK_BYTES", block_bytes)
        return Read(text.getvalue().encode(encoding))


names = st.text('ab ,;"<>|\t中😀', min_size=1, max_size=8).map(str.strip).filter(bool) | st.just("two\nlines")


@given(
    st.lists(st.tuples(names, st.integers(-(2**62), 2**63 - 10**9), st.integers(1, 10**8)), min_size=1, max_size=8),
    saving,
    st.sampled_from(["", ",", ".", "\u00a0"]),
)
def test_launches_survive_any_saving(launches, how, group):
    # Between unquoted commas, a point is a decimal mark.
    group = "" if (how["separator"], group) == (",", ".") else group
    records = [
        (name, *(f"{time:,}".replace(",", group) for time in (start, start + duration)))
        for name, start, duration in launches
    ]
    read = read_saved(["name", "start_ns", "end_ns"], records, **how)
    assert (read.launches, read.warnings) == (launches, set())


@given(st.lists(st.floats(0, 100), min_size=1, max_size=8), saving, st.sampled_from(".,"))
def test_samples_survive_any_saving(values, how, mark):
    records = [(index, index + 1, repr(value).replace(".", mark)) for index, value in enumerate(values)]
    assert read_saved(["start_ns", "end_ns", "busy_pct"], records, **how).values("busy_pct") == values


@given(
    st.sampled_from(["name,start_ns,end_ns,queue,grid\n", "start_ns,end_ns,x\n"]),
    st.lists(st.lists(st.text('019.e-" x\0', max_size=4), min_size=2, max_size=5).map(",".join), max_size=4),
)
def test_any_text_gives_rows_or_an_error(header, body):
    try:
        assert Read(header + "\n".join(body)).tables.keys() & {"events", "samples"}
    except TracekitError as error:
        assert error.hint
