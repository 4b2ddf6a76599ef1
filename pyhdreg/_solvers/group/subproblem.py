"""The objective on a working set of groups, and its derivatives.

At the penalty μ, with one column of Y and of each B_g per task, it is

    ½‖Y − Σ Q_g B_g‖² + Σ ρ(‖B_g‖; μ·weight_g) + ½ Σ ridge_g·‖B_g‖².

The slope of ρ(t; ℓ) is ℓ up to t = knee·ℓ, and then falls to zero at the rate `concavity`. That
covers the lasso (no concavity), MCP (no knee) and SCAD.

A *point* is one flat vector: first the state (tasks × width), then the coefficients (columns ×
tasks). The state is Qᵀ·residual when the matrix is QᵀQ, and the residual when it is Qᵀ. Either is
affine in the coefficients, so an affine combination of points is a point, and an extrapolation
can be made and judged without touching the matrix.
"""

from typing import NamedTuple

import numpy as np

from ..._typing import Floats, Ints
from ..jit import inline_kernel, inner_kernel, unsigned
from ..rows import ZERO, copy, dot, dot_row, dot_rows, subtract_row, subtract_rows
from .sparse import SparseColumns, correlate_sparse, free_square, move_sparse


class Subproblem(NamedTuple):
    """Some groups, their penalty and the responses."""

    matrix: Floats
    is_gram: bool
    #: If not None, it stands for a matrix Qᵀ.
    sparse: SparseColumns | None
    #: Roughly the multiplications that it takes to read a column.
    depth: int
    #: The matrix's row for each column; those of a group are consecutive.
    rows: Ints
    #: The length of a task's state.
    width: int
    n_tasks: int
    #: The state at zero coefficients, one row per task.
    target: Floats
    #: Group g holds the columns ``starts[g]:starts[g + 1]``.
    starts: Ints
    weights: Floats
    ridges: Floats
    knee: float
    concavity: float


@inner_kernel
def shrink(norm: float, threshold: float, ridge: float, knee: float, concavity: float) -> float:
    """Minimise ½(t − norm)² + ρ(t; threshold) + ½·ridge·t², for a `norm` above the threshold."""
    # The reciprocals do not depend on `norm`, so the processor need not wait for them.
    straight = (norm - threshold) * (1.0 / (1.0 + ridge))
    if concavity == 0.0:
        return straight
    bent = (norm - threshold - concavity * knee * threshold) * (1.0 / (1.0 + ridge - concavity))
    return min(max(straight, bent), norm * (1.0 / (1.0 + ridge)))


@inner_kernel
def curvatures(problem: Subproblem, group: int, mu: float, norm: float) -> tuple[float, float]:
    """Return the curvature of a non-zero group's penalty across its direction, and along it.

    The first, times the coefficients, is also the penalty's gradient.
    """
    threshold, ridge = mu * problem.weights[group], problem.ridges[group]
    fall = problem.concavity * max(norm - problem.knee * threshold, 0.0)
    along = ridge - problem.concavity if 0.0 < fall < threshold else ridge
    return ridge + max(threshold - fall, 0.0) / norm, along


@inner_kernel
def correlation(problem: Subproblem, point: Floats, column: int, task: int) -> float:
    """Return the inner product of a column with a task's residual."""
    if problem.is_gram:
        return point[unsigned(task * problem.width + column)]
    return dot_row(problem.matrix, problem.rows[column], point, task * problem.width, problem.width)


@inline_kernel
def correlate(problem: Subproblem, point: Floats, first: int, last: int, out: Floats) -> None:
    """Write a group's `correlation`s to `out`, at the places that its coefficients have."""
    n_tasks = problem.n_tasks
    if problem.sparse is not None:
        correlate_sparse(problem.sparse, problem.rows[first], point, n_tasks, out, first)
    elif n_tasks == 1 and last - first >= 4 and not problem.is_gram:
        dot_rows(out, problem.matrix, problem.rows, first, last, point, problem.width)
    else:
        for task in range(n_tasks):
            for j in range(first, last):
                out[unsigned(j * n_tasks + task)] = correlation(problem, point, j, task)


@inline_kernel
def move_state(problem: Subproblem, point: Floats, first: int, last: int, step: Floats) -> None:
    """Change the state as `step` does to the coefficients of groups with consecutive rows."""
    matrix, row = problem.matrix, problem.rows[first]
    n_tasks, width = problem.n_tasks, problem.width
    if problem.sparse is not None:
        move_sparse(problem.sparse, row, point, n_tasks, step, first, last)
    elif n_tasks == 1:
        subtract_rows(point, step, first, matrix, row, row + last - first, ZERO, width)
    else:
        for j in range(first, last):
            for task in range(n_tasks):
                change = step[j * n_tasks + task]
                subtract_row(point, task * width, change, matrix, row + j - first, width)


@inner_kernel
def compute_state(problem: Subproblem, coefs: Floats, point: Floats) -> None:
    """Write the state at `coefs` to the start of `point`."""
    for task in range(problem.n_tasks):
        for i in range(problem.width):
            point[unsigned(task * problem.width + i)] = problem.target[task, i]
    first, size, rows = ZERO, problem.starts[-1], problem.rows
    for j in range(1, size + 1):
        if j == size or rows[j] != rows[j - 1] + 1:
            move_state(problem, point, first, j, coefs)
            first = j


@inner_kernel
def load(problem: Subproblem, coefs: Floats, point: Floats) -> None:
    """Make `point` the one with these coefficients, its state computed afresh."""
    compute_state(problem, coefs, point)
    copy(coefs, point[problem.n_tasks * problem.width :], problem.starts[-1] * problem.n_tasks)


@inner_kernel
def squared_norm(problem: Subproblem, point: Floats, group: int) -> float:
    """Return the squared norm of a group's coefficients."""
    first, last = problem.starts[group], problem.starts[group + 1]
    at = (problem.width + first) * problem.n_tasks
    return dot(point, at, point, at, (last - first) * problem.n_tasks)


@inner_kernel
def objective(problem: Subproblem, mu: float, point: Floats) -> float:
    """Return the objective, up to a constant."""
    n_tasks, width, total = problem.n_tasks, problem.width, 0.0
    knee, concavity = problem.knee, problem.concavity
    if problem.is_gram:
        for task in range(n_tasks):
            for j in range(problem.starts[-1]):
                at, coef = unsigned(task * width + j), point[unsigned((width + j) * n_tasks + task)]
                total -= 0.5 * coef * (problem.target[task, j] + point[at])
    else:
        total = 0.5 * dot(point, ZERO, point, ZERO, n_tasks * width)
        total -= free_square(problem.sparse, point, n_tasks)
    for group in range(len(problem.weights)):
        square = squared_norm(problem, point, group)
        if square > 0.0:
            norm, threshold = np.sqrt(square), mu * problem.weights[group]
            past = max(norm - knee * threshold, 0.0)
            if concavity * past > threshold:
                total += threshold * threshold * (knee + 0.5 / concavity)
            else:
                total += threshold * norm - 0.5 * concavity * past * past
            total += 0.5 * problem.ridges[group] * square
    return total
