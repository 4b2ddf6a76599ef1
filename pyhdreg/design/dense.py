"""NumPy arrays and memory maps, of any numeric type and in either order."""

from functools import partial
from itertools import product
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._solvers.design.dense import gather
from .._solvers.design.tiles import products_across, products_down, sums_across, sums_down
from .._typing import Floats, Ints
from .storage import BLOCK, Storage, cancels, slices, sum_of
from .threads import each_piece, interruptible, matmul

#: The rows and the columns of a part of X.
Tile = tuple[slice, slice]

# An array with no more values than this is not worth compiling a kernel for.
_SMALL = 2**17
# With more vectors than this, or shorter lines, BLAS is faster than the kernels. It shares out so
# few columns badly between its threads, so those get a part of the rows each.
_FEW_VECTORS, _SHORT = 32, 128
# The multiplications in one call of BLAS: a fraction of a second.
_GRAM_WORK = 2**33


class Dense(Storage):
    """An array that is read in place, along its own order."""

    def __init__(self, array: NDArray[Any]) -> None:
        self.shape = (array.shape[0], array.shape[1])
        # Always read-only: the caller's data is safe, and kernels compile for one kind of array.
        self._array = array.view(np.uint8 if array.dtype == bool else array.dtype, np.ndarray)
        self._array.flags.writeable = False
        flags, dtype = array.flags, array.dtype
        self._by_column = not flags.c_contiguous and abs(array.strides[0]) < abs(array.strides[1])
        # Kernels cannot read the other types, which numpy converts a tile at a time.
        self._is_native = dtype.isnative and flags.aligned and dtype.char not in "eg"
        self._suits_blas = dtype == np.float64 and flags.aligned and flags.forc

    def __reduce__(self) -> tuple[Any, ...]:
        """Send a memory map to a worker in a form that joblib maps again correctly.

        joblib gives a contiguous view the order of the whole map (joblib#1019), so it is sent flat;
        it misplaces negative strides, so those are reversed; and it reads the file, so a map whose
        changes stay in memory is copied.
        """
        array = self._array
        mapped: Any = array
        while mapped is not None and not isinstance(mapped, np.memmap):
            mapped = getattr(mapped, "base", None)
        if mapped is None:
            return Dense, (array,)
        if mapped.mode == "c" or mapped.filename is None:
            return Dense, (array.copy("K"),)
        steps = tuple(slice(None, None, -1 if stride < 0 else 1) for stride in array.strides)
        array = array[steps]
        order: Any = "F" if array.flags.fnc else "C"
        return _remap, (array.ravel(order) if array.flags.forc else array, self.shape, order, steps)

    @property
    def values(self) -> Any:
        return self._array

    @property
    def nbytes(self) -> int:
        return self._array.nbytes

    def moments(self, rows: Ints, weights: Floats) -> tuple[Floats, Floats]:
        return self.moments_and_products(rows, weights, weights)[:2]

    def moments_and_products(
        self, rows: Ints, weights: Floats, vector: Floats
    ) -> tuple[Floats, Floats, Floats]:
        """Return `moments`, and from the same pass the centred columns' products with `vector`."""
        # Sums are taken about one of the rows, so that a large mean cancels nothing.
        shift = self._array[rows[weights.argmax()]].astype(np.float64)

        def sum_tile(tile: Tile) -> Floats:
            (part, columns), array = tile, self._array
            some, left = rows[part], columns.start
            if not self._is_native:
                array = array[some, columns].astype(np.float64)
                array.flags.writeable, some, left = False, np.arange(some.size), 0
            kernel, lines = (sums_across, array.T) if self._by_column else (sums_down, array)
            out = np.zeros((3, shift[columns].size))
            kernel(lines, some, left, weights[part], vector[part], shift[columns], out)
            return out

        total, squares, products = self._add_up(sum_tile, rows.size, 3, self._is_native)
        offset = total / weights.sum()
        squares = np.maximum(squares - total * offset, 0.0)
        return shift + offset, squares, products - offset * vector.sum()

    def correlate(self, vectors: Floats) -> Floats:
        array, m = self._array, len(vectors)
        blas_wins = self._suits_blas and (m == 1 or self.shape[not self._by_column] < _SHORT)
        if array.size > _SMALL and m <= _FEW_VECTORS and self._suits_kernels and not blas_wins:
            return self._correlate_in_place(vectors)
        if self._suits_blas and array.size <= 2 * BLOCK:
            return vectors @ array

        def multiply_tile(tile: Tile) -> Floats:
            return vectors[:, tile[0]] @ array[tile].astype(np.float64, copy=False)

        return self._add_up(multiply_tile, self.shape[0], m, by_kernel=False)

    def product(self, coef: Floats) -> Floats:
        is_float = self._array.dtype.kind == "f"
        if is_float and (not self._by_column or coef.all()):
            return Dense(self._array.T).correlate(coef[None])[0]
        # BLAS is free to skip a column whose coefficient is 0, and any NaN in it.
        if is_float and self._suits_kernels:
            return Dense(self._array.T)._correlate_in_place(coef[None])[0]
        return super().product(coef)

    def products(self, coefs: Floats) -> Floats:
        return Dense(self._array.T).correlate(coefs)

    def fetch(self, rows: Ints, columns: Ints, centre: Floats) -> Floats:
        if not self._is_native:
            return self._array[np.ix_(rows, columns)].T.astype(np.float64) - centre[:, None]
        is_quick = rows.size * columns.size < 8 * BLOCK
        if is_quick and _is_run(columns) and not self._by_column:
            block = self._array[:, columns[0] : columns[-1] + 1]
            return np.subtract(
                block[rows[0] : rows[-1] + 1] if _is_run(rows) else block[rows], centre
            ).T
        none = np.zeros(rows.size)
        # A copy of many blocks can take seconds.
        copy: Any = gather if is_quick else partial(interruptible, gather)
        if self._by_column:
            out = np.empty((columns.size, rows.size))
            copy(self._array.T, columns, rows, centre, none, out)
            return out
        out = np.empty((rows.size, columns.size))
        copy(self._array, rows, columns, none, centre, out)
        return out.T

    def multiply(self, rows: Ints, columns: Ints, centre: Floats, coefs: Floats) -> Floats:
        is_most = rows.size == self.shape[0] and 2 * columns.size > self.shape[1]
        if not (is_most and self._suits_blas) or centre.any() or (np.diff(columns) <= 0).any():
            return super().multiply(rows, columns, centre, coefs)
        spread = np.zeros((self.shape[1], len(coefs)))
        spread[columns] = coefs.T
        return matmul(spread.T, self._array.T)

    def gram(
        self, rows: Ints, weights: Floats | None, centre: Floats, left: Ints, right: Ints | None
    ) -> Floats:
        is_whole = right is None and weights is None and (rows.size, left.size) == self.shape
        if is_whole and self._suits_blas and self._array.size > BLOCK // 16:
            out = self._whole_gram(centre) if (np.diff(left) == 1).all() else None
            if out is not None:
                return out
        return super().gram(rows, weights, centre, left, right)

    def suspect_columns(self) -> Ints:
        return super().suspect_columns() if self._array.dtype.kind == "f" else np.empty(0, np.intp)

    @property
    def _suits_kernels(self) -> bool:
        return self._is_native and self._array.flags.forc

    def _whole_gram(self, centre: Floats) -> Floats | None:
        """Multiply X as it lies and centre afterwards, unless that would cancel digits."""
        array, (n, p) = self._array, self.shape
        sample = array[:: max(n // 128, 1)]
        if cancels(np.einsum("ij,ij->j", sample, sample), len(sample), centre).any():
            return None
        step = BLOCK // p if p < _SHORT else max(_GRAM_WORK // p**2, 256)
        parts = list(slices(n, step))
        out = sum_of(lambda part: matmul(array[part].T, array[part]), parts, p < _SHORT)
        if cancels(out.diagonal(), n, centre).any():
            return None
        sums = np.sqrt(n) * centre
        for part in slices(p, 64):
            out[part] -= sums[part, None] * sums
        return out

    def _correlate_in_place(self, vectors: Floats) -> Floats:
        array, m = self._array, len(vectors)
        height = m if self._by_column or m % 4 < 2 else m + -m % 4

        def multiply_tile(tile: Tile) -> Floats:
            (rows, columns), (n, p) = tile, array[tile].shape
            some, out = np.zeros((height, n)), np.zeros((height, p))
            some[:m] = vectors[:, rows]
            if self._by_column:
                products_across(array.T, columns.start, rows.start, some, out)
            else:
                products_down(array, rows.start, columns.start, some, out)
            return out[:m]

        return self._add_up(multiply_tile, self.shape[0], m, by_kernel=True)

    def _add_up(self, function: Any, n: int, m: int, by_kernel: bool) -> Floats:
        """Sum `function`, which gives (m, a tile's columns), over tiles of n rows in all.

        The tiles and their order do not depend on the number of threads, so nor does the result.
        """
        p = self.shape[1]
        if by_kernel or self._suits_blas:  # nothing is copied, so tiles need only be shared out
            size = min(max(n * p // (16 if by_kernel else m or 1), BLOCK), 8 * BLOCK)
        else:
            size = BLOCK // 4
        if n * p <= size:
            return function((slice(0, n), slice(0, p)))
        count, length = (p, n) if self._by_column else (n, p)
        # What a tile holds of the vectors and of the result must be small too.
        most = BLOCK // (8 * min(m, _FEW_VECTORS) or 1)
        along = min(length, size // min(count, 1024) + 1, most)
        spans = product(slices(count, min(size // along + 1, most)), slices(length, along))
        tiles = [(second, first) if self._by_column else (first, second) for first, second in spans]
        out = np.zeros((m, p))
        parts = each_piece(function, tiles, threaded=by_kernel or p < _SHORT)
        for (_, columns), part in zip(tiles, parts, strict=True):
            out[:, columns] += part
        return out


def _is_run(places: Ints) -> bool:
    """Tell whether some positions are consecutive, and enough of them to be worth asking."""
    if places.size < 32 or places[-1] - places[0] != places.size - 1:
        return False
    return bool((places[1:] > places[:-1]).all())


def _remap(values: NDArray[Any], shape: tuple[int, int], order: Any, steps: Tile) -> Dense:
    return Dense(values.reshape(shape, order=order)[steps])


def submatrix(matrix: Floats, rows: Ints, columns: Ints | None = None) -> Floats:
    """Copy some rows and columns (by default the same), without numpy's copy of whole rows."""
    columns = rows if columns is None else columns
    return Dense(matrix).fetch(rows, columns, np.zeros(columns.size)).T
