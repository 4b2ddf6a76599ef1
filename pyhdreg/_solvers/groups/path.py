"""From level to level: extrapolate, solve on a compact copy of the active groups, and check."""

from typing import NamedTuple

import numpy as np

from ..jit import Floats, Ints, lean_kernel
from .algebra import ZERO, copy, subtract_row
from .steps import MEMORY, Scratch, descend, sweep_cost
from .subproblem import Subproblem, correlation, curvatures, objective, squared_norm

#: The number of past levels that a warm start extrapolates.
TRAIL = 4

# Rows of the active matrix start on a cache line and fill whole vectors: a third faster.
_LANES = 8
# A larger Newton step would keep Ctrl-C waiting.
_MAX_NEWTON_SIZE = 2000
# The multiplications after which `follow_path` returns: a fraction of a second.
_BUDGET = 2e9


class Active(NamedTuple):
    """Room for a compact copy of the groups that have come near their thresholds."""

    matrix: Floats
    target: Floats
    starts: Ints
    weights: Floats
    ridges: Floats
    #: Where each of its columns stands in the working set.
    columns: Ints
    #: 1 for the groups of the working set that it holds.
    admitted: Ints
    #: One number: how many they are.
    count: Ints


def allocate(problem: Subproblem) -> tuple[Active, Scratch]:
    """Make the empty work space that `follow_path` needs."""
    n_columns, n_groups = len(problem.matrix), len(problem.weights)
    matrix = _aligned_zeros(n_columns, problem.width)
    n_coefs, n_states = n_columns * problem.n_tasks, matrix.shape[1] * problem.n_tasks
    active = Active(
        matrix=matrix,
        target=np.zeros(n_states),
        starts=np.zeros(n_groups + 1, np.intp),
        weights=np.empty(n_groups),
        ridges=np.empty(n_groups),
        columns=np.empty(n_columns, np.intp),
        admitted=np.zeros(n_groups, np.intp),
        count=np.zeros(1, np.intp),
    )
    points = _aligned_zeros(MEMORY + 3, n_states + n_coefs + MEMORY)
    steps = _aligned_zeros(MEMORY + 2, n_coefs)
    size = min(max(n_coefs, MEMORY), _MAX_NEWTON_SIZE)
    scratch = Scratch(
        point=points[0],
        trial=points[1],
        step=steps[0],
        last_point=points[2],
        last_step=steps[1],
        point_changes=points[3:],
        step_changes=steps[2:],
        products=np.empty((MEMORY, MEMORY)),
        stored=np.zeros(1, np.intp),
        system=np.empty((size, size)),
        solution=np.empty(size),
        entries=np.empty(size, np.intp),
    )
    return active, scratch


def _aligned_zeros(n_rows: int, width: int) -> Floats:
    stride = -(-width // _LANES) * _LANES
    flat = np.zeros(n_rows * stride + _LANES)
    skip = -flat.ctypes.data // flat.itemsize % _LANES
    return flat[skip : skip + n_rows * stride].reshape(n_rows, stride)


@lean_kernel
def _admit(problem: Subproblem, active: Active, group: int) -> None:
    """Append a group to the compact copy."""
    count = active.count[0]
    size = active.starts[count]
    for column in range(problem.starts[group], problem.starts[group + 1]):
        active.columns[size] = column
        if problem.is_gram:
            for j in range(size + 1):
                value = problem.matrix[column, active.columns[j]]
                active.matrix[size, j] = active.matrix[j, size] = value
        else:
            for i in range(problem.width):
                active.matrix[size, i] = problem.matrix[column, i]
        size += 1
    active.starts[count + 1], active.admitted[group], active.count[0] = size, 1, count + 1
    active.weights[count], active.ridges[count] = problem.weights[group], problem.ridges[group]


@lean_kernel
def _check(problem: Subproblem, active: Active, mu: float, point: Floats, noise: float) -> float:
    """Return the worst weighted violation of optimality, and admit the groups that may move."""
    n_tasks, starts, worst = problem.n_tasks, problem.starts, 0.0
    for group in range(len(problem.weights)):
        norm, weight = np.sqrt(squared_norm(problem, point, group)), problem.weights[group]
        across = curvatures(problem, group, mu, norm)[0] if norm > 0.0 else 0.0
        square = 0.0
        for task in range(n_tasks):
            for j in range(starts[group], starts[group + 1]):
                coef = point[np.uintp((problem.width + j) * n_tasks + task)]
                square += (correlation(problem, point, j, task) - across * coef) ** 2
        excess = np.sqrt(square) - noise - (0.0 if norm > 0.0 else mu * weight)
        worst = max(worst, excess / weight)
        if not active.admitted[group]:
            # A group just short of its threshold often crosses it once the others have moved.
            near = 0.03 * mu * weight / ((starts[group + 1] - starts[group]) * n_tasks)
            if norm > 0.0 or excess > -near:
                _admit(problem, active, group)
    return worst


@lean_kernel
def _gather(problem: Subproblem, active: Active, point: Floats, out: Floats) -> int:
    """Write the active groups' part of `point` to `out`, and return the width of its state."""
    n_columns, n_tasks = active.starts[active.count[0]], problem.n_tasks
    used = n_columns if problem.is_gram else problem.width
    width = -(-used // _LANES) * _LANES
    for task in range(n_tasks):
        for i in range(used):
            at = task * problem.width + (active.columns[i] if problem.is_gram else i)
            out[task * width + i], active.target[task * width + i] = point[at], problem.target[at]
        for i in range(used, width):
            out[task * width + i] = 0.0
        for j in range(n_columns):
            at = (problem.width + active.columns[j]) * n_tasks + task
            out[(width + j) * n_tasks + task] = point[at]
    return width


@lean_kernel
def _scatter(
    problem: Subproblem, part: Subproblem, columns: Ints, solved: Floats, point: Floats
) -> None:
    """Copy the coefficients of `part` into `point`, and compute its state afresh."""
    n_tasks, width = problem.n_tasks, problem.width
    copy(problem.target, point, n_tasks * width)
    for j in range(part.starts[-1]):
        for task in range(n_tasks):
            coef = solved[(part.width + j) * n_tasks + task]
            point[(width + columns[j]) * n_tasks + task] = coef
            if coef != 0.0:
                subtract_row(point, task * width, coef, problem.matrix, columns[j], width)


@lean_kernel
def _warm_start(
    problem: Subproblem, mus: Floats, points: Floats, level: int, trial: Floats
) -> None:
    """Start a level from the best polynomial through the last few solutions."""
    size = points.shape[1]
    copy(points[level - 1], points[level], size)
    best = objective(problem, mus[level], points[level])
    for first in range(level - 2, max(level - TRAIL, 0) - 1, -1):
        for i in range(size):
            trial[i] = 0.0
        for a in range(first, level):
            lagrange = 1.0
            for b in range(first, level):
                if b != a:
                    lagrange *= (mus[level] - mus[b]) / (mus[a] - mus[b])
            if not abs(lagrange) < 1e3:  # repeated or very uneven levels
                return
            subtract_row(trial, ZERO, -lagrange, points, a, size)
        value = objective(problem, mus[level], trial)
        if not value < best:
            return
        best = value
        copy(trial, points[level], size)


@lean_kernel
def follow_path(
    problem: Subproblem,
    active: Active,
    scratch: Scratch,
    mus: Floats,
    points: Floats,
    efforts: Ints,
    level: int,
    tol: float,
    noise: float,
    max_effort: int,
    max_active: int,
) -> tuple[int, bool]:
    """Solve at ``mus[level:]``, given the solutions ``points[:level]``.

    A level is solved when no group violates its optimality condition by more than `noise` plus
    `tol` times its threshold. It is given up once its entry in `efforts`, which counts sweeps,
    reaches `max_effort`. The path stops after a level with more than `max_active` active columns.

    Return the next level, and whether the kernel only paused and should be called again.
    """
    budget, heaviest = _BUDGET, 0.0
    for weight in problem.weights:
        heaviest = max(heaviest, weight)
    while level < len(mus):
        if budget <= 0.0:
            return level, True
        mu, point, before = mus[level], points[level], active.count[0]
        if efforts[level] == 0:
            _warm_start(problem, mus, points, level, scratch.trial)
        worst = _check(problem, active, mu, point, noise)
        count = active.count[0]
        if problem.is_gram and count > before:
            scratch.stored[0] = 0  # the history lacks the new columns' states
        if efforts[level] >= max_effort or (efforts[level] > 0 and worst <= tol * mu):
            level += 1
            if active.starts[count] > max_active:
                break
            continue
        part = Subproblem(
            active.matrix,
            problem.is_gram,
            _gather(problem, active, point, scratch.point),
            problem.n_tasks,
            active.target,
            active.starts[: count + 1],
            active.weights[:count],
            active.ridges[:count],
            problem.knee,
            problem.concavity,
        )
        goal = 0.5 * tol * mu
        if efforts[level] > 0:  # small steps were not enough
            goal = min(goal, 0.1 * worst)
        cost = sweep_cost(part)
        limit = min(max_effort - efforts[level], 1000, int(budget / cost) + 10)
        effort = descend(part, mu, scratch, goal + 0.1 * noise / heaviest, limit)
        _scatter(problem, part, active.columns, scratch.point, point)
        efforts[level] += effort
        budget -= effort * cost + 2.0 * sweep_cost(problem)
    return level, False
