"""The data of a case, built only when the case runs."""

from collections.abc import Callable
from dataclasses import dataclass
from types import SimpleNamespace
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from r_reference import fixtures

N_TEST = 500
LAYOUTS: dict[str, Callable[[np.ndarray], Any]] = {
    "C order": np.ascontiguousarray,
    "Fortran order": np.asfortranarray,
    "DataFrame": lambda X: pd.DataFrame(X).add_prefix("x"),
}


@dataclass(frozen=True)
class Input:
    """A label for the report, and a function that returns the variables as a dict."""

    label: str
    make: Callable[[], dict[str, Any]]

    def plus(self, **extras: Callable[[SimpleNamespace], Any]) -> "Input":
        """Add or replace variables, each a function of those before it."""

        def make() -> dict[str, Any]:
            variables = self.make()
            for name, compute in extras.items():
                variables[name] = compute(SimpleNamespace(**variables))
            return variables

        return Input(self.label, make)


def simulated(
    n: int,
    p: int,
    *,
    rho: float = 0.5,
    n_signals: int = 15,
    snr: float = 3.0,
    group_size: int = 1,
    layout: str = "C order",
    seed: int = 0,
) -> Input:
    """An autoregressive Gaussian design: see `r_reference.fixtures.simulation`."""

    def make() -> dict[str, Any]:
        data = fixtures.simulation(
            seed, n + N_TEST, p, n_signals=n_signals, rho=rho, snr=snr, group_size=group_size
        )
        return _split(data, np.arange(n + N_TEST) < n, layout)

    parts = [
        f"{n} × {p}",
        f"AR({rho:g})" if rho else "independent",
        f"{n_signals} signals" if group_size == 1 else f"{n_signals} groups of {group_size} active",
        f"SNR {snr:g}" if snr != 3 else "",
        layout if layout != "C order" else "",
        f"seed {seed}" if seed else "",
    ]
    return Input(", ".join(filter(None, parts)), make)


def fresh(**options: Any) -> Input:
    """A simulation whose shape, correlation and noise are drawn anew in every run."""
    rng = np.random.default_rng()
    drawn = {
        "n": int(rng.integers(50, 400)),
        "p": int(np.exp(rng.uniform(np.log(100), np.log(3000)))),
        "rho": float(rng.choice([0, 0.3, 0.6, 0.8])),
        "n_signals": int(rng.integers(5, 20)),
        "snr": float(rng.choice([1, 3, 10])),
        "seed": int(rng.integers(1, 10**4)),
    }
    return simulated(**drawn | options)


def real(name: str) -> Input:
    """A data set of `r_reference.fixtures.REAL`, with every fifth row held out."""

    def make() -> dict[str, Any]:
        data = fixtures.REAL[name]()
        return _split(data, np.arange(len(data.y)) % 5 != 0, "C order")

    return Input(name, make)


def thinned(n: int, p: int) -> Input:
    """A sparse matrix with one entry in fifty, as in text or rare genotypes, and 15 signals."""

    def make() -> dict[str, Any]:
        rng = np.random.default_rng(0)
        X = sparse.random_array(
            (n + N_TEST, p), density=0.02, format="csc", rng=rng, data_sampler=rng.standard_normal
        )
        return _first_rows(n, X, X[:, :15].sum(axis=1) + 0.3 * rng.standard_normal(n + N_TEST))

    return Input(f"{n} × {p}, sparse, 2% filled", make)


def linear(label: str, n: int, p: int, draw_coef: Callable[[np.random.Generator], Any]) -> Input:
    """Independent Gaussian columns, coefficients (p,) or (p, responses), and noise of sd 3."""

    def make() -> dict[str, Any]:
        rng = np.random.default_rng(0)
        X = rng.standard_normal((n + N_TEST, p))
        mean = X @ draw_coef(rng)
        return _first_rows(n, X, mean + 3 * rng.standard_normal(mean.shape))

    return Input(f"{n} × {p}, {label}", make)


def curve(n: int, dimensions: int = 1) -> Input:
    """A sine of the first of some uniform columns, plus the others."""

    def make() -> dict[str, Any]:
        rng = np.random.default_rng(0)
        X = rng.uniform(size=(n + N_TEST, dimensions))
        mean = np.sin(8 * X[:, 0]) + X[:, 1:].sum(axis=1)
        return _first_rows(n, X, mean + 0.3 * rng.standard_normal(n + N_TEST))

    return Input(f"{n} × {dimensions}, uniform", make)


def _first_rows(n: int, X: Any, y: np.ndarray) -> dict[str, Any]:
    return {"X": X[:n], "y": y[:n], "X_test": X[n:], "y_test": y[n:]}


def _split(data: fixtures.Data, train: np.ndarray, layout: str) -> dict[str, Any]:
    arrange = LAYOUTS[layout]
    return {
        "X": arrange(data.X[train]),
        "y": data.y[train],
        "X_test": arrange(data.X[~train]),
        "y_test": data.y[~train],
        "groups": data.groups,
    }
