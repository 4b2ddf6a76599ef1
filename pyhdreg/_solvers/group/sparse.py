"""Latent columns of a sparse design, which are never formed.

Each is a combination of its group's sparse columns S, less their part in the span of the intercept
and the unpenalised columns. With L their loadings on a basis of that span, inner products are
SᵀS − LᵀL. So a task's state is y − Sb followed by −Lb, and the latter part counts negatively.

The kernels do nothing for None, and numba then drops their code: dense data never compiles it.
"""

from typing import NamedTuple

from ..._typing import Floats, Ints
from ..jit import inline_kernel, inner_kernel, unsigned
from ..rows import ZERO, dot
from .bases import FIRST, IS_FACTOR, OFFSET, RANK, SIZE


class SparseColumns(NamedTuple):
    """The columns of some groups, and how they combine."""

    #: S in compressed form, one column after another, and L with a row for each.
    values: Floats
    places: Ints
    starts: Ints
    loadings: Floats
    #: For each latent column, a row of a layout (see `bases`): that of its group.
    layout: Ints
    transforms: Floats
    #: The length of a task's state.
    width: int
    #: Room for a number per column of a group.
    work: Floats


@inline_kernel
def _gather(sparse: SparseColumns, row: int, state: Floats, at: int) -> None:
    """Put in `work` the inner products of a group's sparse columns with ``state[at:]``."""
    values, places, starts, loadings = sparse.values, sparse.places, sparse.starts, sparse.loadings
    first, free = sparse.layout[row, FIRST], at + sparse.width - loadings.shape[1]
    for j in range(first, first + sparse.layout[row, SIZE]):
        total = 0.0
        for i in range(unsigned(starts[j]), unsigned(starts[j + 1])):
            total += values[i] * state[unsigned(at + places[i])]
        for i in range(loadings.shape[1]):
            total -= loadings[j, i] * state[free + i]
        sparse.work[unsigned(j - first)] = total


@inline_kernel
def _scatter(sparse: SparseColumns, row: int, state: Floats, at: int) -> None:
    """Subtract from ``state[at:]`` a group's sparse columns, times the numbers in `work`."""
    values, places, starts, loadings = sparse.values, sparse.places, sparse.starts, sparse.loadings
    first, free = sparse.layout[row, FIRST], at + sparse.width - loadings.shape[1]
    for j in range(first, first + sparse.layout[row, SIZE]):
        scale = sparse.work[unsigned(j - first)]
        for i in range(unsigned(starts[j]), unsigned(starts[j + 1])):
            state[unsigned(at + places[i])] -= scale * values[i]
        for i in range(loadings.shape[1]):
            state[free + i] -= scale * loadings[j, i]


@inner_kernel
def _mix_factor(sparse: SparseColumns, row: int, backward: bool) -> None:
    """Multiply `work` by a factor's matrix or its transpose, as if that were square."""
    size, at = sparse.layout[row, SIZE], sparse.layout[row, OFFSET]
    work, table = sparse.work, sparse.transforms
    inner, outer = (at + size, at + 3 * size) if backward else (at + 3 * size, at + size)
    one, two = dot(table, inner, work, ZERO, size), dot(table, inner + size, work, ZERO, size)
    for b in range(size):
        work[b] = table[at + b] * work[b] + one * table[outer + b] + two * table[outer + size + b]


@inline_kernel
def correlate_sparse(
    sparse: SparseColumns | None,
    row: int,
    point: Floats,
    n_tasks: int,
    out: Floats,
    first: int,
) -> None:
    """Do as `correlate` for the group that starts at `row` here, and at `first` in `out`."""
    if sparse is not None:
        size, offset = sparse.layout[row, SIZE], sparse.layout[row, OFFSET]
        is_factor = sparse.layout[row, IS_FACTOR] != 0
        for task in range(n_tasks):
            _gather(sparse, row, point, task * sparse.width)
            if is_factor:
                _mix_factor(sparse, row, not is_factor)
            for a in range(sparse.layout[row, RANK]):
                value = sparse.work[a]
                if not is_factor:
                    value = dot(sparse.transforms, offset + a * size, sparse.work, ZERO, size)
                out[unsigned((first + a) * n_tasks + task)] = value


@inline_kernel
def move_sparse(
    sparse: SparseColumns | None,
    row: int,
    point: Floats,
    n_tasks: int,
    step: Floats,
    first: int,
    last: int,
) -> None:
    """Do as `move_state` for the whole groups ``first:last``, which start at `row` here."""
    if sparse is not None:
        while first < last:
            size, rank = sparse.layout[row, SIZE], sparse.layout[row, RANK]
            is_factor = sparse.layout[row, IS_FACTOR] != 0
            for task in range(n_tasks):
                for b in range(size):
                    at, total = sparse.layout[row, OFFSET] + b, 0.0
                    for a in range(0 if is_factor else rank):
                        change = step[unsigned((first + a) * n_tasks + task)]
                        total += change * sparse.transforms[unsigned(at + a * size)]
                    if is_factor and b < rank:
                        total = step[unsigned((first + b) * n_tasks + task)]
                    sparse.work[b] = total
                if is_factor:
                    _mix_factor(sparse, row, is_factor)
                _scatter(sparse, row, point, task * sparse.width)
            row, first = row + rank, first + rank


@inner_kernel
def free_square(sparse: SparseColumns | None, point: Floats, n_tasks: int) -> float:
    """Return the squared norm of the part of the state that counts negatively."""
    total = 0.0
    if sparse is not None:
        n_free = sparse.loadings.shape[1]
        for task in range(n_tasks):
            at = (task + 1) * sparse.width - n_free
            total += dot(point, at, point, at, n_free)
    return total
