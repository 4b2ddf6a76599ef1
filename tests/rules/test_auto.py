"""The default rule keeps LinSelect's choice where that is right, and rescues it elsewhere."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import pyhdreg as hd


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


def test_linselect_decides_on_a_sparse_signal():
    for study in studies(2):
        fit = hd.Lasso().fit(study.X, study.y)
        assert fit.summary().facts["chosen by"] == "LinSelect"
        assert_array_equal(fit.coef_, hd.Lasso(select="linselect").fit(study.X, study.y).coef_)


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


def test_both_guards_share_one_cross_validation(monkeypatch):
    rng = np.random.default_rng(0)
    X, y = rng.standard_normal((100, 50)), rng.standard_normal(100)
    X[0, 7], y[0] = 30, 8
    runs, choose = [], hd.CrossValidation.choose
    monkeypatch.setattr(hd.CrossValidation, "choose", lambda *a: runs.append(a) or choose(*a))
    fit = hd.Lasso(refit=True).fit(X, y)
    assert "cv" in fit.selection_
    assert "outlier" in fit.summary().facts["chosen by"]
    assert len(runs) == 1
