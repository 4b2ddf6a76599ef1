"""A piecewise linear path, held as its knots."""

from typing import NamedTuple

import numpy as np

from ..._typing import Floats, Ints
from ...path import interpolate


class Knots(NamedTuple):
    """A prefix of a path: its decreasing penalties, and the coefficients (m, columns) at each."""

    alphas: Floats
    columns: Ints
    coefs: Floats
    complete: bool = False

    def take(self, which: Ints | slice) -> "Knots":
        """Keep some of the knots."""
        return Knots(self.alphas[which], self.columns, self.coefs[which], self.complete)

    def trimmed(self) -> "Knots":
        """Drop the columns that no knot uses."""
        coefs = self.coefs
        used = (coefs[0] if len(coefs) == 1 else (coefs != 0).any(axis=0)).nonzero()[0]
        if used.size == self.columns.size:
            return self
        return Knots(self.alphas, self.columns[used], coefs.take(used, 1), self.complete)

    def thinned(self, ratio: float) -> "Knots":
        """Keep the first knot in each fall of α by `ratio`, and the last of all."""
        if self.alphas.size < 3:
            return self
        bands = np.floor(np.log(self.alphas[:-1] / self.alphas[0]) / np.log(ratio))
        return self.take(np.flatnonzero(np.append(np.diff(bands, prepend=-1) > 0, True))).trimmed()

    def followed_by(self, later: "Knots") -> "Knots":
        """Append knots, of which the first is the last of these. All columns must be sorted."""
        return end_to_end([self.take(slice(-1)), later]) if self.alphas.size > 1 else later

    def coefs_at(self, alphas: Floats) -> Floats:
        """Interpolate the coefficients."""
        return interpolate(self.alphas, self.coefs, alphas)

    def at(self, alphas: Floats) -> "Knots":
        """Evaluate the path at those of some decreasing penalties that it reaches."""
        reached = within_reach(alphas, self.alphas[-1])
        if reached.size == 1 and reached[0] == self.alphas[-1]:
            return Knots(reached, self.columns, self.coefs[-1:].copy(), self.complete).trimmed()
        return Knots(reached, self.columns, self.coefs_at(reached), self.complete).trimmed()


def end_to_end(paths: list[Knots]) -> Knots:
    """Put paths one after the other, on the union of their sorted columns."""
    if len(paths) == 1:
        return paths[0]
    alphas = np.concatenate([path.alphas for path in paths])
    columns = np.sort(np.concatenate([path.columns for path in paths]))
    columns = np.concatenate([columns[:1], columns[1:][columns[1:] > columns[:-1]]])
    coefs, start = np.zeros((alphas.size, columns.size)), 0
    for path in paths:
        rows, start = slice(start, start + path.alphas.size), start + path.alphas.size
        coefs[rows, columns.searchsorted(path.columns)] = path.coefs
    return Knots(alphas, columns, coefs, paths[-1].complete)


def within_reach(alphas: Floats, least: float) -> Floats:
    """Return the penalties that a path reaches, if max_features has stopped it at `least`."""
    if alphas[0] < least:
        raise ValueError(
            f"alpha={alphas[0]:.6g} selects more columns than max_features allows; "
            f"the least alpha that does not is {least:.6g}."
        )
    return alphas[alphas >= least]
