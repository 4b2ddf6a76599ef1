"""Which follower and which kind of working set suit a problem. Only the time depends on it."""

import numpy as np

from ...._typing import Floats
from ....design import Design, LeastSquares
from ....design.sparse import Sparse
from ....design.storage import BLOCK
from ...screening import Screening
from .followers import BlockPivoting, Follower, Lars
from .working_set import Nonzeros, Products, ProductsOnDemand, Values, WorkingSet

# On a design with no more values than this, a knot costs next to nothing.
_TINY = 2**15
# So many columns enter one by one within a fraction of a second.
_QUICK_KNOTS = 512
# Up to so many rows, pivoting on a wide design costs less than its working sets' Gram matrices.
_MAX_HEIGHT = 4000
# With no more stored values than this, a sparse design can be read whole at every α.
_FEW_NONZEROS = 2**20


def choose_follower(
    problem: LeastSquares,
    screening: Screening,
    ridge: Floats,
    max_size: int,
    grid: Floats | None,
    is_short: bool,
) -> Follower:
    """Return the follower with which a path begins; `is_short` if it should use few columns."""
    design = problem.design
    if grid is None:
        return Lars(ProductsOnDemand(problem, screening, is_short), ridge, max_size, 0.0)
    follower: Follower
    if _has_few_knots(design, grid, ridge):
        working = ProductsOnDemand(problem, screening, is_short)
        follower = Lars(working, ridge, max_size, float(grid[-1]))
        follower.pause = _QUICK_KNOTS
    else:
        form = _form(design, int(np.count_nonzero(screening.scores > grid[-1])), is_short)
        follower = BlockPivoting(form(problem, screening, is_short), ridge, max_size, grid)
    if not is_short and _is_squarish(design):
        follower.working.choose(np.arange(design.p), 0)
    return follower


def _is_squarish(design: Design) -> bool:
    """Tell whether a long path would use so many of the columns that all may be held."""
    return design.p <= min(1.5 * design.n, 2000)


def _has_few_knots(design: Design, grid: Floats, ridge: Floats) -> bool:
    """Tell whether visiting every knot costs less than solving at each α of the grid."""
    n, p = design.n, design.p
    if n * p <= _TINY:
        return p <= 128 or not ridge.any()
    return _is_squarish(design) and grid.size > max(p // 2, 100)


def _form(design: Design, n_candidates: int, is_short: bool) -> type[WorkingSet]:
    """Choose how to hold the columns for block pivoting, if so many may enter."""
    storage, n, p = design.features.storage, design.n, design.p
    if not storage.is_sparse:
        is_wide = n <= min(p, _MAX_HEIGHT) and not (_is_squarish(design) and design.has_whole_gram)
        uses_few = is_short and p > 128 and n * p <= 4 * BLOCK and not design.has_whole_gram
        return Values if is_wide or uses_few else Products
    is_light = max(storage.nbytes // 8, 32 * n) <= _FEW_NONZEROS and design.n_free <= 8
    is_plain = is_light and isinstance(storage, Sparse) and not design.prefers_gram
    return Nonzeros if is_plain and n_candidates > 256 else Products
