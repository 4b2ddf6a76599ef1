"""Rules and other estimators

The lasso by cross-validation is compared with `cv.glmnet`. The other calls have no direct peer, so
there `cv.glmnet` is only a baseline.
"""

import pyhdreg as hd
from benchmarks import simulated, thinned
from benchmarks.cases._common import CV_GLMNET, tuned

RULES = [
    *(hd.LeaveOneOut(), hd.HoldOut(), hd.LeaveQOut(20, max_splits=10), hd.GCV()),
    *(hd.AIC(), hd.AICc(), hd.BIC(), hd.EBIC(), hd.MallowsCp(), hd.SlopeHeuristic()),
    *(hd.LinSelect(), hd.Auto()),
]
OTHERS = [hd.MCP(), hd.SCAD(), hd.LOL(), hd.PenalizedLikelihoodLasso()]
DATA = simulated(200, 1000)

CASES = [
    tuned(hd.Lasso(select=hd.CrossValidation()), DATA, CV_GLMNET, 1),
    tuned(
        hd.Lasso(refit=True),
        DATA,
        CV_GLMNET,
        None,
        also=[*(hd.Lasso(select=rule) for rule in RULES), *OTHERS],
    ),
    tuned(hd.Lasso(), thinned(1000, 5000), CV_GLMNET, 10),
]
