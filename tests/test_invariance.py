"""Speed never changes an answer.

Every estimator gives one result, whatever is cached, however many responses share the call, in
threads or processes, and however X is stored. On a cold cache of kernels, as in CI, this process
compiles them and the workers load them from disk, so the two are compared as well.
"""

import gc
import weakref
from concurrent.futures import ThreadPoolExecutor
from functools import cache

import dask
import dask.array as da
import joblib
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.base import clone

import pyhdreg as hd
from pyhdreg.methods.spectral.components import principal_components
from tests.estimators import entries

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")


def counts(rng, n, p, density):
    """Return whole numbers that every type holds exactly. The first six columns are full."""
    return rng.integers(-60, 61, (n, p)) * (
        rng.random((n, p)) < np.where(np.arange(p) < 6, 1, density)
    )


def tall(rng):
    X = counts(rng, 70, 9, 0.5)
    X[:, 7], X[:, 8] = 2, rng.integers(100, 104, 70)  # a constant, and a large mean
    return X, X[:, :3] @ [0.1, -0.07, 0.05] + X[:, 8]


def wide(rng):
    """Too wide for the whole Gram matrix, and sparse enough for the sparse kernels."""
    X = counts(rng, 120, 450, 0.035)
    return X, X[:, :4] @ [0.1, -0.07, 0.05, 0.07]


def signal(rng):
    x = rng.permutation(64)
    return x[:, None], 4.0 * (x > 20) + np.sin(x / 9)


def masked(rng):
    """Two nearly equal columns with opposite effects, which only the whole model shows at once."""
    X, gap = rng.standard_normal((590, 300)), rng.standard_normal(590)
    X[:, 1] = X[:, 0] + 0.005 * gap
    return X, 1.5 * gap + X[:, 2]


@cache
def draw(problem):
    """Return X, and two responses."""
    rng = np.random.default_rng(0)
    X, mean = problem(rng)
    return X.astype(float), np.c_[mean, 10 - mean / 2] + rng.standard_normal((len(X), 2))


#: Options that keep an estimator quick on many columns; None if it takes only a few.
ON_MANY_COLUMNS = {
    hd.BestSubset: {"max_features": 2},
    hd.ExponentialWeights: {"n_steps": 60},
    hd.SpikeSlab: {"n_steps": 60},
    hd.Dantzig: {"max_features": 40},
    hd.BestOf: None,
}


def cases(*problems):
    found = []
    for problem in problems:
        tags = {tall: (), wide: ("linear",), signal: ("signal",), masked: ("sparse",)}[problem]
        for entry in entries(*tags, without=["signal"] * (problem is not signal)):
            options = (
                {} if problem in (tall, signal) else ON_MANY_COLUMNS.get(type(entry.estimator), {})
            )
            if options is not None:
                estimator = clone(entry.estimator).set_params(**options)
                found.append(
                    pytest.param(estimator, problem, id=f"{entry.estimator}-{problem.__name__}")
                )
    return found


def on(*problems):
    return pytest.mark.parametrize(("estimator", "problem"), cases(*problems))


_alone = {}


def alone(estimator, problem, response=0):
    """Return the plain fit: of one response, on a float64 array, in this thread."""
    if (key := (repr(estimator), problem, response)) not in _alone:
        X, Y = draw(problem)
        _alone[key] = clone(estimator).fit(X, Y[:, response])
    return _alone[key]


def assert_same(found, expected, X, stored=None):
    """Iterative solvers stop within their tolerance, so rounding can move a fit by about that."""
    predicted = found.predict(X if stored is None else stored)
    assert_allclose(predicted, expected.predict(X), rtol=0, atol=1e-6)
    for name in {"sigma_", "alpha_"} & set(vars(expected)):
        assert_allclose(getattr(found, name), getattr(expected, name), rtol=1e-6)
    assert len(found.path_) == len(expected.path_)  # a rule stopped both at the same candidate
    if hasattr(expected, "support_"):
        assert_array_equal(found.support_, expected.support_)


@on(tall, wide, signal, masked)
def test_whatever_is_cached(estimator, problem):
    X, Y = draw(problem)
    data = estimator._read(X, Y[:, 1], None, None)
    design = estimator._design(data.features)
    _ = design.whole_gram, design.row_gram, principal_components(design)
    if problem is not masked:  # there, a fit is slow
        clone(estimator)._fit(data)
    data.y = Y[:, 0].copy()
    assert_same(clone(estimator)._fit(data), alone(estimator, problem), X)


def transposed_map(X, folder):
    np.save(folder / "X.npy", np.ascontiguousarray(X.T))
    return np.load(folder / "X.npy", mmap_mode="r").T


@on(tall, wide, signal)
@pytest.mark.parametrize("backend", ["sequential", "threading", "loky"])
def test_as_one_of_many_responses(estimator, problem, backend, tmp_path):
    X, Y = draw(problem)
    with joblib.parallel_config(backend, n_jobs=2):
        fit = clone(estimator).fit(transposed_map(X, tmp_path), Y)
    if estimator._joint:
        return assert_same(fit, clone(estimator).fit(X, Y), X)
    for response, found in enumerate(fit.estimators_):
        assert_same(found, alone(estimator, problem, response), X)


@on(tall, signal)
def test_whoever_makes_the_refits(estimator, problem, tmp_path):
    if "select" not in estimator.get_params():
        return
    X, Y = draw(problem)
    estimator = clone(estimator).set_params(select=hd.CrossValidation(2))
    with joblib.parallel_config("loky", n_jobs=2):
        found = clone(estimator).fit(transposed_map(X, tmp_path), Y[:, 0])
    expected = estimator.fit(X, Y[:, 0])
    assert_same(found, expected, X)
    assert_allclose(found.selection_["score"], expected.selection_["score"], rtol=1e-5)


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
@pytest.mark.parametrize("backend", ["threading", "loky", "multiprocessing"])
def test_whoever_fits_the_subsamples(backend, tmp_path):
    X, Y = draw(wide)
    with joblib.parallel_config(backend, n_jobs=2):
        found = hd.stability(hd.Lasso(), transposed_map(X, tmp_path), Y[:, 0], n_pairs=2)
    pd.testing.assert_frame_equal(found, hd.stability(hd.Lasso(), X, Y[:, 0], n_pairs=2))


@on(tall, signal)
def test_however_many_threads_share_a_fit(estimator, problem):
    X, fit = draw(problem)[0], alone(estimator, problem)
    with ThreadPoolExecutor(4) as pool:
        for predicted in pool.map(fit.predict, [X] * 4):
            assert_allclose(predicted, fit.predict(X), rtol=0, atol=1e-9)


STORES = {
    "sparse": sparse.csr_array,
    "float32": lambda X: X.astype(np.float32, order="F"),
    "int8": lambda X: X.astype(np.int8),
    "table": pd.DataFrame,
    "dask": lambda X: da.from_array(X, (len(X) * 2 // 3, 300)),
}


@on(tall, wide, signal)
@pytest.mark.parametrize("store", STORES)
def test_however_x_is_stored(estimator, problem, store):
    X, Y = draw(problem)
    stored = STORES[store](X)
    with dask.config.set(scheduler="synchronous"):
        assert_same(clone(estimator).fit(stored, Y[:, 0]), alone(estimator, problem), X, stored)


@pytest.mark.parametrize(
    "estimator", [hd.Lasso(), hd.MCP(), hd.GroupLasso(np.arange(1500) // 5, tol=1e-7)]
)
def test_a_rule_stops_a_long_path_at_the_same_candidate(estimator):
    rng = np.random.default_rng(1)
    X = rng.standard_normal((400, 1500))
    X[:, 1:] += 0.8 * X[:, :-1]
    X *= np.repeat(rng.random((400, 300)) < 0.04, 5, axis=1)
    y = X[:, ::50] @ rng.standard_normal(30) + 0.4 * rng.standard_normal(400)
    expected = clone(estimator).fit(X, y)
    assert_same(clone(estimator).fit(sparse.csc_array(X), y), expected, X)


#: For each other loss, how to turn a numeric response into one of its own.
OUTCOMES = {
    hd.Logistic: lambda y: y > 0,
    hd.Poisson: lambda y: np.exp(y / 8).round(),
    hd.Huber: lambda y: y,
    hd.Cox: lambda y: np.c_[np.exp(y / 8), np.arange(y.size) % 4 > 0],
}


@pytest.mark.parametrize("kind", OUTCOMES)
def test_another_loss_however_it_is_run(kind, tmp_path):
    X, Y = draw(wide)
    y, model = OUTCOMES[kind](Y[:, 0]), kind(select=hd.CrossValidation(2), max_features=10)
    expected = clone(model).fit(X, y).coef_
    with joblib.parallel_config("loky", n_jobs=2):
        assert_allclose(model.fit(transposed_map(X, tmp_path), y).coef_, expected, atol=1e-7)
    with dask.config.set(scheduler="synchronous"):
        for store in STORES.values():
            assert_allclose(model.fit(store(X), y).coef_, expected, atol=1e-7)

    gc.disable()
    try:
        alive = weakref.ref(X := X.copy())
        model.fit(X, y)
        del X
        assert alive() is None  # as tests/test_memory.py checks for squared error
    finally:
        gc.enable()
