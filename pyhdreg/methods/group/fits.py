"""Fits under a penalty on the norms of groups, and their Jacobians."""

import copy
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..._solvers.group.jacobian import independent_traces, inverse_root, trace
from ..._solvers.group.newton import fill_hessian
from ..._solvers.group.subproblem import Subproblem
from ..._solvers.supports import DEPENDENT
from ..._typing import Bools, Floats, Ints
from ...candidates import Search, Spaces
from ...candidates.supports import SupportFits, Terms
from ...design.dense import submatrix
from ...design.storage import MAX_DENSE, slices
from ...design.threads import interruptible
from ...grouping import Groups
from .penalty import GroupPenalty

#: Up to this many active columns, the Jacobian's trace is computed for every fit.
EVERY_LEVEL = 160
#: Past this many, the Jacobian is not computed at all: its cost grows with their cube.
MAX_JACOBIAN = 2000

# For `rough_df` it is computed whenever the ratio of used to unused dimensions has grown by this
# factor. Large ones are left out if `independent_df` was within this share of the small ones.
_STEP, _CLOSE = 1.8, 0.02

#: Keeps a Hessian definite when the active columns depend on each other.
RIDGE = 1e-9


@dataclass(kw_only=True, eq=False)
class GroupFits(SupportFits):
    """Penalised fits whose degrees of freedom and leverages come from their Jacobian in y."""

    #: The groups that are ever selected, their penalty, and the coefficients (m, tasks, latent).
    groups: Ints
    penalty: GroupPenalty
    latent: Floats
    #: The groups that `groups` indexes, where a method reports their labels.
    partition: Groups | None = None
    #: The traces computed so far, by fit; the prefixes of one path share them.
    traces: dict[int, float] = field(default_factory=dict)
    #: Gives the Gram matrix of the latent columns, from what the solver has at hand.
    read_gram: Callable[[], Floats] | None = field(default=None, init=False)
    _last_root: tuple[int, tuple[Floats, bool]] | None = field(default=None, init=False)

    @cached_property
    def df(self) -> Floats:
        if self._is_projection:
            return super().df
        index, sizes = np.arange(len(self)), self._sizes
        stride = 8 * 2 ** np.searchsorted([2 * EVERY_LEVEL, 4 * EVERY_LEVEL], sizes)
        is_exact = (sizes <= EVERY_LEVEL) | (index % stride == 0) | (index == index[-1])
        return self._df_through(np.flatnonzero(is_exact & (sizes <= MAX_JACOBIAN)))

    @cached_property
    def rough_df(self) -> Floats:
        if self._is_projection:
            return self.df
        guide, sizes = self.independent_df + 1, self._sizes
        steps = np.log(np.maximum.accumulate(guide / self._room)) // np.log(_STEP)
        is_step = np.append(True, steps[1:] > steps[:-1])
        exact = np.flatnonzero(is_step & (sizes <= EVERY_LEVEL))
        errors = [abs((self._trace(at) + 1) / guide[at] - 1) for at in exact.tolist() if sizes[at]]
        if max(errors, default=np.inf) > _CLOSE:
            # Far more columns than rows mean a fit near saturation, where the guide is good.
            largest = min(max(2 * self.problem.design.n, EVERY_LEVEL), MAX_JACOBIAN)
            is_step[-1] = True
            exact = np.flatnonzero(is_step & (sizes <= largest))
        return self._df_through(exact)

    @cached_property
    def independent_df(self) -> Floats:
        """The Jacobian's trace, as if the groups were independent."""
        if self._is_lasso:
            return self._sizes.astype(float)
        design, out = self.problem.design, np.empty(len(self))
        posed = self.penalty.pose(np.empty((0, 0)), True, np.empty((self.latent.shape[1], 0)))
        work = np.empty((3, self.groups.size))
        independent_traces(posed, self.mus, self.norms, design.n - design.n_free, work, out)
        return out

    def _df_at(self, index: int) -> float:
        if self._is_projection or self._sizes[index] > MAX_JACOBIAN:
            return float(self.rough_df[index])
        return self._trace(index) + self._free_df

    def spaces_within(self, max_dim: int | None) -> Spaces:
        if self.group_counts is None or self.is_least_squares or self.latent.shape[1] > 1:
            return self.spaces
        # Groups bring many columns each, so much of the path lies past the largest space. Two more
        # dimensions show that a fit is too large.
        _ = self._terms  # for the copy to share
        cut, largest = copy.copy(self), self.n // 2 if max_dim is None else max(max_dim, 0)
        cut._max_rank = min(largest + 2, self._max_rank)
        return cut.spaces

    @property
    def search(self) -> Search:
        return Search.DISCRETE if self.penalty.concavity else super().search

    def leverages(self, which: Ints) -> Floats:
        if self._is_projection:
            return super().leverages(which)
        design, bases = self.problem.design, self.penalty.bases
        out = np.zeros((which.size, *self.problem.y.shape))
        for row, index in zip(out, which, strict=True):
            if self._sizes[index] > MAX_JACOBIAN:
                row += self.df[index] / self.n - design.n_free / design.n
            elif self._sizes[index]:
                active = bases.take(np.flatnonzero(self._is_active[index]))
                diagonal = self._diagonal(index)
                for part, block in design.column_blocks(active.columns):
                    row[..., part] += diagonal(active.to_latent(block))
        return out + design.free_leverage

    def row_shares(self, index: int) -> Floats:
        """Return each row's largest leverage within one of a candidate's groups.

        Its distance from the most it could be is stretched by as much as any row's is shortened in
        a group so wide.
        """
        design = self.problem.design
        if not self._sizes[index]:
            return np.zeros(design.n)
        active = self.penalty.bases.take(np.flatnonzero(self._is_active[index]))
        left, shares = np.maximum(1 - active.ranks[:, None] / design.n, 1e-3), []
        for part, block in design.column_blocks(active.columns):
            leverages = np.add.reduceat(active.to_latent(block) ** 2, active.starts[:-1])
            room = 1 - design.free_leverage[part]
            shares.append((room - (room - leverages) / left).max(axis=0, initial=0.0))
        return np.concatenate(shares)

    def refine(self, index: int) -> None:
        """Take a convex fit one Newton step further, which squares its error.

        Its coefficients then show no trace of the route by which the solver came to it.
        """
        penalty, is_active = self.penalty, self._is_active[index]
        if self.is_least_squares or penalty.concavity or not 0 < self._sizes[index] <= MAX_JACOBIAN:
            return
        bases, ranks = penalty.bases, penalty.bases.ranks[is_active]
        at, firsts = np.flatnonzero(is_active.repeat(bases.ranks)), ranks.cumsum() - ranks
        gram, xty = submatrix(self._latent_gram, at), np.atleast_2d(self._xty)[:, at]
        thresholds, ridges = self.mus[index] * penalty.weights[is_active], penalty.ridges[is_active]

        def slope(coefs: Floats) -> Floats:
            norms = np.sqrt(np.add.reduceat((coefs**2).sum(axis=0), firsts)).clip(1e-150)
            return xty - coefs @ gram - coefs * (thresholds / norms + ridges).repeat(ranks)

        start = self.latent[index][:, at]
        before = slope(start)
        coefs = start + self._newton_step(index, gram, before)
        # Where a group is about to leave, or the columns depend on each other, the step may fail.
        if np.linalg.norm(slope(coefs)) < 0.1 * np.linalg.norm(before):
            latent = np.zeros(self.latent.shape[1:])
            latent[:, at], self.coefs = coefs, self.coefs.copy()
            self.coefs[index] = bases.collect(bases.to_columns(latent))[1]

    def describe(self) -> dict[str, NDArray[Any]]:
        if not (self.penalty.bases.sizes > 1).any():
            return super().describe()
        return {**self.levels, "n_groups": self._is_active.sum(axis=1), **super().describe()}

    def selected_groups(self, index: int) -> Ints:
        """Return the sorted positions of a candidate's groups."""
        return np.sort(self.groups[self._is_active[index]])

    @property
    def _gram_too_large(self) -> bool:
        # Groups can bring far more columns than rows, and residuals then cost less.
        is_wide = self.group_counts is not None and self.columns.size > self.problem.design.n
        return is_wide or super()._gram_too_large

    @property
    def _is_projection(self) -> bool:
        return self.is_least_squares or self._is_lasso

    @property
    def _is_lasso(self) -> bool:
        penalty = self.penalty
        is_scalar = self.latent.shape[1] == 1 and (penalty.bases.sizes == 1).all()
        return bool(is_scalar and not (penalty.concavity or penalty.ridges.any()))

    @cached_property
    def mus(self) -> Floats:
        """The penalties on the scale of `GroupPenalty`."""
        return self.levels["alpha"] * np.sqrt(self.problem.design.n)

    @cached_property
    def norms(self) -> Floats:
        """The norms of the groups' coefficients, (m, groups)."""
        return self.penalty.norms(self.latent)

    @cached_property
    def _is_active(self) -> Bools:
        return self.norms > 0

    @property
    def _room(self) -> Floats:
        """Roughly the share of the design's dimensions that each fit leaves unused."""
        rank = max(self.problem.design.max_rank, 1) * self.latent.shape[1]
        return np.maximum(1 - self.independent_df / rank, 0.02)

    @property
    def _free_df(self) -> int:
        return self.problem.design.n_free * self.latent.shape[1]

    @cached_property
    def _terms(self) -> Terms:
        """The latent columns, which span the same spaces as the design's."""
        if self.is_least_squares:
            return super()._terms
        bases, gram, xty = self.penalty.bases, self._latent_gram, self.problem.xty
        xty = bases.to_latent(np.atleast_2d(xty)[:, bases.columns].T).T
        # The unpenalised columns may leave nothing of a latent one.
        supports = self._is_active.repeat(bases.ranks, axis=1) & (gram.diagonal() > DEPENDENT)
        if self.problem.y.ndim == 1:
            return Terms(gram, xty[0], self.latent[:, 0], supports)
        return Terms(gram, xty, self.latent, supports)

    @cached_property
    def _sizes(self) -> Ints:
        return self._is_active @ self.penalty.bases.ranks

    @cached_property
    def _latent_gram(self) -> Floats:
        bases = self.penalty.bases
        if bases.columns.size**2 > MAX_DENSE:
            raise ValueError(
                f"Choosing alpha needs the Gram matrix of {bases.columns.size} columns, past the "
                f"limit of {MAX_DENSE:,} values. Set max_features, or a larger alpha."
            )
        return bases.gram(self.problem.design) if self.read_gram is None else self.read_gram()

    @cached_property
    def _posed(self) -> tuple[Subproblem, Floats]:
        """The problem on `groups`, and the candidates as its points. Hessians need no state."""
        gram, latent = self._latent_gram, self.latent[:, 0]
        points = np.concatenate([np.zeros(latent.shape), latent], axis=1)
        return self.penalty.pose(gram, True, np.zeros((1, len(gram)))), np.ascontiguousarray(points)

    def _df_through(self, exact: Ints) -> Floats:
        """Compute the trace for some fits, and follow `independent_df` between them.

        Its relative error changes slowly, and vanishes with the room that is left.
        """
        df = np.array([self._trace(index) for index in exact.tolist()])
        if exact.size < len(self):
            guide = self.independent_df
            unit = (guide + 1) * self._room
            errors = np.append(0, (df - guide[exact]) / unit[exact])
            df = guide + unit * np.interp(np.arange(len(self)), np.append(-1, exact), errors)
        return df + self._free_df

    def _inverse_root(self, index: int) -> tuple[Floats, bool]:
        """Return a root of the inverse Hessian, and whether it has the penalty's concavity."""
        if self._last_root is None or self._last_root[0] != index:
            self._last_root = index, self._compute_root(index)
        return self._last_root[1]

    def _compute_root(self, index: int) -> tuple[Floats, bool]:
        (posed, points), size = self._posed, self._sizes[index]
        hessian, entries = np.zeros((size, size)), np.empty(size, np.intp)
        fill = partial(
            fill_hessian, posed, posed.matrix, posed.rows, self.mus[index], points[index]
        )
        fill(True, hessian, entries)
        try:
            return interruptible(inverse_root, hessian), True
        except np.linalg.LinAlgError:  # a saddle point, or columns that depend on each other
            fill(False, hessian, entries)
            return interruptible(inverse_root, hessian + RIDGE * np.eye(size)), False

    def _newton_step(self, index: int, gram: Floats, slope: Floats) -> Floats:
        """Divide `slope` (tasks, active columns) by the Hessian; `gram` is those columns'."""
        if self._is_lasso:  # which needs no kernel
            return interruptible(np.linalg.solve, gram + RIDGE * np.eye(len(gram)), slope.T).T
        root = self._inverse_root(index)[0]
        return slope @ root @ root.T

    def _trace(self, index: int) -> float:
        if index not in self.traces:
            self.traces[index] = self._compute_trace(index) if self._sizes[index] else 0.0
        return self.traces[index]

    def _compute_trace(self, index: int) -> float:
        (posed, points), (root, concave) = self._posed, self._inverse_root(index)
        return interruptible(
            trace, posed, self.mus[index], points[index], concave, root, np.empty(len(root))
        )

    def _diagonal(self, index: int) -> Callable[[Floats], Floats]:
        """Return the map from the active latent columns (k, rows) to those rows' leverages."""
        root = self._inverse_root(index)[0]

        def diagonal(rows: Floats) -> Floats:
            # The root is triangular.
            parts = (root[: at.stop, at].T @ rows[: at.stop] for at in slices(len(root), 64))
            return sum((np.einsum("ij,ij->j", part, part) for part in parts), np.zeros(1))

        return diagonal
