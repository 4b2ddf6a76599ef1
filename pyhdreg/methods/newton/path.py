"""Following a path of penalties: batches of fits on a working set, each checked by one pass."""

import warnings
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from ..._solvers.likelihood import newton
from ..._solvers.likelihood.losses import GAUSSIAN, HUBER, Terms
from ..._typing import Bools, Floats, Ints
from ...design import Design
from ..screening import Screening
from .penalty import Penalty
from .working_set import WorkingSet

#: The default tolerance, which gives coefficients to about six digits.
TOLERANCE = 1e-6

# The fits between two checks of the KKT conditions.
_BATCH = 10
# With no more values than this, all the columns stay in the cache, and screening would cost more.
_SMALL = 2**18
# The working set takes the groups whose screening score is above this, and starts so wide.
_LIKELY, _LEAST_COLUMNS = 0.85, 48
# A gradient below this share of the null fit's residuals is rounding error.
_NOISE = 1e-12
# A convex penalty is led down to the first α that is asked for by steps of this ratio, down to this
# share of the top. With ten rows for each column, Newton's method can take far longer steps,
# and needs none where there is no penalty.
_LEAD_RATIO, _TALL_LEAD_RATIO, _LEAD_END = 0.7, 0.1, 1e-4


@dataclass(eq=False)
class Solutions:
    """Fits at the penalties `alphas`, on the `groups` that some of them use."""

    alphas: Floats
    mus: Floats
    groups: Ints
    penalty: Penalty
    #: The number of groups that could have been used.
    n_groups: int
    #: The coefficients (m, tasks, columns) of `Design.free_columns`, and of the latent columns.
    free: Floats
    latent: Floats
    losses: Floats
    #: Whether the path has ended.
    complete: bool

    @cached_property
    def is_free(self) -> Bools:
        """Which latent coefficients are neither 0 nor at a bound."""
        lower, upper = self.penalty.bases.limits()
        return (self.latent != 0) & (lower < self.latent) & (self.latent < upper)

    def take(self, which: Ints | slice) -> "Solutions":
        """Return some of the fits, as a whole path."""
        names = "alphas", "mus", "free", "latent", "losses"
        taken = {name: vars(self)[name][which] for name in names}
        return replace(self, complete=True, **taken).trimmed()

    def trimmed(self) -> "Solutions":
        """Drop the groups that no fit uses."""
        owner = np.arange(self.groups.size).repeat(self.penalty.ranks)
        is_used = np.zeros(self.groups.size, bool)
        is_used[owner[self.latent.any(axis=(0, 1))]] = True
        penalty, latent = (
            self.penalty.take(np.flatnonzero(is_used)),
            self.latent[..., is_used[owner]],
        )
        return replace(self, groups=self.groups[is_used], penalty=penalty, latent=latent)


class NewtonPath:
    """The minima of a loss plus a penalty. `start` has the intercepts that the null fit starts at.

    Attributes
    ----------
    alpha_max : float
        The least α at which no group with a threshold is active.
    null_loss : float
        The loss of that fit.
    """

    def __init__(
        self, design: Design, terms: Terms, penalty: Penalty, start: Floats, tol: float
    ) -> None:
        self.design, self.terms, self.penalty, self.root_n = design, terms, penalty, design.n**0.5
        self._is_tall = design.n > 10 * design.p
        self.working = working = WorkingSet(design, terms, penalty)
        working.add(np.flatnonzero(penalty.is_forced))
        posed, n_tasks, is_squared = working.posed, len(terms.y), terms.kind == GAUSSIAN
        point = np.clip(0.0, posed.lower, posed.upper)
        constant = design.free_columns @ design.sqrt_weights
        point[: constant.size * n_tasks] = np.outer(constant, start).ravel()
        # The null fit holds whatever has a penalty as near to zero as its bounds allow.
        is_held = (posed.weights + posed.shrinkages > 0).repeat(np.diff(posed.starts))
        lower, upper = np.where(is_held, point, [posed.lower, posed.upper])
        # Only under squared error does the linear predictor have units.
        unit = (float(terms.y[0] ** 2 @ terms.weights) / design.n) ** 0.5 if is_squared else 1.0
        size = unit * design.n if terms.kind in (GAUSSIAN, HUBER) else float(terms.y.sum())
        tol *= unit
        self._path = newton.Path(
            np.zeros(1),
            np.zeros(1),
            np.zeros((1, point.size)),
            np.zeros(1),
            np.zeros((_BATCH + 1, *terms.y.shape)),
            np.zeros(1, np.intp),
            size * unit,
            1e-3 * tol * self.root_n,
            _NOISE * size / self.root_n,
            -np.inf,
            np.inf,
        )
        working.restart(0, point, self._path.residuals[0])
        working.posed = posed._replace(lower=lower, upper=upper)
        self._solve(1)
        working.posed, self._path = posed, self._path._replace(tol=tol * self.root_n)
        self.null_loss = float(self._path.losses[0])
        gradient = design.correlate(self._path.residuals[0] / design.sqrt_weights)
        noise = 100 * self._path.noise
        self.screening = Screening(design, penalty.thresholds, gradient, noise, penalty, 1e-9)
        self.alpha_max = self.screening.alpha_max / self.root_n

    def stop_at_saturation(self, least_loss: float, collapse: float) -> None:
        """End the path before a fit whose loss is below `least_loss`, or that diverges.

        Under Huber's loss, end it where the scale vanishes on more than `collapse` columns.
        """
        self._path = self._path._replace(least_loss=least_loss, max_columns=collapse)

    def at(self, alphas: Floats, grid: Floats, max_columns: int) -> Solutions:
        """Return the fits at some decreasing penalties, as long as they have `max_columns`.

        A concave penalty is led down to them by `grid`, to find the minimum that its path would.
        """
        if not self.penalty.concavity:
            ratio = _TALL_LEAD_RATIO if self._is_tall else _LEAD_RATIO
            end = 1.0 if self._is_tall and not alphas[0] else _LEAD_END
            grid = grid[0] * ratio ** np.arange(1, np.log(end) / np.log(ratio))
        lead = grid[grid > alphas[0] * (1 + 1e-9)]
        alphas = np.append(lead, alphas)
        *_, count = self._advance(alphas)
        return _within(self._solutions(alphas[:count], min(lead.size, count - 1)), max_columns)

    def along(self, alphas: Floats, max_columns: int) -> Iterator[Solutions]:
        """Yield ever longer prefixes of the path at `alphas`, as long as it has `max_columns`."""
        for count in self._advance(alphas):
            solved = _within(self._solutions(alphas[:count], 0), max_columns)
            yield solved
            if solved.complete:
                return

    def _advance(self, alphas: Floats) -> Iterator[int]:
        """Yield the number of fits known to be right. Row 0 of the path is the null fit."""
        path, working, count = self._path, self.working, alphas.size + 1
        mus = self.root_n * np.append(max(self.alpha_max, alphas[0]), alphas)
        self._path = path._replace(
            mus=mus,
            logs=np.log(np.maximum(mus, 1e-300)),
            coefs=path.coefs[[0] * count],
            losses=np.full(count, self.null_loss),
            iterations=np.zeros(count, np.intp),
        )
        done, self._has_ended, is_first = 1, False, True
        while not self._has_ended:
            is_complete = self._grow(done, is_first)
            end = min(done + _BATCH, count)
            if self.penalty.is_ridge:
                # The factor holds the ridge term. If that were far too large, so would be the error
                # that a short step hides.
                end = done + int(np.count_nonzero(mus[done:end] >= mus[done] / 2))
                working.state.counts[newton.PATIENCE] = 0
            stop, status = self._solve(end)
            residuals, good = self._path.residuals, stop
            if stop > done and not is_complete:
                batch = residuals[np.arange(done, stop) % len(residuals)] / self.design.sqrt_weights
                good = done + self.screening.check_kkt(mus[done:stop], batch, working.groups)
            is_first, is_longer = False, good > done
            self._has_ended = good == stop and (stop == count or status != newton.SOLVED)
            done = good
            if is_longer or self._has_ended:
                yield done - 1

    def _grow(self, done: int, is_first: bool) -> bool:
        """Add the groups that may soon enter; tell whether the working set has them all."""
        working, screening, path = self.working, self.screening, self._path
        ranks, candidates = self.penalty.ranks, np.isfinite(self.penalty.weights)
        candidates[working.groups] = False
        width = int(ranks[candidates].sum())
        needs_all = self._is_tall and not path.mus[done] and self.alpha_max > 0
        if needs_all or ranks.sum() * self.design.n <= _SMALL or width <= _LEAST_COLUMNS:
            groups = np.flatnonzero(candidates)
        else:
            active = np.count_nonzero(path.coefs[done - 1]) // working.n_tasks
            likely = 0 if is_first else ranks[candidates & (screening.scores > _LIKELY)].sum()
            wanted = min(max(likely, _LEAST_COLUMNS * is_first), 2 * (active + _LEAST_COLUMNS))
            groups = screening.best(int(wanted), working.groups) if wanted else working.groups[:0]
        if groups.size:
            working.add(groups)
            coefs = np.zeros((len(path.coefs), working.state.point.size))
            coefs[:done, : path.coefs.shape[1]] = path.coefs[:done]
            self._path = path = path._replace(coefs=coefs)
        if groups.size or working.state.counts[newton.FIT] != done:
            last = path.residuals[(done - 1) % len(path.residuals)]
            working.restart(done, path.coefs[done - 1], last)
        return groups.size == candidates.sum()

    def _solve(self, stop: int) -> tuple[int, int]:
        """Solve up to the row `stop`. Return how far that went, and why it ended."""
        working, path = self.working, self._path
        arguments = self.terms, working.columns, working.posed, working.metric, path, working.state
        while (status := newton.follow_path(*arguments, stop)) in newton.GO_ON:
            fit = working.state.counts[newton.FIT]
            if status == newton.FACTORISE:
                working.factorise()
            elif status == newton.UNCONVERGED:
                warnings.warn(
                    f"The solver did not converge at alpha={path.mus[fit - 1] / self.root_n:.6g}.",
                    ConvergenceWarning,
                    stacklevel=2,
                )
        done = int(working.state.counts[newton.FIT])
        # A concave penalty can leap from the empty fit to separation, which is then worth keeping.
        if (
            status == newton.SATURATED
            and path.coefs[done - 2, working.n_free * working.n_tasks :].any()
        ):
            done -= 1
        return done, status

    def _solutions(self, alphas: Floats, first: int) -> Solutions:
        working, rows = self.working, slice(first + 1, alphas.size + 1)
        coefs = self._path.coefs[rows].reshape(alphas.size - first, -1, working.n_tasks).mT
        free, latent = np.split(coefs, [working.n_free], axis=2)
        return Solutions(
            alphas[first:],
            alphas[first:] * self.root_n,
            working.groups,
            working.penalty,
            int(np.isfinite(self.penalty.weights).sum()),
            free.copy(),
            latent,
            self._path.losses[rows].copy(),
            self._has_ended,
        ).trimmed()


def _within(solved: Solutions, max_columns: int) -> Solutions:
    """End the path before the first fit with too many columns."""
    if solved.latent.shape[2] <= max_columns:
        return solved
    is_too_large = solved.latent.any(axis=1).sum(axis=1) > max_columns
    if is_too_large[0]:
        alpha = solved.alphas[0]
        raise ValueError(f"alpha={alpha:.6g} selects more columns than max_features allows.")
    return solved.take(slice(is_too_large.argmax())) if is_too_large.any() else solved
