"""Least squares on each of a sequence of supports, from their Gram matrix.

A kernel updates one Cholesky factor from support to support, which is quick while that fits in the
cache. On a path, most columns stay once they have entered. Those are partialled out a panel at a
time, as in a left-looking blocked factorisation, and the kernel sees only the others.
"""

from typing import NamedTuple

import numpy as np

from .._solvers import supports as solver
from .._solvers.triangle import invert_lower
from .._typing import Bools, Floats, Ints
from ..design.dense import submatrix
from ..design.threads import interruptible, matmul

#: Up to so many columns in the last support, the kernel is quicker without panels.
FEW_COLUMNS = 300

_PANEL = 96
# A column that keeps less of its squared norm than this is left to the kernel, with all later ones.
_LEAST_PIVOT = 1e-6


class Projections(NamedTuple):
    """The results of `project`, one row per support."""

    ranks: Ints
    squares: Floats
    products: Floats
    coefs: Floats


def project(
    gram: Floats,
    supports: Bools,
    right: Floats,
    max_rank: int,
    *,
    products: bool = False,
    coefs: bool = False,
    fits: Floats | None = None,
) -> Projections:
    """Project vectors, given by their inner products `right` (columns, t), on each support.

    With the coefficients (f, columns) of some `fits`, `right` has one vector, and the residuals
    that they leave of it are projected after it.
    """
    m, t = len(supports), right.shape[1] + (0 if fits is None else len(fits))
    out = Projections(
        np.empty(m, np.intp),
        np.empty((m, t)),
        np.empty((m * products, t)),
        np.zeros((m * coefs, len(gram))),
    )
    if np.count_nonzero(supports[-1:]) > FEW_COLUMNS:
        _by_panels(gram, supports, right, fits, max_rank, out)
    else:
        right, removed = _with_residuals(right, gram, fits), np.zeros((2, t))
        _follow(gram, gram.diagonal().copy(), supports, right, removed, max_rank, out)
    return out


def _follow(
    gram: Floats,
    norms: Floats,
    supports: Bools,
    right: Floats,
    removed: Floats,
    max_rank: int,
    out: Projections,
) -> None:
    max_rank = min(max_rank, int(supports.sum(axis=1).max(initial=0)))
    gram, right = np.ascontiguousarray(gram), np.ascontiguousarray(right)
    supports = np.ascontiguousarray(supports)
    interruptible(solver.project, gram, norms, supports, right, removed, max_rank, *out)


def _with_residuals(right: Floats, rows: Floats, fits: Floats | None) -> Floats:
    return right if fits is None else np.hstack([right, right - matmul(rows, fits.T)])


def _by_panels(
    gram: Floats,
    supports: Bools,
    right: Floats,
    fits: Floats | None,
    max_rank: int,
    out: Projections,
) -> None:
    # Columns are ordered by `stays`, the support from which on they are in all.
    m, stays = len(supports), np.logical_and.accumulate(supports[::-1]).sum(axis=0)
    order = np.argsort(-stays, kind="stable")
    stays, norms, supports = m - stays[order], gram.diagonal()[order], supports.take(order, 1)
    fits = None if fits is None else fits.take(order, 1)
    limit = min(int(stays.searchsorted(m)), max_rank)
    # The coordinates of the columns and of the vectors, in the orthonormal basis of the panels.
    basis, solved = np.empty((limit, order.size)), np.empty((limit, right.shape[1]))
    removed, panels = np.zeros((2, out.squares.shape[1])), []
    done = first = 0
    while first < m:
        # Each run of the kernel enters its first support afresh, which a longer panel repays.
        stop = min(done + max(_PANEL, int(np.count_nonzero(supports[first, limit:]))), limit)
        last = int(stays[stop - 1]) if stop > done else m
        is_used = supports[first:last, done:].any(axis=0)
        is_used[: stop - done] = True
        used = done + np.flatnonzero(is_used)
        known = basis[:done, used].T
        rows = submatrix(gram, order[used], order[done:])
        rows -= matmul(known, basis[:done, done:])
        left: Floats = right[order[used]] - matmul(known, solved[:done])
        left = _with_residuals(left, rows, None if fits is None else fits[:, done:])
        inverse = _inverse_factor(rows[: stop - done, : stop - done], norms[done:stop])
        if len(inverse) < stop - done:
            limit = done + len(inverse)
            continue

        part = Projections._make(values[first:last] for values in out)
        part = part._replace(coefs=np.zeros((len(part.coefs), used.size)))
        some = supports[first:last, used]
        _follow(rows[:, used - done], norms[used], some, left, removed, max_rank - done, part)
        part.ranks[:] += done
        out.coefs[first:last, used] = part.coefs

        basis[done:stop, done:] = matmul(inverse, rows[: stop - done])
        new = matmul(inverse, left[: stop - done])
        solved[done:stop] = new[:, : right.shape[1]]
        removed += np.einsum("ij,ij->j", new, new), new[:, 0] @ new
        panels.append((done, stop, last, inverse))
        done, first = stop, last

    for start, stop, first, inverse in reversed(panels):
        later = matmul(out.coefs[first:, stop:], basis[start:stop, stop:].T)
        out.coefs[first:, start:stop] = (solved[start:stop, 0] - later) @ inverse
    out.coefs[:] = out.coefs.take(order.argsort(), 1)


def _inverse_factor(gram: Floats, norms: Floats) -> Floats:
    """Return the inverse Cholesky factor of the first columns, if they are clearly independent."""
    try:
        factor = interruptible(np.linalg.cholesky, gram)
    except np.linalg.LinAlgError:
        return np.empty((0, 0))
    count = np.append(factor.diagonal() ** 2 > _LEAST_PIVOT * norms, False).argmin()
    return interruptible(invert_lower, factor[:count, :count])
