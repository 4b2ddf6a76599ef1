"""Each difference from R that docs/coming-from-r.md lists is shown by a check."""

from unittest.mock import patch

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from rpy2.rinterface_lib.embedded import RRuntimeError
from scipy.special import gammaln
from sklearn.exceptions import ConvergenceWarning

import pyhdreg as hd
from pyhdreg.methods.group import descent
from r_reference import fixtures, grpreg, lars, linselect
from tests.group_oracle import GroupProblem
from tests.parity.migration_guide import DIFFERENCES, in_r, tables, variables

CHECKS = {}
TALL = variables("tall")
X, y, n, p, s, grid, group = (TALL[name] for name in ("X", "y", "n", "p", "s", "grid", "group"))


def row(phrase):
    """Make a function the check of the row that has `phrase` under "In R"."""
    return lambda check: CHECKS.setdefault(phrase, check)


def log_binomial(total, chosen):
    return gammaln(total + 1) - gammaln(chosen + 1) - gammaln(total - chosen + 1)


def gauss_lasso(X, y, **rule):
    return hd.Lasso(select=hd.LinSelect(**rule), refit=True).fit(X, y)


def group_scores(rule):
    return hd.GroupLasso(group).path(X, y, grid).select(rule, X, y).selection_


@row("copies too")
def _():
    twice = np.tile(X, (2, 1)), np.tile(y, 2)
    theirs = lars.path(*twice).coefs
    assert_allclose(hd.Lasso().path(*twice).coefs.toarray(), theirs, atol=1e-8)
    once, merged = (hd.Lasso(select="bic").fit(*data) for data in ((X, y), twice))
    assert_allclose(merged.selection_["score"], once.selection_["score"])
    apart = hd.Lasso(select="bic").fit(*twice, clusters=range(2 * n))
    assert_allclose(apart.selection_["rss"], 2 * once.selection_["rss"])


@row("fixed share")
def _():
    theirs = in_r("numbers(glmnet(X, y, lambda = grid, alpha = a))", "tall").reshape(-1, p + 1)
    for k in (10, 20):
        ours = hd.ElasticNet(7 * 0.4 * grid[k], l2=0.6 * grid[k] / y.std()).fit(X, 7 * y)
        assert_allclose(ours.coef_ / 7, theirs[k, 1:], atol=1e-7)


@row("also multiplies the ridge")
def _():
    v = np.linspace(0.2, 1.8, p)
    theirs = in_r("numbers(glmnet(X, y, lambda = s, alpha = a, penalty.factor = v))", "tall", v=v)
    l2 = 0.6 * s / y.std()
    ours = hd.ElasticNet(0.4 * s, l2, penalty_weights=v).fit(X, y)
    for coef, ridge in [(theirs[1:], l2 * v), (ours.coef_, l2)]:
        gradient = (X - X.mean(axis=0)).T @ (y - X @ coef) / (n * X.std(axis=0))
        kkt = gradient - ridge * coef * X.std(axis=0) - 0.4 * s * v * np.sign(coef)
        assert_allclose(kkt[coef != 0], 0, atol=1e-7)


@row("`dfmax`")
def _():
    theirs = in_r('glmnet(X, y, dfmax = 4)[c("df", "lambda")]', "tall")
    ours = (hd.Lasso(max_features=4).path(X, y, theirs["lambda"]).coefs != 0).sum(axis=1)
    assert theirs["df"][:-1].max() <= 4 < theirs["df"][-1]
    assert_array_equal(ours[1:], theirs["df"][1:-1])  # The first penalty is a knot.
    assert in_r("glmnet(X, y, lambda = grid, dfmax = 1)$df", "tall").size == grid.size


@row("`cvse`")
def _():
    theirs = in_r(
        """cv <- cv.grpreg(X, y, group, lambda = grid, fold = folds, returnY = TRUE)
        list(se = cv$cvse, squares = (cv$Y - y)^2)""",
        "tall",
    )
    folds, squares = TALL["folds"], theirs["squares"]
    assert_allclose(theirs["se"], squares.std(axis=0, ddof=1) / np.sqrt(n))
    means = np.array([squares[folds == k].mean(axis=0) for k in np.unique(folds)])
    spread = np.average((means - squares.mean(axis=0)) ** 2, 0, np.bincount(folds)[1:])
    ours = group_scores(hd.CrossValidation(folds))["se"]
    assert_allclose(ours, np.sqrt(spread / (len(means) - 1)), rtol=1e-4)


@row("approximate the degrees of freedom")
def _():
    def fitted(y):
        return hd.GroupLasso(group, alpha=grid[15], tol=1e-12).fit(X, y).predict(X)

    step = 1e-5
    divergence = sum((fitted(y + step * unit) - fitted(y)) @ unit / step for unit in np.eye(n))
    assert group_scores("bic")["df"][15] == pytest.approx(divergence, rel=1e-4)
    assert abs(grpreg.path(X, y, group, grid).df[15] - divergence) > 0.1


@row("EBIC adds")
def _():
    bic, ebic = (grpreg.select(X, y, group, name, grid) for name in ("BIC", "EBIC"))
    assert_allclose(ebic.scores - bic.scores, 2 * log_binomial(p, bic.path.df - 1), atol=1e-9)
    kept = np.array([np.unique(group[coef != 0]).size for coef in bic.path.coefs])
    added = group_scores("ebic")["score"] - group_scores("bic")["score"]
    assert_allclose(added, 2 * log_binomial(group.max(), kept), atol=1e-9)


@row("Tolerances are absolute")
def _():
    d = fixtures.diabetes()
    assert [len(lars.path(d.X, d.y * unit).coefs) - 1 for unit in (1, 1e-12)] == [12, 5]
    assert len(hd.Lasso().path(d.X, d.y * 1e-12)) - 1 == 12


@row("can stay in the support")
def _():
    # Whether R's remainder is 0 depends on rounding, so only our side is checked.
    d = fixtures.diabetes_x2()
    ours = hd.Lasso().path(d.X, d.y).coefs.toarray()
    sizes = np.abs(ours) / np.abs(ours).max()
    assert ((ours[:-1] != 0) & (ours[1:] == 0)).any()
    assert not ((sizes > 0) & (sizes < 1e-12)).any()


@row("subscript out of bounds")
def _():
    noise = np.random.default_rng(1).standard_normal(n)
    with pytest.raises(RRuntimeError, match="subscript out of bounds"):
        linselect.tune_lasso(X, noise, refit=True)
    assert_allclose(gauss_lasso(X, noise).predict(X), noise.mean())


@row("never keep every column")
def _():
    d = fixtures.simulation(0, 50, 3, n_signals=3, rho=0, snr=10)
    theirs = linselect.tune_lasso(d.X, d.y, refit=True)
    assert theirs.support.size == linselect.var_select(d.X, d.y, ["lasso"])["lasso"].support.size
    assert (theirs.support.size, gauss_lasso(d.X, d.y).support_.size) == (2, 3)
    assert_allclose(gauss_lasso(d.X, d.y, max_dim=3).coef_, theirs.coef)


@row("From Δ = 50 on")
def _():
    dims = np.arange(1, 41)
    deltas = log_binomial(1000, dims) + 2 * np.log1p(dims)
    theirs = linselect.penalty([0, *deltas], 200, 1000)[1:]
    ratios = (theirs / hd.linselect_penalty(dims, 200, deltas))[deltas >= 50]
    assert 1 < ratios.min() < ratios.max() < 1.04


@row("changes its choice")
def _():
    d = fixtures.diabetes()
    expected = linselect.tune_lasso(d.X, d.y).support
    for changed in (np.c_[d.X, np.ones(442)], d.X + 1000, d.X * np.r_[1, 1, 1e6, np.ones(7)]):
        assert_array_equal(hd.Lasso(select="linselect").fit(changed, d.y).support_, expected)
        theirs = in_r(
            "tryCatch(tuneLasso(y, X, 'lasso')$lasso$Ls$support, error = function(e) 0)",
            "tall",
            X=changed,
            y=d.y,
        )
        assert not np.array_equal(theirs, expected + 1)


@row("the mean of y twice")
def _():
    theirs = in_r("as.vector(tuneLasso(y, X)$Glasso$Ls$fitted)", "tall")
    assert_allclose(theirs - y.mean(), gauss_lasso(X, y).predict(X))
    d = fixtures.diabetes()
    code = "LINselect::tuneLasso(y, X, 'Glasso', verbose = FALSE)$Glasso$CV$support"
    responses = d.y, d.y - d.y.mean()
    assert not np.array_equal(*(in_r(code, "tall", X=d.X, y=each) for each in responses))
    ours = (hd.Lasso(select="cv", refit=True).fit(d.X, each).coef_ for each in responses)
    assert_allclose(*ours)


@row("is all `NA`")
def _():
    assert np.isnan(linselect.tune_lasso(X, y).scores).all()
    ours = hd.Lasso(select=hd.LinSelect(whole_path=True)).fit(X, y)
    assert np.isfinite(ours.selection_["score"]).all()


@row("`max.iter` runs out")
def _():
    code = """withCallingHandlers(
        grpreg::grpreg(X, y, group, max.iter = 50)$lambda, warning = function(w) stop(w)
    )"""
    assert in_r(code, "tall").size < 100
    path = hd.GroupLasso(group, tol=1e-7).path(X, y)
    assert len(path) == 100
    assert GroupProblem(X, y, group, "lasso").violations(path).max() < 1e-6
    with patch.object(descent, "MAX_SWEEPS", 1), pytest.warns(ConvergenceWarning):
        hd.GroupLasso(group).path(X, y)


@row("`alpha < 1`")
def _():
    d = fixtures.birthwt()
    theirs = grpreg.path(d.X, d.y, d.groups, alpha=0.5)
    violations = {"theirs": [], "ours": []}
    for level, coef in zip(theirs.alphas[:40] / 2, theirs.coefs, strict=False):
        ours = hd.GroupLasso(d.groups, alpha=level, l2=level).fit(d.X, d.y).coef_
        for side, each in [("theirs", coef), ("ours", ours)]:
            violations[side].append(excess_of_zero_groups(d, each) / level - 1)
    assert max(violations["theirs"]) > 0.05
    assert max(violations["ours"]) < 1e-6


def excess_of_zero_groups(d, coef):
    """The least penalty at which the groups that are 0 satisfy the KKT conditions."""
    centred = d.X - d.X.mean(axis=0)
    residual = d.y - d.y.mean() - centred @ coef
    blocks = [centred[:, d.groups == g] for g in set(d.groups) - set(d.groups[coef != 0])]
    norms = [np.linalg.norm(residual @ np.linalg.qr(b).Q) / np.sqrt(b.size) for b in blocks]
    return max(norms, default=0.0)


@row("GCV has the log-likelihood")
def _():
    d = fixtures.birthwt()
    responses = d.y, d.y / 100
    assert len({grpreg.select(d.X, each, d.groups, "GCV").best for each in responses}) == 2
    ours = (hd.GroupLasso(d.groups, select="gcv").fit(d.X, each) for each in responses)
    assert len({fit.selected_index_ for fit in ours}) == 1


@row("under 1e-6")
def _():
    expected = grpreg.path(X, y, group, grid).coefs
    units = np.where(np.arange(p) == np.abs(expected[-1]).argmax(), 1e-8, 1)
    assert not grpreg.path(X * units, y, group, grid).coefs[:, units < 1].any()
    ours = hd.GroupLasso(group, tol=1e-7).path(X * units, y, grid).coefs.toarray()
    assert_allclose(ours * units, expected, atol=1e-5)


@pytest.mark.parametrize("in_r_cell", [cells[1] for cells in tables()[DIFFERENCES]])
def test_a_listed_difference_is_real(in_r_cell):
    checks = [check for phrase, check in CHECKS.items() if phrase in in_r_cell]
    assert len(checks) == 1, "Each row of differences needs one check in this file."
    checks[0]()
