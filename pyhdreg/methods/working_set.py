"""The columns on which the lasso's path is followed, and their Gram matrix."""

import numpy as np

from .._solvers.jit import Floats, Ints
from ..design import Problem
from ..design.dense import submatrix
from ..design.storage import BLOCK

# A design with no more values than this stays in the processor's cache.
_CACHED = 2**17


class WorkingSet:
    """Some sorted `columns` of a problem, and the `matrix` that the kernels take for them.

    That is their Gram matrix if `is_gram`, and else the whole design (n, p), which is then small.
    """

    def __init__(self, problem: Problem, is_short: bool) -> None:
        self.problem, self.design, self.is_short = problem, problem.design, is_short
        self.columns = np.empty(0, np.intp)
        self.matrix: Floats = np.empty((0, 0))
        self.is_gram = True
        # The columns themselves, if they are few enough to keep: reading them again is slow.
        self._block: Floats | None = np.empty((0, self.design.n))

    @property
    def is_whole(self) -> bool:
        """Whether no column is outside."""
        return self.columns.size == self.design.p

    @property
    def height(self) -> int:
        """How many values `correlations` reads into memory for each of its `others`."""
        return 0 if self._block is None else self.design.n

    def choose(self, urgency: Floats, count: int) -> None:
        """Hold about `count` columns of the highest `urgency`; or all, if that is cheaper."""
        design, n, p = self.design, self.design.n, self.design.p
        # A short path would use little of the whole Gram matrix.
        uses_few = (self.is_short and 2 * count <= p) or p > 3 * n
        if uses_few and n * p <= _CACHED and not design.has_whole_gram:
            self.columns, self.is_gram = np.arange(p), False
            self.matrix = design.columns(self.columns, order="F").T
        elif count >= 0.8 * p or (design.prefers_gram and (design.has_whole_gram or not uses_few)):
            self.columns, self.matrix = np.arange(p), design.whole_gram
        else:
            self._hold(_most_urgent(urgency, count))

    def correlations(self, used: Ints, coefs: Floats, others: Ints | None = None) -> Floats:
        """Return the inner products of `others`, by default all columns, with some residuals.

        The fits have `coefs` (m, used) on the columns at the positions `used`.
        """
        problem, design = self.problem, self.design
        if self._block is None:
            if others is None:
                return problem.correlations(self.columns[used], coefs)
            return problem.xty[others] - coefs @ design.gram(self.columns[used], others)
        if others is None:
            return design.correlate(problem.y - coefs @ self._block[used])
        factors = coefs, self._block[used], design.columns(others, order="K").T
        return problem.xty[others] - np.linalg.multi_dot(factors)

    def _hold(self, chosen: Ints) -> None:
        """Replace the columns, and reuse what is known of those that stay."""
        design = self.design
        at = np.searchsorted(self.columns, chosen)
        is_new = np.append(self.columns, -1)[at] != chosen
        new, at[is_new] = np.flatnonzero(is_new), 0
        is_dear = design.features.storage.is_sparse or chosen.size * design.n > 2 * BLOCK
        if is_dear or design.has_whole_gram or self._block is None:
            self._block = None
        elif new.size == chosen.size:
            self._block = design.columns(chosen)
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


def _most_urgent(urgency: Floats, count: int) -> Ints:
    """Columns that tie at the cut come too, so that of two copies the first always enters."""
    cut = np.partition(urgency, -count)[-count]
    chosen = np.flatnonzero(urgency > max(cut * (1 - 1e-9), 0.0))
    if chosen.size > 2 * count:
        chosen = np.sort(chosen[np.argsort(-urgency[chosen], kind="stable")[: 2 * count]])
    return chosen
