"""The exact lasso path on any design: a kernel on a working set, certified by full passes."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from .._solvers import homotopy as solver
from .._solvers.active_set import Objective
from .._solvers.jit import Bools, Floats, Ints
from ..design import Problem
from ..design.dense import submatrix
from ..design.storage import blocks
from ..path import interpolate
from .working_set import WorkingSet

#: The most columns that may be active at once: the path's cost grows with the cube of this.
MAX_ACTIVE = 5000

_FIRST_STAGE = 64
_QUICK = 512  # a grid with nothing to certify needs no pause before so many columns
_LEAST_RATIO = 0.85
_MAX_ANCHORS = 20
_FEW_KNOTS = 12  # so few are all anchors
_TINY = 1e-300  # stands for alpha = 0 where it multiplies a weight, which may be infinite

#: From the levels, columns and coefficients of some knots, which of them are far enough.
Goal = Callable[[Floats, Ints, Floats], Bools]


class Knots(NamedTuple):
    """The beginning of a path: its levels, and the coefficients (m, columns) at each."""

    alphas: Floats
    columns: Ints
    coefs: Floats
    complete: bool


def trace_lasso(
    problem: Problem,
    weights: Floats,
    *,
    ridge: Floats | None = None,
    grid: Floats | None = None,
    max_size: int | None = None,
    first_size: int = _FIRST_STAGE,
    goal: Goal | None = None,
) -> Iterator[Knots]:
    """Yield ever longer beginnings of the lasso path.

    It minimises ``(RSS + ridge @ b**2) / 2 + alpha * weights @ abs(b)``. The path runs from the
    empty fit down to 0, or until it would need more than `max_size` columns. Given a decreasing
    `grid`, it ends with that, and has its levels and a few others in place of the knots.

    The first beginning has about `first_size` columns. With a `goal`, the path is expected to be
    short, and a beginning also ends at the first knot that meets it.
    """
    design = problem.design
    cap = design.p if max_size is None else max_size
    path = _Homotopy(problem, weights, ridge, grid, min(cap, MAX_ACTIVE), goal)
    size = _next_size(0, first_size, design.n)
    while True:
        is_full = path.extend(size)
        complete = bool(path.alphas[-1] <= path.floor) or (is_full and cap <= MAX_ACTIVE)
        yield Knots(path.alphas, path.columns, path.coefs, complete)
        if complete:
            return
        if is_full:
            raise ValueError(
                f"The exact lasso path is limited to {MAX_ACTIVE} active columns, which it reached "
                f"at alpha={path.alphas[-1]:.4g}. Set max_features or a larger alpha, or use "
                "GroupLasso() with no groups, which solves the lasso on a grid without this limit."
            )
        size = max(size, path.members.size)
        size = _next_size(size, size + min(size, max(128, size // 4)), design.n)


def _next_size(size: int, wanted: int, n: int) -> int:
    """Pause just past 0.7·n: the rest of a path is the dearest part, and is seldom needed."""
    edge = int(0.7 * n) + 1
    return edge if size < edge <= 1.3 * wanted and n > _FIRST_STAGE else wanted


class _Homotopy:
    """A certified path, and the working set on which it is extended."""

    def __init__(
        self,
        problem: Problem,
        weights: Floats,
        ridge: Floats | None,
        grid: Floats | None,
        max_size: int,
        goal: Goal | None,
    ) -> None:
        design = problem.design
        self.problem, self.weights, self.max_size, self.goal = problem, weights, max_size, goal
        self.ridge = np.zeros(design.p) if ridge is None else ridge
        self.max_rank = design.max_rank if ridge is None else design.p
        strength = np.abs(problem.xty)
        # Correlations that are this far below the largest are rounding error.
        self.noise = max(1e-10 * float(strength.max()), 1e-14 * problem.tss**0.5)
        #: How close each column is to entering; it ranks the columns for the working set.
        self.urgency = np.where(strength > self.noise, strength / weights, 0.0)
        self.alphas = self.urgency.max(keepdims=True)
        self.columns, self.coefs = np.empty(0, np.intp), np.empty((1, 0))
        self.grid = None if grid is None else _fill_gaps(self.alphas[0], grid)
        self.floor = 0.0 if grid is None else float(grid[-1])
        self.working = WorkingSet(problem, is_short=goal is not None)
        #: The columns that were active when the kernel last returned, and their Cholesky factor.
        self.members, self.factor = self.columns, np.empty((0, 0))

    def extend(self, size: int) -> bool:
        """Go on until about `size` columns are active; tell whether `max_size` ended the path."""
        working, size = self.working, min(size, self.max_size)
        kept = violators = np.empty(0, np.intp)
        while self.alphas[-1] > self.floor:
            active = self.columns[self.coefs[-1] != 0]
            if not working.is_whole:
                for needed in (kept, violators, active, self.members):
                    self.urgency[needed] = np.inf
                extra = 4 * max(min(size, self.max_rank) - active.size, 0) + 48
                count = np.count_nonzero(self.urgency == np.inf)
                working.choose(self.urgency, count + (extra // 3 if kept.size else extra))
            alphas, coefs, status = self._follow(size, active)
            met = np.flatnonzero(self.goal(alphas, working.columns, coefs)[1:] if self.goal else [])
            if met.size:
                alphas, coefs = alphas[: met[0] + 2], coefs[: met[0] + 2]
            used = np.flatnonzero(coefs.any(axis=0))
            coefs = coefs.take(used, 1)
            valid, violators = alphas.size, used[:0]
            if not working.is_whole and alphas.size > 1:
                valid, violators = self._certify(alphas, used, coefs)
            self._append(alphas[1:valid], working.columns[used], coefs[1:valid])
            # After a failure the working set only grows, so the loop ends.
            kept = working.columns if violators.size else violators
            if not violators.size and (met.size or status != solver.UNDER_WAY):
                is_capped = self.grid is not None or size == self.max_size
                return not met.size and status == solver.AT_SIZE and is_capped
        return False

    def _follow(self, size: int, active: Ints) -> tuple[Floats, Floats, int]:
        """Run a kernel; return its levels and fits, headed by the one that it started from."""
        working, start, columns = self.working, self.alphas[-1], self.working.columns
        if self.grid is None:
            alphas = np.full(3 * (min(size, self.max_rank) - active.size) + 64, start)
            limits, kernel, stop = (size, self.max_rank), solver.follow_knots, self.floor
        else:
            alphas = np.append(start, self.grid[self.grid < start])
            limits, kernel = (self.max_size, self.max_rank), solver.follow_grid
            stop = max(size, _QUICK) if working.is_whole else size
        coefs = np.zeros((alphas.size, columns.size))
        coefs[0, np.searchsorted(columns, active)] = self.coefs[-1][self.coefs[-1] != 0]
        members = self._make_room(min(*limits, columns.size) + 1)
        vectors = self.problem.xty[columns], self.weights[columns], self.ridge[columns]
        objective = Objective(working.matrix, working.is_gram, *vectors, self.noise)
        count, status, held = kernel(
            objective, members, self.factor, self.members.size, limits, stop, alphas, coefs
        )
        self.members = columns[members[:held]]
        alphas, coefs = alphas[:count], coefs[:count]
        if status == solver.STALLED:
            if alphas[-1] >= 1e-8 * self.alphas[0]:
                raise RuntimeError(f"The lasso path is stuck among ties at alpha={alphas[-1]:.6g}.")
            # Only rounding error is left to fit, and near copies would trade places for ever.
            return np.append(alphas, self.floor), np.append(coefs, coefs[-1:], 0), solver.AT_FLOOR
        # Rounding can put the event at which the last run stopped a hair below its own knot.
        hair = min(1e-13 * self.alphas[0], 1e-6 * start)
        if self.grid is None and count > 1 and alphas[1] > max(start - hair, self.floor):
            alphas[1], coefs[1] = start, coefs[0]
            return alphas[1:], coefs[1:], status
        return alphas, coefs, status

    def _make_room(self, room: int) -> Ints:
        """Enlarge the factor if need be; return its members' places in the working set."""
        size, known = self.members.size, self.factor
        if len(known) < room:
            # Rows whose length is an odd number of cache lines do not evict each other.
            self.factor = np.empty((room, room // 16 * 16 + 24))
            self.factor[:size, :size] = known[:size, :size]
        members = np.empty(len(self.factor), np.intp)
        members[:size] = np.searchsorted(self.working.columns, self.members)
        return members

    def _certify(self, alphas: Floats, used: Ints, coefs: Floats) -> tuple[int, Ints]:
        """Check the columns outside the working set; return how many knots hold, and who objects.

        One pass gives the correlations at a few knots, the anchors. Between two anchors, a
        correlation differs from its interpolation by no more than the residual does from its own,
        which clears nearly every column. The rest are checked at each knot.
        """
        working, anchors = self.working, _choose_anchors(alphas, coefs)
        excess = working.correlations(used, coefs[anchors])
        np.abs(excess, out=excess)
        self.urgency = excess[-1] / self.weights

        for row, alpha in zip(excess, alphas[anchors], strict=True):
            row -= max(alpha, _TINY) * self.weights  # what the correlation exceeds its bound by
        excess[:, working.columns] = -np.inf
        failed = np.flatnonzero(excess[1:].max(axis=1) > self.noise)
        if anchors.size == alphas.size and not failed.size:
            return alphas.size, failed
        stop = failed[0] + 2 if failed.size else anchors.size
        anchors, end = anchors[:stop], anchors[stop - 1] + 1

        detour = coefs[:end] - interpolate(alphas[anchors], coefs[anchors], alphas[:end])
        gram = submatrix(working.matrix, used)
        lengths = np.sqrt(np.abs(np.einsum("ij,ij->i", detour @ gram, detour)))
        between = np.maximum.reduceat(lengths, anchors[:-1])
        slack = np.maximum(np.append(between, 0.0), np.append(0.0, between))
        suspects = np.flatnonzero((excess[:stop] > self.noise - slack[:, None]).any(axis=0))

        first = np.full(suspects.size, end)
        for part in blocks(suspects.size, max(used.size, end, working.height)):
            some = suspects[part]
            bounds = np.maximum(alphas[1:end, None], _TINY) * self.weights[some] + self.noise
            broken = np.abs(working.correlations(used, coefs[1:end], some)) > bounds
            first[part] = np.where(broken.any(axis=0), broken.argmax(axis=0) + 1, end)
        valid = first.min(initial=end)
        if valid == end and failed.size:  # the two ways of computing differ by rounding
            return end - 1, np.array([excess[stop - 1].argmax()])
        most = max(working.columns.size // 2, 32)
        order = np.lexsort((-excess[stop - 1, suspects], first))[:most]
        return valid, suspects[order[first[order] < end]]

    def _append(self, alphas: Floats, columns: Ints, coefs: Floats) -> None:
        used, m = coefs.any(axis=0), self.alphas.size
        if not used.all():
            columns, coefs = columns[used], coefs[:, used]
        merged = np.union1d(self.columns, columns) if self.columns.size else columns
        grown = np.zeros((m + alphas.size, merged.size))
        grown[:m, np.searchsorted(merged, self.columns)] = self.coefs
        grown[m:, np.searchsorted(merged, columns)] = coefs
        self.alphas, self.columns, self.coefs = np.append(self.alphas, alphas), merged, grown


def _fill_gaps(top: float, grid: Floats) -> Floats:
    """Add levels where `grid` has long steps, which are slow to leap and dear to take back."""
    above = np.minimum(np.append(top, grid[:-1]), top)
    if (grid >= _LEAST_RATIO * above).all():
        return grid
    return np.union1d(grid, np.maximum(top * _LEAST_RATIO ** np.arange(60.0), grid[-1]))[::-1]


def _choose_anchors(alphas: Floats, coefs: Floats) -> Ints:
    """Choose knots, both ends included, between which the path bends by about equal amounts.

    Each knot turns the residual in a new direction, so over k steps of relative length d it
    strays about (k·d^(2/3))^(3/2) from its chord. A step on a grid may hide several knots.
    """
    if alphas.size <= _FEW_KNOTS:
        return np.arange(alphas.size)
    hidden = np.maximum(np.diff(np.count_nonzero(coefs, axis=1)), 1)
    bend = np.append(0.0, np.cumsum(np.cbrt(hidden * (1 - alphas[1:] / alphas[:-1]) ** 2)))
    count = min(int(bend[-1] / 0.6) + 2, _MAX_ANCHORS)
    inner = np.searchsorted(bend, np.arange(count - 1) * (bend[-1] / (count - 1)))
    return np.union1d(inner, [alphas.size - 1])
