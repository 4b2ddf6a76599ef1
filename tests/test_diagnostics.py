"""The constants of a design against brute force, and the boundaries of `diagnose`."""

import itertools

import cvxpy as cp
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn import linear_model

import pyhdreg as hd
from pyhdreg.diagnostics import eigenvalue
from r_reference import fixtures


def design(seed, n, p, rho=0.5):
    X = fixtures.simulation(seed, n, p, n_signals=1, rho=rho).X
    X = X - X.mean(axis=0)
    return X / np.linalg.norm(X, axis=0)


def brute_compatibility(X, size, xi):
    u, signs = cp.Variable(X.shape[1]), cp.Parameter(size)
    limits = [cp.multiply(signs, u[:size]) >= 0, signs @ u[:size] == 1, cp.norm1(u[size:]) <= xi]
    problem, values = cp.Problem(cp.Minimize(cp.norm(X @ u)), limits), []
    for pattern in itertools.product([1.0, -1.0], repeat=size):
        signs.value = np.array(pattern)
        values.append(problem.solve(cp.CLARABEL))
    return np.sqrt(size) * min(values)


@settings(max_examples=25, deadline=None, derandomize=True)
@given(
    seed=st.integers(0, 10**6),
    n=st.sampled_from([8, 30, 300]),
    p=st.integers(6, 45),
    size=st.integers(1, 4),
    xi=st.sampled_from([0.0, 0.25, 1.0, 4.0]),
    rho=st.sampled_from([0, 0.5, 0.99]),
)
def test_compatibility_matches_brute_force(seed, n, p, size, xi, rho):
    X = design(seed, n, p, rho)
    expected = brute_compatibility(X, size, xi)
    moved = X * np.geomspace(1e-6, 1e6, p) + np.geomspace(1e-6, 1e6, p)
    assert float(hd.compatibility_constant(moved, range(size), xi)) == pytest.approx(
        expected, abs=1e-6
    )
    lower, upper = hd.compatibility_constant(X, range(size), xi, max_patterns=1)
    assert lower - 1e-6 <= expected <= upper + 1e-6


@pytest.mark.parametrize(("xi", "expected"), [(4, 0.8), (0.25, 0.8732125)])
def test_two_correlated_columns(xi, expected):
    found = hd.compatibility_constant([[1, 0.6], [0, 0.8]], [0], xi, fit_intercept=False)
    assert float(found) == pytest.approx(expected, abs=1e-7)


@pytest.mark.parametrize("size", [1, 5, 14, 20])
def test_orthogonal_columns(size):
    X, options = np.eye(20), {"fit_intercept": False}
    assert float(hd.compatibility_constant(X, range(size), **options)) == pytest.approx(1)
    assert float(hd.restricted_eigenvalue(X, size, **options)) == pytest.approx(1)


def test_a_large_support_gets_bounds_on_the_exact_value():
    X = design(0, 200, 20)
    bounds = hd.compatibility_constant(X, range(11))
    exact = float(hd.compatibility_constant(X, range(11), max_patterns=1024))
    assert 0 < bounds.lower <= exact <= bounds.upper + 1e-9
    assert "between" in str(bounds)
    with pytest.raises(ValueError, match="Only bounds"):
        float(bounds)


def test_copies_and_constants():
    X = design(0, 30, 6)
    X[:, 4], X[:, 5] = X[:, 0], 3.0
    for support in ([0], [5], [0, 4]):
        assert float(hd.compatibility_constant(X, support)) == pytest.approx(0, abs=1e-6)
    assert float(hd.restricted_eigenvalue(X, 2)) == pytest.approx(np.sqrt(2))
    with pytest.raises(ValueError, match="at least one column"):
        hd.compatibility_constant(X, [])


@pytest.mark.parametrize(("n", "rho", "size"), [(8, 0, 3), (40, 0.5, 4), (40, 0.95, 2), (9, 0, 11)])
def test_restricted_eigenvalue_matches_brute_force(n, rho, size, monkeypatch):
    X = design(0, n, 13, rho)
    subsets = map(list, itertools.combinations(range(13), size))
    expected = max(np.linalg.norm(X[:, subset], 2) for subset in subsets)
    assert float(hd.restricted_eigenvalue(X, size)) == pytest.approx(expected)
    for limit in ("_MAX_SUBSETS", "_MAX_PRODUCTS"):  # as for a large design, then a huge one
        monkeypatch.setattr(eigenvalue, limit, 0)
        lower, upper = hd.restricted_eigenvalue(X, size)
        assert 0.95 * expected <= lower <= expected + 1e-12 <= upper + 2e-12


def test_the_default_size_is_n_over_three_log_p():
    X = design(0, 30, 12)
    assert hd.restricted_eigenvalue(X) == hd.restricted_eigenvalue(X, 4)


@pytest.mark.parametrize(("n", "p", "boundary"), [(50, 5000, 3.43218), (100, 500, 13.9776)])
def test_diagnose_switches_at_the_boundary(n, p, boundary):
    X = np.random.default_rng(0).standard_normal((n, p))
    for k in (0, int(boundary), int(boundary) + 1, p):
        found = hd.diagnose(X, k)
        assert found.ultra_high_dimensional == (k > boundary)
        assert ("- Ultra-high dimension" in str(found)) == (k > boundary)
    assert found.boundary == pytest.approx(boundary, rel=1e-5)


def test_enough_rows_are_never_ultra_high_dimensional():
    found = hd.diagnose(design(0, 74, 100), 37)  # 2p/e = 73.6
    assert (found.ultra_high_dimensional, found.boundary) == (False, np.inf)
    assert hd.diagnose(design(0, 73, 100), 37).ultra_high_dimensional


def test_diagnose_switches_at_the_end_of_linselects_range():
    X = design(0, 100, 500)  # n/(3·log p) = 5.36
    assert "bound covers" in str(hd.diagnose(X, 5))
    assert "does not cover" in str(hd.diagnose(X, 6))


def test_diagnose_takes_names_or_a_fit():
    data = fixtures.simulation(0, 300, 12, n_signals=2, rho=0)
    table = pd.DataFrame(data.X).add_prefix("c")
    fit = hd.Lasso(select="linselect", refit=True).fit(table, data.y)
    found = hd.diagnose(table, fit)
    assert found == hd.diagnose(table, table.columns[fit.support_])
    assert found.compatibility == hd.compatibility_constant(table, fit.support_)
    assert " ".join(str(found).split()).count("that holds") == 2
    assert "κ is 0:" in str(hd.diagnose(design(0, 20, 200), [0, 1]))
    with pytest.raises(ValueError, match="sparsity"):
        hd.diagnose(table, 13)


@pytest.mark.parametrize("method", [hd.Lasso(max_features=1), linear_model.Lasso(0.01)])
def test_a_fit_finds_its_columns_by_name(method):
    table = pd.DataFrame(design(0, 50, 5)).add_prefix("c")
    fit = method.fit(table, table["c1"])
    found = hd.compatibility_constant(table.iloc[:, ::-1], fit)
    assert float(found) == pytest.approx(float(hd.compatibility_constant(table, ["c1"])))


def test_without_an_intercept_every_level_has_a_column():
    table = pd.DataFrame(design(0, 60, 2), columns=["a", "b"]).assign(site=[*"uvw"] * 20)
    fit = hd.Lasso(fit_intercept=False).fit(table, 1.0 * (table["site"] == "w"))
    found = hd.diagnose(table, fit, fit_intercept=False)
    assert (found.p, found.sparsity) == (5, 1)
    assert hd.diagnose(table, 1, fit_intercept=False).p == 5
