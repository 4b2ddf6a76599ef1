"""Rules, other estimators and functions

These have no direct peer. The baseline is one run of `cv.glmnet` on the same data, except where
another is named.
"""

from dataclasses import replace

import numpy as np
from scipy import sparse

import pyhdreg as hd
from benchmarks import HELD_OUT_ERROR, Case, R, simulated
from benchmarks.cases.lasso_tuned import LARGE_PEERS

BASELINE = {"cv.glmnet": LARGE_PEERS["cv.glmnet"]}
RULES = ["loo", "holdout", "gcv", "aicc", "bic", "ebic", "cp", "slope"]
OTHERS = [hd.MCP, hd.SCAD, hd.LOL, hd.PenalizedLikelihoodLasso, hd.SparseAdditive, hd.BestOf]
DATA = simulated(200, 1000)


def fitting(estimator, **options):
    return lambda d: estimator(**options).fit(d.X, d.y)


def thinned(d):
    """Keep one entry in fifty, as in text or rare genotypes."""
    return sparse.csc_array(d.X * (np.random.default_rng(0).random(d.X.shape) < 0.02))


def sparse_response(d):
    return d.X[:, :15].sum(axis=1) + 0.3 * np.random.default_rng(1).standard_normal(d.X.shape[0])


SPARSE = simulated(1000, 5000, rho=0).plus(X=thinned, y=sparse_response)

CASES = [
    Case(
        'Lasso(select="cv").fit',
        DATA,
        fitting(hd.Lasso, select="cv"),
        BASELINE,
        HELD_OUT_ERROR,
        target=1,
    ),
    Case(
        "Lasso(refit=True).fit",
        DATA,
        fitting(hd.Lasso, refit=True),
        BASELINE,
        HELD_OUT_ERROR,
        target=None,
        variants={f'Lasso(select="{rule}").fit': fitting(hd.Lasso, select=rule) for rule in RULES}
        | {f"{other.__name__}().fit": fitting(other) for other in OTHERS},
    ),
    Case(
        "coherence",
        DATA,
        lambda d: hd.coherence(d.X),
        {"numpy.corrcoef": lambda d: np.corrcoef(d.X.T)},
        target=None,
        variants={"gather": lambda d: hd.gather(d.X, d.y)},
    ),
    Case(
        "stability(Lasso(max_features=20))",
        DATA,
        lambda d: hd.stability(hd.Lasso(max_features=20), d.X, d.y),
        BASELINE,
        target=None,
        variants={
            "compatibility_constant, 3 columns": lambda d: hd.compatibility_constant(
                d.X, [0, 1, 2]
            ),
            "restricted_eigenvalue": lambda d: hd.restricted_eigenvalue(d.X),
        },
    ),
    Case(
        "linselect_penalty, 50 dimensions",
        simulated(100, 100).plus(deltas=lambda d: np.linspace(0, 45, 50)),
        lambda d: hd.linselect_penalty(np.arange(50), 100, d.deltas),
        {"LINselect": R("LINselect::penalty(deltas, 100, 100, 1.1)", serial=True)},
    ),
    Case(
        "Lasso().fit",
        replace(SPARSE, label="1000 × 5000, sparse, 2% filled"),
        fitting(hd.Lasso),
        {"cv.glmnet": R("glmnet::cv.glmnet(X, y)", serial=True)},
        target=10,
    ),
]
