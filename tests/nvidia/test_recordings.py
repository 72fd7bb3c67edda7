"""Reports on recordings from a real H200: 300 rounds of a matrix product and a negation, once for each counter set."""

import pytest

from tests.support import FIXTURES, answers

VALUES = """
    SELECT counter, CASE WHEN counter LIKE '%pct' THEN value ELSE value / calls END
    FROM kernel_counters WHERE name LIKE '%{}%' AND calls = 300"""
WARNINGS = "SELECT message FROM diagnostics WHERE severity != 'info'"
SENSORS = "SELECT counter, max(value) FROM samples GROUP BY counter"
# For one negation, which reads and writes 2**28 bytes. The other figures are Nsight Compute's.
NEGATION = {
    "overview": {"memory_read_bytes": 2**28, "l2_accesses": 25.25e6},
    "memory": {"global_loads": 2**28 / 16 / 32, "global_accesses": 4.78e6},
    "cache": {"l1_hits": 5.37e6, "l1_misses": 11.41e6},
    "compute": {"memory_read_bytes": 2**28},
}


def recording(name):
    return FIXTURES / f"nvidia/{name}.tk"


@pytest.mark.parametrize("name", NEGATION)
def test_each_set_gives_the_known_amounts(name):
    negation, warnings = answers(recording(name), VALUES.format("neg"), WARNINGS)
    assert {counter: dict(negation)[counter] for counter in NEGATION[name]} == pytest.approx(NEGATION[name], rel=0.03)
    assert not warnings


def test_stalls_and_sensors():
    stalls = "SELECT eu_stall_pct FROM report.kernels WHERE calls = 300 ORDER BY name LIKE '%neg%'"
    ((product,), (negation,)), sensors = answers(recording("overview"), stalls, SENSORS)
    assert product < 45
    assert negation > 75
    assert dict(sensors)["frequency_mhz"] == 1980
    assert 100 < dict(sensors)["power_w"] < 750
    assert dict(sensors)["throttle_thermal_pct"] == 0


def test_the_product_uses_the_fp32_pipes():
    (product,) = answers(recording("compute"), VALUES.format("gemm"))
    assert dict(product)["pipe_fp32_pct"] > 70
    assert dict(product)["pipe_matrix_pct"] < 1
