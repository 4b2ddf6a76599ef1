"""GR-LOL, iterated on its own residual."""

from collections.abc import Hashable, Iterator, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from ..._typing import Ints
from ...candidates import Levels, SupportFits, log_choose
from ...design import Design, LeastSquares
from ...grouping import Groups, resolve_groups
from ...rules import Rule
from ...summary import Summary
from ..arguments import read_counts
from ..linear import SparseMethod
from ..model_file.fields import Fields, Value
from .pursuit import Pursuit

#: The most columns that are searched for: a round's cost grows with the cube of this.
MAX_SIZE = 1000

_GROWTH = 1.4
# Below this size, going on costs less than asking the rule whether to.
_FIRST_STAGE = 60
# With so few groups, the search goes through every size.
_FEW_GROUPS = 30


@dataclass(kw_only=True, eq=False)
class SearchedFits(SupportFits):
    """Fits of increasing rank, each on some `groups`, given by their positions in `labels`."""

    labels: Sequence[Hashable] | pd.Index
    groups: list[Ints]

    kind = "searched"


@dataclass(eq=False, repr=False)
class LeaderPursuit(SparseMethod):
    """Least squares on a few columns or groups, found by iterating GR-LOL on the residual.

    Each round screens the residual for leaders, regresses on the model and the best of them, and
    removes the least significant until the model has its size again. The size grows when the
    support repeats. The candidates are the best support seen of each size.

    Parameters
    ----------
    groups : array (p,), mapping, Grouping or str, optional
        Columns that enter and leave together, as for `GroupLasso`.
    size : int or array of int, optional
        A number fixes the most columns in the model; an array is the grid that the rule chooses
        from. By default, if there are n − 1 columns or more, candidates have up to n/2 of them,
        and no more than n observations can identify. The search ends when it finds only what pure
        noise would give, or at 1000 columns. Past 500, the full model (of up to 4000) comes last.
    select : str or Rule
        The rule that chooses the size. "auto" is LinSelect, checked by cross-validation if the
        signal looks weak or dense.
    max_features, unpenalized, fit_intercept, random_state
        The options that the sparse methods share. `standardize` has no effect.

    Attributes
    ----------
    size_ : int
        The chosen size.
    selected_groups_ : list
        The labels of the selected groups.
    coef_, intercept_, support_, sigma_, path_, selection_
        The results that the linear methods share.

    Notes
    -----
    Screening partials the model out of each column, and removal is by t or F statistic. A search
    finds noise columns that slip just under LinSelect's penalty, so the default rule undoes the
    last steps of its choice until one passes an F test at 10%, with Bonferroni's correction.

    Examples
    --------
    >>> from pyhdreg.datasets import make_grouping_study
    >>> study = make_grouping_study(n_signals=10, pi=0.4, rho=0.8)
    >>> LeaderPursuit().fit(study.X, study.y).support_
    array([0, 1, 2, 3, 4, 5, 6, 7, 8, 9])
    """

    groups: Any = None
    _: KW_ONLY
    size: ArrayLike | None = None
    select: str | Rule = "auto"

    _saved = Fields(selected_groups=Value("selected_groups_", list))

    def _levels(self) -> Levels | None:
        return read_counts(self.size, "size")

    def _propose(self, problem: LeastSquares, levels: Levels | None) -> Iterator[SearchedFits]:
        design = problem.design
        groups = resolve_groups(self.groups, problem, self.random_state)
        search = Pursuit(problem, groups.restricted(design.scale[groups.members] > 0))
        room = _reach(design, search.groups) if levels is None else int(levels["size"][-1])
        room = min(room, design.max_rank, self._size_cap(design))
        size, cap = 0, min(room, MAX_SIZE)
        has_full = MAX_SIZE < room == design.max_rank and search.can_fit_all
        if has_full and levels is not None:  # it needs no search
            cap = min(cap, int(levels["size"][levels["size"] < room].max(initial=0)))
        while size < cap and not search.is_finished:
            if levels is None and len(groups) > _FEW_GROUPS and search.is_futile(size):
                break
            if levels is None and size >= _FIRST_STAGE:
                yield self._candidates(search, size, None, complete=False)
            size = max(int(_GROWTH * size), size + 6)
            size = size if 1.1 * size < cap else cap  # a last small step would cost as much again
            search.prepare(size if levels is None else cap)
            search.settle(size)
        has_full &= levels is not None or (2 * size >= MAX_SIZE and not search.is_finished)
        yield self._candidates(search, cap, levels, complete=True, has_full=has_full)

    def _candidates(
        self,
        search: Pursuit,
        cap: int,
        levels: Levels | None,
        complete: bool,
        has_full: bool = False,
    ) -> SearchedFits:
        groups, sizes = search.groups, search.improving(cap)
        best = search.best
        if has_full:
            rank = search.problem.design.max_rank
            sizes, best = np.append(sizes, rank), best | {rank: np.flatnonzero(groups.sizes)}
        if levels is not None:
            sizes = sizes[np.searchsorted(sizes, levels["size"], side="right") - 1]
        chosen = [best[size] for size in sizes.tolist()]
        counts, every = np.array([len(some) for some in chosen]), np.concatenate(chosen)
        columns, at = np.unique(groups.members[groups.entries(every)], return_inverse=True)
        supports = np.zeros((len(chosen), columns.size), bool)
        supports[np.arange(len(chosen)).repeat(counts).repeat(groups.sizes[every]), at] = True
        return SearchedFits.on_supports(
            search.problem,
            columns,
            supports,
            method=self,
            levels={"size": sizes},
            complete=complete,
            selected=supports,
            n_groups=groups.n_choices,
            group_counts=counts if groups.n_choices else None,
            labels=groups.labels,
            groups=chosen,
        )

    def _adopt(self, fits: SearchedFits, index: int) -> None:
        super()._adopt(fits, index)
        self.selected_groups_ = [fits.labels[g] for g in np.sort(fits.groups[index]).tolist()]

    def _summary(self) -> Summary:
        summary = super()._summary()
        if self.groups is not None:
            summary.facts["groups kept"] = len(self.selected_groups_)
        return summary


def _reach(design: Design, groups: Groups) -> int:
    """Return the largest size worth searching: past it, the best of all supports fits any noise."""
    room = design.n - design.n_free
    if design.live.size < max(room, 1):
        return room
    count, sizes = int(np.count_nonzero(groups.sizes)), np.arange((room + 3) // 2)
    return int(sizes[log_choose(count, sizes * count / groups.members.size) <= room][-1])
