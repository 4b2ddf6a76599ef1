"""Row-sparse candidates against explicit projectors."""

from dataclasses import dataclass

import numpy as np
import pytest
from numpy.testing import assert_allclose

from pyhdreg.candidates import RowFits, least_squares
from pyhdreg.design import read_data
from pyhdreg.methods.linear import SparseMethod
from pyhdreg.methods.multi_response import MultiResponse


@dataclass(eq=False, repr=False)
class Halved(MultiResponse, SparseMethod):
    """Half of least squares on the first columns."""

    select: str = "linselect"

    def _propose(self, problem, levels):
        columns, sizes = np.arange(5), np.arange(6)
        coefs = least_squares(problem, columns, columns < sizes[:, None]) / 2
        yield RowFits(
            method=self, problem=problem, levels={"size": sizes}, columns=columns, coefs=coefs
        )


@pytest.fixture(params=[(), (3,)], ids=["one response", "three"])
def data(request):
    rng = np.random.default_rng(0)
    X = rng.standard_normal((40, 8))
    signal = X[:, :2] @ rng.uniform(2, 3, (2, *request.param))
    return X, 5 + signal + rng.standard_normal(signal.shape)


def test_spaces_match_explicit_projectors(data):
    X, y = data
    method = Halved()
    fits = next(method._propose(method._problem(read_data(X, y)), None))
    Y, centred = (y - y.mean(axis=0)).reshape(40, -1), X - X.mean(axis=0)
    projectors = np.array([centred[:, :k] @ np.linalg.pinv(centred[:, :k]) for k in range(6)])
    fitted = (projectors @ Y / 2)[:, None]

    def squares(values):
        return (values**2).sum(axis=(-2, -1))

    assert_allclose(fits.rss, squares(Y - fitted)[:, 0])
    assert_allclose(fits.spaces.rss, squares(Y - projectors @ Y))
    assert_allclose(fits.refitted().rss, fits.spaces.rss)
    assert_allclose(fits.spaces.inside, squares(projectors @ (Y - fitted)), atol=1e-9)
    assert_allclose(fits.spaces.outside, squares(fitted - projectors @ fitted), atol=1e-9)
    assert_allclose(fits.spaces.dim, Y.shape[1] * np.arange(6) + 1)


@pytest.mark.parametrize("rule", ["auto", "linselect", "cv"])
def test_shapes_follow_scikit_learn(data, rule):
    X, y = data
    fit = Halved(select=rule).fit(X, y)
    assert {0, 1} <= set(fit.support_)
    assert fit.coef_.shape == (*y.shape[1:], 8)
    assert fit.path_.coefs.shape == (6, *y.shape[1:], 8)
    assert_allclose(fit.predict(X), X @ fit.coef_.T + fit.intercept_)
    assert len(fit.summary().to_frame()) == fit.support_.size + 1
