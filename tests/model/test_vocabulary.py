from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support import FIXTURES, rows
from tracekit.model import vocabulary
from tracekit.model.units import factor, split_unit

ELAPSED = ".avg.pct_of_peak_sustained_elapsed"


def derived(columns):
    result = vocabulary.derive({name: np.array([value], float) for name, value in columns.items()})
    return {name: values[0] for name, (_, values, _) in result.items()}


@pytest.mark.parametrize(
    "columns",
    [
        {f"smsp__cycles_active{ELAPSED}": 80, f"smsp__issue_active{ELAPSED}": 10},
        {"XVE_ACTIVE[%]": 10, "XVE_STALL[%]": 70},
        {"XveActive": 10, "XveStall": 70},
        {"EUACTIVE": 10, "eustall (%)": 70},
        {"eu_active_pct": 10, "eu_idle_pct": 20},
        {"eu_stall_pct": 70, "eu_idle_pct": 20},
    ],
)
def test_every_vendor_gives_the_three_shares(columns):
    values = derived(columns)
    assert [values[f"eu_{state}_pct"] for state in ("active", "stall", "idle")] == [10, 70, 20]


@pytest.mark.parametrize(
    ("columns", "counter", "value"),
    [
        ({"dram__bytes_read.sum [Mbyte]": 1.5}, "memory_read_bytes", 1_500_000),
        ({"gpc__cycles_elapsed.avg.per_second": 1.98e9}, "frequency_mhz", 1980),
        ({"gpc__cycles_elapsed.avg.per_second [cycle/nsecond]": 2}, "frequency_mhz", 2000),
        ({"frequency_mhz [GHz]": 2}, "frequency_mhz", 2000),
        ({"memory.used [MiB]": 2}, "memory_used_bytes", 2 << 20),
        ({"L3_HIT": 3, "L3_MISS": 1}, "l3_hit_pct", 75),
        ({"lts__t_sectors.sum": 200, "lts__t_sector_hit_rate.pct": 25}, "l2_misses", 150),
        ({"eu_active_pct": 60, "eu_stall_pct": 42}, "eu_idle_pct", 0),
        ({"temperature.gpu": -5}, "temperature_c", -5),
        ({"cpu_pct": 350}, "cpu_pct", 350),
    ],
)
def test_derived_values(columns, counter, value):
    assert derived(columns)[counter] == value


def test_what_was_not_measured_is_unknown():
    assert derived({"eu_active_pct": 10}).keys() == {"eu_active_pct"}
    assert derived({"power.draw [MHz]": 10}).keys() == {"power.draw [MHz]"}
    assert np.isnan(derived({"L3_HIT": 0, "L3_MISS": 0})["l3_hit_pct"])
    _, values, impossible = vocabulary.derive({"busy_pct": np.array([130.0, -20, 50])})["busy_pct"]
    assert (np.isnan(values).tolist(), impossible) == ([True, True, False], 2)


def test_every_expression_gives_its_counter():
    for name, entry in vocabulary.entries().items():
        assert entry.counter.kind in ("share", "amount", "rate", "ratio", "level")
        for expressions in entry.expressions.values():
            for expression in expressions:
                assert name in vocabulary.derivable(label for label, _ in expression.inputs)


@pytest.mark.parametrize(
    ("name", "unit", "kind"),
    [
        (f"smsp__issue_active{ELAPSED}", "%", "share"),
        ("dram__bytes_read.sum", "bytes", "amount"),
        ("dram__bytes_read.sum.per_second", "bytes/s", "rate"),
        ("lts__t_sector_hit_rate.pct", "%", "level"),
        ("L3ShaderThroughput[bytes]", "bytes", "amount"),
        ("memory.used [MiB]", "MiB", "level"),
        ("mine", None, "level"),
    ],
)
def test_native_counters_are_described(name, unit, kind):
    counter = vocabulary.describe(name)
    assert (counter.unit, counter.kind) == (unit, kind)


def test_a_capture_keeps_native_counters_beside_ours():
    query = f"""
        SELECT counter, value FROM samples
        WHERE counter IN ('smsp__issue_active{ELAPSED}', 'eu_active_pct', 'eu_stall_pct')
        QUALIFY dense_rank() OVER (ORDER BY start_ns) = 2 ORDER BY 1
    """
    values = [value for _, value in rows(query, FIXTURES / "captures/long-kernels.samples.csv.gz")]
    assert values == pytest.approx([12.2712119, 28.3599082 - 12.2712119, 12.2712119])


@pytest.mark.parametrize(
    ("unit", "wanted", "expected"),
    [
        ("usecond", "ns", 1000),
        ("μs", "µs", 1),
        ("Seconds", "ms", 1000),
        ("KiB", "bytes", 1024),
        ("Gbyte/s", "MB/s", 1000),
        ("Ghz", "MHz", 1000),
        ("mW", "W", Fraction(1, 1000)),
        ("W", "ns", None),
        ("furlong", "ns", None),
    ],
)
def test_unit_factors(unit, wanted, expected):
    assert factor(unit, wanted) == expected


def test_only_a_known_unit_counts_in_parentheses():
    assert split_unit("GPU Power (W)") == ("GPU Power", "W")
    assert split_unit("IP[Address]") == ("IP", "Address")
    assert split_unit("Busy (render)") == ("Busy (render)", None)


@given(st.floats(0, 100), st.floats(0, 1))
def test_the_shares_add_up(resident, issuing):
    values = derived({f"smsp__cycles_active{ELAPSED}": resident, f"smsp__issue_active{ELAPSED}": resident * issuing})
    assert values["eu_active_pct"] + values["eu_stall_pct"] + values["eu_idle_pct"] == pytest.approx(100)


def test_a_unit_in_full_width_brackets():
    assert "power_w" in vocabulary.derivable(["power.draw ［W］"])
