"""Forward selection and backward elimination of groups, by the sweep operator.

The operator is that of Goodnight, "A tutorial on the SWEEP operator" (1979).

The matrix is the Gram matrix of some columns of unit norm, bordered by the response. Once a set
of columns is swept, its block holds minus the inverse of their Gram matrix, the border holds their
coefficients, the other columns are partialled, and the corner is the residual sum of squares.
Only the lower triangle is kept up to date. Group g has the columns from ``starts[g]`` on.

A sweep is a rank-one update. They are applied to the matrix a batch at a time, which reads it that
much less often; only the entries by which groups are compared follow every sweep.
"""

from typing import NamedTuple

import numpy as np

from ..._typing import Bools, Floats, Ints
from ..jit import inner_kernel, kernel, signed, unsigned
from ..rows import ZERO, subtract_rows

#: A fit that leaves this share of the response's squared norm is exact.
EXACT = 1e-13

# Sweeps lose more digits than a Cholesky factor, so they give up on a column sooner.
_LEAST_PIVOT = 1e-9
# A shortlist has this many groups, however large they are.
_LEAST_LISTED = 8
_BATCH = 32


class _Swept(NamedTuple):
    """The matrix is ``stale - lines.T @ scaled``, over the rows of these two that are pending."""

    stale: Floats
    lines: Floats
    scaled: Floats
    #: Up to date: ``bands[d, j]`` is the entry d below the diagonal; the last row is the border.
    bands: Floats
    #: Room for a column of `scaled`.
    mix: Floats


@kernel
def shortlist(
    squares: Floats, members: Ints, starts: Ints, complexity: float, kept: Ints, n_columns: int
) -> tuple[Ints, Ints, Ints]:
    """List the `kept` groups, then about `n_columns` columns' worth of the best others.

    A group scores the sum of its columns' `squares` over (size + `complexity` + 1). Return the
    groups, their columns, and where each group starts among those.
    """
    scores, sizes = np.empty(starts.size - 1), np.empty(starts.size - 1, np.intp)
    for g in range(scores.size):
        total, sizes[g] = 0.0, starts[g + 1] - starts[g]
        for entry in range(unsigned(starts[g]), unsigned(starts[g + 1])):
            total += squares[unsigned(members[entry])]
        scores[g] = total / (sizes[g] + complexity + 1)
    groups, listed = np.empty(kept.size + n_columns + _LEAST_LISTED, np.intp), signed(0)
    for g in kept:
        scores[g], groups[listed], listed = 0.0, g, listed + 1

    # In the order of the columns, so that of two copies the first enters.
    low, high, count, width = _bracket(scores, sizes, n_columns)
    for g in range(scores.size):
        is_tied = low < scores[g] <= high and _has_room(count + 1, width + sizes[g], n_columns)
        if is_tied:
            count, width = count + 1, width + sizes[g]
        if is_tied or scores[g] > high:
            groups[listed], listed = g, listed + 1

    offsets = np.zeros(listed + 1, np.intp)
    for i in range(listed):
        offsets[i + 1] = offsets[i] + sizes[groups[i]]
    columns = np.empty(offsets[listed], np.intp)
    for i in range(listed):
        for j in range(sizes[groups[i]]):
            columns[offsets[i] + j] = members[starts[groups[i]] + j]
    return groups[:listed], columns, offsets


@inner_kernel
def _has_room(count: int, width: int, n_columns: int) -> bool:
    return width <= n_columns or count <= _LEAST_LISTED


@inner_kernel
def _bracket(scores: Floats, sizes: Ints, n_columns: int) -> tuple[float, float, int, int]:
    """Bisect for the least score that has room; count the groups and the columns above that."""
    low, high, count, width = 0.0, 0.0, signed(0), signed(0)
    for g in range(scores.size):
        high = max(high, scores[g])
    for _ in range(60):
        middle, groups, columns = (low + high) / 2, signed(0), signed(0)
        for g in range(scores.size):
            groups += scores[g] > middle
            columns += (scores[g] > middle) * sizes[g]
        if not _has_room(groups, columns, n_columns):
            low = middle
            continue
        high, count, width = middle, groups, columns
        if not _has_room(count + 1, width + 1, n_columns):
            break
    return low, high, count, width


@kernel
def exchange(
    gram: Floats,
    xty: Floats,
    tss: float,
    starts: Ints,
    n_kept: int,
    budget: int,
    size: int,
    complexity: float,
) -> tuple[Ints, Ints, Floats, Ints, Floats]:
    """Grow a model from its first `n_kept` groups to a rank of `budget`, then take it apart.

    Groups are compared by their sum of squares over (rank + `complexity`). Return them, the last to
    be removed first, with the rank and the RSS of each prefix. For the largest prefix of rank
    `size` or less, also return the swept columns, and their inverse Gram matrix with their
    coefficients as one more row.
    """
    last, n_groups, widest = xty.size, starts.size - 1, signed(1)
    for g in range(n_groups):
        widest = max(widest, starts[g + 1] - starts[g])
    stride, pending = (last | 7) + 1, signed(0)
    stale, bands = np.zeros((last, stride)), np.zeros((widest + 1, stride))
    lines, scaled = np.zeros((_BATCH, stride)), np.zeros((_BATCH, stride))
    matrix, work = (
        _Swept(stale, lines, scaled, bands, np.empty(_BATCH)),
        np.zeros((widest, widest + 1)),
    )
    for i in range(last):
        for j in range(i + 1):
            stale[i, j] = gram[i, j]
        for d in range(min(widest, i + 1)):
            bands[d, i - d] = gram[i, i - d]
        bands[widest, i] = xty[i]
    bands[widest, last] = tss
    swept, wanted = np.zeros(last + 1, np.bool_), np.ones(last + 1, np.bool_)
    inside, rank, count = np.zeros(n_groups, np.bool_), signed(0), signed(0)

    for step in range(n_groups):
        best, highest = step, EXACT * tss / (1.0 + complexity)
        if step >= n_kept:
            best = -1
            for g in range(n_groups):
                if not inside[g]:
                    gain, width = _explained(bands, starts[g], starts[g + 1], swept, 1.0, work)
                    if rank + width <= budget and gain > highest * (width + complexity):
                        best, highest = g, (1.0 + 1e-10) * gain / (width + complexity)
        if best < 0:
            break
        inside[best], count = True, count + 1
        for j in range(starts[best], starts[best + 1]):
            if bands[0, j] > _LEAST_PIVOT:
                pending = _sweep(matrix, pending, j, 1.0, wanted)
                swept[j], rank = True, rank + 1

    order, ranks, rss = np.empty(count, np.intp), np.empty(count, np.intp), np.empty(count)
    fitted, model = np.empty(rank, np.intp), np.empty((rank + 1, rank))
    kept = signed(0)
    for j in range(last):
        wanted[j] = swept[j]
    for place in range(count - 1, -1, -1):
        if rank <= size and not kept:
            pending = _catch_up(matrix, pending, wanted)
            kept = _copy_model(matrix, swept, fitted, model)
        worst, lowest = -1, np.inf
        for g in range(n_groups):
            if inside[g]:
                loss, width = _explained(bands, starts[g], starts[g + 1], swept, -1.0, work)
                if worst < 0 or loss / (width + complexity) <= lowest:
                    worst, lowest = g, loss / (width + complexity)
        order[place], ranks[place], rss[place] = worst, rank, max(bands[-1, last], EXACT * tss)
        inside[worst] = False
        for j in range(starts[worst], starts[worst + 1]):
            if swept[j]:
                pending = _sweep(matrix, pending, j, -1.0, wanted)
                swept[j], wanted[j], rank = False, False, rank - 1
    return order, ranks, rss, fitted[:kept], model[: kept + 1, :kept]


@inner_kernel
def _sweep(matrix: _Swept, pending: int, pivot: int, sign: float, wanted: Bools) -> int:
    """Sweep a column in (`sign` 1) or out (−1); return how many updates are then pending."""
    stale, lines, scaled, bands, mix = matrix
    last, border = len(stale), len(bands) - 1
    line, ratios, inverse = lines[pending], scaled[pending], 1.0 / bands[0, pivot]
    for j in range(last):
        line[j] = stale[unsigned(max(j, pivot)), unsigned(min(j, pivot))]
    for t in range(pending):
        mix[t] = scaled[t, pivot]
    subtract_rows(line, mix, ZERO, lines, ZERO, pending, ZERO, last, 1.0)
    line[last] = product = bands[border, pivot]
    for j in range(unsigned(last + 1)):
        ratios[j] = line[j] * inverse
        bands[border, j] -= product * ratios[j]
    for d in range(border):
        for j in range(unsigned(last - d)):
            bands[d, j] -= line[j + unsigned(d)] * ratios[j]

    # The pivot's own row is written whole, so no pending update may touch it.
    for j in range(last):
        stale[unsigned(max(j, pivot)), unsigned(min(j, pivot))] = sign * ratios[j]
    stale[pivot, pivot], bands[border, pivot] = -inverse, sign * ratios[last]
    for d in range(border):
        if pivot + d < last:
            bands[d, pivot] = stale[pivot + d, pivot]
        if pivot >= d:
            bands[d, pivot - d] = stale[pivot, pivot - d]
    for t in range(pending + 1):
        lines[t, pivot] = scaled[t, pivot] = 0.0
    return pending + 1 if pending + 1 < _BATCH else _catch_up(matrix, pending + 1, wanted)


@inner_kernel
def _catch_up(matrix: _Swept, pending: int, wanted: Bools) -> int:
    """Apply the pending updates to the `wanted` rows; return how many are left, which is 0."""
    stale, lines, scaled, _, mix = matrix
    for i in range(len(stale)):
        if wanted[i]:
            for t in range(pending):
                mix[t] = scaled[t, i]
            # Past the diagonal, to end on a whole vector.
            subtract_rows(stale[i], mix, ZERO, lines, ZERO, pending, ZERO, (i | 7) + 1, 1.0)
    return ZERO


@inner_kernel
def _explained(
    bands: Floats, start: int, stop: int, swept: Bools, sign: float, work: Floats
) -> tuple[float, int]:
    """Return the sum of squares and the rank that a group would add (`sign` 1) or does add (−1)."""
    size, total, rank = stop - start, 0.0, 0
    for i in range(size):
        for j in range(i, size):
            work[i, j] = sign * bands[j - i, start + i]
        work[i, size] = bands[-1, start + i]
    for i in range(size):
        if work[i, i] > _LEAST_PIVOT and (sign > 0 or swept[start + i]):
            total, rank = total + work[i, size] ** 2 / work[i, i], rank + 1
            for k in range(i + 1, size):
                factor = work[i, k] / work[i, i]
                for j in range(k, size + 1):
                    work[k, j] -= factor * work[i, j]
    return total, rank


@inner_kernel
def _copy_model(matrix: _Swept, swept: Bools, columns: Ints, model: Floats) -> int:
    """List the swept columns, copy their inverse Gram matrix and coefficients, and count them."""
    count = 0
    for j in range(swept.size):
        if swept[j]:
            columns[count], count = j, count + 1
    for i in range(count):
        for j in range(i + 1):
            model[i, j] = model[j, i] = -matrix.stale[columns[i], columns[j]]
        model[count, i] = matrix.bands[-1, columns[i]]
    return count
