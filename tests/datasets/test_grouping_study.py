"""The simulated design is the one that the GR-LOL paper describes."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from pyhdreg.datasets import make_grouping_study


def test_correlations_and_noise():
    study = make_grouping_study(20_000, 10, n_signals=4, pi=0.4, rho=0.6, n_test=20_000)
    expected = np.zeros((10, 10))
    expected[np.ix_(study.correlated, study.correlated)] = 0.6
    np.fill_diagonal(expected, 1)
    assert study.correlated.size == 4
    assert_array_equal(np.flatnonzero(study.coef), range(4))
    for X, y in [(study.X, study.y), (study.X_test, study.y_test)]:
        assert_allclose(np.cov(X.T), expected, atol=0.05)
        assert np.std(X @ study.coef) / np.std(y - X @ study.coef) == pytest.approx(5, rel=0.03)


def test_held_out_rows_do_not_change_the_others():
    assert_array_equal(make_grouping_study(20, 30).y, make_grouping_study(20, 30, n_test=5).y)


@pytest.mark.parametrize("options", [{"rho": 1.5}, {"pi": -1}, {"n_signals": 1001}, {"snr": 0}])
def test_bad_arguments_are_named(options):
    with pytest.raises(ValueError, match=next(iter(options))):
        make_grouping_study(**options)
