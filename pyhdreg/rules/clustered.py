"""What ``"auto"`` means when rows come in clusters."""

from dataclasses import replace
from typing import Any

from ..candidates import LeastSquaresFits, Spaces
from ..candidates.significance import is_better
from .base import Selection
from .cross_validation import CrossValidation
from .linselect import LinSelect


class _OneRowPerCluster(LinSelect):
    """LinSelect, as if the rows of a cluster were copies: the least that they can be worth."""

    def _spaces(self, fits: LeastSquaresFits) -> Spaces:
        spaces = super()._spaces(fits)
        n = max(spaces.n * fits.problem.data.n_units // fits.problem.design.n, 6)
        return replace(spaces, n=n, max_dim=min(spaces.max_dim, n - 5))


class ClusterFolds(CrossValidation):
    """Ten folds of clusters. Of selected models, LinSelect's stands unless they clearly beat it."""

    def choose(self, fits: Any) -> Selection:
        selection = super().choose(fits)
        selection.reason, errors = "cross-validation over clusters", selection.split_errors
        has_room = fits.problem.design.n >= fits.problem.design.n_free + 7
        if errors is not None and fits.search and LinSelect.applies_to(fits) and has_room:
            start = _OneRowPerCluster(whole_path=True).choose(fits).index
            if not is_better(errors[:, start], errors[:, selection.index], 1.0):
                selection.index, selection.error = start, float(selection.scores[start])
                selection.reason = "LinSelect, checked by cross-validation over clusters"
        return selection
