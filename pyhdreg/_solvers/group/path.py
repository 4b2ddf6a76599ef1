"""From one μ to the next: extrapolate, solve on the active set, and scan the working set."""

import numpy as np

from ..._typing import Floats, Ints
from ..jit import inner_kernel, lean_kernel
from ..rows import ZERO, dot
from .active import FULL, VIOLATED, Active, Screen, restrict, scan
from .steps import Scratch, accept, descend, sweep_cost
from .subproblem import Subproblem, load

#: The number of past solutions that a warm start looks at.
TRAIL = 6

#: Why `follow_path` returned, if not because the active copy was FULL.
DONE, PAUSED, SLOW = FULL + 1, FULL + 2, FULL + 3

# The multiplications after which it pauses: a fraction of a second.
_BUDGET = 2e9


@inner_kernel
def _extrapolate(
    problem: Subproblem, mus: Floats, coefs: Floats, index: int, table: Floats
) -> None:
    """Start a fit from a polynomial through the last few solutions.

    Its degree is the one that would have predicted the last solution best.
    """
    size, count = problem.starts[-1] * problem.n_tasks, min(index, TRAIL)
    last, out = coefs[index - 1], coefs[index]
    for a in range(count):
        for i in range(size):
            table[a, i] = coefs[index - 1 - a, i]
    # Row k becomes the term of degree k in Newton's form, from divided differences.
    degree, least = 0, np.inf
    for k in range(1, count):
        for a in range(count - 1, k - 1, -1):
            span = mus[index - 1 - a] - mus[index - 1 - a + k]
            scale = (mus[index] - mus[index - k]) / span
            for i in range(size):
                table[a, i] = (table[a, i] - table[a - 1, i]) * scale
        error = dot(table[k], ZERO, table[k], ZERO, size)
        if error < least:
            degree, least = k - 1, error
    for i in range(size):
        out[i] = last[i]
    for k in range(1, degree + 1):
        for i in range(size):
            out[i] += table[k, i] if last[i] != 0.0 else 0.0


@lean_kernel
def follow_path(
    working: Subproblem,
    active: Active,
    screen: Screen,
    scratch: Scratch,
    mus: Floats,
    coefs: Floats,
    efforts: Ints,
    index: int,
    tol: float,
    high_mu: float,
    noise: float,
    max_effort: int,
    max_active: int,
) -> tuple[int, int]:
    """Solve at ``mus[index:-1]``, given the solutions ``coefs[:index]`` on the active columns.

    A fit is solved when no group violates its KKT condition by more than `noise` plus
    `tol` times its threshold, at μ or at `high_mu` if that is less. It is given up once its entry
    in `efforts`, which counts sweeps, reaches `max_effort`. The path stops after a fit with more
    than `max_active` active columns.

    Return the next index, and DONE, PAUSED, FULL or SLOW, which asks for Newton steps. Unless it is
    DONE, call it again.
    """
    budget, size, is_scanned = _BUDGET, scratch.stored[1], False
    while index < len(coefs):
        mu, count = mus[index], active.n_groups[0]
        if active.starts[count] != size and active.is_gram:
            scratch.stored[0] = 0  # Anderson's history lacks the new columns' states
        scratch.stored[1] = size = active.starts[count]
        part = restrict(working, active, active.is_gram)
        is_new = efforts[index] == 0
        if is_new:
            _extrapolate(part, mus, coefs, index, scratch.table)
        load(part, coefs[index], scratch.point)
        if is_new and working.concavity > 0.0:  # its path has jumps
            load(part, coefs[index - 1], scratch.trial)
            accept(part, mu, scratch.point, scratch.trial)

        cost, spent = sweep_cost(part), efforts[index]
        limit = min(int(_BUDGET / cost) + 20, max_effort)
        share = tol * min(1.0, high_mu / mu)
        effort, is_slow = descend(part, mu, coefs[index], scratch, share, noise, spent, limit)
        efforts[index] += max(effort, 1)
        budget -= effort * cost + sweep_cost(working)
        if (is_slow or effort >= limit) and efforts[index] < max_effort:
            return index, SLOW if is_slow else PAUSED
        ahead, is_scanned = mu if is_scanned else mus[index + 1], True
        found = scan(working, active, screen, coefs[index], scratch.point, mu, ahead, noise)
        if found == FULL:
            return index, FULL
        if found != VIOLATED:
            index, is_scanned = index + 1, False
            if size > max_active:
                break
        if budget <= 0.0:
            return index, PAUSED
    return index, DONE
