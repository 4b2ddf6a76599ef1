"""Sparse candidates, whose supports give their dimensions and their approximation spaces."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from .._typing import Bools, Floats, Ints
from ..design import LeastSquares
from ..design.dense import submatrix
from ..design.threads import matmul
from .base import Search, log_choose
from .linear import LinearFits
from .projections import FEW_COLUMNS, Projections, project
from .squared import Spaces

# Below this share of y's squared norm, an RSS that comes from the Gram matrix has lost half its
# digits, and is taken from the residuals instead.
_CANCELLED = 1e-8


class Terms(NamedTuple):
    """Fits as combinations of some vectors. Those that a fit selects span its support."""

    gram: Floats
    xty: Floats
    coefs: Floats
    supports: Bools


def least_squares(
    problem: LeastSquares, columns: Ints, supports: Bools, gram: Floats | None = None
) -> Floats:
    """Return the least-squares coefficients (m, columns) on each of `supports` (m, columns).

    A column that depends on those taken before it gets 0, as does one that an exact fit has no
    use for. It is fastest when each support is close to the one before. With several responses
    the result is (m, responses, columns).
    """
    design = problem.design
    gram = design.gram(columns) if gram is None else gram
    fits = [
        project(gram, supports, xty[columns, None], design.max_rank, coefs=True).coefs
        for xty in np.atleast_2d(problem.xty)
    ]
    coefs = fits[0] if problem.y.ndim == 1 else np.stack(fits, axis=1)
    coefs[coefs**2 < problem.rss_floor] = 0.0
    return coefs


@dataclass(kw_only=True, eq=False)
class SupportFits(LinearFits):
    """Sparse fits whose Jacobian is the projector on their support, as for the lasso."""

    #: Which of `columns` each candidate has selected; by default those that are not zero.
    selected: Bools | None = None
    #: Whether each candidate is least squares on its support.
    is_least_squares: bool = False
    #: For groups that were fixed without y: their number, and how many each candidate selects.
    n_groups: int | None = None
    group_counts: Ints | None = None

    @classmethod
    def on_supports(
        cls,
        problem: LeastSquares,
        columns: Ints,
        supports: Bools,
        gram: Floats | None = None,
        **fields: Any,
    ) -> Self:
        """Fit `least_squares` on each of `supports`, and keep the Gram matrix for the rules."""
        gram = problem.design.gram(columns) if gram is None else gram
        coefs = least_squares(problem, columns, supports, gram)
        fits = cls(problem=problem, columns=columns, coefs=coefs, is_least_squares=True, **fields)
        fits.gram = gram
        return fits

    def offers(self) -> set[str]:
        return {"df", "loo", "spaces", "log_count"}

    @property
    def search(self) -> Search:
        return Search.DISCRETE if self.is_least_squares else Search.CONTINUOUS

    @property
    def _jumps_at_levels(self) -> bool:
        return self.is_least_squares

    def refitted(self) -> Self:
        """Replace each candidate by least squares on its support."""
        coefs = least_squares(self.problem, self.columns, self.supports, self.gram)
        fits = replace(self, coefs=coefs, selected=self.supports, is_least_squares=True)
        fits.gram = self.gram
        return fits

    def use_kkt(self, penalties: Floats, is_exact: Bools) -> None:
        """Spare the Gram matrix, given each fit's value of the lasso penalty that it minimises.

        By the KKT conditions, that is the product of the fit with its residual, if it `is_exact`.
        """
        self.ranks = np.minimum(self.supports.sum(axis=1), self._max_rank)
        self._overlaps = penalties
        if (rough := self.coefs[~is_exact]).size:
            self._overlaps[~is_exact] = np.vecdot(rough, self._xty - matmul(rough, self.gram))

    @cached_property
    def supports(self) -> Bools:
        """The selected columns of each candidate, (m, columns)."""
        return self.coefs != 0 if self.selected is None else self.selected

    @cached_property
    def gram(self) -> Floats:
        """The Gram matrix of `columns`."""
        return self.problem.design.gram(self.columns)

    @cached_property
    def ranks(self) -> Ints:
        """The rank of each support."""
        return self._project(self._xty[:, None]).ranks

    @cached_property
    def df(self) -> Floats:
        return self.ranks + float(self.problem.design.n_free)

    @cached_property
    def rss(self) -> Floats:
        if self._gram_too_large:
            return super().rss
        tss = self.problem.tss
        rss = tss - self._times_coefs(self._xty) - self._overlaps
        # The rounding error grows with the coefficients, which near-collinear columns inflate.
        size = tss + self._times_coefs(self._terms.coefs)
        cancelled = np.flatnonzero(rss <= _CANCELLED * size)
        if cancelled.size:
            rss[cancelled] = self._squared_norms(self.residuals, cancelled)
        return rss

    def leverages(self, which: Ints) -> Floats:
        design, supports = self.problem.design, self.supports[which]
        used = np.flatnonzero(supports.any(axis=0))
        gram, supports = submatrix(self.gram, used), supports[:, used]
        out = np.tile(design.free_leverage, (which.size, 1))
        for part, block in design.column_blocks(self.columns[used]):
            out[:, part] += project(gram, supports, block, design.max_rank).squares
        return out

    @cached_property
    def log_count(self) -> Floats:
        if self.n_groups is None or self.group_counts is None:
            return log_choose(self.problem.design.live.size, self.ranks)
        return log_choose(self.n_groups, self.group_counts)

    @cached_property
    def spaces(self) -> Spaces:
        if self.is_least_squares:
            own = self._spaces(self.rss)
            return replace(
                own, dim=own.dim[:, None], weight=own.weight[:, None], rss=own.rss[:, None]
            )
        terms, xty = self._terms, self._xty[:, None]
        # Panels need far fewer products than `_correlations`, unless those are at hand.
        if "_correlations" in vars(self) or len(terms.gram) <= FEW_COLUMNS:
            found = self._project(np.hstack([xty, self._correlations.T]), products=True)
        else:
            found = self._project(xty, products=True, fits=terms.coefs)
            # Each fit lies in the span of its own support.
            self._overlaps = found.products.diagonal(1) - found.squares.diagonal(1)
        self.ranks, explained = found.ranks, found.squares[:, 0]
        inside, outside = found.squares[:, 1:].T, found.products[:, 1:].T
        # With r the residual, ‖Π f‖² = ‖Π y‖² − 2⟨Π y, Π r⟩ + ‖Π r‖².
        outside *= 2
        outside -= inside
        outside -= explained
        outside += (self._times_coefs(self._xty) - self._overlaps)[:, None]
        np.maximum(outside, 0.0, out=outside)
        shared = self._spaces(self._space_rss(explained))
        return replace(shared, inside=inside, outside=outside, fit_dim=shared.dim)

    def describe(self) -> dict[str, NDArray[Any]]:
        return {**self.levels, "n_features": self.supports.sum(axis=1), "rss": self.rss}

    @property
    def _gram_too_large(self) -> bool:
        """Whether fits are better taken one by one than from the Gram matrix of all columns."""
        return len(self) == 1 or self.columns.size > 4 * self.problem.design.n

    @cached_property
    def _terms(self) -> Terms:
        return Terms(self.gram, self.problem.xty[..., self.columns], self.coefs, self.supports)

    @cached_property
    def _max_rank(self) -> int:
        return self.problem.design.max_rank

    @property
    def _xty(self) -> Floats:
        return self._terms.xty

    @cached_property
    def _correlations(self) -> Floats:
        """The inner products of the terms with each candidate's residual."""
        return self._xty - matmul(self._terms.coefs, self._terms.gram)

    @cached_property
    def _overlaps(self) -> Floats:
        """The inner product of each fit with its residual."""
        return self._times_coefs(self._correlations)

    def _project(self, right: Floats, **options: Any) -> Projections:
        terms = self._terms
        return project(terms.gram, terms.supports, right, self._max_rank, **options)

    def _times_coefs(self, values: Floats) -> Floats:
        """Return the inner product of each candidate's coefficients with its entry of `values`."""
        coefs = self._terms.coefs.reshape(len(self), -1)
        return np.vecdot(coefs, values.reshape(-1 if coefs.size else 1, coefs.shape[1]))

    def _space_rss(self, explained: Floats) -> Floats:
        """Return the RSS of least squares on each support, given the sum that it explains."""
        design = self.problem.design
        is_full = self.ranks >= design.n - design.n_free
        rss = np.where(is_full, self.problem.rss_floor, self.problem.tss - explained)
        cancelled = np.flatnonzero((rss <= _CANCELLED * self.problem.tss) & ~is_full)
        if cancelled.size:
            coefs = least_squares(self.problem, self.columns, self.supports[cancelled], self.gram)
            rss[cancelled] = self._squared_norms(
                lambda which: self._residuals_of(coefs[which]), np.arange(len(coefs))
            )
        return rss

    def _spaces(self, rss: Floats) -> Spaces:
        """Weigh the supports. Whatever is unpenalised counts as one dimension, as an intercept."""
        design = self.problem.design
        free = min(design.n_free, 1)
        n, p, dim = design.n - design.n_free + free, design.live.size, self.ranks + free
        if self.group_counts is not None:
            return Spaces(n, dim, self.log_count + np.log1p(self.group_counts), rss, n // 2)
        max_dim = min(3 * p // 4 if p >= n else p + free, n - 5)
        return Spaces(n, dim, log_choose(p, dim) + np.log1p(dim), rss, max_dim)
