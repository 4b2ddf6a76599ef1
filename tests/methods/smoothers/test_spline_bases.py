"""The bases of SparseAdditive, against SciPy's B-splines."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.interpolate import BSpline

from pyhdreg.design import read_features
from pyhdreg.methods.smoothers.spline_bases import SplineBases


@pytest.mark.parametrize("most", [1, 2, 3, 4, 9])
def test_functions_are_b_splines_at_quantiles_continued_by_their_tangents(most):
    rng = np.random.default_rng(0)
    X = np.c_[rng.exponential(size=150), rng.integers(0, [2, 3, 6], (150, 3)), np.ones(150)]
    bases, new = SplineBases.of(read_features(X), np.full(5, most)), np.r_[X, 3 * X - 2]
    found = bases.expand(new, np.arange(5))
    for j in range(4):
        distinct = np.unique(X[:, j])
        size = min(most, distinct.size - 1)
        degree, inside = min(size, 3), new[:, j].clip(distinct[0], distinct[-1])
        knots = np.quantile(distinct, np.linspace(0, 1, size - degree + 2))
        splines = BSpline(np.pad(knots, degree, "edge"), np.eye(size + 1)[:, 1:], degree)
        expected = splines(inside).T + splines(inside, nu=1).T * (new[:, j] - inside)
        assert_allclose(found[bases.owners == j], expected, atol=1e-10)
    assert_allclose(found[bases.owners == 4], np.zeros((1, 300)))
