"""The exact lasso path on any design: a kernel on a working set, certified by full passes."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from .._solvers import homotopy as solver
from .._solvers.jit import Bools, Floats, Ints
from ..design import Problem
from ..design.dense import submatrix
from ..design.storage import blocks
from ..path import interpolate

#: The most columns that may be active at once: the path's cost grows with the cube of this.
MAX_ACTIVE = 5000

_FIRST_STAGE = 64
_MAX_ANCHORS = 20
_FEW_KNOTS = 12  # so few are all anchors
_TINY = 1e-300  # stands for alpha = 0 where it multiplies a weight, which may be infinite

#: From the levels, columns and coefficients of some knots, which of them are far enough.
Goal = Callable[[Floats, Ints, Floats], Bools]


class Knots(NamedTuple):
    """The beginning of a path: its levels, and the coefficients (m, columns) at each."""

    alphas: Floats
    columns: Ints
    coefs: Floats
    complete: bool


def trace_lasso(
    problem: Problem,
    weights: Floats,
    *,
    ridge: Floats | None = None,
    floor: float = 0.0,
    max_size: int | None = None,
    first_size: int = _FIRST_STAGE,
    goal: Goal | None = None,
) -> Iterator[Knots]:
    """Yield ever longer beginnings of the lasso path.

    It minimises ``(RSS + ridge @ b**2) / 2 + alpha * weights @ abs(b)``.
    The path runs from the empty fit down to ``alpha = floor``, or until it would need more than
    `max_size` columns. The first beginning has up to `first_size` columns. With a `goal`, the
    path is expected to be short, and a beginning also ends at the first knot that meets it.
    """
    path = _Homotopy(problem, weights, ridge, floor, goal)
    cap = problem.design.p if max_size is None else max_size
    size = min(_next_size(0, first_size, problem.design.n), cap)
    while True:
        is_full = path.extend(size)
        complete = bool(path.alphas[-1] <= floor) or (is_full and size == cap)
        yield Knots(path.alphas, path.columns, path.coefs, complete)
        if complete:
            return
        if is_full and size >= MAX_ACTIVE:
            raise ValueError(
                f"The exact lasso path is limited to {MAX_ACTIVE} active columns, which it reached "
                f"at alpha={path.alphas[-1]:.4g}. Set max_features or a larger alpha, or use "
                "GroupLasso() with no groups, which solves the lasso on a grid without this limit."
            )
        step = min(size, max(128, size // 4))
        size = min(_next_size(size, size + step, problem.design.n), cap, MAX_ACTIVE)


def _next_size(size: int, wanted: int, n: int) -> int:
    """Pause just past 0.7·n: the rest of a path is the dearest part, and is seldom needed."""
    edge = int(0.7 * n) + 1
    return edge if size < edge <= 1.3 * wanted and n > _FIRST_STAGE else wanted


class _Homotopy:
    """A certified path, and the working set on which it is extended."""

    def __init__(
        self,
        problem: Problem,
        weights: Floats,
        ridge: Floats | None,
        floor: float,
        goal: Goal | None,
    ) -> None:
        self.problem, self.design, self.goal = problem, problem.design, goal
        self.weights, self.ridge, self.floor = weights, ridge, float(floor)
        strength = np.abs(problem.xty)
        # Correlations that are this far below the largest are rounding error.
        self.noise = max(1e-10 * strength.max(), 1e-14 * np.sqrt(problem.tss))
        #: How close each column is to entering; it ranks the columns for the working set.
        self.urgency = np.where(strength > self.noise, strength / weights, 0.0)
        self.alphas = np.array([self.urgency.max()])
        self.columns, self.coefs = np.empty(0, np.intp), np.empty((1, 0))
        self.max_rank = self.design.max_rank if ridge is None else self.design.p
        self.working = np.empty(0, np.intp)
        self.gram: Floats = np.empty((0, 0))

    def extend(self, size: int) -> bool:
        """Go on until another column would exceed `size`; tell whether that is why it ended."""
        kept = np.empty(0, np.intp)
        while self.alphas[-1] > self.floor:
            active = self.columns[self.coefs[-1] != 0]
            extra = 4 * (min(size, self.max_rank) - active.size) + 48
            self._choose_working_set(np.union1d(kept, active), extra // 3 if kept.size else extra)
            alphas, coefs, status = self._follow(size)
            met = np.flatnonzero(self.goal(alphas, self.working, coefs)[1:] if self.goal else [])
            if met.size:
                alphas, coefs = alphas[: met[0] + 2], coefs[: met[0] + 2]
            used = np.flatnonzero(coefs.any(axis=0))
            coefs = coefs.take(used, 1)
            valid, violators = alphas.size, used[:0]
            if self.working.size < self.design.p and alphas.size > 1:
                valid, violators = self._certify(alphas, used, coefs)
            self._append(alphas[1:valid], self.working[used], coefs[1:valid])
            # After a failure the working set only grows, so the loop ends.
            kept = np.union1d(self.working, violators) if violators.size else violators
            if not violators.size and (met.size or status == solver.AT_SIZE):
                return not met.size
        return False

    def _choose_working_set(self, kept: Ints, extra: int) -> None:
        design, p = self.design, self.design.p
        if self.working.size == p:
            return
        # A short path would use little of the whole Gram matrix.
        is_short = self.goal is not None and 2 * (kept.size + extra) <= p
        wants_gram = design.prefers_gram and (design.has_whole_gram or not is_short)
        if wants_gram or kept.size + extra >= 0.8 * p:
            self.working, self.gram = np.arange(p), design.whole_gram
            if self.ridge is not None:
                self.gram = self.gram + np.diag(self.ridge)
            return
        self.urgency[kept] = np.inf
        count = kept.size + extra
        # Columns that tie at the cut come too, so that of two copies the first always enters.
        cut = np.partition(self.urgency, p - count)[p - count]
        chosen = np.flatnonzero(self.urgency > max(cut * (1 - 1e-9), 0.0))
        if chosen.size > 2 * count:
            chosen = np.sort(chosen[np.argsort(-self.urgency[chosen], kind="stable")[: 2 * count]])
        self.gram, self.working = self._gram_of(chosen), chosen

    def _gram_of(self, chosen: Ints) -> Floats:
        """Return the Gram matrix of `chosen`, reusing that of the present working set."""
        known = np.isin(chosen, self.working, assume_unique=True)
        new = np.flatnonzero(~known)
        if 2 * new.size > chosen.size:
            gram, new = self.design.gram(chosen), np.arange(chosen.size)
        else:
            old = np.minimum(np.searchsorted(self.working, chosen), self.working.size - 1)
            gram = submatrix(self.gram, old)
            gram[new] = self.design.gram(chosen[new], chosen)
            gram[:, new] = gram[new].T
        if self.ridge is not None:
            gram[new, new] += self.ridge[chosen[new]]
        return gram

    def _follow(self, size: int) -> tuple[Floats, Floats, int]:
        """Run the kernel; return its knots, headed by the one that it started from."""
        working, active = self.working, np.flatnonzero(self.coefs[-1])
        room = 3 * (min(size, self.max_rank) - active.size) + 64
        alphas, coefs = np.empty(room), np.zeros((room, working.size))
        alphas[0] = self.alphas[-1]
        coefs[0, np.searchsorted(working, self.columns[active])] = self.coefs[-1, active]
        count, status = solver.follow(
            self.gram,
            self.problem.xty[working],
            self.weights[working],
            coefs[0].copy(),
            alphas[0],
            self.floor,
            size,
            self.max_rank,
            self.noise,
            alphas[1:],
            coefs[1:],
        )
        if status == solver.STALLED and alphas[count] < 1e-8 * self.alphas[0]:
            # Only rounding error is left to fit, and near copies would trade places for ever.
            alphas[count + 1], coefs[count + 1] = self.floor, coefs[count]
            count, status = count + 1, solver.AT_FLOOR
        if status == solver.STALLED:
            raise RuntimeError(f"The lasso path is stuck among ties at alpha={alphas[count]:.6g}.")
        # Rounding can put the event at which the last run stopped a hair below its own knot.
        hair = min(1e-13 * self.alphas[0], 1e-6 * alphas[0])
        if count and alphas[1] > max(alphas[0] - hair, self.floor):
            alphas[1], coefs[1] = alphas[0], coefs[0]
            return alphas[1 : count + 1], coefs[1 : count + 1], status
        return alphas[: count + 1], coefs[: count + 1], status

    def _certify(self, alphas: Floats, used: Ints, coefs: Floats) -> tuple[int, Ints]:
        """Check the columns outside the working set; return how many knots hold, and who objects.

        One pass gives the correlations at a few knots, the anchors. Between two anchors, a
        correlation differs from its interpolation by no more than the residual does from its own,
        which clears nearly every column. The rest are checked at each knot.
        """
        design, columns = self.design, self.working[used]
        anchors = np.arange(alphas.size) if alphas.size <= _FEW_KNOTS else _choose_anchors(alphas)
        excess = self.problem.correlations(columns, coefs[anchors])
        np.abs(excess, out=excess)
        self.urgency = excess[-1] / self.weights

        for row, alpha in zip(excess, alphas[anchors], strict=True):
            row -= max(alpha, _TINY) * self.weights  # what the correlation exceeds its bound by
        excess[:, self.working] = -np.inf
        failed = np.flatnonzero(excess[1:].max(axis=1) > self.noise)
        if anchors.size == alphas.size and not failed.size:
            return alphas.size, failed
        stop = failed[0] + 2 if failed.size else anchors.size
        anchors, end = anchors[:stop], anchors[stop - 1] + 1

        detour = coefs[:end] - interpolate(alphas[anchors], coefs[anchors], alphas[:end])
        gram = submatrix(self.gram, used)
        lengths = np.sqrt(np.abs(np.einsum("ij,ij->i", detour @ gram, detour)))
        between = np.maximum.reduceat(lengths, anchors[:-1])
        slack = np.maximum(np.append(between, 0.0), np.append(0.0, between))
        suspects = np.flatnonzero((excess[:stop] > self.noise - slack[:, None]).any(axis=0))

        first = np.full(suspects.size, end)
        for part in blocks(suspects.size, max(used.size, end)):
            some = suspects[part]
            corr = self.problem.xty[some] - coefs[1:end] @ design.gram(columns, some)
            broken = (
                np.abs(corr)
                > np.maximum(alphas[1:end, None], _TINY) * self.weights[some] + self.noise
            )
            first[part] = np.where(broken.any(axis=0), broken.argmax(axis=0) + 1, end)
        valid = first.min(initial=end)
        if valid == end and failed.size:  # the two ways of computing differ by rounding
            return end - 1, np.array([excess[stop - 1].argmax()])
        order = np.lexsort((-excess[stop - 1, suspects], first))[: max(self.working.size // 2, 32)]
        return valid, suspects[order[first[order] < end]]

    def _append(self, alphas: Floats, columns: Ints, coefs: Floats) -> None:
        used = coefs.any(axis=0)
        columns, m = columns[used], self.alphas.size
        merged = np.union1d(self.columns, columns)
        grown = np.zeros((m + alphas.size, merged.size))
        grown[:m, np.searchsorted(merged, self.columns)] = self.coefs
        grown[m:, np.searchsorted(merged, columns)] = coefs[:, used]
        self.alphas, self.columns, self.coefs = np.append(self.alphas, alphas), merged, grown


def _choose_anchors(alphas: Floats) -> Ints:
    """Choose knots, both ends included, between which the path bends by about equal amounts.

    Each knot turns the residual in a new direction, so over k steps of relative length d it
    strays about (k·d^(2/3))^(3/2) from its chord.
    """
    bend = np.append(0.0, np.cumsum((1 - alphas[1:] / alphas[:-1]) ** (2 / 3)))
    count = min(int(bend[-1] / 0.6) + 2, _MAX_ANCHORS)
    inner = np.searchsorted(bend, np.arange(count - 1) * (bend[-1] / (count - 1)))
    return np.union1d(inner, [alphas.size - 1])
