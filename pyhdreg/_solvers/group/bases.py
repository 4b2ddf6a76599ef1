"""Changes of basis within groups.

Each row of a `layout` describes a group: where its columns start in `members`, their number, its
rank, where its matrix (rank × columns) starts in `transforms`, and whether it is a factor's. Such a
matrix is diag(d) + UᵀV, cut to its rank, and is stored as d and the two rows each of U and V. The
kernels here skip those.
"""

from ..._typing import Floats, Ints
from ..jit import lean_kernel, unsigned
from ..rows import ZERO, dot, subtract_rows

FIRST, SIZE, RANK, OFFSET, IS_FACTOR = range(5)


@lean_kernel
def transform(
    layout: Ints, transforms: Floats, rows: Floats, backward: bool, work: Floats, out: Floats
) -> None:
    """Multiply each group's `rows` by its matrix, or its transpose; the result goes to `out`."""
    source, target = ZERO, 0
    for group in range(len(layout)):
        size, rank, offset = layout[group, SIZE], layout[group, RANK], layout[group, OFFSET]
        n_in, n_out = (rank, size) if backward else (size, rank)
        for a in range(0 if layout[group, IS_FACTOR] else n_out):
            count = ZERO
            for i in range(out.shape[1]):
                out[target + a, i] = 0.0
            for b in range(n_in):
                value = transforms[offset + (b * size + a if backward else a * size + b)]
                work[b] = -value
                count = b + 1 if value != 0.0 else count  # most matrices are triangular
            subtract_rows(
                out[target + a], work, ZERO, rows, source, source + count, ZERO, rows.shape[1]
            )
        source, target = source + n_in, target + n_out


@lean_kernel
def add_squared_norms(
    layout: Ints, members: Ints, transforms: Floats, products: Floats, work: Floats, out: Floats
) -> None:
    """Add to `out` (m, groups) the squared norms of m residuals' projections on each group.

    `products` (m, tasks, p) holds the residuals' inner products with all the columns.
    """
    for fit in range(products.shape[0]):
        for task in range(products.shape[1]):
            row = products[fit, task]
            for group in range(len(layout)):
                first, size, total = layout[group, FIRST], layout[group, SIZE], 0.0
                for b in range(size):
                    work[b] = row[unsigned(members[unsigned(first + b)])]
                for a in range(0 if layout[group, IS_FACTOR] else layout[group, RANK]):
                    total += (
                        dot(transforms, layout[group, OFFSET] + a * size, work, ZERO, size) ** 2
                    )
                out[fit, group] += total
