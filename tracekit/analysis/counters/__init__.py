"""Each kernel's counters: what other tools measured, and the fit of sampled ones."""

from functools import cache, partial

from tracekit.analysis.counters import kernel_names
from tracekit.analysis.counters.main_counters import SHOWN, tier
from tracekit.analysis.engine.cache import Tables
from tracekit.analysis.engine.sql_text import literal, values
from tracekit.analysis.selection.dataset import Dataset
from tracekit.workers import Workers

_ALL_FITTED = """
    SELECT (SELECT sum(calls) FROM internal.fitted_launches) = count(*) FROM stored.events WHERE kind = 'kernel'"""


def define(dataset: Dataset, workers: Workers | None) -> None:
    dataset.load("counters")
    dataset.definitions["internal.kernel_names"] = partial(_kernel_names, dataset)
    measured = "SELECT 1 FROM stored.figures WHERE method IS DISTINCT FROM 'instrumented' LIMIT 1"
    sampled = cache(partial(_sampled_counters, dataset))
    dataset.conditions |= {
        "measurements": lambda: dataset.has("figures") and bool(dataset.rows(measured)),
        "several devices": lambda: len(dataset.device_numbers) > 1,
        "fit": lambda: bool(sampled()),
        "main fit": lambda: bool(sampled() & SHOWN),
        "limits fit": lambda: "limits" in map(tier, sampled()),
    }
    dataset.providers.append(partial(_run_fit, dataset, workers, set()))


def _run_fit(dataset: Dataset, workers: Workers | None, done: set[str], needs: set[str]) -> None:
    """`fit` needs the main counters if reports show any, `fit warnings` even if they show none, and `full fit` all.

    `limits fit` needs those that tell how full the hardware is.
    """
    main = needs & {"fit warnings", "full fit"} or ("fit" in needs and dataset.has("main fit"))
    limits = "full fit" in needs or ("limits fit" in needs and dataset.has("limits fit"))
    tiers = {"main": main, "limits": limits, "others": "full fit" in needs}
    due = {name for name, needed in tiers.items() if needed} - done
    if due and dataset.has("fit"):
        for name, rows in dataset.cached(("fit", sorted(due)), partial(_fit, dataset, workers, due)).items():
            # Each tier of a device has the same cells and launches.
            if name == "fitted_launches" and done:
                continue
            if name == "fitted_cells" and done:
                dataset.rows(
                    f"DELETE FROM internal.{name} WHERE device IN {literal(rows['device'].unique().to_pylist())}"
                )
            dataset.insert(f"internal.{name}", rows)
        if not done and not dataset.filters.as_options() and dataset.rows(_ALL_FITTED)[0][0]:
            dataset.rows("CREATE OR REPLACE VIEW internal.launch_groups AS FROM internal.fitted_launch_groups")
        done |= due


def _fit(dataset: Dataset, workers: Workers | None, tiers: set[str]) -> Tables:
    from tracekit.analysis.counters.fit import fit

    return fit(dataset, workers, tiers)


def _sampled_counters(dataset: Dataset) -> set[str]:
    query = "SELECT DISTINCT counter FROM internal.sampled_counters"
    return {name for (name,) in dataset.rows(query)} if dataset.has("events") and dataset.has("samples") else set()


def _kernel_names(dataset: Dataset) -> str:
    """Which kernels of a timeline each part's figures are about."""
    rows = []
    if dataset.has("events") and dataset.has("figures"):
        names = "list(DISTINCT name) FROM stored.{} WHERE coalesce(kind, 'kernel') = 'kernel' AND name IS NOT NULL"
        [(launched,)] = dataset.rows(f"SELECT {names.format('events')}")
        for part, measured in dataset.rows(f"SELECT part, {names.format('figures')} GROUP BY part"):
            rows += [(part, *pair) for pair in kernel_names.pairs(measured, launched or [])]
    return values({"part": "INTEGER", "measured": "VARCHAR", "launched": "VARCHAR", "certain": "BOOLEAN"}, rows)
