"""Reduced-rank regression."""

from collections.abc import Iterator
from dataclasses import KW_ONLY, dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from .._solvers.jit import Floats, Ints
from ..candidates import Candidates, Levels, Spaces
from ..candidates.principal import principal_components
from ..candidates.spectral import CHAIN_WEIGHT
from ..design import Features, Problem
from ..path import LinearFit, LinearPath, Path
from ..rules import CrossValidation, LinSelect, Rule, Selection
from .arguments import read_counts
from .base import Method
from .multi_response import MultiResponse

# The matrices of one rank are a continuum of linear spaces, so their weight grows with their
# dimension, and with that of the family. These shares come from simulation. They cut the singular
# values a little above the largest that noise gives, where the risk is least.
_PER_DIMENSION, _PER_FAMILY_DIMENSION = 1 / 10, 1 / 6


class Layers(NamedTuple):
    """A sum of rank-one fits in the caller's units, on top of the fit of rank 0."""

    columns: Ints
    #: The fit of rank 0, which has the unpenalised columns: (responses, columns) and (responses,).
    base: Floats
    intercept: Floats
    #: Each factor as a linear function of X, (rank, columns) and (rank,).
    slopes: Floats
    offsets: Floats
    #: The responses' loadings on each factor, (rank, responses).
    loadings: Floats

    def coef(self, rank: int) -> Floats:
        """Return the coefficients (responses, columns) of the fit of some rank."""
        return self.base + self.loadings[:rank].T @ self.slopes[:rank]

    def add_up(self, start: Floats, factors: Floats, ranks: Ints) -> Floats:
        """Return values (ranks, ..., responses), given those at rank 0 and those of the factors."""
        out, total, done = np.empty((ranks.size, *np.shape(start))), np.array(start), 0
        for place, rank in enumerate(ranks.tolist()):
            for layer in range(done, rank):
                total += np.multiply.outer(factors[layer], self.loadings[layer])
            out[place], done = total, rank
        return out


@dataclass(kw_only=True, eq=False)
class RankFits(Candidates):
    """Truncated singular value decompositions of the least-squares fit, held as its factors."""

    #: The coefficients (rank, live columns) of the factors, whose fitted values are orthogonal.
    factors: Floats
    #: Orthonormal rows (rank, responses); just (rank,) for a 1-D y.
    loadings: Floats
    #: The squared singular values of the least-squares fit, all of them.
    squares: Floats
    #: The rank of the design.
    design_rank: int

    def offers(self) -> set[str]:
        return {"df", "spaces"}

    @cached_property
    def ranks(self) -> Ints:
        """The rank of each candidate, which may fall short of its level."""
        return np.minimum(self.levels["rank"], len(self.factors))

    @cached_property
    def layers(self) -> Layers:
        """The factors in the caller's units."""
        problem, live = self.problem, self.problem.design.live
        columns, base, intercept = problem.restore(live, np.zeros((*self._shape, live.size)))
        _, slopes, offsets = problem.design.restore(live, self.factors, np.zeros(1), np.zeros(1))
        return Layers(columns, base, intercept, slopes, offsets, self.loadings)

    def residuals(self, which: Ints) -> Floats:
        design = self.problem.design
        scores = design.multiply(design.live, self.factors)
        return self.problem.y - [self.loadings[:r].T @ scores[:r] for r in self.ranks[which]]

    def predict(self, features: Features) -> Floats:
        layers = self.layers
        coefs = np.concatenate([layers.slopes, np.atleast_2d(layers.base)])
        scores, base = np.split(features.multiply(layers.columns, coefs), [len(layers.slopes)])
        start = base.T.reshape(-1, *self._shape) + layers.intercept
        return layers.add_up(start, scores + layers.offsets[:, None], self.ranks)

    @cached_property
    def rss(self) -> Floats:
        problem, squares = self.problem, self.squares
        rss = np.append(np.cumsum(squares[::-1])[::-1], 0.0)[self.ranks]
        beyond = problem.tss - squares.sum()
        if rss[-1] + beyond < 1e-4 * problem.tss:  # the difference has lost too many digits
            beyond = (self.residuals(np.array([-1])) ** 2).sum() - rss[-1]
        return np.maximum(rss + beyond, problem.rss_floor)

    @cached_property
    def df(self) -> Floats:
        return self._dimensions + float(self._responses * self.problem.design.n_free)

    @cached_property
    def spaces(self) -> Spaces:
        """The matrices of each rank. What is unpenalised counts as one dimension."""
        design = self.problem.design
        free = min(design.n_free, 1)
        n, dim = self._responses * (design.n - design.n_free) + free, self._dimensions
        family = self.ranks * (self.squares.size - self.ranks)
        weight = _PER_DIMENSION * dim + _PER_FAMILY_DIMENSION * family
        weight += CHAIN_WEIGHT * (1 + self.ranks)
        return Spaces(n, dim[:, None] + free, weight[:, None], self.rss[:, None], n - 5)

    @property
    def _shape(self) -> tuple[int, ...]:
        return self.problem.y.shape[:-1]

    @property
    def _responses(self) -> int:
        return self.n // self.problem.design.n

    @property
    def _dimensions(self) -> Ints:
        return self.ranks * (self.design_rank + self._responses - self.ranks)


class RankPath(LinearPath):
    """A path that multiplies out the coefficients of a rank only when they are asked for."""

    _piecewise_linear = False

    def __init__(self, fits: RankFits) -> None:
        Path.__init__(self, fits)
        self._layers = layers = fits.layers
        self._columns = layers.columns
        self.intercepts = layers.add_up(layers.intercept, layers.offsets, fits.ranks)

    def __getitem__(self, index: int) -> LinearFit:
        coef = self._layers.coef(self.levels["rank"][index])
        return LinearFit(self._spread(coef), self.intercepts[index])

    @cached_property
    def coefs(self) -> Floats:
        return self._spread(self._values)

    @cached_property
    def _values(self) -> Floats:  # type: ignore[override]
        return np.array([self._layers.coef(rank) for rank in self.levels["rank"]])

    def _revive(self, method: Method, problem: Problem) -> Candidates:
        return Path._revive(self, method, problem)


class _AutoByShape(Rule):
    """The meaning of ``"auto"``.

    Where least squares interpolates, high ranks leave LinSelect no residuals to judge them by,
    although they may predict well. They never do with p near n, where the least-norm fit has a
    peak of variance that smaller folds would miss.
    """

    def choose(self, fits: Candidates) -> Selection:
        design = fits.problem.design
        rule = CrossValidation(5) if design.live.size >= 1.5 * design.n else LinSelect()
        return rule.run([fits])[1]


@dataclass(eq=False, repr=False)
class ReducedRank(MultiResponse):
    """Several responses that depend on X through a few common factors.

    It minimises ‖Y − b − XB‖² over the matrices B of rank r or less. With T responses and a design
    of rank q, those have r·(q + T − r) degrees of freedom. Where the columns do not determine B, it
    is the one of least norm on standardised columns. The responses are not rescaled: they should
    have about the same noise level.

    Parameters
    ----------
    rank : int or array of int, optional
        A number fixes the rank; an array is the grid that the rule chooses from. Unpenalised
        columns do not count towards it.
    select : str or Rule
        The rule that chooses the rank. "auto" is LinSelect, or 5-fold CV if p ≥ 1.5·n.

    Attributes
    ----------
    rank_ : int
        The chosen rank.
    loadings_ : ndarray (rank, responses)
        The weight of each factor in each response. The rows are orthonormal.

    Examples
    --------
    >>> rng = np.random.default_rng(0)
    >>> X = rng.standard_normal((80, 20))
    >>> B = rng.standard_normal((20, 2)) @ rng.standard_normal((2, 10))
    >>> fit = ReducedRank().fit(X, X @ B + rng.standard_normal((80, 10)))
    >>> fit.rank_, fit.coef_.shape, round(fit.sigma_, 1)
    (2, (10, 20), 1.0)
    """

    rank: ArrayLike | None = None
    _: KW_ONLY
    select: str | Rule = "auto"

    def _rule(self) -> Rule:
        return _AutoByShape() if self.select == "auto" else super()._rule()

    def _levels(self) -> Levels | None:
        return read_counts(self.rank, "rank")

    def _propose(self, problem: Problem, levels: Levels | None) -> Iterator[RankFits]:
        components = principal_components(problem.design)
        coordinates = np.atleast_2d(components.coordinates(problem))
        left, values, right = np.linalg.svd(coordinates, full_matrices=False)
        ranks = np.arange(values.size + 1) if levels is None else levels["rank"]
        kept = min(ranks[-1], np.count_nonzero(values**2 > problem.rss_floor))
        yield RankFits(
            method=self,
            problem=problem,
            levels={"rank": ranks},
            factors=components.coefs(values[:kept, None] * right[:kept]),
            loadings=left.T[:kept].reshape(kept, *problem.y.shape[:-1]),
            squares=values**2,
            design_rank=coordinates.shape[1],
        )

    def _record(self, fits: Any) -> RankPath:
        return RankPath(fits)

    def _adopt(self, fits: RankFits, index: int) -> None:
        super()._adopt(fits, index)
        self.loadings_ = fits.loadings[: fits.ranks[index]].copy()
