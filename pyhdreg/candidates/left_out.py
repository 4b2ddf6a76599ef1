"""Sums of squared leave-one-out residuals, with the largest term kept apart.

They are an array (3, fits): the sum of all but the largest, the second largest, and the largest.
"""

import numpy as np

from .._typing import Floats
from ..design import Problem

REST, SECOND, LARGEST = range(3)


def typical_weight(problem: Problem) -> float:
    """Return the median weight of a row. A few heavy rows take it far below the mean, of 1."""
    weights = problem.data.features.weights
    return 1.0 if weights is None else float(np.median(weights))


def add_squares(sums: Floats, squares: Floats) -> None:
    """Take in the terms (fits, rows) of some more rows, overwriting them."""
    at = np.arange(len(squares)), squares.argmax(axis=1)
    largest = squares[at]
    squares[at] = np.minimum(largest, sums[LARGEST])
    sums[REST] += squares.sum(axis=1)
    np.maximum(sums[SECOND], squares.max(axis=1), out=sums[SECOND])
    np.maximum(sums[LARGEST], largest, out=sums[LARGEST])
