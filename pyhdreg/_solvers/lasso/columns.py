"""The columns of a working set in three forms, and the products that block pivoting needs."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..._typing import Floats, Ints
from ..jit import inline_kernel, inner_kernel, lean_kernel, signed, unsigned
from ..rows import LANES, aligned
from .lanes import integer_dot, lane, load, multiply_add, store, total, transpose, zeros
from .ldl import products

Shorts = NDArray[np.int16]

# A vector of unit norm is multiplied by this before it is rounded to 16 bits.
_UNIT = 32000.0


class Columns(NamedTuple):
    """A Gram matrix if `y` has no row; else dense columns if `rounded` has any, or sparse ones."""

    #: A row for each column: its products; its padded values; or its loadings L.
    matrix: Floats
    #: The values in 16 bits.
    rounded: Shorts
    #: The response, padded alike; for sparse columns, by a zero for each loading at least.
    y: Floats
    #: Compressed sparse rows S, such that the Gram matrix is SSᵀ − LLᵀ.
    values: Floats = np.empty(0)
    places: NDArray[np.uint32] = np.empty(0, np.uint32)
    starts: NDArray[np.uint32] = np.empty(0, np.uint32)


def aligned_zeros(height: int, width: int) -> Floats:
    """Return zeros whose rows are aligned, and padded to whole lanes."""
    out = aligned(height, width)
    out.fill(0.0)
    return out


@lean_kernel
def pack(
    block: Floats, by_row: bool, places: Ints, work: Floats, matrix: Floats, rounded: Shorts
) -> None:
    """Write the columns of `block`, or its rows, to some rows of `matrix` and of its 16-bit copy.

    `work` has `LANES` rows like those of `matrix`, and is zero in the padding.
    """
    n = block.shape[1] if by_row else len(block)
    for first in range(0, places.size, LANES):
        count = min(LANES, places.size - first)
        done = 0 if by_row or count < LANES else n - n % LANES
        for i in range(0, done, LANES):
            transpose(block, i, first, work)
        for k in range(count):
            row = unsigned(places[first + k])
            for i in range(unsigned(done), unsigned(n)):
                work[k, i] = block[first + k, i] if by_row else block[i, first + k]
            for i in range(matrix.shape[1]):
                matrix[row, i] = work[k, i]
                rounded[row, i] = np.int32(np.rint(_UNIT * work[k, i]))


@inner_kernel
def combine(columns: Columns, which: Ints, count: int, coefs: Floats, fit: Floats) -> None:
    """Write the fit that has some coefficients, in the form that `correlate` takes."""
    for i in range(0, fit.shape[1], LANES):
        store(zeros(), fit, 0, i)
    if len(columns.rounded):
        add_up_rows(columns.matrix, which, count, coefs, fit)
    elif len(columns.y):
        for i in range(count):
            _add_sparse(columns, which[i], coefs[0, i], fit)
    else:
        for i in range(count):
            fit[0, unsigned(which[i])] = coefs[0, i]


@inner_kernel
def correlate(columns: Columns, which: Ints, count: int, fit: Floats, out: Floats) -> None:
    """Write the inner products of some columns with a fit to the first row of `out`."""
    if columns.starts.size:
        _correlate_sparse(columns, which, count, fit, out)
        return
    matrix, last, first = columns.matrix, count - 1, signed(0)
    whole = matrix.shape[1] - matrix.shape[1] % LANES
    for i in range(0, count, 4):
        four = which[i], which[min(i + 1, last)], which[min(i + 2, last)], which[min(i + 3, last)]
        sums = products(matrix, four, fit, first, first, first, whole)
        out[0, i], out[0, i + 1], out[0, i + 2], out[0, i + 3] = sums[0], sums[1], sums[2], sums[3]
    for j in range(whole, matrix.shape[1]):
        for i in range(count):
            out[0, i] += fit[0, j] * matrix[which[i], j]


@inner_kernel
def multiply(
    columns: Columns,
    which: Ints,
    count: int,
    others: Ints,
    n_others: int,
    work: Floats,
    out: Floats,
) -> None:
    """Set ``out[t, i]`` to the inner product of ``others[t]`` and ``which[i]``."""
    matrix, last = columns.matrix, count - 1
    if len(columns.rounded):
        for i in range(0, count, 4):
            a, b, c = which[min(i + 1, last)], which[min(i + 2, last)], which[min(i + 3, last)]
            for t in range(0, n_others, 2):
                pair = others[t], others[min(t + 1, n_others - 1)]
                four, width = (which[i], a, b, c), matrix.shape[1]
                sums = products(matrix, four, matrix, pair[0], pair[1], signed(0), width)
                for k in range(4):
                    out[t, i + k], out[t + 1, i + k] = sums[k], sums[k + 4]
        return
    if not len(columns.y):
        for t in range(n_others):
            for i in range(count):
                out[t, i] = matrix[unsigned(others[t]), unsigned(which[i])]
        return
    values, places, starts = columns.values, columns.places, columns.starts
    n = len(work) - matrix.shape[1]
    for first in range(0, n_others, LANES):
        width = min(LANES, n_others - first)
        for t in range(width):
            j = others[first + t]
            for entry in range(starts[j], starts[j + 1]):
                work[places[entry], t] = values[entry]
            for k in range(matrix.shape[1]):
                work[n + k, t] = -matrix[j, k]
        for i in range(count):
            j, x = unsigned(which[i]), zeros()
            for entry in range(starts[j], starts[j + unsigned(1)]):
                x = multiply_add(values[entry], load(work, signed(places[entry]), 0), x)
            for k in range(matrix.shape[1]):
                x = multiply_add(matrix[j, k], load(work, n + k, 0), x)
            for t in range(width):
                out[first + t, i] = lane(x, t)
        for t in range(width):
            for entry in range(starts[others[first + t]], starts[others[first + t] + 1]):
                work[places[entry], t] = 0.0


@inner_kernel
def move_residual(columns: Columns, fit: Floats, residual: Floats) -> tuple[float, float, float]:
    """Renew `residual`. Return its norm, and its distance from a multiple of the last, with that.

    For sparse columns it keeps a part that they are orthogonal to, which only loosens bounds.
    """
    cross = old = new = apart = zeros()
    for i in range(0, fit.shape[1], LANES):
        a, b = load(residual, 0, i), multiply_add(-1.0, load(fit, 0, i), load(columns.y, 0, i))
        cross, old, new = (
            multiply_add(a, b, cross),
            multiply_add(a, a, old),
            multiply_add(b, b, new),
        )
    ratio = abs(total(cross)) / total(old) if total(old) > 0.0 else 0.0
    for i in range(0, fit.shape[1], LANES):
        b = multiply_add(-1.0, load(fit, 0, i), load(columns.y, 0, i))
        a = multiply_add(-ratio, load(residual, 0, i), b)
        apart = multiply_add(a, a, apart)
        store(b, residual, 0, i)
    return math.sqrt(total(new)), math.sqrt(total(apart)), ratio


@inner_kernel
def estimate(
    columns: Columns,
    which: Ints,
    count: int,
    vector: Floats,
    norm: float,
    work: Shorts,
    out: Floats,
) -> float:
    """Do as `correlate` for dense columns and a vector of at most this norm; bound the error."""
    n = vector.shape[1]
    for i in range(n):
        work[0, i] = np.int32(np.rint(_UNIT / norm * vector[0, i]))
    for i in range(count):
        out[0, i] = integer_dot(columns.rounded, which[i], work) * (norm / _UNIT**2)
    rounding = math.sqrt(n) / (2 * _UNIT)  # the most that it moves a vector of unit norm
    return norm * rounding * (2.0 + rounding)


@inner_kernel
def add_up_rows(matrix: Floats, rows: Ints, count: int, mix: Floats, out: Floats) -> None:
    """Set ``out[0] = mix[0, :count] @ matrix[rows[:count]]``. Both are padded to whole lanes."""
    width = matrix.shape[1]
    whole = width - width % LANES
    for j in range(0, width, LANES):
        store(zeros(), out, 0, j)
    for i in range(0, count, LANES):
        some = load(mix, 0, i)
        at = (
            rows[i], rows[i + 1], rows[i + 2], rows[i + 3],
            rows[i + 4], rows[i + 5], rows[i + 6], rows[i + 7],
        )  # fmt: skip
        for j in range(0, whole, LANES):
            x = load(out, 0, j)
            for k in range(LANES):
                x = multiply_add(lane(some, k), load(matrix, at[k], j), x)
            store(x, out, 0, j)
    for j in range(whole, width):
        for i in range(count):
            out[0, j] += mix[0, i] * matrix[rows[i], j]


@inline_kernel
def _add_sparse(columns: Columns, j: int, coef: float, fit: Floats) -> None:
    """Add a multiple of column j's S, followed by its −L."""
    for entry in range(columns.starts[j], columns.starts[j + 1]):
        fit[0, columns.places[entry]] += coef * columns.values[entry]
    n = fit.shape[1] - columns.matrix.shape[1]
    for k in range(columns.matrix.shape[1]):
        fit[0, n + k] -= coef * columns.matrix[j, k]


@inner_kernel
def _correlate_sparse(columns: Columns, which: Ints, count: int, fit: Floats, out: Floats) -> None:
    values, places, n = columns.values, columns.places, fit.shape[1] - columns.matrix.shape[1]
    for i in range(count):
        entry, stop = unsigned(columns.starts[which[i]]), unsigned(columns.starts[which[i] + 1])
        a = b = 0.0
        one, two = unsigned(1), unsigned(2)
        while entry + one < stop:
            a += values[entry] * fit[0, places[entry]]
            b += values[entry + one] * fit[0, places[entry + one]]
            entry += two
        out[0, i] = a + b + (values[entry] * fit[0, places[entry]] if entry < stop else 0.0)
    for k in range(columns.matrix.shape[1]):
        for i in range(count):
            out[0, i] += columns.matrix[unsigned(which[i]), k] * fit[0, n + k]
