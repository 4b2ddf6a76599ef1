"""The parametric dual simplex method for the Dantzig selector, on some of the columns.

The path is piecewise linear, as in DASSO (James, Radchenko and Lv, 2009).

A basis is a set of active columns and as many constraints that hold with equality. On it the
coefficients are linear in α, and the dual variables are constant. It serves until a coefficient
reaches 0 or another constraint its bound; one pivot then gives the next basis.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ..._solvers.supports import DEPENDENT
from ..._typing import Bools, Floats, Ints
from ...design.ties import first_largest

#: A constraint may be exceeded by this share, so that rounding error causes no pivot.
NEGLIGIBLE = 1e-9

# From this size on, the basis's inverse is updated. A lost one is found again after so many pivots.
_LARGE, _PATIENCE = 80, 32
# The near copy of an active column moves at less than this share of the others' speed. To pivot
# on it would make the basis singular.
_LEAST_SPEED = 1e-7


class Vertex(NamedTuple):
    """A knot, and the basis by which the path reaches it."""

    alpha: float
    active: Ints
    signs: Floats
    coefs: Floats
    tight: Ints
    sides: Floats
    duals: Floats


class _SignedColumns:
    """Some columns, each with a sign and with its row of the Gram matrix."""

    def __init__(self, columns: Ints, signs: Floats, gram: Floats) -> None:
        self.size, self._gram = columns.size, gram
        self._columns, self._signs, self._rows = columns, signs.copy(), gram[columns]

    def view(self) -> tuple[Ints, Floats, Floats]:
        return self._columns[: self.size], self._signs[: self.size], self._rows[: self.size]

    def put(self, place: int, column: int, sign: float) -> None:
        if place == len(self._rows):
            room = 2 * place + 32
            self._columns, self._signs = (
                np.resize(self._columns, room),
                np.resize(self._signs, room),
            )
            known, self._rows = self._rows, np.empty((room, len(self._gram)))
            self._rows[:place] = known
        self._columns[place], self._signs[place] = column, sign
        self._rows[place], self.size = self._gram[column], max(self.size, place + 1)

    def drop(self, place: int) -> None:
        """Remove a column; the last takes its place."""
        last = self.size - 1
        self.put(place, self._columns[last], self._signs[last])
        self.size = last


class _Square:
    """The products of the active columns (rows) with the tight ones, and maybe their inverse."""

    def __init__(self) -> None:
        self.matrix: Floats = np.empty((0, 0))
        self._inverse: Floats | None = None
        self._wait = 0

    def solve(self, right: Floats, transposed: bool = False) -> Floats:
        """Return the solution for each row of `right`."""
        matrix = self.matrix.T if transposed else self.matrix
        if self._inverse is not None:
            # Unrefined, the residuals would pass for pivots among dependent columns.
            inverse = self._inverse if transposed else self._inverse.T
            found = _times(right, inverse)
            change = _times(right - _times(found, matrix.T), inverse)
            if (np.abs(change).max(axis=1) <= 1e-9 * np.abs(found).max(axis=1)).all():
                return found + change
            self._inverse, self._wait = None, _PATIENCE
        return np.linalg.solve(matrix, right.T).T

    def replace(self, matrix: Floats, row: int, column: int) -> None:
        """Take a matrix in which a `row` or a `column` (else −1) is new, or both, or both left."""
        inverse, size = self._inverse, len(self.matrix)
        self.matrix, self._wait = matrix, self._wait - 1
        if inverse is None:
            if len(matrix) >= _LARGE and self._wait <= 0:
                self._inverse = np.linalg.inv(matrix)
            return
        down: Floats
        across: Floats
        if len(matrix) > size:
            down, across = inverse @ matrix[:size, size], matrix[size, :size] @ inverse
            pivot = across @ matrix[:size, size] - matrix[size, size]
            inverse, down, across = (
                np.pad(inverse, (0, 1)),
                np.append(down, -1),
                np.append(across, -1),
            )
        elif len(matrix) < size:
            down, across, pivot = inverse[:, row], inverse[column], inverse[column, row]
        elif row >= 0:
            down, across = inverse[:, row], matrix[row] @ inverse
            pivot = across[row]
            across[row] -= 1
        else:
            down, across = inverse @ matrix[:, column], inverse[column]
            pivot = down[column]
            down[column] -= 1
        inverse -= np.outer(down / pivot, across)
        if len(matrix) < size:
            inverse[column] = inverse[-1]
            inverse[:, row] = inverse[:, -1]
        self._inverse = inverse[: len(matrix), : len(matrix)]


class Simplex:
    """Holds a basis among some sorted `columns`, to which the other arrays belong."""

    def __init__(
        self, columns: Ints, gram: Floats, xty: Floats, weights: Floats, noise: float
    ) -> None:
        self.columns, self.gram, self.xty, self.noise = columns, gram, xty, noise
        self.allowed = np.isfinite(weights)
        self.weights = np.where(self.allowed, weights, 1.0)
        self.square = _Square()
        #: Constraints that the tight ones imply, but for rounding.
        self.implied: list[int] = []

    def follow(self, start: Vertex | None, floor: float) -> Iterator[Vertex]:
        """Yield the knots after `start`, down to α = `floor`."""
        none, nothing, place = self.columns[:0], np.empty(0), self.columns.searchsorted
        start = start or Vertex(np.inf, none, nothing, nothing, none, nothing, nothing)
        self.active = _SignedColumns(place(start.active), start.signs, self.gram)
        self.tight = _SignedColumns(place(start.tight), start.sides, self.gram)
        self._update_square(-1, -1)
        alpha, stalls = start.alpha, 0
        while True:
            (active, signs, rows), (tight, sides, _) = self.active.view(), self.tight.view()
            # Both rows, here and below: the value at alpha = 0, and its rate of change.
            right = np.array([self.xty[tight], -self.weights[tight] * sides])
            coefs = self.square.solve(right, transposed=True)
            products = -_times(coefs, rows)
            products[0] += self.xty
            events = self._event_alphas(coefs, products)
            event = first_largest(events)
            reached, side = min(events[event], alpha), np.sign(products[0, event - active.size])
            duals, move = self._duals(event - active.size, side)
            if reached < alpha * (1 - 1e-12) or reached <= floor:
                alpha, stalls = max(reached, floor), 0
                values = coefs[0] + alpha * coefs[1]
                values[np.abs(values) <= self.noise] = 0.0
                if event < active.size and reached > floor:
                    values[event] = 0.0
                primal = self.columns[active], signs.copy(), values
                yield Vertex(alpha, *primal, self.columns[tight], sides.copy(), duals)
            elif (stalls := stalls + 1) > 100 + 10 * self.xty.size:
                raise RuntimeError(f"The Dantzig path is stuck among ties at alpha={alpha:.6g}.")
            if alpha <= floor:
                return
            self._pivot(event - active.size, side, duals, move)

    def _event_alphas(self, coefs: Floats, products: Floats) -> Floats:
        """Return the α at which each coefficient, then each constraint, would fail."""
        signs, sides = self.active.view()[1], np.sign(products[0])
        excess = np.concatenate([-signs * coefs[0], np.abs(products[0]) * self.allowed])
        rates = np.concatenate([signs * coefs[1], self.weights - sides * products[1]])
        excess[signs.size :][self.tight.view()[0].tolist() + self.implied] = 0.0
        return _ratios(excess, np.maximum(rates, 1e-300), excess > self.noise, 0.0)

    def _duals(self, event: int, side: float) -> Floats:
        """Return the dual variables, and the direction in which `event` moves them.

        `event` is a constraint that has become tight on this `side` or, counted back from the end
        of the active columns, a coefficient that has become 0.
        """
        active, signs, rows = self.active.view()
        if event < 0:
            on_active = signs * (np.arange(active.size) == active.size + event)
        else:
            on_active = side * rows[:, event]
        return self.square.solve(np.array([self.weights[active] * signs, -on_active]))

    def _pivot(self, event: int, side: float, duals: Floats, move: Floats) -> None:
        """Move the dual variables until one is 0, or a column's dual constraint is tight."""
        (active, signs, _), (tight, sides, rows) = self.active.view(), self.tight.view()
        size = active.size
        dual_products, rates = _times(np.array([duals, move]), rows)
        if event >= 0:
            rates += side * self.gram[event]
        rates[active] = 0.0
        if event < 0:
            rates[active[event]] = -signs[event]
        slack = np.concatenate([sides * duals, self.weights - np.sign(rates) * dual_products])
        speed = np.concatenate([-sides * move, np.abs(rates) * self.allowed])
        speed[speed < max(_LEAST_SPEED * speed.max(), DEPENDENT * (1 + np.abs(move).sum()))] = 0.0
        scale = np.concatenate([self.weights[tight], self.weights])
        # Harris's ratio test: of those that block at nearly the same point, take the best pivot.
        relaxed = np.maximum(slack, 0.0) + NEGLIGIBLE * scale
        reach = float(_ratios(relaxed, speed, speed > 0, np.inf).min())
        blocker = first_largest(np.where(slack <= min(reach, 1e200) * speed, speed, 0.0))
        if event >= 0:
            if not speed[blocker]:
                self.implied.append(event)
                return
            self.tight.put(min(blocker, size), event, side)
        elif blocker < size:
            self.tight.drop(blocker)
            self.active.drop(size + event)
        self.implied.clear()
        row = size + min(event, 0) if event < 0 or blocker >= size else -1
        if blocker >= size:
            self.active.put(row, blocker - size, np.sign(rates[blocker - size]))
        self._update_square(row, blocker if blocker < size else -1)

    def _update_square(self, row: int, column: int) -> None:
        self.square.replace(self.active.view()[2].take(self.tight.view()[0], 1), row, column)


def _times(vectors: Floats, matrix: Floats) -> Floats:
    """Return ``vectors @ matrix``. For two vectors, a matrix product would first copy `matrix`."""
    if matrix.size < _LARGE**2:
        return vectors @ matrix
    return np.array([vector @ matrix for vector in vectors])


def _ratios(top: Floats, bottom: Floats, where: Bools, otherwise: float) -> Floats:
    with np.errstate(over="ignore"):
        return np.divide(top, bottom, out=np.full(top.size, otherwise), where=where)
