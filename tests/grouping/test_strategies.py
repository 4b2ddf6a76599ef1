"""BRG and gathering, against brute force in float64 and the paper's Table 1."""

import tracemalloc

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

import pyhdreg as hd
from pyhdreg.datasets import make_grouping_study
from pyhdreg.grouping import correlations, delegates


def largest_correlations(X):
    matrix = np.abs(np.corrcoef(X.T))
    np.fill_diagonal(matrix, 0)
    return np.maximum(matrix, matrix.T).max(axis=1)


def brute_force_delegates(X):
    m, k = largest_correlations(X), X.shape[1]
    order = np.argsort(-m, kind="stable")
    fitting = (p for p in range(1, k) if m[order[p]] <= m.max() * p / k and p * np.log(p) >= k)
    return np.sort(order[: next(fitting, k)])


@settings(max_examples=40, deadline=None, derandomize=True)
@given(st.integers(5, 40), st.integers(2, 600), st.floats(0, 0.5), st.integers(0, 1000))
def test_delegates_and_sizes(n, k, pi, seed):
    study = make_grouping_study(n, k, n_signals=1, pi=pi, rho=0.8, random_state=seed)
    grouping = hd.brg(study.X, study.y)
    assert_array_equal(np.sort(grouping.delegates), brute_force_delegates(study.X))
    assert_allclose(grouping.max_correlations, largest_correlations(study.X), atol=1e-5)
    assert np.ptp(np.bincount(grouping.labels)) <= 1
    assert_array_equal(grouping.labels[grouping.delegates], range(grouping.n_groups))


@pytest.mark.parametrize("n", [50, 5000], ids=["float32", "tall"])
def test_many_tiles(monkeypatch, n):
    monkeypatch.setattr(correlations, "_PANEL", 2048 * 70)
    monkeypatch.setattr(correlations, "_PATCH", 32)
    study = make_grouping_study(n, 201, pi=0.3, rho=0.5)
    grouping = hd.brg(study.X, study.y)
    assert_array_equal(np.sort(grouping.delegates), brute_force_delegates(study.X))
    assert_allclose(grouping.max_correlations, largest_correlations(study.X), atol=1e-5)


def test_differences_that_float32_cannot_see():
    """Pairs of columns have correlations 0.9, and 0.4 + 1e-10·j: the cut falls among the latter."""
    rng = np.random.default_rng(0)
    basis = np.linalg.qr(np.c_[np.ones(300), rng.standard_normal((300, 200))])[0][:, 1:]
    rho = np.append(0.9, 0.4 + 1e-10 * rng.permutation(99))
    X = np.c_[basis[:, :100], rho * basis[:, :100] + np.sqrt(1 - rho**2) * basis[:, 100:]]
    found = np.sort(hd.brg(X, rng.standard_normal(300)).delegates)
    assert_array_equal(found, brute_force_delegates(X))
    assert 2 < found.size < 200


def test_memory_is_far_below_the_gram_matrix():
    study = make_grouping_study(20, 8000)
    hd.brg(study.X[:, :50].copy(), study.y)
    tracemalloc.start()
    hd.brg(study.X, study.y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 8 * 8000**2 / 20


def test_too_many_columns_are_refused(monkeypatch):
    monkeypatch.setattr(correlations, "MAX_WORK", 10**6)
    study = make_grouping_study(20, 200)
    with pytest.raises(ValueError, match=r"200 columns.*use LOL"):
        hd.GRLOL().fit(study.X, study.y)
    assert hd.gather(study.X, study.y, n_groups=7).n_groups == 7


def test_correlations_are_screened_once_for_all_folds_and_responses(monkeypatch):
    calls = []
    monkeypatch.setattr(delegates, "screen", lambda *a: calls.append(a) or correlations.screen(*a))
    study = make_grouping_study(40, 60)
    hd.GRLOL().fit(study.X, np.c_[study.y, study.y[::-1]])
    assert len(calls) == 1


def test_constant_columns_change_nothing_else():
    study = make_grouping_study(30, 50)
    plain, padded = hd.brg(study.X, study.y), hd.brg(np.c_[np.ones((30, 99)), study.X], study.y)
    assert_array_equal(padded.labels, np.r_[np.full(99, plain.n_groups - 1), plain.labels])
    pd.testing.assert_frame_equal(padded.curves(), plain.curves())


def test_sparse_matrix():
    study = make_grouping_study(40, 90, pi=0.3, rho=0.8)
    X = study.X * (study.X > 0.5)
    assert_array_equal(hd.brg(sparse.csr_array(X), study.y).labels, hd.brg(X, study.y).labels)


@pytest.mark.parametrize("build", [hd.brg, hd.gather])
def test_random_order_ignores_y_and_follows_the_seed(build):
    study = make_grouping_study(30, 80)
    first = build(study.X, study.y, "random").labels
    assert_array_equal(build(study.X, study.y[::-1], "random").labels, first)
    assert (build(study.X, study.y, "random", random_state=1).labels != first).any()


def test_curves_cross_at_the_mean_size():
    study = make_grouping_study(pi=0.2, rho=0.5)
    grouping = hd.brg(study.X, study.y)
    curves = grouping.curves(np.linspace(1, 5, 2000))
    crossing = (curves["p"] >= curves["g"]).idxmax()
    assert crossing == pytest.approx(1000 / grouping.n_groups, rel=0.01)


def test_grouping_follows_the_names_of_the_columns():
    study = make_grouping_study(60, 40, n_signals=3)
    table = pd.DataFrame(study.X).add_prefix("c")
    estimator = hd.GRLOL(hd.brg(table, study.y))
    expected = estimator.fit(table, study.y).coef_
    assert_allclose(estimator.fit(table.iloc[:, ::-1], study.y).coef_[::-1], expected)
    with pytest.raises(ValueError, match="'c3'"):
        estimator.fit(table.rename(columns={"c3": "other"}), study.y)
    with pytest.raises(ValueError, match="40 columns, but X has 39"):
        estimator.fit(study.X[:, 1:], study.y)


def test_bad_arguments():
    study = make_grouping_study(20, 30)
    with pytest.raises(ValueError, match="fill must be"):
        hd.brg(study.X, study.y, "BGa")
    with pytest.raises(ValueError, match="n_groups"):
        hd.gather(study.X, study.y, n_groups=31)
    with pytest.raises(ValueError, match="BGa"):
        hd.GRLOL("bga").fit(study.X, study.y)


@pytest.mark.parametrize(
    ("pi", "rho", "published"),
    [
        (0.0, 0.0, [1.40, 0.327, 0.234]),
        (0.2, 0.6, [2.80, 0.733, 0.260]),
        (0.4, 0.6, [2.40, 0.746, 0.303]),
        (0.4, 0.8, [2.50, 0.869, 0.317]),
    ],
)
def test_table_1(pi, rho, published):
    studies = (make_grouping_study(pi=pi, rho=rho, random_state=seed) for seed in range(25))
    found = [hd.coherence(study.X, hd.brg(study.X, study.y)) for study in studies]
    means = np.mean([[one.mean_size, one.gamma, one.gamma_bt] for one in found], axis=0)
    assert_allclose(means, published, rtol=0.06)
