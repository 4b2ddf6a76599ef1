"""Steps, subsets, rank, the Dantzig selector and averages

ruptures runs its compiled search once, at a penalty that is given the true variance. The other
peers tune the same method by 10-fold cross-validation and refit on all rows: glmnet on the
cumulated columns, leaps over all sizes, HiGHS at ten levels, and plain NumPy over all ranks. The
two averages have no peer here, so `cv.glmnet` is only a baseline.
"""

import numpy as np
import ruptures
from scipy.optimize import linprog
from sklearn.model_selection import KFold

import pyhdreg as hd
from benchmarks import HELD_OUT_ERROR, Case, Input, Python, R, real, simulated


def signal(n, changes):
    def make():
        rng, X = np.random.default_rng(0), np.arange(float(n))[:, None]
        jumps = rng.choice([-1, 1], changes + 1) * rng.uniform(1, 2, changes + 1)
        mean = np.cumsum(jumps)[np.arange(n) * (changes + 1) // n]
        y, y_test = mean + rng.standard_normal((2, n))
        return {"X": X, "y": y, "X_test": X, "y_test": y_test}

    return Input(f"{n} points, {changes} changes", make)


def linear(label, n, p, draw_coef):
    def make():
        rng = np.random.default_rng(0)
        X = rng.standard_normal((n + 500, p))
        mean = X @ draw_coef(rng)
        y = mean + 3 * rng.standard_normal(mean.shape)
        return {"X": X[:n], "y": y[:n], "X_test": X[n:], "y_test": y[n:]}

    return Input(f"{n} × {p}, {label}", make)


def segment_means(d, ends):
    return np.concatenate([np.full(part.size, part.mean()) for part in np.split(d.y, ends[:-1])])


def cross_validated(predictions):
    """Tune ``predictions(X, y, X_new, levels)``, which takes standardised data and a slice."""

    def on(X, y, X_new, levels):
        centre, spread, mean = X.mean(axis=0), X.std(axis=0), y.mean(axis=0)
        return mean + predictions(
            (X - centre) / spread, y - mean, (X_new - centre) / spread, levels
        )

    def tune(d):
        errors = 0
        for train, test in KFold(10, shuffle=True, random_state=0).split(d.y):
            squares = (on(d.X[train], d.y[train], d.X[test], slice(None)) - d.y[test]) ** 2
            errors += squares.reshape(len(squares), -1).sum(axis=1)
        return on(d.X, d.y, d.X_test, slice(errors.argmin(), errors.argmin() + 1))

    return tune


def highs(X, y, X_new, levels):
    gram, products = X.T @ X, X.T @ y
    rows, fits = np.block([[gram, -gram], [-gram, gram]]), []
    for bound in np.abs(products).max() * np.geomspace(1, 0.01, 10)[levels]:
        parts = linprog(np.ones(len(rows)), rows, np.r_[bound + products, bound - products]).x
        fits.append(X_new @ np.subtract(*np.split(parts, 2)))
    return np.array(fits)


def truncated_svd(X, Y, X_new, levels):
    coef = np.linalg.solve(X.T @ X, X.T @ Y)
    axes, full = np.linalg.svd(X @ coef, full_matrices=False).Vh, X_new @ coef
    return np.array([full @ axes[:rank].T @ axes[:rank] for rank in range(len(axes) + 1)[levels]])


RUPTURES = Python(
    lambda d: ruptures.KernelCPD(min_size=1).fit(d.y).predict(pen=2 * np.log(d.y.size)),
    segment_means,
)
LEAPS = R(
    """set.seed(0); folds <- sample(rep_len(1:10, nrow(X))); colnames(X) <- seq_len(ncol(X))
    search <- function(rows) leaps::regsubsets(X[rows, ], y[rows], nvmax = ncol(X))
    error <- function(b, out) sum((y[out] - cbind(1, X[out, names(b)[-1]]) %*% b)^2)
    errors <- sapply(1:10, function(k) {
        sapply(coef(search(folds != k), seq_len(ncol(X))), error, folds == k)
    })
    coef(search(TRUE), which.min(rowSums(errors)))""",
    read="fit[1] + X_test[, as.integer(names(fit)[-1]), drop = FALSE] %*% fit[-1]",
    serial=True,
)
AT_BEST = "predict(fit, X_test, s = 'lambda.min')"
SUMS = "t(apply({0}[, ncol({0}):1], 1, cumsum))"
STEPS = "1 * outer({0}[, 1], X[-1, 1], '>=')"
GLMNET_ON_SUMS = R(
    f"""set.seed(0); glmnet::cv.glmnet(
        {SUMS.format("X")}, y, standardize = FALSE, penalty.factor = c(rep(1, ncol(X) - 1), 0)
    )""",
    AT_BEST.replace("X_test", SUMS.format("X_test")),
    serial=True,
)
GLMNET_ON_STEPS = R(
    f"set.seed(0); glmnet::cv.glmnet({STEPS.format('X')}, y, standardize = FALSE)",
    AT_BEST.replace("X_test", STEPS.format("X_test")),
    serial=True,
)
LASSO = R("set.seed(0); glmnet::cv.glmnet(X, y)", AT_BEST, serial=True)


def tuned(method, data, peers, target=5):
    return Case(
        f"{method!r}.fit", data, lambda d: method.fit(d.X, d.y), peers, HELD_OUT_ERROR, target
    )


BLOCKS = linear("5 blocks", 100, 500, lambda rng: np.repeat([0, 2, 0, -1, 0], 100))
RANK_3 = linear(
    "50 responses, rank 3",
    400,
    100,
    lambda rng: rng.standard_normal((100, 3)) @ rng.standard_normal((3, 50)),
)
CASES = [
    *(
        tuned(hd.Segmentation(), signal(n, changes), {"ruptures": RUPTURES}, 2)
        for n, changes in [(10**4, 10), (10**5, 100), (10**6, 100)]
    ),
    tuned(hd.FusedLasso(), signal(500, 10), {"cv.glmnet": GLMNET_ON_STEPS}),
    tuned(hd.FusedLasso(standardize=False), BLOCKS, {"cv.glmnet": GLMNET_ON_SUMS}),
    tuned(hd.BestSubset(), real("diabetes"), {"leaps": LEAPS}),
    tuned(hd.BestSubset(), simulated(200, 30, n_signals=8), {"leaps": LEAPS}),
    tuned(hd.Dantzig(), simulated(60, 80, n_signals=5), {"HiGHS": cross_validated(highs)}),
    tuned(hd.ReducedRank(), RANK_3, {"NumPy": cross_validated(truncated_svd)}),
    *(
        tuned(method, simulated(100, 500, n_signals=5), {"cv.glmnet": LASSO}, None)
        for method in (hd.ExponentialWeights(), hd.SpikeSlab())
    ),
]
