"""Dask arrays: each chunk is read where it lies, as a dense array, and only results travel."""

from collections.abc import Callable, Iterator
from typing import Any

import dask
import numpy as np
from numpy.typing import NDArray

from .._solvers.jit import Floats, Ints
from .dense import Dense
from .storage import Storage


class Distributed(Storage):
    """A Dask array with any chunks, on the present scheduler.

    Every task is a pure function of a chunk, so the scheduler can redo those of a lost worker.
    """

    def __init__(self, array: Any) -> None:
        if array.ndim != 2 or array.dtype.kind not in "biuf" or np.isnan(array.shape).any():
            raise ValueError(
                "A Dask X must be a numeric matrix whose chunk sizes are known "
                f"(see compute_chunk_sizes), but is {array!r}."
            )
        self.shape = array.shape
        self._chunks = array.astype(np.float32 if array.dtype == np.float16 else array.dtype)
        self._chunks = self._chunks.to_delayed()
        self._edges = [np.cumsum([0, *sizes]) for sizes in array.chunks]

    def moments(self, rows: Ints, weights: Floats) -> tuple[Floats, Floats]:
        bands = list(self._split(rows, 0))
        masses = np.array([weights[part].sum() for _, part, _ in bands])
        parts = dask.compute(
            *(
                dask.delayed(_pool)(
                    [_on(chunks[i], "moments", local, weights[part]) for i, part, local in bands],
                    masses,
                )
                for chunks in self._chunks.T
            )
        )
        mean, squares = np.concatenate(parts, axis=1)
        return mean, squares

    def correlate(self, vectors: Floats) -> Floats:
        pieces = [dask.delayed(piece) for piece in np.split(vectors, self._edges[0][1:-1], axis=1)]
        sums = (
            _total([_on(chunk, "correlate", v) for chunk, v in zip(chunks, pieces, strict=True)])
            for chunks in self._chunks.T
        )
        return np.concatenate(dask.compute(*sums), axis=1)

    def fetch(self, rows: Ints, columns: Ints, centre: Floats) -> Floats:
        wanted, at = np.unique(columns, return_inverse=True)
        tasks = (
            _on(band, "fetch", local, at, centre) for band, _, local in self._bands(rows, wanted)
        )
        return np.concatenate(dask.compute(*tasks), axis=1)

    def multiply(self, rows: Ints, columns: Ints, centre: Floats, coefs: Floats) -> Floats:
        wanted, at = np.unique(columns, return_inverse=True)
        bands = self._bands(rows, wanted)
        tasks = (_on(band, "multiply", local, at, centre, coefs) for band, _, local in bands)
        return np.concatenate(dask.compute(*tasks), axis=1)

    def gram(
        self, rows: Ints, weights: Floats | None, centre: Floats, left: Ints, right: Ints | None
    ) -> Floats:
        wanted = np.unique(left if right is None else np.append(left, right))
        sides = [None if side is None else np.searchsorted(wanted, side) for side in (left, right)]
        tasks = [
            _on(
                band,
                "gram",
                local,
                None if weights is None else weights[part],
                centre[wanted],
                *sides,
            )
            for band, part, local in self._bands(rows, wanted)
        ]
        return _total(tasks).compute()

    def _split(self, indices: Ints, axis: int) -> Iterator[tuple[int, slice, Ints]]:
        """Yield each chunk that holds some of the sorted `indices`, which ones, and where."""
        edges = self._edges[axis]
        cuts = np.searchsorted(indices, edges)
        for k in np.flatnonzero(np.diff(cuts)):
            part = slice(cuts[k], cuts[k + 1])
            yield k, part, indices[part] - edges[k]

    def _bands(self, rows: Ints, columns: Ints) -> Iterator[tuple[Any, slice, Ints]]:
        """Split `rows` as `_split` does, with the sorted `columns` of each band in one array."""
        stripes = list(self._split(columns, 1)) or [(0, slice(0), columns)]
        for i, part, local in self._split(rows, 0):
            pieces = [dask.delayed(np.take)(self._chunks[i, j], at, 1) for j, _, at in stripes]
            yield dask.delayed(np.hstack)(pieces), part, local


def _on(chunk: Any, operation: str, *arguments: Any) -> Any:
    """Schedule an operation of `Dense` on a chunk."""
    return dask.delayed(_apply)(getattr(Dense, operation), chunk, *arguments)


def _apply(operation: Callable[..., Any], chunk: NDArray[Any], *arguments: Any) -> Any:
    with np.errstate(invalid="ignore", over="ignore"):  # the client names the column at fault
        return operation(Dense(np.asarray(chunk)), *arguments)


def _total(terms: list[Any]) -> Any:
    """Add up lazy arrays in a tree, so that no worker holds more than a few."""
    while len(terms) > 1:
        terms = [dask.delayed(sum)(terms[k : k + 8]) for k in range(0, len(terms), 8)]
    return terms[0]


def _pool(moments: list[tuple[Floats, Floats]], masses: Floats) -> Floats:
    """Combine the means and sums of squares of several bands of rows."""
    means, squares = np.array(moments).transpose(1, 0, 2)
    with np.errstate(invalid="ignore", over="ignore"):
        mean = means[0] + masses @ (means - means[0]) / masses.sum()
        return np.array([mean, squares.sum(axis=0) + masses @ (means - mean) ** 2])
