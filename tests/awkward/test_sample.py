"""A seeded sample of the awkward problems, and a check that the check can fail."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import pyhdreg as hd
from pyhdreg.design import Design, read_features
from tests.awkward import check
from tests.awkward.optimality import check_optimality
from tests.awkward.problems import Awkward, draw
from tests.estimators import ENTRIES, Entry


@pytest.mark.parametrize("entry", ENTRIES, ids=lambda entry: repr(entry.estimator))
def test_awkward_problems(entry):
    outcomes = []
    for seed in range(20):
        problem = draw(entry, seed)
        print(f"seed {seed}: {problem}")
        outcomes.append(check(problem))
    assert "fitted" in outcomes


@pytest.mark.parametrize(
    ("estimator", "seed"),
    [
        (hd.GroupLasso(), 1),
        (hd.MCP(), 21),
        (hd.MCP(), 64),
        (hd.SCAD(), 96),
        (hd.BestOf(), 345),
        (hd.Dantzig(), 248),
        (hd.Dantzig(), 288),
    ],
    ids=repr,
)
def test_solvers_finish_on_near_copies_of_columns(estimator, seed):
    assert check(draw(Entry(estimator), seed)) == "fitted"


@pytest.mark.parametrize("shift", [0, 1e6])
def test_columns_that_unpenalised_ones_nearly_explain(shift):
    rng = np.random.default_rng(0)
    X = rng.standard_normal((50, 2)) @ rng.standard_normal((2, 30))
    X[:, 2:] += 1e-4 * np.outer(rng.standard_normal(50), rng.standard_normal(28)) + shift
    design = Design.of(read_features(X), unpenalized=np.arange(2))
    columns = design.columns(np.arange(30))
    assert_allclose(design.whole_gram, columns @ columns.T, atol=1e-10)


def test_a_slightly_wrong_level_is_noticed():
    X = np.random.default_rng(0).standard_normal((30, 6))
    problem = Awkward(None, X, X[:, 0] - X[:, 1], None, X, [])
    fit = hd.Lasso(0.1).fit(X, problem.y)
    check_optimality(problem, fit)
    fit.path_.levels["alpha"] *= 1.001
    with pytest.raises(AssertionError, match="stationarity"):
        check_optimality(problem, fit)
