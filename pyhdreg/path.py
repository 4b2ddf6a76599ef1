"""The record of a method's candidates, which holds no copy of X."""

import copy
import math
from collections.abc import Iterator
from dataclasses import fields
from functools import cached_property
from typing import Any, NamedTuple, NoReturn

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import sparse

from ._typing import Floats
from .candidates import Candidates
from .design import Problem
from .parameters import unfitted
from .rules import Rule


class Path:
    """The candidates of a method, the simplest first.

    Attributes
    ----------
    levels : dict of ndarray (m,)
        The tuning parameters of each candidate, by name.
    complete : bool
        False if the rule stopped the method before the end of its path.
    """

    def __init__(self, fits: Candidates) -> None:
        self.levels, self.complete = fits.levels, fits.complete
        self.schema = fits.problem.data.features.schema
        #: The groups of columns, for the methods that have them.
        self.groups = getattr(fits, "partition", None)
        self._method: Any = unfitted(fits.method)
        self._fingerprint = _fingerprint(fits.problem)

    def __len__(self) -> int:
        return len(next(iter(self.levels.values())))

    def __repr__(self) -> str:
        extent = "whole" if self.complete else "stopped early"
        return f"<Path of {type(self._method).__name__}: {len(self)} candidates, {extent}>"

    @property
    def alphas(self) -> Floats:
        """The penalties, decreasing."""
        if "alpha" not in self.levels:
            raise AttributeError(f"This path has no alphas: its levels are {list(self.levels)}.")
        return self.levels["alpha"]

    def select(
        self,
        rule: str | Rule,
        X: Any,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        clusters: ArrayLike | None = None,
        **rows: Any,
    ) -> Any:
        """Choose among these candidates with `rule`, and return the fitted estimator.

        The data must be those that the path was computed from, with any ``offset`` or ``strata``
        as `rows`. Stored coefficients are not solved for again, unless the path stopped early and
        this rule needs more of it.
        """
        method = unfitted(self._method, select=rule)
        if "select" not in vars(method):
            raise ValueError(f"{type(method).__name__} sets its own penalty: no rules apply to it.")
        problem = method._problem(method._read(X, y, sample_weight, clusters, **rows))
        if not np.allclose(_fingerprint(problem), self._fingerprint, rtol=1e-8, atol=0):
            raise ValueError("X, y or sample_weight differ from those of this path.")
        return method._finish(*method._rule().run(self._stages(method, problem)))

    def _levels_only(self) -> "Path":
        """Return this path without the coefficients of its candidates."""
        return self

    def _stages(self, method: Any, problem: Problem) -> Iterator[Candidates]:
        yield self._revive(method, problem)
        yield from (fits for fits in method._propose(problem, None) if self._extends(fits))

    def _extends(self, fits: Candidates) -> bool:
        return fits.complete or len(fits) > len(self)

    def _revive(self, method: Any, problem: Problem) -> Candidates:
        """Put the candidates back on their data."""
        fits = copy.copy(method._refit(problem.data, self.levels))
        fits.complete = self.complete
        return fits


class LevelsPath(Path):
    """The tuning parameters of linear candidates, whose coefficients were too many to keep."""

    @property
    def coefs(self) -> NoReturn:
        """Not kept: the estimator's `path` method computes them."""
        raise AttributeError(
            "This fit, or its pickle, has left out its candidates' coefficients, which were too "
            "many. The estimator's path(X, y) computes them all."
        )

    intercepts = coefs

    def _stages(self, method: Any, problem: Problem) -> Iterator[Candidates]:
        return method._propose(problem, method._levels())


class LinearFit(NamedTuple):
    """One linear fit, in the caller's units."""

    coef: Floats
    intercept: Any


class LinearPath(Path):
    """The candidates of a linear method, in the caller's units.

    Attributes
    ----------
    alphas : ndarray (m,)
    coefs : ndarray or scipy.sparse.csr_array (m, p)
        Sparse for the sparse methods.
    intercepts : ndarray (m,)
    """

    def __init__(self, fits: Any, piecewise_linear: bool = False, dense: bool = False) -> None:
        super().__init__(fits)
        self._piecewise_linear = piecewise_linear
        self._columns, self._values, self.intercepts = fits.problem.restore(
            fits.columns, fits.coefs
        )
        self._spreads = np.sqrt(fits.problem.data.features.moments[1][self._columns] / fits.n)
        self._kind, self._is_dense = type(fits), dense or not fits.search
        self._state = {
            item.name: getattr(fits, item.name)
            for item in fields(fits)
            if item.init and item.name not in ("method", "problem")
        }

    @cached_property
    def coefs(self) -> Any:
        """The coefficients, one row per candidate."""
        if self._values.ndim > 2 or self._is_dense:
            return self._spread(self._values)
        at, width = np.flatnonzero(self._values != 0), self._columns.size
        starts = at.searchsorted(np.arange(len(self) + 1) * width)
        entries = self._values.take(at), self._columns[at % max(width, 1)], starts
        return sparse.csr_array(entries, shape=(len(self), self.schema.source.size))

    def __getitem__(self, index: int) -> LinearFit:
        """Return the candidate at a position."""
        return LinearFit(self._spread(self._values[index]), self.intercepts[index])

    def at(self, alpha: float) -> LinearFit:
        """Return the fit at a penalty: any between the lasso's knots, else one of `alphas`."""
        alphas = self.alphas
        same = np.flatnonzero(np.isclose(alphas, alpha, rtol=1e-12, atol=0))
        if same.size > 1 and len(self.levels) > 1:
            raise ValueError(f"Several candidates have alpha={alpha}: take one with path[index].")
        if same.size:
            return self[same[0]]
        if not (self._piecewise_linear and alpha > alphas[-1]):
            raise ValueError(
                f"alpha={alpha} is not on this path, which has {len(self)} levels from "
                f"{alphas[0]:.6g} to {alphas[-1]:.6g}. Fit with alpha={alpha} instead."
            )
        values, intercepts = (
            interpolate(alphas, array, np.array([alpha]))[0]
            for array in (self._values, self.intercepts)
        )
        return LinearFit(self._spread(values), intercepts)

    def to_frame(self) -> pd.DataFrame:
        """Return the coefficients of the columns that some candidate uses, indexed by `levels`.

        With several responses, each column of the table is a pair (response, name).
        """
        index = pd.DataFrame(self.levels).set_index(list(self.levels)).index
        columns = pd.Index(self.schema.names(self._columns), tupleize_cols=False)
        if self._values.ndim > 2:
            responses = self.schema.response_names(self._values.shape[1])
            columns = pd.MultiIndex.from_product([responses, columns])
        table = pd.DataFrame(self._values.reshape(len(self), -1), index, columns)
        return table.loc[:, table.to_numpy().any(axis=0)]

    def _levels_only(self) -> Path:
        path = object.__new__(LevelsPath)
        for name in ("levels", "complete", "schema", "_method", "_fingerprint"):
            setattr(path, name, getattr(self, name))
        path.groups = None
        return path

    def _spread(self, values: Floats) -> Floats:
        out = np.zeros((*values.shape[:-1], self.schema.source.size))
        out[..., self._columns] = values
        return out

    def _revive(self, method: Any, problem: Problem) -> Candidates:
        return self._kind(method=method, problem=problem, **self._state)


def interpolate(knots: Floats, values: Floats, levels: Floats) -> Floats:
    """Interpolate the rows of `values` between decreasing `knots`, constant beyond both ends."""
    position = np.interp(-levels, -knots, np.arange(knots.size))
    above = position.astype(np.intp)
    share = (position - above).reshape(-1, *[1] * (values.ndim - 1))
    if not share.any():
        return values[above]
    return (1 - share) * values[above] + share * values[np.minimum(above + 1, knots.size - 1)]


def _fingerprint(problem: Problem) -> Floats:
    """Return a few positive numbers that other data would not share."""
    design = problem.design
    # Signed sums can be 0, so they are moved away from it.
    shares = [2.0 + math.tanh(_tilted_sum(values)) for values in problem.fingerprint()]
    return np.array([design.n, design.p, _tilted_sum(design.scale), *shares])


def _tilted_sum(values: Floats) -> float:
    """Sum with rising weights, of about unit norm, so that the order matters."""
    if (count := values.size) == 1:
        return float(values.item())
    return float(values.ravel() @ np.arange(1.0, count + 1)) / max(count, 1) ** 1.5
