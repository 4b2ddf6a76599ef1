"""Sparse additive models."""

from collections.abc import Iterator
from dataclasses import KW_ONLY, dataclass, fields
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from sklearn.utils import check_scalar
from sklearn.utils.validation import check_is_fitted

from ..._typing import Floats, Ints
from ...candidates import LeastSquaresFits, Levels
from ...candidates.pool import Pool, SharedData, owner
from ...design import Columns, Data, Design, Features, LeastSquares, read_features
from ...design.storage import MAX_DENSE
from ...rules import Rule
from ...summary import Summary
from ..base import Method
from ..group.fits import GroupFits
from ..group.group_lasso import GroupLasso
from .spline_bases import SplineBases


@dataclass(eq=False, repr=False)
class SparseAdditive(Method):
    """A sum of smooth functions of a few of the columns, which may outnumber the rows.

    Each fⱼ is a centred cubic spline with knots at quantiles, and a straight line beyond the data.
    The group lasso on their bases proposes sets of columns: with dⱼ the size of one, it minimises

        ‖y − b − Σ fⱼ(xⱼ)‖²/(2n) + α·Σ √dⱼ·‖fⱼ(xⱼ)‖/√n.

    Across a gap in the data, fⱼ strays from the range of its fitted values by at most a quarter
    of that range. A factor of a DataFrame is one component, with a value for each level.

    Parameters
    ----------
    alpha : float or array, optional
        A number fixes the penalty; an array is the grid that the rule chooses from.
    n_basis : int, optional
        dⱼ, for columns with enough distinct values; 1 gives straight lines. By default the rule
        chooses among 1, 3, d and 2d, with d = 3 + ⌈n^(1/5)⌉ and none above n/8. It is d if `alpha`
        is given, and for unpenalised columns.
    penalty : {"lasso", "mcp", "scad"}
        As for `GroupLasso`. The concave penalties shrink large components less.
    select : str or Rule
        The rule that chooses the penalty.
    refit : bool
        Replace each candidate by least squares on its components. Without this, the penalty
        that predicts best keeps many false ones.
    unpenalized : list of int or str, optional
        Columns whose components are always in the model.
    max_features : int, optional
        A cap on the number of penalised components.
    random_state : int
        The seed of the folds, if the rule is cross-validation.

    Attributes
    ----------
    support_ : ndarray of int
        The sorted positions in X of the columns that have a component.
    selected_groups_ : list
        Their names.
    n_basis_ : int
        The chosen size of the bases.
    alpha_, intercept_, sigma_, path_, selection_
        The results that the penalised methods share.

    Examples
    --------
    >>> rng = np.random.default_rng(0)
    >>> X = rng.uniform(-2, 2, (150, 200))
    >>> y = X[:, 0] ** 2 + np.sin(2 * X[:, 1]) + 0.3 * rng.standard_normal(150)
    >>> fit = SparseAdditive().fit(X, y)
    >>> fit.support_
    array([0, 1])
    >>> np.diff(fit.component(0, [0.0, 1.0])).round()
    array([1.])
    """

    alpha: ArrayLike | None = None
    _: KW_ONLY
    n_basis: int | None = None
    penalty: str = "lasso"
    select: str | Rule = "auto"
    refit: bool = True
    unpenalized: Columns = None
    max_features: int | None = None
    random_state: int | None = 0

    def component(self, column: int | str, grid: ArrayLike | None = None) -> pd.Series:
        """Evaluate one column's function, which has mean 0 on the training rows.

        Parameters
        ----------
        column : int or str
            The column's position or name.
        grid : array (m,), optional
            Where to evaluate it: by default 200 points over the training range, or every level of
            a factor.

        Returns
        -------
        Series
            The values, indexed by `grid`; zeros if the column was not selected.
        """
        check_is_fitted(self, "n_features_in_")
        if hasattr(self, "estimators_"):
            raise ValueError("This fit has several responses: ask one of its estimators_.")
        schema, bases = self._schema, self._bases
        columns = schema.locate([column], "column")
        position = int(schema.source[columns[0]])
        if position in schema.levels:
            seen = schema.declared[position].intersection(schema.levels[position], sort=False)
            index = seen if grid is None else pd.Index(grid)
            if unknown := index.difference(schema.levels[position]).tolist():
                raise ValueError(f"Column {column!r} has no levels {unknown}.")
            inputs = np.array([index == level for level in schema.dummies(position)], float).T
        else:
            knots = bases.knots[columns[0]]
            default = np.linspace(knots[0], knots[-1], 200)
            index = pd.Index(default if grid is None else np.atleast_1d(grid), dtype=float)
            inputs = index.to_numpy()[:, None]
        values = self._terms(inputs, columns).sum(axis=0)
        return pd.Series(values, index.rename(schema.input_name(position)), name="component")

    def _problem(self, data: Data) -> LeastSquares:
        return super()._problem(SharedData.of(data))

    def _design(self, features: Features) -> Design:
        return self._expand(features, self._usual_size(features))[1]

    def _usual_size(self, features: Features) -> int:
        """Return the size of the bases if none is chosen. A fold takes it from all the rows."""
        if self.n_basis is not None:
            return int(check_scalar(self.n_basis, "n_basis", Integral, min_val=1))
        n = (features.whole or features).rows.size
        return max(min(3 + int(np.ceil(n**0.2)), n // 8), 1)

    def _expand(self, features: Features, size: int) -> tuple[SplineBases, Design]:
        """Return the bases of one size, and the design of their values."""
        sizes = np.full(features.storage.shape[1], size)
        free = features.schema.locate(self.unpenalized, "unpenalized")
        sizes[free] = self._usual_size(features)
        if (key := ("spline bases", sizes.tobytes())) not in features.cache:
            bases = SplineBases.of(features, sizes)
            expanded = read_features(bases.expand(features.matrix(), np.arange(sizes.size)).T)
            expanded.weights = features.weights
            features.cache[key] = bases, expanded
        bases, expanded = features.cache[key]
        return bases, Design.of(expanded, unpenalized=bases.functions(free))

    def _propose(self, problem: LeastSquares, levels: Levels | None) -> Iterator["Sizes"]:
        data, usual = problem.data, self._usual_size(problem.data.features)
        alphas: dict[int, Floats | None] = {usual: None if levels is None else levels["alpha"]}
        if levels is not None and "n_basis" in levels:
            sizes = levels["n_basis"]
            alphas = {size: levels["alpha"][sizes == size] for size in np.unique(sizes).tolist()}
        elif levels is None and self.n_basis is None:
            most = min(data.n // 8, MAX_DENSE // (2 * data.n * data.features.storage.shape[1]))
            alphas |= {size: None for size in (1, 3, 2 * usual) if size <= most}
        paths = [self._trace(data, size, alphas[size]) for size in sorted(alphas)]
        members: list[LeastSquaresFits] = [next(path) for path in paths]
        while True:  # the paths go on together, for as long as the rule asks
            joined = {k: np.concatenate([m.levels[k] for m in members]) for k in members[0].levels}
            done = all(fits.complete for fits in members)
            yield Sizes(method=self, problem=problem, levels=joined, members=members, complete=done)
            if done:
                return
            members = [next(path, fits) for path, fits in zip(paths, members, strict=True)]

    def _trace(self, data: Data, size: int, alphas: Floats | None) -> Iterator["AdditiveFits"]:
        """Yield ever longer prefixes of the group lasso's path, on bases of one size."""
        bases, design = self._expand(data.features, size)
        groups = data.features.schema.source[bases.owners]
        solver = GroupLasso(groups, self.penalty, refit=self.refit, tol=1e-7)
        linear, cap = LeastSquares(Data(design.features, data.y), design), np.inf
        if self.max_features is not None:
            cap = check_scalar(self.max_features, "max_features", Integral, min_val=0)
        stages = solver._propose(linear, None if alphas is None else {"alpha": alphas})
        for fits in stages:
            if (past := np.flatnonzero(_count_components(fits) > cap)).size:
                if not (kept := fits.levels["alpha"][: past[0]]).size:
                    raise ValueError("alpha selects more components than max_features allows.")
                *_, fits = solver._propose(linear, {"alpha": kept})
            state = {item.name: getattr(fits, item.name) for item in fields(fits) if item.init}
            state |= {"method": self, "problem": LeastSquares(data, design), "partition": None}
            state["levels"] = {"n_basis": np.full(len(fits), size), **fits.levels}
            yield AdditiveFits(**state, splines=bases)
            if past.size:
                return

    def _adopt(self, pool: "Sizes", index: int) -> None:
        fits, index = owner(pool, index)
        design, self._bases = fits.problem.design, fits.splines
        used, values, intercept = fits.problem.restore(fits.columns, fits.coefs[index])
        coef, owners = np.zeros(design.p), self._bases.owners
        coef[used] = values
        #: The columns of the matrix that have a term; and by column, its coefficients and its mean.
        self._columns = np.unique(owners[coef != 0])
        spans = {j: slice(*owners.searchsorted([j, j + 1])) for j in self._columns.tolist()}
        self._coefs = {j: coef[span].copy() for j, span in spans.items()}
        self._means = {j: float(coef[span] @ design.centre[span]) for j, span in spans.items()}
        self.intercept_ = float(intercept + sum(self._means.values()))
        sources = self._schema.source[self._columns]
        self.support_ = np.unique(sources)
        self.selected_groups_ = [self._schema.input_name(j) for j in self.support_]
        #: The least and the greatest value of each column's term between its extreme rows.
        self._limits = dict.fromkeys(spans, (-np.inf, np.inf))
        terms = self._terms(fits.problem.data.features.matrix(self._columns), self._columns)
        # In a gap between the rows and an outlier, nothing holds a cubic down.
        margin = np.ptp(terms, axis=1) / 4
        limits = zip(terms.min(axis=1) - margin, terms.max(axis=1) + margin, strict=True)
        self._limits = dict(zip(spans, limits, strict=True))
        components = (self.support_[:, None] == sources) @ terms
        self._sizes = np.sqrt(components**2 @ design.sqrt_weights**2 / design.n)

    def _terms(self, inputs: Floats, columns: Ints) -> Floats:
        """Return the centred terms (columns, rows) of some columns, given their values."""
        out, bases = np.zeros(inputs.shape[::-1]), self._bases
        for row, x, j in zip(out, inputs.T, columns, strict=True):
            if j not in self._coefs:
                continue
            row[:] = self._coefs[j] @ bases.expand(x[:, None], np.array([j])) - self._means[j]
            inside = (bases.knots[j, 0] <= x) & (x <= bases.knots[j, -1])
            row[inside] = row[inside].clip(*self._limits[j])
        return out

    def _predict(self, features: Features) -> Floats:
        terms = self._terms(features.matrix(self._columns), self._columns)
        return self.intercept_ + terms.sum(axis=0)

    def _summary(self) -> Summary:
        summary = super()._summary()
        summary.facts["components kept"] = f"{self.support_.size} of {self.n_features_in_}"
        names = pd.Index(self.selected_groups_, tupleize_cols=False)
        table = pd.DataFrame({"sd of component": self._sizes}, names)
        summary.coefficients = table.iloc[np.argsort(-self._sizes, kind="stable")]
        return summary


@dataclass(kw_only=True, eq=False)
class AdditiveFits(GroupFits):
    """Group-lasso fits on a design of splines, which predict from the caller's columns."""

    splines: SplineBases

    def predict(self, features: Features) -> Floats:
        used, coefs, intercepts = self.problem.restore(self.columns, self.coefs)
        splines = self.splines
        columns = np.unique(splines.owners[used])
        places = np.searchsorted(splines.functions(columns), used)
        functions = splines.expand(features.matrix(columns), columns)
        return coefs @ functions[places] + intercepts[:, None]

    def describe(self) -> dict[str, NDArray[Any]]:
        return {**self.levels, "n_components": _count_components(self), "rss": self.rss}


@dataclass(kw_only=True, eq=False)
class Sizes(Pool):
    """The paths for several sizes of the bases, the smallest first."""

    def describe(self) -> dict[str, NDArray[Any]]:
        tables = [fits.describe() for fits in self.members]
        return {name: np.concatenate([table[name] for table in tables]) for name in tables[0]}


def _count_components(fits: GroupFits) -> Ints:
    return (fits.penalty.norms(fits.latent) > 0).sum(axis=1)
