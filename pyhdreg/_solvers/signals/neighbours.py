"""What each value of a signal shows of the noise, beside its neighbours."""

import math

from ..._typing import Floats, Ints
from ..jit import inner_kernel, lean_kernel

#: A step is a rise of so many standard deviations, which Gaussian noise gives in 1 gap of 50.
STEP = 1.5
# Each round lowers the deviation, and so finds smaller steps.
_ROUNDS = 4


@lean_kernel
def pseudo_residuals(x: Floats, y: Floats, w: Floats, lag: int, out: Floats) -> None:
    """Write each value less the line through those `lag` away, scaled to the noise's variance."""
    x0, y0, w0, x1, y1, w1 = x[lag:], y[lag:], w[lag:], x[2 * lag :], y[2 * lag :], w[2 * lag :]
    for i in range(out.size):
        share = (x0[i] - x[i]) / (x1[i] - x[i])
        variance = 1 / w0[i] + (1 - share) ** 2 / w[i] + share**2 / w1[i]
        out[i] = ((y0[i] - y[i]) - share * (y1[i] - y[i])) / math.sqrt(variance)


@lean_kernel
def variance_without_signal(
    x: Floats, y: Floats, residuals: Floats, narrow: float, work: Floats
) -> float:
    """Return the mean square of the pseudo-residuals that neither a step nor a bend inflates.

    A gap's rise is the distance from the two values before it to the two after it, as ranges, so a
    spike has none. A step is a rise beyond those around it, so a slope is none. A bend
    adds in proportion to the product of a value's two gaps: past `narrow`, its weight falls as the
    square of that. `work` (3, n + 1) must be zeros. Its second row gets each gap's step.
    """
    rises, steps, weights = work[0], work[1], work[2]
    for i in range(y.size - 3):
        up = min(y[i + 2], y[i + 3]) - max(y[i], y[i + 1])
        down = min(y[i], y[i + 1]) - max(y[i + 2], y[i + 3])
        rises[i + 2] = max(up, down, 0.0)
    for i in range(y.size - 3):
        slope = rises[i + 1] + rises[i + 3] + 2 * min(rises[i], rises[i + 4])
        steps[i + 1] = rises[i + 2] - slope
    for i in range(residuals.size):
        weights[i] = min(narrow / (x[i + 1] - x[i]) / (x[i + 2] - x[i + 1]), 1.0) ** 2
    variance = math.inf
    for _ in range(_ROUNDS):
        bound, total, count = STEP * math.sqrt(variance), 0.0, 0.0
        for i in range(residuals.size):
            weight = weights[i] * (max(steps[i], steps[i + 1]) <= bound)
            total, count = total + weight * residuals[i] ** 2, count + weight
        variance = total / count if count else variance
    return variance


@lean_kernel
def running_medians(y: Floats, three: Floats, five: Floats) -> None:
    """Write the medians of three and of five values, for all but the two at each end."""
    for i in range(five.size):
        a, b, c, d, e = y[i], y[i + 1], y[i + 2], y[i + 3], y[i + 4]
        three[i] = _median(b, c, d)
        five[i] = _median(c, max(min(a, b), min(d, e)), min(max(a, b), max(d, e)))


@lean_kernel
def mid_ranks(values: Floats, order: Ints, out: Floats) -> None:
    """Write the share of the values that are below each, with half of those equal to it."""
    start = 0
    for end in range(1, order.size + 1):
        if end == order.size or values[order[end]] != values[order[start]]:
            for i in range(start, end):
                out[order[i]] = (start + end) / 2 / order.size
            start = end


@inner_kernel
def _median(a: float, b: float, c: float) -> float:
    return max(min(a, b), min(max(a, b), c))
