"""Rules and other estimators

The lasso by cross-validation is compared with `cv.glmnet`. The other calls have no direct peer, so
there `cv.glmnet` is only a baseline.
"""

import pyhdreg as hd
from benchmarks import fresh, real, simulated, thinned
from benchmarks.cases._common import CV_GLMNET, tuned

RULES = [
    *(hd.LeaveOneOut(), hd.HoldOut(), hd.LeaveQOut(20, max_splits=10), hd.GCV()),
    *(hd.AIC(), hd.AICc(), hd.BIC(), hd.EBIC(), hd.MallowsCp(), hd.SlopeHeuristic()),
    *(hd.LinSelect(), hd.Auto()),
]
OTHERS = [hd.MCP(), hd.SCAD(), hd.LOL(), hd.PenalizedLikelihoodLasso()]
DATA = simulated(200, 1000)
FOLDED = [
    *(simulated(100, 100), simulated(100, 500), DATA, simulated(200, 1000, rho=0.9)),
    *(simulated(500, 500), simulated(5000, 200), real("gasoline"), fresh()),
]

CASES = [
    *(tuned(hd.Lasso(select=hd.CrossValidation()), data, CV_GLMNET, 4) for data in FOLDED),
    tuned(
        hd.Lasso(refit=True),
        DATA,
        CV_GLMNET,
        None,
        also=[*(hd.Lasso(select=rule) for rule in RULES), *OTHERS],
    ),
    tuned(hd.Lasso(), thinned(1000, 5000), CV_GLMNET, 10),
]
