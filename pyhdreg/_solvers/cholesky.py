"""An upper Cholesky factor, held in ``factor[:size, :size]``, that gains and loses columns."""

import math

from .jit import Floats, Ints, inner_kernel, signed, unsigned


@inner_kernel
def solve_forward(factor: Floats, size: int, vector: Floats) -> None:
    """Overwrite `vector` with the solution of ``factor.T @ x = vector``."""
    for i in range(unsigned(size)):
        value = vector[i] / factor[i, i]
        vector[i] = value
        for j in range(i + unsigned(1), unsigned(size)):
            vector[j] -= value * factor[i, j]


@inner_kernel
def solve_backward(factor: Floats, size: int, vector: Floats) -> None:
    """Overwrite `vector` with the solution of ``factor @ x = vector``."""
    for step in range(size):
        i, total = unsigned(size - 1 - step), 0.0
        for j in range(unsigned(size - step), unsigned(size)):
            total += factor[i, j] * vector[j]
        vector[i] = (vector[i] - total) / factor[i, i]


@inner_kernel
def extend(factor: Floats, size: int, gram: Floats, members: Ints, new: int, work: Floats) -> float:
    """Write column `new` above the diagonal, and to `work`; return its squared pivot.

    The pivot is the distance of the column from the span of ``members[:size]``. The caller
    accepts the column by storing it at ``factor[size, size]``.
    """
    for i in range(size):
        work[i] = gram[new, members[i]]
    solve_forward(factor, size, work)
    pivot = gram[new, new]
    for i in range(size):
        factor[i, size] = work[i]
        pivot -= work[i] * work[i]
    return pivot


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
        row = factor[i]
        for j in range(unsigned(max(position, i - 1)), unsigned(size - 1)):
            row[j] = row[j + unsigned(1)]
    for i in range(position, size - 1):
        members[i] = members[i + 1]
        length = math.sqrt(factor[i, i] ** 2 + factor[i + 1, i] ** 2)
        cos, sin = factor[i, i] / length, factor[i + 1, i] / length
        _rotate(factor, i, i, size - 1, cos, sin)
        _rotate(carried, i, signed(0), carried.shape[1], cos, sin)


@inner_kernel
def combine_rows(matrix: Floats, weights: Floats, count: int, width: int, out: Floats) -> None:
    """Set ``out[:width] = weights[:count] @ matrix[:count, :width]``."""
    for j in range(width):
        out[j] = 0.0
    # Four rows at a time, so that `out` is read and written a quarter as often.
    for block in range(count // 4):
        i = 4 * block
        a, b, c, d = weights[i], weights[i + 1], weights[i + 2], weights[i + 3]
        for j in range(unsigned(width)):
            out[j] += (a * matrix[i, j] + b * matrix[i + 1, j]) + (
                c * matrix[i + 2, j] + d * matrix[i + 3, j]
            )
    for i in range(count - count % 4, count):
        a = weights[i]
        for j in range(unsigned(width)):
            out[j] += a * matrix[i, j]
