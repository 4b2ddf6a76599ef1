"""Group lasso, MCP and multi-task lasso

Paths use grpreg's 100 levels. Our default gives coefficients to 1e-6, and the group lasso's peers
are tightened to our accuracy; those of MCP and the multi-task lasso are not. adelie does not
orthonormalise groups, so its time includes doing that by batched Cholesky factors. grpreg, the
slower peer, is left out of the largest inputs. Tuned fits compare with 10-fold cross-validation.
MCP has local minima, so either side may have the lower objective at a level.
"""

from functools import partial

import numpy as np
from sklearn.linear_model import MultiTaskLassoCV

import pyhdreg as hd
from benchmarks import (
    HELD_OUT_ERROR,
    Adelie,
    Case,
    Python,
    R,
    Tightened,
    objective_gap,
    real,
    simulated,
)

SMALL = [(100, 100), (100, 500), (200, 1000), (500, 500)]
LARGE = [(20000, 500), (1000, 20000)]
# The number of active groups, by their size.
SIGNALS = {1: 15, 2: 8, 5: 3, 50: 1}
N_TASKS = 10


def grouped(n, p, size):
    return simulated(n, p, group_size=size, n_signals=SIGNALS[size])


def blocks(d):
    """Return the centred columns as (groups, size, n). Groups are consecutive and equal."""
    return (d.X - d.X.mean(axis=0)).T.reshape(-1, d.size, len(d.X))


def grams(d):
    centred = blocks(d)
    return centred @ centred.mT / len(d.X)


def grid(d):
    (n, p), products = d.X.shape, blocks(d) @ d.y.reshape(len(d.y), -1)
    squares = (products * np.linalg.solve(d.grams, products)).sum(axis=(1, 2))
    return np.sqrt(squares.max() / d.size) / n * np.geomspace(1, 1e-4 if n > p else 0.05, 100)


def with_grid(data):
    return data.plus(
        groups=lambda d: np.arange(d.X.shape[1]) if d.groups is None else d.groups,
        size=lambda d: int((d.groups == 0).sum()),
        grams=grams,
        alphas=grid,
    )


def objective(d, coefs, gamma=np.inf):
    """`coefs` is (levels, p) or (levels, tasks, p). An infinite `gamma` gives the lasso."""
    coefs = coefs.reshape(len(d.alphas), -1, d.X.shape[1])
    residuals = d.y.T - coefs @ d.X.T
    parts = coefs.reshape(*coefs.shape[:2], -1, d.size)
    sizes = np.sqrt(np.einsum("mtga,gab,mtgb->mg", parts, d.grams, parts, optimize=True))
    levels = d.alphas[:, None] * np.sqrt(d.size)
    sizes = np.minimum(sizes, gamma * levels)
    return residuals.var(axis=2).sum(axis=1) / 2 + (sizes * (levels - sizes / (2 * gamma))).sum(1)


def grpreg(penalty, eps=1e-4):
    options = f"penalty = '{penalty}', lambda = alphas, max.iter = 1e6, eps = {eps}"
    return R(
        f"grpreg::grpreg(X, y, groups + 1, {options})",
        read="t(fit$beta[-1, ])",
        serial=True,
    )


def adelie(tol):
    return Adelie(
        f"""n, p = X.shape
centred = (X - X.mean(axis=0)).T.reshape(-1, size, n)
mixing = np.linalg.inv(np.linalg.cholesky(centred @ centred.transpose(0, 2, 1) / n))
fit = ad.grpnet((mixing @ centred).reshape(p, n).T, ad.glm.gaussian(y), lmda_path=alphas,
    groups=np.arange(0, p, size), early_exit=False, progress_bar=False, n_threads=threads,
    tol={tol}, max_iters=10**7)""",
        read="np.einsum('mga,gab->mgb', fit.betas.toarray().reshape(100, -1, size), mixing)",
    )


ADELIE = Tightened(adelie, 1e-7 * 0.1 ** np.arange(8))
GRPREG = Tightened(partial(grpreg, "grLasso"), 1e-4 * 0.1 ** np.arange(6))


def sparse_coefs(d, path):
    return path.coefs.toarray()


def path(data, **peers):
    ours = Python(lambda d: hd.GroupLasso(d.groups).path(d.X, d.y, d.alphas), sparse_coefs)
    peers = {"adelie": ADELIE} | peers
    return Case("GroupLasso().path", with_grid(data), ours, peers, objective_gap(objective), 2)


def mcp_path(data):
    ours = Python(lambda d: hd.MCP().path(d.X, d.y, d.alphas), sparse_coefs)
    accuracy = objective_gap(lambda d, coefs: objective(d, coefs, gamma=3))
    return Case("MCP().path", with_grid(data), ours, {"grpreg": grpreg("grMCP")}, accuracy, 2)


def tuned(data):
    peer = R("set.seed(0); grpreg::cv.grpreg(X, y, groups + 1)", "predict(fit, X_test)", True)
    ours = Python(lambda d: hd.GroupLasso(d.groups).fit(d.X, d.y))
    return Case("GroupLasso().fit", data, ours, {"cv.grpreg": peer}, HELD_OUT_ERROR, 10)


def tasks(n, p):
    """Standardised columns, of which the first 15 explain all the responses."""

    def responses(X, seed):
        coefs = np.random.default_rng(0).standard_normal((15, N_TASKS))
        return X[:, :15] @ coefs + np.random.default_rng(seed).standard_normal((len(X), N_TASKS))

    return simulated(n, p).plus(
        X=lambda d: (d.X - d.X.mean(axis=0)) / d.X.std(axis=0),
        y=lambda d: responses(d.X, 1),
        y_test=lambda d: responses(d.X_test, 2),
    )


def tasks_path(data):
    peers = {
        "glmnet": R(
            "glmnet::glmnet(X, y, 'mgaussian', lambda = alphas,"
            " control = list(fdev = 0, devmax = 1))",
            read="t(do.call(rbind, lapply(fit$beta, as.matrix)))",
            serial=True,
        ),
        "adelie": Adelie(
            "fit = ad.grpnet(np.asfortranarray(X), ad.glm.multigaussian(y), n_threads=threads,"
            " penalty=np.ones(X.shape[1]), lmda_path=alphas / y.shape[1], early_exit=False,"
            " progress_bar=False)",
            read="fit.betas.toarray().reshape(100, X.shape[1], -1).transpose(0, 2, 1)",
        ),
    }
    ours = Python(
        lambda d: hd.MultiTaskLasso().path(d.X, d.y, d.alphas), lambda d, path: path.coefs
    )
    title = f"MultiTaskLasso().path, {N_TASKS} responses"
    return Case(title, with_grid(data), ours, peers, objective_gap(objective), 2)


def tasks_tuned(data):
    peers = {
        "cv.glmnet": R(
            "set.seed(0); glmnet::cv.glmnet(X, y, family = 'mgaussian')",
            read="drop(predict(fit, X_test, s = 'lambda.min'))",
            serial=True,
        ),
        "MultiTaskLassoCV": lambda d: MultiTaskLassoCV(cv=10, eps=0.05, n_jobs=d.threads).fit(
            d.X, d.y
        ),
    }
    ours = Python(lambda d: hd.MultiTaskLasso().fit(d.X, d.y))
    return Case(f"MultiTaskLasso().fit, {N_TASKS} responses", data, ours, peers, HELD_OUT_ERROR, 5)


CASES = [
    *(path(grouped(*shape, size), grpreg=GRPREG) for shape in SMALL for size in (2, 5, 50)),
    *(path(grouped(*shape, size)) for shape in LARGE for size in (2, 5, 50)),
    path(real("bardet"), grpreg=GRPREG),
    *map(mcp_path, [grouped(200, 1000, 1), grouped(500, 500, 1), real("gasoline")]),
    *(tuned(grouped(*shape, 5)) for shape in SMALL),
    *(tuned(grouped(100, 500, size)) for size in (2, 50)),
    tasks_path(tasks(100, 500)),
    tasks_path(tasks(500, 200)),
    tasks_tuned(tasks(100, 300)),
]
