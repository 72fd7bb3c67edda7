"""A spool from an H200, of `benchmarks/nvidia/launches.cu mixed`."""

import shutil

import pytest

from tests.support import FIXTURES, rows


@pytest.fixture(scope="module")
def spool(tmp_path_factory):
    folder = tmp_path_factory.mktemp("spool")
    shutil.unpack_archive(FIXTURES / "nvidia/cuda-mixed.spool.tar.gz", folder, filter="data")
    return folder


def test_work_follows_the_calls_that_made_it(spool):
    query = """SELECT c.name, w.name, w.bytes, count(*) FROM events w JOIN events c ON c.id = w.launch_id
               WHERE w.start_ns > c.start_ns AND w.duration_ns > 0 GROUP BY ALL ORDER BY min(w.start_ns)"""
    assert rows(query, spool) == [
        ("cudaMemcpy", "Memcpy HtoD", 4096, 1),
        ("cudaMemcpy", "Memcpy DtoD", 2048, 1),
        ("cudaMemcpy", "Memcpy DtoH", 1024, 1),
        ("cudaMemset", "Memset", 256, 1),
        ("cudaLaunchKernel", "shaped(float*)", None, 20),
        ("cudaLaunchKernel", "spin(long long)", None, 2),
        ("cudaGraphLaunch", "Memset", 512, 10),
        ("cudaGraphLaunch", "in_graph(float*)", None, 30),
    ]
    assert rows("FROM diagnostics", spool) == []


def test_a_kernels_shape(spool):
    query = "SELECT DISTINCT grid, block, registers, local_memory_bytes FROM events WHERE name LIKE 'shaped%'"
    assert rows(query, spool) == [([4, 3, 2], [32, 2, 1], 32, 1024 + 512)]


def test_private_memory_is_unknown_where_cupti_misses_a_stack_frame(spool):
    assert rows("SELECT DISTINCT private_memory_bytes FROM events WHERE name LIKE 'shaped%'", spool) == [(None,)]


def test_kernels_on_two_streams_overlap(spool):
    query = "SELECT count(DISTINCT queue), max(start_ns) < min(end_ns) FROM events WHERE name LIKE 'spin%'"
    assert rows(query, spool) == [(2, True)]


def test_a_range_holds_its_calls(spool):
    query = """SELECT r.name, count(*) FROM events r JOIN events c USING (tid)
               WHERE r.kind = 'range' AND c.name LIKE 'cudaMem%' AND c.start_ns BETWEEN r.start_ns AND r.end_ns
               GROUP BY ALL"""
    assert rows(query, spool) == [("copies", 4)]
