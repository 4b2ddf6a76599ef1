"""Every smoother against its explicit smoothing matrix, built here from the definition."""

from itertools import product

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.spatial.distance import cdist
from sklearn.base import clone

import pyhdreg as hd
from pyhdreg.design import read_data
from pyhdreg.rules.base import whole


def spline(new, X, w, alpha):
    """Solve for Σ c·|x − xᵢ|³/12 + a + b·x."""
    n, line = len(X), np.c_[np.ones(len(X)), X]
    inner = cdist(X, X) ** 3 / 12 + np.diag(w.sum() * alpha / w)
    system = np.block([[inner, line], [line.T, np.zeros((2, 2))]])
    return np.c_[cdist(new, X) ** 3 / 12, np.ones(len(new)), new] @ np.linalg.inv(system)[:, :n]


def kernel_ridge(profile):
    def matrix(new, X, w, alpha, bandwidth):
        n = len(X)
        inner = profile(cdist(X, X) / bandwidth) + np.diag(w.sum() * alpha / w)
        system = np.block([[inner, np.ones((n, 1))], [np.ones(n), 0]])
        outer = np.c_[profile(cdist(new, X) / bandwidth), np.ones(len(new))]
        return outer @ np.linalg.inv(system)[:, :n]

    return matrix


def nearest(new, X, w, n_neighbors):
    distances = cdist(new, X).round(9)
    closer, equal = (
        test(distances[:, None], distances[..., None]).sum(axis=2) for test in (np.less, np.equal)
    )
    shares = np.clip((n_neighbors - closer) / equal, 0, 1) * w
    return shares / shares.sum(axis=1, keepdims=True)


def window(profile):
    def matrix(new, X, w, bandwidth):
        shares = profile(cdist(new, X) / bandwidth) * w
        shares = np.where(shares.any(axis=1, keepdims=True), shares, nearest(new, X, w, 1))
        return shares / shares.sum(axis=1, keepdims=True)

    return matrix


def polynomial(new, X, w, degree):
    powers = [p for p in product(range(degree + 1), repeat=X.shape[1]) if sum(p) <= degree]
    at_new, at_rows = ((Z[:, None] ** np.array(powers)).prod(axis=2) for Z in (new, X))
    return at_new @ np.linalg.pinv(at_rows * np.sqrt(w)[:, None]) * np.sqrt(w)


def gaussian(r):
    return np.exp(-(r**2) / 2)


def matern(r):
    return (1 + 5**0.5 * r + 5 * r**2 / 3) * np.exp(-(5**0.5) * r)


RAW = {"standardize": False}
RIDGE = {"alpha": [1e-1, 1e-3, 1e-5], "bandwidth": [0.3, 2.0], **RAW}
WIDTHS = {"bandwidth": 2.1 * 2 ** -(np.arange(0, 16) / 4), **RAW}
SMOOTHERS = {
    "spline": (hd.SmoothingSpline([1.0, 1e-2, 1e-4, 1e-6]), spline),
    "gaussian ridge": (hd.KernelRidge(kernel="gaussian", **RIDGE), kernel_ridge(gaussian)),
    "matern ridge": (hd.KernelRidge(kernel="matern", **RIDGE), kernel_ridge(matern)),
    "laplace ridge": (hd.KernelRidge(kernel="laplace", **RIDGE), kernel_ridge(lambda r: np.e**-r)),
    "neighbours": (hd.KNearest([1, 2, 3, 4, 7, 20, 39], **RAW), nearest),
    "gaussian": (hd.NadarayaWatson(kernel="gaussian", **WIDTHS), window(gaussian)),
    "box": (hd.NadarayaWatson(kernel="box", **WIDTHS), window(lambda r: 1.0 * (r <= 1))),
    "epanechnikov": (
        hd.NadarayaWatson(kernel="epanechnikov", **WIDTHS),
        window(lambda r: np.maximum(1 - r**2, 0)),
    ),
    "polynomial": (hd.BasisProjection([0, 1, 2, 4], basis="polynomial"), polynomial),
}
CASES = [(name, d) for name in SMOOTHERS for d in (1, 2) if (name, d) != ("spline", 2)]
each_smoother = pytest.mark.parametrize(("name", "dimensions"), CASES)


def sample(dimensions, awkward, seed=0, n=40):
    """Draw unsorted rows; if `awkward`, weighted ones on a grid, with ties of every kind."""
    rng = np.random.default_rng(seed)
    X, w = rng.uniform(-1, 1, (n, dimensions)), np.ones(n)
    if awkward:
        X, w = np.round(X * 8 / dimensions) * dimensions * 0.13, rng.uniform(0.2, 3, n)
    return X, 5 + np.sin(3 * X.sum(axis=1)) + 0.3 * rng.standard_normal(n), w / w.mean()


def candidates(estimator, X, y, w):
    fits = whole(estimator._propose(estimator._problem(read_data(X, y, w)), estimator._levels()))
    return fits, [{k: values[i] for k, values in fits.levels.items()} for i in range(len(fits))]


@each_smoother
@pytest.mark.parametrize("awkward", [False, True])
def test_what_the_rules_ask_for(name, dimensions, awkward):
    (estimator, matrix), (X, y, w) = SMOOTHERS[name], sample(dimensions, awkward)
    fits, levels = candidates(estimator, X, y, w)
    root, every = np.sqrt(w), np.arange(len(fits))
    A = np.array([matrix(X, X, w, **level) for level in levels]) * root[:, None] / root
    residuals, traces = root * y - A @ (root * y), np.trace(A, axis1=1, axis2=2)
    assert_allclose(fits.residuals(every), residuals, atol=1e-8)
    assert_allclose(fits.rss, (residuals**2).sum(axis=1), atol=1e-8)
    assert_allclose(fits.leverages(every), np.diagonal(A, axis1=1, axis2=2), atol=1e-8)
    assert_allclose(fits.df, traces)
    assert_allclose(fits.minimal_penalty, 2 * traces - (A**2).sum(axis=(1, 2)))

    left_out = np.empty_like(residuals)
    for (m, level), i in product(enumerate(levels), range(len(y))):
        rest = np.arange(len(y)) != i
        if "alpha" in level:  # the penalty stays as it is while the row leaves
            level = level | {"alpha": level["alpha"] * w.sum() / w[rest].sum()}
        left_out[m, i] = root[i] * (y[i] - matrix(X[[i]], X[rest], w[rest], **level)[0] @ y[rest])
    assert_allclose(fits.loo_residuals(every), left_out, atol=1e-7)
    assert_allclose(fits.loo_error, (left_out**2).mean(axis=1))


@each_smoother
@settings(max_examples=8, deadline=None, derandomize=True)
@given(seed=st.integers(0, 10**6), awkward=st.booleans(), n=st.integers(39, 140))
def test_predictions_inside_and_beyond_the_data(name, dimensions, seed, awkward, n):
    (estimator, matrix), (X, y, w) = SMOOTHERS[name], sample(dimensions, awkward, seed, n)
    new = np.r_[X[:5], (X[:9] + X[9:18]) / 2, 1.5 * sample(dimensions, False, seed + 1)[0]]
    fits, levels = candidates(estimator, X, y, w)
    expected = np.array([matrix(new, X, w, **level) @ y for level in levels])
    assert_allclose(fits.predict(read_data(new, new[:, 0]).features), expected, atol=1e-6)
    fit = clone(estimator).set_params(select="loo").fit(X, y, w)
    assert_allclose(fit.predict(new), expected[fit.selected_index_], atol=1e-6)


def chain(A):
    """Return the slides' vectors, as columns: the right singular vectors of A⁺ − Π on range(A)."""
    inverse = np.linalg.pinv(A, rcond=1e-8)
    image = np.linalg.svd(A)[0][:, : round(np.trace(inverse @ A))]
    _, values, turn = np.linalg.svd((inverse - inverse @ A) @ image, full_matrices=False)
    return image @ turn[::-1].T, np.sum(values < 1e-6)


def criterion(A, y, vectors, dims, n_chains):
    n, fit, scores = len(y), A @ y, [np.inf]
    for k in dims:
        projector = vectors[:, :k] @ vectors[:, :k].T
        delta = 0.4812 * (1 + k) + np.log(n_chains) + np.log(k + 1)
        penalty = hd.linselect_penalty(k, n, delta) * np.sum((y - projector @ y) ** 2) / (n - k)
        distance = np.sum((fit - projector @ fit) ** 2)
        scores.append(np.sum((y - projector @ fit) ** 2) + 0.5 * distance + penalty)
    return min(scores)


@each_smoother
@pytest.mark.parametrize("awkward", [False, True])
def test_linselect_criterion(name, dimensions, awkward):
    (estimator, matrix), (X, y, w) = SMOOTHERS[name], sample(dimensions, awkward)
    fits, levels = candidates(estimator, X, y, w)
    root, expected = np.sqrt(w), []
    matrices = [matrix(X, X, w, **level) * root[:, None] / root for level in levels]
    n_chains = len(set(fits.levels.get("bandwidth", fits.levels.get("n_neighbors", [0]))))
    for A in matrices:
        if name == "polynomial":  # nested projections, whose sum has them all as eigenspaces
            nested = [matrix(X, X, w, degree) * root[:, None] / root for degree in range(5)]
            vectors, dims = np.linalg.eigh(-sum(nested))[1], [round(a.trace()) for a in nested]
        elif "ridge" in name:  # too close to singular to invert
            gains, vectors = np.linalg.eigh(-A)
            dims = range(1, min(np.sum(gains < -1e-11), len(y) // 2) + 1)
        else:
            vectors, unchanged = chain(A)
            dims = range(unchanged, min(vectors.shape[1], len(y) // 2) + 1)
        expected.append(criterion(A, root * y, vectors, dims, n_chains))
    assert_allclose(hd.LinSelect().choose(fits).scores, expected, rtol=1e-6)


@pytest.mark.parametrize("name", [n for n in SMOOTHERS if n not in ("spline", "polynomial")])
@pytest.mark.parametrize("kind", ["continuous", "counts", "far clusters"])
def test_predictions_in_many_dimensions(name, kind):
    (estimator, matrix), rng = SMOOTHERS[name], np.random.default_rng(0)
    X = 0.3 * rng.integers(0, 2, (330, 30)) if kind == "counts" else 0.3 * rng.random((330, 30))
    if kind == "far clusters":
        X += 1e4 * (np.arange(330) % 2)[:, None]
    new, X, y, w = X[290:], X[:300], rng.standard_normal(300), np.ones(300)
    if name == "box":  # an edge that no distance is on, whichever way it rounds
        estimator = clone(estimator).set_params(bandwidth=[1.1, 0.7])
    fits, levels = candidates(estimator, X, y, w)
    expected = np.array([matrix(new, X, w, **level) @ y for level in levels])
    assert_allclose(fits.predict(read_data(new, new[:, 0]).features), expected, atol=1e-6)
