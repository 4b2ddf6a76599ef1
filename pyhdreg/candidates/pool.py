"""The candidates of several methods, end to end, for one rule to choose among."""

from collections.abc import Hashable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from .._typing import Floats, Ints
from ..design import Data, Features
from .base import Search
from .spectral import SpectralFits
from .squared import LeastSquaresFits, Spaces
from .supports import SupportFits


@dataclass(eq=False)
class SharedData(Data):
    """Data whose methods get the same copy of a fold, and so share its designs."""

    held: dict[bytes, Data] = field(default_factory=dict)

    @classmethod
    def of(cls, data: Data) -> "SharedData":
        """Wrap some data."""
        return cls(data.features, data.y, data.n_given, data.variance_within)

    def take(self, positions: Ints) -> Data:
        return self.held.get(positions.tobytes()) or super().take(positions)


def _end_to_end(name: str) -> Any:
    """Make a property that joins the members' values, one per candidate."""
    return cached_property(lambda pool: np.concatenate([getattr(m, name) for m in pool.members]))


def _from_owners(name: str) -> Any:
    """Make a method that gets each candidate's row from the member that it belongs to."""

    def gather(pool: "Pool", which: Ints) -> Floats:
        out = np.empty((which.size, *pool.problem.y.shape))
        owners = np.searchsorted(pool.starts, which, side="right") - 1
        for member in np.unique(owners):
            rows = owners == member
            out[rows] = getattr(pool.members[member], name)(which[rows] - pool.starts[member])
        return out

    return gather


@dataclass(kw_only=True, eq=False)
class Pool(LeastSquaresFits):
    """Offers what all its `members` offer. Their problems must share one `SharedData`."""

    members: list[LeastSquaresFits]
    #: Held-out losses, by split and by member. Pools with members in common may share it.
    known: dict[tuple[bytes, bytes], dict[LeastSquaresFits, Floats]] = field(default_factory=dict)

    df, rough_df, rss = map(_end_to_end, ("df", "rough_df", "rss"))
    loo_error, log_count = map(_end_to_end, ("loo_error", "log_count"))
    residuals, loo_residuals = map(_from_owners, ("residuals", "loo_residuals"))
    leverages = _from_owners("leverages")

    @cached_property
    def starts(self) -> Ints:
        """The position of each member's first candidate, and the total."""
        return np.cumsum([0, *map(len, self.members)])

    def offers(self) -> set[str]:
        return set.intersection(*(member.offers() for member in self.members))

    @property
    def can_interpolate(self) -> bool:
        return any(member.can_interpolate for member in self.members)

    @property
    def search(self) -> Search:
        return max(member.search for member in self.members)

    @property
    def restarts(self) -> Ints:
        heads = zip(self.starts, self.members, strict=False)
        return np.concatenate([start + np.append(0, fits.restarts) for start, fits in heads])[1:]

    def predict(self, features: Features) -> Floats:
        return np.concatenate([member.predict(features) for member in self.members])

    @cached_property
    def minimal_penalty(self) -> Floats:
        # Beside a smoother's, which counts dimensions, the shape of a model must count them too.
        mixed = "log_count" not in self.offers()
        return np.concatenate(
            [
                member.minimal_penalty + (mixed and "log_count" in member.offers()) * member.df
                for member in self.members
            ]
        )

    @cached_property
    def spaces(self) -> Spaces:
        """Each member's candidates on its own spaces, with the weight of choosing a family."""
        parts = [member.spaces for member in self.members]
        if len({part.n for part in parts}) > 1:
            raise ValueError(
                "LinSelect compares only estimators that have the same unpenalised columns. "
                "Use select='cv'."
            )
        joined = _join(parts, [len(member) for member in self.members], self.problem.rss_floor)
        joined.weight += np.log(len({_family(member) for member in self.members}))
        return joined

    def is_exact(self, index: int) -> bool:
        member, position = owner(self, index)
        return member.is_exact(position)

    def sigma(self, index: int, error: float | None = None) -> float:
        member, position = owner(self, index)
        return member.sigma(position, error)

    def held_out(self, train: Ints, test: Ints, by_row: bool = False) -> Floats:
        data, key = self.problem.data, train.tobytes()
        assert isinstance(data, SharedData)
        known = {} if by_row else self.known.setdefault((key, test.tobytes()), {})
        data.held[key] = data.take(train)
        try:
            for member in self.members:
                if member not in known:
                    known[member] = member.held_out(train, test, by_row)
        finally:
            data.held.pop(key, None)
        return np.concatenate([known[member] for member in self.members])


def owner(fits: Any, index: int) -> tuple[Any, int]:
    """Return the member of a pool that a candidate belongs to, and its position there."""
    if not isinstance(fits, Pool):
        return fits, index
    member = int(np.searchsorted(fits.starts, index, side="right")) - 1
    return fits.members[member], index - int(fits.starts[member])


def _family(member: LeastSquaresFits) -> Hashable:
    """Identify the family that a member's spaces are drawn from."""
    if isinstance(member, SupportFits) and member.group_counts is None:
        return "supports"
    return member.basis if isinstance(member, SpectralFits) else member


def _join(parts: list[Spaces], lengths: list[int], floor: float) -> Spaces:
    """Set the spaces side by side, and put each candidate infinitely far from those of others."""
    shapes = [np.broadcast_shapes(part.dim.shape, part.weight.shape) for part in parts]
    tables = [
        np.broadcast_shapes((m, 1), shape, *map(np.shape, (part.rss, part.inside, part.outside)))
        for part, shape, m in zip(parts, shapes, lengths, strict=True)
    ]

    def joined(name: str) -> Any:
        spread = zip(parts, shapes, strict=True)
        return np.concatenate([np.broadcast_to(getattr(p, name), s).ravel() for p, s in spread])

    dim, weight, max_dim = joined("dim"), joined("weight"), max(part.max_dim for part in parts)
    # Where every candidate has just one space, one column holds them all.
    single = shapes == [(m, 1) for m in lengths] == tables
    shape = sum(lengths), 1 if single else dim.size
    rss, inside, outside = np.full(shape, floor), np.full(shape, np.inf), np.zeros(shape)
    fit_dim, row, column = np.zeros(shape[0], np.intp), 0, 0
    for part, own, m in zip(parts, shapes, lengths, strict=True):
        positions = column + np.arange(np.prod(own)).reshape(own)
        cells = np.arange(row, row + m)[:, None], np.zeros_like(positions) if single else positions
        beyond = (part.dim > part.max_dim) & (part.max_dim < max_dim)
        rss[cells], outside[cells] = part.rss, part.outside
        inside[cells] = np.where(beyond, np.inf, part.inside)
        fit_dim[row : row + m] = 0 if part.fit_dim is None else part.fit_dim
        row, column = row + m, column + positions.size
    if single:
        dim, weight = dim[:, None], weight[:, None]
    return Spaces(parts[0].n, dim, weight, rss, max_dim, inside, outside, fit_dim)
