"""Sums and products over a tile of a C-ordered matrix of any numeric type, in float64.

BLAS would need the tile converted and then packed. These read it once, four rows for four vectors
at a time. At an edge, the last row or vector is repeated and counts for nothing.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..._typing import Floats, Ints
from ..jit import inner_kernel, lean_kernel, unsigned

# The columns and rows that are handled at once, so that what is reused stays in the cache.
_STRIP, _PANEL = 2048, 16


@lean_kernel
def sums_down(
    matrix: NDArray[Any],
    rows: Ints,
    left: int,
    weights: Floats,
    vector: Floats,
    shift: Floats,
    out: Floats,
) -> None:
    """Add the weighted sums, the sums of squares and the products with `vector`.

    They are those of the columns from `left` on, less `shift`.
    """
    total, squares, products, last = out[0], out[1], out[2], rows.size - 1
    for i in range(0, rows.size, 4):
        x0, x1 = matrix[rows[i]], matrix[rows[min(i + 1, last)]]
        x2, x3 = matrix[rows[min(i + 2, last)]], matrix[rows[min(i + 3, last)]]
        w, v = _four_values(weights, i), _four_values(vector, i)
        for j in range(unsigned(shift.size)):
            x = _column(x0, x1, x2, x3, j + unsigned(left))
            a, b, c, d = x[0] - shift[j], x[1] - shift[j], x[2] - shift[j], x[3] - shift[j]
            total[j] += _dot(w, (a, b, c, d))
            squares[j] += _dot(w, (a * a, b * b, c * c, d * d))
            products[j] += _dot(v, (a, b, c, d))


@lean_kernel
def sums_across(
    matrix: NDArray[Any],
    columns: Ints,
    top: int,
    weights: Floats,
    vector: Floats,
    shift: Floats,
    out: Floats,
) -> None:
    """Do as `sums_down` for the transpose. `columns` is sorted and has no repeats."""
    first, is_run = unsigned(columns[0]), columns[-1] - columns[0] == columns.size - 1
    for j in range(shift.size):
        row, total, squares, product = matrix[top + j], 0.0, 0.0, 0.0
        for i in range(unsigned(columns.size)):
            value = (row[first + i] if is_run else row[unsigned(columns[i])]) - shift[j]
            total += weights[i] * value
            squares += weights[i] * value * value
            product += vector[i] * value
        out[0, j] += total
        out[1, j] += squares
        out[2, j] += product


@lean_kernel
def products_across(
    matrix: NDArray[Any], top: int, left: int, vectors: Floats, out: Floats
) -> None:
    """Add ``vectors @ tile.T`` to `out`, for the tile whose corner is at (`top`, `left`)."""
    (m, width), height = vectors.shape, out.shape[1]
    for start in range(0, width, _STRIP):
        first, size = unsigned(start), unsigned(min(_STRIP, width - start))
        for i in range(0, height, 4):
            x0, x1, x2, x3 = _four_rows(matrix, top + i, top + height - 1)
            for t in range(0, m, 4):
                v0, v1, v2, v3 = _four_rows(vectors, t, m - 1)
                s0 = s1 = s2 = s3 = (0.0, 0.0, 0.0, 0.0)
                for j in range(first, first + size):
                    x = _column(x0, x1, x2, x3, j + unsigned(left))
                    s0, s1 = _add_multiple(s0, v0[j], x), _add_multiple(s1, v1[j], x)
                    s2, s3 = _add_multiple(s2, v2[j], x), _add_multiple(s3, v3[j], x)
                sums = (s0, s1, s2, s3)
                for a in range(min(4, m - t)):
                    for b in range(min(4, height - i)):
                        out[t + a, i + b] += sums[a][b]


@lean_kernel
def products_down(matrix: NDArray[Any], top: int, left: int, vectors: Floats, out: Floats) -> None:
    """Add ``vectors @ tile`` to `out`, for the tile whose corner is at (`top`, `left`).

    The number of vectors must be a multiple of four, or one more.
    """
    (m, height), width = vectors.shape, out.shape[1]
    panel, strip = (4, width) if m <= 4 else (_PANEL, _STRIP // 4)
    for begin in range(0, height, panel):
        for start in range(0, width, strip):
            first, size = unsigned(start), unsigned(min(strip, width - start))
            for t in range(0, m, 4):
                for i in range(begin, min(begin + panel, height), 4):
                    x0, x1, x2, x3 = _four_rows(matrix, top + i, top + height - 1)
                    o0, o1, o2, o3 = _four_rows(out, t, m - 1)
                    v0 = _four_values(vectors[t], i)
                    if t == m - 1:
                        for j in range(first, first + size):
                            o0[j] += _dot(v0, _column(x0, x1, x2, x3, j + unsigned(left)))
                        continue
                    v1, v2 = _four_values(vectors[t + 1], i), _four_values(vectors[t + 2], i)
                    v3 = _four_values(vectors[t + 3], i)
                    for j in range(first, first + size):
                        x = _column(x0, x1, x2, x3, j + unsigned(left))
                        o0[j] += _dot(v0, x)
                        o1[j] += _dot(v1, x)
                        o2[j] += _dot(v2, x)
                        o3[j] += _dot(v3, x)


@inner_kernel
def _four_rows(matrix: NDArray[Any], i: int, last: int) -> Any:
    return matrix[i], matrix[min(i + 1, last)], matrix[min(i + 2, last)], matrix[min(i + 3, last)]


@inner_kernel
def _column(x0: Any, x1: Any, x2: Any, x3: Any, j: int) -> Any:
    return np.float64(x0[j]), np.float64(x1[j]), np.float64(x2[j]), np.float64(x3[j])


@inner_kernel
def _four_values(v: Floats, i: int) -> Any:
    left = v.size - i
    return (
        v[i],
        v[i + 1] if left > 1 else 0.0,
        v[i + 2] if left > 2 else 0.0,
        v[i + 3] if left > 3 else 0.0,
    )


@inner_kernel
def _add_multiple(s: Any, factor: float, x: Any) -> Any:
    return s[0] + factor * x[0], s[1] + factor * x[1], s[2] + factor * x[2], s[3] + factor * x[3]


@inner_kernel
def _dot(v: Any, x: Any) -> float:
    return v[0] * x[0] + v[1] * x[1] + v[2] * x[2] + v[3] * x[3]
