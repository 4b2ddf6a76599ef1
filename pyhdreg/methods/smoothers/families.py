"""Families of functions on [0, 1], and their products in several dimensions."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import combinations, product
from math import comb

import numpy as np
from numpy.polynomial.legendre import legvander

from ..._typing import Floats


def _cosines(u: Floats, degree: int) -> Floats:
    return np.cos(np.outer(np.pi * np.arange(1, degree + 1), u.clip(0, 1)))


def _waves(u: Floats, degree: int) -> Floats:
    angles = np.outer(2 * np.pi * np.arange(1, degree + 1), u)
    return np.stack([np.cos(angles), np.sin(angles)], axis=1).reshape(-1, u.size)


def _polynomials(u: Floats, degree: int) -> Floats:
    return legvander(2 * u - 1, degree).T[1:]


def _steps(u: Floats, degree: int) -> Floats:
    out, rows = np.zeros((2**degree - 1, u.size)), np.arange(u.size)
    # A point on the edge of a cell goes to the right, whichever way it was rounded.
    u = (u + 1e-9).clip(0, 1 - 1e-9)
    for level in range(degree):
        cell, half = np.divmod((u * 2 ** (level + 1)).astype(np.intp), 2)
        out[2**level - 1 + cell, rows] = (1 - 2 * half) * 2 ** (level / 2)
    return out


@dataclass(frozen=True)
class Family:
    """Functions on [0, 1]: how to evaluate them up to a degree, the constant aside."""

    evaluate: Callable[[Floats, int], Floats]
    #: Degree d has ``first * growth ** (d - 1)`` functions.
    first: int = 1
    growth: int = 1

    def count(self, degree: int, dimensions: int) -> int:
        """Return the number of products of functions whose degrees add up to `degree`."""
        return sum(
            comb(dimensions, used)
            * comb(degree - 1, used - 1)
            * self.first**used
            * self.growth ** (degree - used)
            for used in range(1, min(degree, dimensions) + 1)
        )

    def products(self, u: Floats, degree: int) -> Floats:
        """Return those products (functions, rows) at `u` (dimensions, rows), degree by degree."""
        single = [self.evaluate(column, degree) for column in u]
        if len(u) == 1:
            return single[0]
        ends = np.cumsum([0, *(self.count(d, 1) for d in range(1, degree + 1))])
        out = [np.empty((0, u.shape[1]))]
        for total in range(1, degree + 1):
            for used in range(1, min(total, len(u)) + 1):
                cuts = combinations(range(1, total), used - 1)
                for cut, axes in product(cuts, combinations(range(len(u)), used)):
                    block = np.ones((1, u.shape[1]))
                    for axis, d in zip(axes, np.diff([0, *cut, total]), strict=True):
                        block = block[:, None] * single[axis][ends[d - 1] : ends[d]]
                        block = block.reshape(-1, u.shape[1])
                    out.append(block)
        return np.concatenate(out)


FAMILIES = {
    "cosine": Family(_cosines),
    "fourier": Family(_waves, first=2),
    "polynomial": Family(_polynomials),
    "haar": Family(_steps, growth=2),
}
