"""Group lasso, MCP and multi-task lasso

Paths use grpreg's 100 levels. We run at the default `tol`, and the peers of the convex penalties
both at their defaults and tightened to our accuracy. MCP has local minima, so its peers keep their
defaults and either side may have the lower objective at a level. Fits at one level are at the 50th.
Tuned fits compare with 10-fold cross-validation. The slower peers are left out of most rows.
The targets for the geometric means are 2.5 for paths at default tolerances, and 30 for tuned fits.

Only grpreg orthonormalises groups. adelie's time includes doing that by batched Cholesky factors,
except on sparse input; celer, gglasso and skglm are given the result.
"""

from dataclasses import replace
from functools import partial
from itertools import groupby

import celer
import numpy as np
import skglm
from celer.homotopy import mtl_path
from scipy import sparse
from sklearn.linear_model import MultiTaskLassoCV, lasso_path

import pyhdreg as hd
from benchmarks import (
    HELD_OUT_ERROR,
    Adelie,
    Case,
    Input,
    Python,
    R,
    fresh,
    objective_gap,
    real,
    real_data,
    simulated,
    thinned,
)
from benchmarks.cases._paths import tightened

SMALL = [(100, 100), (100, 500), (200, 1000), (500, 500)]
LIMITS = {(20000, 500): ("XᵀX", lambda d: d.X.T @ d.X), (1000, 20000): ("Xᵀy", lambda d: d.y @ d.X)}
# The number of active groups, by their size.
SIGNALS = {1: 15, 2: 8, 5: 3, 50: 1}
N_TASKS = 10

# Inputs. A group's columns are consecutive.


def grouped(n, p, size, **options):
    return simulated(n, p, group_size=size, n_signals=SIGNALS[size], **options)


def unequal(n):
    sizes = np.repeat([1, 2, 3, 5, 10, 20, 40], [70, 50, 50, 40, 20, 8, 3])
    data = simulated(n, sizes.sum()).plus(groups=lambda d: np.arange(sizes.size).repeat(sizes))
    return replace(data, label=f"{data.label}, groups of 1 to 40")


def sparse_groups(n, p, size):
    data = thinned(n, p).plus(groups=lambda d: np.arange(p) // size)
    return replace(data, label=f"{data.label}, groups of {size}")


def tissues():
    """Gene expression, where all the columns share a few strong directions."""

    def make():
        table = real_data.genes("dslabs::tissue_gene_expression")
        X = np.ascontiguousarray(table.X[:, :496])
        return {"X": X, "y": table.y, "groups": np.arange(496) // 8}

    return Input("tissues, 189 × 496, groups of 8", make)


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


def size_runs(d):
    """Return the first column, the last and the group size of each run of equal groups."""
    runs, first = [], 0
    for size, run in groupby(np.bincount(d.groups).tolist()):
        runs.append((first, first := first + size * len(list(run)), size))
    return runs


def roots(d):
    """Return the block-diagonal Cholesky factor L of the groups' covariances, and its inverse."""
    centred, factors = (d.array - d.array.mean(axis=0)).T, []
    for first, last, size in d.runs:
        blocks = centred[first:last].reshape(-1, size, len(d.y))
        factors += list(np.linalg.cholesky(blocks @ blocks.mT / len(d.y)))
    inverses = map(np.linalg.inv, factors)
    return [sparse.csr_array(sparse.block_diag(list(each))) for each in (factors, inverses)]


def group_norms(d, values):
    """`values` is (..., tasks, p)."""
    return np.sqrt(np.add.reduceat((values**2).sum(axis=-2), d.starts, axis=-1))


def grid(d):
    (n, p), products = d.X.shape, np.atleast_2d((d.y - d.y.mean(axis=0)).T) @ d.array
    top = (group_norms(d, products @ d.roots[1].T) / d.weights).max() / n
    return top * np.geomspace(1, 1e-4 if n > p else 0.05, 100)


def prepared(data):
    return data.plus(
        array=lambda d: d.X.toarray() if sparse.issparse(d.X) else np.asarray(d.X),
        groups=lambda d: np.arange(d.X.shape[1]) if d.groups is None else d.groups,
        starts=lambda d: np.unique(d.groups, return_index=True)[1],
        weights=lambda d: np.sqrt(np.bincount(d.groups)),
        runs=size_runs,
        roots=roots,
        alphas=grid,
    )


def orthonormal(data):
    """Add Q, for the peers that are given it."""
    return data.plus(
        Q=lambda d: np.asfortranarray((d.array - d.array.mean(axis=0)) @ d.roots[1].T),
        mixing=lambda d: d.roots[1].toarray(),
        centred_y=lambda d: d.y - d.y.mean(),
    )


def objective(d, coefs, gamma=np.inf):
    """`coefs` is (levels, p) or (levels, tasks, p). An infinite `gamma` gives the lasso."""
    rows, shape = coefs.reshape(-1, d.X.shape[1]), (len(d.alphas), -1, d.X.shape[1])
    residuals = d.y.T - rows.reshape(shape) @ d.array.T
    levels = d.alphas[:, None] * d.weights
    sizes = np.minimum(group_norms(d, (rows @ d.roots[0]).reshape(shape)), gamma * levels)
    return residuals.var(axis=2).sum(axis=1) / 2 + (sizes * (levels - sizes / (2 * gamma))).sum(1)


# The group lasso and MCP

ORTHONORMALISE = """n, p = array.shape
centred, Q, mixings = (array - array.mean(axis=0)).T, np.empty((p, n)), []
for first, last, size in runs:
    blocks = centred[first:last].reshape(-1, size, n)
    mixings.append(np.linalg.inv(np.linalg.cholesky(blocks @ blocks.transpose(0, 2, 1) / n)))
    np.matmul(mixings[-1], blocks, out=Q[first:last].reshape(-1, size, n))
options = dict(groups=starts, progress_bar=False, n_threads=threads)
"""
RESTORED = "fit.betas.toarray() @ sparse.block_diag([one for some in mixings for one in some])"


def adelie(tol):
    return Adelie(
        f"""{ORTHONORMALISE}fit = ad.grpnet(Q.T, ad.glm.gaussian(y), lmda_path=alphas,
    early_exit=False, tol={tol}, max_iters=10**7, **options)""",
        read=RESTORED,
    )


def grpreg(penalty, eps=1e-4):
    options = f"penalty = '{penalty}', lambda = alphas, max.iter = 1e6, eps = {eps}"
    code = f"grpreg::grpreg(array, y, groups + 1, {options})"
    return R(code, read="t(fit$beta[-1, ])", serial=True)


def gglasso(eps):
    options = f"lambda = alphas, pf = weights, intercept = FALSE, eps = {eps}"
    code = f"gglasso::gglasso(Q, centred_y, groups + 1, {options})"
    return R(code, read="t(fit$beta) %*% mixing", serial=True)


def celer_groups(tol):
    def run(d):
        sizes = np.bincount(d.groups).tolist()
        options = {"alphas": d.alphas, "groups": sizes, "weights": d.weights, "tol": tol}
        return celer.celer_path(d.Q, d.centred_y, "grouplasso", max_iter=100, prune=1, **options)

    return Python(run, lambda d, result: result[1].T @ d.roots[1])


def skglm_groups(tol):
    def run(d):
        sizes = np.bincount(d.groups).tolist()
        model = skglm.GroupLasso(sizes, weights=d.weights, tol=tol, fit_intercept=False)
        model.warm_start = True
        return [model.set_params(alpha=a).fit(d.Q, d.centred_y).coef_.copy() for a in d.alphas]

    return Python(run, lambda d, coefs: np.array(coefs) @ d.roots[1])


ADELIE = {"adelie": tightened(adelie, 1e-7)}
FAST_PEERS = ADELIE | {"grpreg": tightened(partial(grpreg, "grLasso"), 1e-4)}
ALL_PEERS = FAST_PEERS | {
    "celer": tightened(celer_groups, 1e-6),
    "gglasso": tightened(gglasso, 1e-8),
    "skglm": tightened(skglm_groups, 1e-4),
}


def sparse_coefs(d, path):
    return path.coefs.toarray()


def path(data, peers=FAST_PEERS, limit=None):
    ours = Python(lambda d: hd.GroupLasso(d.groups).path(d.X, d.y, d.alphas), sparse_coefs)
    data = orthonormal(prepared(data)) if peers is ALL_PEERS else prepared(data)
    targets = {"default_target": 1.2, "needs_limit": bool(limit) and limit[0] == "XᵀX"}
    return Case(
        "GroupLasso().path", data, ours, peers, objective_gap(objective), 2, limit, **targets
    )


def one_level(data):
    data = prepared(data).plus(alphas=lambda d: d.alphas[49:50])
    ours = Python(
        lambda d: hd.GroupLasso(d.groups, alpha=d.alphas[0]).fit(d.X, d.y), lambda d, fit: fit.coef_
    )
    return Case("GroupLasso(alpha=α).fit", data, ours, FAST_PEERS, objective_gap(objective))


def sparse_path(data):
    def parts(matrix):
        return matrix.data, matrix.indices.astype(np.int32), matrix.indptr.astype(np.int32)

    def peer(tol):
        return Adelie(
            f"""Q = ad.matrix.sparse(sparse.csc_matrix(basis, shape=(len(y), len(groups))),
    n_threads=threads)
fit = ad.grpnet(Q, ad.glm.gaussian(y), groups=starts, lmda_path=alphas, early_exit=False,
    tol={tol}, max_iters=10**7, progress_bar=False, n_threads=threads)""",
            read="fit.betas.toarray() @ sparse.csc_matrix(mixing)",
        )

    case = path(data, {"adelie": tightened(peer, 1e-7)})
    given = case.input.plus(
        basis=lambda d: parts((d.X @ d.roots[1].T).tocsc().sorted_indices()),
        mixing=lambda d: parts(d.roots[1].tocsc()),
    )
    return replace(case, input=given)


def mcp_path(data):
    ours = Python(lambda d: hd.MCP().path(d.X, d.y, d.alphas), sparse_coefs)
    peers = {
        "grpreg": grpreg("grMCP"),
        "skglm": Python(
            lambda d: skglm.MCPRegression(fit_intercept=False).path(d.Q, d.centred_y, d.alphas),
            lambda d, result: result[1].T @ d.roots[1],
        ),
    }
    accuracy = objective_gap(partial(objective, gamma=3))
    return Case("MCP().path", orthonormal(prepared(data)), ours, peers, accuracy, 2)


CV_ADELIE = {
    "adelie": Adelie(
        f"""{ORTHONORMALISE}options["min_ratio"] = alphas[-1] / alphas[0]
data = Q.T, ad.glm.gaussian(y)
fit = ad.cv_grpnet(*data, n_folds=10, seed=0, **options).fit(*data, **options)""",
        read=f"(X_test - array.mean(axis=0)) @ ({RESTORED})[-1] + y.mean()",
    )
}
CV_GRPREG = {
    "cv.grpreg": R(
        "set.seed(0); grpreg::cv.grpreg(X, y, groups + 1)", "predict(fit, X_test)", serial=True
    )
}


def tuned(data, peers=CV_ADELIE | CV_GRPREG, limit=None):
    ours = Python(lambda d: hd.GroupLasso(d.groups).fit(d.X, d.y))
    return Case("GroupLasso().fit", prepared(data), ours, peers, HELD_OUT_ERROR, 10, limit)


# The multi-task lasso


def glmnet_tasks(thresh):
    control = f"list(thresh = {thresh}, maxit = 1e7, fdev = 0, devmax = 1)"
    return R(
        f"glmnet::glmnet(X, y, 'mgaussian', lambda = alphas, control = {control})",
        read="t(do.call(rbind, lapply(fit$beta, as.matrix)))",
        serial=True,
    )


def adelie_tasks(tol):
    return Adelie(
        "fit = ad.grpnet(np.asfortranarray(X), ad.glm.multigaussian(y), n_threads=threads,"
        " penalty=np.ones(X.shape[1]), lmda_path=alphas / y.shape[1], early_exit=False,"
        f" tol={tol}, max_iters=10**7, progress_bar=False)",
        read="fit.betas.toarray().reshape(100, X.shape[1], -1).transpose(0, 2, 1)",
    )


def python_tasks(solve, default):
    """`solve` returns the levels, and then coefficients (tasks, p, levels)."""

    def at(tol):
        return Python(
            lambda d: solve(np.asfortranarray(d.X), d.y - d.y.mean(axis=0), d.alphas, tol),
            lambda d, result: result[1].transpose(2, 0, 1),
        )

    return tightened(at, default)


TASK_PEERS = {
    "adelie": tightened(adelie_tasks, 1e-7),
    "glmnet": tightened(glmnet_tasks, 1e-7),
    "lasso_path": python_tasks(lambda X, Y, a, tol: lasso_path(X, Y, alphas=a, tol=tol), 1e-4),
    "celer": python_tasks(lambda X, Y, a, tol: mtl_path(X, Y, alphas=a, tol=tol), 1e-6),
    "skglm": python_tasks(
        lambda X, Y, a, tol: skglm.MultiTaskLasso(tol=tol, fit_intercept=False).path(X, Y, a), 1e-4
    ),
}


def tasks_path(data):
    ours = Python(
        lambda d: hd.MultiTaskLasso().path(d.X, d.y, d.alphas), lambda d, path: path.coefs
    )
    title = f"MultiTaskLasso().path, {N_TASKS} responses"
    return Case(title, prepared(data), ours, TASK_PEERS, objective_gap(objective), 2)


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
    *(
        path(grouped(*shape, size), ALL_PEERS if size == 5 else FAST_PEERS)
        for shape in SMALL
        for size in (2, 5, 50)
    ),
    path(grouped(200, 1000, 5, layout="Fortran order"), ADELIE),
    path(grouped(200, 1000, 5, layout="DataFrame"), ADELIE),
    path(grouped(200, 1000, 5, rho=0.9)),
    path(simulated(250, 1600, rho=0.85, group_size=8, n_signals=4)),
    path(unequal(200)),
    path(tissues()),
    path(real("bardet")),
    path(fresh(group_size=4, n_signals=4)),
    sparse_path(sparse_groups(1000, 5000, 5)),
    *(
        path(grouped(*shape, size), ADELIE, LIMITS[shape])
        for shape in LIMITS
        for size in (2, 5, 50)
    ),
    *map(one_level, [grouped(100, 100, 5), grouped(100, 500, 50), grouped(200, 1000, 5)]),
    *map(one_level, [grouped(500, 500, 2), tissues()]),
    *map(mcp_path, [grouped(200, 1000, 1), grouped(500, 500, 1), real("gasoline")]),
    *(tuned(grouped(*shape, 5)) for shape in SMALL),
    *(tuned(grouped(100, 500, size)) for size in (2, 50)),
    tuned(real("bardet")),
    tuned(fresh(group_size=4, n_signals=4)),
    tuned(grouped(5000, 500, 5), CV_ADELIE, LIMITS[20000, 500]),
    tuned(grouped(1000, 20000, 5), CV_ADELIE, LIMITS[1000, 20000]),
    tasks_path(tasks(100, 500)),
    tasks_path(tasks(500, 200)),
    tasks_tuned(tasks(100, 300)),
]
