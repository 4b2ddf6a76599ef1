"""Mallows' Cp, and the estimate of the variance that it plugs in."""

import copy
from dataclasses import dataclass, replace
from numbers import Real
from typing import ClassVar

import numpy as np
from sklearn.utils import check_scalar

from ..candidates import LeastSquaresFits, LinearFits
from ..candidates.projections import project
from .base import Selection
from .capped import CappedRule, share_of_rows
from .linselect import LinSelect
from .slope import SlopeHeuristic, noise_level


@dataclass(eq=False, repr=False)
class MallowsCp(CappedRule):
    """Mallows' Cp, or C_L for smoothers: minimise RSS + 2σ²·df.

    Parameters
    ----------
    sigma : float, optional
        The standard deviation of the noise, for a row of average weight. By default it comes from
        least squares on all columns, if they number at most n/2 and 2000; else from LinSelect's
        best support; or, for smoothers, from the slope heuristic.

    Examples
    --------
    >>> import pyhdreg as hd
    >>> from sklearn.datasets import load_diabetes
    >>> fit = hd.Lasso(select="cp").fit(*load_diabetes(return_X_y=True))
    >>> fit.support_, round(fit.sigma_, 2)
    (array([1, 2, 3, 4, 6, 8, 9]), 54.15)
    """

    sigma: float | None = None

    name = "cp"
    needs: ClassVar[set[str]] = {"rss", "df"}

    def _rows_needed(self, n_free: int) -> int:
        return n_free + 2 if self.sigma is not None else max(n_free, 1) + 6

    def _select(self, fits: LeastSquaresFits) -> Selection:
        if self.sigma is None:
            sigma = plug_in_sigma(fits)
        else:
            sigma = float(check_scalar(self.sigma, "sigma", Real, min_val=0, max_val=1e150))
        selection = self._lowest_admitted(fits, fits.rss + 2 * sigma**2 * fits.df)
        selection.sigma = sigma
        return selection


def plug_in_sigma(fits: LeastSquaresFits) -> float:
    """Estimate the noise's standard deviation once for all the candidates."""
    if isinstance(fits, LinearFits) and (sigma := _full_model_sigma(fits)):
        return sigma
    if fits.search and "spaces" in fits.offers():
        # With no distance from any fit to any space, LinSelect ranks the projections themselves.
        projections = copy.copy(fits)
        projections.spaces = replace(fits.spaces, inside=np.zeros((len(fits), 1)), outside=0.0)
        return LinSelect().choose(projections).sigma or 0.0
    return noise_level(fits, SlopeHeuristic().variance(fits))


def _full_model_sigma(fits: LinearFits) -> float | None:
    """Estimate σ by least squares on all columns, unless that is unreliable or costly."""
    problem, design = fits.problem, fits.problem.design
    live, responses = design.live, fits.n // design.n
    if live.size > 2000 or (live.size + design.n_free) * responses > share_of_rows(fits, 1 / 2):
        return None
    right = np.atleast_2d(problem.xty).T[live]
    full = project(design.gram(live), np.ones((1, live.size), bool), right, design.max_rank)
    rss = problem.tss - full.squares.sum()
    if rss <= 1e-10 * problem.tss:  # the difference has lost most of its digits
        return None
    return float(np.sqrt(rss / (fits.n - (full.ranks[0] + design.n_free) * responses)))
