"""Every kind of storage gives the result of a dense array."""

import os
import pickle
import subprocess
import sys

import dask.array as da
import joblib
import numpy as np
import pytest
from dask.distributed import Client, LocalCluster
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.base import clone
from threadpoolctl import threadpool_limits

import pyhdreg as hd
from pyhdreg.design import Design, dense, read_data, read_features
from pyhdreg.design.mixed import Mixed
from pyhdreg.design.sparse import Sparse
from pyhdreg.grouping import correlations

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


def strided(X):
    return np.repeat(X, 2, axis=1)[:, ::2]


def mixed(X):
    places = np.r_[0:3, 10, 20:P:3]
    rest = sparse.csr_array(np.delete(X, places, axis=1))
    return Mixed(dense.Dense(X[:, places]), places, Sparse(rest))


CONVERSIONS = {
    "mixed": mixed,
    "csr": sparse.csr_array,
    "repeats": unsorted_with_repeats,
    "float32": np.float32,
    "float16": lambda X: X.astype(np.float16, order="F"),
    "swapped": lambda X: X.astype(np.dtype(float).newbyteorder()),
    "strided": strided,
}


@pytest.fixture(params=[*CONVERSIONS, "map C", "map F", "dask"])
def stored(request, data, tmp_path):
    X, kind = data[0], request.param
    if kind == "dask":
        request.getfixturevalue("client")
        return da.from_array(X.astype(np.int8), chunks=(50, 400)).persist()
    return memory_map(X, tmp_path, kind[-1]) if kind.startswith("map") else CONVERSIONS[kind](X)


@pytest.fixture
def small_blocks(monkeypatch):
    """Make the test's matrix as large, beside the blocks and tiles, as real ones are."""
    for module in ("storage", "dense", "sparse"):
        monkeypatch.setattr(f"pyhdreg.design.{module}.BLOCK", 2000)
    monkeypatch.setattr("pyhdreg.design.sparse._WORK", 500)
    monkeypatch.setattr(dense, "_SMALL", 4000)
    monkeypatch.setattr(dense, "_SHORT", 1)
    with threadpool_limits(2):
        yield


@pytest.mark.parametrize("estimator", [hd.Lasso(), hd.GRLOL()], ids=repr)
def test_fit_is_the_dense_one(estimator, data, stored):
    """tests/test_invariance.py runs every estimator, on the commonest kinds of storage."""
    X, y = data
    expected, found = clone(estimator).fit(X, y), clone(estimator).fit(stored, y)
    assert_allclose(found.predict(stored), expected.predict(X), rtol=1e-8)
    assert_array_equal(found.support_, expected.support_)


def test_groups_and_coherence_are_the_dense_ones(data, stored, monkeypatch):
    X, y = data
    expected = hd.brg(X, y)
    indices = hd.coherence(X, expected)
    monkeypatch.setattr(correlations, "_PANEL", 2048 * 400)
    monkeypatch.setattr(correlations, "_MAX_SPARSE_ROWS", 10)
    found = hd.brg(stored, y)
    assert_array_equal(found.labels, expected.labels)
    assert_allclose(found.max_correlations, expected.max_correlations, atol=1e-5)
    found = hd.coherence(stored, expected)
    assert_allclose([found.gamma_bt, found.gamma_bg], [indices.gamma_bt, indices.gamma_bg])


def test_weights_folds_and_unpenalised_columns(data, stored):
    X, y = data
    weights = np.r_[np.linspace(1, 3, 50), np.tile([0, 1], 20)]
    lasso = hd.Lasso(select=hd.CrossValidation(2), unpenalized=[10, 5], max_features=8)
    expected = lasso.fit(X, y, weights).selection_["score"]
    assert_allclose(lasso.fit(stored, y, weights).selection_["score"], expected, rtol=1e-7)


def test_operations_match_numpy(data, stored, small_blocks):
    X, rng = data[0], np.random.default_rng(1)
    kept = read_features(stored).storage
    rows, weights = np.arange(3, N, 2), rng.uniform(1, 2, 44)
    mean = np.average(X[rows], axis=0, weights=weights)
    centred = X[rows] - mean
    found = kept.moments(rows, weights)
    assert_allclose(found, [mean, weights @ centred**2], atol=1e-10)
    vectors = rng.standard_normal((41, N))
    for count in (1, 2, 9, 11, 41):
        assert_allclose(kept.correlate(vectors[:count]), vectors[:count] @ X, atol=1e-10)
    for coef in rng.standard_normal((2, P)) * [np.ones(P), np.arange(P) % 99 == 0]:
        assert_allclose(kept.product(coef), X @ coef, atol=1e-10)
    gram = (weights * centred.T) @ centred
    for left, right in ([600, 20, 401], [30, 650]), ([10, 0, 9], [600, 1]):
        left, right = np.array(left), np.array(right)
        assert_allclose(kept.fetch(rows, left, mean[left]), centred[:, left].T)
        fitted = kept.multiply(rows, left, mean[left], vectors[:, :3])
        assert_allclose(fitted, vectors[:, :3] @ centred[:, left].T, atol=1e-10)
        assert_allclose(
            kept.gram(rows, weights, mean, left, right), gram[left][:, right], atol=1e-9
        )
    every, groups = np.arange(P), rng.permutation(P).reshape(-1, 7)
    factors = np.where(every == 10, 50, rng.uniform(1, 2, P))
    assert_allclose(kept.row_squares(rows, every, mean, factors), centred**2 @ factors**2)
    assert_allclose(kept.gram(rows, weights, mean, every, None), gram, atol=1e-10)
    expected = gram[groups[:, :, None], groups[:, None]]
    assert_allclose(kept.group_grams(rows, weights, mean, groups), expected, atol=1e-10)


@pytest.mark.parametrize("standardize", [True, False])
def test_products_of_rows_with_weights_and_unpenalised_columns(data, stored, standardize):
    weights = np.r_[np.linspace(1, 3, 50), np.tile([0, 1], 20)]
    plain, design = (
        Design.of(read_data(X, data[1], weights).features, True, standardize, np.array([5, 20]))
        for X in (data[0], stored)
    )
    columns = plain.columns(plain.live) / plain.unit[plain.live, None]
    assert_allclose(design.row_gram, columns.T @ columns, atol=1e-8)


def test_sparse_products_keep_the_digits_of_a_shifted_column():
    rng = np.random.default_rng(3)
    X = rng.standard_normal((300, 200)) * (rng.random((300, 200)) < 0.02)
    X[:, [7, 8]] = 1e7 + rng.standard_normal((300, 2))
    design, plain = (Design.of(read_features(form)) for form in (sparse.csc_array(X), X))
    left, right, groups = np.arange(150), np.arange(5, 200), np.arange(200).reshape(-1, 5)
    assert_allclose(design.gram(left, right), plain.gram(left, right), atol=1e-12)
    assert_allclose(design.group_grams(groups), plain.group_grams(groups), atol=1e-12)
    assert_allclose(design.row_gram, plain.row_gram, atol=1e-7)
    assert_allclose(design.whole_gram, plain.whole_gram, atol=1e-12)


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("shift", [0, 2, 1e7])
def test_tall_gram_is_exact_whatever_the_means(order, shift, small_blocks):
    X = np.random.default_rng(4).standard_normal((2560, 9))
    X[:, 3] += shift
    X[0, 3] += 100  # among the sampled rows, it hides a mean that the whole sum then shows
    gram = Design.of(read_features(np.asarray(X, order=order))).whole_gram
    assert_allclose(gram, np.corrcoef(X.T), atol=1e-13)


def test_result_does_not_depend_on_the_threads(data, small_blocks):
    kept, vectors = read_features(data[0]).storage, np.cos(np.arange(3.0 * N)).reshape(3, N)
    shared = kept.correlate(vectors)
    with threadpool_limits(1):
        assert_array_equal(kept.correlate(vectors), shared)


def test_products_run_on_the_workers(data, client, monkeypatch):
    X = da.from_array(data[0], chunks=(50, 400))
    design = Design.of(read_features(X))
    monkeypatch.setattr(dense.Dense, "fetch", None)  # in this process only
    assert design.row_gram.shape == (N, N)
    assert design.group_grams(np.arange(20, 660).reshape(-1, 4)).shape == (160, 4, 4)
    assert correlations.screen(design, np.arange(P)).max() > 0.5


def test_sparse_products_make_nothing_dense(monkeypatch):
    X = sparse.random_array((400, 900), density=0.01, random_state=np.random.default_rng(0))
    design = Design.of(read_features(X))
    fetched = []
    fetch = type(design.features.storage).fetch

    def counted(self, rows, columns, centre):
        fetched.append(columns.size)
        return fetch(self, rows, columns, centre)

    monkeypatch.setattr(type(design.features.storage), "fetch", counted)
    assert design.row_gram.shape == (400, 400)
    assert design.group_grams(design.live[:800].reshape(-1, 4)).shape == (200, 4, 4)
    assert correlations.screen(design, np.arange(900)).max() > 0.5
    assert not any(fetched)


@pytest.mark.parametrize("form", ["csc", "coo", "lil", "dok", "bsr"])
def test_every_sparse_format_with_a_shifted_column(form):
    rng = np.random.default_rng(2)
    X = rng.standard_normal((50, 12)) * (rng.random((50, 12)) < 0.5)
    X[:, 0], X[:, 5] = X[:, 0] + 1e6, 0.1
    y = X[:, :3] @ [3, -2, 1.5] + 0.5 * rng.standard_normal(50) + 10
    found, expected = hd.Lasso().fit(sparse.coo_array(X).asformat(form), y), hd.Lasso().fit(X, y)
    assert_allclose(found.coef_, expected.coef_, rtol=1e-7)
    for rows in X, X[:1]:
        stored = sparse.coo_array(rows).asformat(form)
        assert_allclose(found.predict(stored), expected.predict(rows), rtol=1e-10, strict=True)


def test_sparse_input_is_not_changed(data):
    X = unsorted_with_repeats(data[0])
    entries = X.nnz
    hd.Lasso().fit(X, data[1])
    assert X.nnz == X.data.size == entries


@pytest.mark.parametrize("fault", [np.nan, np.inf])
@pytest.mark.parametrize(
    "convert",
    [
        *(CONVERSIONS[kind] for kind in ("csr", "float32", "float16", "strided")),
        np.ascontiguousarray,
        np.asfortranarray,
        lambda X: da.from_array(X, (50, 400)),
    ],
)
def test_missing_value_is_located_even_in_an_unused_column(data, convert, fault):
    X, lasso = data[0].copy(), hd.Lasso().fit(*data)
    X[70, 500] = fault
    assert lasso.coef_[500] == 0
    for call in lasso.predict, lambda X: hd.Lasso().fit(X, data[1]):
        with pytest.raises(ValueError, match=r"'x500'.*(NaN|infinity).*row 70"):
            call(convert(X))


def test_dask_chunks_may_be_empty_but_not_sparse(data):
    X, y = data
    found = hd.Lasso().fit(da.from_array(X, ((50, 0, 40), (0, P))), y)
    assert_allclose(found.coef_, hd.Lasso().fit(X, y).coef_, atol=1e-9)
    with pytest.raises(ValueError, match="chunks are NumPy arrays"):
        hd.Lasso().fit(da.from_array(X, (50, 400)).map_blocks(sparse.csr_array), y)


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


@pytest.mark.parametrize("order", "CF")
def test_every_view_of_a_memory_map_reaches_a_worker(data, tmp_path, order):
    mapped = memory_map(data[0], tmp_path, order)
    edited = np.load(tmp_path / "X.npy", mmap_mode="c")
    edited += 1
    views = [mapped, mapped.T, mapped[5:].T, mapped[:, 5:].T, mapped[::-1], mapped[::2, ::-3].T]
    views.append(edited)
    jobs = (joblib.delayed(read_features(view).matrix)() for view in views)
    for matrix, view in zip(joblib.Parallel(2, "loky")(jobs), views, strict=True):
        assert_array_equal(matrix, view)


def test_an_array_in_the_graph_is_sent_to_the_cluster_once(data, client, monkeypatch):
    X = np.tile(data[0], (1, 8))
    sizes, persist = [], client.persist

    def measured(collections, **options):
        sizes.append(len(pickle.dumps(collections)))
        return persist(collections, **options)

    monkeypatch.setattr(client, "persist", measured)
    hd.Lasso().fit(da.from_array(X, (50, 2800)), data[1])
    assert sizes[0] > X.nbytes > 10 * max(sizes[1:])


FIRST_FIT = """
import numpy as np
import pyhdreg as hd

rng = np.random.default_rng(0)
X = rng.standard_normal((60, 40))
y = 3 * X[:, 2] + 0.1 * rng.standard_normal(60)
{store}
assert hd.Lasso(select=hd.CrossValidation(3, n_jobs=2)).fit(X, y).score(X, y) > 0.99
{check}
"""

DASK_IS_AS_IT_WAS = """
import dask, distributed
assert dask.config.get("distributed.admin.large-graph-warning-threshold") == "10MB"
assert X.sum().compute() != 0
"""

FIRST_STORES = {
    "array": "",
    "memory map": "np.save('X.npy', X); X = np.load('X.npy', mmap_mode='r')",
    "sparse": "import scipy.sparse; X = scipy.sparse.csr_array(X)",
    "pandas": "import pandas; X = pandas.DataFrame(X)",
    "polars": "import polars; X = polars.from_numpy(X)",
    "dask": "import dask.array; X = dask.array.from_array(X, 30)",
    "dask cluster": (
        "import dask.array, distributed; X = dask.array.from_array(X, 30); "
        "client = distributed.Client(processes=False, dashboard_address='127.0.0.1:0', "
        "protocol='tcp', host='127.0.0.1')"
    ),
}


@pytest.mark.parametrize("kind", FIRST_STORES)
def test_a_first_fit_in_a_fresh_process(kind, tmp_path):
    script = FIRST_FIT.format(store=FIRST_STORES[kind], check=DASK_IS_AS_IT_WAS * ("dask" in kind))
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, env=environment, check=True)


@pytest.mark.parametrize("order", ["C", "F"])
def test_the_pass_for_the_moments_also_gives_the_products_with_y(order):
    rng = np.random.default_rng(0)
    X = np.asarray(rng.standard_normal((701, 403)) + 1e3, order=order)
    y, weights = X[:, 0] + rng.standard_normal(701), rng.integers(0, 4, 701)
    data = read_data(X, y, weights)
    products = data.features.products_on_the_way(data.y)
    centred = X - np.average(X, axis=0, weights=weights)
    shares = weights / weights[weights > 0].mean()
    assert_allclose(products, shares * (y - np.average(y, weights=weights)) @ centred, atol=1e-7)
