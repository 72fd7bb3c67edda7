"""C programs on real runtimes: every command, awkward shapes and ends, and the layer under sanitizers."""

import json
import os
import subprocess
from pathlib import Path

import pytest

from tests.support import ROOT, answers, missing, require, require_opencl_headers, rows
from tracekit.hardware.opencl import cpu_runtime
from tracekit.model.demangling import demangle
from tracekit.native import library_path
from tracekit.recorder.control import write_control
from tracekit.recorder.journal import Journal

PROGRAMS = Path(__file__).parent / "programs"
NATIVE = ROOT / "tracekit" / "native"
PROBLEMS = "SELECT code, count FROM diagnostics WHERE severity <> 'info'"
KERNELS = "SELECT name, status, count(*), count(duration_ns) FROM kernels GROUP BY ALL ORDER BY name"


def gcc(output, *arguments):
    require_opencl_headers()
    subprocess.run([require("gcc", "gcc"), "-std=c11", "-pthread", *arguments, "-o", output], check=True)
    return output


def record(folder, command, environment, status=0, layer=None, window=(0, 0)):
    """Fill a spool with the layer alone, and give it with what the program printed."""
    spool = folder / "spool"
    spool.mkdir()
    write_control(spool, window)
    variables = {**environment, "TRACEKIT_SPOOL": str(spool), "OPENCL_LAYERS": str(layer or library_path("opencl"))}
    with Journal(spool, [str(word) for word in command]) as journal:
        done = subprocess.run(command, env=variables, cwd=folder, capture_output=True, text=True)
        journal.finish(done.returncode)
    assert done.returncode == status, done.stderr
    return spool, done.stdout


@pytest.fixture(scope="module")
def programs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("programs")
    return {name: gcc(folder / name, PROGRAMS / f"{name}.c", "-lOpenCL") for name in ("commands", "shapes")}


@pytest.fixture(scope="module")
def intel(tmp_path_factory):
    vendors = tmp_path_factory.mktemp("vendors")
    (vendors / "intel.icd").write_text(f"{cpu_runtime() or missing('the cpu-runtime extra is not installed')}\n")
    return {**os.environ, "OCL_ICD_VENDORS": str(vendors)}


@pytest.fixture(scope="module", params=["intel", "pocl"])
def platform(request):
    return request.getfixturevalue(request.param)


@pytest.fixture(scope="module")
def commands(programs, platform, tmp_path_factory):
    return record(tmp_path_factory.mktemp("commands"), [programs["commands"]], platform)


def test_every_command_has_its_bytes_direction_and_the_times_that_the_program_reads(commands, platform, intel):
    spool, printed = commands
    query = """SELECT call.name, w.kind, coalesce(w.direction, ''), coalesce(w.bytes, 0),
            w.submitted_ns - w.queued_ns, w.start_ns - w.queued_ns, w.duration_ns
        FROM events w JOIN events call ON call.id = w.launch_id ORDER BY call.start_ns"""
    recorded, problems = answers(spool, query, PROBLEMS)
    assert recorded == [tuple(json.loads(line)) for line in printed.splitlines()]
    assert ("clEnqueueMemcpyINTEL" if platform is intel else "clEnqueueCommandBufferKHR") in printed
    assert set(problems) <= {("command_buffer", 1)}


def test_kernels_have_their_memory_use_and_demangled_names(commands):
    query = "SELECT name, local_memory_bytes, private_memory_bytes IS NOT NULL FROM kernels ORDER BY start_ns"
    assert rows(query, commands[0]) == [
        ("shares", 1024, True),
        ("shares", 2048, True),
        ("app::Scale<float>", 0, True),
        ("clEnqueueNativeKernel", None, False),
    ]


def test_waits_and_builds_are_calls(commands):
    spool, printed = commands
    calls = dict(rows("SELECT name, count(*) FROM events WHERE kind = 'api' AND duration_ns > 0 GROUP BY name", spool))
    assert [calls[name] for name in ("clBuildProgram", "clFlush", "clFinish")] == [1, 1, 1]
    assert calls["clWaitForEvents"] == len(printed.splitlines())


def test_bad_calls_and_queries_get_the_same_answers(programs, platform, tmp_path):
    command = [programs["commands"], "bad"]
    spool, printed = record(tmp_path, command, platform)
    assert printed == subprocess.run(command, env=platform, capture_output=True, text=True, check=True).stdout
    codes = rows("SELECT args->>'error' FROM events WHERE status = 'failed' ORDER BY start_ns", spool)
    assert [code for (code,) in codes] == [word for word in printed.split()[:9] if word.startswith("-")]


def test_threads_on_shared_and_short_lived_queues(programs, platform, tmp_path):
    spool, _ = record(tmp_path, [programs["shapes"], "threads"], platform)
    query = """SELECT count(k.duration_ns), count(DISTINCT call.tid), count(DISTINCT k.queue)
        FROM kernels k JOIN events call ON call.id = k.launch_id"""
    assert answers(spool, query, PROBLEMS) == [[(8000, 4, 41)], []]


@pytest.mark.parametrize(("end", "status"), [("_exit", 3), ("crash", -11)])
def test_a_sudden_end_keeps_work_that_overtook_stuck_work(programs, platform, tmp_path, end, status):
    spool, _ = record(tmp_path, [programs["shapes"], end], platform, status)
    kernels, problems = answers(spool, KERNELS, PROBLEMS)
    assert kernels == [("empty", None, 100, 100), ("stuck", "unfinished", 50, 0)]
    assert problems == [("unfinished_work", 50)]


def test_forked_children_record_their_own_work_and_leave_their_parents(programs, pocl, tmp_path):
    spool, _ = record(tmp_path, [programs["shapes"], "forks"], pocl)
    query = "SELECT count(duration_ns) AS launches FROM kernels GROUP BY pid ORDER BY launches"
    assert answers(spool, query, PROBLEMS) == [[(15,), (20,)], []]


def test_three_devices_on_two_clocks_line_up_with_their_calls(programs, intel, pocl, tmp_path):
    for environment in (intel, pocl):
        for file in Path(environment["OCL_ICD_VENDORS"]).iterdir():
            (tmp_path / file.name).write_bytes(file.read_bytes())
    both = {**pocl, "OCL_ICD_VENDORS": str(tmp_path), "POCL_DEVICES": "pthread pthread"}
    spool, _ = record(tmp_path, [programs["shapes"], "devices"], both)
    query = """SELECT count(*), max(greatest(call.start_ns - k.queued_ns, k.queued_ns - call.end_ns)) < 20000
        FROM kernels k JOIN events call ON call.id = k.launch_id GROUP BY k.device"""
    assert rows(query, spool) == [(100, True)] * 3


def test_ffmpeg_gives_the_same_frames(platform, tmp_path):
    command = [require("ffmpeg", "ffmpeg"), "-nostdin", "-init_hw_device", "opencl=cl:0.0", "-filter_hw_device", "cl"]
    command += ["-f", "lavfi", "-i", "testsrc=size=64x48:rate=5:duration=1"]
    command += ["-vf", "format=rgba,hwupload,avgblur_opencl=3,hwdownload,format=rgba", "-f", "framemd5", "-"]
    spool, printed = record(tmp_path, command, platform)
    assert printed == subprocess.run(command, env=platform, capture_output=True, text=True, check=True).stdout
    copies = "SELECT direction, count(duration_ns), sum(bytes)::BIGINT FROM events WHERE kind = 'copy' GROUP BY ALL"
    kernels, moved = answers(spool, KERNELS, copies)
    assert kernels == [("avgblur_horiz", None, 5, 5), ("avgblur_vert", None, 5, 5)]
    assert sorted(moved) == [("d2h", 5, 5 * 64 * 48 * 4), ("h2d", 5, 5 * 64 * 48 * 4)]


@pytest.mark.parametrize("sanitizer", ["address,undefined", "thread"])
def test_the_layer_under_a_sanitizer(pocl, tmp_path, sanitizer):
    flags = ["-g", f"-fsanitize={sanitizer}", "-fno-sanitize-recover=all"]
    sources = [*NATIVE.glob("opencl/*.c"), *NATIVE.glob("spool/*.c"), NATIVE / "system/linux.c"]
    sources += NATIVE.glob("sites/linux/*.c")
    layer = gcc(tmp_path / "layer.so", *flags, "-shared", "-fPIC", "-Wl,-z,nodelete", f"-I{NATIVE}", *sources)
    # The runtime is not instrumented, and frees little at exit.
    options = {"ASAN_OPTIONS": "detect_leaks=0", "TSAN_OPTIONS": "ignore_noninstrumented_modules=1:detect_deadlocks=0"}
    for name, arguments, launches in (("commands", [], 4), ("shapes", ["threads"], 8000)):
        (folder := tmp_path / name).mkdir()
        program = gcc(folder / name, *flags, PROGRAMS / f"{name}.c", "-lOpenCL")
        spool, _ = record(folder, [program, *arguments], {**pocl, **options}, layer=layer)
        assert rows("SELECT count(duration_ns) FROM kernels", spool) == [(launches,)]


@pytest.mark.parametrize("runtime", ["pocl", "intel"])
def test_commands_keep_their_order_as_windows_open_and_close(runtime, request, tmp_path):
    program = gcc(tmp_path / "order", PROGRAMS / "order.c", "-lOpenCL")
    spool, _ = record(tmp_path, [program], request.getfixturevalue(runtime), window=(1, 2**63 - 1))
    [(recorded, timed)] = rows("SELECT count(*), count(duration_ns) FROM kernels", spool)
    assert 0 < timed <= recorded < 4500


@pytest.mark.parametrize(
    ("name", "launches", "timed"), [("NVIDIA CUDA", "+-+-+++-+++", 5), ("Another", "++++++++++-", 4)]
)
def test_profiling_is_off_between_windows_where_the_driver_allows(name, launches, timed, pocl, tmp_path):
    below = gcc(tmp_path / "below.so", PROGRAMS / "switchable.c", "-shared", "-fPIC", f'-DPLATFORM="{name}"')
    program = gcc(tmp_path / "windows", PROGRAMS / "windows.c", "-lOpenCL")
    spool, printed = record(tmp_path, [program], pocl, layer=f"{below}:{library_path('opencl')}")
    assert rows("SELECT count(*), count(duration_ns) FROM kernels", spool) == [(5, timed)]
    assert printed == launches


@pytest.mark.parametrize("runtime", ["pocl", "intel"])
def test_every_way_to_make_an_image_counts_as_memory(runtime, request, tmp_path):
    program = gcc(tmp_path / "images", PROGRAMS / "images.c", "-lOpenCL")
    spool, _ = record(tmp_path, [program], request.getfixturevalue(runtime))
    changes = [size for (size,) in rows("SELECT bytes FROM allocations ORDER BY start_ns", spool)]
    assert changes == [sign * 1024 * size for size in (4, 8, 16, 32) for sign in (1, -1)]


@pytest.mark.parametrize(
    ("symbol", "name"),
    [
        ("_Z5scaleIfEvPT_i", "void scale<float>(float*, int)"),
        ("_ZTSZ4mainE6MatMul", "main::MatMul"),
        ("f", "f"),  # which is also the mangling of the type float
        ("_Zebra", "_Zebra"),
    ],
)
def test_demangling(symbol, name):
    assert demangle(symbol) == name
