"""What only candidates under squared error have: residuals, a noise level, LinSelect's spaces."""

from abc import abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from .._typing import Floats, Ints
from ..design import LeastSquares
from ..design.storage import blocks
from .base import Candidates, Search


@dataclass(eq=False)
class Spaces:
    """LinSelect's approximation spaces S, and how far each candidate f is from them.

    The arrays broadcast to (candidates, spaces): (spaces,) where all candidates share the spaces,
    and (candidates, 1) where each is scored on one space of its own.
    """

    #: The number of observations, less any directions that `dim` leaves out.
    n: int
    dim: NDArray[Any]
    #: w(S), such that exp(-w) sums to about 1 over the family that the spaces were drawn from.
    weight: Floats
    #: ‖y − Π y‖², with Π the projector on S.
    rss: Floats
    #: The largest dimension that is admitted by default.
    max_dim: int
    #: ‖Π (y − f)‖² and ‖f − Π f‖², both 0 for least squares on S.
    inside: Floats | float = 0.0
    outside: Floats | float = 0.0
    #: The dimension of each candidate's own support: candidates past `max_dim` are ruled out.
    fit_dim: Ints | None = None


@dataclass(kw_only=True, eq=False)
class LeastSquaresFits(Candidates):
    """Candidates under squared error, whose deviance is the residual sum of squares.

    Residuals are on the problem's scale: multiplied by the square roots of the row weights.
    """

    problem: LeastSquares

    if TYPE_CHECKING:  # see `offers`

        def leverages(self, which: Ints) -> Floats:
            """Return the derivatives (len(which), n) of each fitted value in its observation."""

        @cached_property
        def spaces(self) -> Spaces: ...

    @property
    def n(self) -> int:
        return self.problem.y.size

    @abstractmethod
    def residuals(self, which: Ints) -> Floats:
        """Return the residuals (len(which), n) of some candidates."""

    @cached_property
    def rss(self) -> Floats:
        """Residual sums of squares, never below the problem's `rss_floor`."""
        return self._squared_norms(self.residuals, np.arange(len(self)))

    @cached_property
    def deviance(self) -> Floats:
        return self.rss

    def is_exact(self, index: int) -> bool:
        """Tell whether a candidate leaves no residual."""
        return bool(self.rss[index] <= self.problem.rss_floor)

    def sigma(self, index: int, error: float | None = None) -> float:
        """Estimate the noise's standard deviation from one candidate.

        `error` is its mean squared error on unseen rows, if that is known. The variance lies about
        as far above the error in sample as it does below that one, whatever the true df. They
        exceed the nominal ones after a search, and with clusters.
        """
        if self.is_exact(index):
            return 0.0
        is_clustered = self.problem.data.features.clusters is not None
        if error is not None and (is_clustered or self.search is Search.DISCRETE):
            return float((self.rss[index] / self.n) ** 0.25 * error**0.25)
        return float(np.sqrt(self.rss[index] / max(self.n - self._df_at(index), 1)))

    def row_shares(self, index: int) -> Floats:
        """Return each row's largest share of the squared norm of a direction that a fit selects."""
        return np.zeros(self.problem.design.n)

    def loo_residuals(self, which: Ints) -> Floats:
        """Return leave-one-out residuals, infinite where a row determines its own fit.

        Rows that the unpenalised columns fit exactly say nothing about any candidate, and get 0.
        """
        return self._left_out(self.residuals(which), self.leverages(which))

    @cached_property
    def loo_error(self) -> Floats:
        """Mean squared leave-one-out residuals."""
        return self._squared_norms(self.loo_residuals, np.arange(len(self))) / self.n

    @cached_property
    def minimal_penalty(self) -> Floats:
        """The shape of the least penalty that stops overfitting: 2·Tr A − Tr AᵀA for a smoother."""
        return self.log_count if "log_count" in self.offers() else self.df

    def spaces_within(self, max_dim: int | None) -> Spaces:
        """Return `spaces`, but any past `max_dim` (by default their own) may be cut short."""
        return self.spaces

    @property
    def restarts(self) -> Ints:
        """Where a later path begins, if the candidates are several paths end to end."""
        return np.empty(0, np.intp)

    def describe(self) -> dict[str, NDArray[Any]]:
        return {**self.levels, "rss": self.rss}

    def _df_at(self, index: int) -> float:
        return float(self.df[index])

    def _left_out(self, residuals: Floats, leverages: Floats, rows: slice = slice(None)) -> Floats:
        left = 1.0 - leverages
        out = np.divide(residuals, left, out=np.full(residuals.shape, np.inf), where=left > 1e-10)
        out[..., self.problem.design.free_leverage[rows] > 1 - 1e-10] = 0.0
        return out

    def _squared_norms(self, vectors: Callable[[Ints], Floats], which: Ints) -> Floats:
        out = np.empty(which.size)
        for part in blocks(which.size, self.n, least=8):
            block = vectors(which[part])
            block = block.reshape(len(block), -1)
            out[part] = np.einsum("ij,ij->i", block, block)
        return np.maximum(out, self.problem.rss_floor)
