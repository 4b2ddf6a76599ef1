"""The 165 examples are the stated designs, and their runs never change."""

from collections import Counter

import numpy as np
import pytest
from numpy.testing import assert_allclose

import pyhdreg as hd

EXAMPLES = hd.datasets.lasso_examples()


def test_the_family_is_a_product():
    assert [example.number for example in EXAMPLES] == list(range(165))
    assert set(Counter(example.design for example in EXAMPLES).values()) == {15}
    assert len({(example.n, example.p, example.snr) for example in EXAMPLES}) == 15


def test_the_first_run_is_fixed():
    X, y, _, sigma = EXAMPLES[0].draw(0)
    assert (X[0, 0], sigma, y[0]) == pytest.approx((0.66676084, 2.41698385, 4.14522844))


@pytest.mark.parametrize("example", EXAMPLES[1::15], ids=lambda example: example.design)
def test_runs_follow_their_example(example):
    runs = [example.draw(run) for run in range(100)]
    X, _, mean, sigma = runs[0]
    assert_allclose(mean, X @ example.coef)
    assert mean @ mean / (example.n * sigma**2) == pytest.approx(example.snr)
    rows = np.concatenate([run.X for run in runs])
    assert_allclose(rows.T @ rows / len(rows), example.covariance, atol=0.07)
    assert np.std([(run.y - run.mean) / run.sigma for run in runs]) == pytest.approx(1, abs=0.03)
