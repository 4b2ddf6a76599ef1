"""The noise level of a smoother, whose own residuals also hold what it cannot follow."""

import math

import numpy as np
from scipy.linalg import lstsq

from ..._typing import Floats
from ...candidates import LeastSquaresFits
from ..signals.noise import LACK_OF_FIT, Noise
from ..signals.signal import Signal
from .families import FAMILIES
from .points import Sites

# Polynomials are fitted to so many blocks of so many neighbouring sites, which gives σ within 5%.
_BLOCKS, _BLOCK = 4, 128


def without_bias(own: float, fits: LeastSquaresFits, sites: Sites, index: int) -> float:
    """Return a fit's `own` σ, unless one that does not rest on that fit is clearly lower."""
    problem = fits.problem
    if len(fits) == 1:
        return own
    if problem.design.p == 1:
        noise = Noise(problem, Signal.of(problem, type(fits.method).__name__), may_adjust=False)
        return min(own, noise.sigma(fits.rss[index], fits.df[index]))
    variance = _variance_about_polynomials(sites, problem.centred)
    return math.sqrt(variance) if own**2 > LACK_OF_FIT * variance else own


def _variance_about_polynomials(sites: Sites, y: Floats) -> float:
    """Fit local polynomials that leave half of the degrees of freedom, which have little bias.

    One has all the terms up to a degree. The other is additive, and so reaches a higher degree.
    """
    family, pooled, dimensions = FAMILIES["polynomial"], sites.pooled, sites.points.shape[1]
    size = min(len(sites), _BLOCK)
    if (additive_degree := (size // 2 - 1) // dimensions) < 1:
        return math.inf
    degree = 1
    while 2 * math.comb(dimensions + degree + 1, dimensions) <= size:
        degree += 1
    means, sums = pooled.means(y), np.zeros((2, 2))
    for start in np.linspace(0, len(sites) - size, min(len(sites) // size, _BLOCKS), dtype=int):
        block = slice(start, start + size)
        points, root = sites.points[block], np.sqrt(pooled.weights[block])
        spans = np.ptp(points, axis=0)
        u = ((points - points.min(axis=0)) / np.where(spans > 0, spans, 1.0)).T
        additive = family.evaluate(u.ravel(), additive_degree).reshape(-1, size)
        for total, terms in zip(sums, (family.products(u, degree), additive), strict=True):
            columns, target = np.vstack([root, terms * root]).T, root * means[block]
            coefs, _, rank, _ = lstsq(columns, target, cond=1e-7, lapack_driver="gelsy")
            total += ((target - columns @ coefs) ** 2).sum(), size - rank
    return float((sums[:, 0] / sums[:, 1]).min())
