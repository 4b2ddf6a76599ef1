"""Passes over a matrix in compressed sparse column form, and products of its columns."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..._typing import Floats, Ints
from ..jit import kernel, scalar_kernel, unsigned

Indices = NDArray[Any]


@scalar_kernel
def column_moments(
    values: Floats,
    rows: Indices,
    starts: Indices,
    first: int,
    stop: int,
    weights: Floats,
    whole: float,
    n: int,
    out: Floats,
) -> None:
    """Write some columns' weighted means and sums of squares about them.

    Of the weights, `n` are not zero, and their sum is `whole`.
    """
    for j in range(first, stop):
        count, mass, total = 0, 0.0, 0.0
        for entry in range(unsigned(starts[j]), unsigned(starts[j + 1])):
            weight = weights[unsigned(rows[entry])]
            count += weight > 0.0
            mass += weight
            total += weight * values[entry]
        mean = total / whole
        # The zeros' weight is exactly 0 for a full column, whatever the rounding of `mass`.
        zeros = max(whole - mass, 0.0) if count < n else 0.0
        drift, squares = -zeros * mean, zeros * mean * mean
        for entry in range(unsigned(starts[j]), unsigned(starts[j + 1])):
            weight, value = weights[unsigned(rows[entry])], values[entry] - mean
            drift += weight * value
            squares += weight * value * value
        out[0, j], out[1, j] = mean + drift / whole, abs(squares - drift * drift / whole)


@scalar_kernel
def column_products(
    values: Floats,
    rows: Indices,
    starts: Indices,
    first: int,
    stop: int,
    vectors: Floats,
    out: Floats,
) -> None:
    """Write some columns' inner products with the first ``len(out)`` of `vectors` (n, 1 or 8)."""
    for j in range(first, stop):
        # Eight scalars stay in registers, where an array would not.
        a = b = c = d = e = f = g = h = 0.0
        if vectors.shape[1] == 1:
            for entry in range(unsigned(starts[j]), unsigned(starts[j + 1])):
                a += values[entry] * vectors[unsigned(rows[entry]), 0]
            out[0, j] = a
            continue
        for entry in range(unsigned(starts[j]), unsigned(starts[j + 1])):
            i, x = unsigned(rows[entry]), values[entry]
            a, b = a + x * vectors[i, 0], b + x * vectors[i, 1]
            c, d = c + x * vectors[i, 2], d + x * vectors[i, 3]
            e, f = e + x * vectors[i, 4], f + x * vectors[i, 5]
            g, h = g + x * vectors[i, 6], h + x * vectors[i, 7]
        sums = (a, b, c, d, e, f, g, h)
        for t in range(out.shape[0]):
            out[t, j] = sums[t]


@kernel
def add_products(
    values: Floats,
    rows: Indices,
    starts: Indices,
    weights: Floats,
    other_values: Floats,
    other_columns: Indices,
    other_starts: Indices,
    out: Floats,
) -> None:
    """Add the weighted products of the first ``len(out)`` columns with a matrix held by rows."""
    for j in range(out.shape[0]):
        target = out[j]
        for entry in range(unsigned(starts[j]), unsigned(starts[j + 1])):
            i = rows[entry]
            if weights[i] > 0.0:
                factor = weights[i] * values[entry]
                for other in range(unsigned(other_starts[i]), unsigned(other_starts[i + 1])):
                    target[unsigned(other_columns[other])] += factor * other_values[other]


@kernel
def group_products(
    values: Floats, rows: Indices, starts: Indices, weights: Floats, groups: Ints, out: Floats
) -> None:
    """Write the weighted inner products among the columns in each row of `groups`."""
    column = np.zeros(weights.size)
    for g in range(groups.shape[0]):
        for a in range(groups.shape[1]):
            j = groups[g, a]
            for entry in range(starts[j], starts[j + 1]):
                column[rows[entry]] = weights[rows[entry]] * values[entry]
            for b in range(a + 1):
                k, total = groups[g, b], 0.0
                for entry in range(unsigned(starts[k]), unsigned(starts[k + 1])):
                    total += column[unsigned(rows[entry])] * values[entry]
                out[g, a, b] = out[g, b, a] = total
            for entry in range(starts[j], starts[j + 1]):
                column[rows[entry]] = 0.0
