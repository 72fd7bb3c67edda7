"""Windows' limits, which include those of macOS, imitated on Linux. docs/installing.md says what has really run."""

import json
import os
import re
import shutil
import subprocess
import sys

from tests.support import FIXTURES, ROOT, call
from tracekit.api import systems
from tracekit.system import others, posix

RECORDING = FIXTURES / "nvidia/overview.tk"
TORCH = FIXTURES / "chrome/torch-2.11.json.gz"
COUNT = "SELECT count(*) FROM kernels"


def on_windows(folder, *commands):
    """Each command starts with the status that it must end with. Gives what each wrote to stdout and stderr."""
    lines = "".join(json.dumps(command, default=str) + "\n" for command in commands)
    python = [sys.executable, "-X", "warn_default_encoding", ROOT / "tests/cli/as_on_windows.py"]
    environment = os.environ | {"PYTHONPATH": str(ROOT)}
    done = subprocess.run(python, input=lines, cwd=folder, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return [json.loads(line) for line in done.stdout.splitlines()]


def test_reading_converting_and_querying_need_nothing_of_linux(tmp_path):
    for name in ("rank [0].json.gz", "rank [1].json.gz"):
        shutil.copy(TORCH, tmp_path / name)
    inputs = [TORCH, FIXTURES / "nsys/h200.sqlite.gz", FIXTURES / "nvidia/roofline.ncu.csv.gz"]
    same_as_here = [["report", "kernels", *inputs[:2], "--format", "csv"], ["diff", RECORDING, RECORDING]]
    *results, expanded, once, bracketed = on_windows(
        tmp_path,
        *([0, *command] for command in same_as_here),
        [0, "convert", *inputs, "-o", "all.tk"],
        [0, "convert", RECORDING, "-o", "all.tk", "--force"],
        [0, "convert", "all.tk", "-o", "all.pftrace"],
        [0, "convert", "all.tk", "-o", "all.json.gz"],
        [0, "report", "summary", TORCH, "-o", "page.html"],
        [0, "view", TORCH, "--port", "0", "--no-browser"],
        [0, "sql", COUNT, "rank*.json.gz", "--format", "csv"],
        [0, "sql", COUNT, TORCH, "--format", "csv"],
        [0, "sql", COUNT, "rank [0].json.?z", "--format", "csv"],
    )
    for command, (out, _) in zip(same_as_here, results, strict=False):
        assert out == call(*command).stdout
    # The pattern finds both copies, and one of them is left out.
    assert int(expanded[0].split()[1]) == int(once[0].split()[1]) > 0
    assert "rank [1].json.gz: holds the same records as rank [0].json.gz" in expanded[1]
    assert bracketed[0] == once[0]


def test_commands_for_hardware_say_what_to_run_instead(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(systems, "can_record", lambda: False)
    for command in ("record -- app", "record --list-counters"):
        said = call(*command.split(), status=3).stderr
        assert all(tool in said for tool in ("vtune -report", "unitrace", "nsys export", "ncu --csv"))
    assert "nvidia-smi" in call("monitor", status=3).stderr
    for command in ("devices", "doctor", "probe peaks"):
        assert f"{command.split()[0]} needs Linux" in call(*command.split(), status=3).stderr
    assert "stored capture" in call("demo").stdout
    assert (tmp_path / "tracekit-demo/run.pftrace").exists()


def test_macos_has_all_that_reading_asks_of_the_system():
    package = ROOT / "tracekit"
    files = [
        file for folder in ("analysis", "model", "readers", "writers") for file in (package / folder).rglob("*.py")
    ]
    files += [*package.glob("*.py"), *package.glob("api/view/*.py"), package / "api/trace.py"]
    files += [file for file in package.glob("cli/*.py") if file.stem != "screen"]
    used = {name for file in files for name in re.findall(r"(?<![\w.])system\.(\w+)", file.read_text())}
    assert "cache_folder" in used
    assert not used - {*vars(others), *vars(posix), "CAN_RECORD"}
