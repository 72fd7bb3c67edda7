import functools
import http.client
import os
import re
import signal
import socket
import subprocess
import sys
import threading
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from itertools import accumulate, chain
from urllib.parse import urlsplit

import pytest

from tests import perfetto_ui
from tests.browser import chromium  # noqa: F401
from tests.recordings import kernel, make
from tests.support import FIXTURES, ROOT, TRACEKIT, call, rows
from tracekit import TracekitError, view
from tracekit.api.view import server, size
from tracekit.writers import perfetto

REAL = FIXTURES / "nvidia/overview.tk"
# Only ever a header's value, or text in an address that nothing opens.
HOSTED = "https://ui.perfetto.dev"


@pytest.fixture(scope="module")
def small(tmp_path_factory):
    """Eight devices, with a launch on one of them every millisecond."""
    launches = [kernel("k", place * 1_000_000, 500, track=place % 8 * 10) for place in range(2000)]
    return make(tmp_path_factory.mktemp("view") / "my run #1.tk", launches, devices=[{}] * 8)


@pytest.fixture(scope="module")
def stepping(tmp_path_factory):
    """A second of start-up, and steps of 10.0 to 10.8 ms. Its times are so large that the export shifts them."""
    zero, lengths = 17 * 10**17, [10_000_000 + 100_000 * n for n in (0, 8, 1, 7, 4, 2, 6, 3, 5)]
    starts = accumulate(lengths[:-1], initial=zero + 10**9)
    steps = [
        [kernel("forward", start, 4_000_000), kernel("backward", start + 4_000_000, ns - 4_000_000)]
        for start, ns in zip(starts, lengths, strict=True)
    ]
    return make(tmp_path_factory.mktemp("view") / "steps.tk", [kernel("compile", zero, 1000), *chain(*steps)])


@pytest.fixture
def ui_port(monkeypatch):
    """A free port stands in for 9001, which may be somebody's."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        monkeypatch.setattr(server, "UI_PORT", free.getsockname()[1])
    return server.UI_PORT


@pytest.fixture
def remote_ui(ui_port):
    """The UI on an origin of its own. This build may fetch from any port, so the hosted one's limit is put back."""

    class Handler(SimpleHTTPRequestHandler):
        def end_headers(self):
            self.send_header("Content-Security-Policy", f"connect-src 'self' blob: data: http://127.0.0.1:{ui_port}")
            super().end_headers()

    with ThreadingHTTPServer(("127.0.0.1", 0), functools.partial(Handler, directory=perfetto_ui.FOLDER)) as copy:
        threading.Thread(target=copy.serve_forever, args=[0.05], daemon=True).start()
        yield f"http://127.0.0.1:{copy.server_port}"
        copy.shutdown()


@pytest.fixture
def page(chromium):  # noqa: F811
    # The loading animation is drawn by the CPU, so a small window is quicker.
    with chromium.new_page(viewport={"width": 480, "height": 240}) as opened:
        yield opened


def ask(port, path, method="GET", **headers):
    connection = http.client.HTTPConnection("127.0.0.1", port, timeout=120)
    connection.request(method, path, headers={name.replace("_", "-"): value for name, value in headers.items()})
    response = connection.getresponse()
    return response.status, response.headers, response.read()


def interrupt(process):
    """What it says on stderr. One that ignores the signal is killed, as leaving `Popen` would wait for ever."""
    process.send_signal(signal.SIGINT)
    try:
        return process.communicate(timeout=60)[1]
    finally:
        process.kill()


def test_tests_can_interrupt_a_command_when_the_suite_is_a_background_job():
    child = "import signal; assert signal.getsignal(signal.SIGINT) != signal.SIG_IGN"
    suite = f"import subprocess, sys, tests.conftest; subprocess.run([sys.executable, '-c', {child!r}], check=True)"
    subprocess.run(["sh", "-c", '"$@" & wait $!', "sh", sys.executable, "-c", suite], cwd=ROOT, check=True)


def test_the_command_opens_a_real_recording_in_the_ui_and_cleans_up(page, tmp_path):
    command = [*TRACEKIT, "view", REAL, "--ui", perfetto_ui.FOLDER, "--port", "0"]
    environment = {**os.environ, "TMPDIR": str(tmp_path), "BROWSER": "", "DISPLAY": "", "WAYLAND_DISPLAY": ""}
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True, env=environment) as run:
        try:
            address = run.stdout.readline().strip()
            port = urlsplit(address).port
            ui = perfetto_ui.open_trace(page, address, f"http://127.0.0.1:{port}")
            assert list(tmp_path.rglob("overview.pftrace"))
        finally:
            said = interrupt(run)
    assert (run.returncode, list(tmp_path.iterdir())) == (0, [])
    assert f"ssh -N -L {port}:127.0.0.1:{port} " in said
    assert "Traceback" not in said
    assert "a typical steady step of" in said
    names = "\n".join(perfetto_ui.wait_for_tracks(ui))
    for track in ("H200", "stream|queue", "stall", "power"):
        assert re.search(f"(?i){track}", names), names
    assert ui.evaluate("app.trace.workspace.flatTracks.find(track => track.name.includes('H200')).expanded")
    assert perfetto_ui.count(ui, "slice WHERE name LIKE '%sgemm%'") == 300
    assert perfetto_ui.count(ui, "counter") >= rows("SELECT count(value) FROM samples", REAL)[0][0]


def test_a_ui_on_another_origin_gets_the_trace_whether_or_not_its_port_is_free(page, small, remote_ui, ui_port):
    """One test, as starting the UI is slow. The first view takes the port, so the second hands its trace over."""
    with view([small], ui=remote_ui) as first, view([small], ui=remote_ui, device=1) as second:
        assert "--port 0" in call("view", small, "--port", ui_port, "--no-browser", status=2).stderr
        origins = [remote_ui, *(f"http://127.0.0.1:{viewing.port}" for viewing in (first, second))]
        ui = perfetto_ui.open_trace(page, second.address, *origins)
        perfetto_ui.wait_for_tracks(ui)
        assert perfetto_ui.count(ui, "slice WHERE name = 'k'") == 250

        assert first.address.startswith(f"{remote_ui}/#!/?url=http://127.0.0.1:{ui_port}/")
        ui.evaluate("address => { location.href = address }", first.address)
        ui.wait_for_function("() => app.trace?.traceInfo.source.type == 'FILE'", polling=100, timeout=90_000)
        assert perfetto_ui.count(ui, "slice WHERE name = 'k'") == 2000


@pytest.mark.parametrize("way", ["folder", "frame"])
def test_the_ui_opens_on_a_typical_steady_step(page, stepping, remote_ui, way):
    with view([stepping], ui=perfetto_ui.FOLDER if way == "folder" else remote_ui, port=0) as viewing:
        assert viewing.step[:2] == (5, 10_400_000)
        ui = perfetto_ui.open_trace(page, viewing.address, remote_ui, f"http://127.0.0.1:{viewing.port}")
        perfetto_ui.wait_for_tracks(ui)
        shown = ui.evaluate(
            "(({start, end}) => [start, end].map(Number))(app.trace.timeline.visibleWindow.toTimeSpan())"
        )
    assert shown == [1_041_600_000 - 520_000, 1_052_000_000 + 520_000]


def test_a_period_or_a_name_that_the_user_chose_is_shown_whole(stepping):
    for chosen in ({"start": "1ns"}, {"kernel": "compile"}):
        with view([stepping], port=0, **chosen) as viewing:
            assert viewing.step is None and b"visStart" not in ask(viewing.port, urlsplit(viewing.address).path)[2]


def test_only_the_ui_gets_the_trace(small, ui_port):
    with view([small]) as viewing:
        path = viewing.address.removeprefix(f"{HOSTED}/#!/?url=http://127.0.0.1:{ui_port}").partition("&")[0]
        assert re.fullmatch(r"/[\w-]{16}/my_run_1.pftrace", path)
        status, headers, body = ask(ui_port, path, Origin=HOSTED)
        assert (status, headers["Access-Control-Allow-Origin"]) == (200, HOSTED)
        assert len(body) == int(headers["Content-Length"]) > 2000
        assert ask(ui_port, path, "OPTIONS", Origin=HOSTED)[1]["Access-Control-Allow-Private-Network"] == "true"
        strangers = [{"Origin": origin} for origin in ("null", f"{HOSTED}.example", "http://ui.perfetto.dev")]
        strangers += [{}, {"Sec_Fetch_Site": "cross-site"}, {"Origin": HOSTED, "Host": f"other.example:{ui_port}"}]
        for method in ("GET", "OPTIONS"):
            for stranger in strangers:
                status, headers, _ = ask(ui_port, path, method, **stranger)
                assert (status, headers["Access-Control-Allow-Origin"]) == (403, None)
        for other in ("/", "/my_run_1.pftrace", f"{path}x", f"{path}/.."):
            assert ask(ui_port, other, Origin=HOSTED)[0] == 404


def test_nothing_outside_the_uis_folder_is_served(small, tmp_path):
    (tmp_path / "ui/assets").mkdir(parents=True)
    for name in ("private", "ui/index.html", "ui/.hidden", "ui/assets/a b.wasm"):
        (tmp_path / name).write_text(name)
    (tmp_path / "ui/link").symlink_to(tmp_path / "private")
    with view([small], ui=tmp_path / "ui", port=0) as viewing:
        assert ask(viewing.port, "/?x")[2] == b"ui/index.html"
        assert ask(viewing.port, "/assets/a%20b.wasm")[1]["Content-Type"] == "application/wasm"
        assert ask(viewing.port, "/", Host="other.example")[0] == 403
        paths = ["/../private", "/%2e%2e%2fprivate", f"/{tmp_path}/private", "/link", "/.hidden", "/assets/", "/%00"]
        assert {ask(viewing.port, path)[0] for path in [*paths, "/" + "x" * 5000]} == {404}
    assert "no Perfetto UI is there" in call("view", small, "--ui", tmp_path, status=2).stderr


def test_a_trace_too_large_is_refused_before_the_export_with_filters_that_work(small, monkeypatch):
    monkeypatch.setattr(size, "MOST_BYTES", 150_000)
    with monkeypatch.context() as patch:
        patch.delattr(perfetto, "write")
        said = call("view", small, "--port", 0, "--no-browser", status=2).stderr
    assert "would be 160 kB or more, too large for a browser" in said
    assert "with --end 0.46s or --device 0 or" in said
    for way_out in ({"end": "0.46s"}, {"device": 0}, {"force": True}):
        with view([small], port=0, **way_out) as viewing:
            assert ask(viewing.port, urlsplit(viewing.address).path)[0] == 200


def test_the_true_size_is_checked_too(tmp_path, monkeypatch):
    monkeypatch.setattr(size, "MOST_BYTES", 10_000)
    long_name = make(tmp_path / "run.tk", [kernel("k" * 20_000, 0, 1)])
    with pytest.raises(TracekitError, match=r"the trace is .* too large"), view([long_name], port=0):
        pass
