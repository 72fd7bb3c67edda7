"""`report --format html`, in Chromium."""

import json
import re

import pyarrow as pa
import pytest

import tracekit
from tests.browser import PHONE, chromium, visit  # noqa: F401
from tests.recordings import event, kernel, make
from tests.support import FIXTURES, call
from tracekit.analysis.reports import find_report
from tracekit.writers.html import causes
from tracekit.writers.html.over_time import over_time
from tracekit.writers.html.page import render

# ruff: noqa: F811

HOSTILE = "</script><img src=x onerror=go()>"
ODD = "{{ 7 * 7 }} <!--<script> \"' &amp; [bold]\x1b[31m\u202e"
ODD_SHOWN = "{{ 7 * 7 }} <!--<script> \"' &amp; [bold]\\x1b[31m\\u202e"
# Keeps the text that reaches any canvas.
SPY = """() => {
    const fillText = CanvasRenderingContext2D.prototype.fillText;
    window.written = [];
    CanvasRenderingContext2D.prototype.fillText = function (text, ...rest) {
        written.push(text);
        fillText.call(this, text, ...rest);
    };
    Object.values(Chart.instances).forEach((chart) => chart.draw());
}"""
COLOURED_PIXELS = """(canvas) => {
    const { data } = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height);
    let coloured = 0;
    for (let red = 0; red < data.length; red += 4) coloured += Math.abs(data[red] - data[red + 2]) > 80;
    return coloured;
}"""


def page_of(folder, *arguments):
    call("report", *arguments, "-o", folder / "page.html")
    return folder / "page.html"


def own_page(folder, query):
    (folder / "own.sql").write_text(query)
    return page_of(folder, folder / "own.sql", FIXTURES / "tables/two.kernels.csv")


def charts_in(path):
    found = re.findall(r'<script type="application/json" class="\w+">(.*?)</script>', path.read_text())
    return {chart["title"]: chart for chart in map(json.loads, found)}


def column(page, place, within="main"):
    return page.locator(f"{within} tbody tr:visible > :nth-child({place})").all_inner_texts()


def assert_quiet(seen):
    assert seen.problems == []
    assert seen.requests == [seen.page.url]


@pytest.fixture(scope="module")
def summary(tmp_path_factory):
    return page_of(tmp_path_factory.mktemp("summary"), "summary", FIXTURES / "nvidia/overview.tk")


def test_the_summary_of_a_real_recording_tells_the_whole_story(summary, visit):
    seen = visit(summary.as_uri())
    page = seen.page
    assert "NVIDIA H200" in page.inner_text("header")
    assert "cutlass_80_simt_sgemm" in page.locator(".findings li").first.inner_text()
    assert column(page, 2, "#kernels") == ["300", "300", "1", "2"]
    assert page.locator("#kernels svg.states .error").count() == 4
    assert "unexplained_activity" in page.inner_text("#diagnostics")
    titles = page.locator("figcaption").all_inner_texts()
    assert {"Time with work running", "EU states", "Memory traffic", "Power", "Resident memory"} <= set(titles)
    assert min(page.locator("canvas").evaluate_all(f"(all) => all.map({COLOURED_PIXELS})")) > 100

    page.get_by_label("Search kernels").fill("ELEMENTWISE neg")
    assert column(page, 2, "#kernels") == ["300"]
    assert page.inner_text("#kernels output") == "1 of 4 rows"

    page.evaluate(SPY)
    page.get_by_label("Chart: EU states").hover()
    page.wait_for_function("() => written.some((text) => /^stall: [0-9.]+%$/.test(text))")
    assert_quiet(seen)


def test_a_dark_phone_needs_no_sideways_scrolling(summary, visit):
    seen = visit(summary.as_uri(), viewport=PHONE, color_scheme="dark")
    assert seen.page.evaluate("document.documentElement.scrollWidth") == PHONE["width"]
    background = seen.page.evaluate("getComputedStyle(document.body).backgroundColor")
    assert max(map(int, re.findall(r"\d+", background))) < 50
    assert_quiet(seen)


def test_a_table_sorts_by_value_from_the_keyboard_with_unknowns_last(tmp_path, visit):
    rows = "('k10', 900, NULL), ('k9', NULL, 'why'), ('a', 2000000, NULL), ('z', 0, NULL)"
    seen = visit(own_page(tmp_path, f"FROM (VALUES {rows}) t(name, total_ns, my_note)").as_uri())
    page = seen.page
    page.get_by_role("button", name="total_ns").press("Enter")
    assert column(page, 2) == ["2.00 ms", "900 ns", "0 ns", "–"]
    page.keyboard.press("Space")
    assert column(page, 2) == ["0 ns", "900 ns", "2.00 ms", "–"]
    page.keyboard.press("Shift+Tab")
    page.keyboard.press("Enter")
    assert column(page, 1) == ["a", "k9", "k10", "z"]
    assert column(page, 3) == ["", "1", "", ""]
    assert "1 why" in page.inner_text(".notes")
    assert_quiet(seen)


def test_names_stay_text(tmp_path, visit):
    counts = {"fp32_flop": 4e6, "global_read_bytes": 1e6, "global_write_bytes": 1e6}
    figures = [
        {"id": 1, "name": HOSTILE, "calls": 1, "method": "instrumented", "counter": counter, "value": value}
        for counter, value in counts.items()
    ]
    figures.append({"id": 2, "name": ODD, "calls": 1, "method": "instrumented", "note": HOSTILE})
    events = [kernel(HOSTILE, 0, 900_000), kernel(ODD, 1_000_000, 500_000)]
    run = make(tmp_path / "<i>.tk", events, figures=figures, devices=[{"name": HOSTILE}], command=[HOSTILE])
    finding = dict.fromkeys(["finding", "name", "evidence", "command"], HOSTILE) | {"time_ns": 1, "share_pct": None}
    finding |= {"verdict": HOSTILE, "advice": HOSTILE}
    with tracekit.open(run) as trace, (tmp_path / "page.html").open("wb") as out:
        out.write(render(trace._database, "summary", find_report("summary"), pa.Table.from_pylist([finding])).encode())
    seen = visit((tmp_path / "page.html").as_uri())
    page = seen.page
    assert column(page, 1, "#kernels") == [HOSTILE, ODD_SHOWN]
    for place in (
        "header",
        ".verdict",
        ".advice",
        "#path table",
        ".dots",
        ".findings",
        ".group summary",
        ".roofline figcaption",
        ".unplaced",
    ):
        assert HOSTILE in page.inner_text(place)
    assert page.locator("img, i").count() == 0

    page.evaluate(SPY)
    canvas = page.locator(".roofline canvas")
    canvas.hover(position=canvas.evaluate("(c) => Chart.getChart(c).getDatasetMeta(0).data[0].getCenterPoint()"))
    page.wait_for_function("(name) => written.includes(name)", arg=HOSTILE)
    assert_quiet(seen)


def test_the_policy_stops_a_script_that_got_in(tmp_path, visit):
    path = own_page(tmp_path, "SELECT 1")
    path.write_text(path.read_text().replace("</main>", "<script>document.title = 'ran'</script></main>"))
    seen = visit(path.as_uri())
    assert seen.page.title() != "ran"
    assert "Content Security Policy" in seen.problems[0]


def test_the_roofline_marks_counts_that_are_upper_bounds(tmp_path, visit):
    path = page_of(tmp_path, "roofline", FIXTURES / "nvidia/roofline.tk")
    assert {point["sign"] for chart in charts_in(path).values() for point in chart["points"]} == {"≤ "}
    seen = visit(path.as_uri())
    assert "A hollow dot" in seen.page.inner_text(".roofline")
    assert_quiet(seen)


def test_the_roofline_has_each_roof_and_lists_kernels_not_counted(tmp_path, visit):
    counted = {"product": {"fp32_flop": 8e6}, "hash": {"integer_ops": 1e6}}
    figures = [
        {"id": id, "name": name, "calls": 1, "method": "instrumented", "counter": counter, "value": value}
        for id, (name, counts) in enumerate(counted.items())
        for counter, value in ({"fp32_flop": 0, "global_read_bytes": 1e6, "global_write_bytes": 1e6} | counts).items()
    ]
    events = [kernel(name, 10**6 * place, 10**6) for place, name in enumerate([*counted, "closed"])]
    run = make(tmp_path / "run.tk", events, figures=figures, devices=[{"name": "G"}])
    peaks = ["fp32,100,GFLOP/s", "fp64,50,GFLOP/s", "integer,40,GOP/s", "l2,30,GB/s", "memory,10,GB/s"]
    profile = tmp_path / "g.csv"
    profile.write_text("device_name,name,value,unit,basis\n" + "".join(f"G,{peak},measured\n" for peak in peaks))
    path = page_of(tmp_path, "roofline", run, "--profile", profile)
    points = {title: [(p["label"], p["x"], p["y"]) for p in c["points"]] for title, c in charts_in(path).items()}
    assert points == {"G: floating-point kernels": [("product", 4, 8)], "G: integer kernels": [("hash", 0.5, 1)]}

    seen = visit(path.as_uri())
    seen.page.evaluate(SPY)
    roofs = {"FP32 100 GFLOP/s", "FP64 50 GFLOP/s", "Integer 40 GOP/s", "L2 30 GB/s", "memory 10 GB/s"}
    assert roofs | set(counted) <= set(seen.page.evaluate("written"))
    assert column(seen.page, seen.page.locator("th").all_inner_texts().index("GB/s") + 1) == ["–", "2", "2"]
    assert re.search(r"closed\s*not counted", seen.page.inner_text(".unplaced"))
    assert_quiet(seen)


def test_bins_hold_the_union_of_work_and_leave_gaps_in_samples_unknown(tmp_path):
    events = [kernel("a", 0, 150), kernel("b", 100, 75, track=1), event("copy", "c", 29_950, 50)]
    counters = {"power_w": [10, 30, 50], "memory_read_bytes": [50, 150, 400], "l2_hits": [1, 0, 0]}
    counters["l2_accesses"] = [1, 3, 0]
    run = make(tmp_path / "run.tk", events, [(0, [0, 50, 200], [50, 100, 400], counters)])
    with tracekit.open(run) as trace:
        [(_, charts)] = over_time(trace._database).groups
    lines = {line["label"]: line["values"] for chart in charts for line in chart["lines"]}
    assert lines["compute"] == [100, 75] + [0] * 298
    assert lines["copies and fills"] == [0] * 299 + [50]
    assert lines["power"][:5] == [20, None, 50, 50, None]
    assert lines["read"][:5] == [2e9, None, 2e9, 2e9, None]
    assert lines["l2"][:5] == [25, None, None, None, None]


def test_a_trivial_kernel_is_not_offered_as_the_cause(tmp_path):
    shape = {f"{part}_{axis}": 1 for part in ("grid", "block") for axis in "xyz"}
    for name, ns, shown in (("trivial", 50_000, []), ("real", 5_000_000, ["narrow"])):
        events = [kernel("large", 0, 10**7), kernel("narrow", 10**7, ns, **shape)]
        with tracekit.open(make(tmp_path / f"{name}.tk", events, devices=[{"compute_units": 100}])) as trace:
            assert "small_grid" in trace.report("causes")["cause"].to_pylist()
            assert [found.name for found in causes.kernels(trace._database)] == shown


def test_time_that_was_not_recorded_is_not_drawn_as_idle(tmp_path):
    ms = 10**6
    first = [kernel("a", 0, 2 * ms), kernel("a", 4 * ms, ms)]
    second = [kernel("a", 0, 10 * ms), event("pause", "held", 10 * ms, 20 * ms), kernel("a", 30 * ms, 10 * ms)]
    runs = (
        make(tmp_path / "0.tk", first, origin_ns=10**18),
        make(tmp_path / "1.tk", second, origin_ns=10**18 + 2960 * ms),
    )
    with tracekit.open(*runs) as trace:
        [(_, [chart])] = over_time(trace._database).groups
    assert chart["lines"][0]["values"] == [60] + [None] * 295 + [100, None, None, 100]


@pytest.mark.parametrize("events", [[], [kernel("a", 0, 20 * 10**9)]], ids=["samples", "work"])
def test_a_period_within_one_sample_has_its_value_and_is_stated_exactly(tmp_path, events):
    samples = [(device, [11 * 10**9], [12 * 10**9], {"power_w": [watts]}) for device, watts in enumerate((70, 9))]
    run = make(tmp_path / "run.tk", events, samples, devices=({}, {}))
    path = page_of(tmp_path, "summary", run, "--start", "11.602s", "--end", "11605ms", "--device", "0")
    power = charts_in(path)["Power"]
    assert (power["start_ns"], power["end_ns"]) == (11_602_000_000, 11_605_000_000)
    assert power["lines"][0]["values"] == [70] * 300
    assert "--start 11.602s --end 11.605s" in path.read_text()


def test_a_page_names_the_target_and_the_source_of_its_roofs():
    run = FIXTURES / "nvidia/roofline.ncu.csv.gz"
    with tracekit.open(run) as trace:
        assert "<dt>Target</dt><dd>NVIDIA H100" in trace.html("projection", profile="h200", target="h100")
        roofline = trace.html("roofline", profile="h200")
    assert "Roofs from shipped profile h200" in roofline
    assert "<dt>Target" not in roofline


def test_cells_read_the_same_on_a_page_and_in_a_terminal(tmp_path):
    cells = {"11603421000 AS start_ns": "11.603421 s", "1234.6 AS mean_ns": "1.23 µs", "12345 AS pid": "12345"}
    cells |= {"INTERVAL 1 DAY": "1 day", "'infinity'::TIMESTAMP": "infinity", "['infinity'::DATE]": "[infinity]"}
    page = own_page(tmp_path, f"SELECT {', '.join(cells)}").read_text()
    assert re.findall(r"<td.*?>(.*?)</td>", page) == list(cells.values())
    lines = call("report", tmp_path / "own.sql", FIXTURES / "tables/two.kernels.csv").stdout.splitlines()
    assert re.split(r"  +", lines[-1].strip()) == list(cells.values())


@pytest.mark.parametrize(
    "columns",
    [
        "repeat('<', 5000) || range AS name, range || repeat('&', 5000) AS a_note",
        ", ".join(["range * 1e290 AS share_pct", "NULLIF(range, range // 2 * 2)", "'x'"] * 8),
    ],
    ids=["long", "wide"],
)
def test_a_page_is_bounded_and_says_what_it_leaves_out(tmp_path, columns):
    path = own_page(tmp_path, f"SELECT {columns} FROM range(2500)")
    assert path.stat().st_size < 2_600_000
    assert re.search(r"the first [\d,]+ of 2,500 rows", path.read_text())


def test_an_empty_report_says_why():
    done = call("report", "stalls", FIXTURES / "tables/two.kernels.csv", "--format", "html")
    assert ">No stall reasons were counted" in done.stdout


def test_only_a_report_makes_a_page(tmp_path):
    assert "a page needs a report" in call("report", "--format", "html", status=2).stderr
    assert "names no format" in call("sql", "SELECT 1", "-o", tmp_path / "a.html", status=2).stderr
