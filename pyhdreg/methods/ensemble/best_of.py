"""One rule over the pooled candidates of several estimators."""

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import KW_ONLY, dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd

from ..._typing import Floats
from ...candidates import LeastSquaresFits, Levels, Search
from ...candidates.pool import Pool, SharedData, owner
from ...design import Columns, Data, Features, LeastSquares
from ...parameters import parameter_names, unfitted
from ...rules import Rule, Selection
from ...rules.resampling import Resampling
from ...summary import Summary
from ..base import Method
from ..each_response import by_response
from ..group.group_lasso import MCP
from ..lasso.lasso import Lasso
from ..model_file.fields import Fields, Value
from ..outside import WholeFit, is_estimator, predict_with
from ..spectral.pls import PLS
from ..spectral.ridge import Ridge


@dataclass(eq=False, repr=False)
class BestOf(Method):
    """Choose the method and its tuning parameters at once, from the candidates of several.

    Parameters
    ----------
    estimators : list or mapping by label, optional
        Each estimator of this package brings all its candidates, or those at the values that it
        fixes; its own `select` is not used. Any other scikit-learn regressor is one candidate, and
        sees X as dense numbers, with factors coded. The default is `Lasso`, `MCP`,
        `Ridge` and `PLS`.
    select : str or Rule
        The rule that chooses; it must apply to every estimator. Cross-validation gives them all
        the same folds.
    refit : bool
        Set ``refit=True`` on every estimator of this package that has that option.
    unpenalized : list of int or str, optional
        Columns that every estimator keeps in the model, by position or by name.
    random_state : int
        The seed of the folds.

    Attributes
    ----------
    best_estimator_ : estimator
        The winner, fitted to all the rows.
    method_ : str
        Its label.
    ranking_ : DataFrame
        The best candidate of each estimator, the winner first.
    coef_, intercept_, support_ : ndarray, float, ndarray of int
        Those of the winner, if it is a linear method of this package.
    sigma_, path_, selection_
        The results that all the methods share.

    Examples
    --------
    >>> rng = np.random.default_rng(0)
    >>> X = rng.standard_normal((60, 40))
    >>> y = X.sum(axis=1) + 3 * rng.standard_normal(60)
    >>> BestOf([Lasso(), Ridge()]).fit(X, y).best_estimator_
    Ridge(select='cv')
    """

    estimators: Any = None
    _: KW_ONLY
    select: str | Rule = "cv"
    refit: bool = False
    unpenalized: Columns = None
    random_state: int | None = 0

    _saved = Fields(ranking=Value("ranking_", pd.DataFrame))

    @property
    def _joint(self) -> bool:  # type: ignore[override]
        return all(getattr(member, "_joint", False) for member in self._given().values())

    @property
    def _all_levels(self) -> bool:
        return any(getattr(member, "_all_levels", True) for member in self._given().values())

    @cached_property
    def ranking_(self) -> pd.DataFrame:
        """The best candidate of each estimator, the winner first."""
        if hasattr(self, "estimators_"):
            return by_response(self.estimators_, "ranking_")
        table = self.selection_.sort_values(["selected", "score"], ascending=[False, True])
        table = table.drop_duplicates("method").set_index("method")
        table["levels"] = [
            ", ".join(f"{name}={_short(values[k])}" for name, values in self._pooled[label].items())
            for label, k in table["candidate"].items()
        ]
        return table[[name for name in ("score", "se", "levels") if name in table]]

    def _given(self) -> dict[str, Any]:
        """Return the estimators, by label."""
        given = self.estimators
        if given is None:
            given = [Lasso(), MCP(), Ridge(), PLS()]
        if not isinstance(given, Mapping | list | tuple) or not given:
            raise ValueError(f"estimators must be a list or mapping of regressors, not {given!r}.")
        labelled = given.items() if isinstance(given, Mapping) else _label(given)
        return {str(label): estimator for label, estimator in labelled}

    def _adapt(self, estimator: Any) -> Any:
        """Return the estimator, or a copy with the options that they all take."""
        if not (is_estimator(estimator) and hasattr(estimator, "predict")):
            raise ValueError(
                f"estimators must hold regressors, such as Lasso(), not {estimator!r}."
            )
        own = parameter_names(type(estimator)) if isinstance(estimator, Method) else ()
        if self.unpenalized is not None and "unpenalized" not in own:
            raise ValueError(f"{type(estimator).__name__} cannot keep unpenalized columns.")
        shared = {
            "select": self.select,
            "refit": self.refit or None,
            "unpenalized": self.unpenalized,
        }
        given = {name: value for name, value in shared.items() if name in own and value is not None}
        return unfitted(estimator, **given) if own else estimator

    def _problem(self, data: Data) -> LeastSquares:
        return super()._problem(SharedData.of(data))

    def _propose(self, problem: LeastSquares, levels: Levels | None) -> Iterator[Pool]:
        yield self._pool(problem, None)

    def _fit(self, data: Data) -> Self:
        rule = self._rule()
        return self._finish(*rule.run([self._pool(self._problem(data), rule)]))

    def _pool(self, problem: LeastSquares, rule: Rule | None) -> Pool:
        """Gather the candidates, each path only as far as `rule` needs it."""
        known: dict[Any, Any] = {}
        members = {
            label: self._candidates(self._adapt(estimator), problem, rule, known)
            for label, estimator in self._given().items()
        }
        sizes = [len(fits) for fits in members.values()]
        levels = {
            "method": np.repeat(np.array(list(members), object), sizes),
            "candidate": np.concatenate([np.arange(size) for size in sizes]),
        }
        pooled = list(members.values())
        return Pool(method=self, problem=problem, levels=levels, members=pooled, known=known)

    def _candidates(
        self, member: Any, problem: LeastSquares, rule: Rule | None, known: dict[Any, Any]
    ) -> LeastSquaresFits:
        if not (isinstance(member, Method) and "select" in parameter_names(type(member))):
            whole = WholeFit(method=self, problem=problem, estimator=member)
            if rule is not None:
                rule.check_applies(whole, type(member).__name__ + ", which can only be refitted")
            return whole
        fits: Any
        for fits in member._propose(member._problem(problem.data), member._levels()):
            if rule is None or not rule.stops_early or fits.complete:
                continue
            # A rule that does not apply is refused by the pool, which knows what all members offer.
            if not rule.applies_to(fits):
                break
            if isinstance(rule, Resampling):
                alone = Pool(
                    method=self,
                    problem=problem,
                    levels=fits.levels,
                    complete=False,
                    members=[fits],
                    known=known,
                )
                if _refits_are_settled(rule, alone):
                    break
                for losses in known.values():
                    losses.pop(fits, None)
            elif rule.choose(fits).settled:
                break
        return fits

    def _finish(self, fits: Any, selection: Selection) -> Self:
        super()._finish(fits, selection)
        labels = fits.levels["method"][fits.starts[:-1]]
        self._pooled = {label: m.levels for label, m in zip(labels, fits.members, strict=True)}
        winner, position = owner(fits, selection.index)
        own = slice(selection.index - position, selection.index - position + len(winner))
        if isinstance(winner, WholeFit):
            self.best_estimator_ = winner.fitted
        else:
            parts = {name: values[own] for name, values in selection.parts.items()}
            verdict = replace(selection, scores=selection.scores[own], index=position, parts=parts)
            self.best_estimator_ = winner.method._finish(winner, verdict)
        if isinstance(self.best_estimator_, Method):
            for name in ("coef_", "intercept_", "support_", "sigma_"):
                if hasattr(self.best_estimator_, name):
                    setattr(self, name, getattr(self.best_estimator_, name))
        return self

    def _adopt(self, fits: Pool, index: int) -> None:
        """Nothing is left to do: `_finish` fits the winner."""

    def _predict(self, features: Features) -> Floats:
        return predict_with(self.best_estimator_, features, self._schema)

    def _summary(self) -> Summary:
        best = self.best_estimator_
        summary = best.summary() if isinstance(best, Method) else super()._summary()
        summary.facts.pop("candidate", None)
        summary.title, summary.facts = "BestOf", {"method": self.method_, **summary.facts}
        summary.tables = {f"Ranking, by {self._measure}": self.ranking_, **summary.tables}
        return summary


def _refits_are_settled(rule: Resampling, fits: Pool) -> bool:
    """Tell whether a path has gone far enough. Refits are dear, so they wait for GCV to rise.

    That is no guide for a search, or near interpolation.
    """
    df = fits.rough_df
    gcv = fits.rss / np.maximum(fits.n - df, 1) ** 2
    has_risen = gcv[-1] > 1.05 * gcv.min()
    if not (has_risen or fits.search is Search.DISCRETE or df[-1] > fits.n / 2):
        return False
    selection = rule.choose(fits)
    return selection.settled or bool(has_risen and 2 * df[selection.scores.argmin()] < df[-1])


def _label(estimators: Any) -> Iterator[tuple[str, Any]]:
    """Name each estimator after its class, and number those that share one."""
    names = [type(estimator).__name__ for estimator in estimators]
    total, seen = Counter(names), Counter[str]()
    for name, estimator in zip(names, estimators, strict=True):
        seen[name] += 1
        yield (f"{name} {seen[name]}" if total[name] > 1 else name), estimator


def _short(value: Any) -> str:
    return f"{value:.4g}" if isinstance(value, float) else str(value)
