"""Logistic, Poisson and Cox regression against glmnet, grpreg, glm and coxph."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import pyhdreg as hd
from r_reference import fixtures
from r_reference import likelihood as r
from r_reference.session import evaluate
from tests import likelihood_oracle as oracle
from tests.likelihood_oracle import FAMILIES, draw

SINGLE = ["binomial", "poisson", "cox"]


def data(family, source):
    """Return X, y and groups."""
    if source == "real":
        found = fixtures.outcomes(family)
        return found.X, found.y, found.groups
    X, y = draw(family, 1, *{"tall": (150, 12), "wide": (60, 120)}[source])
    return X, y, np.arange(X.shape[1]) // 3


def dense(path):
    return path.coefs if isinstance(path.coefs, np.ndarray) else path.coefs.toarray()


def assert_same(ours, theirs, X):
    """Compare standardised coefficients, and the linear predictors at the mean of X."""
    coefs = dense(ours)
    assert_allclose(coefs * X.std(axis=0), theirs.coefs * X.std(axis=0), atol=1e-5, rtol=0)
    if theirs.intercepts.any():
        centres = coefs @ X.mean(axis=0) + ours.intercepts
        assert_allclose(centres, theirs.coefs @ X.mean(axis=0) + theirs.intercepts, atol=1e-5)


@pytest.mark.parametrize("family", [*SINGLE, "multinomial"])
@pytest.mark.parametrize("source", ["real", "tall", "wide"])
def test_lasso_paths(family, source):
    X, y, _ = data(family, source)
    ours = FAMILIES[family]().path(X, y)
    assert r.glmnet(family, X, y, nlambda=3, lambda_min_ratio=0.5).alphas[0] == pytest.approx(
        ours.alphas[0]
    )
    # Further down, glmnet takes a minute on the glass, and seconds on wide survival data.
    alphas = ours.alphas[: 20 if (family, source) == ("multinomial", "real") else 40 : 3]
    assert_same(FAMILIES[family]().path(X, y, alphas), r.glmnet(family, X, y, alphas), X)


@pytest.mark.parametrize("family", SINGLE)
@pytest.mark.parametrize("source", ["real", "wide"])
@pytest.mark.parametrize("standardize", [True, False])
def test_weights_offsets_bounds_and_free_columns(family, source, standardize):
    (X, y, _), rng = data(family, source), np.random.default_rng(0)
    (n, p), factors = X.shape, np.append(0.0, rng.uniform(0.5, 2, X.shape[1] - 1))
    factors *= p / factors.sum()  # as glmnet would
    weights, offset = rng.uniform(0.3, 3, n), 0.3 * rng.standard_normal(n)
    low, high = rng.choice([-np.inf, -0.05, 0], p), rng.choice([np.inf, 0.05], p)
    bounds = dict(enumerate(zip(low, high, strict=True)))
    model = FAMILIES[family](bounds=bounds, penalty_weights=factors, standardize=standardize)
    alphas = model.path(X, y, None, weights, offset=offset).alphas[1:50:4]
    options = {"lower_limits": low, "upper_limits": high, "penalty_factor": factors}
    theirs = r.glmnet(
        family, X, y, alphas, weights=weights, offset=offset, standardize=standardize, **options
    )
    assert_same(model.path(X, y, alphas, weights, offset=offset), theirs, X)


@pytest.mark.parametrize("family", [*SINGLE, "multinomial"])
@pytest.mark.parametrize("source", ["tall", "wide"])
def test_ridge_and_elastic_net(family, source):
    (X, y, _), alphas, make = data(family, source), np.array([10, 3.0]), FAMILIES[family]
    assert_same(
        make(penalty="ridge").path(X, y, alphas), r.glmnet(family, X, y, alphas, alpha=0), X
    )
    theirs = r.glmnet(family, X, y, np.array([0.2]), alpha=0.25)
    assert_same(make(l2=0.15).path(X, y, [0.05]), theirs, X)


@pytest.mark.parametrize("ties", ["efron", "breslow"])
def test_ties_and_strata(ties):
    X, y, _ = data("cox", "wide")
    strata, alphas = np.arange(len(y)) % 3, np.geomspace(0.3, 0.08, 8)
    theirs = r.glmnet("cox", X, y, alphas, strata + 1, cox_ties=ties)
    assert_same(hd.Cox(ties=ties).path(X, y, alphas, strata=strata), theirs, X)


@pytest.mark.parametrize("family", SINGLE)
@pytest.mark.parametrize("source", ["real", "tall", "wide"])
def test_group_lasso_paths(family, source):
    X, y, groups = data(family, source)
    if family == "cox":  # grpsurv orders tied times as they come
        y = y + np.c_[np.linspace(0, 0.1, len(y)), np.zeros(len(y))]
    model = FAMILIES[family](groups=groups)
    # Further down, some probabilities are near 0, and grpreg's own KKT conditions fail by 1e-6.
    alphas = model.path(X, y).alphas[:28:3]
    assert_same(model.path(X, y, alphas), r.grpreg(family, X, y, groups, alphas), X)


@pytest.mark.parametrize("family", ["binomial", "cox"])
@pytest.mark.parametrize("penalty", ["mcp", "scad"])
def test_concave_paths(family, penalty):
    X, y, groups = data(family, "real" if family == "binomial" else "tall")
    if family == "cox":
        y = y + np.c_[np.linspace(0, 0.1, len(y)), np.zeros(len(y))]
    model = FAMILIES[family](groups=groups, penalty=penalty)
    alphas = model.path(X, y).alphas[:50]
    theirs = r.grpreg(family, X, y, groups, alphas, "gr" + penalty.upper())
    assert_same(model.path(X, y, alphas), theirs, X)


@pytest.mark.parametrize("family", ["binomial", "poisson"])
def test_no_penalty_is_glm(family):
    (X, y, _), rng = data(family, "real"), np.random.default_rng(0)
    weights, offset = rng.uniform(0.3, 3, len(y)), 0.3 * rng.standard_normal(len(y))
    fit = FAMILIES[family](0).fit(X, y, weights, offset=offset)
    theirs = r.glm(family, X, y, weights / weights.mean(), offset)
    assert_allclose(np.append(fit.intercept_, fit.coef_), theirs["coef"], atol=1e-5)
    assert fit.deviance_ == pytest.approx(theirs["deviance"].item())


@pytest.mark.parametrize("ties", ["efron", "breslow"])
@pytest.mark.parametrize("source", ["real", "tall"])
def test_no_penalty_is_coxph(ties, source):
    (X, y, _), rng = data("cox", source), np.random.default_rng(0)
    X = X[:, :-1]  # the real table has a full set of dummies
    weights, strata = rng.uniform(0.3, 3, len(y)), rng.integers(0, 2, len(y))
    times = np.quantile(y[:, 0], [0, 0.2, 0.5, 0.9])
    fit = hd.Cox(0, ties=ties).fit(X, y, weights, strata=strata)
    theirs = r.coxph(X, y, weights, strata, ties, times)
    assert_allclose(fit.coef_, theirs["coef"], atol=1e-5)
    assert fit.score(X, y, weights, strata=strata) == pytest.approx(theirs["concordance"].item())
    survival = fit.predict_survival(X[:1], times, strata=strata[:1])
    assert_allclose(survival[0], theirs["survival"], atol=1e-6)


@pytest.mark.parametrize("family", [*SINGLE, "multinomial"])
def test_cross_validated_deviance(family):
    (X, y, _), alphas = data(family, "tall"), np.geomspace(0.1, 0.005, 6)
    folds = fixtures.fold_labels(len(y))
    if family == "cox":
        y = y + np.c_[np.linspace(0, 0.1, len(y)), np.zeros(len(y))]
    fit = FAMILIES[family](alphas, select=hd.CrossValidation(folds)).fit(X, y)
    ours, theirs = fit.selection_["score"], r.cross_validate(family, X, y, folds, alphas).errors
    # The constant of a partial likelihood's deviance is a convention.
    shift = (theirs - ours).mean() * (family == "cox")
    assert_allclose(ours + shift, theirs, atol=1e-5)


def test_a_surv_is_read_as_it_is():
    X, y, _ = data("cox", "real")
    surv = evaluate("survival::Surv(y[, 1], y[, 2])", y=y)
    assert_allclose(hd.Cox(0.05).fit(X, surv).coef_, hd.Cox(0.05).fit(X, y).coef_)
    with pytest.raises(ValueError, match="right-censored"):
        hd.Cox().fit(X, evaluate("survival::Surv(y[, 1], y[, 2], type = 'left')", y=y))
    with pytest.raises(ValueError, match="use Cox"):
        hd.Lasso().fit(X, surv)


@pytest.mark.parametrize("penalty", ["gel", "cMCP"])
@pytest.mark.parametrize("source", ["real", "tall"])
def test_bi_level_paths(penalty, source):
    X, y, groups = data("huber", "tall")
    if source == "real":
        X, y, groups = (getattr(fixtures.birthwt(), name) for name in ("X", "y", "groups"))
    theirs = r.grpreg("gaussian", X, y, groups, penalty=penalty)
    ours = hd.GroupLasso(groups, penalty.lower(), tol=1e-5).path(X, y, clusters=np.arange(len(y)))
    assert_allclose(ours.alphas, theirs.alphas)
    assert_same(ours, theirs, X)


@pytest.mark.parametrize("source", ["tall", "wide"])
def test_least_squares_within_bounds(source):
    (X, y, _), alphas = data("huber", source), np.geomspace(1, 0.05, 10)
    theirs = r.glmnet("gaussian", X, y, alphas, lower_limits=-0.1, upper_limits=0.3)
    assert_same(hd.Lasso(bounds=(-0.1, 0.3)).path(X, y, alphas), theirs, X)


def test_where_grpreg_finds_another_local_minimum():
    """On these wide data the two MCP paths part ways, and both satisfy the KKT conditions."""
    (X, y), singles, ones = draw("binomial", 2, 60, 120), np.arange(120), np.ones(60)
    model = hd.Logistic(penalty="mcp")
    alphas = model.path(X, y).alphas
    ours, theirs = model.path(X, y, alphas), r.grpreg("binomial", X, y, singles, alphas, "grMCP")
    count = theirs.alphas.size
    at = np.flatnonzero(abs(dense(ours)[:count] - theirs.coefs).max(axis=1) > 0.01)[0]
    for coef, intercept in ours[at], (theirs.coefs[at], theirs.intercepts[at]):
        errors = oracle.residuals("binomial", y, X @ coef + intercept, ones)

        def slopes(group, norm, rank):
            return oracle.slope("mcp", norm, alphas[at], curvature=0.25)

        assert oracle.violation(X, errors, coef, ones, singles, slopes) < 1e-5
