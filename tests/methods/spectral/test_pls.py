"""Partial least squares."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import sparse
from sklearn.cross_decomposition import PLSRegression

import pyhdreg as hd


def draw(n, p, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.standard_normal((n, p)) * rng.uniform(0.2, 5, p) + 2
    return X, X[:, 0] + rng.standard_normal(n)


@settings(max_examples=30, deadline=None, derandomize=True)
@given(st.integers(8, 40), st.integers(5, 40), st.integers(1, 5), st.booleans())
def test_coefficients_are_scikit_learns(n, p, count, scale):
    X, y = draw(n, p, n + p)
    expected = PLSRegression(count, scale=scale).fit(X, y).coef_[0]
    assert_allclose(hd.PLS(count, standardize=scale).fit(X, y).coef_, expected, atol=1e-9)


@pytest.mark.parametrize(("n", "p"), [(60, 25), (20, 50)])
def test_all_components_give_least_squares(n, p):
    X, y = draw(n, p)
    X[:, 1] = X[:, 0] - X[:, 2]
    expected = np.linalg.pinv(X - X.mean(axis=0), rtol=1e-10) @ y
    assert_allclose(hd.PLS(99, standardize=False).fit(X, y).coef_, expected, atol=1e-7)


def test_large_data_is_not_copied(monkeypatch):
    X, y = draw(30, 40)
    X[:, 3] = 0
    expected = hd.PLS(4, unpenalized=[1]).fit(X, y).coef_
    monkeypatch.setattr("pyhdreg.methods.spectral.krylov.BLOCK", 0)
    assert_allclose(hd.PLS(4, unpenalized=[1]).fit(sparse.csr_array(X), y).coef_, expected)


def test_linselect_does_not_mistake_noise_for_components():
    rng = np.random.default_rng(0)
    X, noises = rng.standard_normal((50, 100)), rng.standard_normal((40, 50))
    chosen = [hd.PLS(select="linselect").fit(X, y).n_components_ for y in noises]
    assert np.mean(np.equal(chosen, 0)) >= 0.9
    with pytest.raises(ValueError, match="does not apply to PLS"):
        hd.PLS(select="gcv").fit(X, noises[0])


def test_sigma_allows_for_components_that_were_built_from_y():
    rng, found = np.random.default_rng(0), []
    for _ in range(10):
        factors = rng.standard_normal((80, 3))
        X = factors @ rng.standard_normal((3, 300)) + rng.standard_normal((80, 300))
        found.append(hd.PLS([3, 4]).fit(X, factors.sum(axis=1) + rng.standard_normal(80)).sigma_)
    assert_allclose(np.median(found), 1, rtol=0.15)
