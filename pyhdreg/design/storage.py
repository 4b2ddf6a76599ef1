"""What a kind of storage must offer."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import numpy as np
from scipy import sparse

from .._typing import Bools, Floats, Ints
from .threads import each_piece, matmul

#: The most values that a temporary block of X holds.
BLOCK = 2**21

#: The most values of X that a method may copy into memory (2 GB).
MAX_DENSE = 250_000_000

#: Some sorted columns, and a function to call on a storage that holds only them.
Job = tuple[Ints, Callable[["Storage"], Any]]


def check_dense_size(rows: int, columns: int) -> None:
    """Refuse to make a dense copy that is too large, before it is allocated."""
    if rows * columns > MAX_DENSE:
        raise ValueError(
            f"This method needs a dense matrix of {rows} rows and {columns} columns, more than the "
            f"limit of {MAX_DENSE:,} values. Lasso, GroupLasso and LeaderPursuit need none."
        )


def blocks(length: int, other: int, least: int = 1) -> Iterator[slice]:
    """Cut an axis into slices that hold about `BLOCK` values, given the other axis's length."""
    return slices(length, max(BLOCK // max(other, 1), least))


def slices(length: int, step: int) -> Iterator[slice]:
    """Cut an axis into slices of `step` entries."""
    return (slice(start, start + step) for start in range(0, length, step))


def cancels(squares: Floats, mass: Any, centre: Floats) -> Bools:
    """Tell which sums of squares would lose a digit if they were centred after being summed."""
    return mass * centre**2 > 0.9 * squares


def sum_of(
    multiply: Callable[[slice], Floats], parts: list[slice], threaded: bool = False
) -> Floats:
    """Add up the new arrays that BLAS gives for one or more parts of X."""
    products = each_piece(multiply, parts, threaded)
    out = next(products)
    for more in products:
        out += more
    return out


class Storage(ABC):
    """The caller's matrix, never changed and never copied whole.

    `rows` are sorted indices without repeats, and `weights` has one entry for each of them.
    Every result is float64.
    """

    shape: tuple[int, int]
    #: Whether products of columns skip so many zeros that they beat those of dense blocks.
    is_sparse = False
    #: The share of the values that is stored.
    density = 1.0
    #: Whether X lies on other machines, where `run` does its work.
    is_remote = False

    @property
    def values(self) -> Any:
        """X, for a splitter to look at. If it is not one array, it has no columns."""
        return np.empty((self.shape[0], 0))

    @property
    def nbytes(self) -> int:
        """The size of the stored values."""
        return int(8 * self.density * self.shape[0] * self.shape[1])

    @abstractmethod
    def moments(self, rows: Ints, weights: Floats) -> tuple[Floats, Floats]:
        """Return each column's weighted mean, and its weighted sum of squares about that mean."""

    @abstractmethod
    def correlate(self, vectors: Floats) -> Floats:
        """Return ``vectors @ X``, for vectors (m, all rows), in one pass."""

    @abstractmethod
    def fetch(self, rows: Ints, columns: Ints, centre: Floats) -> Floats:
        """Return ``(X[rows][:, columns] - centre).T`` as a new array, in either order."""

    def product(self, coef: Floats) -> Floats:
        """Return ``X @ coef``. A NaN or an infinity anywhere in X shows in it, even beside a 0."""
        rows, used = np.arange(self.shape[0]), np.flatnonzero(coef)
        if self.suspect_columns().size:
            return np.full(rows.size, np.nan)
        return self.multiply(rows, used, np.zeros(used.size), coef[None, used])[0]

    def products(self, coefs: Floats) -> Floats:
        """Return ``coefs @ X.T``, for a few coefs (m, p) and an X that is known to be finite."""
        rows, columns = map(np.arange, self.shape)
        return self.multiply(rows, columns, np.zeros(columns.size), coefs)

    def multiply(self, rows: Ints, columns: Ints, centre: Floats, coefs: Floats) -> Floats:
        """Return ``coefs @ fetch(...)``, for coefs (m, columns)."""
        out = np.empty((len(coefs), rows.size))
        for part in blocks(rows.size, 8 * max(columns.size, len(coefs)), least=64):
            first, *others = blocks(max(columns.size, 1), rows[part].size)
            out[:, part] = coefs[:, first] @ self.fetch(rows[part], columns[first], centre[first])
            for some in others:
                out[:, part] += coefs[:, some] @ self.fetch(rows[part], columns[some], centre[some])
        return out

    def gram(
        self, rows: Ints, weights: Floats | None, centre: Floats, left: Ints, right: Ints | None
    ) -> Floats:
        """Return the weighted inner products of two sets of columns, or of `left` with itself.

        `centre`, which has an entry for every column of X, is subtracted first. It is either 0 or
        the weighted means over `rows`.
        """
        other = left if right is None else right

        def multiply(part: slice) -> Floats:
            first = self.fetch(rows[part], left, centre[left])
            second = first if right is None else self.fetch(rows[part], right, centre[right])
            if weights is not None:
                first *= np.sqrt(weights[part]) if right is None else weights[part]
            return matmul(first, second.T)

        # A block must be tall enough to repay adding its product to the sum.
        width, least = max(left.size, other.size), min(left.size + 1, other.size + 1, 512)
        return sum_of(multiply, list(blocks(rows.size, 4 * width, least=least)))

    def group_grams(
        self, rows: Ints, weights: Floats | None, centre: Floats, groups: Ints
    ) -> Floats:
        """Do as `gram` for each row of `groups` (count, size); return (count, size, size)."""
        count, size = groups.shape
        out = np.zeros((count, size, size))
        for part in blocks(rows.size, 8 * size, least=256):
            # A share of a block stays in the cache between being fetched and being multiplied.
            for some in blocks(count, 32 * size * rows[part].size):
                columns = groups[some].ravel()
                block = self.fetch(rows[part], columns, centre[columns])
                if weights is not None:
                    block *= np.sqrt(weights[part])
                block = block.reshape(-1, size, block.shape[1])
                out[some] += block @ block.mT
        return out

    def row_gram(self, rows: Ints, columns: Ints, centre: Floats, factors: Floats) -> Floats:
        """Return the inner products of the rows of some sorted columns, centred and then scaled."""

        def multiply(part: slice) -> Floats:
            block = self.fetch(rows, columns[part], centre[part])
            block *= factors[part, None]
            return matmul(block.T, block)

        return sum_of(multiply, list(blocks(max(columns.size, 1), rows.size, least=256)))

    def row_squares(self, rows: Ints, columns: Ints, centre: Floats, factors: Floats) -> Floats:
        """Return the diagonal of `row_gram`."""
        out = np.zeros(rows.size)
        for part in blocks(rows.size, 8 * columns.size, least=64):
            for some in blocks(columns.size, rows[part].size):
                block = self.fetch(rows[part], columns[some], centre[some])
                out[part] += factors[some] ** 2 @ np.square(block, out=block)
        return out

    def nonzeros(self, rows: Ints, columns: Ints) -> sparse.csc_array:
        """Return one or more columns as a sparse matrix (rows, columns) that stores no zero."""
        parts = (columns[some] for some in blocks(columns.size, rows.size))
        found = (self.fetch(rows, part, np.zeros(part.size)).T for part in parts)
        return sparse.hstack([sparse.csc_array(block) for block in found], "csc")

    def project(self, rows: Ints, columns: Ints, centre: Floats, vectors: Any) -> Floats:
        """Return ``fetch(...) @ vectors.T``, for sparse vectors (m, rows)."""
        out = np.empty((columns.size, vectors.shape[0]))
        for some in blocks(columns.size, rows.size, least=8):  # 8 values fill a cache line
            out[some] = (vectors @ self.fetch(rows, columns[some], centre[some]).T).T
        return out

    def run(self, jobs: Iterable[Job]) -> Iterator[Any]:
        """Yield the result of each job, computed where the data lies. Only if `is_remote`."""
        raise NotImplementedError

    def suspect_columns(self) -> Ints:
        """Return the columns whose values are not all finite, or overflow when summed."""
        with np.errstate(invalid="ignore", over="ignore"):
            return np.flatnonzero(~np.isfinite(self.correlate(np.ones((1, self.shape[0])))[0]))
