"""The best prediction that the library can make with one linear model."""

import math
from collections.abc import Iterator
from dataclasses import KW_ONLY, dataclass
from typing import Any, Self

from ...candidates import Levels
from ...design import Data, LeastSquares
from ...rules import Selection
from ...summary import Summary
from ..intervals import Spread, WithIntervals
from ..model_file.fields import Fields, Numbers, Value
from .blend import Blend, expected_error
from .panel import MAX_WORK, MEMBERS, Panel


@dataclass(eq=False, repr=False)
class AutoRegressor(WithIntervals):
    """One linear model for any truth from sparse to dense, which knows its own error.

    It averages ridge and two empirical-Bayes fits, which learn the distribution of the
    coefficients, with the weights that minimise the error on rows left out. Where `LeaderPursuit`
    finds a sparse model that is clearly right, that is returned alone. If n·p·min(n, p) exceeds
    2·10¹¹, the members are `LeaderPursuit` and `Lasso`.

    Parameters
    ----------
    cv : splitter, int or list of (train, test), optional
        The splits on which errors are measured, such as ``TimeSeriesSplit()`` for rows in time
        order. By default each row is left out in turn, with no refit; clusters get 5 folds.
    unpenalized, fit_intercept, standardize, random_state
        The options that the linear methods share.

    Attributes
    ----------
    error_ : float
        The mean squared error to expect on new rows.
    weights_ : dict
        The weight of each member, by name.
    model_ : str
        ``"blend"``, or the name of the member that was returned alone.
    coef_, intercept_, support_, sigma_, path_, selection_
        The results that the linear methods share. The candidates are the members and their mean.

    Notes
    -----
    - ``"Ridge"`` takes the coefficients to be normal; ``"dense prior"`` a mixture of zero and seven
      centred normals, whose shares are learnt; and ``"sparse prior"`` zero, or normal about ±c,
      with the share, c and the variance learnt. The priors are fitted by expectation propagation on
      ridge's principal components.
    - The weights are 0 or more, have a sum of 1, and are pulled towards equal ones. `LeaderPursuit`
      joins if the sparse prior reaches the same fit, or if it clearly beats the others, less what a
      search gains on noise. It stands alone if the average gains no more on it than chance would.
    - If ridge's largest leave-one-out residual is too large for normal noise, and a sparse fit does
      not leave normal errors, the rows beyond two standard deviations are weighed down. The
      intercept and the unpenalised columns keep the caller's weights.
    - A column's penalty grows with its kurtosis, unless ``standardize=False``.

    Examples
    --------
    >>> from pyhdreg.datasets import make_grouping_study
    >>> study = make_grouping_study(n_signals=5)
    >>> fit = AutoRegressor().fit(study.X, study.y)
    >>> fit.model_, fit.support_
    ('LeaderPursuit', array([0, 1, 2, 3, 4]))
    """

    _: KW_ONLY
    cv: Any = None

    _saved = Fields(error=Numbers("error_", finite=False), weights=Value("weights_", dict))

    def _fit(self, data: Data) -> Self:
        problem = self._problem(data)
        panel = Panel(self, problem)
        fits, residuals = panel.blend()
        index = int(fits.weights.argmax()) if fits.weights.max() == 1 else len(fits) - 1
        self.error_ = expected_error(problem, residuals)
        self._spread = Spread.of(problem, panel.cloud(), residuals, fits.df[index])
        self._is_reduced = "Ridge" not in panel.members
        selection = Selection(fits.errors, index, reason="error on rows left out", are_errors=True)
        return self._finish(fits, selection)

    def _propose(self, problem: LeastSquares, levels: Levels | None) -> Iterator[Blend]:
        yield Panel(self, problem).blend()[0]

    def _adopt(self, fits: Blend, index: int) -> None:
        super()._adopt(fits, index)
        found = dict(zip(fits.levels["model"].tolist(), fits.weights.tolist(), strict=False))
        self.weights_ = {name: found.get(name, 0.0) for name in MEMBERS}

    def _summary(self) -> Summary:
        summary = super()._summary()
        summary.facts["RMSE on new rows (units of y)"] = math.sqrt(self.error_)
        if self._is_reduced:
            summary.facts["left out"] = f"ridge and the priors, as n·p·min(n, p) > {MAX_WORK:.0e}"
        table = self.selection_.set_index("model").rename_axis(None)
        summary.tables["Weights"] = table[["weight", "n_features"]]
        return summary
