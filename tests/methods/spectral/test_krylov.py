"""Ridge's folds by conjugate gradients, against the normal equations."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import pyhdreg as hd
from pyhdreg.methods.spectral import krylov, ridge


@pytest.mark.parametrize(("n", "p", "mean"), [(120, 3000, 0), (120, 3000, 1e4), (2000, 80, 1)])
@pytest.mark.parametrize("is_copied", [False, True])
def test_held_out_errors_are_those_of_the_normal_equations(n, p, mean, is_copied, monkeypatch):
    rng, solved = np.random.default_rng(0), []
    X = rng.standard_normal((n, p)) + rng.standard_normal((n, 1)) + mean
    y, weights = X[:, :5].sum(axis=1) + rng.standard_normal(n), rng.uniform(0.8, 1.2, n)
    monkeypatch.setattr(krylov, "_COMPONENT_COST", 3)
    monkeypatch.setattr(krylov, "BLOCK", krylov.BLOCK * is_copied)
    monkeypatch.setattr(
        ridge,
        "solve_ridges",
        lambda *given: solved.append(krylov.solve_ridges(*given)) or solved[-1],
    )
    alphas, (test, train) = np.array([100, 1, 1e-4]), np.split(np.arange(n), [n // 10])
    rule = hd.CrossValidation([(train, test)])
    scores = hd.Ridge(alphas, select=rule).fit(X, y, weights).selection_["score"]
    assert solved[0] is not None

    shares = weights[train] / weights[train].sum()
    Z, y = X - shares @ X[train], y - shares @ y[train]
    Z /= np.sqrt(shares @ Z[train] ** 2)
    left, values, right = np.linalg.svd(Z[train] * np.sqrt(shares)[:, None], full_matrices=False)
    coefs = (y[train] * np.sqrt(shares)) @ left * values / (values**2 + alphas[:, None]) @ right
    errors = np.average((y[test] - coefs @ Z[test].T) ** 2, axis=1, weights=weights[test])
    assert_allclose(scores, errors, rtol=1e-8)
