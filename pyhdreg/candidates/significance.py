"""The tests by which fits are compared."""

from typing import Any

import numpy as np
from scipy.special import fdtrc

from .._typing import Floats
from ..design import LeastSquares


def f_test(smaller_rss: Any, larger_rss: Any, added: Any, left: Any) -> tuple[Any, Any]:
    """Return the F statistics and p-values of `added` dimensions, after which `left` remain."""
    statistic = (smaller_rss / larger_rss - 1) * left / added
    return statistic, fdtrc(added, left, np.maximum(statistic, 0.0))


def full_model_test(problem: LeastSquares, rss: float, df: float) -> tuple[float, float]:
    """Test a fit against least squares on all columns, if that is cheap and leaves residuals."""
    design = problem.design
    full = design.live.size + design.n_free
    if not (design.prefers_gram and problem.y.ndim == 1 and df + 1 <= full < design.n):
        return 0.0, 1.0
    if rss <= problem.rss_floor:
        return 0.0, 1.0
    return f_test(rss, problem.least_rss, full - df, design.n - full)


def paired_z(errors: Floats, others: Floats) -> Floats:
    """Return by how many paired standard errors `others` (..., rows) are lower than `errors`.

    Each gain is taken relative to its row's errors plus a typical row's, so no row can decide.
    """
    sums = errors + others
    scale = sums + np.median(sums, axis=-1, keepdims=True)
    gains = np.divide(errors - others, scale, out=np.zeros(scale.shape), where=scale > 0)
    error = gains.std(axis=-1) / np.sqrt(max(gains.shape[-1] - 1, 1))
    return gains.mean(axis=-1) / np.maximum(error, 1e-12)


def is_better(errors: Floats, others: Floats, needed: float) -> bool:
    """Tell whether `others` are lower in all, and by `needed` paired standard errors."""
    return bool(others.sum() < errors.sum() and paired_z(errors, others) > needed)


def first_minimum(
    scores: Floats, sizes: Any, growth: float, patience: float
) -> tuple[int, int | None]:
    """Return the first minimum along a path that stands, and the fit that shows it to, if any.

    It stands if no fit of up to ``growth * size + patience`` beats it. Later minima are mostly
    chance, and ignoring them lets a path stop with the same answer.
    """
    is_record = scores < np.append(np.inf, np.minimum.accumulate(scores)[:-1])
    best = np.maximum.accumulate(np.where(is_record, np.arange(scores.size), 0))
    stands = sizes > growth * sizes[best] + patience
    if not stands.any():
        return int(best[-1]), None
    return int(best[stands.argmax()]), int(stands.argmax())
