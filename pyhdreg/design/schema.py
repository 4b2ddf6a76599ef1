"""The names of the columns, and how the caller's columns map to those of the matrix."""

from collections.abc import Hashable, Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd

from .._solvers.jit import Floats, Ints

#: Some of the caller's columns, by position or by name.
Columns = int | str | Iterable[int | str] | None


@dataclass(eq=False)
class Schema:
    """The caller's columns (the inputs), each of which gives one or more columns of the matrix."""

    n_inputs: int
    #: The inputs' labels, if X was a table.
    labels: pd.Index | None = None

    @cached_property
    def source(self) -> Ints:
        """For each column of the matrix, the input that it comes from."""
        return np.arange(self.n_inputs)

    def names(self, columns: Iterable[int]) -> list[Hashable]:
        """Name some columns of the matrix."""
        return [self.input_name(j) for j in columns]

    def input_name(self, position: int) -> Hashable:
        """Name an input."""
        return f"x{position}" if self.labels is None else self.labels[position]

    def locate(self, keys: Columns, argument: str) -> Ints:
        """Return the sorted columns of the matrix that come from the inputs `keys`."""
        if keys is None:
            return np.empty(0, np.intp)
        keys = [keys] if isinstance(keys, str) or not isinstance(keys, Iterable) else list(keys)
        if len(keys) == self.n_inputs and all(isinstance(key, bool | np.bool_) for key in keys):
            keys = np.flatnonzero(keys).tolist()
        inputs = np.unique(np.array([self._position(key, argument) for key in keys], np.intp))
        return inputs if self.source.size == self.n_inputs else self._columns_of(inputs)

    def per_column(self, values: Any, argument: str) -> Floats:
        """Spread one weight per input, or a mapping by name (default 1), over the columns."""
        if isinstance(values, Mapping) or (
            isinstance(values, pd.Series) and not pd.api.types.is_integer_dtype(values.index)
        ):
            weights = np.ones(self.n_inputs)
            for key, value in values.items():
                weights[self._position(key, argument)] = value
            values = weights
        return read_weights(values, self.n_inputs, argument, "column")[self.source]

    def _columns_of(self, inputs: Ints) -> Ints:
        return np.flatnonzero(np.isin(self.source, inputs))

    def _position(self, key: Any, argument: str) -> int:
        if isinstance(key, Integral) and not isinstance(key, bool):
            if -self.n_inputs <= int(key) < self.n_inputs:
                return int(key) % self.n_inputs
            raise ValueError(f"{argument} names column {key}, but X has {self.n_inputs} columns.")
        if self.labels is None or key not in self.labels:
            raise ValueError(f"{argument} names the column {key!r}, which X does not have.")
        return int(self.labels.get_loc(key))


def read_weights(values: Any, count: int, argument: str, unit: str) -> Floats:
    """Check that there is one non-negative number per `unit`, and return a copy."""
    weights = np.array(values, dtype=np.float64)
    if weights.shape != (count,):
        raise ValueError(
            f"{argument} needs one value per {unit} ({count}), but has shape {weights.shape}."
        )
    if not (weights >= 0).all():
        first = np.flatnonzero(~(weights >= 0))[0]
        raise ValueError(f"{argument} must be 0 or more, but is {weights[first]} at {first}.")
    return weights
