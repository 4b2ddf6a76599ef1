"""Pieces of the fit's Jacobian Q H⁻¹ Qᵀ, where H is the Hessian in the non-zero groups."""

import numpy as np

from ..._typing import Floats
from ..cholesky import factorise, invert_factor
from ..jit import lean_kernel, unsigned
from ..triangle import invert_lower
from .newton import penalty_hessian
from .subproblem import Subproblem, curvatures, squared_norm

# Up to this size, a kernel is quicker than LAPACK.
_SMALL = 160


def inverse_root(matrix: Floats) -> Floats:
    """Return the upper triangular V with ``V @ V.T`` = matrix⁻¹, from the upper triangle alone."""
    if len(matrix) > _SMALL:
        return np.ascontiguousarray(invert_lower(np.linalg.cholesky(matrix.T)).T)
    root = np.array(matrix, order="C")
    invert_roots(root[None], np.empty(len(root)))
    if root[0, 0] == np.inf:
        raise np.linalg.LinAlgError("The matrix is not positive definite.")
    return root


@lean_kernel
def invert_roots(matrices: Floats, work: Floats) -> None:
    """Replace each matrix by its `inverse_root`, which starts with infinity if there is none."""
    size = matrices.shape[1]
    for index in range(len(matrices)):
        matrix = matrices[index]
        is_definite = factorise(matrix, size, work)
        invert_factor(matrix, size, work)
        if not is_definite:
            matrix[0, 0] = np.inf


@lean_kernel
def trace(
    problem: Subproblem, mu: float, point: Floats, concave: bool, root: Floats, work: Floats
) -> float:
    """Return the Jacobian's trace for one task, given the `inverse_root` V of the Hessian.

    The Hessian is QᵀQ plus the penalty's own, D. So the trace is its size less Tr(Vᵀ D V).
    """
    total, row = float(len(root)), 0
    for group in range(len(problem.weights)):
        square = squared_norm(problem, point, group)
        if square == 0.0:
            continue
        across, radial = penalty_hessian(problem, group, mu, square, concave)
        span = range(unsigned(row), unsigned(len(root)))
        for i in span:
            work[i] = 0.0
        for at in range(problem.starts[group], problem.starts[group + 1]):
            coef = point[problem.width + at]
            for i in span:
                total -= across * root[row, i] ** 2
                work[i] += coef * root[row, i]
            row += 1
        for i in span:
            total -= radial * work[i] ** 2
    return total


@lean_kernel
def independent_traces(
    problem: Subproblem, mus: Floats, norms: Floats, n: int, work: Floats, out: Floats
) -> None:
    """Estimate the trace at each μ from the groups' `norms`, as if they were independent.

    A direction in which the penalty has curvature c counts κ/(κ + c), where κ = 1 − trace/n is
    the share of a new direction that the fit leaves.
    """
    for index in range(len(mus)):
        count = 0
        for group in range(len(problem.weights)):
            if norms[index, group] > 0.0:
                work[0, count] = curvatures(problem, group, mus[index], norms[index, group])[0]
                work[1, count] = problem.ridges[group]
                rank = problem.starts[group + 1] - problem.starts[group]
                work[2, count] = rank * problem.n_tasks - 1
                count += 1
        left, step = 0.5, 0.25
        for _ in range(16):
            total = 0.0
            for i in range(count):
                total += left / (left + work[1, i]) + work[2, i] * left / (left + work[0, i])
            left += step if total < (1.0 - left) * n * problem.n_tasks else -step
            out[index], step = total, step / 2
