"""A response as a signal: one value for each position."""

from dataclasses import dataclass

import numpy as np

from ..._solvers.signals.segments import segments_rss
from ..._typing import Floats, Ints
from ...design import LeastSquares
from ...design.positions import Positions


@dataclass(eq=False)
class Signal:
    """A problem's response in the order of the positions, centred, with ties averaged."""

    positions: Positions
    values: Floats
    weights: Floats
    #: The sum of squares of the rows about these values, which no fit can lower.
    within: float

    @classmethod
    def of(cls, problem: LeastSquares, method: str) -> "Signal":
        """Average the rows at each position; `method` is named in errors."""
        positions, y = Positions.of(problem.data.features, method), problem.centred
        return cls(positions, positions.means(y), positions.weights, positions.within(y))

    def totals(self, starts: Ints) -> Floats:
        """Return the weight of each segment."""
        return np.add.reduceat(self.weights, starts)

    def means(self, starts: Ints) -> Floats:
        """Return the weighted mean of each segment."""
        return np.add.reduceat(self.weights * self.values, starts) / self.totals(starts)

    def spread(self, starts: Ints, heights: Floats) -> Floats:
        """Repeat one value per segment at each of its positions."""
        return heights.repeat(np.concatenate([starts[1:], [self.values.size]]) - starts)

    def residuals(self, starts: Ints) -> Floats:
        """Return the values less the means of their segments."""
        return self.values - self.spread(starts, self.means(starts))

    def rss(self, starts: Ints) -> float:
        """Return the residual sum of squares of the segments' means."""
        return segments_rss(self.values, self.weights, starts) + self.within
