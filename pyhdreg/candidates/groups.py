"""Fits under a penalty on the norms of groups, and their Jacobians."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._solvers.groups.jacobian import inverse_root, trace
from .._solvers.groups.subproblem import Subproblem, fill_hessian
from .._solvers.jit import Floats, Ints
from ..design.bases import GroupBases
from ..design.dense import submatrix
from ..grouping import Groups
from .supports import SupportFits

#: Up to this many active columns, the Jacobian's trace is computed at every level.
EVERY_LEVEL = 160
#: Past this many, the Jacobian is not computed at all: its cost grows with their cube.
MAX_JACOBIAN = 2000

#: Keeps a Hessian definite when the active columns depend on each other.
RIDGE = 1e-9


@dataclass(eq=False)
class GroupPenalty:
    """The penalty Σ ρ(‖b_g‖; μ·weight_g) + ½ Σ ridge_g·‖b_g‖² on the latent coefficients b.

    The slope of ρ(t; ℓ) is ℓ up to t = knee·ℓ, and then falls to zero at the rate `concavity`.
    The loss is ½·RSS, so μ is √n·alpha. A group of infinite weight never enters.
    """

    bases: GroupBases
    weights: Floats
    ridges: Floats
    knee: float = 0.0
    concavity: float = 0.0

    def take(self, groups: Ints) -> "GroupPenalty":
        """Return the penalty on some of the groups."""
        bases = self.bases.take(groups)
        return replace(self, bases=bases, weights=self.weights[groups], ridges=self.ridges[groups])

    def pose(self, matrix: Floats, is_gram: bool, target: Floats) -> Subproblem:
        """Return what the kernels take, given the empty fit's state `target` (tasks, width)."""
        (n_tasks, width), rows = target.shape, np.arange(self.bases.starts[-1])
        shape = self.bases.starts, self.weights, self.ridges, self.knee, self.concavity
        return Subproblem(
            matrix, is_gram, rows, width, n_tasks, np.ascontiguousarray(target), *shape
        )

    def norms(self, latent: Floats) -> Floats:
        """Return the groups' norms (m, groups), given coefficients (m, tasks, latent columns)."""
        squares = np.einsum("mtk,mtk->mk", latent, latent)
        return np.sqrt(np.add.reduceat(squares, self.bases.starts[:-1], axis=1))

    def rough_df(self, mus: Floats, latent: Floats, n: int) -> Floats:
        """Estimate the degrees of freedom in n dimensions as if the groups were independent.

        A direction in which the penalty has curvature c counts κ/(κ + c), where κ = 1 − df/n is
        the share of a new direction that the fit leaves.
        """
        norms, levels = self.norms(latent), mus[:, None] * self.weights
        is_active, n_tasks = norms > 0, latent.shape[1]
        slopes = np.clip(levels - self.concavity * (norms - self.knee * levels), 0.0, levels)
        across = self.ridges + slopes / np.where(is_active, norms, 1.0)
        left, step = np.full((len(mus), 1), 0.5), 0.25
        for _ in range(16):
            shares = 1 / (left + self.ridges) + (self.bases.ranks * n_tasks - 1) / (left + across)
            df = (left * shares * is_active).sum(axis=1, keepdims=True)
            left, step = left + step * np.sign(1 - df / (n * n_tasks) - left), step / 2
        return df[:, 0]


@dataclass(kw_only=True, eq=False)
class GroupFits(SupportFits):
    """Penalised fits whose degrees of freedom and leverages come from their Jacobian in y."""

    #: The groups that are ever selected, their penalty, and the coefficients (m, tasks, latent).
    groups: Ints
    penalty: GroupPenalty
    latent: Floats
    #: The groups that `groups` indexes, where a method reports their labels.
    partition: Groups | None = None
    #: The traces computed so far, by level; the beginnings of one path share them.
    traces: dict[int, float] = field(default_factory=dict)

    @cached_property
    def df(self) -> Floats:
        if self._is_projection:
            return super().df
        design = self.problem.design
        index, sizes = np.arange(len(self)), self._sizes
        stride = 8 * 2 ** np.searchsorted([2 * EVERY_LEVEL, 4 * EVERY_LEVEL], sizes)
        is_exact = (sizes <= EVERY_LEVEL) | (index % stride == 0) | (index == index[-1])
        exact = np.flatnonzero(is_exact & (sizes <= MAX_JACOBIAN))
        df = np.array([self._trace(level) for level in exact.tolist()])
        if exact.size < len(self):
            # Between exact values, follow the rough estimate: its error changes slowly.
            rough = self.penalty.rough_df(self.mus, self.latent, design.n - design.n_free)
            ratios = (df + 1) / (rough[exact] + 1)
            df = (rough + 1) * np.interp(index, np.append(-1, exact), np.append(1, ratios)) - 1
        return df + design.n_free * self.latent.shape[1]

    @property
    def loo_is_optimistic(self) -> bool:
        return self.is_least_squares or self.penalty.concavity > 0

    def leverages(self, which: Ints) -> Floats:
        if self._is_projection:
            return super().leverages(which)
        design, bases = self.problem.design, self.penalty.bases
        out = np.zeros((which.size, *self.problem.y.shape))
        for row, level in zip(out, which, strict=True):
            if self._sizes[level] > MAX_JACOBIAN:
                row += self.df[level] / self.n - design.n_free / design.n
            elif self._sizes[level]:
                active = bases.take(np.flatnonzero(self._is_active[level]))
                diagonal = self._diagonal(level)
                for part, block in design.column_blocks(active.columns):
                    row[..., part] += diagonal(active.to_latent(block))
        return out + design.free_leverage

    def describe(self) -> dict[str, NDArray[Any]]:
        if not (self.penalty.bases.sizes > 1).any():
            return super().describe()
        return {**self.levels, "n_groups": self._is_active.sum(axis=1), **super().describe()}

    def selected_groups(self, index: int) -> Ints:
        """Return the sorted positions of a candidate's groups."""
        return np.sort(self.groups[self._is_active[index]])

    @property
    def _is_projection(self) -> bool:
        penalty = self.penalty
        is_scalar = self.latent.shape[1] == 1 and (penalty.bases.sizes == 1).all()
        is_lasso = is_scalar and not (penalty.concavity or penalty.ridges.any())
        return bool(self.is_least_squares or is_lasso)

    @cached_property
    def mus(self) -> Floats:
        """The levels on the scale of `GroupPenalty`."""
        return self.levels["alpha"] * np.sqrt(self.problem.design.n)

    @cached_property
    def _is_active(self) -> NDArray[np.bool_]:
        return self.penalty.norms(self.latent) > 0

    @cached_property
    def _sizes(self) -> Ints:
        return self._is_active @ self.penalty.bases.ranks

    @cached_property
    def _latent_gram(self) -> Floats:
        bases = self.penalty.bases
        at = np.searchsorted(self.columns, bases.columns)
        return bases.gram(submatrix(self.gram, at).T, bases)

    @cached_property
    def _posed(self) -> tuple[Subproblem, Floats]:
        """The problem on `groups`, and the candidates as its points, with no use for a state."""
        gram, latent = self._latent_gram, self.latent[:, 0]
        points = np.concatenate([np.zeros(latent.shape), latent], axis=1)
        return self.penalty.pose(gram, True, np.zeros((1, len(gram)))), np.ascontiguousarray(points)

    def _inverse_root(self, level: int) -> tuple[Floats, bool]:
        """Return a root of the inverse Hessian, and whether it has the penalty's concavity."""
        (posed, points), size = self._posed, self._sizes[level]
        hessian, entries = np.zeros((size, size)), np.empty(size, np.intp)
        fill_hessian(posed, self.mus[level], points[level], True, hessian, entries)
        try:
            return inverse_root(hessian), True
        except np.linalg.LinAlgError:  # a saddle point, or columns that depend on each other
            fill_hessian(posed, self.mus[level], points[level], False, hessian, entries)
            return inverse_root(hessian + RIDGE * np.eye(size)), False

    def _trace(self, level: int) -> float:
        if level not in self.traces:
            self.traces[level] = self._compute_trace(level) if self._sizes[level] else 0.0
        return self.traces[level]

    def _compute_trace(self, level: int) -> float:
        (posed, points), (root, concave) = self._posed, self._inverse_root(level)
        return trace(posed, self.mus[level], points[level], concave, root, np.empty(len(root)))

    def _diagonal(self, level: int) -> Callable[[Floats], Floats]:
        """Return the map from the active latent columns (k, rows) to those rows' leverages."""
        root = self._inverse_root(level)[0]
        return lambda rows: np.square(root.T @ rows).sum(axis=0)
