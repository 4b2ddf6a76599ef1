"""The default rule, and the one table of what it means for each kind of candidates."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from itertools import chain
from numbers import Real
from typing import Any

from sklearn.utils import check_scalar

from ..candidates import Candidates
from . import signals
from .base import Rule, Selection
from .checked import CheckedLinSelect
from .clustered import ClusterFolds
from .cross_validation import CrossValidation
from .likelihood import LeaveOneOutOrFolds
from .linselect import LinSelect
from .smoothing import GuardedLeaveOneOut


def _for_ranks(fits: Candidates, threshold: float) -> Rule:
    """Where least squares interpolates, high ranks leave LinSelect no residuals to judge them by.

    With p near n and no ridge, they have a peak of variance that smaller folds would miss.
    """
    design = fits.problem.design
    has_room = "spaces" in fits.offers() and design.live.size < 1.5 * design.n
    return LinSelect() if has_room else CrossValidation(5)


#: The rule for each `Candidates.kind`, given the candidates and `Auto.threshold`.
POLICIES: dict[str, Callable[[Any, float], Rule]] = {
    "models": lambda fits, threshold: CheckedLinSelect(threshold),
    "searched": lambda fits, threshold: CheckedLinSelect(threshold),
    "ranks": _for_ranks,
    "signal models": lambda fits, threshold: signals.AdaptedLinSelect(),
    "denoised": lambda fits, threshold: signals.for_denoised(fits),
    "smoothers": lambda fits, threshold: GuardedLeaveOneOut(),
    "likelihood": lambda fits, threshold: LeaveOneOutOrFolds(),
}


@dataclass(eq=False, repr=False)
class Auto(Rule):
    """The default rule. For methods that select columns, it is LinSelect with a second opinion.

    The alternative is the candidate of least estimated error: by GCV, charged for its own noise,
    or by cross-validation for fits that jump when a row changes. If it is sparser, it is taken. If
    it is larger, it must also predict rows left out better, by one paired standard error. With
    `clusters`, the alternative always comes from cross-validation over them.

    Parameters
    ----------
    threshold : float
        By how many paired standard errors the alternative must beat the empty model.

    Notes
    -----
    - GCV's candidate is its first clear minimum along the path. If least squares on all columns
      fits far better than that, it is the lowest of the whole path, with no charge.
    - Cross-validation is asked only if least squares on all columns fits far better, or LinSelect
      explains less than half of the variance: 95%, if a path has e^(n/2) models of its size.
    - No row decides: each row's gain is taken relative to its own errors. 5-fold cross-validation
      may choose a sparser fit in two cases. Three rows each hold most of the variance of a
      selected column, or of a direction in a selected group, as in the tails of spline bases; a fit
      that jumps must then have 1.5 times the least error. Or one holds a fifth of that of y, and
      the fit predicts the others worse than the mean does.
    - If heavy rows are no less noisy than others, as with copies, LinSelect's penalty grows by the
      design effect of the weights.
    - With `clusters`, it starts from LinSelect's choice with one row per cluster.
    - ``sigma_`` is LinSelect's, or √(RSS/(n − df)) if that is less. After cross-validation of a
      search or of clusters, its square is the geometric mean of the errors in and out of sample.
    - For `Ridge`, `PCR` and the smoothers it is leave-one-out error with two guards. The largest
      squared error counts only as the second largest, unless an outlier in y makes it large for
      every candidate. And the error is multiplied by exp(2·√(2·df)/n), two standard deviations of
      what df degrees of freedom gain on noise. For the first two the factor is exp(√(2·df)/n +
      2/d), as an error that rests on few residual directions d is often low by chance.
    - `KernelRidge` and the spline also weigh in the marginal likelihood. A fit that overshoots
      between or beyond the rows has that distance added to its error.

    Examples
    --------
    >>> import pyhdreg as hd
    >>> study = hd.datasets.make_grouping_study(n_signals=40)
    >>> hd.Lasso().fit(study.X, study.y).summary().facts["chosen by"]
    'generalised cross-validation'
    """

    threshold: float = 3.0

    name = "auto"
    stops_early = True

    @classmethod
    def applies_to(cls, fits: Candidates) -> bool:
        return cls()._policy(fits).applies_to(fits)

    def choose(self, fits: Candidates) -> Selection:
        return self._policy(fits).choose(fits)

    def run(self, stages: Iterable[Candidates]) -> tuple[Any, Selection]:
        stages = iter(stages)
        first = next(stages)
        self.check_applies(first)
        return self._policy(first).run(chain([first], stages))

    def _policy(self, fits: Candidates) -> Rule:
        if fits.problem.data.features.clusters is not None and fits.kind != "likelihood":
            return ClusterFolds()
        return POLICIES[fits.kind](fits, check_scalar(self.threshold, "threshold", Real, min_val=0))
