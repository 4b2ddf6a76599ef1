"""The weighted average of the least-squares fits on all supports: exact, or by sampling."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ..._solvers.subsets import sampler
from ..._solvers.subsets.sampler import Chain, Target
from ..._typing import Floats, Ints
from ...candidates.projections import project
from ...design import LeastSquares
from ...design.gram_rows import GramRows
from ...design.storage import BLOCK, MAX_DENSE, blocks

#: The chains agree when the split R-hat and the standard error of every inclusion are below these.
MAX_RHAT, MAX_ERROR = 1.05, 0.05

_MAX_DOUBLINGS = 5
# The most rows of the Gram matrix that a chain asks for at once.
_BATCH = 3
# The chains visit most of so few columns, so the whole Gram matrix is cheaper than passes.
_FEW_COLUMNS = 1000
# A chain is trapped if its best log-weight is this far below another's worst.
_TRAPPED = 20.0


class Average(NamedTuple):
    """Means under the weights, with the Monte Carlo diagnostics; these are 1 and 0 if exact."""

    coefs: Floats
    inclusion: Floats
    rss: float
    rhat: float = 1.0
    error: float = 0.0
    steps: int = 0

    @property
    def converged(self) -> bool:
        """Whether the chains agree."""
        return self.rhat <= MAX_RHAT and self.error <= MAX_ERROR


def enumerate_supports(problem: LeastSquares, target: Target) -> Average:
    """Sum over all supports, in Gray code order, where each differs from the last by one column."""
    design, live = problem.design, problem.design.live
    codes = np.arange(2**live.size)
    codes ^= codes >> 1
    sizes = np.bitwise_count(codes)
    codes, sizes = codes[sizes < target.prior.size], sizes[sizes < target.prior.size]
    supports = (codes[:, None] & 2 ** np.arange(live.size)) > 0
    fits = project(design.gram(live), supports, problem.xty[live, None], live.size, coefs=True)
    rss = np.maximum(problem.tss - fits.squares[:, 0], 0.0)
    weights = np.where(fits.ranks == sizes, target.log_weights(sizes, rss), -np.inf)
    weights = np.exp(weights - weights.max())
    weights /= weights.sum()
    means = np.zeros((2, design.p))
    means[:, live] = weights @ fits.coefs, weights @ supports
    return Average(means[0], np.minimum(means[1], 1.0), float(weights @ rss))


def sample_supports(
    problem: LeastSquares,
    target: Target,
    starts: list[Ints],
    steps: int | None,
    seed: int | None,
    rough: bool = False,
) -> Average:
    """Run a chain from each of `starts`, for `steps` after as many of burn-in.

    By default the run is doubled, with all before it as burn-in, until the chains agree; a `rough`
    one is not.
    """
    chains = _Chains(problem, target, starts, seed)
    length = steps or max(500, 30 * starts[-1].size)
    chains.run(steps or length // 2)
    average = chains.run(length)
    for _ in range(0 if steps or rough else _MAX_DOUBLINGS):
        if not average.converged:
            average = chains.run(2 * average.steps)
    return average


def count_gram_rows(p: int, cap: int) -> int:
    """Return how many rows of the Gram matrix the chains hold, and refuse if that is too many."""
    n_rows = min(p, 4 * (cap + _BATCH))
    if n_rows * p > MAX_DENSE:
        raise ValueError(
            f"Averaging models of up to {cap:,} out of {p:,} columns needs more than "
            f"{MAX_DENSE:,} values of the Gram matrix. Set a smaller max_features."
        )
    return n_rows


class _Chains:
    """Several chains, and the rows of the Gram matrix that they have needed."""

    def __init__(
        self, problem: LeastSquares, target: Target, starts: list[Ints], seed: int | None
    ) -> None:
        self.problem, self.target = problem, target
        self.rngs = np.random.default_rng(seed).spawn(len(starts))
        design, cap = problem.design, target.prior.size - 1
        is_whole = design.prefers_gram or design.p <= _FEW_COLUMNS
        self.gram = GramRows(design, is_whole, count_gram_rows(design.p, cap))
        self.supports = [start[:cap] for start in starts]

    def run(self, steps: int) -> Average:
        """Advance every chain, and average over these steps.

        With many columns, a large support can fit the noise so well that no single step leaves it.
        A chain that is trapped so goes on from the best chain's support.
        """
        sums = np.zeros((len(self.supports), 2, self.problem.design.p))
        traces = np.empty((len(self.supports), steps, 2))
        walks = list(map(self._walk, range(len(sums)), sums, traces))
        # Each chain goes on until it lacks a row, and one pass over X then serves them all.
        while wanted := [columns for walk in walks if (columns := next(walk, None)) is not None]:
            self.gram.fetch(np.unique(np.concatenate(wanted)))
        coefs, inclusion = sums.mean(axis=0) / steps
        error = sums[:, 1].std(axis=0, ddof=1).max() / steps / np.sqrt(len(sums))
        rss = np.maximum(traces[..., 1], 0.0)
        log_weights = self.target.log_weights(traces[..., 0].astype(np.intp), rss)
        late = log_weights[:, steps // 2 :]
        best = late.min(axis=1).argmax()
        for chain in np.flatnonzero(late.max(axis=1) < late[best].min() - _TRAPPED):
            self.supports[chain] = self.supports[best]
        rhat = split_rhat(log_weights)
        return Average(coefs, inclusion, float(rss.mean()), rhat, float(error), steps)

    def _chain_at(self, support: Ints) -> Chain:
        """Factorise a support afresh."""
        problem, cap = self.problem, self.target.prior.size - 1
        squares = np.append(problem.design.scale > 0, problem.tss)
        chain = Chain.empty(squares, np.append(problem.xty, problem.tss), cap)
        for column, row in zip(support, self.gram.take(support), strict=True):
            sampler.enter(chain, column, row, problem.xty[column])
        return chain

    def _walk(self, index: int, sums: Floats, trace: Floats) -> Iterator[Ints]:
        """Take a step for each row of `trace`; yield the columns whose rows are wanted."""
        # Short runs let Python answer an interrupt, and keep rounding errors from adding up.
        for part in blocks(len(trace), max(self.problem.design.p, BLOCK // 1000), least=50):
            chain = self._chain_at(self.supports[index])
            draws = self.rngs[index].random(trace[part].shape)
            yield from self._advance(chain, draws, sums, trace[part])
            self.supports[index] = chain.members[: chain.state[sampler.SIZE]]

    def _advance(self, chain: Chain, draws: Floats, sums: Floats, trace: Floats) -> Iterator[Ints]:
        problem, gram = self.problem, self.gram
        odds, done = np.zeros(problem.design.p), 0
        while True:
            data = problem.tss, problem.xty, gram.values, gram.slots
            done += sampler.walk(chain, self.target, *data, draws[done:], sums, trace[done:], odds)
            if done == len(trace):
                return
            # The column that was drawn, and those most likely to follow.
            odds[gram.slots >= 0], odds[chain.state[sampler.PENDING]] = -1.0, np.inf
            yield np.argpartition(odds, -_BATCH)[-_BATCH:]


def split_rhat(log_weights: Floats) -> float:
    """Return Gelman and Rubin's ratio for the halves of some chains (chains, steps)."""
    half = log_weights.shape[1] // 2
    halves = np.concatenate([log_weights[:, :half], log_weights[:, -half:]])
    # Log-weights have no unit, and differences of 0.1 are too small to matter.
    within = halves.var(axis=1).mean() + 0.1**2
    return float(np.sqrt(1 + halves.mean(axis=1).var(ddof=1) / within))
