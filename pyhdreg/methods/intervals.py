"""Prediction intervals of a linear fit, from its residuals on rows that it had not seen.

A new row's error has a variance in proportion to 1 + h(x), where h is its leverage. The held-out
residuals, each divided by its own √(1 + h), give the quantile, as in conformal prediction.

The exact leverage would need a matrix as large as X. This one is exact along a few leading axes
(Hotelling's T²), and spreads the other degrees of freedom over the distance from them (Q).
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np
from scipy.special import ndtri
from sklearn.utils import check_scalar

from .._typing import Floats, Ints
from ..design import Design, Features, LeastSquares
from ..design.storage import Storage
from ..design.unpenalized import inverse_root
from ..rules import Selection
from .distances import scores_and_q
from .linear import LinearMethod
from .model_file.fields import Fields, Numbers, Record

#: The most axes. The first few hold nearly all the variance of spectra, where they matter most.
MAX_AXES = 8
# The axes are dense even if X is sparse, so a very wide X gets fewer: about so many values.
_MAX_VALUES = 500_000
#: The most rows that calibrate. With so many, the coverage at 90% is known to 0.7 points.
MAX_ROWS = 2000
# With so many rows for each degree of freedom, their own leverages are not worth a pass over X.
_MANY_ROWS = 20


@dataclass(frozen=True, eq=False)
class Axes:
    """A few orthonormal `directions` (k, p) for rows that are read as (x − centre)·scale."""

    centre: Floats
    scale: Floats
    directions: Floats

    def project(self, storage: Storage, rows: Ints) -> tuple[Floats, Floats]:
        """Return some rows' coordinates (k, rows), and their squared distances from the axes."""
        live, axes = np.flatnonzero(self.scale), self.directions
        return scores_and_q(storage, rows, self.centre, self.scale, live, axes, axes)


class Cloud:
    """The shape of the training rows. Several responses can share it.

    `coefs` (k, live columns) are fits along the directions in which X varies most, on the scale of
    `source`: the design itself, or one with other weights.
    """

    def __init__(self, design: Design, coefs: Floats, source: Design | None = None) -> None:
        features, source = design.features, source or design
        centre, squares = features.moments
        scale = np.zeros(design.p)
        varying = np.append(design.live, design.unpenalized)
        scale[varying] = inverse_root(squares[varying] / design.n)
        self.rows = np.arange(0, design.n, -(-design.n // MAX_ROWS))
        # An axis is known only if there are many rows for each.
        count = min(len(coefs), MAX_AXES, design.n // 10, max(_MAX_VALUES // design.p, 1))
        directions = np.zeros((count, design.p))
        directions[:, source.live] = coefs[: len(directions)]
        directions = np.linalg.qr((directions * source.scale * np.sqrt(squares)).T)[0].T
        axes = Axes(centre, scale, directions)
        along, remainders = axes.project(features.storage, features.rows[self.rows])
        variances, turn = np.linalg.eigh(along @ along.T / self.rows.size)
        self.axes = Axes(centre, scale, turn.T @ directions)
        # The rows may lie in the span of the axes, to rounding.
        self.variances = np.maximum(np.append(variances, remainders.mean()), 1e-9 * design.p)
        squared = (turn.T @ along) ** 2
        # A training row has pulled the axes towards itself; a new one has not.
        pull = np.minimum((1 / self.variances[:-1]) @ squared / self.rows.size, 0.5)
        #: (k + 1, rows): the squared coordinates and then the squared distance.
        self.squares = np.vstack([squared, remainders / (1 - pull) ** 2])


@dataclass(frozen=True, eq=False)
class Spread:
    """All that intervals need, as plain arrays."""

    axes: Axes
    #: (k + 1,): the leverage per squared coordinate on each axis, and per squared distance.
    rates: Floats
    #: The sorted sizes of the held-out residuals, at leverage 0.
    scores: Floats

    @classmethod
    def of(cls, problem: LeastSquares, cloud: Cloud, residuals: Floats, df: float) -> "Spread":
        """Calibrate on held-out residuals (n,) on the problem's scale, NaN where there is none."""
        design, count = problem.design, len(cloud.axes.directions)
        # The mean leverage of a new row is df/(n − df). Each axis has at most one of those df.
        on_axes = min(df / 2, count)
        shares = np.append(np.full(count, on_axes / max(count, 1)), df - on_axes)
        rates = shares / cloud.variances / max(design.n - df, design.n / 10)
        scores = np.abs(residuals / design.sqrt_weights)[cloud.rows] / np.sqrt(
            1 + rates @ cloud.squares
        )
        scores = np.sort(scores[np.isfinite(scores)])
        if within := problem.data.variance_within:  # merging replicates has hidden this noise
            scores = np.hypot(scores, np.sqrt(within) * _normal_sizes(scores.size))
        return cls(cloud.axes, rates, scores)

    def half_widths(self, features: Features, level: float) -> Floats:
        """Return half the width of each row's interval. Past the last score, tails are normal."""
        if not self.scores.size:
            return np.full(features.rows.size, np.inf)
        normal, wanted = _normal_sizes(self.scores.size), ndtri((1 + level) / 2)
        quantile = np.interp(wanted, normal, self.scores / normal) * wanted
        along, remainders = self.axes.project(features.storage, features.rows)
        return quantile * np.sqrt(1 + self.rates @ np.vstack([along**2, remainders]))


class WithIntervals(LinearMethod):
    """A linear method that keeps a `Spread`."""

    _spread: Spread | None

    _saved: Fields = Fields(
        intervals=Record(
            "_spread",
            Spread,
            optional=True,
            axes=Record(
                "axes",
                Axes,
                centre=Numbers("centre", "columns"),
                scale=Numbers("scale", "columns"),
                directions=Numbers("directions", "axes", "columns"),
            ),
            rates=Numbers("rates", "axes+1"),
            scores=Numbers("scores", "scores"),
        )
    )

    def predict_interval(self, X: Any, level: float = 0.9) -> Floats:
        """Return intervals that hold the responses of about a share `level` of new rows.

        They come from the errors on rows left out, and widen for rows unlike the training data.

        Returns
        -------
        ndarray (n, 2)
            The lower and upper ends; (n, 2, responses) for several responses.
        """
        check_scalar(level, "level", Real, min_val=0, max_val=1, include_boundaries="neither")
        features = self._read_new(X)
        predicted = self._check_and_predict(features)
        spreads = [fit._spread for fit in getattr(self, "estimators_", [self])]
        if not all(spreads):
            raise ValueError(
                f"This {type(self).__name__} has no errors on rows left out, from which intervals "
                "are made. Let cross-validation choose among two or more candidates."
            )
        halves = np.transpose([spread.half_widths(features, level) for spread in spreads if spread])
        halves = halves.reshape(predicted.shape)
        return np.stack([predicted - halves, predicted + halves], axis=1)


def spread_of(fits: Any, selection: Selection, cloud: Callable[[], Cloud]) -> Spread | None:
    """Calibrate a chosen candidate on the rule's refits, or else by leaving out single rows.

    Return None if nothing shows its error: single rows say nothing of a new cluster.
    """
    problem, which = fits.problem, np.array([selection.index])
    design, df = problem.design, float(fits.df[selection.index])
    if selection.row_errors is not None and selection.error is not None:
        # Components that y chose have more df than their number: those that make GCV this error.
        rss = fits.rss[selection.index]
        df = max(df, design.n * (1 - math.sqrt(rss / max(design.n * selection.error, rss))))
        return Spread.of(problem, cloud(), np.sqrt(selection.row_errors) * design.sqrt_weights, df)
    if "df" not in fits.offers():  # it has at most those of least squares
        df = design.max_rank + design.n_free
    if design.features.clusters is not None or df > design.n * (
        1 if "df" in fits.offers() else 0.5
    ):
        return None
    if len(fits) > 1 and "loo" in fits.offers() and design.n < _MANY_ROWS * df:
        residuals = fits.loo_residuals(which)[0]
    else:  # as in GCV, every row is given the mean leverage
        residuals = fits.residuals(which)[0] / (1 - df / design.n if df < design.n else np.nan)
    return Spread.of(problem, cloud(), residuals, df)


def _normal_sizes(count: int) -> Floats:
    """Return the quantiles of |N(0, 1)| at the levels that sorted scores stand for."""
    return ndtri((1 + np.arange(1, count + 1) / (count + 1)) / 2)
