"""AutoRegressor returns the sparse model where it is right, or a blend, and knows its error."""

import pickle
import tracemalloc

import cvxpy
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.model_selection import TimeSeriesSplit

import pyhdreg as hd
from pyhdreg.design.storage import BLOCK
from pyhdreg.methods.ensemble import blend, panel


def draw(seed, n, p, n_signals, size=1.0):
    """Independent columns and unit noise, so that a fit's risk is its squared distance."""
    rng = np.random.default_rng(seed)
    X, coef = rng.standard_normal((n, p)), np.zeros(p)
    coef[:n_signals] = size * rng.standard_normal(n_signals)
    return X, X @ coef + rng.standard_normal(n), coef


def risk(fit, coef):
    return ((fit.coef_ - coef) ** 2).sum() + fit.intercept_**2


def mean_risks(estimators, draws):
    return np.mean([[risk(each.fit(X, y), coef) for each in estimators] for X, y, coef in draws], 0)


@pytest.mark.parametrize("n_signals", [3, 10, 25])
def test_clear_sparse_model_is_returned_alone(n_signals):
    study = hd.datasets.make_grouping_study(n_signals=n_signals, snr=10)
    fit = hd.AutoRegressor().fit(study.X, study.y)
    assert fit.model_ == "LeaderPursuit"
    assert fit.weights_["LeaderPursuit"] == sum(fit.weights_.values()) == 1
    assert_array_equal(fit.support_, np.arange(n_signals))


def test_dense_truth_is_fitted_about_as_well_as_by_ridge():
    draws = [draw(seed, 100, 200, 200, 0.15) for seed in range(5)]
    ours, ridge = mean_risks([hd.AutoRegressor(), hd.Ridge()], draws)
    assert ours < 1.1 * ridge


def test_truth_between_sparse_and_dense_beats_both_ends():
    draws = [draw(seed, 150, 400, 200, 0.08) for seed in range(5)]
    for X, y, coef in draws:
        coef[:8] += 1
        y += X[:, :8].sum(axis=1)
    ours, *ends = mean_risks([hd.AutoRegressor(), hd.Lasso(select="cv"), hd.Ridge()], draws)
    assert ours < 0.9 * min(ends)


def test_signals_are_found_past_the_breakdown_of_the_lasso():
    studies = [hd.datasets.make_grouping_study(n_signals=38, random_state=s) for s in range(3)]
    draws = [(study.X, study.y, study.coef) for study in studies]
    ours, lasso = mean_risks([hd.AutoRegressor(), hd.Lasso()], draws)
    assert ours < 0.3 * lasso


def test_blend_is_the_mean_that_it_reports():
    X, y, _ = draw(0, 100, 200, 200, 0.15)
    fit = hd.AutoRegressor().fit(X, y)
    names = fit.path_.levels["model"][:-1]
    weights = [fit.weights_[name] for name in names]
    assert fit.model_ == "blend"
    assert_allclose(weights @ fit.path_.coefs[:-1], fit.coef_, atol=1e-12)
    assert_allclose(fit.summary().tables["Weights"]["weight"], [*weights, 1])
    assert fit.summary().facts["RMSE on new rows (units of y)"] == np.sqrt(fit.error_)


def test_summary_ranks_the_columns_of_a_dense_fit():
    X, y, _ = draw(0, 150, 100, 100, 0.2)
    y += 3 * X[:, 70] - 2 * X[:, 7]
    X[:, 70] *= 1e3
    fit = hd.AutoRegressor().fit(X, y)
    assert fit.coef_.all()
    assert fit.summary().to_frame().index[1:3].tolist() == ["x70", "x7"]


def test_strong_signals_on_few_rows_are_not_taken_for_outliers():
    rng = np.random.default_rng(0)
    X = rng.binomial(1, 0.015, (300, 600)).astype(float)
    fit = hd.AutoRegressor().fit(X, X[:, :2] @ [15, -8] + rng.standard_normal(300))
    assert_allclose(fit.coef_[:2], [15, -8], atol=1.5)


def test_huge_signals_in_nearly_every_dimension_give_least_squares():
    draws = [draw(seed, 100, 90, 90, 100) for seed in range(4)]
    ours, plain = mean_risks([hd.AutoRegressor(), hd.Ridge(0.0)], draws)
    assert ours < 1.2 * plain


def test_outliers_in_y_cost_little():
    clean = [draw(seed, 150, 60, 60, 0.3) for seed in range(4)]
    spoilt = [(X, y + np.r_[30, -30, np.zeros(148)], coef) for X, y, coef in clean]
    estimators = [hd.AutoRegressor()]
    assert mean_risks(estimators, spoilt) < 1.3 * mean_risks(estimators, clean)


@pytest.mark.parametrize("shape", [(100, 300, 5, 1), (100, 300, 300, 0.1), (150, 60, 30, 0.3)])
def test_error_is_that_of_new_rows(shape):
    draws = [draw(seed, *shape) for seed in range(8)]
    fits = [(hd.AutoRegressor().fit(X, y), coef) for X, y, coef in draws]
    ratios = [fit.error_ / (1 + risk(fit, coef)) for fit, coef in fits]
    assert 0.9 < np.mean(ratios) < 1.3


def test_repeated_scans_mislead_neither_the_fit_nor_its_error():
    found = []
    for seed in range(5):
        X, y, coef = draw(seed, 50, 150, 5, 0.7)
        scans = X.repeat(3, axis=0) + 0.01 * np.random.default_rng(9).standard_normal((150, 150))
        fit = hd.AutoRegressor().fit(scans, y.repeat(3), clusters=np.arange(150) // 3)
        found.append([risk(fit, coef), risk(hd.AutoRegressor().fit(X, y), coef), fit.error_])
    repeated, distinct, error = np.mean(found, axis=0)
    assert repeated < 1.3 * distinct
    assert 0.9 < error / (1 + repeated) < 1.6


def test_a_splitter_shows_the_error_of_forecasts():
    rng = np.random.default_rng(0)
    walks = rng.standard_normal((200, 31)).cumsum(axis=0)
    X, y = walks[:, 1:], walks[:, 0]  # unrelated, but each row is close to its neighbours
    shuffled, in_order = (hd.AutoRegressor(cv=cv).fit(X, y) for cv in (None, TimeSeriesSplit()))
    errors = [
        (hd.AutoRegressor().fit(X[train], y[train]).predict(X[test]) - y[test]) ** 2
        for train, test in TimeSeriesSplit().split(X)
    ]
    assert shuffled.error_ < 0.2 * np.mean(errors)
    assert 0.7 < in_order.error_ / np.mean(errors) < 2


def test_sparse_x_gives_the_dense_blend():
    rng = np.random.default_rng(0)
    X = sparse.random_array((120, 600), density=0.03, rng=rng, format="csr")
    y = X @ rng.standard_normal(600) + rng.standard_normal(120)
    weights, make = rng.uniform(1, 2, 120), lambda: hd.AutoRegressor(unpenalized=[3])
    found, expected = make().fit(X, y, weights), make().fit(X.toarray(), y, weights)
    assert found.model_ == "blend"
    assert_allclose(found.coef_, expected.coef_, atol=1e-8)
    assert_allclose(found.predict_interval(X), expected.predict_interval(X.toarray()), atol=1e-7)


@pytest.mark.parametrize("shape", [(300, 30_000), (45_000, 200)])
def test_memory_is_one_copy_of_x(shape):
    X, y, _ = draw(0, *shape, 5)
    hd.AutoRegressor().fit(X[:200, :200], y[:200])
    tracemalloc.start()
    fit = hd.AutoRegressor().fit(X, y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < X.nbytes + 3 * 8 * BLOCK < 2 * X.nbytes
    assert len(pickle.dumps(fit)) < X.nbytes / 2


def test_past_the_limit_the_summary_says_what_is_left_out(monkeypatch):
    monkeypatch.setattr(panel, "MAX_WORK", 1e5)
    X, y, coef = draw(0, 200, 100, 60, 0.3)
    fit = hd.AutoRegressor().fit(X, y)
    assert fit.weights_["Lasso"] + fit.weights_["LeaderPursuit"] == pytest.approx(1)
    assert "ridge" in fit.summary().facts["left out"]
    assert 0.7 < fit.error_ / (1 + risk(fit, coef)) < 1.3


@pytest.mark.parametrize("seed", range(3))
def test_weights_solve_their_programme(seed):
    rng = np.random.default_rng(seed)
    residuals = rng.standard_normal(200) * [[1], [1.1], [2]] + 0.3 * rng.standard_normal((3, 200))
    squares = (residuals**2).mean(axis=0)
    kurtosis = (squares**2).mean() / squares.mean() ** 2
    pull = blend._PULL * kurtosis / 3 * (residuals**2).mean(axis=1).min()
    weights = cvxpy.Variable(3, nonneg=True)
    objective = cvxpy.sum_squares(weights @ residuals) + pull * cvxpy.sum_squares(weights)
    cvxpy.Problem(cvxpy.Minimize(objective), [cvxpy.sum(weights) == 1]).solve(cvxpy.CLARABEL)
    assert_allclose(blend.stack(residuals), weights.value, atol=1e-6)


def test_ridge_does_not_interpolate_when_p_is_n():
    example = next(e for e in hd.datasets.lasso_examples() if (e.n, e.p, e.snr) == (100, 100, 20))
    for run in range(30):
        X, y, _, sigma = example.draw(run)
        error = hd.Ridge().fit(X, y).coef_ - example.coef
        assert error @ example.covariance @ error < 15 * sigma**2


def test_one_row_far_out_does_not_hide_a_sparse_signal():
    """It sets every column's scale, so that ridge, from which the priors start, sees nothing."""
    for seed in range(20):
        X, coef = np.random.default_rng(seed).standard_normal((80, 200)), np.zeros(200)
        coef[:5], X[0] = [2, 1.5, 1, 1, 0.7], 10 * X[0]
        y = X @ coef + np.random.default_rng([seed, 1]).standard_normal(80)
        assert risk(hd.AutoRegressor().fit(X, y), coef) < coef @ coef / 4
