"""The path of the group lasso, group MCP or group SCAD, by block coordinate descent.

It minimises ½‖Y − Σ Q_g B_g‖² plus a `GroupPenalty` on orthonormal bases Q_g, where each block's
update has a closed form (Breheny and Huang, 2015). The kernels of `_solvers/group` solve on a
working set, and `Screening` checks the KKT conditions of all the other groups.
"""

import operator
import warnings
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from ..._solvers.cholesky import DAMPING
from ..._solvers.group.active import FULL, Active, Screen, make_active
from ..._solvers.group.newton import take_steps
from ..._solvers.group.path import DONE, SLOW, TRAIL, follow_path
from ..._solvers.group.steps import Scratch, make_scratch
from ..._typing import Floats, Ints
from ...design import LeastSquares
from ...design.dense import submatrix
from ...design.threads import interruptible, matmul
from ..screening import Screening
from .penalty import GroupPenalty
from .working_set import WorkingSet

#: The sweeps after which a fit is given up, with a warning.
MAX_SWEEPS = 50_000

# The most fits that one pass checks.
_BATCH = 32
# With more active columns than this many times n, a sweep costs less on them than on their Gram.
_WIDE = 1.4
# If few of them are non-zero, the Gram matrix may grow on, to this order.
_MAX_GRAM = 3000
# The fewest columns that a working set is made to have room for.
_LEAST_ROOM = 96
# If a sweep takes fewer multiplications, the kernel pauses often enough for Ctrl-C.
_QUICK_SWEEP = 10**7


class Solutions(NamedTuple):
    """The groups that were ever active, their penalty, and coefficients (m, tasks, latent)."""

    groups: Ints
    penalty: GroupPenalty
    latent: Floats
    #: The groups' norms (m, groups).
    norms: Floats


class Descent:
    """Follows the solution as μ falls, until each group is optimal to `tol` times its threshold.

    There are three tiers. Sweeps run on the active groups. After each μ the kernel scans the
    working set for more of them, and after a batch of fits one pass checks all the other groups.
    The first two only grow.

    Attributes
    ----------
    mu_max : float
        The least μ at which no group is active.
    n_active : int
        The number of latent columns that sweeps run on.
    """

    # Set once the working set has groups.
    screen: Screen
    active: Active
    scratch: Scratch

    def __init__(self, problem: LeastSquares, penalty: GroupPenalty, tol: float) -> None:
        self.design, self.penalty = problem.design, penalty
        # Where a concave penalty is flat, the same violation means a larger error.
        self.tol = tol / 100 if penalty.concavity else tol
        # The first thresholds are as large as y, and their few groups are cheap to fit closely.
        self.high_mu = 0.08 * np.sqrt(problem.tss)
        # Correlations below this are rounding error.
        self.noise = 1e-12 * np.sqrt(problem.tss)
        # Rounding can make a singular Gram matrix indefinite, and the objective unbounded.
        self.working = WorkingSet(problem, replace(penalty, ridges=penalty.ridges + DAMPING))
        self.screening = Screening(
            self.design, penalty.weights, problem.xty, self.noise, penalty.bases, self.tol / 20
        )
        self.is_outside = np.isfinite(penalty.weights)
        self.mu_max, self.n_active, self.n_tasks = self.screening.alpha_max, 0, len(self.working.y)
        #: The solutions so far, in blocks (fits, active columns, tasks), and the last few again.
        self.solved: list[Floats] = []
        self.trail: Floats = np.empty((1, 0, self.n_tasks))
        self.mus, self.batch = np.array([self.mu_max]), _BATCH

    def advance(self, mus: Floats, room: int) -> int:
        """Solve at the first of `mus`, until about `room` more columns are active; count them."""
        if n_null := int(np.count_nonzero(mus >= self.mu_max * (1 - 1e-12))):
            self.solved.append(np.empty((n_null, 0, self.n_tasks)))
            return n_null
        while True:
            if self.is_outside.any():
                room = self._screen_in(room)
            is_partial = self.is_outside.any()
            coefs = self._solve(mus, self.batch if is_partial else mus.size, self.n_active + room)
            if is_partial:
                columns = self.active.columns[: self.n_active]
                residuals = self.working.residuals(self._admitted, columns, coefs)
                valid = self.screening.check_kkt(mus[: len(coefs)], residuals, self.working.groups)
                # Fits past a failed check are wasted, and on a path with jumps many checks fail.
                self.batch = min(2 * self.batch, _BATCH) if valid == len(coefs) else valid // 2 + 1
                coefs = coefs[:valid]
            if count := len(coefs):
                self.solved.append(coefs)
                self.mus = np.append(self.mus, mus[:count])[-TRAIL:]
                self.trail = _stack([self.trail, coefs[-TRAIL:]])[-TRAIL:]
                return count

    def solutions(self, first: int = 0) -> Solutions:
        """Return the solutions so far, from the index `first` on."""
        coefs, groups = _stack(self.solved)[first:], self._admitted
        rows = coefs.T  # with the fits last, groups are blocks that are quick to copy and to mix
        if groups.size:
            starts = self.active.starts[: groups.size + 1]
            is_used = np.logical_or.reduceat(coefs.any(axis=0).any(axis=1), starts[:-1])
            groups = groups[is_used]
            rows = rows[:, is_used.repeat(starts[1:] - starts[:-1])]
        penalty, latent = self.penalty.take(groups), rows.transpose(2, 0, 1)
        return Solutions(groups, penalty, latent, penalty.norms(latent))

    def gram(self, groups: Ints) -> Floats:
        """Return the latent Gram matrix of active `groups`, given in the order of admission."""
        if not groups.size or self.working.form == "sparse":
            return self.penalty.bases.take(groups).gram(self.design)
        is_wanted, admitted = np.zeros(len(self.penalty.weights), bool), self._admitted
        is_wanted[groups] = True
        at = np.flatnonzero(is_wanted[admitted].repeat(self.penalty.bases.ranks[admitted]))
        if self.active.is_gram:
            return submatrix(self.active.gram, at)
        rows = self.working.posed.matrix[self.active.columns[at]]
        return matmul(rows, rows.T)

    @property
    def _admitted(self) -> Ints:
        """The active groups."""
        groups = self.working.groups
        return groups[self.active.groups[: self.active.n_groups[0]]] if groups.size else groups

    def _screen_in(self, room: int) -> int:
        """Grow the working set; return how many more active columns it is good for."""
        widest = int(self.penalty.bases.ranks.max())
        expected = self.n_active + min(room, max(_LEAST_ROOM, widest))
        if self.working.can_hold_all(expected, self.batch < _BATCH // 4):
            new = np.flatnonzero(self.is_outside)
        else:
            room = min(room, max(self.n_active // 2, _LEAST_ROOM, 3 * widest))
            # Several candidates for each place make a failed check, and so a wasted pass, rare.
            new = self.screening.best(2 * room + min(2 * room, 600), self._admitted)
            new = new[self.is_outside[new]]
        if new.size:
            self._grow(new, expected)
        return room

    def _grow(self, new: Ints, n_active: int) -> None:
        """Move groups to the working set, and fit the kernel's arrays to it."""
        working, form = self.working, self.working.form
        self.is_outside[new] = False
        working.grow(new, n_active, allows_gram=form is None or self.active.is_gram)
        if form is None or (working.form == "sparse" and form != "sparse"):
            self._make_room(self.active if form else None)
        last_state, state = np.zeros((2, working.posed.target.size))
        bounds = np.full(working.groups.size, np.inf)
        bounds[self.active.groups[: self.active.n_groups[0]]] = -np.inf
        work = np.empty(working.posed.rows.size * self.n_tasks)
        self.screen = Screen(last_state, state, bounds, work)

    def _make_room(self, old: Active | None, n_nonzero: int = 0) -> None:
        """Make room for the active groups, or more of it, given how many columns are in the fit."""
        posed, n = self.working.posed, self.design.n
        capacity, limit = len(posed.rows), int(_WIDE * n) + 16
        # A sweep on the Gram matrix reads only the rows of the non-zero groups.
        if old is not None and n_nonzero < min(len(old.identity) / 2, n):
            limit = max(limit, min(2 * len(old.identity), _MAX_GRAM))
        is_gram = posed.is_gram or old is None or (old.is_gram and len(old.identity) < limit)
        is_gram &= posed.sparse is None
        if is_gram and not posed.is_gram:
            capacity = min(capacity, limit)
        self.active = make_active(posed, capacity, is_gram, old)
        width = self.active.gram.shape[1] if is_gram else posed.width
        self.scratch = make_scratch(capacity, width, posed.n_tasks, TRAIL)

    def _solve(self, mus: Floats, most: int, max_active: int) -> Floats:
        """Run the kernel on the working set; return the coefficients at each μ that it reached."""
        stop = start = self.mus.size
        count, mus = start + min(most, mus.size), np.concatenate([self.mus, mus, mus[-1:]])
        coefs, efforts, status = self.trail, np.zeros(count, np.intp), FULL
        limits = self.tol, self.high_mu, self.noise, MAX_SWEEPS, max_active
        while status != DONE:
            if status == FULL:
                known, coefs = coefs, np.zeros((count, len(self.active.identity), self.n_tasks))
                coefs[: len(known), : known.shape[1]] = known
            sets = self.working.posed, self.active, self.screen, self.scratch
            progress = mus, coefs.reshape(count, -1), efforts, stop
            is_quick = sets[0].depth * sets[0].rows.size * self.n_tasks < _QUICK_SWEEP
            call: Any = operator.call if is_quick else interruptible
            stop, status = call(follow_path, *sets, *progress, *limits)
            if status == FULL:
                self._make_room(self.active, int(np.count_nonzero(coefs[stop, :, 0])))
            elif status == SLOW:
                self._newton(mus[stop], coefs[stop].ravel())
        if efforts.max() >= MAX_SWEEPS:
            alpha = mus[efforts.argmax()] / np.sqrt(self.design.n)
            message = f"The fit at alpha={alpha:.4g} did not converge in {MAX_SWEEPS} sweeps."
            warnings.warn(message, ConvergenceWarning, stacklevel=2)
        self.n_active = int(self.active.starts[self.active.n_groups[0]])
        return coefs[start:stop, : self.n_active]

    def _newton(self, mu: float, coefs: Floats) -> None:
        """Take Newton steps from where the sweeps stopped."""
        active, admitted = self.active, self._admitted
        starts = active.starts[: admitted.size + 1]
        is_used = np.logical_or.reduceat(coefs != 0, starts[:-1] * self.n_tasks)
        used = is_used.repeat(starts[1:] - starts[:-1])
        gram, places, size = active.gram, active.identity, np.count_nonzero(used) * self.n_tasks
        if not active.is_gram:
            gram, places = self.gram(admitted[is_used]), used.cumsum() - 1
        work = np.empty((size, size)), np.empty(size, np.intp), np.empty((size, 0))
        call: Any = operator.call if size**3 < 10 * _QUICK_SWEEP else interruptible
        call(take_steps, self.working.posed, active, self.scratch, gram, places, mu, coefs, *work)


def _stack(parts: list[Floats]) -> Floats:
    """Join blocks of fits, with zeros for the columns that the earlier ones lack."""
    out, row = np.zeros((sum(map(len, parts)), *parts[-1].shape[1:])), 0
    for part in parts:
        out[row : row + len(part), : part.shape[1]] = part
        row += len(part)
    return out
