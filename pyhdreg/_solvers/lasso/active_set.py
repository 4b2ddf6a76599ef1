"""The lasso's active columns: their Cholesky factor, and their products with the inactive ones."""

from typing import NamedTuple

import numpy as np

from ..._typing import Floats, Ints
from ..cholesky import append, remove, solve_backward, solve_forward
from ..jit import inner_kernel, kernel, signed, unsigned
from ..rows import combine_rows

# A nearly dependent column gets this pivot, a change to the Gram matrix at the level of rounding.
# The next segment is then very short, and exchanges the column for one of those that it copies.
_LEAST_PIVOT = 1e-14


class Objective(NamedTuple):
    """``b @ (G + diag(ridge)) @ b / 2 - target @ b + alpha * weight @ abs(b)``."""

    #: G; or unless `is_gram` an M with G = MᵀM, from which only the rows in use are computed.
    #: The rows of M may be padded.
    matrix: Floats
    is_gram: bool
    target: Floats
    weight: Floats
    ridge: Floats
    #: Correlations below this are taken for zero.
    noise: float


class ActiveSet(NamedTuple):
    """A solution in progress. The number of its active columns, `size`, is passed beside it."""

    # By member, in the order of the factor.
    members: Ints
    factor: Floats
    #: Solves ``factor.T @ forward = right``, for the penalty's subgradient and for the target.
    forward: Floats
    solution: Floats
    # By row, in any order: an active column, and its inner products with the inactive ones.
    owner: Ints
    cross: Floats
    # By slot. The inactive columns are packed at the front, so that steps skip the others.
    inactive: Ints
    corr: Floats
    weight: Floats
    #: How much `solution` lowers `corr`.
    effect: Floats
    # By column: its sign, 0 if it is inactive; and its row, or its slot.
    sign: Floats
    place: Ints
    # Work space: a row of G, and another vector.
    row: Floats
    work: Floats


@inner_kernel
def padded(length: int) -> int:
    """Lengthen rows to an odd number of cache lines, so that they do not evict each other."""
    return length // 16 * 16 + 24


@kernel
def make_active_set(
    objective: Objective, members: Ints, factor: Floats, cross: Floats
) -> ActiveSet:
    """Allocate the rest of a set, which has room for as many columns as `cross` has rows."""
    height, width, room = len(objective.matrix), objective.target.size, len(cross)
    return ActiveSet(
        members,
        factor,
        np.zeros((room, 2)),
        np.empty(room),
        np.empty(room, np.intp),
        cross,
        np.empty(width, np.intp),
        np.empty(width),
        np.empty(width),
        np.empty(width),
        np.empty(width),
        np.empty(width, np.intp),
        np.empty(width),
        np.empty(max(height, width)),
    )


@inner_kernel
def load(objective: Objective, state: ActiveSet, size: int, coef: Floats) -> int:
    """Make the support of `coef` active, given only the members and their factor; return `size`."""
    members, sign, width = state.members, state.sign, coef.size
    for position in range(size - 1, -1, -1):
        if coef[members[position]] == 0.0:
            remove(state.factor, size, members, position, state.forward)
            size -= 1
    for j in range(width):
        sign[j] = 0.0
    for i in range(size):
        sign[members[i]] = 1.0 if coef[members[i]] > 0.0 else -1.0
    slot = signed(0)
    for j in range(width):
        if sign[j] == 0.0:
            state.inactive[slot], state.place[j], state.weight[slot] = j, slot, objective.weight[j]
            slot += 1
    for i in range(size):
        _fetch_row(objective, members[i], state.work, state.row)
        state.owner[i], state.place[members[i]] = members[i], i
        _pick(state.row, state.inactive, slot, state.cross[i])
    for side in range(2):
        for i in range(size):
            j = members[i]
            state.solution[i] = objective.target[j] if side else sign[j] * objective.weight[j]
        solve_forward(state.factor, size, state.solution)
        for i in range(size):
            state.forward[i, side] = state.solution[i]

    for j in range(width):
        if coef[j] != 0.0 and sign[j] == 0.0:
            state.corr[state.place[j]] = coef[j]
            size = enter(objective, state, size, j)
    for i in range(size):
        state.solution[i] = coef[members[i]]
    find_effect(state, size)
    for slot in range(width - size):
        state.corr[slot] = objective.target[state.inactive[slot]] - state.effect[slot]
    return size


@inner_kernel
def solve(state: ActiveSet, size: int, penalty: float, target: float) -> None:
    """Set `solution`, for a combination of the two right-hand sides."""
    for i in range(size):
        state.solution[i] = penalty * state.forward[i, 0] + target * state.forward[i, 1]
    solve_backward(state.factor, size, state.solution)


@inner_kernel
def find_effect(state: ActiveSet, size: int) -> None:
    """Set `effect` from `solution`."""
    by_row = state.work
    for i in range(size):
        by_row[state.place[state.members[i]]] = state.solution[i]
    combine_rows(state.cross, by_row, size, state.sign.size - size, state.effect)


@inner_kernel
def enter(objective: Objective, state: ActiveSet, size: int, j: int) -> int:
    """Activate column j with the sign of its correlation; return the new size."""
    factor, forward, row, solved = state.factor, state.forward, state.row, state.work
    _fetch_row(objective, j, solved, row)
    _pick(row, state.members, size, solved)
    solve_forward(factor, size, solved)
    pivot = append(factor, size, solved, row[j] + objective.ridge[j])
    factor[size, size], state.members[size] = np.sqrt(max(pivot, _LEAST_PIVOT)), j
    state.sign[j] = 1.0 if state.corr[state.place[j]] > 0.0 else -1.0
    subgradient, target = state.sign[j] * objective.weight[j], objective.target[j]
    for i in range(size):
        subgradient -= solved[i] * forward[i, 0]
        target -= solved[i] * forward[i, 1]
    forward[size, 0] = subgradient / factor[size, size]
    forward[size, 1] = target / factor[size, size]

    slot, last = state.place[j], state.sign.size - size - 1
    state.inactive[slot], state.place[state.inactive[last]] = state.inactive[last], slot
    state.corr[slot], state.weight[slot] = state.corr[last], state.weight[last]
    for i in range(size):
        state.cross[i, slot] = state.cross[i, last]
    state.owner[size], state.place[j] = j, size
    _pick(row, state.inactive, last, state.cross[size])
    return size + 1


@inner_kernel
def leave(objective: Objective, state: ActiveSet, size: int, position: int, alpha: float) -> int:
    """Make the member at `position` inactive, with its correlation at its bound; return `size`."""
    j, slot, cross = state.members[position], state.sign.size - size, state.cross
    remove(state.factor, size, state.members, position, state.forward)
    size -= 1
    hole, moved = state.place[j], state.owner[size]
    state.owner[hole], state.place[moved] = moved, hole
    for t in range(slot):
        cross[hole, t] = cross[size, t]
    _fetch_row(objective, j, state.work, state.row)
    for i in range(size):
        cross[i, slot] = state.row[unsigned(state.owner[i])]
    state.inactive[slot], state.place[j], state.weight[slot] = j, slot, objective.weight[j]
    state.corr[slot], state.sign[j] = state.sign[j] * objective.weight[j] * alpha, 0.0
    return size


@inner_kernel
def _fetch_row(objective: Objective, column: int, work: Floats, out: Floats) -> None:
    """Write a row of G to `out`."""
    matrix = objective.matrix
    if objective.is_gram:
        for j in range(out.size):
            out[j] = matrix[column, j]
    else:
        for i in range(len(matrix)):
            work[i] = matrix[i, column]
        combine_rows(matrix, work, len(matrix), out.size, out)


@inner_kernel
def _pick(values: Floats, places: Ints, count: int, out: Floats) -> None:
    for i in range(count):
        out[i] = values[unsigned(places[i])]
