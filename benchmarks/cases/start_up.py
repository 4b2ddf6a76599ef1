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
OURS = SCRIPT.format(module="pyhdreg", estimator="Lasso")
PEERS = {"LassoCV": Process(SCRIPT.format(module="sklearn.linear_model", estimator="LassoCV"))}
TITLE = "import pyhdreg; Lasso().fit"

CASES = [
    Case(TITLE, Input("50 × 20, kernels cached", dict), Process(OURS), PEERS, target=1 / 1.5),
    Case(
        TITLE, Input("50 × 20, first fit ever", dict), Process(OURS, cold=True), PEERS, target=None
    ),
]
