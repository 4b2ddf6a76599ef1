"""Kernel ridge regression."""

from collections.abc import Callable, Iterator
from dataclasses import KW_ONLY, dataclass
from functools import cached_property, partial
from itertools import product
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.linalg.lapack import dpotrf, dpstrf, dtrtri

from ..._typing import Floats, Ints
from ...candidates import LeastSquaresFits, Levels
from ...candidates.pool import Pool, owner
from ...candidates.spectral import Basis, SpectralFits
from ...design import Data, Design, Features, LeastSquares
from ...design.storage import blocks
from ...design.threads import interruptible
from ..arguments import read_choice, read_grid
from .base import (
    Model,
    Smoother,
    SmootherFits,
    check_size,
    far_enough,
    read_bandwidths,
)
from .noise import without_bias
from .points import Frame, Sites, squared_distances

#: The most distinct rows.
MAX_ROWS = 4000

# So many rows of a kernel matrix stay in the cache.
_STRIP = 32
# An eigenvalue below this share of the kernel's trace is mostly rounding error.
_NEGLIGIBLE = 1e-14
# The default grids go on no further than this α, and this bandwidth in radii of the data. There
# all that tells the kernel from a polynomial is near rounding error.
_LEAST_ALPHA, _WIDEST = 100 * _NEGLIGIBLE, 30


# Each kernel is a function of r², the squared distance over the bandwidth's square. It may
# overwrite them.
def _gaussian(squares: Floats) -> Floats:
    np.minimum(squares, 680.0, out=squares)  # smaller values would only slow the products
    squares *= -0.5
    return np.exp(squares, out=squares)


def _laplace(squares: Floats) -> Floats:
    return np.exp(-np.minimum(np.sqrt(squares), 340.0))


def _matern(squares: Floats) -> Floats:
    s = np.sqrt(5.0 * squares)
    return (1 + s + s * s / 3) * np.exp(-np.minimum(s, 340.0))


_KERNELS = {"gaussian": _gaussian, "matern": _matern, "laplace": _laplace}
# In so many dimensions, a kernel matrix usually has a low rank, which makes it quick to decompose.
_LOW_RANK_DIMENSIONS = {"gaussian": 2, "matern": 1, "laplace": 0}


@dataclass(eq=False, repr=False)
class KernelRidge(Smoother):
    """Kernel ridge regression, with every α of a bandwidth from one eigendecomposition.

    It minimises ‖y − b − f(X)‖²/n + α·‖f‖², with the norm of the kernel's Hilbert space. So n·α is
    scikit-learn's ``alpha``, and 1/(2h²) the ``gamma`` of its Gaussian kernel. It takes up to 4,000
    distinct rows.

    Parameters
    ----------
    alpha, bandwidth : float or array, optional
        A number fixes the parameter; arrays give the grid that the rule chooses from. The
        bandwidth h is in the units of a single column, and in standard deviations for several
        that are standardised. The default grids go on while an end of them is chosen.
    kernel : {"matern", "gaussian", "laplace"}
        With r the distance over h: Matérn's kernel of order 5/2, exp(−r²/2), or exp(−r).
    select : str or Rule
        The rule that chooses α and h. "auto" averages leave-one-out error, guarded, and the
        marginal likelihood of the Gaussian process.
    fit_intercept : bool
        Whether to fit b, which is not penalised.
    standardize : bool
        Whether to scale several columns to unit variance before measuring distances.
    random_state : int
        The seed of the folds, if the rule is cross-validation.

    Attributes
    ----------
    alpha_, bandwidth_ : float
    df_, sigma_, path_, selection_
        The results that the smoothers share.

    Examples
    --------
    >>> rng = np.random.default_rng(0)
    >>> X = rng.uniform(-1, 1, (200, 2))
    >>> fit = KernelRidge().fit(X, X[:, 0] * X[:, 1] + 0.1 * rng.standard_normal(200))
    >>> fit.predict([[0.7, 0.7]]).round(1), round(fit.sigma_, 1)
    (array([0.5]), 0.1)
    """

    alpha: ArrayLike | None = None
    _: KW_ONLY
    bandwidth: ArrayLike | None = None
    kernel: str = "matern"
    fit_intercept: bool = True
    standardize: bool = True

    def _design(self, features: Features) -> Design:
        return Design.of(features, self.fit_intercept)

    def _levels(self) -> Levels | None:
        if self.alpha is None or self.bandwidth is None:
            return None
        return _pairs(read_bandwidths(self.bandwidth), read_grid(self.alpha, "alpha")[::-1])

    def _kernel_on(self, features: Features) -> tuple[Callable[[Floats], Floats], Sites]:
        profile = _KERNELS[read_choice(self.kernel, list(_KERNELS), "kernel")]
        sites = Sites.of(features, self.standardize)
        instead = "SmoothingSpline for one column, and KNearest or SparseAdditive for more,"
        check_size(len(sites), MAX_ROWS, "KernelRidge", instead)
        return profile, sites

    def _fit(self, data: Data) -> Self:
        levels, (profile, sites) = self._levels(), self._kernel_on(data.features)
        is_low_rank = sites.points.shape[1] <= _LOW_RANK_DIMENSIONS[self.kernel]
        if is_low_rank or not levels or levels["alpha"].size > 1 or levels["alpha"][0] < 1e-7:
            return super()._fit(data)
        problem = self._problem(data)
        return self._take(
            _OneAlpha(method=self, problem=problem, levels=levels, sites=sites, profile=profile)
        )

    def _propose(self, problem: LeastSquares, levels: Levels | None) -> Iterator["KernelFits"]:
        at, sites = partial(self._at, problem), self._kernel_on(problem.data.features)[1]
        yield at(levels) if levels else far_enough(at, self._grid(sites), self._further)

    def _at(self, problem: LeastSquares, levels: Levels) -> "KernelFits":
        profile, sites = self._kernel_on(problem.data.features)
        widths, families = levels["bandwidth"], list[LeastSquaresFits]()
        for width in np.unique(widths)[::-1]:
            own = {name: values[widths == width] for name, values in levels.items()}
            basis = _Eigenbasis.of(sites, profile, width, problem.design)
            gains = basis.values / (basis.values + problem.design.n * own["alpha"][:, None])
            families.append(
                _Family(
                    method=self,
                    problem=problem,
                    levels=own,
                    basis=basis,
                    gains=gains,
                    sites=sites,
                    profile=profile,
                )
            )
        return KernelFits(method=self, problem=problem, levels=levels, members=families)

    def _further(self, fits: "KernelFits", index: int) -> Levels | None:
        sites, step = fits.sites, self._step
        widths, alphas = (np.unique(fits.levels[name])[::-1] for name in ("bandwidth", "alpha"))
        width, alpha = fits.levels["bandwidth"][index], fits.levels["alpha"][index]
        if self.alpha is None and alpha == alphas[-1] > 1.5 * _LEAST_ALPHA:
            return _pairs(widths, np.append(alphas, alpha * 10 ** -(np.arange(1, 10) / 3)))
        # A fit that is hardly more than the mean is the same at any bandwidth.
        if self.bandwidth is not None or fits.df[index] < fits.problem.design.n_free + 0.5:
            return None
        if width == widths[0] < _WIDEST * sites.radius:
            return _pairs(np.append(width * step, widths), alphas)
        if width == widths[-1] > sites.spacing:
            return _pairs(np.append(widths, width / step), alphas)
        return None

    @property
    def _step(self) -> float:
        """The ratio of bandwidths. With the rougher kernels, α makes up for an error in them."""
        return 2.0 if self.kernel == "gaussian" else 3.0

    def _grid(self, sites: Sites) -> Levels:
        alphas = 10 ** -np.arange(-1.0, 9.1, 1 / 3)
        # A far row must not take the whole grid beyond the scale of the rest.
        offsets = np.linalg.norm(sites.points - np.median(sites.points, axis=0), axis=1)
        widest = 4 * min(sites.radius, 100 * float(np.median(offsets)) or np.inf)
        # Below a few spacings, a kernel no longer reaches across the gaps between the rows.
        narrowest = sites.spacing * (4 if sites.on_line else 0.5)
        step = self._step
        count = np.log(np.clip(widest / narrowest, step, 2000)) / np.log(step)
        widths = widest / step ** np.arange(count + 0.1)
        return _pairs(
            widths if self.bandwidth is None else read_bandwidths(self.bandwidth),
            alphas if self.alpha is None else read_grid(self.alpha, "alpha")[::-1],
        )


def _pairs(widths: Floats, alphas: Floats) -> Levels:
    bandwidth, alpha = np.array(list(product(widths, alphas))).T
    return {"bandwidth": bandwidth, "alpha": alpha}


@dataclass(eq=False)
class Expansions:
    """Functions ``intercept + Σ coef·kernel(x, point)``."""

    frame: Frame
    points: Floats
    profile: Callable[[Floats], Floats]
    width: float
    coefs: Floats
    intercepts: Floats

    def __call__(self, features: Features) -> Floats:
        return self.at(self.frame(features))

    def at(self, queries: Floats) -> Floats:
        """Return the values (functions, points) at points in the frame."""
        out = np.empty((len(self.coefs), len(queries)))
        points, queries = self.points / self.width, queries / self.width
        for part in blocks(len(queries), 32 * len(points), least=64):  # to stay in the cache
            out[:, part] = self.coefs @ self.profile(squared_distances(queries[part], points)).T
        return out + self.intercepts[:, None]


def _predict_with_all(models: list[Model], features: Features) -> Floats:
    return np.concatenate([model(features) for model in models])


@dataclass(kw_only=True, eq=False)
class KernelFits(Pool, SmootherFits):
    """One family of shrinkers per bandwidth."""

    members: list[Any]

    def offers(self) -> set[str]:
        return super().offers() | {"evidence"} | ({"swings"} if self.sites.on_line else set())

    @property
    def sites(self) -> Sites:
        """The distinct rows."""
        return self.members[0].sites

    @cached_property
    def swings(self) -> Floats:
        """How far each fit overshoots between the positions."""
        models = (family.model(np.arange(len(family))) for family in self.members)
        return np.concatenate([self.sites.swings(model.at) for model in models])

    @cached_property
    def loo_squares(self) -> Floats:
        return np.hstack([family.loo_squares for family in self.members])

    @cached_property
    def evidence(self) -> Floats:
        """−2·log(marginal likelihood) of each Gaussian process, at its best σ and less a constant.

        Unlike errors at the rows, it sees the variance of a fit in the gaps between them.
        """
        return np.concatenate([family.evidence() for family in self.members])

    def sigma(self, index: int, error: float | None = None) -> float:
        return without_bias(super().sigma(index), self, self.sites, index)

    def held_out(self, train: Ints, test: Ints, by_row: bool = False) -> Floats:
        return SmootherFits.held_out(self, train, test, by_row)  # one refit serves all families

    def model(self, which: Ints) -> Model:
        owners = (owner(self, index) for index in which)
        models = [family.model(np.array([position])) for family, position in owners]
        return partial(_predict_with_all, models)


class _Eigenbasis(Basis):
    """The eigenvectors of a weighted and centred kernel matrix, stored once per site."""

    def __init__(self, kernel: Floats, sites: Sites, design: Design) -> None:
        self.root, self._index = np.sqrt(sites.pooled.weights), sites.pooled.index
        self._share = design.sqrt_weights / self.root[self._index]
        #: The unit vector of the intercept, or zeros.
        self.flat = self.root * (design.fit_intercept / np.sqrt(design.n))
        #: The weighted mean over the rows of each site's kernel, or zeros.
        self.means = kernel @ (self.root * self.flat) / np.sqrt(design.n)
        kernel *= self.root
        kernel *= self.root[:, None]
        self.values, self.vectors = _decompose(kernel, self.flat, _NEGLIGIBLE * design.n)

    @classmethod
    def of(
        cls, sites: Sites, profile: Callable[[Floats], Floats], width: float, design: Design
    ) -> "_Eigenbasis":
        """Decompose the kernel once for all responses."""
        cache, key = design.features.cache, ("kernel", sites, profile, width, design)
        if key not in cache:
            points = sites.points / width
            cache[key] = cls(profile(squared_distances(points, points)), sites, design)
        return cache[key]

    def pool(self, y: Floats) -> Floats:
        """Return the coordinates (sites,) of a vector's projection on the functions of X."""
        return np.bincount(self._index, self._share * y)

    def coordinates(self, problem: LeastSquares) -> Floats:
        return self.vectors @ self.pool(problem.y)

    def combine(self, coordinates: Floats) -> Floats:
        return (coordinates @ self.vectors)[:, self._index] * self._share

    def row_blocks(self) -> Iterator[tuple[slice, Floats]]:
        for part in blocks(self._index.size, max(self.values.size, 256)):
            yield part, self.vectors[:, self._index[part]] * self._share[part]


@dataclass(kw_only=True, eq=False)
class _Family(SpectralFits, SmootherFits):
    """The penalties of one bandwidth."""

    basis: _Eigenbasis
    sites: Sites
    profile: Callable[[Floats], Floats]

    def evidence(self) -> Floats:
        problem, left = self.problem, np.maximum(1 - self.gains, _NEGLIGIBLE)
        room = self.n - problem.design.n_free
        objective = np.maximum(left @ self.coordinates**2 + self._beyond, problem.rss_floor)
        return room * np.log(objective / room) - np.log(left).sum(axis=1)

    def model(self, which: Ints) -> Expansions:
        basis, sites, width = self.basis, self.sites, self.levels["bandwidth"][0]
        alphas = self.levels["alpha"][which, None]
        coefs = (self.shrunk[which] / basis.values) @ basis.vectors
        # Directions too faint to change the fit at the rows can still count far from them.
        faint = basis.pool(self.problem.y) - self.coordinates @ basis.vectors
        coefs += faint / np.where(alphas > 1e4 * _NEGLIGIBLE, self.n * alphas, np.inf)
        coefs = (coefs - np.outer(coefs @ basis.flat, basis.flat)) * basis.root
        intercepts = self.problem.mean - coefs @ basis.means
        return Expansions(sites.frame, sites.points, self.profile, width, coefs, intercepts)


@dataclass(kw_only=True, eq=False)
class _OneAlpha(SmootherFits):
    """A fit that no rule has to score, from a Cholesky factor: six times as fast at n = 1000."""

    sites: Sites
    profile: Callable[[Floats], Floats]

    def __post_init__(self) -> None:
        problem, pooled = self.problem, self.sites.pooled
        self._width, self._ridge = self.levels["bandwidth"][0], self.n * self.levels["alpha"][0]
        self._means, inverse = pooled.means(problem.centred), self._inverse_factor()
        whitened, ones = inverse @ self._means, inverse.sum(axis=1)
        # The intercept is the generalised least-squares mean.
        to_mean = ones / (ones @ ones) * problem.design.fit_intercept
        self._shift = to_mean @ whitened
        self._coefs = (whitened - self._shift * ones) @ inverse
        diagonal = np.einsum("ij,ij->j", inverse, inverse) - (to_mean @ inverse) * (ones @ inverse)
        self._trace = len(pooled) - self._ridge * (diagonal / pooled.weights).sum()

    @cached_property
    def df(self) -> Floats:
        return np.full(1, max(self._trace, self.problem.design.n_free), np.float64)

    def residuals(self, which: Ints) -> Floats:
        pooled = self.sites.pooled
        fitted = self._means - self._ridge * self._coefs / pooled.weights
        return (self.problem.y - self.problem.design.sqrt_weights * fitted[pooled.index])[None][
            which
        ]

    def model(self, which: Ints) -> Expansions:
        sites, intercepts = self.sites, np.full(1, self.problem.mean + self._shift)
        coefs = self._coefs[None]
        return Expansions(sites.frame, sites.points, self.profile, self._width, coefs, intercepts)

    def _inverse_factor(self) -> Floats:
        """Invert the Cholesky factor of K + diag(n·α/weights), once for all responses."""
        cache, sites = self.problem.data.features.cache, self.sites
        if (key := ("kernel factor", sites, self.profile, self._width, self._ridge)) not in cache:
            points = sites.points / self._width
            kernel = np.empty((len(sites), len(sites)))
            for start in range(0, len(sites), _STRIP):  # only the lower triangle is read
                rows, end = slice(start, start + _STRIP), start + _STRIP
                kernel[rows, :end] = self.profile(squared_distances(points[rows], points[:end]))
            kernel[np.diag_indices(len(sites))] += self._ridge / sites.pooled.weights
            factor = dpotrf(kernel.T, overwrite_a=True)[0]
            cache[key] = dtrtri(factor, overwrite_c=True)[0].T
        return cache[key]


def _decompose(kernel: Floats, flat: Floats, floor: float) -> tuple[Floats, Floats]:
    """Return the eigenvalues above `floor` and their vectors, once `flat` is projected out."""
    factor, pivots, rank, _ = dpstrf(kernel.T, tol=floor / len(kernel), lower=True)
    if rank < 0.4 * len(kernel):  # usual for a smooth kernel in few dimensions, and far quicker
        factor = np.tril(factor[:, :rank])[np.argsort(pivots)]
        factor -= np.outer(flat, flat @ factor)
        vectors, roots, _ = interruptible(np.linalg.svd, factor, full_matrices=False)
        values = roots**2
    else:
        cross = kernel @ flat
        cross -= flat * (cross @ flat / 2)
        values, vectors = interruptible(
            np.linalg.eigh, kernel - np.outer(flat, cross) - np.outer(cross, flat)
        )
        values, vectors = values[::-1], vectors[:, ::-1]
    kept = values > floor
    return values[kept], vectors.T[kept]
