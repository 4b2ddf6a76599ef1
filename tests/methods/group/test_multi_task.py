"""The multi-task lasso against scikit-learn and its duality gap."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.linear_model import MultiTaskElasticNet

import pyhdreg as hd
from pyhdreg.methods.group import working_set
from r_reference.fixtures import simulation
from tests.group_oracle import GroupProblem


def draw(seed, n, p, n_tasks, n_signals=4):
    X, rng = simulation(seed, n, p, n_signals=0).X, np.random.default_rng([seed, 1])
    signal = X[:, :n_signals] @ rng.standard_normal((min(n_signals, p), n_tasks))
    return X, signal + rng.standard_normal((n, n_tasks)) + np.arange(n_tasks)


@pytest.mark.parametrize("l2", [0.0, 0.2])
@pytest.mark.parametrize(("n", "p"), [(60, 15), (25, 60)])
def test_equals_scikit_learn(n, p, l2):
    X, Y = draw(0, n, p, 4)
    X = X * np.geomspace(0.3, 3, p) + 5
    ours = hd.MultiTaskLasso(0.2, l2=l2, standardize=False, tol=1e-7).fit(X, Y)
    theirs = MultiTaskElasticNet(0.2 + l2, l1_ratio=0.2 / (0.2 + l2), tol=1e-13, max_iter=10**5)
    assert_allclose(ours.coef_, theirs.fit(X, Y).coef_, atol=1e-6)
    assert_allclose(ours.predict(X), theirs.predict(X), atol=1e-6)


@settings(max_examples=30, derandomize=True, deadline=None)
@given(st.integers(0, 10**6), st.integers(8, 50), st.integers(1, 120), st.integers(2, 9))
def test_duality_gap_is_small(seed, n, p, n_tasks):
    X, Y = draw(seed, n, p, n_tasks)
    assert (
        GroupProblem(X, Y, np.arange(p)).gaps(hd.MultiTaskLasso(tol=1e-7).path(X, Y)).max() < 2e-7
    )


@pytest.mark.parametrize("block", [0, 10**9], ids=["gram", "columns"])
def test_a_partial_working_set_is_certified(block, monkeypatch):
    monkeypatch.setattr(working_set, "_SMALL", 0)
    monkeypatch.setattr(working_set, "BLOCK", block)
    X, Y = draw(1, 450, 1200, 3, n_signals=20)
    path = hd.MultiTaskLasso(tol=1e-7).path(X, Y)
    assert GroupProblem(X, Y, np.arange(1200)).violations(path).max() < 2e-7


def test_sweeps_on_sparse_columns_are_certified(monkeypatch):
    monkeypatch.setattr(working_set, "_SCATTERED", 0)
    rng = np.random.default_rng(0)
    X = (rng.random((200, 800)) < 0.04) * 1.0
    Y = X[:, :10] @ rng.standard_normal((10, 3)) + 0.2 * rng.standard_normal((200, 3))
    path = hd.MultiTaskLasso(tol=1e-7).path(sparse.csc_array(X), Y)
    assert GroupProblem(X, Y, np.arange(800)).violations(path).max() < 2e-7


@pytest.mark.parametrize("rule", ["auto", "linselect"])
def test_rows_and_noise_are_found_without_the_variance(rule):
    X, Y = draw(2, 60, 300, 10)
    fit = hd.MultiTaskLasso(select=rule, refit=True).fit(X, Y)
    assert_array_equal(fit.support_, np.arange(4))
    assert fit.sigma_ == pytest.approx(1, abs=0.1)


def test_pure_noise_selects_no_row():
    fits = [hd.MultiTaskLasso().fit(*draw(seed, 40, 60, 5, n_signals=0)) for seed in range(40)]
    assert sum(not fit.support_.size for fit in fits) >= 36
