"""Group penalties against R's grpreg, and the multi-task lasso against glmnet."""

from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose

import pyhdreg as hd
from pyhdreg.methods.estimator import all_candidates
from r_reference import fixtures, glmnet, grpreg
from r_reference.session import call
from tests.group_oracle import GroupProblem

each_penalty = pytest.mark.parametrize("penalty", ["lasso", "mcp", "scad"])


def awkward(n):
    """Unequal, interleaved, string-labelled groups: with a copy, a constant and all dummies."""
    d, rng = fixtures.simulation(n, n, 60, n_signals=8), np.random.default_rng(n)
    X, labels = d.X * rng.uniform(0.5, 4, 60) + 3, rng.choice(list("abcdefghijklmno"), 60)
    X[:, 1], labels[1] = -2 * X[:, 0], labels[0]
    X[:, 2] = 7.0
    X[:, 3:7], labels[3:7] = np.eye(4)[np.arange(n) % 4], "factor"
    return replace(d, X=X, y=d.y + 2 * X[:, 3], groups=labels)


# The data, options for both sides, and options for grpreg alone.
CASES = {
    "birthwt": (fixtures.birthwt, {}, {}),
    "birthwt, unpenalised": (fixtures.birthwt, {"unpenalized": [0, 1, 2, 8]}, {}),
    "birthwt, weighted": (fixtures.birthwt, {"penalty_weights": np.linspace(0.5, 2, 8)}, {}),
    "bardet": (fixtures.bardet, {}, {"lambda_min": 0.05}),
    "awkward, tall": (lambda: awkward(150), {}, {}),
    "awkward, wide": (lambda: awkward(50), {}, {}),
    "groups of 5": (lambda: fixtures.simulation(1, 100, 500, group_size=5), {}, {}),
    "single columns": (lambda: fixtures.simulation(0, 60, 100), {}, {}),
}
# Where a concave path finds another local minimum than grpreg's, and at how many levels at most.
OTHER_MINIMA = {("bardet", "mcp"): 5}


@each_penalty
@pytest.mark.parametrize("case", CASES)
def test_path(case, penalty):
    load, shared, options = CASES[case]
    d = load()
    theirs = grpreg.path(d.X, d.y, d.groups, penalty=penalty, **shared, **options)
    ours = hd.GroupLasso(d.groups, penalty, **shared, tol=1e-7).path(d.X, d.y, theirs.alphas)
    errors = np.column_stack([ours.coefs - theirs.coefs, ours.intercepts - theirs.intercepts])
    differing = (np.abs(errors).max(axis=1) > 1e-6).sum()
    assert len(ours) == 100
    assert differing <= OTHER_MINIMA.get((case, penalty), 0), np.abs(errors).max()
    if differing:
        oracle = GroupProblem(d.X, d.y, d.groups, penalty)
        assert oracle.violations(ours).max() < 2e-7


@pytest.mark.parametrize("case", ["birthwt", "groups of 5"])
def test_default_grid_starts_as_grpregs(case):
    d = CASES[case][0]()
    ours = hd.GroupLasso(d.groups).path(d.X, d.y).alphas
    assert_allclose(ours[:100], grpreg.path(d.X, d.y, d.groups, eps=1e-4).alphas, rtol=1e-10)


@each_penalty
@pytest.mark.parametrize("case", ["birthwt", "awkward, tall"])
def test_cross_validation(case, penalty):
    d = CASES[case][0]()
    folds = fixtures.fold_labels(len(d.y), seed=0)
    theirs = grpreg.cross_validate(d.X, d.y, d.groups, folds, penalty=penalty)
    ours = hd.GroupLasso(d.groups, penalty, select=hd.CrossValidation(folds), tol=1e-7).fit(
        d.X, d.y, clusters=d.apart
    )
    assert_allclose(ours.selection_.score, theirs.errors, rtol=1e-6)
    assert_allclose(theirs.errors[ours.selected_index_], theirs.errors.min(), rtol=1e-9)


@each_penalty
@pytest.mark.parametrize("name", ["AIC", "AICc", "BIC"])
def test_information_criteria_given_grpregs_df(name, penalty):
    """grpreg counts degrees of freedom by a formula of its own; all else must agree."""
    d = fixtures.birthwt()
    theirs = grpreg.select(d.X, d.y, d.groups, name, penalty=penalty)
    fits = all_candidates(
        hd.GroupLasso(d.groups, penalty, tol=1e-7), d.X, d.y, theirs.path.alphas, None, d.apart
    )
    fits.df = theirs.path.df
    selection = getattr(hd, name)().choose(fits)
    assert np.ptp(selection.scores - theirs.scores) < 1e-5
    assert_allclose(theirs.scores[selection.index], theirs.scores.min(), atol=1e-6)


@pytest.mark.parametrize(("n", "p"), [(80, 20), (30, 70)])
def test_multi_task_lasso_equals_glmnet(n, p):
    X, rng = fixtures.simulation(0, n, p).X * np.geomspace(0.5, 2, p), np.random.default_rng(1)
    Y = X[:, :4] @ rng.standard_normal((4, 3)) + rng.standard_normal((n, 3)) + 2
    theirs = call(
        """fit <- glmnet::glmnet(X, Y, family = "mgaussian", nlambda = 30, control = control)
        coefs <- do.call(rbind, lapply(fit$beta, as.matrix))
        list(alphas = fit$lambda, coefs = coefs, a0 = fit$a0)""",
        X=X,
        Y=Y,
        control=glmnet.CONVERGED,
    )
    ours = hd.MultiTaskLasso(tol=1e-7).path(X, Y, theirs["alphas"])
    assert_allclose(ours.coefs.reshape(30, -1), theirs["coefs"].T, atol=1e-6)
    assert_allclose(ours.intercepts, theirs["a0"].T, atol=1e-6)
