"""Splits a block of lines into cells."""

import csv
import io
import re
from contextlib import suppress
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
from numpy.typing import NDArray

from tracekit.errors import TracekitError
from tracekit.readers.text.header import Column, Header
from tracekit.readers.text.lines import Block

# Short rows are padded to the header's width. Real blocks have fewer cells than bytes.
_MAX_CELLS = 1 << 25


class Split(NamedTuple):
    columns: list[pa.Array]
    lines: NDArray[np.int64]  # where each row starts
    widths: NDArray[np.int64]  # how many cells it has, without empty ones past the header's


class SplitError(TracekitError):
    """Its message starts with the line."""


def _unclosed_quote(line: int) -> SplitError:
    message = f"line {line}: a quote is not closed, or a cell has over {csv.field_size_limit():,} characters"
    return SplitError(message, 'put the cell in quotes, and write a quote inside it as ""')


def split(block: Block, header: Header, name: Column | None) -> Split:
    """Text for every column of every row. Separators inside brackets in the `name` column need no quotes."""
    if regular := _regular(block, header):
        return regular
    if name and header.separator != " ":
        block = block._replace(text=_quote_names(block.text, header, name))
    return _regular(block, header) or _irregular(block, header)


def _regular(block: Block, header: Header) -> Split | None:
    """The fast way, for a row on each line, as wide as the header, with no padding before its quotes."""
    if header.separator == " " or (b'"' in block.text and b' "' in block.text):
        return None
    if block.lines * len(header.columns) > _MAX_CELLS:
        return None
    names = [str(column.index) for column in header.columns]
    with suppress(pa.ArrowInvalid):
        table = pyarrow.csv.read_csv(
            pa.BufferReader(block.text),
            pyarrow.csv.ReadOptions(column_names=names, block_size=len(block.text) + 1, use_threads=False),
            pyarrow.csv.ParseOptions(delimiter=header.separator, ignore_empty_lines=False),
            pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string()), check_utf8=False),
        )
        if len(table) == block.lines:
            columns = [column.chunk(0) for column in table.combine_chunks().columns]
            return Split(columns, np.arange(block.lines) + block.line, np.full(block.lines, len(names)))
    return None


def _quote_names(text: bytes, header: Header, name: Column) -> bytes:
    separator = re.escape(header.separator)
    cell, anything = rf'[^{separator}"\n]*', r'[^"\n]*'
    before, after = f"{cell}{separator}" * name.index, f"{separator}{cell}" * (len(header.columns) - name.index - 1)
    bracketed = rf"{cell}[<(\[{{]{cell}{separator}{anything}[>)\]}}]{cell}"
    with suppress(pa.ArrowInvalid):  # the pattern for thousands of columns is too large
        pattern = f"(?m)^({before})({bracketed})({after})$"
        return bytes(pc.replace_substring_regex(pa.scalar(text), pattern, r'\1"\2"\3').as_py())
    return text


def _irregular(block: Block, header: Header) -> Split:
    reader = csv.reader(io.StringIO(block.text.decode()), delimiter=header.separator, skipinitialspace=True)
    try:
        rows = pa.array(list(reader), pa.list_(pa.string()))
    except csv.Error as error:
        opening = block.text.rfind(b'"', 0, len(b"\n".join(block.text.split(b"\n")[: reader.line_num])))
        raise _unclosed_quote(block.line + block.text.count(b"\n", 0, max(opening, 0))) from error
    cells, offsets = rows.values, rows.offsets.to_numpy().astype(np.int64)
    starts, widths, width = offsets[:-1], np.diff(offsets), len(header.columns)

    breaks = pc.count_substring(cells, "\n").to_numpy()
    lines = block.line + np.arange(len(rows)) + np.concatenate([[0], breaks.cumsum()])[starts]
    row_of_cell = np.repeat(np.arange(len(rows)), widths)
    # A cell that holds a line break and a row's worth of separators has swallowed the rows below it.
    swallowed = (breaks > 0) & (pc.count_substring(cells, header.separator).to_numpy() >= width - 1)
    if swallowed.any():
        raise _unclosed_quote(int(lines[row_of_cell[swallowed.argmax()]]))

    place = np.arange(len(cells)) - starts[row_of_cell]
    surplus = (place >= width) & (pc.binary_length(pc.utf8_trim_whitespace(cells)).to_numpy() > 0)
    too_wide = np.bincount(row_of_cell[surplus], minlength=len(rows)) > 0
    # Empty lines are left out here, so that they cost nothing per column.
    kept = widths > 0
    if kept.sum() * width > _MAX_CELLS:
        message = f"line {block.line}: the rows from here on have far fewer cells than the header's {width:,}"
        raise SplitError(message, "check that they belong to this table and use its separator")
    starts, widths = starts[kept], np.where(too_wide, widths, widths.clip(max=width))[kept]
    columns = [cells.take(pa.array(starts + index, mask=widths <= index)).fill_null("") for index in range(width)]
    return Split(columns, lines[kept], widths)
