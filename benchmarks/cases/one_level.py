"""Lasso and elastic net at a given level

The level is a share of the largest useful one, on standardised columns. Every call fits an
intercept. The peers are tightened to our accuracy.
"""

import celer
import numpy as np
import skglm
from sklearn import linear_model

import pyhdreg as hd
from benchmarks import Case, Python, fresh, real, simulated, thinned
from benchmarks.cases._paths import OBJECTIVE, tightened, with_grid


def coefs(d, fit):
    return fit.coef_[None]


def peer(estimator, **options):
    def fit(d, tol):
        total = d.alphas[0] + d.l2
        mix = {"l1_ratio": d.alphas[0] / total} if d.l2 else {}
        return estimator(alpha=total, tol=tol, **mix, **options).fit(d.X, d.y)

    return tightened(lambda tol: Python(lambda d: fit(d, tol), coefs), 1e-4)


def case(data, share, l2=0.0):
    data = with_grid(data, l2).plus(alphas=lambda d: np.array([share * d.alphas[0]]))
    name, arguments = ("ElasticNet", [l2]) if l2 else ("Lasso", [])
    peers = {
        "scikit-learn": peer(getattr(linear_model, name), max_iter=10**5),
        "celer": peer(getattr(celer, name)),
        "skglm": peer(getattr(skglm, name)),
    }
    ours = Python(lambda d: getattr(hd, name)(d.alphas[0], *arguments).fit(d.X, d.y), coefs)
    title = f"{name}({', '.join(map(str, [f'{share} * top', *arguments]))}).fit"
    return Case(title, data, ours, peers, OBJECTIVE)


SIZES = [simulated(200, 1000), simulated(5000, 500), simulated(1000, 20000), thinned(1000, 5000)]
CASES = [
    case(simulated(50, 20, n_signals=5), 0.1),
    case(real("gasoline"), 0.02),
    case(fresh(), 0.1),
    *(case(data, share) for data in SIZES for share in (0.3, 0.03)),
    *(case(data, 0.1, 0.1) for data in SIZES[:3]),
]
