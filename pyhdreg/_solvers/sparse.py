"""Single passes over a matrix in compressed sparse column form."""

from typing import Any

from numpy.typing import NDArray

from .jit import Floats, kernel, unsigned


@kernel
def column_moments(
    values: Floats, rows: NDArray[Any], starts: NDArray[Any], weights: Floats, n: int, out: Floats
) -> None:
    """Write each column's weighted mean and sum of squares about it; `n` weights are not zero."""
    whole = 0.0
    for weight in weights:
        whole += weight
    for j in range(starts.size - 1):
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


@kernel
def column_products(
    values: Floats, rows: NDArray[Any], starts: NDArray[Any], vectors: Floats, out: Floats
) -> None:
    """Write the columns' inner products with the first ``len(out)`` of `vectors` (n, 8)."""
    for j in range(starts.size - 1):
        # Eight scalars stay in registers, where an array would not.
        a = b = c = d = e = f = g = h = 0.0
        for entry in range(unsigned(starts[j]), unsigned(starts[j + 1])):
            i, x = unsigned(rows[entry]), values[entry]
            a, b = a + x * vectors[i, 0], b + x * vectors[i, 1]
            c, d = c + x * vectors[i, 2], d + x * vectors[i, 3]
            e, f = e + x * vectors[i, 4], f + x * vectors[i, 5]
            g, h = g + x * vectors[i, 6], h + x * vectors[i, 7]
        sums = (a, b, c, d, e, f, g, h)
        for t in range(out.shape[0]):
            out[t, j] = sums[t]
