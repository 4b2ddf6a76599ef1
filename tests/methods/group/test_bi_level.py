"""The sparse group lasso, the group exponential lasso and the composite MCP."""

import cvxpy as cp
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

import pyhdreg as hd
from tests.likelihood_oracle import draw

KINDS = [{"l1_share": 0.5}, {"l1_share": 0.05}, {"penalty": "gel"}, {"penalty": "cmcp"}]


def violation(gradient, coef, alpha, l1_share=0.0, penalty="lasso"):
    """Return how far one group is from its KKT conditions, on standardised columns."""
    sizes, root = abs(coef), alpha**0.5
    if penalty == "gel":
        slopes = alpha * np.exp(-sizes.sum() / (3 * alpha))
    elif penalty == "cmcp":
        inner = np.where(sizes < 3 * root, root * sizes - sizes**2 / 6, 1.5 * alpha).sum()
        slopes = root * (1 - inner / (1.5 * alpha * coef.size)) * np.maximum(root - sizes / 3, 0)
    else:
        slopes, level = alpha * l1_share, alpha * (1 - l1_share) * coef.size**0.5
        if not coef.any():
            return np.linalg.norm(np.maximum(abs(gradient) - slopes, 0)) - level
        gradient = gradient - level * coef / np.linalg.norm(coef)
    return np.where(coef, abs(gradient - slopes * np.sign(coef)), abs(gradient) - slopes).max()


@settings(max_examples=30, deadline=None, derandomize=True)
@given(seed=st.integers(0, 10**6), p=st.sampled_from([12, 80, 7000]), kind=st.sampled_from(KINDS))
def test_kkt(seed, p, kind):
    X, y = draw("huber", seed, 40, p)
    groups = np.random.default_rng(seed).integers(0, p // 4, p)
    path = hd.GroupLasso(groups, max_features=30, **kind, tol=1e-5).path(X, y)
    Z, members = (X - X.mean(axis=0)) / X.std(axis=0), np.argsort(groups)
    for index in range(len(path) - 1, -1, -40):
        coef, intercept = path[index]
        gradient, coef = (y - X @ coef - intercept) @ Z / 40, coef * X.std(axis=0)
        for own in np.split(members, np.flatnonzero(np.diff(groups[members])) + 1):
            assert violation(gradient[own], coef[own], path.alphas[index], **kind) < 1e-5


@pytest.mark.parametrize("p", [12, 100])
@pytest.mark.parametrize("share", [0.2, 0.95])
def test_the_sparse_group_lasso_against_a_convex_solver(p, share):
    X, y = draw("huber", p=p)
    fit = hd.GroupLasso(np.arange(p) // 4, alpha=0.15, l1_share=share, tol=1e-5).fit(X, y)
    coef, Z = cp.Variable(p), (X - X.mean(axis=0)) / X.std(axis=0)
    norms = sum(2 * cp.norm(coef[j : j + 4]) for j in range(0, p, 4))
    penalty = 0.15 * ((1 - share) * norms + share * cp.norm1(coef))
    problem = cp.Problem(cp.Minimize(cp.sum_squares(y - y.mean() - Z @ coef) / 160 + penalty))
    problem.solve(cp.CLARABEL, tol_gap_abs=1e-12, tol_gap_rel=1e-12, tol_feas=1e-12)
    assert_allclose(fit.coef_ * X.std(axis=0), coef.value, atol=1e-5)


def test_a_share_of_one_is_the_lasso():
    X, y = draw("huber")
    fit = hd.GroupLasso(np.arange(12) // 4, alpha=0.1, l1_share=1, tol=1e-5).fit(X, y)
    assert_allclose(fit.coef_, hd.Lasso(0.1).fit(X, y).coef_, atol=1e-6)


@pytest.mark.parametrize("kind", [KINDS[0], *KINDS[2:]])
@pytest.mark.parametrize("options", [{}, {"select": "cv"}, {"select": "ebic"}, {"refit": True}])
def test_a_tuned_fit_selects_within_groups(kind, options):
    rng = np.random.default_rng(0)
    X = rng.standard_normal((100, 200))
    y = X[:, [0, 1, 20]] @ [2, -2, 2] + rng.standard_normal(100)
    fit = hd.GroupLasso(np.arange(200) // 10, **kind, **options).fit(X, y)
    assert {0, 1, 20} <= set(fit.support_)
    assert fit.selected_groups_ == np.unique(fit.support_ // 10).tolist()
    assert fit.support_.size < 10 * len(fit.selected_groups_)
    assert 0.7 < fit.sigma_ < 1.4
