"""The search of `LeaderPursuit`: screen the residual, regress, and keep the most significant."""

import numpy as np
from scipy.special import chdtrc

from .._solvers.exchange import exchange
from .._solvers.jit import Floats, Ints
from ..design import Problem
from ..design.dense import submatrix
from ..grouping import Groups

# The most rounds at one size.
_ROUNDS = 3

# The most columns whose correlations are partialled. Beyond it, the raw ones choose this many.
_POOL = 4000


class Pursuit:
    """The present model, and the best set of groups seen of each rank."""

    def __init__(self, problem: Problem, groups: Groups) -> None:
        self.problem, self.groups = problem, groups
        self._kept = np.empty(0, np.intp)
        self.best = {0: self._kept}
        #: Whether some set fits exactly.
        self.is_finished = problem.tss == 0
        self._rss = np.append(problem.tss, np.full(problem.design.max_rank, np.inf))
        # The model's independent columns, their coefficients and the inverse of their Gram matrix.
        self._columns, self._coefs = self._kept, np.empty(0)
        self._inverse: Floats = np.empty((0, 0))
        self._rows: dict[int, Floats] = {}
        # What choosing a group costs, in dimensions. It keeps small groups from winning by chance.
        self._price = float(np.log(len(groups)))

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
        evidence = np.log(np.maximum(chdtrc(np.diff(ranks), gains), 1e-300)) + self._price
        tail = evidence[np.flatnonzero(evidence < np.log(0.03)).max(initial=-1) + 1 :]
        return bool(tail.size >= 6 + min(design.n // 100, 40) and tail.mean() > 0)

    def improving(self, cap: int) -> Ints:
        """Return the ranks, up to `cap`, whose best set fits better than every smaller one."""
        rss = self._rss[: cap + 1]
        return np.flatnonzero(rss < np.append(np.inf, np.minimum.accumulate(rss)[:-1]))

    def _round(self, size: int) -> None:
        problem, design, groups = self.problem, self.problem.design, self.groups
        spare = design.max_rank - size
        if design.max_rank < design.live.size:
            spare //= 2  # leave the regression residuals by which to judge significance
        budget = size + min(max(size // 2, 10), spare)
        wanted = 2 * (budget - self._columns.size) + 8
        listed = np.append(self._kept, self._top(self._partial_squares(), wanted))

        columns = groups.members[groups.entries(listed)]
        matrix = np.empty((columns.size + 1, columns.size + 1))
        matrix[:-1, :-1], matrix[-1, -1] = design.gram(columns), problem.tss
        matrix[-1, :-1] = matrix[:-1, -1] = problem.xty[columns]
        starts = np.append(0, groups.sizes[listed].cumsum())
        (order, ranks), rss = np.empty((2, listed.size), np.intp), np.empty(listed.size)
        state, fitted = np.zeros(matrix.shape), np.zeros(columns.size, bool)
        n_kept = self._kept.size
        count = exchange(
            matrix, starts, n_kept, budget, size, self._price, order, ranks, rss, state, fitted
        )

        order, ranks, rss = listed[order[:count]], ranks[:count], rss[:count]
        for place in np.flatnonzero(rss < self._rss[ranks] * (1 - 1e-9))[::-1].tolist():
            self._rss[ranks[place]], self.best[int(ranks[place])] = rss[place], order[: place + 1]
        self.is_finished = bool(self._rss[: size + 1].min() <= 1e-13 * problem.tss)
        at = np.flatnonzero(fitted)
        self._kept, self._columns = order[ranks <= size], columns[at]
        self._coefs, self._inverse = state[at, -1], -submatrix(state, at)

    def _partial_squares(self) -> Floats:
        """Return what each column, added alone, would take from the model's RSS."""
        problem, design, model = self.problem, self.problem.design, self._columns
        if not model.size:
            return problem.xty**2
        pool: slice | Ints
        if design.p <= _POOL:
            pool, cross = slice(None), self._gram_rows(model)
            squares = (problem.xty - self._coefs @ cross) ** 2
        else:
            squares = problem.correlations(model, self._coefs[None])[0] ** 2
            pool = self.groups.members[self.groups.entries(self._top(squares, _POOL // 4))]
            cross = design.gram(model, pool)
        left = 1.0 - np.einsum("ij,ij->j", self._inverse @ cross, cross)
        squares[pool] /= np.maximum(left, 1e-8)
        return squares

    def _gram_rows(self, columns: Ints) -> Floats:
        """Return the products of `columns` with all others. Most recur from round to round."""
        design = self.problem.design
        if design.prefers_gram or design.has_whole_gram:
            return design.whole_gram.take(columns, 0)
        if new := [j for j in columns.tolist() if j not in self._rows]:
            rows = design.correlate(design.columns(np.array(new)))
            self._rows.update(zip(new, rows, strict=True))
        return np.array([self._rows[j] for j in columns.tolist()])

    def _top(self, squares: Floats, n_columns: int) -> Ints:
        """Return the best groups outside the model: about `n_columns` columns, in 8 or more."""
        groups = self.groups
        scores = np.bincount(groups.owner, squares[groups.members], len(groups))
        scores = scores / (groups.sizes + self._price + 1)
        scores[self._kept] = 0.0
        count = min(n_columns, len(groups))
        cut = np.partition(scores, -count)[-count]
        top = np.flatnonzero(scores > cut * (1 - 1e-9))
        top = top[np.argsort(-scores[top], kind="stable")]
        fitting = groups.sizes[top].cumsum() <= n_columns
        fitting[:8] = True
        # In the order of the columns, so that of two copies the first enters.
        return np.sort(top[fitting])
