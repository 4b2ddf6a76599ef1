"""Best subsets against R's leaps, and against the exhaustive search of LINselect."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import pyhdreg as hd
from r_reference import fixtures, leaps
from r_reference.session import call


@pytest.mark.parametrize(
    ("name", "width", "max_size"),
    [("diabetes", 10, None), ("diabetes_x2", 28, None), ("diabetes_x2", 64, 4), ("bardet", 100, 3)],
)
@pytest.mark.parametrize("plain", [True, False], ids=["plain", "weighted, no intercept"])
def test_every_size_has_the_subset_of_leaps(name, width, max_size, plain):
    data = fixtures.REAL[name]()
    X, y = data.X[:, :width], data.y
    weights = None if plain else np.linspace(0.5, 1.5, len(y))
    supports, rss = leaps.best_subsets(
        X, y, max_size=max_size, weights=weights, fit_intercept=plain
    )
    fit = hd.BestSubset(max_features=max_size, fit_intercept=plain).fit(X, y, weights)
    assert_array_equal(fit.path_.coefs.toarray()[1:] != 0, supports)
    assert_allclose(fit.selection_["rss"][1:], rss, rtol=1e-9)


def test_linselect_chooses_the_subset_of_varselect():
    data = fixtures.REAL["diabetes"]()
    best = call(
        "LINselect::VARselect(y, X, method = 'exhaustive', verbose = FALSE)$exhaustive[1:2]",
        X=data.X,
        y=data.y,
    )
    fit = hd.BestSubset(select="linselect").fit(data.X, data.y)
    assert_array_equal(fit.support_ + 1, np.sort(best["support"]))
    assert_allclose(fit.selection_["score"].min(), best["crit"], rtol=1e-6)
