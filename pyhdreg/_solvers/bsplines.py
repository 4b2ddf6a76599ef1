"""The B-splines of many columns at once, by the recursion of Cox and de Boor."""

import numpy as np

from .jit import Floats, Ints, kernel


@kernel
def evaluate(inputs: Floats, knots: Floats, degrees: Ints, sizes: Ints, out: Floats) -> None:
    """Write the `sizes` functions of each row of `inputs` to `out`, which is zero on entry.

    They are its B-splines less the first, continued as straight lines beyond the knots.
    """
    values, start = np.empty(4), 0
    for column in range(len(inputs)):
        t, degree, size = knots[column], degrees[column], sizes[column]
        for i in range(inputs.shape[1] if degree else 0):
            x, piece = min(max(inputs[column, i], t[0]), t[-1]), degree
            for k in range(degree + 1, size + 1):
                piece += t[k] <= x
            values[0] = 1.0
            for order in range(1, degree + 1):
                # The last step is linear in x, with the derivative's slope over the degree.
                at, carried = x + (order == degree) * degree * (inputs[column, i] - x), 0.0
                for r in range(order):
                    low, high = t[piece + r + 1 - order], t[piece + r + 1]
                    share = values[r] / (high - low) if high > low else 0.0
                    values[r], carried = carried + (high - at) * share, (at - low) * share
                values[order] = carried
            for r in range(piece == degree, degree + 1):
                out[start + piece - degree + r - 1, i] = values[r]
        start += size
