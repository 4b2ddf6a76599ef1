"""The cubic smoothing spline for many penalties at once, by a filter from each side.

The least value of the objective over all that lies on one side of a knot is a quadratic in the
value f and the slope g there: a·f² − 2b·f·g + c·g² − 2(u·f + v·g). Adding the two sides gives the
fit without the knot, and adding the knot gives the fit. The determinant d = ac − b² and the
minimiser times d, (p, q), are carried along, so that the matrix is only ever updated by adding
positive terms. Unlike the usual banded system, this loses no digits to a million uneven knots.
"""

import numpy as np

from ..._typing import Floats
from ..jit import inner_kernel, kernel

#: The most penalties in one call. A state holds each of its eight terms for this many.
LANES = 64
_A, _B, _C, _D, _U, _V, _P, _Q = range(0, 8 * LANES, LANES)
# The left-hand states are kept for this many knots at a time, so that they stay in the cache.
_BLOCK = 128
# A penalty on the slope that leaves none.
_FLAT = 1e40


@inner_kernel
def _advance(old: Floats, new: Floats, slack: Floats, w: float, y: float, h: float) -> None:
    """Take in a knot of weight `w`, then move on by `h`. `slack` is one over each penalty."""
    for i in range(slack.size):
        b, c, v = old[_B + i], old[_C + i], old[_V + i]
        a, d, u = old[_A + i] + w, old[_D + i] + w * c, old[_U + i] + w * y
        q = old[_Q + i] + w * (b * y + v)
        p = old[_P + i] + w * c * y + h * q
        one = slack[i] * h
        two, three = one * (h / 2), one * (h * h / 3)
        s = 1 / (1 + a * three + 2 * b * two + c * one + d * one * three / 4)
        new[_A + i] = s * (a + d * one)
        new[_B + i] = s * (b + h * a + d * two)
        new[_C + i] = s * (c + h * (2 * b + h * a) + d * three)
        new[_D + i] = s * d
        new[_U + i] = s * (u + one * p - two * q)
        new[_V + i] = s * (v - h * u - two * p + three * q)
        new[_P + i] = s * p
        new[_Q + i] = s * q


@inner_kernel
def _join(left: Floats, right: Floats, count: int, w: float, y: float, out: Floats) -> None:
    """Give a knot's residual, slope, leverage per unit of weight and leave-one-out residual."""
    for i in range(count):
        a, b, c = left[_A + i] + right[_A + i], left[_B + i] - right[_B + i], left[_C + i]
        d = left[_D + i] + right[_D + i] + 2 * left[_B + i] * right[_B + i]
        d += left[_A + i] * right[_C + i] + right[_A + i] * c
        c += right[_C + i]
        u, v = left[_U + i] + right[_U + i], left[_V + i] - right[_V + i]
        surprise, inverse = d * y - c * u - b * v, 1 / (d + w * c)
        out[i] = surprise * inverse
        out[LANES + i] = (b * (u + w * y) + (a + w) * v) * inverse
        out[2 * LANES + i] = c * inverse
        out[3 * LANES + i] = surprise / d


@inner_kernel
def _reach(gaps: Floats, end: int) -> float:
    """Return how far new rows may well lie beyond the first knot (a negative distance) or the last.

    In an exponential tail, i times the i-th gap from the end has the tail's scale.
    This is twice the mean of three.
    """
    total = 0.0
    for i in range(1, min(4, gaps.size)):
        total += i * (gaps[gaps.size - 1 - i] if end else -gaps[i])
    return 2 * total / 3


@kernel
def smooth(
    gaps: Floats, w: Floats, y: Floats, ties: Floats, slack: Floats, sums: Floats, curves: Floats
) -> None:
    """Minimise Σ w·(y − f)² + ∫f″²/slack, for up to `LANES` values of `slack`.

    A slack of 0 gives the mean. `gaps` (k + 1,) are the distances between the k knots, with a 0 at
    each end. `sums` (8, penalties) gets the residual sum of squares, the trace, the three sums of
    `candidates.left_out`, the objective, the squares by which f, halfway between two knots, is
    outside its values at them, and those by which it leaves the range of y within `_reach` of the
    ends. Unless it is empty, `curves` (3, k, penalties) gets the values, the slopes and the
    leverages per unit of weight.

    Unless it is empty, `ties` (2, k) has each knot's number of rows, all of weight 1, and their
    variance. Those of one knot are given equal shares of their leave-one-out error.
    """
    k, count = y.size, slack.size
    n_blocks = (k - 1) // _BLOCK + 1
    starts, left = np.zeros((n_blocks, 8 * LANES)), np.empty((min(k, _BLOCK) + 1, 8 * LANES))
    right, here = np.zeros((2, 8 * LANES)), np.empty(4 * LANES)
    low = high = y[0]
    for j in range(k):
        low, high = min(low, y[j]), max(high, y[j])
    after = np.zeros(2 * LANES)  # the value and the slope at the next knot
    for i in range(count):
        if k == 1 or slack[i] == 0:
            starts[0, _C + i] = _FLAT

    for step in range(2 * n_blocks - 1):
        # The way out only notes the state at the start of each block, for the way back.
        block = min(step, 2 * n_blocks - 2 - step)
        first, last = block * _BLOCK, min(block * _BLOCK + _BLOCK, k)
        for i in range(8 * LANES):
            left[0, i] = starts[block, i]
        for j in range(first, last):
            _advance(left[j - first], left[j - first + 1], slack, w[j], y[j], gaps[j + 1])
        if step < n_blocks - 1:
            for i in range(8 * LANES):
                starts[block + 1, i] = left[_BLOCK, i]
            continue
        for j in range(last - 1, first - 1, -1):
            weight = w[j]
            _join(left[j - first], right[j % 2], count, weight, y[j], here)
            _advance(right[j % 2], right[1 - j % 2], slack, weight, y[j], gaps[j])
            for i in range(count):
                sums[0, i] += weight * here[i] ** 2
                sums[1, i] += weight * here[2 * LANES + i]
                here[3 * LANES + i] = weight * here[3 * LANES + i] ** 2
            for i in range(count):
                value, slope = y[j] - here[i], here[LANES + i]
                bulge = abs(slope - after[LANES + i]) * (gaps[j + 1] / 8)
                sums[5, i] += weight * y[j] * here[i]
                sums[6, i] += max(bulge - abs(value - after[i]) / 2, 0.0) ** 2
                after[i], after[LANES + i] = value, slope
            if min(j, k - 1 - j) == 0:
                reach = _reach(gaps, j)
                for i in range(count):
                    value = after[i] + reach * after[LANES + i]
                    sums[7, i] += max(low - value, value - high, 0.0) ** 2
            if ties.shape[1] and ties[0, j] > 1:
                for i in range(count):
                    square = (ties[1, j] + here[i] ** 2) / (1 - here[2 * LANES + i]) ** 2
                    sums[2, i] += (ties[0, j] - 1) * square
                    sums[3, i], here[3 * LANES + i] = max(sums[3, i], square), square
            for i in range(count):
                smaller = min(here[3 * LANES + i], sums[4, i])
                sums[2, i] += smaller
                sums[3, i] = max(sums[3, i], smaller)
                sums[4, i] = max(sums[4, i], here[3 * LANES + i])
            for i in range(curves.shape[2]):
                curves[0, j, i] = y[j] - here[i]
                curves[1, j, i] = here[LANES + i]
                curves[2, j, i] = here[2 * LANES + i]
