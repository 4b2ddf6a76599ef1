"""GR-LOL on a wavelet basis."""

import math
from collections.abc import Iterator
from dataclasses import KW_ONLY, dataclass
from functools import cache
from numbers import Integral

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils import check_scalar

from ..._typing import Floats
from ...candidates import Levels
from ...design import Features, LeastSquares
from ...design.positions import read_column
from ...rules import Auto, Rule
from ..arguments import read_counts
from ..base import Method
from .noise import Noise
from .signal import Signal
from .wavelet_fits import BlockFits, Blocks

# The default grid of counts grows geometrically, so that its length does not depend on n.
_EXPONENTS = np.linspace(0, 1, 200)


@dataclass(eq=False, repr=False)
class WaveletBlocks(Method):
    """Denoise a signal by keeping blocks of its wavelet coefficients, without the noise level.

    On an orthonormal basis GR-LOL's two rankings agree, so the candidates keep the 0, 1, 2, ...
    blocks of largest norm. A block is a run of neighbouring coefficients of one scale. Time and
    memory are linear in n. It needs PyWavelets, from the ``wavelets`` extra.

    X is one column of positions, of which only the order matters to the fit. There may be any
    number of them, tied or weighted. The signal is taken to be periodic, so ends that differ are
    a jump. Predictions are linear between the positions and constant beyond them.

    Parameters
    ----------
    wavelet : str
        The name of an orthogonal wavelet of PyWavelets.
    block_size : int, optional
        By default, log(n)/2 rounded, and at least 2.
    n_kept : int or array of int, optional
        A number fixes how many blocks are kept; an array is the grid that the rule chooses from.
    n_shifts : int
        The fit is the mean over this many circular shifts of the signal, all thresholded at
        the same value. That damps the ripples near jumps. With 1 it is a projection.
    select : str or Rule
        The rule that chooses how many blocks to keep. "auto" is LinSelect, with σ from neighbouring
        values if many of them repeat, or if the signal needs most of the blocks. It first pulls
        heavy tails in to 2.5σ from a running median, but keeps peaks and clear spikes.
    random_state : int
        The seed of the folds, if the rule has any.

    Attributes
    ----------
    n_kept_ : int
        The number of blocks that are kept.
    positions_, values_ : ndarray
        The distinct positions, increasing, and the fit at each.

    Examples
    --------
    >>> x = np.linspace(0, 1, 1000)
    >>> signal = 3.0 * (x > 0.4) + np.sin(12 * x)
    >>> y = signal + 0.5 * np.random.default_rng(0).standard_normal(1000)
    >>> fit = WaveletBlocks().fit(x[:, None], y)
    >>> round(fit.sigma_, 1), bool(np.mean((fit.values_ - signal) ** 2) < 0.03)
    (0.5, True)
    """

    wavelet: str = "sym8"
    _: KW_ONLY
    block_size: int | None = None
    n_kept: ArrayLike | None = None
    n_shifts: int = 8
    select: str | Rule = "auto"
    random_state: int | None = 0

    def _levels(self) -> Levels | None:
        return read_counts(self.n_kept, "n_kept")

    def _propose(self, problem: LeastSquares, levels: Levels | None) -> Iterator[BlockFits]:
        signal = Signal.of(problem, "WaveletBlocks")
        length, taps = signal.values.size, _taps(str(self.wavelet))
        size = max(round(math.log(length) / 2), 2) if self.block_size is None else self.block_size
        check_scalar(size, "block_size", Integral, min_val=1)
        check_scalar(self.n_shifts, "n_shifts", Integral, min_val=1)
        is_default = isinstance(self._rule(), Auto) and not self._levels()
        # Rough stretches are what wavelets are for: they are not taken for uneven noise.
        noise = Noise(problem, signal, may_adjust=False) if is_default else None
        given, signal = signal, signal if noise is None else noise.without_heavy_tails()
        basis = Blocks(1 / signal.weights, taps, size)
        unshifted = basis.transform(signal.values, 0)
        order = np.argsort(-unshifted.energies, kind="stable")
        if levels is None:
            counts = ((order.size + 1) ** _EXPONENTS).round().astype(np.intp) - 1
        else:
            counts = np.minimum(levels["n_kept"], order.size)
        # An odd step near the golden section moves the grid of every scale.
        step = int(0.618 * length) | 1
        yield BlockFits(
            method=self,
            problem=problem,
            levels={"n_kept": np.unique(counts)},
            noise=noise,
            basis=basis,
            signal=signal,
            pulled_in=0.0
            if signal is given
            else float(given.weights @ (given.values - signal.values) ** 2),
            unshifted=unshifted,
            order=order,
            shifts=sorted({step * k % length for k in range(self.n_shifts)} - {0}),
        )

    def _adopt(self, fits: BlockFits, index: int) -> None:
        self.positions_, self.values_ = (
            fits.signal.positions.values,
            fits.values(np.array([index]))[0],
        )

    def _predict(self, features: Features) -> Floats:
        return np.interp(read_column(features, "WaveletBlocks"), self.positions_, self.values_)


@cache
def _taps(name: str) -> Floats:
    """Return the filters of an orthogonal wavelet, arranged as the kernels take them."""
    try:
        import pywt
    except ImportError as error:
        raise ImportError(
            "WaveletBlocks needs PyWavelets: pip install 'pyhdreg[wavelets]'."
        ) from error
    # The discrete Meyer wavelet is listed as orthogonal, but is only roughly so.
    if not any(name in pywt.wavelist(family) for family in ("haar", "db", "sym", "coif")):
        raise ValueError(
            f"wavelet must be an orthogonal one, such as 'haar', 'db4', 'sym8' or 'coif2', "
            f"not {name!r}."
        )
    filters = np.array(pywt.Wavelet(name).filter_bank[:2])[:, ::-1]
    return filters.reshape(2, -1, 2).transpose(1, 0, 2).copy()
