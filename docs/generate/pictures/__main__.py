"""Makes the README's pictures in docs/pictures/, from real recordings. Needs Chromium and the DejaVu fonts."""

import html
import os
import shutil
import sys
import tempfile
from pathlib import Path

from playwright.sync_api import sync_playwright

from tests import perfetto_ui
from tests.support import FIXTURES, ROOT, run
from tracekit import view

RECORDING = FIXTURES / "nvidia/training.tk"
MOST_BYTES = 250_000
COLUMNS = 132
COMMAND = ["report", "kernels", "run.tk", "--limit", "6"]
# As a user would: open the process too, and remove the counters that leave no room for it.
ARRANGE = """() => {
    for (const track of app.trace.workspace.flatTracks) {
        if (/^python/.test(track.name)) track.expand();
        if (/^(System|Busy|FP64|INT8|Pipe|Temperature|Memory used|Throttl|sm__)/.test(track.name)) track.remove();
    }
    app.trace.raf.scheduleFullRedraw();
}"""
TERMINAL_STYLE = """
    body { margin: 0 }
    pre { display: inline-block; margin: 0; padding: 16px 20px; border-radius: 8px; background: #1b1f27; color: #dde2ea;
          font: 13px/1.45 "DejaVu Sans Mono", monospace }
    b { color: #8fd0ff }
"""


def terminal(browser, folder):
    printed = run(*COMMAND, cwd=folder, env={**os.environ, "COLUMNS": str(COLUMNS)}).stdout
    screen = f"<b>$ tracekit {' '.join(COMMAND)}</b>\n{html.escape(printed)}"
    page = browser.new_page(device_scale_factor=1.5)
    page.set_content(f"<style>{TERMINAL_STYLE}</style><pre>{screen}</pre>")
    return page.locator("pre").screenshot(omit_background=True)


def timeline(browser, folder):
    page = browser.new_page(viewport={"width": 1400, "height": 1100})
    with view([folder / "run.tk"], ui=perfetto_ui.FOLDER, port=0) as viewing:
        address = f"{viewing.address}&hideSidebar=true"
        perfetto_ui.open_trace(page, address, f"http://127.0.0.1:{viewing.port}")
        perfetto_ui.wait_for_tracks(page)
    page.evaluate(ARRANGE)
    page.evaluate("waitForPerfettoIdle()")
    return page.screenshot()


def report(browser, folder):
    run("report", "summary", "run.tk", "-o", "run.html", cwd=folder)
    page = browser.new_page(viewport={"width": 1400, "height": 1500})
    page.goto((folder / "run.html").as_uri(), wait_until="networkidle")
    return page.screenshot()


with tempfile.TemporaryDirectory() as scratch, sync_playwright() as playwright:
    shutil.copytree(RECORDING, Path(scratch, "run.tk"))
    chromium = playwright.chromium.launch(executable_path=shutil.which("chromium") or sys.exit("install chromium"))
    for take in (terminal, timeline, report):
        if sys.argv[1:] and take.__name__ not in sys.argv[1:]:
            continue
        picture = take(chromium, Path(scratch))
        if len(picture) > MOST_BYTES:
            sys.exit(f"{take.__name__}.png would be {len(picture):,} bytes; show less")
        (ROOT / f"docs/pictures/{take.__name__}.png").write_bytes(picture)
        for context in chromium.contexts:
            context.close()
