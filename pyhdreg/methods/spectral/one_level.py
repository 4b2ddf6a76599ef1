"""A single fit without all the eigenvectors, and how ridge finds it.

That is two to three times as fast where n and p are both large, and ties where either is small.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..._solvers.triangle import invert_lower
from ..._typing import Floats, Ints
from ...candidates.linear import LinearFits
from ...design import Design, LeastSquares
from ...design.threads import interruptible, matmul


@dataclass(kw_only=True, eq=False)
class SolvedFit(LinearFits):
    """A fit that no rule has to score."""

    #: The trace of its smoothing matrix, on what the unpenalised columns leave.
    trace: float

    def offers(self) -> set[str]:
        return {"df"}

    def residuals(self, which: Ints) -> Floats:
        return self._residuals[which]

    @cached_property
    def _residuals(self) -> Floats:
        return self._residuals_of(self.coefs)

    @cached_property
    def df(self) -> Floats:
        return np.full(1, self.trace + self.problem.design.n_free)

    def describe(self) -> dict[str, NDArray[Any]]:
        return {**self.levels, "df": self.df, "rss": self.rss}


#: The coefficients (1, live columns) and the trace; or None, if the shortcut would gain no time or
#: lose digits.
Solution = tuple[Floats, float] | None

#: The least eigenvalue, as a share of their sum, that a shortcut may divide by.
STABLE = 1e-7


def solve_ridge(problem: LeastSquares, alpha: float) -> Solution:
    """Solve by a Cholesky factor of the smaller of ZᵀZ and ZZᵀ."""
    design, live = problem.design, problem.design.live
    unit = design.unit[live]
    if design.max_rank <= 50 or design.n * alpha <= STABLE * (unit**-2).sum():
        return None
    if live.size <= design.n:
        return _solve(design.gram(live), design.n * alpha * unit**2, problem.xty[live])
    dual, trace = _solve(design.row_gram.copy(), np.full(design.n, design.n * alpha), problem.y)
    return design.correlate(dual)[:, live] / unit**2, trace


def ridge_trace(design: Design, columns: Ints, ridge: Floats) -> float:
    """Return the trace of the smoother that has the penalty ``ridge @ b**2`` on these columns."""
    if columns.size <= design.n:
        return _invert(design.gram(columns), ridge)[1]
    block = design.columns(columns, order="K") / np.sqrt(ridge)[:, None]
    return _invert(matmul(block.T, block), np.ones(design.n))[1]


def _solve(gram: Floats, ridge: Floats, right: Floats) -> tuple[Floats, float]:
    """Solve (G + diag(ridge))·x = right, overwriting G; also return Tr G·(G + diag(ridge))⁻¹."""
    inverse, trace = _invert(gram, ridge)
    return (inverse @ right)[None] @ inverse, trace


def _invert(gram: Floats, ridge: Floats) -> tuple[Floats, float]:
    gram[np.diag_indices(len(gram))] += ridge
    inverse = interruptible(invert_lower, interruptible(np.linalg.cholesky, gram.T))
    trace = len(gram) - ridge @ np.einsum("ij,ij->j", inverse, inverse)
    return inverse, max(float(trace), 0.0)
