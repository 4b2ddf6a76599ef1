"""The active set, which holds the groups that have come near their thresholds, and its growth.

A group is admitted when its gradient is expected to reach its threshold at the next μ, as by the
sequential strong rule (Tibshirani and others, 2012), but from the group's own trend.
"""

from typing import NamedTuple

import numpy as np

from ..._typing import Floats, Ints
from ..jit import inner_kernel, unsigned
from ..rows import LANES, ZERO, aligned, dot
from .subproblem import Subproblem, compute_state, correlate, correlation

#: What `scan` found: nothing amiss, groups that should not be zero, or no room for them.
OPTIMAL, VIOLATED, FULL = range(3)


class Active(NamedTuple):
    """Groups in the order of their admission, with room for more. None ever leaves."""

    #: Their own Gram matrix and its target, if `is_gram`; else sweeps read the working set's rows.
    is_gram: bool
    gram: Floats
    target: Floats
    starts: Ints
    weights: Floats
    ridges: Floats
    #: Where each of its groups, and each of its columns, stands in the working set.
    groups: Ints
    columns: Ints
    #: 0, 1, 2, ...
    identity: Ints
    #: One number: how many groups it holds.
    n_groups: Ints


class Screen(NamedTuple):
    """What the last scan learnt of the working set."""

    #: Its state then, and room for the next.
    last_state: Floats
    state: Floats
    #: A bound on ‖Q_gᵀ·residual‖ for each group; minus infinity for those that were admitted.
    bounds: Floats
    #: Room for a number per coefficient.
    work: Floats


def make_active(working: Subproblem, capacity: int, is_gram: bool, old: Active | None) -> Active:
    """Make room for `capacity` columns, and move in those of `old`."""
    gram = aligned(capacity * is_gram, capacity * is_gram)
    target = np.zeros((working.n_tasks, gram.shape[1]))
    (starts, groups, columns), (weights, ridges) = (
        np.zeros((3, capacity + 1), np.intp),
        np.empty((2, capacity)),
    )
    count = np.zeros(1, np.intp) if old is None else old.n_groups
    if old is not None:
        held, size = count[0], old.starts[count[0]]
        starts[: held + 1], groups[:held] = old.starts[: held + 1], old.groups[:held]
        weights[:held], ridges[:held] = old.weights[:held], old.ridges[:held]
        columns[:size], used = old.columns[:size], -(-size // LANES) * LANES
        if is_gram:
            gram[:size, :used], target[:, :size] = old.gram[:size, :used], old.target[:, :size]
    identity = np.arange(capacity)
    return Active(is_gram, gram, target, starts, weights, ridges, groups, columns, identity, count)


@inner_kernel
def _multiply_columns(working: Subproblem, active: Active, first: int, last: int) -> None:
    """Fill in the rows ``first:last`` of the active Gram matrix up to the diagonal, from Qᵀ."""
    gram, rows, columns, end = active.gram, working.matrix, active.columns, last - 1
    # Four old columns stay in the cache while the new ones pass by in pairs.
    for i in range(0, last, 4):
        p, q = unsigned(columns[i]), unsigned(columns[min(i + 1, end)])
        r, s = unsigned(columns[min(i + 2, end)]), unsigned(columns[min(i + 3, end)])
        for j in range(max(first, i), last, 2):
            k = min(j + 1, end)
            u, v = unsigned(columns[j]), unsigned(columns[k])
            a = b = c = d = e = f = g = h = 0.0
            for t in range(working.width):
                w, x, y, z = rows[p, t], rows[q, t], rows[r, t], rows[s, t]
                one, two = rows[u, t], rows[v, t]
                a, b, c, d = a + one * w, b + one * x, c + one * y, d + one * z
                e, f, g, h = e + two * w, f + two * x, g + two * y, h + two * z
            gram[j, i], gram[j, i + 1], gram[j, i + 2], gram[j, i + 3] = a, b, c, d
            gram[k, i], gram[k, i + 1], gram[k, i + 2], gram[k, i + 3] = e, f, g, h


@inner_kernel
def _extend_gram(working: Subproblem, active: Active, first: int, last: int) -> None:
    """Fill in the rows and columns ``first:last`` of the active Gram matrix, and their targets."""
    gram, columns = active.gram, active.columns
    if not working.is_gram:
        _multiply_columns(working, active, first, last)
    for j in range(first, last):
        for i in range(j + 1 if working.is_gram else 0):
            gram[j, i] = working.matrix[columns[j], unsigned(columns[i])]
        for task in range(working.n_tasks):
            active.target[task, j] = correlation(working, working.target[task], columns[j], ZERO)
    for i in range(last):
        for j in range(unsigned(max(first, i)), unsigned(-(-last // LANES) * LANES)):
            gram[i, j] = gram[j, i] if j < unsigned(last) else 0.0


@inner_kernel
def _admit(working: Subproblem, active: Active, group: int) -> bool:
    """Append a group, if there is room. The Gram matrix has yet to follow."""
    count, source = active.n_groups[0], working.starts[group]
    first = active.starts[count]
    last = first + working.starts[group + 1] - source
    if last > len(active.identity):
        return False
    for j in range(first, last):
        active.columns[j] = source + j - first
    active.starts[count + 1], active.groups[count], active.n_groups[0] = last, group, count + 1
    active.weights[count], active.ridges[count] = working.weights[group], working.ridges[group]
    return True


@inner_kernel
def restrict(working: Subproblem, active: Active, own_gram: bool) -> Subproblem:
    """Return the problem of the active groups, on their own Gram matrix or on the working set's.

    The latter only serves to compute a state, unless the working set holds columns.
    """
    count = active.n_groups[0]
    width = -(-active.starts[count] // LANES) * LANES if own_gram else working.width
    return Subproblem(
        active.gram if own_gram else working.matrix,
        own_gram,
        working.sparse,
        width if own_gram else working.depth,
        active.identity if own_gram else active.columns,
        width,
        working.n_tasks,
        active.target if own_gram else working.target,
        active.starts[: count + 1],
        active.weights[:count],
        active.ridges[:count],
        working.knee,
        working.concavity,
    )


@inner_kernel
def _move_screen(last: Floats, state: Floats) -> tuple[float, float]:
    """Replace `last` by `state`, which is a share of it plus a rest.

    Return the share, and the rest's norm.
    """
    along, square = 0.0, 1e-300
    for i in range(len(last)):
        along, square = along + last[i] * state[i], square + last[i] * last[i]
    share, square = max(along / square, 1e-3), 0.0
    for i in range(len(last)):
        square += (state[i] - share * last[i]) ** 2
        last[i] = state[i]
    return share, np.sqrt(square)


@inner_kernel
def scan(
    working: Subproblem,
    active: Active,
    screen: Screen,
    coefs: Floats,
    point: Floats,
    mu: float,
    next_mu: float,
    noise: float,
) -> int:
    """Admit the groups that violate their KKT condition at `mu`, or are likely to at `next_mu`.

    `coefs` and `point` are the active solution. A group's correlations shrink with the state, and
    otherwise move no further than it does, so most groups need no look.
    """
    if active.n_groups[0] == len(working.weights):
        return OPTIMAL
    starts, bounds, found = working.starts, screen.bounds, OPTIMAL
    if active.is_gram:
        compute_state(restrict(working, active, not active.is_gram), coefs, screen.state)
    share, moved = _move_screen(screen.last_state, screen.state if active.is_gram else point)
    fall, work, known = min(mu - next_mu, 0.1 * mu), screen.work, active.starts[active.n_groups[0]]
    for group in range(len(bounds)):
        before, weight = bounds[group], working.weights[group]
        bounds[group] = share * before + moved
        if bounds[group] <= (mu - 3.0 * fall) * weight:
            continue
        first, last = starts[group], starts[group + 1]
        correlate(working, screen.last_state, first, last, work)
        at, size = first * working.n_tasks, (last - first) * working.n_tasks
        bounds[group] = score = np.sqrt(dot(work, at, work, at, size))
        # Expect it to change as it just did, give or take: less so, the more numbers it averages.
        doubt = 0.3 / np.sqrt(size)
        rise = max(min((score - before) / weight, fall), -fall) + fall * (1.0 + doubt)
        excess = (score - noise) / weight - mu
        if excess + rise > 0.0:
            if not _admit(working, active, group):
                found = FULL
                break
            bounds[group], found = -np.inf, VIOLATED if excess > 0.0 else found
    if active.is_gram and active.starts[active.n_groups[0]] > known:
        _extend_gram(working, active, known, active.starts[active.n_groups[0]])
    return found
