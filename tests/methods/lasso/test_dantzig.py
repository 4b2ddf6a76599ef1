"""The Dantzig path against the plain linear programme, solved by HiGHS."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.optimize import linprog

import pyhdreg as hd
from pyhdreg.design import Design
from pyhdreg.methods.lasso import dantzig_path, dantzig_simplex
from r_reference import fixtures

DESIGNS = {
    "gaussian": lambda rng, shape: rng.standard_normal(shape),
    "spectra": lambda rng, shape: rng.standard_normal(shape).cumsum(axis=1),
    "signs": lambda rng, shape: rng.choice([-1.0, 1.0], shape),
    "copies": lambda rng, shape: rng.standard_normal(shape)[:, np.arange(shape[1]) // 2],
    "identity": lambda rng, shape: np.eye(*shape),
}


def assert_solves_the_programme(X, y, alpha, coef, weights):
    X = X - X.mean(axis=0)
    gram, products, bounds = X.T @ X / len(y), X.T @ y / len(y), alpha * weights
    rows = np.block([[gram, -gram], [-gram, gram]])
    best = linprog(np.tile(weights, 2), rows, np.r_[bounds + products, bounds - products])
    assert (np.abs(products - gram @ coef) <= bounds + 1e-8 * np.abs(products).max()).all()
    assert_allclose(weights @ np.abs(coef), best.fun, rtol=1e-6, atol=1e-9)


@settings(max_examples=40, deadline=None, derandomize=True)
@given(st.integers(0, 10**6), st.sampled_from(list(DESIGNS)), st.sampled_from([6, 15, 30]))
def test_path_solves_the_programme(seed, design, p):
    rng = np.random.default_rng(seed)
    X = DESIGNS[design](rng, (15, p))
    y = np.round(X[:, :3] @ [3, -2, 2] + rng.standard_normal(15))  # rounded, to cause ties
    weights = rng.uniform(0.5, 2, p) if seed % 2 else np.ones(p)
    method = hd.Dantzig(standardize=False, penalty_weights=weights)
    alphas = method.path(X, y).alphas
    assert (np.diff(alphas) < 0).all()
    path = method.path(X, y, alphas[0] * np.array([1.1, 0.5, 0.1, 0.01, 0]))
    for alpha, coef in zip(path.alphas, path.coefs.toarray(), strict=True):
        assert_solves_the_programme(X, y, alpha, coef, weights)


@pytest.mark.parametrize("name", ["diabetes_x2", "gasoline", "bardet"])
def test_default_fit_on_real_data_solves_the_programme(name):
    data = fixtures.REAL[name]()
    fit, spread = hd.Dantzig().fit(data.X, data.y), data.X.std(axis=0)
    assert fit.support_.size
    weights = np.ones(spread.size)
    assert_solves_the_programme(data.X / spread, data.y, fit.alpha_, fit.coef_ * spread, weights)


@pytest.mark.parametrize("design", DESIGNS)
def test_working_sets_and_updated_inverses_solve_the_programme(design, monkeypatch):
    monkeypatch.setattr(Design, "prefers_gram", False)
    monkeypatch.setattr(dantzig_path, "_FEW_COLUMNS", 0)
    monkeypatch.setattr(dantzig_path, "_RUN", 4)
    monkeypatch.setattr(dantzig_simplex, "_LARGE", 3)
    rng = np.random.default_rng(0)
    X, weights = DESIGNS[design](rng, (25, 150)), rng.uniform(0.5, 2, 150)
    y = np.round(X[:, :3] @ [3, -2, 2] + rng.standard_normal(25))
    method = hd.Dantzig(standardize=False, penalty_weights=weights)
    knots = method.path(X, y)
    grid = method.path(X, y, knots.alphas[0] * np.array([1.1, 0.5, 0.1, 0.01, 0]))
    for path in knots, grid:
        for i in range(0, len(path), 1 + len(path) // 6):
            assert_solves_the_programme(X, y, path.alphas[i], path[i].coef, weights)


def test_a_wide_design_and_excluded_columns():
    rng = np.random.default_rng(0)
    X = rng.standard_normal((30, 1000))
    y = X[:, :3] @ [3, -2, 2] + rng.standard_normal(30)
    weights = np.where(np.arange(1000) < 40, 1, np.inf)
    wide = hd.Dantzig(0.1, penalty_weights=weights).fit(X, y)
    assert_allclose(wide.coef_[:40], hd.Dantzig(0.1).fit(X[:, :40], y).coef_, atol=1e-10)
    assert not wide.coef_[40:].any()


def test_orthogonal_columns_that_tie_are_soft_thresholded():
    fit = hd.Dantzig(0.01, fit_intercept=False, standardize=False)
    assert_allclose(fit.fit(np.eye(6)[:, :4], [2, 2, 2, 0, 0, 0]).coef_, [1.94, 1.94, 1.94, 0])


def test_caps_on_the_size(monkeypatch):
    rng = np.random.default_rng(0)
    X, y = rng.standard_normal((40, 30)), rng.standard_normal(40)
    path = hd.Dantzig(max_features=5).path(X, y)
    assert_array_equal((path.coefs != 0).sum(axis=1).max(), 5)
    monkeypatch.setattr(dantzig_path, "MAX_ACTIVE", 10)
    with pytest.raises(ValueError, match="limited to 10 active columns"):
        hd.Dantzig(0).fit(X, y)


@pytest.mark.parametrize("options", [{}, {"select": "cv"}, {"select": "bic"}, {"alpha": 0.01}])
def test_a_refusal_comes_before_the_first_pivot(options, monkeypatch):
    rng = np.random.default_rng(0)
    X, noise = rng.standard_normal((1500, 400)), rng.standard_normal(1500)
    monkeypatch.setattr(dantzig_path, "MAX_ACTIVE", 200)
    assert hd.Dantzig(0.5).fit(X, 3 * X[:, 0] + noise).support_.tolist() == [0]
    monkeypatch.setattr(dantzig_path, "trace_dantzig", None)
    with pytest.raises(ValueError, match="limited to 200 active columns"):
        hd.Dantzig(**options).fit(X, X[:, :300].sum(axis=1) + noise)
