"""AutoRegressor and LeaderPursuit

By default abess tries only up to about n/(log p·log log n) columns, 17 at 200×1000, so its error
is large when there are more signals than that.
"""

from abess import LinearRegression

import pyhdreg as hd
from benchmarks import HELD_OUT_ERROR, Case, Input, real, simulated
from benchmarks.cases.lasso_tuned import LARGE_PEERS


def paper(n_signals):
    def make():
        study = hd.datasets.make_grouping_study(n_signals=n_signals, pi=0.4, rho=0.6, n_test=500)
        return {name: getattr(study, name) for name in ("X", "y", "X_test", "y_test")}

    return Input(f"200×1000, the paper's design, S = {n_signals}", make)


CASES = [
    *(
        Case(
            "AutoRegressor().fit",
            data,
            lambda d: hd.AutoRegressor().fit(d.X, d.y),
            {"cv.glmnet": LARGE_PEERS["cv.glmnet"]},
            HELD_OUT_ERROR,
            target=2,
        )
        for data in [
            paper(10),
            paper(50),
            simulated(100, 100),
            simulated(500, 5000),
            simulated(2000, 200),
            real("gasoline"),
        ]
    ),
    *(
        Case(
            "LeaderPursuit().fit",
            data,
            lambda d: hd.LeaderPursuit().fit(d.X, d.y),
            {"abess": lambda d: LinearRegression(thread=d.threads).fit(d.X, d.y)},
            HELD_OUT_ERROR,
            target=2,
        )
        for data in [paper(10), paper(20), simulated(100, 100), simulated(1000, 20000)]
    ),
]
