"""The Dantzig selector."""

from collections.abc import Iterator
from dataclasses import dataclass, fields

import numpy as np

from ..._typing import Floats
from ...candidates import LinearFits
from ...design import LeastSquares
from ...path import LinearPath
from ...rules import Rule
from ...rules.base import whole
from . import dantzig_path
from .knots import Knots
from .lasso import KnotMethod


@dataclass(eq=False, repr=False)
class Dantzig(KnotMethod):
    """The Dantzig selector of Candès and Tao, from its exact path.

    It minimises Σ wⱼ|βⱼ| subject to |xⱼᵀ(y − b − Xβ)|/n ≤ α·wⱼ for every standardised column. The
    lasso at the same α meets these constraints, and is often the solution. The candidates are
    the knots of the path, at most one for each step of 1% in α. At most 1000 columns can be active.

    Parameters
    ----------
    alpha : float or array, optional
        A number fixes the penalty; an array is the grid that the rule chooses from.
    select : str or Rule
        The rule that chooses the penalty.
    refit : bool
        Replace each candidate by least squares on its support (the Gauss-Dantzig selector).

    Examples
    --------
    >>> from sklearn.datasets import load_diabetes
    >>> Dantzig(refit=True).fit(*load_diabetes(return_X_y=True)).support_
    array([1, 2, 3, 6, 8])
    """

    def _check_size(self, problem: LeastSquares, rule: Rule | None) -> None:
        design = problem.design
        if min(self._size_cap(design), design.max_rank) > dantzig_path.MAX_ACTIVE:
            lasso = _Forecast(
                **{item.name: getattr(self, item.name) for item in fields(KnotMethod)}
            )
            stages = lasso._propose(problem, self._levels())
            if rule is None:
                whole(stages)
            else:
                rule.run(stages)

    def _trace(self, problem: LeastSquares, grid: Floats | None, cap: int) -> Iterator[Knots]:
        return dantzig_path.trace_dantzig(problem, self._weights(problem), grid, cap)

    def _record(self, fits: LinearFits) -> LinearPath:
        return LinearPath(fits)


class _Forecast(KnotMethod):
    """A lasso that refuses where the Dantzig selector would.

    The two have supports of about the same size at each α, and the lasso is far quicker.
    """

    def _trace(self, problem: LeastSquares, grid: Floats | None, cap: int) -> Iterator[Knots]:
        for knots in super()._trace(problem, grid, cap):
            yield knots
            if np.count_nonzero(knots.coefs[-1]) > dantzig_path.MAX_ACTIVE:
                raise ValueError(
                    f"The Dantzig selector is limited to {dantzig_path.MAX_ACTIVE} active columns, "
                    f"which the lasso passes by alpha={knots.alphas[-1]:.4g}. Set max_features or "
                    "a larger alpha, or use Lasso."
                )
