"""Partial least squares."""

import math
from collections.abc import Iterator
from dataclasses import KW_ONLY, dataclass, field
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from ..._typing import Floats
from ...candidates import Levels, LinearFits, Spaces
from ...design import Data, LeastSquares
from ...rules import Rule, Selection
from ..arguments import read_counts
from ..intervals import Cloud, WithIntervals, spread_of
from .calibration import Calibration
from .components import principal_components
from .krylov import Steps, add_components
from .latent import LatentModel
from .left_out import Directions, latent_model
from .noise import noise_level, sparse_noise_level
from .principal_fits import PrincipalFits

#: So many components are tried first; twice as many whenever the best is in the last fifth.
FIRST_COMPONENTS = 50
# Up to this many rows, or else columns, the principal components cost less than the folds.
_MAX_DECOMPOSED = 2000


@dataclass(kw_only=True, eq=False)
class KrylovFits(LinearFits):
    """Projections on spaces that were built from y, so that their dimension is not their df."""

    #: Too large for a `Path` to keep, so candidates that one has revived have none.
    steps: Steps | None = field(init=False, default=None)

    def offers(self) -> set[str]:
        return {"spaces", "intervals"}

    @cached_property
    def df(self) -> Floats:
        return self.levels["n_components"] + float(self.problem.design.n_free)

    @cached_property
    def spaces(self) -> Spaces:
        """Those of the principal components, which do not depend on y."""
        problem = self.problem
        fitted = problem.design.multiply(self.columns, self.coefs)
        blocks = principal_components(problem.design).row_blocks()
        shrunk = np.sum([fitted[:, rows] @ block.T for rows, block in blocks], axis=0)
        chain = PrincipalFits(
            method=self.method, problem=problem, levels=self.levels, gains=np.ones(shrunk.shape)
        )
        chain.shrunk = shrunk
        return chain.spaces

    def sigma(self, index: int, error: float | None = None) -> float:
        design = self.problem.design
        if len(self) == 1:
            return super().sigma(index)
        if design.max_rank <= _MAX_DECOMPOSED:
            return noise_level(self, index, error)
        # Residuals understate the noise many times over when p > n.
        if design.n > 2 * design.live.size or error is None:
            return super().sigma(index)
        return min(math.sqrt(error), sparse_noise_level(self.problem))


@dataclass(eq=False, repr=False)
class PLS(Calibration, WithIntervals):
    """Partial least squares, tuned by cross-validation.

    With k components it projects y on the span of Hy, H²y, ..., Hᵏy, where H = XXᵀ on
    standardised columns.

    Parameters
    ----------
    n_components : int or array of int, optional
        A number fixes how many are used, unless fewer already give least squares; an array is the
        grid that the rule chooses from. By default they are added until the fit stops changing
        or the best number is well behind.
    select : str or Rule
        The rule that chooses the number: one that refits, or ``"linselect"``.
    unpenalized, fit_intercept, standardize, random_state
        The options that the linear methods share.

    Attributes
    ----------
    n_components_ : int
        The chosen number.
    x_weights_, x_loadings_, x_rotations_, y_loadings_, vip_, explained_variance_, rmsecv_
        The results that `PLS` and `PCR` share.
    coef_, intercept_, support_, sigma_, path_, selection_
        The results that the linear methods share.

    Notes
    -----
    The components are built from y, so k is not the degrees of freedom, and rules that need those
    are refused. ``sigma_`` is as for `Ridge`. But if both n and p exceed 2,000, it comes from the
    residuals of tall data, and on wide data the dense estimate is the held-out error.

    Examples
    --------
    >>> rng = np.random.default_rng(0)
    >>> factors = rng.standard_normal((60, 2))
    >>> X = factors @ rng.standard_normal((2, 200)) + rng.standard_normal((60, 200))
    >>> y = factors @ [1, -1] + rng.standard_normal(60)
    >>> PLS().fit(X, y).n_components_
    1
    """

    n_components: ArrayLike | None = None
    _: KW_ONLY
    select: str | Rule = "cv"

    def _levels(self) -> Levels | None:
        return read_counts(self.n_components, "n_components")

    def _fit(self, data: Data) -> Self:
        if self.n_components is not None:
            return super()._fit(data)
        problem, most = self._problem(data), FIRST_COMPONENTS
        while True:
            fits, selection = self._rule().run(self._propose(problem, None, most))
            if len(fits) <= most or selection.index < 0.8 * most:
                return self._finish(fits, selection)
            most *= 2

    def _propose(
        self, problem: LeastSquares, levels: Levels | None, most: int = FIRST_COMPONENTS
    ) -> Iterator[KrylovFits]:
        if levels is None:
            steps = add_components(problem, most, until_steady=True)
            counts = np.arange(steps.lengths.size + 1)
        else:
            steps = add_components(problem, levels["n_components"][-1], until_steady=False)
            counts = np.unique(np.minimum(levels["n_components"], steps.lengths.size))
        fits = KrylovFits(
            method=self,
            problem=problem,
            levels={"n_components": counts},
            columns=problem.design.live,
            coefs=steps.coefs(counts),
        )
        fits.steps = steps
        yield fits

    def _finish(self, fits: Any, selection: Selection) -> Self:
        # The first fits span the first components.
        coefs = fits.coefs[fits.coefs.any(axis=1)]
        self._spread = spread_of(fits, selection, lambda: Cloud(fits.problem.design, coefs))
        return super()._finish(fits, selection)

    def _latent_model(self, fits: KrylovFits, count: int) -> LatentModel:
        design = fits.problem.design
        steps = fits.steps or add_components(fits.problem, count, until_steady=False)
        unit, mixtures = design.unit[design.live], steps.mixtures[:count, :count]
        scores, weights = steps.scores[:count], steps.directions[:count] * unit
        # The convention is that weights have unit norm, and scores do not.
        norms = 1 / (mixtures.diagonal() * np.sqrt(np.einsum("ij,ij->i", weights, weights)))
        rotations = loadings = mixtures * norms[:, None] @ weights
        if count:
            loadings = design.correlate(scores / norms[:, None]).take(design.live, 1) / unit
        directions = Directions(rotations, loadings, norms**2, scores * norms[:, None])
        return latent_model(design, directions, self.standardize)
