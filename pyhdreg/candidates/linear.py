"""Candidates that are linear in the columns of X."""

import math
from dataclasses import dataclass

import numpy as np

from .._typing import Floats, Ints
from ..design import Features, LeastSquares
from .squared import LeastSquaresFits


@dataclass(kw_only=True, eq=False)
class LinearFits(LeastSquaresFits):
    """Coefficients `coefs` (m, columns) on some `columns` of the problem's design.

    With several responses they are (m, responses, columns).
    """

    columns: Ints
    coefs: Floats

    def coefficients(self, which: Ints) -> Floats:
        """Return the coefficients of some candidates."""
        return self.coefs[which]

    def residuals(self, which: Ints) -> Floats:
        return self._residuals_of(self.coefs[which])

    def row_shares(self, index: int) -> Floats:
        is_used = np.atleast_2d(self.coefficients(np.array([index]))[0]).any(axis=0)
        blocks = self.problem.design.column_blocks(self.columns[is_used])
        return np.concatenate([(block**2).max(axis=0, initial=0.0) for _, block in blocks])

    def predict(self, features: Features) -> Floats:
        return predict_linear(self.problem, self.columns, self.coefs, features)

    def _residuals_of(self, coefs: Floats) -> Floats:
        design, rows = self.problem.design, _stacked(coefs)
        used = rows.any(axis=0)
        fitted = design.multiply(self.columns[used], rows[:, used])
        return self.problem.y - fitted.reshape(*coefs.shape[:-1], design.n)


def predict_linear(
    problem: LeastSquares, columns: Ints, coefs: Floats, features: Features
) -> Floats:
    """Return the predictions (m, rows, ...) of fits to `problem`, in the caller's units."""
    columns, coefs, intercepts = problem.restore(columns, coefs)
    fitted = features.multiply(columns, _stacked(coefs))
    return (fitted.reshape(*intercepts.shape, -1) + intercepts[..., None]).swapaxes(1, -1)


def _stacked(coefs: Floats) -> Floats:
    """Return one row per candidate and response."""
    return coefs.reshape(math.prod(coefs.shape[:-1]), coefs.shape[-1])
