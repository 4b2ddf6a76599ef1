"""BRG, gathering, coherence and GR-LOL, from the plain-R version in grlol.R.

No R package has these methods. The random strategies are left out: R cannot repeat numpy's draws.
"""

from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from r_reference.session import call, evaluate


@dataclass(frozen=True)
class Groups:
    """A partition of the columns. Under BRG, the first member of each group is its delegate."""

    members: list[np.ndarray]

    @property
    def labels(self) -> np.ndarray:
        """Each column's group, from 0."""
        return self._by_column([np.full(len(m), j) for j, m in enumerate(self.members)])

    @property
    def ranks(self) -> np.ndarray:
        """Each column's place in its group, from 0."""
        return self._by_column([np.arange(len(m)) for m in self.members])

    @property
    def delegates(self) -> np.ndarray:
        """The first column of each group."""
        return np.array([m[0] for m in self.members])

    def _by_column(self, values: list[np.ndarray]) -> np.ndarray:
        return np.concatenate(values)[np.argsort(np.concatenate(self.members))]


@dataclass(frozen=True)
class Coherence:
    """The paper's indices; `tau` and `r` use the largest group size."""

    gamma: float
    gamma_bt: float
    gamma_bg: float
    tau: float
    r: float
    max_size: int
    mean_size: float


@dataclass(frozen=True)
class GRLOLFit:
    """The nested models that keep 0, 1, 2, ... groups, and the cross-validated choice."""

    groups: Groups
    leaders: np.ndarray  # Indices into groups.members, by decreasing ρ².
    ranking: np.ndarray  # The leaders, in the order in which they are kept.
    coefs: np.ndarray
    intercepts: np.ndarray
    errors: np.ndarray
    best: int  # The number of groups kept, which is also the chosen row of coefs.


def brg(X: np.ndarray, y: np.ndarray, fill: str = "abs") -> Groups:
    """BGa (``fill="abs"``) or BGc (``"signed"``)."""
    return _groups_from_r(_call("brg", X=X, y=y, by=fill))


def gather(X: np.ndarray, y: np.ndarray, by: str = "abs", n_groups: int | None = None) -> Groups:
    """GGa (``by="abs"``) or GGc (``"signed"``), with BRG's number of groups by default."""
    count = {} if n_groups is None else {"p": n_groups}
    return _groups_from_r(_call("gather", X=X, y=y, by=by, **count))


def coherence(X: np.ndarray, groups: Groups | np.ndarray) -> Coherence:
    """The coherence indices. With one label per column, ranks follow the order of the columns."""
    indices = _call("coherence", X=X, groups=_groups_to_r(groups))
    return Coherence(**{name: value.item() for name, value in indices.items()})


def fit(
    X: np.ndarray,
    y: np.ndarray,
    groups: str | Groups | np.ndarray,
    folds: np.ndarray,
    *,
    refit: bool = True,
) -> GRLOLFit:
    """GR-LOL, cross-validated on one fold label per row.

    `groups` is "BGa", "BGc", "GGa" or "GGc", redone in each fold; or fixed groups, numbered by
    sorted label. ``np.arange(p)`` gives LOL.
    """
    r_groups = groups if isinstance(groups, str) else _groups_to_r(groups)
    result = _call("grlol", X=X, y=y, groups=r_groups, folds=folds, refit=refit)
    return GRLOLFit(
        _groups_from_r(result["groups"]),
        result["leaders"] - 1,
        result["ranking"] - 1,
        result["coefs"],
        result["intercepts"],
        result["errors"],
        result["best"].item() - 1,
    )


@cache
def _functions() -> Any:
    file = str(Path(__file__).with_suffix(".R"))
    return evaluate("source(file, local = TRUE); environment()", file=file)


def _call(name: str, **arguments: Any) -> Any:
    code = "do.call(functions[[name]], arguments)"
    return call(code, functions=_functions(), name=name, arguments=arguments)


def _groups_to_r(groups: Groups | np.ndarray) -> list[np.ndarray]:
    if isinstance(groups, Groups):
        return [members + 1 for members in groups.members]
    return [np.flatnonzero(np.asarray(groups) == label) + 1 for label in np.unique(groups)]


def _groups_from_r(groups: list[np.ndarray]) -> Groups:
    return Groups([members - 1 for members in groups])
