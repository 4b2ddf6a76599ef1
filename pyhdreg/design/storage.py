"""What a kind of storage must offer."""

from abc import ABC, abstractmethod
from collections.abc import Iterator

import numpy as np

from .._solvers.jit import Floats, Ints

#: The most values that a temporary block of X holds.
BLOCK = 2**21

#: The most values of X that a method may copy into memory (2 GB).
MAX_DENSE = 250_000_000


def check_dense_size(rows: int, columns: int) -> None:
    """Refuse to make a dense copy that is too large, before it is allocated."""
    if rows * columns > MAX_DENSE:
        raise ValueError(
            f"This method needs a dense matrix of {rows} rows and {columns} columns, more than the "
            f"limit of {MAX_DENSE:,} values. Lasso, GroupLasso and LeaderPursuit need none."
        )


def blocks(length: int, other: int, least: int = 1) -> Iterator[slice]:
    """Cut an axis into slices that hold about `BLOCK` values, given the other axis's length."""
    step = max(BLOCK // max(other, 1), least)
    return (slice(start, start + step) for start in range(0, length, step))


class Storage(ABC):
    """The caller's matrix, never changed and never copied whole.

    `rows` are sorted indices without repeats, and `weights` has one entry for each of them.
    Every result is float64.
    """

    shape: tuple[int, int]

    @abstractmethod
    def moments(self, rows: Ints, weights: Floats) -> tuple[Floats, Floats]:
        """Return each column's weighted mean, and its weighted sum of squares about that mean."""

    @abstractmethod
    def correlate(self, vectors: Floats) -> Floats:
        """Return ``vectors @ X``, for vectors (m, all rows), in one pass."""

    @abstractmethod
    def fetch(self, rows: Ints, columns: Ints, centre: Floats) -> Floats:
        """Return ``(X[rows][:, columns] - centre).T`` as a new array, in either order."""

    def multiply(self, rows: Ints, columns: Ints, centre: Floats, coefs: Floats) -> Floats:
        """Return ``coefs @ fetch(...)``, for coefs (m, columns)."""
        out = np.empty((len(coefs), rows.size))
        for part in blocks(rows.size, columns.size):
            out[:, part] = coefs @ self.fetch(rows[part], columns, centre)
        return out

    def gram(
        self, rows: Ints, weights: Floats | None, centre: Floats, left: Ints, right: Ints | None
    ) -> Floats:
        """Return the weighted inner products of two sets of columns, or of `left` with itself.

        `centre`, which has an entry for every column of X, is subtracted first.
        """
        other = left if right is None else right
        out = np.zeros((left.size, other.size))
        for part in blocks(rows.size, max(left.size, other.size), least=256):
            first = self.fetch(rows[part], left, centre[left])
            second = first if right is None else self.fetch(rows[part], right, centre[right])
            if weights is not None:
                first *= np.sqrt(weights[part]) if right is None else weights[part]
            out += first @ second.T
        return out

    def group_grams(
        self, rows: Ints, weights: Floats | None, centre: Floats, groups: Ints
    ) -> Floats:
        """Do as `gram` for each row of `groups` (count, size); return (count, size, size)."""
        count, size = groups.shape
        out = np.zeros((count, size, size))
        for part in blocks(rows.size, 8 * size, least=256):
            # An eighth of a block stays in the cache between being fetched and being multiplied.
            for some in blocks(count, 8 * size * rows[part].size):
                columns = groups[some].ravel()
                block = self.fetch(rows[part], columns, centre[columns])
                if weights is not None:
                    block *= np.sqrt(weights[part])
                block = block.reshape(-1, size, block.shape[1])
                out[some] += block @ block.mT
        return out

    def suspect_columns(self) -> Ints:
        """Return the columns whose values are not all finite, or overflow when summed."""
        with np.errstate(invalid="ignore", over="ignore"):
            return np.flatnonzero(~np.isfinite(self.correlate(np.ones((1, self.shape[0])))[0]))
