"""Start-up

A new interpreter imports the library and makes one small tuned fit. The very first fit after
installing also compiles the kernels, which numba then keeps on disk.
"""

from benchmarks import Case, Input, Process

SCRIPT = """
import numpy as np
from {module} import {estimator}
rng = np.random.default_rng(0)
X = rng.standard_normal((50, 20))
{estimator}().fit(X, X[:, :3].sum(axis=1) + rng.standard_normal(50))
"""
PEERS = {"LassoCV": Process(SCRIPT.format(module="sklearn.linear_model", estimator="LassoCV"))}


def case(estimator, cold):
    data = Input(f"50 × 20, {'first fit ever' if cold else 'kernels cached'}", dict)
    ours = Process(SCRIPT.format(module="pyhdreg", estimator=estimator), cold)
    return Case(
        f"import pyhdreg; {estimator}().fit", data, ours, PEERS, None, None if cold else 1 / 1.5
    )


CASES = [
    case(name, cold) for cold in (False, True) for name in ("Lasso", "AutoRegressor", "GroupLasso")
]
