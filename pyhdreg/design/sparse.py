"""scipy's sparse matrices, which are centred implicitly and never made dense."""

from typing import Any

import numpy as np
from scipy import sparse

from .._solvers.jit import Floats, Ints
from .._solvers.sparse import column_moments, column_products
from .storage import Storage, blocks


class Sparse(Storage):
    """A matrix held by columns. Any other format or type of value is converted once."""

    def __init__(self, matrix: Any) -> None:
        self.shape = matrix.shape
        self._matrix = sparse.csc_array(matrix, dtype=np.float64)
        if not self._matrix.has_canonical_format:
            self._matrix = self._matrix.copy()
            self._matrix.sum_duplicates()

    def moments(self, rows: Ints, weights: Floats) -> tuple[Floats, Floats]:
        matrix, out = self._matrix, np.empty((2, self.shape[1]))
        spread = np.zeros(self.shape[0])
        spread[rows] = weights
        column_moments(matrix.data, matrix.indices, matrix.indptr, spread, rows.size, out)
        return out[0], out[1]

    def correlate(self, vectors: Floats) -> Floats:
        matrix, out = self._matrix, np.empty((len(vectors), self.shape[1]))
        for start in range(0, len(vectors), 8):
            # Eight vectors side by side fill one cache line per row.
            some, packed = vectors[start : start + 8], np.zeros((self.shape[0], 8))
            packed[:, : len(some)] = some.T
            column_products(matrix.data, matrix.indices, matrix.indptr, packed, out[start:][:8])
        return out

    def fetch(self, rows: Ints, columns: Ints, centre: Floats) -> Floats:
        out = self._part(rows, columns).T.toarray()
        out -= centre[:, None]
        return out

    def multiply(self, rows: Ints, columns: Ints, centre: Floats, coefs: Floats) -> Floats:
        return (self._part(rows, columns) @ coefs.T).T - (coefs @ centre)[:, None]

    def gram(
        self, rows: Ints, weights: Floats | None, centre: Floats, left: Ints, right: Ints | None
    ) -> Floats:
        other = left if right is None else right
        mass = np.ones(rows.size) if weights is None else weights
        first, second = self._part(rows, left), self._part(rows, other)
        # Centring after the product would cancel digits of a column that is mostly filled, and
        # well before that, dense blocks are faster.
        if any(_is_filled(part, mass) for part in (first, second)):
            return super().gram(rows, weights, centre, left, right)
        out = (first.T @ second.multiply(mass[:, None])).toarray(order="C")
        sums, other_sums = mass @ first - mass.sum() * centre[left], mass @ second
        for part in blocks(left.size, other.size):
            out[part] -= centre[left[part], None] * other_sums + sums[part, None] * centre[other]
        return out

    def _part(self, rows: Ints, columns: Ints) -> Any:
        part = self._matrix[:, columns]
        return part if rows.size == self.shape[0] else part[rows]


def _is_filled(part: Any, mass: Floats) -> bool:
    shares = mass @ part.astype(bool) / mass.sum()
    return bool(shares.size and (shares.max() > 0.9 or shares.mean() > 0.05))
