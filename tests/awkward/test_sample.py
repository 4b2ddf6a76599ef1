"""A seeded sample of the awkward problems, and a check that the check can fail."""

import numpy as np
import pytest

import pyhdreg as hd
from tests.awkward import check
from tests.awkward.optimality import check_optimality
from tests.awkward.problems import Awkward, draw
from tests.estimators import ENTRIES


@pytest.mark.parametrize("entry", ENTRIES, ids=lambda entry: repr(entry.estimator))
def test_awkward_problems(entry):
    outcomes = []
    for seed in range(20):
        problem = draw(entry, seed)
        print(f"seed {seed}: {problem}")
        outcomes.append(check(problem))
    assert "fitted" in outcomes


def test_a_slightly_wrong_level_is_noticed():
    X = np.random.default_rng(0).standard_normal((30, 6))
    problem = Awkward(None, X, X[:, 0] - X[:, 1], None, X, [])
    fit = hd.Lasso(0.1).fit(X, problem.y)
    check_optimality(problem, fit)
    fit.path_.levels["alpha"] *= 1.001
    with pytest.raises(AssertionError, match="stationarity"):
        check_optimality(problem, fit)
