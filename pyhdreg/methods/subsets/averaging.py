"""Averages of least-squares fits: exponential weights, and the spike-and-slab posterior mean."""

import math
import warnings
from abc import abstractmethod
from collections.abc import Iterator
from dataclasses import KW_ONLY, dataclass
from functools import cached_property
from numbers import Integral
from typing import Any, Self

import numpy as np
from scipy.special import gammaln, xlogy
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import check_scalar

from ..._solvers.subsets.sampler import Target
from ..._typing import Floats, Ints
from ...candidates import Candidates, Levels, LinearFits, SupportFits
from ...design import Data, Design, Features, LeastSquares
from ...rules import Auto
from ...rules.base import whole
from ...summary import Summary
from ..arguments import read_positive
from ..lasso.lasso import Lasso
from ..linear import SparseMethod
from ..model_file.fields import Fields, Numbers, Positions, Value
from .leader_pursuit import LeaderPursuit
from .model_average import Average, count_gram_rows, enumerate_supports, sample_supports

#: The most columns for which all supports are summed.
MAX_ENUMERATED = 12

# An RSS from the Gram matrix cannot tell apart variances below this share of y's squared norm.
_LEAST_VARIANCE = 1e-12


@dataclass(kw_only=True, eq=False)
class AverageFits(LinearFits):
    """One average of least-squares fits."""

    average: Average
    noise: float

    @cached_property
    def df(self) -> Floats:
        return np.full(1, self.average.inclusion.sum() + self.problem.design.n_free)

    def sigma(self, index: int, error: float | None = None) -> float:
        return 0.0 if self.is_exact(index) else self.noise


class Pilot:
    """A search for the best support of each size, which shows where the weights peak."""

    def __init__(self, problem: LeastSquares) -> None:
        self.problem = problem

    @cached_property
    def _fits(self) -> SupportFits:
        fits = whole(LeaderPursuit()._propose(self.problem, None))
        assert isinstance(fits, SupportFits)
        return fits

    @cached_property
    def design_effect(self) -> float:
        """How many rows are worth one that is independent, by a lasso's residuals in clusters."""
        if (clusters := self.problem.data.features.clusters) is None:
            return 1.0
        fits, selection = Auto().run(Lasso()._propose(self.problem, None))
        residuals, rss = fits.residuals(np.array([selection.index]))[0], fits.rss[selection.index]
        return max(float((np.bincount(clusters, residuals) ** 2).sum() / rss), 1.0)

    @property
    def rows(self) -> float:
        """What the rows are worth, less the intercept and the unpenalised columns."""
        design = self.problem.design
        return max(design.n / self.design_effect - design.n_free, 0.0)

    @property
    def is_wide(self) -> bool:
        """Whether the largest supports would fit any noise."""
        return self.problem.design.live.size >= self.rows - 1

    @property
    def max_size(self) -> int:
        """The most columns in a support."""
        rank = self.problem.design.max_rank
        return min(rank, int(self.rows + 1) // 2) if self.is_wide else rank

    @property
    def g(self) -> float:
        """The width of the slab, by empirical Bayes: each support is weighed with its own."""
        problem, fits = self.problem, self._fits
        design, sizes = problem.design, fits.ranks[fits.ranks <= self.max_size]
        rss, tss = fits.rss[: sizes.size], problem.tss or 1.0
        variances = _variance(problem, rss / np.maximum(design.n - design.n_free - sizes, 1))
        f_statistics = (problem.tss - rss) / np.maximum(sizes, 1) / variances
        g = np.maximum(design.n, f_statistics) / self.design_effect
        unexplained = (1 + g * rss / tss) / (1 + g)
        return float(g[np.argmax(self.slab_prior(sizes, g) - self.rows / 2 * np.log(unexplained))])

    def starts(self, target: Target) -> list[Ints]:
        """Return four of the supports, around the one of most weight."""
        fits = self._fits
        sizes = fits.ranks[fits.ranks < target.prior.size]
        size = sizes[target.log_weights(sizes, fits.rss[: sizes.size]).argmax()]
        wanted = (size // 2, 3 * size // 4, size, 5 * size // 4 + 2)
        return [fits.columns[fits.supports[np.abs(sizes - k).argmin()]] for k in wanted]

    def slab_prior(self, sizes: Ints, g: Floats | float) -> Floats:
        """Return the part of the log-posterior that depends only on a support's size."""
        count = self.problem.design.live.size
        return gammaln(sizes + 1) + gammaln(count - sizes + 1) - sizes / 2 * np.log1p(g)


@dataclass(kw_only=True, eq=False, repr=False)
class Averaging(SparseMethod):
    """A weighted average of the least-squares fits on all supports; with p ≥ n, of up to n/2.

    Parameters
    ----------
    n_steps : int, optional
        The steps of each of four Gibbs chains, after as many of burn-in. By default the sum is
        exact for up to 12 columns, and otherwise the chains run until they agree.
    max_features : int, optional
        A cap on the number of penalised columns in each support.

    Attributes
    ----------
    inclusion_ : ndarray (p,)
        The total weight of the supports that hold each column.
    median_support_ : ndarray of int
        The columns whose inclusion exceeds ½. `support_` has all that enter the average.
    rhat_ : float
        The split R-hat of the chains' log-weights, which is near 1 if they agree.
    inclusion_error_ : float
        The largest Monte Carlo standard error in `inclusion_`. There is a warning if it exceeds
        0.05, or if `rhat_` exceeds 1.05.
    n_steps_ : int
        The steps that each chain contributed; 0 if the sum is exact.
    """

    n_steps: int | None = None

    _saved = Fields(
        inclusion=Numbers("inclusion_", "columns"),
        inclusion_error=Numbers("inclusion_error_", finite=False),
        median_support=Positions("median_support_"),
        rhat=Numbers("rhat_", finite=False),
        steps=Value("n_steps_", int),
    )

    @abstractmethod
    def _fits(self, pilot: Pilot) -> AverageFits:
        """Return the average."""

    def _design(self, features: Features) -> Design:
        # Least squares ignores the columns' scales, and so must the pilot.
        return Design.of(features, self.fit_intercept, True, self._free_columns(features.schema))

    def _fit(self, data: Data) -> Self:
        return self._take(next(self._propose(self._problem(data), None)), "averaging over supports")

    def _refit(self, data: Data, levels: Levels) -> Candidates:
        # The cap is part of the weights, so a fold keeps it.
        return self._fits(Pilot(self._problem(data)))

    def _propose(self, problem: LeastSquares, levels: Levels | None) -> Iterator[AverageFits]:
        pilot = Pilot(problem)
        if problem.design.live.size > MAX_ENUMERATED:  # refuse before the pilot runs
            count_gram_rows(problem.design.p, self._sizes(pilot)[-1])
        fits = self._fits(pilot)
        if not (average := fits.average).converged:
            warnings.warn(
                f"The chains of {type(self).__name__} disagree after {average.steps} steps: R-hat "
                f"is {average.rhat:.3g}, and inclusions have errors up to {average.error:.2g}. "
                "Set a larger n_steps.",
                ConvergenceWarning,
                stacklevel=2,
            )
        yield fits

    def _sizes(self, pilot: Pilot) -> Ints:
        """Return the sizes that a support may have."""
        problem = pilot.problem
        cap = min(self._size_cap(problem.design), pilot.max_size)
        return np.arange(cap + 1 if problem.tss else 1)

    def _average(self, pilot: Pilot, target: Target, rough: bool = False) -> Average:
        problem = pilot.problem
        if self.n_steps is not None:
            check_scalar(self.n_steps, "n_steps", Integral, min_val=2)
        elif problem.design.live.size <= MAX_ENUMERATED:
            return enumerate_supports(problem, target)
        starts = pilot.starts(target)
        return sample_supports(problem, target, starts, self.n_steps, self.random_state, rough)

    def _candidate(
        self, problem: LeastSquares, average: Average, noise: float, **level: float
    ) -> AverageFits:
        used = np.flatnonzero(average.coefs**2 >= problem.rss_floor)
        return AverageFits(
            method=self,
            problem=problem,
            levels={name: np.full(1, value) for name, value in level.items()},
            columns=used,
            coefs=average.coefs[None, used],
            average=average,
            noise=noise,
        )

    def _adopt(self, fits: AverageFits, index: int) -> None:
        super()._adopt(fits, index)
        average = fits.average
        self.inclusion_ = average.inclusion.copy()
        self.inclusion_[fits.problem.design.unpenalized] = 1.0
        self.median_support_ = np.flatnonzero(self.inclusion_ > 0.5)
        self.rhat_, self.inclusion_error_ = average.rhat, average.error
        self.n_steps_ = average.steps

    def _summary(self) -> Summary:
        summary = super()._summary()
        sampled = f"4 chains of {self.n_steps_} steps, R-hat {self.rhat_:.3f}"
        summary.facts["average"] = sampled if self.n_steps_ else "exact"
        inclusion = self.inclusion_[self.support_[self._ranking()[0]]]
        summary.coefficients["inclusion"] = np.append(np.ones(int(self.fit_intercept)), inclusion)
        return summary


@dataclass(eq=False, repr=False)
class ExponentialWeights(Averaging):
    """Exponential screening (Leung and Barron; Rigollet and Tsybakov), with σ estimated.

    It averages least-squares fits. A support of k of the p columns has a weight proportional to
    (k/(2ep))ᵏ·exp(−(RSS + 2σ²k)/(τσ²)), with τ the temperature.

    Parameters
    ----------
    temperature : float
        τ. The oracle inequality needs 4 or more.
    sigma : float, optional
        The standard deviation of the noise. By default it comes from a short run of `SpikeSlab`.

    Examples
    --------
    >>> from sklearn.datasets import load_diabetes
    >>> ExponentialWeights().fit(*load_diabetes(return_X_y=True)).median_support_
    array([1, 2, 3, 4, 6, 8])
    """

    temperature: float = 4.0
    _: KW_ONLY
    sigma: float | None = None

    def _fits(self, pilot: Pilot) -> AverageFits:
        problem, tau = pilot.problem, read_positive(self.temperature, "temperature")
        if self.sigma is None:
            sigma = SpikeSlab(random_state=self.random_state)._fits(pilot, rough=True).sigma(0)
        else:
            sigma = read_positive(self.sigma, "sigma")
        sizes, p = self._sizes(pilot), max(problem.design.live.size, 1)
        prior = xlogy(sizes, sizes / (2 * math.e * p)) - 2 * sizes / tau
        scale = 1 / (tau * pilot.design_effect * _variance(problem, sigma**2))
        average = self._average(pilot, Target(prior, scale, 0.0))
        return self._candidate(problem, average, sigma, temperature=tau)


@dataclass(eq=False, repr=False)
class SpikeSlab(Averaging):
    """The posterior mean under a spike-and-slab prior, with β and σ integrated out.

    All sizes of support are equally likely, as are all supports of one size. On a support J, β has
    Zellner's prior N(0, g·σ²·(X_JᵀX_J)⁻¹). σ² has the density 1/σ², and the intercept and the
    unpenalised columns are flat. `inclusion_` holds the posterior probabilities.

    Parameters
    ----------
    g : float, optional
        The width of the slab. By default n, or if it is larger the F statistic of the most probable
        support that `LeaderPursuit` finds: a slab that is narrower than the signal would count the
        excess as noise.

    Attributes
    ----------
    g_ : float
    sigma_ : float
        The root of the posterior mean of σ².

    Notes
    -----
    Here and in `ExponentialWeights`, the chains start from that search's supports, of different
    sizes. Each step frees one place in the support and draws among all the columns for it,
    so correlated columns swap freely. A chain whose log-weights all stay 20 below another's, in the
    second half of a run, is taken to be trapped, and goes on from the other's support.

    A support of k columns has the weight (1 + g)^(−k/2)·(1 + g·RSS/TSS)^(−(n−1)/2)/C(p, k), and its
    fit is shrunk by g/(1 + g).

    Examples
    --------
    >>> from sklearn.datasets import load_diabetes
    >>> fit = SpikeSlab().fit(*load_diabetes(return_X_y=True))
    >>> fit.median_support_, fit.inclusion_[:3].round(2)
    (array([1, 2, 3, 4, 6, 8]), array([0.08, 0.98, 1.  ]))
    """

    g: float | None = None

    def _fits(self, pilot: Pilot, rough: bool = False) -> AverageFits:
        problem, rows = pilot.problem, pilot.rows
        g = pilot.g if self.g is None else read_positive(self.g, "g")
        prior = pilot.slab_prior(self._sizes(pilot), g)
        average = self._average(pilot, Target(prior, g / (problem.tss or 1.0), rows / 2), rough)
        variance = (problem.tss + g * average.rss) / (1 + g) / max(rows - 2, 1)
        variance /= pilot.design_effect
        shrunk = average._replace(coefs=average.coefs * (g / (1 + g)))
        return self._candidate(problem, shrunk, float(np.sqrt(variance)), g=g)


def _variance(problem: LeastSquares, estimate: Any) -> Any:
    return np.maximum(estimate, max(_LEAST_VARIANCE * problem.tss, problem.rss_floor))
