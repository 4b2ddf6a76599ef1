"""The R package leaps: the best subset of each size, by exhaustive search."""

import numpy as np

from r_reference.session import call


def best_subsets(
    X: np.ndarray,
    y: np.ndarray,
    *,
    max_size: int | None = None,
    weights: np.ndarray | None = None,
    fit_intercept: bool = True,
) -> tuple[np.ndarray, np.ndarray]:
    """Run ``regsubsets``; return the supports (sizes from 1, p) and their weighted RSS."""
    fit = call(
        """best <- summary(leaps::regsubsets(
            X, y, weights = weights, nvmax = size, intercept = intercept, really.big = TRUE
        ))
        list(supports = 1 * best$which, rss = best$rss)""",
        X=X,
        y=y,
        weights=np.ones(len(y)) if weights is None else weights,
        size=max_size or X.shape[1],
        intercept=fit_intercept,
    )
    return fit["supports"][:, int(fit_intercept) :] > 0, fit["rss"]
