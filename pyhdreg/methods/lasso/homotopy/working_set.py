"""The columns on which the lasso's path is followed, held in whichever form costs least."""

from abc import ABC, abstractmethod
from functools import partial

import numpy as np

from ...._solvers.lasso.columns import Columns, aligned_zeros, pack
from ...._solvers.lasso.lanes import SHORTS
from ...._solvers.rows import LANES, aligned
from ...._typing import Floats, Ints
from ....design import LeastSquares
from ....design.dense import submatrix
from ....design.storage import BLOCK, blocks
from ...screening import Screening
from ..knots import Knots

# A design with no more values than this stays in the processor's cache.
_CACHED = 2**17
# If the active columns have no more products with the others, reading all costs less than checks.
_FEW_PRODUCTS = 2**19
# A Gram matrix of so many multiplications costs about as much as two failed checks.
_QUICK_GRAM = 10**8
# For a short path, copying more values than this costs more than the checks that it spares.
_SHORT_WHOLE = 2**18
# A pass costs about the same for a few anchors as for one, and then grows with their number.
_FEW_KNOTS, _MAX_ANCHORS = 6, 20
# After a failed check, the violators that are added: this many, or half the set's size.
_LEAST_VIOLATORS = 32


class WorkingSet(ABC):
    """Some of a problem's columns. `is_short` says that the path is expected to use few of them.

    Attributes
    ----------
    columns : ndarray of int
        In increasing order.
    matrix : ndarray
        Their Gram matrix if `is_gram`, and else their values.
    screening : Screening
        Ranks all the columns, and checks those outside.
    """

    is_gram = False

    def __init__(self, problem: LeastSquares, screening: Screening, is_short: bool) -> None:
        self.problem, self.screening, self.is_short = problem, screening, is_short
        self.columns: Ints = np.empty(0, np.intp)
        self.matrix: Floats = np.empty((0, 0))
        # The columns' values, while they are few enough to keep: reading them again is slow.
        self._block: Floats | None = np.empty((0, problem.design.n))

    @property
    def is_whole(self) -> bool:
        """Whether no column is outside."""
        return self.columns.size == self.problem.design.p

    def choose(self, kept: Ints, extra: int) -> None:
        """Take `kept`, the first violators and the `extra` best others; or all, if cheaper."""
        violators = self.screening.violators[: max(self.columns.size // 2, _LEAST_VIOLATORS)]
        is_chosen = np.zeros(self.problem.design.p, bool)
        is_chosen[kept] = is_chosen[violators] = True
        if not self._holds_all(int(np.count_nonzero(is_chosen)) + extra):
            is_chosen[self.screening.best(extra, is_chosen.nonzero()[0])] = True
            self._hold(is_chosen.nonzero()[0])

    def for_pivoting(self) -> Columns:
        """Return the columns as the kernels of block pivoting read them."""
        return Columns(
            np.ascontiguousarray(self.matrix), np.empty((0, 0), np.int16), np.empty((0, 0))
        )

    def check_kkt(self, knots: Knots) -> int:
        """Count the knots before the first at which a column outside should enter."""
        anchors = _choose_anchors(knots)
        deviations, norms = self._deviations(knots, anchors), partial(self._gradient_norms, knots)
        # Steps here can be long, and a longer look ahead would cost a sixth more passes.
        return self.screening.check_from_anchors(
            knots.alphas, anchors, deviations, norms, self.columns, n_known=1, look_ahead=2
        )

    @abstractmethod
    def _holds_all(self, count: int) -> bool:
        """Take all the columns if that costs less than `count` of them would, and say so."""

    @abstractmethod
    def _hold(self, chosen: Ints) -> None:
        """Replace the columns, and reuse what is known of those that stay."""

    def _locate(self, chosen: Ints) -> tuple[Ints, Ints]:
        """Return the places of some columns, and which of them have none and were given 0."""
        if not self.columns.size:
            return np.zeros(chosen.size, np.intp), np.arange(chosen.size)
        at = self.columns.searchsorted(chosen)
        new = (self.columns.take(at, mode="clip") != chosen).nonzero()[0]
        at[new] = 0
        return at, new

    def _gradient_norms(self, knots: Knots, which: Ints, others: Ints | None) -> Floats:
        """Return the absolute `_correlations` at some of the knots."""
        knots = knots.take(which)
        if others is None:
            out = self._correlations(knots, None)
        else:
            height = 0 if self._block is None else self.problem.design.n
            parts = blocks(others.size, max(knots.columns.size, height))
            out = np.hstack([self._correlations(knots, others[part]) for part in parts])
        return np.abs(out, out=out)

    def _correlations(self, knots: Knots, others: Ints | None) -> Floats:
        """Return the inner products of `others`, or of all columns, with each residual."""
        problem, design = self.problem, self.problem.design
        if self._block is None:
            if others is None:
                return problem.correlations(knots.columns, knots.coefs)
            return problem.xty[others] - knots.coefs @ design.gram(knots.columns, others)
        used = self._block[np.searchsorted(self.columns, knots.columns)]
        if others is None:
            return design.correlate(problem.y - knots.coefs @ used)
        factors = knots.coefs, used, design.columns(others, order="K").T
        return problem.xty[others] - np.linalg.multi_dot(factors)

    def _deviations(self, knots: Knots, anchors: Ints) -> Floats:
        """Return each residual's distance from its interpolation between the anchors."""
        if anchors.size == knots.alphas.size:
            return np.zeros(anchors.size)
        errors = knots.coefs - knots.take(anchors).coefs_at(knots.alphas)
        used = self.columns.searchsorted(knots.columns)
        if self.is_gram:
            return np.sqrt(np.abs(np.vecdot(errors @ submatrix(self.matrix, used), errors)))
        return np.linalg.norm(errors @ self.matrix[used], axis=1)


class Products(WorkingSet):
    """The Gram matrix of the columns."""

    is_gram = True

    def _holds_all(self, count: int) -> bool:
        design = self.problem.design
        is_worth_it = design.has_whole_gram or not self._uses_few(count)
        share = 0.5 if design.n * design.p**2 <= _QUICK_GRAM and not self.is_short else 0.8
        if count >= share * design.p or (design.prefers_gram and is_worth_it):
            self.columns, self.matrix, self._block = np.arange(design.p), design.whole_gram, None
        return self.is_whole

    def _uses_few(self, count: int) -> bool:
        design = self.problem.design
        return (self.is_short and 2 * count <= design.p) or design.p > 3 * design.n

    def _hold(self, chosen: Ints) -> None:
        design, (at, new) = self.problem.design, self._locate(chosen)
        is_large = design.features.storage.is_sparse or chosen.size * design.n > 2 * BLOCK
        if self._block is None or is_large or design.has_whole_gram:
            self._block = None
        elif new.size == chosen.size:
            self._block = design.columns(chosen, order="K")
        else:
            self._block = self._block[at]
            self._block[new] = design.columns(chosen[new], order="K")

        block = self._block
        if 2 * new.size > chosen.size:
            self.matrix = design.gram(chosen) if block is None else block @ block.T
        else:
            rows = design.gram(chosen[new], chosen) if block is None else block[new] @ block.T
            self.matrix = submatrix(self.matrix, at)
            self.matrix[new], self.matrix[:, new] = rows, rows.T
        self.columns = chosen


class ProductsOnDemand(Products):
    """The same, but a small design is held whole, (n, p), for the kernel to multiply as it goes."""

    def _holds_all(self, count: int) -> bool:
        design = self.problem.design
        if self._uses_few(count) and design.n * design.p <= _CACHED and not design.has_whole_gram:
            self.columns, self.is_gram, self._block = np.arange(design.p), False, None
            self.matrix = aligned(design.n, design.p)
            self.matrix[:, : design.p] = design.columns(self.columns, order="K").T
            return True
        is_at_hand = design.has_whole_gram and design.max_rank * design.p <= _FEW_PRODUCTS
        return super()._holds_all(design.p if is_at_hand else count)


class Values(WorkingSet):
    """A padded row of values for each column, and a copy in 16 bits."""

    _rounded = np.empty((0, 0), np.int16)

    def for_pivoting(self) -> Columns:
        return Columns(self.matrix, self._rounded, _padded(self.problem.y, 0))

    def _holds_all(self, count: int) -> bool:
        n, p = self.problem.design.n, self.problem.design.p
        if count > (0.8 if self.is_short else 0.5) * p or n * p <= (
            _SHORT_WHOLE if self.is_short else 2 * BLOCK
        ):
            self._hold(np.arange(p))
        return self.is_whole

    def _hold(self, chosen: Ints) -> None:
        design, n, (at, new) = self.problem.design, self.problem.design.n, self._locate(chosen)
        matrix, work = aligned(chosen.size, n), aligned_zeros(LANES, n)
        if new.size < chosen.size:
            self.matrix.take(at, 0, matrix, "clip")
            self._rounded = self._rounded.take(at, 0)
        else:
            self._rounded = np.empty((chosen.size, n + -n % SHORTS), np.int16)
        is_remote = design.features.storage.is_remote
        for part in blocks(new.size, 32 * n, least=new.size if is_remote else 128):
            block = design.columns(chosen[new[part]], order="K")
            by_row = block.flags.c_contiguous
            block = np.ascontiguousarray(block if by_row else block.T)
            pack(block, by_row, new[part], work, matrix, self._rounded)
        self.columns, self.matrix, self._block = chosen, matrix, matrix[:, :n]


class Nonzeros(Products):
    """All the columns of a sparse design, as they are stored."""

    is_gram = False

    def for_pivoting(self) -> Columns:
        return self._stored

    def _holds_all(self, count: int) -> bool:
        self.columns = np.arange(self.problem.design.p)
        rows, loadings = self.problem.design.sparse_columns(self.columns)
        y = _padded(self.problem.y, loadings.shape[1])
        entries = rows.data, rows.indices.astype(np.uint32), rows.indptr.astype(np.uint32)
        self._stored = Columns(np.ascontiguousarray(loadings), Values._rounded, y, *entries)
        return True


def _padded(y: Floats, extra: int) -> Floats:
    row = aligned_zeros(1, y.size + extra)
    row[0, : y.size] = y
    return row


def _choose_anchors(knots: Knots) -> Ints:
    """Choose knots, both ends included, between which the path bends by about equal amounts.

    Each knot turns the residual in a new direction, so over k steps of relative length d it
    deviates about (k·d^(2/3))^(3/2) from its chord. A step on a grid may hide several knots.
    """
    alphas = knots.alphas
    if alphas.size <= _FEW_KNOTS:
        return np.arange(alphas.size)
    sizes, bend = (knots.coefs != 0).sum(axis=1), np.zeros(alphas.size)
    hidden = np.maximum(sizes[1:] - sizes[:-1], 1)
    np.cbrt(hidden * (1 - alphas[1:] / alphas[:-1]) ** 2).cumsum(out=bend[1:])
    count = min(int(bend[-1] / 0.6) + 2, _MAX_ANCHORS)
    inner = np.searchsorted(bend, np.arange(count - 1) * (bend[-1] / (count - 1)))
    return np.array(sorted({*inner.tolist(), alphas.size - 1}))
