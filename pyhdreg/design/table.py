"""Turning a DataFrame into a matrix and a schema."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from .schema import Schema


def read_table(table: pd.DataFrame, fitted: Schema | None) -> tuple[NDArray[Any], Schema]:
    """Encode a table; given the schema of a fit, match its columns by name."""
    if not table.columns.is_unique:
        repeated = table.columns[table.columns.duplicated()].unique().tolist()
        raise ValueError(f"X has several columns named {repeated}.")
    if fitted is not None and fitted.labels is not None:
        table = _match(table, fitted.labels)
    if any(dtype.kind not in "biuf" for dtype in set(table.dtypes)):
        name = next(name for name, dtype in table.dtypes.items() if dtype.kind not in "biuf")
        raise ValueError(f"Column {name!r} of X is not numeric: it holds {table[name].dtype}.")
    matrix = table.to_numpy()
    if matrix.dtype == object:
        matrix = table.to_numpy(np.float64, na_value=np.nan)
    return matrix, Schema(table.shape[1], table.columns)


def _match(table: pd.DataFrame, labels: pd.Index) -> pd.DataFrame:
    if table.columns.equals(labels):
        return table
    missing = labels.difference(table.columns, sort=False).tolist()
    if missing:
        raise ValueError(f"X lacks columns that were seen during fit: {missing}.")
    return table[labels]
