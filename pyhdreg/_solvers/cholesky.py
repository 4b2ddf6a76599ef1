"""An upper Cholesky factor, held in ``factor[:size, :size]``, that gains and loses columns."""

import math

from .._typing import Floats, Ints
from .jit import inner_kernel, unsigned
from .rows import ZERO, subtract_rows

#: Added to the unit diagonal of a matrix that may be singular.
DAMPING = 1e-12


@inner_kernel
def eliminate(factor: Floats, size: int, first: int, vector: Floats) -> None:
    """Do the steps of `solve_forward` for the four rows from `first` on, or those that are left."""
    if first + 4 > size:
        for i in range(first, size):
            vector[i] /= factor[i, i]
            for j in range(i + 1, size):
                vector[j] -= vector[i] * factor[i, j]
        return
    i, j, k, m = unsigned(first), unsigned(first + 1), unsigned(first + 2), unsigned(first + 3)
    vector[i] = a = vector[i] / factor[i, i]
    vector[j] = b = (vector[j] - a * factor[i, j]) / factor[j, j]
    vector[k] = c = (vector[k] - a * factor[i, k] - b * factor[j, k]) / factor[k, k]
    d = vector[m] - a * factor[i, m] - b * factor[j, m] - c * factor[k, m]
    vector[m] = d = d / factor[m, m]
    for t in range(unsigned(first + 4), unsigned(size)):
        vector[t] -= a * factor[i, t] + b * factor[j, t] + c * factor[k, t] + d * factor[m, t]


@inner_kernel
def solve_forward(factor: Floats, size: int, vector: Floats) -> None:
    """Overwrite `vector` with the solution of ``factor.T @ x = vector``."""
    for first in range(0, size, 4):
        eliminate(factor, size, first, vector)


@inner_kernel
def solve_backward(factor: Floats, size: int, vector: Floats) -> None:
    """Overwrite `vector` with the solution of ``factor @ x = vector``."""
    for first in range(size - 4, -1, -4):
        i, j, k, m = unsigned(first), unsigned(first + 1), unsigned(first + 2), unsigned(first + 3)
        a = b = c = d = 0.0
        for t in range(unsigned(first + 4), unsigned(size)):
            a += factor[i, t] * vector[t]
            b += factor[j, t] * vector[t]
            c += factor[k, t] * vector[t]
            d += factor[m, t] * vector[t]
        vector[m] = d = (vector[m] - d) / factor[m, m]
        vector[k] = c = (vector[k] - c - d * factor[k, m]) / factor[k, k]
        vector[j] = b = (vector[j] - b - d * factor[j, m] - c * factor[j, k]) / factor[j, j]
        a += d * factor[i, m] + c * factor[i, k] + b * factor[i, j]
        vector[i] = (vector[i] - a) / factor[i, i]
    for row in range(size % 4 - 1, -1, -1):
        a = 0.0
        for t in range(unsigned(row + 1), unsigned(size)):
            a += factor[row, t] * vector[t]
        vector[row] = (vector[row] - a) / factor[row, row]


@inner_kernel
def append(factor: Floats, size: int, solved: Floats, square: float) -> float:
    """Write a new column above the diagonal, and return its squared pivot.

    `solved` is `solve_forward` of its inner products with the members, and `square` its squared
    norm. The pivot is its distance from their span. The caller accepts the column by storing the
    pivot at ``factor[size, size]``.
    """
    for i in range(size):
        factor[i, size] = solved[i]
    for i in range(size):
        square -= solved[i] * solved[i]
    return square


@inner_kernel
def _rotate(matrix: Floats, top: int, start: int, stop: int, cos: float, sin: float) -> None:
    first, second = unsigned(top), unsigned(top + 1)
    for j in range(unsigned(start), unsigned(stop)):
        upper, lower = matrix[first, j], matrix[second, j]
        matrix[first, j] = cos * upper + sin * lower
        matrix[second, j] = cos * lower - sin * upper


@inner_kernel
def remove(factor: Floats, size: int, members: Ints, position: int, carried: Floats) -> None:
    """Delete the member at `position`, by Givens rotations.

    `carried` solves ``factor.T @ carried = right`` for some right-hand sides, and is rotated so
    that it still does. Its row ``size - 1`` ends up holding the part that was lost.
    """
    for i in range(size):
        for j in range(unsigned(max(position, i - 1)), unsigned(size - 1)):
            factor[i, j] = factor[i, j + unsigned(1)]
    for i in range(position, size - 1):
        members[i] = members[i + 1]
        length = math.sqrt(factor[i, i] ** 2 + factor[i + 1, i] ** 2)
        cos, sin = factor[i, i] / length, factor[i + 1, i] / length
        _rotate(factor, i, i, size - 1, cos, sin)
        _rotate(carried, i, ZERO, carried.shape[1], cos, sin)


@inner_kernel
def update(factor: Floats, vectors: Floats, signs: Floats, count: int) -> None:
    """Add sign·vvᵀ to the whole matrix, for the first `count` vectors, which are overwritten."""
    size = unsigned(len(factor))
    for i in range(size):
        for t in range(count):
            ratio = vectors[t, i] / factor[i, i]
            growth = math.sqrt(1.0 + signs[t] * ratio * ratio)
            kept, added = 1.0 / growth, signs[t] * ratio / growth
            for j in range(i, size):
                factor[i, j] = new = kept * factor[i, j] + added * vectors[t, j]
                vectors[t, j] = growth * vectors[t, j] - ratio * new


@inner_kernel
def factorise(matrix: Floats, size: int, work: Floats) -> bool:
    """Replace the upper triangle by its Cholesky factor; tell whether it is positive definite."""
    for j in range(size):
        # `work` holds the factor's column j up to the diagonal, and becomes its row j from there.
        for i in range(j):
            work[i] = matrix[i, j]
        for i in range(unsigned(j), unsigned(size)):
            work[i] = matrix[j, i]
        subtract_rows(work, work, ZERO, matrix, ZERO, j, j, size)
        if not work[j] > 0.0:
            return False
        scale = 1.0 / math.sqrt(work[j])
        for i in range(unsigned(j), unsigned(size)):
            matrix[j, i] = work[i] * scale
    return True


@inner_kernel
def solve(factor: Floats, size: int, vector: Floats) -> None:
    """Overwrite `vector` with the solution of ``factor.T @ factor @ x = vector``."""
    solve_forward(factor, size, vector)
    solve_backward(factor, size, vector)


@inner_kernel
def invert_factor(factor: Floats, size: int, work: Floats) -> None:
    """Replace an upper factor by its inverse V, so that ``V @ V.T`` inverts the whole matrix."""
    for j in range(size - 1, -1, -1):
        row, scale = factor[j], 1.0 / factor[j, j]
        for i in range(size):
            work[i] = 0.0
        work[j] = 1.0
        # The rows below are already inverted, and are zero to the left of the diagonal.
        for first in range(j + 1, size, 16):
            subtract_rows(work, row, first, factor, first, min(first + 16, size), first, size)
        for i in range(size):
            row[i] = work[i] * scale
