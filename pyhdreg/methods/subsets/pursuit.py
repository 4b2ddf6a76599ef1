"""The search of `LeaderPursuit`: screen the residual, regress, and keep the most significant.

It lowers the RSS over sets of groups of each rank. A round adds the groups of largest partial
correlation, and then prunes back by backward elimination: as in subspace pursuit (Dai and
Milenkovic, 2009), but by sums of squares where that goes by the size of coefficients.
"""

import numpy as np
from scipy.special import chdtrc

from ..._solvers.subsets.exchange import EXACT, exchange, shortlist
from ..._typing import Floats, Ints
from ...candidates.significance import full_model_test
from ...design import LeastSquares
from ...design.gram_rows import GramRows
from ...design.threads import interruptible
from ...grouping import Groups

# The most rounds at one size.
_ROUNDS = 3

# The most columns whose correlations are partialled. Beyond it, the raw ones choose this many.
_POOL = 4000
# A search that reaches a sixteenth of the columns soon costs more than their whole Gram matrix.
_SHARE_FOR_GRAM = 16


class Pursuit:
    """The present model, and the best set of groups seen of each rank."""

    def __init__(self, problem: LeastSquares, groups: Groups) -> None:
        self.problem, self.groups = problem, groups
        self._kept = np.empty(0, np.intp)
        self.best = {0: self._kept}
        #: Whether some set fits exactly, or a round took in every group, as all later ones would.
        self.is_finished = problem.tss == 0
        self._rss = np.append(problem.tss, np.full(problem.design.max_rank, np.inf))
        # The model's independent columns; their inverse Gram matrix, and then their coefficients.
        self._columns = self._kept
        self._model: Floats = np.empty((1, 0))
        design = problem.design
        self._gram = GramRows(design, design.prefers_gram and design.p <= 2 * design.n)
        # The penalty for choosing a group, in dimensions: it keeps small ones from winning by luck.
        self._complexity = float(np.log(len(groups)))

    def prepare(self, size: int) -> None:
        """Compute the whole Gram matrix, if a search that goes on to `size` would repay it."""
        design = self.problem.design
        if design.p <= min(_POOL, 2 * design.n, _SHARE_FOR_GRAM * size):
            _ = design.whole_gram

    @property
    def can_fit_all(self) -> bool:
        """Whether all the columns leave residuals, and are few enough for their Gram matrix."""
        design = self.problem.design
        return design.p <= _POOL and design.live.size < design.n - design.n_free

    def settle(self, size: int) -> None:
        """Run rounds at one size until the support repeats."""
        for _ in range(_ROUNDS):
            before = set(self._kept.tolist())
            self._round(size)
            if self.is_finished or set(self._kept.tolist()) == before:
                return

    def is_futile(self, size: int) -> bool:
        """Tell whether the latest steps gain no more than they would on pure noise.

        There, a step's p-value times the number of groups is about 2 in geometric mean. While a
        dense signal is still to be found it stays below 1, even if no step is significant alone.
        """
        design, ranks = self.problem.design, self.improving(size)
        rss = self._rss[ranks]
        gains = (rss[:-1] / rss[1:] - 1) * (design.n - design.n_free - ranks[1:])
        evidence = np.log(np.maximum(chdtrc(np.diff(ranks), gains), 1e-300)) + self._complexity
        last = np.flatnonzero(evidence < np.log(0.03)).max(initial=-1) + 1
        if evidence.size - last < 6 + min(design.n // 100, 40) or evidence[last:].mean() <= 0:
            return False
        statistic, p_value = full_model_test(self.problem, rss[last], ranks[last] + design.n_free)
        return statistic <= 2 or p_value >= 0.01

    def improving(self, cap: int) -> Ints:
        """Return the ranks, up to `cap`, whose best set fits better than every smaller one."""
        rss = self._rss[: cap + 1]
        return np.flatnonzero(rss < np.append(np.inf, np.minimum.accumulate(rss)[:-1]))

    def _round(self, size: int) -> None:
        problem, design = self.problem, self.problem.design
        spare = design.max_rank - size
        if design.max_rank < design.live.size:
            spare //= 2  # leave the regression residuals by which to judge significance
        budget = size + min(max(size // 2, 10), spare)
        wanted = 2 * (budget - self._columns.size) + 8
        listed, columns, starts = self._shortlist(self._partial_squares(), wanted)
        products = np.ascontiguousarray(design.gram(columns)), problem.xty[columns], problem.tss
        order, ranks, rss, fitted, self._model = interruptible(
            exchange, *products, starts, self._kept.size, budget, size, self._complexity
        )
        order = listed[order]
        for place in (rss < self._rss[ranks] * (1 - 1e-9)).nonzero()[0][::-1].tolist():
            self._rss[ranks[place]], self.best[int(ranks[place])] = rss[place], order[: place + 1]
        self._kept, self._columns = order[ranks <= size], columns[fitted]
        is_exact = self._rss[: size + 1].min() <= EXACT * problem.tss
        self.is_finished = bool(is_exact or order.size == len(self.groups))

    def _partial_squares(self) -> Floats:
        """Return what each column, added alone, would take from the model's RSS."""
        problem, design, columns = self.problem, self.problem.design, self._columns
        if not columns.size:
            return problem.xty**2
        if design.p <= _POOL:
            return self._partialled(self._gram.take(columns), problem.xty)
        squares = problem.correlations(columns, self._model[-1:])[0] ** 2
        pool = self._shortlist(squares, _POOL // 4)[1]
        squares[pool] = self._partialled(design.gram(columns, pool), problem.xty[pool])
        return squares

    def _partialled(self, cross: Floats, xty: Floats) -> Floats:
        """Do the same for some columns, given their products with the model's and with y."""
        solved = self._model @ cross
        left = 1.0 - np.einsum("ij,ij->j", solved[:-1], cross)
        return (xty - solved[-1]) ** 2 / np.maximum(left, 1e-8)

    def _shortlist(self, squares: Floats, n_columns: int) -> tuple[Ints, Ints, Ints]:
        groups = self.groups
        return shortlist(
            squares, groups.members, groups.starts, self._complexity, self._kept, n_columns
        )
