"""Write a large, valid PyTorch trace by repeating a real one along the time axis.

python -m benchmarks.tile_trace OUT.json MEGABYTES
"""

import gzip
import json
import re
import sys
from decimal import Decimal
from pathlib import Path
from typing import NamedTuple

SOURCE = Path(__file__).resolve().parents[1] / "fixtures/chrome/torch-2.11.json.gz"
PERIOD_US, ID_STRIDE = 200_000, 100_000
SHIFTED = re.compile(r'("(?:ts|id|correlation|External id|Ev Idx)": )(\d+)')


class Totals(NamedTuple):
    """What a reader must find."""

    events: int
    arguments: int
    kernels: int
    kernel_ns: int


def tile(out: Path, megabytes: float) -> Totals:
    # Other readers cannot load the capture's unescaped quotes.
    text = gzip.decompress(SOURCE.read_bytes()).decode().replace('step "train"', "train step")
    head, rest = text.split('"traceEvents": [')
    body, tail = rest.rsplit("]", 1)
    template = SHIFTED.sub(r"\1%d", body.replace("%", "%%"))
    fields = [(int(number), PERIOD_US if key == '"ts": ' else ID_STRIDE) for key, number in SHIFTED.findall(body)]
    copies = max(1, round(megabytes * 1e6 / len(body)))
    with out.open("w") as file:
        file.write(head + '"traceEvents": [')
        for copy in range(copies):
            file.write("," * (copy > 0) + template % tuple(number + copy * step for number, step in fields))
        file.write("]" + tail)
    return Totals(*(total * copies for total in totals(body)))


def totals(body: str) -> Totals:
    events = [event for event in json.loads(f"[{body}]", parse_float=Decimal) if event["ph"] in "Xi"]
    durations = [int(event["dur"] * 1000) for event in events if event.get("cat") == "kernel"]
    return Totals(len(events), sum(len(event.get("args", ())) for event in events), len(durations), sum(durations))


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    print(tile(Path(sys.argv[1]), float(sys.argv[2])))
