"""Elastic-net paths

The levels are those of the lasso paths, and the ridge term `l2` stays fixed along them. No other
package has such a path. The peer is therefore adelie's own path at its default tolerance, on which
the ridge term falls with the level. It gets the same levels, and our `l2` half-way along. The
target for the geometric mean of those rows is 2.5.

The stand-ins solve our very problem, to our accuracy: scikit-learn as a lasso on the Gram matrix
plus the ridge, or level by level from warm starts, as skglm does; adelie and glmnet as a lasso with
p sparse rows added.
"""

import numpy as np
import skglm
from sklearn.linear_model import enet_path, lasso_path

import pyhdreg as hd
from benchmarks import Adelie, Case, Python, R, fresh, real, simulated
from benchmarks.cases._paths import OBJECTIVE, tightened, with_grid


def on_gram(tol):
    def solve(d):
        gram = d.X.T @ d.X
        gram[np.diag_indices_from(gram)] += len(d.y) * d.l2
        options = {"precompute": gram, "Xy": d.y @ d.X, "tol": tol, "check_input": False}
        return lasso_path(d.X, d.y, alphas=d.alphas, **options)[1].T

    return solve


def by_level(tol):
    def solve(d):
        X, coefs = np.asfortranarray(d.X), [np.zeros(d.X.shape[1])]
        for alpha, total in zip(d.alphas, d.alphas + d.l2, strict=True):
            level = {"alphas": [total], "l1_ratio": alpha / total, "coef_init": coefs[-1]}
            found = enet_path(X, d.y, **level, tol=tol, precompute=False, check_input=False)
            coefs.append(found[1][:, 0])
        return np.array(coefs[1:])

    return solve


def skglm_by_level(tol):
    def solve(d):
        X, coefs = np.asfortranarray(d.X), []
        model = skglm.ElasticNet(fit_intercept=False, warm_start=True, tol=tol)
        for alpha, total in zip(d.alphas, d.alphas + d.l2, strict=True):
            model.alpha, model.l1_ratio = total, alpha / total
            coefs.append(model.fit(X, d.y).coef_.copy())
        return np.array(coefs)

    return solve


def adelie(tol):
    return Adelie(
        f"""n, p = X.shape
rows = ad.matrix.sparse(sparse.identity(p, format="csc") * np.sqrt(n * l2), n_threads=threads)
stacked = ad.matrix.concatenate([np.asfortranarray(X), rows], axis=0, n_threads=threads)
fit = ad.grpnet(stacked, ad.glm.gaussian(np.append(y, np.zeros(p))), intercept=False, tol={tol},
    lmda_path=alphas * n / (n + p), early_exit=False, progress_bar=False, n_threads=threads)""",
        read="fit.betas.toarray()",
    )


def glmnet(thresh):
    return R(
        f"""n <- nrow(X); p <- ncol(X)
glmnet::glmnet(rbind(X, Matrix::Diagonal(p, sqrt(n * l2))), c(y, numeric(p)), standardize = FALSE,
    intercept = FALSE, lambda = alphas * n / (n + p),
    control = list(thresh = {thresh}, maxit = 1e7, fdev = 0, devmax = 1))""",
        read="t(as.matrix(fit$beta))",
        serial=True,
    )


OURS = Python(
    lambda d: hd.ElasticNet(l2=d.l2).path(d.X, d.y, d.alphas).coefs, lambda d, c: c.toarray()
)
WIDE_PEERS = {"adelie": tightened(adelie, 1e-7)}
PEERS = WIDE_PEERS | {
    "lasso_path": tightened(on_gram, 1e-4),
    "enet_path": tightened(by_level, 1e-4),
    "glmnet": tightened(glmnet, 1e-7),
    "skglm": tightened(skglm_by_level, 1e-4),
}
OWN_PATH = Adelie(
    """mix = alphas[50] / (alphas[50] + l2)
fit = ad.grpnet(np.asfortranarray(X), ad.glm.gaussian(y), alpha=mix, lmda_path=alphas / mix,
    early_exit=False, progress_bar=False, n_threads=threads)"""
)


def case(data, l2, peers=PEERS):
    title = f"ElasticNet(l2={l2}).path"
    return Case(title, with_grid(data, l2), OURS, peers, OBJECTIVE, 2, stand_in=True)


def against_own_path(data, l2):
    title = f"ElasticNet(l2={l2}).path, against a fixed mix"
    return Case(title, with_grid(data, l2), OURS, {"adelie": OWN_PATH}, None, 2, default_target=1.2)


SMALL = [simulated(100, 500), simulated(200, 1000), simulated(500, 500), real("gasoline")]
CASES = [
    case(simulated(50, 20, n_signals=5), 0.3),
    *(case(data, l2) for data in SMALL for l2 in (0.03, 0.3)),
    case(simulated(200, 1000, rho=0.9), 0.1),
    case(fresh(), 0.1),
    *(case(simulated(500, 5000), l2, WIDE_PEERS) for l2 in (0.03, 0.3)),
    case(simulated(1000, 20000), 0.3, WIDE_PEERS),
    *(
        against_own_path(simulated(*shape), l2)
        for shape in [(200, 1000), (500, 5000)]
        for l2 in (0.03, 0.3)
    ),
]
