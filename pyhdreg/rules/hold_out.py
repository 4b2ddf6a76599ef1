"""Holding out one share of the rows, or every set of q rows."""

import itertools
import math
from dataclasses import KW_ONLY, dataclass
from numbers import Integral, Real

import numpy as np
from sklearn.utils import check_random_state, check_scalar

from ..candidates import Candidates
from .resampling import Resampling, Split, rows_of


@dataclass(eq=False, repr=False)
class HoldOut(Resampling):
    """Choose the candidate with the least mean squared error on one held-out set.

    Parameters
    ----------
    test_size : float
        The share of the rows, or of their clusters, that is held out, rounded up.
    shuffle : bool
        Whether to draw those rows at random. Otherwise they are the last, as for a time series.

    Examples
    --------
    >>> import pyhdreg as hd
    >>> from sklearn.datasets import load_diabetes
    >>> fit = hd.Lasso(select=hd.HoldOut(0.25)).fit(*load_diabetes(return_X_y=True))
    >>> fit.summary().facts["chosen by"]
    'HoldOut'
    """

    test_size: float = 0.2
    _: KW_ONLY
    shuffle: bool = True

    name = "holdout"

    def splits(self, fits: Candidates) -> list[Split]:
        from sklearn.model_selection import train_test_split  # slow to import

        share = check_scalar(
            self.test_size, "test_size", Real, min_val=0, max_val=1, include_boundaries="neither"
        )
        self._require_units(fits, math.ceil(2 / (1 - share) - 1e-9))
        _, test = train_test_split(
            np.arange(fits.problem.data.n_units),
            test_size=float(share),
            shuffle=self.shuffle,
            random_state=self._seed(fits),
        )
        return [rows_of(fits, test)]


@dataclass(eq=False, repr=False)
class LeaveQOut(Resampling):
    """Choose the candidate with the least mean squared error over held-out sets of q rows.

    Each set costs a refit. ``LeaveQOut(1)`` is leave-one-out by brute force.

    Parameters
    ----------
    q : int
        The number of rows, or of clusters, in a set.
    max_splits : int
        If there are more sets than this, so many different ones are drawn at random.
    """

    q: int = 2
    _: KW_ONLY
    max_splits: int = 200

    name = "lqo"

    def splits(self, fits: Candidates) -> list[Split]:
        q = int(check_scalar(self.q, "q", Integral, min_val=1))
        count = check_scalar(self.max_splits, "max_splits", Integral, min_val=1)
        self._require_units(fits, q + 2)
        n = fits.problem.data.n_units
        if math.comb(n, min(q, n - q, 64)) <= count:
            held = set(itertools.combinations(range(n), q))
        else:
            held, rng = set(), check_random_state(self._seed(fits))
            while len(held) < count:
                held.add(tuple(np.sort(rng.choice(n, q, replace=False))))
        return [rows_of(fits, test) for test in np.array(sorted(held))]
