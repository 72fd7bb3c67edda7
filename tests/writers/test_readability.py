"""Short names, counter titles, and the rows for throttling and gaps."""

import pytest

from tests.support import answers
from tests.writers.exports import QUEUE, SUFFIXES, arguments, event, loaded, recording, sample
from tracekit.writers.text import short_name, short_names

SHOWN = {
    "void at::native::(anonymous namespace)::fill<float>(float*, int)": "fill<float>",
    "void first_library::detail::copy(float*, int)": "copy #2",
    "void second_library::detail::copy(float*, int)": "copy #3",
    "copy": "copy",
    "ns::brief(int)": "ns::brief(int)",
    "_ZN2ns4scanEPf": "scan",
}
COUNTERS = [
    {"name": "eu_stall_pct", "unit": "%", "kind": "share", "source_name": "XVE_STALL"},
    {"name": "XVE_STALL[%]", "unit": "%", "kind": "share"},
    {"name": "l2_hit_pct", "unit": "%", "kind": "ratio"},
    {"name": "throttle_power_pct", "unit": "%", "kind": "level"},
    {"name": "throttle_thermal_pct", "unit": "%", "kind": "level"},
]
KEPT = (
    "SELECT name, device, start_ns, duration_ns, args FROM events ORDER BY ALL",
    "SELECT counter, device, start_ns, end_ns, value FROM samples ORDER BY ALL",
    "SELECT kind, device, queue FROM tracks ORDER BY ALL",
)


def test_an_anonymous_namespace_goes_without_a_parameter_list_too():
    assert short_name("ns::(anonymous namespace)::Scan<int>") == "Scan<int>"
    assert short_name("aten::add") == "aten::add"


def test_names_that_look_alike_keep_only_the_namespaces_that_differ():
    names = [f"void lib::run<all::{own}::Gemm>(all::{own}::Gemm::Params)" for own in ("dense", "grouped")]
    overloads = ["void lib::fill(int*)", "void lib::fill(float*)"]
    assert short_names([*names, *overloads, None]) == [
        "run<dense::Gemm>",
        "run<grouped::Gemm>",
        *overloads,
        "(unnamed)",
    ]


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_names_and_marks_are_shown_and_do_not_change_what_reads_back(tmp_path, suffix):
    starts = range(-20, 80, 10)
    samples = [sample(c["name"], at, at + 10, 5) for c in COUNTERS[:2] for at in starts if at not in (20, 30)]
    samples += [sample("l2_hit_pct", at, at + 10, 5) for at in (0, 60)]
    samples += [sample("throttle_power_pct", at, at + 10, 100 * (at in (0, 10, 50)), device=1) for at in starts]
    samples += [sample("throttle_thermal_pct", at, at + 10, 0) for at in starts]
    events = [event(name, at, 1) for at, name in enumerate(SHOWN)]
    devices = [{"id": n, "index": n, "type": "gpu"} for n in range(3)]
    tracks = [{"id": QUEUE, "kind": "queue", "device": 2, "queue": 7}]  # not sampled, so nothing is fitted
    tables = {"devices": devices, "tracks": tracks, "counters": COUNTERS}
    source = recording(tmp_path / "run.tk", events=events, samples=samples, **tables)
    with loaded(output := tmp_path / f"out{suffix}", source) as trace:
        assert trace.rows("SELECT ts, dur, name FROM slice WHERE category = 'tracekit.mark' ORDER BY ts") == [
            (20, 20, "Throttled: power"),
            (30, 50, "No value of l2_hit_pct"),
            (40, 20, "No samples of 2 counters"),
            (70, 10, "Throttled: power"),
        ]
        assert arguments(trace, "No samples of 2 counters") == {"tracekit.counters": "XVE_STALL[%], eu_stall_pct"}
        names = [name for (name,) in trace.rows("SELECT name FROM slice WHERE dur = 1 ORDER BY ts")]
        assert names == list(SHOWN if suffix == ".json" else SHOWN.values())
        if suffix == ".pftrace":
            assert arguments(trace, "scan") == {"full_name": "_ZN2ns4scanEPf"}
            parents = dict(
                trace.rows("SELECT t.name, p.name AS parent FROM track t JOIN track p ON p.id = t.parent_id")
            )
            assert parents["Gaps in the data"] == parents["EU stall (%)"] == "GPU 0"
            assert (parents["Throttled: power"], parents["GPU 1"]) == ("GPU 1", "Devices")
            assert parents["XVE_STALL[%]"] == "Native counters"
            shared = "SELECT name FROM track WHERE extract_arg(source_arg_set_id, 'y_axis_share_key') = 'shares'"
            assert sorted(trace.rows(shared)) == [("EU stall (%)",), ("L2 hit (%)",), ("XVE_STALL[%]",)]
    if suffix == ".json":  # the tests of its reader cover the other format
        assert answers(output, *KEPT) == answers(source, *KEPT)
