"""The lasso."""

from collections.abc import Iterator
from dataclasses import KW_ONLY, dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from ..._typing import Floats
from ...candidates import Levels, LinearFits, SupportFits
from ...candidates.projections import FEW_COLUMNS
from ...design import LeastSquares
from ...path import LinearPath
from ...rules import Rule
from ..linear import WeightedPenalty
from .bounded import BoundedLasso
from .homotopy import MAX_ACTIVE, trace_lasso
from .knots import Knots

# Below this share of alpha_max, rounding may show in a knot's KKT conditions.
_EXACT = 1e-4


@dataclass(kw_only=True, eq=False)
class LassoFits(SupportFits):
    """Fits whose columns are independent, unless by rounding, so that they need only be counted."""

    @cached_property
    def rough_df(self) -> Floats:
        design = self.problem.design
        return np.minimum(self.supports.sum(axis=1), design.max_rank) + float(design.n_free)


@dataclass(eq=False, repr=False)
class KnotMethod(WeightedPenalty):
    """A method that chooses among the knots of a path of l1 penalties.

    Parameters
    ----------
    alpha : float or array, optional
        A number fixes the penalty; an array is the grid that the rule chooses from.
    select : str or Rule
        The rule that chooses the penalty.
    refit : bool
        Replace each candidate by least squares on its support (the Gauss-lasso).

    Attributes
    ----------
    alpha_ : float
        The chosen penalty.
    """

    alpha: ArrayLike | None = None
    _: KW_ONLY
    select: str | Rule = "auto"
    refit: bool = False

    _fits_type = SupportFits

    def _propose(self, problem: LeastSquares, levels: Levels | None) -> Iterator[SupportFits]:
        grid = None if levels is None else levels["alpha"]
        for knots in self._trace(problem, grid, self._size_cap(problem.design)):
            if grid is None or knots.complete:
                alphas, columns, coefs, complete = knots if grid is None else knots.at(grid)
                fits = self._fits_type(
                    method=self,
                    problem=problem,
                    levels={"alpha": alphas},
                    complete=complete,
                    columns=columns,
                    coefs=coefs,
                )
                if len(fits) == 1:  # its columns are independent, so no factor need confirm it
                    fits.ranks = np.array([min(columns.size, problem.design.max_rank)])
                yield fits.refitted() if self.refit else fits

    def _check_size(self, problem: LeastSquares, rule: Rule | None) -> None:
        design = problem.design
        size: float = min(self._size_cap(design), design.max_rank)
        if self.alpha is not None or size <= MAX_ACTIVE:
            return
        size = min(size, np.isfinite(self._l1_weights(design)).sum())
        if rule is not None:
            size = min(size, rule.least_size(design.n - design.n_free))
        if size > MAX_ACTIVE:
            raise ValueError(
                f"The exact lasso path is limited to {MAX_ACTIVE} active columns, and this one "
                f"would go on to {size:.0f}. Set max_features or alpha, or use select='auto', or "
                "GroupLasso() with no groups, which solves the lasso on a grid without this limit."
            )

    def _trace(self, problem: LeastSquares, grid: Floats | None, cap: int) -> Iterator[Knots]:
        """Yield prefixes of the path on `grid`; with none, its knots are the candidates."""
        return trace_lasso(problem, self._weights(problem), grid=grid, max_size=cap)

    def _weights(self, problem: LeastSquares) -> Floats:
        return self._l1_weights(problem.design)

    def _record(self, fits: LinearFits) -> LinearPath:
        return LinearPath(fits, piecewise_linear=self.alpha is None and not self.refit)


@dataclass(eq=False, repr=False)
class Lasso(KnotMethod, BoundedLasso):
    """The lasso, from its exact path, tuned without the noise level.

    It minimises ‖y − b − Xβ‖²/(2n) + α·Σ wⱼ|βⱼ| on standardised columns. The candidates are the
    knots of the path, where a column enters or leaves; with limits on the coefficients, a grid.

    Parameters
    ----------
    alpha, select, refit, positive, bounds, penalty_weights, max_features, unpenalized
        The options that the sparse methods share.

    Attributes
    ----------
    alpha_, coef_, intercept_, support_, sigma_, path_, selection_
        The results that the linear methods share.

    Examples
    --------
    >>> from sklearn.datasets import load_diabetes
    >>> X, y = load_diabetes(return_X_y=True)
    >>> fit = Lasso().fit(X, y)
    >>> fit.support_, round(fit.sigma_, 1)
    (array([1, 2, 3, 4, 6, 8, 9]), 54.1)
    """

    def _propose(self, problem: LeastSquares, levels: Levels | None) -> Iterator[SupportFits]:
        are_knots = levels is None and self._bounds(problem.data.features.schema) is None
        for fits in super()._propose(problem, levels):
            if are_knots and not self.refit and fits.columns.size > FEW_COLUMNS:
                alphas, weights = fits.levels["alpha"], self._weights(problem)[fits.columns]
                fits.use_kkt(alphas * (np.abs(fits.coefs) @ weights), alphas > _EXACT * alphas[0])
            yield fits

    _fits_type = LassoFits

    def _check_size(self, problem: LeastSquares, rule: Rule | None) -> None:
        if self._bounds(problem.data.features.schema) is None:
            super()._check_size(problem, rule)

    def _trace(self, problem: LeastSquares, grid: Floats | None, cap: int) -> Iterator[Knots]:
        if (bounds := self._bounds(problem.data.features.schema)) is None:
            return super()._trace(problem, grid, cap)
        return self._trace_within(problem, bounds, 0.0, grid, cap)

    def _record(self, fits: LinearFits) -> LinearPath:
        if self._bounds(fits.problem.data.features.schema) is None:
            return super()._record(fits)
        return self._within_bounds(LinearPath(fits))
