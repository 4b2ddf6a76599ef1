"""Group-penalised fits on any design: kernels on a working set, certified by full passes."""

import warnings
from dataclasses import replace
from typing import Literal, NamedTuple

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from .._solvers.groups.active import FULL, Active, Screen, make_active
from .._solvers.groups.algebra import DAMPING, aligned
from .._solvers.groups.path import DONE, TRAIL, follow_path
from .._solvers.groups.steps import Scratch, make_scratch
from .._solvers.groups.subproblem import Subproblem
from .._solvers.jit import Bools, Floats, Ints
from ..candidates.groups import GroupPenalty
from ..design import Problem
from ..design.bases import GroupBases
from ..design.dense import submatrix
from ..design.storage import BLOCK, MAX_DENSE, blocks

#: The sweeps after which a level is given up, with a warning.
MAX_SWEEPS = 50_000

# The most levels that one pass checks.
_BATCH = 32
# It skips those whose residual is within this share of a column's threshold from a line.
_STRAY = 0.1
# With more active columns than this many times n, a sweep costs less on them than on their Gram.
_WIDE = 1.4
# A design with no more values than this is its own working set.
_SMALL = 2**19
# What a stored value of a sparse column costs a sweep, in entries of a Gram matrix. That is less
# than its time alone, since the matrix also has to be built.
_SCATTERED = 2

#: How the working set is held: as latent columns, as their Gram matrix, or as the sparse data.
Form = Literal["rows", "gram", "sparse"]


class Solutions(NamedTuple):
    """The groups that were ever active, their penalty, and coefficients (m, tasks, latent)."""

    groups: Ints
    penalty: GroupPenalty
    latent: Floats


class Descent:
    """Follows the solution as μ falls, until each group is optimal to `tol` times its threshold.

    There are three tiers. Sweeps run on the active groups. After each level the kernel scans the
    working set for more of them, and after a batch of levels one pass checks all the other groups.
    The first two only grow.

    Attributes
    ----------
    top : float
        The least μ at which no group is active.
    n_active : int
        The number of latent columns that sweeps run on.
    """

    # Set once the working set has groups.
    posed: Subproblem
    screen: Screen
    active: Active
    scratch: Scratch

    def __init__(self, problem: Problem, penalty: GroupPenalty, tol: float) -> None:
        self.design, self.given = problem.design, penalty
        # Rounding can make a singular Gram matrix indefinite, and the objective unbounded.
        self.penalty = replace(penalty, ridges=penalty.ridges + DAMPING)
        # Where a concave penalty is flat, the same violation means a larger error.
        self.tol = tol / 100 if penalty.concavity else tol
        self.y, self.xty = np.atleast_2d(problem.y, problem.xty)
        # Correlations below this are rounding error.
        self.noise = 1e-12 * np.sqrt(problem.tss)
        strength = penalty.bases.norms(self.xty[None])[0]
        #: How close each group is to entering; it ranks the groups for the working set.
        self.urgency = strength * (strength > 10 * self.noise) / penalty.weights
        self.top, self.n_active = float(self.urgency.max()), 0
        self.is_outside, self.working = np.isfinite(penalty.weights), np.empty(0, np.intp)
        self.form: Form | None = None
        #: The solutions so far, in blocks (levels, active columns, tasks), and the last few again.
        self.solved: list[Floats] = []
        self.trail: Floats = np.empty((1, 0, len(self.y)))
        self.mus = np.array([self.top])

    def advance(self, mus: Floats, room: int) -> int:
        """Solve at the first of `mus`, until about `room` more columns are active; count them."""
        if mus[0] >= self.top * (1 - 1e-12):
            self.solved.append(np.empty(((mus >= self.top * (1 - 1e-12)).sum(), 0, len(self.y))))
            return len(self.solved[-1])
        while True:
            if self.is_outside.any():
                room = self._recruit(room)
            is_partial = self.is_outside.any()
            coefs = self._solve(mus, _BATCH if is_partial else mus.size, self.n_active + room)
            if is_partial:
                coefs = coefs[: self._certify(mus[: len(coefs)], coefs)]
            if count := len(coefs):
                self.solved.append(coefs)
                self.mus = np.append(self.mus, mus[:count])[-TRAIL:]
                self.trail = _stack([self.trail, coefs[-TRAIL:]])[-TRAIL:]
                return count

    def solutions(self, first: int = 0) -> Solutions:
        """Return the solutions so far, from the level `first` on."""
        coefs, groups = _stack(self.solved)[first:], self.working
        if groups.size:
            starts = self.active.starts[: self.active.n_groups[0] + 1]
            is_used = np.logical_or.reduceat(coefs.any(axis=(0, 2)), starts[:-1])
            groups = groups[self.active.groups[: is_used.size][is_used]]
            coefs = coefs.compress(is_used.repeat(starts[1:] - starts[:-1]), axis=1)
        return Solutions(groups, self.given.take(groups), coefs.mT)

    def gram(self, groups: Ints) -> Floats | None:
        """Return the latent Gram matrix for the `groups` of some `solutions`, if it is at hand."""
        if not groups.size:
            return np.empty((0, 0))
        active, is_wanted = self.active, np.zeros(self.urgency.size, bool)
        is_wanted[groups] = True
        held = self.working[active.groups[: active.n_groups[0]]]
        at = np.flatnonzero(is_wanted[held].repeat(self.penalty.bases.ranks[held]))
        if active.is_gram:
            return submatrix(active.gram, at)
        if self.form == "sparse":
            return None
        rows = self.posed.matrix[active.columns[at]]
        return rows @ rows.T

    def _recruit(self, room: int) -> int:
        """Grow the working set; return how many more active columns it is good for."""
        design, ranks = self.design, self.penalty.bases.ranks
        new, total = np.flatnonzero(self.is_outside), ranks.sum()
        is_tall = design.prefers_gram and design.n >= 2 * design.p
        if total <= 2 * design.p and (is_tall or design.n * total * design.p <= 2e6):
            _ = design.whole_gram
            self._grow(new, "gram")
            return room
        is_sparse = self._prefers_sparse(self.n_active + min(room, 96))
        if (
            total * (design.n * design.features.storage.density + 16 if is_sparse else design.n)
            > _SMALL
        ):
            # Several candidates for each place make a failed check, and so a wasted pass, rare.
            room = min(room, max(self.n_active // 2, 96, 3 * int(ranks.max())))
            new = self._likeliest(2 * room + min(2 * room, 600))
        if new.size:
            size = int(ranks[self.working].sum() + ranks[new].sum())
            is_long = size * design.n > 2 * BLOCK and size <= design.n
            is_long &= not self.working.size or self.active.is_gram
            self._grow(new, "sparse" if is_sparse else "gram" if is_long else "rows")
        return room

    def _prefers_sparse(self, size: int) -> bool:
        """Tell whether a sweep over `size` columns costs less on their stored values."""
        storage, n = self.design.features.storage, self.design.n
        if self.form == "sparse" or not storage.is_sparse:
            return self.form == "sparse"
        per_column = n * storage.density + self.penalty.bases.sizes.mean()
        return bool(size * min(size, 2 * n) > _SCATTERED * (size * per_column + 10 * n))

    def _likeliest(self, n_columns: int) -> Ints:
        """Take the most urgent inactive groups, `n_columns` in all; return the outsiders."""
        is_eligible = np.isfinite(self.penalty.weights)
        if self.working.size:
            is_eligible[self.working[self.active.groups[: self.active.n_groups[0]]]] = False
        best = np.flatnonzero(is_eligible)
        if best.size > n_columns:
            best = best[np.argpartition(-self.urgency[best], n_columns)[:n_columns]]
        best = best[np.argsort(-self.urgency[best], kind="stable")]
        best = best[: np.searchsorted(self.penalty.bases.ranks[best].cumsum(), n_columns) + 1]
        return np.sort(best[self.is_outside[best]])

    def _grow(self, new: Ints, form: Form) -> None:
        """Append groups to the working set, and hold it in this form."""
        is_first, is_new_form = not self.working.size, form != self.form
        self.is_outside[new], self.working, self.form = False, np.append(self.working, new), form
        local = self.penalty.take(self.working)
        bases, size = local.bases, int(local.bases.starts[-1])
        if form == "sparse":
            sparse = bases.sparse_columns(self.design)
            self.posed = local.pose(
                np.empty((0, 0)), False, self._padded(sparse.blank.size), sparse
            )
        elif size * min(size, self.design.n) > MAX_DENSE:
            raise ValueError(
                f"The fit needs {size} columns at once, past the limit of {MAX_DENSE:,} values. "
                f"Set max_features, or a larger alpha."
            )
        else:
            known = np.empty((0, 0)) if is_new_form else self.posed.matrix
            extend = self._extend_gram if form == "gram" else self._extend_rows
            matrix, target = extend(known, bases, self.working if is_new_form else new)
            self.posed = local.pose(matrix, form == "gram", target)
        last_state, state = np.zeros((2, self.posed.target.size))
        bounds = np.full(self.working.size, np.inf)
        self.screen = Screen(last_state, state, bounds, np.empty(size * len(self.y)))
        if is_first or (is_new_form and form == "sparse"):
            self._make_room(None if is_first else self.active)
        bounds[self.active.groups[: self.active.n_groups[0]]] = -np.inf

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
            known, matrix = matrix, aligned(int(min(2 * size, ranks.sum())), design.n)
            matrix[:row, : known.shape[1]] = known[:row]
        for part in blocks(new.size, 8 * design.n * int(ranks[new].max())):
            added = self.penalty.bases.take(new[part])
            added.to_latent(design.columns(added.columns), matrix[row:])
            row += added.starts[-1]
        return matrix, self._padded(matrix.shape[1])

    def _padded(self, width: int) -> Floats:
        """Return y, followed by zeros."""
        out = np.zeros((len(self.y), width))
        out[:, : self.design.n] = self.y
        return out

    def _make_room(self, old: Active | None) -> None:
        """Make room for the active groups, or more of it."""
        posed, limit = self.posed, int(_WIDE * self.design.n) + 16
        capacity = len(posed.rows)
        is_gram = posed.is_gram or old is None or (old.is_gram and len(old.identity) < limit)
        is_gram &= posed.sparse is None
        if is_gram and not posed.is_gram:
            capacity = min(capacity, limit)
        self.active = make_active(posed, capacity, is_gram, old)
        width = self.active.gram.shape[1] if is_gram else posed.width
        self.scratch = make_scratch(capacity, width, posed.n_tasks, TRAIL)

    def _solve(self, mus: Floats, most: int, max_active: int) -> Floats:
        """Run the kernel on the working set; return the coefficients at the levels it reached."""
        stop = start = self.mus.size
        count, mus = start + min(most, mus.size), np.concatenate([self.mus, mus, mus[-1:]])
        coefs, efforts, status = self.trail, np.zeros(count, np.intp), FULL
        limits = self.tol, self.noise, MAX_SWEEPS, max_active
        while status != DONE:
            if status == FULL:
                known, coefs = coefs, np.zeros((count, len(self.active.identity), len(self.y)))
                coefs[: len(known), : known.shape[1]] = known
            sets = self.posed, self.active, self.screen, self.scratch
            stop, status = follow_path(*sets, mus, coefs.reshape(count, -1), efforts, stop, *limits)
            if status == FULL:
                self._make_room(self.active)
        if efforts.max() >= MAX_SWEEPS:
            alpha = mus[efforts.argmax()] / np.sqrt(self.design.n)
            message = f"The fit at alpha={alpha:.4g} did not converge in {MAX_SWEEPS} sweeps."
            warnings.warn(message, ConvergenceWarning, stacklevel=2)
        self.n_active = int(self.active.starts[self.active.n_groups[0]])
        return coefs[start:stop, : self.n_active]

    def _certify(self, mus: Floats, coefs: Floats) -> int:
        """Check the groups outside the working set; return how many of the levels hold.

        A group's correlations move no further than the residual does. So where the residuals lie
        near a line, its two ends can vouch for the levels between them.
        """
        residuals, is_violator = self._residuals(coefs), np.zeros(self.urgency.size, bool)
        unit = (self.penalty.weights / np.sqrt(np.maximum(self.penalty.bases.ranks, 1))).min()
        ends, strays = _polyline(mus, residuals.reshape(len(mus), -1), _STRAY * unit)
        margins, last_two = self._check(mus[ends], residuals[ends], is_violator)
        margins = np.interp(-mus, -mus[ends], margins) - strays
        if (doubtful := np.flatnonzero((margins < 0) & (strays > 0))).size:
            margins[doubtful] = self._check(mus[doubtful], residuals[doubtful], is_violator)[0]
        # Carry each trend a few levels on, and put the violators ahead of all others.
        rise = np.maximum(last_two[-1] - last_two[0], 0.0) / max(np.ptp(ends[-2:]), 1)
        self.urgency = last_two[-1] + 6 * rise
        self.urgency[is_violator] += self.urgency.max() + 1
        return int(np.append(margins < 0, True).argmax())

    def _check(self, mus: Floats, residuals: Floats, is_violator: Bools) -> tuple[Floats, Floats]:
        """Make a pass, and mark the outside groups that exceed their thresholds.

        Return the least margin of those groups at each level, and for the last two levels, each
        group's correlations as a share of its threshold.
        """
        design, penalty = self.design, self.penalty
        margins, last_two = np.empty(len(mus)), np.empty((0, is_violator.size))
        for part in blocks(len(mus), len(self.y) * design.p // 8, least=2):
            products = design.correlate(residuals[part].reshape(-1, design.n))
            norms = penalty.bases.norms(products.reshape(-1, len(self.y), design.p)) - self.noise
            levels = np.maximum(mus[part, None], 1e-100 * self.top) * (1 + self.tol)
            thresholds = levels * penalty.weights
            gaps = np.where(self.is_outside, thresholds - norms, np.inf)
            margins[part] = gaps.min(axis=1)
            is_violator |= (gaps < 0).any(axis=0)
            last_two = np.concatenate([last_two, norms[-2:] / thresholds[-2:]])[-2:]
        return margins, last_two

    def _residuals(self, coefs: Floats) -> Floats:
        active, latent = self.active, coefs.mT.reshape(len(coefs) * len(self.y), -1)
        if self.form != "rows":
            bases = self.penalty.bases.take(self.working[active.groups[: active.n_groups[0]]])
            fitted = self.design.multiply(bases.columns, bases.to_columns(latent))
        else:
            fitted = np.zeros((len(latent), self.design.n))
            for part in blocks(self.n_active, 8 * self.design.n):
                rows = self.posed.matrix[active.columns[: self.n_active][part], : self.design.n]
                fitted += latent[:, part] @ rows
        return self.y - fitted.reshape(len(coefs), *self.y.shape)


def _polyline(mus: Floats, points: Floats, max_stray: float) -> tuple[Ints, Floats]:
    """Choose levels such that the lines between their `points` pass near all the others.

    Return them, and each point's distance from its place on a line: at most `max_stray` times μ.
    """
    ends, strays, spans = {0, len(mus) - 1}, np.zeros(len(mus)), [(0, len(mus) - 1)]
    while spans:
        first, last = spans.pop()
        if last - first < 2:
            continue
        inner = slice(first + 1, last)
        shares = (mus[first] - mus[inner, None]) / (mus[first] - mus[last])
        offsets = points[inner] - points[first] - shares * (points[last] - points[first])
        strays[inner] = np.sqrt(np.einsum("ij,ij->i", offsets, offsets))
        if (strays[inner] > max_stray * mus[inner]).any():
            corner = first + 1 + int(strays[inner].argmax())
            strays[corner] = 0.0
            ends.add(corner)
            spans += [(first, corner), (corner, last)]
    return np.array(sorted(ends)), strays


def _stack(parts: list[Floats]) -> Floats:
    """Join blocks of levels, with zeros for the columns that the earlier ones lack."""
    out, row = np.zeros((sum(map(len, parts)), *parts[-1].shape[1:])), 0
    for part in parts:
        out[row : row + len(part), : part.shape[1]] = part
        row += len(part)
    return out
