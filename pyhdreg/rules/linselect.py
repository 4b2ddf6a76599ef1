"""LinSelect: choosing among estimators when the variance is unknown."""

from collections.abc import Iterable
from dataclasses import dataclass
from numbers import Real
from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.utils import check_scalar

from .._solvers.linselect import solve_excess
from .._typing import Floats
from ..candidates import Candidates, LeastSquaresFits, Spaces
from ..candidates.pool import owner
from ..candidates.significance import full_model_test
from ..design import LeastSquares
from .base import Rule, Selection
from .theory import beyond_theory


def linselect_penalty(dim: ArrayLike, n: int, delta: ArrayLike, K: float = 1.1) -> Any:
    """Compute the LinSelect penalty of a space.

    It is K·x, where x solves E[(U − x·V/(n − D))₊] = (D + 1)·exp(−Δ) for independent
    U ~ χ²(D + 1) and V ~ χ²(n − D − 1). As in R's LINselect, Δ is the weight of the papers plus
    log(D + 1).

    Parameters
    ----------
    dim : int or array of int
        The dimension D, from 0 to n − 2.
    n : int
        The number of observations.
    delta : float or array
        The weight Δ, 0 or more. It broadcasts with `dim`.
    K : float
        The multiplier; the theory needs it to exceed 1.

    Returns
    -------
    float or ndarray
        The penalty; infinity where it overflows.

    Examples
    --------
    >>> linselect_penalty([1, 5], 100, [5.99146455, 21.72034388]).round(4)
    array([14.164 , 77.7325])
    """
    dims, deltas = np.broadcast_arrays(np.asarray(dim, np.float64), np.asarray(delta, np.float64))
    if not ((dims >= 0) & (dims <= n - 2)).all():
        raise ValueError(f"dim must lie between 0 and n - 2 = {n - 2}.")
    if not ((deltas >= 0) & (deltas < np.inf)).all():
        raise ValueError("delta must be finite, and 0 or more.")
    if not K > 0:
        raise ValueError(f"K must be positive, not {K}.")
    roots = np.empty(dims.size)
    solve_excess(dims.flatten(), float(n), deltas.flatten(), roots)
    with np.errstate(over="ignore"):
        return K * roots.reshape(dims.shape)[()]


@dataclass(eq=False, repr=False)
class LinSelect(Rule):
    """The criterion of Baraud, Giraud and Huet, which needs no variance and no refits.

    A fit f scores the least, over approximation spaces S with projector Π, of
    ‖y − Πf‖² + a·‖f − Πf‖² + pen(S)·‖y − Πy‖²/(n − dim S).

    Parameters
    ----------
    K : float
        The multiplier of `linselect_penalty`.
    a : float
        The weight of the distance from the fit to the space.
    max_dim : int, optional
        The largest dimension of a space, the intercept included. For supports of p columns it is
        min(p + 1, n − 5) by default, and min(3p/4, n − 5) if p ≥ n.
    whole_path : bool
        Follow the path until no space is admitted. By default it is cut short once it is well
        past its best space, and gains no more from each dimension than it would on pure noise.

    Notes
    -----
    The last factor estimates the variance, and ``sigma_`` is its root on the winning space. pen(S)
    grows with the dimension D and a weight w, which counts the spaces that could have been tried,
    and explodes once D or 2w nears n. The spaces and their weights are:

    - the spans of supports among p columns: log C(p, D) + log(D + 1);
    - the spans of k groups of M, unless y built the groups: log C(M, k) + log(k + 1);
    - step functions with q breaks in n points: log C(n − 1, q) + log(q + 2);
    - a linear smoother's k leading directions: 0.4812·(1 + k) + log(number of bases).

    Examples
    --------
    >>> import pyhdreg as hd
    >>> from sklearn.datasets import load_diabetes
    >>> X, y = load_diabetes(return_X_y=True)
    >>> hd.Lasso(select=hd.LinSelect(), refit=True).fit(X, y).support_
    array([1, 2, 3, 4, 6, 8, 9])
    """

    K: float = 1.1
    a: float = 0.5
    max_dim: int | None = None
    whole_path: bool = False

    name = "linselect"
    needs: ClassVar[set[str]] = {"spaces"}
    stops_early = True

    def run(self, stages: Iterable[Candidates]) -> tuple[Any, Selection]:
        fits, selection = super().run(stages)
        selection.caveat = beyond_theory(*owner(fits, selection.index))
        return fits, selection

    def choose(self, fits: LeastSquaresFits) -> Selection:
        self._require_rows(fits, max(fits.problem.design.n_free, 1) + 6)
        check_scalar(self.a, "a", Real, min_val=0, max_val=np.inf, include_boundaries="left")
        if self.max_dim is not None:
            check_scalar(self.max_dim, "max_dim", Real, min_val=0)
        spaces = self._spaces(fits)
        max_dim = min(spaces.max_dim if self.max_dim is None else self.max_dim, spaces.n - 2)
        dim, weight = np.broadcast_arrays(spaces.dim, spaces.weight)
        admitted = dim <= max_dim
        factor = np.full(dim.shape, np.inf)
        delta = weight[admitted] + np.log1p(dim[admitted])
        factor[admitted] = linselect_penalty(dim[admitted], spaces.n, delta, self.K)
        variance = spaces.rss / np.maximum(spaces.n - dim, 1)
        with np.errstate(over="ignore"):
            penalty = factor * variance
            cost = spaces.rss + penalty
            table = np.atleast_2d(cost + spaces.inside + self.a * spaces.outside)

        best = np.arange(len(fits)), table.argmin(axis=1)

        def on_best(values: Floats | float) -> Floats:
            if isinstance(values, np.ndarray) and values.shape == table.shape[1:]:
                return values[best[1]]
            return np.broadcast_to(values, table.shape)[best]

        scores = table[best]
        if spaces.fit_dim is not None:
            scores[spaces.fit_dim > max_dim + 1] = np.inf
        selection = self._lowest(fits, scores)
        selection.parts = {
            "residual": on_best(spaces.rss) + on_best(spaces.inside),
            "approximation": self.a * on_best(spaces.outside),
            "penalty": on_best(penalty),
            "space_dim": on_best(dim),
        }
        exact = on_best(spaces.rss)[selection.index] <= fits.problem.rss_floor
        selection.sigma = 0.0 if exact else float(np.sqrt(on_best(variance)[selection.index]))
        if not fits.complete and scores[selection.index] < np.inf:
            selection.settled = not admitted.flat[-1] or (
                not self.whole_path
                and _only_noise_is_left(dim, spaces.rss, cost)
                and self._is_past_best(spaces, cost, scores[selection.index])
                and not _signal_is_masked(fits.problem, dim.flat[-1], float(spaces.rss.flat[-1]))
            )
        return selection

    def _spaces(self, fits: LeastSquaresFits) -> Spaces:
        return fits.spaces_within(self.max_dim)

    def _is_past_best(self, spaces: Spaces, cost: Floats, best: float) -> bool:
        """Tell whether later fits will score worse than `best` on the spaces seen so far.

        A shrunken fit often wins on a space far smaller than its support. Further on, fits come
        nearer to y inside each space, but stray ever further outside it.
        """
        if np.ndim(spaces.outside) < 2:
            return True
        inside, outside = (np.asarray(part)[-1] for part in (spaces.inside, spaces.outside))
        return bool((cost + inside / 2 + self.a * outside).min() > best)


def _only_noise_is_left(dim: NDArray[Any], rss: Floats, cost: Floats) -> bool:
    """Tell whether the last space is too far behind the best for a later one to win.

    The penalty multiplies the RSS by a factor that grows with the dimension. On pure noise, the
    lasso's RSS falls by less than half as much on a log scale; while a dense signal is still to be
    found, it falls by more than three fifths. The further the path goes, the less doubt is left.
    """
    dim, rss, cost = dim.ravel(), rss.ravel(), cost.ravel()
    best = cost.argmin()
    if cost[-1] / 20 > cost[best]:
        return True
    lost, beyond = np.log(cost[-1] / cost[best]), dim[-1] - 2 * dim[best]
    return bool(beyond > 0 and lost > (0.3 + 12 / beyond) * (lost + np.log(rss[best] / rss[-1])))


def _signal_is_masked(problem: LeastSquares, dim: int, rss: float) -> bool:
    """Tell whether the full model, if it is cheap, finds signal that the path has not met.

    Two correlated columns of opposite effects enter late, however strong they are.
    """
    # Here all that is unpenalised counts as one dimension. With few residuals, F is too noisy.
    design = problem.design
    if design.n - design.n_free - design.live.size < 20:
        return False
    return full_model_test(problem, rss, dim + max(design.n_free - 1, 0))[0] > 1.5
