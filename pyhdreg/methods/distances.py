"""Where rows lie relative to a few components: their scores, and their squared distance Q."""

import numpy as np

from .._typing import Floats, Ints
from ..design.storage import Storage

#: Q comes from a difference of squares, so below this share of ‖z‖² it is rounding error.
LEAST_Q = 1e-11


def scores_of(storage: Storage, rows: Ints, centre: Floats, scale: Floats, axes: Floats) -> Floats:
    """Return the products (k, rows) of `axes` (k, p) with the rows z = (x − centre)·scale."""
    if not len(axes):
        return np.empty((0, rows.size))
    columns = np.flatnonzero(scale)
    return storage.multiply(rows, columns, centre[columns], (axes * scale)[:, columns])


def scores_and_q(
    storage: Storage,
    rows: Ints,
    centre: Floats,
    scale: Floats,
    live: Ints,
    rotations: Floats,
    loadings: Floats,
) -> tuple[Floats, Floats]:
    """Return t = Rz (k, rows) and Q = ‖z − Pᵀt‖² on the `live` columns. R and P are (k, p)."""
    if loadings is rotations:
        scores = along = scores_of(storage, rows, centre, scale, rotations)
    else:
        both = scores_of(storage, rows, centre, scale, np.vstack([rotations, loadings]))
        scores, along = np.split(both, 2)
    squares = storage.row_squares(rows, live, centre[live], scale[live])
    q = squares + (scores * (loadings @ loadings.T @ scores - 2 * along)).sum(axis=0)
    return scores, np.where(q > LEAST_Q * squares, q, 0.0)
