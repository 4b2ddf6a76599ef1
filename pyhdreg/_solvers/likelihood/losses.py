"""The losses: each gives its value, its residuals and a root of its Hessian.

A loss is a weighted sum over the rows, of the linear predictor η (tasks, n). The residuals are
minus its gradient in η. The Hessian is RᵀR, where `apply_root` multiplies by R, given two arrays
(tasks, n) that `evaluate` fills: the `curvature`, and the `shares` by which a vector is centred.
"""

import math
from typing import NamedTuple

from ..._typing import Floats, Ints
from ..jit import inner_kernel, lean_kernel

GAUSSIAN, BINOMIAL, POISSON, HUBER, MULTINOMIAL, BRESLOW, EFRON = range(7)

#: The least scale of Huber's loss, for a response of unit spread. At 0 it would not be smooth.
LEAST_SCALE = 1e-4


class Terms(NamedTuple):
    """The data of a loss."""

    kind: int
    #: (tasks, n): numbers, or indicators of the classes or of events.
    y: Floats
    weights: Floats
    offset: Floats
    #: For Cox: the rows by stratum and falling time, and where runs of tied times start in that
    #: order; and where strata start among those runs. Both have a last entry for the end.
    order: Ints
    ties: Ints
    strata: Ints
    #: For Huber: the threshold, in units of the scale.
    epsilon: float


class Derivatives(NamedTuple):
    """What `evaluate` fills: three arrays (tasks, n), and one for Cox."""

    residuals: Floats
    curvature: Floats
    shares: Floats
    #: (runs of ties, 3): the hazard's jump, the part that a death is spared, and their η.
    hazards: Floats


@inner_kernel
def _gaussian(terms: Terms, eta: Floats, out: Derivatives) -> float:
    value = 0.0
    for i in range(eta.shape[1]):
        weight, error = terms.weights[i], terms.y[0, i] - eta[0, i]
        out.residuals[0, i], out.curvature[0, i] = weight * error, weight
        value += weight * error * error
    return value / 2


@inner_kernel
def _binomial(terms: Terms, eta: Floats, out: Derivatives) -> float:
    y, weights, odds = terms.y, terms.weights, out.shares
    for i in range(eta.shape[1]):
        odds[0, i] = math.exp(-abs(eta[0, i]))
    value = 0.0
    for i in range(eta.shape[1]):
        sign, likelier = 2.0 * y[0, i] - 1.0, 1.0 / (1.0 + odds[0, i])
        margin = sign * eta[0, i]
        out.residuals[0, i] = sign * weights[i] * likelier * (odds[0, i] if margin > 0 else 1.0)
        out.curvature[0, i] = weights[i] * odds[0, i] * likelier * likelier
        value += weights[i] * max(-margin, 0.0)
    # Rows of one weight share a logarithm, which would otherwise be a third of the work.
    product = 1.0
    for i in range(eta.shape[1]):
        product *= 1.0 + odds[0, i]
        if i + 1 == eta.shape[1] or weights[i + 1] != weights[i] or product > 1e300:
            value += weights[i] * math.log(product)
            product = 1.0
    return value


@inner_kernel
def _poisson(terms: Terms, eta: Floats, out: Derivatives) -> float:
    value = 0.0
    for i in range(eta.shape[1]):
        weight, count, mean = terms.weights[i], terms.y[0, i], math.exp(eta[0, i])
        out.residuals[0, i], out.curvature[0, i] = weight * (count - mean), weight * mean
        value += weight * (mean - count * eta[0, i])
    return value


@lean_kernel
def huber_scale(terms: Terms, eta: Floats) -> float:
    """Return the σ at which the weighted mean of min(r²/σ², ε²) is 1, or `LEAST_SCALE`.

    Each round solves for σ with the outliers of the last round. It can only fall, so this ends.
    """
    variance, epsilon = math.inf, terms.epsilon
    while True:
        squares = room = 0.0
        for i in range(eta.shape[1]):
            weight, square = terms.weights[i], (terms.y[0, i] - eta[0, i]) ** 2
            is_inlier = square <= epsilon**2 * variance
            squares += weight * square if is_inlier else 0.0
            room += weight if is_inlier else weight * (1.0 - epsilon**2)
        if not (room > 0 and LEAST_SCALE**2 * room < squares):
            return LEAST_SCALE
        if not squares / room < variance:
            return math.sqrt(variance)
        variance = squares / room


@inner_kernel
def _huber(terms: Terms, eta: Floats, out: Derivatives) -> float:
    """Owen's loss at its best scale, less ε·|y|, since gross outliers would swamp its changes."""
    scale, epsilon, value = huber_scale(terms, eta), terms.epsilon, 0.0
    for i in range(eta.shape[1]):
        weight, y = terms.weights[i], terms.y[0, i]
        z = (y - eta[0, i]) / scale
        clipped = min(max(z, -epsilon), epsilon)
        out.residuals[0, i] = weight * clipped
        out.curvature[0, i] = weight / scale if z == clipped else 0.0
        linear = (clipped * y - epsilon * abs(y)) if clipped * y != epsilon * abs(y) else 0.0
        value += weight * (linear - clipped * eta[0, i] + scale * (1.0 - clipped**2) / 2)
    return value


@inner_kernel
def _multinomial(terms: Terms, eta: Floats, out: Derivatives) -> float:
    value, shares = 0.0, out.shares
    for i in range(eta.shape[1]):
        weight, top, total = terms.weights[i], -math.inf, 0.0
        for k in range(len(eta)):
            top = max(top, eta[k, i])
        for k in range(len(eta)):
            shares[k, i] = math.exp(eta[k, i] - top)
            total += shares[k, i]
        value += weight * math.log(total)
        for k in range(len(eta)):
            shares[k, i] /= total
            out.residuals[k, i] = weight * (terms.y[k, i] - shares[k, i])
            out.curvature[k, i] = weight * shares[k, i]
            value += weight * terms.y[k, i] * (top - eta[k, i])
    return value


@inner_kernel
def _cox(terms: Terms, eta: Floats, out: Derivatives) -> float:
    """The partial likelihood, with weights and ties as in R's ``coxph``.

    The Hessian is a sum of covariances over nested risk sets. Welford's recurrence turns it into
    one square per row: that of its distance from the mean of the rows that outlive it. With
    Efron's ties this is approximate.
    """
    order, ties, events, weights = terms.order, terms.ties, terms.y, terms.weights
    residuals, shares, value = out.residuals, out.shares, 0.0
    power, product = 1.0, 1.0  # deaths of one weight share a logarithm
    for stratum in range(terms.strata.size - 1):
        first, last = terms.strata[stratum], terms.strata[stratum + 1]
        top, at_risk = -math.inf, 0.0
        for tie in range(first, last):
            # Risks are relative to the greatest in the risk set, so that none overflows.
            for at in range(ties[tie], ties[tie + 1]):
                if eta[0, order[at]] > top:
                    at_risk, top = at_risk * math.exp(top - eta[0, order[at]]), eta[0, order[at]]
            count, mass, dying, hazard, spared = 0, 0.0, 0.0, 0.0, 0.0
            for at in range(ties[tie], ties[tie + 1]):
                i = order[at]
                residuals[0, i] = risk = weights[i] * math.exp(eta[0, i] - top)
                at_risk += risk
                shares[0, i] = risk / at_risk if at_risk else 1.0
                if events[0, i]:
                    count, mass, dying = count + 1, mass + weights[i], dying + risk
                    value -= weights[i] * (eta[0, i] - top)
            steps = count if terms.kind == EFRON else min(count, 1)
            part, step = 1 / steps if steps > 1 else 1.0, 0
            while step < steps:
                left, weight = at_risk - dying * step * part, mass * part
                if weight != power or not 1e-50 < product < 1e50:
                    value, power, product = value + power * math.log(product), weight, 1.0
                product *= left
                hazard += weight / left
                spared += weight / left * step * part
                step += 1
            out.hazards[tie, 0], out.hazards[tie, 1], out.hazards[tie, 2] = hazard, spared, top
        cumulative = 0.0
        for tie in range(last - 1, first - 1, -1):
            if out.hazards[tie, 2] < top:
                cumulative, top = (
                    cumulative * math.exp(out.hazards[tie, 2] - top),
                    out.hazards[tie, 2],
                )
            cumulative += out.hazards[tie, 0]
            for at in range(ties[tie], ties[tie + 1]):
                i = order[at]
                risk, event = residuals[0, i], events[0, i]
                exposure = cumulative - event * out.hazards[tie, 1]
                residuals[0, i] = weights[i] * event - risk * exposure
                out.curvature[0, i] = risk * cumulative * (1.0 - shares[0, i])
    return value + power * math.log(product)


@lean_kernel
def evaluate(terms: Terms, eta: Floats, out: Derivatives) -> float:
    """Return the loss at `eta`, which includes the offset, and fill in its derivatives."""
    if terms.kind == GAUSSIAN:
        return _gaussian(terms, eta, out)
    if terms.kind == BINOMIAL:
        return _binomial(terms, eta, out)
    if terms.kind == POISSON:
        return _poisson(terms, eta, out)
    if terms.kind == HUBER:
        return _huber(terms, eta, out)
    if terms.kind == MULTINOMIAL:
        return _multinomial(terms, eta, out)
    return _cox(terms, eta, out)


@inner_kernel
def apply_root(terms: Terms, roots: Floats, shares: Floats, vector: Floats) -> None:
    """Multiply `vector` (tasks, n) by R in place. `roots` is the square root of the curvature."""
    n_tasks, n = vector.shape
    if terms.kind == MULTINOMIAL:
        for i in range(n):
            mean = 0.0
            for k in range(n_tasks):
                mean += shares[k, i] * vector[k, i]
            for k in range(n_tasks):
                vector[k, i] -= mean
    elif terms.kind >= BRESLOW:
        mean = 0.0  # the first row of a stratum has a share of 1, and so restarts it
        for at in range(n):
            i = terms.order[at]
            vector[0, i] -= mean
            mean += shares[0, i] * vector[0, i]
    for k in range(n_tasks):
        for i in range(n):
            vector[k, i] *= roots[k, i]
