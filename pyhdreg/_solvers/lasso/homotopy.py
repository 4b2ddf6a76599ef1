"""The exact lasso path on a working set: it minimises an `Objective` as α falls.

`follow_knots` is LARS with the lasso modification (Efron, Hastie, Johnstone and Tibshirani, 2004).
"""

import numpy as np

from ..._typing import Floats, Ints
from ..jit import inner_kernel, kernel, signed, unsigned
from ..rows import copy
from .active_set import (
    ActiveSet,
    Objective,
    enter,
    find_effect,
    leave,
    load,
    make_active_set,
    solve,
)

#: Where the path stands: as far as was asked, with a full support, free to go on, or stuck.
ARRIVED, AT_SIZE, UNDER_WAY, STALLED = 0, 1, 2, 3

# Events whose penalties differ by less than this share are simultaneous.
_TIE = 1e-12


@kernel
def follow_knots(
    objective: Objective,
    members: Ints,
    factor: Floats,
    cross: Floats,
    size: int,
    limits: tuple[int, int],
    floor: float,
    alphas: Floats,
    coefs: Floats,
) -> tuple[int, int, int]:
    """Go on from ``coefs[0]``, the minimiser at ``alphas[0]``, and write each knot down to `floor`.

    `coefs` is otherwise zero on entry. `factor` belongs to ``members[:size]``, which may be any
    columns, and follows the path. `cross` is room for their rows of G. `limits` are the most
    active columns allowed, and the rank.

    Return the number of rows, where the path stands, and `size`.
    """
    state, coef = make_active_set(objective, members, factor, cross), np.empty(coefs.shape[1])
    copy(coefs[0], coef, coef.size)
    size = load(objective, state, size, coef)
    count, alpha, status, ties = 1, alphas[0], UNDER_WAY, signed(0)
    while status == UNDER_WAY and count < alphas.size:
        find_direction(state, size)
        alpha, size, ties, status = advance(
            objective, state, size, limits, alpha, floor, ties, coef
        )
        if not ties:
            alphas[count] = alpha
            _record(objective, state, size, coef, coefs[count])
            count += 1
    return count, status, size


@inner_kernel
def find_direction(state: ActiveSet, size: int) -> None:
    """Set `solution` and `effect` to the rates at which things change as α falls."""
    solve(state, size, 1.0, 0.0)
    find_effect(state, size)


@inner_kernel
def advance(
    objective: Objective,
    state: ActiveSet,
    size: int,
    limits: tuple[int, int],
    alpha: float,
    floor: float,
    ties: int,
    coef: Floats,
) -> tuple[float, int, int, int]:
    """Move to the next event or to `floor`; return α, `size`, `ties` and the status.

    `ties` counts the events since α last fell. Of simultaneous events, the one with the
    lowest column is taken first. That is Murty's rule for complementarity problems, and it cannot
    cycle.
    """
    members, sign, direction, entry = state.members, state.sign, state.solution, state.work
    n_inactive, (max_size, max_rank) = coef.size - size, limits
    first = 0.0
    if size < max_rank:
        first = _entry_alphas(state, n_inactive, alpha, objective.noise, entry)
    reached = max(first, floor)
    step, leaving = alpha - reached, signed(-1)
    for i in range(size):
        j = unsigned(members[i])
        if sign[j] * (coef[j] + step * direction[i]) < 0.0 and sign[j] * direction[i] < 0.0:
            step, leaving = max(-coef[j] / direction[i], 0.0), i
    if leaving >= 0:
        reached = max(alpha - step, floor)

    for slot in range(n_inactive):
        state.corr[slot] -= step * state.effect[slot]
    for i in range(size):
        j = unsigned(members[i])
        coef[j] += step * direction[i]
        gone = sign[j] * coef[j] <= 1e-4 * objective.noise and sign[j] * direction[i] < 0.0
        if gone and (leaving < 0 or members[i] < members[leaving]):
            leaving = i
    lowest = members[leaving] if leaving >= 0 else coef.size
    if leaving >= 0:
        coef[lowest] = 0.0

    ties = 0 if step > _TIE * alpha or reached == floor else ties + 1
    if reached == floor:
        return floor, size, ties, ARRIVED
    if ties > 100 * coef.size:
        return reached, size, ties, STALLED
    if first >= reached * (1.0 - _TIE):
        for slot in range(n_inactive):
            if entry[slot] >= reached * (1.0 - _TIE) and state.inactive[slot] < lowest:
                leaving, lowest = signed(-1), state.inactive[slot]
    if leaving >= 0:
        return reached, leave(objective, state, size, leaving, reached), ties, UNDER_WAY
    if size == max_size:
        return reached, size, ties, AT_SIZE
    return reached, enter(objective, state, size, lowest), ties, UNDER_WAY


@inner_kernel
def _entry_alphas(
    state: ActiveSet, n_inactive: int, alpha: float, noise: float, out: Floats
) -> float:
    """Write the α at which each inactive column would enter; return the highest.

    A column can only enter if it is correlated with the residual at the far end of the segment's
    line, which is that of least squares. This shuts out the columns in the active ones' span.
    """
    corr, slope, weight = state.corr, state.effect, state.weight
    for t in range(n_inactive):
        final = corr[t] - alpha * slope[t]
        closing = weight[t] - slope[t] if final > 0.0 else weight[t] + slope[t]
        at = abs(final) / closing if abs(final) < alpha * closing else alpha
        out[t] = at if abs(final) > noise else 0.0
    # They are not negative, so they are ordered as their bits are, whose maximum is vectorised.
    highest = np.int64(0)
    for t in range(n_inactive):
        highest = max(highest, np.float64(out[t]).view(np.int64))
    return np.int64(highest).view(np.float64)


@inner_kernel
def _record(objective: Objective, state: ActiveSet, size: int, coef: Floats, out: Floats) -> None:
    """Copy the coefficients that are more than rounding error."""
    for i in range(size):
        j = unsigned(state.members[i])
        if state.sign[j] * coef[j] > 0.1 * objective.noise:
            out[j] = coef[j]
