"""Sparse columns and their loadings, against the centred columns themselves."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse

from pyhdreg.design import Design, read_data


@pytest.mark.parametrize("fit_intercept", [True, False])
@pytest.mark.parametrize("unpenalized", [[], [3, 4]])
def test_their_gram_matrix_is_right_and_never_indefinite(fit_intercept, unpenalized):
    rng = np.random.default_rng(0)
    X = rng.random((60, 12)) * (rng.random((60, 12)) < 0.3)
    X[:, 1], X[:, 2], X[:, 4] = X[:, 0] + 1e6, 0.0, X[:, 4] + 1e3
    weights = rng.uniform(0.5, 2, 60) * (np.arange(60) > 4)
    features = read_data(sparse.csr_array(X), X[:, 0], weights).features
    design = Design.of(features, fit_intercept, unpenalized=np.array(unpenalized, np.intp))
    columns = np.array([5, 0, 1, 2, 7, 5, 11])
    rows, loadings = design.sparse_columns(columns)
    gram, dense = (rows @ rows.T).toarray() - loadings @ loadings.T, design.columns(columns)
    assert_allclose(gram, dense @ dense.T, atol=1e-8)
    assert np.linalg.eigvalsh(gram).min() > -1e-14
    assert rows.nnz < 0.6 * dense.size
