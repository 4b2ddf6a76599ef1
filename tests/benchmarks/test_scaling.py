"""Fits take few passes and little memory, and the script that measures them runs."""

import re
import shutil

import numpy as np
import pytest
from sklearn.base import clone

import pyhdreg as hd
from benchmarks.calls import ROOT
from benchmarks.scaling import corners, data
from benchmarks.scaling.__main__ import main
from benchmarks.scaling.meters import passes, peak_bytes
from benchmarks.scaling.parts import PARTS
from pyhdreg.design.dense import Dense
from pyhdreg.methods.estimator import all_candidates


def warm_peak(estimator, X, y):
    estimator.fit(X, y)  # compiling allocates too
    return peak_bytes(lambda: estimator.fit(X, y))


@pytest.mark.parametrize("shape", [(1120, 11_200), (11_200, 1120), (125_000, 100), (100, 125_000)])
def test_fit_allocates_less_than_a_dense_design(shape):
    X = data.uniform(*shape)
    assert X.nbytes >= 100e6
    assert warm_peak(hd.Lasso(), X, data.response(X, count=10)) < 0.75 * X.nbytes


@pytest.mark.parametrize("order", "CF")
def test_memory_map_takes_few_passes(order, tmp_path):
    n, p = 2000, 20_000
    data.write_genotypes(tmp_path / "X", n * p)
    X = np.memmap(tmp_path / "X", np.int8, "r", shape=(n, p), order=order)
    y, lasso = data.response(X), hd.Lasso()
    assert 3 <= passes(lambda: lasso.fit(X, y), Dense) <= 15
    assert set(np.linspace(0, p - 1, 20).astype(int)) <= set(lasso.support_)


@pytest.mark.parametrize(
    "convert",
    [
        lambda X: X.astype(np.float16),
        lambda X: X.astype(X.dtype.newbyteorder()),
        lambda X: np.repeat(X, 2, axis=0)[::2],
        lambda X: np.frombuffer(b"." + X.tobytes(), X.dtype, offset=1).reshape(X.shape),
    ],
    ids=["float16", "swapped", "strided", "unaligned"],
)
def test_awkward_array_is_not_copied(convert):
    X = data.uniform(1000, 12_000)
    y, stored, lasso = data.response(X, count=3), convert(X), hd.Lasso(alpha=0.3)
    assert warm_peak(lasso, stored, y) < 0.3 * X.nbytes
    assert peak_bytes(lambda: lasso.predict(stored)) < 0.3 * X.nbytes


@pytest.mark.parametrize(
    "estimator", [hd.Lasso(select="loo"), hd.GroupLasso(groups=np.arange(60) // 3)], ids=["l", "g"]
)
def test_leverages_of_tall_data_hold_no_copy_of_the_support(estimator):
    X = data.uniform(100_000, 60)
    fits = all_candidates(estimator, X, data.response(X, count=60), [0.1], None)
    first = np.array([0])
    assert fits.supports[0].all()
    assert fits.leverages(first).sum() == pytest.approx(fits.df[0], rel=1e-6)
    assert peak_bytes(lambda: fits.leverages(first)) < 0.3 * X.nbytes


@pytest.mark.parametrize("shapes", [[(5000, 50), (50_000, 50)], [(200, 3000), (200, 30_000)]])
def test_ten_times_the_data_needs_at_most_ten_times_the_memory(shapes):
    designs = [data.uniform(*shape) for shape in shapes]
    small, large = (warm_peak(hd.Lasso(), X, data.response(X, count=5)) for X in designs)
    assert large <= 10.5 * small


@pytest.fixture(scope="module")
def too_large():
    X = data.scattered(10_500, 25_000, per_column=10)
    return X, data.response(X, size=0.5, count=3)


@pytest.mark.parametrize(
    "estimator",
    [
        *(hd.Ridge(), hd.PCR(), hd.ReducedRank(), hd.FusedLasso(), hd.BestSubset()),
        *(hd.KernelRidge(), hd.NadarayaWatson(), hd.KNearest(), hd.SparseAdditive()),
    ],
    ids=repr,
)
def test_dense_method_refuses_before_it_allocates(estimator, too_large):
    def fit():
        with pytest.raises(ValueError, match=r"limit|at most"):
            estimator.fit(*too_large)

    assert peak_bytes(fit) < 50e6


@pytest.mark.parametrize(
    "estimator",
    [hd.Lasso(), hd.GroupLasso(), hd.SquareRootLasso(), hd.LeaderPursuit(), hd.AutoRegressor()],
    ids=repr,
)
def test_sparse_method_leaves_x_sparse(estimator, too_large):
    assert warm_peak(clone(estimator), *too_large) < 0.1 * 8 * 10_500 * 25_000


def test_script_fills_the_page(tmp_path):
    page = shutil.copy(ROOT / "docs" / "scaling.md", tmp_path / "page.md")
    page.write_text(re.sub(r"(?s)(<!-- \w+ -->\n).*?(<!-- end)", r"\1\2", page.read_text("utf-8")))
    # The path's peers are installed only for the benchmarks.
    main(["--tiny", "--page", str(page), *(name for name in PARTS if name != "sparse_path")])
    empty = re.findall(r"<!-- (\w+) -->\n<!-- end", page.read_text("utf-8"))
    assert empty == ["sparse_path"]


def test_a_corner_gets_the_same_answer_together_and_in_a_loop(capsys):
    corners.main(["responses", "responses-loop", "--shrink", "100"])
    together, apart = (line.split(" s | ")[1] for line in capsys.readouterr().out.splitlines())
    assert together == apart
