"""A proximal quasi-Newton method for a path of penalties μ, on a working set of columns.

It minimises loss(offset + Z·b) + penalty(b; μ). Each iteration finds the face on which the
objective is smooth, takes a quasi-Newton step on it, and projects the step back on to the face,
as in Bertsekas (1982) and in the orthant-wise method of Andrew and Gao (2007). Only the blocks
that are active or pass the strong rule are *listed* for this; the KKT conditions of the rest are
checked at the end. Each fit starts from an extrapolation of the fits before it.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from ..._typing import Floats, Ints
from ..jit import inner_kernel, lean_kernel, signed, unsigned
from .columns import Columns, add_product, correlate
from .losses import GAUSSIAN, HUBER, LEAST_SCALE, Derivatives, Terms, evaluate
from .metric import PAIRS, Metric, dot, find_step, join, leave, mean_curvature, remember, restart
from .penalty import SUM, Face, Penalty, find_face, measure, project

#: Why `follow_path` returns. After `FACTORISE` the caller factorises the metric, and calls again.
SOLVED, FACTORISE, UNCONVERGED, SATURATED = range(4)
GO_ON = (FACTORISE, UNCONVERGED)

#: The entries of `State.counts`: the fit in hand and its iterations so far, the listed blocks and
#: their columns, the iterations that remain before the metric is renewed, and whether the last
#: step failed.
FIT, ITERATIONS, BLOCKS, COLUMNS, PATIENCE, FAILURES = range(6)

MAX_ITERATIONS = 5000
#: Log-odds or log-hazards of this mean size are on their way to infinity, if nothing holds them.
DIVERGED = 50.0

# How a step ended: there was none, it was taken, it stopped at a breakpoint, or it failed.
_NONE, _TAKEN, _BLOCKED, _FAILED = range(4)
# Only Huber's loss, with its scale near the least, has so great a curvature on so many columns.
_COLLAPSED = 0.1 / LEAST_SCALE
# A literal True would make numba compile its callee once more.
_YES: Any = np.True_
# Armijo's share of the predicted decrease, and the relative rounding error of the objective.
_ARMIJO, _ROUNDING = 1e-4, 1e-13
# A step that so many coefficients cut short is shortened gradually, not at once to the first.
_MANY_CUTS = 8
# After so many iterations the minimum is taken to be flat, and a small subgradient will do.
_MANY_ITERATIONS = 200
# More blocks than this join the factor sooner by LAPACK than one at a time.
_MANY_BLOCKS = 24


class State(NamedTuple):
    """The solver's current point, and its room to work."""

    counts: Ints
    blocks: Ints
    is_listed: Ints
    used: Ints
    point: Floats
    #: Minus the loss's gradient, the last point and its least subgradient, and the step from it.
    products: Floats
    old_point: Floats
    old_gradient: Floats
    step: Floats
    eta: Floats
    derivatives: Derivatives
    face: Face


class Path(NamedTuple):
    """The penalties to solve for, and a row of results for each."""

    mus: Floats
    logs: Floats
    coefs: Floats
    losses: Floats
    #: Only the latest are kept: those of a fit are at its number, modulo their count.
    residuals: Floats
    iterations: Ints
    #: The size of the loss's terms, which sets its rounding error.
    scale: float
    #: The largest step and the largest subgradient that count as none.
    tol: float
    noise: float
    #: The path is `SATURATED` below this loss, or if the scale collapses on more columns than this.
    least_loss: float
    max_columns: float


@inner_kernel
def _list(penalty: Penalty, state: State, flag: int) -> None:
    """Collect the blocks that have this flag, and their columns. A branch would be mispredicted."""
    blocks, used, starts, n_tasks = state.blocks, state.used, penalty.starts, len(state.eta)
    n_blocks, n_used, last = unsigned(0), 0, -1
    for block in range(unsigned(state.is_listed.size)):
        blocks[n_blocks] = block
        n_blocks += unsigned(state.is_listed[block] == flag)
    for at in range(n_blocks):
        block = unsigned(blocks[at])
        column = max(starts[block] // n_tasks if n_tasks > 1 else starts[block], last + 1)
        while column * n_tasks < starts[block + unsigned(1)]:
            used[unsigned(n_used)] = last = column
            n_used, column = n_used + 1, column + 1
    state.counts[BLOCKS], state.counts[COLUMNS] = n_blocks, n_used


@inner_kernel
def _screen(penalty: Penalty, state: State, mu: float, keep: int) -> int:
    """List the blocks that are active or could move at `mu`; return how many are new."""
    face, point, products, added = state.face, state.point, state.products, 0
    if penalty.outer != SUM:  # a block's slope depends on the rest of its family
        for block in range(state.blocks.size):
            state.blocks[block] = block
        measure(penalty, mu, state.blocks, state.blocks.size, point, face)
    for block in range(unsigned(state.is_listed.size)):
        if keep and state.is_listed[block]:
            continue
        j, stop = unsigned(penalty.starts[block]), unsigned(penalty.starts[block + unsigned(1)])
        slope = mu * penalty.weights[block] if penalty.outer == SUM else face.slopes[block]
        is_listed, square = slope + mu * penalty.l1[j] == 0, 0.0
        while j < stop:
            is_listed, square = is_listed | (point[j] != 0), square + products[j] * products[j]
            j += unsigned(1)
        if not is_listed and square > slope * slope:
            face.norms[block], face.slopes[block] = 0.0, slope
            is_listed = find_face(penalty, mu, signed(block), point, products, face, _YES)
        state.is_listed[block] = is_listed
        added += is_listed
    _list(penalty, state, signed(1))
    return added


@inner_kernel
def _loss(terms: Terms, columns: Columns, state: State) -> float:
    for k in range(len(state.eta)):
        for i in range(terms.offset.size):
            state.eta[k, i] = terms.offset[i]
    add_product(columns, state.used, state.counts[COLUMNS], state.point, state.eta)
    return evaluate(terms, state.eta, state.derivatives)


@inner_kernel
def _diverges(terms: Terms, eta: Floats) -> bool:
    total = 0.0
    for i in range(terms.offset.size):
        total += abs(eta[0, i] - terms.offset[i])
    return terms.kind not in (GAUSSIAN, HUBER) and total > DIVERGED * terms.offset.size


@inner_kernel
def _copy(source: Floats, target: Floats) -> None:
    for i in range(source.size):
        target[i] = source[i]


@inner_kernel
def _extrapolate(penalty: Penalty, path: Path, state: State) -> None:
    """Move the point along a polynomial in log μ through the last fits, of degree 1 to 3.

    A term of Newton's form counts if it is well below the one before; else the path has a kink.
    """
    fit, mus, logs, coefs, term = state.counts[FIT], path.mus, path.logs, path.coefs, state.step
    point, target, size = state.point, state.old_gradient, math.inf
    for j in range(target.size):
        target[j] = 0.0
    for degree in range(1, min(fit, 4) if mus[fit] > 0 else 0):
        if not mus[fit - 1 - degree] > mus[fit - degree] > mus[fit]:
            break
        for j in range(term.size):
            term[j] = 0.0
        for node in range(fit - 1 - degree, fit):
            weight = 1 / (logs[fit] - logs[fit - 1 - degree])
            for other in range(fit - 1 - degree, fit):
                weight *= logs[fit] - logs[other]
                weight /= logs[node] - logs[other] if other != node else 1.0
            for j in range(term.size):
                term[j] += weight * coefs[node, j]
        if not dot(term, term) < 0.1 * size:
            break
        size = dot(term, term)
        for j in range(term.size):
            target[j] += term[j] if point[j] != 0 else 0.0
    for at in range(state.counts[BLOCKS]):
        block, along = state.blocks[at], 0.0
        start, stop = penalty.starts[block], penalty.starts[block + 1]
        j = start
        while j < stop:
            along += point[j] * (point[j] + target[j])
            j += 1
        has_left, j = along < 0 and penalty.weights[block] > 0, start
        while j < stop:
            moved = point[j] + target[j]
            moved = 0.0 if has_left or (penalty.l1[j] > 0 and moved * point[j] < 0) else moved
            point[j] = min(max(moved, penalty.lower[j]), penalty.upper[j])
            j += 1


@inner_kernel
def _choose_step(
    penalty: Penalty, metric: Metric, state: State, mu: float, curvature: float
) -> None:
    """Find the step, after holding back what it would take straight out of the face."""
    face, step, count = state.face, state.step, state.counts[BLOCKS]
    is_open = True
    while is_open:
        find_step(metric, penalty, face, mu, curvature, state.blocks, count, step)
        is_open = False
        for at in range(count):
            block, along, moving = state.blocks[at], 0.0, 0
            start, stop = penalty.starts[block], penalty.starts[block + 1]
            j = start
            while j < stop:
                along += face.radial[j] * step[j]
                j += 1
            is_entering, j = stop > start + 1 and face.norms[block] == 0, start
            while j < stop:
                if is_entering:
                    step[j] = along * face.radial[j]
                limit = face.low[j] if step[j] < 0 else face.high[j]
                if step[j] != 0 and (state.point[j] == limit or (is_entering and along < 0)):
                    face.gradient[j] = step[j] = 0.0
                    face.low[j] = face.high[j] = state.point[j]
                    is_open |= metric.is_member[block] and (is_entering or stop == start + 1)
                moving += face.low[j] < face.high[j]
                j += 1
            if metric.is_member[block] and not moving:
                leave(metric, block)


@inner_kernel
def _search(
    terms: Terms, columns: Columns, penalty: Penalty, path: Path, state: State, mu: float,
    value: float, length: float,
) -> tuple[float, float, int]:  # fmt: skip
    """Move from `old_point` along the step, by Armijo's rule, and try the first breakpoint too.

    Return the loss, the objective, and how the step ended.
    """
    face, point, old, step = state.face, state.point, state.old_point, state.step
    blocks, count, ending = state.blocks, state.counts[BLOCKS], _TAKEN
    least = 1e-6 * path.tol / math.sqrt(dot(step, step))
    while True:
        if length <= least and ending != _BLOCKED:
            length, ending = 0.0, _FAILED
        first, cuts = project(penalty, blocks, count, face, old, step, length, point)
        slope = dot(face.gradient, point) - dot(face.gradient, old)
        if slope < 0 or not cuts or ending != _TAKEN:
            loss = _loss(terms, columns, state)
            trial = loss + measure(penalty, mu, blocks, count, point, face)
            rounding = _ROUNDING * (abs(value) + path.scale)
            if trial <= value + _ARMIJO * min(slope, 0.0) + rounding or ending == _FAILED:
                return loss, trial, ending
        first *= 1 + 1e-9
        if 0 < first < length and (cuts <= _MANY_CUTS or first > length / 4 or length < 1e-2):
            length, ending = first, _BLOCKED
        else:
            length, ending = length / 4, _TAKEN


@inner_kernel
def _descend(
    terms: Terms, columns: Columns, penalty: Penalty, metric: Metric, path: Path, state: State,
    mu: float,
) -> tuple[int, float]:  # fmt: skip
    """Minimise over the listed blocks. Return the status and the loss."""
    counts, face, point, step = state.counts, state.face, state.point, state.step
    blocks, count, residuals = state.blocks, counts[BLOCKS], state.derivatives.residuals
    loss = _loss(terms, columns, state)
    value = loss + measure(penalty, mu, blocks, count, point, face)
    metric.counts[PAIRS], ending, reach, size = 0, _NONE, 1.0, 0.0
    for j in range(point.size):
        face.gradient[j] = face.low[j] = face.high[j] = step[j] = 0.0
    while counts[ITERATIONS] < MAX_ITERATIONS:
        curvature = mean_curvature(state.derivatives)
        has_collapsed = curvature > _COLLAPSED and counts[COLUMNS] > path.max_columns
        if counts[FIT] > 1 and (loss < path.least_loss or has_collapsed):
            return SATURATED, loss
        if (penalty.concavity > 0 or mu == 0) and _diverges(terms, state.eta):
            return SATURATED if counts[FIT] > 1 and path.least_loss > -math.inf else SOLVED, loss
        correlate(columns, state.used, counts[COLUMNS], residuals, state.products)
        # Blocks that enter before the face has had a whole step would make the method zigzag.
        may_widen, has_pair, is_stale = ending != _BLOCKED, ending == _TAKEN, counts[PATIENCE] <= 0
        if is_stale:
            restart(metric, state.derivatives, curvature)
            counts[PATIENCE], has_pair = _MANY_BLOCKS, False
        in_bulk = is_stale and count > _MANY_BLOCKS
        for at in range(count):
            block = blocks[at]
            if find_face(penalty, mu, block, point, state.products, face, may_widen):
                if not metric.is_member[block]:
                    join(metric, terms, columns, penalty, face, mu, block, not in_bulk)
            elif metric.is_member[block]:
                leave(metric, block)
                metric.counts[PAIRS], has_pair = 0, False
        if in_bulk:
            return FACTORISE, loss
        counts[ITERATIONS] += 1
        counts[PATIENCE] -= counts[ITERATIONS] > 2
        if has_pair:  # where the objective is not convex, longer and longer steps get away
            reach = 1.0 if remember(metric, face, step, state.old_gradient) else min(2 * reach, 1e6)
        flat = path.tol * curvature if counts[ITERATIONS] > _MANY_ITERATIONS else 0.0
        is_stationary = dot(face.gradient, face.gradient) <= max(path.noise, flat) ** 2
        _choose_step(penalty, metric, state, mu, curvature)
        _copy(point, state.old_point)
        _copy(face.gradient, state.old_gradient)
        # What the step leaves is about its own share of the step before, here counted thrice.
        size, last = math.sqrt(dot(step, step)), size if has_pair else 0.0
        is_short = size <= path.tol or (3 * size * size <= path.tol * last and size < 10 * path.tol)
        if (is_stationary or is_short) and not may_widen:
            ending = _NONE
        elif is_stationary or is_short:
            project(penalty, blocks, count, face, state.old_point, step, 1.0 * is_short, point)
            return SOLVED, loss
        else:
            ending = _FAILED  # an overflow in the factor leaves nothing to search along
            if size < math.inf:
                loss, value, ending = _search(
                    terms, columns, penalty, path, state, mu, value, reach
                )
            if ending == _FAILED:
                if counts[FAILURES]:
                    return UNCONVERGED, loss
                counts[PATIENCE], reach = 0, 1.0
            counts[FAILURES] = ending == _FAILED
            for j in range(point.size):
                step[j] = point[j] - state.old_point[j]
    return UNCONVERGED, loss


@lean_kernel
def follow_path(
    terms: Terms, columns: Columns, penalty: Penalty, metric: Metric, path: Path, state: State,
    stop: int,
) -> int:  # fmt: skip
    """Solve from the fit in hand up to `stop`, or to a fit that is not `SOLVED`, and store it."""
    counts, residuals = state.counts, state.derivatives.residuals
    while counts[FIT] < stop:
        fit = counts[FIT]
        mu, status = path.mus[fit], SOLVED
        if not counts[ITERATIONS]:
            strong = max(2 * mu - path.mus[max(fit - 1, 0)], mu / 2)
            _screen(penalty, state, strong, signed(0))
            for block in range(state.is_listed.size):
                if metric.is_member[block] and not state.is_listed[block]:
                    leave(metric, block)
            if fit > 1 and penalty.concavity == 0:
                _extrapolate(penalty, path, state)
            counts[ITERATIONS] = 1
        while True:
            status, loss = _descend(terms, columns, penalty, metric, path, state, mu)
            if status == FACTORISE:
                return status
            _list(penalty, state, signed(0))
            correlate(columns, state.used, counts[COLUMNS], residuals, state.products)
            if not _screen(penalty, state, mu, signed(1)) or status != SOLVED:
                break
        _copy(state.point, path.coefs[fit])
        for k in range(len(residuals)):
            _copy(residuals[k], path.residuals[fit % len(path.residuals), k])
        path.losses[fit], path.iterations[fit] = loss, counts[ITERATIONS]
        counts[FIT], counts[ITERATIONS], counts[FAILURES] = fit + 1, 0, 0
        if status != SOLVED:
            return status
    return SOLVED
