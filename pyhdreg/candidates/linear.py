"""Candidates that are linear in the columns of X."""

from dataclasses import dataclass

import numpy as np

from .._solvers.jit import Floats, Ints
from ..design import Features
from .base import Candidates


@dataclass(kw_only=True, eq=False)
class LinearFits(Candidates):
    """Coefficients `coefs` (m, columns) on some `columns` of the problem's design."""

    columns: Ints
    coefs: Floats

    def residuals(self, which: Ints) -> Floats:
        coefs = self.coefs[which]
        used = coefs.any(axis=0)
        return self.problem.y - self.problem.design.multiply(self.columns[used], coefs[:, used])

    def predict(self, features: Features) -> Floats:
        columns, coefs, intercepts = self.problem.restore(self.columns, self.coefs)
        fitted = features.storage.multiply(features.rows, columns, np.zeros(columns.size), coefs)
        return fitted + intercepts[:, None]
