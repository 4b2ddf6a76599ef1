"""The rules that need no refits, against their formulas and against brute force."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.special import comb

import pyhdreg as hd
from pyhdreg.rules.base import NAMED


def draw(n, p, seed=0, signals=(3, -2, 1.5)):
    rng = np.random.default_rng(seed)
    X = rng.standard_normal((n, p))
    return X, X[:, : len(signals)] @ signals + rng.standard_normal(n)


def standardised(X):
    return (X - X.mean(axis=0)) / X.std(axis=0)


def ridge_smoother(X, alpha):
    n, Z = len(X), standardised(X)
    return 1 / n + Z @ np.linalg.solve(Z.T @ Z + n * alpha * np.eye(Z.shape[1]), Z.T)


def deviance(rss):
    return 50 * np.log(rss / 50)


FORMULAS = [
    (hd.GCV(), lambda rss, df: rss / (1 - df / 50) ** 2),
    (hd.AIC(), lambda rss, df: deviance(rss) + 2 * df),
    (hd.AICc(), lambda rss, df: deviance(rss) + 100 * (df + 1) / (48 - df)),
    (hd.BIC(), lambda rss, df: deviance(rss) + df * np.log(50)),
    (hd.MallowsCp(sigma=3), lambda rss, df: rss + 18 * df),
]


@pytest.mark.parametrize(("rule", "formula"), FORMULAS, ids=[repr(rule) for rule, _ in FORMULAS])
def test_criteria_follow_their_formulas(rule, formula):
    X, y = draw(50, 12)
    lasso = hd.Lasso(select=rule).fit(X, y)
    coefs = lasso.path_.coefs.toarray()
    rss = ((y - coefs @ X.T - lasso.path_.intercepts[:, None]) ** 2).sum(axis=1)
    expected = formula(rss, 1 + (coefs != 0).sum(axis=1))
    assert_allclose(lasso.selection_["score"], expected, rtol=1e-9)
    assert lasso.selected_index_ == expected.argmin()

    alphas = np.geomspace(10, 1e-3, 9)
    smoothers = np.array([ridge_smoother(X, alpha) for alpha in alphas])
    expected = formula(((y - smoothers @ y) ** 2).sum(axis=1), smoothers.trace(axis1=1, axis2=2))
    assert_allclose(hd.Ridge(alphas, select=rule).fit(X, y).selection_["score"], expected)


def test_ebic_adds_the_log_of_the_number_of_models():
    X, y = draw(50, 30)
    bic, ebic = (hd.Lasso(select=rule).fit(X, y).selection_ for rule in ("bic", hd.EBIC(0.7)))
    counts = comb(30, np.minimum(bic["n_features"], 15))
    assert_allclose(ebic["score"], bic["score"] + 1.4 * np.log(counts))


@pytest.mark.parametrize("p", [8, 60])
def test_leave_one_out_is_exact_for_ridge(p):
    X, y = draw(30, p)
    Z, alphas = np.c_[np.ones(30), standardised(X)], np.geomspace(10, 1e-3, 6)
    errors = np.empty((6, 30))
    for k, i in np.ndindex(errors.shape):
        rest, ridge = np.delete(Z, i, 0), 30 * alphas[k] * np.diag(np.arange(p + 1) > 0)
        errors[k, i] = y[i] - Z[i] @ np.linalg.solve(rest.T @ rest + ridge, np.delete(y, i) @ rest)
    fit = hd.Ridge(alphas, select="loo").fit(X, y)
    assert_allclose(fit.selection_["score"], (errors**2).mean(axis=1), rtol=1e-8)


def test_leave_one_out_is_exact_for_the_lasso_while_the_signs_hold():
    X, y = draw(60, 3)
    options = {"standardize": False}
    fit = hd.Lasso([0.3, 0.1], select="loo", **options).fit(X, y)
    for alpha, score in zip([0.3, 0.1], fit.selection_["score"], strict=True):
        lasso = hd.Lasso(alpha * 60 / 59, **options)  # the same penalty on the sum of squares
        guesses = [lasso.fit(X, y, np.arange(60) != i).predict(X[[i]])[0] for i in range(60)]
        assert score == pytest.approx(np.mean((y - guesses) ** 2), rel=1e-9)


def test_leave_one_out_is_close_to_refits_for_the_lasso():
    X, y = draw(100, 150)
    alphas = np.geomspace(1, 0.15, 8)
    quick, slow = (hd.Lasso(alphas, select=rule).fit(X, y) for rule in ("loo", hd.LeaveQOut(1)))
    assert_allclose(quick.selection_["score"], slow.selection_["score"], rtol=0.1)


def test_cp_takes_its_variance_from_the_gauss_lasso_when_p_is_large():
    X, y = draw(80, 200)
    gauss = hd.Lasso(select="linselect", refit=True).fit(X, y)
    assert hd.Lasso(select="cp").fit(X, y).sigma_ == pytest.approx(gauss.sigma_)


def test_slope_heuristic_for_smoothers_matches_a_fine_grid():
    X, y = draw(90, 70, signals=[0.1] * 70)
    alphas = np.geomspace(100, 1e-4, 30)
    smoothers = np.array([ridge_smoother(X, alpha) for alpha in alphas])
    rss, df = ((y - smoothers @ y) ** 2).sum(axis=1), smoothers.trace(axis1=1, axis2=2)
    shape, grid = 2 * df - (smoothers**2).sum(axis=(1, 2)), np.linspace(0, 4, 40001)
    variance = grid[np.argmax(df[(rss + grid[:, None] * shape).argmin(axis=1)] <= 30)]
    for rule in ("slope", "cp"):
        fit = hd.Ridge(alphas, select=rule).fit(X, y)
        assert fit.sigma_**2 == pytest.approx(variance, abs=1e-4)
        assert fit.selected_index_ == (rss + 2 * variance * df).argmin()


@pytest.mark.parametrize("p", [3, 12])
def test_slope_heuristic_with_too_few_columns_for_a_jump(p):
    X, y = draw(200, p)
    fit = hd.Lasso(select="slope", refit=True).fit(X, y)
    rss, df = fit.selection_["rss"], fit.selection_["df"]
    shape = df + np.log(comb(p, np.minimum(df - 1, p / 2)))
    assert_allclose(fit.selection_["score"], rss + 2 * (rss / (200 - shape)).min() * shape)
    assert {0, 1, 2} <= set(fit.support_)
    assert hd.Ridge(select="slope").fit(X, y).sigma_ == pytest.approx(1, abs=0.15)


@pytest.mark.filterwarnings("ignore:.*near its cap")
@pytest.mark.parametrize("name", [name for name in NAMED if name != "auto"])
def test_no_rule_runs_to_the_interpolating_end(name):
    rule = hd.LeaveQOut(max_splits=10) if name == "lqo" else name
    for seed in range(20):
        X, y = draw(20, 30, seed, signals=[30.0] * 8)
        assert hd.Lasso(select=rule).fit(X, y).support_.size + 1 <= 18


@pytest.mark.filterwarnings("ignore:.*near its cap")
@pytest.mark.parametrize("name", ["gcv", "aic", "aicc", "bic", "ebic", "cp", "loo"])
def test_stopping_at_the_cap_changes_no_choice(name):
    for seed in range(5):
        X, y = draw(90, 200, seed)
        fit = hd.Lasso(select=name).fit(X, y)
        assert not fit.path_.complete
        assert_allclose(fit.coef_, hd.Lasso().path(X, y).select(name, X, y).coef_)


@pytest.mark.parametrize("name", ["gcv", "loo"])
def test_every_branch_of_a_path_must_pass_the_cap(name):
    X, y = draw(90, 300, signals=[1.0] * 100)
    X += 2 * X[:, :1]
    net, rule = hd.ElasticNet(l2=[0.001, 5]), NAMED[name](max_df=30)
    fit, whole = net.set_params(select=rule).fit(X, y), net.path(X, y).select(rule, X, y)
    admitted = [np.isfinite(each.selection_["score"]).sum() for each in (fit, whole)]
    assert admitted[0] == admitted[1]
    assert_allclose(fit.coef_, whole.coef_)


def test_a_choice_at_the_cap_warns_unless_the_cap_was_given():
    X, y = draw(100, 200)
    with pytest.warns(UserWarning, match="near its cap of 50"):
        assert hd.Lasso(select="aic", refit=True).fit(X, y).support_.size <= 49
    assert hd.Lasso(select=hd.AIC(max_df=11), refit=True).fit(X, y).support_.size == 10


def test_unpenalised_columns_do_not_use_up_the_cap():
    X, y = draw(60, 100)
    fit = hd.Lasso(select="ebic", unpenalized=range(65, 100)).fit(X, y)
    assert {0, 1} <= set(fit.support_)


@pytest.mark.parametrize(
    ("rule", "message"),
    [
        (hd.EBIC(-1), "gamma"),
        (hd.MallowsCp(-1), "sigma"),
        (hd.MallowsCp(np.inf), "sigma"),
        (hd.GCV(max_df=-1), "max_df"),
        (hd.GCV(max_df=0.5), "max_df"),
        (hd.SlopeHeuristic("first"), "jump"),
        (hd.HoldOut(1.5), "test_size"),
        (hd.LeaveQOut(0), "q"),
        ("aicc ", "one of"),
    ],
    ids=repr,
)
def test_bad_options_are_named(rule, message):
    with pytest.raises(ValueError, match=message):
        hd.Lasso(select=rule).fit(*draw(30, 5))
