"""The CSV traces and summaries of nvprof and of `nsys stats`. See formats/cuda-csv.md."""

import re
from dataclasses import replace
from itertools import takewhile

from tracekit.model.part_writer import PartWriter
from tracekit.readers.cuda_csv import summaries, traces
from tracekit.readers.places import Facts, Places
from tracekit.readers.source import Source
from tracekit.readers.spans import Spans
from tracekit.readers.text import Header, TextTable, find_header, header_among, key, mentions
from tracekit.readers.text.lines import blocks

_WORDS = ("grdx", "grid x", "grid_x", "corr", "instances", "calls", "operation")
# What the tools print above each report, when several go to one file.
_TITLE = r'"?(?:==\d*=+ .*(?i:result):|Processing \[|Exporting \[| ?\*\* \w)'
# Below this title, nvprof repeats its totals for each NVTX range.
_REPEATS = re.compile(rb"(?i)NVTX result")
_LOG = r'"?(?:==\d*=|SKIPPED: |NOTICE: |No \w[\w ]* were profiled)'
_TITLE_LINES = 12
MAX_REPORTS = 1000


def recognises(source: Source) -> bool:
    return mentions(source, _WORDS) and _header(source) is not None


def read(source: Source, part: PartWriter) -> None:
    part.info.metadata["piece_of_run"] = True
    spans, header = Spans(Places(source, part, _device)), _header(source)
    assert header
    headers = [header, *_later_headers(source, header.first_line)]
    if len(headers) == 1 and not _has_rows(source, header):
        hint = "the tool saw no GPU work, or the file was cut short; profile a run that uses the GPU, or copy it again"
        raise source.error("has the header of a report from nvprof or nsys, and no rows below it", hint)
    for each in headers:
        reader = traces if traces.accepts(_keys(each)) else summaries
        table = TextTable(source, part, each, reader.numbers(each), each.get("name"), until=_TITLE, log_lines=_LOG)
        reader.read(table, spans)


def _has_rows(source: Source, header: Header) -> bool:
    return any(block.text.strip() for block in blocks(source, header.first_line))


def _accepts(keys: set[str]) -> bool:
    return traces.accepts(keys) or summaries.accepts(keys)


def _keys(header: Header) -> set[str]:
    return {key(name) for column in header.columns for name in (column.name, column.label)}


def _header(source: Source) -> Header | None:
    header = find_header(source, _accepts, separators=[",;\t|"])
    if not header or any(column.unit for column in header.columns):
        return header
    # These tools always state the unit apart from the name. This is a plain table, or nvprof's without its units.
    return None if any(name.startswith("end") for name in _keys(header)) else header


def _later_headers(source: Source, first_line: int) -> list[Header]:
    """The header below each further title."""
    found: dict[int, Header] = {}
    for block in blocks(source, first_line):
        for title in re.finditer(f"(?m)^{_TITLE}".encode(), block.text):
            lines = block.text[title.start() : title.start() + (1 << 16)].split(b"\n")[:_TITLE_LINES]
            if _REPEATS.search(lines[0]):
                continue
            below = takewhile(
                lambda line: not re.match(_TITLE, line), (line.decode(errors="replace") for line in lines[1:])
            )
            number = block.line + block.text.count(b"\n", 0, title.start())
            if header := header_among(list(below), _accepts, separators=[",;\t|"]):
                found[number] = replace(header, first_line=header.first_line + number)
            if len(found) > MAX_REPORTS:
                raise source.error(f"holds over {MAX_REPORTS:,} reports", "write each process's to a file of its own")
    return list(found.values())


def _device(label: str) -> Facts:
    named = re.fullmatch(r"(.*?)\s*\(([0-9]{1,9})\)", label)
    return {
        "vendor": "NVIDIA",
        "name": (named[1] if named else label) or None,
        "index": int(named[2]) if named else None,
    }
