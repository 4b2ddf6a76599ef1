"""The design that solvers see, standardised implicitly."""

import copy
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from typing import Any, Literal

import numpy as np
from scipy import sparse

from .._solvers.supports import DEPENDENT
from .._typing import Floats, Ints
from .data import Features
from .dense import submatrix
from .folds import products_by_difference
from .schema import Schema
from .sparse import Sparse
from .storage import MAX_DENSE, Job, Storage, blocks, check_dense_size
from .threads import matmul
from .unpenalized import Unpenalized, inverse_root

#: A spread below this share of a variable's size is rounding noise.
ROUNDING = 8 * np.finfo(np.float64).eps

# A Gram matrix of more multiplications than this is kept, since the next often overlaps it.
_DEAR_GRAM = 2**29


class Design:
    """Columns that are weighted, freed of the intercept and unpenalised columns, and of unit norm.

    Rows are multiplied by the square roots of their weights, so solvers can ignore weights.
    Columns that have nothing left (constant or unpenalised ones, say) are exactly zero.

    Attributes
    ----------
    n, p : int
        The numbers of rows in use and of columns.
    n_free : int
        The rank of the intercept and the unpenalised columns.
    live : ndarray of int
        The columns that are not zero.
    scale : ndarray (p,)
        Multiplies a coefficient of this design into one in the caller's units.
    unit : ndarray (p,)
        Multiplies it into the one that penalties act on: that of the column scaled to unit
        variance, or with ``standardize=False`` the caller's. It is positive for every column.
    """

    # Some sorted columns, and their Gram matrix.
    _kept: tuple[Ints, Floats] = np.empty(0, np.intp), np.empty((0, 0))

    def __init__(
        self, features: Features, fit_intercept: bool, standardize: bool, unpenalized: Ints
    ) -> None:
        mean, squares = features.moments
        self.features = features.borrowed()
        self.fit_intercept, self.unpenalized = fit_intercept, unpenalized
        self.n, self.p = features.rows.size, features.storage.shape[1]
        weights = features.weights
        self.sqrt_weights = np.ones(self.n) if weights is None else np.sqrt(weights)

        if fit_intercept:
            self.centre = mean
            squares = np.where(squares > self.n * (ROUNDING * mean) ** 2, squares, 0.0)
        else:
            self.centre, squares = np.zeros(self.p), squares + self.n * mean**2

        self._free = free = Unpenalized(
            features, unpenalized, self.sqrt_weights, squares, fit_intercept
        )
        self._squares = squares
        left = self._remove_unpenalized() if unpenalized.size else squares
        # Absorbed levels span the intercept, which is not counted twice.
        self._has_own_intercept = bool(fit_intercept and not free.n_levels)
        self.n_free = self._has_own_intercept + free.size
        self.live = left.nonzero()[0]
        self.scale = inverse_root(left)
        spreads = np.sqrt(squares / self.n) if standardize else 1.0
        self.unit = np.where(left > 0, self.scale * spreads, 1.0)

    @classmethod
    def of(
        cls,
        features: Features,
        fit_intercept: bool = True,
        standardize: bool = True,
        unpenalized: Ints | None = None,
    ) -> "Design":
        """Return the design for these options, built once for all methods and responses."""
        free = np.empty(0, np.intp) if unpenalized is None else unpenalized
        fit_intercept = fit_intercept or features.is_centred
        key = ("design", bool(fit_intercept), bool(standardize), free.tobytes())
        if key not in features.cache:
            features.cache[key] = cls(features, fit_intercept, standardize, free)
        return features.cache[key]

    @property
    def max_rank(self) -> int:
        """A bound on the rank of the columns."""
        return max(min(self.n - self.n_free, self.live.size), 0)

    @property
    def prefers_gram(self) -> bool:
        """Whether the whole Gram matrix costs less than working sets and passes would."""
        return self.p <= min(self.n, 2000) or self.n * self.p**2 <= 2e7

    @property
    def has_whole_gram(self) -> bool:
        """Whether `whole_gram` has been computed."""
        return "whole_gram" in vars(self)

    @cached_property
    def whole_gram(self) -> Floats:
        """The inner products of all columns, (p, p). Do not write to it."""
        is_plain = self.fit_intercept and not self.unpenalized.size
        if is_plain and (products := products_by_difference(self.features)) is not None:
            return self._scaled(products, slice(None), slice(None))
        if 2 * self._kept[0].size > self.p:
            self._kept = self._extended_gram(np.arange(self.p))
            return self._kept[1]
        if not self._free.n_levels:
            return self._gram(np.arange(self.p), None)
        out = np.zeros((self.p, self.p))  # the absorbed dummies may be most of the columns
        out[np.ix_(self.live, self.live)] = self._gram(self.live, None)
        return out

    @cached_property
    def row_gram(self) -> Floats:
        """The inner products of the rows (n, n), with each column divided by its `unit`.

        It takes one pass. Do not write to it.
        """
        features, columns = self.features, self.live
        # Projecting afterwards would cancel the digits of columns close to the unpenalised ones.
        close = np.flatnonzero(self._nearly_collinear) if self._free.size else columns[:0]
        columns = np.setdiff1d(columns, close, assume_unique=True)
        factors = self.scale[columns] / self.unit[columns]
        out = features.storage.row_gram(features.rows, columns, self.centre[columns], factors)
        self._finish(self._finish(out).T)
        for part in blocks(close.size, self.n, least=256):
            block = self.columns(close[part]) / self.unit[close[part], None]
            out += matmul(block.T, block)
        return out

    def column_blocks(self, columns: Ints) -> Iterator[tuple[slice, Floats]]:
        """Yield what the method `columns` returns, a block of rows at a time, with its slice."""
        parts = list(blocks(self.n, 8 * columns.size, least=max(columns.size, 256)))
        for part, block in zip(parts, self._remainders(columns, parts), strict=True):
            yield part, np.multiply(block, self.scale[columns, None], order="C")

    def row_blocks(self, columns: Ints, coefs: Floats) -> Iterator[tuple[slice, Floats]]:
        """Yield ``multiply(columns, coefs)`` a block of rows at a time, each with its slice."""
        features, coefs = self.features, coefs * self.scale[columns]
        free = self._free_part(columns, coefs)
        # Callers turn a block into several arrays with a row for each of about 100 candidates.
        for part in blocks(self.n, 4 * max(*coefs.shape, 128), least=256):
            rows = features.rows[part]
            block = features.storage.multiply(rows, columns, self.centre[columns], coefs)
            block *= self.sqrt_weights[part]
            if self._free.size:
                block -= self._free.expand(free, part)
            yield part, block

    def gram(self, left: Ints, right: Ints | None = None) -> Floats:
        """Return the inner products of two sets of columns, or of `left` with itself."""
        if self.has_whole_gram:
            return submatrix(self.whole_gram, left, right)
        columns = left if right is None else right
        is_dear = self.n * columns.size**2 > _DEAR_GRAM and self._can_keep(columns.size)
        if not is_dear or not np.isin(left, columns).all():
            return self._gram(left, right)
        kept, products = self._kept = self._extended_gram(np.unique(columns))
        return submatrix(products, kept.searchsorted(left), kept.searchsorted(columns))

    def group_grams(self, groups: Ints) -> Floats:
        """Return the Gram matrix of each row of `groups` (count, size), a set of live columns.

        They are those of the columns before the unpenalised ones were taken out of them.
        """
        features, scale = self.features, self.scale[groups]
        if groups.shape[1] == 1:
            squares = self._squares[groups] * scale**2 if self._free.size else np.ones(groups.shape)
            return squares[:, :, None]
        if self.has_whole_gram and not self._free.size:
            return self.whole_gram[groups[:, :, None], groups[:, None, :]]
        out = features.storage.group_grams(features.rows, features.weights, self.centre, groups)
        return out * scale[:, :, None] * scale[:, None, :]

    def map_pairs(self, function: Callable[..., Any], tasks: Sequence[Any]) -> Iterator[Any]:
        """Yield ``function(design, left, right, *rest)`` for each task, where the data lies.

        A task is two sets of columns and any other arguments. On a cluster, the function gets a
        design that has only those columns, with their positions in it.
        """
        storage = self.features.storage
        width = max((left.size + right.size for left, right, *_ in tasks), default=0)
        if not storage.is_remote or storage.shape[0] * width > MAX_DENSE:
            return (function(self, *task) for task in tasks)
        return storage.run(self._job(function, *task) for task in tasks)

    def correlate(self, vectors: Floats) -> Floats:
        """Return the inner products (m, p) of all columns with `vectors` (m, n), in one pass."""
        out = self._raw_correlate(self._free.within(vectors))
        if len(self._free.basis):
            out -= (vectors @ self._free.basis.T) @ self._dense_loadings
        out *= self.scale
        return out

    def columns(self, columns: Ints, order: Literal["C", "F", "K"] = "C") -> Floats:
        """Return some columns, as the rows of a new array. The order "K" is the quickest."""
        check_dense_size(self.n, columns.size)
        block = self._finish(self._raw_columns(columns))
        block *= self.scale[columns, None]
        return np.asarray(block, order=order)

    def sparse_columns(self, columns: Ints) -> tuple[sparse.csr_array, Floats]:
        """Return `columns` of sparse data as rows S and loadings L: their Gram is SSᵀ − LLᵀ.

        L is the part of S in an orthonormal basis of the intercept and the unpenalised columns.
        """
        storage = self.features.storage
        assert isinstance(storage, Sparse)
        free, intercept = self._free, self.sqrt_weights / np.sqrt(self.n)
        basis = np.vstack([intercept, free.basis]) if self._has_own_intercept else free.basis

        def loadings(rows: Any) -> Floats:
            dense = rows @ basis.T
            return np.hstack([(rows @ free.levels.T).toarray(), dense]) if free.n_levels else dense

        rows = storage.part(self.features.rows, columns).T
        rows.data *= self.scale[columns].repeat(np.diff(rows.indptr))
        if self.features.weights is not None:
            rows.data *= self.sqrt_weights[rows.indices]
        # Where the loadings are large, the difference would lose digits: such a column is filled.
        is_filled = ((found := loadings(rows)) ** 2).sum(axis=1) > 16
        if is_filled.any():
            filled = sparse.csr_array(self.columns(columns[is_filled]))
            places = np.where(
                is_filled, columns.size + is_filled.cumsum() - 1, np.arange(columns.size)
            )
            rows = sparse.vstack([rows, filled], format="csr")[places]
            found = loadings(rows)
        return rows, found

    def multiply(self, columns: Ints, coefs: Floats) -> Floats:
        """Return the fits (m, n) that have `coefs` (m, columns) on these columns."""
        features = self.features
        return self._finish(
            features.storage.multiply(
                features.rows, columns, self.centre[columns], coefs * self.scale[columns]
            )
        )

    @cached_property
    def free_leverage(self) -> Floats:
        """The diagonal of the projector on the intercept and the unpenalised columns."""
        return self._free.leverage() + self._has_own_intercept * self.sqrt_weights**2 / self.n

    @cached_property
    def free_columns(self) -> Floats:
        """A dense orthonormal basis (n_free, n) of the intercept and the unpenalised columns.

        Only least squares can project them out for good. Other losses fit their coefficients.
        """
        check_dense_size(self.n, self.n_free)
        others = self._free.expand(np.eye(self._free.size))
        return np.vstack([self.sqrt_weights / self.n**0.5, others])[not self._has_own_intercept :]

    def split_free(self, coefs: Floats) -> tuple[Floats, Floats]:
        """Turn coefficients (..., n_free) of `free_columns` into what `restore` takes."""
        constant = self.free_columns @ self.sqrt_weights * self.fit_intercept
        mean = coefs @ constant / self.n
        return mean, (coefs - mean[..., None] * constant)[..., self._has_own_intercept :]

    def split(self, y: Floats) -> tuple[Floats, Floats, Floats]:
        """Split responses (..., n) into means, loadings on unpenalised columns and the rest."""
        weights = self.sqrt_weights if self.features.weights is None else self.sqrt_weights**2
        mean = y @ weights / self.n * self.fit_intercept
        centred = y - mean[..., None]
        # A second sweep removes the rounding error of a large mean.
        centred -= (centred @ weights / self.n * self.fit_intercept)[..., None]
        loadings: Floats = np.empty((*y.shape[:-1], 0))
        if self._free.size:
            loadings = self._free.coordinates(centred * self.sqrt_weights)
        return mean, loadings, self._finish(centred)

    def restore(
        self, columns: Ints, coefs: Floats, mean: Floats, loadings: Floats
    ) -> tuple[Ints, Floats, Floats]:
        """Put fits (..., columns) in the caller's units, given what `split` took from y.

        Return the sorted columns, unpenalised ones included, their coefficients and the intercepts.
        """
        values = coefs * self.scale[columns]
        if self.unpenalized.size:
            free = self._free.coefficients(loadings - self._free_part(columns, values))
            penalised = ~np.isin(columns, self.unpenalized)
            columns = np.concatenate([columns[penalised], self.unpenalized])
            values = np.concatenate([values[..., penalised], free], axis=-1)
        order = columns.argsort()
        intercepts = mean - values @ self.centre[columns]
        if self.features.is_centred and self.features.whole is None:
            intercepts = np.zeros_like(intercepts)  # they are rounding errors
        return columns[order], values.take(order, -1), intercepts

    def _job(self, function: Callable[..., Any], left: Ints, right: Ints, *rest: Any) -> Job:
        columns, part = np.union1d(left, right), object.__new__(Design)
        vars(part).update(
            n=self.n, p=columns.size, sqrt_weights=self.sqrt_weights, _free=self._free
        )
        part.centre, part.scale = self.centre[columns], self.scale[columns]
        if self._free.size:
            part._dense_loadings, part._nearly_collinear = (
                self._dense_loadings[:, columns],
                self._nearly_collinear[columns],
            )
        arguments = np.searchsorted(columns, left), np.searchsorted(columns, right), *rest
        rows, weights = self.features.rows, self.features.weights

        def call(storage: Storage) -> Any:
            design = copy.copy(part)
            design.features = Features(storage, Schema(design.p), rows, weights)
            return function(design, *arguments)

        return columns, call

    def _raw_columns(self, columns: Ints) -> Floats:
        return self.features.storage.fetch(self.features.rows, columns, self.centre[columns])

    def _finish(self, centred: Floats) -> Floats:
        """Weight centred vectors and take the unpenalised columns out of them, in place."""
        if self.features.weights is not None:
            centred *= self.sqrt_weights
        if self._free.size:
            centred -= self._free.expand(self._free.coordinates(centred))
        return centred

    def _raw_correlate(self, vectors: Floats) -> Floats:
        features = self.features
        if features.weights is not None:
            vectors = vectors * self.sqrt_weights
        if self.n < features.storage.shape[0]:
            spread = np.zeros((len(vectors), features.storage.shape[0]))
            spread[:, features.rows] = vectors
            vectors = spread
        out = features.storage.correlate(vectors)
        for row, total in zip(out, vectors.sum(axis=1), strict=True):
            row -= total * self.centre
        return out

    def _gram(self, left: Ints, right: Ints | None) -> Floats:
        features, other = self.features, left if right is None else right
        if self._free.size and (
            self._nearly_collinear[left].any() or self._nearly_collinear[other].any()
        ):
            out: Floats = np.zeros((left.size, other.size))
            parts = list(blocks(self.n, max(left.size, other.size), least=256))
            others = self._remainders(other, parts)
            for block in self._remainders(left, parts):
                out += matmul(block, (block if right is None else next(others)).T)
        else:
            out = features.storage.gram(features.rows, features.weights, self.centre, left, right)
            if self._free.size:
                first = self._loadings(left)
                second = first if right is None else self._loadings(right)
                out -= matmul(first, second.T)
        return self._scaled(out, left, other)

    def _can_keep(self, size: int) -> bool:
        """Tell whether a Gram matrix of this order takes less than half the memory of X."""
        return 16 * size**2 < min(self.features.storage.nbytes, 2 * MAX_DENSE)

    def _extended_gram(self, columns: Ints) -> tuple[Ints, Floats]:
        """Return some sorted columns, or more, and their Gram matrix, reusing the one kept."""
        kept, products = self._kept
        is_known = np.isin(columns, kept)
        if is_known.all():
            return kept, products
        old, new = np.flatnonzero(is_known), np.flatnonzero(~is_known)
        if not old.size:
            return columns, self._gram(columns, None)
        out = submatrix(products, kept.searchsorted(columns).clip(max=kept.size - 1))
        rows = np.empty((new.size, columns.size))
        rows[:, old] = self._gram(columns[new], columns[old])
        rows[:, new] = self._gram(columns[new], None)
        out[new], out[:, new] = rows, rows.T
        return columns, out

    def _scaled(self, products: Floats, left: Ints | slice, right: Ints | slice) -> Floats:
        products *= self.scale[left, None]
        products *= self.scale[right]
        return products

    def _loadings(self, columns: Ints) -> Floats:
        """Return the coordinates of some columns in the basis of the unpenalised ones.

        Those on an absorbed factor are not kept: they could take far more memory than a sparse X.
        """
        features, dense = self.features, self._dense_loadings[:, columns].T
        if not self._free.n_levels:
            return dense
        vectors = self._free.levels.multiply(self.sqrt_weights).tocsr()
        on_levels = features.storage.project(features.rows, columns, self.centre[columns], vectors)
        return np.hstack([on_levels, dense])

    def _free_part(self, columns: Ints, coefs: Floats) -> Floats:
        """Return ``coefs @ _loadings(columns)``."""
        out = np.zeros((*coefs.shape[:-1], self._free.size))
        for some in blocks(columns.size if self._free.size else 0, self._free.size):
            out += coefs[..., some] @ self._loadings(columns[some])
        return out

    def _remainders(self, columns: Ints, parts: list[slice]) -> Iterator[Floats]:
        """Yield what the unpenalised columns leave of some others, on each part of the rows."""
        features = self.features
        loadings = self._loadings(columns) if self._free.size else None
        for part in parts:
            block = features.storage.fetch(features.rows[part], columns, self.centre[columns])
            if features.weights is not None:
                block *= self.sqrt_weights[part]
            if loadings is not None:
                block -= self._free.expand(loadings, part)
            yield block

    def _remove_unpenalized(self) -> Floats:
        """Return the squared norms that the unpenalised columns leave of the others."""
        free, squares, left = self._free, self._squares, np.zeros(self.p)
        penalised = np.setdiff1d(np.flatnonzero(squares), self.unpenalized)
        self._dense_loadings: Floats = np.empty((0, self.p))
        if len(free.basis):
            self._dense_loadings = self._raw_correlate(free.basis)
        for some in blocks(penalised.size, free.size):
            columns = penalised[some]
            left[columns] = squares[columns] - (self._loadings(columns) ** 2).sum(axis=1)
        # Where little is left, or the mean is large, such differences lose digits: measure instead.
        doubtful = penalised[(left < 1e-2 * squares + 1e-4 * self.n * self.centre**2)[penalised]]
        for some in blocks(doubtful.size, self.n):
            columns = doubtful[some]
            block = self._raw_columns(columns) * self.sqrt_weights
            loadings = free.coordinates(block)
            self._dense_loadings[:, columns] = loadings[:, free.n_levels :].T
            left[columns] = ((block - free.expand(loadings)) ** 2).sum(axis=1)
        left = np.where(left > DEPENDENT * squares, left, 0.0)
        self._nearly_collinear = np.zeros(self.p, bool)
        self._nearly_collinear[doubtful] = left[doubtful] > 0
        return left
