"""The span of the unpenalised columns, which the design projects out of X and y.

The dummies of a large factor are absorbed: projecting on them takes means within levels (the within
transformation of fixed effects), in time and memory that do not grow with the number of levels.
The other columns get a dense basis, orthogonal to the factor (Frisch, Waugh and Lovell).
"""

import numpy as np
from scipy import sparse

from .._solvers.supports import DEPENDENT
from .._typing import Floats, Ints
from .data import Features
from .storage import check_dense_size
from .threads import interruptible

#: With fewer dummies than this, BLAS on a dense basis is as quick as means within levels.
MIN_ABSORBED = 50


class Unpenalized:
    """An orthonormal basis of some columns, centred if there is an intercept, and weighted.

    `root` holds the square roots of the weights, and `squares` the squared norms of all centred
    columns. There is a coordinate for each absorbed level, and then one for each row of `basis`.

    Attributes
    ----------
    n_levels : int
        The levels that are absorbed. With an intercept they cover every row, and so span it too.
    basis : ndarray (k, n)
        The dense part of the basis.
    size : int
        The number of coordinates.
    """

    def __init__(
        self, features: Features, columns: Ints, root: Floats, squares: Floats, has_intercept: bool
    ) -> None:
        self.n_levels = self.size = 0
        self.basis: Floats = np.empty((0, root.size))
        self._scale = inverse_root(squares[columns]) if columns.size else squares[:0]
        self._dummies = self._others = self._scale.nonzero()[0]
        self._to_others = np.empty((0, self._others.size))
        if not self._others.size:
            return
        self._absorb(features, columns, root, has_intercept)
        others, scale = columns[self._others], self._scale[self._others]
        check_dense_size(root.size, others.size)
        block = features.storage.fetch(
            features.rows, others, features.moments[0][others] * has_intercept
        )
        block *= root
        if self.n_levels:
            self._others_on_levels = self._on_levels(block)
            block -= self._from_levels(self._others_on_levels)
        block *= scale[:, None]
        mixing, values, basis = interruptible(np.linalg.svd, block, full_matrices=False)
        kept = values**2 > DEPENDENT
        self.basis, self.size = basis[kept], self.n_levels + int(kept.sum())
        self._to_others = (mixing[:, kept] / values[kept]).T * scale
        if self.n_levels:
            self._null = self._null_space(mixing[:, ~kept].T * scale, has_intercept)

    def coordinates(self, vectors: Floats) -> Floats:
        """Return the coordinates (..., size) of the projections of one or more vectors."""
        dense = vectors @ self.basis.T
        return np.concatenate([self._on_levels(vectors), dense], -1) if self.n_levels else dense

    def expand(self, coordinates: Floats, rows: slice = slice(None)) -> Floats:
        """Return the vectors that have these coordinates, on some of the rows."""
        if not self.n_levels:
            return coordinates @ self.basis[:, rows]
        out = self._from_levels(coordinates, rows)
        if len(self.basis):
            out += coordinates[..., self.n_levels :] @ self.basis[:, rows]
        return out

    def within(self, vectors: Floats) -> Floats:
        """Return `vectors` less their projections on the absorbed factor."""
        return vectors - self._from_levels(self._on_levels(vectors)) if self.n_levels else vectors

    def leverage(self) -> Floats:
        """Return the diagonal of the projector."""
        return (self.basis**2).sum(axis=0) + (self._entries**2 if self.n_levels else 0.0)

    def coefficients(self, coordinates: Floats) -> Floats:
        """Return the coefficients of the columns; if they are collinear, those of least norm."""
        on_levels, dense = np.split(coordinates, [self.n_levels], axis=-1)
        out = self._complete(on_levels, dense @ self._to_others)
        if self.n_levels:
            out -= (out * inverse_root(self._scale**2)) @ self._null.T @ self._null * self._scale
        return out

    def _absorb(self, features: Features, columns: Ints, root: Floats, has_intercept: bool) -> None:
        dummies, codes = _largest_factor(features, columns[self._others])
        if not dummies.size:
            return
        self._dummies, self._others = self._others[dummies], np.delete(self._others, dummies)
        # The rows that no dummy marks are the reference level, which only an intercept can fit.
        is_reference = codes == dummies.size
        self.n_levels = dummies.size + int(has_intercept and is_reference.any())
        marks = root * (codes < self.n_levels)
        self._codes = np.minimum(codes, self.n_levels - 1)
        self._norms = np.sqrt(np.bincount(self._codes, marks**2))
        self._entries = marks / self._norms[self._codes]
        #: The absorbed part of the basis, (levels, n).
        self.levels = sparse.csr_array((self._entries, (self._codes, np.arange(root.size))))

    def _on_levels(self, vectors: Floats) -> Floats:
        return (self.levels @ vectors.T).T

    def _from_levels(self, coordinates: Floats, rows: slice = slice(None)) -> Floats:
        out = coordinates.take(self._codes[rows], axis=-1)
        out *= self._entries[rows]
        return out

    def _complete(self, on_levels: Floats, others: Floats) -> Floats:
        """Return all coefficients, given those of the columns that are not absorbed."""
        out = np.zeros((*others.shape[:-1], self._scale.size))
        out[..., self._others] = others
        if self.n_levels:
            effects = (on_levels - others @ self._others_on_levels) / self._norms
            own, reference = np.split(effects, [self._dummies.size], axis=-1)
            out[..., self._dummies] = own - reference if reference.shape[-1] else own
        return out

    def _null_space(self, spare: Floats, has_intercept: bool) -> Floats:
        """Return an orthonormal basis of the standardised coefficients that change no fit.

        `spare` holds the combinations of the other columns that are constant within levels.
        """
        null = self._complete(np.zeros(self.n_levels), spare)
        if has_intercept and self.n_levels == self._dummies.size:  # the dummies add up to 1
            null = np.vstack([null, np.isin(np.arange(self._scale.size), self._dummies)])
        return np.linalg.qr((null * inverse_root(self._scale**2)).T)[0].T


def inverse_root(squares: Floats) -> Floats:
    """Return 1/√squares, and 0 for 0."""
    return 1.0 / np.sqrt(np.where(squares > 0, squares, np.inf))


def _largest_factor(features: Features, columns: Ints) -> tuple[Ints, Ints]:
    """Find the longest run of 0/1 columns that share no row, if it is worth absorbing.

    Return their positions in `columns`, and for each row which one marks it, or else their number.
    """
    n, none = features.rows.size, np.empty(0, np.intp)
    mean, squares = (moment[columns] for moment in features.moments)
    # Only these can hold nothing but 0 and 1, which spares a sparse copy of the others.
    binary = np.flatnonzero(np.abs(squares / n - mean * (1 - mean)) < 1e-6 * mean)
    if binary.size < MIN_ABSORBED:
        return none, none
    matrix = features.storage.nonzeros(features.rows, columns[binary])
    marked = np.split(matrix.indices, matrix.indptr[1:-1])
    last_mark, start, best = np.full(n, -1), 0, range(0)
    for j, values in enumerate(np.split(matrix.data, matrix.indptr[1:-1])):
        overlap = last_mark[marked[j]].max() if (values == 1).all() else j
        start, last_mark[marked[j]] = max(start, overlap + 1), j
        best = max(best, range(start, j + 1), key=len)
    if len(best) < MIN_ABSORBED:
        return none, none
    codes = np.full(n, len(best))
    for code, j in enumerate(best):
        codes[marked[j]] = code
    return binary[best], codes
