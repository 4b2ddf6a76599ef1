"""The ways to extend a path on its working set. Each keeps a factor between stages."""

from abc import ABC, abstractmethod

import numpy as np

from ...._solvers.lasso.active_set import Objective, padded
from ...._solvers.lasso.columns import Columns, aligned_zeros
from ...._solvers.lasso.homotopy import ARRIVED, AT_SIZE, STALLED, UNDER_WAY, follow_knots
from ...._solvers.lasso.ldl import BATCH
from ...._solvers.lasso.pivoting import System, Terms, follow_grid
from ...._solvers.rows import LANES, aligned
from ...._typing import Floats
from ....design.storage import BLOCK
from ....design.threads import interruptible
from ..knots import Knots
from .working_set import WorkingSet

#: Below this share of alpha_max, rounding may be all that is left to fit.
LEAST_ALPHA = 1e-5

# A grid gets more penalties where its own fall by more than this ratio.
_LEAST_RATIO = 0.75
_STEPS = _LEAST_RATIO ** np.arange(73.0)  # down to 1e-9
# Below so many times the noise, columns that differ by rounding alone would enter together.
_PIVOT_NOISE = 1e4
# A factor of this order is done within a fraction of a second.
_QUICK = 1024


class Follower(ABC):
    """Follows a path for as long as no more than `max_size` columns are active."""

    #: With no KKT check to make, it need not return before so many columns are active.
    pause = 0

    def __init__(self, working: WorkingSet, ridge: Floats, max_size: int) -> None:
        design = working.problem.design
        self.working, self.ridge, self.max_size = working, ridge, max_size
        self.max_rank = design.p if ridge.any() else design.max_rank
        #: The columns that `factor` stands for, which the working set must keep.
        self.members = np.empty(0, np.intp)
        self.factor: Floats = np.empty((0, 0))
        self.alpha_max = working.screening.alpha_max

    @abstractmethod
    def follow(self, start: Knots, size: int) -> tuple[Knots, int]:
        """Go on until about `size` columns are active; return knots from `start` on, and why."""

    def _vectors(self) -> tuple[Floats, Floats, Floats, float]:
        """Return the targets, the weights and the ridge terms on the working set, and the noise."""
        working, columns = self.working, self.working.columns
        target, noise = working.problem.xty[columns], working.screening.noise
        return target, working.screening.weights[columns], self.ridge[columns], noise


class Lars(Follower):
    """Visits every knot down to `floor`, where one column enters or leaves."""

    def __init__(self, working: WorkingSet, ridge: Floats, max_size: int, floor: float) -> None:
        super().__init__(working, ridge, max_size)
        self.floor, self._reached = floor, self.alpha_max

    def follow(self, start: Knots, size: int) -> tuple[Knots, int]:
        alpha, room = start.alphas[0], 3 * (min(size, self.max_rank) - start.columns.size) + 64
        found, status = self._run(start, np.full(room, alpha), size)
        # Rounding can put the event at which the last run stopped just below its own knot.
        rounding = min(1e-13 * self.alpha_max, 1e-6 * alpha)
        if found.alphas.size > 1 and found.alphas[1] > max(alpha - rounding, self.floor):
            found.alphas[1], found.coefs[1] = alpha, found.coefs[0]
            found = found.take(slice(1, None))
        return found, ARRIVED if status == AT_SIZE and size < self.max_size else status

    def _run(self, start: Knots, alphas: Floats, max_size: int) -> tuple[Knots, int]:
        working, size, known = self.working, self.members.size, self.factor
        columns, low = working.columns, LEAST_ALPHA * self.alpha_max
        if self._reached < min(low, alphas[0]):  # taken back from where the factor may be spoilt
            size = 0
        if len(known) < (room := min(max_size, self.max_rank, columns.size) + 1):
            self.factor = aligned(room, padded(room))
            self.factor[:size, :size] = known[:size, :size]
        members = np.empty(len(self.factor), np.intp)
        members[:size] = columns.searchsorted(self.members[:size])
        objective = Objective(working.matrix, working.is_gram, *self._vectors())
        coefs = np.zeros((alphas.size, columns.size))
        coefs[0, columns.searchsorted(start.columns)] = start.coefs[0]

        cross = aligned(max(room, size), padded(columns.size))

        def run(factor: Floats) -> tuple[int, int, int]:
            goal = (max_size, self.max_rank), self.floor, alphas, coefs
            return follow_knots(objective, members, factor, cross, size, *goal)

        # Only a large factor makes the run long enough to be worth a thread.
        count, status, size = interruptible(run, self.factor)
        self.members, self._reached = columns[members[:size]], alphas[count - 1]
        found = Knots(alphas[:count], columns, coefs[:count])
        if self._reached >= low:
            return found, status
        n_optimal = _count_optimal(objective, found, low)
        # Very many knots for very little way are near copies that trade places for ever.
        is_crawling = status == UNDER_WAY and alphas[0] / 2 < self._reached < 1e-3 * low
        return found.take(slice(n_optimal)), STALLED if n_optimal < count or is_crawling else status


def _count_optimal(objective: Objective, found: Knots, low: float) -> int:
    """Count the knots before rounding takes over, as it may below α = `low`.

    From there on, a fit misses its KKT conditions by more than the one before it would.
    """
    first, matrix = (
        max(int(np.count_nonzero(found.alphas >= low)), 1),
        objective.matrix[:, : found.columns.size],
    )
    alphas, coefs = found.alphas[first:, None], found.coefs[first:]
    with np.errstate(all="ignore"):
        fitted = coefs @ matrix if objective.is_gram else coefs @ matrix.T @ matrix
        gradients = (objective.target - fitted - coefs * objective.ridge) / objective.weight
        # Their distance from α times a subgradient of the absolute value.
        errors = np.abs(gradients - alphas * np.sign(coefs)) - alphas * (coefs == 0)
    is_optimal = errors.max(axis=1) <= found.alphas[first - 1 : -1] + 1e-4 * low
    return first + int(np.append(is_optimal, False).argmin())


class BlockPivoting(Follower):
    """Solves at each α of `grid`, and skips the knots. Where it has stalled, `Lars` can go on.

    With `is_dual` it solves for the residual, which is quicker once a ridge term has let in about
    as many columns as there are rows.
    """

    def __init__(
        self, working: WorkingSet, ridge: Floats, max_size: int, grid: Floats, is_dual: bool = False
    ) -> None:
        super().__init__(working, ridge, max_size)
        self.grid, self.is_dual = _fill_gaps(self.alpha_max, grid), is_dual
        self.pause = max_size if is_dual and working.problem.design.n < _QUICK else _QUICK
        self._pivots: Floats = np.empty(0)
        self._signs: Floats = np.empty(0)
        if not is_dual:
            least = _PIVOT_NOISE * working.screening.noise / float(working.screening.weights.min())
            self.grid = self.grid[self.grid > max(least, LEAST_ALPHA * self.alpha_max)]
        self._pull = aligned_zeros(1, working.problem.design.n) if is_dual else self.factor

    def follow(self, start: Knots, size: int) -> tuple[Knots, int]:
        working, columns = self.working, self.working.columns
        alphas = np.concatenate([start.alphas, self.grid[self.grid < start.alphas[0]]])
        if alphas.size == 1:
            return start, STALLED
        held, terms = working.for_pivoting(), Terms(*self._vectors())
        most = min(self.max_size, self.max_rank, columns.size, 3 * size // 2 + 32)
        system, places = self._system(held, most), columns.searchsorted(start.columns)
        coefs, history = np.zeros((alphas.size, columns.size)), np.zeros((2, columns.size))
        history[0, places] = np.copysign(2 * alphas[0] * terms.weight[places], start.coefs[0])

        def run(_: Floats) -> tuple[int, int, bool]:
            known = self.members.size
            return follow_grid(held, terms, system, known, most, size, alphas, coefs, history)

        # Only a large factor or very many columns make the run long enough to be worth a thread.
        largest = held.matrix if held.matrix.size > 2 * BLOCK else self.factor
        count, n_active, has_stalled = interruptible(run, largest)
        members = system.members[:n_active]
        self.members, self._signs = columns[members], system.sign[members]
        coefs[0], coefs[0, places] = 0.0, start.coefs[0]
        found = Knots(alphas, columns, coefs).take(slice(max(count, 1)))
        return found, STALLED if has_stalled else ARRIVED

    def _system(self, held: Columns, most: int) -> System:
        """Allocate the work space for `most` active columns, and put the factor in it."""
        working, size = self.working, self.members.size
        width, length = working.columns.size, held.y.shape[1] or working.columns.size
        room = (length if self.is_dual else max(most, size)) + BATCH + 2 * LANES
        if len(self.factor) < room:
            known, pivots = self.factor, self._pivots
            self.factor, self._pivots = aligned_zeros(room, padded(room)), np.ones(room)
            if size:
                self.factor[:size, :size], self._pivots[:size] = known[:size, :size], pivots[:size]
        longest = max(width, len(self.factor)) + BATCH + 2 * LANES
        members, watched, places, queue = np.zeros((4, longest), np.intp)
        sign, score, ceiling = np.zeros((3, width))
        fit, residual = aligned_zeros(2, length)[:, None]
        members[:size] = working.columns.searchsorted(self.members)
        sign[members[:size]] = self._signs
        return System(
            self.is_dual,
            self.factor,
            self._pivots,
            members,
            sign,
            self._pull,
            score,
            residual,
            ceiling,
            watched,
            places,
            queue,
            masses=np.zeros(BATCH),
            vectors=aligned_zeros(BATCH + 2, self.factor.shape[1]),
            fit=fit,
            products=aligned(BATCH, longest),
            spread=aligned_zeros(fit.size, LANES) if held.starts.size else fit,
            rounded=np.zeros((1, held.rounded.shape[1]), np.int16),
        )


def _fill_gaps(alpha_max: float, grid: Floats) -> Floats:
    """Add penalties where `grid` has long steps, which are slow to take and to take back."""
    if grid[0] >= _LEAST_RATIO * alpha_max and (grid[1:] >= _LEAST_RATIO * grid[:-1]).all():
        return grid
    steps = alpha_max * _STEPS
    steps = steps[steps > grid[-1]]
    if grid.size == 1:
        return np.concatenate([steps, grid])
    below = (-grid).searchsorted(-steps, "right")
    above = np.concatenate([[np.inf], grid])[below]
    steps = steps[(grid[below] < _LEAST_RATIO * above) & (steps < above)]
    return np.sort(np.concatenate([steps, grid]))[::-1]
