"""The penalty: its value, its slopes, and the least subgradient of the objective."""

import math
from typing import NamedTuple

from ..._typing import Floats, Ints
from ..jit import inline_kernel, inner_kernel

#: How the terms of a family's blocks are combined: by their sum, or by a concave function of it.
SUM, EXPONENTIAL, COMPOSITE_MCP = range(3)

# A gradient must exceed its threshold by this share, so that rounding alone admits nothing.
_MARGIN = 1e-10


class Penalty(NamedTuple):
    """Σ ρ(‖b_g‖; μ·weight_g) + ½ Σ (ridge_g + μ·shrinkage_g)·‖b_g‖² + μ Σ l1_j·|b_j|, in a box.

    Block g holds the coefficients from ``starts[g]`` up to ``starts[g + 1]``. The slope of ρ(t; ℓ)
    is ℓ up to t = knee·ℓ, and then falls to zero at the rate `concavity`.

    In a bi-level penalty the terms of a family add up to θ, which counts as c·(1 − exp(−θ/c)) with
    c = ℓ²/concavity (`EXPONENTIAL`; ρ is then linear), or as θ − θ²/(2c) with c the largest θ
    (`COMPOSITE_MCP`; ρ then bends at the rate concavity·√ℓ).
    """

    starts: Ints
    weights: Floats
    ridges: Floats
    shrinkages: Floats
    l1: Floats
    lower: Floats
    upper: Floats
    knee: float
    concavity: float
    outer: int
    #: For each block, the first block of its family, and the number in it.
    families: Ints
    family_sizes: Ints


class Face(NamedTuple):
    """The face of the feasible set on which the objective is smooth, and on which a step stays."""

    #: By coefficient: the least subgradient, the limits of a step, and its block's unit vector.
    gradient: Floats
    low: Floats
    high: Floats
    radial: Floats
    #: By block: the norm and the penalty's slope in it; and θ, at the first block of a family.
    norms: Floats
    slopes: Floats
    totals: Floats


@inline_kernel
def _rho(penalty: Penalty, level: float, norm: float) -> tuple[float, float]:
    """Return ρ(norm; level) and its slope."""
    concavity = 0.0 if penalty.outer == EXPONENTIAL else penalty.concavity
    if penalty.outer == COMPOSITE_MCP:
        concavity *= math.sqrt(level)
    past = norm - penalty.knee * level
    if concavity == 0 or past <= 0:
        return level * norm, level
    if concavity * past >= level:
        return level * level * (penalty.knee + 0.5 / concavity), 0.0
    return level * norm - concavity * past * past / 2, level - concavity * past


@inline_kernel
def _outer(penalty: Penalty, block: int, level: float, total: float) -> tuple[float, float]:
    """Return the value and the slope of the function of θ, each divided by that of θ itself."""
    if total == 0:
        return 1.0, 1.0
    if penalty.outer == EXPONENTIAL:
        share = total * penalty.concavity / level**2
        return -math.expm1(-share) / share, math.exp(-share)
    share = total * 2 * penalty.concavity / (penalty.family_sizes[block] * level * math.sqrt(level))
    return 1 - share / 2, max(1 - share, 0.0)


@inner_kernel
def measure(
    penalty: Penalty, mu: float, blocks: Ints, count: int, point: Floats, face: Face
) -> float:
    """Return the penalty, and set the norms and slopes, of the sorted ``blocks[:count]``.

    The other blocks must be zero.
    """
    value = 0.0
    if penalty.outer != SUM:
        for at in range(count):
            face.totals[penalty.families[blocks[at]]] = 0.0
    for at in range(count):
        block, square = blocks[at], 0.0
        start, stop = penalty.starts[block], penalty.starts[block + 1]
        j = start
        while j < stop:
            square += point[j] * point[j]
            value += mu * penalty.l1[j] * abs(point[j])
            j += 1
        face.norms[block] = norm = abs(point[start]) if stop == start + 1 else math.sqrt(square)
        term, face.slopes[block] = _rho(penalty, mu * penalty.weights[block], norm)
        value += (penalty.ridges[block] + mu * penalty.shrinkages[block]) * square / 2
        if penalty.outer == SUM:
            value += term
        else:
            face.totals[penalty.families[block]] += term
    family, slope = -1, 1.0
    for at in range(count if penalty.outer != SUM else 0):
        block = blocks[at]
        if penalty.families[block] != family:
            family = penalty.families[block]
            share, slope = _outer(penalty, block, mu * penalty.weights[block], face.totals[family])
            value += share * face.totals[family]
        face.slopes[block] *= slope
    return value


@inline_kernel
def find_face(
    penalty: Penalty, mu: float, block: int, point: Floats, products: Floats, face: Face,
    may_widen: bool,
) -> bool:  # fmt: skip
    """Fill in a measured block's part of `face`, and tell whether the block may move.

    `products` is minus the loss's gradient. A coefficient that may not move gets low = high.
    Unless the face `may_widen`, that is every one which is at 0 or at a bound.
    """
    start, stop = penalty.starts[block], penalty.starts[block + 1]
    norm, slope, is_single = face.norms[block], face.slopes[block], stop == start + 1
    shrink = penalty.ridges[block] + mu * penalty.shrinkages[block]
    if not is_single and norm > 0:
        shrink += slope / norm
    square, may_move, j = 0.0, False, start
    while j < stop:
        coef, kink = point[j], mu * penalty.l1[j] + (slope if is_single else 0.0)
        gradient, low, high = shrink * coef - products[j], penalty.lower[j], penalty.upper[j]
        if kink > 0 and (coef > 0 or (coef == 0 and gradient < 0)):
            gradient, low = gradient + kink, max(low, 0.0)
        elif kink > 0:
            gradient, high = gradient - kink, min(high, 0.0)
        margin = _MARGIN * kink if may_widen else math.inf
        if (coef <= low and gradient >= -margin) or (coef >= high and gradient <= margin):
            gradient, low, high = 0.0, coef, coef
        else:
            may_move = True
        face.gradient[j], face.low[j], face.high[j] = gradient, low, high
        face.radial[j] = 1.0 if is_single else (coef / norm if norm > 0 else 0.0)
        square += gradient * gradient
        j += 1
    if is_single or norm > 0:
        return may_move
    # A block at zero can leave it only along its gradient.
    length = math.sqrt(square)
    may_move = may_widen and length > slope * (1 + _MARGIN)
    for j in range(start, stop):
        face.radial[j] = -face.gradient[j] / length if may_move else 0.0
        face.gradient[j] = face.radial[j] * (slope - length)
        if not may_move:
            face.low[j] = face.high[j] = 0.0
    return may_move


@inner_kernel
def project(
    penalty: Penalty, blocks: Ints, count: int, face: Face, point: Floats, step: Floats,
    length: float, out: Floats,
) -> tuple[float, int]:  # fmt: skip
    """Write ``point + length * step``, cut back to the face, into `out`.

    Return the length at which the step first leaves the face, and the number of cuts.
    """
    first, cuts = math.inf, 0
    for at in range(count):
        block, along, norm = blocks[at], 0.0, 0.0
        start, stop = penalty.starts[block], penalty.starts[block + 1]
        j = start
        while j < stop:
            out[j] = point[j] + length * step[j]
            if out[j] < face.low[j] or out[j] > face.high[j]:
                out[j] = face.low[j] if step[j] < 0 else face.high[j]
                first, cuts = min(first, (out[j] - point[j]) / step[j]), cuts + 1
            along, norm = along + face.radial[j] * step[j], norm + face.radial[j] * point[j]
            j += 1
        if stop > start + 1 and penalty.weights[block] > 0 and norm + length * along < 0:
            first, cuts = min(first, -norm / along), cuts + 1
            for j in range(start, stop):
                out[j] = 0.0
    return first, cuts
