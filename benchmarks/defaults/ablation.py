"""What each constant of the default rule is worth: the risk without it, over the risk with it.

The constants were chosen on the development half, so this always runs there.
"""

import warnings
from unittest.mock import patch

import numpy as np
from sklearn.preprocessing import SplineTransformer

import pyhdreg as hd
from benchmarks.defaults import methods
from benchmarks.defaults.regimes import LINEAR, regimes
from benchmarks.real_data import DEVELOPMENT, N_FOLDS, data_sets
from pyhdreg.rules import checked, single_rows

#: For each change: an estimator that it concerns, its rule, and the constants that differ.
CHANGES = {
    "GCV is not charged": ("Lasso", "auto", {"CHARGE": 0.0}),
    "GCV's last minimum counts too": ("Lasso", "auto", {"PATIENCE": (np.inf, np.inf)}),
    "GCV is never checked by leaving out": ("Lasso", "auto", {"MANY_ROWS": 0}),
    "GCV is always checked": ("Lasso", "auto", {"MANY_ROWS": np.inf}),
    "A dominant row is not looked for": ("Lasso", "auto", {"DOMINANT": np.inf}),
    "Rows far out are not looked for": ("GroupLasso", "auto", {"FAR_ROWS": np.inf}),
    "Against them, folds prevail at any gain": ("AdaptiveLasso", "auto", {"BLOW_UP": 1.0}),
    "No folds for a large fit": ("AdaptiveLasso", "auto", {"WEAK_IF_LARGE": 0.5}),
    "GCV ignores the full model": ("Lasso", "auto", {"DENSE": np.inf}),
    "The empty model needs no evidence": ("Lasso", hd.Auto(0), {}),
    "No second opinion": ("Lasso", "linselect", {}),
    "No folds for a weak fit": ("LeaderPursuit", "auto", {"WEAK": -np.inf}),
    "No folds for a dense truth": ("LeaderPursuit", "auto", {"DENSE": np.inf}),
    "No steps are undone": ("LeaderPursuit", "auto", {"LEVEL": np.inf}),
}


def _risks(name, rule, seeds):
    """Return the median risk and size by regime, the error by real set, and the empty share."""
    simulated = []
    for regime in (regime for regime in regimes(DEVELOPMENT) if regime.kind == LINEAR):
        fits = [(d, methods.fit(name, d, select=rule)) for d in map(regime.draw, seeds)]
        found = [(d.risk(fit.predict(d.X_new)), fit.support_.size + 1) for d, fit in fits]
        simulated.append(np.median(found, axis=0))
    estimator, real = getattr(hd, name)(select=rule), []
    for table in (data_set.load() for data_set in data_sets(DEVELOPMENT)):
        X, y, errors = table.X, table.y, []
        if name == "GroupLasso":
            X = SplineTransformer(n_knots=3, include_bias=False).fit_transform(X[:, :20])
            estimator.set_params(groups=np.arange(X.shape[1]) // 4)
        for train, test in map(table.split, range(N_FOLDS)):
            errors.append(
                np.mean((estimator.fit(X[train], y[train]).predict(X[test]) - y[test]) ** 2)
            )
        real.append(np.mean(errors))
    estimator = getattr(hd, name)(select=rule)
    noise = np.random.default_rng(0).standard_normal((200, 50, 101))
    empty = np.mean([not estimator.fit(Z[:, 1:], Z[:, 0]).support_.size for Z in noise])
    risks, sizes = np.transpose(simulated)
    return risks, np.array(real), sizes, empty


def effects(seeds):
    """Yield one row for each change."""
    with warnings.catch_warnings(action="ignore"):
        usual = {
            name: _risks(name, "auto", seeds) for name in {each[0] for each in CHANGES.values()}
        }
        for change, (name, rule, constants) in CHANGES.items():
            module = checked if constants.keys() <= vars(checked).keys() else single_rows
            with patch.dict(vars(module), constants):
                *found, sizes, empty = _risks(name, rule, seeds)
            row = {"change": change, "estimator": name}
            for kind, ours, before in zip(("regimes", "real"), found, usual[name], strict=False):
                ratios = ours / before
                row |= {kind: np.exp(np.log(ratios).mean()), f"{kind}, worst": ratios.max()}
            row["size"] = np.exp(np.log(sizes / usual[name][2]).mean())
            yield row | {"empty on noise": empty}
