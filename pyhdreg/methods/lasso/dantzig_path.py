"""The exact path of the Dantzig selector, by row and column generation.

It minimises Σ weightⱼ·|bⱼ| subject to |xⱼᵀ(y − Xb)| ≤ α·weightⱼ for all j (Candès and Tao, 2007).
The simplex method follows the path on a working set of columns, with their constraints. One pass
over X then checks the knots that are kept: a fit is optimal if it meets the other constraints, and
its dual variables meet those of the dual programme.
"""

from collections.abc import Iterator
from itertools import islice

import numpy as np

from ..._typing import Bools, Floats, Ints
from ...design import LeastSquares
from ...design.ties import by_decreasing
from .dantzig_simplex import NEGLIGIBLE, Simplex, Vertex
from .knots import Knots

#: The most columns that may be active at once: the path's cost grows with their fourth power.
MAX_ACTIVE = 1000

# The number of active columns in the first prefix.
_FIRST_STAGE = 32
# There can be dozens of knots for each size, so one is kept for each fall of α by this ratio.
_BAND = 0.99
# Up to so many columns, all are in the working set.
_FEW_COLUMNS = 1000
# Knots between two checks: after a failed check, they are found again.
_RUN = 96
# Below this share of the largest correlation, a Gram matrix cannot tell near copies apart.
_NOISE = 1e-7


def trace_dantzig(
    problem: LeastSquares, weights: Floats, grid: Floats | None, cap: int
) -> Iterator[Knots]:
    """Yield ever longer prefixes of the path, up to `cap` columns.

    Given a decreasing `grid`, it ends with that, and keeps the knots on both sides of each α.
    """
    working, floor = _WorkingSet(problem, weights), 0.0 if grid is None else float(grid[-1])
    kept: list[Vertex] = []
    ends: list[Vertex] = []  # the last two knots that have been checked
    size, vertices = min(_FIRST_STAGE, MAX_ACTIVE), working.follow(None, floor)
    while True:
        run = _next_run(vertices, min(size, cap))
        alphas = np.array([vertex.alpha for vertex in ends[-1:] + run])
        is_kept = _are_kept(alphas, (kept or run)[0].alpha, grid)[-len(run) :]
        checked = np.flatnonzero(is_kept | (np.arange(len(run)) >= len(run) - 2))
        count = working.count_optimal([run[i] for i in checked])
        kept += [run[i] for i in checked[:count] if is_kept[i] or grid is not None]
        ends = (ends + [run[i] for i in checked[:count]])[-2:]
        if count == checked.size:
            last = ends[-1]
            is_capped = np.count_nonzero(last.coefs) > cap
            if last.active.size > MAX_ACTIVE and not is_capped:
                raise ValueError(
                    f"The Dantzig selector is limited to {MAX_ACTIVE} active columns, which it "
                    f"reached at alpha={last.alpha:.4g}. Set max_features, or a larger alpha."
                )
            if is_capped or last.alpha <= floor:
                yield _pack(kept, ends[-2] if is_capped else last, complete=True)
                return
            if last.active.size > size:
                size = min(size + size // 4, MAX_ACTIVE)
                yield _pack(kept, last, complete=False)
        if not working.is_whole:
            vertices = working.follow(ends[-1] if ends else None, floor)


def _next_run(vertices: Iterator[Vertex], size: int) -> list[Vertex]:
    run = []
    for vertex in islice(vertices, _RUN):
        run.append(vertex)
        if vertex.active.size > size:
            break
    return run


def _are_kept(alphas: Floats, alpha_max: float, grid: Floats | None) -> Bools:
    """Tell which of some consecutive knots begin a band, or lie beside a value of `grid`."""
    if grid is None:
        with np.errstate(divide="ignore", invalid="ignore"):
            bands = np.floor(np.log(alphas / alpha_max) / np.log(_BAND))
        return np.append(True, bands[1:] > bands[:-1])
    has_level = np.diff(np.searchsorted(-grid, -alphas, side="right")) > 0
    return np.append(True, has_level) | np.append(has_level, True)


def _pack(kept: list[Vertex], last: Vertex, complete: bool) -> Knots:
    vertices = [vertex for vertex in kept if vertex.alpha > last.alpha] + [last]
    columns, coefs = _spread([(vertex.active, vertex.coefs) for vertex in vertices])
    alphas = np.array([vertex.alpha for vertex in vertices])
    return Knots(alphas, columns, coefs, complete).trimmed()


def _spread(vectors: list[tuple[Ints, Floats]]) -> tuple[Ints, Floats]:
    """Return the columns that some sparse vectors use, and the vectors on those."""
    columns = np.unique(np.concatenate([own for own, _ in vectors]))
    out = np.zeros((len(vectors), columns.size))
    for row, (own, values) in zip(out, vectors, strict=True):
        row[columns.searchsorted(own)] = values
    return columns, out


class _WorkingSet:
    """The columns that are nearest to a bound, in the programme or in its dual."""

    def __init__(self, problem: LeastSquares, weights: Floats) -> None:
        self.problem, self.weights = problem, weights
        self._noise = max(_NOISE * np.abs(problem.xty).max(), 1e-14 * np.sqrt(problem.tss))
        self._columns, self._has_failed = np.empty(0, np.intp), False
        #: Whether no column is outside.
        self.is_whole = False
        self._scores = np.abs(problem.xty[None]) / weights

    def follow(self, start: Vertex | None, floor: float) -> Iterator[Vertex]:
        """Choose the columns anew, and follow the path on them."""
        design = self.problem.design
        # After a failed check the set only grows, so the loop ends.
        kept = [self._columns] if self._has_failed else []
        kept += [] if start is None else [start.active, start.tight]
        count = 2 * _RUN + (0 if start is None else 2 * start.active.size)
        self.is_whole = design.prefers_gram or design.p <= max(_FEW_COLUMNS, 2 * count)
        if self.is_whole:
            self._columns, gram = np.arange(design.p), design.whole_gram
        else:
            best = [by_decreasing(scores)[:count] for scores in self._scores]
            self._columns = np.unique(np.concatenate(kept + best))
            gram = design.gram(self._columns)
        at = self._columns
        simplex = Simplex(at, gram, self.problem.xty[at], self.weights[at], self._noise)
        return simplex.follow(start, floor)

    def count_optimal(self, vertices: list[Vertex]) -> int:
        """Count the knots before the first that a column outside would change."""
        if self.is_whole:
            return len(vertices)
        problem, design, m = self.problem, self.problem.design, len(vertices)
        vectors = [(vertex.active, vertex.coefs) for vertex in vertices]
        vectors += [(vertex.tight, vertex.duals) for vertex in vertices]
        products = design.correlate(design.multiply(*_spread(vectors)))
        products[:m] -= problem.xty
        scores = np.abs(products).reshape(2, m, -1)
        scores[0] -= self._noise
        scores /= self.weights
        bounds = np.array([[vertex.alpha for vertex in vertices], np.ones(m)])[..., None]
        is_violated = scores > bounds * (1 + 10 * NEGLIGIBLE)
        is_violated[..., self._columns] = False
        count = int(np.append(is_violated.any(axis=(0, 2)), True).argmax())
        self._has_failed, self._scores = count < m, scores[:, min(count, m - 1)]
        if self._has_failed:
            self._columns = np.union1d(self._columns, is_violated[:, count].any(axis=0).nonzero())
        return count
