"""Sweeps of block coordinate descent at one μ, and their Anderson acceleration.

The latter is as in Bertrand and Massias (2021).
"""

from typing import NamedTuple

import numpy as np

from ..._typing import Floats, Ints
from ..cholesky import DAMPING
from ..jit import inline_kernel, inner_kernel, unsigned
from ..rows import ZERO, aligned, copy, dot, subtract_row, subtract_rows
from .subproblem import (
    Subproblem,
    compute_state,
    correlate,
    correlation,
    curvatures,
    load,
    move_state,
    objective,
    shrink,
    squared_norm,
)

#: The number of past sweeps that Anderson acceleration combines.
MEMORY = 12

# A larger Newton step would keep Ctrl-C waiting.
_MAX_NEWTON_SIZE = 2000
# The multiplications that take as long as a return to Python and back.
_RETURN = 2e5
# A group must pass its threshold by more than rounding, as the copy of an active one does not.
_CLEARLY = 1 + 1e-10
# Larger weights magnify rounding until an extrapolated state no longer matches its coefficients,
# unless the tolerance is far above the noise.
_SAFE_MIX = 30.0
# Errors build up in the state. It is computed afresh after so many sweeps, or fewer at the end.
_ROUND, _FRESH = 400, 10
# Between near copies of a column the objective can slope by this many times the noise, with a
# curvature that is lost in rounding. No sweeps remove such a slope, so after some it is allowed.
_UNRESOLVED, _STALLED = 1e6, 3000


class Scratch(NamedTuple):
    """The point being improved, and work space."""

    point: Floats
    trial: Floats
    step: Floats
    # For Anderson acceleration: how the point and the step changed from sweep to sweep.
    last_point: Floats
    last_step: Floats
    point_changes: Floats
    step_changes: Floats
    products: Floats
    #: How many changes were recorded, and for how many columns.
    stored: Ints
    #: Their normal equations, each followed by its right-hand side, and then the solution.
    system: Floats
    #: For the extrapolation from past solutions.
    table: Floats


def make_scratch(n_columns: int, width: int, n_tasks: int, n_past: int) -> Scratch:
    """Make the work space for problems up to this size."""
    points = aligned(MEMORY + 3, (width + n_columns) * n_tasks + MEMORY)
    steps = aligned(MEMORY + 2 + n_past, n_columns * n_tasks)
    points[:] = steps[:] = 0.0  # the history must hold zeros for the columns yet to come
    return Scratch(
        point=points[0],
        trial=points[1],
        step=steps[0],
        last_point=points[2],
        last_step=steps[1],
        point_changes=points[3:],
        step_changes=steps[2 : MEMORY + 2],
        products=np.zeros((MEMORY, MEMORY)),
        stored=np.zeros(2, np.intp),
        system=np.zeros((MEMORY + 1, MEMORY + 1)),
        table=steps[MEMORY + 2 :],
    )


@inline_kernel
def _order(problem: Subproblem) -> range:
    """Return the groups in the order of a sweep.

    The newest have the furthest to move, so they go first. Under a concave penalty that would let
    them displace older ones, and lead to other minima.
    """
    count = len(problem.weights)
    return range(count) if problem.concavity > 0.0 else range(count - 1, -1, -1)


@inner_kernel
def _sweep_columns(problem: Subproblem, mu: float, point: Floats, step: Floats) -> float:
    """Do `_sweep`'s work when each group is one number, without its loops over a group."""
    width, largest = problem.width, 0.0
    for j in _order(problem):
        old, threshold = point[unsigned(width + j)], mu * problem.weights[j]
        free, new = old + correlation(problem, point, j, ZERO), 0.0
        if abs(free) > _CLEARLY * threshold:
            size = shrink(abs(free), threshold, problem.ridges[j], problem.knee, problem.concavity)
            new = size if free > 0.0 else -size
        step[j] = new - old
        if new != old:
            point[unsigned(width + j)] = new
            subtract_row(point, ZERO, new - old, problem.matrix, problem.rows[j], width)
            largest = max(largest, abs(new - old) / problem.weights[j])
    return largest


@inner_kernel
def _sweep(problem: Subproblem, mu: float, point: Floats, step: Floats) -> float:
    """Minimise over each group in turn; store the step, and return its largest weighted norm."""
    starts, n_tasks = problem.starts, problem.n_tasks
    offset, largest = n_tasks * problem.width, 0.0
    for group in _order(problem):
        first, last, weight = starts[group], starts[group + 1], problem.weights[group]
        correlate(problem, point, first, last, step)
        span, square = range(unsigned(first * n_tasks), unsigned(last * n_tasks)), 0.0
        for at in span:
            step[at] += point[unsigned(offset) + at]
            square += step[at] * step[at]
        ratio, kept = mu * weight / np.sqrt(square), 0.0
        if ratio < 1 / _CLEARLY:
            kept = shrink(1.0, ratio, problem.ridges[group], problem.knee, problem.concavity)
        square = 0.0
        for at in span:
            new = kept * step[at]
            step[at], point[unsigned(offset) + at] = new - point[unsigned(offset) + at], new
            square += step[at] * step[at]
        if square > 0.0:
            move_state(problem, point, first, last, step)
            largest = max(largest, square / (weight * weight))
    return np.sqrt(largest)


@inner_kernel
def accept(problem: Subproblem, mu: float, point: Floats, trial: Floats) -> bool:
    """Move `point` to `trial`, unless that raises the objective by more than rounding."""
    current = objective(problem, mu, point)
    if not objective(problem, mu, trial) <= current + 1e-14 * abs(current):
        return False
    copy(trial, point, (problem.width + problem.starts[-1]) * problem.n_tasks)
    return True


@inner_kernel
def _accelerate(scratch: Scratch, size: int, n_coefs: int, is_first: bool) -> float:
    """Make ``scratch.trial`` a mix of the last sweeps whose steps cancel (Anderson acceleration).

    Return the norm of its weights; 0 if there is none. The history outlives a fit, since the slow
    directions hardly change along the path.
    """
    point, step, changes, system = scratch.point, scratch.step, scratch.step_changes, scratch.system
    slot = scratch.stored[0] % MEMORY
    if not is_first:
        scratch.stored[0] += 1
        for i in range(size):
            scratch.point_changes[slot, i] = point[i] - scratch.last_point[i]
        for i in range(n_coefs):
            changes[slot, i] = step[i] - scratch.last_step[i]
    copy(point, scratch.last_point, size)
    copy(step, scratch.last_step, n_coefs)
    count, mix = min(scratch.stored[0], MEMORY), system[MEMORY]
    for a in range(count):
        along, product = 0.0, 0.0
        for i in range(n_coefs):
            along += changes[a, i] * step[i]
            product += changes[a, i] * changes[slot, i]
        system[a, MEMORY] = along
        if not is_first:
            scratch.products[a, slot] = scratch.products[slot, a] = product
    # Gaussian elimination, which compiles in a fraction of the time of the blocked Cholesky.
    for a in range(count):
        for b in range(MEMORY):
            system[a, b] = scratch.products[a, b] * (1.0 + DAMPING * (a == b))
        for b in range(a):
            ratio = system[b, a] * mix[b]
            for i in range(MEMORY + 1):
                system[a, i] -= ratio * system[b, i]
        if not system[a, a] > 0.0:
            return 0.0
        mix[a] = 1.0 / system[a, a]
    square = 0.0
    for a in range(count - 1, -1, -1):
        mix[a] *= system[a, MEMORY] - dot(system[a], a + 1, mix, a + 1, count - a - 1)
        square += mix[a] * mix[a]
    copy(point, scratch.trial, size)
    subtract_rows(scratch.trial, mix, ZERO, scratch.point_changes, ZERO, count, ZERO, size)
    return np.sqrt(square)


@inner_kernel
def sweep_cost(problem: Subproblem) -> float:
    """Return roughly what a sweep and its acceleration cost, in multiplications."""
    per_coef = problem.depth * (1.0 if problem.is_gram else 1.5) + 200.0
    return (problem.starts[-1] * per_coef + problem.width * MEMORY) * problem.n_tasks + 5000.0


@inner_kernel
def _newton_cost(problem: Subproblem, point: Floats) -> float:
    """Return roughly what a Newton step costs, in sweeps; infinity if there is no room for it."""
    size, columns = 0, problem.starts[-1]
    for at in range(problem.width * problem.n_tasks, (problem.width + columns) * problem.n_tasks):
        size += point[unsigned(at)] != 0.0
    if size > _MAX_NEWTON_SIZE:
        return np.inf
    gram = 0.0 if problem.is_gram else (size / problem.n_tasks) ** 2 * (0.25 * problem.depth + 40.0)
    return (size * size * (size / 6 + 20.0) + gram + _RETURN) / sweep_cost(problem) + 2.0


@inner_kernel
def _meets_kkt(
    problem: Subproblem, mu: float, point: Floats, tol: float, noise: float, work: Floats
) -> bool:
    """Tell whether the KKT conditions hold, to within `noise` plus `tol` thresholds.

    It goes in the order of a sweep, so a point that fails does so early.
    """
    n_tasks, starts = problem.n_tasks, problem.starts
    for group in _order(problem):
        norm, threshold = np.sqrt(squared_norm(problem, point, group)), mu * problem.weights[group]
        across = curvatures(problem, group, mu, norm)[0] if norm > 0.0 else 0.0
        correlate(problem, point, starts[group], starts[group + 1], work)
        square = 0.0
        for at in range(unsigned(starts[group] * n_tasks), unsigned(starts[group + 1] * n_tasks)):
            square += (work[at] - across * point[unsigned(problem.width * n_tasks) + at]) ** 2
        if not square <= (noise + threshold * (tol if norm > 0.0 else 1.0 + tol)) ** 2:
            return False
    return True


@inner_kernel
def descend(
    problem: Subproblem,
    mu: float,
    coefs: Floats,
    scratch: Scratch,
    tol: float,
    noise: float,
    spent: int,
    limit: int,
) -> tuple[int, bool]:
    """Take ``scratch.point`` to the solution and store it in `coefs`; return the number of sweeps.

    That is `limit` if it was not reached. It ends with a sweep, so zeros are exact. If a Newton
    step would be quicker, it stops, and the second result says so. Earlier calls at this μ have
    `spent` some sweeps.
    """
    point, trial, step = scratch.point, scratch.trial, scratch.step
    offset, n_coefs = problem.width * problem.n_tasks, problem.starts[-1] * problem.n_tasks
    is_scalar = n_coefs == len(problem.weights)
    safe_mix = max(_SAFE_MIX, 10.0 * tol * mu / noise)
    effort, loaded, streak, first = 0, 0, 0, 0.0
    while True:
        if is_scalar and problem.sparse is None:
            change = _sweep_columns(problem, mu, point, step)
        else:
            change = _sweep(problem, mu, point, step)
        effort, streak = effort + 1, streak + 1
        rounding = noise * _UNRESOLVED if spent + effort > _STALLED else noise
        for i in range(n_coefs):
            coefs[i] = point[unsigned(offset + i)]
            rounding += 1e-15 * abs(coefs[i])  # near copies of a column can make them huge
        is_done = _meets_kkt(problem, mu, point, tol, rounding, trial)
        if effort - loaded > (_FRESH if is_done else _ROUND):
            load(problem, coefs, point)
            is_done = _meets_kkt(problem, mu, point, tol, rounding, trial)
            loaded, streak = effort, 1
        if is_done or effort >= limit:
            return min(effort, limit - 1) if is_done else effort, False
        if streak == 1:
            first = change
        elif streak % 3 == 0:
            # Turn to Newton's method if the sweeps, at their present rate, would cost more.
            # It is exact for single numbers, and takes about two steps otherwise.
            cost = _newton_cost(problem, point)
            rate = np.log(first / change) / (streak - 1) * (1.0 if is_scalar else 2.0)
            # On a concave penalty they often crawl for a while and then speed up, so they get a
            # step's worth of time first. They also get longer, the more steps have failed.
            is_due = streak >= max(cost if problem.concavity > 0.0 else 0.0, spent % _ROUND / 3)
            if is_due and cost < np.inf and np.log(change / (tol * mu + rounding)) > rate * cost:
                return effort, True
        mix = _accelerate(scratch, offset + n_coefs, n_coefs, streak == 1)
        if mix > safe_mix:
            compute_state(problem, trial[offset:], trial)
        if mix > 0.0:
            accept(problem, mu, point, trial)
