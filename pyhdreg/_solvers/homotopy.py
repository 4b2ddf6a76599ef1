"""The exact lasso path, from a Gram matrix."""

import numpy as np

from .cholesky import combine_rows, extend, remove, solve_backward
from .jit import Floats, Ints, inner_kernel, kernel, signed

#: Why `follow` returned: the level reached the floor, the support is full, or the output is.
AT_FLOOR, AT_SIZE, OUT_OF_ROOM, STALLED = 0, 1, 2, 3

#: Events whose levels differ by less than this share are simultaneous.
_TIE = 1e-12

# A nearly dependent column gets this pivot, a change to the Gram matrix at the level of rounding.
# The next segment is then very short, and exchanges the column for one of those that it copies.
_LEAST_PIVOT = 1e-14


@kernel
def follow(
    gram: Floats,
    target: Floats,
    weight: Floats,
    coef: Floats,
    level: float,
    floor: float,
    max_size: int,
    max_rank: int,
    noise: float,
    levels: Floats,
    knots: Floats,
) -> tuple[int, int]:
    """Follow the minimiser of ``b @ gram @ b / 2 - target @ b + level * weight @ abs(b)``.

    Start from `coef`, the minimiser at `level`, which is overwritten. Write each later knot to
    `levels` and `knots` (zero on entry); return their number and the reason for stopping.
    Correlations below `noise` are taken for zero.

    Of simultaneous events, the one with the lowest column is taken first. That is Murty's rule
    for complementarity problems, and it cannot cycle.
    """
    width = target.size
    room = min(max_size, max_rank, width) + 1
    factor = np.empty((room, room))
    forward = np.empty((room, 1))  # solves factor.T @ forward = sign * weight
    direction, work = np.empty(room), np.empty(room)
    active = np.empty(room, np.intp)
    # The inactive columns are packed at the front of these, so that steps skip the active ones.
    cross = np.empty((room, width))  # one row of the Gram matrix per active column
    idle, row_of, owner = (
        np.empty(width, np.intp),
        np.empty(width, np.intp),
        np.empty(room, np.intp),
    )
    corr, bound, slope, entry = np.empty(width), np.empty(width), np.empty(width), np.empty(width)
    sign = np.zeros(width)

    size, n_idle = signed(0), signed(0)
    for j in range(width):
        if coef[j] == 0.0:
            idle[n_idle], corr[n_idle], bound[n_idle] = j, target[j], weight[j]
            n_idle += 1
    for j in range(width):
        if coef[j] != 0.0:
            sign[j], row_of[j], owner[size] = np.sign(coef[j]), size, j
            _activate(gram, j, sign[j] * weight[j], factor, size, active, forward, work)
            for t in range(n_idle):
                cross[size, t] = gram[j, idle[t]]
                corr[t] -= coef[j] * cross[size, t]
            size += 1

    count, ties = 0, 0
    while count < levels.size:
        for i in range(size):
            direction[i] = forward[i, 0]
        solve_backward(factor, size, direction)
        for i in range(size):
            work[row_of[active[i]]] = direction[i]
        combine_rows(cross, work, size, n_idle, slope)

        first = _entry_levels(corr, slope, bound, n_idle, level, noise, entry)
        if size == max_rank:
            first = 0.0
        reached = max(first, floor)
        step, leaving = level - reached, -1
        for i in range(size):
            j = active[i]
            if sign[j] * direction[i] < 0.0 and sign[j] * (coef[j] + step * direction[i]) < 0.0:
                step, leaving = max(-coef[j] / direction[i], 0.0), i
        if leaving >= 0:
            reached = max(level - step, floor)

        for t in range(n_idle):
            corr[t] -= step * slope[t]
        for i in range(size):
            coef[active[i]] += step * direction[i]
        for i in range(size):
            j = active[i]
            gone = sign[j] * direction[i] < 0.0 and sign[j] * coef[j] <= 1e-4 * noise
            if gone and (leaving < 0 or j < active[leaving]):
                leaving = i

        ties += 1
        if step > _TIE * level or reached == floor:
            levels[count] = reached
            for i in range(size):
                j = active[i]
                if i != leaving and sign[j] * coef[j] > 0.1 * noise:
                    knots[count, j] = coef[j]
            count, ties = count + 1, 0
        level = reached
        if level == floor:
            return count, AT_FLOOR
        if ties > 100 * width:
            return count, STALLED

        slot, lowest = -1, active[leaving] if leaving >= 0 else width
        if first >= level * (1.0 - _TIE):
            for t in range(n_idle):
                if entry[t] >= level * (1.0 - _TIE) and idle[t] < lowest:
                    slot, lowest = t, idle[t]
        j = lowest
        if slot >= 0:
            if size == max_size:
                return count, AT_SIZE
            sign[j], row_of[j], owner[size] = np.sign(corr[slot]), size, j
            _activate(gram, j, sign[j] * weight[j], factor, size, active, forward, work)
            n_idle -= 1
            idle[slot], corr[slot], bound[slot] = idle[n_idle], corr[n_idle], bound[n_idle]
            for i in range(size):
                cross[i, slot] = cross[i, n_idle]
            for t in range(n_idle):
                cross[size, t] = gram[j, idle[t]]
            size += 1
        else:
            remove(factor, size, active, leaving, forward)
            size -= 1
            row = row_of[j]
            owner[row], row_of[owner[size]] = owner[size], row
            for t in range(n_idle):
                cross[row, t] = cross[size, t]
            for i in range(size):
                cross[i, n_idle] = gram[j, owner[i]]
            idle[n_idle], corr[n_idle], bound[n_idle] = j, sign[j] * weight[j] * level, weight[j]
            coef[j] = 0.0
            n_idle += 1
    return count, OUT_OF_ROOM


@inner_kernel
def _activate(
    gram: Floats,
    column: int,
    pull: float,
    factor: Floats,
    size: int,
    active: Ints,
    forward: Floats,
    work: Floats,
) -> None:
    pivot = extend(factor, size, gram, active, column, work)
    factor[size, size] = np.sqrt(max(pivot, _LEAST_PIVOT))
    for i in range(size):
        pull -= work[i] * forward[i, 0]
    forward[size, 0] = pull / factor[size, size]
    active[size] = column


@inner_kernel
def _entry_levels(
    corr: Floats, slope: Floats, bound: Floats, count: int, level: float, noise: float, out: Floats
) -> float:
    """Write the level at which each inactive column would enter; return the highest.

    A column can only enter if it is correlated with the residual at the far end of the segment's
    line, which is that of least squares. This shuts out the columns in the active ones' span.
    """
    for t in range(count):
        final = corr[t] - level * slope[t]
        closing = bound[t] - slope[t] if final > 0.0 else bound[t] + slope[t]
        at = abs(final) / closing if abs(final) < level * closing else level
        out[t] = at if abs(final) > noise else 0.0
    highest = 0.0
    for t in range(count):
        if out[t] > highest:
            highest = out[t]
    return highest
