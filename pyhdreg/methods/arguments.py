"""Checks of the parameters that several methods take."""

from collections.abc import Sequence
from numbers import Real
from typing import Any

import numpy as np

from .._typing import Floats
from ..candidates import Levels


def read_grid(values: Any, argument: str, finite: bool = True) -> Floats:
    """Check one or more non-negative values; return them in increasing order, without repeats."""
    try:
        grid = np.array(values, dtype=np.float64, ndmin=1)
    except (TypeError, ValueError) as error:
        raise ValueError(f"{argument} must be a number or an array of numbers.") from error
    grid.sort()
    is_valid = grid.ndim == 1 and grid.size and 0 <= grid[0] <= grid[-1]
    if not is_valid or (finite and grid[-1] == np.inf):
        raise ValueError(f"{argument} must be one or more finite numbers, 0 or more: got {values}.")
    return grid if (grid[1:] > grid[:-1]).all() else np.unique(grid)


def read_counts(values: Any, argument: str) -> Levels | None:
    """Return the values of a parameter that counts, unless the caller left it open."""
    if values is None:
        return None
    grid = read_grid(values, argument)
    if (grid % 1).any():
        raise ValueError(f"{argument} must be one or more whole numbers: got {values}.")
    return {argument: grid.astype(np.intp)}


def read_choice(value: Any, choices: Sequence[str], argument: str) -> str:
    """Check that an argument is one of a few names."""
    if not isinstance(value, str) or value not in choices:
        raise ValueError(f"{argument} must be one of {list(choices)}, not {value!r}.")
    return value


def read_positive(value: Any, argument: str) -> float:
    """Check a single number above 0."""
    if not (isinstance(value, Real) and 0 < float(value) < np.inf):
        raise ValueError(f"{argument} must be a finite number above 0, not {value!r}.")
    return float(value)
