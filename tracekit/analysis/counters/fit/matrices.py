"""The little linear algebra that NumPy lacks. Importing SciPy for it would take longer than most fits."""

import ctypes
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import accumulate

import numpy as np
from numpy.typing import NDArray

from tracekit.analysis.counters.fit import native
from tracekit.analysis.counters.fit.arrays import Floats, Ints

# From this share of entries on, the processor's vector units make up for multiplying zeros.
_DENSE_FROM = 0.15
_SMALLEST_BLOCK = 32


@dataclass(frozen=True)
class Sparse:
    """Row r has the entries from `starts[r]` to `starts[r + 1]`. Those of one column add up."""

    starts: NDArray[np.int64]
    columns: NDArray[np.uint16]
    values: NDArray[np.float32]
    width: int

    # This makes NumPy leave `vector @ matrix` to us.
    __array_ufunc__ = None

    def __len__(self) -> int:
        return len(self.starts) - 1

    def __matmul__(self, vector: Floats) -> Floats:
        assert len(vector) == self.width
        result = np.zeros(len(self))
        native.call("tk_sparse_product", self._native, np.ascontiguousarray(vector, float), result)
        return result

    def __rmatmul__(self, vector: NDArray[np.floating | np.bool_]) -> Floats:
        assert len(vector) == len(self)
        result = np.zeros(self.width)
        native.call("tk_sparse_transposed_product", self._native, np.ascontiguousarray(vector, float), result)
        return result

    def with_values(self, values: Floats) -> "Sparse":
        return replace(self, values=values.astype(np.float32, copy=False))

    def merged(self, rows: Ints, squared: bool = False) -> "Sparse":
        """These rows, with one entry for each place that is not 0: the sum of its values, or of their squares."""
        room = (self.starts[rows + 1] - self.starts[rows]).clip(max=self.width).sum()
        starts, columns, sums = np.empty(len(rows) + 1, np.int64), np.empty(room, np.uint16), np.empty(room)
        chosen, scratch = np.ascontiguousarray(rows, np.int64), np.full(self.width, -1, np.int64)
        native.call("tk_sparse_merge", self._native, len(rows), chosen, squared, scratch, starts, columns, sums)
        return Sparse(starts, columns[: starts[-1]], sums[: starts[-1]].astype(np.float32), self.width)

    def toarray(self) -> Floats:
        result = np.zeros((len(self), self.width))
        native.call("tk_sparse_to_dense", self._native, self.width, result)
        return result

    def gram(self, weights: Floats) -> Floats:
        """The transpose, times the rows' weights, times the matrix."""
        assert len(weights) == len(self)
        if self._dense is not None:
            scaled = self._dense * np.sqrt(weights)[:, None]
            return np.asarray(scaled.T @ scaled)
        half = np.zeros((self.width, self.width))
        native.call("tk_sparse_half_gram", self._native, np.ascontiguousarray(weights, float), self.width, half)
        return half + half.T

    @cached_property
    def _dense(self) -> Floats | None:
        return self.toarray() if len(self.values) > _DENSE_FROM * len(self) * self.width else None

    @cached_property
    def _native(self) -> ctypes.Structure:
        return native.structure(len(self), self.starts, self.columns, self.values)


def side_by_side(matrices: Sequence[Sparse]) -> Sparse:
    """One matrix with the columns of all."""
    *edges, width = accumulate((matrix.width for matrix in matrices), initial=0)
    rows = np.concatenate([np.repeat(np.arange(len(matrix)), np.diff(matrix.starts)) for matrix in matrices])
    order = rows.argsort(kind="stable")
    columns = np.concatenate([matrix.columns + np.uint16(edge) for matrix, edge in zip(matrices, edges, strict=True)])
    values = np.concatenate([matrix.values for matrix in matrices])
    return Sparse(np.sum([matrix.starts for matrix in matrices], 0), columns[order], values[order], width)


def inverse(symmetric: Floats) -> Floats:
    """The inverse of a positive definite matrix."""
    factor = np.zeros(symmetric.shape)
    _invert_cholesky(symmetric, factor)
    return np.asarray(factor.T @ factor)


def _invert_cholesky(symmetric: Floats, out: Floats) -> None:
    """The inverse of the lower Cholesky factor. By halves, nearly all the work is in fast matrix products."""
    if len(symmetric) <= _SMALLEST_BLOCK:
        out[:] = np.linalg.inv(np.linalg.cholesky(symmetric).T).T
        return
    top, bottom = slice(len(symmetric) // 2), slice(len(symmetric) // 2, None)
    _invert_cholesky(symmetric[top, top], out[top, top])
    corner = symmetric[bottom, top] @ out[top, top].T
    _invert_cholesky(symmetric[bottom, bottom] - corner @ corner.T, out[bottom, bottom])
    out[bottom, top] = -out[bottom, bottom] @ (corner @ out[top, top])


def conjugate_gradients(
    product: Callable[[Floats], Floats],
    targets: Floats,
    rough_inverses: Sequence[Floats],
    tolerance: float,
    most_steps: int,
) -> Floats:
    """Solves a system for each row of `targets`, until the `product` misses it by under `tolerance` of its length."""
    results, missing = np.zeros(targets.shape), targets.copy()
    directions, sizes = np.zeros(targets.shape), np.ones(len(targets))
    for _ in range(most_steps):
        unsolved = np.flatnonzero(np.linalg.norm(missing, axis=1) > tolerance * np.linalg.norm(targets, axis=1))
        if not len(unsolved):
            break
        for row in unsolved.tolist():
            guess = rough_inverses[row] @ missing[row]
            size = missing[row] @ guess
            directions[row], sizes[row] = guess + size / sizes[row] * directions[row], size
        changes = product(directions)[unsolved]
        strides = (sizes[unsolved] / np.vecdot(directions[unsolved], changes))[:, None]
        results[unsolved] += strides * directions[unsolved]
        missing[unsolved] -= strides * changes
    return results
