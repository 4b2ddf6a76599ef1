"""What "auto" means for fits to a signal, whose noise can be judged from neighbouring values.

The candidates have a `noise`. Those that choose among models also have `steady_spaces`: those of
LinSelect for the signal with its outliers pulled in and its noise made even, where a value that
repeats its neighbour does not count as an observation.
"""

from typing import Any

import numpy as np

from .._typing import Floats
from ..candidates import Spaces
from .base import Rule, Selection
from .criteria import AICc
from .cross_validation import CrossValidation
from .linselect import LinSelect, linselect_penalty
from .mallows import MallowsCp

# A number of observations at which LinSelect's penalty is that for a known variance.
_KNOWN_VARIANCE = 10**8


class SteadyLinSelect(Rule):
    """LinSelect on the steady signal, where each fit is least squares on a space of its own."""

    def choose(self, fits: Any) -> Selection:
        self._require_rows(fits, 7)
        spaces = fits.steady_spaces
        rss = spaces.rss.ravel()
        penalty = _linselect_factors(spaces, min(spaces.max_dim, spaces.n - 2)) * rss
        selection = self._lowest(fits, rss + penalty)
        selection.parts = {
            "residual": rss,
            "approximation": np.zeros(rss.size),
            "penalty": penalty,
            "space_dim": spaces.dim.ravel(),
        }
        selection.reason = "LinSelect"
        return selection


class KnownVariance(Rule):
    """LinSelect's penalty times the variance between neighbours. It admits models of any size."""

    def choose(self, fits: Any) -> Selection:
        spaces = fits.steady_spaces
        variance = max(fits.noise.variance, fits.problem.rss_floor)
        scores = spaces.rss.ravel() + variance * _penalties(
            spaces, _KNOWN_VARIANCE, _KNOWN_VARIANCE / 2
        )
        selection = self._lowest(fits, scores)
        selection.reason = "LinSelect's penalty, with the variance between neighbours"
        return selection


class Autoregressive(Rule):
    """LinSelect's criterion on the innovations of each candidate's residuals, taken as AR(1)."""

    def choose(self, fits: Any) -> Selection:
        spaces = fits.steady_spaces
        scores = fits.innovations * (1 + _linselect_factors(spaces, spaces.n / 2))
        selection = self._lowest(fits, scores)
        selection.reason = "LinSelect, for autocorrelated noise"
        return selection


def _linselect_factors(spaces: Spaces, max_dim: float) -> Floats:
    """Return LinSelect's penalties per unit of RSS."""
    return _penalties(spaces, spaces.n, max_dim) / np.maximum(spaces.n - spaces.dim.ravel(), 1)


def _penalties(spaces: Spaces, n: int, max_dim: float) -> Floats:
    dim, weight = spaces.dim.ravel(), spaces.weight.ravel()
    out, admitted = np.full(dim.size, np.inf), dim <= max_dim
    out[admitted] = linselect_penalty(dim[admitted], n, (weight + np.log1p(dim))[admitted])
    return out


class AdaptedLinSelect(Rule):
    """LinSelect, unless the noise is autocorrelated or uneven, or far below the residuals."""

    def choose(self, fits: Any) -> Selection:
        if fits.noise is None:
            return LinSelect().choose(fits)
        selection = SteadyLinSelect().choose(fits)
        rule = replacement(fits, selection.index)
        return selection if rule is None else rule.choose(fits)


def replacement(fits: Any, index: int) -> Rule | None:
    """Return the rule that suits the noise, if LinSelect, whose choice is `index`, does not."""
    if fits.is_autocorrelated(index):
        return Autoregressive()
    spaces = fits.steady_spaces
    variance = spaces.rss[index, 0] / (spaces.n - spaces.dim[index, 0])
    is_sound = fits.noise.is_even and not fits.noise.is_far_below(variance)
    return None if is_sound else KnownVariance()


def for_denoised(fits: Any) -> Rule:
    """Take AICc, since the number of segments is an unbiased count of degrees of freedom.

    LinSelect would charge the many small jumps of shrunken steps as least-squares ones. AICc needs
    noise of one variance, and cannot follow a signal that is steeper than the noise.
    """
    if fits.noise is None:
        return LinSelect()
    if fits.noise.needs_folds:
        return CrossValidation(5)
    # Values that repeat are fitted exactly by fewer than n segments, where AICc has no bound.
    rule = AICc(max_df=max(0.75 * fits.noise.n_informative, 1))
    index = rule.choose(fits).index
    if fits.noise.is_far_below(fits.rss[index] / (fits.n - fits.df[index])):
        return MallowsCp(fits.noise.variance**0.5, max_df=np.inf)
    return rule
