"""The orthonormal basis of a factor with many levels, in time and memory linear in their number.

Its columns share no row, so once they are centred their Gram matrix is a diagonal less one outer
product. The matrix that whitens them is then the first rows of diag(d) + UᵀV, where U and V have
two rows each. Those five rows are its *parts*.
"""

import numpy as np

from ..._solvers.supports import DEPENDENT
from ..._typing import Floats, Ints
from ...design.design import Design
from ...design.storage import blocks

#: With fewer columns, a full matrix costs no more.
MANY_LEVELS = 128

PARTS = 5


def is_factor(design: Design, columns: Ints) -> bool:
    """Tell whether no row has two values in these columns. The first few rule out most groups."""
    storage, rows = design.features.storage, design.features.rows
    if np.count_nonzero(storage.fetch(rows[:8], columns, np.zeros(columns.size)), axis=0).max() > 1:
        return False
    return bool(np.bincount(storage.nonzeros(rows, columns).indices).max() == 1)


def whiten(design: Design, columns: Ints) -> tuple[Floats, Ints, Floats]:
    """Return the parts, the ranks and the columns' norms, for factors of one size."""
    lengths = np.sqrt(design.group_grams(columns.reshape(-1, 1))).reshape(columns.shape)
    means = np.sqrt(design.n) * design.centre[columns] * design.scale[columns] / lengths
    parts, ranks = map(np.array, zip(*map(_parts, means), strict=True))
    parts[:, [0, 3, 4]] /= lengths[:, None]
    return parts, ranks, lengths


def to_latent(parts: Floats, rows: Floats, out: Floats) -> Floats:
    """Write a factor's matrix times `rows` to `out`, in pieces that stay in the cache."""
    mixed, (scales, left) = parts[3:] @ rows, np.split(parts[:3, : len(out)].T, [1], axis=1)
    for some in blocks(len(out), 64 * rows.shape[1]):
        out[some] = scales[some] * rows[: len(out)][some] + left[some] @ mixed
    return out


def to_columns(parts: Floats, rows: Floats) -> Floats:
    """Multiply `rows` by its transpose."""
    rank = len(rows)
    out = parts[3:].T @ (parts[1:3, :rank] @ rows)
    out[:rank] += parts[0, :rank, None] * rows
    return out


def _parts(means: Floats) -> tuple[Floats, int]:
    """Whiten the correlations diag(1 + m²) − m·mᵀ, which d turns into I − shares·sharesᵀ."""
    d = 1 / np.hypot(1.0, means)
    shares, none = means * d, np.zeros(means.size)
    if (gap := 1 - shares @ shares) > DEPENDENT:
        return np.array([d, shares / (gap + np.sqrt(gap)), none, shares * d, none]), d.size
    # The columns add up to the intercept. A reflection moves that direction to the last row, and
    # the second term leaves the coefficients of least norm, as for any other group.
    mirror, null = shares.copy(), shares * d
    mirror[-1] += np.copysign(1.0, shares[-1])
    u, v = -shares / abs(mirror[-1]), mirror * d
    return np.array([d, u, -(d * null + u * (v @ null)) / (null @ null), v, null]), d.size - 1
