"""The results that several adapters share."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class GridPath:
    """Fits at m decreasing levels."""

    alphas: np.ndarray
    coefs: np.ndarray  # m × p
    intercepts: np.ndarray


@dataclass(frozen=True)
class CrossValidated:
    """The fits on all rows, and the mean squared held-out error at each level."""

    path: GridPath
    errors: np.ndarray
    standard_errors: np.ndarray

    @property
    def best(self) -> int:
        """The index of the first smallest error."""
        return int(np.argmin(self.errors))

    @property
    def one_se(self) -> int:
        """The first index whose error is within one standard error of the smallest."""
        return int(np.argmax(self.errors <= (self.errors + self.standard_errors)[self.best]))
