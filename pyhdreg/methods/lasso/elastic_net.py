"""The elastic net."""

from collections.abc import Iterator
from dataclasses import KW_ONLY, dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from ..._typing import Floats, Ints
from ...candidates import Levels, LinearFits, SupportFits
from ...candidates.projections import project
from ...design import LeastSquares
from ...design.dense import submatrix
from ...path import LinearPath
from ...rules import Rule
from ..arguments import read_grid
from ..spectral.one_level import ridge_trace
from .bounded import BoundedLasso
from .homotopy import MAX_ACTIVE, trace_lasso
from .knots import Knots, end_to_end

#: The ridge penalties that are tried by default.
DEFAULT_L2 = (0.0, 0.03, 0.3)

# The most columns whose Gram matrix is formed to compare or to refit candidates.
_MAX_COMPARED = 10_000


@dataclass(kw_only=True, eq=False)
class ElasticFits(SupportFits):
    """Paths at several values of `l2`, end to end. The Jacobian is ridge's, on the support."""

    @cached_property
    def gram(self) -> Floats:
        if self.columns.size > _MAX_COMPARED:
            raise ValueError(
                f"These fits use {self.columns.size} columns, and no more than {_MAX_COMPARED} "
                "can be compared or refitted. Use select='cv', a larger alpha, or one alpha and l2."
            )
        return super().gram

    @cached_property
    def df(self) -> Floats:
        if self._gram_too_large and not self.is_least_squares:
            return np.array([self._df_at(index) for index in range(len(self))])
        df = self.ranks + float(self.problem.design.n_free)
        for rows, used, ridge in self._ridge_branches(np.arange(len(self))):
            # With A = G + diag(ridge), Tr(G·A⁻¹) is the size of the support less Σ ridgeⱼ·A⁻¹ⱼⱼ.
            lost = self._solve(rows, used, ridge, np.diag(np.sqrt(ridge))).sum(axis=1)
            df[rows] += self.supports[rows].sum(axis=1) - lost - self.ranks[rows]
        return df

    def _df_at(self, index: int) -> float:
        if self.is_least_squares or not self._gram_too_large:
            return super()._df_at(index)
        design, l2 = self.problem.design, self._l2[index]
        columns = self.columns[self.supports[index]]
        if not (l2 and columns.size):  # the lasso's columns are independent
            return design.n_free + min(columns.size, design.max_rank)
        # A smaller ridge term shrinks nothing, and would leave the factor to rounding.
        ridge = np.maximum(design.n * l2 * design.unit[columns] ** 2, 1e-9)
        return design.n_free + ridge_trace(design, columns, ridge)

    def leverages(self, which: Ints) -> Floats:
        design, plain = self.problem.design, self._l2[which] == 0
        out = np.empty((which.size, design.n))
        out[plain] = super().leverages(which[plain])
        for rows, used, ridge in self._ridge_branches(which):
            out[rows] = design.free_leverage
            for part, block in design.column_blocks(self.columns[used]):
                out[rows, part] += self._solve(which[rows], used, ridge, block)
        return out

    @property
    def restarts(self) -> Ints:
        return np.flatnonzero(np.diff(self.levels["l2"])) + 1

    @property
    def _l2(self) -> Floats:
        return self.levels["l2"] * (not self.is_least_squares)

    def _ridge_branches(self, which: Ints) -> Iterator[tuple[Ints, Ints, Floats]]:
        """For each l2 > 0, yield its positions in `which`, the columns in use and their ridge."""
        design, levels = self.problem.design, self._l2[which]
        for l2 in np.unique(levels[levels > 0]):
            rows = np.flatnonzero(levels == l2)
            used = np.flatnonzero(self.supports[which[rows]].any(axis=0))
            yield rows, used, design.n * l2 * design.unit[self.columns[used]] ** 2

    def _solve(self, which: Ints, used: Ints, ridge: Floats, right: Floats) -> Floats:
        """Return vᵀA⁻¹v on each support, for each column v of `right`."""
        gram = submatrix(self.gram, used) + np.diag(ridge)
        return project(gram, self.supports[which][:, used], right, used.size).squares


@dataclass(eq=False, repr=False)
class ElasticNet(BoundedLasso):
    """The lasso with a ridge term, which keeps correlated columns together. Both are tuned.

    It minimises ‖y − b − Xβ‖²/(2n) + α·Σ wⱼ|βⱼ| + (l2/2)·‖β‖² on standardised columns. The
    candidates are the knots of one exact path for each `l2`, each up to 2n columns. When several
    are compared without `refit`, those with l2 > 0 keep one knot for each 4% fall in α.

    Parameters
    ----------
    alpha : float or array, optional
        A number fixes the penalty; an array is the grid that the rule chooses from.
    l2 : float or array, optional
        The same for the ridge term, which is free of the units of y. The default grid is 0, 0.03
        and 0.3.
    select : str or Rule
        The rule that chooses the penalties.
    refit : bool
        Replace each candidate by least squares on its support.
    penalty_weights, max_features, unpenalized, fit_intercept, standardize, random_state
        The options that the sparse methods share.

    Attributes
    ----------
    alpha_, l2_ : float
        The chosen penalties.
    coef_, intercept_, support_, sigma_, path_, selection_
        The results that the linear methods share.

    Notes
    -----
    `max_features` or `alpha` lifts the stop at 2n columns. With `alpha` given, p > 3·n and `l2` of
    0.001 or more, any number of columns may be active: once they are about n, the solver works on
    the n residuals.

    Examples
    --------
    Two copies of a column share its coefficient, where the lasso would keep one.

    >>> rng = np.random.default_rng(0)
    >>> X = rng.standard_normal((50, 20))
    >>> X[:, 1] = X[:, 0]
    >>> y = 4 * X[:, 0] + rng.standard_normal(50)
    >>> ElasticNet(l2=0.1).fit(X, y).coef_[:2].round(2)
    array([1.66, 1.66])
    """

    alpha: ArrayLike | None = None
    l2: ArrayLike | None = None
    _: KW_ONLY
    select: str | Rule = "auto"
    refit: bool = False

    def _l2_grid(self) -> Floats:
        """Return the values of l2, decreasing."""
        return read_grid(DEFAULT_L2 if self.l2 is None else self.l2, "l2")[::-1]

    def _levels(self) -> Levels | None:
        if (levels := super()._levels()) is None:
            return None
        alphas, l2s = levels["alpha"], self._l2_grid()
        return {"alpha": np.concatenate([alphas] * l2s.size), "l2": l2s.repeat(alphas.size)}

    def _propose(self, problem: LeastSquares, levels: Levels | None) -> Iterator[ElasticFits]:
        cap = self._size_cap(problem.design)
        if levels is not None:
            branches = {}
            for l2 in sorted(set(levels["l2"].tolist()), reverse=True):
                alphas = levels["alpha"][levels["l2"] == l2]
                *_, knots = self._trace(problem, l2, alphas, cap)
                branches[l2] = knots, alphas
            # `max_features` may stop some paths before their first α, but must not stop all.
            reached = {l2: b for l2, b in branches.items() if b[1][0] >= b[0].alphas[-1]}
            chosen = (reached or branches).items()
            yield self._join(problem, {l2: knots.at(a) for l2, (knots, a) in chosen})
            return
        if self.max_features is None:  # with a ridge term, nothing else stops short of p columns
            cap = min(cap, 2 * problem.design.n, MAX_ACTIVE)
        paths = {l2: self._trace(problem, l2, None, cap) for l2 in self._l2_grid()}
        latest = {l2: next(path) for l2, path in paths.items()}
        # Rules compare every fit with every support, so several whole paths would cost much more.
        thin = len(paths) > 1 and not self.refit
        while True:
            kept = {l2: ks.thinned(0.96) if thin and l2 else ks for l2, ks in latest.items()}
            yield (fits := self._join(problem, kept))
            if fits.complete:
                return
            latest = {l2: next(path, latest[l2]) for l2, path in paths.items()}

    def _trace(
        self, problem: LeastSquares, l2: float, grid: Floats | None, cap: int
    ) -> Iterator[Knots]:
        design = problem.design
        if (bounds := self._bounds(design.features.schema)) is not None:
            return self._trace_within(problem, bounds, l2, grid, cap)
        ridge = design.n * l2 * design.unit**2 if l2 else None
        weights = self._l1_weights(design)
        return trace_lasso(problem, weights, ridge=ridge, grid=grid, max_size=cap)

    def _join(self, problem: LeastSquares, paths: dict[float, Knots]) -> ElasticFits:
        sizes = [knots.alphas.size for knots in paths.values()]
        alphas, columns, coefs, _ = end_to_end(list(paths.values()))
        fits = ElasticFits(
            method=self,
            problem=problem,
            levels={"alpha": alphas, "l2": np.repeat(list(paths), sizes)},
            complete=all(knots.complete for knots in paths.values()),
            columns=columns,
            coefs=coefs,
        )
        return fits.refitted() if self.refit else fits

    def _record(self, fits: LinearFits) -> LinearPath:
        if self._bounds(fits.problem.data.features.schema) is not None:
            return self._within_bounds(LinearPath(fits))
        one_path = self.alpha is None and self._l2_grid().size == 1
        return LinearPath(fits, piecewise_linear=one_path and not self.refit)
