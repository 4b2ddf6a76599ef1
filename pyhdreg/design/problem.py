"""A design together with a response and a loss."""

import sys
from abc import ABC, abstractmethod
from functools import cached_property

import numpy as np

from .._typing import Floats, Ints
from .data import Data
from .design import ROUNDING, Design
from .loss import Loss, SquaredError


class Problem(ABC):
    """Minimising `loss` on `data`, over functions of the columns of `design`."""

    def __init__(self, data: Data, design: Design, loss: Loss) -> None:
        self.data, self.design, self.loss = data, design, loss

    @property
    def deviance_floor(self) -> float:
        """The total deviance below which fits are all exact, and so tie."""
        return 0.0

    @cached_property
    def error_weights(self) -> Floats:
        """The rows' weights in a mean of held-out losses.

        However precise a row is, the error in predicting it is a single draw. So none counts for
        more than a tenth of the rows, or ten, at their median weight.
        """
        weights = self.design.sqrt_weights**2
        if self.data.features.weights is None:
            return weights
        return np.minimum(weights, max(weights.size / 10, 10) * np.median(weights))

    @abstractmethod
    def restore(self, columns: Ints, coefs: Floats) -> tuple[Ints, Floats, Floats]:
        """Put fits (m, columns) or (m, responses, columns) in the caller's units.

        Return the sorted columns, unpenalised ones included, their coefficients and the intercepts.
        """

    @abstractmethod
    def fingerprint(self) -> list[Floats]:
        """Return arrays of at most unit norm that another response or design would not share."""


class LeastSquares(Problem):
    """Least squares of `y` on the columns of `design`, with no intercept or weights left.

    `products` are those of the centred columns with y, if they are known.

    Attributes
    ----------
    y : ndarray (n,) or (responses, n)
        The response, treated as the columns are but not rescaled. Zero if nothing is left of it.
    tss : float
        Its squared norm.
    mean : float or ndarray (responses,)
        The weighted mean that was taken from the response; 0 without an intercept.
    """

    def __init__(self, data: Data, design: Design, products: Floats | None = None) -> None:
        super().__init__(data, design, SquaredError())
        self.mean, self._loadings, self.y = design.split(data.y.T)
        self.tss = float(np.vdot(self.y, self.y))
        if self.tss <= ROUNDING**2 * (self.total + design.n * np.vdot(self.mean, self.mean)):
            self.y, self.tss = np.zeros_like(self.y), 0.0
        elif products is not None and design.fit_intercept and not design.unpenalized.size:
            self.xty = products * design.scale

    @cached_property
    def centred(self) -> Floats:
        """What is left of the response, as `y` but not weighted."""
        return self.y / self.design.sqrt_weights

    @cached_property
    def xty(self) -> Floats:
        """The inner products of y with every column: (p,) or (responses, p)."""
        products = self.design.correlate(np.atleast_2d(self.y))
        return products[0] if self.y.ndim == 1 else products

    def correlations(self, columns: Ints, coefs: Floats) -> Floats:
        """Return the inner products (m, p) of all columns with the residuals of m fits."""
        design = self.design
        if design.has_whole_gram:
            return self.xty - coefs @ design.whole_gram.take(columns, 0)
        return design.correlate(self.y - design.multiply(columns, coefs))

    @cached_property
    def least_rss(self) -> float:
        """The RSS of least squares on all the columns, to about 1e-9 of `tss`."""
        design = self.design
        bordered = np.eye(design.p + 1)
        bordered[:-1, :-1] = design.whole_gram
        bordered[-1, :-1] = self.xty / np.sqrt(self.tss)
        bordered[np.diag_indices(design.p + 1)] += 1e-9
        try:
            return float(np.linalg.cholesky(bordered)[-1, -1] ** 2 * self.tss)
        except np.linalg.LinAlgError:  # columns that vary in their last digits have rough products
            coefs = np.linalg.solve(bordered[:-1, :-1], self.xty)
            return float(np.sum((self.y - design.multiply(np.arange(design.p), coefs[None])) ** 2))

    @property
    def total(self) -> float:
        """The sum of squares of y about its mean, before unpenalised columns are taken out."""
        return self.tss + float(np.vdot(self._loadings, self._loadings))

    @property
    def rss_floor(self) -> float:
        """The residual sum of squares below which fits are all exact, and so tie."""
        return max(1e-22 * self.tss, sys.float_info.min * 1e20)

    @property
    def deviance_floor(self) -> float:
        return self.rss_floor

    def restore(self, columns: Ints, coefs: Floats) -> tuple[Ints, Floats, Floats]:
        return self.design.restore(columns, coefs, self.mean, self._loadings)

    def fingerprint(self) -> list[Floats]:
        length = np.sqrt(self.tss) or 1.0
        return [self.y / length, self.xty / length, np.log([length]) / 1000]
