"""LeaderPursuit, against exhaustive search and known supports."""

from itertools import combinations

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.model_selection import RepeatedKFold

import pyhdreg as hd
from r_reference import fixtures


def least_rss(X, y):
    residual = y - np.c_[np.ones(len(y)), X] @ np.linalg.lstsq(np.c_[np.ones(len(y)), X], y)[0]
    return residual @ residual


def test_candidates_are_least_squares_and_close_to_the_best_subsets():
    rng = np.random.default_rng(0)
    X = rng.standard_normal((40, 9)) + rng.standard_normal((40, 1))
    y = X @ rng.standard_normal(9) + rng.standard_normal(40)
    fit = hd.LeaderPursuit().fit(X, y)
    for coef, rss in zip(fit.path_.coefs.toarray(), fit.selection_["rss"], strict=True):
        assert_allclose(rss, least_rss(X[:, coef != 0], y))
        subsets = combinations(range(9), np.count_nonzero(coef))
        if np.count_nonzero(coef) > 4:
            assert_allclose(rss, min(least_rss(X[:, list(some)], y) for some in subsets))


@pytest.mark.parametrize(("p", "pi"), [(1000, 0.0), (1000, 0.4), (5000, 0.1)])
def test_finds_columns_that_one_screening_misses(p, pi):
    study = hd.datasets.make_grouping_study(200, p, n_signals=20, pi=pi, rho=0.6, snr=10)
    assert_array_equal(hd.LeaderPursuit().fit(study.X, study.y).support_, np.arange(20))
    assert not set(range(20)) <= set(hd.LOL().fit(study.X, study.y).support_)


def test_unequal_interleaved_and_dependent_groups():
    rng = np.random.default_rng(1)
    labels = rng.permutation(np.repeat([f"g{k}" for k in range(90)], np.tile([1, 3, 6], 30)))
    X = rng.standard_normal((120, 300))
    first, second = np.flatnonzero(labels == "g2")[:2]
    X[:, second] = X[:, first]
    y = X @ np.isin(labels, ["g0", "g2", "g4"]) + 0.5 * rng.standard_normal(120)
    fit = hd.LeaderPursuit(labels).fit(X, y)
    assert fit.selected_groups_ == ["g0", "g2", "g4"]
    assert fit.size_ == 9
    expected = least_rss(X[:, np.isin(labels, fit.selected_groups_)], y)
    assert_allclose(np.sum((y - fit.predict(X)) ** 2), expected)


def test_overlapping_groups():
    rng = np.random.default_rng(2)
    X = rng.standard_normal((80, 40))
    y = X[:, :6].sum(axis=1) + 0.3 * rng.standard_normal(80)
    groups = {"a": range(4), "b": range(2, 6), "c": range(5, 20), "d": range(20, 40)}
    assert hd.LeaderPursuit(groups).fit(X, y).selected_groups_ == ["a", "b"]


def test_fixed_size():
    study = hd.datasets.make_grouping_study(60, 100, n_signals=8)
    assert hd.LeaderPursuit(size=3).fit(study.X, study.y).support_.size == 3


@pytest.mark.parametrize("p", [70, 90])
def test_a_dense_truth_costs_little_more_than_least_squares(p):
    risks = np.zeros(2)
    for seed in range(8):
        rng = np.random.default_rng(seed)
        X, coef = rng.standard_normal((100, p)), rng.standard_normal(p) / np.sqrt(p)
        y = X @ coef + 0.1 * rng.standard_normal(100)
        least_squares = np.linalg.lstsq(np.c_[X, np.ones(100)], y)[0][:-1]
        risks += (([hd.LeaderPursuit().fit(X, y).coef_, least_squares] - coef) ** 2).sum(axis=1)
    assert risks[0] < 2 * risks[1]


def test_outlying_rows_do_not_pass_for_a_dense_truth():
    X, y = (data := fixtures.bardet()).X, data.y
    for train, test in RepeatedKFold(n_splits=10, n_repeats=3, random_state=0).split(X):
        errors = hd.LeaderPursuit().fit(X[train], y[train]).predict(X[test]) - y[test]
        assert np.sqrt(np.mean(errors**2)) < 5 * y.std()


def test_the_full_model_follows_a_search_that_ends_at_its_limit(monkeypatch):
    monkeypatch.setattr("pyhdreg.methods.subsets.leader_pursuit.MAX_SIZE", 30)
    rng = np.random.default_rng(0)
    X = rng.standard_normal((400, 80))
    y = X @ rng.standard_normal(80) + rng.standard_normal(400)
    least_squares = np.linalg.lstsq(X - X.mean(axis=0), y)[0]
    for select in "auto", "cv":
        np.testing.assert_allclose(hd.LeaderPursuit(select=select).fit(X, y).coef_, least_squares)
