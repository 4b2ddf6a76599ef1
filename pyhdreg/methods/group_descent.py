"""Group-penalised fits on any design: kernels on a working set, certified by full passes."""

import warnings
from typing import NamedTuple

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from .._solvers.groups.path import TRAIL, allocate, follow_path
from .._solvers.jit import Floats, Ints
from ..candidates.groups import GroupPenalty
from ..design import Problem
from ..design.storage import BLOCK, MAX_DENSE, blocks

#: A fit is certified when each group meets its optimality condition to this share of its threshold.
#: For the convex penalties, the duality gap is then at most twice this share of the objective.
TOLERANCE = 1e-7
#: The sweeps after which a level is given up, with a warning.
MAX_SWEEPS = 50_000

# The most levels that one pass checks.
_BATCH = 32
# With more active columns than this many times n, a sweep costs less on them than on their Gram.
_WIDE = 1.4


class Solutions(NamedTuple):
    """The groups that were ever active, their penalty, and coefficients (m, tasks, latent)."""

    groups: Ints
    penalty: GroupPenalty
    latent: Floats

    def on_columns(self) -> tuple[Ints, Floats]:
        """Return the sorted columns of the groups, and their coefficients (m, tasks, columns)."""
        bases = self.penalty.bases
        order = np.argsort(bases.columns, kind="stable")
        columns, coefs = bases.columns[order], bases.to_columns(self.latent).take(order, -1)
        firsts = np.flatnonzero(np.diff(columns, prepend=-1))
        if firsts.size == columns.size:
            return columns, coefs
        return columns[firsts], np.add.reduceat(coefs, firsts, axis=-1)


class Descent:
    """Follows the solution as μ falls, on a working set of groups that only grows.

    Attributes
    ----------
    top : float
        The least μ at which no group is active.
    n_active : int
        The number of latent columns in the active groups, at the last level solved.
    """

    def __init__(self, problem: Problem, penalty: GroupPenalty) -> None:
        self.design, self.penalty = problem.design, penalty
        self.y, self.xty = np.atleast_2d(problem.y), np.atleast_2d(problem.xty)
        # Correlations below this are rounding error.
        self.noise = 1e-12 * np.sqrt(problem.tss)
        strength = penalty.bases.norms(self.xty[None])[0]
        #: How close each group is to entering; it ranks the groups for the working set.
        self.urgency = np.where(strength > 10 * self.noise, strength, 0.0) / penalty.weights
        self.top, self.n_active = float(self.urgency.max()), 0
        self.is_outside = np.isfinite(penalty.weights)
        self.working, self.is_active = np.empty(0, np.intp), np.empty(0, bool)
        self.local, self.matrix, self.is_gram = penalty.take(self.working), np.empty((0, 0)), True
        #: The last few levels, and their coefficients (levels, tasks, latent working columns).
        self.mus, self.trail = np.array([self.top]), np.empty((1, len(self.y), 0))
        self.solved: list[Floats] = []

    def advance(self, mus: Floats, room: int) -> int:
        """Solve at the first of `mus`, until about `room` more columns are active; count them."""
        if n_empty := int((mus >= self.top * (1 - 1e-12)).sum()):
            self.solved.append(np.empty((n_empty, len(self.y), 0)))
            return n_empty
        while True:
            max_active = self.n_active + self._prepare(room)
            latent = self._solve(mus[:_BATCH] if self.is_outside.any() else mus, max_active)
            if self.is_outside.any():
                latent = latent[: self._certify(mus[: len(latent)], latent)]
            if count := len(latent):
                self.solved.append(latent)
                self.mus = np.append(self.mus, mus[:count])[-TRAIL:]
                self.trail = np.concatenate([self.trail, latent[-TRAIL:]])[-TRAIL:]
                self.is_active = self.local.norms(latent[-1:])[0] > 0
                self.n_active = int(self.is_active @ self.local.bases.ranks)
                return count

    def solutions(self, first: int = 0) -> Solutions:
        """Return the solutions so far, from the level `first` on."""
        width = len(self.matrix)
        latent = np.concatenate([_widen(block, width) for block in self.solved])[first:]
        is_used = self.local.norms(latent).any(axis=0)
        used, latent = np.flatnonzero(is_used), latent[..., is_used.repeat(self.local.bases.ranks)]
        return Solutions(self.working[used], self.local.take(used), np.ascontiguousarray(latent))

    def _prepare(self, room: int) -> int:
        """Grow the working set and choose its form; return how many columns it can let in."""
        design, ranks = self.design, self.penalty.bases.ranks
        new = np.flatnonzero(self.is_outside)
        if new.size and not (design.prefers_gram and ranks.sum() <= 2 * design.p):
            room = min(room, max(self.n_active // 2, 48, 3 * int(ranks.max())))
            likely = self._likeliest(3 * room)
            if ranks[new].sum() > 1.3 * ranks[likely].sum() + room:
                new = likely
        is_gram = self.is_gram and self.n_active <= _WIDE * design.n
        is_gram &= len(self.matrix) + int(ranks[new].sum()) <= max(2 * design.n, 3000)
        if new.size or is_gram != self.is_gram:
            self._grow(new, is_gram)
        return min(room, int(_WIDE * design.n) + 16 - self.n_active) if is_gram else room

    def _likeliest(self, n_columns: int) -> Ints:
        """Take the most urgent inactive groups, `n_columns` in all; return the outsiders."""
        urgency = np.where(np.isfinite(self.penalty.weights), self.urgency, -1.0)
        urgency[self.working[self.is_active]] = -1.0
        best = np.flatnonzero(urgency >= 0)
        if best.size > n_columns:
            best = best[np.argpartition(-urgency[best], n_columns)[:n_columns]]
        best = best[np.argsort(-urgency[best], kind="stable")]
        best = best[: np.searchsorted(self.penalty.bases.ranks[best].cumsum(), n_columns) + 1]
        return np.sort(best[self.is_outside[best]])

    def _grow(self, new: Ints, is_gram: bool) -> None:
        """Append groups to the working set, and pose its problem."""
        design, added = self.design, self.penalty.bases.take(new)
        self.is_outside[new] = False
        self.working = np.append(self.working, new)
        self.is_active = np.append(self.is_active, np.zeros(new.size, bool))
        self.local = self.penalty.take(self.working)
        bases, known = self.local.bases, len(self.matrix)
        size = int(bases.starts[-1])
        if size * min(size, design.n) > MAX_DENSE:
            raise ValueError(
                f"The fit needs {size} columns at once, past the limit of {MAX_DENSE:,} values. "
                f"Set max_features, or a larger alpha."
            )
        if not is_gram:
            fresh = bases if self.is_gram else added
            rows = fresh.to_latent(design.columns(fresh.columns))
            matrix, target = rows if self.is_gram else np.concatenate([self.matrix, rows]), self.y
        else:
            target = bases.to_latent(self.xty[:, bases.columns].T).T
            if known:
                matrix = np.empty((size, size))
                matrix[known:] = added.gram(design.gram(added.columns, bases.columns), bases)
                matrix[:known, :known], matrix[:known, known:] = (
                    self.matrix,
                    matrix[known:, :known].T,
                )
            else:
                matrix = bases.gram(design.gram(bases.columns).T, bases)
        self.matrix, self.is_gram, self.trail = matrix, is_gram, _widen(self.trail, size)
        self.posed = self.local.pose(matrix, is_gram, target)
        self.workspace = allocate(self.posed)

    def _solve(self, mus: Floats, max_active: int) -> Floats:
        """Run the kernel on the working set; return the coefficients at the levels it reached."""
        posed, (start, n_tasks, size) = self.posed, self.trail.shape
        n_states = posed.target.size
        mus = np.append(self.mus, mus[: max(BLOCK // (n_states + n_tasks * size), 8)])
        points, efforts = (
            np.empty((mus.size, n_states + n_tasks * size)),
            np.zeros(mus.size, np.intp),
        )
        changes = self.trail.reshape(-1, size) @ self.matrix
        points[:start, :n_states] = posed.target - changes.reshape(start, -1)
        points[:start, n_states:] = self.trail.mT.reshape(start, -1)
        limits = TOLERANCE, self.noise, MAX_SWEEPS, max_active
        stop, paused = start, True
        while paused:
            stop, paused = follow_path(posed, *self.workspace, mus, points, efforts, stop, *limits)
        if efforts.max() >= MAX_SWEEPS:
            alpha = mus[efforts.argmax()] / np.sqrt(self.design.n)
            message = f"The fit at alpha={alpha:.4g} did not converge in {MAX_SWEEPS} sweeps."
            warnings.warn(message, ConvergenceWarning, stacklevel=2)
        return points[start:stop, n_states:].reshape(-1, size, n_tasks).mT.copy()

    def _certify(self, mus: Floats, latent: Floats) -> int:
        """Check the groups outside the working set; return how many of the levels hold."""
        design, penalty = self.design, self.penalty
        residuals, valid = self._residuals(latent), len(mus)
        worst = before = last = np.zeros(self.urgency.size)
        for part in blocks(len(mus), len(self.y) * design.p // 8, least=2):
            products = design.correlate(residuals[part].reshape(-1, design.n))
            ratios = penalty.bases.norms(products.reshape(-1, len(self.y), design.p))
            ratios /= penalty.weights
            ratios /= mus[part, None] * (1 + TOLERANCE) + self.noise / penalty.weights + 1e-300
            before, last = ratios[-2] if len(ratios) > 1 else ratios[0], ratios[-1]
            outside = ratios * self.is_outside
            worst = np.maximum(worst, outside.max(axis=0))
            if worst.max() > 1:
                valid = min(valid, part.start + int((outside.max(axis=1) > 1).argmax()))
        self.urgency = last + 6 * np.maximum(last - before, 0.0)
        self.urgency[worst > 1] += self.urgency.max() + 1
        return valid

    def _residuals(self, latent: Floats) -> Floats:
        if not self.is_gram:
            fitted = latent.reshape(-1, len(self.matrix)) @ self.matrix
        else:
            bases = self.local.bases
            coefs = bases.to_columns(latent).reshape(-1, bases.columns.size)
            used = coefs.any(axis=0)
            fitted = self.design.multiply(bases.columns[used], coefs[:, used])
        return self.y - fitted.reshape(len(latent), *self.y.shape)


def _widen(latent: Floats, width: int) -> Floats:
    out = np.zeros((*latent.shape[:-1], width))
    out[..., : latent.shape[-1]] = latent
    return out
