"""The H100 captures in fixtures/, at any sampling period, and Nsight Compute's figures for the same kernels."""

import csv
import gzip
import io
from collections import Counter, defaultdict

import numpy as np
import pyarrow as pa
import pyarrow.csv

from tests.support import FIXTURES

RESIDENT = "smsp__cycles_active.avg.pct_of_peak_sustained_elapsed"
ISSUING = "smsp__issue_active.avg.pct_of_peak_sustained_elapsed"


def launches(capture, shift_ns=0):
    table = pyarrow.csv.read_csv(FIXTURES / f"captures/{capture}.kernels.csv.gz")
    shifted = {name: table[name].to_numpy() + shift_ns for name in ("start_ns", "end_ns")}
    return pa.table({name: shifted.get(name, table[name]) for name in table.column_names})


def samples(capture, period_us=1000):
    table, group = pyarrow.csv.read_csv(FIXTURES / f"captures/{capture}.samples.csv.gz"), period_us // 100
    columns = {
        name: table[name].to_numpy()[: len(table) // group * group].reshape(-1, group) for name in table.column_names
    }
    start, end = columns.pop("start_ns"), columns.pop("end_ns")
    merged = {
        name: values.sum(1) if name.endswith(".sum") else np.average(values, 1, end - start)
        for name, values in columns.items()
    }
    return pa.table({"start_ns": start[:, 0], "end_ns": end[:, -1], **merged})


def measured_stalls(capture):
    """Stall % by kernel name, from the raw page or the details page."""
    text = gzip.decompress((FIXTURES / f"captures/{capture}.ncu.csv.gz").read_bytes()).decode()
    by_launch = defaultdict(dict)
    for row in csv.DictReader(io.StringIO(text[text.index('"ID"') :])):
        if row["ID"]:
            by_launch[row["ID"]] |= row | {row.get("Metric Name"): row.get("Metric Value")}
    stalled, total = Counter(), Counter()
    for row in by_launch.values():
        resident, issuing, ns = (
            float(row[key].replace(",", "")) for key in (RESIDENT, ISSUING, "gpu__time_duration.sum")
        )
        stalled[row["Kernel Name"]] += (resident - issuing) * ns
        total[row["Kernel Name"]] += ns
    return {name: stalled[name] / total[name] for name in total}


def against_nsight(report, capture):
    """For each kernel: the error of its stall %, its interval's half-width, and its time. No value counts as 50 off."""
    measured, found = measured_stalls(capture), []
    for row in report.to_pylist():
        matches = [name for name in measured if name == row["name"]] or [
            n for n in measured if n.split("(")[0] in row["name"]
        ]
        if matches:
            error = 50 if row["eu_stall_pct"] is None else row["eu_stall_pct"] - measured[matches[0]]
            found.append((error, row["eu_stall_error_pct"] or 50, row["total_ns"]))
    return np.array(found).T
