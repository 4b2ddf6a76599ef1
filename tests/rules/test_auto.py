"""The default rule keeps LinSelect's choice where that is right, and rescues it elsewhere."""

import numpy as np
import pytest
from scipy.signal import lfilter
from sklearn.preprocessing import SplineTransformer

import pyhdreg as hd
from pyhdreg.methods.estimator import all_candidates


def studies(n_signals, **options):
    return [
        hd.datasets.make_grouping_study(
            n_signals=n_signals, n_test=300, random_state=seed, **options
        )
        for seed in range(5)
    ]


def risk(estimator, draws):
    errors = [estimator.fit(d.X, d.y).predict(d.X_test) - d.X_test @ d.coef for d in draws]
    return np.mean(np.square(errors))


def test_a_sparse_signal_gets_no_more_columns_than_from_linselect_or_folds():
    draws = studies(2)
    sizes = [
        np.median([hd.Lasso(select=rule).fit(d.X, d.y).support_.size for d in draws])
        for rule in ("auto", "linselect", "cv")
    ]
    assert sizes[0] == min(sizes)
    assert risk(hd.Lasso(), draws) < 1.25 * risk(hd.Lasso(select="linselect"), draws)


def test_dense_signal_is_fitted_about_as_well_as_by_cross_validation():
    draws = studies(40)
    found = risk(hd.Lasso(), draws)
    assert found < 0.6 * risk(hd.Lasso(select="linselect"), draws)
    assert found < 1.25 * risk(hd.Lasso(select=hd.CrossValidation(5)), draws)


@pytest.mark.parametrize("estimator", [hd.MCP(), hd.SCAD(), hd.Lasso(refit=True)], ids=repr)
def test_fits_that_jump_are_not_followed_into_overfitting(estimator):
    draws = studies(5, n=100, p=300)
    assert risk(estimator, draws) < risk(hd.Lasso(), draws)


def test_outliers_that_meet_on_one_row_are_not_taken_for_signal():
    rng = np.random.default_rng(0)
    X, y = rng.standard_normal((100, 50)), rng.standard_normal(100)
    X[0, 7], y[0] = 60, 40
    assert 7 in hd.Lasso(select="linselect").fit(X, y).support_
    assert abs(hd.Lasso().fit(X, y).coef_[7]) < 0.3


def overruled_sigmas(n, p, n_signals, size, draws):
    """Return `sigma_`, whose true value is 1, for the draws on which LinSelect is overruled."""
    rng, sigmas = np.random.default_rng(0), []
    for _ in range(draws):
        X = rng.standard_normal((n, p))
        fit = hd.Lasso().fit(X, size * X[:, :n_signals].sum(axis=1) + rng.standard_normal(n))
        if fit.summary().facts["chosen by"] != "LinSelect":
            sigmas.append(fit.sigma_)
    assert len(sigmas) >= 5
    return np.array(sigmas)


def test_a_rival_that_fits_some_noise_does_not_understate_sigma():
    assert np.median(overruled_sigmas(120, 400, 5, 2.0, 150)) == pytest.approx(1, abs=0.12)


def test_signal_that_linselect_misses_does_not_inflate_sigma():
    assert np.median(overruled_sigmas(400, 300, 150, 0.2, 6)) == pytest.approx(1, abs=0.12)


def dense(seed, n, p, size):
    rng = np.random.default_rng(seed)
    X, coef = rng.standard_normal((n, p)), size * rng.standard_normal(p)
    return X, coef, X @ coef + rng.standard_normal(n)


SELECTORS = [hd.Lasso, hd.AdaptiveLasso, hd.MCP, hd.SCAD, hd.LeaderPursuit, hd.ElasticNet]


@pytest.mark.parametrize(
    ("method", "shape"),
    [(method, (60, 50, 100)) for method in [*SELECTORS, hd.SpikeSlab, hd.ExponentialWeights]]
    + [(method, (15, 10, 6)) for method in [*SELECTORS, hd.BestSubset]],
)
def test_the_full_model_is_reached_where_it_is_right(method, shape):
    ratios = []
    for seed in range(3 if shape[0] > 20 else 15):
        X, coef, y = dense(seed, *shape)
        plain = np.linalg.lstsq(np.c_[X, np.ones(len(y))], y)[0][:-1]
        ratios.append(np.sum((method().fit(X, y).coef_ - coef) ** 2) / np.sum((plain - coef) ** 2))
    assert np.median(ratios) < 2


@pytest.mark.parametrize("estimator", [hd.MCP(), hd.GroupLasso(np.arange(200) // 2)], ids=repr)
def test_a_grid_goes_on_to_nearly_collinear_columns(estimator):
    for seed in range(3):
        rng = np.random.default_rng(seed)
        X = rng.standard_normal((300, 3)) @ rng.standard_normal((3, 200))
        X += 0.1 * rng.standard_normal(X.shape)
        mean = 50 * X[:, :10].sum(axis=1)
        fit = estimator.fit(X[:100], mean[:100] + rng.standard_normal(100))
        assert np.mean((fit.predict(X[100:]) - mean[100:]) ** 2) < 10


def test_stopping_the_path_early_changes_no_choice():
    for seed in range(40):
        study = hd.datasets.make_grouping_study(150, 600, n_signals=1 + seed, random_state=seed)
        whole = hd.Lasso().path(study.X, study.y).select("auto", study.X, study.y)
        assert hd.Lasso().fit(study.X, study.y).alpha_ == pytest.approx(whole.alpha_)


def test_one_heavy_row_does_not_decide_a_cross_validation():
    X, _, y = dense(0, 60, 10, 1)
    fits = all_candidates(hd.Lasso(), X, y, [1e9], np.append(1e6, np.ones(59)))
    by_row = fits.held_out(np.arange(30, 60), np.arange(30), by_row=True)[0]
    weights = by_row / (y[:30] - y[30:].mean()) ** 2
    assert weights[0] / weights[1:] == pytest.approx(10)


@pytest.mark.parametrize(
    "estimator", [hd.Lasso(select="linselect"), hd.SquareRootLasso()], ids=repr
)
def test_the_summary_says_when_the_data_are_beyond_the_theory(estimator):
    def caveat(X, y, **options):
        return estimator.fit(X, y, **options).summary().facts.get("beyond its theory", "")

    X, _, y = dense(0, 100, 80, 1)
    sparse = 3 * X[:, 0] + np.random.default_rng(1).standard_normal(100)
    assert not caveat(X, sparse)
    assert "all columns fits far better" in caveat(X, y)
    assert "not independent" in caveat(X, sparse, clusters=np.arange(100) // 2)
    assert "Gaussian" in caveat(X, sparse + 15 * (np.arange(100) == 0))


def test_a_plateau_does_not_hide_a_dense_truth():
    """GCV can be flat over the first half of the path, and then fall by a factor of 10,000."""
    for seed in range(60):
        X, coef, y = dense(seed, 100, 90, 100)
        assert np.sum((hd.Lasso().fit(X, y).coef_ - coef) ** 2) < 100


def test_spline_bases_of_skewed_columns_do_not_extrapolate_wildly():
    errors = []
    for seed in range(20):
        rng = np.random.default_rng(seed)
        raw = np.exp(1.5 * rng.standard_normal((400, 8)))
        y = np.log(raw[:, :4]).sum(axis=1) + rng.standard_normal(400)
        X = SplineTransformer(n_knots=3, include_bias=False).fit_transform(raw)
        fits = [hd.GroupLasso(np.arange(32) // 4, select=rule) for rule in ("auto", "linselect")]
        errors.append([np.var(f.fit(X[:150], y[:150]).predict(X[150:]) - y[150:]) for f in fits])
    ours, unchecked = np.median(errors, axis=0)
    assert ours < unchecked / 2


def test_weights_that_are_not_precisions_bring_in_no_more_useless_columns():
    sizes = []
    for seed in range(100):
        rng = np.random.default_rng(seed)
        X, weights = rng.standard_normal((150, 20)), rng.exponential(size=150) ** 1.5
        y = 3 * X[:, 0] + rng.standard_normal(150)
        fits = [hd.Lasso(refit=True, select=rule) for rule in ("auto", "linselect")]
        sizes.append([fit.fit(X, y, weights).support_.size - 1 for fit in fits])
    ours, unchecked = np.mean(sizes, axis=0)
    assert ours < unchecked / 2


@pytest.mark.parametrize("shape", [(60, 30), (50, 80)])
def test_signal_that_the_leaders_miss_does_not_inflate_sigma(shape):
    sigmas = []
    for seed in range(9):
        rng = np.random.default_rng(seed)
        X = rng.standard_normal(shape)
        X[:, :2] += 5 * rng.standard_normal((shape[0], 1))
        X[:, 2] += 0.5 * X[:, 0]
        y = 10 * X[:, 2] - 5 * X[:, 0] + 20 * X[:, 3] + rng.standard_normal(shape[0])
        sigmas.append(hd.LOL(max_leaders=2).fit(X, y).sigma_)
    assert np.median(sigmas) == pytest.approx(1, abs=0.25)


def test_the_end_of_linselects_range_does_not_stop_a_fit_that_jumps():
    ratios = []
    for seed in range(7):
        rng = np.random.default_rng(seed)
        X = lfilter([1], [1, -0.9], rng.standard_normal((380, 200)))
        mean = X @ rng.standard_normal(200)
        y = mean[:80] + rng.standard_normal(80)
        fits = [hd.AdaptiveLasso(select=rule).fit(X[:80], y) for rule in ("auto", "cv")]
        ratios.append(np.divide(*(np.var(fit.predict(X[80:]) - mean[80:]) for fit in fits)))
    assert np.median(ratios) < 1.3


@pytest.mark.parametrize("where", [np.s_[0, 1], np.s_[0, :]], ids=["cell", "row"])
def test_one_slip_in_x_does_not_empty_the_model(where):
    """Held out, such a row is predicted so badly that folds would keep no column."""
    for seed in range(10):
        rng = np.random.default_rng(seed)
        X = rng.standard_normal((100, 20))
        y = X[:, :4] @ [2, 2, 2, 2] + rng.standard_normal(100)
        X[where] *= 30
        assert {0, 2, 3} <= set(hd.Lasso().fit(X, y).support_)


def test_columns_that_vary_only_in_their_last_digits_do_not_break_the_full_model():
    for seed in range(10):
        X, _, y = dense(seed, 120, 10, 1)
        dust = 1 / 6 + 1e-15 * np.random.default_rng(seed).standard_normal((120, 1))
        fit = hd.Lasso().fit(np.c_[X, dust, dust, 1 - dust], y)
        assert fit.sigma_ == pytest.approx(1, abs=0.3)


def test_folds_too_small_to_find_many_strong_signals_do_not_overrule_a_close_fit():
    for seed in range(10):
        rng = np.random.default_rng(seed)
        X = rng.standard_normal((80, 200))
        y = X[:, :20] @ rng.normal(0, 8, 20) + rng.standard_normal(80)
        alone = hd.MCP(select="linselect").fit(X, y)
        if alone.score(X, y) > 0.99:
            assert hd.MCP().fit(X, y).alpha_ == alone.alpha_
