# %% [markdown]
# # A recording in pandas and Polars
#
# VS Code and Jupytext open this file as a notebook; set `path` there. It also runs as a script:
# `python examples/notebook.py run.tk`.

# %%
import sys

import pandas as pd
import polars as pl

import tracekit

path = sys.argv[1]
trace = tracekit.open(path)

# %% [markdown]
# A report is an Arrow table, which pandas takes as it is.

# %%
kernels: pd.DataFrame = trace.report("kernels").to_pandas()
print(kernels[["name", "calls", "share_pct", "eu_stall_pct"]].head())

# %% [markdown]
# So is the result of a query. How steady are the top kernel's launches? Polars reads them with no copy.

# %%
top = kernels["name"].iloc[0]
launches = pl.DataFrame(trace.sql("SELECT device, duration_ns FROM kernels WHERE name = $name", {"name": top}))
duration = pl.col("duration_ns")
print(launches.group_by("device").agg(fastest_ns=duration.min(), slowest_ns=duration.max()).sort("device"))

# %% [markdown]
# A result too large for memory comes in batches.

# %%
batches = trace.sql("SELECT duration_ns FROM kernels", stream=True)
short = sum(pl.DataFrame(batch).filter(duration < 10_000).height for batch in batches)
print(f"launches under 10 µs: {short}")

# %%
trace.close()
