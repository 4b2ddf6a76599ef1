"""The groups that the kernels can read, held in whichever form costs least."""

from typing import Literal

import numpy as np

from ..._solvers.group.subproblem import Subproblem
from ..._solvers.rows import aligned
from ..._typing import Floats, Ints
from ...design import LeastSquares
from ...design.storage import BLOCK, MAX_DENSE, blocks
from .bases import GroupBases, wants_whole_gram
from .penalty import GroupPenalty

#: Their latent columns, the Gram matrix of those, or the sparse data that they combine.
Form = Literal["rows", "gram", "sparse"]

# A design with no more values than this is its own working set.
_SMALL = 2**19
# What a stored value of a sparse column costs a sweep, in entries of a Gram matrix. That is far
# less than its time alone, since the matrix also has to be built, and serves few sweeps.
_SCATTERED = 0.3


class WorkingSet:
    """Some `groups`, in the order of their arrival, and their problem `posed` for the kernels."""

    # Set once it has groups.
    posed: Subproblem

    def __init__(self, problem: LeastSquares, penalty: GroupPenalty) -> None:
        self.design, self.penalty = problem.design, penalty
        self.y, self.xty = np.atleast_2d(problem.y, problem.xty)
        self.groups = np.empty(0, np.intp)
        self.form: Form | None = None
        self._uses_whole_gram = wants_whole_gram(self.design, penalty.bases.members.size)

    def can_hold_all(self, n_active: int, has_missed: bool) -> bool:
        """Tell whether it is cheap to hold every group, with about `n_active` active columns.

        If it `has_missed` a group that entered, it is likely to again, which wastes fits.
        """
        design = self.design
        height = design.n * design.features.storage.density + 16
        size = self.penalty.bases.starts[-1] * (
            height if self._prefers_sparse(n_active) else design.n
        )
        return bool(self._uses_whole_gram or size <= _SMALL * (8 if has_missed else 1))

    def grow(self, new: Ints, n_active: int, allows_gram: bool) -> None:
        """Append groups, in the form that suits about `n_active` active columns."""
        self.groups = np.append(self.groups, new)
        local = self.penalty.take(self.groups)
        bases, size, n = local.bases, int(local.bases.starts[-1]), self.design.n
        old, self.form = self.form, self._best_form(size, n_active, allows_gram)
        if self.form == "sparse":
            sparse = bases.sparse_columns(self.design)
            target = self._padded(sparse.width)
            self.posed = local.pose(np.empty((0, 0)), False, target, sparse)
            return
        if size * min(size, n) > MAX_DENSE:
            raise ValueError(
                f"The fit needs {size} columns at once, past the limit of {MAX_DENSE:,} values. "
                f"Set max_features, or a larger alpha."
            )
        known, new = (
            (self.posed.matrix, new) if self.form == old else (np.empty((0, 0)), self.groups)
        )
        extend = self._extend_gram if self.form == "gram" else self._extend_rows
        matrix, target = extend(known, bases, new)
        self.posed = local.pose(matrix, self.form == "gram", target)

    def residuals(self, groups: Ints, columns: Ints, coefs: Floats) -> Floats:
        """Return the residuals (m, tasks, n) of `coefs` (m, columns, tasks) on some `groups`.

        `columns` says where their latent columns stand here.
        """
        n, latent = self.design.n, coefs.mT.reshape(len(coefs) * len(self.y), -1)
        if self.form == "rows":
            fitted: Floats = np.zeros((len(latent), n))
            for part in blocks(columns.size, 8 * n):
                fitted += latent[:, part] @ self.posed.matrix[columns[part], :n]
        else:
            bases = self.penalty.bases.take(groups)
            fitted = self.design.multiply(bases.columns, bases.to_columns(latent))
        return self.y - fitted.reshape(len(coefs), *self.y.shape)

    def _best_form(self, size: int, n_active: int, allows_gram: bool) -> Form:
        if self._uses_whole_gram:
            return "gram"
        if self._prefers_sparse(n_active):
            return "sparse"
        is_long = size * self.design.n > 2 * BLOCK and size <= self.design.n
        return "gram" if is_long and allows_gram else "rows"

    def _prefers_sparse(self, n_active: int) -> bool:
        """Tell whether a sweep costs less on the stored values. Once it does, it always will."""
        storage, n = self.design.features.storage, self.design.n
        if self.form == "sparse" or not storage.is_sparse:
            return self.form == "sparse"
        # Other steps end elsewhere within the tolerance than on a dense X, and could lead a concave
        # penalty to another local minimum.
        if n * self.design.p <= (MAX_DENSE if self.penalty.concavity else _SMALL):
            return False
        per_column = n * storage.density + self.penalty.bases.sizes.mean()
        return bool(n_active * min(n_active, 2 * n) > _SCATTERED * (n_active * per_column + 10 * n))

    def _extend_gram(self, known: Floats, bases: GroupBases, new: Ints) -> tuple[Floats, Floats]:
        """Return the working set's Gram matrix, and its inner products with y."""
        target = bases.to_latent(self.xty[:, bases.columns].T).T
        if not known.size:
            return bases.gram(self.design), target
        rows = self.penalty.bases.take(new).gram(self.design, bases)
        return np.block([[known, rows[:, : len(known)].T], [rows]]), target

    def _extend_rows(self, matrix: Floats, bases: GroupBases, new: Ints) -> tuple[Floats, Floats]:
        """Return the working set's columns, as rows with room for more, and y padded like them."""
        design, ranks = self.design, self.penalty.bases.ranks
        size, row = bases.starts[-1], bases.starts[-1 - new.size]
        if size > len(matrix):
            known, matrix = matrix, aligned(int(min(4 * size, ranks.sum())), design.n)
            matrix[:row, : known.shape[1]] = known[:row]
        # Temporaries as large as the matrix would be returned to the system and paged in anew.
        cut = 8 if design.n * design.p > _SMALL else 32
        for part in blocks(new.size, cut * design.n * int(ranks[new].max())):
            added = self.penalty.bases.take(new[part])
            added.to_latent(design.columns(added.columns), matrix[row:])
            row += added.starts[-1]
        return matrix, self._padded(matrix.shape[1])

    def _padded(self, width: int) -> Floats:
        """Return y, followed by zeros."""
        out = np.zeros((len(self.y), width))
        out[:, : self.design.n] = self.y
        return out
