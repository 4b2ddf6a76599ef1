"""Lasso paths

Every solver gets the same standardised columns and the same 100 levels, from the largest useful
one down to a hundredth of it (a thousandth when n > p). Early stopping is turned off. On the
largest inputs only the fastest peers run: adelie on wide data, scikit-learn on tall data. At
default tolerances, the target for the geometric mean is 3.
"""

import celer
import numpy as np
import skglm
from scipy.interpolate import make_interp_spline
from sklearn.linear_model import lars_path, lasso_path

import pyhdreg as hd
from benchmarks import Adelie, Case, Python, R, Tightened, fresh, real, simulated, thinned
from benchmarks.cases._paths import OBJECTIVE, tightened, with_grid


def interpolate_knots(d, result):
    knots, _, coefs = result
    knots, first = np.unique(knots, return_index=True)
    return make_interp_spline(knots, coefs.T[first], k=1)(np.clip(d.alphas, *knots[[0, -1]]))


def transposed(d, result):
    return result[1][: d.X.shape[1]].T


def glmnet(thresh, X="as.matrix(X)"):
    control = f"list(thresh = {thresh}, maxit = 1e7, fdev = 0, devmax = 1)"
    code = f"glmnet::glmnet({X}, y, lambda = alphas, control = {control})"
    return R(code, read="t(as.matrix(fit$beta))", serial=True)


def adelie(tol, X="np.asfortranarray(array)"):
    return Adelie(
        f"fit = ad.grpnet({X}, ad.glm.gaussian(y), lmda_path=alphas,"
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
# On large inputs a search for each tolerance would take minutes, so it starts near its end.
WIDE_PEERS = {"adelie": Tightened(adelie, [1e-7, 1e-10, 1e-11])}
TALL_PEERS = {name: ALL_PEERS[name] for name in ("lasso_path", "lars_path")}
SPARSE_PEERS = {
    "glmnet": tightened(lambda thresh: glmnet(thresh, "X"), 1e-7),
    "adelie": tightened(lambda tol: adelie(tol, "ad.matrix.sparse(sparse.csc_matrix(X))"), 1e-7),
}


def case(data, peers=ALL_PEERS, limit=None):
    ours = Python(
        lambda d: hd.Lasso().path(d.X, d.y, d.alphas).coefs, lambda d, coefs: coefs.toarray()
    )
    targets = {"default_target": 2, "needs_limit": bool(limit) and limit[0] == "XᵀX"}
    return Case("Lasso().path", with_grid(data), ours, peers, OBJECTIVE, 2, limit, **targets)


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
    case(thinned(1000, 5000), SPARSE_PEERS),
    case(simulated(1000, 1000), FAST_PEERS | TALL_PEERS),
    case(simulated(2000, 1000), FAST_PEERS | TALL_PEERS, ("XᵀX", lambda d: d.X.T @ d.X)),
    case(simulated(20000, 500), TALL_PEERS, ("XᵀX", lambda d: d.X.T @ d.X)),
    case(simulated(10**6, 100), TALL_PEERS, ("XᵀX", lambda d: d.X.T @ d.X)),
    case(simulated(1000, 20000), WIDE_PEERS, ("Xᵀy", lambda d: d.y @ d.X)),
    case(simulated(1000, 100000, layout="Fortran order"), WIDE_PEERS, ("Xᵀy", lambda d: d.y @ d.X)),
]
