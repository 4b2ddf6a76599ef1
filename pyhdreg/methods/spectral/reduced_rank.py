"""Reduced-rank regression."""

from collections.abc import Iterator
from dataclasses import KW_ONLY, dataclass
from functools import cached_property
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils import check_scalar

from ..._typing import Floats
from ...candidates import Candidates, Levels
from ...design import LeastSquares, Problem
from ...design.threads import interruptible
from ...path import LinearFit, LinearPath, Path
from ...rules import Auto, Rule
from ..arguments import read_counts
from ..model_file.fields import Fields, Numbers, Value
from ..multi_response import MultiResponse
from .components import principal_components
from .noise import ridge_posterior
from .rank_fits import RankFits

# A ridge that keeps more than this share of the degrees of freedom gains less than its folds cost.
_SLIGHT = 0.75


class RankPath(LinearPath):
    """A path that multiplies out the coefficients of a rank only when they are asked for."""

    _piecewise_linear = False

    def __init__(self, fits: RankFits) -> None:
        Path.__init__(self, fits)
        self._layers = layers = fits.layers
        self._columns = layers.columns
        self._spreads = np.sqrt(fits.problem.data.features.moments[1][self._columns] / fits.n)
        self.intercepts = layers.add_up(layers.intercept, layers.offsets, fits.ranks)

    def __getitem__(self, index: int) -> LinearFit:
        coef = self._layers.coef(self.levels["rank"][index])
        return LinearFit(self._spread(coef), self.intercepts[index])

    @cached_property
    def coefs(self) -> Floats:
        return self._spread(self._values)

    @cached_property
    def _values(self) -> Floats:
        return np.array([self._layers.coef(rank) for rank in self.levels["rank"]])

    def _revive(self, method: Any, problem: Problem) -> Candidates:
        return Path._revive(self, method, problem)


@dataclass(eq=False, repr=False)
class ReducedRank(MultiResponse):
    """Several responses that depend on X through a few common factors.

    It minimises ‖Y − b − XB‖²/(2n) + (l2/2)·‖B‖² on standardised columns, over the matrices B of
    rank r or less. With T responses, a design of rank q and no ridge, those have r·(q + T − r)
    degrees of freedom. Where the columns do not determine B, it is the one of least norm. The
    responses are not rescaled: they should have about the same noise level.

    Parameters
    ----------
    rank : int or array of int, optional
        A number fixes the rank; an array is the grid that the rule chooses from. Unpenalised
        columns do not count towards it.
    l2 : float, optional
        The ridge penalty. If "auto" chooses the rank, empirical Bayes estimates it, given evidence
        of signal. It is used where least squares would fit much noise: if q exceeds n/2, or the
        ridge would take a quarter off q. Otherwise it is 0.
    select : str or Rule
        The rule that chooses the rank. "auto" is LinSelect; or 5-fold cross-validation, with a
        ridge, clusters, or p ≥ 1.5·n.

    Attributes
    ----------
    rank_ : int
        The chosen rank.
    l2_ : float
        The ridge penalty that was used.
    loadings_ : ndarray (rank, responses)
        The weight of each factor in each response. The rows are orthonormal.

    Notes
    -----
    With m = min(q, T), LinSelect gives rank r, of dimension D, the weight D/10 + r·(m − r)/6 +
    0.48·(r + 1). These shares were set by simulation, and no theorem covers them. Without a ridge
    and with p ≥ n, the full rank interpolates.

    Examples
    --------
    >>> rng = np.random.default_rng(0)
    >>> X = rng.standard_normal((80, 20))
    >>> B = rng.standard_normal((20, 2)) @ rng.standard_normal((2, 10))
    >>> fit = ReducedRank().fit(X, X @ B + rng.standard_normal((80, 10)))
    >>> fit.rank_, fit.coef_.shape, round(fit.sigma_, 1)
    (2, (10, 20), 1.0)
    """

    rank: ArrayLike | None = None
    _: KW_ONLY
    l2: float | None = None
    select: str | Rule = "auto"

    _saved = Fields(l2=Numbers("l2_", finite=False), loadings=Value("loadings_", np.ndarray))

    def _levels(self) -> Levels | None:
        return read_counts(self.rank, "rank")

    def _propose(self, problem: LeastSquares, levels: Levels | None) -> Iterator[RankFits]:
        components = principal_components(problem.design)
        coordinates, l2 = np.atleast_2d(components.coordinates(problem)), self._l2(problem)
        gains = components.variances / (components.variances + l2)
        # Mukherjee and Zhu (2011): project the ridge fit on these directions of the responses.
        scaled = coordinates * np.sqrt(gains)
        left, values, right = interruptible(np.linalg.svd, scaled, full_matrices=False)
        ranks = np.arange(values.size + 1) if levels is None else levels["rank"]
        ranks = np.unique(np.minimum(ranks, values.size))
        kept = min(ranks[-1], np.count_nonzero(values**2 > problem.rss_floor))
        yield RankFits(
            method=self,
            problem=problem,
            levels={"rank": ranks},
            factors=components.coefs(values[:kept, None] * right[:kept] * np.sqrt(gains)),
            loadings=left.T[:kept].reshape(kept, *problem.y.shape[:-1]),
            squares=values**2 * (right**2 @ (2 - gains)),
            design_rank=float(gains.sum()),
            l2=l2,
        )

    def _l2(self, problem: LeastSquares) -> float:
        if self.l2 is not None:
            return float(check_scalar(self.l2, "l2", Real, min_val=0, max_val=1e300))
        if self.rank is not None or not isinstance(self._rule(), Auto) or not problem.tss:
            return 0.0
        return _estimate_l2(problem)

    def _record(self, fits: Any) -> RankPath:
        return RankPath(fits)

    def _adopt(self, fits: RankFits, index: int) -> None:
        super()._adopt(fits, index)
        self.l2_ = fits.l2
        self.loadings_ = fits.loadings[: fits.ranks[index]].copy()


def _estimate_l2(problem: LeastSquares) -> float:
    """Return the ridge penalty of empirical Bayes, or 0 where least squares will do."""
    components = principal_components(problem.design)
    if not (variances := components.variances).size:
        return 0.0
    # With no evidence of signal, factors of mere noise would be shrunk until they cost nothing.
    alpha, sigma, log_bayes_factor = ridge_posterior(problem)
    if log_bayes_factor <= 1:
        return 0.0
    # That α spreads the signal over all m factors. If r of them hold it, α·r/m suits those, but
    # lets the others fit noise, so the geometric mean is taken. r is a participation ratio.
    gains = variances / (variances + alpha)
    scaled = np.atleast_2d(components.coordinates(problem)) * np.sqrt(gains)
    values = interruptible(np.linalg.svd, scaled, compute_uv=False)
    signal = np.maximum((values / sigma) ** 2 - max(gains.sum(), gains[0] * len(scaled)), 1e-9)
    alpha *= float(signal.sum() / np.sqrt(signal @ signal * values.size))
    is_wide = 2 * variances.size > problem.design.n
    return alpha if is_wide or np.mean(variances / (variances + alpha)) < _SLIGHT else 0.0
