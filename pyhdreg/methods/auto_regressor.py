"""The best prediction that the library can make with one linear model."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np

from .._solvers.jit import Floats
from ..candidates import Levels
from ..candidates.blend import Blend, stack, tame
from ..design import Data, Problem
from ..rules import Auto, LeaveOneOut, LinSelect, Rule, Selection
from ..summary import Summary
from .lasso import Lasso
from .leader_pursuit import LeaderPursuit
from .linear import LinearMethod
from .principal import Ridge

#: Ridge takes part if n·p·min(n, p), the cost of its eigenvectors, is at most this.
MAX_RIDGE_WORK = 5e10

_MODELS = np.array(["LeaderPursuit", "Lasso", "Ridge", "blend"])
_FOLDS = 5


class _Member(NamedTuple):
    """A tuned fit: coefficients (p,) on the design, and residuals (n,) on rows left out."""

    coef: Floats
    df: float
    residuals: Floats


@dataclass(eq=False, repr=False)
class AutoRegressor(LinearMethod):
    """A sparse, a shrunken and a dense fit, combined into one linear model.

    It tunes `LeaderPursuit`, `Lasso` and `Ridge`, and averages their coefficients with the weights
    that minimise the error on rows left out: by 5-fold cross-validation for the first, and by
    leave-one-out for the others. Where the sparse model is clearly right, it is returned alone.

    Parameters
    ----------
    unpenalized, fit_intercept, standardize, random_state
        The options that the linear methods share.

    Attributes
    ----------
    weights_ : dict
        The weight of each of the three fits, by name.
    model_ : str
        ``"blend"``, or the name of the fit that was returned alone.
    coef_, intercept_, support_, sigma_, path_, selection_
        The results that the linear methods share. The candidates are the three fits and their mean.

    Examples
    --------
    >>> from pyhdreg.datasets import make_grouping_study
    >>> study = make_grouping_study(n_signals=5)
    >>> fit = AutoRegressor().fit(study.X, study.y)
    >>> fit.model_, fit.support_
    ('LeaderPursuit', array([0, 1, 2, 3, 4]))
    """

    def _fit(self, data: Data) -> Self:
        fits = next(self._propose(self._problem(data), None))
        is_alone = fits.weights.max() == 1
        index = int(fits.weights.argmax()) if is_alone else len(fits) - 1
        return self._finish(fits, Selection(fits.errors, index, reason="out-of-sample error"))

    def _propose(self, problem: Problem, levels: Levels | None) -> Iterator[Blend]:
        options: dict[str, Any] = self.get_params()
        pursuit, design = LeaderPursuit(**options), problem.design
        sparse, is_regular = _tune(pursuit, LinSelect(), problem)
        others = [_tune(Lasso(**options), Auto(), problem)[0]]
        if design.n * design.p * min(design.n, design.p) <= MAX_RIDGE_WORK:
            others.append(_tune(Ridge(**options), LeaveOneOut(), problem)[0])

        # So far the sparse fit's residuals flatter it, since every row helped to choose its
        # support. But LinSelect's choice cannot halve the others' error by flattery alone.
        errors = (tame(np.array([m.residuals for m in (sparse, *others)])) ** 2).sum(axis=1)
        is_right = errors[0] <= problem.rss_floor or (
            is_regular and errors[0] < errors[1:].min() / 2
        )
        is_stable = True
        if not is_right and sparse.coef.any():
            sparse, is_stable = self._cross_validate(pursuit, sparse, problem)
        members = [sparse, *others]
        residuals = tame(np.array([member.residuals for member in members]))
        if is_right or (is_stable and not _is_beaten(residuals, is_empty=not sparse.coef.any())):
            weights = np.eye(len(members))[0]
        else:
            weights = stack(residuals)

        coefs = np.array([member.coef for member in members])
        coefs, residuals = (np.vstack([rows, weights @ rows]) for rows in (coefs, residuals))
        columns = np.flatnonzero(coefs.any(axis=0))
        yield Blend(
            method=self,
            problem=problem,
            levels={"model": np.append(_MODELS[: len(members)], _MODELS[-1])},
            columns=columns,
            coefs=coefs.take(columns, 1),
            weights=weights,
            member_df=np.array([member.df for member in members]),
            errors=(residuals**2).mean(axis=1),
        )

    def _cross_validate(
        self, pursuit: LeaderPursuit, sparse: _Member, problem: Problem
    ) -> tuple[_Member, bool]:
        """Search again without each fold; tell also whether most folds found the same support."""
        data, design, support = problem.data, problem.design, np.flatnonzero(sparse.coef)
        folds = np.random.default_rng(self.random_state).permutation(data.n) % _FOLDS
        # Searching past the size, and coming back, finds better supports of that size.
        levels = {"size": np.array([support.size, support.size * 5 // 4 + 2])}
        residuals, agreements = np.empty(data.n), 0
        for fold in range(_FOLDS):
            test = np.flatnonzero(folds == fold)
            fits: Any = pursuit._refit(data.take(np.flatnonzero(folds != fold)), levels)
            residuals[test] = data.y[test] - fits.predict(data.take(test).features)[0]
            agreements += np.array_equal(fits.columns[fits.coefs[0] != 0], support)
        return sparse._replace(residuals=residuals * design.root), agreements >= _FOLDS - 1

    def _adopt(self, fits: Blend, index: int) -> None:
        super()._adopt(fits, index)
        weights = np.zeros(3)
        weights[: fits.weights.size] = fits.weights
        self.weights_ = dict(zip(_MODELS[:3].tolist(), weights.tolist(), strict=True))

    def _summary(self) -> Summary:
        summary = super()._summary()
        table = self.selection_.set_index("model").rename(columns={"score": "held-out error"})
        summary.tables["Weights"] = table.drop(columns="selected").rename_axis(None)
        return summary


def _tune(method: LinearMethod, rule: Rule, problem: Problem) -> tuple[_Member, bool]:
    """Tune a member; tell also whether no row comes near to determining its own fit."""
    fits: Any
    fits, selection = rule.run(method._propose(problem, None))
    which = np.array([fits.pruned(selection.index)])
    coef = np.zeros(problem.design.p)
    coef[fits.columns] = fits.coefficients(which)[0]
    residuals, left_out = fits.residuals(which)[0], fits.loo_residuals(which)[0]
    is_regular = bool((np.abs(left_out) <= 3 * np.abs(residuals)).all())
    return _Member(coef, float(fits.df[which[0]]), left_out), is_regular


def _is_beaten(residuals: Floats, is_empty: bool) -> bool:
    """Tell whether some member has a lower error than the first, by a paired test."""
    squares = (residuals / max(np.abs(residuals).max(), np.finfo(float).tiny)) ** 2
    gains = squares[0] - squares[1:]
    needed = 1.5 if is_empty else 1.0
    return bool((gains.sum(axis=1) > needed * np.sqrt(gains.shape[1]) * gains.std(axis=1)).any())
