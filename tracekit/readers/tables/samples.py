"""A plain table's rows as samples."""

import numpy as np
import pyarrow.compute as pc

from tracekit.model import vocabulary
from tracekit.model.part_writer import PartWriter
from tracekit.readers.tables.layout import Layout
from tracekit.readers.tables.places import Places, device_labels
from tracekit.readers.tables.times import read_times
from tracekit.readers.text import Rows


class Samples:
    def __init__(self, layout: Layout, part: PartWriter) -> None:
        self._layout, self._part, self._places = layout, part, Places(part)
        self._counters = dict(layout.counters)
        # Columns with no known unit that have been empty so far. Their first values show whether they are counters.
        self._doubtful = [name for name in self._counters if vocabulary.describe(name).unit is None]

    def write(self, rows: Rows) -> None:
        roles = self._layout.roles
        rows, start, end = read_times(rows, roles, needs_end=True)
        if not rows:
            return
        self._drop_text_columns(rows)
        columns = {
            name: rows[column].reals(column.unit or vocabulary.describe(name).unit)
            for name, column in self._counters.items()
        }
        pid = rows[roles["pid"]].integers() if "pid" in roles else None
        found, which = device_labels(rows, roles)
        device = np.array([self._places.device(*place) for place in found], np.int32)[which]
        vocabulary.write_samples(self._part, start, end, columns, device, pid)

    def _drop_text_columns(self, rows: Rows) -> None:
        for name in list(self._doubtful):
            cells, _ = rows[self._counters[name]].distinct()
            if pc.all(cells.missing()).as_py():
                continue
            self._doubtful.remove(name)
            if cells.numeric().true_count <= cells.missing().false_count / 2:
                del self._counters[name]
                self._part.diagnose("warning", "unread_columns", f"column {name} holds text, so it is not a counter")
        if not self._counters:
            raise self._layout.lacks("name column and no counter with numbers")
