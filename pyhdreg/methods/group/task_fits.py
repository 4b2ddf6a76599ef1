"""Fits to several responses under a penalty on the norm of each column's coefficients."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ..._solvers.group.jacobian import inverse_root
from ..._solvers.group.newton import MAX_CURVATURE
from ..._typing import Floats
from ...candidates.rows import RowFits
from ...design.threads import interruptible, matmul
from .fits import RIDGE, GroupFits


@dataclass(kw_only=True, eq=False)
class TaskFits(GroupFits, RowFits):
    """Multi-task lasso fits, whose Jacobian needs no matrix larger than the active columns' Gram.

    With c_g = ℓ_g/‖B_g‖, the Hessian is (G + diag(c + ridge)) ⊗ I less one rank-one term for each
    active group, c_g·u_g·u_gᵀ with u_g its direction. Woodbury's identity inverts it.
    """

    def _compute_trace(self, index: int) -> float:
        curvature, inverse, directions, root = self._woodbury(index)
        sandwich = inverse - (inverse * curvature) @ inverse
        shared = len(directions.T) * (curvature.size - inverse.diagonal() @ curvature)
        return float(shared + np.vdot(self._by_group(index, sandwich, directions) @ root, root))

    def _diagonal(self, index: int) -> Callable[[Floats], Floats]:
        _, inverse, directions, root = self._woodbury(index)

        def diagonal(rows: Floats) -> Floats:
            solved = inverse @ rows
            radial = (self._sum_groups(index, task[:, None] * solved) for task in directions.T)
            return (rows * solved).sum(axis=0) + [((root.T @ p) ** 2).sum(axis=0) for p in radial]

        return diagonal

    def _newton_step(self, index: int, gram: Floats, slope: Floats) -> Floats:
        _, inverse, directions, root = self._woodbury(index)
        shared = inverse @ slope.T
        radial = root @ (root.T @ self._sum_groups(index, (directions * shared).sum(axis=1)))
        ranks = self.penalty.bases.ranks[self._is_active[index]]
        return (shared + inverse @ (directions * radial.repeat(ranks)[:, None])).T

    def _woodbury(self, index: int) -> tuple[Floats, Floats, Floats, Floats]:
        """Return c + ridge, the inverse, the rows √c·u, and a root of the capacitance's inverse."""
        penalty, is_active = self.penalty, self._is_active[index]
        ranks, used = penalty.bases.ranks[is_active], is_active.repeat(penalty.bases.ranks)
        norms = self.norms[index, is_active].repeat(ranks)
        bend = self.mus[index] * penalty.weights[is_active].repeat(ranks) / norms
        bend = np.minimum(bend, MAX_CURVATURE)
        curvature = bend + penalty.ridges[is_active].repeat(ranks) + RIDGE
        root = interruptible(inverse_root, self._latent_gram[used][:, used] + np.diag(curvature))
        inverse = matmul(root, root.T)
        directions = self.latent[index].T[used] * (np.sqrt(bend) / norms)[:, None]
        capacitance = np.eye(ranks.size) - self._by_group(index, inverse, directions)
        return curvature, inverse, directions, interruptible(inverse_root, capacitance)

    def _by_group(self, index: int, matrix: Floats, directions: Floats) -> Floats:
        """Return the quadratic form of ``matrix ⊗ I`` in the groups' directions."""
        return self._sum_groups(
            index, self._sum_groups(index, matrix * (directions @ directions.T)).T
        )

    def _sum_groups(self, index: int, rows: Floats) -> Floats:
        ranks = self.penalty.bases.ranks[self._is_active[index]]
        return rows if ranks.size == len(rows) else np.add.reduceat(rows, ranks.cumsum() - ranks)
