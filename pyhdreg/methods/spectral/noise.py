"""The noise level for the dense methods, whose own residuals say little of it on wide data."""

import math
from typing import Any, NamedTuple

import numpy as np

from ..._solvers.supports import DEPENDENT
from ..._typing import Floats
from ...candidates import log_choose
from ...design import Design, LeastSquares
from ...rules import linselect_penalty
from .components import ENOUGH_LEFT, principal_components

# Of many responses with one noise level, so many are searched for a sparse truth.
_MAX_RESPONSES = 4
# Fewer clusters say less of the noise than the rows within them do.
_MIN_CLUSTERS = 10
# Forward selection goes so many steps past its best: signals of one size pay off only together.
_PATIENCE = 8


def noise_level(fits: Any, index: int, error: float | None) -> float:
    """Estimate σ from least squares on all the columns, if that leaves enough residuals.

    Otherwise take the lower of the estimates under a dense truth and under a sparse one: the model
    that is wrong counts signal as noise. `error` is the chosen fit's on unseen rows, if known.
    """
    problem, clusters = fits.problem, fits.problem.data.features.clusters
    if clusters is not None and _MIN_CLUSTERS <= clusters.max() + 1 < 4 * problem.design.max_rank:
        # The columns can follow the noise that a cluster's rows share. One row each shows it all.
        first = np.unique(clusters, return_index=True)[1]
        problem = fits.method._problem(problem.data.take(first))
    design, components = problem.design, principal_components(problem.design)
    room, variances = design.n - design.n_free, components.variances
    coordinates = np.atleast_2d(components.coordinates(problem))
    beyond, left = components.distance(problem, coordinates), room - variances.size
    if not problem.tss or (left and beyond <= problem.rss_floor):
        return 0.0
    if left >= ENOUGH_LEFT or not variances.size:
        return math.sqrt(beyond / left / len(coordinates))
    if clusters is None and "df" in fits.offers() and 4 * fits.df[index] <= fits.n:
        dense = math.sqrt(fits.rss[index] / (fits.n - fits.df[index]))
    elif error is not None and design.live.size > 1.5 * design.n:
        dense = math.sqrt(error)  # too high, but on such wide data the posterior rests on its prior
    else:
        dense = ridge_posterior(problem).sigma
    return min(dense, sparse_noise_level(problem))


def sparse_noise_level(problem: LeastSquares) -> float:
    """Estimate σ from the few columns that LinSelect takes from forward selection."""
    y, xty = np.atleast_2d(problem.y), np.atleast_2d(problem.xty)
    some = range(0, len(y), -(-len(y) // _MAX_RESPONSES))
    variances = [_forward_variance(problem.design, y[k], xty[k]) for k in some]
    return math.sqrt(np.mean(variances))


def _forward_variance(design: Design, y: Floats, xty: Floats) -> float:
    """Add the column that lowers the RSS most, at one pass a step, while that may still pay."""
    room = design.n - design.n_free
    if room < 7:
        return math.inf
    residual, products, unspanned = y.copy(), xty.copy(), (design.scale > 0) * 1.0
    basis, best, variance, best_size = np.empty((0, design.n)), np.inf, np.inf, 0
    penalties = np.empty(0)
    for size in range(room // 2):
        rss = float(residual @ residual)
        if rss <= DEPENDENT**2 * (y @ y):
            return 0.0
        if size == penalties.size:  # many at a time cost little more than one
            sizes = np.arange(min(2 * (size + _PATIENCE), room // 2, design.live.size + 1))
            deltas = log_choose(design.live.size, sizes) + 2 * np.log(sizes + 1)
            penalties = np.asarray(linselect_penalty(sizes, room, deltas))
        score = rss * (1 + penalties[size] / (room - size))
        if score < best:
            best, variance, best_size = score, rss / (room - size), size
        usable = unspanned > 1e3 * DEPENDENT
        if size >= best_size + _PATIENCE or not usable.any():
            break
        gains = np.divide(products**2, unspanned, out=np.full(design.p, -1.0), where=usable)
        direction = design.columns(gains.argmax(keepdims=True))[0]
        for _ in range(2):  # one sweep leaves rounding errors that later steps amplify
            direction = direction - (basis @ direction) @ basis
        direction /= np.linalg.norm(direction)
        basis, step = np.vstack([basis, direction]), direction @ residual
        overlaps = design.correlate(direction[None])[0]
        residual -= step * direction
        products -= step * overlaps
        unspanned -= overlaps**2
    return variance


class RidgePosterior(NamedTuple):
    """Posterior means, that of the penalty on a log scale, and the odds on some signal."""

    alpha: float
    sigma: float
    log_bayes_factor: float


def ridge_posterior(problem: LeastSquares) -> RidgePosterior:
    """Estimate ridge's penalty and σ, if the coefficients are independent and Gaussian.

    The noise's share of the variance is uniform a priori. The likelihood's maximum would not do: it
    is often at σ = 0.
    """
    design, components = problem.design, principal_components(problem.design)
    room, variances = design.n - design.n_free, components.variances
    coordinates = np.atleast_2d(components.coordinates(problem))
    beyond = max(components.distance(problem, coordinates), problem.rss_floor)
    signal = variances.sum() / room
    least = variances[-1] * (1e-6 if variances.size == room else 1e-12)
    alphas = np.exp(np.arange(np.log(least), np.log(1e3 * signal), 0.1))
    kept, share = alphas[:, None] / (alphas[:, None] + variances), alphas / (alphas + signal)
    noise = (kept @ (coordinates**2).mean(axis=0) + beyond / len(coordinates)) / room
    likelihood = (np.log(kept).sum(axis=1) - room * np.log(noise)) * len(coordinates) / 2
    prior = share * (1 - share)
    logs = likelihood + np.log(prior / prior.sum())
    total = np.logaddexp.reduce(logs)
    weights = np.exp(logs - total)
    # The largest penalty stands for no signal.
    return RidgePosterior(
        math.exp(weights @ np.log(alphas)), float(weights @ np.sqrt(noise)), total - likelihood[-1]
    )
