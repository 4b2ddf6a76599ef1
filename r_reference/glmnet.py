"""The R package glmnet: the lasso and the elastic net on a grid. Its λ is our ``alpha``."""

from typing import Any

import numpy as np

from r_reference.results import CrossValidated, GridPath
from r_reference.session import call

# The default threshold leaves errors near 1e-2, and the default path stops once the fit levels off.
CONVERGED = {"thresh": 1e-20, "maxit": 10**8, "fdev": 0, "devmax": 1}

# R code that reads a fit, whether or not it was cross-validated, as the fields of a GridPath.
READ_PATH = "list(alphas = fit$lambda, coefs = t(as.matrix(fit$beta)), intercepts = fit$a0)"


def path(X: Any, y: np.ndarray, alphas: np.ndarray | None = None, **options: Any) -> GridPath:
    """Run ``glmnet`` to convergence. `options` are its own arguments, such as ``weights``."""
    code = f"fit <- do.call(glmnet::glmnet, arguments); {READ_PATH}"
    return GridPath(**call(code, arguments=_arguments(X, y, alphas, options)))


def cross_validate(
    X: Any, y: np.ndarray, folds: np.ndarray, alphas: np.ndarray | None = None, **options: Any
) -> CrossValidated:
    """Run ``cv.glmnet`` to convergence, with one fold label (from 0) per row."""
    cv = call(
        f"""cv <- do.call(glmnet::cv.glmnet, arguments)
        fit <- cv$glmnet.fit
        list(path = {READ_PATH}, errors = cv$cvm, standard_errors = cv$cvsd)""",
        arguments=_arguments(X, y, alphas, {"foldid": folds + 1, **options}),
    )
    return CrossValidated(GridPath(**cv["path"]), cv["errors"], cv["standard_errors"])


def _arguments(X: Any, y: np.ndarray, alphas: np.ndarray | None, options: dict) -> dict:
    return {"x": X, "y": y, "lambda": alphas, "control": CONVERGED, **options}
