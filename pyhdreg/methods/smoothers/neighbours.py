"""Nearest neighbours."""

from collections.abc import Iterator
from dataclasses import KW_ONLY, dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike
from scipy.spatial.distance import cdist

from ..._solvers.smoothers.averages import nearest_in_space, nearest_on_line
from ..._solvers.smoothers.search import LEAF, search, select
from ..._typing import Floats, Ints
from ...candidates import Levels
from ...design import LeastSquares
from ...design.storage import BLOCK, blocks
from ..arguments import read_counts
from .averages import LocalFits, Neighbourhoods
from .base import Smoother, check_size, far_enough
from .points import FEW_DIMENSIONS, Sites, squared_distances

#: The most distinct rows in many dimensions, where a search visits nearly every pair.
MAX_PAIRWISE, _FEW_DIMENSIONS = 100_000, 12

# In several dimensions, the default grid ends where the search would list this many neighbours.
_MAX_LISTED = 200_000_000


@dataclass(eq=False, repr=False)
class KNearest(Smoother):
    """The weighted mean of y over the k nearest rows, for every k from one search.

    Rows that tie for the last places share them equally, so the order of the rows never matters.
    With more than 12 columns, it takes up to 100,000 distinct rows.

    Parameters
    ----------
    n_neighbors : int or array of int, optional
        A number fixes k; an array is the grid that the rule chooses from. By default the grid
        grows by about 15% a step, up to n. In several dimensions it goes on only while its largest
        k is the best, and skips from max(50, 2·10⁸/n) to n.
    select : str or Rule
        The rule that chooses k. "auto" is leave-one-out error, guarded. LinSelect takes
        up to 1,000 rows.
    standardize : bool
        Whether to scale several columns to unit variance before measuring distances.
    random_state : int
        The seed of the folds, if the rule is cross-validation.

    Attributes
    ----------
    n_neighbors_ : int
    df_, sigma_, path_, selection_
        The results that the smoothers share.

    Examples
    --------
    >>> rng = np.random.default_rng(0)
    >>> X = rng.uniform(-1, 1, (1000, 2))
    >>> fit = KNearest().fit(X, X[:, 0] * X[:, 1] + 0.1 * rng.standard_normal(1000))
    >>> fit.predict([[0.7, 0.7]]).round(1), round(fit.sigma_, 1)
    (array([0.5]), 0.1)
    """

    n_neighbors: ArrayLike | None = None
    _: KW_ONLY
    standardize: bool = True

    def _levels(self) -> Levels | None:
        if (levels := read_counts(self.n_neighbors, "n_neighbors")) is None:
            return None
        if levels["n_neighbors"][0] < 1:
            raise ValueError(f"n_neighbors must be 1 or more: got {self.n_neighbors}.")
        return {"n_neighbors": levels["n_neighbors"][::-1].copy()}

    def _propose(self, problem: LeastSquares, levels: Levels | None) -> Iterator["NearestFits"]:
        features, n = problem.data.features, problem.design.n
        sites = Sites.of(features, self.standardize)
        if sites.points.shape[1] > _FEW_DIMENSIONS:
            what = f"KNearest, in more than {_FEW_DIMENSIONS} dimensions,"
            check_size(len(sites), MAX_PAIRWISE, what, "fewer columns, or SparseAdditive,")

        def propose(levels: Levels) -> NearestFits:
            return NearestFits(method=self, problem=problem, levels=levels, sites=sites)

        if levels is None:
            # The best k grows as this power of n for a smooth function.
            enough = max(200, 3 * n ** (4 / (4 + sites.points.shape[1])))
            yield far_enough(propose, {"n_neighbors": _grid(sites, n, enough)}, _further)
            return
        # A fold may have fewer rows than a size that suits them all, and then takes what it has.
        if features.whole is None and (size := levels["n_neighbors"][0]) > n:
            raise ValueError(f"n_neighbors={size} needs {size} rows, but got {n} sample(s).")
        yield propose(levels)


def _further(fits: "NearestFits", index: int) -> Levels | None:
    if index != 1:
        return None
    last = fits.levels["n_neighbors"][1]
    sizes = _grid(fits.sites, fits.n, 4 * last)
    return {"n_neighbors": sizes} if sizes[1] > last else None


def _grid(sites: Sites, n: int, most: float) -> Ints:
    """Return n, which gives the mean, and sizes from `most` down to 1."""
    most = n if sites.on_line else int(min(n, most, max(50, _MAX_LISTED / n)))
    sizes = np.geomspace(1, most, 1 + int(np.ceil(np.log(most) / np.log(1.15))))
    return np.union1d(sizes.round().astype(np.intp), n)[::-1].copy()


class Nearest(Neighbourhoods):
    """Neighbourhoods of a given number of rows."""

    def sums(self, levels: Ints, queries: Floats, own: Ints) -> Floats:
        sites, out = self.sites, np.empty((3, levels.size, len(queries)))
        if sites.on_line:
            x, starts, running = self._line
            sizes = np.ascontiguousarray(levels)
            nearest_on_line(x, running, starts, queries.ravel(), own, sizes, sites.tie, out)
            return out
        # All the rows need no search.
        own_sums = np.array([self.totals[own], sites.pooled.weights[own]]) * (own >= 0)
        out[:] = (self._grand_totals - own_sums)[[0, 1, 1], None]
        if (order := self._searched(levels)).size:
            out[:, order] = self._search(levels[order], queries, own, int(levels[order[-1]]) + 2)
        return out

    def shares(self, level: int) -> Floats:
        counts, tie = self.sites.pooled.counts, self.sites.tie
        distances = cdist(self.sites.points, self.sites.points)
        reach = np.sort(distances.repeat(counts, axis=1))[:, [level - 1]]
        inner, edge = distances < reach - tie, np.abs(distances - reach) <= tie
        shares = inner + edge * ((level - inner @ counts) / (edge @ counts))[:, None]
        return shares / shares.diagonal()[:, None]

    def work(self, levels: Ints) -> int:
        count, dimensions = self.sites.points.shape
        if self._visits_all:
            return min(8 * count, BLOCK // 64)
        # In many dimensions a query visits most sites, and a tile should still be brief.
        most = int(levels[self._searched(levels)].max(initial=0))
        return max(8 * (most + 2), count * dimensions // 256 * (dimensions > 6))

    def _searched(self, levels: Ints) -> Ints:
        """Return the places of the sizes that leave some rows out, the smallest first."""
        return np.argsort(levels)[: np.count_nonzero(levels < self.sites.pooled.index.size)]

    def _search(self, sizes: Ints, queries: Floats, own: Ints, wanted: int) -> Floats:
        """Sum over the `wanted` nearest sites, and over more where a tie runs past those."""
        sites, pooled = self.sites, self.sites.pooled
        wanted = min(wanted, len(sites))
        distances, found = self._nearest(queries, wanted)
        ranking = np.argsort(np.sqrt(distances, out=distances))
        out = np.empty((3, sizes.size, len(queries)))
        tables = pooled.counts, pooled.weights, self.totals
        nearest_in_space(distances, found, ranking, *tables, own, sizes, sites.tie, out)
        if wanted < len(sites):
            places = ranking[:, [sizes[-1] - 1, wanted - 1]]
            needed, last = np.take_along_axis(distances, places, axis=1).T
            cut = np.flatnonzero(last <= needed + sites.tie)
            for part in blocks(cut.size, self.work(np.array([2 * wanted]))):
                again = cut[part]
                out[..., again] = self._search(sizes, queries[again], own[again], 2 * wanted)
        return out

    @property
    def _visits_all(self) -> bool:
        """Whether there are too few sites for a tree to rule any out."""
        count, dimensions = self.sites.points.shape
        return dimensions > FEW_DIMENSIONS and count <= 200 * dimensions

    def _nearest(self, queries: Floats, wanted: int) -> tuple[Floats, Ints]:
        """Return the squared distances to `wanted` or more of the nearest sites, and those."""
        points = self.sites.points
        most = min(wanted + wanted // 6 + 2, len(points))
        squares, found = np.empty((len(queries), most)), np.empty((len(queries), most), np.intp)
        if not self._visits_all:
            search(*self._tree, queries, wanted, squares, found)
            return squares, found
        select(squared_distances(queries, points), wanted, squares, found)
        least = np.sort(squares)[:, :wanted]
        if (may_tie := (np.diff(least) <= 1e-10 * least[:, 1:]).any(axis=1)).any():
            again = squares[may_tie], found[may_tie]
            select(cdist(queries[may_tie], points, "sqeuclidean"), wanted, *again)
            squares[may_tie], found[may_tie] = again
        return squares, found

    @cached_property
    def _grand_totals(self) -> Floats:
        return np.array([[self.totals.sum()], [self.sites.pooled.weights.sum()]])

    @cached_property
    def _tree(self) -> tuple[Floats, Floats]:
        """The leaves and the boxes of `search`."""
        points = self.sites.points
        leaves = np.pad(points, ((0, -len(points) % LEAF), (0, 0)), constant_values=np.nan)
        leaves = leaves.reshape(-1, LEAF, points.shape[1]).transpose(0, 2, 1).copy()
        first = 1 << (len(leaves) - 1).bit_length()
        low, high = (np.full((2 * first, points.shape[1]), end) for end in (np.inf, -np.inf))
        for corners, outer in ((low, np.fmin), (high, np.fmax)):
            corners[first : first + len(leaves)] = outer.reduce(leaves, axis=2)
            for start in first >> np.arange(1, first.bit_length()):
                children = corners[2 * start : 4 * start]
                corners[start : 2 * start] = outer(children[::2], children[1::2])
        return leaves, np.stack([low, high], axis=1)

    @cached_property
    def _line(self) -> tuple[Floats, Ints, Floats]:
        """The sorted rows, the first of each site, and the running sums of totals and masses."""
        pooled = self.sites.pooled
        counts, running = pooled.counts, np.zeros((2, pooled.index.size + 1))
        per_row = (np.array([self.totals, pooled.weights]) / counts).repeat(counts, axis=1)
        np.cumsum(per_row, axis=1, out=running[:, 1:])
        starts = np.concatenate([[0], counts.cumsum()])
        return pooled.values[:, 0].repeat(counts), starts, running


@dataclass(kw_only=True, eq=False)
class NearestFits(LocalFits):
    """Means over the nearest rows."""

    def _neighbourhoods(self, totals: Floats) -> Nearest:
        return Nearest(self.sites, totals)

    @property
    def _left_out_values(self) -> Ints:
        return self._values + 1
