"""The base of the least-squares estimators."""

import math
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import RegressorMixin
from sklearn.utils import Tags

from ..candidates import LeastSquaresFits
from ..design import Data, LeastSquares, distinct_rows, read_outcome
from ..rules import Selection
from ..summary import Summary
from .estimator import Estimator
from .model_file.fields import Fields, Numbers


class Method(RegressorMixin, Estimator):
    """A scikit-learn regressor under squared error, which tunes itself.

    A subclass is a dataclass of its parameters, and defines `_propose`, `_adopt` and `_predict`.

    Attributes
    ----------
    sigma_ : float
        The estimated standard deviation of the noise, for a row of average weight.
    """

    _held_out_measure = "held-out MSE (units of y²)"

    _saved: Fields = Fields(sigma=Numbers("sigma_", finite=False))

    def score(self, X: Any, y: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
        """Return the R² of the predictions; for several responses, the mean of their R².

        Each response is scored on the rows where it is not NaN, if it has two or more.
        """
        from sklearn.metrics import r2_score  # slow to import

        features = self._read_new(X)
        observed, weights = read_outcome(features, y, sample_weight, gaps=True)
        predicted, is_observed = self._check_and_predict(features), ~np.isnan(observed)
        if is_observed.all() or observed.shape != predicted.shape:
            return float(r2_score(observed, predicted, sample_weight=weights))
        weights = np.ones(len(observed)) if weights is None else weights
        scores = [
            r2_score(observed[rows, k], predicted[rows, k], sample_weight=weights[rows])
            for k, rows in enumerate(is_observed.T)
            if rows.sum() > 1
        ]
        return float(np.mean(scores)) if scores else math.nan

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags

    def _read(self, X: Any, y: Any, sample_weight: Any, clusters: Any) -> Data:
        data = super()._read(X, y, sample_weight, clusters)
        # Responses that are fitted one by one each have their own repeats.
        return self._distinct(data) if data.y.ndim == 1 or self._joint else data

    def _distinct(self, data: Data) -> Data:
        """Account for repeated rows."""
        return distinct_rows(data)

    def _problem(self, data: Data) -> LeastSquares:
        if data.y.ndim > 1 and not self._joint:
            raise ValueError(
                f"{type(self).__name__} takes one response here, but y has shape {data.y.shape}."
            )
        products = data.features.products_on_the_way(data.y) if data.y.ndim == 1 else None
        return LeastSquares(data, self._design(data.features), products)

    def _finish(self, fits: LeastSquaresFits, selection: Selection) -> Self:
        index, problem, sigma = selection.index, fits.problem, selection.sigma
        sigma = fits.sigma(index, selection.error) if sigma is None else sigma
        # The means of replicates show only a part of the noise; the rest is their spread.
        within = problem.data.variance_within
        self.sigma_ = math.hypot(sigma, math.sqrt(within))
        self._rmse = None if selection.error is None else math.sqrt(selection.error + within)
        total = max(problem.total + fits.n * within, problem.rss_floor)
        self._r_squared = 1.0 - (fits.rss[index] + fits.n * within) / total
        return super()._finish(fits, selection)

    def _summary(self) -> Summary:
        summary = super()._summary()
        summary.facts["noise sigma (units of y)"] = self.sigma_
        if self._rmse is not None:
            summary.facts["held-out RMSE (units of y)"] = self._rmse
        summary.facts["R² (in sample)"] = self._r_squared
        return summary
