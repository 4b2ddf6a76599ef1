"""Fitting scikit-learn regressors from other libraries on validated data."""

from typing import Any

from sklearn.base import clone
from sklearn.utils.validation import has_fit_parameter

from .._solvers.jit import Floats


def is_estimator(candidate: Any) -> bool:
    """Tell whether this is an instance that scikit-learn can clone and fit."""
    methods = hasattr(candidate, "fit") and hasattr(candidate, "get_params")
    return methods and not isinstance(candidate, type)


def fit_outside(estimator: Any, X: Any, y: Floats, weights: Floats | None) -> Any:
    """Fit a clone, with the row weights if there are any."""
    if weights is None:
        return clone(estimator).fit(X, y)
    if not has_fit_parameter(estimator, "sample_weight"):
        raise ValueError(f"{type(estimator).__name__} does not take sample_weight.")
    return clone(estimator).fit(X, y, sample_weight=weights)
