"""What ``"auto"`` means for methods that select: LinSelect, checked on rows left out."""

from dataclasses import dataclass, replace
from typing import Any, ClassVar

import numpy as np
from scipy.special import ndtr

from .._typing import Floats
from ..candidates import LeastSquaresFits, Search, Spaces
from ..candidates.pool import owner
from ..candidates.significance import f_test, full_model_test, is_better
from .base import Rule, Selection
from .cross_validation import CrossValidation, EnoughFolds
from .linselect import LinSelect

#: GCV is charged this many times √df/(n − df), about the standard error of its logarithm's fall.
CHARGE = 2.0
#: A minimum of GCV stands once no candidate with up to 1.3·df + 20 degrees of freedom beats it.
PATIENCE = 1.3, 20.0
#: With so many rows for each degree of freedom, GCV needs no check by leaving them out.
MANY_ROWS = 100
#: A row with this share of the squared norm of y could decide the fit by itself.
DOMINANT = 0.2
#: A row with this share of a selected direction lies twice as far out as all others together.
FAR_OUT = 0.8
#: The level of the tests that a search has found more than noise.
LEVEL = 0.1
#: Past this F against the full model, the columns left out would repay their variance.
DENSE = 2.0
#: Where LinSelect explains less than this share of the variance, folds may find more.
WEAK = 0.5


@dataclass(eq=False, repr=False)
class CheckedLinSelect(Rule):
    """Compare LinSelect's choice with the candidate of least estimated error: see `Auto`."""

    threshold: float

    needs: ClassVar[set[str]] = {"spaces"}
    stops_early = True

    def choose(self, fits: LeastSquaresFits) -> Selection:
        is_continuous = fits.search is not Search.DISCRETE and {"df", "loo"} <= fits.offers()
        selection = self._check_by_gcv(fits) if is_continuous else self._check_by_folds(fits)
        if (selection.settled or fits.complete) and _rests_on_one_row(fits, selection.index):
            df, errors = fits.rough_df, CrossValidation(5).choose(fits).scores
            index = int(np.where(df <= df[selection.index], errors, np.inf).argmin())
            if df[index] < df[selection.index]:
                selection.index = index
                selection.reason = "cross-validation, since the fit rests on one row"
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
        if df[other] > df[start] and (_is_empty(fits, start) or fits.n < MANY_ROWS * df[other]):
            needed = self.threshold if _is_empty(fits, start) else 1.0
            errors = _left_out_errors(fits, start, other)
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
        rule.K *= _design_effect(fits, selection.index)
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
    """Tell whether LinSelect's fit is weak, or so large that the penalty explodes past it.

    The latter is no fault in a search for the best supports, whose fit is then nearly exact.
    """
    fits, index = owner(pool, chosen)
    if fits.rss[index] >= WEAK * fits.problem.tss:
        return True
    is_path = fits.kind != "searched" and "log_count" in fits.offers()
    return is_path and bool(2 * fits.log_count[index] > fits.n)


def _design_effect(fits: LeastSquaresFits, index: int) -> float:
    """Estimate how much more a useless column gains than it would if the weights were precisions.

    Rows that are heavy because they were copied, or stand for many, are as noisy as the others.
    """
    weights, squares = fits.problem.error_weights, fits.residuals(np.array([index])) ** 2
    if fits.is_exact(index):
        return 1.0
    return max(float((squares * weights).mean() / squares.mean() / weights.mean()), 1.0)


def _misses_signal(statistic: float, p_value: float) -> bool:
    """Read the F test of a fit against the full model."""
    return statistic > DENSE and p_value < LEVEL


def _is_empty(fits: LeastSquaresFits, index: int) -> bool:
    """Tell whether a candidate is as small as the first. Several paths each have such a one."""
    return bool(fits.rough_df[index] <= fits.rough_df[0])


def _first_minimum(scores: Floats, df: Floats, restarts: Any) -> tuple[int, int | None]:
    """Return the first minimum that stands, in order of size, and the candidate that shows it to.

    Later minima are mostly chance, and ignoring them lets a path stop with the same answer.
    """
    sizes = np.concatenate([np.maximum.accumulate(path) for path in np.split(df, restarts)])
    order = np.argsort(sizes, kind="stable")
    scores, sizes = scores[order], sizes[order]
    is_record = scores < np.append(np.inf, np.minimum.accumulate(scores)[:-1])
    best = np.maximum.accumulate(np.where(is_record, np.arange(order.size), 0))
    stands = sizes > PATIENCE[0] * sizes[best] + PATIENCE[1]
    if not stands.any():
        return int(order[best[-1]]), None
    return int(order[best[stands.argmax()]]), int(order[stands.argmax()])


def _rests_on_one_row(fits: LeastSquaresFits, index: int) -> bool:
    """Tell whether one row misleads the criteria, which take new rows to be like these.

    If it lies far out in a selected direction, so will some new rows, where the fit extrapolates.
    If it is an outlier in y, a column with an outlier on the same row looks like a strong signal,
    and the other rows are then predicted worse than by no fit at all.
    """
    if _is_empty(fits, index) or fits.is_exact(index):
        return False
    problem, (member, position) = fits.problem, owner(fits, index)
    if fits.n < MANY_ROWS * fits.rough_df[index]:
        shares, room = member.row_shares(position), 1 - problem.design.free_leverage
        # Without a row that has all of a direction, as of a rare level, that direction is unused.
        if ((shares > FAR_OUT * room) & (shares < room - 1e-10)).any():
            return True
    is_outlier = problem.y**2 >= DOMINANT * problem.tss
    if not (is_outlier.any() and "loo" in fits.offers()):
        return False
    empty, chosen = _left_out_errors(fits, 0, index, ~is_outlier).sum(axis=1)
    return bool(chosen > empty)


def _left_out_errors(fits: LeastSquaresFits, first: int, second: int, rows: Any = True) -> Floats:
    """Return the squared leave-one-out residuals (2, rows) of two candidates."""
    problem, residuals = fits.problem, fits.loo_residuals(np.array([first, second]))
    errors = residuals**2 * (problem.error_weights / problem.design.sqrt_weights**2)
    # A row that alone determines a coefficient has no leave-one-out error.
    return errors[:, np.isfinite(errors).all(axis=0) & rows]


def _move(selection: Selection, index: int, reason: str, sigma: float | None) -> Selection:
    selection.index, selection.sigma, selection.reason = index, sigma, reason
    return selection
