"""Ridge regression."""

from collections.abc import Iterator
from dataclasses import KW_ONLY, dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from ..._typing import Floats
from ...candidates import Candidates, Levels
from ...design import Data, Design, LeastSquares
from ...rules import Rule, Selection
from ..intervals import MAX_AXES, Cloud, WithIntervals, spread_of
from .components import principal_components
from .krylov import solve_ridges
from .one_level import Solution, SolvedFit, solve_ridge
from .principal import PrincipalMethod
from .principal_fits import PrincipalFits

_EXPONENTS = np.linspace(0, 1, 100)


@dataclass(kw_only=True, eq=False)
class RidgeFits(PrincipalFits):
    """Ridge fits, whose folds need no eigenvectors if the design is well conditioned."""

    def _refitted_on(self, training: Data) -> Candidates:
        method, alphas = self.method, self.levels["alpha"]
        assert isinstance(method, Ridge)
        problem = method._problem(training)
        if (coefs := solve_ridges(problem, alphas, self.basis.variances)) is None:
            return super()._refitted_on(training)
        columns = problem.design.live
        return SolvedFit(
            method=method,
            problem=problem,
            levels=self.levels,
            columns=columns,
            coefs=coefs,
            trace=np.nan,
        )


@dataclass(eq=False, repr=False)
class Ridge(PrincipalMethod, WithIntervals):
    """Ridge regression, tuned by leave-one-out error.

    It minimises ‖y − b − Xβ‖²/(2n) + (α/2)·‖β‖² on standardised columns, so α is free of the
    units of X and y. With ``standardize=False``, scikit-learn's `alpha` is n·α.

    Parameters
    ----------
    alpha : float or array, optional
        A number fixes the penalty, and 0 gives least squares of least norm; an array is the grid
        that the rule chooses from. By default 100 values span the eigenvalues of XᵀX/n.
    select : str or Rule
        The rule that chooses the penalty.
    unpenalized, fit_intercept, standardize, random_state
        The options that the linear methods share.

    Attributes
    ----------
    alpha_ : float
        The chosen penalty.
    coef_, intercept_, support_, sigma_, path_, selection_
        The results that the linear methods share.

    Notes
    -----
    The residuals of a dense fit say little of the noise when p is near n or above it. So in
    `Ridge`, `PCR` and `PLS`, ``sigma_`` is:

    - that of least squares on all the columns, if it leaves 20 degrees of freedom;
    - otherwise the lower of two estimates, since the wrong model counts signal as noise. The sparse
      one is LinSelect's, on the supports of forward selection. The dense one comes from the
      residuals if df ≤ n/4; else from the held-out error, if there is one and p > 1.5·n; else it is
      the posterior mean under independent Gaussian coefficients;
    - at a fixed penalty or number of components, √(RSS/(n − df)), which is near 0 for a fit that
      almost interpolates.

    `Ridge` and `PCR` decompose the smaller of XᵀX and XXᵀ, and read X in blocks. They need a dense
    copy only with p > n, ``standardize=False`` and a few columns over 10⁴ times the size of the
    rest. Past a million coefficients their ``path_`` keeps only the parameters, and ``path(X, y)``
    gives them all.

    Examples
    --------
    >>> from sklearn.datasets import load_diabetes
    >>> X, y = load_diabetes(return_X_y=True)
    >>> fit = Ridge().fit(X, y)
    >>> round(fit.alpha_, 3), round(fit.sigma_, 1)
    (0.082, 54.2)
    """

    alpha: ArrayLike | None = None
    _: KW_ONLY
    select: str | Rule = "auto"

    def _solve(self, problem: LeastSquares, level: Any) -> Solution:
        return solve_ridge(problem, level)

    def _propose(self, problem: LeastSquares, levels: Levels | None) -> Iterator[PrincipalFits]:
        variances = principal_components(problem.design).variances
        alphas = _ridge_grid(variances, problem.design) if levels is None else levels["alpha"]
        gains = variances / (variances + alphas[:, None])
        yield RidgeFits(method=self, problem=problem, levels={"alpha": alphas}, gains=gains)

    def _finish(self, fits: Any, selection: Selection) -> Self:
        self._spread = spread_of(fits, selection, lambda: _cloud(fits))
        return super()._finish(fits, selection)


def _cloud(fits: Any) -> Cloud:
    """Return the shape of the rows, once for all responses. A single fit may have no components."""
    design, has_axes = fits.problem.design, len(fits) > 1
    if (key := ("cloud", design, has_axes)) not in design.features.cache:
        coefs = fits.basis.leading(MAX_AXES) if has_axes else np.empty((0, design.live.size))
        design.features.cache[key] = Cloud(design, coefs)
    return design.features.cache[key]


def _ridge_grid(variances: Floats, design: Design) -> Floats:
    """Return penalties from almost no fit to least squares, or almost that if it interpolates."""
    if not variances.size:
        return np.ones(1)
    first, last = 1e3 * variances[0], 1e-4 * variances[-1]
    grid = first * (last / first) ** _EXPONENTS  # np.geomspace would take a tenth of a small fit
    if variances.size < design.n - design.n_free:
        grid[-1] = 0.0
    return grid
