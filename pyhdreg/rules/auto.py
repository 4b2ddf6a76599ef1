"""The default rule: LinSelect, checked by leave-one-out error."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from ..candidates import Candidates
from .base import Rule, Selection
from .linselect import LinSelect


@dataclass(eq=False, repr=False)
class Auto(Rule):
    """Take LinSelect's choice, unless leave-one-out error shows clearly that it underfits."""

    threshold: float = 3.0

    name = "auto"
    needs: ClassVar[set[str]] = {"spaces", "df", "loo"}
    stops_early = True

    def choose(self, fits: Candidates) -> Selection:
        selection = LinSelect().choose(fits)
        gcv = fits.rss / np.maximum(1 - fits.df / fits.n, 1e-8) ** 2
        rival = int(np.where(fits.df <= 0.75 * fits.n, gcv, np.inf).argmin())
        selection.reason = "LinSelect"
        selection.settled &= bool(fits.df[rival] < 0.7 * fits.df[-1])
        if fits.df[rival] > fits.df[selection.index]:
            errors = fits.loo_residuals(np.array([selection.index, rival])).reshape(2, -1) ** 2
            if np.isfinite(errors).all():
                gains = (errors[0] - errors[1]) / errors[0].mean()
                if gains.mean() > self.threshold * gains.std() / np.sqrt(gains.size):
                    selection.index, selection.sigma = rival, None
                    selection.reason = "leave-one-out error, since LinSelect underfits"
        return selection
