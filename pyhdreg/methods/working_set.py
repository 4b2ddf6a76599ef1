"""The columns on which the lasso's path is followed, and the check that no others are needed."""

import numpy as np

from .._solvers.jit import Floats, Ints
from ..design import Problem
from ..design.dense import submatrix
from ..design.storage import BLOCK, blocks
from .knots import Knots

# A design with no more values than this stays in the processor's cache.
_CACHED = 2**17
_MAX_ANCHORS = 20
_FEW_KNOTS = 6  # so few are all anchors
_TINY = 1e-300  # stands for alpha = 0 where it multiplies a weight, which may be infinite


class WorkingSet:
    """Some of a problem's columns. `is_short` says that the path is expected to use few of them.

    Attributes
    ----------
    columns : ndarray of int
        In increasing order.
    matrix : ndarray
        Their Gram matrix if `is_gram`; else the whole design (n, p), which is then small.
    urgency : ndarray (p,)
        How close each column is to entering. Those with infinity must be in the next set.
    noise : float
        Correlations below this are rounding error.
    """

    def __init__(self, problem: Problem, weights: Floats, is_short: bool) -> None:
        self.problem, self.weights, self.is_short = problem, weights, is_short
        strength = np.abs(problem.xty)
        self.noise = max(1e-10 * float(strength.max()), 1e-14 * problem.tss**0.5)
        self.urgency = (strength > self.noise) * strength / weights
        self.columns, self.is_gram = np.empty(0, np.intp), True
        self.matrix: Floats = np.empty((0, 0))
        # The columns' values, while they are few enough to keep: reading them again is slow.
        self._block: Floats | None = np.empty((0, problem.design.n))

    @property
    def is_whole(self) -> bool:
        """Whether no column is outside."""
        return self.columns.size == self.weights.size

    def choose(self, extra: int) -> None:
        """Take the columns that must be held, and the `extra` most urgent; or all, if cheaper."""
        design, count = self.problem.design, np.count_nonzero(self.urgency == np.inf) + extra
        n, p = design.n, design.p
        uses_few = (self.is_short and 2 * count <= p) or p > 3 * n
        if uses_few and n * p <= _CACHED and not design.has_whole_gram:
            self.columns, self.is_gram = np.arange(p), False
            self.matrix = design.columns(self.columns, order="F").T
        elif count >= 0.8 * p or (design.prefers_gram and (design.has_whole_gram or not uses_few)):
            self.columns, self.matrix = np.arange(p), design.whole_gram
        else:
            self._hold(_most_urgent(self.urgency, count))

    def certify(self, knots: Knots) -> int:
        """Check the columns outside; return how many knots hold, and renew `urgency`.

        One pass gives the correlations at a few knots, the anchors. Between two anchors, a
        correlation differs from its interpolation by no more than the residual does from its own,
        which clears nearly every column. The rest are checked at each knot.
        """
        anchors = _choose_anchors(knots)
        excess = self._correlations(knots.take(anchors))
        np.abs(excess, out=excess)
        self.urgency = excess[-1] / self.weights

        for row, alpha in zip(excess, knots.alphas[anchors], strict=True):
            row -= max(alpha, _TINY) * self.weights + self.noise  # by how much it is too large
        excess[:, self.columns] = -np.inf
        failed = np.flatnonzero(excess[1:].max(axis=1) > 0)
        if anchors.size == knots.alphas.size and not failed.size:
            return anchors.size
        stop = failed[0] + 2 if failed.size else anchors.size
        end, excess = anchors[stop - 1] + 1, excess[:stop]
        slack = self._detours(knots.take(slice(end)), anchors[:stop])
        suspects = np.flatnonzero((excess > -slack[:, None]).any(axis=0))

        first = self._first_violations(knots.take(slice(1, end)), suspects) + 1
        valid = int(first.min(initial=end))
        if valid == end and failed.size:  # the two ways of computing differ by rounding
            self.urgency[excess[-1].argmax()] = np.inf
            return end - 1
        order = np.lexsort((-excess[-1, suspects], first))[: max(self.columns.size // 2, 32)]
        self.urgency[suspects[order[first[order] < end]]] = np.inf
        return valid

    def _hold(self, chosen: Ints) -> None:
        """Replace the columns, and reuse what is known of those that stay."""
        design = self.problem.design
        at = np.searchsorted(self.columns, chosen)
        is_new = np.append(self.columns, -1)[at] != chosen
        new, at[is_new] = np.flatnonzero(is_new), 0
        is_dear = design.features.storage.is_sparse or chosen.size * design.n > 2 * BLOCK
        if is_dear or design.has_whole_gram or self._block is None:
            self._block = None
        elif new.size == chosen.size:
            self._block = design.columns(chosen)
        else:
            self._block = self._block[at]
            self._block[new] = design.columns(chosen[new], order="K")

        block = self._block
        if 2 * new.size > chosen.size:
            self.matrix = design.gram(chosen) if block is None else block @ block.T
        else:
            rows = design.gram(chosen[new], chosen) if block is None else block[new] @ block.T
            self.matrix = submatrix(self.matrix, at)
            self.matrix[new], self.matrix[:, new] = rows, rows.T
        self.columns = chosen

    def _correlations(self, knots: Knots, others: Ints | None = None) -> Floats:
        """Return the inner products of `others`, by default all columns, with each residual."""
        problem, design = self.problem, self.problem.design
        if self._block is None:
            if others is None:
                return problem.correlations(knots.columns, knots.coefs)
            return problem.xty[others] - knots.coefs @ design.gram(knots.columns, others)
        used = self._block[np.searchsorted(self.columns, knots.columns)]
        if others is None:
            return design.correlate(problem.y - knots.coefs @ used)
        factors = knots.coefs, used, design.columns(others, order="K").T
        return problem.xty[others] - np.linalg.multi_dot(factors)

    def _detours(self, knots: Knots, anchors: Ints) -> Floats:
        """Return how far the residual strays from its chords, on either side of each anchor."""
        detour = knots.coefs - knots.take(anchors).coefs_at(knots.alphas)
        gram = submatrix(self.matrix, np.searchsorted(self.columns, knots.columns))
        lengths = np.sqrt(np.abs(np.einsum("ij,ij->i", detour @ gram, detour)))
        between = np.maximum.reduceat(lengths, anchors[:-1])
        return np.maximum(np.append(between, 0.0), np.append(0.0, between))

    def _first_violations(self, knots: Knots, suspects: Ints) -> Ints:
        """Return the first knot at which each suspect exceeds its bound, or else their number."""
        first, alphas = np.empty_like(suspects), np.maximum(knots.alphas[:, None], _TINY)
        height = 0 if self._block is None else self.problem.design.n
        for part in blocks(suspects.size, max(*knots.coefs.shape, height)):
            bounds = alphas * self.weights[suspects[part]] + self.noise
            broken = np.abs(self._correlations(knots, suspects[part])) > bounds
            first[part] = np.where(broken.any(axis=0), broken.argmax(axis=0), alphas.size)
        return first


def _most_urgent(urgency: Floats, count: int) -> Ints:
    """Columns that tie at the cut come too, so that of two copies the first always enters."""
    cut = np.partition(urgency, -count)[-count]
    chosen = np.flatnonzero(urgency > max(cut * (1 - 1e-9), 0.0))
    if chosen.size > 2 * count:
        chosen = np.sort(chosen[np.argsort(-urgency[chosen], kind="stable")[: 2 * count]])
    return chosen


def _choose_anchors(knots: Knots) -> Ints:
    """Choose knots, both ends included, between which the path bends by about equal amounts.

    Each knot turns the residual in a new direction, so over k steps of relative length d it
    strays about (k·d^(2/3))^(3/2) from its chord. A step on a grid may hide several knots.
    """
    alphas = knots.alphas
    if alphas.size <= _FEW_KNOTS:
        return np.arange(alphas.size)
    hidden = np.maximum(np.diff(np.count_nonzero(knots.coefs, axis=1)), 1)
    bend = np.append(0.0, np.cumsum(np.cbrt(hidden * (1 - alphas[1:] / alphas[:-1]) ** 2)))
    count = min(int(bend[-1] / 1.2) + 2, _MAX_ANCHORS)
    inner = np.searchsorted(bend, np.arange(count - 1) * (bend[-1] / (count - 1)))
    return np.union1d(inner, [alphas.size - 1])
