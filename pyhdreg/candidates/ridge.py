"""Ridge at a single level, from a Cholesky factor: a tenth of the cost of the eigenvectors."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._solvers.jit import Floats, Ints
from .._solvers.triangle import invert_lower
from ..design import Design, Problem
from .linear import LinearFits


@dataclass(kw_only=True, eq=False)
class OneRidge(LinearFits):
    """A fit that no rule has to score."""

    #: The trace of its smoothing matrix, on what the unpenalised columns leave.
    trace: float

    @cached_property
    def df(self) -> Floats:
        return np.full(1, self.trace + self.problem.design.n_free)

    def describe(self) -> dict[str, NDArray[Any]]:
        return {**self.levels, "df": self.df, "rss": self.rss}


def suits_cholesky(design: Design, alpha: float) -> bool:
    """Tell whether the system is large enough to gain time, and stable enough to lose nothing."""
    total_variance = (design.unit[design.live] ** -2).sum() / design.n
    return bool(design.max_rank > 50 and alpha > 1e-7 * total_variance)


def solve_ridge(problem: Problem, alpha: float) -> tuple[Floats, float]:
    """Return the coefficients (1, live columns) and the trace, by the smaller of ZᵀZ and ZZᵀ."""
    design, live = problem.design, problem.design.live
    unit = design.unit[live]
    if live.size <= design.n:
        return _solve(design.gram(live), design.n * alpha * unit**2, problem.xty[live])
    dual, trace = _solve(design.row_gram.copy(), np.full(design.n, design.n * alpha), problem.y)
    return design.correlate(dual)[:, live] / unit**2, trace


def ridge_trace(design: Design, columns: Ints, ridge: Floats) -> float:
    """Return the trace of the smoother that has the penalty ``ridge @ b**2`` on these columns."""
    if columns.size <= design.n:
        return _invert(design.gram(columns), ridge)[1]
    block = design.columns(columns, order="K") / np.sqrt(ridge)[:, None]
    return _invert(block.T @ block, np.ones(design.n))[1]


def _solve(gram: Floats, ridge: Floats, right: Floats) -> tuple[Floats, float]:
    """Solve (G + diag(ridge))·x = right, overwriting G; also return Tr G·(G + diag(ridge))⁻¹."""
    inverse, trace = _invert(gram, ridge)
    return (inverse @ right)[None] @ inverse, trace


def _invert(gram: Floats, ridge: Floats) -> tuple[Floats, float]:
    gram[np.diag_indices(len(gram))] += ridge
    inverse = invert_lower(np.linalg.cholesky(gram.T))
    trace = len(gram) - ridge @ np.einsum("ij,ij->j", inverse, inverse)
    return inverse, max(float(trace), 0.0)
