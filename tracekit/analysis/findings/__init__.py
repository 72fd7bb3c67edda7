"""What `summary` and `causes` tell. A file in summary/ or causes/ is a rule that yields numbers, and its sentences."""

from functools import partial

from tracekit.analysis.engine import sql_files
from tracekit.analysis.engine.connection import Engine
from tracekit.analysis.engine.sentences import sentence
from tracekit.analysis.engine.sql_files import SqlFile
from tracekit.analysis.engine.sql_text import literal

_OPTIONAL_COLUMNS = "SELECT NULL AS name, NULL AS weight_ns, NULL AS is_kept, NULL AS recurs WHERE false"


def define(engine: Engine) -> None:
    engine.load("findings")
    engine.definitions["internal.summary_findings"] = partial(_summary_findings, engine)
    engine.definitions["internal.matching_causes"] = _matching_causes


def _summary_findings(engine: Engine) -> str:
    """One query, so that what the findings share is computed once."""
    files = sql_files.files("findings/summary").values()
    possible = (file for file in files if "Only with" not in file.fields or engine.has(file.fields["Only with"]))
    findings = " UNION ALL BY NAME ".join([_OPTIONAL_COLUMNS, *map(_finding, possible)])
    return f"{sql_files.read('findings', 'summary_facts').query} FROM ({findings}), whole"


def _finding(file: SqlFile) -> str:
    """Sentences may use the rule's columns, those of `whole`, and `cost`: the finding's time in words."""
    sentences = ", ".join(
        f"{sentence(file.fields[name])} AS {name.lower()}" for name in ("Evidence", "Advice", "Command")
    )
    return f"""
        SELECT {literal(file.fields["Finding"])} AS finding, {"Outside" in file.fields} AS is_outside,
            COLUMNS(lambda c: c IN ('name', 'time_ns', 'weight_ns', 'is_kept', 'recurs')), {sentences}
        FROM (SELECT *, internal.format_cost(time_ns, whole_ns, shared_step_ns) AS cost FROM ({file.query}), whole)"""


def _matching_causes() -> str:
    rules = " UNION ALL ".join(_cause(name, file) for name, file in sql_files.files("findings/causes").items())
    return f"WITH facts AS (FROM internal.cause_facts) {rules}"


def _cause(name: str, file: SqlFile) -> str:
    waits = file.fields.get("Waits", "").replace(",", " ").split()
    return f"""
        SELECT key, calls, total_ns, is_blind,
            {literal(name)} AS cause, {literal(file.fields.get("Rank", "cause"))} AS rank,
            gain, coalesce(gain, if(knows_limits, headroom, 1)) AS most_gain, {literal(waits)}::VARCHAR[] AS waits,
            {sentence(file.fields["Evidence"])} AS evidence, {sentence(file.fields["Advice"])} AS advice
        FROM ({file.query})"""
