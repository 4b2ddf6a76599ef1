"""Turning the tables and columns of other libraries into those of pandas."""

from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
import pandas as pd
from scipy.sparse import issparse

# Marks the index of a table that came without row labels, which says nothing about its rows.
_UNLABELLED = "(position)"


def as_pandas(value: Any) -> Any:
    """Turn a table or a column of any library into one of pandas, and R's arrays into NumPy's.

    Anything else is returned as it is.
    """
    if isinstance(value, np.ndarray | pd.DataFrame | pd.Series) or issparse(value):
        return value
    if type(value).__module__.startswith("rpy2."):
        from .from_r import from_r  # rpy2 is optional

        return _unlabelled(from_r(value))
    if hasattr(type(value), "to_delayed"):  # Dask: an array stays put, and a table is collected
        return value if hasattr(type(value), "chunks") else value.compute()
    frame = nw.from_native(value, pass_through=True, allow_series=True)
    if isinstance(frame, nw.LazyFrame):
        frame = frame.collect()
    if isinstance(frame, nw.Series):
        return _unlabelled(_column(frame))
    if not isinstance(frame, nw.DataFrame):
        return value
    # Going through NumPy needs no pyarrow, and is several times quicker on a wide table.
    if frame.columns and not frame.select(~nw.selectors.numeric()).columns:
        return _unlabelled(pd.DataFrame(frame.to_numpy(), columns=frame.columns, copy=False))
    columns = {column.name: _column(column) for column in frame.iter_columns()}
    return _unlabelled(pd.DataFrame(columns, copy=False))


def row_labels(value: Any) -> pd.Index | None:
    """Return the labels of the rows of what `as_pandas` returned, if the caller gave it any."""
    is_labelled = isinstance(value, pd.DataFrame | pd.Series) and value.index.name != _UNLABELLED
    return value.index if is_labelled else None


def without_arrow(column: pd.Series) -> pd.Series:
    """Convert a column of an Arrow type that pandas can hold but not work with."""
    if not isinstance(column.dtype, pd.ArrowDtype) or column.dtype.kind != "O":
        return column
    return _from_arrow(column.array.__arrow_array__(), column.name)


def _column(column: Any) -> pd.Series:
    if column.implementation.is_pyarrow():
        return _from_arrow(column.to_native(), column.name or None)
    values: Any = column.to_list() if column.dtype.is_nested() else column.to_numpy()
    if isinstance(column.dtype, nw.Enum):
        values = pd.Categorical(values, column.dtype.categories)
    elif isinstance(column.dtype, nw.Categorical):
        values = pd.Categorical(values)
    return pd.Series(values, name=column.name or None, copy=False)


def _from_arrow(array: Any, name: Any) -> pd.Series:
    column = array.to_pandas().rename(name)
    if isinstance(column.dtype, pd.CategoricalDtype) and not column.cat.ordered:
        # A dictionary lists its values as they first came, which is no order of the caller's.
        return column.cat.reorder_categories(column.cat.categories.sort_values())
    return column


def _unlabelled(value: Any) -> Any:
    if isinstance(value, pd.DataFrame | pd.Series):
        value.index = pd.RangeIndex(len(value), name=_UNLABELLED)
    return value
