"""V-fold cross-validation."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import KW_ONLY, dataclass
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from sklearn.utils import check_random_state

from .._typing import Ints
from ..candidates import Candidates
from ..design import Data
from .base import Rule, Selection
from .resampling import Resampling, Split, rows_of


@dataclass(eq=False, repr=False)
class CrossValidation(Resampling):
    """Choose the candidate with the least mean squared error on held-out folds.

    Parameters
    ----------
    cv : int, splitter, list of (train, test) or array (n,)
        A number of shuffled folds, which keep each cluster together; a scikit-learn splitter, the
        splits themselves, or one fold label per row.
    groups : array (n,), optional
        The rows' groups, for a splitter such as ``GroupKFold``. By default, the clusters.

    Notes
    -----
    - With p ≥ n, the path stops at 0.7·n degrees of freedom if the error there is 5% above a
      minimum that lies before n/2, unless `whole_path` is set.
    - A splitter is given X and all its rows, but rows of weight 0 are in no fold. Errors are
      averaged with the row weights, capped at a tenth of the rows (or ten) times their median.
    - With ``refit=True``, the folds fit each support in the middle of the range of α that gives it,
      unless the grid was given.

    Examples
    --------
    >>> import pyhdreg as hd
    >>> from sklearn.datasets import load_diabetes
    >>> X, y = load_diabetes(return_X_y=True)
    >>> hd.Lasso(select=hd.CrossValidation(cv=5, one_se=True)).fit(X, y).support_
    array([1, 2, 3, 6, 8])
    """

    cv: Any = 10
    _: KW_ONLY
    groups: ArrayLike | None = None

    name = "cv"

    def __post_init__(self) -> None:
        # A generator would serve only the first response or fit, and could not be pickled.
        if isinstance(self.cv, Iterator):
            self.cv = list(self.cv)

    def splits(self, fits: Candidates) -> list[Split]:
        data, cv = fits.problem.data, self.cv
        if isinstance(cv, Integral):
            if self.groups is not None:
                raise ValueError("groups needs a splitter that uses them, such as GroupKFold.")
            return self._folds(fits, int(cv))
        if isinstance(cv, str) or not (hasattr(cv, "split") or isinstance(cv, Iterable)):
            raise ValueError(
                f"cv must be a number of folds, a splitter, splits or fold labels, not {cv!r}."
            )
        if hasattr(cv, "split"):
            cv = list(self._split_given_rows(data))
        if isinstance(next(iter(cv), None), tuple | list | np.ndarray):
            splits = [(_positions(fits, train), _positions(fits, test)) for train, test in cv]
        else:
            folds, labels = pd.factorize(data.features.per_row(cv, "cv"))
            splits = [
                (np.flatnonzero(folds != k), np.flatnonzero(folds == k)) for k in range(len(labels))
            ]
        splits = [(train, test) for train, test in splits if test.size]
        if not splits or not all(train.size for train, _ in splits):
            raise ValueError("cv must give splits that have both training and test rows.")
        return splits

    def _folds(self, fits: Candidates, count: int) -> list[Split]:
        """Deal the rows, or their clusters, into folds that share out the loss's strata."""
        from sklearn import model_selection as splitters  # slow to import

        data = fits.problem.data
        strata, clusters = fits.problem.loss.strata(data), data.features.clusters
        folds = splitters.KFold if strata is None else splitters.StratifiedKFold
        if clusters is not None:
            folds = splitters.GroupKFold if strata is None else splitters.StratifiedGroupKFold
            count = min(count, max(data.n_units, 2))
        self._require_units(fits, count)
        if clusters is None and strata is not None and np.bincount(strata)[strata].min() < count:
            # scikit-learn warns of, or refuses, a stratum with fewer rows than there are folds.
            order = check_random_state(self._seed(fits)).permutation(data.n)
            order = order[strata[order].argsort(kind="stable")]
            return [rows_of(fits, order[fold::count]) for fold in range(count)]
        splitter = folds(count, shuffle=True, random_state=self._seed(fits))
        return [split for split in splitter.split(data.y, strata, clusters) if split[1].size]

    def _split_given_rows(self, data: Data) -> Iterator[Split]:
        """Run the splitter on all the caller's rows, of which it may know more than we do."""
        from sklearn.utils.metadata_routing import get_routing_for_object

        features, groups = data.features, self.groups

        def spread(values: NDArray[Any]) -> NDArray[Any]:
            return values[features.rows.searchsorted(np.arange(n)).clip(max=data.n - 1)]

        n, X = features.storage.shape[0], features.storage.values
        if groups is not None:
            groups = spread(features.per_row(groups, "groups"))
        elif features.clusters is not None:
            uses_groups = get_routing_for_object(self.cv).consumes("split", ["groups"])
            groups = spread(features.clusters) if uses_groups else None
        return self.cv.split(
            X if features.table is None else features.table, spread(data.y), groups
        )


class EnoughFolds(Rule):
    """5 folds, or up to 50, so that each takes at most half the rows that a fit can spare."""

    def choose(self, fits: Candidates) -> Selection:
        needed = math.ceil(2 * fits.n / max(fits.n - fits.df[-1], 1))
        selection = CrossValidation(max(min(needed, 50, fits.problem.design.n), 5)).choose(fits)
        selection.reason = "CrossValidation"
        return selection


def _positions(fits: Candidates, rows: ArrayLike) -> Ints:
    """Find some of the caller's rows, given by position or by a mask, among those in use."""
    features, rows = fits.problem.data.features, np.asarray(rows)
    position = np.full(features.storage.shape[0], -1)
    position[features.rows] = np.arange(features.rows.size)
    try:
        found = position[rows] if rows.size else position[:0]
    except IndexError as error:
        raise ValueError(
            f"A split of cv does not index the {position.size} rows: {error}."
        ) from error
    return found[found >= 0]
