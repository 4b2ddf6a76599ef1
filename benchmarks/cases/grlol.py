"""GR-LOL

Our time includes BRG and 5-fold cross-validation. `cv.grpreg` is handed BRG's groups, and runs
with its defaults.
"""

import pyhdreg as hd
from benchmarks import HELD_OUT_ERROR, Case, R, real, simulated

CV_GRPREG = R(
    "grpreg::cv.grpreg(X, y, groups + 1, seed = 1)", read="predict(fit, X_test)", serial=True
)

CASES = [
    Case(
        "GRLOL().fit",
        data.plus(groups=lambda d: hd.brg(d.X, d.y).labels),
        lambda d: hd.GRLOL().fit(d.X, d.y),
        {"cv.grpreg": CV_GRPREG},
        HELD_OUT_ERROR,
        target,
    )
    for data, target in [
        (simulated(200, 1000), 20),
        (simulated(100, 500, n_signals=5), 1),
        (real("gasoline"), 1),
    ]
]
