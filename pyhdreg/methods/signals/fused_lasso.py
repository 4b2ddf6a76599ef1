"""The fused lasso."""

from collections.abc import Iterator
from dataclasses import KW_ONLY, dataclass
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import ArrayLike

from ..._solvers.signals.fusion import fuse
from ..._typing import Floats
from ...candidates import Candidates, Levels
from ...design import Data, Features, LeastSquares
from ...path import LinearPath, Path
from ...rules import Auto, Rule, Selection
from ...summary import Summary
from ..arguments import read_choice
from ..base import Method
from ..lasso.lasso import KnotMethod
from ..linear import LinearMethod
from ..model_file.fields import Fields, Positions
from ..spectral.components import ENOUGH_LEFT
from ..spectral.noise import sparse_noise_level
from .fused_fits import DenoisedFits, JumpFits, JumpProblem
from .noise import Noise
from .signal import Signal

# A signal's candidates are all of its first knots, then knots whose numbers of jumps grow by 1%.
_EVERY_KNOT = 300


class _LassoOnJumps(KnotMethod):
    _fits_type = JumpFits


@dataclass(eq=False, repr=False)
class FusedLasso(LinearMethod):
    """A penalty on the differences between neighbours, for a design or for a signal.

    For a design with ordered columns, it minimises ‖y − b − Xβ‖²/(2n) + α·Σ|βⱼ₊₁ − βⱼ| on
    standardised columns. Constant and unpenalised columns are left out of the order.

    For a signal, X is a single column of positions, which may be unsorted or tied. It minimises
    ‖y − f‖²/(2n) + α·Σ|fᵢ₊₁ − fᵢ| over the values of f at the distinct positions.

    Parameters
    ----------
    alpha : float or array, optional
        A number fixes the penalty; an array is the grid that the rule chooses from.
    kind : {"auto", "design", "signal"}
        By default a single column is a signal, and several are a design.
    select : str or Rule
        The rule that chooses the penalty. For a signal, "auto" is AICc, or LinSelect with `refit`;
        Mallows' Cp if it is steeper than its noise; and cross-validation if the noise is uneven
        and no steps dwarf it.
    refit : bool
        Replace each candidate by least squares with the same change points.

    Attributes
    ----------
    alpha_ : float
        The chosen penalty.
    change_points_ : ndarray
        The first column, or the first position, of every segment but the first.
    heights_ : ndarray
        For a signal, the value of each segment. A signal has no `coef_`.

    Notes
    -----
    A design is solved as a lasso on its cumulated columns, which are held as a dense matrix.

    Examples
    --------
    >>> rng = np.random.default_rng(0)
    >>> X = rng.standard_normal((50, 100))
    >>> y = X @ np.repeat([0, 2, 0, -1], 25) + rng.standard_normal(50)
    >>> FusedLasso(standardize=False).fit(X, y).coef_[[35, 45, 85, 95]].round(1)
    array([ 1.9,  1.9, -0.9, -1.1])
    """

    alpha: ArrayLike | None = None
    _: KW_ONLY
    kind: Literal["auto", "design", "signal"] = "auto"
    select: str | Rule = "auto"
    refit: bool = False

    _saved = Fields(change_points=Positions("change_points_"))

    @property
    def _all_levels(self) -> bool:
        return True  # fusing a lone dummy with its neighbours would depend on its sign

    def _problem(self, data: Data) -> LeastSquares:
        kind = read_choice(self.kind, ["auto", "design", "signal"], "kind")
        if kind == "design" or (kind == "auto" and data.features.storage.shape[1] > 1):
            return JumpProblem(super()._problem(data))
        if self.unpenalized is not None or not self.fit_intercept:
            raise ValueError(
                "unpenalized or fit_intercept=False does not apply to a signal, which has its own "
                "mean and no other columns. To regress on a single column, pass kind='design'."
            )
        return super()._problem(data)

    def _propose(self, problem: LeastSquares, levels: Levels | None) -> Iterator[Candidates]:
        if not isinstance(problem, JumpProblem):
            yield self._denoise(problem, levels)
            return
        for jumps in _LassoOnJumps(refit=self.refit)._propose(problem, levels):
            jumps.method = self
            yield jumps

    def _denoise(self, problem: LeastSquares, levels: Levels | None) -> DenoisedFits:
        n, signal = problem.design.n, Signal.of(problem, type(self).__name__)
        jumps = fuse(signal.values, signal.weights)
        is_default = isinstance(self._rule(), Auto) and not self.refit
        noise = Noise(problem, signal) if is_default else None
        if levels is None:
            alphas: Floats = _thin(np.append(jumps.mus, 0.0)) / n
            if noise is not None and noise.needs_folds:
                alphas = _spaced(alphas)
        else:
            alphas = levels["alpha"]
        # Jumps that open together have penalties that differ by rounding.
        changes = np.searchsorted(-jumps.mus, -n * alphas * (1 + 1e-12))
        unexplained = np.append(np.cumsum(jumps.gains[::-1])[::-1], 0.0)
        return DenoisedFits(
            method=self,
            problem=problem,
            levels={"alpha": alphas},
            signal=signal,
            noise=noise,
            changes=changes,
            least_rss=unexplained[changes] + signal.within,
            jumps=jumps,
            pulls=np.zeros(alphas.size) if self.refit else n * alphas,
        )

    def _finish(self, fits: Any, selection: Selection) -> Self:
        if isinstance(fits, DenoisedFits):  # which have no coefficients
            return Method._finish(self, fits, selection)
        design = fits.problem.original.design
        is_wide = design.n - design.n_free - design.max_rank < ENOUGH_LEFT
        if is_wide and len(fits) > 1 and design.features.clusters is None:
            # A few isolated columns take two jumps each, and what is missed would count as noise.
            own = selection.sigma or fits.sigma(selection.index, selection.error)
            selection.sigma = min(own, sparse_noise_level(fits.problem.original))
        return super()._finish(fits, selection)

    def _record(self, fits: Any) -> Any:
        if isinstance(fits, DenoisedFits):
            return Path(fits)
        return LinearPath(fits, piecewise_linear=self.alpha is None and not self.refit, dense=True)

    def _adopt(self, fits: DenoisedFits | JumpFits, index: int) -> None:
        if isinstance(fits, DenoisedFits):
            self._steps = steps = fits.function(index)
            self.change_points_: np.ndarray = steps.first[1:]
            self.heights_ = steps.height
        else:
            super()._adopt(fits, index)
            self.change_points_ = fits.change_points(index)

    def _predict(self, features: Features) -> Floats:
        return self._steps(features) if hasattr(self, "heights_") else super()._predict(features)

    def _summary(self) -> Summary:
        if hasattr(self, "heights_"):
            summary = Method._summary(self)
            summary.coefficients = self._steps.to_frame()
        else:
            summary = super()._summary()
        summary.facts["n_changes"] = self.change_points_.size
        return summary


def _thin(knots: Floats) -> Floats:
    """Keep the first of some decreasing knots, and ever fewer of the rest."""
    knots = knots[np.append(True, knots[1:] * (1 + 1e-12) < knots[:-1])]
    if knots.size <= _EVERY_KNOT:
        return knots
    count = int(100 * np.log(knots.size / _EVERY_KNOT)) + 2
    later = np.geomspace(_EVERY_KNOT, knots.size - 1, count).round().astype(np.intp)
    return knots[np.union1d(np.arange(_EVERY_KNOT), later)]


def _spaced(knots: Floats) -> Floats:
    """Return four penalties an octave, enough for refits, over knots that end at 0."""
    if knots.size < 3:
        return knots
    count = min(int(4 * np.log2(knots[0] / knots[-2])) + 2, 100)
    return np.append(np.geomspace(knots[0], knots[-2], count), 0.0)
