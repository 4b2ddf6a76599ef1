"""What the methods with a penalty on groups share: their grid of α, and their candidates."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from ..._typing import Floats
from ...candidates import Levels
from ...design import Design, LeastSquares
from ..linear import SparseMethod
from .descent import Descent, Solutions
from .fits import MAX_JACOBIAN, GroupFits
from .penalty import GroupPenalty
from .task_fits import TaskFits

#: The number of penalties in the default grid, unless it has to go on.
N_ALPHAS = 100
#: The default tolerance. Ten times as much would begin to change the groups that rules select.
TOLERANCE = 1e-4

# It goes on in steps of this ratio, so many at a time, down to this share of alpha_max.
_RATIO, _EXTENSION, _BOTTOM = 0.85, 6, 1e-9
# It ends once df is this share of the rows, or the thresholds are this share of σ.
_SATURATED, _NEGLIGIBLE = 0.75, 0.01
# Past this share it ends if GCV rises, or if the penalty is concave: that is a search among
# supports, which can fit any noise with half the rows.
_SEARCHED = 0.5
# The number of columns used by which a rule first sees the path, unless groups are wide.
_FIRST_STAGE = 128


def trace_groups(
    method: SparseMethod,
    problem: LeastSquares,
    penalty: GroupPenalty,
    levels: Levels | None,
    n_groups: int | None = None,
    tol: float = TOLERANCE,
) -> Iterator[GroupFits]:
    """Yield the fits at `levels`, or ever longer prefixes of the path on the default grid.

    Given `n_groups`, a support is weighed as a choice among so many groups, not among columns.
    """
    design, descent = problem.design, Descent(problem, penalty, tol)
    sqrt_n, cap = np.sqrt(design.n), method._size_cap(design)
    alphas = _default_grid(design, descent.mu_max / sqrt_n)
    n_warm_up, end = 0, min(N_ALPHAS, alphas.size)
    growth = 2.0 if penalty.concavity else 1.5  # a rule's look at a search costs more
    stage = max(_FIRST_STAGE, 3 * int(penalty.bases.ranks.max()))
    if levels is not None:
        # The default grid leads down to the first α, so a concave penalty finds the minimum
        # that its path would. A convex one needs only enough of it for a warm start.
        warm_up = alphas[alphas > levels["alpha"][0] * (1 + 1e-9)][:: 1 if penalty.concavity else 4]
        alphas = np.append(warm_up, levels["alpha"])
        n_warm_up, end, stage = warm_up.size, alphas.size, penalty.bases.columns.size + 1

    candidates = partial(_candidates, method, problem, n_groups)
    done, n_idle, traces = 0, 0, dict[int, float]()

    def staged(fits: GroupFits, solved: Solutions, complete: bool) -> GroupFits:
        fits.complete, fits.traces = complete, traces
        fits.read_gram = partial(descent.gram, solved.groups)
        return fits

    while True:
        due = min(stage + n_idle, cap + 1) if cap < design.p else stage + n_idle
        done += descent.advance(sqrt_n * alphas[done:end], max(due - descent.n_active, 8))
        if done <= n_warm_up or (done < end and descent.n_active < due):
            continue
        solved = descent.solutions(n_warm_up)
        n_fits = n_within_cap = done - n_warm_up
        fitted = alphas[n_warm_up:done]
        if cap < min(solved.penalty.bases.columns.size, design.p):
            sizes = candidates(fitted, solved).supports.sum(axis=1)
            n_within_cap = int(np.append(sizes > cap, True).argmax())
        # A prefix ends where its fits have used `stage` columns. Where the solver happens to pause
        # depends on how X is stored, and must not decide where a rule can stop.
        entries = np.bincount((solved.norms > 0).argmax(axis=0), solved.penalty.bases.ranks, n_fits)
        n_used = entries.cumsum().astype(np.intp)
        n_idle, most = descent.n_active - int(n_used[-1]), min(n_within_cap, end - n_warm_up - 1)
        while (count := int(n_used.searchsorted(stage)) + 1) <= most:
            yield staged(candidates(*_first(fitted, solved, count)), solved, complete=False)
            stage = int(growth * n_used[count - 1])
        if n_within_cap < n_fits:
            yield candidates(*_first(fitted, solved, n_within_cap))
            return
        if done == end:
            fits = candidates(fitted, solved)
            if end < alphas.size and _goes_on(fits, penalty):
                end = min(end + _EXTENSION, alphas.size)
            if done < end and n_used[-1] > MAX_JACOBIAN:
                continue  # a few more fits cost less than a rule's look at so many columns
            yield staged(fits, solved, complete=done == end)
            if done == end:
                return
            stage = max(stage, int(growth * n_used[-1]))


def _default_grid(design: Design, alpha_max: float) -> Floats:
    """Return grpreg's penalties, followed by all that may be needed after them."""
    if not alpha_max:
        return np.zeros(1)
    end = 1e-4 if design.n > design.p else 0.05
    further = _RATIO ** np.arange(1, np.log(_BOTTOM / end) / np.log(_RATIO))
    return alpha_max * np.append(end ** (np.arange(N_ALPHAS) / (N_ALPHAS - 1)), end * further)


def _goes_on(fits: GroupFits, penalty: GroupPenalty) -> bool:
    """Tell whether lower penalties could still give a useful fit.

    They could until the fit nears interpolation, or every threshold is negligible beside the noise.
    Nearly collinear columns enter only at thresholds far below it.
    """
    # One column's entry can raise GCV from one level to the next, so it is taken over a longer way.
    earlier = max(np.count_nonzero(fits.mus >= 2 * fits.mus[-1]) - 1, 0)
    design, last = fits.problem.design, np.array([earlier, len(fits) - 1])
    n, df = design.n - design.n_free, fits.independent_df[last] / fits.latent.shape[1]
    left = np.maximum(n - df, 1.0)
    variances = (fits.residuals(last).reshape(2, -1) ** 2).sum(axis=1) / left
    if fits.can_interpolate and df[1] >= _SEARCHED * n:
        gcv_rises = variances[1] / left[1] > variances[0] / left[0]
        if penalty.concavity or gcv_rises or df[1] >= _SATURATED * n:
            return False
    threshold = fits.mus[-1] * penalty.weights[np.isfinite(penalty.weights)].max()
    return bool(threshold > _NEGLIGIBLE * np.sqrt(variances[1]))


def _candidates(
    method: SparseMethod,
    problem: LeastSquares,
    n_groups: int | None,
    alphas: Floats,
    solved: Solutions,
) -> GroupFits:
    bases = solved.penalty.bases
    columns, coefs = bases.collect(bases.to_columns(solved.latent))
    is_active = solved.norms > 0
    selected = bases.collect(is_active.repeat(bases.sizes, axis=1))[1] > 0
    fits = (GroupFits if problem.y.ndim == 1 else TaskFits)(
        method=method,
        problem=problem,
        levels={"alpha": alphas},
        columns=columns,
        coefs=coefs[:, 0] if problem.y.ndim == 1 else coefs,
        selected=selected,
        n_groups=n_groups,
        group_counts=None if n_groups is None else is_active.sum(axis=1),
        groups=solved.groups,
        penalty=solved.penalty,
        latent=solved.latent,
    )
    fits.norms = solved.norms
    return fits


def _first(alphas: Floats, solved: Solutions, count: int) -> tuple[Floats, Solutions]:
    """Keep the first `count` fits. There are none only if max_features admits none."""
    if not count:
        raise ValueError(f"alpha={alphas[0]:.6g} selects more columns than max_features allows.")
    return alphas[:count], solved._replace(latent=solved.latent[:count], norms=solved.norms[:count])
