"""Fits that keep the largest blocks of a signal's wavelet coefficients."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ..._solvers.signals.wavelets import analyse, keep_blocks, synthesise, weigh_blocks
from ..._typing import Bools, Floats, Ints
from ...candidates import LeastSquaresFits, Spaces, log_choose
from ...design import Features
from ...design.positions import read_column
from ...design.storage import blocks
from .noise import Noise
from .signal import Signal


class Transform(NamedTuple):
    """The wavelet coefficients of a shifted signal, and the ρ² of each of their blocks."""

    shift: int
    coefs: Floats
    energies: Floats


class Blocks:
    """An orthonormal wavelet basis of any length, with its details cut into blocks.

    A scale of odd length sets its last value aside. Those values and the coarsest one are in every
    fit. `variances` are those of the signal's values, in units of the noise's.
    """

    def __init__(self, variances: Floats, taps: Floats, block_size: int) -> None:
        self._variances, self._is_even = variances, variances.min() == variances.max()
        self._taps, self._adjoint = taps, taps[::-1].mT.copy()
        self._values = np.empty(variances.size)
        self._work = np.empty((2, 2, variances.size // 2 + len(taps)))
        halves = variances.size >> np.arange(1, variances.size.bit_length())
        counts = -(-halves // block_size)
        places = block_size * (np.arange(counts.sum()) - (counts.cumsum() - counts).repeat(counts))
        halves = halves.repeat(counts)
        #: The first coefficient of each block and their number, the finest scale first.
        self.starts, self.sizes = halves + places, np.minimum(halves - places, block_size)

    def transform(self, signal: Floats, shift: int) -> Transform:
        """Shift a signal round, and find its coefficients."""
        coefs, variances = _rolled(signal, shift), self._variances
        analyse(coefs, self._taps, self._work)
        if not self._is_even:  # squared taps carry variances from scale to scale, roughly
            analyse(variances := _rolled(variances, shift), self._taps**2, self._work)
        energies = np.empty(self.starts.size)
        weigh_blocks(coefs, variances, self.starts, self.sizes, energies)
        return Transform(shift, coefs, energies)

    def add_fit(self, transform: Transform, kept: Bools, out: Floats) -> None:
        """Add the signal that keeps some blocks, shifted back."""
        values, shift = self._values, transform.shift
        keep_blocks(transform.coefs, self.starts, self.sizes, kept, values)
        synthesise(values, self._adjoint, self._work)
        out[: out.size - shift] += values[shift:]
        out[out.size - shift :] += values[:shift]


def _rolled(values: Floats, shift: int) -> Floats:
    """Do as `np.roll`, which would take longer than the transform of a short signal."""
    return np.concatenate([values[values.size - shift :], values[: values.size - shift]])


@dataclass(kw_only=True, eq=False)
class BlockFits(LeastSquaresFits):
    """Fits that keep ``levels["n_kept"]`` blocks, averaged over circular shifts of the signal.

    Sums of squares and dimensions are those of the signal as it is given, which is `unshifted`.
    """

    #: What is known of the noise, if the default rule is to choose.
    noise: Noise | None
    basis: Blocks
    signal: Signal
    #: The sum of squares by which that differs from the data, if its tails were pulled in.
    pulled_in: float
    unshifted: Transform
    #: Its blocks, by decreasing ρ².
    order: Ints
    #: The other shifts.
    shifts: list[int]

    kind = "signal models"

    def offers(self) -> set[str]:
        return {"df", "spaces", "log_count"}

    def values(self, which: Ints) -> Floats:
        """Return some candidates' values at the distinct positions, in the caller's units."""
        counts = self.levels["n_kept"][which]
        basis, total = self.basis, np.zeros((counts.size, self.signal.values.size))
        for count, row in zip(counts, total, strict=True):
            kept = np.zeros(self.order.size, bool)
            kept[self.order[:count]] = True
            basis.add_fit(self.unshifted, kept, row)
        # A shift keeps the blocks that exceed the largest one that is dropped without a shift.
        thresholds = np.where(counts, self._energies[counts], np.inf)
        for shift in self.shifts:
            transform = basis.transform(self.signal.values, shift)
            for i in range(counts.size):
                basis.add_fit(transform, transform.energies > thresholds[i], total[i])
        return self.problem.mean + total / (len(self.shifts) + 1)

    def residuals(self, which: Ints) -> Floats:
        problem = self.problem
        return (
            problem.data.y - self.values(which)[:, self.signal.positions.index]
        ) * problem.design.sqrt_weights

    def predict(self, features: Features) -> Floats:
        x, which = read_column(features, type(self.method).__name__), np.arange(len(self))
        return np.array(
            [
                np.interp(x, self.signal.positions.values, values)
                for part in blocks(which.size, self.signal.values.size, least=8)
                for values in self.values(which[part])
            ]
        )

    @cached_property
    def df(self) -> Floats:
        sizes = self.basis.sizes[self.order]
        kept = np.append(0, sizes.cumsum())[self.levels["n_kept"]]
        return kept + float(self.signal.values.size - sizes.sum())

    @cached_property
    def rss(self) -> Floats:
        dropped = self._energies[::-1].cumsum()[::-1][self.levels["n_kept"]]
        return np.maximum(dropped + self.signal.within, self.problem.rss_floor)

    def sigma(self, index: int, error: float | None = None) -> float:
        if self.noise is None:
            return super().sigma(index)
        return self.noise.sigma(self.rss[index] + self.pulled_in, self.df[index])

    def is_autocorrelated(self, index: int) -> bool:
        """Wavelets take autocorrelation for signal."""
        return False

    @cached_property
    def log_count(self) -> Floats:
        return log_choose(self.order.size, self.levels["n_kept"])

    @cached_property
    def spaces(self) -> Spaces:
        # What is in every fit counts as one dimension, as an intercept does.
        hidden = self.signal.values.size - int(self.basis.sizes.sum()) - 1
        n, dim = self.n - hidden, self.df.astype(np.intp) - hidden
        weight = self.log_count + np.log1p(self.levels["n_kept"])
        return Spaces(n, dim[:, None], weight[:, None], self.rss[:, None], n // 2)

    @cached_property
    def steady_spaces(self) -> Spaces:
        """`spaces`, with no value counted that repeats its neighbour."""
        assert self.noise is not None
        plain = self.spaces
        steady = self.noise.spaces(plain.dim.ravel(), plain.weight.ravel(), self.rss, plain.max_dim)
        return replace(steady, n=max(steady.n - (self.n - plain.n), 3))

    @cached_property
    def _energies(self) -> Floats:
        """The ρ² of the unshifted blocks, decreasing, and a 0."""
        return np.append(self.unshifted.energies[self.order], 0.0)
