"""GR-LOL and LOL: two rounds of thresholding, with least squares in between."""

from collections.abc import Iterator
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils import check_scalar

from ..._typing import Floats, Ints
from ...candidates import Candidates, Levels, SupportFits, least_squares
from ...design import LeastSquares
from ...design.repeats import count_points
from ...grouping import Groups, resolve_groups
from ...grouping.strategies import as_grouping
from ...rules import Rule
from ...rules.cross_validation import EnoughFolds
from ...summary import Summary
from ..arguments import read_counts
from ..linear import SparseMethod
from ..model_file.fields import Field, Fields, Value
from ..spectral.components import ENOUGH_LEFT
from ..spectral.noise import sparse_noise_level
from .ranking import Ranking, explains_more, find_leaders, rank_leaders, split_wide, summed_squares

#: The default limit on the leaders' columns, whose least squares costs their number cubed.
MAX_LEADER_COLUMNS = 2000


class Leaders(NamedTuple):
    """The groups, and those of them that lead: by decreasing ρ², and in the order of keeping."""

    groups: Groups
    by_correlation: Ints
    by_coefficient: Ints


@dataclass(kw_only=True, eq=False)
class LeaderFits(SupportFits):
    """Nested models, which keep the first ``levels["n_kept"]`` leaders."""

    leaders: Leaders

    @property
    def partition(self) -> Groups:
        """All the groups."""
        return self.leaders.groups

    def sigma(self, index: int, error: float | None = None) -> float:
        """Leaders can miss a column that others mask, and their residuals then hold its signal.

        Unless the caller's groups say what the model is, other fits bound σ after folds.
        """
        own, problem, design = super().sigma(index, error), self.problem, self.problem.design
        has_groups = (self.n_groups or np.inf) < design.live.size
        if error is None or not own or has_groups or problem.data.features.clusters is not None:
            return own
        left = design.n - design.n_free - design.live.size
        if design.prefers_gram and left >= ENOUGH_LEFT:
            return min(own, (problem.least_rss / left) ** 0.5)
        return min(own, sparse_noise_level(problem))


@dataclass(kw_only=True, eq=False, repr=False)
class LeaderMethod(SparseMethod):
    """What GR-LOL's variants share.

    Parameters
    ----------
    select : str or Rule
        The rule that chooses how many groups to keep. Here "cv" has 5 folds, as published, or up
        to 50 if the leaders have more columns than 60% of the rows.
    n_kept : int or array of int, optional
        A number fixes how many groups are kept; an array is the grid that the rule chooses from.
    thresholds : (float, float or None), optional
        The paper's λ₁ and λ₂, in the units of y: a leader has ρ ≥ λ₁, and is kept if its
        coefficients have norm λ₂ or more. Without λ₂ the rule chooses. See `Coherence.thresholds`.
    refit : bool
        Fit least squares on the groups that are kept. Otherwise they keep their coefficients from
        the regression on all leaders.
    max_leaders : float, optional
        The most groups that may lead: the paper's N*.
    leader_columns : int, optional
        The most columns that the leaders may have: by default half the rows, and at most 2000.
        The columns of a wider group lead, and are kept, one by one. With fewer columns than rows,
        all groups lead by default if an F test finds signal in those left out.
    standardize : bool
        Has no effect: the method is defined on columns of unit norm.

    Attributes
    ----------
    n_kept_ : int
        The number of groups that are kept.
    leaders_, selected_groups_ : list
        The labels of the leaders, by decreasing ρ², and of the groups that are kept.
    """

    select: str | Rule = "cv"
    n_kept: ArrayLike | None = None
    thresholds: tuple[float, float | None] | None = None
    refit: bool = True
    max_leaders: float | None = None
    leader_columns: int | None = None

    _saved = Fields(
        leaders=Value("leaders_", list), selected_groups=Value("selected_groups_", list)
    )

    def _summary(self) -> Summary:
        summary = super()._summary()
        summary.facts["leaders"] = f"{len(self.leaders_)} of {self._n_groups} groups"
        return summary

    def _groups(self, problem: LeastSquares) -> Groups:
        return resolve_groups(None, problem)

    def _tasks(self, problem: LeastSquares) -> tuple[list[LeastSquares], list[float]]:
        """Return the problems that share their leaders, and the weight of each."""
        return [problem], [1.0]

    def _candidates(self, coefs: list[Floats], **fields: Any) -> Candidates:
        """Build the candidates from each task's coefficients."""
        return LeaderFits(coefs=coefs[0], **fields)

    def _propose(self, problem: LeastSquares, levels: Levels | None) -> Iterator[Candidates]:
        tasks, weights = self._tasks(problem)
        given, budget = self._groups(problem), self._budget(tasks)
        second = self._thresholds()[1]
        live = np.any([task.design.scale > 0 for task in tasks], axis=0)
        groups, origin = split_wide(given.restricted(live[given.members]), budget)
        leaders, ranking = self._lead(tasks, weights, groups, budget)
        room = min(MAX_LEADER_COLUMNS, *(_spare_rows(t) - 1 for t in tasks))
        if self.leader_columns is None and ranking.columns.size < live.sum() <= room:
            every, full = self._lead(tasks, weights, groups, groups.members.size)
            if explains_more(tasks, weights, full, ranking):
                leaders, ranking = every, full

        most = np.searchsorted(ranking.ends, self._size_cap(problem.design), side="right") - 1
        if second is not None:
            counts = np.array([np.count_nonzero(ranking.norms >= second)])
        else:
            counts = np.arange(most + 1) if levels is None else levels["n_kept"]
        counts = np.unique(np.minimum(counts, most))
        columns = ranking.columns
        supports = np.arange(columns.size) < ranking.ends[counts, None]
        coefs = [
            least_squares(task, columns, supports, gram)
            if self.refit
            else np.einsum("mj,...j->m...j", supports, whole)
            for task, gram, whole in zip(tasks, ranking.grams, ranking.coefs, strict=True)
        ]
        yield self._candidates(
            coefs,
            method=self,
            problem=problem,
            levels={"n_kept": counts},
            columns=columns,
            selected=supports,
            is_least_squares=bool(self.refit),
            n_groups=groups.n_choices,
            group_counts=counts if groups.n_choices else None,
            leaders=Leaders(given, origin[leaders], origin[ranking.groups]),
        )

    def _lead(
        self, tasks: list[LeastSquares], weights: list[float], groups: Groups, budget: int
    ) -> tuple[Ints, Ranking]:
        """Return the leaders that have at most `budget` columns, and their second ranking."""
        squares = summed_squares([task.xty for task in tasks], weights)
        leaders = find_leaders(groups, squares, budget, self._thresholds()[0])
        leaders = leaders[: self._most_leaders(groups)]
        return leaders, rank_leaders(tasks, weights, groups, leaders)

    def _adopt(self, fits: Any, index: int) -> None:
        super()._adopt(fits, index)
        groups, leaders, ranked = fits.leaders
        self._n_groups = len(groups)
        self.leaders_ = [groups.labels[g] for g in dict.fromkeys(leaders.tolist())]
        kept = np.unique(ranked[: fits.levels["n_kept"][index]])
        self.selected_groups_ = [groups.labels[g] for g in kept]

    def _rule(self) -> Rule:
        return EnoughFolds() if self.select == "cv" else super()._rule()

    def _levels(self) -> Levels | None:
        second = self._thresholds()[1]
        if second is None:
            return read_counts(self.n_kept, "n_kept")
        if self.n_kept is not None:
            raise ValueError("n_kept and the second threshold both say what to keep: give one.")
        return {"threshold": np.array([second])}

    def _thresholds(self) -> tuple[float, float | None]:
        if self.thresholds is None:
            return 0.0, None
        pair: Any = self.thresholds
        if np.shape(pair) != (2,) or not all(
            isinstance(level, Real) and float(level) >= 0
            for level in (pair[0], 0 if pair[1] is None else pair[1])
        ):
            raise ValueError(
                f"thresholds must be two numbers, 0 or more, of which the second may be None: "
                f"got {pair!r}."
            )
        return pair[0], pair[1]

    def _most_leaders(self, groups: Groups) -> int:
        if self.max_leaders is None:
            return len(groups)
        return int(min(len(groups), check_scalar(self.max_leaders, "max_leaders", Real, min_val=0)))

    def _budget(self, tasks: list[LeastSquares]) -> int:
        """Return the most columns that the leaders may have."""
        # Half the rows. The intercept is not counted, as published, but unpenalised columns are.
        rows = [_spare_rows(t) + bool(self.fit_intercept) for t in tasks]
        if self.leader_columns is None:
            half = sum(rows) // (2 * len(rows))
            return max(min(half, 3 * min(rows) // 4, MAX_LEADER_COLUMNS), 0)
        return int(check_scalar(self.leader_columns, "leader_columns", Integral, min_val=1))


def _spare_rows(task: LeastSquares) -> int:
    """Count the design points that the unpenalised columns leave."""
    return count_points(task.data.features) - task.design.n_free


@dataclass(eq=False, repr=False)
class GRLOL(LeaderMethod):
    """Grouping research for leaders (Mougeot, Picard and Tribouley).

    On columns of unit norm, the groups with the largest ρ² = ‖X_gᵀy‖² are the leaders. y is
    regressed on all of them, they are ranked by the norm of their coefficients, and the first few
    are kept. The candidates keep 0, 1, 2, ... groups.

    Parameters
    ----------
    groups : str, Grouping, array (p,) or mapping
        A strategy ("BGa", "BGc", "BGr", "GGa", "GGc" or "GGr"; see `brg` and `gather`), which is
        run again in each fold; or fixed groups, as one label per column or a mapping from label
        to columns.

    Attributes
    ----------
    grouping_ : Grouping or None
        The groups that the strategy built.

    Notes
    -----
    - The leaders have up to n/2 columns. With fewer columns than rows, all groups lead if an F test
      at 1% finds signal in those left out; this is not in the paper. The test has little power once
      the columns number about 95% of the rows: then use `Lasso`, or raise `leader_columns`.
    - Once the leaders have more columns than 60% of the rows, there are more than 5 folds, up to
      50, so that each training set can still fit them all.
    - The columns of a group that is wider than n/2 lead, and are kept, one by one. Constant and
      unpenalised columns are not counted.

    Examples
    --------
    >>> from pyhdreg.datasets import make_grouping_study
    >>> study = make_grouping_study(n_signals=5)
    >>> fit = GRLOL().fit(study.X, study.y)
    >>> fit.grouping_, fit.coef_[:5].round()
    (<Grouping BGa: 1000 columns in 689 groups>, array([ 5.,  4.,  5., -6., -6.]))
    """

    groups: Any = "BGa"

    _saved = Fields(grouping=Field("grouping_"))

    def _groups(self, problem: LeastSquares) -> Groups:
        return resolve_groups(self.groups, problem, self.random_state)

    def _adopt(self, fits: Any, index: int) -> None:
        super()._adopt(fits, index)
        self.grouping_ = None
        if isinstance(self.groups, str):
            self.grouping_ = as_grouping(self.groups, fits.leaders.groups, fits.problem.design)


@dataclass(eq=False, repr=False)
class LOL(LeaderMethod):
    """Learning out of leaders: `GRLOL` with each column as a group of its own.

    It never correlates all pairs of columns, so it has no limit on their number.

    Examples
    --------
    >>> from pyhdreg.datasets import make_grouping_study
    >>> study = make_grouping_study(n_signals=5)
    >>> LOL(select="linselect").fit(study.X, study.y).support_
    array([0, 1, 2, 3, 4])
    """
