"""The adapters return R's known results, in our conventions."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import gammaln
from sklearn.linear_model import Lasso, lars_path
from sklearn.preprocessing import scale

from r_reference import fixtures, glmnet, grpreg, lars, linselect
from r_reference.session import call, timer


@pytest.mark.parametrize(
    ("name", "shape"),
    [
        ("diabetes", (442, 10)),
        ("diabetes_x2", (442, 64)),
        ("birthwt", (189, 16)),
        ("gasoline", (60, 401)),
        ("bardet", (120, 100)),
    ],
)
def test_real_data_has_its_published_shape(name, shape):
    data = fixtures.REAL[name]()
    assert (data.X.shape, data.y.shape) == (shape, shape[:1])


def test_birthwt_table_is_the_source_of_the_matrix():
    table, data = fixtures.birthwt_table(), fixtures.birthwt()
    assert_allclose(table["bwt"], data.y)
    assert_array_equal(table["race"] == "white", data.X[:, 6])
    assert_array_equal(np.bincount(data.groups), [3, 3, 2, 1, 2, 1, 1, 3])


def test_simulation_has_the_stated_correlation_and_noise():
    data = fixtures.simulation(0, 20000, 6, n_signals=2, rho=0.9, snr=2)
    assert_allclose(np.corrcoef(data.X.T)[0], 0.9 ** np.arange(6), atol=0.02)
    signal = data.X @ data.coef
    assert signal.std() / (data.y - signal).std() == pytest.approx(2, rel=0.02)


def test_timer_returns_the_result_of_each_run():
    seconds, result = timer("total <- sum(x); total + 1", x=np.ones(3))()
    assert seconds >= 0
    assert result[0] == 4


def test_lars_on_diabetes():
    data = fixtures.diabetes()
    path = lars.path(data.X, data.y)
    expected = [45.160030020, 42.300447977, 21.542302257, 15.034109543, 6.189693386]
    assert_allclose(path.alphas[:5], expected, rtol=1e-9)
    assert_allclose(path.coefs[2, [2, 8]], [361.894612455, 301.775342806], rtol=1e-9)
    assert (np.argmin(path.cp), path.cp.min()) == (7, pytest.approx(8.877492618))


@pytest.mark.parametrize("standardize", [True, False])
def test_lars_levels_are_scikit_learns(standardize):
    data = fixtures.birthwt()
    path = lars.path(data.X, data.y, standardize=standardize)
    X = scale(data.X, with_std=standardize)
    alphas, _, coefs = lars_path(X, data.y - data.y.mean(), method="lasso")
    assert_allclose(path.alphas, alphas, atol=1e-10)
    fitted = path.intercepts + data.X @ path.coefs.T
    assert_allclose(fitted, data.y.mean() + X @ coefs, rtol=1e-9)


def test_glmnet_levels_are_scikit_learns():
    data = fixtures.birthwt()
    path = glmnet.path(data.X, data.y, np.array([0.1, 0.02]))
    expected = Lasso(alpha=0.02, tol=1e-14).fit(scale(data.X), data.y).predict(scale(data.X))
    assert_allclose(path.intercepts[1] + data.X @ path.coefs[1], expected, rtol=1e-8)


def test_glmnet_cross_validates_on_the_given_folds():
    data, folds = fixtures.birthwt(), fixtures.fold_labels(189, seed=1)
    alphas = np.geomspace(0.2, 0.002, 10)
    residuals = np.empty((189, 10))
    for fold in range(5):
        out = folds == fold
        path = glmnet.path(data.X[~out], data.y[~out], alphas)
        residuals[out] = data.y[out, None] - path.intercepts - data.X[out] @ path.coefs.T
    cv = glmnet.cross_validate(data.X, data.y, folds, alphas)
    assert_allclose(cv.errors, np.mean(residuals**2, axis=0), rtol=1e-10)
    assert cv.one_se < cv.best


@pytest.mark.parametrize(
    ("penalty", "expected"),
    [
        ("lasso", [3.02891055, 0.14074154, 0.18346249, 7.55839421, 74.78996871]),
        ("mcp", [3.03939240, -0.01337163, 0.34052171, 10.39466389, 70.74429248]),
        ("scad", [3.04493978, 0.07403734, 0.24914003, 8.11883241, 73.52706601]),
    ],
)
def test_grpreg_on_birthwt(penalty, expected):
    data = fixtures.birthwt()
    path = grpreg.path(data.X, data.y, data.groups, np.array([0.2, 0.05]), penalty=penalty)
    found = [path.intercepts[1], *path.coefs[1, [0, 6]], path.df[1], path.rss[1]]
    assert_allclose(found, expected, atol=1e-8)


def test_grpreg_frees_only_the_unpenalised_columns():
    data = fixtures.birthwt()
    path = grpreg.path(data.X, data.y, data.groups, np.array([9.0, 8.0]), unpenalized=[8])
    assert_array_equal(np.flatnonzero(path.coefs[1]), [8])


def test_grpreg_weights_multiply_the_default():
    data = fixtures.birthwt()
    path = grpreg.path(data.X, data.y, data.groups, penalty_weights=np.full(8, 2.0))
    assert path.alphas[0] == pytest.approx(0.20649546497 / 2)


def test_grpreg_never_cuts_a_path_short_in_silence():
    data = fixtures.bardet()
    with pytest.raises(Exception, match="ran out of iterations"):
        grpreg.path(data.X, data.y, data.groups, max_iter=100)


def test_grpreg_gives_no_warning_when_it_cuts_a_path_short():
    data = fixtures.birthwt()
    code = "tryCatch(length(grpreg::grpreg(X, y, g, max.iter = 50)$lambda), warning = \\(w) NA)"
    assert call(code, X=data.X, y=data.y, g=data.groups + 1) < 100


def test_grpreg_keeps_out_groups_that_should_enter_beside_a_ridge_term():
    data = fixtures.birthwt()
    path = grpreg.path(data.X, data.y, data.groups, alpha=0.5)
    residuals, worst = data.y - path.intercepts[:, None] - path.coefs @ data.X.T, 0.0
    for columns in data.groups == np.arange(8)[:, None]:
        basis = np.linalg.qr(scale(data.X[:, columns]))[0]
        pulls = np.linalg.norm(residuals @ basis, axis=1) / np.sqrt(basis.size)
        is_out = ~path.coefs[:, columns].any(axis=1)
        worst = max(worst, (pulls / (0.5 * path.alphas))[is_out].max())
    assert worst > 1.5  # at a minimum it is at most 1


def test_grpregs_gcv_depends_on_the_units_of_y():
    data = fixtures.birthwt()
    chosen = [grpreg.select(data.X, k * data.y, data.groups, "GCV").best for k in (0.1, 1, 1000)]
    assert chosen == [99, 17, 0]


@pytest.mark.parametrize(("spread", "is_used"), [(1.1e-6, True), (0.9e-6, False)])
def test_grpreg_takes_a_small_column_for_a_constant(spread, is_used):
    data = fixtures.birthwt()
    X = scale(data.X) * np.where(data.groups == 3, spread, 1)
    assert grpreg.path(X, data.y, data.groups).coefs[-1, data.groups == 3].any() == is_used


@pytest.mark.parametrize(
    ("criterion", "best"), [("AIC", 22), ("AICc", 21), ("BIC", 14), ("EBIC", 9)]
)
def test_grpreg_select(criterion, best):
    data = fixtures.birthwt()
    assert grpreg.select(data.X, data.y, data.groups, criterion).best == best


def test_grpreg_cross_validation():
    data = fixtures.birthwt()
    cv = grpreg.cross_validate(data.X, data.y, data.groups, fixtures.fold_labels(189))
    assert cv.best == 28
    found = [cv.path.alphas[28], cv.errors[28], cv.standard_errors[28]]
    assert_allclose(found, [0.01526150583, 0.4455894476, 0.0435405452], rtol=1e-8)


def test_linselect_penalty():
    dims = np.arange(4)
    deltas = gammaln(11) - gammaln(dims + 1) - gammaln(11 - dims) + 2 * np.log(dims + 1)
    expected = [0, 8.202556, 15.222046, 20.883809]
    assert_allclose(linselect.penalty(deltas, 442, 10), expected, rtol=1e-6)


def test_tune_lasso_on_diabetes():
    data = fixtures.diabetes()
    lasso = linselect.tune_lasso(data.X, data.y)
    assert_array_equal(lasso.support + 1, [2, 3, 4, 5, 7, 8, 9, 10])
    assert lasso.coef[2] == pytest.approx(526.8854667)
    assert_allclose(lasso.alphas, lars.path(data.X, data.y).alphas, atol=1e-9)
    gauss = linselect.tune_lasso(data.X, data.y, refit=True)
    assert_array_equal(gauss.support + 1, [2, 3, 4, 5, 7, 9, 10])
    assert (gauss.coef[2], np.nanmin(gauss.scores)) == pytest.approx((526.4340392, 1379740.581))


@pytest.mark.parametrize("refit", [False, True])
def test_tune_lasso_is_in_the_callers_units(refit):
    data = fixtures.simulation(0)
    X = data.X * np.linspace(1, 3, 100) + 1
    fit = linselect.tune_lasso(X, data.y, refit=refit)
    plain = linselect.tune_lasso(data.X, data.y, refit=refit)
    assert fit.support.size > 0
    assert_allclose(fit.intercept + X @ fit.coef, plain.intercept + data.X @ plain.coef)


def test_var_select_on_diabetes():
    data = fixtures.diabetes()
    families = linselect.var_select(data.X, data.y, ["pls", "ALridge", "ridge"])
    for method, count, support, score in [
        ("pls", 51, [2, 3, 4, 6, 7, 9], 1378926.519),
        ("ALridge", 68, [2, 3, 4, 5, 6, 8, 9], 1374890.202),
        ("ridge", 61, [2, 3, 4, 5, 6, 9], 1371194.887),
    ]:
        family = families[method]
        assert (len(family.supports), family.supports[0].size) == (count, 0)
        assert_array_equal(family.support + 1, support)
        assert family.score == pytest.approx(score, rel=1e-9)
