"""The noise of a signal, judged from how far each value is from its neighbours.

The pseudo-residuals are those of Gasser, Sroka and Jennen-Steinmetz (1986): a value, less the line
through the two beside it, scaled to the variance of the noise. A trend does not change them, and a
step changes only two.
"""

import math
from dataclasses import replace
from functools import cached_property

import numpy as np

from ..._solvers.signals.neighbours import (
    STEP,
    mid_ranks,
    pseudo_residuals,
    running_medians,
    variance_without_signal,
)
from ..._solvers.signals.segments import best_with_penalty
from ..._typing import Bools, Floats, Ints
from ...candidates import Spaces
from ...design import LeastSquares
from .signal import Signal

# Fewer pseudo-residuals say too little of the noise's shape.
_MIN_COUNT = 20
# An outlier is pulled in to this many standard deviations from the running median.
_CLIP = 2.5
# The penalty on a change in the noise level, in units of log(n) times the variance of the ranks.
# It is 2.5 for independent values, and overlapping pseudo-residuals double the variance of a mean.
_SCALE_PENALTY = 5.0
# A change in the noise level may be misplaced by so many positions, which get the higher level.
_MARGIN = 5
# Independent noise passes this over √n, in the log of the variance ratio, in one signal of 200.
_RATIO_BOUND = 4.9
# The ratio for an autocorrelation of 0.2, which is too mild to give false changes.
_MILD = 1.27
# A fit whose residual variance is this many times the noise's has left some signal out. Mild
# autocorrelation, which may go unnoticed, gives less: up to 0.27 at lag 1.
LACK_OF_FIT = 1.5


class Noise:
    """The level, the evenness and the independence of the noise.

    Attributes
    ----------
    steady : Signal
        The signal with its outliers pulled in, and weighted by the local precision. It is the
        signal itself unless the noise is clearly uneven or heavy-tailed, and `may_adjust`.
    variance : float
        That of the noise in `steady`.
    steps : ndarray of int
        The first position after each step, if steps or bends would have inflated the variance.
    n_informative : int
        The rows, less values that repeat their neighbour: those could be fitted at no cost.
    """

    def __init__(self, problem: LeastSquares, signal: Signal, may_adjust: bool = True) -> None:
        self._problem, self.signal, self.steady = problem, signal, signal
        self._verdicts: dict[bytes, bool] = {}
        is_new, residuals = signal.values[1:] != signal.values[:-1], _pseudo_residuals(signal)
        self.n_informative = problem.design.n - int(is_new.size - np.count_nonzero(is_new))
        is_flat = 4 * np.count_nonzero(is_new) < is_new.size
        if is_flat and not (signal.within or (is_new[1:] & is_new[:-1]).any()):
            residuals[:] = 0.0  # long runs of equal values, and no stray one, are steps alone
        self._total = (
            float(residuals @ residuals) / residuals.size if residuals.size >= 5 else np.inf
        )
        self.variance, self.steps = self._total, np.empty(0, np.intp)
        if residuals.size >= _MIN_COUNT and self._total > problem.rss_floor:
            gross, (cleared, steps) = self._total, _without_signal(signal, residuals)
            if gross > LACK_OF_FIT * cleared > 0:
                self._total, self.steps = cleared, steps
            # A stretch without noise must not lower the level of the rest.
            self.variance = self._total * residuals.size / np.count_nonzero(residuals)
            if may_adjust:
                self._make_steady(residuals, gross)

    @property
    def is_even(self) -> bool:
        """Whether the noise may be Gaussian, of one variance."""
        return self.steady is self.signal

    @property
    def needs_folds(self) -> bool:
        """Whether it is uneven, and no large steps would swamp the errors on rows left out."""
        return not (self.is_even or self.steps.size)

    def without_heavy_tails(self) -> Signal:
        """Return the signal with the tails of its noise pulled in, but with its peaks and spikes.

        A peak has shoulders. A spike is over twice as far out as all that trails off from the
        noise.
        """
        signal, y = self.signal, self.signal.values
        if y.size < _MIN_COUNT + 2 or self._total <= self._problem.rss_floor:
            return signal
        centre = self._running_medians()[1]
        sizes = (y - centre) * np.sqrt(signal.weights / self._total)
        far, bound = np.flatnonzero(np.abs(sizes) > _CLIP), _chance_bound(y.size)
        if not (np.abs(sizes[far]) >= bound).any():
            return signal
        around = y.take(far + np.array([[-1], [1], [-2], [2]]), mode="clip")
        shoulders = (around[0] + around[1] - around[2] - around[3]) * np.sign(sizes[far]) / 2
        far = far[shoulders < _CLIP * math.sqrt(self._total)]
        far = far[np.argsort(np.abs(sizes[far]))]
        ladder = np.append(_CLIP, np.abs(sizes[far]))
        count = np.append(ladder[1:] > 2 * ladder[:-1], True).argmax()
        if ladder[count] < bound:
            return signal
        far, values = far[:count], y.copy()
        values[far] = centre[far] + (y - centre)[far] * (_CLIP / ladder[1 : count + 1])
        return replace(signal, values=values - values @ signal.weights / signal.weights.sum())

    def is_far_below(self, variance: float) -> bool:
        """Tell whether residuals that have this variance must hold some signal."""
        return variance > LACK_OF_FIT * self.variance

    def sigma(self, rss: float, df: float) -> float:
        """Estimate the noise's standard deviation from a fit, unless that is too loose or tight."""
        variance = rss * (rss > self._problem.rss_floor) / max(self._problem.design.n - df, 1)
        is_tight = df > self.n_informative / 2 and self._total < np.inf
        is_tight |= not self.is_even and self._total > LACK_OF_FIT * variance  # it fits outliers
        is_loose = variance > LACK_OF_FIT * self._total
        return math.sqrt(self._total if is_tight or is_loose else variance)

    def spaces(self, dim: Ints, weight: Floats, rss: Floats, max_dim: int) -> Spaces:
        """Return LinSelect's spaces for least-squares fits to `steady`, one for each fit."""
        n = max(self.n_informative, 3)
        rss = np.maximum(rss, self._problem.rss_floor)
        return Spaces(n, dim[:, None], weight[:, None], rss[:, None], min(max_dim, n // 2))

    def is_autocorrelated(self, starts: Ints) -> bool:
        """Tell whether the noise inside these segments is positively autocorrelated.

        Then pseudo-residuals are larger at lag 2 than at lag 1. Steps that were missed, and slopes,
        would also make the residuals autocorrelated, but add little to either.
        """
        if (key := starts.tobytes()) not in self._verdicts:
            self._verdicts[key] = self._test_autocorrelation(starts)
        return self._verdicts[key]

    def _test_autocorrelation(self, starts: Ints) -> bool:
        steady = self.steady
        segment = np.zeros(steady.values.size, np.intp)
        segment[starts] = segment[self.steps] = 1
        segment = segment.cumsum()
        inside = segment[4:] == segment[:-4]
        if (count := np.count_nonzero(inside)) < _MIN_COUNT:
            return False
        near, far = (lagged[inside] for lagged in self._lagged)
        if far @ far <= max(math.exp(_RATIO_BOUND / math.sqrt(count)), _MILD) * (near @ near):
            return False
        errors = steady.residuals(starts) * np.sqrt(steady.weights)
        return bool(errors[1:] @ errors[:-1] > 0)

    @cached_property
    def _lagged(self) -> tuple[Floats, Floats]:
        return _pseudo_residuals(self.steady)[1:-1], _pseudo_residuals(self.steady, lag=2)

    def _make_steady(self, residuals: Floats, gross: float) -> None:
        signal = self.signal
        sizes = np.abs(np.concatenate([residuals[:1], residuals, residuals[-1:]]))
        starts = _stretches(sizes, np.arange(sizes.size))
        if starts.size > 1:  # frequent steps can pass for a stretch of higher noise
            clear = _clear_of_steps(signal, gross)
            starts, sizes[~clear] = _stretches(sizes, np.flatnonzero(clear)), np.nan
        if starts.size == 1:
            sizes[self.steps - 1] = sizes[self.steps] = np.nan
        variances = _local_variances(sizes, starts, self._total)
        values = self._without_outliers(np.sqrt(variances / signal.weights))
        if starts.size > 1 or values is not signal.values:
            self.variance = float(variances.mean())
            precisions = self.variance / variances
            within = float(precisions @ self._within)
            weights = signal.weights * precisions
            self.steady = replace(signal, values=values, weights=weights, within=within)

    @cached_property
    def _within(self) -> Floats:
        """The sum of squares of the rows at each position, about their mean."""
        positions = self.signal.positions
        errors = self._problem.centred - self.signal.values[positions.index]
        return np.bincount(positions.index, positions.row_weights * errors**2)

    def _without_outliers(self, deviations: Floats) -> Floats:
        """If one value is beyond chance from both neighbours, pull in all strays, even pairs."""
        y, (three, five) = self.signal.values, self._running_medians()
        if (np.abs(y - three) < _chance_bound(y.size) * deviations).all():
            return y
        return y.clip(five - _CLIP * deviations, five + _CLIP * deviations)

    def _running_medians(self) -> Floats:
        """Return those of 3 and 5. They follow a slope to its ends, and tied rows that agree."""
        signal, y = self.signal, self.signal.values
        padded, out = np.empty(y.size + 4), np.empty((2, y.size))
        padded[2:-2], first, last = y, y[2] - y[3], y[-3] - y[-4]
        padded[:2] = y[2] + 4 * first, y[2] + 3 * first
        padded[-2:] = y[-3] + 3 * last, y[-3] + 4 * last
        running_medians(padded, out[0], out[1])
        if signal.positions.index.size > y.size:
            # One stray row among those at a position gives four times this spread.
            spread = (signal.positions.counts - 1) * signal.weights * (y - out) ** 2 / 4
            np.copyto(out, y, where=self._within < spread)
        return out


def _pseudo_residuals(signal: Signal, lag: int = 1) -> Floats:
    """Return one for each position but the first and last `lag`."""
    out = np.empty(max(signal.values.size - 2 * lag, 0))
    pseudo_residuals(signal.positions.values, signal.values, signal.weights, lag, out)
    return out


def _without_signal(signal: Signal, residuals: Floats) -> tuple[float, Ints]:
    """Return the variance away from steps and wide gaps, and the first position after each step."""
    x = signal.positions.values
    x, stride = x / signal.positions.span, 1 + x.size // 256
    products = (x[1:-1:stride] - x[:-2:stride]) * (x[2::stride] - x[1:-1:stride])
    narrow = np.partition(products, products.size // 4)[products.size // 4]
    work = np.zeros((3, x.size + 1))
    variance = variance_without_signal(x, signal.values, residuals, narrow, work)
    return variance, 1 + np.flatnonzero(work[1] > STEP * math.sqrt(variance))


def _chance_bound(count: int) -> float:
    """Return a distance from the running median that Gaussian noise passes in 1 signal of 100."""
    return 1.2 * math.sqrt(2 * math.log(count)) + 0.7


def _stretches(sizes: Floats, used: Ints) -> Ints:
    """Return where the noise level changes, by segmenting the ranks of some pseudo-residuals."""
    values, ranks = sizes[used], np.empty(used.size)
    mid_ranks(values, values.argsort(), ranks)
    penalty = _SCALE_PENALTY * math.log(used.size) / 12
    return np.append(0, used[best_with_penalty(ranks, np.ones(used.size), penalty)[1:]])


def _clear_of_steps(signal: Signal, variance: float) -> Bools:
    """Mark the positions that are not beside a clear step between segments of three or more."""
    n = signal.values.size
    starts = best_with_penalty(signal.values, signal.weights, 2 * math.log(n) * variance)
    is_long = np.diff(starts, append=n) >= 3
    steps, clear = starts[1:][is_long[1:] & is_long[:-1]], np.ones(n, bool)
    clear[steps - 1] = clear[steps] = False
    return clear


def _local_variances(sizes: Floats, starts: Ints, overall: float) -> Floats:
    """Return the variance at each position, from the sizes in its stretch that are not NaN."""
    if starts.size == 1:
        return np.full(sizes.size, _winsorised_variance(sizes) or overall)
    parts = np.split(sizes, starts[1:])
    levels = np.array([_winsorised_variance(part) for part in parts])
    # A stretch of equal values has no noise to measure, and takes the least that is seen.
    levels[levels == 0] = levels[levels > 0].min() if levels.any() else overall
    variances = levels.repeat([part.size for part in parts])
    for start, level in zip(starts[1:], np.maximum(levels[1:], levels[:-1]), strict=True):
        near = variances[max(start - _MARGIN, 0) : start + _MARGIN]
        np.maximum(near, level, out=near)
    return variances


def _winsorised_variance(sizes: Floats) -> float:
    """Cap sizes at thrice the upper quartile of those that are not 0: 3.5σ, if Gaussian."""
    if not (positive := sizes[sizes > 0]).size:
        return 0.0
    quartile = 3 * positive.size // 4
    capped = np.minimum(positive, 3 * np.partition(positive, quartile)[quartile])
    return float(capped @ capped / np.count_nonzero(sizes >= 0))
