"""An approximate inverse Hessian: limited-memory BFGS on top of a stale Cholesky factor.

The factor has one row per moving block, for the direction of the block's coefficients. The other
directions in a block are held mostly by the penalty's own curvature, and a diagonal serves for
them; as it does for the blocks that the factor has no room for. Blocks join and leave the factor
at the loss's curvature of some earlier point, so it is renewed only when that pays.
"""

import math
from typing import NamedTuple

import numpy as np

from ..._typing import Floats, Ints
from .. import cholesky, rows
from ..jit import inner_kernel, signed, unsigned
from .columns import Columns
from .losses import Derivatives, Terms, apply_root
from .penalty import Face, Penalty

#: The entries of `Metric.counts`: the size of the factor, and the pairs that BFGS has had.
SIZE, PAIRS = range(2)

#: This share of the mean curvature keeps the factor definite when columns depend on each other.
JITTER = 1e-9


class Metric(NamedTuple):
    """The factor, what it was built from, and the memory of BFGS."""

    counts: Ints
    factor: Floats
    #: Row i of the factor is that of block ``owners[slots[i]]``. The other slots are unused.
    slots: Ints
    owners: Ints
    #: By block: whether it is in the factor.
    is_member: Ints
    #: By slot: R times the block's fit, in single precision, and the penalty's curvature.
    images: Floats
    diagonal: Floats
    #: The stale arguments of `apply_root`, and the mean curvature at that point.
    roots: Floats
    shares: Floats
    stale_mean: Floats
    #: The last steps, the changes of the gradient, and a row of two numbers for each pair.
    steps: Floats
    changes: Floats
    scalars: Floats
    #: Room for a vector (tasks, n), and for one with an entry per slot.
    image: Floats
    vector: Floats
    #: A matrix without columns.
    nothing: Floats
    #: What takes the place of `JITTER` for a block of several coefficients.
    damping: float


@inner_kernel
def dot(left: Floats, right: Floats) -> float:
    """Return the inner product of two whole vectors."""
    return rows.dot(left, rows.ZERO, right, rows.ZERO, left.size)


@inner_kernel
def mean_curvature(derivatives: Derivatives) -> float:
    """Return the loss's curvature along a typical column of unit norm."""
    curvature, total = derivatives.curvature, 0.0
    for k in range(len(curvature)):
        for i in range(unsigned(curvature.shape[1])):
            total += curvature[k, i] * (1 - derivatives.shares[k, i] if len(curvature) > 1 else 1)
    return max(total / curvature.size, 1e-100)


@inner_kernel
def restart(metric: Metric, derivatives: Derivatives, mean: float) -> None:
    """Empty the factor, and take the curvature of the current point for its future rows."""
    metric.counts[SIZE] = metric.counts[PAIRS] = 0
    metric.stale_mean[0] = mean
    for k in range(len(metric.roots)):
        for i in range(metric.roots.shape[1]):
            metric.roots[k, i] = math.sqrt(derivatives.curvature[k, i])
            metric.shares[k, i] = derivatives.shares[k, i]
    for block in range(metric.is_member.size):
        metric.is_member[block] = 0
    for slot in range(metric.slots.size):
        metric.slots[slot] = slot


@inner_kernel
def join(
    metric: Metric, terms: Terms, columns: Columns, penalty: Penalty, face: Face, mu: float,
    block: int, factorise: bool,
) -> None:  # fmt: skip
    """Give a block a slot, if there is room; and if `factorise`, its row of the factor."""
    size, image, images = metric.counts[SIZE], metric.image, metric.images
    (n_tasks, n), start = image.shape, penalty.starts[block]
    if size == metric.slots.size or start >= len(columns.dense) * n_tasks:
        return
    for k in range(n_tasks):
        for i in range(n):
            image[k, i] = 0.0
    for j in range(start, penalty.starts[block + 1]):
        column, k, share = j // n_tasks, j % n_tasks, face.radial[j]
        for i in range(unsigned(n)):
            image[k, i] += share * columns.dense[column, i]
    apply_root(terms, metric.roots, metric.shares, image)
    slot, scale = metric.slots[size], 1 / math.sqrt(metric.stale_mean[0])
    for k in range(n_tasks):
        for i in range(unsigned(n)):
            images[slot, unsigned(k * n) + i] = scale * image[k, i]
    ridge = penalty.ridges[block] + mu * penalty.shrinkages[block]
    damping = JITTER if penalty.starts[block + 1] == start + 1 else metric.damping
    metric.diagonal[slot] = ridge / metric.stale_mean[0] + damping
    metric.owners[slot], metric.is_member[block], metric.counts[SIZE] = block, 1, size + 1
    if not factorise:
        return
    slots, vector = metric.slots, metric.vector
    for row in range(0, size + 1, 4):
        second, third, fourth = min(row + 1, size), min(row + 2, size), min(row + 3, size)
        a, b, c, d = slots[row], slots[second], slots[third], slots[fourth]
        p = q = r = s = np.float64(0.0)
        for i in range(unsigned(images.shape[1])):
            value = np.float64(images[slot, i])
            p, q = p + value * images[a, i], q + value * images[b, i]
            r, s = r + value * images[c, i], s + value * images[d, i]
        vector[row], vector[second], vector[third], vector[fourth] = p, q, r, s
    square = metric.vector[size] + metric.diagonal[slot]
    cholesky.solve_forward(metric.factor, size, metric.vector)
    pivot = cholesky.append(metric.factor, size, metric.vector, square)
    # A negative square measures the factor's rounding error, below which no pivot may go.
    metric.factor[size, size] = math.sqrt(max(abs(pivot), JITTER))


@inner_kernel
def leave(metric: Metric, block: int) -> None:
    """Take a member out of the factor."""
    size, row = metric.counts[SIZE], signed(0)
    while metric.owners[metric.slots[row]] != block:
        row += 1
    slot = metric.slots[row]
    cholesky.remove(metric.factor, size, metric.slots, row, metric.nothing)
    metric.slots[size - 1], metric.is_member[block], metric.counts[SIZE] = slot, 0, size - 1


@inner_kernel
def _precondition(
    metric: Metric, penalty: Penalty, face: Face, mu: float, curvature: float, blocks: Ints,
    count: int, step: Floats,
) -> None:  # fmt: skip
    """Multiply `step` by the inverse Hessian that BFGS starts from."""
    size, vector, radial = metric.counts[SIZE], metric.vector, face.radial
    for row in range(size):
        block, along = metric.owners[metric.slots[row]], 0.0
        j = penalty.starts[block]
        while j < penalty.starts[block + 1]:
            along += radial[j] * step[j]
            j += 1
        vector[row] = along / curvature
    cholesky.solve_forward(metric.factor, size, vector)
    cholesky.solve_backward(metric.factor, size, vector)
    for at in range(count):
        block, along = blocks[at], 0.0
        start, stop = penalty.starts[block], penalty.starts[block + 1]
        diagonal = curvature + penalty.ridges[block] + mu * penalty.shrinkages[block]
        outside = 0.0 if metric.is_member[block] else 1 / diagonal
        if stop == start + 1:
            step[start] *= outside
            continue
        norm = face.norms[block]
        across = norm / (diagonal * norm + face.slopes[block]) if norm > 0 else 0.0
        for j in range(start, stop):
            along += radial[j] * step[j]
        for j in range(start, stop):
            step[j] = across * step[j] + (outside - across) * along * radial[j]
    for row in range(size):
        block = metric.owners[metric.slots[row]]
        j = penalty.starts[block]
        while j < penalty.starts[block + 1]:
            step[j] += vector[row] * radial[j]
            j += 1


@inner_kernel
def _add_on_face(face: Face, factor: float, vectors: Floats, row: int, step: Floats) -> None:
    for j in range(unsigned(step.size)):
        step[j] = step[j] + factor * vectors[row, j] if face.low[j] < face.high[j] else 0.0


@inner_kernel
def find_step(
    metric: Metric, penalty: Penalty, face: Face, mu: float, curvature: float, blocks: Ints,
    count: int, step: Floats,
) -> None:  # fmt: skip
    """Write the quasi-Newton step on the face, by the two loops of Nocedal (1980)."""
    pairs, memory, scalars = metric.counts[PAIRS], len(metric.steps), metric.scalars
    for j in range(step.size):
        step[j] = -face.gradient[j]
    for back in range(min(pairs, memory)):
        row = (pairs - 1 - back) % memory
        scalars[row, 1] = dot(metric.steps[row], step) / scalars[row, 0]
        _add_on_face(face, -scalars[row, 1], metric.changes, row, step)
    _precondition(metric, penalty, face, mu, curvature, blocks, count, step)
    for pair in range(max(pairs - memory, 0), pairs):
        row = pair % memory
        factor = scalars[row, 1] - dot(metric.changes[row], step) / scalars[row, 0]
        _add_on_face(face, factor, metric.steps, row, step)


@inner_kernel
def remember(metric: Metric, face: Face, step: Floats, gradient: Floats) -> bool:
    """Store the last step for BFGS, unless the objective was not convex along it.

    `gradient` is that before the step. Both are overwritten: a coefficient that has just joined or
    left the face is no part of the pair, since its subgradient has jumped.
    """
    slope = dot(step, gradient)
    for j in range(unsigned(step.size)):
        is_kept = step[j] != 0 and face.low[j] < face.high[j]
        gradient[j] = face.gradient[j] - gradient[j] if is_kept else 0.0
        step[j] = step[j] if is_kept else 0.0
    curvature, row = dot(step, gradient), metric.counts[PAIRS] % len(metric.steps)
    if not curvature > 1e-8 * abs(slope):
        return False
    for j in range(unsigned(step.size)):
        metric.steps[row, j], metric.changes[row, j] = step[j], gradient[j]
    metric.scalars[row, 0] = curvature
    metric.counts[PAIRS] += 1
    return True
