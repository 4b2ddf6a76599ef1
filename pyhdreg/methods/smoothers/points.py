"""The rows of X as points, between which distances are measured."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.spatial.distance import cdist

from ..._solvers.smoothers.search import LEAF, complete_squares
from ..._typing import Floats, Ints
from ...design import Design, Features
from ...design.design import ROUNDING
from ...design.positions import Positions

#: In more dimensions than this, a matrix product is the quicker way to distances.
FEW_DIMENSIONS = 10
# A fit is looked at in so many gaps at most.
_WIDE_GAPS = 32


def squared_distances(left: Floats, right: Floats) -> Floats:
    """Return those between two sets of centred points, to about 13 digits: too few to tell ties."""
    if left.shape[1] <= FEW_DIMENSIONS:
        return cdist(left, right, "sqeuclidean")
    out = left @ right.T
    complete_squares(np.ascontiguousarray(left), right, np.einsum("ij,ij->i", right, right), out)
    return out


def spatial_order(points: Floats) -> Ints:
    """Sort points along a line, or else halve them again and again across their widest axis."""
    if points.shape[1] == 1:
        return np.argsort(points[:, 0])
    order, pending = np.arange(len(points)), [(0, len(points))]
    sample = max(1000 // points.shape[1], 8)
    while pending:
        start, end = pending.pop()
        if end - start > LEAF:
            # The first part fills a whole subtree of the search.
            half = 1 << ((end - start - 1).bit_length() - 1)
            some = order[start:end]
            axis = points[some[:: 1 + some.size // sample]].var(axis=0).argmax()
            some[:] = some[np.argpartition(points[some, axis], half)]
            pending += [(start, start + half), (start + half, end)]
    return order


@dataclass(eq=False)
class Frame:
    """Coordinates for the rows of X: the columns that vary, centred and perhaps scaled."""

    columns: Ints
    centre: Floats
    scale: Floats

    @classmethod
    def of(cls, features: Features, standardize: bool) -> "Frame":
        """Find the frame of some training rows. A single column keeps its units."""
        design = Design.of(features)
        live, rescale = design.live, standardize and design.p > 1
        scale = design.scale[live] * np.sqrt(design.n) if rescale else np.ones(live.size)
        return cls(live, design.centre[live], scale)

    def __call__(self, features: Features) -> Floats:
        """Return the points (rows, dimensions); one dimension of zeros if no column varies."""
        if not self.columns.size:
            return np.zeros((features.rows.size, 1))
        return np.multiply(features.matrix(self.columns) - self.centre, self.scale, order="C")


@dataclass(eq=False)
class Sites:
    """The distinct points among the training rows, in `spatial_order`."""

    frame: Frame
    #: Its values are the points, (sites, dimensions).
    pooled: Positions

    @classmethod
    def of(cls, features: Features, standardize: bool) -> "Sites":
        """Pool the rows once for all methods and responses."""
        key = ("sites", bool(standardize))
        if key not in features.cache:
            frame = Frame.of(features, standardize)
            points = frame(features)
            order = np.argsort(points[:, 0])
            if points.shape[1] > 1 and not np.diff(points[order, 0]).all():
                order = np.lexsort(points.T)
            points = points[order]
            is_new = np.concatenate([[True], (points[1:] != points[:-1]).any(axis=1)])
            index = np.empty_like(order)
            index[order] = is_new.cumsum() - 1
            points = points[is_new]
            if points.shape[1] > 1:
                nearby = spatial_order(points)
                points, index = points[nearby], np.argsort(nearby)[index]
            weights = np.ones(order.size) if features.weights is None else features.weights
            features.cache[key] = cls(frame, Positions(points, index, weights))
        return features.cache[key]

    def __len__(self) -> int:
        return len(self.points)

    @property
    def points(self) -> Floats:
        """The coordinates, (sites, dimensions)."""
        return self.pooled.values

    @property
    def on_line(self) -> bool:
        """Whether there is a single dimension."""
        return self.points.shape[1] == 1

    def swings(self, fits: Callable[[Floats], Floats]) -> Floats:
        """Sum the squares by which fits, halfway across a wide gap, are beyond both of its ends.

        The sites are on a line, and `fits` gives values (fits, points).
        """
        gaps = np.diff(self.points[:, 0])
        # The margin keeps rounding from telling equal gaps apart.
        wide = np.flatnonzero(gaps > 1.001 * np.sort(np.append(0, gaps))[-_WIDE_GAPS:][0])
        ends = self.points[wide], self.points[wide + 1]
        values = fits(np.concatenate([*ends, (ends[0] + ends[1]) / 2, self.points[:1]]))
        left, right, middle = np.split(values[:, :-1], 3, axis=1)
        beyond = np.abs(middle - (left + right) / 2) - np.abs(left - right) / 2
        return (np.maximum(beyond, 0.0) ** 2).sum(axis=1)

    @cached_property
    def radius(self) -> float:
        """The greatest distance from the mean, or 1 for a single site."""
        return float(np.sqrt(np.einsum("ij,ij->i", self.points, self.points).max())) or 1.0

    @cached_property
    def spacing(self) -> float:
        """The median distance from a site to the nearest other, among 200 of them or so."""
        if len(self) == 1:
            return self.radius
        if self.on_line:
            gaps = np.diff(self.points[:, 0], prepend=-np.inf, append=np.inf)
            return float(np.median(np.minimum(gaps[1:], gaps[:-1])))
        squares = squared_distances(self.points[:: 1 + len(self) // 200], self.points)
        return float(np.median(np.sqrt(np.partition(squares, 1)[:, 1])))

    @cached_property
    def tie(self) -> float:
        """How far rounding can set two equal distances apart, as on an even grid."""
        offset = float(np.linalg.norm(self.frame.centre * self.frame.scale))
        return ROUNDING * (offset / 2 + 2 * self.radius)
