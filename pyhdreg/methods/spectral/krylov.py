"""The Krylov spaces of XᵀX and Xᵀy: those of PLS, which also hold every ridge fit."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ..._typing import Floats, Ints
from ...design import Design, LeastSquares
from ...design.storage import BLOCK

# A component costs as much as so many rows, or else columns, of an eigendecomposition.
_COMPONENT_COST = 40

_Product = Callable[[Floats], Floats]


class Steps(NamedTuple):
    """The k components that NIPALS has found."""

    #: (k, n): orthonormal.
    scores: Floats
    #: (k, live columns): the directions of steepest descent.
    directions: Floats
    #: (k, k), lower triangular: the combinations of the directions that give the scores.
    mixtures: Floats
    #: (k,): the coordinates of y on the scores.
    lengths: Floats

    def coefs(self, counts: Ints) -> Floats:
        """Return the coefficients (counts, live columns) with so many components."""
        used = np.arange(self.lengths.size) < counts[:, None]
        return (used * self.lengths) @ self.mixtures @ self.directions


def add_components(problem: LeastSquares, count: int, until_steady: bool) -> Steps:
    """Find at most `count` components.

    This is NIPALS. Rather than deflate X, it makes each score orthogonal to the earlier ones, and
    does the same to its weights.
    """
    design = problem.design
    count = min(count, design.max_rank)
    correlate, multiply = _products(design)
    stretch = design.unit[design.live] ** -2
    # Each row holds a score and then its weights, as a combination of the directions so far.
    n, rows = design.n, np.eye(count + 1, design.n + count + 1, design.n)
    directions = np.empty((count, design.live.size))
    steps, residual, done = np.zeros(count + 1), problem.y.copy(), 0
    while done < count:
        gradient = correlate(residual)
        if gradient.dot(gradient) <= 1e-26 * problem.tss:  # least squares, to rounding
            break
        direction = np.multiply(gradient, stretch, out=directions[done])
        done += 1
        earlier, row, score = rows[:done], rows[done], rows[done, :n]
        score[:] = multiply(direction)
        for _ in range(2):  # one sweep leaves rounding errors that later components amplify
            row -= (earlier[:, :n] @ score).dot(earlier)
        row /= math.sqrt(score.dot(score))
        steps[done] = score.dot(residual)
        residual -= steps[done] * score
        if until_steady and _is_steady(steps[done - 1 : done + 1], residual, problem):
            break
    found = rows[1 : done + 1]
    return Steps(
        found[:, :n], directions[:done], found[:, n + 1 : n + 1 + done], steps[1 : done + 1]
    )


def _is_steady(steps: Floats, residual: Floats, problem: LeastSquares) -> bool:
    """Tell whether the last steps were lost in the noise, or the fit all but interpolates."""
    design, rss = problem.design, residual.dot(residual)
    if design.max_rank == design.n - design.n_free and rss < 1e-6 * problem.tss:
        return True
    return bool(steps @ steps < 1e-3 * rss / design.n)


def _products(design: Design) -> tuple[_Product, _Product]:
    """Return the products of a vector with the live columns: on a copy, if that is small."""
    live = design.live
    if design.n * live.size <= 8 * BLOCK:
        columns = design.columns(live)
        return columns.dot, columns.T.dot
    storage, rows = design.features.storage, design.features.rows
    # Centring after the product spares a copy of each block, but large means would cancel digits.
    has_large_means = design.n * ((design.centre * design.scale) ** 2).max() > 100

    def multiply(coef: Floats) -> Floats:
        if has_large_means:
            return design.multiply(live, coef[None])[0]
        spread = np.zeros((1, design.p))
        spread[0, live] = coef
        return design.split(storage.products(spread * design.scale)[0, rows])[2]

    return lambda vector: design.correlate(vector[None])[0, live], multiply


def solve_ridges(problem: LeastSquares, alphas: Floats, variances: Floats) -> Floats | None:
    """Return ridge's coefficients (alphas, live columns), if a few components reach least squares.

    Whether they will is foretold by the eigenvalues of a similar design, `variances`. Conjugate
    gradients take a step for each one that stands out, and gain digits on the others at a rate
    that their range sets.
    """
    design = problem.design
    if (most := min(design.max_rank, variances.size) // _COMPONENT_COST) < 10:
        return None
    roots = np.sqrt(variances[:most] / variances[-1]) + 1e-9
    if (np.arange(most) + 30 / np.log((roots + 1) / (roots - 1))).min() > most:
        return None
    steps = add_components(problem, 2 * most, until_steady=False)
    if steps.lengths.size == 2 * most:
        return None
    # The scores are orthonormal, so the penalty's eigenvectors make the problem diagonal.
    weights = steps.mixtures @ steps.directions
    penalised = weights * design.unit[design.live]
    values, vectors = np.linalg.eigh(penalised @ penalised.T)
    shrunk = steps.lengths @ vectors / (1 + design.n * alphas[:, None] * values)
    return shrunk @ vectors.T @ weights
