"""Building a `LatentModel` from a fit, with the distances that rows left out would have."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ..._typing import Floats, Ints
from ...design import Design
from ...design.storage import blocks
from ..distances import LEAST_Q
from .latent import MOST_ROWS, LatentModel

# So many columns know a dense row's Q to about a tenth.
_FIRST_COLUMNS = 256
# A training row counts as at most so many times further above the median than the 95th percentile
# is. One wild row would otherwise raise a limit hundreds of times.
_WILD = 5.0
# More columns are drawn unless three rows in four show this share of the mean Q in them.
_TYPICAL = 0.25


class Directions(NamedTuple):
    """k components of Z, the live columns of a design on the scale that penalties act on."""

    #: (k, live columns): the scores are Z times these, and are orthogonal.
    rotations: Floats
    #: (k, live columns): the regressions of the columns on each score.
    loadings: Floats
    #: (k,): the sums of squares of the scores.
    squares: Floats
    #: (k, n): the scores, if they are at hand.
    scores: Floats | None = None


def latent_model(design: Design, directions: Directions, standardize: bool) -> LatentModel:
    """Put components in terms of the caller's columns, and calibrate the limits."""
    n, live, features = design.n, design.live, design.features
    # R's pls and scikit-learn divide by standard deviations that have n − 1 below the line.
    shrink = np.sqrt(1 - 1 / n) if standardize and design.fit_intercept and n > 1 else 1.0
    scale = shrink * design.scale / design.unit
    scale[design.unpenalized] = 1.0
    rotations, loadings = _widen(directions.rotations, design), None
    if design.unpenalized.size:
        # The scores are those of the columns' residuals on the unpenalised ones.
        coefs = shrink * directions.rotations / design.unit[live]
        origin = design.split(np.zeros(n))[:2]
        columns, values, _ = design.restore(live, coefs, *origin)
        rotations[:, columns] = values / scale[columns]
    elif directions.loadings is directions.rotations:
        loadings = rotations
    model = LatentModel(
        centre=design.centre,
        scale=scale,
        live=live,
        rotations=rotations,
        loadings=_widen(directions.loadings, design) if loadings is None else loadings,
        variances=shrink**2 * directions.squares / n,
        total=float(shrink**2 * (1 / design.unit[live] ** 2).sum() / n),
        n=n if features.clusters is None else int(features.clusters.max()) + 1,
    )
    some = np.arange(min(n, MOST_ROWS)) * n // min(n, MOST_ROWS)
    if directions.scores is None:
        scores = model.scores(features, features.rows[some])
    else:
        scores = directions.scores[:, some] * (shrink / design.sqrt_weights[some])
    means, variances = _moments(model, _left_out(model, design, some, scores, standardize))
    dispersions = variances / np.where(means > 0, means, 1.0) ** 2
    return replace(model, means=tuple(means.tolist()), dispersions=tuple(dispersions.tolist()))


def _widen(vectors: Floats, design: Design) -> Floats:
    """Give vectors on the live columns an entry for every column."""
    if design.live.size == design.p:
        return vectors
    out = np.zeros((len(vectors), design.p))
    out[:, design.live] = vectors
    return out


def _left_out(
    model: LatentModel, design: Design, some: Ints, scores: Floats, standardize: bool
) -> Floats:
    """Estimate T² and Q (2, some) of some training rows, had each been left out with its cluster.

    When p > n, a training row's own Q is far too small: the row has pulled the loadings towards
    itself, and raised the standard deviations by which it is divided. Both are undone here.
    """
    features, n = design.features, design.n
    if not model.live.size:
        return np.zeros((2, 1))
    mass = design.sqrt_weights**2
    if features.clusters is not None:
        mass = np.bincount(features.clusters, mass)[features.clusters]
    share, rows = np.minimum(mass[some] / n, 0.5), features.rows[some]
    mean, sums = features.moments
    spreads = (sums / n + (mean - model.centre) ** 2) * model.scale**2

    def sum_squares(columns: Ints, weights: Floats) -> Floats:
        """Add up each row's squared residuals, and its squared values."""
        z = features.storage.fetch(rows, columns, model.centre[columns]).T
        z *= model.scale[columns]
        errors = z - scores.T @ model.loadings[:, columns]
        errors, squares = np.square(errors, out=errors), np.square(z, out=z)
        if standardize:
            # What is left of each column's variance without the row. If nothing is, the column
            # would have been ignored.
            left = squares * (-share / (1 - share) ** 2 / spreads[columns[0]])[:, None]
            left += 1 / (1 - share[:, None])
            left[left < 1e-6] = np.inf
            errors /= left
            squares /= left
        return np.array([errors @ weights, squares @ weights])

    residual = np.maximum(spreads - model.variances @ model.loadings**2, 1e-9 * spreads)[model.live]
    count = _FIRST_COLUMNS
    while True:
        drawn, weights = _draw(residual, count)
        parts = blocks(drawn.size, 4 * rows.size)
        found = [sum_squares(model.live[drawn[part]], weights[part]) for part in parts]
        errors, squares = np.sum(found, axis=0)
        # In sparse data, most rows have none of their values among a few columns.
        if count >= residual.size or np.sort(errors)[errors.size // 4] > _TYPICAL * residual.sum():
            break
        count *= 8
    leverage = share * (1 + (1 / model.variances) @ scores**2)
    # An orthogonal projection leaves no more of a row than its distance from the centre, which is
    # all that is known of one that has a component to itself.
    whole = squares / (1 - share) ** 2
    free = np.maximum(1 - leverage, 0.0) ** 2
    q = np.divide(errors, free, out=whole.copy(), where=free > 1e-12)
    q = np.maximum(np.minimum(q, whole), LEAST_Q * model.total)
    # PLS seeks out directions in which these rows happen to vary little. New rows will vary along
    # them at least as they do along those that the model leaves out.
    axes = model.rotations[:, model.live] if design.unpenalized.size else model.rotations
    noise = np.sort(q)[q.size // 2] / model.live.size * np.einsum("ij,ij->i", axes, axes)
    t2 = np.maximum(noise / model.variances, 1.0) / model.variances @ scores**2
    return np.array([t2 / np.maximum(1 - leverage, share), q])


def _moments(model: LatentModel, found: Floats) -> tuple[Floats, Floats]:
    """Return the means and the variances of T² and Q for new rows, given `_left_out`."""
    found, last = np.sort(found), found.shape[1] - 1
    median, high = found[:, [last // 2, 19 * last // 20]].T
    found = np.minimum(found, (median + _WILD * (high - median))[:, None])
    means, variances = found.mean(axis=1), found.var(axis=1)
    if model.loadings is not model.rotations and model.variances.size:
        # An oblique projection amplifies the noise of new rows, mostly along one direction.
        axes = model.rotations[:, model.live]
        gain = np.vdot(axes @ axes.T, model.loadings @ model.loadings.T) - len(axes)
        added = median[1] / model.live.size * gain
        means[1] += added
        variances[1] += 2 * added**2
    return means, variances


def _draw(variances: Floats, count: int) -> tuple[Ints, Floats]:
    """Draw columns in proportion to their residual variances, with weights that undo the bias."""
    if variances.size <= count:
        return np.arange(variances.size), np.ones(variances.size)
    step = variances.sum() / count
    # An irrational start keeps the draws off the boundaries between equal columns.
    drawn = variances.cumsum().searchsorted((np.arange(count) + 0.5**0.5) * step)
    drawn, counts = np.unique(drawn, return_counts=True)
    return drawn, counts * step / variances[drawn]
