"""Other fits at a given level

Nothing is tuned, and scikit-learn is at its defaults on standardised columns. Our fits are exact,
and also give the degrees of freedom and the noise level. scikit-learn's ridge on sparse data stops
its iterations at a tolerance of 1e-4, and its `PCA` of a large matrix is randomised. Its kernel
ridge gives no degrees of freedom, which cost as much again as the fit. Three such rows are only
baselines, and each has a second row with a peer that does our job.
"""

from functools import partial

import numpy as np
from scipy.linalg import cholesky
from scipy.linalg.lapack import dtrtri
from scipy.sparse import issparse
from sklearn.cross_decomposition import PLSRegression
from sklearn.decomposition import PCA
from sklearn.kernel_ridge import KernelRidge
from sklearn.linear_model import LinearRegression, Ridge
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import KernelCenterer, StandardScaler

import pyhdreg as hd
from benchmarks import Python, curve, simulated, thinned
from benchmarks.cases._common import tuned


def pipeline(steps):
    def peer(d):
        scaler = StandardScaler(with_mean=not issparse(d.X))
        return make_pipeline(scaler, *steps(d.y.size)).fit(d.X, d.y)

    return peer


def case(estimator, data, steps, target=1):
    return tuned(estimator, data, {"scikit-learn": pipeline(steps)}, target)


def with_exact_peer(estimator, data, steps, peer):
    yield case(estimator, data, steps, target=None)
    yield tuned(estimator, data, peer, 1, note=" (exact peer, with the degrees of freedom)")


def solve_dual(kernel, y, alpha):
    """Return the dual coefficients and the trace, by LAPACK's Cholesky factor and its inverse."""
    ridge = alpha * y.size
    kernel[np.diag_indices(y.size)] += ridge
    inverse = dtrtri(cholesky(kernel.T, lower=True, overwrite_a=True), True, overwrite_c=True)[0]
    return inverse @ (y - y.mean()) @ inverse, y.size - ridge * np.vdot(inverse.T, inverse.T)


def sparse_ridge(d):
    scaler = StandardScaler(with_mean=False).fit(d.X)
    Z = scaler.transform(d.X)
    dual, df = solve_dual(KernelCenterer().fit_transform((Z @ Z.T).toarray()), d.y, 0.1)
    return dual @ Z / scaler.scale_, scaler.mean_, df


def kernel_ridge(d):
    scaler = StandardScaler().fit(d.X)
    return scaler, *solve_dual(rbf_kernel(scaler.transform(d.X), gamma=1 / 8), d.y, 0.001)


def predict_with_kernel(d, fit):
    scaler, dual, _ = fit
    kernel = rbf_kernel(scaler.transform(d.X_test), scaler.transform(d.X), gamma=1 / 8)
    return d.y.mean() + kernel @ dual


def ridge(n):
    return [Ridge(0.1 * n)]


def pcr(n, solver="auto"):
    return [PCA(5, svd_solver=solver), LinearRegression()]


def gaussian(n):
    return [KernelRidge(0.001 * n, kernel="rbf", gamma=1 / 8)]


SPARSE_RIDGE = Python(sparse_ridge, lambda d, f: d.y.mean() + d.X_test @ f[0] - f[1] @ f[0])
EXACT_PCR = {
    f"scikit-learn, {solver}": pipeline(partial(pcr, solver=solver))
    for solver in ("arpack", "covariance_eigh")
}
KERNEL = hd.KernelRidge(0.001, bandwidth=2.0, kernel="gaussian")
DENSE = [simulated(50, 20, n_signals=5), simulated(100, 5000), simulated(600, 600)]
CASES = [
    *(case(hd.Ridge(0.1), data, ridge) for data in [*DENSE, simulated(100_000, 50)]),
    *with_exact_peer(hd.Ridge(0.1), thinned(1000, 5000), ridge, {"SciPy": SPARSE_RIDGE}),
    *(case(hd.PCR(5), data, pcr) for data in DENSE[:2]),
    *with_exact_peer(hd.PCR(5), DENSE[2], pcr, EXACT_PCR),
    *(case(hd.PLS(5), data, lambda n: [PLSRegression(5, scale=False)]) for data in DENSE),
    case(KERNEL, curve(1000, 2), gaussian),
    *with_exact_peer(
        KERNEL, curve(1000, 10), gaussian, {"SciPy": Python(kernel_ridge, predict_with_kernel)}
    ),
]
