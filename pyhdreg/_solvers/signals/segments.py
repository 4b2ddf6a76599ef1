"""Optimal segmentation by functional pruning (Rigaill, 2015; Maidstone and others, 2017).

It minimises RSS + penalty·(number of changes), or the RSS for a given number of changes.

The least cost of the points so far, as a function of the last segment's height, is piecewise
quadratic. Each piece belongs to one start of that segment, and a start that owns no piece can
never be optimal again. On noisy data about 2·log n pieces remain.
"""

import math

import numpy as np

from ..._typing import Floats, Ints
from ..jit import inner_kernel, lean_kernel

# A piece is cost + weight·(height − mean)², from the end of the piece before it up to `end`.
_END, _WEIGHT, _MEAN, _COST, _START = range(5)

# Pieces that one call may update, so that it returns within a fraction of a second.
_BUDGET = 50_000_000


def best_with_penalty(values: Floats, weights: Floats, penalty: float) -> Ints:
    """Return the starts of the segments that minimise ``RSS + penalty * (number of changes)``."""
    costs = np.zeros(values.size + 1)
    last = _sweep(values, weights, costs, penalty, costs)
    starts = np.empty(values.size, np.intp)
    return starts[_trace_back(last, starts) :].copy()


def best_with_count(values: Floats, weights: Floats, changes: int) -> Ints:
    """Return the starts of the segments that minimise the RSS with this many changes.

    As in Hirschberg's alignment, sweeps from both ends find the middle change, and each side is
    then solved alone. That doubles the work, and keeps no table of changes by points.
    """
    if not changes:
        return np.zeros(1, np.intp)
    before = changes // 2
    after = changes - before - 1
    forward = _least_costs(values, weights, before)
    backward = _least_costs(values[::-1].copy(), weights[::-1].copy(), after)[::-1]
    cut = before + 1 + (forward + backward)[before + 1 : values.size - after].argmin()
    left = best_with_count(values[:cut], weights[:cut], before)
    return np.append(left, cut + best_with_count(values[cut:], weights[cut:], after))


@lean_kernel
def segments_rss(values: Floats, weights: Floats, starts: Ints) -> float:
    """Return the weighted sum of squares about the means of the segments."""
    rss = 0.0
    for k in range(starts.size):
        end = starts[k + 1] if k + 1 < starts.size else values.size
        y, w = values[starts[k] : end], weights[starts[k] : end]
        total = weight = squares = 0.0
        for i in range(y.size):
            total, weight = total + w[i] * y[i], weight + w[i]
        mean = total / weight
        for i in range(y.size):
            squares += w[i] * (y[i] - mean) ** 2
        rss += squares
    return rss


def _least_costs(values: Floats, weights: Floats, changes: int) -> Floats:
    """Return the least RSS of the first 0, 1, ... points, with at most this many changes."""
    costs = np.full(values.size + 1, np.inf)
    costs[0] = 0.0
    for _ in range(changes + 1):
        entry, costs = costs, np.zeros(costs.size)
        _sweep(values, weights, entry, 0.0, costs)
    return costs


def _sweep(values: Floats, weights: Floats, entry: Floats, penalty: float, costs: Floats) -> Ints:
    """Set ``costs[t]`` to the least ``entry[s] + penalty + RSS(s to t)``, and return each s.

    `entry` may be `costs` itself.
    """
    last = np.zeros(costs.size, np.intp)
    # The range is widened so that no piece of a constant signal is empty.
    low, high = np.nextafter(values.min(), -np.inf), np.nextafter(values.max(), np.inf)
    pieces = np.array([[high, 0.0, 0.0, np.inf, 0.0]])
    done, count = 0, 1
    while done < values.size:
        room = np.empty((2, max(8 * count, 256), 5))
        room[done % 2, :count] = pieces[:count]
        done, count = _advance(values, weights, entry, penalty, low, done, count, room, costs, last)
        pieces = room[done % 2]
    return last


@lean_kernel
def _advance(
    values: Floats,
    weights: Floats,
    entry: Floats,
    penalty: float,
    lowest: float,
    done: int,
    count: int,
    room: Floats,
    costs: Floats,
    last: Ints,
) -> tuple[int, int]:
    """Take points while there is room and budget; return the numbers of points and of pieces."""
    spent = 0
    while done < values.size and spent < _BUDGET and 2 * count < room.shape[1]:
        old, new = room[done & 1], room[~done & 1]
        value, weight, opening = values[done], weights[done], entry[done] + penalty
        # A segment that starts here costs `opening` at any height, and wins where that is less.
        size, low, covered = 0, lowest, lowest
        least, start = np.inf, 0.0
        for i in range(count):
            high, total, mean, cost = old[i, _END], old[i, _WEIGHT], old[i, _MEAN], old[i, _COST]
            first, final, slack = low, high, opening - cost
            low = high
            if not slack > 0:
                continue
            if total * max((first - mean) ** 2, (final - mean) ** 2) > slack:
                radius = math.sqrt(slack / total)
                first, final = max(first, mean - radius), min(final, mean + radius)
                if first > final:
                    continue
            if first > covered:
                _write(new, size, first, weight, value, opening, done)
                size += 1
            share, gap = weight / (total + weight), value - mean
            cost += total * share * gap * gap
            _write(new, size, final, total + weight, mean + share * gap, cost, old[i, _START])
            size, covered = size + 1, final
            if cost < least:
                least, start = cost, old[i, _START]
        if covered < low:
            _write(new, size, low, weight, value, opening, done)
            size += 1
        if opening < least:
            least, start = opening, done
        spent, count, done = spent + count, size, done + 1
        costs[done], last[done] = least, int(start)
    return done, count


@inner_kernel
def _write(
    pieces: Floats, i: int, end: float, weight: float, mean: float, cost: float, start: float
) -> None:
    pieces[i, _END], pieces[i, _WEIGHT], pieces[i, _MEAN] = end, weight, mean
    pieces[i, _COST], pieces[i, _START] = cost, start


@lean_kernel
def _trace_back(last: Ints, starts: Ints) -> int:
    """Fill the end of `starts`, and return where they begin."""
    position, point = starts.size, starts.size
    while point:
        position, point = position - 1, last[point]
        starts[position] = point
    return position
