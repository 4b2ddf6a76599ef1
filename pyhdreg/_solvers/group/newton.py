"""Newton steps on the non-zero groups, for when sweeps are slow. Many paths never compile them."""

import numpy as np

from ..._typing import Floats, Ints
from ..cholesky import DAMPING, factorise, remove, solve
from ..jit import inner_kernel, lean_kernel, unsigned
from ..rows import ZERO, copy, dot
from .active import Active, restrict
from .steps import Scratch, accept
from .subproblem import Subproblem, compute_state, correlate, curvatures, squared_norm

#: A group that is next to zero has any curvature, and more than this would swamp the Hessian.
MAX_CURVATURE = 1e5

# The most lengths that are tried for one step.
_TRIALS = 10


@inner_kernel
def penalty_hessian(
    problem: Subproblem, group: int, mu: float, square: float, concave: bool
) -> tuple[float, float]:
    """Return a and r such that a·I + r·b·bᵀ is the damped Hessian of a group's penalty at b.

    Unless `concave`, negative curvature is left out.
    """
    across, along = curvatures(problem, group, mu, np.sqrt(square))
    along = along if concave else problem.ridges[group]
    is_scalar = (problem.starts[group + 1] - problem.starts[group]) * problem.n_tasks == 1
    across = along if is_scalar else min(across, MAX_CURVATURE)
    return across + DAMPING, (along - across) / square


@lean_kernel
def fill_hessian(
    problem: Subproblem,
    gram: Floats,
    places: Ints,
    mu: float,
    point: Floats,
    concave: bool,
    hessian: Floats,
    entries: Ints,
) -> int:
    """Write the upper triangle of the Hessian in the non-zero groups, and return its size.

    `places` gives their columns' rows in `gram`. The positions of its coefficients go to `entries`.
    Unless `concave`, it is positive definite.
    """
    n_tasks, starts, size = problem.n_tasks, problem.starts, ZERO
    for group in range(len(problem.weights)):
        if squared_norm(problem, point, group) > 0.0:
            for at in range(starts[group] * n_tasks, starts[group + 1] * n_tasks):
                entries[size], size = at, size + 1
    offset, row = n_tasks * problem.width, ZERO
    for group in range(len(problem.weights)):
        square = squared_norm(problem, point, group)
        if not square > 0.0:
            continue
        across, radial = penalty_hessian(problem, group, mu, square, concave)
        end = row + (starts[group + 1] - starts[group]) * n_tasks
        while row < end:
            at = entries[row]
            products = gram[places[at // n_tasks]]
            for b in range(unsigned(row), unsigned(size)):
                hessian[row, b] = products[places[unsigned(entries[b])]] if n_tasks == 1 else 0.0
            for b in range(row, size if n_tasks > 1 else row, n_tasks):
                hessian[row, b] = products[places[entries[b] // n_tasks]]
            for b in range(row, end):
                hessian[row, b] += radial * point[offset + at] * point[offset + entries[b]]
            hessian[row, row] += across
            row += 1
    return size


@inner_kernel
def _direction(
    problem: Subproblem, mu: float, scratch: Scratch, factor: Floats, entries: Ints, size: int
) -> None:
    """Put Newton's step in ``scratch.step``, given the factor of the Hessian in `entries`."""
    point, step, work, n_tasks = scratch.point, scratch.step, scratch.trial, problem.n_tasks
    for group in range(len(problem.weights)):
        first, last = problem.starts[group], problem.starts[group + 1]
        norm = np.sqrt(squared_norm(problem, point, group))
        across = curvatures(problem, group, mu, norm)[0]
        if norm > 0.0:
            correlate(problem, point, first, last, step)
        for at in range(first * n_tasks, last * n_tasks):
            coef = point[n_tasks * problem.width + at]
            step[at] = step[at] - across * coef if norm > 0.0 else 0.0
    for b in range(size):
        work[b] = step[entries[b]]
    solve(factor, size, work)
    for b in range(size):
        step[entries[b]] = work[b]


@inner_kernel
def _search(problem: Subproblem, mu: float, scratch: Scratch, may_grow: bool) -> tuple[int, int]:
    """Move along the step; return the span of the coefficients that this removed, if any.

    The step `may_grow` if its Hessian left out negative curvature, which makes it too short.
    """
    point, trial, step = scratch.point, scratch.trial, scratch.step
    n_tasks, starts, offset = problem.n_tasks, problem.starts, problem.n_tasks * problem.width
    # The penalty has a corner at zero: stop where the first group comes abreast of it.
    reach, leaving_lo, leaving_hi = np.inf, ZERO, ZERO
    for group in range(len(problem.weights)):
        lo, hi = starts[group] * n_tasks, starts[group + 1] * n_tasks
        square = squared_norm(problem, point, group)
        inward = -dot(point, offset + lo, step, lo, hi - lo)
        if inward > 0.0 and square < inward * reach:
            reach, leaving_lo, leaving_hi = square / inward, lo, hi
    length, has_moved = min(reach, 1.0), False
    for _ in range(_TRIALS):
        for at in range(starts[-1] * n_tasks):
            is_leaving = length == reach and leaving_lo <= at < leaving_hi
            trial[offset + at] = 0.0 if is_leaving else point[offset + at] + length * step[at]
        compute_state(problem, trial[offset:], trial)
        if not accept(problem, mu, point, trial):
            if has_moved:
                break
            length, may_grow = 0.4 * length, False
        elif length == reach:
            return leaving_lo, leaving_hi
        elif may_grow:
            reach, has_moved = reach - length, True
            length = min(3.0 * length, reach)
        else:
            break
    return ZERO, ZERO


@lean_kernel
def take_steps(
    working: Subproblem,
    active: Active,
    scratch: Scratch,
    gram: Floats,
    places: Ints,
    mu: float,
    coefs: Floats,
    factor: Floats,
    entries: Ints,
    nothing: Floats,
) -> None:
    """Move ``scratch.point`` and `coefs` by Newton steps, for as long as each removes a group.

    The arrays are as for `fill_hessian`, whose `hessian` is `factor`.
    The steps share one Hessian, whose factor loses the rows of the groups that leave.
    `nothing` is a matrix without columns.
    """
    problem, point, size = restrict(working, active, active.is_gram), scratch.point, ZERO
    for attempt in range(2):
        size = fill_hessian(problem, gram, places, mu, point, attempt == 0, factor, entries)
        if factorise(factor, size, scratch.trial):
            break
        size = ZERO
    while size:
        _direction(problem, mu, scratch, factor, entries, size)
        lo, hi = _search(problem, mu, scratch, attempt > 0)
        if hi == 0:
            break
        for b in range(size - 1, -1, -1):
            if lo <= entries[b] < hi:
                remove(factor, size, entries, b, nothing)
                size -= 1
    n_tasks = problem.n_tasks
    copy(point[n_tasks * problem.width :], coefs, problem.starts[-1] * n_tasks)
