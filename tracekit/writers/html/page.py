"""Gathers what a page shows, and fills its template."""

import base64
import hashlib
import shlex
from functools import partial
from importlib.resources import files
from typing import Any

import jinja2
import pyarrow as pa
import pyarrow.compute as pc
from markupsafe import Markup

from tracekit.analysis.database import Database
from tracekit.analysis.engine import sql_files
from tracekit.analysis.reports.columns import headlines
from tracekit.model.quantities import format_duration
from tracekit.writers.html import causes, over_time, roofline, steps, tables
from tracekit.writers.table import with_text
from tracekit.writers.terminal import readable
from tracekit.writers.text import short_names

# With the charts' own limits, these keep any page under 5 MB.
_LONE_TABLE_BYTES = 2_500_000
_KERNEL_TABLE_BYTES = 1_400_000
_SIDE_TABLE_BYTES = 250_000
_MOST_INPUTS = 4


def render(database: Database, name: str, about: sql_files.SqlFile, rows: pa.Table, limit: int | None = None) -> str:
    """`rows` are those of the report `name`. What else the page shows comes from `database`."""
    if name == "summary":
        template, content = "summary.html", _summary(database, rows)
    else:
        template = "report.html"
        rows = with_text(rows)
        content = {"table": tables.table(rows, about.columns, about.if_empty, _LONE_TABLE_BYTES)}
        content["roofline"] = roofline.roofline(database, rows) if name == "roofline" and len(rows) else None
        content["step_times"] = steps.step_times(database) if name == "steps" else None
        content["path_parts"] = steps.path_parts(rows) if name == "path" else None
    charted = content.get("over_time") or content["roofline"] or content["step_times"]
    scripts = ["tables.js", *(["chart.js/chart.umd.min.js", "charts.js", "roofline.js", "steps.js"] if charted else [])]
    content |= {"scripts": [_asset(script) for script in scripts], "style": _asset("page.css")}
    content |= {"name": name, "about": about, "diagnostics": _diagnostics(database), **_source(database, limit)}
    return _templates().get_template(template).render(content)


def _summary(database: Database, findings: pa.Table) -> dict[str, Any]:
    kernels, utilization = _report(database, "kernels"), _report(database, "utilization")
    counted, path = _counted_kernels(database), _report(database, "path")
    return {
        "verdicts": headlines(findings, "verdict"),
        "step_times": steps.step_times(database),
        "path": _table("path", steps.main_rows(path), _SIDE_TABLE_BYTES),
        "path_parts": steps.path_parts(path),
        "findings": list(zip(short_names(findings["name"].to_pylist()), findings.to_pylist(), strict=True)),
        "causes": causes.kernels(database),
        "least_share_pct": causes.LEAST_SHARE_PCT,
        "totals": _totals(kernels, utilization, len(set(database.runs) - {None})),
        "kernels": _table("kernels", kernels, _KERNEL_TABLE_BYTES),
        "utilization": _table("utilization", utilization, _SIDE_TABLE_BYTES),
        "over_time": over_time.over_time(database),
        "roofline": counted and roofline.roofline(database, counted),
        "roofline_table": counted and _table("roofline", counted, _SIDE_TABLE_BYTES),
    }


def _report(database: Database, name: str) -> pa.Table:
    return database.table(f"FROM report.{name}")


def _table(name: str, rows: pa.Table, most_bytes: int) -> tables.Table:
    about = sql_files.files("reports")[name]
    return tables.table(rows, about.columns, about.if_empty, most_bytes)


def _counted_kernels(database: Database) -> pa.Table | None:
    """The roofline report, if it places any kernel."""
    # Most recordings count no operations, and asking first spares them a fit of every counter.
    if not database.has("operations"):
        return None
    rows = _report(database, "roofline")
    return rows if rows["intensity"].null_count < len(rows) else None


def _totals(kernels: pa.Table, utilization: pa.Table, runs: int) -> list[tuple[str, str]]:
    """The figures of the whole run, as far as they are known."""
    totals = []
    span_ns, busy_ns = (pc.sum(utilization[name]).as_py() for name in ("span_ns", "busy_ns"))
    if span_ns:
        several = len(utilization) > 1
        longest = format_duration(pc.max(utilization["span_ns"]).as_py())
        label = "longest span of a device's work" if several else "from first device work to last"
        totals.append((longest, label + f", added up over {runs:,} runs" * (runs > 1)))
        if not utilization["busy_ns"].null_count:
            label = f"busy, over {len(utilization)} devices" if several else "busy"
            totals.append((f"{100 * busy_ns / span_ns:.1f}%", label))
    if (kernel_ns := pc.sum(kernels["total_ns"]).as_py()) is not None:
        totals.append((format_duration(kernel_ns), "in kernels"))
    if calls := pc.sum(kernels["calls"], skip_nulls=False).as_py():
        totals.append((f"{calls:,}", "launch" if calls == 1 else "launches"))
    return totals


def _diagnostics(database: Database) -> tables.Table:
    query = """SELECT severity, message, count, code, coalesce(input, '') AS input FROM internal.diagnostics
        ORDER BY list_position(['error', 'warning'], severity) NULLS LAST, input, code"""
    return tables.table(database.sql(query).to_arrow_table(), {}, None, _SIDE_TABLE_BYTES)


def _source(database: Database, limit: int | None) -> dict[str, Any]:
    """What the page is about, for someone who was sent it."""
    inputs = [part.info for part in database.parts]
    models = database.sql("SELECT name FROM devices WHERE name IS NOT NULL GROUP BY name ORDER BY min(device)")
    targets = database.sql("SELECT DISTINCT device_name FROM internal.target_peaks WHERE device_name IS NOT NULL")
    options = database.filters.as_options() + ([] if limit is None else ["--limit", str(limit)])
    return {
        "inputs": _some([info.input for info in inputs]),
        "models": _some([model for (model,) in models.fetchall()]),
        "targets": _some([model for (model,) in targets.fetchall()]),
        "commands": _some([shlex.join(info.command) for info in inputs if info.command]),
        "filters": tables.clipped(shlex.join(options), 300),
    }


def _some(texts: list[str]) -> str:
    texts = list(dict.fromkeys(texts))
    more = f" and {len(texts) - _MOST_INPUTS:,} more" * (len(texts) > _MOST_INPUTS)
    return ", ".join(tables.clipped(text, 300) for text in texts[:_MOST_INPUTS]) + more


def _asset(path: str) -> Markup:
    text = (files(__package__) / "assets" / path).read_text(encoding="utf-8")
    # A browser's developer tools would ask for the source map.
    return Markup(text.partition("//# sourceMappingURL=")[0])


def _digest(text: str) -> Markup:
    """How a Content-Security-Policy names an inline script or style."""
    return Markup(f"'sha256-{base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()}'")


def _templates() -> jinja2.Environment:
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "ensure_ascii": False, "allow_nan": False}
    templates.filters |= {"digest": _digest, "duration": format_duration, "clipped": tables.clipped}
    templates.filters |= {"count": "{:,}".format, "figure": partial(readable, "gflops")}
    templates.filters["sentence"] = lambda text: f"{text[:1].upper()}{text[1:].removesuffix('.')}."
    templates.globals["most"] = {
        "columns": tables.MOST_COLUMNS,
        "causes": causes.MOST_KERNELS,
        "devices": over_time.MOST_DEVICES,
        "path_rows": steps.MOST_PATH_ROWS,
        "charts": roofline.MOST_CHARTS,
        "points": roofline.MOST_POINTS,
    }
    return templates
