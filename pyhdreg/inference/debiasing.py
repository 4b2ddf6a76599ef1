"""The debiased lasso.

Let b be a lasso fit with residual e, z the nodewise residual of the column x, and w the residual
of z on the other columns that the fit uses. The coefficient of x is estimated by b + zᵀe/wᵀx, whose
noise is wᵀε/wᵀx. This is the estimator of Zhang and Zhang (2014), with a denominator that allows
for the fit's degrees of freedom as in Bellec and Zhang (2022). A group is treated as one column:
z and w leave all of it out. With few columns, b is least squares and z = x, and so is the result.
"""

from collections import defaultdict
from typing import NamedTuple

import numpy as np

from .._solvers.supports import DEPENDENT
from .._typing import Floats, Ints
from ..candidates.significance import first_minimum
from ..design import Data, Design, Features, LeastSquares
from ..design.storage import MAX_DENSE
from ..grouping.groups import Groups
from ..methods.lasso.homotopy import trace_lasso
from .nodewise import nodewise_residuals
from .sandwich import Sandwich
from .span import Span
from .strata import Strata

#: With this many rows per penalised column, least squares widens intervals by 12% at most, and it
#: assumes no sparsity.
ROWS_PER_COLUMN = 5

#: The most tested columns × columns × rows: a few minutes of nodewise lassos.
MAX_WORK = 5 * 10**11

# Fewer rows than this, beyond the intercept and the unpenalised columns, leave no test any power.
_LEAST_ROWS = 5
# The first fit's path ends when it has half as many columns again as its best fit, and these.
_PATIENCE = 1.5, 20


class Scores(NamedTuple):
    """For each tested column, ``values ≈ weights @ (its group's part of the signal + noise)``."""

    values: Floats
    weights: Floats
    sandwich: Sandwich


class Debiaser:
    """All that depends on X alone, for testing some groups of columns.

    Attributes
    ----------
    groups : Groups
        The given ones, less the members that are constant or found to be copies of outsiders.
    columns : ndarray (members, n)
        The members' values in `plain`, the design that has only the intercept taken out.
    """

    def __init__(self, features: Features, groups: Groups, unpenalized: Ints) -> None:
        self.plain = Design.of(features)
        self._design = design = Design.of(features, unpenalized=unpenalized)
        if design.n < design.n_free + _LEAST_ROWS:
            raise ValueError(
                f"infer needs {design.n_free + _LEAST_ROWS} rows or more here, but got {design.n}."
            )
        if features.clusters is not None and not features.clusters.any():
            raise ValueError("infer needs two clusters or more, but all rows have one label.")
        self._is_tall = (
            ROWS_PER_COLUMN * design.live.size <= design.n - design.n_free
            and design.n * design.p <= MAX_DENSE
        )
        _check_size(groups.members.size, design, self._is_tall)
        self.columns = self.plain.columns(groups.members)
        self._nodewise = self.columns if self._is_tall else self._nodewise_residuals(groups)
        is_kept = self._nodewise.any(axis=1)
        self.groups = groups.restricted(is_kept)
        if not is_kept.all():
            self.columns, self._nodewise = self.columns[is_kept], self._nodewise[is_kept]

    def scores(self, data: Data) -> Scores:
        """Correlate each nodewise residual with what a fit without its group leaves of y."""
        plain, groups, coef = self.plain, self.groups, np.zeros(self.plain.p)
        problem = LeastSquares(data, plain)
        if self._is_tall:
            span = Span(plain, plain.live)
            residuals = problem.y - span.basis @ problem.y @ span.basis
        else:
            used, values, residuals = first_fit(LeastSquares(data, self._design))
            span, coef[used] = Span(plain, used), values
            coef[plain.live] /= plain.scale[plain.live]
        if residuals @ residuals <= DEPENDENT**2 * problem.tss or not problem.tss:
            raise ValueError("y is constant or fitted exactly, so there is no noise to measure.")

        weights = span.residuals(self._nodewise, groups)
        if self._is_tall:
            values = weights @ problem.y
        else:
            values = self._nodewise @ residuals
            for group in np.unique(groups.owner[coef[groups.members] != 0]):
                part = slice(*groups.starts[group : group + 2])
                values[part] += weights[part] @ (coef[groups.members[part]] @ self.columns[part])
        basis = np.vstack([plain.sqrt_weights / np.sqrt(plain.n), span.basis])
        return Scores(values, weights, Sandwich(residuals, basis, plain.features.clusters))

    def _nodewise_residuals(self, groups: Groups) -> Floats:
        """Keep the unpenalised columns in every nodewise fit, but for those of its own group."""
        design, free = self._design, self._design.unpenalized
        own_free = defaultdict(list)
        for entry in np.flatnonzero(np.isin(groups.members, free)):
            own_free[groups.owner[entry]].append(groups.members[entry])
        out = np.empty_like(self.columns)
        is_plain = ~np.isin(groups.owner, list(own_free))
        out[is_plain] = nodewise_residuals(design, groups.restricted(is_plain))
        for group, own in own_free.items():
            others = Design(design.features, True, True, np.setdiff1d(free, own))
            is_member = groups.owner == group
            out[is_member] = nodewise_residuals(others, groups.restricted(is_member))
        return out


def first_fit(problem: LeastSquares) -> tuple[Ints, Floats, Floats]:
    """Return the columns, coefficients and residuals of the lasso that GCV chooses.

    Standard errors are proportional to that criterion, ‖e‖/(1 − df/n). With clusters, it is
    added up over the parts between and within them.
    """
    design, strata = problem.design, Strata(problem.design)
    for knots in trace_lasso(problem, np.ones(design.p), max_size=int(0.5 / strata.costs.max())):
        residuals = problem.y - design.multiply(knots.columns, knots.coefs)
        sizes = np.count_nonzero(knots.coefs, axis=1)
        gcv = (strata.squares(residuals) / (1 - np.outer(sizes, strata.costs)) ** 2).sum(axis=1)
        best, horizon = first_minimum(gcv, sizes, *_PATIENCE)
        if horizon is not None:
            break
    used = np.flatnonzero(knots.coefs[best])
    columns, values, _ = problem.restore(knots.columns[used], knots.coefs[best, used][None])
    return columns, values[0], residuals[best]


def _check_size(tested: int, design: Design, is_tall: bool) -> None:
    most = min(MAX_DENSE // design.n, tested if is_tall else MAX_WORK // (design.n * design.p))
    if tested > most:
        raise ValueError(
            f"Testing {tested:,} columns of a matrix of {design.n:,} × {design.p:,} is past the "
            f"limit. Name at most {most:,} with columns=, or use multi_split."
        )
