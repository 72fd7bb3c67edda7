"""Gives the rows of the tables on the critical path."""

from collections.abc import Iterator, Mapping
from functools import cached_property

import numpy as np

from tracekit.analysis.selection.dataset import Dataset
from tracekit.analysis.steps.path.graph import Graph
from tracekit.analysis.steps.path.prediction import has_name, saved_per_step_ns
from tracekit.analysis.steps.path.tracing import path_times, work_times
from tracekit.analysis.steps.path.window import Window, load_window

_WINDOWS = """
    SELECT run, device, list(start_ns ORDER BY start_ns), list(end_ns ORDER BY start_ns)
    FROM {} GROUP BY run, device ORDER BY run"""


class Paths:
    """The graphs of the runs that have steps, or of those that have none."""

    def __init__(self, dataset: Dataset, of_steps: bool) -> None:
        self._dataset, self._of_steps = dataset, of_steps

    def times(self) -> Iterator[tuple[int, str, str, float, float | None]]:
        for run, window, graph in self._graphs:
            on_path, in_all, steps = path_times(window, graph), work_times(window), len(window.starts)
            for key in sorted(on_path.keys() | in_all.keys()):
                yield run, *key, on_path[key] / steps, min(on_path[key] / in_all[key], 1) if key in in_all else None

    def savings(self, faster: Mapping[str, float]) -> Iterator[tuple[int, float]]:
        return ((run, saved_per_step_ns(window, graph, faster)) for run, window, graph in self._graphs)

    def lacks(self, wanted: str) -> list[bool]:
        """For each run, whether nothing in it has this name."""
        return [not has_name(window, wanted) for _, window, _ in self._graphs]

    @cached_property
    def _graphs(self) -> list[tuple[int, Window, Graph]]:
        source = "internal.step_windows" if self._of_steps else "internal.path_windows WHERE NOT is_step"
        windows = [
            (run, load_window(self._dataset, run, device, np.array(starts), np.array(ends)))
            for run, device, starts, ends in self._dataset.rows(_WINDOWS.format(source))
        ]
        return [(run, window, Graph(window)) for run, window in windows if window.device in window.work["device"]]
