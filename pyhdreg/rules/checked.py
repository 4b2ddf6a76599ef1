"""What ``"auto"`` means for methods that select: LinSelect, checked on rows left out."""

from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np
from scipy.special import ndtr

from .._typing import Floats, Ints
from ..candidates import LeastSquaresFits, Search, Spaces
from ..candidates.pool import owner
from ..candidates.significance import f_test, first_minimum, full_model_test, is_better
from .base import Rule, Selection
from .cross_validation import CrossValidation, EnoughFolds
from .linselect import LinSelect
from .single_rows import (
    design_effect,
    extrapolates,
    follows_an_outlier,
    has_many_rows,
    left_out_errors,
)

#: GCV is charged this many times √df/(n − df), about the standard error of its logarithm's fall.
CHARGE = 2.0
#: A minimum of GCV stands once no candidate with up to 1.3·df + 20 degrees of freedom beats it.
PATIENCE = 1.3, 20.0
#: The level of the tests that a search has found more than noise.
LEVEL = 0.1
#: Past this F against the full model, the columns left out would repay their variance.
DENSE = 2.0
#: Where LinSelect explains less than this share of the variance, folds may find more.
WEAK = 0.5
#: The same, for a fit so large that LinSelect's penalty explodes past it.
WEAK_IF_LARGE = 0.95
#: Folds are noisy for a fit that jumps. Against rows far out, they must show this ratio of errors.
BLOW_UP = 1.5


@dataclass(eq=False, repr=False)
class CheckedLinSelect(Rule):
    """Compare LinSelect's choice with the candidate of least estimated error: see `Auto`."""

    threshold: float

    needs: ClassVar[set[str]] = {"spaces"}
    stops_early = True

    def choose(self, fits: LeastSquaresFits) -> Selection:
        is_continuous = fits.search is not Search.DISCRETE and {"df", "loo"} <= fits.offers()
        selection = self._check_by_gcv(fits) if is_continuous else self._check_by_folds(fits)
        start, is_final = selection.index, selection.settled or fits.complete
        if not is_final or _is_empty(fits, start) or fits.is_exact(start):
            return selection
        if (is_misled := follows_an_outlier(fits, start)) or extrapolates(fits, start):
            df = fits.rough_df
            errors = CrossValidation(5).choose(fits.refitting_up_to(start)).scores
            index = int(np.where(df <= df[start], errors, np.inf).argmin())
            ratio = 1.0 if is_continuous or is_misled else BLOW_UP
            if df[index] < df[start] and errors[start] > ratio * errors[index]:
                reason = "cross-validation, since the fit rests on single rows"
                _move(selection, index, reason, selection.sigma)
        return selection

    def _check_by_gcv(self, fits: LeastSquaresFits) -> Selection:
        df = fits.rough_df
        left = np.maximum(fits.n - df, 1e-3)
        gcv = fits.rss / left**2 * fits.n
        scores = np.log(gcv) + CHARGE * np.sqrt(df) / left
        other, horizon = _first_minimum(scores, df, fits.restarts)
        if horizon is None and not fits.complete:
            return Selection(scores, other)
        if _misses_signal(*full_model_test(fits.problem, fits.rss[other], df[other])):
            scores, other, horizon = gcv, int(gcv.argmin()), None
            if not fits.complete:
                return Selection(scores, other)
        # A choice of LinSelect past the horizon would give way to this one, so it is not sought.
        selection = _linselect(fits, None if fits.restarts.size else horizon)
        start, selection.settled, selection.parts["gcv"] = selection.index, True, gcv
        if scores[other] >= scores[start] or fits.is_exact(start):
            return selection
        if df[other] > df[start] and (_is_empty(fits, start) or not has_many_rows(fits, other)):
            needed = self.threshold if _is_empty(fits, start) else 1.0
            errors = left_out_errors(fits, start, other)
            if not is_better(errors[0], errors[1], needed):
                return selection
        # LinSelect's space may miss signal, and then its σ is too large.
        sigma = min(selection.sigma or np.inf, fits.sigma(other))
        return _move(selection, other, "generalised cross-validation", sigma)

    def _check_by_folds(self, fits: LeastSquaresFits) -> Selection:
        selection = _linselect(fits)
        if not (selection.settled or fits.complete) or fits.is_exact(selection.index):
            return selection
        if (start := pruned(fits, selection.index)) != selection.index:
            _move(selection, start, "LinSelect, less steps that chance explains", None)
        statistic, p_value = full_model_test(fits.problem, fits.rss[start], fits.df[start])
        if _misses_signal(statistic, p_value):
            selection.settled = False
            if not fits.complete:
                return selection
        elif len(fits) == 1 or not _may_underfit(fits, start):
            return selection
        check = (CrossValidation(5) if fits.can_interpolate else EnoughFolds()).choose(fits)
        selection.parts["cv"], errors = check.scores, check.split_errors
        assert errors is not None
        may_be_noise = _is_empty(fits, start) and p_value > ndtr(-self.threshold)
        needed = self.threshold if may_be_noise else 1.0
        if is_better(errors[:, start], errors[:, check.index], needed):
            _move(selection, check.index, "cross-validation", None)
            selection.error = check.error
        return selection


@dataclass(eq=False, repr=False)
class _LinSelectUpTo(LinSelect):
    """LinSelect among the spaces that are no larger than the support of the candidate `last`."""

    last: int | None = None

    def _spaces(self, fits: LeastSquaresFits) -> Spaces:
        spaces = super()._spaces(fits)
        if self.last is None or spaces.fit_dim is None:
            return spaces
        return replace(spaces, max_dim=min(spaces.max_dim, spaces.fit_dim[self.last] - 1))


def _linselect(fits: LeastSquaresFits, last: int | None = None) -> Selection:
    """Apply LinSelect, with its penalty multiplied by the design effect of any weights."""
    rule = _LinSelectUpTo(last=last)
    selection = rule.choose(fits)
    if fits.problem.data.features.weights is not None:
        rule.K *= design_effect(fits, selection.index)
        selection = rule.choose(fits)
    selection.reason = "LinSelect"
    return selection


def pruned(pool: LeastSquaresFits, chosen: int) -> int:
    """Step back while the best of the unused groups would gain as much by chance.

    A search finds noise that slips just under LinSelect's penalty for one more group. Bonferroni's
    correction of the F test allows for that.
    """
    fits, start = owner(pool, chosen)
    if fits.kind != "searched":
        return chosen
    total, index = fits.n_groups or fits.problem.design.live.size, start
    used = fits.ranks if fits.group_counts is None else fits.group_counts
    while index > 0 and (added := fits.df[index] - fits.df[index - 1]) > 0:
        p_value = f_test(fits.rss[index - 1], fits.rss[index], added, fits.n - fits.df[index])[1]
        if p_value * (total - used[index] + 1) < LEVEL:
            break
        index -= 1
    return chosen - start + index


def _may_underfit(pool: LeastSquaresFits, chosen: int) -> bool:
    """Tell whether LinSelect's fit leaves enough for folds to find more."""
    fits, index = owner(pool, chosen)
    is_path = fits.kind != "searched" and "log_count" in fits.offers()
    is_large = is_path and 2 * fits.log_count[index] > fits.n
    return bool(fits.rss[index] >= (1 - (WEAK_IF_LARGE if is_large else WEAK)) * fits.problem.tss)


def _misses_signal(statistic: float, p_value: float) -> bool:
    """Read the F test of a fit against the full model."""
    return statistic > DENSE and p_value < LEVEL


def _is_empty(fits: LeastSquaresFits, index: int) -> bool:
    """Tell whether a candidate is as small as the first. Several paths each have such a one."""
    return bool(fits.rough_df[index] <= fits.rough_df[0])


def _first_minimum(scores: Floats, df: Floats, restarts: Ints) -> tuple[int, int | None]:
    """Apply `first_minimum` to one path, or to several in order of size."""
    sizes = np.concatenate([np.maximum.accumulate(path) for path in np.split(df, restarts)])
    order = np.argsort(sizes, kind="stable")
    best, horizon = first_minimum(scores[order], sizes[order], *PATIENCE)
    return int(order[best]), None if horizon is None else int(order[horizon])


def _move(selection: Selection, index: int, reason: str, sigma: float | None) -> Selection:
    selection.index, selection.sigma, selection.reason = index, sigma, reason
    return selection
