"""Penalties that select groups, and columns within them.

They are the sparse group lasso (Simon, Friedman, Hastie and Tibshirani, 2013), the group
exponential lasso (Breheny, 2015) and the composite MCP (Breheny and Huang, 2009). All act on the
standardised columns themselves, since a change of basis would mix a group's columns.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from ..._solvers.likelihood.penalty import COMPOSITE_MCP, EXPONENTIAL
from ..._typing import Floats, Ints
from ...candidates import Levels, SupportFits
from ...candidates.base import Search
from ...design import LeastSquares
from ...grouping import Groups
from ..newton import Penalty, PlainBases, Solutions
from ..newton.least_squares import trace_squares

BI_LEVEL = {"gel": EXPONENTIAL, "cmcp": COMPOSITE_MCP}


@dataclass(kw_only=True, eq=False)
class BiLevelFits(SupportFits):
    """Fits whose df count their columns, less the shrinkage within groups and by the ridge."""

    solved: Solutions
    partition: Groups

    @property
    def search(self) -> Search:
        return Search.DISCRETE if self.solved.penalty.concavity else super().search

    @cached_property
    def df(self) -> Floats:
        return self.ranks * self._shares + self.problem.design.n_free

    def leverages(self, which: Ints) -> Floats:
        free = self.problem.design.free_leverage
        return free + (super().leverages(which) - free) * self._shares[which, None]

    def selected_groups(self, index: int) -> Ints:
        """Return the sorted positions of a candidate's groups."""
        return np.sort(self.solved.groups[self._by_group(self.solved.latent[index, 0] != 0) > 0])

    @cached_property
    def _shares(self) -> Floats:
        """The trace of each Jacobian over its size, as if the columns were orthogonal."""
        penalty, latent = self.solved.penalty, self.solved.latent[:, 0]
        if self.is_least_squares:
            return np.ones(len(self))
        counts, norms = self._by_group(latent != 0), np.sqrt(self._by_group(latent**2))
        share = 1 - penalty.l1_share if penalty.l1_share else 0.0
        levels = self.solved.mus[:, None] * share * np.sqrt(penalty.ranks) * penalty.weights
        across = 1 + penalty.ridges + levels / np.where(counts, norms, 1.0)
        traces = (counts > 0) / (1 + penalty.ridges) + np.maximum(counts - 1, 0) / across
        return traces.sum(axis=1) / np.maximum(counts.sum(axis=1), 1)

    def _by_group(self, values: Any) -> Floats:
        bases = self.solved.penalty.bases
        assert isinstance(bases, PlainBases)
        return bases.reduce(np.add, 1.0 * values)


def trace_bi_level(
    method: Any, problem: LeastSquares, groups: Groups, levels: Levels | None, concavity: float
) -> Iterator[BiLevelFits]:
    """Yield a `GroupLasso`'s fits at `levels`, or ever longer prefixes of its path."""
    design = problem.design
    bases = PlainBases.of(design, groups.members, groups.starts)
    units = np.ones(len(groups)) if method.standardize else 1 / bases.spreads(design)
    given = np.where(bases.ranks, method._group_weights(groups, design.features.schema), np.inf)
    penalty = Penalty(bases, given * units, method._l2() * units**2, l1_share=method.l1_share)
    if method.penalty in BI_LEVEL:
        # The composite MCP bends at the rate √α/γ, and the solver's penalties are √n·α.
        penalty.outer = BI_LEVEL[method.penalty]
        penalty.concavity = concavity / (design.n**0.25 if method.penalty == "cmcp" else 1.0)
    alphas, cap = None if levels is None else levels["alpha"], method._size_cap(design)
    for solved in trace_squares(problem, penalty, alphas, cap, method._tolerance() / 100):
        columns, coefs = solved.penalty.bases.expand(design, solved.latent[:, 0])
        yield BiLevelFits(
            method=method,
            problem=problem,
            levels={"alpha": solved.alphas},
            complete=solved.complete,
            columns=columns,
            coefs=coefs,
            solved=solved,
            partition=groups,
        )
