"""From prefix to prefix: choose a working set, follow the path on it, and check the result."""

from collections.abc import Callable, Iterator

import numpy as np

from ...._solvers.lasso.homotopy import ARRIVED, AT_SIZE, STALLED, UNDER_WAY
from ...._typing import Bools, Floats
from ....design import LeastSquares
from ....design.storage import BLOCK
from ...screening import Screening
from ..knots import Knots
from .choice import choose_follower
from .followers import LEAST_ALPHA, BlockPivoting, Follower, Lars
from .working_set import ProductsOnDemand, Values, WorkingSet

#: The most columns that a Cholesky factor may hold: its cost grows with the cube of this.
MAX_ACTIVE = 6000

# The number of active columns in the first prefix.
_FIRST_STAGE = 80
# A prefix ends at this share of the rows: the rest is seldom asked for, and costs the most.
_LAST_PAUSE = 0.7
# A grid that ends above this share of alpha_max is expected to use few columns.
_SHORT = 0.02
# Coefficients that come from the residual lose as many digits as the ridge term is small.
_LEAST_RIDGE = 1e-3

#: Which of some knots are far enough.
Goal = Callable[[Knots], Bools]


def trace_lasso(
    problem: LeastSquares,
    weights: Floats,
    *,
    ridge: Floats | None = None,
    grid: Floats | None = None,
    max_size: int | None = None,
    first_size: int = _FIRST_STAGE,
    goal: Goal | None = None,
) -> Iterator[Knots]:
    """Yield ever longer prefixes of the lasso path.

    It minimises ``(RSS + ridge @ b**2) / 2 + alpha * weights @ abs(b)``. The path runs from the
    empty fit down to 0, or until it would need more than `max_size` columns. Given a decreasing
    `grid`, it ends with that, and has its penalties and a few others in place of the knots.

    The first prefix has about `first_size` columns. With a `goal`, the path is expected to be
    short, and a prefix also ends at the first knot that meets it.
    """
    n, p = problem.design.n, problem.design.p
    ridge, cap = np.zeros(p) if ridge is None else ridge, p if max_size is None else max_size
    noise = max(1e-10 * float(np.abs(problem.xty).max()), 1e-14 * problem.tss**0.5)
    screening = Screening(problem.design, weights, problem.xty, noise)
    alpha_max, most = screening.alpha_max, min(cap, MAX_ACTIVE)
    floor = 0.0 if grid is None else float(grid[-1])
    is_short = goal is not None or floor > _SHORT * alpha_max
    suits_residual = bool(cap == p > 3 * n and ridge.min() >= _LEAST_RIDGE)
    # With a small ridge term, the support seldom grows far enough past n to repay the change.
    turn = min(n // 2 if suits_residual and ridge.min() >= 0.1 else 5 * n // 4, MAX_ACTIVE // 2)
    follower = choose_follower(problem, screening, ridge, most, grid, is_short)
    suits_residual &= isinstance(follower, BlockPivoting)
    if suits_residual:
        follower.pause = min(follower.pause, turn + 1)
    if is_short and grid is not None:
        first_size = min(first_size, 8 + int(np.count_nonzero(screening.scores > floor)) // 10)

    working: WorkingSet
    knots = Knots(np.array([alpha_max]), follower.members, np.empty((1, 0)))
    size, status = _next_size(0, first_size, n), UNDER_WAY
    while True:
        if knots.alphas[-1] > floor:
            knots, status = _extend(knots, follower, min(size, follower.max_size), goal)
        if status == STALLED and isinstance(follower, BlockPivoting):
            working = ProductsOnDemand(problem, screening, is_short)
            follower, suits_residual = Lars(working, ridge, most, floor), False
        elif status == STALLED:
            knots = _held_to_zero(knots, alpha_max)
        complete = bool(knots.alphas[-1] <= floor) or (status == AT_SIZE and cap <= MAX_ACTIVE)
        yield Knots(*knots[:3], complete)
        if complete:
            return
        if status == AT_SIZE:
            raise ValueError(
                f"The exact lasso path is limited to {MAX_ACTIVE} active columns, which it reached "
                f"at alpha={knots.alphas[-1]:.4g}. Set max_features or a larger alpha, or use "
                "GroupLasso() with no groups, which solves the lasso on a grid without this limit."
            )
        held = size if grid is None else int(np.count_nonzero(knots.coefs[-1]))
        step = max(min(held, 128), held // 4, first_size)
        if grid is None and n * p <= BLOCK:  # passes are cheap, and a rule may stop the path
            step //= 2
        size = max(_next_size(held, held + step, n), size + 1)
        if grid is not None and suits_residual and held > turn:
            if not isinstance(working := follower.working, Values):
                working = Values(problem, screening, is_short)
            follower, suits_residual = BlockPivoting(working, ridge, p, grid, is_dual=True), False


def _extend(knots: Knots, follower: Follower, size: int, goal: Goal | None) -> tuple[Knots, int]:
    """Add checked knots until about `size` columns are active; also return the last status."""
    working, is_retry = follower.working, False
    while True:
        start = knots.take(slice(-1, None)).trimmed()
        if not working.is_whole:
            # After a failed check the working set only grows, so the loop ends.
            in_use = np.concatenate([start.columns, follower.members])
            # Several candidates for each place make a failed check, and so a wasted pass, rare.
            places = max(min(size, follower.max_rank) - start.columns.size, 0)
            extra = int(places * (2 if working.is_short else 3.5)) + 48
            working.choose(
                working.columns if is_retry else in_use, extra // 3 if is_retry else extra
            )
        if working.is_whole:
            size = max(size, min(follower.pause, follower.max_size))
        found, status = follower.follow(start, size)
        if goal and (met := goal(found)[1:]).any():
            found, status = found.take(slice(met.argmax() + 2)), ARRIVED
        found = found.trimmed()
        valid = count = found.alphas.size
        if not working.is_whole and count > 1:
            valid = working.check_kkt(found)
        if is_retry := valid < count:
            found, status = found.take(slice(valid)).trimmed(), UNDER_WAY
        knots = knots.followed_by(found)
        # No caller waits for a prefix of a grid, so its next pass may as well reach further.
        has_moved = knots.alphas[-1] < start.alphas[0]
        if status != UNDER_WAY or (has_moved and isinstance(follower, BlockPivoting)):
            return knots, status


def _held_to_zero(knots: Knots, alpha_max: float) -> Knots:
    """Keep the last fit for every lower α, where only rounding error is left to fit."""
    if knots.alphas[-1] > 2 * LEAST_ALPHA * alpha_max:
        raise RuntimeError(f"The lasso path is stuck at alpha={knots.alphas[-1]:.6g}.")
    coefs = np.vstack([knots.coefs, knots.coefs[-1]])
    return Knots(np.append(knots.alphas, 0.0), knots.columns, coefs)


def _next_size(size: int, wanted: int, n: int) -> int:
    """Return the size of the next prefix: `wanted`, unless `_LAST_PAUSE` is near."""
    edge = int(_LAST_PAUSE * n) + 1
    return edge if size < edge <= 1.3 * wanted and n > 64 else wanted
