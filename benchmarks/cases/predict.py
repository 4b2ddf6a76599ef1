"""Prediction

Both sides predict 500 new rows from a lasso at the same level.
"""

from sklearn.linear_model import Lasso

import pyhdreg as hd
from benchmarks import Case, simulated

CASES = [
    Case(
        "Lasso().predict",
        data.plus(
            ours=lambda d: hd.Lasso().fit(d.X, d.y),
            peer=lambda d: Lasso(alpha=d.ours.alpha_).fit(d.X, d.y),
        ),
        lambda d: d.ours.predict(d.X_test),
        {"scikit-learn": lambda d: d.peer.predict(d.X_test)},
    )
    for data in [
        simulated(50, 20, n_signals=5),
        simulated(200, 1000, n_signals=5),
        simulated(200, 1000, n_signals=5, layout="Fortran order"),
        simulated(200, 1000, n_signals=5, layout="DataFrame"),
        simulated(200, 20000, n_signals=5),
    ]
]
