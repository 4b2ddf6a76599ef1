"""X read as a single column of positions along a line."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from .._typing import Floats, Ints
from .data import Features
from .design import ROUNDING


@dataclass(eq=False)
class Positions:
    """The k distinct positions of n rows, which may come unsorted, tied and weighted.

    Least squares on the rows is weighted least squares on the `means` at the distinct positions,
    plus the sum of squares `within` them.
    """

    #: The distinct positions (k,), increasing, in the caller's units.
    values: Floats
    #: For each row in use (n,), its place in `values`.
    index: Ints
    #: The rows' weights (n,), with mean 1.
    row_weights: Floats

    @classmethod
    def of(cls, features: Features, method: str) -> "Positions":
        """Sort the rows once for all methods and responses; `method` is named in errors."""
        if "positions" not in features.cache:
            x = read_column(features, method)
            if (x[1:] > x[:-1]).all():  # as a signal usually comes
                values, index = x.copy(), np.arange(x.size)
            else:
                values, index = np.unique(x, return_inverse=True)
            if values[-1] - values[0] <= ROUNDING * abs(values[0]):
                values, index = values[:1], np.zeros_like(index)
            weights = np.ones(x.size) if features.weights is None else features.weights
            features.cache["positions"] = cls(values, index, weights)
        return features.cache["positions"]

    def __len__(self) -> int:
        return len(self.values)

    @cached_property
    def weights(self) -> Floats:
        """The total weight (k,) at each position. They add up to n."""
        return np.bincount(self.index, self.row_weights)

    @cached_property
    def counts(self) -> Ints:
        """The number of rows (k,) at each position."""
        return np.bincount(self.index)

    @property
    def span(self) -> float:
        """The distance from the first position to the last, or 1 if there is only one."""
        return float(self.values[-1] - self.values[0]) or 1.0

    def means(self, y: Floats) -> Floats:
        """Return the weighted mean (k,) at each position of `y` (n,), which is not yet weighted."""
        return np.bincount(self.index, self.row_weights * y) / self.weights

    def within(self, y: Floats) -> float:
        """Return the weighted sum of squares of `y` about its `means`, which no fit can lower."""
        if len(self) == y.size:
            return 0.0
        return float(self.row_weights @ (y - self.means(y)[self.index]) ** 2)


def read_column(features: Features, method: str) -> Floats:
    """Return the position (n,) of each row in use, in the caller's order and units."""
    width = features.storage.shape[1]
    if width != 1:
        raise ValueError(
            f"{method} takes X as a single column of positions, but X has {width} columns. "
            "Pass one of them, such as X[:, [0]], or use KernelRidge or SparseAdditive."
        )
    x = features.matrix()[:, 0]
    if not np.isfinite(x).all():
        features.refuse(0)
    return x
