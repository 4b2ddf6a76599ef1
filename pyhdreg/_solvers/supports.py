"""Least squares on a sequence of supports, from one Cholesky factor that follows them."""

import numpy as np

from .._typing import Bools, Floats, Ints
from .cholesky import append, remove, solve_backward, solve_forward
from .jit import inner_kernel, kernel, signed
from .rows import combine_rows

#: A column is dependent on others if they leave less than this share of its squared norm.
DEPENDENT = 1e-11

_OUT, _IN, _SKIPPED = 0, 1, 2


@kernel
def project(
    gram: Floats,
    norms: Floats,
    supports: Bools,
    right: Floats,
    removed: Floats,
    max_rank: int,
    ranks: Ints,
    squares: Floats,
    products: Floats,
    coefs: Floats,
) -> None:
    """Project several vectors on the span of each support.

    `right` (u, t) holds the inner products of the u columns with the t vectors. For support s,
    write its rank to ``ranks[s]`` and the squared norms of the projections to ``squares[s]``.
    Unless they have no rows, `products` gets the projections' inner products with the first one,
    and `coefs` (zero on entry) the coefficients of the first. A column that depends on those
    that came before it gets 0.

    Other columns may have been projected out of all these. `norms` has the squared norms from
    before that, and `removed` (2, t) what those columns add to `squares` and to `products`.
    """
    width, count = right.shape
    factor = np.empty((max_rank + 1, max_rank + 1))
    coordinates = np.empty((max_rank + 1, count))
    running = np.zeros((2, count))
    work = np.empty(max_rank + 1)
    members = np.empty(max_rank + 1, np.intp)
    state = np.zeros(width, np.intp)
    size = signed(0)
    for s in range(supports.shape[0]):
        before = size
        for position in range(before - 1, -1, -1):
            if not supports[s, members[position]]:
                state[members[position]] = _OUT
                remove(factor, size, members, position, coordinates)
                size -= 1
                _accumulate(coordinates[size], -1.0, running)
        retry = size < before  # a smaller span may no longer hold the columns that were skipped
        for j in range(width):
            if retry and state[j] == _SKIPPED:
                state[j] = _OUT
            if supports[s, j] and state[j] == _OUT and size < max_rank:
                state[j] = _SKIPPED
                for i in range(size):
                    work[i] = gram[j, members[i]]
                solve_forward(factor, size, work)
                pivot = append(factor, size, work, gram[j, j])
                if pivot > DEPENDENT * norms[j]:
                    state[j], members[size], factor[size, size] = _IN, j, np.sqrt(pivot)
                    row, inverse = coordinates[size], 1.0 / factor[size, size]
                    combine_rows(coordinates, work, size, count, row)
                    for t in range(count):
                        row[t] = (right[j, t] - row[t]) * inverse
                    _accumulate(row, 1.0, running)
                    size += 1
        ranks[s] = size
        for t in range(count):
            squares[s, t] = removed[0, t] + running[0, t]
        if products.shape[0]:
            for t in range(count):
                products[s, t] = removed[1, t] + running[1, t]
        if coefs.shape[0]:
            for i in range(size):
                work[i] = coordinates[i, 0]
            solve_backward(factor, size, work)
            for i in range(size):
                coefs[s, members[i]] = work[i]


@inner_kernel
def _accumulate(row: Floats, sign: float, running: Floats) -> None:
    first = sign * row[0]
    for t in range(row.size):
        running[0, t] += sign * row[t] * row[t]
        running[1, t] += first * row[t]
