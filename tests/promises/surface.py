"""The public surface, a line per fact. Run as a module, it adds the new facts to surface.txt, and removes none."""

import dataclasses
import inspect
from pathlib import Path

import pyarrow as pa
import typer.main

import tracekit
from tests.support import FIXTURES
from tracekit.analysis.engine import sql_files
from tracekit.api import probe
from tracekit.cli import app
from tracekit.hardware import device_table
from tracekit.hardware.checks.finding import Finding
from tracekit.writers import readings

SNAPSHOT = Path(__file__).with_suffix(".txt")
RECORDING = FIXTURES / "versions/1.tk"
PROTOCOLS = ("__enter__", "__exit__", "__call__", "__fspath__")


def recorded():
    return set(SNAPSHOT.read_text().splitlines())


def current():
    return {*_python(), *_command("tracekit", typer.main.get_command(app)), *_queries(), *_other_tables()}


def _python():
    for name in tracekit.__all__:
        value = getattr(tracekit, name)
        yield from (_class if inspect.isclass(value) else _function)(f"python tracekit.{name}", value)


def _class(name, kind):
    yield f"{name}: class of {kind.__base__.__name__}"
    # Users get the other classes' objects from calls, and never make them.
    if kind in (tracekit.range, tracekit.TracekitError):
        yield from _function(name, kind)
    members = dict(vars(kind("") if kind is tracekit.TracekitError else kind)) | dict(vars(kind))
    if dataclasses.is_dataclass(kind):
        members |= dict.fromkeys(field.name for field in dataclasses.fields(kind))
    for member, value in members.items():
        if member in PROTOCOLS:
            yield f"{name}.{member}: callable"
        elif not member.startswith("_"):
            is_method = inspect.isfunction(value)
            yield from _function(f"{name}.{member}", value) if is_method else [f"{name}.{member}: attribute"]


def _function(name, function):
    yield f"{name}: callable"
    parameters = [each for each in inspect.signature(function).parameters.values() if each.name != "self"]
    for place, each in enumerate(parameters, 1):
        default = "required" if each.default is each.empty else f"default {each.default!r}"
        if each.kind is each.VAR_KEYWORD:
            [keywords] = each.annotation.__args__
            yield from (f"{name}({key}): keyword-only, default None" for key in keywords.__annotations__)
        elif each.kind is each.VAR_POSITIONAL:
            yield f"{name}(*{each.name}): any number, from place {place}"
        elif each.kind is each.KEYWORD_ONLY:
            yield f"{name}({each.name}): keyword-only, {default}"
        else:
            yield f"{name}({each.name}): {each.kind.description}, place {place}, {default}"


def _command(name, command):
    yield f"command {name}"
    arguments = [each for each in command.params if each.param_type_name == "argument"]
    for place, each in enumerate(arguments, 1):
        yield f"command {name} argument {place}: {'several' if each.nargs < 0 else 'one'}, {_default(each)}"
    for each in (each for each in command.params if each not in arguments and "completion" not in each.name):
        takes = "flag" if each.is_flag else "repeated value" if each.multiple else "value"
        for flag in each.opts + each.secondary_opts:
            yield f"command {name} {flag}: {takes}, {_default(each)}"
        yield from (f"command {name} {each.opts[-1]} {choice}" for choice in _choices(command, each))
    for inner_name, inner in getattr(command, "commands", {}).items():
        yield from _command(f"{name} {inner_name}", inner)


def _default(parameter):
    return "required" if parameter.required else f"default {parameter.default!r}"


def _choices(command, option):
    """From the command's own annotation, since Typer's types differ between its versions."""

    def texts(annotation):
        if isinstance(annotation, str):
            return [annotation]
        return [text for inner in getattr(annotation, "__args__", ()) for text in texts(inner)]

    return texts(inspect.signature(command.callback).parameters[option.name].annotation)


def _queries():
    with tracekit.open(RECORDING) as trace:
        for name in sql_files.files("views"):
            yield from _columns(f"view {name}", trace.sql(f"FROM {name} LIMIT 0").schema)
        for name, file in sql_files.files("reports").items():
            splits = {column: about.when for column, about in file.columns.items() if about.when.startswith("by ")}
            by = [when.removeprefix("by ") for when in splits.values()]
            rows = trace.report(name, by=by, target="h100" if name == "projection" else None)
            for field in rows.schema:
                when = f", with --{splits[field.name]}" if field.name in splits else ""
                yield f"report {name}.{field.name}: {_type(field.type)}{when}"


def _other_tables():
    compared = tracekit.diff(RECORDING, RECORDING)
    yield from _columns("table diff", compared.table.schema)
    yield from _columns("table diff --counters", compared.counters.schema)
    yield from _columns("table devices", device_table._SCHEMA)
    for name, schema in (("peaks", probe._PEAKS), ("latency", probe._LATENCY), ("clock", probe._CLOCK)):
        yield from _columns(f"table probe {name}", schema)
    yield from (f"table doctor.{name}: string" for name in Finding._fields)
    yield from (f"table monitor.{name}: column {place}" for place, name in enumerate(readings.COLUMNS, 1))


def _columns(name, schema):
    return (f"{name}.{field.name}: {_type(field.type)}" for field in schema)


def _type(kind):
    return f"list of {kind.value_type}" if pa.types.is_list(kind) else str(kind)


if __name__ == "__main__":
    SNAPSHOT.write_text("".join(f"{line}\n" for line in sorted(recorded() | current())))
