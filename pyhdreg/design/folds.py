"""The products of the columns on most of the rows, from those on all of them."""

import numpy as np

from .._typing import Floats
from .data import Features


def products_by_difference(fold: Features) -> Floats | None:
    """Return the inner products of all centred columns, as the total less the other rows' part.

    Return None if that would be no quicker than summing them, or would cancel digits.
    """
    whole, storage, (n, p) = fold.whole, fold.storage, (fold.rows.size, fold.storage.shape[1])
    if whole is None or fold.weights is not None or whole.weights is not None:
        return None
    if not max(0.7 * whole.rows.size, 256) < n < whole.rows.size:
        return None
    (mean, squares), whole_squares = fold.moments, whole.moments[1]
    if ((squares < 0.1 * whole_squares) | (squares > 0) & (squares < 1e-6 * n * mean**2)).any():
        return None

    columns, others = np.arange(p), np.setdiff1d(whole.rows, fold.rows, assume_unique=True)
    if "products" not in whole.cache:
        whole.cache["products"] = _all_products(whole)
    other_mean = storage.moments(others, np.ones(others.size))[0]
    out = storage.gram(others, None, other_mean, columns, None)
    gap = (mean - other_mean) * np.sqrt(n * others.size / whole.rows.size)
    out += np.outer(gap, gap)
    return np.subtract(whole.cache["products"], out, out=out)


def _all_products(whole: Features) -> Floats:
    """Return the products of the centred columns: from the default design, if it has them."""
    mean, squares = whole.moments
    design = whole.cache.get(("design", True, True, b""))
    if design is not None and design.has_whole_gram and design.live.size == design.p:
        return design.whole_gram * np.outer(squares**0.5, squares**0.5)
    return whole.storage.gram(whole.rows, None, mean, np.arange(mean.size), None)
