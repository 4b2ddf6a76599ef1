"""The smoothers at fixed parameters, against SciPy, scikit-learn and R."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.interpolate import make_smoothing_spline
from sklearn.gaussian_process.kernels import RBF, Matern
from sklearn.kernel_ridge import KernelRidge
from sklearn.neighbors import KNeighborsRegressor
from sklearn.preprocessing import StandardScaler

import pyhdreg as hd
from r_reference.session import call


def sample(n, dimensions=1):
    rng = np.random.default_rng([n, dimensions])
    X, new = rng.uniform(2, 12, (n, dimensions)), rng.uniform(3, 11, (50, dimensions))
    return X, np.sin(X[:, 0]) + 0.3 * rng.standard_normal(n), new


@pytest.mark.parametrize("lam", [1e-3, 0.1, 10.0])
def test_spline_matches_scipy(lam):
    X, y, new = sample(300)
    order, w = X[:, 0].argsort(), np.linspace(0.5, 1.5, 300)
    expected = make_smoothing_spline(X[order, 0], y[order], w[order], lam)(new[:, 0])
    assert_allclose(hd.SmoothingSpline(lam / 300).fit(X, y, w).predict(new), expected, atol=1e-6)


@pytest.mark.parametrize("lam", [1e-6, 1e-4, 1e-2])
def test_spline_matches_smooth_spline(lam):
    X, y, new = sample(200)
    X, new, w = X.round(1), np.r_[new, [[0.0], [14.0]]], np.linspace(0.5, 1.5, 200)
    r = call(
        """fit <- smooth.spline(x, y, w, lambda = lam, all.knots = TRUE)
        list(fitted = predict(fit, new)$y, df = fit$df)""",
        x=X[:, 0],
        y=y,
        w=w,
        lam=lam,
        new=new[:, 0],
    )
    fit = hd.SmoothingSpline(lam * np.ptp(X) ** 3 / 200).fit(X, y, w)
    # R is itself this far from SciPy, and from the explicit matrix that we match to 1e-8.
    assert_allclose(fit.predict(new), r["fitted"], atol=2e-4, rtol=1e-3)
    assert_allclose(fit.df_, r["df"], rtol=3e-4)


@pytest.mark.parametrize("bandwidth", [0.5, 2.0])
@pytest.mark.parametrize(
    ("theirs", "ours", "factor", "tolerance"),
    # R's bandwidth puts the quartiles at ±1/4, and it cuts the Gaussian off at 4 deviations.
    [("box", "box", 0.5, 1e-12), ("normal", "gaussian", 0.3706506, 3e-4)],
)
def test_nadaraya_watson_matches_ksmooth(bandwidth, theirs, ours, factor, tolerance):
    X, y, new = sample(400)
    new = np.sort(new, axis=0)
    arguments = {"x": X[:, 0], "y": y, "kernel": theirs, "h": bandwidth, "new": new[:, 0]}
    expected = call("ksmooth(x, y, kernel, h, x.points = new)$y", **arguments)
    fit = hd.NadarayaWatson(factor * bandwidth, kernel=ours).fit(X, y)
    assert_allclose(fit.predict(new), expected, atol=tolerance)


@pytest.mark.parametrize("dimensions", [1, 4])
@pytest.mark.parametrize("alpha", [1e-4, 1.0])
@pytest.mark.parametrize(
    ("name", "kernel"),
    [("gaussian", RBF(1.5)), ("matern", Matern(1.5, nu=2.5)), ("laplace", Matern(1.5, nu=0.5))],
)
def test_kernel_ridge_matches_scikit_learn(dimensions, alpha, name, kernel):
    X, y, new = sample(200, dimensions)
    w = np.linspace(0.5, 1.5, 200)
    peer = KernelRidge(alpha=alpha, kernel="precomputed").fit(kernel(X), y, w)
    options = {"bandwidth": 1.5, "kernel": name, "fit_intercept": False, "standardize": False}
    fit = hd.KernelRidge(alpha / 200, **options).fit(X, y, w)
    assert_allclose(fit.predict(new), peer.predict(kernel(new, X)), atol=1e-7)


@pytest.mark.parametrize("dimensions", [1, 2, 5, 30])
@pytest.mark.parametrize("k", [1, 8, 150])
def test_neighbours_match_scikit_learn(dimensions, k):
    X, y, new = sample(1500, dimensions)
    X, new = X**4, np.r_[new, 3 * new] ** 4
    scale = StandardScaler().fit(X).transform
    peer, fit = KNeighborsRegressor(k).fit(scale(X), y), hd.KNearest(k).fit(X, y)
    assert_allclose(fit.predict(new), peer.predict(scale(new)), atol=1e-10)
    assert_allclose(fit.selection_["rss"], ((y - peer.predict(scale(X))) ** 2).sum(), atol=1e-10)
