"""Least squares on the first functions of a basis."""

from collections.abc import Iterator
from dataclasses import KW_ONLY, dataclass, replace
from functools import cached_property, partial
from itertools import pairwise

import numpy as np
from numpy.typing import ArrayLike

from ..._solvers.triangle import invert_lower
from ..._typing import Floats, Ints
from ...candidates import Levels, Spaces
from ...candidates.spectral import Basis, SpectralFits
from ...design import Data, Features, LeastSquares, distinct_rows
from ...design.storage import blocks
from ...design.threads import interruptible, matmul
from ..arguments import read_choice, read_counts
from .base import Model, Smoother, SmootherFits, far_enough
from .families import FAMILIES, Family
from .noise import without_bias
from .points import Frame, Sites

#: The most functions times rows, and the most functions; on the default grid, and at all.
_DEFAULT_SIZE, MAX_SIZE = (50_000_000, 600), (200_000_000, 5000)

# A combination of functions is dropped if it is this much smaller on the rows than elsewhere.
_DEPENDENT = 1e-7


@dataclass(eq=False, repr=False)
class BasisProjection(Smoother):
    """Least squares on a basis up to some degree, for every degree from one QR factorisation.

    Each column's range, widened by half a mean gap at each end, is mapped to [0, 1]. With several
    columns, the functions are the products whose degrees add up to at most `degree`.

    Parameters
    ----------
    degree : int or array of int, optional
        The highest frequency, the degree of the polynomial or the number of Haar scales; 0 is the
        mean. A number fixes it; an array is the grid that the rule chooses from. The default grid
        goes to about n/2 functions, or on to n if the best is near its end; at most to
        min(600, 5·10⁷/n).
    basis : {"cosine", "fourier", "polynomial", "haar"}
        Cosines are the Fourier basis of the mirrored function, so the two ends need not match.
        Beyond the data, Fourier fits repeat, polynomials go on, and the others stay flat.
    select : str or Rule
        The rule that chooses the degree. "auto" is leave-one-out error, guarded.
    random_state : int
        The seed of the folds, if the rule is cross-validation.

    Attributes
    ----------
    degree_ : int
    df_, sigma_, path_, selection_
        The results that the smoothers share.

    Examples
    --------
    >>> rng = np.random.default_rng(0)
    >>> X = rng.uniform(-2, 2, (200, 1))
    >>> y = X[:, 0] ** 3 - X[:, 0] + 0.3 * rng.standard_normal(200)
    >>> BasisProjection(basis="polynomial", select="linselect").fit(X, y).degree_
    3
    """

    degree: ArrayLike | None = None
    _: KW_ONLY
    basis: str = "cosine"

    def _distinct(self, data: Data) -> Data:
        return distinct_rows(data, is_linear=False)  # a high degree swings between the points

    def _levels(self) -> Levels | None:
        return read_counts(self.degree, "degree")

    def _propose(self, problem: LeastSquares, levels: Levels | None) -> Iterator["ProjectionFits"]:
        family = FAMILIES[read_choice(self.basis, list(FAMILIES), "basis")]
        sites = Sites.of(problem.data.features, standardize=False)
        at = partial(self._at, problem, family, sites)
        yield (
            at(levels)
            if levels
            else far_enough(at, _grid(family, sites, problem.design.n, 0.5), _further)
        )

    def _at(
        self, problem: LeastSquares, family: Family, sites: Sites, levels: Levels
    ) -> "ProjectionFits":
        features, n, root = problem.data.features, problem.design.n, problem.design.sqrt_weights
        dimensions = sites.frame.columns.size
        most, degree = min(MAX_SIZE[0] // n, MAX_SIZE[1]), levels["degree"][-1]
        sizes = _sizes(family, dimensions, most, degree=degree)
        if dimensions and sizes.size <= degree:
            raise ValueError(
                f"degree={degree} needs more than {most:,} functions, the limit for {n:,} "
                "rows. Lower it, or use SmoothingSpline, KNearest or SparseAdditive."
            )
        if (key := ("projection", family, sizes.size)) not in features.cache:
            functions = _Functions(sites.frame, *_ranges(sites), family, sizes)
            features.cache[key] = functions, _Orthonormal(functions(features), sizes, root)
        functions, basis = features.cache[key]
        ranks = basis.ranks[np.minimum(levels["degree"], sizes.size - 1)]
        return ProjectionFits(
            method=self,
            problem=problem,
            levels=levels,
            basis=basis,
            gains=1.0 * (np.arange(ranks[-1]) < ranks[:, None]),
            functions=functions,
            sites=sites,
        )


def _further(fits: "ProjectionFits", index: int) -> Levels | None:
    if index < 0.8 * (len(fits) - 1):
        return None
    levels = _grid(fits.functions.family, fits.sites, fits.n, share=1.0)
    return levels if levels["degree"].size > len(fits) else None


def _grid(family: Family, sites: Sites, n: int, share: float) -> Levels:
    """Return the degrees up to a number of functions that is some `share` of the rows."""
    most, enough = min(_DEFAULT_SIZE[0] // n, _DEFAULT_SIZE[1]), min(share * n, len(sites) - 1)
    return {"degree": np.arange(_sizes(family, sites.frame.columns.size, most, enough).size)}


def _sizes(
    family: Family, dimensions: int, most: int, enough: float = np.inf, degree: float = np.inf
) -> Ints:
    """Count the functions up to degree 0, 1, ..., to `enough` or `degree` but not past `most`."""
    sizes = [0]
    while dimensions and sizes[-1] < enough and len(sizes) <= degree:
        if (size := sizes[-1] + family.count(len(sizes), dimensions)) > most:
            break
        sizes.append(size)
    return np.array(sizes)


def _ranges(sites: Sites) -> tuple[Floats, Floats]:
    """Return starts and lengths that put an even grid at the centres of equal cells."""
    low, span = sites.points.min(axis=0), np.ptp(sites.points, axis=0)
    gap = span / [max(np.unique(column).size - 1, 1) for column in sites.points.T]
    return low - gap / 2, np.where(span > 0, span + gap, 1.0)


@dataclass(eq=False)
class _Functions:
    """A basis on the box that holds the training rows."""

    frame: Frame
    starts: Floats
    lengths: Floats
    family: Family
    #: The number of functions up to each degree.
    sizes: Ints

    def __call__(self, features: Features, coefs: Floats | None = None) -> Floats:
        """Return the functions (functions, rows), or their combinations by `coefs`."""
        return self.at(self.frame(features), coefs)

    def at(self, points: Floats, coefs: Floats | None = None) -> Floats:
        """Do the same for points in the frame."""
        u, out = ((points - self.starts) / self.lengths).T, []
        for part in blocks(u.shape[1], self.sizes[-1]):
            block = self.family.products(u[:, part], self.sizes.size - 1)
            out.append(block if coefs is None else coefs @ block)
        return interruptible(np.concatenate, tuple(out), axis=1)


class _Orthonormal(Basis):
    """Orthonormal vectors that span centred functions, degree by degree.

    Attributes
    ----------
    ranks : ndarray of int
        The number of vectors up to each degree.
    mixing : ndarray (vectors, 1 + functions)
        The coefficients of each vector on the constant and the functions.
    """

    def __init__(self, functions: Floats, sizes: Ints, root: Floats) -> None:
        n = root.size
        outer, triangle = interruptible(np.linalg.qr, np.vstack([root, functions * root]).T)
        inner, mixing, ranks = interruptible(_span, triangle / np.sqrt(n), np.append(0, sizes + 1))
        self.vectors = outer.T[1 : ranks[-1]]
        if inner is not None:
            self.vectors = matmul(inner[1:], outer.T)
        self.mixing, self.ranks = mixing[1:] / np.sqrt(n), ranks - 1


def _span(triangle: Floats, ends: Ints) -> tuple[Floats | None, Floats, Ints]:
    """Orthonormalise blocks of columns in turn, dropping what depends on those before.

    Return the vectors (None for the identity), their coefficients and the rank after each block.
    """
    height, width = triangle.shape
    if height == width and np.abs(triangle.diagonal()).min() > _DEPENDENT:
        mixing = invert_lower(triangle.T.copy())
        if np.abs(mixing).max() * np.sqrt(width) < 1 / _DEPENDENT:
            return None, mixing, ends[1:]
    vectors, mixing, ranks = np.empty((width, height)), np.zeros((width, width)), [0]
    for start, end in pairwise(ends):
        rank, block = ranks[-1], triangle[:, start:end].T.copy()
        coefs = np.eye(end - start, width, start)
        for _ in range(2):
            overlap = block @ vectors[:rank].T
            block -= overlap @ vectors[:rank]
            coefs -= overlap @ mixing[:rank]
        turn, values, directions = np.linalg.svd(block, full_matrices=False)
        coefs = turn.T @ coefs
        kept = values > _DEPENDENT * np.linalg.norm(coefs, axis=1)
        ranks.append(rank + int(kept.sum()))
        vectors[rank : ranks[-1]] = directions[kept]
        mixing[rank : ranks[-1]] = coefs[kept] / values[kept, None]
    return vectors[: ranks[-1]], mixing[: ranks[-1]], np.array(ranks[1:])


@dataclass(eq=False)
class Series:
    """Combinations of the constant and the functions of a basis."""

    functions: _Functions
    coefs: Floats

    def __call__(self, features: Features) -> Floats:
        return self.coefs[:, :1] + self.functions(features, self.coefs[:, 1:])


@dataclass(kw_only=True, eq=False)
class ProjectionFits(SpectralFits, SmootherFits):
    """Projections on nested spaces."""

    basis: _Orthonormal
    functions: _Functions
    sites: Sites

    can_interpolate = SmootherFits.can_interpolate

    def offers(self) -> set[str]:
        return super().offers() | ({"swings"} if self.sites.on_line else set())

    def sigma(self, index: int, error: float | None = None) -> float:
        return without_bias(super().sigma(index), self, self.sites, index)

    @cached_property
    def swings(self) -> Floats:
        """How far each fit overshoots between the positions."""
        coefs = self.shrunk @ self.basis.mixing[:, 1:]
        return self.sites.swings(lambda points: self.functions.at(points, coefs))

    def model(self, which: Ints) -> Model:
        sizes = self.functions.sizes[: self.levels["degree"][which].max() + 1]
        coefs = self.shrunk[which] @ self.basis.mixing[:, : sizes[-1] + 1]
        coefs[:, 0] += self.problem.mean
        return Series(replace(self.functions, sizes=sizes), coefs)

    @cached_property
    def spaces(self) -> Spaces:
        # Only whole degrees are spaces: the order of the vectors within one is arbitrary.
        chain, whole = super().spaces, np.unique(self.basis.ranks)
        names = ("dim", "weight", "rss", "inside", "outside")
        return replace(chain, **{name: getattr(chain, name)[..., whole] for name in names})
