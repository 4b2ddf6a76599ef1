"""The elastic net."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import sparse
from sklearn import linear_model

import pyhdreg as hd
from pyhdreg.methods.estimator import all_candidates


def draw(n, p, seed=0):
    rng = np.random.default_rng(seed)
    X = (rng.standard_normal((n, p)) + rng.standard_normal((n, 1))) * rng.uniform(0.5, 2, p)
    return X, X[:, :2] @ [2, -1] + rng.standard_normal(n)


def assert_optimal(X, y, path, standardize, weights=1.0):
    spread, coefs = X.std(axis=0) if standardize else 1.0, path.coefs.toarray()
    residuals = y - coefs @ X.T - path.intercepts[:, None]
    pull = residuals @ X / spread / len(y) - path.levels["l2"][:, None] * coefs * spread * (
        weights > 0
    )
    bounds = path.alphas[:, None] * weights
    excess = np.abs(pull - bounds * np.sign(coefs)) - bounds * (coefs == 0)
    assert excess.max() < 1e-8 * path.alphas[0]


@settings(max_examples=25, deadline=None, derandomize=True)
@given(st.integers(5, 60), st.sampled_from([2, 20, 150, 900]), st.booleans())
def test_every_candidate_is_optimal(n, p, standardize):
    X, y = draw(n, p, n)
    assert_optimal(X, y, hd.ElasticNet(standardize=standardize).path(X, y), standardize)


@settings(max_examples=80, deadline=None, derandomize=True)
@given(
    st.sampled_from([(8, 300), (40, 200), (90, 2000), (150, 500)]),
    st.sampled_from([1e-5, 2e-3, 0.1, 30]),
    st.sampled_from([2, 8, 50]),
    st.booleans(),
    st.sampled_from([np.asarray, sparse.csc_array]),
)
def test_a_grid_is_optimal_with_more_active_columns_than_rows(shape, l2, m, standardize, store):
    X, y = draw(*shape, m)
    weights = np.random.default_rng(m).choice([0.5, 1, 2], shape[1])
    X[:, 7], weights[0] = X[:, 6], 0
    net = hd.ElasticNet(l2=l2, standardize=standardize, penalty_weights=weights)
    path = net.path(store(X), y, np.append(np.geomspace(3, 1e-4, m), 0))
    assert_optimal(X, y, path, standardize, weights)
    assert path.coefs[[-1]].nnz > 2 * shape[0]


@pytest.mark.parametrize(("alpha", "l2"), [(0.3, 0), (0.3, 0.1), (0.01, 2), (50, 2)])
def test_the_noise_level_of_one_fit_counts_its_degrees_of_freedom(alpha, l2):
    X, y = draw(30, 200)
    fit = hd.ElasticNet(alpha, l2).fit(X, y)
    used = ((X - X.mean(axis=0)) / X.std(axis=0))[:, fit.support_]
    squares = np.linalg.svd(used, compute_uv=False) ** 2
    df = 1 + (squares / (squares + 30 * l2)).sum()
    assert_allclose(fit.sigma_**2, ((y - fit.predict(X)) ** 2).sum() / (30 - df))
    if not l2:
        assert_allclose(hd.Lasso(alpha).fit(X, y).sigma_, fit.sigma_)


@pytest.mark.parametrize("p", [12, 60])
def test_one_huge_unscaled_column_does_not_hide_the_ridge_from_the_noise_level(p):
    X, y = draw(30, p)
    X[:, 0] *= 1e6
    fit = hd.ElasticNet(0.01, 2, standardize=False).fit(X, y)
    squares = np.linalg.svd((X - X.mean(axis=0))[:, fit.support_], compute_uv=False) ** 2
    df = 1 + (squares / (squares + 30 * 2)).sum()
    assert_allclose(fit.sigma_**2, ((y - fit.predict(X)) ** 2).sum() / (30 - df), rtol=1e-6)


def test_fits_that_are_too_large_to_compare_are_refused():
    X, y = draw(20, 12000)
    with pytest.raises(ValueError, match="no more than 10000"):
        hd.ElasticNet([1, 1e-4], 3).fit(X, y)
    assert hd.ElasticNet([1, 1e-4], 3, select="cv").fit(X, y).sigma_ > 0


def test_a_ridge_term_lifts_the_limit_on_active_columns():
    X, y = draw(20, 8000)
    path = hd.ElasticNet(l2=3).path(X, y, [1, 1e-3])
    assert_optimal(X, y, path, True)
    assert path.coefs[[-1]].nnz > 6000


@pytest.mark.parametrize(("n", "p"), [(40, 10), (20, 60)])
def test_fixed_levels_give_scikit_learns_fit(n, p):
    X, y = draw(n, p)
    theirs = linear_model.ElasticNet(0.2, l1_ratio=0.1, tol=1e-14, max_iter=10**6).fit(X, y)
    ours = hd.ElasticNet(0.02, 0.18, standardize=False).fit(X, y)
    assert_allclose(ours.coef_, theirs.coef_, atol=1e-8)
    assert ours.support_.size > min(n, p - 3)


def test_df_and_leverages_are_derivatives():
    X, y = draw(20, 40)
    net, weights = hd.ElasticNet([0.3, 0.05], [0, 0.5], unpenalized=[5]), np.linspace(1, 2, 20)
    fits, step = all_candidates(net, X, y, None, weights), 1e-6
    base = fits.predict(fits.problem.data.features)
    slopes = np.empty_like(base)
    for i, unit in enumerate(np.eye(20)):
        moved = net.path(X, y + step * unit, sample_weight=weights)
        slopes[:, i] = (moved.coefs @ X[i] + moved.intercepts - base[:, i]) / step
    assert_allclose(fits.leverages(np.arange(4)), slopes, atol=1e-6)
    assert_allclose(fits.df, slopes.sum(axis=1), atol=1e-5)


def test_cross_validation_scores_each_pair_of_levels():
    X, y = draw(30, 12)
    folds = np.arange(30) % 3
    table = hd.ElasticNet(select=hd.CrossValidation(folds)).fit(X, y).selection_
    for row in table.iloc[::7].itertuples():
        fixed, error = hd.ElasticNet(row.alpha, row.l2), 0.0
        for test in np.equal.outer(range(3), folds):
            error += ((fixed.fit(X[~test], y[~test]).predict(X[test]) - y[test]) ** 2).sum()
        assert row.score == pytest.approx(error / 30)


def test_the_ridge_term_is_chosen_when_many_noisy_copies_share_a_signal():
    rng = np.random.default_rng(0)
    factor = rng.standard_normal((60, 1))
    X = factor + rng.standard_normal((60, 150))
    assert hd.ElasticNet(select="cv").fit(X, factor[:, 0] + 0.1 * rng.standard_normal(60)).l2_ > 0


def test_a_cap_drops_the_paths_that_it_stops_too_soon():
    X, y = draw(40, 10)
    size = hd.Lasso(0.1).fit(X, y).support_.size
    assert hd.ElasticNet(0.1, [0, 100], max_features=size).fit(X, y).l2_ == 0
    with pytest.raises(ValueError, match="max_features"):
        hd.ElasticNet(0.1, max_features=1).fit(X, y)


def test_a_level_that_several_paths_share_is_ambiguous():
    X, y = draw(40, 10)
    with pytest.raises(ValueError, match="Several candidates"):
        hd.ElasticNet().path(X, y, [0.1]).at(0.1)
    between = hd.ElasticNet(l2=0.2).path(X, y).at(0.1)
    assert_allclose(between.coef, hd.ElasticNet(0.1, 0.2).fit(X, y).coef_, atol=1e-12)
