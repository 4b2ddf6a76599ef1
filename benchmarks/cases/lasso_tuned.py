"""Tuned lasso

The first rows compare with LINselect's `tuneLasso`, run for the lasso alone and without
cross-validation. The others compare with 10-fold cross-validation over 100 levels, followed by the
fit on all rows. The grids end at a hundredth of the largest level, except that `cv.glmnet` keeps
its own. Our default needs no folds, so these ratios compare one path with eleven; the lasso with
10 folds on both sides is under "Rules and other estimators".
The target for their geometric mean is 30.
celer's `LassoCV` does not run with this scikit-learn.
"""

from sklearn.linear_model import LassoCV

import pyhdreg as hd
from benchmarks import HELD_OUT_ERROR, Adelie, Case, R, fresh, real, simulated

LINSELECT = 'Lasso(select="linselect").fit'
TUNE_LASSO = R(
    "suppressWarnings(LINselect::tuneLasso(y, X, method='lasso', Vfold=FALSE, verbose=FALSE))",
    read="with(fit$lasso$Ls, cbind(1, X_test[, support, drop = FALSE]) %*% coeff)",
    serial=True,
)
LARGE_PEERS = {
    "cv.glmnet": R(
        "set.seed(0); glmnet::cv.glmnet(as.matrix(X), y)",
        read="predict(fit, as.matrix(X_test), s = 'lambda.min')",
        serial=True,
    ),
    "LassoCV": lambda d: LassoCV(cv=10, eps=0.01, n_jobs=d.threads).fit(d.X, d.y),
}
ADELIE = Adelie(
    """data = np.asfortranarray(X), ad.glm.gaussian(y)
options = dict(min_ratio=0.01, n_threads=threads, progress_bar=False)
fit = ad.cv_grpnet(*data, n_folds=10, seed=0, **options).fit(*data, **options)""",
    read="X_test @ fit.betas.toarray()[-1] + fit.intercepts[-1]",
)
PEERS = LARGE_PEERS | {"adelie": ADELIE}


def linselect(d):
    return hd.Lasso(select="linselect").fit(d.X, d.y)


def against_cross_validation(data, peers=PEERS, limit=None):
    return Case(
        "Lasso().fit",
        data,
        lambda d: hd.Lasso().fit(d.X, d.y),
        peers,
        HELD_OUT_ERROR,
        target=10,
        limit=limit,
        variants={LINSELECT: linselect},
    )


MEDIUM = [simulated(n, p) for n, p in [(100, 100), (100, 500), (200, 1000), (500, 500)]]
CASES = [
    *(
        Case(
            f"{LINSELECT}, as in R", data, linselect, {"tuneLasso": TUNE_LASSO}, HELD_OUT_ERROR, 100
        )
        for data in MEDIUM
    ),
    *map(against_cross_validation, [simulated(50, 20, n_signals=5), *MEDIUM]),
    against_cross_validation(simulated(200, 1000, layout="DataFrame"), LARGE_PEERS),
    against_cross_validation(simulated(200, 1000, rho=0.9)),
    against_cross_validation(simulated(200, 500, n_signals=500)),
    against_cross_validation(real("diabetes_x2")),
    against_cross_validation(real("gasoline")),
    against_cross_validation(fresh()),
    against_cross_validation(simulated(20000, 500), LARGE_PEERS, ("XᵀX", lambda d: d.X.T @ d.X)),
    against_cross_validation(simulated(1000, 20000), PEERS, ("Xᵀy", lambda d: d.y @ d.X)),
]
