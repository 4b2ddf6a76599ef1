"""The lasso and the elastic net at given penalties, by block principal pivoting.

Each round guesses the signs, solves the linear system that they give, and exchanges all the columns
that are then on the wrong side of their bounds (Júdice and Pires, 1994). The first guess continues
the path in a straight line. If the rounds do not end, the step in α is halved.

A column's *score* is its correlation with the residual of a fit without ridge term, plus its
coefficient: it is active where that exceeds α·weight. Rounds look only at the columns near their
bounds. The others are surveyed once for each α, but for those that cannot have reached their
bounds, since the residual has moved too little. All that is kept of an inactive column is the same
for its copies, so the first of them always enters.

The *primal* system is that of the active columns. With a ridge term there is also a *dual* one,
(I + Σ xxᵀ/ridge)·r = y + α·Σ sign·weight·x/ridge, which has the size of the residual r however many
are active. There the score is the correlation, and the coefficient its excess over the ridge term.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..._typing import Floats, Ints
from ..jit import inner_kernel, lean_kernel, signed, unsigned
from ..rows import LANES
from .columns import Columns, add_up_rows, combine, correlate, estimate, move_residual, multiply
from .lanes import load, multiply_add, store, total, zeros
from .ldl import BATCH, close_up, solve_backward, solve_forward, update

# A step is halved after so many rounds, and given up after so many failures in a row.
_MAX_ROUNDS, _MAX_FAILURES = 12, 10
# Columns are watched if their scores are within this share of their bounds.
_NEAR = 0.1
# A column cannot enter if the active ones leave less than this share of its square.
_LEAST_PIVOT = 1e-9


class Terms(NamedTuple):
    """The terms of the objective that each column has to itself."""

    target: Floats
    weight: Floats
    ridge: Floats
    #: Correlations below this are taken for zero.
    noise: float


class System(NamedTuple):
    """The factor for the columns whose `sign` is not 0, and work space."""

    is_dual: bool
    factor: Floats
    pivots: Floats
    #: The active columns, in the order of the primal factor.
    members: Ints
    sign: Floats
    #: The dual's Σ sign·weight·x/ridge, as a row.
    pull: Floats
    score: Floats
    #: The residual at the last survey, and bounds on the columns' correlations with it.
    residual: Floats
    ceiling: Floats
    watched: Ints
    places: Ints
    queue: Ints
    masses: Floats
    #: The right-hand side and then the solution, followed by a vector for each column of a batch.
    vectors: Floats
    #: The solution, as `combine` writes it.
    fit: Floats
    products: Floats
    #: For sparse columns, zeros: lanes for each entry of `fit`.
    spread: Floats
    rounded: NDArray[np.int16]


@lean_kernel
def follow_grid(
    columns: Columns,
    terms: Terms,
    system: System,
    size: int,
    max_size: int,
    pause: int,
    alphas: Floats,
    coefs: Floats,
    history: Floats,
) -> tuple[int, int, bool]:
    """Go on from the minimiser at ``alphas[0]``, whose scores have the signs of ``history[0]``.

    Write the minimisers to `coefs`, which is zero on entry, until one has `pause` active columns;
    its α may be one on the way, which replaces that in `alphas`. Return the number of rows, the
    number of active columns, and whether the next α could not be reached.
    """
    score, sign, width = system.score, system.sign, system.sign.size
    row, failures, step = 0, 0, math.inf
    last, before = alphas[0], math.inf
    while row < alphas.size:
        alpha = max(alphas[row], last - step)
        reach = (alpha - last) / (last - before)
        for j in range(width):
            # Far from its bound a score may be out of date, and its trend with it.
            line = history[0, j] + reach * (history[0, j] - history[1, j])
            is_known = abs(history[1, j]) > 0.8 * before * terms.weight[j]
            score[j] = (1.0 - 1e-9) * (line if is_known else history[0, j] * (alpha / last))
        size, is_solved = _solve_at(columns, terms, system, size, max_size, alpha)
        if not is_solved:
            failures += 1
            if failures > _MAX_FAILURES or alpha == last:
                return row, size, True
            step, before = (last - alpha) / 2, math.inf
            continue
        if alpha < (1.0 - 1e-9) * last:
            before = last
            for j in range(width):
                bound = math.inf if sign[j] else last * terms.weight[j]
                history[1, j] = min(max(history[0, j], -bound), bound)
        for j in range(width):
            history[0, j] = score[j]
        last, step = alpha, 2 * step
        is_paused = size >= pause and row > 0
        if alpha == alphas[row] or is_paused:
            for i in range(size):
                j = unsigned(system.members[i])
                coef = system.vectors[0, i]
                if system.is_dual:
                    coef = (score[j] - sign[j] * alpha * terms.weight[j]) / terms.ridge[j]
                if sign[j] * coef > 0.1 * terms.noise:
                    coefs[row, j] = coef
            alphas[row], row, failures = alpha, row + 1, 0
        if is_paused:
            break
    return row, size, False


@inner_kernel
def _solve_at(
    columns: Columns, terms: Terms, system: System, size: int, max_size: int, alpha: float
) -> tuple[int, bool]:
    """Start from the signs that the scores suggest; return `size`, and whether it has succeeded."""
    count, rounds = _watch(terms, system, alpha), 0
    while rounds < _MAX_ROUNDS:
        if system.is_dual:
            size, moved = _solve_dual(columns, terms, system, size, count, alpha)
        else:
            size, moved = _solve_primal(columns, terms, system, size, max_size, count, alpha)
        # What is left of a violation after a round without a move is that of a dependent column.
        is_stuck = rounds > 0 and not moved
        allowed = terms.noise if is_stuck else 1e-3 * terms.noise
        rounds += 1
        if _measure(columns, terms, system, count, alpha) > allowed:
            if is_stuck:
                break
            continue
        if _survey(columns, terms, system, size, alpha) <= allowed:
            return size, True
        count = _watch(terms, system, alpha)
    return size, False


@inner_kernel
def _watch(terms: Terms, system: System, alpha: float) -> int:
    """List the columns that are near their bounds, or on the wrong side; return their number."""
    score, sign, weight, marks = system.score, system.sign, terms.weight, system.watched
    low, high = (1.0 - _NEAR) * alpha, (1.0 + _NEAR) * alpha
    for j in range(sign.size):
        is_deep = (sign[j] * score[j] > high * weight[j]) & system.is_dual
        marks[j] = ((sign[j] != 0.0) | (abs(score[j]) >= low * weight[j])) & (not is_deep)
    return _list_marked(marks, sign.size)


@inner_kernel
def _list_marked(marks: Ints, size: int) -> int:
    """Replace zeros and ones by the positions of the ones; return their number."""
    count = 0
    for j in range(size):
        mark, marks[unsigned(count)] = marks[j], j
        count += mark
    return count


@inner_kernel
def _measure(columns: Columns, terms: Terms, system: System, count: int, alpha: float) -> float:
    """Make the watched scores exact; return how far the worst is on the wrong side."""
    score, sign, places, wanted, worst = system.score, system.sign, system.places, signed(0), 0.0
    for i in range(count):
        j = unsigned(system.watched[i])
        places[unsigned(wanted)] = j
        wanted += system.is_dual | (sign[j] == 0.0)
    correlate(columns, places, wanted, system.fit, system.products)
    for i in range(wanted):
        j = unsigned(places[i])
        score[j] = terms.target[j] - system.products[0, i]
    for i in range(count):
        j = unsigned(system.watched[i])
        bound = alpha * terms.weight[j]
        excess = bound - sign[j] * score[j] if sign[j] else abs(score[j]) - bound
        if not excess <= worst:
            worst = excess if excess > 0.0 else math.inf
    return worst


@inner_kernel
def _survey(columns: Columns, terms: Terms, system: System, size: int, alpha: float) -> float:
    """Do as `_measure` for all the columns, of which most can be cleared at less cost."""
    score, sign, ceiling, weight = system.score, system.sign, system.ceiling, terms.weight
    due, estimates, norm, drift, ratio = system.watched, system.products, 1e300, 1e300, 0.0
    if len(columns.y):
        norm, drift, ratio = move_residual(columns, system.fit, system.residual)
    norm += terms.noise
    for j in range(sign.size):
        ceiling[j] = ratio * ceiling[j] + drift
        due[j] = (sign[j] == 0.0) & (ceiling[j] + terms.noise >= alpha * weight[j])
    for i in range(0 if system.is_dual else size):
        j = unsigned(system.members[i])
        ceiling[j] = alpha * weight[j] + terms.ridge[j] * abs(system.vectors[0, i])
    count, error = _list_marked(due, sign.size), math.inf
    if len(columns.rounded):
        error = estimate(columns, due, count, system.residual, norm, system.rounded, estimates)
    elif not len(columns.y) and size < count:
        add_up_rows(columns.matrix, system.members, size, system.vectors, estimates)
        for i in range(count):
            estimates[0, i] = terms.target[unsigned(due[i])] - estimates[0, unsigned(due[i])]
        error = 0.0
    if error < math.inf:
        listed, count = count, signed(0)
        for i in range(listed):
            j = unsigned(due[i])
            score[j], ceiling[j], due[unsigned(count)] = (
                estimates[0, i],
                abs(estimates[0, i]) + error,
                j,
            )
            count += ceiling[j] + terms.noise >= alpha * weight[j]
    if system.is_dual:  # its coefficients come from the scores
        for i in range(size):
            due[count + i] = system.members[i]
    worst = _measure(columns, terms, system, count + size * system.is_dual, alpha)
    for i in range(count):
        ceiling[unsigned(due[i])] = abs(score[unsigned(due[i])])
    return worst


@inner_kernel
def _wanted_sign(terms: Terms, system: System, j: int, alpha: float) -> float:
    score = system.score[j]
    margin = 0.0 if system.sign[j] else 1e-3 * terms.noise
    return math.copysign(1.0, score) if abs(score) > alpha * terms.weight[j] + margin else 0.0


@inner_kernel
def _solve_primal(
    columns: Columns,
    terms: Terms,
    system: System,
    size: int,
    max_size: int,
    count: int,
    alpha: float,
) -> tuple[int, int]:
    """Exchange the watched columns and solve; return `size`, and how many have moved."""
    members, sign, vectors, queue = system.members, system.sign, system.vectors, system.queue
    moved, leaving = 0, 0
    for i in range(size):
        j = members[i]
        wanted = _wanted_sign(terms, system, j, alpha)
        moved, leaving, sign[j] = moved + (wanted != sign[j]), leaving + (wanted == 0.0), wanted
    for _ in range(0, leaving, BATCH):
        size = _leave(system, size)

    next_up = 0
    while True:
        queued = signed(0)
        # In order, so that of two copies the first enters.
        while next_up < count and queued < BATCH and size + queued < max_size:
            j, next_up = system.watched[next_up], next_up + 1
            if not sign[j] and _wanted_sign(terms, system, j, alpha):
                queue[queued], queued = j, queued + 1
        known, size = size, _enter(columns, terms, system, size, queued, alpha)
        moved += size - known
        if queued < BATCH:
            break
    solve_backward(system.factor, system.pivots, size, vectors)

    for i in range(size):
        j = unsigned(members[i])
        is_right = sign[j] * vectors[0, i] > 0.0
        system.score[j] = vectors[0, i] + sign[j] * alpha * terms.weight[j] if is_right else 0.0
    combine(columns, members, size, vectors, system.fit)
    return size, moved


@inner_kernel
def _leave(system: System, size: int) -> int:
    """Take a batch of the members whose sign is 0 out of the factor; return the new size."""
    members, factor, pivots, kept = system.members, system.factor, system.pivots, system.places
    count, left = signed(0), signed(0)
    for i in range(size):
        if count < BATCH and not system.sign[members[i]]:
            system.queue[count], system.masses[count], count = i, pivots[i], count + 1
        else:
            kept[left], left = i, left + 1
    for i in range(count + LANES):  # beyond the factor, where all is zero
        kept[left + i] = size + i
    for t in range(count):
        close_up(factor, system.queue[t], kept, signed(0), left, system.vectors, t)
    for i in range(size):
        close_up(factor, kept[i], kept, max(system.queue[0], i), size, factor, i)
        members[i], pivots[i] = members[kept[i]], pivots[kept[i]]
    update(factor, pivots, system.queue[0], left, system.vectors, system.masses, count)
    return left


@inner_kernel
def _enter(
    columns: Columns, terms: Terms, system: System, size: int, count: int, alpha: float
) -> int:
    """Append ``queue[:count]``, and solve forward; return the new size."""
    members, queue, factor = system.members, system.queue, system.factor
    vectors, products, pivots, known = system.vectors, system.products, system.pivots, size
    for t in range(count):
        members[size + t] = queue[t]
    multiply(columns, members, size + count, queue, count, system.spread, products)
    for t in range(count + 1):
        for i in range(0, size if t else 0, LANES):
            store(load(products, t - 1, i), vectors, t, i)
        for i in range(0, count + LANES, LANES):
            store(zeros(), vectors, t, size + i)
    for i in range(size):
        j = unsigned(members[i])
        vectors[0, i] = terms.target[j] - system.sign[j] * alpha * terms.weight[j]
    solve_forward(factor, size, vectors, count + 1)

    scaled = BATCH + 1
    for t in range(count):
        j = queue[t]
        pivot = square = products[t, known + t] + terms.ridge[j]
        store(zeros(), vectors, scaled, size)
        for i in range(size):
            vectors[scaled, i] = vectors[t + 1, i] / pivots[i]
            pivot -= vectors[scaled, i] * vectors[t + 1, i]
        if not pivot > _LEAST_PIVOT * square:
            continue
        for i in range(size):
            factor[i, size] = vectors[scaled, i]
        members[size], pivots[size], system.sign[j] = j, pivot, math.copysign(1.0, system.score[j])
        for u in range(t, count):  # the later columns' vectors, and in place of its own the first
            other, sums = u + 1 if u > t else 0, zeros()
            for i in range(0, size, LANES):
                sums = multiply_add(load(vectors, scaled, i), load(vectors, other, i), sums)
            right = terms.target[j] - system.sign[j] * alpha * terms.weight[j]
            vectors[other, size] = (products[u, known + t] if other else right) - total(sums)
        size += 1
    return size


@inner_kernel
def _solve_dual(
    columns: Columns, terms: Terms, system: System, size: int, count: int, alpha: float
) -> tuple[int, int]:
    """Do as `_solve_primal`."""
    sign, vectors, y, pull = system.sign, system.vectors, columns.y, system.pull
    n, queued, moved = y.shape[1], signed(0), 0
    for at in range(count):
        j = system.watched[at]
        wanted = _wanted_sign(terms, system, j, alpha)
        if wanted != sign[j]:
            change = (wanted - sign[j]) * terms.weight[j] / terms.ridge[j]
            for i in range(0, n, LANES):
                values = load(columns.matrix, j, i)
                store(values, vectors, queued, i)
                store(multiply_add(change, values, load(pull, 0, i)), pull, 0, i)
            system.masses[queued] = (abs(wanted) - abs(sign[j])) / terms.ridge[j]
            sign[j], queued, moved = wanted, queued + 1, moved + 1
        if queued == BATCH or at == count - 1:
            update(system.factor, system.pivots, signed(0), n, vectors, system.masses, queued)
            queued = signed(0)
    for i in range(0, n, LANES):
        store(multiply_add(alpha, load(pull, 0, i), load(y, 0, i)), vectors, 0, i)
    solve_forward(system.factor, n, vectors, signed(1))
    solve_backward(system.factor, system.pivots, n, vectors)
    for i in range(0, n, LANES):
        store(multiply_add(-1.0, load(vectors, 0, i), load(y, 0, i)), system.fit, 0, i)
    size = 0
    for j in range(sign.size):
        system.members[unsigned(size)] = j
        size += sign[j] != 0.0
    return size, moved
