"""After ``python -m pyhdreg.precompile``, fits compile nothing.

The check runs in a new process, where no other test has loaded kernels. It shares their disk cache.
"""

import importlib
import pkgutil
import runpy
import subprocess
import sys
import warnings
from pathlib import Path

import dask.array as da
import numpy as np
import pandas as pd
from numba.core.dispatcher import Dispatcher
from scipy import sparse
from sklearn.base import clone

import pyhdreg as hd
from pyhdreg import _solvers
from tests.estimators import ENTRIES


def kernels():
    modules = pkgutil.walk_packages(_solvers.__path__, f"{_solvers.__name__}.")
    values = (x for each in modules for x in vars(importlib.import_module(each.name)).values())
    return {value for value in values if isinstance(value, Dispatcher)}


def signatures():
    return {(kernel.__name__, each) for kernel in kernels() for each in kernel.signatures}


def read_only(array):
    """As memory maps, pandas' columns and the arguments of joblib's workers are."""
    array = array.view()
    array.flags.writeable = False
    return array


def storages(X):
    frozen, table = sparse.csc_array(X), pd.DataFrame(X).add_prefix("x")
    frozen.data, frozen.indices = read_only(frozen.data), read_only(frozen.indices)
    yield from (read_only(X), np.asfortranarray(X, np.float32), X.repeat(2, axis=1)[:, ::2])
    yield from (
        X.astype(np.int8),
        sparse.csr_matrix(X),
        frozen,
        da.from_array(X, (len(X) // 2, -1)),
    )
    yield table.assign(kind=pd.Categorical(np.arange(len(X)) % 3))


def fits():
    """Yield a model, X, y and weights, of other shapes than those of the command."""
    rng = np.random.default_rng(1)
    X = rng.binomial(2, np.where(np.arange(24) < 2, 0.4, 0.01), (50, 24)).astype(float)
    y = read_only(X[:, :2] @ [3.0, -2.0] + rng.standard_normal(50))
    both, weights = np.column_stack([np.exp(y), y < 2]), read_only(rng.uniform(1, 2, 50))
    models = [(entry.estimator, y) for entry in ENTRIES if "signal" not in entry.tags]
    models += [(hd.Logistic(), y > 1), (hd.Logistic(), np.arange(50) % 3), (hd.Huber(), y)]
    models += [(hd.Poisson(), abs(y).round()), (hd.Cox(), both), (hd.MultiTaskLasso(), both)]
    for turn, stored in enumerate(storages(X)):
        for place, (model, outcome) in enumerate(models):
            if turn == 0 or (turn + place) % 3 == 0:
                yield model, stored, outcome, weights if turn % 2 else None
    wide = rng.binomial(2, 0.02, (120, 1200)).astype(float)
    for stored in storages(wide):
        groups = np.arange(stored.shape[1]) // 4
        for model in (hd.Lasso(), hd.GroupLasso(groups=groups, max_features=40)):
            yield model, stored, 5 * wide[:, :4].sum(axis=1) + rng.standard_normal(120), None
    for entry in ENTRIES:
        if "signal" in entry.tags:
            x = np.arange(128)[:, None]
            yield entry.estimator, x, read_only(4 * (x[:, 0] > 50) + rng.standard_normal(128)), None


def check():
    runpy.run_module("pyhdreg.precompile", run_name="__main__")
    called_by_kernels = {name for kernel in kernels() for name in kernel.__code__.co_names}
    missed = {kernel.__name__ for kernel in kernels() if not kernel.signatures} - called_by_kernels
    assert not missed, f"No fit in pyhdreg/precompile.py reaches {missed}."
    compiled = signatures()
    warnings.simplefilter("ignore")
    for model, X, y, weights in fits():
        clone(model).fit(X, y, sample_weight=weights).predict(X)
    assert signatures() == compiled, signatures() - compiled


def test_fits_compile_nothing_after_the_command():
    command = [sys.executable, "-c", "from tests.test_precompile import check; check()"]
    done = subprocess.run(command, cwd=Path(__file__).parents[1], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
