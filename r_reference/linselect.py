"""The R package LINselect: its penalty, its tuned lasso, and its choice among supports.

Its warnings are silenced: it gives one for every penalty above 1e8, which it sets to infinity.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from r_reference.session import call


@dataclass(frozen=True)
class TunedLasso:
    """LinSelect's choice among the knots of the lasso path."""

    support: np.ndarray
    coef: np.ndarray
    intercept: float
    alphas: np.ndarray  # The knots that were examined.
    scores: np.ndarray  # One per knot; NaN where R gives NA.


@dataclass(frozen=True)
class Family:
    """The supports that one method proposes, each sorted, and the criterion of each."""

    supports: list[np.ndarray]
    scores: np.ndarray  # NaN for a support of size dmax.

    @property
    def support(self) -> np.ndarray:
        """The best support."""
        return self.supports[np.nanargmin(self.scores)]

    @property
    def score(self) -> float:
        """The criterion of the best support."""
        return float(np.nanmin(self.scores))


def penalty(deltas: np.ndarray, n: int, p: int, K: float = 1.1) -> np.ndarray:
    """Run ``penalty``: entry D of the result is for dimension D and the weight ``deltas[D]``."""
    code = "suppressWarnings(LINselect::penalty(deltas, n, p, K))"
    return call(code, deltas=np.asarray(deltas, dtype=float), n=n, p=p, K=K)


def tune_lasso(
    X: np.ndarray, y: np.ndarray, *, refit: bool = False, max_dim: int | None = None
) -> TunedLasso:
    """Run ``tuneLasso`` for the lasso, or with `refit` the Gauss-lasso; `max_dim` is ``dmax``."""
    n, p = X.shape
    fit = call(
        """fit <- suppressWarnings(
            LINselect::tuneLasso(y, X, method = method, dmax = dmax, Vfold = FALSE, verbose = FALSE)
        )
        fit[[method]]$Ls""",
        X=X,
        y=y,
        method="Glasso" if refit else "lasso",
        dmax=max_dim,
    )
    support = _support(fit["support"])
    coef = np.zeros(p)
    coef[support] = fit["coeff"][1:]
    # tuneLasso penalises the whole RSS, on columns of unit norm.
    alphas = np.maximum(fit["lambda"], 0) / (2 * np.sqrt(n))
    return TunedLasso(support, coef, fit["coeff"][0], alphas, fit["crit"])


def var_select(
    X: np.ndarray,
    y: np.ndarray,
    methods: Sequence[str],
    *,
    max_dim: int | None = None,
    **options: Any,
) -> dict[str, Family]:
    """Run ``VARselect``, and return each method's family of supports.

    The methods are lasso, en, ridge, pls, ALridge, ALpls, rF and exhaustive. `options` are R's
    own arguments; write ``pls_ncomp`` for ``pls.ncomp``.
    """
    arguments = {"Y": y, "X": X, "method": list(methods), "dmax": max_dim}
    arguments |= {"verbose": False, "long.output": True}
    arguments |= {name.replace("_", "."): value for name, value in options.items()}
    families = call(
        "suppressWarnings(do.call(LINselect::VARselect, arguments))$chatty",
        arguments=arguments,
    )
    return {
        method: Family([np.sort(_support(s)) for s in family["support"]], family["crit"])
        for method, family in families.items()
    }


def _support(columns: np.ndarray | None) -> np.ndarray:
    """Indices from 0. LINselect writes the empty model as "Intercept", or as nothing."""
    if columns is None or columns.dtype == object:
        return np.empty(0, dtype=int)
    return columns.astype(int) - 1
