"""What single rows say of a fit: their leave-one-out errors, their weights and their reach."""

from typing import Any

import numpy as np

from .._typing import Floats
from ..candidates import LeastSquaresFits
from ..candidates.pool import owner

#: With so many rows for each degree of freedom, a fit needs no check row by row.
MANY_ROWS = 100
#: A row with this share of the squared norm of y could decide the fit by itself.
DOMINANT = 0.2
#: So many rows far out show a heavy tail. Fewer may be slips, which must not decide the fit.
FAR_ROWS = 3


def has_many_rows(fits: LeastSquaresFits, index: int) -> bool:
    """Tell whether a candidate is so small that its GCV can be trusted."""
    return bool(fits.n >= MANY_ROWS * fits.rough_df[index])


def extrapolates(fits: LeastSquaresFits, index: int) -> bool:
    """Tell whether several rows each hold most of the variance of a direction that a fit selects.

    New rows will then lie far out too, which no criterion of the residuals foresees.
    """
    if has_many_rows(fits, index):
        return False
    member, position = owner(fits, index)
    shares, room = member.row_shares(position), 1 - fits.problem.design.free_leverage
    # Without a row that has all of a direction, as of a rare level, that direction is unused.
    return bool(((shares > room / 2) & (shares < room - 1e-10)).sum() >= FAR_ROWS)


def follows_an_outlier(fits: LeastSquaresFits, index: int) -> bool:
    """Tell whether y has an outlier, and a fit predicts the other rows worse than no fit at all.

    A column with an outlier on the same row looks like a strong signal to LinSelect and to GCV.
    """
    is_outlier = fits.problem.y**2 >= DOMINANT * fits.problem.tss
    if not (is_outlier.any() and "loo" in fits.offers()):
        return False
    empty, chosen = left_out_errors(fits, 0, index, ~is_outlier).sum(axis=1)
    return bool(chosen > empty)


def left_out_errors(fits: LeastSquaresFits, first: int, second: int, rows: Any = True) -> Floats:
    """Return the squared leave-one-out residuals (2, rows) of two candidates."""
    problem, residuals = fits.problem, fits.loo_residuals(np.array([first, second]))
    errors = residuals**2 * (problem.error_weights / problem.design.sqrt_weights**2)
    # A row that alone determines a coefficient has no leave-one-out error.
    return errors[:, np.isfinite(errors).all(axis=0) & rows]


def design_effect(fits: LeastSquaresFits, index: int) -> float:
    """Estimate how much more a useless column gains than it would if the weights were precisions.

    Rows that are heavy because they were copied, or stand for many, are as noisy as the others.
    """
    if fits.is_exact(index):
        return 1.0
    weights, squares = fits.problem.error_weights, fits.residuals(np.array([index])) ** 2
    return max(float((squares * weights).mean() / squares.mean() / weights.mean()), 1.0)
