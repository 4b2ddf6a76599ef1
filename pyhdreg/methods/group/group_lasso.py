"""The group lasso, and its concave relatives MCP and SCAD."""

from collections.abc import Iterator
from dataclasses import KW_ONLY, dataclass
from numbers import Real
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike

from ...candidates import Levels
from ...design import LeastSquares
from ...grouping import Groups, resolve_groups
from ...grouping.strategies import fixed_groups
from ...rules import Rule
from ...rules.base import Selection
from ..arguments import read_choice
from ..linear import SparseMethod
from .bi_level import BI_LEVEL, trace_bi_level
from .fits import GroupFits
from .options import GroupOptions, bend
from .trace import TOLERANCE, trace_groups


@dataclass(kw_only=True, eq=False, repr=False)
class GroupPenalized(GroupOptions, SparseMethod):
    """A sparse method with a penalty on the norm of each group, and a ridge term.

    Parameters
    ----------
    alpha : float or array, optional
        A number fixes the penalty; an array is the grid that the rule chooses from.
    select : str or Rule
        The rule that chooses the penalty.
    refit : bool
        Replace each candidate by least squares on its support.
    tol : float
        The largest violation of a group's optimality condition, as a share of its threshold. For a
        convex penalty the duality gap is at most twice this share of the objective. Concave
        penalties are solved to a hundredth of it, and those that select within groups until a step
        is shorter than that. Under the convex penalty, a Newton step refines the fit that is kept.

    Attributes
    ----------
    alpha_ : float
        The chosen penalty.
    """

    select: str | Rule = "auto"
    refit: bool = False
    tol: float = TOLERANCE

    def _groups(self, problem: LeastSquares) -> Groups:
        """Return the groups; by default each of the caller's columns is one."""
        return fixed_groups(None, problem.data.features.schema)

    def _shape(self) -> tuple[float, float]:
        """Return the penalty's knee and concavity: see `GroupPenalty`."""
        return 0.0, 0.0

    def _propose(self, problem: LeastSquares, levels: Levels | None) -> Iterator[GroupFits]:
        groups = self._groups(problem)
        penalty = self._penalty(problem.design, groups, *self._shape())
        is_grouped = not groups.from_response and penalty.bases.sizes.max() > 1
        n_groups = int(np.isfinite(penalty.weights).sum()) if is_grouped else None
        for fits in trace_groups(self, problem, penalty, levels, n_groups, self._tolerance()):
            fits.partition = groups
            yield fits.refitted() if self.refit else fits

    def _finish(self, fits: Any, selection: Selection) -> Self:
        if isinstance(fits, GroupFits):
            fits.refine(selection.index)
        return super()._finish(fits, selection)


@dataclass(eq=False, repr=False)
class GroupLasso(GroupPenalized):
    """The group lasso and its relatives, tuned without the noise level.

    With t_g = ‖X_g β_g‖/√n the size of a centred group's contribution to the fit, it minimises

        ‖y − b − Xβ‖²/(2n) + Σ ρ(t_g; α·w_g·√rank_g) + (l2/2)·Σ t_g²,

    as R's grpreg does. The slope of ρ(t; ℓ) is ℓ for the lasso, (ℓ − t/γ)₊ for MCP, and
    min(ℓ, (γℓ − t)₊/(γ − 1)) for SCAD. The fit does not depend on how a group is coded.

    Parameters
    ----------
    groups : array (p,), mapping, Grouping or str, optional
        One label per column; a mapping from label to columns, which may overlap; or a strategy
        such as ``"BGa"``. By default each column of X is a group.
    penalty : {"lasso", "mcp", "scad", "gel", "cmcp"}
        The function ρ; or grpreg's group exponential lasso or composite MCP, which also select
        columns within groups. As in grpreg, the composite MCP depends on the units of y.
    l1_share : float
        A share a above 0 gives the sparse group lasso, whose penalty on the standardised columns
        is α·Σ w_g·((1 − a)·√size_g·‖β_g‖ + a·‖β_g‖₁).
    gamma : float, optional
        γ: above 1 for MCP (3 by default), above 2 for SCAD (4 by default). The composite MCP has
        MCP's, and for "gel" it is 1/τ (3 by default).
    penalty_weights : array (groups,) or mapping by label, optional
        The w_g, in the sorted order of the labels or in the order of a mapping of `groups`.
        0 leaves a group unpenalised, and infinity keeps it out.
    standardize : bool
        If False, w_g is divided by the root mean variance of the group's columns, and `l2` by
        their mean variance. For single columns the lasso then acts on the caller's β.

    Attributes
    ----------
    selected_groups_ : list
        The labels of the groups in the fit, unpenalised ones included.

    Notes
    -----
    - The default penalties are grpreg's: 100 from the largest useful one down to 10⁻⁴ of it if n >
      p, and to 0.05 of it otherwise. The grid goes on until the fit nears interpolation, GCV rises
      past n/2 degrees of freedom, or the thresholds are a hundredth of the noise. The default rule
      stops it once the choice is settled.
    - No group violates its KKT condition by more than `tol` of its threshold, or a hundredth of
      that for MCP and SCAD. For the convex penalty this bounds the duality gap by 2·`tol` of the
      objective. Between near copies of a column, where rounding hides the curvature, 10⁻⁶·‖y‖ is
      accepted. A fit that does not converge warns.
    - Degrees of freedom and leave-one-out errors come from the Jacobian of the fit in y, which
      misses the jumps of MCP and SCAD. Its cost is cubic in the active columns. Past 160 of them,
      its trace is computed at every 8th to 32nd penalty and interpolated; the default rule uses
      about ten penalties, which gives the others to a few percent. Past 2000, it is estimated as if
      the groups were independent, with one leverage for all rows.
    - Sparse data stays sparse once many groups are active. That route is compiled on its first use.

    Examples
    --------
    >>> rng = np.random.default_rng(0)
    >>> X = rng.standard_normal((100, 12))
    >>> y = X[:, 3:6] @ [2.0, -1.0, 1.0] + rng.standard_normal(100)
    >>> GroupLasso(np.repeat(["a", "b", "c", "d"], 3), penalty="mcp").fit(X, y).selected_groups_
    ['b']
    """

    groups: Any = None
    penalty: str = "lasso"
    _: KW_ONLY
    alpha: ArrayLike | None = None
    gamma: float | None = None
    l1_share: float = 0.0

    def _groups(self, problem: LeastSquares) -> Groups:
        return resolve_groups(self.groups, problem, self.random_state)

    def _shape(self) -> tuple[float, float]:
        if read_choice(self.penalty, ("lasso", "mcp", "scad", *BI_LEVEL), "penalty") == "lasso":
            return super()._shape()
        return bend(self.penalty, self.gamma)

    def _propose(self, problem: LeastSquares, levels: Levels | None) -> Iterator[Any]:
        share, concavity = self.l1_share, self._shape()[1]
        if not (isinstance(share, Real) and 0 <= share <= 1):
            raise ValueError(f"l1_share must be a number from 0 to 1, not {share!r}.")
        if share and self.penalty != "lasso":
            raise ValueError(f"l1_share needs penalty='lasso', not {self.penalty!r}.")
        if not (share or self.penalty in BI_LEVEL):
            return super()._propose(problem, levels)
        stages = trace_bi_level(self, problem, self._groups(problem), levels, concavity)
        return (fits.refitted() if self.refit else fits for fits in stages)

    def _adopt(self, fits: GroupFits, index: int) -> None:
        super()._adopt(fits, index)
        assert fits.partition is not None
        self._adopt_groups(fits.partition, fits.selected_groups(index), fits.problem.design)


@dataclass(eq=False, repr=False)
class _Concave(GroupPenalized):
    """A concave penalty on single columns."""

    _name: ClassVar[str]

    alpha: ArrayLike | None = None
    _: KW_ONLY
    gamma: float | None = None

    def _shape(self) -> tuple[float, float]:
        return bend(self._name, self.gamma)


class MCP(_Concave):
    """The minimax concave penalty, which leaves large coefficients unshrunk.

    It is ``GroupLasso(penalty="mcp")`` with one column per group: on standardised columns it
    minimises ‖y − b − Xβ‖²/(2n) + Σ ρ(|βⱼ|; α·wⱼ) + (l2/2)·‖β‖², where ρ(t; ℓ) has the slope
    (ℓ − t/γ)₊. The fit is the local minimum that the path from the empty model leads to.

    Parameters
    ----------
    gamma : float, optional
        γ, above 1; 3 by default. The lasso is the limit of a large γ.

    Examples
    --------
    >>> rng = np.random.default_rng(0)
    >>> X = rng.standard_normal((100, 300))
    >>> y = X[:, :3] @ [3.0, -2.0, 1.0] + 0.1 * rng.standard_normal(100)
    >>> MCP().fit(X, y).coef_[:4].round(1)
    array([ 3., -2.,  1.,  0.])
    """

    _name = "mcp"


class SCAD(_Concave):
    """The smoothly clipped absolute deviation: the lasso near zero, and no shrinkage far from it.

    It is ``GroupLasso(penalty="scad")`` with one column per group: on standardised columns it
    minimises ‖y − b − Xβ‖²/(2n) + Σ ρ(|βⱼ|; α·wⱼ) + (l2/2)·‖β‖², where ρ(t; ℓ) has the slope
    min(ℓ, (γℓ − t)₊/(γ − 1)). The fit is the local minimum that the path from the empty model
    leads to.

    Parameters
    ----------
    gamma : float, optional
        γ, above 2; 4 by default, as in grpreg.

    Examples
    --------
    >>> rng = np.random.default_rng(0)
    >>> X = rng.standard_normal((100, 300))
    >>> y = X[:, :3] @ [3.0, -2.0, 1.0] + 0.1 * rng.standard_normal(100)
    >>> SCAD().fit(X, y).coef_[:4].round(1)
    array([ 3., -2.,  1.,  0.])
    """

    _name = "scad"
