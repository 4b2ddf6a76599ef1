"""Inference

By default hidimstat's nodewise lassos are empty on standardised columns, which makes it quicker
than with the penalty that its manual describes. It is timed at its default, and on a small input,
since at 400×1500 it outgrew 24 GB. The other rows stand beside one `Lasso().fit`, and
`multi_split` beside `cv.glmnet`.
"""

from hidimstat import DesparsifiedLasso

import pyhdreg as hd
from benchmarks import Case, simulated
from benchmarks.cases._common import CV_GLMNET

LASSO = {"Lasso().fit": lambda d: hd.Lasso().fit(d.X, d.y)}

CASES = [
    Case(
        "infer",
        simulated(100, 500),
        lambda d: hd.infer(d.X, d.y),
        {"hidimstat": lambda d: DesparsifiedLasso(n_jobs=d.threads).fit(d.X, d.y).importance()},
        target=20,
    ),
    *(
        Case(
            "infer, one column",
            simulated(n, p),
            lambda d: hd.infer(d.X, d.y, [0]),
            LASSO,
            target=None,
            variants={"infer, all columns": lambda d: hd.infer(d.X, d.y)},
        )
        for n, p in [(100, 500), (100, 5000), (1000, 2000)]
    ),
    *(
        Case(
            "multi_split(Lasso())",
            simulated(n, p),
            lambda d: hd.multi_split(hd.Lasso(), d.X, d.y),
            CV_GLMNET,
            target=None,
        )
        for n, p in [(60, 100), (200, 1000), (500, 5000)]
    ),
]
