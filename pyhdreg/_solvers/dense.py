"""Single passes over a C-ordered matrix of any numeric type, with float64 arithmetic."""

from typing import Any

from numpy.typing import NDArray

from .jit import Floats, Ints, kernel, unsigned


@kernel
def sums_down(matrix: NDArray[Any], rows: Ints, weights: Floats, out: Floats) -> None:
    """Add each column's weighted sum and sum of squares, about `out[0]`, to `out[1:]`."""
    shift, total, squares = out[0], out[1], out[2]
    for i in range(rows.size):
        row, weight = matrix[rows[i]], weights[i]
        for j in range(row.size):
            value = row[j] - shift[j]
            total[j] += weight * value
            squares[j] += weight * value * value


@kernel
def sums_across(matrix: NDArray[Any], columns: Ints, weights: Floats, out: Floats) -> None:
    """Do as `sums_down` for the transpose. `columns` is sorted and has no repeats."""
    whole = columns.size == matrix.shape[1]
    for j in range(matrix.shape[0]):
        row, shift, total, squares = matrix[j], out[0, j], 0.0, 0.0
        for i in range(columns.size):
            value = (row[i] if whole else row[unsigned(columns[i])]) - shift
            total += weights[i] * value
            squares += weights[i] * value * value
        out[1, j] += total
        out[2, j] += squares


@kernel
def gather(
    matrix: NDArray[Any], rows: Ints, columns: Ints, by_row: Floats, by_column: Floats, out: Floats
) -> None:
    """Copy a submatrix to `out`, less one offset per row and one per column."""
    for i in range(rows.size):
        row, target, offset = matrix[rows[i]], out[i], by_row[i]
        for j in range(columns.size):
            target[j] = row[unsigned(columns[j])] - offset - by_column[j]
