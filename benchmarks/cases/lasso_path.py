"""Lasso paths

Every solver gets the same standardised columns and the same 100 levels, from the largest useful
one down to a hundredth of it (a thousandth when n > p). Early stopping is turned off. On the four
largest inputs, the slowest peers are left out and the others keep their default tolerances.
"""

import warnings

import celer
import numpy as np
import skglm
from scipy.interpolate import make_interp_spline
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import lars_path, lasso_path

import pyhdreg as hd
from benchmarks import Adelie, Case, Python, R, Tightened, fresh, objective_gap, real, simulated

# A peer that stops early shows it in its objective gap.
warnings.filterwarnings("ignore", category=ConvergenceWarning, module="sklearn|celer")


def grid(d):
    n, p = d.X.shape
    largest = np.abs(d.y @ d.array).max() / n
    return largest * np.geomspace(1, 1e-3 if n > p else 1e-2, 100)


def objective(d, coefs):
    """`coefs` has one row per level. X and y are centred, so every intercept is 0."""
    residuals = d.y - coefs @ d.array.T
    return np.mean(residuals**2, axis=1) / 2 + d.alphas * abs(coefs).sum(axis=1)


def interpolate_knots(d, result):
    knots, _, coefs = result
    knots, first = np.unique(knots, return_index=True)
    return make_interp_spline(knots, coefs.T[first], k=1)(np.clip(d.alphas, *knots[[0, -1]]))


def transposed(d, result):
    return result[1][: d.X.shape[1]].T


def tightened(at, default):
    return Tightened(at, default * 0.1 ** np.arange(9))


def glmnet(thresh):
    control = f"list(thresh = {thresh}, maxit = 1e7, fdev = 0, devmax = 1)"
    code = f"glmnet::glmnet(as.matrix(X), y, lambda = alphas, control = {control})"
    return R(code, read="t(as.matrix(fit$beta))", serial=True)


def adelie(tol):
    return Adelie(
        "fit = ad.grpnet(np.asfortranarray(array), ad.glm.gaussian(y), lmda_path=alphas,"
        f" tol={tol}, max_iters=10**7, early_exit=False, progress_bar=False, n_threads=threads)",
        read="fit.betas.toarray()",
    )


def coordinate_descent(tol):
    return Python(lambda d: lasso_path(d.X, d.y, alphas=d.alphas, tol=tol), transposed)


def homotopy(d):
    last = d.alphas[-1]
    return lars_path(d.array, d.y, Gram="auto", method="lasso", alpha_min=last, max_iter=10**4)


def celer_path(tol):
    return Python(
        lambda d: celer.celer_path(d.X, d.y, "lasso", alphas=d.alphas, tol=tol), transposed
    )


def skglm_path(tol):
    return Python(lambda d: skglm.Lasso(tol=tol).path(d.array, d.y, d.alphas), transposed)


FAST_PEERS = {
    "lars_path": Python(homotopy, interpolate_knots),
    "glmnet": tightened(glmnet, 1e-7),
    "adelie": tightened(adelie, 1e-7),
}
ALL_PEERS = FAST_PEERS | {
    "lasso_path": tightened(coordinate_descent, 1e-4),
    "celer": tightened(celer_path, 1e-6),
    "skglm": tightened(skglm_path, 1e-4),
    "lars": R(
        "lars::lars(as.matrix(X), y, use.Gram = ncol(X) <= 500)",
        read="coef(fit, s = alphas * sqrt(length(y)), mode = 'lambda')",
    ),
}
WIDE_PEERS = {"glmnet": glmnet(1e-7), "adelie": adelie(1e-7)}
TALL_PEERS = WIDE_PEERS | {
    "lasso_path": coordinate_descent(1e-4),
    "lars_path": FAST_PEERS["lars_path"],
}


def case(data, peers=ALL_PEERS, limit=None):
    standardized = data.plus(
        X=lambda d: (d.X - d.X.mean(axis=0)) / d.X.std(axis=0, ddof=0),
        y=lambda d: d.y - d.y.mean(),
        array=lambda d: np.asarray(d.X),
        alphas=grid,
    )
    ours = Python(
        lambda d: hd.Lasso().path(d.X, d.y, d.alphas).coefs, lambda d, coefs: coefs.toarray()
    )
    return Case("Lasso().path", standardized, ours, peers, objective_gap(objective), 2, limit)


CASES = [
    case(simulated(50, 20, n_signals=5)),
    case(simulated(100, 100)),
    case(simulated(100, 500)),
    case(simulated(200, 1000)),
    case(simulated(200, 1000, layout="Fortran order"), FAST_PEERS),
    case(simulated(200, 1000, layout="DataFrame"), FAST_PEERS),
    case(simulated(200, 1000, rho=0.9)),
    case(simulated(200, 1000, rho=0, n_signals=50, snr=1), FAST_PEERS),
    case(simulated(200, 500, n_signals=500)),
    case(simulated(500, 500)),
    case(real("diabetes_x2")),
    case(real("gasoline")),
    case(real("bardet")),
    case(fresh()),
    case(fresh()),
    case(simulated(20000, 500), TALL_PEERS, ("XᵀX", lambda d: d.X.T @ d.X)),
    case(simulated(10**6, 100), TALL_PEERS, ("XᵀX", lambda d: d.X.T @ d.X)),
    case(simulated(1000, 20000), WIDE_PEERS, ("Xᵀy", lambda d: d.y @ d.X)),
    case(simulated(1000, 100000, layout="Fortran order"), WIDE_PEERS, ("Xᵀy", lambda d: d.y @ d.X)),
]
