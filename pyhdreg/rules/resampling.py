"""What the rules that refit on part of the rows have in common."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from .._typing import Floats, Ints
from ..candidates import Candidates
from ..design.threads import in_parallel
from .base import Rule, Selection
from .capped import MAX_SHARE, share_of_rows

#: Training and test positions, among the rows in use.
Split = tuple[Ints, Ints]


@dataclass(kw_only=True, eq=False, repr=False)
class Resampling(Rule, ABC):
    """Scores each candidate by its mean loss on rows that a refit has not seen.

    Each refit starts from the raw training rows, so it redoes the centring, the scaling and any
    grouping or ranking.

    The end of a path that interpolates is its slowest part. It is left out if, at 0.7·n degrees
    of freedom, the error is 5% above a minimum that lies before n/2.

    Parameters
    ----------
    one_se : bool
        Take the simplest candidate within one standard error of the best. It needs two splits.
    n_jobs : int, optional
        How many refits joblib makes at once. By default one, or for an X of 32 MB to 1 GB as many
        as BLAS has threads.
    whole_path : bool
        Follow the path to its end in any case.
    random_state : int, optional
        The seed of the splits; by default the estimator's.
    """

    one_se: bool = False
    n_jobs: int | None = None
    whole_path: bool = False
    random_state: int | None = None

    stops_early = True

    @abstractmethod
    def splits(self, fits: Candidates) -> list[Split]:
        """Return the splits."""

    def least_size(self, n: int) -> float:
        return np.inf if self.whole_path else MAX_SHARE * n

    def run(self, stages: Iterable[Candidates]) -> tuple[Candidates, Selection]:
        def worth_refitting() -> Iterator[Candidates]:
            may_stop = not self.whole_path
            for fits in stages:
                if fits.complete or (may_stop and _is_near_interpolation(fits)):
                    may_stop = False
                    yield fits

        return super().run(worth_refitting())

    def choose(self, fits: Candidates) -> Selection:
        splits = self.splits(fits)
        by_row = "intervals" in fits.offers()
        tasks = [(train, test, by_row) for train, test in splits]
        storage = fits.problem.data.features.storage
        nbytes = 0 if storage.is_remote else storage.nbytes
        losses = in_parallel(fits.held_out, tasks, "refits", len(splits), self.n_jobs, nbytes)
        sums = np.array([part.sum(axis=1) for part in losses] if by_row else losses)
        weights = fits.problem.error_weights
        sizes = np.array([weights[test].sum() for _, test in splits])
        scores = np.maximum(sums.sum(axis=0) / sizes.sum(), fits.problem.deviance_floor / fits.n)
        selection = self._lowest(fits, scores)
        if _nearly_interpolates(fits, selection):
            admitted = fits.df <= np.maximum(share_of_rows(fits, 0.9), fits.df.min())
            selection.index = int(np.where(admitted, scores, np.inf).argmin())
        if not fits.complete and scores[-1] > 1.05 * scores[selection.index]:
            selection.settled = bool(fits.rough_df[selection.index] < share_of_rows(fits, 1 / 2))
        selection.split_errors, selection.are_errors = sums / sizes[:, None], True
        if len(splits) > 1:
            selection.parts["se"] = _standard_errors(selection.split_errors, sizes, scores)
        if self.one_se:
            if len(splits) < 2:
                raise ValueError("one_se needs at least two splits.")
            near = np.flatnonzero(scores <= (scores + selection.parts["se"])[selection.index])
            selection.index = _simplest(fits, near)
            selection.reason = f"{type(self).__name__}, within one standard error of the best"
        selection.error = float(scores[selection.index])
        if by_row:
            selection.row_errors = np.full(weights.size, np.nan)
            for (_, test), part in zip(splits, losses, strict=True):
                selection.row_errors[np.unique(test)] = part[selection.index]
            selection.row_errors /= weights
        return selection

    def _require_units(self, fits: Candidates, needed: int) -> None:
        if fits.problem.data.features.clusters is None:
            self._require_rows(fits, needed)
        elif (count := fits.problem.data.n_units) < needed:
            raise ValueError(
                f"These splits need at least {needed} clusters, but clusters names {count}."
            )

    def _seed(self, fits: Candidates) -> int | None:
        return fits.method.random_state if self.random_state is None else self.random_state


def rows_of(fits: Candidates, held: Ints) -> Split:
    """Return the split that holds out some of those units."""
    data = fits.problem.data
    units = np.arange(data.n) if data.features.clusters is None else data.features.clusters
    is_held = np.isin(units, held)
    return np.flatnonzero(~is_held), np.flatnonzero(is_held)


def _standard_errors(errors: Floats, sizes: Floats, means: Floats) -> Floats:
    """Return the standard errors of the means of `errors` (splits, m), weighted by `sizes`."""
    # Errors are divided by their mean before they are squared again, against overflow.
    with np.errstate(invalid="ignore"):
        variances = np.average((errors / means - 1) ** 2, axis=0, weights=sizes)
    return means * np.sqrt(variances / (sizes.size - 1))


def _simplest(fits: Candidates, which: Ints) -> int:
    """Return the first of some candidates, or with several parameters the one of least df."""
    return int(which.min() if len(fits.levels) == 1 else which[fits.df[which].argmin()])


def _is_near_interpolation(fits: Candidates) -> bool:
    if not (len(fits.levels) == 1 and fits.search and fits.can_interpolate):
        return False
    return bool(fits.rough_df[-1] > share_of_rows(fits, MAX_SHARE))


def _nearly_interpolates(fits: Candidates, selection: Selection) -> bool:
    """Tell whether the winner's residuals are a small share of its errors on unseen rows.

    Training sets are smaller than the data, so their paths saturate sooner, and their errors say
    nothing about the last candidates. This test spares the other fits the cost of their df.
    """
    in_sample = fits.deviance[selection.index] / fits.n
    suspect = in_sample < 0.1 * selection.scores[selection.index]
    return bool(suspect and fits.search and fits.can_interpolate)
