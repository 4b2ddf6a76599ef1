"""Fits that keep the largest blocks of a signal's wavelet coefficients."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from .._solvers.jit import Floats, Ints
from ..design import Features
from ..design.positions import Positions, read_column
from ..design.storage import blocks
from .base import Candidates, Spaces, log_choose

_MODE = "periodization"


class Blocks:
    """An orthonormal wavelet transform of any length, with its details cut into ranked blocks.

    A level of odd length sets its last value aside. Those values and the coarsest one are in every
    fit. `variances` are those of the signal's values, in units of the noise's.
    """

    def __init__(self, signal: Floats, variances: Floats, wavelet: Any, block_size: int) -> None:
        import pywt

        # Squared filters carry variances from level to level: exactly, when they are all equal.
        squared = pywt.Wavelet(filter_bank=np.square(wavelet.filter_bank))
        self._wavelet = wavelet
        self._levels: list[tuple[Floats, Floats, Ints]] = []
        energies, sizes, first = [np.empty(0)], [np.empty(0, np.intp)], 0
        while signal.size > 1:
            even = signal.size - signal.size % 2
            aside = signal[even:]
            signal, details = pywt.dwt(signal[:even], wavelet, _MODE)
            variances, spreads = pywt.dwt(variances[:even], squared, _MODE)
            owner = np.arange(details.size) // block_size
            self._levels.append((details, aside, first + owner))
            energies.append(np.bincount(owner, details**2 / spreads))
            sizes.append(np.bincount(owner))
            first += sizes[-1].size
        self._coarsest = signal
        order = np.argsort(-np.concatenate(energies), kind="stable")
        #: The blocks' ρ² and their numbers of coefficients, by decreasing ρ².
        self.energies, self.sizes = np.concatenate(energies)[order], np.concatenate(sizes)[order]
        self._ranks = np.empty_like(order)
        self._ranks[order] = np.arange(order.size)

    def fitted(self, counts: Ints) -> Floats:
        """Return the signals (len(counts), length) that keep so many blocks."""
        import pywt

        signals = np.tile(self._coarsest, (counts.size, 1))
        for details, aside, owner in reversed(self._levels):
            kept = details * (self._ranks[owner] < counts[:, None])
            signals = pywt.idwt(signals, kept, self._wavelet, _MODE)
            signals = np.hstack([signals, np.tile(aside, (counts.size, 1))])
        return signals


@dataclass(kw_only=True, eq=False)
class BlockFits(Candidates):
    """Fits that keep ``levels["n_kept"]`` blocks, averaged over circular shifts of the signal.

    Sums of squares and dimensions are those of the signal as it is given, which is `unshifted`.
    """

    positions: Positions
    unshifted: Blocks
    #: Builds the blocks of the signal after a shift.
    shifted: Callable[[int], Blocks]
    #: Increasing, from 0.
    shifts: Ints
    mean: float

    def offers(self) -> set[str]:
        return {"df", "spaces", "log_count"}

    def values(self, which: Ints) -> Floats:
        """Return some candidates' values at the distinct positions, in the caller's units."""
        counts = self.levels["n_kept"][which]
        total = self.unshifted.fitted(counts)
        # A shift keeps the blocks that exceed the largest one that is dropped without a shift.
        thresholds = np.where(counts, np.append(self.unshifted.energies, 0.0)[counts], np.inf)
        for shift in self.shifts[1:]:
            transform = self.shifted(shift)
            fitted = transform.fitted(np.searchsorted(-transform.energies, -thresholds))
            total += np.roll(fitted, -shift, axis=1)
        return self.mean + total / self.shifts.size

    def residuals(self, which: Ints) -> Floats:
        problem = self.problem
        return (problem.data.y - self.values(which)[:, self.positions.index]) * problem.design.root

    def predict(self, features: Features) -> Floats:
        x, which = read_column(features, type(self.method).__name__), np.arange(len(self))
        return np.array(
            [
                np.interp(x, self.positions.values, values)
                for part in blocks(which.size, len(self.positions), least=8)
                for values in self.values(which[part])
            ]
        )

    @cached_property
    def df(self) -> Floats:
        sizes = self.unshifted.sizes
        kept = np.append(0, sizes.cumsum())[self.levels["n_kept"]]
        return kept + float(len(self.positions) - sizes.sum())

    @cached_property
    def rss(self) -> Floats:
        dropped = np.append(self.unshifted.energies[::-1].cumsum()[::-1], 0.0)
        within = self.positions.within(self.problem.y / self.problem.design.root)
        return np.maximum(dropped[self.levels["n_kept"]] + within, self.problem.rss_floor)

    @cached_property
    def log_count(self) -> Floats:
        return log_choose(self.unshifted.sizes.size, self.levels["n_kept"])

    @cached_property
    def minimal_penalty(self) -> Floats:
        return self.log_count

    @cached_property
    def spaces(self) -> Spaces:
        # What is in every fit counts as one dimension, as an intercept does.
        hidden = len(self.positions) - int(self.unshifted.sizes.sum()) - 1
        n, dim = self.n - hidden, self.df.astype(np.intp) - hidden
        weight = self.log_count + np.log1p(self.levels["n_kept"])
        return Spaces(n, dim[:, None], weight[:, None], self.rss[:, None], n // 2)
