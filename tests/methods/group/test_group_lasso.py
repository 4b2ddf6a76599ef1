"""The group penalties against their optimality conditions, recomputed in plain NumPy."""

from math import comb

import cvxpy
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

import pyhdreg as hd
from pyhdreg.methods import screening
from pyhdreg.methods.group import descent, factors, working_set
from pyhdreg.methods.group.bases import GroupBases
from r_reference.fixtures import simulation
from tests.group_oracle import GroupProblem

PENALTIES = ["lasso", "mcp", "scad"]
each_penalty = pytest.mark.parametrize("penalty", PENALTIES)


@pytest.fixture
def data():
    return simulation(0, 50, 12, n_signals=2, group_size=3)


@st.composite
def problems(draw):
    """Draw unequal, interleaved groups, some of them rank-deficient, with any shape of X."""
    rng = np.random.default_rng(draw(st.integers(0, 10**6)))
    n, p = draw(st.integers(8, 60)), draw(st.integers(1, 90))
    X = rng.standard_normal((n, p)) + draw(st.sampled_from([0, 1, 5])) * rng.standard_normal((n, 1))
    X[:, rng.integers(p, size=p // 8)] = X[:, rng.integers(p, size=p // 8)]
    X *= 10 ** rng.uniform(-2, 2, p)
    y = (X / X.std(axis=0))[:, :4].sum(axis=1) + rng.standard_normal(n)
    return X, y, rng.integers(draw(st.integers(1, p)), size=p)


@settings(max_examples=120, derandomize=True, deadline=None)
@given(problems(), st.sampled_from(PENALTIES), st.sampled_from([0.0, 0.0, 0.3]))
def test_every_level_is_stationary(problem, penalty, l2):
    X, y, groups = problem
    path = hd.GroupLasso(groups, penalty, l2=l2, tol=1e-7).path(X, y)
    oracle = GroupProblem(X, y, groups, penalty, l2=l2)
    assert not path[0].coef.any()
    assert oracle.violations(path).max() < 2e-7


@settings(max_examples=60, derandomize=True, deadline=None)
@given(problems())
def test_duality_gap_is_small(problem):
    X, y, groups = problem
    assert GroupProblem(X, y, groups).gaps(hd.GroupLasso(groups, tol=1e-7).path(X, y)).max() < 2e-7


def test_tol_bounds_the_duality_gap():
    d = simulation(0, 50, 200, group_size=5)
    path = hd.GroupLasso(d.groups, tol=1e-3).path(d.X, d.y)
    assert 1e-6 < GroupProblem(d.X, d.y, d.groups).gaps(path).max() < 2e-3


@each_penalty
@pytest.mark.parametrize("shape", [(60, 300), (200, 60)])
def test_the_default_tol_changes_no_choice_and_hardly_a_prediction(penalty, shape):
    d = simulation(0, *shape, n_signals=3, rho=0.8, group_size=4)
    fit = hd.GroupLasso(d.groups, penalty).fit(d.X, d.y)
    exact = hd.GroupLasso(d.groups, penalty, tol=1e-9).fit(d.X, d.y)
    assert GroupProblem(d.X, d.y, d.groups, penalty).violations(fit.path_).max() < 2e-4
    assert (fit.alpha_, fit.selected_groups_) == (exact.alpha_, exact.selected_groups_)
    assert_allclose(fit.predict(d.X), exact.predict(d.X), atol=1e-3 * d.y.std())


@pytest.mark.parametrize("kind", ["columns", "groups", "tasks"])
@pytest.mark.parametrize("l2", [0.0, 0.1])
def test_the_fit_that_is_kept_is_refined(kind, l2):
    d = simulation(1, 60, 200, n_signals=4, rho=0.8, group_size=4)
    y = np.column_stack([d.y, d.y + d.X[:, 0]]) if kind == "tasks" else d.y
    model = hd.MultiTaskLasso() if kind == "tasks" else hd.GroupLasso()
    model.set_params(l2=l2, **({"groups": d.groups} if kind == "groups" else {}))
    coef = model.fit(d.X, y).coef_
    assert_allclose(coef, model.set_params(tol=1e-11).fit(d.X, y).coef_, rtol=0, atol=1e-7)


@pytest.mark.parametrize("form", ["gram", "rows", "sparse"])
@pytest.mark.parametrize("first", [0, 1], ids=["all levels", "one dropped"])
@pytest.mark.parametrize("options", [{}, {"fit_intercept": False}, {"unpenalized": [0]}], ids=str)
def test_a_large_factor_is_fitted_as_any_other_group(form, first, options, monkeypatch):
    rng = np.random.default_rng(0)
    codes, weights = rng.integers(40, size=(2, 300)), rng.uniform(0.5, 2, 300)
    dummies = np.eye(40)[codes][:, :, first:]
    X = np.column_stack([rng.standard_normal((300, 2)), dummies[0], -3 * dummies[1]])
    y = X @ rng.standard_normal(X.shape[1]) + rng.standard_normal(300)
    model = hd.GroupLasso(np.repeat([0, 1, 2], [2, 40 - first, 40 - first]), tol=1e-9, **options)
    expected = model.path(X, y, sample_weight=weights)
    monkeypatch.setattr(factors, "MANY_LEVELS", 10)
    monkeypatch.setattr(working_set.WorkingSet, "_best_form", lambda *_: form)
    calls, whiten = [], factors.whiten
    monkeypatch.setattr(factors, "whiten", lambda *a: calls.append(a) or whiten(*a))
    path = model.path(sparse.csc_array(X), y, sample_weight=weights)
    assert calls
    assert_allclose(path.alphas, expected.alphas)
    assert_allclose(path.coefs.toarray(), expected.coefs.toarray(), atol=1e-6)


@each_penalty
@pytest.mark.parametrize("size", [1, 4, 25])
@pytest.mark.parametrize("form", ["columns", "gram"])
def test_a_partial_working_set_is_certified(penalty, size, form, monkeypatch):
    monkeypatch.setattr(working_set, "_SMALL", 0)
    monkeypatch.setattr(working_set, "BLOCK", 0 if form == "gram" else 10**9)
    d = simulation(size, 500 if form == "gram" else 80, 2000, n_signals=8, group_size=size)
    path = hd.GroupLasso(d.groups, penalty, max_features=600, tol=1e-7).path(d.X, d.y)
    assert path.coefs[[-1]].nnz > 30
    assert GroupProblem(d.X, d.y, d.groups, penalty).violations(path).max() < 2e-7


@each_penalty
@pytest.mark.parametrize("size", [1, 4])
@pytest.mark.parametrize("cost", [0, 2], ids=["from the start", "later"])
def test_sweeps_on_sparse_columns_give_the_dense_path(penalty, size, cost, monkeypatch):
    monkeypatch.setattr(working_set, "_SCATTERED", cost)
    monkeypatch.setattr(working_set, "_SMALL", 0)
    rng = np.random.default_rng(size)
    X = rng.standard_normal((300, 2000)) * (rng.random((300, 2000)) < 0.03)
    X[:, 5], X[:, 6], X[:, 7] = 1e6 + rng.random(300), rng.random(300), 0.0
    if size > 1:  # between groups, a copy would make the concave solutions ambiguous
        X[:, 1] = X[:, 2]
    X[:, 8] = X[:, 6] + 1e-3 * rng.standard_normal(300)
    y = X[:, :20].sum(axis=1) + 0.3 * rng.standard_normal(300)
    weights = rng.uniform(0.5, 2, 300) * (np.arange(300) > 9)
    model = hd.GroupLasso(np.arange(2000) // size, penalty, gamma=30, unpenalized=[6], tol=1e-7)
    expected = model.path(X, y, sample_weight=weights)
    monkeypatch.setattr(working_set, "MAX_DENSE", 290 * 2000 - 1)  # so concave ones sweep too
    calls, read = [], GroupBases.sparse_columns
    monkeypatch.setattr(GroupBases, "sparse_columns", lambda *a: calls.append(a) or read(*a))
    path = model.path(sparse.csr_array(X), y, expected.alphas, weights)
    assert calls
    fitted = [each.coefs @ (X - X.mean(axis=0)).T for each in (path, expected)]
    assert_allclose(*fitted, atol=1e-5)


@pytest.mark.parametrize("stray", [0, 0.1, 100])
def test_levels_that_a_pass_skips_are_certified(stray, monkeypatch):
    """Here the working set starts out too small, and lines may stray far."""
    monkeypatch.setattr(working_set, "_SMALL", 0)
    monkeypatch.setattr(screening, "_MAX_DEVIATION", stray)
    best = screening.Screening.best
    monkeypatch.setattr(screening.Screening, "best", lambda self, _, active: best(self, 6, active))
    d = simulation(7, 60, 600, n_signals=10, rho=0.9, group_size=2)
    path = hd.GroupLasso(d.groups, tol=1e-7).path(d.X, d.y)
    assert GroupProblem(d.X, d.y, d.groups).violations(path).max() < 2e-7


def test_a_concave_grid_goes_on_to_a_faint_column():
    clean = simulation(8, 100, 500, n_signals=8, snr=1e4)
    small = clean.X[:, clean.coef == 0][:, 0] * 0.01
    assert hd.MCP().fit(clean.X, clean.y + small).support_.size == 9


def test_a_group_hidden_from_the_working_set_is_found(monkeypatch):
    monkeypatch.setattr(working_set, "_SMALL", 0)
    rng = np.random.default_rng(0)
    X = rng.standard_normal((100, 3000))
    y = X[:, 0].copy()
    X[:, 0] += X[:, -1]  # The last column matters only once the first is in the fit.
    X[:, -1] -= y * np.cov(X[:, -1], y)[0, 1] / y.var(ddof=1)
    fit = hd.GroupLasso(alpha=0.01).fit(X, y)
    assert {0, 2999} <= set(fit.support_)
    assert_allclose(fit.coef_, hd.Lasso(0.01).fit(X, y).coef_, atol=1e-6)


@pytest.mark.parametrize("standardize", [True, False])
def test_single_columns_give_the_lasso(standardize):
    d = simulation(1, 40, 70)
    X = d.X * np.geomspace(0.2, 5, 70)
    options = {"standardize": standardize, "unpenalized": [3], "penalty_weights": {0: 2.0, 1: 0.0}}
    path = hd.GroupLasso(**options, tol=1e-7).path(X, d.y)
    lasso = hd.Lasso(**options).path(X, d.y, path.alphas)
    assert_allclose(path.coefs.toarray(), lasso.coefs.toarray(), atol=1e-6)


@pytest.mark.parametrize(("named", "penalty"), [(hd.MCP, "mcp"), (hd.SCAD, "scad")])
def test_named_penalties_are_the_case_of_single_columns(named, penalty, data):
    expected = hd.GroupLasso(penalty=penalty, gamma=5, l2=0.1).fit(data.X, data.y)
    assert_array_equal(named(gamma=5, l2=0.1).fit(data.X, data.y).coef_, expected.coef_)


@each_penalty
def test_the_chosen_level_gives_the_chosen_fit(penalty):
    d = simulation(2, 60, 200, group_size=2)
    fit = hd.GroupLasso(d.groups, penalty, tol=1e-7).fit(d.X, d.y)
    again = hd.GroupLasso(d.groups, penalty, alpha=fit.alpha_, tol=1e-7).fit(d.X, d.y)
    assert_allclose(again.coef_, fit.coef_, atol=1e-6)


@each_penalty
def test_the_coding_of_a_group_does_not_matter(penalty, data):
    mixing = np.kron(np.eye(4), np.random.default_rng(0).standard_normal((3, 3)))
    model = hd.GroupLasso(data.groups, penalty)
    expected = model.fit(data.X, data.y).predict(data.X)
    assert_allclose(
        model.fit(data.X @ mixing, data.y).predict(data.X @ mixing), expected, atol=1e-6
    )


def test_labels_may_be_interleaved_strings(data):
    order = np.random.default_rng(0).permutation(12)
    names = np.array(["d", "0", "b", "a"])
    fit = hd.GroupLasso(data.groups, alpha=0.5, tol=1e-7).fit(data.X, data.y)
    shuffled = hd.GroupLasso(names[data.groups[order]], alpha=0.5, tol=1e-7).fit(
        data.X[:, order], data.y
    )
    assert_allclose(shuffled.coef_, fit.coef_[order], atol=1e-6)
    assert 0 < len(fit.selected_groups_) < 4
    assert shuffled.selected_groups_ == sorted(names[fit.selected_groups_])


def test_overlapping_groups_match_a_convex_solver(data):
    frame = pd.DataFrame(data.X).add_prefix("x")
    sets = {"a": [0, 1, 2, 3], "b": [2, 3, 4, 5, 6], "c": [6, 7, 8], "d": [0, 8, 9, 10, 11]}
    groups = {label: frame.columns[columns] for label, columns in sets.items()}
    fit = hd.GroupLasso(groups, alpha=0.4).fit(frame, data.y)

    X, y = data.X - data.X.mean(axis=0), data.y - data.y.mean()
    parts = {label: X[:, columns] @ cvxpy.Variable(len(columns)) for label, columns in sets.items()}
    penalty = sum(np.sqrt(len(sets[g]) / 50) * cvxpy.norm(part) for g, part in parts.items())
    loss = cvxpy.sum_squares(y - sum(parts.values())) / 100
    cvxpy.Problem(cvxpy.Minimize(loss + 0.4 * penalty)).solve(cvxpy.CLARABEL)
    assert_allclose(X @ fit.coef_, sum(parts.values()).value, atol=1e-3)
    assert fit.selected_groups_ == [g for g, part in parts.items() if abs(part.value).max() > 1e-4]


def test_groups_count_by_rank():
    rng = np.random.default_rng(0)
    dummies = np.eye(4)[np.arange(20) % 4]
    X = np.column_stack([dummies, rng.standard_normal((20, 33)), np.zeros((20, 2))])
    y = dummies @ [3, 0, -2, 1] + rng.standard_normal(20)
    groups = np.repeat(["factor", "wide", "small", "zero"], [4, 30, 3, 2])
    path = hd.GroupLasso(groups, tol=1e-7).path(X, y)
    assert path[-1].coef[4:34].all()
    assert not path.coefs.toarray()[:, -2:].any()
    assert GroupProblem(X, y, groups).violations(path).max() < 2e-7


def test_weights_follow_sorted_labels_or_a_mapping(data):
    labels = np.array(["z", "b", "m", "a"])[data.groups]
    by_order = hd.GroupLasso(labels, alpha=50, penalty_weights=[1, 0, np.inf, 1e-3])
    by_label = hd.GroupLasso(labels, alpha=50, penalty_weights={"b": 0, "m": np.inf, "z": 1e-3})
    assert by_order.fit(data.X, data.y).selected_groups_ == ["b", "z"]
    assert_array_equal(by_label.fit(data.X, data.y).coef_, by_order.coef_)
    with pytest.raises(ValueError, match="one value per group"):
        hd.GroupLasso(labels, penalty_weights=[1, 2]).fit(data.X, data.y)


@pytest.mark.parametrize("options", [{"penalty_weights": np.zeros(4)}, {"alpha": 0}])
def test_no_penalty_gives_least_squares(options, data):
    fit = hd.GroupLasso(data.groups, **options).fit(data.X, data.y)
    expected = np.linalg.lstsq(np.column_stack([data.X, np.ones(50)]), data.y)[0]
    assert_allclose(fit.coef_, expected[:-1], atol=1e-8)
    assert fit.selected_groups_ == [0, 1, 2, 3]


@each_penalty
@pytest.mark.parametrize("size", [1, 5])
def test_no_penalty_interpolates_wide_data(penalty, size):
    d = simulation(3, 30, 100, group_size=size)
    fit = hd.GroupLasso(d.groups, penalty, alpha=0).fit(d.X, d.y)
    assert_allclose(fit.predict(d.X), d.y, atol=1e-8)


def test_a_zero_coefficient_does_not_hide_its_group():
    X = np.kron(np.eye(4), [[1.0], [-1.0]])
    fit = hd.GroupLasso([0, 0, 1, 1], alpha=0.1).fit(X, X[:, 0])
    assert fit.selected_groups_ == [0]
    assert fit.selection_.n_features.item() == 2


def test_max_features_ends_the_path(data):
    path = hd.GroupLasso(data.groups, max_features=7).path(data.X, data.y)
    assert path.coefs[[-1]].nnz == 6
    with pytest.raises(ValueError, match="max_features"):
        hd.GroupLasso(data.groups, alpha=1e-3, max_features=7).fit(data.X, data.y)


def test_the_grid_goes_on_when_the_noise_is_low():
    d = simulation(4, 100, 500, n_signals=2, snr=1e4, group_size=5)
    fit = hd.GroupLasso(d.groups).fit(d.X, d.y)
    assert fit.alpha_ < 1e-3 * fit.path_.alphas[0]
    assert_allclose(fit.coef_, d.coef, atol=1e-3)


@pytest.mark.parametrize("form", ["rows", "sparse"])
def test_newton_steps_need_no_gram_matrix_of_the_active_set(form, monkeypatch):
    monkeypatch.setattr(working_set.WorkingSet, "_best_form", lambda *_: form)
    monkeypatch.setattr(descent, "_WIDE", 0)
    monkeypatch.setattr(descent, "_MAX_GRAM", 0)
    seen, step = [], descent.take_steps
    monkeypatch.setattr(descent, "take_steps", lambda *a: seen.append(a[1].is_gram) or step(*a))
    d = simulation(0, 40, 120, n_signals=5, rho=0.999, group_size=2)
    path = hd.GroupLasso(d.groups, tol=1e-7).path(sparse.csc_array(d.X), d.y)
    assert False in seen
    assert GroupProblem(d.X, d.y, d.groups).violations(path).max() < 2e-7


def test_one_rise_of_gcv_does_not_end_the_grid():
    d = simulation(2, 80, 200, n_signals=16, snr=1000, rho=0)
    path = hd.GroupLasso().path(d.X, d.y)
    coefs = path.coefs.toarray()
    left = 79 - np.count_nonzero(coefs, axis=1)
    gcv = np.var(d.y - coefs @ d.X.T, axis=1) / left**2
    assert left[-1] <= 20 or gcv[-1] > gcv[path.alphas >= 2 * path.alphas[-1]][-1]


def test_a_tuned_fit_stops_early():
    d = simulation(5, 400, 300, n_signals=2, group_size=3)
    fit = hd.GroupLasso(d.groups).fit(d.X, d.y)
    assert not fit.path_.complete
    assert set(d.groups[d.coef != 0]) <= set(fit.selected_groups_)


@each_penalty
def test_pure_noise_selects_no_group(penalty):
    draws = [simulation(seed, 50, 60, n_signals=0, group_size=3) for seed in range(40)]
    fits = [hd.GroupLasso(d.groups, penalty).fit(d.X, d.y) for d in draws]
    assert sum(not fit.selected_groups_ for fit in fits) >= 36


def test_linselect_weighs_groups(data):
    fit = hd.GroupLasso(data.groups, refit=True, select="linselect").fit(data.X, data.y)
    row = fit.selection_.iloc[fit.selected_index_]
    count = len(fit.selected_groups_)
    dim = 3 * count + 1
    penalty = hd.linselect_penalty(
        dim, 50, np.log(comb(4, min(count, 2)) * (count + 1) * (dim + 1))
    )
    assert row.n_groups == count > 0
    assert_allclose(row.score, row.rss * (1 + penalty / (50 - dim)))


def test_groups_may_be_built_from_the_data():
    d = simulation(6, 60, 80)
    built = hd.GroupLasso("BGa", alpha=0.3).fit(d.X, d.y)
    given = hd.GroupLasso(hd.brg(d.X, d.y).labels, alpha=0.3).fit(d.X, d.y)
    assert built.support_.size
    assert_allclose(built.coef_, given.coef_, atol=1e-6)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"penalty": "ridge"}, "penalty must be"),
        ({"penalty": "mcp", "gamma": 1}, "gamma must exceed 1"),
        ({"penalty": "scad", "gamma": 2}, "gamma must exceed 2"),
        ({"l2": -1.0}, "l2"),
        ({"l2": np.nan}, "l2"),
        ({"tol": 0.0}, "tol"),
        ({"groups": [0, 1]}, "one label per column"),
        ({"groups": "BGa", "penalty_weights": [1]}, "groups that are given"),
    ],
)
def test_bad_options_are_named(options, message, data):
    with pytest.raises(ValueError, match=message):
        hd.GroupLasso(**options).fit(data.X, data.y)
