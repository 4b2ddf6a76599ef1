"""The cubic smoothing spline."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import exprel

from ..._solvers.smoothers.spline import LANES, smooth
from ..._typing import Floats, Ints
from ...candidates import Levels, Spaces
from ...candidates.left_out import REST, typical_weight
from ...candidates.spectral import Basis, SpectralFits
from ...design import Features, LeastSquares
from ...design.positions import Positions, read_column
from ...design.threads import interruptible
from ..arguments import read_grid
from .base import Smoother, SmootherFits, check_size

#: The most distinct positions for LinSelect, which needs the eigenvectors of the smoother.
MAX_LINSELECT = 3000
# A knot is far if the gap to it is this many interquartile ranges.
_FAR = 4


@dataclass(eq=False, repr=False)
class SmoothingSpline(Smoother):
    """The natural cubic spline with a knot at every position, in O(n) time and memory.

    It minimises ‖y − f(x)‖²/n + α·∫f″², in the units of x, so n·α is SciPy's ``lam``. X is a
    single column, which may be unsorted and tied. Beyond the data, f is a straight line.

    Parameters
    ----------
    alpha : float or array, optional
        A number fixes the penalty; an array is the grid that the rule chooses from. By default it
        is halved step by step, from a straight line almost to interpolation. Before the line comes
        the mean of y, for which α is ``np.inf``.
    select : str or Rule
        The rule that chooses the penalty. "auto" averages leave-one-out error, guarded, and the
        marginal likelihood. LinSelect takes up to 3,000 distinct positions.
    random_state : int
        The seed of the folds, if the rule is cross-validation.

    Attributes
    ----------
    alpha_, df_ : float
        The chosen penalty, and the trace of its smoothing matrix.
    sigma_, path_, selection_
        The results that all methods share.

    Examples
    --------
    >>> rng = np.random.default_rng(0)
    >>> X = rng.uniform(0, 6, (500, 1))
    >>> fit = SmoothingSpline().fit(X, np.sin(X[:, 0]) + 0.2 * rng.standard_normal(500))
    >>> fit.predict([[np.pi / 2]]).round(1), round(fit.sigma_, 1)
    (array([1.]), 0.2)
    """

    alpha: ArrayLike | None = None

    def _levels(self) -> Levels | None:
        if self.alpha is None:
            return None
        return {"alpha": read_grid(self.alpha, "alpha", finite=False)[::-1].copy()}

    def _propose(self, problem: LeastSquares, levels: Levels | None) -> Iterator["SplineFits"]:
        knots = Positions.of(problem.data.features, type(self).__name__)
        levels = levels or {"alpha": np.concatenate([[np.inf], _grid(knots, problem)])}
        yield SplineFits(method=self, problem=problem, levels=levels, knots=knots)


def _grid(knots: Positions, problem: LeastSquares) -> Floats:
    """Return penalties from a straight line to one that nearly interpolates at the median gap."""
    if len(knots) < 3:
        return np.ones(1)
    gaps = knots.values[1:] - knots.values[:-1]
    gap = np.partition(gaps, gaps.size // 2)[gaps.size // 2] / knots.span
    steps = min(np.log2(200 * len(knots) / typical_weight(problem)) - 3 * np.log2(gap), 200)
    if len(knots) < knots.index.size:  # the means of tied rows can be worth following exactly
        steps += 20
    with np.errstate(over="ignore"):
        alphas = np.float64(knots.span) ** 3 * 0.5 ** np.arange(1, steps)
    if not 1e-300 < alphas[-1] <= alphas[0] < np.inf:
        raise ValueError(f"X spans {knots.span:.3g}, whose cube float64 cannot hold. Rescale it.")
    return alphas


@dataclass(eq=False)
class Curves:
    """Cubic splines, from their values and slopes (knots, curves). Slopes are per `span`."""

    knots: Floats
    span: float
    values: Floats
    slopes: Floats

    def __call__(self, features: Features) -> Floats:
        x, knots = read_column(features, "SmoothingSpline"), self.knots
        inside = x.clip(knots[0], knots[-1])
        right = np.searchsorted(knots, inside)
        left = np.maximum(right - 1, 0)
        gap = (knots[right] - knots[left])[:, None]
        t = (inside - knots[left])[:, None] / np.where(gap > 0, gap, 1.0)
        start, rise = self.values[left], self.values[right] - self.values[left]
        first, last = self.slopes[left] * (gap / self.span), self.slopes[right]
        bend = (1 - t) * (first - rise) + t * (rise - last * (gap / self.span))
        beyond = (x - inside)[:, None] / self.span
        return (start + t * (rise + (1 - t) * bend) + beyond * last).T


@dataclass(kw_only=True, eq=False)
class SplineFits(SmootherFits):
    """Splines at several penalties, none of which is stored."""

    knots: Positions

    def offers(self) -> set[str]:
        return super().offers() | {"evidence", "swings"}

    @cached_property
    def rss(self) -> Floats:
        within = self.knots.within(self.problem.centred)
        return np.maximum(self._sums[0] + within, self.problem.rss_floor)

    @cached_property
    def df(self) -> Floats:
        return self._sums[1]

    @cached_property
    def loo_squares(self) -> Floats:
        is_tied = len(self.knots) < self.n
        if len(self.knots) < 3 or (is_tied and self.problem.data.features.weights is not None):
            return super().loo_squares
        return self._sums[2:5]

    @property
    def swings(self) -> Floats:
        """How far each fit overshoots between the knots and beyond them.

        A trend may truly go on, so the second counts by the share of y's deviation that no fit
        predicts. A far knot must not force a line: with one, the most is half of y's range.
        """
        problem, x = self.problem, self.knots.values
        doubt = min(self.loo_squares[REST].min() / max(problem.tss, problem.rss_floor), 1.0) ** 0.5
        swings = self._sums[6] + doubt * self._sums[7]
        if self._gaps.max() * self.knots.span > _FAR * (x[3 * x.size // 4] - x[x.size // 4]):
            return np.minimum(swings, (np.ptp(problem.centred) / 2) ** 2)
        return swings

    @cached_property
    def evidence(self) -> Floats:
        """−2·log(marginal likelihood) at the best σ, less a constant. The mean takes the line's.

        The log determinant has the derivative df − 2 in log(slack), and is integrated along the
        grid. Between two penalties df − 2 is nearly a power, so its mean is the logarithmic one.
        """
        first = int(self._slack[0] == 0 and len(self) > 1)
        objective = np.maximum(self._sums[5] - self._sums[0], 0.0)[first:] + self.rss[first:]
        logs = np.log(np.maximum(self.df[first:] - 2, 1e-6))
        means = np.exp(logs[:-1]) * exprel(logs[1:] - logs[:-1])
        out = self.n * np.log(objective / self.n)
        out[1:] += (means * np.log(self._slack[first + 1 :] / self._slack[first:-1])).cumsum()
        return np.concatenate([out[:first], out])

    @cached_property
    def minimal_penalty(self) -> Floats:
        # A − A² is the derivative of A in log(slack), and A is symmetric.
        step = 1e-4
        above, below = (self._smooth(self._slack * np.exp(s))[0][1] for s in (step, -step))
        return self.df + (above - below) / (2 * step)

    def residuals(self, which: Ints) -> Floats:
        values = self._curves(which)[0]
        return self.problem.y - values[self.knots.index].T * self.problem.design.sqrt_weights

    def leverages(self, which: Ints) -> Floats:
        return self._curves(which)[2][self.knots.index].T * self.knots.row_weights

    def model(self, which: Ints) -> Curves:
        values, slopes, _ = self._curves(which)
        return Curves(self.knots.values, self.knots.span, values + self.problem.mean, slopes.copy())

    @cached_property
    def spaces(self) -> Spaces:
        knots = self.knots
        check_size(len(knots), MAX_LINSELECT, "LinSelect for a spline", "select='auto'")
        # All penalties share their eigenvectors. A middling one tells them apart best.
        slack, root = np.sqrt(_grid(knots, self.problem)[[0, -1]]).prod(), np.sqrt(knots.weights)
        slack = self._to_slack(np.array([slack]))
        matrix = np.array([self._smooth(slack, e, True)[1][0, :, 0] for e in np.diag(1 / root)])
        # Sending the constant to −1 leaves it out, and the straight line comes first.
        gains, vectors = interruptible(
            np.linalg.eigh, matrix * root - np.outer(root, root) * (2 / self.n)
        )
        gains, vectors = gains[:0:-1].clip(0, 1), vectors.T[:0:-1]
        gains[:1] = 1.0
        gains = gains / (gains + (1 - gains) * (slack / np.maximum(self._slack, 1e-70))[:, None])
        return _Spectrum(
            method=self.method,
            problem=self.problem,
            levels=self.levels,
            knots=knots,
            basis=Basis((vectors / root)[:, knots.index] * self.problem.design.sqrt_weights),
            gains=gains * (self._slack > 0)[:, None],
            n_fixed=min(gains.size, 1),
        ).spaces

    @cached_property
    def _means(self) -> Floats:
        return self.knots.means(self.problem.centred)

    @cached_property
    def _ties(self) -> Floats:
        knots = self.knots
        if len(knots) == self.n:
            return np.empty((2, 0))
        squares = (self.problem.centred - self._means[knots.index]) ** 2
        return np.array([knots.counts, np.bincount(knots.index, squares) / knots.counts])

    @cached_property
    def _gaps(self) -> Floats:
        values = self.knots.values
        return np.concatenate([[0.0], (values[1:] - values[:-1]) / self.knots.span, [0.0]])

    @cached_property
    def _slack(self) -> Floats:
        return self._to_slack(self.levels["alpha"])

    def _to_slack(self, alphas: Floats) -> Floats:
        """Return one over the penalties for positions in [0, 1]: 0 only for the mean."""
        span = self.knots.span
        return (alphas < np.inf) / (self.n * (alphas / span / span / span)).clip(1e-70, 1e70)

    @cached_property
    def _sums(self) -> Floats:
        return self._smooth(self._slack)[0]

    def _curves(self, which: Ints) -> Floats:
        return self._smooth(self._slack[which], keep=True)[1]

    def _smooth(
        self, slack: Floats, y: Floats | None = None, keep: bool = False
    ) -> tuple[Floats, Floats]:
        """Return the `sums` of `smooth` and, with `keep`, its `curves`."""
        knots, y, found = self.knots, self._means if y is None else y, []
        for start in range(0, slack.size, LANES):
            part = slack[start : start + LANES]
            sums, curves = np.zeros((8, part.size)), np.empty((3, len(knots), part.size * keep))
            interruptible(smooth, self._gaps, knots.weights, y, self._ties, part, sums, curves)
            found.append((sums, curves))
        if len(found) == 1:
            return found[0]
        sums, curves = (np.concatenate(arrays, axis=-1) for arrays in zip(*found, strict=True))
        return sums, curves


@dataclass(kw_only=True, eq=False)
class _Spectrum(SpectralFits, SplineFits):
    """The same splines in their eigenbasis, which only LinSelect asks for."""
