"""scipy's sparse matrices, which are centred implicitly and never made dense."""

from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from .._solvers.design.sparse import add_products, column_moments, column_products, group_products
from .._typing import Floats, Ints
from .storage import BLOCK, Storage, cancels, slices
from .threads import each_piece

# Where more than this share of the values is stored, dense blocks multiply faster.
_FILLED = 0.05
# The multiplications in one call of a kernel: a fraction of a second.
_WORK = 2**26


class Sparse(Storage):
    """A matrix held by columns. Any other format or type of value is converted once, for a fit."""

    def __init__(self, matrix: Any) -> None:
        self.shape, self._given = matrix.shape, matrix
        self.density = matrix.nnz / max(self.shape[0] * self.shape[1], 1)
        self.is_sparse = self.density <= _FILLED

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_given": self._matrix}  # one copy travels to a worker, not two

    @property
    def values(self) -> Any:
        return self._given

    def moments(self, rows: Ints, weights: Floats) -> tuple[Floats, Floats]:
        mass, out = self._spread(rows, weights), np.empty((2, self.shape[1]))
        self._sweep(column_moments, mass, weights.sum(), rows.size, out)
        return out[0], out[1]

    def correlate(self, vectors: Floats) -> Floats:
        out = np.empty((len(vectors), self.shape[1]))
        for part in slices(len(vectors), 8):
            # Eight vectors side by side fill one cache line per row.
            some = vectors[part]
            packed = np.zeros((self.shape[0], 8 if len(some) > 1 else 1))
            packed[:, : len(some)] = some.T
            self._sweep(column_products, packed, out[part])
        return out

    def product(self, coef: Floats) -> Floats:
        # Some versions of scipy return a scalar for a COO matrix of one row.
        return np.array(self._given @ coef, np.float64, copy=None, ndmin=1)

    def fetch(self, rows: Ints, columns: Ints, centre: Floats) -> Floats:
        out = self.part(rows, columns).T.toarray()
        out -= centre[:, None]
        return out

    def multiply(self, rows: Ints, columns: Ints, centre: Floats, coefs: Floats) -> Floats:
        is_whole = (rows.size, columns.size) == self.shape and (np.diff(columns) == 1).all()
        part = self._matrix if is_whole else self.part(rows, columns)
        out = np.empty((len(coefs), rows.size))
        for some in slices(len(coefs), max(8 * _WORK // max(part.nnz, 8 * rows.size, 1), 1)):
            out[some] = (part @ coefs[some].T).T
        out -= (coefs @ centre)[:, None]
        return out

    def gram(
        self, rows: Ints, weights: Floats | None, centre: Floats, left: Ints, right: Ints | None
    ) -> Floats:
        other, mass = left if right is None else right, self._spread(rows, weights)
        first, second = self._matrix[:, left], self._matrix[:, other]
        total, dense = mass.sum(), super().gram
        if first.nnz * second.nnz > (_FILLED * self.shape[0]) ** 2 * left.size * other.size:
            return dense(rows, weights, centre, left, right)
        out = np.outer(-total * centre[left], centre[other])
        _add_products(first, mass, second.tocsr(), out)
        # Centring after the product cancels digits of a column that is mostly filled.
        if (lost := _cancelled(first, mass, centre[left])).any():
            out[lost] = dense(rows, weights, centre, left[lost], other)
        if right is None:
            out[:, lost] = out[lost].T
        elif (lost := _cancelled(second, mass, centre[other])).any():
            out[:, lost] = dense(rows, weights, centre, left, other[lost])
        return out

    def group_grams(
        self, rows: Ints, weights: Floats | None, centre: Floats, groups: Ints
    ) -> Floats:
        if not self.is_sparse:
            return super().group_grams(rows, weights, centre, groups)
        (count, size), matrix, mass = groups.shape, self._matrix, self._spread(rows, weights)
        groups, out = np.ascontiguousarray(groups), np.empty((count, size, size))

        def multiply(some: slice) -> None:
            group_products(*_arrays(matrix), mass, groups[some], out[some])

        step = _WORK // (size**2 * (1 + matrix.nnz // self.shape[1]))
        list(each_piece(multiply, list(slices(count, max(step, 1)))))
        total, means = mass.sum(), centre[groups]
        lost = cancels(out.diagonal(0, 1, 2), total, means).any(axis=1)
        out -= total * means[:, :, None] * means[:, None, :]
        out[lost] = super().group_grams(rows, weights, centre, groups[lost])
        return out

    def row_gram(self, rows: Ints, columns: Ints, centre: Floats, factors: Floats) -> Floats:
        part = self.part(rows, columns)
        filled = np.diff(part.indptr) > max(_FILLED * rows.size, 1)
        out = super().row_gram(rows, columns[filled], centre[filled], factors[filled])
        mass, centre = np.where(filled, 0.0, factors**2), np.where(filled, 0.0, centre)
        # The rows of X are the columns of its transpose.
        _add_products(part.tocsr().T, mass, part.T, out)
        shifts = part @ (mass * centre) - mass @ centre**2 / 2
        out -= shifts
        out -= shifts[:, None]
        return out

    def nonzeros(self, rows: Ints, columns: Ints) -> sparse.csc_array:
        part = self.part(rows, columns)
        part.eliminate_zeros()
        return part

    def project(self, rows: Ints, columns: Ints, centre: Floats, vectors: Any) -> Floats:
        part = self.part(rows, columns)
        out = (part.T @ vectors.T).toarray()
        out -= np.outer(centre, vectors.sum(axis=1))
        # Centring after the product cancels digits of a column that is mostly filled.
        filled = np.flatnonzero(np.diff(part.indptr) > rows.size / 2)
        out[filled] = super().project(rows, columns[filled], centre[filled], vectors)
        return out

    def row_squares(self, rows: Ints, columns: Ints, centre: Floats, factors: Floats) -> Floats:
        # Centring after squaring cancels the digits of a column whose mean is far from 0.
        far = np.abs(centre * factors) > 1e3
        out = super().row_squares(rows, columns[far], centre[far], factors[far])
        part, mass = self.part(rows, columns), np.where(far, 0.0, factors**2)
        return out + part.power(2) @ mass - 2 * (part @ (mass * centre)) + mass @ centre**2

    def suspect_columns(self) -> Ints:
        is_finite = np.isfinite(self._given.data).all()
        return np.empty(0, np.intp) if is_finite else super().suspect_columns()

    def part(self, rows: Ints, columns: Ints) -> Any:
        """Return a copy of some rows and columns, held by columns."""
        part = self._matrix[:, columns]
        return part if rows.size == self.shape[0] else part[rows]

    @cached_property
    def _matrix(self) -> Any:
        matrix = sparse.csc_array(self._given, dtype=np.float64)
        if not matrix.has_canonical_format:
            matrix = matrix.copy()
            matrix.sum_duplicates()
        return matrix

    def _spread(self, rows: Ints, weights: Floats | None) -> Floats:
        """Return a weight for every row: 0 for those that are not in use."""
        mass = np.zeros(self.shape[0])
        mass[rows] = 1.0 if weights is None else weights
        return mass

    def _sweep(self, kernel: Callable[..., None], *arguments: Any) -> None:
        """Run a kernel on all columns, a range at a time."""
        arrays, p = _arrays(self._matrix), self.shape[1]
        cuts = np.searchsorted(arrays[2], np.arange(BLOCK, self._matrix.nnz, BLOCK)).tolist()
        ranges = list(zip([0, *cuts], [*cuts, p], strict=True))
        list(each_piece(lambda ends: kernel(*arrays, *ends, *arguments), ranges))


def _arrays(matrix: Any) -> tuple[Any, Any, Any]:
    """Return read-only views, as a worker's arrays are, so that kernels compile for one kind."""
    views = matrix.data.view(), matrix.indices.view(), matrix.indptr.view()
    for view in views:
        view.flags.writeable = False
    return views


def _add_products(by_column: Any, mass: Floats, by_row: Any, out: Floats) -> None:
    """Add ``by_column.T @ diag(mass) @ by_row`` to `out`."""
    work = by_column.nnz * (1 + by_row.nnz // max(len(mass), 1))
    values, rows, starts = _arrays(by_column)

    def multiply(some: slice) -> None:
        add_products(values, rows, starts[some.start :], mass, *_arrays(by_row), out[some])

    list(each_piece(multiply, list(slices(len(out), 1 + len(out) * _WORK // (1 + work)))))


def _cancelled(part: Any, mass: Floats, centre: Floats) -> Any:
    return cancels(mass @ part.power(2), mass.sum(), centre)
