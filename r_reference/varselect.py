"""The estimators that stand for each deterministic method of ``VARselect``, at its defaults."""

import numpy as np

import pyhdreg as hd

# R adds these to ZᵀZ. Z has unit population variance, or for the elastic net unit sample variance.
RIDGE_TERMS = np.array([0.01, 0.1, 0.5, 1, 2, 5])


def counterparts(n: int) -> dict[str, list]:
    """Return the estimators for `n` rows, by R's name for the method."""
    ridges = [hd.Ridge(term / n) for term in RIDGE_TERMS]
    components = [hd.PLS(count) for count in range(1, 6)]
    return {
        "lasso": [hd.Lasso()],
        "en": [hd.ElasticNet(l2=RIDGE_TERMS / (n - 1))],
        "ridge": [hd.RankedSubsets(ridge) for ridge in ridges],
        "pls": [hd.RankedSubsets(pls) for pls in components],
        "ALridge": [hd.AdaptiveLasso(pilot=ridge) for ridge in ridges],
        "ALpls": [hd.AdaptiveLasso(pilot=pls) for pls in components],
    }


def best_of(estimators: list) -> hd.BestOf:
    """Choose among the supports of `estimators` as ``VARselect`` does."""
    return hd.BestOf(estimators, select="linselect", refit=True)
