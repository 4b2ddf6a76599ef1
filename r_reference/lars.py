"""The R package lars: the exact lasso path."""

from dataclasses import dataclass

import numpy as np

from r_reference.session import call

# R code for the square-root lasso at the level `alpha`, as Sun and Zhang compute it: one path, and
# then σ ← ‖y − Xβ(α·σ)‖/√n until it settles. Between knots the RSS is linear in the level squared.
SQUARE_ROOT_LASSO = """
path <- lars::lars(X, y, use.Gram = ncol(X) <= max(nrow(X), 500))
rss <- approxfun(c(path$lambda, 0)^2, path$RSS, rule = 2, ties = min)
level <- path$lambda[1]
repeat {
    previous <- level
    level <- alpha * sqrt(rss(level^2))
    if (abs(level - previous) <= 1e-12 * path$lambda[1]) break
}
coef(path, s = level, mode = "lambda")"""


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
    standardize: bool = True,
    fit_intercept: bool = True,
) -> LarsPath:
    """Run ``lars`` for the lasso."""
    n, p = X.shape
    fit = call(
        """
        fit <- lars::lars(X, y, normalize = standardize, intercept = intercept, use.Gram = gram)
        fit[c("lambda", "beta", "mu", "meanx", "RSS", "Cp")]""",
        X=X,
        y=y,
        standardize=standardize,
        intercept=fit_intercept,
        gram=p <= max(n, 500),
    )
    # lars penalises half the RSS, on columns of unit norm, and leaves out the final level.
    alphas = np.append(fit["lambda"], 0.0) / (np.sqrt(n) if standardize else n)
    intercepts = fit["mu"] - fit["beta"] @ fit["meanx"]
    return LarsPath(alphas, fit["beta"], intercepts, fit["RSS"], fit["Cp"])
