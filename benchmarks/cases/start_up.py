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
y = X[:, :3].sum(axis=1) + rng.standard_normal(50)
{estimator}().fit(X, y > 0 if "{estimator}" == "Logistic" else y)
"""
PEERS = {"LassoCV": Process(SCRIPT.format(module="sklearn.linear_model", estimator="LassoCV"))}

#: How many times as long as the peer's script the first fit ever may take.
COLD = {"Lasso": 4, "AutoRegressor": 5, "GroupLasso": 7, "Logistic": 7, "BestOf": 12}


def case(estimator, cold):
    data = Input(f"50 × 20, {'first fit ever' if cold else 'kernels cached'}", dict)
    ours = Process(SCRIPT.format(module="pyhdreg", estimator=estimator), cold)
    target = 1 / (COLD[estimator] if cold else 1.5)
    return Case(f"import pyhdreg; {estimator}().fit", data, ours, PEERS, None, target)


CASES = [
    *(case(name, cold=False) for name in ("Lasso", "AutoRegressor", "GroupLasso")),
    *(case(name, cold=True) for name in COLD),
]
