"""Both averages, exact and sampled, against a plain sum over all supports."""

from itertools import combinations
from math import comb

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.linalg import null_space
from sklearn.exceptions import ConvergenceWarning

import pyhdreg as hd
from pyhdreg.design import gram_rows
from pyhdreg.methods.subsets.averaging import Pilot
from r_reference.fixtures import simulation

SIGMA, TAU, G = 0.8, 3.0, 25.0
METHODS = {
    "weights": lambda **options: hd.ExponentialWeights(TAU, sigma=SIGMA, **options),
    "slab": lambda **options: hd.SpikeSlab(G, **options),
}


def screening(block, y, p):
    k, coef = block.shape[1], np.linalg.lstsq(block, y)[0]
    risk = ((y - block @ coef) ** 2).sum() + 2 * SIGMA**2 * k
    return np.log((k / (2 * np.e * p)) ** k) - risk / (TAU * SIGMA**2), coef, SIGMA**2


def posterior(block, y, p):
    """Use the marginal law of y, which is Gaussian given σ, rather than the closed form."""
    prior = G * np.linalg.inv(block.T @ block)
    covariance = np.eye(y.size) + block @ prior @ block.T
    whitened = np.linalg.solve(covariance, y)
    log_density = -np.linalg.slogdet(covariance)[1] / 2 - y.size / 2 * np.log(y @ whitened)
    log_prior = -np.log(comb(p, block.shape[1]))
    return log_density + log_prior, prior @ block.T @ whitened, y @ whitened / (y.size - 2)


def plain_average(name, X, y, cap):
    """Return the coefficients, the inclusions and σ."""
    p, contrasts = X.shape[1], null_space(np.ones((1, len(y)))).T
    X, y, rows = contrasts @ X, contrasts @ y, []
    for subset in (list(s) for k in range(cap + 1) for s in combinations(range(p), k)):
        if not subset or np.linalg.matrix_rank(X[:, subset]) == len(subset):
            weight, values, variance = (screening if name == "weights" else posterior)(
                X[:, subset], y, p
            )
            coef, inside = np.zeros((2, p))
            coef[subset], inside[subset] = values, 1
            rows.append([weight, variance, *coef, *inside])
    rows = np.array(rows)
    means = np.average(rows[:, 1:], axis=0, weights=np.exp(rows[:, 0] - rows[:, 0].max()))
    return means[1 : p + 1], means[p + 1 :], np.sqrt(means[0])


@pytest.mark.parametrize("name", METHODS)
@pytest.mark.parametrize(
    ("n", "p", "cap", "dependent"),
    [(30, 12, None, False), (10, 10, None, False), (30, 8, None, True), (30, 8, 2, False)],
)
def test_exact_sum_and_sampler(name, n, p, cap, dependent):
    rng = np.random.default_rng(0)
    X = rng.standard_normal((n, p)) + rng.standard_normal((n, 1))
    if dependent:
        X[:, 3], X[:, 4] = X[:, 0], X[:, 1] - X[:, 2]
    y = X[:, :3] @ [1, -0.6, 0.4] + SIGMA * rng.standard_normal(n)
    coef, inclusion, sigma = plain_average(name, X, y, cap or min(p, n // 2))

    exact = METHODS[name](max_features=cap).fit(X, y)
    assert_allclose(exact.coef_, coef, atol=1e-10)
    assert_allclose(exact.inclusion_, inclusion, atol=1e-10)
    assert_allclose(exact.sigma_, sigma)
    assert (exact.n_steps_, exact.rhat_, exact.inclusion_error_) == (0, 1, 0)

    sampled = METHODS[name](max_features=cap, n_steps=40_000).fit(X, y)
    assert 0 < sampled.inclusion_error_ < 0.02
    assert_allclose(sampled.inclusion_, inclusion, atol=4 * sampled.inclusion_error_)
    assert_allclose(sampled.coef_, coef, atol=0.02)
    assert_allclose(sampled.sigma_, sigma, rtol=0.01)


@pytest.fixture
def wide():
    rng = np.random.default_rng(0)
    X = rng.standard_normal((60, 1100))
    return X, X[:, :3] @ [3, -2, 2] + 0.5 * rng.standard_normal(60)


@pytest.mark.parametrize("method", [hd.ExponentialWeights, hd.SpikeSlab])
def test_defaults_find_the_support_and_the_noise(method, wide):
    fit = method().fit(*wide)
    assert_array_equal(fit.median_support_, [0, 1, 2])
    assert_allclose(fit.sigma_, 0.5, rtol=0.25)
    assert fit.rhat_ <= 1.05
    assert list(fit.summary().to_frame()) == ["coef", "coef_per_sd", "inclusion"]


def test_a_small_cache_of_rows_changes_nothing(wide, monkeypatch):
    method = hd.ExponentialWeights(sigma=0.5)
    expected = method.fit(*wide).coef_
    monkeypatch.setattr(gram_rows, "_MAX_VALUES", 0)
    assert_allclose(method.fit(*wide).coef_, expected, atol=1e-10)


@pytest.mark.parametrize("method", [hd.ExponentialWeights, hd.SpikeSlab])
@pytest.mark.parametrize("noise", [0, 1e-3])
def test_a_strong_signal_hides_neither_a_weak_one_nor_the_noise(method, noise):
    rng = np.random.default_rng(0)
    X = rng.standard_normal((50, 30))
    fit = method().fit(X, X[:, :2] @ [5, 0.01] + noise * rng.standard_normal(50))
    assert_array_equal(fit.median_support_, [0, 1])
    assert_allclose(fit.sigma_, noise, rtol=0.3, atol=1e-4)


def test_chains_that_disagree_are_reported(wide):
    with pytest.warns(ConvergenceWarning, match="n_steps"):
        hd.ExponentialWeights(n_steps=4).fit(*wide)


@pytest.mark.parametrize(
    "method",
    [
        hd.SpikeSlab(g=0),
        hd.SpikeSlab(n_steps=1),
        hd.ExponentialWeights(temperature=np.inf),
        hd.ExponentialWeights(sigma=-1),
    ],
    ids=repr,
)
def test_bad_options_are_named(method):
    with pytest.raises(ValueError, match=repr(method).split("(")[1].split("=")[0]):
        method.fit(np.eye(10), np.arange(10))


def test_no_chain_starts_among_the_supports_that_fit_the_noise():
    # The lasso keeps about n/2 columns here, and a chain from there took 75,000 steps to agree.
    data = simulation(0, 100, 5000)
    fit = hd.SpikeSlab(n_steps=3000).fit(data.X, data.y)
    assert fit.inclusion_.sum() < 12
    assert set(fit.median_support_) == set(np.flatnonzero(data.coef))


def test_a_chain_that_is_trapped_in_fitting_noise_is_freed(monkeypatch):
    rng = np.random.default_rng(0)
    X = rng.standard_normal((100, 3000))
    y = X[:, :3].sum(axis=1) + rng.standard_normal(100)
    overfitted = hd.LeaderPursuit(size=45).fit(X, y).support_
    monkeypatch.setattr(Pilot, "starts", lambda *_: [np.arange(3)] * 2 + [overfitted] * 2)
    fit = hd.SpikeSlab(1e5, n_steps=300).fit(X, y)
    assert fit.inclusion_.sum() < 5


@pytest.mark.parametrize("method", [hd.ExponentialWeights, hd.SpikeSlab])
def test_more_strong_signals_than_a_lasso_can_find(method):
    excess = []
    for seed in range(5):
        rng = np.random.default_rng(seed)
        X, coef = rng.standard_normal((80, 200)), np.append(rng.normal(0, 10, 23), np.zeros(177))
        y = X @ coef + rng.standard_normal(80)
        oracle = np.linalg.lstsq(X[:, :23] - X[:, :23].mean(axis=0), y)[0]
        fit = method().fit(X, y)
        excess.append(((fit.coef_ - coef) ** 2).sum() / ((oracle - coef[:23]) ** 2).sum())
    assert np.median(excess) < 2
