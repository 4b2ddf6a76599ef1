"""The path on a grid, in each form that its working set can take."""

import numpy as np
import pytest
from scipy import sparse

import pyhdreg as hd
from pyhdreg.methods.lasso.homotopy import choice, working_set


@pytest.fixture(autouse=True)
def pivot_on_small_designs(monkeypatch):
    monkeypatch.setattr(choice, "_TINY", 0)


def draw(kind, n, p, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.standard_normal((n, p))
    if kind == "correlated":
        X = X.cumsum(axis=1)
    elif kind == "binary":
        X = 1.0 * (X > 0.5)
    elif kind == "copies":
        X[:, 1::3] = -2 * X[:, :-1:3]
    elif kind == "sparse":
        X *= rng.random((n, p)) < 0.04
        X[rng.integers(n, size=p), np.arange(p)] = 1.0
    elif kind == "Fortran":
        X = np.asfortranarray(X)
    return X, X[:, :9] @ rng.standard_normal(9) + rng.standard_normal(n)


def solve(kind, n, p, l2, depth=1e-3, seed=0):
    """Return the coefficients, and the largest violation of the KKT conditions over alpha_max."""
    X, y = draw(kind, n, p, seed)
    weights = np.random.default_rng(seed).uniform(0.5, 2, n) if seed % 2 else np.ones(n)
    weights /= weights.mean()
    spreads = np.sqrt(weights @ (X - weights @ X / n) ** 2 / n)
    top = np.abs((weights * (y - weights @ y / n)) @ X / spreads).max() / n
    alphas = top * np.geomspace(1, depth, 40)[:, None]
    given = sparse.csc_array(X) if kind == "sparse" else X
    path = hd.ElasticNet(l2=l2).path(given, y, alphas[:, 0], sample_weight=weights)
    coefs = path.coefs.toarray()
    residuals = (y - coefs @ X.T - path.intercepts[:, None]) * weights
    gradients = residuals @ X / spreads / n - l2 * coefs * spreads
    errors = np.abs(gradients - alphas * np.sign(coefs)) - alphas * (coefs == 0)
    return coefs, errors.max() / top


@pytest.mark.parametrize("l2", [0.0, 0.002, 0.3])
@pytest.mark.parametrize(("n", "p"), [(37, 301), (131, 53), (90, 803)])
@pytest.mark.parametrize("kind", ["Fortran", "correlated", "binary", "copies", "sparse"])
def test_every_level_is_optimal(kind, n, p, l2):
    assert solve(kind, n, p, l2, seed=p // 100)[1] < 1e-9


@pytest.mark.parametrize("l2", [0.0, 0.3])
@pytest.mark.parametrize("kind", ["plain", "copies", "sparse"])
def test_a_part_of_the_columns_gives_the_same_path(kind, l2, monkeypatch):
    whole, _ = solve(kind, 45, 2500, l2, depth=0.03)
    monkeypatch.setattr(working_set, "_SHORT_WHOLE", 0)
    monkeypatch.setattr(choice, "_FEW_NONZEROS", 0)
    part, error = solve(kind, 45, 2500, l2, depth=0.03)
    assert error < 1e-9
    np.testing.assert_allclose(part, whole, atol=1e-8)


def test_the_first_of_two_copies_enters():
    assert not solve("copies", 60, 400, 0.0)[0][:, 1::3].any()


def test_knots_take_over_where_pivoting_stops():
    assert solve("correlated", 80, 30, 0.0, depth=1e-8)[1] < 1e-9
