"""Random halves of the rows, and the columns that an estimator selects on one."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from sklearn.base import clone, is_classifier
from sklearn.pipeline import Pipeline

from .._typing import Floats, Ints
from ..design import Data, Schema, read_data
from ..design.repeats import distinct_rows
from ..methods.estimator import Estimator
from ..methods.group.options import GroupOptions
from ..methods.likelihood.base import LikelihoodModel
from ..methods.likelihood.logistic import Logistic
from ..methods.linear import LinearModel
from ..methods.outside import fit_outside, is_estimator
from ..parameters import check_flags, unfitted

# Each half must hold two rows or clusters, for anything to vary in it.
_LEAST_UNITS = 4


def family_of(estimator: Any) -> LikelihoodModel | None:
    """Return a model with the estimator's likelihood, or None for least squares."""
    if isinstance(estimator, LikelihoodModel):
        return estimator
    return Logistic() if is_classifier(estimator) else None


def read_for(
    estimator: Any, X: Any, y: Any, sample_weight: Any, clusters: Any, rows: dict[str, Any]
) -> Data:
    """Read the data as the estimator would. Repeats of a row then stay in one half."""
    if not is_estimator(estimator):
        raise TypeError(f"estimator must be an instance such as Lasso(), not {estimator!r}.")
    if rows and not isinstance(estimator, LikelihoodModel):
        raise TypeError(f"{type(estimator).__name__} does not take {', '.join(rows)}.")
    reader = estimator if isinstance(estimator, Estimator) else family_of(estimator)
    if reader is None:
        all_levels = not getattr(estimator, "fit_intercept", True)
        data = read_data(X, y, sample_weight, all_levels, clusters=clusters)
        return distinct_rows(data, merge=False)
    check_flags(reader)
    return reader._read(X, y, sample_weight, clusters, **rows)


def free_columns(estimator: Any, schema: Schema) -> Ints:
    """Return the columns that the estimator always keeps."""
    is_linear = isinstance(estimator, LinearModel)
    return estimator._free_columns(schema) if is_linear else np.empty(0, np.intp)


def random_halves(
    estimator: Any, data: Data, n_pairs: int, random_state: int | None
) -> Iterator[list[Data]]:
    """Yield disjoint halves of the clusters or rows, alike in their shares of classes or events."""
    if (count := data.n_units) < _LEAST_UNITS:
        raise ValueError(f"Halving needs {_LEAST_UNITS} rows or clusters or more, but got {count}.")
    units = np.arange(data.n) if data.features.clusters is None else data.features.clusters
    family, rng = family_of(estimator), np.random.default_rng(random_state)
    strata = None if family is None else family._loss(data).strata(data)
    for _ in range(n_pairs):
        order = rng.permutation(count)
        if strata is None:
            first, second = order[: count // 2 * 2].reshape(2, -1)
        else:
            order = order[np.argsort(np.bincount(units, strata)[order], kind="stable")]
            first, second = order[::2], order[1::2]
        yield [data.take(np.flatnonzero(np.isin(units, half))) for half in (first, second)]


def select(estimator: Any, half: Data, size: int) -> Ints:
    """Return at most `size` columns besides the free ones, and as many as the estimator offers.

    They have the largest standardised coefficients in the first candidate of its path that is
    large enough, or without a path in its fit.
    """
    squares = half.features.moments[1]
    is_open = squares > 0
    is_open[free_columns(estimator, half.features.schema)] = False
    if isinstance(estimator, LinearModel) and estimator._levels() is None:
        columns, sizes = _path(estimator, half, size)
    else:
        columns, sizes = np.arange(is_open.size), _magnitudes(_fitted_coef(estimator, half)[None])
    columns, sizes = columns[is_open[columns]], sizes[:, is_open[columns]]
    counts = np.count_nonzero(sizes, axis=1)
    if size < is_open.sum() == counts[counts > 0].min(initial=is_open.size + 1):
        raise ValueError(
            f"{type(estimator).__name__} keeps every column here, so it selects nothing out. Use "
            "an estimator that does, such as Lasso()."
        )
    count = min(counts.max(), size)
    chosen = sizes[np.argmax(counts >= count)] * np.sqrt(squares[columns])
    return np.sort(columns[np.argsort(-chosen, kind="stable")[:count]])


def _path(estimator: LinearModel, half: Data, size: int) -> tuple[Ints, Floats]:
    """Follow the path until it reaches `size`; return columns and their magnitudes (m, columns)."""
    # A cap would end the path short of a group, or of a penalty on a grid, that passes it.
    method = unfitted(estimator, max_features=None if isinstance(estimator, GroupOptions) else size)
    problem = method._problem(half)
    fits: Any
    for fits in method._propose(problem, None):
        columns, coefs, _ = fits.problem.restore(fits.columns, fits.coefs)
        if np.count_nonzero(_magnitudes(coefs[-1:])) >= size + problem.design.unpenalized.size:
            break
    return columns, _magnitudes(coefs)


def _fitted_coef(estimator: Any, half: Data) -> Floats:
    if isinstance(estimator, Estimator):
        fit = clone(estimator)._fit(half)
    else:
        y = half.y[:, 0] if is_classifier(estimator) else half.y
        fit = fit_outside(estimator, half.features.matrix(), y, half.features.weights)
    coef = getattr(fit[-1] if isinstance(fit, Pipeline) else fit, "coef_", ())
    if np.shape(coef)[-1:] != half.features.storage.shape[1:]:
        raise ValueError(f"The estimator must have a coef_ for each column, which {fit!r} lacks.")
    return np.asarray(coef)


def _magnitudes(coefs: Floats) -> Floats:
    """Take the largest absolute value over the responses or classes, if there are several."""
    return np.abs(coefs) if coefs.ndim == 2 else np.abs(coefs).max(axis=1)
