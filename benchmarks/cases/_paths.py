"""What the cases of the lasso and the elastic net at given levels share."""

import warnings

import numpy as np
from scipy import sparse
from sklearn.exceptions import ConvergenceWarning

from benchmarks import Tightened, objective_gap

# A peer that stops early shows it in its objective gap.
warnings.filterwarnings("ignore", category=ConvergenceWarning, module="sklearn|celer")


def _grid(d):
    n, p = d.X.shape
    return np.abs(d.y @ d.array).max() / n * np.geomspace(1, 1e-3 if n > p else 1e-2, 100)


def _standardize(d):
    if not sparse.issparse(d.X):
        return (d.X - d.X.mean(axis=0)) / d.X.std(axis=0, ddof=0)
    return d.X / np.sqrt(d.X.power(2).mean(axis=0) - d.X.mean(axis=0) ** 2)


def with_grid(data, l2=0.0):
    """Standardise (sparse X is not centred), and add `alphas`, `l2`, and X as an `array`."""
    return data.plus(
        X=lambda d: _standardize(d).tocsc() if sparse.issparse(d.X) else _standardize(d),
        y=lambda d: d.y - d.y.mean(),
        array=lambda d: d.X if sparse.issparse(d.X) else np.asarray(d.X),
        alphas=_grid,
        l2=lambda d: l2,
    )


def _objective(d, coefs):
    """`coefs` has one row per level, and gets the best intercept."""
    penalties = d.alphas * abs(coefs).sum(axis=1) + d.l2 / 2 * (coefs**2).sum(axis=1)
    return np.var(d.y - coefs @ d.array.T, axis=1) / 2 + penalties


OBJECTIVE = objective_gap(_objective)


def tightened(at, default):
    return Tightened(at, default * 0.1 ** np.arange(9))
