"""Projections on sequences of supports, against least squares on each."""

import numpy as np
import pytest

import pyhdreg as hd
from pyhdreg.candidates.projections import FEW_COLUMNS, project


def wandering(rng, width, steps=12):
    """Supports that grow past `FEW_COLUMNS`, while some columns leave and come back."""
    supports = rng.permutation(width) < np.linspace(0, 0.95 * width, steps)[:, None]
    return supports ^ (rng.random(supports.shape) < 0.02)


@pytest.mark.parametrize("kind", ["independent", "correlated", "copies", "wide", "one support"])
def test_large_supports_agree_with_least_squares(kind):
    rng = np.random.default_rng(0)
    n, width = 350 if kind == "wide" else 600, FEW_COLUMNS + 150
    X, y = rng.standard_normal((n, width)), rng.standard_normal(n)
    if kind == "correlated":
        X += 10 * rng.standard_normal((n, 1))
    if kind == "copies":
        X[:, -3:] = X[:, :3]
    supports = wandering(rng, width)[-1 if kind == "one support" else 0 :]
    fits = rng.standard_normal((3, width)) / width
    vectors = np.column_stack([y, y[:, None] - X @ fits.T])
    gram, options = X.T @ X, {"products": True, "coefs": True}
    given = project(gram, supports, X.T @ vectors, n, **options)
    implied = project(gram, supports, X.T @ y[:, None], n, fits=fits, **options)
    for s, support in enumerate(supports):
        coefs, _, rank, _ = np.linalg.lstsq(X[:, support], vectors)
        fitted = X[:, support] @ coefs
        for found in given, implied:
            assert found.ranks[s] == rank
            assert not found.coefs[s, ~support].any()
            np.testing.assert_allclose(X @ found.coefs[s], fitted[:, 0], atol=1e-6)
            np.testing.assert_allclose(found.squares[s], (fitted**2).sum(axis=0), rtol=1e-7)
            np.testing.assert_allclose(found.products[s], fitted[:, 0] @ fitted, atol=1e-5)


def test_linselect_scores_of_a_long_path_follow_their_definition():
    rng = np.random.default_rng(1)
    n, p = 900, FEW_COLUMNS + 60
    X = rng.standard_normal((n, p)) + rng.standard_normal((n, 1))
    y = X @ rng.standard_normal(p) + rng.standard_normal(n)
    fit = hd.Lasso(select=hd.LinSelect(whole_path=True)).fit(X, y)
    X, y, coefs = X - X.mean(axis=0), y - y.mean(), fit.path_.coefs.toarray()
    table, dims = fit.selection_, (coefs != 0).sum(axis=1) + 1
    np.testing.assert_allclose(table["rss"], ((y - coefs @ X.T) ** 2).sum(axis=1), rtol=1e-7)
    for i in range(10, len(coefs), 40):
        fitted, row, parts = X @ coefs[i], table.iloc[i], []
        for support in coefs[dims == row["space_dim"]] != 0:
            inside = X[:, support] @ np.linalg.lstsq(X[:, support], fitted)[0]
            parts.append([((y - inside) ** 2).sum(), ((fitted - inside) ** 2).sum() / 2])
        own = row[["residual", "approximation"]].to_numpy(float)
        assert np.isclose(parts, own, rtol=1e-6, atol=1e-4).all(axis=1).any()
