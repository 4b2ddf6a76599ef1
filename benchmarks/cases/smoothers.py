"""Smoothers

Every call tunes itself. `GridSearchCV` runs five folds over the grid that our fit chose from.
scikit-learn has no Nadaraya-Watson estimator, spline or cosine basis, so there it searches over our
own estimator at fixed levels. `smooth.spline` uses all knots.
"""

import numpy as np
from scipy.interpolate import make_smoothing_spline
from sklearn.kernel_ridge import KernelRidge
from sklearn.model_selection import GridSearchCV
from sklearn.neighbors import KNeighborsRegressor

import pyhdreg as hd
from benchmarks import HELD_OUT_ERROR, Case, Input, Python, R


def curve(n, dimensions=1):
    def make():
        rng = np.random.default_rng(0)
        X = rng.uniform(size=(n + 500, dimensions))
        y = np.sin(8 * X[:, 0]) + X[:, 1:].sum(axis=1) + 0.3 * rng.standard_normal(n + 500)
        return {"X": X[:n], "y": y[:n], "X_test": X[n:], "y_test": y[n:]}

    return Input(f"{n} × {dimensions}, uniform", make)


def scipy_spline(d):
    order = d.X[:, 0].argsort()
    return make_smoothing_spline(d.X[order, 0], d.y[order])


SMOOTH_SPLINE = {
    "smooth.spline": R(
        "stats::smooth.spline(X[, 1], y, all.knots = TRUE)",
        read="predict(fit, X_test[, 1])$y",
        serial=True,
    )
}
SCIPY = {"make_smoothing_spline": Python(scipy_spline, lambda d, fit: fit(d.X_test[:, 0]))}


def case(estimator, data, peers, target):
    def ours(d):
        return estimator.fit(d.X, d.y)

    return Case(f"{estimator}.fit", data, ours, peers, HELD_OUT_ERROR, target)


def searched(estimator, data, peer=None, translate=lambda levels, n: levels):
    """Compare with a search over the same levels, which `translate` puts in the peer's terms."""

    def grid(d):
        levels = translate(estimator.path(d.X, d.y).levels, len(d.y))
        return {name: np.unique(values) for name, values in levels.items()}

    def search(d):
        model = estimator if peer is None else peer
        return GridSearchCV(model, d.grid, scoring="neg_mean_squared_error").fit(d.X, d.y)

    return case(estimator, data.plus(grid=grid), {"GridSearchCV": search}, 10)


CASES = [
    *(case(hd.SmoothingSpline(), curve(n), SMOOTH_SPLINE | SCIPY, 2) for n in (100, 1000)),
    case(hd.SmoothingSpline(), curve(100_000), SMOOTH_SPLINE, 2),
    searched(hd.SmoothingSpline(), curve(2000)),
    *(searched(hd.NadarayaWatson(), data) for data in (curve(2000), curve(1000, 3))),
    *(
        searched(hd.KNearest(standardize=False), data, KNeighborsRegressor())
        for data in (curve(2000, 2), curve(5000, 3))
    ),
    searched(hd.BasisProjection(), curve(300)),
    searched(
        hd.KernelRidge(kernel="gaussian", standardize=False),
        curve(400, 3),
        KernelRidge(kernel="rbf"),
        lambda levels, n: {"alpha": n * levels["alpha"], "gamma": 0.5 / levels["bandwidth"] ** 2},
    ),
]
