"""The R package lars: the exact lasso path and its relatives."""

from dataclasses import dataclass

import numpy as np

from r_reference.session import call


@dataclass(frozen=True)
class LarsPath:
    """The m knots of a path, from the empty fit to ``alpha = 0``."""

    alphas: np.ndarray
    coefs: np.ndarray  # m × p
    intercepts: np.ndarray
    rss: np.ndarray
    cp: np.ndarray


def path(
    X: np.ndarray,
    y: np.ndarray,
    *,
    kind: str = "lasso",
    standardize: bool = True,
    fit_intercept: bool = True,
) -> LarsPath:
    """Run ``lars``; `kind` is its ``type``: lasso, lar, forward.stagewise or stepwise."""
    n, p = X.shape
    fit = call(
        """fit <- lars::lars(X, y, type = kind, normalize = standardize, intercept = intercept,
                             use.Gram = gram)
        fit[c("lambda", "beta", "mu", "meanx", "RSS", "Cp")]""",
        X=X,
        y=y,
        kind=kind,
        standardize=standardize,
        intercept=fit_intercept,
        gram=p <= max(n, 500),
    )
    # lars penalises half the RSS, on columns of unit norm, and leaves out the final level.
    alphas = np.append(fit["lambda"], 0.0) / (np.sqrt(n) if standardize else n)
    intercepts = fit["mu"] - fit["beta"] @ fit["meanx"]
    return LarsPath(alphas, fit["beta"], intercepts, fit["RSS"], fit["Cp"])
