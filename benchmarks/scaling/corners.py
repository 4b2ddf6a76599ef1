"""Time default fits on the shapes that cost them the most.

It imports nothing from its neighbours, so it can be run on another checkout:
``PYTHONPATH=checkout python benchmarks/scaling/corners.py wide-dantzig``.
"""

import argparse
from collections.abc import Callable
from functools import partial
from time import perf_counter
from typing import Any

import numpy as np
import pandas as pd

import pyhdreg as hd

#: X, y, and the mean of y. The noise has unit variance.
Draw = tuple[Any, np.ndarray, np.ndarray]


def dense(rng: np.random.Generator, shrink: float) -> Draw:
    """10000×3000. Every column has a Gaussian coefficient, and the SNR is 4."""
    n, p = int(10_000 / shrink), int(3000 / shrink)
    X = rng.standard_normal((n, p))
    return _noisy(rng, X, X @ rng.normal(0, 2 / p**0.5, p))


def factor(rng: np.random.Generator, shrink: float) -> Draw:
    """50,000 rows of 10 numbers and a factor of 5,000 levels, all with Gaussian effects."""
    n, levels = int(50_000 / shrink), int(5000 / shrink)
    numbers, codes = rng.standard_normal((n, 10)), rng.integers(levels, size=n)
    X = pd.DataFrame(numbers).add_prefix("x").assign(level=pd.Categorical(codes))
    return _noisy(rng, X, numbers @ rng.standard_normal(10) + rng.standard_normal(levels)[codes])


def wide(rng: np.random.Generator, shrink: float, count: int = 20) -> Draw:
    """2000×20000, with 20 coefficients of 1; for `Dantzig`, 10."""
    X = rng.standard_normal((int(2000 / shrink), int(20_000 / shrink)))
    return _noisy(rng, X, X[:, rng.choice(X.shape[1], count, replace=False)].sum(axis=1))


def many_signals(rng: np.random.Generator, shrink: float) -> Draw:
    """500×5000, with 100 coefficients of 1."""
    X = rng.standard_normal((int(500 / shrink), int(5000 / shrink)))
    return _noisy(rng, X, X[:, :100].sum(axis=1))


def responses(rng: np.random.Generator, shrink: float) -> Draw:
    """200×500, and 1,000 responses that each have 5 coefficients of 1."""
    X = rng.standard_normal((200, 500))
    supports = [rng.choice(500, 5, replace=False) for _ in range(max(int(1000 / shrink), 2))]
    return _noisy(rng, X, X[:, supports].sum(axis=2))


def _noisy(rng: np.random.Generator, X: Any, mean: np.ndarray) -> Draw:
    return X, mean + rng.standard_normal(mean.shape), mean


def _together(method: Any) -> Callable[[Any, np.ndarray], list[Any]]:
    return lambda X, y: [method().fit(X, y)]


def _in_a_loop(X: Any, Y: np.ndarray) -> list[Any]:
    return [hd.Lasso().fit(X, y) for y in Y.T]


CORNERS = {
    "dense-lasso": (dense, _together(hd.Lasso)),
    "dense-pursuit": (dense, _together(hd.LeaderPursuit)),
    "factor-lasso": (factor, _together(hd.Lasso)),
    "factor-group": (factor, _together(hd.GroupLasso)),
    "many-signals-mcp": (many_signals, _together(hd.MCP)),
    "wide-spike-slab": (wide, _together(hd.SpikeSlab)),
    "wide-dantzig": (partial(wide, count=10), _together(hd.Dantzig)),
    "wide-best-of": (wide, _together(hd.BestOf)),
    "responses": (responses, _together(hd.Lasso)),
    "responses-loop": (responses, _in_a_loop),
}


def measure(name: str, shrink: float = 1.0) -> dict[str, str]:
    """Fit once on a twentieth of the size, to load the kernels, and once against the clock."""
    draw, fit = CORNERS[name]
    fit(*draw(np.random.default_rng(1), 20)[:2])
    X, y, mean = draw(np.random.default_rng(0), shrink)
    start = perf_counter()
    fits = fit(X, y)
    seconds = perf_counter() - start
    risk = np.mean((np.column_stack([f.predict(X) for f in fits]) - mean.reshape(len(y), -1)) ** 2)
    kept = sum(np.count_nonzero(f.coef_) for f in fits)
    return {
        "Fit": name,
        "Input": getattr(draw, "func", draw).__doc__,
        "Time": f"{seconds:.3g} s",
        "Coefficients": str(kept),
        "Risk": f"{risk:.4g}",
    }


def main(arguments: list[str] | None = None) -> None:
    """Run the command line."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corners", nargs="+", choices=CORNERS)
    parser.add_argument("--shrink", type=float, default=1.0, help="divide the large sizes by this")
    options = parser.parse_args(arguments)
    for name in options.corners:
        print(*measure(name, options.shrink).values(), sep=" | ", flush=True)


if __name__ == "__main__":
    main()
