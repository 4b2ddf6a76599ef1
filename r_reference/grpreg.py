"""The R package grpreg: group lasso, MCP and SCAD on a grid. Its λ is our ``alpha``.

Every function takes `groups` as one label per column, and runs to convergence. Its `options` are
``penalty`` ("lasso", "mcp" or "scad"), ``unpenalized`` (column indices), ``penalty_weights`` (one
per penalised group, by sorted label, multiplying √rank), and grpreg's own arguments, such as
``gamma``; write ``lambda_min`` for ``lambda.min``.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from r_reference.results import CrossValidated, GridPath
from r_reference.session import call

PENALTIES = {"lasso": "grLasso", "mcp": "grMCP", "scad": "grSCAD"}

# R code that reads a fit as the fields of a GridPath.
READ_PATH = """list(
    alphas = fit$lambda, coefs = t(fit$beta[-1, , drop = FALSE]), intercepts = fit$beta[1, ]
)"""

# grpreg cuts the path short without a word when it runs out of iterations.
_READ_FIT = f"""{{
    if (sum(fit$iter) >= arguments$max.iter) stop("grpreg ran out of iterations")
    c({READ_PATH}, list(df = fit$df, rss = fit$deviance))
}}"""


@dataclass(frozen=True)
class GroupPath(GridPath):
    """A path with its degrees of freedom, in which the intercept counts."""

    df: np.ndarray
    rss: np.ndarray


@dataclass(frozen=True)
class Selected:
    """A path, an information criterion at each level, and the index that grpreg chooses."""

    path: GroupPath
    scores: np.ndarray
    best: int


def path(
    X: np.ndarray, y: np.ndarray, groups: Any, alphas: np.ndarray | None = None, **options: Any
) -> GroupPath:
    """Run ``grpreg``."""
    code = f"fit <- do.call(grpreg::grpreg, arguments); {_READ_FIT}"
    return GroupPath(**call(code, arguments=_arguments(X, y, groups, alphas, **options)))


def cross_validate(
    X: np.ndarray,
    y: np.ndarray,
    groups: Any,
    folds: np.ndarray,
    alphas: np.ndarray | None = None,
    **options: Any,
) -> CrossValidated:
    """Run ``cv.grpreg``, with one fold label (from 0) per row."""
    cv = call(
        f"""cv <- do.call(grpreg::cv.grpreg, arguments)
        fit <- cv$fit
        list(path = {_READ_FIT}, errors = cv$cve, standard_errors = cv$cvse)""",
        arguments=_arguments(X, y, groups, alphas, fold=folds + 1, **options),
    )
    return CrossValidated(GroupPath(**cv["path"]), cv["errors"], cv["standard_errors"])


def select(
    X: np.ndarray,
    y: np.ndarray,
    groups: Any,
    criterion: str,
    alphas: np.ndarray | None = None,
    **options: Any,
) -> Selected:
    """Run ``grpreg`` and ``select``; `criterion` is AIC, AICc, BIC, EBIC or GCV."""
    chosen = call(
        f"""fit <- do.call(grpreg::grpreg, arguments)
        chosen <- suppressWarnings(grpreg::select(fit, criterion = criterion))
        list(path = {_READ_FIT}, scores = chosen$IC, best = match(chosen$lambda, fit$lambda))""",
        arguments=_arguments(X, y, groups, alphas, **options),
        criterion=criterion,
    )
    return Selected(GroupPath(**chosen["path"]), chosen["scores"], chosen["best"].item() - 1)


def _arguments(
    X: np.ndarray,
    y: np.ndarray,
    groups: Any,
    alphas: np.ndarray | None,
    *,
    penalty: str = "lasso",
    unpenalized: Sequence[int] = (),
    penalty_weights: np.ndarray | None = None,
    **options: Any,
) -> dict:
    # grpreg needs the labels 1, 2, ... without gaps, and reads 0 as "unpenalised".
    penalised = ~np.isin(np.arange(X.shape[1]), unpenalized)
    labels = np.zeros(X.shape[1], dtype=int)
    labels[penalised] = np.unique(np.asarray(groups)[penalised], return_inverse=True)[1] + 1
    arguments = {"X": X, "y": y, "group": labels, "penalty": PENALTIES[penalty]}
    arguments |= {"eps": 1e-12, "max.iter": 10**7}
    if alphas is not None:
        arguments["lambda"] = alphas
    if penalty_weights is not None:
        centred = X - X.mean(axis=0)
        ranks = [np.linalg.matrix_rank(centred[:, labels == j + 1]) for j in range(labels.max())]
        arguments["group.multiplier"] = penalty_weights * np.sqrt(ranks)
    return arguments | {name.replace("_", "."): value for name, value in options.items()}
