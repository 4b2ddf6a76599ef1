"""NumPy arrays and memory maps, of any numeric type and in either order."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._solvers.dense import gather, sums_across, sums_down
from .._solvers.jit import Floats, Ints
from .storage import Storage, blocks


class Dense(Storage):
    """An array that is read in place, along its own order."""

    def __init__(self, array: NDArray[Any]) -> None:
        self.shape = (array.shape[0], array.shape[1])
        # Always read-only: the caller's data is safe, and kernels compile for one kind of array.
        self._array = array.view(np.uint8 if array.dtype == bool else array.dtype, np.ndarray)
        self._array.flags.writeable = False
        self._by_column = not array.flags.c_contiguous and (
            abs(array.strides[0]) < abs(array.strides[1])
        )

    def moments(self, rows: Ints, weights: Floats) -> tuple[Floats, Floats]:
        # Sums are taken about one of the rows, so that a large mean cancels nothing.
        sums = np.zeros((3, self.shape[1]))
        sums[0] = self._array[rows[weights.argmax()]]
        if self._by_column:
            sums_across(self._array.T, rows, weights, sums)
        else:
            sums_down(self._array, rows, weights, sums)
        shift, total, squares = sums
        offset = total / weights.sum()
        return shift + offset, np.maximum(squares - total * offset, 0.0)

    def correlate(self, vectors: Floats) -> Floats:
        array, (n, p) = self._array, self.shape
        if array.dtype == np.float64 and array.flags.forc:
            return vectors @ array
        out = np.zeros((len(vectors), p))
        for columns in blocks(p, min(n, 1024)):
            for rows in blocks(n, len(range(p)[columns])):
                out[:, columns] += vectors[:, rows] @ array[rows, columns].astype(np.float64)
        return out

    def fetch(self, rows: Ints, columns: Ints, centre: Floats) -> Floats:
        none = np.zeros(rows.size)
        if self._by_column:
            out = np.empty((columns.size, rows.size))
            gather(self._array.T, columns, rows, centre, none, out)
            return out
        out = np.empty((rows.size, columns.size))
        gather(self._array, rows, columns, none, centre, out)
        return out.T
