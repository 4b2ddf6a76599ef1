"""Smoothers that average y around each point, and whose matrices are not symmetric."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..._solvers.smoothers.averages import tally
from ..._typing import Floats, Ints
from ...candidates import Spaces
from ...candidates.spectral import CHAIN_WEIGHT
from ...design import Features
from ...design.storage import blocks
from ...design.threads import interruptible
from .base import Model, SmootherFits, check_size
from .noise import without_bias
from .points import Sites, spatial_order

#: The most rows for LinSelect, which takes two singular value decompositions per candidate.
MAX_LINSELECT = 1000


@dataclass(eq=False)
class Neighbourhoods(ABC):
    """The share that each site takes in the average at a point, for any amount of smoothing."""

    sites: Sites
    #: The weighted sum of y at each site.
    totals: Floats

    @abstractmethod
    def sums(self, levels: NDArray[Any], queries: Floats, own: Ints) -> Floats:
        """Return the sums (3, fits, queries) of the kernels. On a line, sort the queries."""

    @abstractmethod
    def shares(self, level: Any) -> Floats:
        """Return the shares (sites, sites) explicitly: 1 on the diagonal."""

    def stand_in(self, queries: Floats, own: Ints) -> Floats:
        """Return the predictions at queries where no other site has a share."""
        return np.zeros(len(queries))

    @property
    def slides(self) -> bool:
        """Whether a window slides along a line, so that it is best to take one fit at a time."""
        return self.sites.on_line

    def tiles(self, levels: NDArray[Any], queries: Floats, own: Ints) -> Iterator[Any]:
        """Yield the `sums` in pieces of bounded size, each after its slices of the two axes."""
        every = slice(0, max(levels.size, len(queries)))
        if self.slides:
            cuts = [(part, every) for part in blocks(levels.size, 32 * len(queries))]
        else:
            cuts = [(every, part) for part in blocks(len(queries), self.work(levels))]
        for some, part in cuts:
            yield some, part, self.sums(levels[some], queries[part], own[part])

    def work(self, levels: NDArray[Any]) -> int:
        """Return about how many values one query needs."""
        return len(self.sites) + 3 * levels.size

    def predict(self, levels: NDArray[Any], mean: float, features: Features) -> Floats:
        """Return `mean` plus the averages (fits, rows)."""
        queries = self.sites.frame(features)
        order = spatial_order(queries)
        queries, own = queries[order], np.full(order.size, -1)
        out = np.full((levels.size, order.size), np.nan)
        for some, part, (top, bottom, _) in self.tiles(levels, queries, own):
            np.divide(top, bottom, out=out[some, part], where=bottom > 0)
        empty = np.isnan(out)
        if (lonely := empty.any(axis=0)).any():
            stand_in = self.stand_in(queries[lonely], own[lonely])
            out[:, lonely] = np.where(empty[:, lonely], stand_in, out[:, lonely])
        out[:, order] = out + mean
        return out


@dataclass(kw_only=True, eq=False)
class LocalFits(SmootherFits):
    """Local averages at the values of one parameter."""

    sites: Sites

    @abstractmethod
    def _neighbourhoods(self, totals: Floats) -> Neighbourhoods:
        """Return the neighbourhoods for these sums of y at the sites."""

    @property
    def _left_out_values(self) -> NDArray[Any]:
        """The values whose neighbourhoods, less the row itself, are those of a refit without it."""
        return self._values

    @cached_property
    def rss(self) -> Floats:
        return np.maximum(self._tallies[0], self.problem.rss_floor)

    @cached_property
    def df(self) -> Floats:
        return self._tallies[1]

    @cached_property
    def minimal_penalty(self) -> Floats:
        return 2 * self.df - self._tallies[2]

    @cached_property
    def loo_squares(self) -> Floats:
        return self._tallies[3:]

    def residuals(self, which: Ints) -> Floats:
        top, bottom = self._without_row(self._values[which])
        y, weights = self._rows[:2]
        return (y * bottom - top) / (bottom + weights) * self.problem.design.sqrt_weights

    def leverages(self, which: Ints) -> Floats:
        return self._rows[1] / (self._without_row(self._values[which])[1] + self._rows[1])

    def loo_residuals(self, which: Ints) -> Floats:
        top, bottom = self._without_row(self._left_out_values[which])
        fitted = np.divide(top, bottom, out=self._rows[[4] * which.size], where=bottom > 0)
        return (self.problem.centred - fitted) * self.problem.design.sqrt_weights

    def sigma(self, index: int, error: float | None = None) -> float:
        own = super().sigma(index)
        if self.df[index] > self.n - 1 and self.n > 1:
            # Each row is its own fit. Its neighbour misses it by the noise of both.
            is_noisy = self.loo_error[index] > self.problem.rss_floor
            own = float(np.sqrt(self.loo_error[index] / 2)) if is_noisy else 0.0
        return without_bias(own, self, self.sites, index)

    def model(self, which: Ints) -> Model:
        return partial(self._around.predict, self._values[which], float(self.problem.mean))

    @cached_property
    def spaces(self) -> Spaces:
        name = type(self.method).__name__
        check_size(self.n, MAX_LINSELECT, f"LinSelect for {name}", "select='auto' or 'loo'")
        index, root, n = self.sites.pooled.index, self.problem.design.sqrt_weights, self.n
        tables = np.empty((3, len(self), n))
        for place, level in enumerate(self._values):
            shares = self._around.shares(level)[np.ix_(index, index)]
            matrix = shares * root * (root / (shares @ root**2))[:, None]
            tables[:, place] = _chain(matrix, self.problem.y)
        dim, (rss, inside, outside) = np.arange(1, n + 1), tables
        weight = CHAIN_WEIGHT * (1 + dim) + np.log(len(self))
        rss = np.maximum(rss, self.problem.rss_floor)
        return Spaces(n, dim, weight, rss, n // 2, inside, outside)

    @property
    def _values(self) -> NDArray[Any]:
        return next(iter(self.levels.values()))

    @cached_property
    def _around(self) -> Neighbourhoods:
        pooled = self.sites.pooled
        sums = np.bincount(pooled.index, pooled.row_weights * self.problem.centred)
        return self._neighbourhoods(sums)

    @cached_property
    def _rows(self) -> Floats:
        """The `rows` of `tally`, in the caller's order."""
        pooled, around, y = self.sites.pooled, self._around, self.problem.centred
        index, weights = pooled.index, pooled.row_weights
        stand_in = around.stand_in(self.sites.points, np.arange(len(pooled)))
        rest = around.totals[index] - weights * y, pooled.weights[index] - weights
        return np.array([y, weights, *rest, stand_in[index]])

    def _at_sites(self, values: NDArray[Any]) -> Iterator[Any]:
        return self._around.tiles(values, self.sites.points, np.arange(len(self.sites)))

    def _without_row(self, values: NDArray[Any]) -> Floats:
        """Return the numerators and denominators (2, fits, n), less each row's own terms."""
        out = np.empty((2, values.size, len(self.sites)))
        for some, part, sums in self._at_sites(values):
            out[:, some, part] = sums[:2]
        return out[..., self.sites.pooled.index] + self._rows[2:4, None]

    @cached_property
    def _tallies(self) -> Floats:
        """The `out` of `tally`."""
        pooled, m = self.sites.pooled, len(self)
        both = np.concatenate([self._values, self._left_out_values])
        values, place = np.unique(both, return_inverse=True)
        rows = self._rows.take(np.argsort(pooled.index), axis=1)
        starts, out = np.concatenate([[0], pooled.counts.cumsum()]), np.zeros((values.size, 6))
        for some, part, sums in self._at_sites(values):
            tally(sums, starts[part.start :], rows, out[some])
        return np.vstack([out[place[:m], :3].T, out[place[m:], 3:].T])


def _chain(matrix: Floats, y: Floats) -> Floats:
    """Return the `rss`, `inside` and `outside` of a smoother's spaces of dimension 1 to n.

    They take first the directions that it changes least. `inside` is infinite where there is none.
    """
    left, values, right = interruptible(np.linalg.svd, matrix)
    rank = np.count_nonzero(values > 1e-8 * values[0])
    left, values, right = left[:, :rank], values[:rank], right[:rank]
    _, change, turn = interruptible(np.linalg.svd, np.diag(1 / values) - right @ left)
    coordinates = y @ left
    target, fitted = turn[::-1] @ coordinates, turn[::-1] @ (values * (right @ y))
    out = np.zeros((3, y.size))
    out[::2, : rank - 1] = np.cumsum(np.square([target, fitted])[:, :0:-1], axis=1)[:, ::-1]
    out[0] += ((y - left @ coordinates) ** 2).sum()
    out[1, :rank], out[1, rank:] = np.cumsum((target - fitted) ** 2), np.inf
    # Directions that are left alone tie, and no space may split them.
    out[1, : max(np.count_nonzero(change < 1e-6) - 1, 0)] = np.inf
    return out
