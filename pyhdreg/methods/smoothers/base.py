"""What the linear smoothers have in common."""

from abc import abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from ..._typing import Floats, Ints
from ...candidates import LeastSquaresFits, Levels
from ...candidates.left_out import LARGEST, REST, add_squares
from ...design import Features
from ...design.storage import blocks
from ...design.unseen import average_over_levels
from ...rules import Rule
from ...rules.smoothing import GuardedLeaveOneOut
from ...summary import Summary
from ..arguments import read_grid
from ..base import Method

#: Some fitted functions, which give predictions (functions, rows). It can be pickled.
Model = Callable[[Features], Floats]
Fits = TypeVar("Fits", bound="SmootherFits")


@dataclass(kw_only=True, eq=False)
class SmootherFits(LeastSquaresFits):
    """Fits A·y, for matrices A that do not depend on y."""

    kind = "smoothers"

    def offers(self) -> set[str]:
        return {"df", "loo", "spaces"}

    @abstractmethod
    def model(self, which: Ints) -> Model:
        """Return some of the candidates as functions, which hold nothing of the caller's."""

    def predict(self, features: Features) -> Floats:
        every = np.arange(len(self))
        parts = blocks(len(self), self.n // 8)
        return np.concatenate(
            [average_over_levels(self.model(every[part]), features) for part in parts]
        )

    @property
    def can_interpolate(self) -> bool:
        return True

    @cached_property
    def loo_error(self) -> Floats:
        sums = self.loo_squares
        return np.maximum(sums[REST] + sums[LARGEST], self.problem.rss_floor) / self.n

    @cached_property
    def loo_squares(self) -> Floats:
        """The sums of `candidates.left_out`."""
        sums = np.zeros((3, len(self)))
        for part in blocks(len(self), self.n, least=8):
            add_squares(sums[:, part], self.loo_residuals(np.arange(len(self))[part]) ** 2)
        return sums

    def describe(self) -> dict[str, NDArray[Any]]:
        return {**self.levels, "df": self.df, "rss": self.rss}


@dataclass(kw_only=True, eq=False, repr=False)
class Smoother(Method):
    """A method that proposes `SmootherFits`.

    Parameters
    ----------
    select : str or Rule
        The rule that chooses. "auto" is leave-one-out error, guarded so that no one row decides.
    random_state : int
        The seed of the folds, if the rule is cross-validation.

    Attributes
    ----------
    df_ : float
        The degrees of freedom of the fit: the trace of its smoothing matrix.
    """

    select: str | Rule = "auto"
    random_state: int | None = 0

    def _adopt(self, fits: SmootherFits, index: int) -> None:
        self._model, self.df_ = fits.model(np.array([index])), float(fits.df[index])

    def _predict(self, features: Features) -> Floats:
        return average_over_levels(self._model, features)[0]

    def _summary(self) -> Summary:
        summary = super()._summary()
        summary.facts["degrees of freedom"] = self.df_
        return summary


def far_enough(
    propose: Callable[[Levels], Fits], grid: Levels, further: Callable[[Fits, int], Levels | None]
) -> Fits:
    """Propose on a default grid, and on a `further` one while the best is at an end of it.

    The default rule says which is best, so that every rule sees the same candidates.
    """
    fits = propose(grid)
    while fits.n > 2 and (longer := further(fits, GuardedLeaveOneOut().choose(fits).index)):
        fits = propose(longer)
    return fits


def check_size(count: int, limit: int, what: str, instead: str) -> None:
    """Refuse a job whose cost grows as the square or the cube of `count`, before it starts."""
    if count > limit:
        raise ValueError(
            f"{what} works on an n × n matrix and is limited to n = {limit:,}, but n is "
            f"{count:,}. Use {instead} instead."
        )


def read_bandwidths(values: Any) -> Floats:
    """Check one or more bandwidths, and return them with the widest first."""
    grid = read_grid(values, "bandwidth")
    if not grid[0] > 0:
        raise ValueError(f"bandwidth must be positive: got {values}.")
    return grid[::-1].copy()
