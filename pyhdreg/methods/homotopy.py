"""The exact lasso path on any design: a kernel on a working set, certified by full passes."""

from collections.abc import Callable, Iterator

import numpy as np

from .._solvers import homotopy as solver
from .._solvers.active_set import Objective
from .._solvers.jit import Bools, Floats, Ints
from ..design import Problem
from ..rules.auto import MAX_SHARE
from .knots import Knots
from .working_set import WorkingSet

#: The most columns that may be active at once: the path's cost grows with the cube of this.
MAX_ACTIVE = 5000

_FIRST_STAGE = 64
# A grid with nothing to certify needs no pause before so many columns are active.
_QUICK = 512
# A grid gets more levels where its own fall by more than this ratio.
_LEAST_RATIO = 0.85

#: Which of some knots are far enough.
Goal = Callable[[Knots], Bools]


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
        last = path.knots.alphas[-1]
        complete = bool(last <= path.floor) or (is_full and cap <= MAX_ACTIVE)
        yield Knots(*path.knots[:3], complete)
        if complete:
            return
        if is_full:
            raise ValueError(
                f"The exact lasso path is limited to {MAX_ACTIVE} active columns, which it reached "
                f"at alpha={last:.4g}. Set max_features or a larger alpha, or use GroupLasso() "
                "with no groups, which solves the lasso on a grid without this limit."
            )
        held = size if grid is None else np.count_nonzero(path.knots.coefs[-1])
        step = max(min(held, 128), held // 4, first_size)
        size = max(_next_size(held, held + step, design.n), size + 1)


def _next_size(size: int, wanted: int, n: int) -> int:
    """Pause where the default rule stops looking: the rest of a path is the dearest part."""
    edge = int(MAX_SHARE * n) + 1
    return edge if size < edge <= 1.3 * wanted and n > _FIRST_STAGE else wanted


class _Homotopy:
    """The certified `knots` so far, and what is needed to go on from the last."""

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
        self.max_size, self.goal = max_size, goal
        self.ridge = np.zeros(design.p) if ridge is None else ridge
        self.max_rank = design.max_rank if ridge is None else design.p
        self.working = WorkingSet(problem, weights, is_short=goal is not None)
        self.top = float(self.working.urgency.max())
        self.grid = None if grid is None else _fill_gaps(self.top, grid)
        self.floor = 0.0 if grid is None else float(grid[-1])
        #: The columns that were active when the kernel last returned, and their Cholesky factor.
        self.members, self.factor = np.empty(0, np.intp), np.empty((0, 0))
        self.knots = Knots(np.array([self.top]), self.members, np.empty((1, 0)))

    def extend(self, size: int) -> bool:
        """Go on until about `size` columns are active; tell whether `max_size` ended the path."""
        working, size, is_retry = self.working, min(size, self.max_size), False
        while self.knots.alphas[-1] > self.floor:
            start = self.knots.take(slice(-1, None)).trimmed()
            if not working.is_whole:
                working.urgency[start.columns] = working.urgency[self.members] = np.inf
                extra = 7 * max(min(size, self.max_rank) - start.columns.size, 0) // 2 + 48
                working.choose(extra // 3 if is_retry else extra)
            found, status = self._follow(start, size)
            if self.goal and (met := self.goal(found)[1:]).any():
                found, status = found.take(slice(met.argmax() + 2)), solver.AT_FLOOR
            found = found.trimmed()
            valid = count = found.alphas.size
            if not working.is_whole and count > 1:
                valid = working.certify(found)
            self.knots = self.knots.followed_by(
                found if valid == count else found.take(slice(valid)).trimmed()
            )
            if valid == count and status != solver.UNDER_WAY:
                return status == solver.AT_SIZE and (self.grid is not None or size == self.max_size)
            if self.grid is not None and valid > 1:
                break  # no rule waits for this stage, so the next pass may as well reach further
            if is_retry := valid < count:  # the working set then only grows, so the loop ends
                working.urgency[working.columns] = np.inf
        return False

    def _follow(self, start: Knots, size: int) -> tuple[Knots, int]:
        """Run a kernel on the working set; return its knots, headed by `start`, and its status."""
        working, level, columns = self.working, start.alphas[0], self.working.columns
        if self.grid is None:
            alphas = np.full(3 * (min(size, self.max_rank) - start.columns.size) + 64, level)
            kernel, limits, stop = solver.follow_knots, (size, self.max_rank), self.floor
        else:
            alphas = np.concatenate([start.alphas, self.grid[self.grid < level]])
            kernel, limits = solver.follow_grid, (self.max_size, self.max_rank)
            stop = max(size, _QUICK) if working.is_whole else size
        coefs = np.zeros((alphas.size, columns.size))
        coefs[0, columns.searchsorted(start.columns)] = start.coefs[0]
        members = self._make_room(min(*limits, columns.size) + 1)
        vectors = working.problem.xty[columns], working.weights[columns], self.ridge[columns]
        objective = Objective(working.matrix, working.is_gram, *vectors, working.noise)
        count, status, held = kernel(
            objective, members, self.factor, self.members.size, limits, stop, alphas, coefs
        )
        self.members = columns[members[:held]]
        alphas, coefs = alphas[:count], coefs[:count]
        if status == solver.STALLED:
            if alphas[-1] >= 1e-8 * self.top:
                raise RuntimeError(f"The lasso path is stuck among ties at alpha={alphas[-1]:.6g}.")
            # Only rounding error is left to fit, and near copies would trade places for ever.
            alphas, coefs = np.append(alphas, self.floor), np.vstack([coefs, coefs[-1]])
            status = solver.AT_FLOOR
        hair = min(1e-13 * self.top, 1e-6 * level)
        if self.grid is None and count > 1 and alphas[1] > max(level - hair, self.floor):
            # Rounding has put the event at which the last run stopped just below its own knot.
            alphas[1], coefs[1] = level, coefs[0]
            alphas, coefs = alphas[1:], coefs[1:]
        return Knots(alphas, columns, coefs), status

    def _make_room(self, room: int) -> Ints:
        """Enlarge the factor if need be; return its members' places in the working set."""
        size, known = self.members.size, self.factor
        if len(known) < room:
            # Rows whose length is an odd number of cache lines do not evict each other.
            self.factor = np.empty((room, room // 16 * 16 + 24))
            self.factor[:size, :size] = known[:size, :size]
        members = np.empty(len(self.factor), np.intp)
        members[:size] = self.working.columns.searchsorted(self.members)
        return members


def _fill_gaps(top: float, grid: Floats) -> Floats:
    """Add levels where `grid` has long steps, which are slow to leap and dear to take back."""
    if grid[0] >= _LEAST_RATIO * top and (grid[1:] >= _LEAST_RATIO * grid[:-1]).all():
        return grid
    return np.union1d(grid, np.maximum(top * _LEAST_RATIO ** np.arange(60.0), grid[-1]))[::-1]
