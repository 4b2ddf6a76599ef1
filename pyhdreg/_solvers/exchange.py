"""Forward selection and backward elimination of groups, by the sweep operator.

The matrix is the Gram matrix of some columns of unit norm, bordered by the response. Once a set
of columns is swept, its block holds minus the inverse of their Gram matrix, the border holds their
coefficients, the other columns are partialled, and the corner is the residual sum of squares.
"""

import numpy as np

from .jit import Bools, Floats, Ints, kernel, lean_kernel, signed

# Sweeps lose more digits than a Cholesky factor, so they give up on a column sooner.
_LEAST_PIVOT = 1e-9


@kernel
def exchange(
    matrix: Floats,
    starts: Ints,
    n_kept: int,
    budget: int,
    size: int,
    price: float,
    order: Ints,
    ranks: Ints,
    rss: Floats,
    state: Floats,
    fitted: Bools,
) -> int:
    """Grow a model from its first `n_kept` groups to a rank of `budget`, then take it apart.

    Groups are compared by their sum of squares over (rank + `price`). Write them to `order`, the
    last to be removed first, with the rank and the RSS of each beginning; return their number.
    For the largest beginning of rank `size` or less, mark the swept columns in `fitted` and copy
    their rows to `state`; both are zero on entry.
    """
    last, n_groups = starts[-1], starts.size - 1
    widest = signed(0)
    for g in range(n_groups):
        widest = max(widest, starts[g + 1] - starts[g])
    work = np.empty((widest + 1, widest + 1))
    swept, wanted = np.zeros(last + 1, np.bool_), np.ones(last + 1, np.bool_)
    inside = np.zeros(n_groups, np.bool_)
    exact, rank, count = 1e-13 * matrix[last, last], 0, 0

    for step in range(n_groups):
        best, highest = step, exact / (1.0 + price)
        if step >= n_kept:
            best = -1
            for g in range(n_groups):
                if not inside[g]:
                    gain, width = _worth(matrix, starts[g], starts[g + 1], swept, 1.0, work)
                    if rank + width <= budget and gain > highest * (width + price):
                        best, highest = g, (1.0 + 1e-10) * gain / (width + price)
        if best < 0:
            break
        inside[best], count = True, count + 1
        for j in range(starts[best], starts[best + 1]):
            if matrix[j, j] > _LEAST_PIVOT:
                _sweep(matrix, j, 1.0, wanted)
                swept[j], rank = True, rank + 1

    for j in range(last):
        wanted[j] = swept[j]
    for place in range(count - 1, -1, -1):
        if rank <= size:
            size = -1
            for i in range(last):
                if swept[i]:
                    fitted[i] = True
                    for j in range(last + 1):
                        state[i, j] = matrix[i, j]
        worst, lowest = -1, np.inf
        for g in range(n_groups):
            if inside[g]:
                loss, width = _worth(matrix, starts[g], starts[g + 1], swept, -1.0, work)
                if worst < 0 or loss / (width + price) <= lowest:
                    worst, lowest = g, loss / (width + price)
        order[place], ranks[place], rss[place] = worst, rank, max(matrix[last, last], exact)
        inside[worst] = False
        for j in range(starts[worst], starts[worst + 1]):
            if swept[j]:
                _sweep(matrix, j, -1.0, wanted)
                swept[j], wanted[j], rank = False, False, rank - 1
    return count


@lean_kernel
def _sweep(matrix: Floats, pivot: int, sign: float, wanted: Bools) -> None:
    """Sweep a column in (`sign` 1) or out (−1), keeping only the `wanted` rows up to date."""
    line, inverse = matrix[pivot], 1.0 / matrix[pivot, pivot]
    for i in range(line.size):
        if wanted[i] and i != pivot:
            row, factor = matrix[i], line[i] * inverse
            for j in range(line.size):
                row[j] -= factor * line[j]
            row[pivot] = sign * factor
    for j in range(line.size):
        line[j] *= sign * inverse
    line[pivot] = -inverse


@lean_kernel
def _worth(
    matrix: Floats, start: int, stop: int, swept: Bools, sign: float, work: Floats
) -> tuple[float, int]:
    """Return the sum of squares and the rank that a group would add (`sign` 1) or does add (−1)."""
    size, total, rank = stop - start, 0.0, 0
    for i in range(size):
        for j in range(i, size):
            work[i, j] = sign * matrix[start + i, start + j]
        work[i, size] = matrix[-1, start + i]
    for i in range(size):
        if work[i, i] > _LEAST_PIVOT and (sign > 0 or swept[start + i]):
            total, rank = total + work[i, size] ** 2 / work[i, i], rank + 1
            for k in range(i + 1, size):
                factor = work[i, k] / work[i, i]
                for j in range(k, size + 1):
                    work[k, j] -= factor * work[i, j]
    return total, rank
