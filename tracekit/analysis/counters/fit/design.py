"""The regression that the counters of one grid share: its columns, and what makes a window noisy."""

import numpy as np

from tracekit.analysis.counters.fit.arrays import Floats, Ints
from tracekit.analysis.counters.fit.matrices import Sparse, side_by_side
from tracekit.analysis.counters.fit.mixture import Mixture

# The noise model and the error bars come from a selection of a long run's windows: this many, and so many per term.
_SELECTED_WINDOWS = 8000
_SELECTED_PER_TERM = 200
_MOST_EXCESS_COLUMNS = 500


class Design:
    """The columns are the terms, then pauses, then each concurrent term's excess while others run beside it."""

    def __init__(self, mixture: Mixture, length: Floats, additive: bool) -> None:
        self.mixture, self.length = mixture, length
        self.terms = mixture.weights(additive)
        self.idle_column = self.terms.width
        self.concurrent: Ints = np.arange(0)
        if mixture.divided is not None:
            shared = np.ones(len(self)) @ self.terms.with_values(mixture.divided)
            most = np.argsort(-shared, kind="stable")[:_MOST_EXCESS_COLUMNS]
            self.concurrent = np.sort(most[shared[most] > 0])
        self.selection = self._select()

    def __len__(self) -> int:
        return len(self.terms)

    def _select(self) -> "Selection":
        """Some windows, with all of a rare term's."""
        if len(self) <= 2 * _SELECTED_WINDOWS:
            return Selection(self, np.arange(len(self)), np.ones(len(self)))
        running = self.mixture.running
        chance = np.full(len(self), _SELECTED_WINDOWS / len(self))
        wanted = _SELECTED_PER_TERM / self.mixture.pieces.clip(min=1)
        if (wanted > chance[0]).any():
            rare = np.flatnonzero((wanted > chance[0])[running.columns])
            window = running.starts.searchsorted(rare, "right") - 1
            np.maximum.at(chance, window, wanted[running.columns[rare]].clip(max=1))
        rows = np.flatnonzero(np.random.default_rng(0).random(len(self)) < chance)
        return Selection(self, rows, 1 / chance[rows])


class Selection:
    """The design's matrices for some of its `rows`, each of which stands for `counts` windows."""

    def __init__(self, design: Design, rows: Ints, counts: Floats) -> None:
        self.rows, self.counts = rows, counts
        mixture, running, count = design.mixture, design.mixture.running, len(rows)
        paused = Sparse(np.arange(count + 1), np.zeros(count, np.uint16), mixture.paused[rows].astype(np.float32), 1)
        parts = [design.terms.merged(rows), paused]
        # The time that kernels divided among them.
        self.shared: Floats = np.zeros(count)
        if mixture.divided is not None:
            divided = running.with_values(mixture.divided).merged(rows)
            self.shared = divided @ np.ones(divided.width)
            has_excess = np.isin(divided.columns, design.concurrent)
            columns = (design.concurrent.searchsorted(divided.columns) * has_excess).astype(np.uint16)
            parts.append(Sparse(divided.starts, columns, divided.values * has_excess, len(design.concurrent)))
        self.matrix = side_by_side(parts)
        # Each launch varies on its own, so its piece is squared before a term's are added up.
        self.launch_noise = running.merged(rows, squared=True)
        self.cut_noise = running.with_values(mixture.cut).merged(rows, squared=True)

    def __len__(self) -> int:
        return len(self.rows)
