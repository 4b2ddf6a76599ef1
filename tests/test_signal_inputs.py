"""Awkward inputs and scikit-learn's conventions, for the methods that take one column of positions.

`check_estimator` cannot run on them, because it passes several columns.
"""

import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone, is_regressor
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import KFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils import estimator_checks

from tests.estimators import each

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")
signal = each("signal", without=())
N = 64


@pytest.fixture
def X():
    return np.sort(np.random.default_rng(0).uniform(0, 10, N))[:, None]


@pytest.fixture
def y(X):
    return 4.0 * (X[:, 0] > 5) + np.sin(X[:, 0]) + 0.3 * np.random.default_rng(1).standard_normal(N)


def named(X):
    return pd.DataFrame(X, columns=["time"])


def assert_close(found, expected, tolerance=1e-7):
    assert_allclose(found, expected, rtol=0, atol=tolerance * np.abs(expected).max())


# Positions


@signal
def test_follows_the_signal_and_predicts_anywhere(make, X, y):
    fit = make().fit(X, y)
    assert fit.score(X, y) > 0.8
    assert 0.1 < fit.sigma_ < 1
    predicted = fit.predict(np.linspace(-50, 50, 333)[:, None])
    assert predicted.shape == (333,)
    assert np.isfinite(predicted).all()


@signal
def test_more_columns_are_refused(make, X, y):
    with pytest.raises(ValueError, match="single column"):
        make().fit(np.c_[X, X], y)
    with pytest.raises(ValueError, match="2 features"):
        make().fit(X, y).predict(np.c_[X, X])


@signal
@pytest.mark.parametrize("decimals", [12, 1], ids=["distinct", "tied"])
def test_order_of_the_rows_does_not_matter(make, X, y, decimals):
    X, weights = X.round(decimals), np.linspace(1, 2, N)
    order = np.random.default_rng(2).permutation(N)
    plain, shuffled = make().fit(X, y, weights), make().fit(X[order], y[order], weights[order])
    assert_close(shuffled.predict(X[order]), plain.predict(X)[order])
    assert plain.score(X, y) > 0.8


@signal
def test_positions_that_differ_by_rounding(make, X, y):
    X[1::2] = np.nextafter(X[::2], np.inf)
    assert make().fit(X, y).score(X, y) > 0.7


@signal
def test_two_positions(make, X, y):
    X = 1.0 * (X > 5)
    means = np.where(X[:, 0], y[X[:, 0] == 1].mean(), y[X[:, 0] == 0].mean())
    assert_close(make().fit(X, y).predict(X), means, 0.1)


# Degenerate data


@signal
@pytest.mark.parametrize("value", [0.0, 0.1, np.float32(0.1)])
def test_one_position_gives_the_mean(make, y, value):
    X = np.full((N, 1), value)
    assert_allclose(make().fit(X, y).predict(X + np.arange(N)[:, None]), y.mean())


@signal
def test_constant_response(make, X):
    fit = make().fit(X, np.full(N, 0.1))
    assert_allclose(fit.predict(X), 0.1, rtol=1e-12)
    assert fit.sigma_ == 0


@signal
def test_ten_rows_are_enough(make, X, y):
    assert np.isfinite(make().fit(X[::7], y[::7]).predict(X)).all()


@signal
def test_cross_validation(make, X, y):
    options = {"select": "cv"} if "select" in make().get_params() else {}
    assert make(**options).fit(X, y).score(X, y) > 0.8


# Units


@signal
@pytest.mark.parametrize(("factor", "shift"), [(1e-12, 0), (1e12, 0), (1, 1e6)])
def test_units_of_the_response(make, X, y, factor, shift):
    plain, moved = make().fit(X, y), make().fit(X, y * factor + shift)
    assert_close((moved.predict(X) - shift) / factor, plain.predict(X), 1e-6)
    assert_allclose(moved.sigma_ / factor, plain.sigma_, rtol=1e-6)


@signal
@pytest.mark.parametrize(("factor", "shift"), [(1e-12, 0), (1e12, 0), (1, 1e6)])
def test_units_of_the_positions(make, X, y, factor, shift):
    moved = X * factor + shift
    assert_close(make().fit(moved, y).predict(moved), make().fit(X, y).predict(X), 1e-6)


@signal
def test_zero_weight_drops_the_row(make, X, y):
    weights = np.random.default_rng(1).integers(0, 4, N)
    kept = weights > 0
    dropped = make().fit(X[kept], y[kept], 10 * weights[kept])
    weighted = make().fit(X, np.where(kept, y, 1e9), weights)
    assert_close(weighted.predict(X), dropped.predict(X))
    assert_allclose(weighted.sigma_, dropped.sigma_, rtol=1e-6)


# Containers


@signal
def test_containers(make, X, y):
    X = np.round(10 * X)
    expected = make().fit(X, y).predict(X)
    strided, table = np.c_[X, X][:, :1], named(X).astype("Int64")
    for same in (X.astype(int), X.astype(np.float32), X.tolist(), strided, table):
        assert_close(make().fit(same, y).predict(same), expected)
    assert_close(make().fit(X, y[:, None]).predict(X), expected)


@signal
def test_inputs_are_neither_changed_nor_shared(make, X, y):
    weights = np.linspace(0, 2, N)
    for array in (X, y, weights):
        array.flags.writeable = False
    expected = make().fit(X, y, weights).predict(X)
    copies = X.copy(), y.copy(), weights.copy()
    fit = make().fit(*copies)
    for array in copies:
        array[:] = 1
    assert_array_equal(fit.predict(X), expected)


@signal
def test_column_is_matched_by_name(make, X, y):
    fit = make().fit(named(X), y)
    assert_array_equal(fit.feature_names_in_, ["time"])
    assert_array_equal(fit.predict(named(X).assign(a="text").iloc[:, ::-1]), fit.predict(named(X)))
    with pytest.raises(ValueError, match="time"):
        fit.predict(pd.DataFrame(X, columns=["place"]))
    with pytest.raises(ValueError, match="another order"):
        make().fit(named(X), pd.Series(y)[::-1])


@signal
@pytest.mark.parametrize(
    "column",
    [
        [np.nan, *range(N - 1)],
        [*range(N - 1), np.inf],
        pd.array([pd.NA, *range(N - 1)], "Int64"),
        ["1,5", "2,5"] * (N // 2),
        pd.date_range("2020-01-01", periods=N),
    ],
    ids=["nan", "inf", "NA", "decimal comma", "date"],
)
def test_bad_column_is_named(make, X, y, column):
    with pytest.raises(ValueError, match="'time'"):
        make().fit(pd.DataFrame({"time": column}), y)
    with pytest.raises(ValueError, match="'time'"):
        make().fit(named(X), y).predict(pd.DataFrame({"time": column}))


# scikit-learn


@signal
@pytest.mark.parametrize(
    "check",
    [
        "check_estimator_cloneable",
        "check_estimator_repr",
        "check_get_params_invariance",
        "check_no_attributes_set_in_init",
        "check_parameters_default_constructible",
        "check_set_params",
        "check_valid_tag_types",
    ],
)
def test_conventions(make, check):
    getattr(estimator_checks, check)(type(make()).__name__, make())


@signal
def test_life_cycle(make, X, y):
    estimator = make()
    parameters = estimator.get_params()
    with pytest.raises(NotFittedError):
        estimator.predict(X)
    assert estimator.fit(X[::2], -y[::2]).fit(X, y) is estimator
    assert (estimator.get_params(), estimator.n_features_in_) == (parameters, 1)
    for other in (pickle.loads(pickle.dumps(estimator)), clone(estimator).fit(X, y)):
        assert_array_equal(other.predict(X), estimator.predict(X))
    assert_close([estimator.predict(X[[i]])[0] for i in (3, 40)], estimator.predict(X)[[3, 40]])


@signal
def test_in_a_pipeline(make, X, y):
    pipeline = make_pipeline(StandardScaler(), make())
    assert is_regressor(pipeline)
    assert cross_val_score(pipeline, X, y, cv=KFold(4, shuffle=True, random_state=0)).mean() > 0.7


@signal
def test_record_of_the_fit(make, X, y):
    fit = make().fit(X, y)
    assert fit.selection_["selected"].sum() == 1
    assert len(fit.path_) == len(fit.selection_)
    assert "sigma" in repr(fit.summary())
