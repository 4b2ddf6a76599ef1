"""Compile every solver ahead of its first use: ``python -m pyhdreg.precompile``.

It makes small fits that reach each kernel with each kind of argument. The kernels go to the same
cache as in any other fit, so run it with the ``NUMBA_CACHE_DIR`` that later jobs will have.
"""

import argparse
import warnings
from collections.abc import Callable, Iterator
from functools import partial
from itertools import product
from typing import Any

import numpy as np
from scipy import sparse

import pyhdreg as hd

from .design.dense import Dense
from .progress import progress

Job = Callable[[], object]

_TYPES = ("f8", "f4", "i8", "i4", "i2", "i1", "u8", "u4", "u2", "u1")


def _data(n: int, p: int) -> tuple[Any, Any]:
    rng = np.random.default_rng(0)
    X = rng.standard_normal((n, p))
    return X, X[:, :3].sum(axis=1) + rng.standard_normal(n)


def _use(model: Any, X: Any, y: Any) -> None:
    model.fit(X, y).score(X, y)


def _read(array: Any) -> None:
    storage, some = Dense(array), np.arange(2)
    storage.moments(some, np.ones(2))
    storage.fetch(some, some, np.zeros(2))
    storage.correlate(np.ones((2, len(array))))


def _storage_jobs() -> Iterator[Job]:
    for dtype in _TYPES:
        array = np.ones((400, 400), dtype)
        for view in (array, array.T, array[::2, ::2], array.T[::2, ::2]):
            yield partial(_read, view)
    X, y = _data(60, 9000)
    for dtype in ("i4", "i8"):
        matrix = sparse.csc_array(np.where(X > 2, X, 0))
        matrix.indices, matrix.indptr = matrix.indices.astype(dtype), matrix.indptr.astype(dtype)
        for model in (hd.Lasso(), hd.Ridge(), hd.GroupLasso(groups=np.arange(9000) // 2)):
            yield partial(_use, model, matrix, y)


def _linear_jobs() -> Iterator[Job]:
    X, y = _data(30, 12)
    groups = np.arange(12) // 3
    models = [
        *(hd.Lasso(select="cv"), hd.AutoRegressor(), hd.GRLOL(), hd.BestSubset(), hd.FusedLasso()),
        *(hd.SpikeSlab(n_steps=100), hd.MCP(), hd.GroupLasso(groups=groups, select="aic")),
        hd.GroupLasso(groups=groups),
    ]
    yield from (partial(_use, model, X, y) for model in models)
    yield partial(_use, hd.MultiTaskLasso(), X, X[:, :2] + y[:, None])
    yield partial(_use, hd.ElasticNet(alpha=1e-3, l2=1.0), *_data(20, 600))
    yield partial(_use, hd.Logistic(), X, y > 0)
    yield partial(_use, hd.Huber(), X, y)
    yield partial(_use, hd.Cox(), X, np.column_stack([np.exp(y), y < 1]))
    yield partial(hd.infer, *_data(30, 40))
    yield partial(hd.coherence, X, groups)


def _smoother_jobs() -> Iterator[Job]:
    X, y = _data(256, 2)
    line = np.arange(256.0)[:, None]
    steps = y + 9 * (line[:, 0] > 99)
    models = [hd.KNearest(), hd.NadarayaWatson(), hd.NadarayaWatson(kernel="box")]
    for model, points in product([*models, hd.SparseAdditive()], [X, line]):
        yield partial(_use, model, points, y)
    yield partial(_use, hd.KNearest(), *_data(60, 30))
    signals = [
        *(hd.SmoothingSpline(), hd.FusedLasso(kind="signal"), hd.WaveletBlocks(wavelet="haar")),
        *(hd.Segmentation(), hd.Segmentation(n_changes=2)),
    ]
    yield from (partial(_use, model, line, steps) for model in signals)


def main() -> None:
    """Compile all that is not in the cache yet."""
    jobs = [*_linear_jobs(), *_smoother_jobs(), *_storage_jobs()]
    with warnings.catch_warnings(action="ignore"):
        for job in progress(jobs, "compiling", len(jobs)):
            job()


if __name__ == "__main__":
    argparse.ArgumentParser("python -m pyhdreg.precompile", description=__doc__).parse_args()
    main()
