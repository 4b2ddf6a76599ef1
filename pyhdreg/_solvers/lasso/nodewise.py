"""Many small square-root lassos: minimise ‖x − Xb‖ + level·‖b‖₁, for x and columns of unit norm.

The solution is the lasso's at the penalty level·‖x − Xb‖ (Sun and Zhang, 2012), so the homotopy is
followed down to there.
"""

import numpy as np

from ..._typing import Bools, Floats, Ints
from ..cholesky import remove, solve_forward
from ..jit import inner_kernel, kernel, signed, unsigned
from ..rows import dot_row, subtract_row
from .active_set import ActiveSet, Objective, load, make_active_set, padded, solve
from .homotopy import UNDER_WAY, advance, find_direction

# Correlations of unit vectors below this are rounding error.
_NOISE = 1e-12
# An exact fit would take the penalty to 0. At this one, its residual already counts as zero.
_LEAST_PENALTY = 1e-8


@kernel
def solve_nodewise(
    targets: Floats, columns: Floats, working: Ints, levels: Floats, max_size: int, only_clear: bool
) -> tuple[Floats, Bools, Floats, Floats]:
    """Regress each row of `targets` on the rows of `columns` that its row of `working` names.

    Negative entries of `working` are padding. A row of `levels` has the lasso's, and the partial
    correlation above which an active column is clear. Return the penalties (higher than asked where
    a path reached `max_size` columns), which entries are active, the residuals, and what least
    squares on the clear columns leaves of those, or with `only_clear` of the targets.
    """
    count, n, zero = len(targets), targets.shape[1], signed(0)
    penalties, is_active = np.empty(count), np.zeros(working.shape, np.bool_)
    residuals, relaxed = targets.copy(), np.empty((count, n))
    room = min(max_size, working.shape[1]) + 1
    members, factor = np.empty(room, np.intp), np.empty((room, padded(room)))
    cross = np.empty((room, padded(working.shape[1])))
    for t in range(count):
        places, (level, clear_level) = np.flatnonzero(working[t] >= 0), levels[t]
        rows = working[t][places]
        width, penalty = places.size, level
        matrix, products = np.empty((n, width)), np.empty(width)
        for k in range(width):
            column = columns[rows[k]]
            for i in range(unsigned(n)):
                matrix[i, k] = column[i]
            products[k] = dot_row(columns, rows[k], targets[t], zero, n)
            penalty = max(penalty, abs(products[k]))

        objective = Objective(matrix, False, products, np.ones(width), np.zeros(width), _NOISE)
        state, coef = make_active_set(objective, members, factor, cross), np.zeros(width)
        size, ties, status = load(objective, state, zero, coef), zero, UNDER_WAY
        while status == UNDER_WAY:
            find_direction(state, size)
            goal = min(_goal(state, size, level), penalty)
            penalty, size, ties, status = advance(
                objective, state, size, (max_size, n), penalty, goal, ties, coef
            )
        penalties[t] = penalty
        for k in members[:size]:
            is_active[t, places[k]] = True
            subtract_row(residuals[t], zero, coef[k], columns, rows[k], n)

        size = _keep_clear(state, size, coef, penalty * (clear_level / level - 1.0))
        # This is least squares for the target, or for the residual, whose products are the penalty.
        solve(state, size, 0.0 if only_clear else penalty, 1.0 if only_clear else 0.0)
        for i in range(n):
            relaxed[t, i] = targets[t, i] if only_clear else residuals[t, i]
        for i in range(size):
            subtract_row(relaxed[t], zero, state.solution[i], columns, rows[members[i]], n)
    return penalties, is_active, residuals, relaxed


@inner_kernel
def _goal(state: ActiveSet, size: int, level: float) -> float:
    """Return the penalty that would equal level·√RSS, if the active set stayed as it is."""
    least_rss, growth = 1.0, 0.0  # RSS = least_rss + growth·penalty²
    for i in range(size):
        least_rss -= state.forward[i, 1] ** 2
        growth += state.forward[i, 0] ** 2
    ratio = max(least_rss, 0.0) / max(1.0 - level**2 * growth, _NOISE)
    return max(level * np.sqrt(ratio), _LEAST_PENALTY)


@inner_kernel
def _keep_clear(state: ActiveSet, size: int, coef: Floats, least: float) -> int:
    """Keep in the factor the members whose own part of the fit is longer than `least`."""
    lengths, unit = state.work, state.row
    for i in range(size):
        for k in range(size):
            unit[k] = k == i
        solve_forward(state.factor, size, unit)
        inflation = 0.0
        for k in range(size):
            inflation += unit[k] ** 2
        lengths[i] = abs(coef[state.members[i]]) / np.sqrt(inflation)
    for i in range(size - 1, -1, -1):
        if lengths[i] <= least:
            remove(state.factor, size, state.members, i, state.forward)
            size -= 1
    return size
