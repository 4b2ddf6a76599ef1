"""What "auto" means for linear smoothers, ridge and principal components among them."""

from typing import Any

import numpy as np

from ..candidates.left_out import LARGEST, REST, SECOND, typical_weight
from .base import Rule, Selection


class GuardedLeaveOneOut(Rule):
    """Minimise the leave-one-out error times exp(2·√(2·df)/n), so that no one row decides.

    A row of high leverage or weight has an error that swings from one candidate to the next, so the
    largest term counts only as the second largest. The factor is two standard deviations of what df
    degrees of freedom gain on noise. Without it, chance often favours a near interpolation.

    Candidates may offer more guards:

    - `swings`, the squared distances by which a fit overshoots where there are no rows, are added
      to the error. The one row that shows a wild fit is often the one that is not counted.
    - `evidence`, a marginal likelihood, enters by a geometric mean. It takes an outlier for a
      bump, so its weight of ½ falls with the outlier's share of the error.
    - `directions` d replace one of the deviations by 2/d: the log of an error that rests on d
      directions is too low by about 1/d on average, and by more for the least of many.
    """

    def choose(self, fits: Any) -> Selection:
        self._require_rows(fits, fits.problem.design.n_free + 2)
        sums, offers, outlier = fits.loo_squares, fits.offers(), _outlier(fits)
        total = sums[REST] + np.maximum(sums[SECOND], outlier)
        if "swings" in offers:
            total += fits.swings * typical_weight(fits.problem)
        total = np.maximum(total, fits.problem.rss_floor)
        chance = np.sqrt(2 * np.maximum(fits.df, 0)) / fits.n
        doubt = 2 / fits.directions if "directions" in offers else chance
        scores = total / fits.n * np.exp(chance + doubt)
        if has_evidence := "evidence" in offers:
            share = (1 - outlier / total.min()) / 2
            scores = scores ** (1 - share) * np.exp(share * fits.evidence / fits.n)
        selection = self._lowest(fits, scores)
        selection.parts["loo"] = fits.loo_error
        selection.reason = "leave-one-out error" + has_evidence * " and marginal likelihood"
        return selection


def _outlier(fits: Any) -> float:
    """Return the part of the largest error that is due to an outlier in y, and that all fits make.

    It must stay in the error, as noise: a fit that ignored it would give the outlier a bump.
    """
    second, largest = np.partition(fits.problem.centred**2, -2)[-2:]
    least, weights = fits.loo_squares[LARGEST].min(), fits.problem.data.features.weights
    if weights is None:
        return min(least, largest - second)
    return min(least / weights.max(), largest - second) * typical_weight(fits.problem)
