"""Every method with every rule: it works, or is refused with the rules that do apply."""

import re

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone

import pyhdreg as hd
from pyhdreg.rules.base import NAMED
from tests.estimators import ENTRIES

pytestmark = pytest.mark.filterwarnings("ignore:.*near its cap")

# Fewer refits than by default keep this quick.
RULES = {name: rule() for name, rule in NAMED.items() if rule.__module__.startswith("pyhdreg.")}
RULES |= {"cv": hd.CrossValidation(3), "lqo": hd.LeaveQOut(8, max_splits=2)}
TUNED = [entry for entry in ENTRIES if "select" in entry.estimator.get_params(deep=False)]


def each(*tags):
    found = [entry for entry in TUNED if set(tags) <= set(entry.tags.split())]
    return pytest.mark.parametrize("entry", found, ids=lambda entry: repr(entry.estimator))


def draw(entry, n=48):
    """Return X, y and the mean of y, for a signal that any method can find."""
    rng = np.random.default_rng(0)
    if "signal" in entry.tags.split():
        X = np.arange(float(n))[:, None]
        mean = 6.0 * (X[:, 0] >= n // 2)
    else:
        X = rng.standard_normal((n, 4))
        X[:, 1] += 2 * X[:, 0]
        mean = 3 * X[:, 0]
    return X, mean + 0.5 * rng.standard_normal(n), mean


def attempt(entry, rule, X, y):
    """Return the fit, or the error that refuses it."""
    try:
        return clone(entry.estimator).set_params(select=rule).fit(X, y)
    except ValueError as error:
        return error


def is_refusal(outcome):
    return isinstance(outcome, ValueError) and "The rules that apply are" in str(outcome)


@each()
def test_works_or_is_refused_with_the_list(entry):
    X, y, mean = draw(entry)
    outcomes = {name: attempt(entry, rule, X, y) for name, rule in RULES.items()}
    working = {name: fit for name, fit in outcomes.items() if not is_refusal(fit)}
    assert working
    for name, fit in working.items():
        assert not isinstance(fit, ValueError), f"{name}: {fit}"
        assert np.mean((fit.predict(X) - mean) ** 2) < 0.3 * mean.var(), name
        assert 0 <= fit.sigma_ < y.std(), name
    for name in outcomes.keys() - working.keys():
        listed = re.findall(r"'(\w+)'", str(outcomes[name]).partition("apply are")[2])
        assert set(listed) & RULES.keys() == working.keys(), name


@each()
def test_choosing_again_is_fitting_again(entry):
    X, y, _ = draw(entry)
    path = clone(entry.estimator).fit(X, y).path_
    for rule in (RULES["holdout"], RULES["bic"]):
        if not is_refusal(fit := attempt(entry, rule, X, y)):
            assert_allclose(path.select(rule, X, y).predict(X), fit.predict(X), atol=1e-6)


@each("sparse")
def test_no_noise_gives_the_smallest_exact_model(entry):
    X = np.random.default_rng(0).standard_normal((50, 12))
    for name, rule in RULES.items():
        if not is_refusal(fit := attempt(entry, rule, X, 2 * X[:, 0])):
            assert not isinstance(fit, ValueError), f"{name}: {fit}"
            assert_array_equal(fit.support_, [0], name)
            assert_allclose(fit.coef_[0], 2, rtol=1e-3, err_msg=name)


@each()
def test_too_few_rows_give_the_number_needed(entry):
    X, y, _ = draw(entry, 2)
    for name, rule in RULES.items():
        outcome = attempt(entry, rule, X, y)
        assert is_refusal(outcome) or re.search(r"at least \d+", str(outcome)), f"{name}: {outcome}"


@pytest.mark.parametrize("name", RULES)
def test_the_number_needed_is_enough(name):
    entry = next(entry for entry in TUNED if type(entry.estimator) is hd.Lasso)
    X, y, _ = draw(entry)
    needed = int(re.search(r"at least (\d+)", str(attempt(entry, name, X[:1], y[:1])))[1])
    assert isinstance(attempt(entry, name, X[: needed - 1], y[: needed - 1]), ValueError)
    assert np.isfinite(attempt(entry, name, X[:needed], y[:needed]).predict(X)).all()
