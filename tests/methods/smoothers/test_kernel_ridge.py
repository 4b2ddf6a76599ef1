"""Kernel ridge at one level, against that level of a grid."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import pyhdreg as hd


@pytest.mark.parametrize("kernel", ["gaussian", "matern", "laplace"])
@pytest.mark.parametrize("fit_intercept", [True, False])
@pytest.mark.parametrize("alpha", [2e-7, 0.01, 1e6])
def test_one_level_equals_that_level_of_a_grid(kernel, fit_intercept, alpha):
    rng = np.random.default_rng(0)
    X, (y, weights) = rng.standard_normal((50, 3))[rng.integers(50, size=80)], rng.random((2, 80))
    options = {"bandwidth": 1.5, "kernel": kernel, "fit_intercept": fit_intercept}
    fit = hd.KernelRidge(alpha, **options).fit(X, y, weights)
    grid = hd.KernelRidge(alpha, **options).path(X, y, sample_weight=weights)
    expected = grid.select("loo", X, y, weights)
    assert_allclose(fit.predict(X + 0.3), expected.predict(X + 0.3), rtol=1e-6)
    assert_allclose([fit.df_, fit.sigma_], [expected.df_, expected.sigma_], rtol=1e-6)
