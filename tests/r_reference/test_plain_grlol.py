"""The plain-R GR-LOL, against cases that can be worked out by hand and the paper's Table 1."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.linalg import hadamard
from sklearn.linear_model import LinearRegression

from r_reference import fixtures, grlol

ORTHONORMAL = hadamard(16)[:, 1:] / 4


def test_gathering_sorts_and_gives_the_first_groups_the_extra_column():
    X = ORTHONORMAL[:, :5]
    y = X @ [1, -5, 3, 3, -2]
    assert [list(m) for m in grlol.gather(X, y, "abs", 2).members] == [[1, 2, 3], [4, 0]]
    assert [list(m) for m in grlol.gather(X, y, "signed", 2).members] == [[2, 3, 0], [4, 1]]


def test_brg_makes_delegates_of_the_correlated_columns():
    # Columns 1 to 4 share a factor, and 4 is the smallest p with p log p >= 5.
    X = np.column_stack([ORTHONORMAL[:, 0], ORTHONORMAL[:, 1:5] + ORTHONORMAL[:, [5]]])
    groups = grlol.brg(X, ORTHONORMAL[:, :5] @ [9, 1, 4, -3, 2])
    assert [list(m) for m in groups.members] == [[2, 0], [3], [4], [1]]
    assert_array_equal(groups.labels, [0, 3, 0, 1, 2])
    assert_array_equal(groups.ranks, [1, 0, 0, 0, 0])
    indices = grlol.coherence(X, groups)
    assert (indices.gamma_bt, indices.gamma_bg, indices.tau) == pytest.approx((0, 0.5, 0.5))


def test_brg_is_near_table_1():
    rng = np.random.default_rng(0)
    X = rng.standard_normal((200, 1000))
    X[:, :400] = np.sqrt(0.2) * X[:, :400] + np.sqrt(0.8) * rng.standard_normal((200, 1))
    indices = grlol.coherence(X, grlol.brg(X, X[:, -10:].sum(axis=1)))
    assert (indices.mean_size, indices.gamma) == pytest.approx((2.5, 0.869), rel=0.06)
    assert indices.gamma_bt == pytest.approx(0.317, abs=3 * 0.025)  # Three of the table's sd.


def test_on_an_orthonormal_design_grlol_thresholds_blocks():
    X, labels = ORTHONORMAL, np.arange(15) // 3
    coef = np.r_[1, 1, 1, 0, 0, 5, 2, 2, 2, np.zeros(6)]
    fit = grlol.fit(X, 7 + X @ coef, labels, fixtures.fold_labels(16, 4))
    assert_array_equal(fit.leaders, [1, 2])  # A third group would pass n / 2 columns.
    kept = [np.isin(labels, groups) for groups in ([], [1], [1, 2])]
    assert_allclose(fit.coefs, coef * kept, atol=1e-12)
    assert_allclose(fit.intercepts, 7)


@pytest.mark.parametrize("groups", ["BGa", "BGc", "GGa", "GGc", np.arange(100)])
def test_the_chosen_model_is_least_squares_on_its_support(groups):
    data, folds = fixtures.simulation(1, n_signals=2), fixtures.fold_labels(60)
    X = 3 * data.X + 2
    fit = grlol.fit(X, data.y, groups, folds)
    support = np.flatnonzero(fit.coefs[fit.best])
    assert set(np.flatnonzero(data.coef)) <= set(support)
    expected = LinearRegression().fit(X[:, support], data.y)
    assert_allclose(fit.coefs[fit.best, support], expected.coef_)
    assert fit.intercepts[fit.best] == pytest.approx(expected.intercept_)
    training_means = np.array([data.y[folds != fold].mean() for fold in folds])
    assert fit.errors[0] == pytest.approx(np.mean((data.y - training_means) ** 2))


def test_without_refitting_models_share_their_coefficients():
    data = fixtures.simulation(1)
    coefs = grlol.fit(data.X, data.y, "BGa", fixtures.fold_labels(60), refit=False).coefs
    assert_array_equal(coefs, np.where(coefs != 0, coefs[-1], 0))
