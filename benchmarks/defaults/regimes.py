"""The regimes, and their halves for development and for reporting, fixed before any fit.

The known failures are for development. The others cross several properties at random, each
value equally often, and go to the two halves in turn within each way of spoiling the data.
The fresh regimes are another such crossing. None of them has prompted a change.
"""

import zlib
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from benchmarks.defaults import draws as d
from benchmarks.real_data import DEVELOPMENT, FRESH, REPORTING

LINEAR, RESPONSES, CURVE, SURFACE, SIGNAL = "linear", "responses", "curve", "surface", "signal"


@dataclass(frozen=True)
class Regime:
    kind: str
    name: str
    make: Callable
    spoil: Callable = d.as_drawn

    @property
    def title(self):
        how = "" if self.spoil is d.as_drawn else ", " + self.spoil.__name__.replace("_", " ")
        return f"{self.kind}: {self.name}{how}"

    def draw(self, seed):
        rng = np.random.default_rng([seed, zlib.crc32(self.title.encode())])
        return self.spoil(rng, self.make(rng))


def _plain(n, p, n_signals, size, spoil=d.as_drawn):
    make = partial(d.plain, n=n, p=p, n_signals=n_signals, size=size)
    return Regime(LINEAR, f"{n}×{p}, {n_signals} signals of size {size}", make, spoil)


def _linear(shape, share, snr, correlation, spoil=d.as_drawn, kind=LINEAR, **more):
    n, p = shape
    k = {"few": 3, "some": min(n // 5, p // 2), "all": p}[share]
    make = partial(d.linear, n=n, p=p, n_signals=k, snr=snr, correlation=correlation, **more)
    return Regime(kind, f"{n}×{p} {correlation}, {k} signals, SNR {snr}", make, spoil)


def _responses(shape, share, snr, correlation, spoil=d.as_drawn):
    return _linear(shape, share, snr, correlation, spoil, RESPONSES, responses=(4,), rank=2)


def _curve(n, shape, snr, spacing="uniform", spoil=d.as_drawn):
    make = partial(d.curve, n=n, shape=shape, snr=snr, spacing=spacing)
    return Regime(CURVE, f"{shape} on {n} {spacing} points, SNR {snr}", make, spoil)


def _surface(n, p, snr, spoil):
    return Regime(SURFACE, f"{n}×{p}, SNR {snr}", partial(d.surface, n=n, p=p, snr=snr), spoil)


def _signal(n, shape, snr, spoil):
    make = partial(d.shaped_signal, n=n, shape=shape, snr=snr)
    return Regime(SIGNAL, f"{shape} on {n} points, SNR {snr}", make, spoil)


def _given_signal(name, mean, spoil=d.as_drawn):
    return Regime(SIGNAL, name, partial(d.signal, mean=mean), spoil)


KNOWN_FAILURES = [
    *(_plain(60, 200, 5, 0.5, how) for how in (d.all_twice, d.three_copied, d.near_copies)),
    *(_plain(60, 200, 5, 1.5, how) for how in (d.resampled, d.heavy_row)),
    _plain(40, 200, 5, 1.5, d.replicates),
    _plain(50, 500, 0, 0, d.centred),
    _plain(100, 90, 90, 100),
    _plain(100, 80, 80, 10),
    _plain(12, 8, 8, 3.5),
    _plain(15, 10, 10, 6),
    _plain(60, 20, 20, 1, d.lone_dummy),
    Regime(LINEAR, "100×200 3 latent, 10 signals of 50", d.latent),
    _linear((90, 61), "some", 0.2, "skewed"),
    Regime(
        RESPONSES,
        "300×650 markers, 4 weakly related traits",
        partial(
            d.linear, n=300, p=650, n_signals=650, snr=0.6, correlation="markers", responses=(4,)
        ),
    ),
    *(_curve(100, "sine", 8, spoil=how) for how in (d.three_copied, d.all_twice, d.outlier)),
    Regime(CURVE, "logarithm of a log-normal", d.logarithm),
    _given_signal("trend of 2 a step", 2.0 * np.arange(200)),
    _given_signal("150 zeros, then 150 of mean 50", np.repeat([0.0, 50.0], 150), d.counts),
]


def _crossed(seed, make, spoils, each, *properties):
    """Return `each` regimes for every spoil in turn, with the properties' values shuffled."""
    rng, count = np.random.default_rng(seed), each * len(spoils)
    picks = [[values[i % len(values)] for i in rng.permutation(count)] for values in properties]
    return [make(*row, spoil=spoils[i // each]) for i, row in enumerate(zip(*picks, strict=True))]


_SHAPES = [(25, 10), (60, 30), (150, 20), (50, 50), (50, 120), (80, 200)]
_SHARES, _SNRS = ["few", "some", "all"], [0.5, 4, 30, 1000]
_CORRELATIONS = ["independent", "AR(0.9)", "3 latent", "skewed"]
_ROWS = [d.heavy_tails, d.three_copied, d.resampled, d.replicates]
_ONE_ROW = [d.outlier, d.heavy_row]


def _crossings(seed):
    return [
        *_crossed(
            seed,
            _linear,
            [*[d.as_drawn] * 3, *_ROWS, *_ONE_ROW, d.near_copies, d.factors, d.centred],
            4,
            *(_SHAPES, _SHARES, _SNRS, _CORRELATIONS),
        ),
        *_crossed(
            seed, _responses, [d.as_drawn, *_ROWS], 2, _SHAPES, _SHARES, _SNRS, _CORRELATIONS
        ),
        *_crossed(
            seed,
            _curve,
            [d.as_drawn, d.as_drawn, *_ROWS, *_ONE_ROW],
            4,
            *(
                [40, 100, 200],
                ["sine", "line", "bump", "waves", "kink"],
                _SNRS,
                ["uniform", "skewed"],
            ),
        ),
        *_crossed(seed, _surface, [d.as_drawn, *_ROWS], 2, [60, 150], [2, 3, 6], _SNRS),
        *_crossed(
            seed,
            _signal,
            [d.as_drawn, d.as_drawn, d.heavy_tails, d.counts, d.resampled, d.replicates],
            4,
            *([100, 300, 600], ["steps", "teeth", "bump", "line"], _SNRS),
        ),
    ]


def regimes(half):
    """List the regimes of one half, or the fresh ones. Each belongs to the first that drew it."""
    drawn = {
        DEVELOPMENT: KNOWN_FAILURES + _crossings(0)[::2],
        REPORTING: _crossings(0)[1::2],
        FRESH: _crossings(1)[1::2],
    }
    first = {}
    for name, members in drawn.items():
        for regime in members:
            first.setdefault(regime.title, (name, regime))
    return [regime for name, regime in first.values() if name == half]
