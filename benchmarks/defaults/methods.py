"""The estimators for each kind of regime, and the reference that each default is held to."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

import pyhdreg as hd
from benchmarks.defaults.regimes import CURVE, LINEAR, RESPONSES, SIGNAL, SURFACE

_LOCAL = ["KernelRidge", "NadarayaWatson", "KNearest", "BasisProjection"]
ESTIMATORS = {
    LINEAR: [
        *("Lasso", "AdaptiveLasso", "ElasticNet", "Dantzig", "SquareRootLasso"),
        *("PenalizedLikelihoodLasso", "GroupLasso", "MCP", "SCAD", "FusedLasso"),
        *("Ridge", "PCR", "PLS", "GRLOL", "LOL", "BestSubset", "LeaderPursuit", "RankedSubsets"),
        *("SpikeSlab", "ExponentialWeights", "BestOf", "AutoRegressor"),
    ],
    RESPONSES: ["MultiTaskLasso", "MultiTaskGRLOL", "ReducedRank"],
    CURVE: ["SmoothingSpline", *_LOCAL],
    SURFACE: [*_LOCAL, "SparseAdditive"],
    SIGNAL: ["Segmentation", "FusedLasso", "WaveletBlocks"],
}
#: Their penalty is the published one, whatever the data. They are measured, and have no target.
AS_PUBLISHED = ["SquareRootLasso", "PenalizedLikelihoodLasso"]
#: Methods with no grid for cross-validation to search are held to their nearest relative.
STAND_INS = {
    **dict.fromkeys([*AS_PUBLISHED, "BestOf", "AutoRegressor"], "Lasso"),
    **dict.fromkeys(["SpikeSlab", "ExponentialWeights"], "LeaderPursuit"),
}
#: The parameter that cross-validation tunes, if it is a count and not ``alpha``.
_COUNTS = {
    **dict.fromkeys(["PCR", "PLS"], "n_components"),
    **dict.fromkeys(["GRLOL", "LOL", "MultiTaskGRLOL", "WaveletBlocks"], "n_kept"),
    **dict.fromkeys(["BestSubset", "LeaderPursuit", "RankedSubsets"], "size"),
    "ReducedRank": "rank",
    "KNearest": "n_neighbors",
    "BasisProjection": "degree",
}


def applies(name, draw):
    """Best subset refuses wide designs, and is slow near its limit."""
    return name != "BestSubset" or draw.X.shape[1] <= 30


def fit(name, draw, **options):
    """Fit an estimator as a user would, who says nothing about copies or replicates."""
    if name == "GroupLasso" and not isinstance(draw.X, pd.DataFrame):
        options["groups"] = np.arange(draw.X.shape[1]) // 4
    estimator = getattr(hd, name)(**options)
    if name != "BestOf":  # which leaves such options to its members
        estimator.set_params(**draw.options)
    return estimator.fit(draw.X, draw.y, sample_weight=draw.weights)


@dataclass(eq=False, repr=False)
class LeastError(hd.CrossValidation):
    """Cross-validation that takes the least error, however large the model."""

    def choose(self, fits):
        selection = super().choose(fits)
        selection.index = int(selection.scores.argmin())
        return selection


def cross_validated(name, draw):
    """Tune by 10-fold cross-validation over the distinct rows, on a grid that has no end."""
    draw = draw.distinct()
    labels = np.arange(len(draw.y)) if draw.labels is None else draw.labels
    folds = np.random.default_rng(0).permutation(labels.max() + 1)[labels] % 10
    rule = LeastError(folds, whole_path=True)
    if name in _COUNTS:
        return fit(name, draw, select=rule, **{_COUNTS[name]: _counts(name, draw)})
    parameter = "bandwidth" if name == "NadarayaWatson" else "alpha"
    levels = fit(name, draw).path_.levels[parameter]
    top, decades = levels[np.isfinite(levels)].max(), 3
    if name in ("Ridge", "SmoothingSpline", "KernelRidge"):  # these start far above the signal
        decades = 15
    while True:
        grid = top * np.logspace(0, -decades, min(10 * decades, 60) + 1)
        tuned = fit(name, draw, select=rule, **{parameter: grid})
        if getattr(tuned, f"{parameter}_") > 3 * grid[-1] or decades >= 12:
            return tuned
        decades += 3


def _counts(name, draw):
    """Return every count up to 20, and then counts a tenth apart, up to what the rows allow."""
    n, p = draw.X.shape[0], pd.get_dummies(pd.DataFrame(draw.X), drop_first=True).shape[1]
    rows = int(0.9 * (n if draw.labels is None else draw.labels.max() + 1))
    most = {
        "ReducedRank": min(draw.y.shape[-1], p),
        "KNearest": n,
        "WaveletBlocks": rows,
        "BasisProjection": {1: rows - 2, 2: 15, 3: 8}.get(p, 4),
    }.get(name, min(p, rows - 2))
    counts = np.union1d(np.arange(21), np.append(20 * 1.1 ** np.arange(50), most).astype(int))
    return counts[(counts <= most) & (counts >= (name == "KNearest"))]
