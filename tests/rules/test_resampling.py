"""The rules that refit, against refits by scikit-learn."""

import itertools

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn import linear_model
from sklearn.model_selection import GroupKFold, KFold, ShuffleSplit, TimeSeriesSplit
from sklearn.preprocessing import StandardScaler

import pyhdreg as hd

N = 36
ALPHAS = np.geomspace(2, 0.05, 5)
RNG = np.random.default_rng(0)
X = RNG.standard_normal((N, 8)) * np.geomspace(1, 100, 8) + np.arange(N)[:, None] / 10
Y = X[:, :2] @ [3, -1] + RNG.standard_normal(N)
WEIGHTS = RNG.uniform(0.5, 3, N)
LABELS = RNG.choice(list("abcd"), N)


def refit_errors(splits, weights):
    """Return the mean held-out errors, with the scaling redone on each training set."""
    sums, total = np.zeros(ALPHAS.size), 0.0
    for train, test in splits:
        Z = StandardScaler().fit(X[train], sample_weight=weights[train]).transform(X)
        total += weights[test].sum()
        for k, alpha in enumerate(ALPHAS):
            lasso = linear_model.Lasso(alpha, tol=1e-13, max_iter=10**5)
            lasso.fit(Z[train], Y[train], weights[train])
            sums[k] += weights[test] @ (Y[test] - lasso.predict(Z[test])) ** 2
    return sums / total


def scores(rule, weights=None, rows=slice(None)):
    return hd.Lasso(ALPHAS, select=rule).fit(X[rows], Y[rows], weights).selection_["score"]


BY_LABEL = [(np.flatnonzero(label != LABELS), np.flatnonzero(label == LABELS)) for label in "abcd"]
BOOTSTRAP = [(RNG.integers(24, size=24), np.arange(24, N))]
SCHEMES = {
    "count": (hd.CrossValidation(5), KFold(5, shuffle=True, random_state=0).split(X)),
    "seed": (
        hd.CrossValidation(3, random_state=7),
        KFold(3, shuffle=True, random_state=7).split(X),
    ),
    "time": (hd.CrossValidation(TimeSeriesSplit(2)), TimeSeriesSplit(2).split(X)),
    "groups": (hd.CrossValidation(GroupKFold(4), groups=LABELS), BY_LABEL),
    "labels": (hd.CrossValidation(LABELS), BY_LABEL),
    "list": (hd.CrossValidation(BY_LABEL), BY_LABEL),
    "masks": (hd.CrossValidation([(c != LABELS, c == LABELS) for c in "abcd"]), BY_LABEL),
    "repeats": (hd.CrossValidation(BOOTSTRAP), BOOTSTRAP),
    "hold-out": (hd.HoldOut(), ShuffleSplit(1, test_size=0.2, random_state=0).split(X)),
    "last rows": (hd.HoldOut(0.25, shuffle=False), [(np.arange(27), np.arange(27, N))]),
}


@pytest.mark.parametrize("name", SCHEMES)
def test_errors_are_those_of_refits(name):
    rule, splits = SCHEMES[name][0], list(SCHEMES[name][1])
    assert_allclose(scores(rule), refit_errors(splits, np.ones(N)), rtol=1e-7)
    assert_allclose(scores(rule, WEIGHTS), refit_errors(splits, WEIGHTS), rtol=1e-7)


@pytest.mark.parametrize("name", ["groups", "labels", "list", "masks"])
def test_splits_count_the_rows_of_weight_zero(name):
    weights = WEIGHTS * (np.arange(N) % 5 > 0)
    assert_allclose(scores(SCHEMES[name][0], weights), refit_errors(BY_LABEL, weights), rtol=1e-7)


def test_a_generator_of_splits_serves_every_response_and_every_fit():
    lasso = hd.Lasso(ALPHAS, select=hd.CrossValidation(KFold(3).split(X)))
    expected = scores(hd.CrossValidation(KFold(3)))
    for _ in range(2):
        for fit in lasso.fit(X, np.c_[Y, -Y]).estimators_:
            assert_allclose(fit.selection_["score"], expected)


def test_leave_q_out_lists_every_set():
    held = map(list, itertools.combinations(range(9), 2))
    splits = [(np.delete(np.arange(9), test), test) for test in held]
    found = scores(hd.LeaveQOut(2), rows=slice(9))
    assert_allclose(found, refit_errors(splits, np.ones(N)), rtol=1e-6)


def test_leave_q_out_of_the_mean_has_its_closed_form():
    fit = hd.Lasso([1e9, 1e8], select=hd.LeaveQOut(3)).fit(X[:10], Y[:10])
    assert_allclose(fit.selection_["score"], Y[:10].var(ddof=1) * (1 + 1 / 7))


def test_leave_q_out_draws_by_its_seed():
    first, again, other = (scores(hd.LeaveQOut(9, max_splits=5, random_state=s)) for s in (1, 1, 2))
    assert_array_equal(first, again)
    assert (first != other).all()


def test_a_refit_gets_no_credit_for_the_column_that_enters_at_its_knot():
    for seed in range(20):
        rng = np.random.default_rng(seed)
        wide = rng.standard_normal((100, 30))
        y = wide[:, :3] @ [9, 3, 1] + 0.1 * rng.standard_normal(100)
        assert {0, 1, 2} <= set(hd.Lasso(select="holdout", refit=True).fit(wide, y).support_)


@pytest.mark.parametrize("kind", ["plain", "large mean", "outlier", "constant", "sparse"])
def test_the_folds_of_tall_data_have_the_errors_of_separate_fits(kind):
    rng = np.random.default_rng(0)
    X = rng.standard_normal((400, 12)) * (rng.uniform(size=(400, 12)) < 0.3) + (kind != "sparse")
    y, alphas = X[:, :4].sum(axis=1) + rng.standard_normal(400), [0.3, 0.03, 0.0]
    X[:, 0] += 1e9 * (kind == "large mean")
    X[5, 1] += 1e7 * (kind == "outlier")
    X[:, 2] *= kind != "constant"
    splits = list(KFold(5).split(X))
    stored = sparse.csc_array(X) if kind == "sparse" else X
    fit = hd.Lasso(alphas, select=hd.CrossValidation(splits)).fit(stored, y)
    errors = [
        [np.mean((hd.Lasso(a).fit(X[i], y[i]).predict(X[o]) - y[o]) ** 2) for a in alphas]
        for i, o in splits
    ]
    rtol = 1e-6 if kind == "large mean" else 1e-11  # predictions lose the digits of the mean
    assert_allclose(fit.selection_["score"], np.mean(errors, axis=0), rtol=rtol)


def test_stopping_before_interpolation_keeps_the_choice():
    stopped = 0
    for seed in range(12):
        rng = np.random.default_rng(seed)
        X = rng.standard_normal((90, 200))
        y = X[:, : 2 + 3 * seed].sum(axis=1) + rng.standard_normal(90)
        quick = hd.Lasso(select="cv").fit(X, y)
        whole = hd.Lasso(select=hd.CrossValidation(whole_path=True)).fit(X, y)
        assert whole.path_.complete
        assert_allclose(quick.coef_, whole.coef_, atol=1e-10)
        stopped += not quick.path_.complete
    assert 0 < stopped < 12


def test_jobs_change_nothing():
    assert_array_equal(scores(hd.CrossValidation(n_jobs=2)), scores("cv"))


@pytest.mark.parametrize(
    ("rule", "message"),
    [
        (hd.CrossValidation(N + 1), f"at least {N + 1} rows"),
        (hd.CrossValidation(LABELS[1:]), "one value per row"),
        (hd.CrossValidation(np.zeros(N)), "both training and test rows"),
        (hd.CrossValidation(5, groups=LABELS), "GroupKFold"),
        (hd.CrossValidation(0.2), "cv must be"),
        (hd.CrossValidation("loo"), "cv must be"),
        (hd.CrossValidation([(range(5), [N])]), f"{N} rows"),
        (hd.HoldOut(one_se=True), "two splits"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_splits_are_refused(rule, message):
    with pytest.raises(ValueError, match=message):
        scores(rule)


def test_scores_that_differ_by_rounding_go_to_the_simpler_fit():
    class Tied(hd.Rule):
        def score(self, fits):
            return np.array([2.0, 1.0, 1.0 - 1e-15, 1.0 + 1e-15, 2.0])

    assert hd.Lasso(ALPHAS, select=Tied()).fit(X, Y).alpha_ == ALPHAS[1]


def test_folds_that_share_the_threads_of_blas_give_the_same_errors(monkeypatch):
    rng = np.random.default_rng(0)
    X = rng.standard_normal((60, 80))
    y = X[:, :3].sum(axis=1) + rng.standard_normal(60)
    expected = hd.BestOf().fit(X, y).selection_["score"]
    monkeypatch.setattr("pyhdreg.design.threads._HEAVY", 1)
    monkeypatch.setattr("pyhdreg.design.threads._thread_count", lambda: 2)
    np.testing.assert_allclose(hd.BestOf().fit(X, y).selection_["score"], expected, rtol=1e-8)
