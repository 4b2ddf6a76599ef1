"""A factorisation UᵀDU that gains and loses many columns in one pass.

U has a unit diagonal, which is not stored, and `pivots` is that of D. Outside the upper triangle of
``factor[:size, :size]`` all is zero, so loops may run over whole lanes. Vectors are rows of a
matrix, and are zero from `size` to the end of their last lane.
"""

from ..._typing import Floats, Ints
from ..jit import inline_kernel, inner_kernel, signed
from ..rows import LANES
from .lanes import lane, load, multiply_add, store, total, with_lane, zeros

#: The most columns that enter or leave in one pass over the factor.
BATCH = 16


@inline_kernel
def products(
    matrix: Floats, rows: tuple[int, ...], vectors: Floats, t: int, u: int, start: int, stop: int
) -> tuple[float, ...]:
    """Return the inner products of four rows with vector t, and then with vector u."""
    a = b = c = d = e = f = g = h = zeros()
    for j in range(start, stop, LANES):
        v, w = load(vectors, t, j), load(vectors, u, j)
        x, y = load(matrix, rows[0], j), load(matrix, rows[1], j)
        a, b = multiply_add(x, v, a), multiply_add(y, v, b)
        e, f = multiply_add(x, w, e), multiply_add(y, w, f)
        x, y = load(matrix, rows[2], j), load(matrix, rows[3], j)
        c, d = multiply_add(x, v, c), multiply_add(y, v, d)
        g, h = multiply_add(x, w, g), multiply_add(y, w, h)
    return total(a), total(b), total(c), total(d), total(e), total(f), total(g), total(h)


@inner_kernel
def solve_forward(factor: Floats, size: int, vectors: Floats, count: int) -> None:
    """Multiply the first `count` vectors by the inverse of Uᵀ."""
    for i in range(0, size, LANES):
        for t in range(0, count, 2):
            u = min(t + 1, count - 1)
            a, b = load(vectors, t, i), load(vectors, u, i)
            for k in range(LANES):
                row = load(factor, i + k, i)
                a, b = multiply_add(-lane(a, k), row, a), multiply_add(-lane(b, k), row, b)
            store(a, vectors, t, i)
            store(b, vectors, u, i)
            for j in range(i + LANES, size, LANES):
                x, y = load(vectors, t, j), load(vectors, u, j)
                for k in range(LANES):
                    row = load(factor, i + k, j)
                    x, y = multiply_add(-lane(a, k), row, x), multiply_add(-lane(b, k), row, y)
                store(x, vectors, t, j)
                store(y, vectors, u, j)


@inner_kernel
def solve_backward(factor: Floats, pivots: Floats, size: int, vectors: Floats) -> None:
    """Multiply the first vector by the inverse of DU."""
    first = signed(0)
    for i in range((size - 1) // 4 * 4, -1, -4):
        start = i - i % LANES + LANES
        sums = products(factor, (i, i + 1, i + 2, i + 3), vectors, first, first, start, size)
        a = vectors[0, i] / pivots[i] - sums[0]
        b = vectors[0, i + 1] / pivots[i + 1] - sums[1]
        c = vectors[0, i + 2] / pivots[i + 2] - sums[2]
        d = vectors[0, i + 3] / pivots[i + 3] - sums[3]
        if i % LANES == 0:
            for k in range(4):
                j = i + 4 + k
                x = vectors[0, j]
                a, b = a - x * factor[i, j], b - x * factor[i + 1, j]
                c, d = c - x * factor[i + 2, j], d - x * factor[i + 3, j]
        c -= d * factor[i + 2, i + 3]
        b -= d * factor[i + 1, i + 3] + c * factor[i + 1, i + 2]
        a -= d * factor[i, i + 3] + c * factor[i, i + 2] + b * factor[i, i + 1]
        vectors[0, i], vectors[0, i + 1], vectors[0, i + 2], vectors[0, i + 3] = a, b, c, d


@inline_kernel
def _eliminate(pivot: float, vectors: Floats, masses: Floats, t: int, i: int) -> tuple[float, ...]:
    """Return the new pivot i, and the multipliers for vector t and for the row."""
    entry = vectors[t, i]
    grown = pivot + masses[t] * entry * entry
    share = masses[t] / grown
    masses[t] = share * pivot
    return grown, -entry, share * entry


@inner_kernel
def update(
    factor: Floats,
    pivots: Floats,
    start: int,
    size: int,
    vectors: Floats,
    masses: Floats,
    count: int,
) -> None:
    """Add mass·vvᵀ to the matrix for the first `count` vectors, which are 0 before `start`.

    This is method C1 of Gill, Golub, Murray and Saunders (1974), for four vectors and two rows
    at a time.
    """
    for t in range(count, count + -count % 4):
        masses[t] = 0.0
        for j in range(0, size, LANES):
            store(zeros(), vectors, t, j)
    for block in range(start - start % LANES, size, LANES):
        for t in range(0, count, 4):
            for i in range(block, min(block + LANES, size), 2):
                upper = _eliminate_four(pivots, vectors, masses, t, i)
                _rotate(factor, vectors, t, i, block, upper)
                lower = _eliminate_four(pivots, vectors, masses, t, i + 1)
                _rotate(factor, vectors, t, i + 1, block, lower)
                if upper[0] == upper[2] == upper[4] == upper[6] == 0.0 and (
                    lower[0] == lower[2] == lower[4] == lower[6] == 0.0
                ):
                    continue
                for j in range(block + LANES, size, LANES):
                    x, y = load(factor, i, j), load(factor, i + 1, j)
                    for k in range(4):
                        v = multiply_add(upper[2 * k], x, load(vectors, t + k, j))
                        x = multiply_add(upper[2 * k + 1], v, x)
                        v = multiply_add(lower[2 * k], y, v)
                        y = multiply_add(lower[2 * k + 1], v, y)
                        store(v, vectors, t + k, j)
                    store(x, factor, i, j)
                    store(y, factor, i + 1, j)


@inline_kernel
def _eliminate_four(
    pivots: Floats, vectors: Floats, masses: Floats, t: int, i: int
) -> tuple[float, ...]:
    """Renew pivot i, and return the two multipliers for each of four vectors."""
    pivot, a, b = _eliminate(pivots[i], vectors, masses, t, i)
    pivot, c, d = _eliminate(pivot, vectors, masses, t + 1, i)
    pivot, e, f = _eliminate(pivot, vectors, masses, t + 2, i)
    pivots[i], g, h = _eliminate(pivot, vectors, masses, t + 3, i)
    return a, b, c, d, e, f, g, h


@inline_kernel
def _rotate(factor: Floats, vectors: Floats, t: int, i: int, j: int, by: tuple[float, ...]) -> None:
    """Apply the multipliers of row i to the lanes at j, which hold its diagonal."""
    row = load(factor, i, j)
    for k in range(4):
        v = multiply_add(by[2 * k], row, with_lane(load(vectors, t + k, j), i - j, 0.0))
        row = multiply_add(by[2 * k + 1], v, row)
        store(v, vectors, t + k, j)
    store(row, factor, i, j)


@inner_kernel
def close_up(
    source: Floats, row: int, kept: Ints, start: int, stop: int, out: Floats, i: int
) -> None:
    """Set ``out[i, j] = source[row, kept[j]]`` on the lanes from `start` to `stop`."""
    for j in range(start - start % LANES, stop, LANES):
        if kept[j + LANES - 1] - kept[j] == LANES - 1:
            store(load(source, row, kept[j]), out, i, j)
        else:
            for k in range(LANES):
                out[i, j + k] = source[row, kept[j + k]]
