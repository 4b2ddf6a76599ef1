"""Large designs that are quick to make, and responses with a known support."""

from pathlib import Path
from typing import Any

import dask
import dask.array as da
import numpy as np
from scipy import sparse

N_SIGNALS = 20


def response(X: Any, size: float = 1.0, count: int = N_SIGNALS) -> np.ndarray:
    """Unit noise, plus `count` evenly spaced columns with coefficients of this `size`."""
    n, p = X.shape
    signal = X[:, np.linspace(0, p - 1, count).astype(int)] @ np.full(count, size)
    return np.asarray(signal) + np.random.default_rng(1).standard_normal(n)


def uniform(n: int, p: int, dtype: type = np.float64) -> np.ndarray:
    """Independent columns of mean 0 and variance 1."""
    X = np.random.default_rng(0).random((n, p), dtype)
    X -= 0.5
    X *= 12**0.5
    return X


def scattered(n: int, p: int, per_column: int = 20) -> sparse.csc_array:
    """Gaussian values, one in each of `per_column` bands of rows; columns of unit mean square."""
    rng, band = np.random.default_rng(0), n // per_column
    rows = rng.integers(band, size=(p, per_column), dtype=np.int32)
    rows += band * np.arange(per_column, dtype=np.int32)
    values = rng.standard_normal((p, per_column))
    values *= np.sqrt(n / np.einsum("ij,ij->i", values, values))[:, None]
    starts = np.arange(0, values.size + 1, per_column, dtype=np.int32)
    return sparse.csc_array((values.ravel(), rows.ravel(), starts), (n, p))


def write_genotypes(file: Path, count: int) -> None:
    """Write `count` or a few more bytes, each the sum of two fair coins."""
    bits, ones = np.random.PCG64(0), np.uint64(0x0101010101010101)
    with file.open("wb") as out:
        while out.tell() < count:
            words = bits.random_raw(2**15)
            for shift in range(0, 8, 2):
                out.write((words >> shift & ones) + (words >> shift + 1 & ones))


def read_lazily(file: Path, n: int, p: int, n_chunks: int) -> da.Array:
    """A Dask array of such a file, stored by columns, whose workers read their own chunks."""
    width, read = p // n_chunks, dask.delayed(np.fromfile)
    chunks = [
        read(file, np.int8, n * width, offset=k * n * width).reshape(width, n).T
        for k in range(n_chunks)
    ]
    return da.hstack([da.from_delayed(chunk, (n, width), np.int8) for chunk in chunks])
