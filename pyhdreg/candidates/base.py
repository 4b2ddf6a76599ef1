"""What a rule may ask of a method's candidate fits, whatever their loss."""

import copy
from abc import ABC, abstractmethod
from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar, Protocol, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import gammaln

from .._typing import Floats, Ints
from ..design import Data, Features, Problem
from ..design.unseen import as_seen_from

#: The values of a method's tuning parameters, by name: one entry per candidate.
Levels = dict[str, NDArray[Any]]


class Proposer(Protocol):
    """What candidates need of the estimator that proposed them."""

    random_state: int | None

    def _levels(self) -> Levels | None: ...

    def _refit(self, data: Data, levels: Levels) -> "Candidates": ...


class Search(IntEnum):
    """How y chose the columns of each candidate."""

    #: It did not, so leave-one-out errors are exact.
    NONE = 0
    #: By a convex penalty. The fit is continuous in y, and leave-one-out errors are close.
    CONTINUOUS = 1
    #: By a search in which one row can make the fit jump. Only refits show its error.
    DISCRETE = 2


def log_choose(total: float, count: ArrayLike) -> Floats:
    """Return the log of the number of ways to choose `count` of `total`, held fixed past half."""
    count = np.minimum(count, total / 2)
    return gammaln(total + 1) - gammaln(count + 1) - gammaln(total - count + 1)


@dataclass(kw_only=True, eq=False)
class Candidates(ABC):
    """A method's m candidate fits to one problem, the simplest first.

    Everything is computed when it is first asked for. `LeastSquaresFits` adds what only squared
    error has.
    """

    method: Proposer
    problem: Problem
    levels: Levels
    #: False while the method has more candidates to give.
    complete: bool = True

    #: The row of `rules.auto.POLICIES` that says what ``"auto"`` means for them.
    kind: ClassVar[str] = "models"

    if TYPE_CHECKING:  # see `offers`

        @cached_property
        def loo_error(self) -> Floats: ...

        @cached_property
        def log_count(self) -> Floats: ...

    def __len__(self) -> int:
        return len(next(iter(self.levels.values())))

    @property
    def n(self) -> int:
        """The number of observations."""
        return self.problem.design.n

    def offers(self) -> set[str]:
        """Name the optional quantities that rules may rely on. A subclass defines those it names.

        ===============  ======================================================================
        ``"df"``         `df`; for least squares also `minimal_penalty`
        ``"intervals"``  nothing, but asks a rule that refits to keep each row's held-out loss
        ``"loo"``        `loo_error`, the mean leave-one-out deviance; for least squares it comes
                         from `leverages`, as do `loo_residuals`
        ``"log_count"``  `log_count`, the log of the number of models of each candidate's size
        ``"spaces"``     `spaces`, those of LinSelect
        ===============  ======================================================================
        """
        return set()

    @abstractmethod
    def predict(self, features: Features) -> Floats:
        """Return every candidate's predictions (m, rows, ...), in the caller's units."""

    @cached_property
    def deviance(self) -> Floats:
        """The weighted sum of each candidate's loss on its own rows."""
        problem = self.problem
        losses = problem.loss.deviances(problem.data, self.predict(problem.data.features))
        return losses @ problem.design.sqrt_weights**2

    @cached_property
    @abstractmethod
    def df(self) -> Floats:
        """Degrees of freedom, the intercept included. Only nominal unless it is offered."""

    @property
    def rough_df(self) -> Floats:
        """`df` to within a few percent, where that is much quicker."""
        return self.df

    @property
    def search(self) -> Search:
        """How y chose the columns."""
        return Search.NONE

    @property
    def can_interpolate(self) -> bool:
        """Whether the method could fit noise exactly, so that a small deviance proves nothing."""
        design = self.problem.design
        return design.live.size + design.n_free >= design.n - 1

    def held_out(self, train: Ints, test: Ints, by_row: bool = False) -> Floats:
        """Refit at the same parameters on `train`; return each candidate's weighted loss on `test`.

        That is a sum, or with `by_row` its terms (m, rows), in the order of the rows.
        """
        test = np.unique(test)
        losses = self._held_out_losses(train, test) * self.problem.error_weights[test]
        return losses if by_row else losses.sum(axis=1)

    def refitting_up_to(self, index: int) -> Self:
        """Return a copy whose refits may stop at one candidate, which stands in for later ones."""
        twin = copy.copy(self)
        if len(self.levels) == 1:
            twin._fold_levels = {name: at[: index + 1] for name, at in self._fold_levels.items()}
        return twin

    def describe(self) -> dict[str, NDArray[Any]]:
        """Return the columns of `selection_` that describe the candidates."""
        return {**self.levels, "deviance": self.deviance}

    def _held_out_losses(self, train: Ints, test: Ints) -> Floats:
        """If the refit has fewer candidates, its last one stands in for the rest."""
        data = self.problem.data
        training = data.take(train)
        refit = self._refitted_on(training)
        losses = self.problem.loss.held_out(
            lambda rows: refit.predict(as_seen_from(training.features, rows)), data, train, test
        )
        return losses[np.minimum(np.arange(len(self)), len(losses) - 1)]

    def _refitted_on(self, training: Data) -> "Candidates":
        """Return what stands for these candidates on other rows. It is only asked to predict."""
        return self.method._refit(training, self._fold_levels)

    @property
    def _jumps_at_levels(self) -> bool:
        """Whether the fit jumps at the penalties that the method chose, as refits do at knots."""
        return False

    @cached_property
    def _fold_levels(self) -> Levels:
        """The parameters that stand for these candidates on other rows.

        On other rows a jump falls on either side of its penalty, and the candidate before it would
        get the credit for the one after. The middle of the range that gives each fit is safe.
        """
        if not self._jumps_at_levels or "alpha" not in self.levels or self.method._levels():
            return self.levels
        alphas = self.levels["alpha"]
        above = np.append(-np.inf, alphas[:-1])
        # The range of an empty fit, which heads a path, has no upper end.
        middles = np.where(above >= alphas, (above + alphas) / 2, 1e3 * alphas)
        return self.levels | {"alpha": middles}
