"""Every kind of storage gives the result of a dense array."""

import os

import dask.array as da
import joblib
import numpy as np
import pytest
from dask.distributed import Client, LocalCluster
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

import pyhdreg as hd
from pyhdreg.design import read_features, storage

pytestmark = pytest.mark.xdist_group("cluster")

N, P = 90, 700  # too wide for the whole Gram matrix, so that fits use working sets


@pytest.fixture(scope="module")
def data():
    """Rare genotypes, with a constant column and a full one that has a large mean."""
    rng = np.random.default_rng(0)
    X = rng.binomial(2, np.where(np.arange(P) < 6, 0.3, 0.02), (N, P)).astype(float)
    X[:, 9], X[:, 10] = 2, rng.integers(100, 103, N)
    y = 10 + X[:, :4] @ [3, -2, 1.5, 2] + X[:, 10] + 0.3 * rng.standard_normal(N)
    return X, y


def start_cluster():
    return LocalCluster(
        n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address="127.0.0.1:0"
    )


@pytest.fixture(scope="module")
def client():
    with start_cluster() as cluster, Client(cluster) as client:
        yield client


def memory_map(X, folder, order):
    np.save(folder / "X.npy", X.astype(np.int8, order=order))
    return np.load(folder / "X.npy", mmap_mode="r")


def unsorted_with_repeats(X):
    half = sparse.coo_array(X / 2)
    order = np.argsort(np.tile(half.col, 2), kind="stable")
    starts = 2 * sparse.csc_array(X).indptr
    entries = np.tile(half.data, 2)[order], np.tile(half.row, 2)[order], starts
    return sparse.csc_matrix(entries, shape=X.shape)


@pytest.fixture(params=["csr", "repeats", "float32", "map C", "map F", "dask"])
def stored(request, data, tmp_path):
    X, kind = data[0], request.param
    if kind == "dask":
        request.getfixturevalue("client")
        return da.from_array(X.astype(np.int8), chunks=(50, 400)).persist()
    if kind.startswith("map"):
        return memory_map(X, tmp_path, kind[-1])
    convert = {"csr": sparse.csr_array, "repeats": unsorted_with_repeats, "float32": np.float32}
    return convert[kind](X)


ESTIMATORS = [
    hd.Lasso(),
]


@pytest.mark.parametrize("estimator", ESTIMATORS, ids=repr)
def test_fit_is_the_dense_one(estimator, data, stored):
    X, y = data
    expected = estimator.fit(X, y).predict(X)
    support = estimator.support_
    assert_allclose(estimator.fit(stored, y).predict(stored), expected, rtol=1e-8)
    assert_array_equal(estimator.support_, support)


def test_weights_folds_and_unpenalised_columns(data, stored):
    X, y = data
    weights = np.r_[np.linspace(1, 3, 50), np.tile([0, 1], 20)]
    lasso = hd.Lasso(select=hd.CrossValidation(2), unpenalized=[10, 5], max_features=8)
    expected = lasso.fit(X, y, weights).selection_["score"]
    assert_allclose(lasso.fit(stored, y, weights).selection_["score"], expected, rtol=1e-7)


def test_operations_match_numpy(data, stored, monkeypatch):
    monkeypatch.setattr(storage, "BLOCK", 2000)
    X, rng = data[0], np.random.default_rng(1)
    kept = read_features(stored).storage
    rows, weights = np.arange(3, N, 2), rng.uniform(1, 2, 44)
    mean = np.average(X[rows], axis=0, weights=weights)
    centred = X[rows] - mean
    found = kept.moments(rows, weights)
    assert_allclose(found, [mean, weights @ centred**2], atol=1e-10)
    vectors = rng.standard_normal((11, N))
    assert_allclose(kept.correlate(vectors), vectors @ X, atol=1e-10)
    for left, right in ([600, 20, 401], [30, 650]), ([10, 0, 9], [600, 1]):
        left, right = np.array(left), np.array(right)
        assert_allclose(kept.fetch(rows, left, mean[left]), centred[:, left].T)
        fitted = kept.multiply(rows, left, mean[left], vectors[:, :3])
        assert_allclose(fitted, vectors[:, :3] @ centred[:, left].T, atol=1e-10)
        gram = (weights * centred[:, left].T) @ centred[:, right]
        assert_allclose(kept.gram(rows, weights, mean, left, right), gram, atol=1e-10)


@pytest.mark.parametrize("form", ["csc", "coo", "lil", "dok", "bsr"])
def test_every_sparse_format_with_a_shifted_column(form):
    rng = np.random.default_rng(2)
    X = rng.standard_normal((50, 12)) * (rng.random((50, 12)) < 0.5)
    X[:, 0], X[:, 5] = X[:, 0] + 1e6, 0.1
    y = X[:, :3] @ [3, -2, 1.5] + 0.5 * rng.standard_normal(50) + 10
    found, expected = hd.Lasso().fit(sparse.coo_array(X).asformat(form), y), hd.Lasso().fit(X, y)
    assert_allclose(found.coef_, expected.coef_, rtol=1e-7)
    assert_allclose(found.predict(X), expected.predict(X), rtol=1e-10)


def test_sparse_input_is_not_changed(data):
    X = unsorted_with_repeats(data[0])
    entries = X.nnz
    hd.Lasso().fit(X, data[1])
    assert X.nnz == X.data.size == entries


@pytest.mark.parametrize("convert", [sparse.csr_array, lambda X: da.from_array(X, (50, 400))])
def test_missing_value_is_located(data, convert):
    X = data[0].copy()
    X[70, 500] = np.nan
    with pytest.raises(ValueError, match=r"'x500'.*NaN.*row 70"):
        hd.Lasso().fit(convert(X), data[1])


def test_responses_spread_over_a_cluster(data, client):
    X, y = data
    Y = np.c_[y, -y, X[:, 5] + y]
    with joblib.parallel_config(backend="dask"):
        fit = hd.Lasso().fit(X, Y)
    assert_allclose(fit.coef_, [hd.Lasso().fit(X, y).coef_ for y in Y.T], atol=1e-9)


def test_fit_survives_a_worker_killed_half_way(data, tmp_path):
    X, y = data
    log = tmp_path / "reads"

    def read(chunk):
        with log.open("a") as file:
            file.write(".")
        if log.stat().st_size >= reads // 2 > 0 and not (tmp_path / "killed").exists():
            (tmp_path / "killed").touch()
            os._exit(1)
        return chunk

    def fit():
        log.write_text("")
        lazy = da.from_array(X, chunks=(50, 400)).map_blocks(read, meta=X[:0, :0])
        return hd.Lasso().fit(lazy, y)

    with start_cluster() as cluster, Client(cluster):
        reads = 0
        fit()
        reads = log.stat().st_size
        found = fit()
    assert (tmp_path / "killed").exists()
    assert_allclose(found.coef_, hd.Lasso().fit(X, y).coef_, atol=1e-9)
