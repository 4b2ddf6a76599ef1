"""Reduced rank against alternating least squares, and its choice of rank."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose

import pyhdreg as hd


def draw(n, p, responses, rank, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.standard_normal((n, p)) * rng.uniform(0.5, 2, p) + 3
    # Orthogonal loadings, so that no factor is too weak to be worth fitting.
    loadings = np.linalg.qr(rng.standard_normal((responses, rank))).Q.T
    B = np.sqrt(responses) * rng.standard_normal((p, rank)) @ loadings
    return X, X @ B + 5 + rng.standard_normal((n, responses))


def alternate(X, Y, rank):
    """Minimise ‖Y − XAC‖ over A and C in turn, with A of least norm."""
    inverse, C = np.linalg.pinv(X), np.eye(rank, Y.shape[1])
    for _ in range(300):
        A = inverse @ Y @ np.linalg.pinv(C)
        C = np.linalg.lstsq(X @ A, Y)[0]
    return (A @ C).T


@pytest.mark.parametrize(("n", "p", "responses"), [(40, 8, 6), (15, 30, 6), (40, 4, 50)])
@pytest.mark.parametrize("rank", [1, 3])
def test_fit_is_that_of_alternating_least_squares(n, p, responses, rank):
    X, Y = draw(n, p, responses, 3)
    fit = hd.ReducedRank(rank).fit(X, Y)
    spread = X.std(axis=0)
    expected = alternate((X - X.mean(axis=0)) / spread, Y - Y.mean(axis=0), rank) / spread
    assert_allclose(fit.coef_, expected, atol=1e-8)
    assert_allclose(fit.predict(X).mean(axis=0), Y.mean(axis=0))
    assert_allclose(fit.selection_["rss"], ((Y - fit.predict(X)) ** 2).sum())
    assert_allclose(fit.loadings_ @ fit.loadings_.T, np.eye(rank), atol=1e-12)


def test_weights_and_unpenalised_columns():
    X, Y = draw(40, 8, 5, 2)
    counts = 1 + np.arange(40) % 3
    fit = hd.ReducedRank(2, unpenalized=[0]).fit(X, Y, counts)
    X, Y = np.repeat(X, counts, axis=0), np.repeat(Y, counts, axis=0)
    free = np.c_[np.ones(len(X)), X[:, 0]]
    left = np.eye(len(X)) - free @ np.linalg.pinv(free)
    assert_allclose(fit.coef_[:, 1:], alternate(left @ X[:, 1:], left @ Y, 2), atol=1e-8)
    assert_allclose(free.T @ (Y - fit.predict(X)), 0, atol=1e-8)


def test_cross_validation_is_that_of_separate_fits():
    (X, Y), folds = draw(30, 6, 4, 2), np.arange(30) % 3
    fit = hd.ReducedRank(select=hd.CrossValidation(folds), unpenalized=[1]).fit(X, Y)
    for rank, score in enumerate(fit.selection_["score"]):
        method, errors = hd.ReducedRank(rank, unpenalized=[1]), []
        for test in folds == np.arange(3)[:, None]:
            errors.append(method.fit(X[~test], Y[~test]).predict(X[test]) - Y[test])
        assert_allclose(score, np.mean(np.square(errors)))
        assert_allclose(fit.path_.coefs[rank], method.fit(X, Y).coef_, atol=1e-10)
        assert_allclose(fit.path_.intercepts[rank], method.intercept_)


@pytest.mark.parametrize(
    ("n", "p", "responses", "rank"),
    [(100, 25, 25, 0), (100, 25, 25, 3), (60, 100, 10, 0), (60, 100, 10, 5), (50, 30, 2, 2)],
)
def test_rank_is_found_without_the_variance(n, p, responses, rank):
    fits = [hd.ReducedRank().fit(*draw(n, p, responses, rank, seed)) for seed in range(40)]
    assert np.mean([fit.rank_ == rank for fit in fits]) >= 0.9
    assert_allclose(np.median([fit.sigma_ for fit in fits]), 1, rtol=0.05)


def test_wide_design_can_have_the_full_rank():
    rng = np.random.default_rng(0)
    X = rng.standard_normal((160, 100)).cumsum(axis=1)
    Y = X @ rng.standard_normal((100, 2)) + rng.standard_normal((160, 2))
    assert hd.ReducedRank().fit(X[:60], Y[:60]).score(X[60:], Y[60:]) > 0.9


def test_no_noise_gives_the_exact_rank():
    X, _ = draw(30, 8, 6, 2)
    Y = X[:, :2] @ np.random.default_rng(1).standard_normal((2, 6))
    fit = hd.ReducedRank().fit(X, Y)
    assert (fit.rank_, fit.sigma_) == (2, 0)


def test_path_holds_factors_rather_than_a_matrix_per_rank():
    fit = hd.ReducedRank().fit(*draw(120, 100, 100, 3))
    assert len(pickle.dumps(fit)) < 10 * fit.coef_.nbytes


def test_a_weak_signal_on_correlated_columns_gets_a_ridge():
    for seed in range(9):
        rng = np.random.default_rng(seed)
        latent = rng.standard_normal((260, 3))
        X = latent @ rng.standard_normal((3, 28)) + 0.1 * rng.standard_normal((260, 28))
        mean = np.outer(0.7 * latent[:, 0], [1, -1, 1, 1])
        fit = hd.ReducedRank().fit(X[:60], mean[:60] + rng.standard_normal((60, 4)))
        assert np.mean((fit.predict(X[60:]) - mean[60:]) ** 2) < 0.3 * mean.var()
