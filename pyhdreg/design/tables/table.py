"""Turning a DataFrame into a matrix and a schema."""

import warnings
from collections.abc import Hashable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse

from ..._typing import Bools, Ints
from ..dense import Dense
from ..missing import MissingValueError, list_columns
from ..mixed import Mixed
from ..schema import Schema
from ..sparse import Sparse
from ..storage import BLOCK
from .frames import without_arrow
from .variables import (
    count_missing,
    find_levels,
    is_numeric,
    read_codes,
    read_numbers,
    refuse_r_remnants,
    warn_of_new_levels,
)


def as_table(X: Any, fitted: Schema | None) -> Any:
    """Check an array, and make it a table if it has to be read as the table of a fit was."""
    if isinstance(X, pd.DataFrame):
        return X
    if fitted is not None and fitted.labels is not None:
        if fitted.labels.inferred_type == "string":
            # scikit-learn's words, which its users' warning filters match.
            warnings.warn(
                "X does not have valid feature names, but the estimator was fitted with feature "
                "names: its columns are taken to be in the order of feature_names_in_.",
                stacklevel=5,  # the caller of predict
            )
        if fitted.levels and np.shape(X)[1:] == (fitted.n_inputs,):
            return pd.DataFrame(X, columns=fitted.labels)
    if not isinstance(X, np.ndarray) or X.ndim != 2:
        return X
    if X.dtype == np.int32:
        refuse_r_remnants(X, True, lambda j: _subject(f"x{j}"))
    if X.dtype.kind in "OUmM":
        for j, column in pd.DataFrame(X).items():
            if X.dtype != object or any(isinstance(value, str) for value in column):
                read_numbers(column, _subject(f"x{j}"))
    return X


def read_table(
    table: pd.DataFrame,
    fitted: Schema | None,
    all_levels: bool,
    keep_order: bool,
    rows: Ints | slice,
) -> tuple[Any, Schema, dict[int, Bools]]:
    """Encode a table with the levels found in `rows`, or as a fit did, matching columns by name.

    Return the matrix, its schema, and by factor the rows whose level the fit did not see.
    """
    if table.empty:
        hint = "" if table.shape[1] else " If it was read from a file, check the separator."
        raise ValueError(f"X is an empty table, of shape {table.shape}.{hint}")
    if not table.columns.is_unique:
        repeated = table.columns[table.columns.duplicated()].unique().tolist()
        raise ValueError(f"X has several columns named {repeated}.")
    if fitted is not None and fitted.labels is not None:
        table = _match(table, fitted.labels)
    elif fitted is None:
        _refuse_unnamed(table.columns)
    schema = Schema(table.shape[1], table.columns)
    others = {j: without_arrow(table.iloc[:, j]) for j in _non_numeric(table.dtypes.to_numpy())}
    if fitted is None:
        schema.all_levels = all_levels
        factors = {j: column for j, column in others.items() if not is_numeric(column)}
        with _naming_all_missing(table):
            codes = {
                j: _learn_factor(schema, j, column, rows, keep_order)
                for j, column in factors.items()
            }
        _refuse_namesakes(schema)
        unseen = {}
    else:
        schema = replace(fitted, n_inputs=schema.n_inputs, labels=schema.labels, responses=None)
        factors = {j: others.get(j, table.iloc[:, j]) for j in schema.levels}
        with _naming_all_missing(table):
            codes = {j: _code_factor(schema, j, column, rows) for j, column in factors.items()}
        unseen = {j: found < 0 for j, found in codes.items() if (found[rows] < 0).any()}
    matrix = _encode(table, schema, others, codes) if codes or others else _numbers(table)
    return matrix, schema, unseen


@contextmanager
def _naming_all_missing(table: pd.DataFrame) -> Iterator[None]:
    """Add the table's other incomplete columns to an error about a factor's missing value."""
    try:
        yield
    except MissingValueError as error:
        counts = {name: count_missing(without_arrow(column)) for name, column in table.items()}
        counts = {name: count for name, count in counts.items() if count}
        others = list_columns(list(counts), list(counts.values()), len(counts))
        raise ValueError(f"{error}{others}") from None


def _learn_factor(
    schema: Schema, position: int, column: pd.Series, rows: Ints | slice, keep_order: bool
) -> Ints:
    """Enter the levels that occur in `rows` in the schema; return each row's code, or -1.

    The most frequent level comes first, and of two as frequent the one that occurs first. So the
    matrix is the same however the levels are spelt or declared, and with it every fit, even one
    that breaks ties or draws columns at random. A lone dummy keeps the caller's direction.
    """
    subject = _subject(schema.input_name(position))
    declared = find_levels(column.iloc[rows], subject)
    codes = read_codes(column, declared, subject)
    used, first, counts = np.unique(codes[rows], return_index=True, return_counts=True)
    has_reference = used.size == 2 and not schema.all_levels
    order = np.arange(used.size) if has_reference or keep_order else np.lexsort((first, -counts))
    schema.declared[position], schema.levels[position] = declared, declared[used[order]]
    schema.shares[position] = counts[order][int(has_reference) :] / counts.sum()
    return pd.Index(used[order]).get_indexer(codes)


def _code_factor(schema: Schema, position: int, column: pd.Series, rows: Ints | slice) -> Ints:
    """Return each row's code in a fit's schema, or -1."""
    subject = _subject(schema.input_name(position))
    codes = read_codes(column, schema.levels[position], subject)
    if (is_unseen := codes[rows] < 0).any():
        warn_of_new_levels(column.iloc[rows][is_unseen], schema.declared[position], subject)
    return codes


def _subject(label: Hashable) -> str:
    return f"Column {label!r} of X"


def _non_numeric(dtypes: NDArray[Any]) -> list[int]:
    odd = {dtype for dtype in set(dtypes) if dtype.kind not in "biuf"}
    return [j for j, dtype in enumerate(dtypes) if dtype in odd] if odd else []


def _match(table: pd.DataFrame, labels: pd.Index) -> pd.DataFrame:
    if table.columns.equals(labels):
        return table
    positions = table.columns.to_flat_index().get_indexer(labels.to_flat_index())
    if (positions < 0).any():
        missing = labels[positions < 0].tolist()
        more = f" and {len(missing) - 20} more" if len(missing) > 20 else ""
        raise ValueError(f"X lacks columns that were seen during fit: {missing[:20]}{more}.")
    return table.take(positions, axis=1)


def _refuse_unnamed(labels: pd.Index) -> None:
    """Refuse what pandas calls a column without a header, most often saved row numbers."""
    names = labels.tolist() if labels.inferred_type == "string" else []
    if unnamed := [name for name in names if str(name).startswith("Unnamed: ")]:
        raise ValueError(
            f"{_subject(unnamed[0])} had no name in its file. Read row numbers with "
            "index_col=0 and skip a title with skiprows=, or else drop or rename the column."
        )


def _refuse_namesakes(schema: Schema) -> None:
    """Refuse a dummy that would have the name of another column."""
    if not schema.levels:
        return
    names = pd.Index(schema.names(range(schema.source.size)), tupleize_cols=False)
    if not names.is_unique:
        name = names[names.duplicated()][0]
        inputs = dict.fromkeys(map(schema.input_name, schema.source[names.isin([name])]))
        raise ValueError(
            f"Two coefficients would be named {name!r}, from the columns {list(inputs)} of X. "
            "Rename a column or a level."
        )


def _numbers(table: pd.DataFrame) -> Any:
    """Return a numeric table as a matrix: a view of it, if pandas holds it as one block."""
    dtypes = list(set(table.dtypes.to_numpy()))
    if dtypes and all(isinstance(d, pd.SparseDtype) and d.fill_value == 0 for d in dtypes):
        return (table.astype(pd.SparseDtype(float, 0.0)) if dtypes[1:] else table).sparse.to_coo()
    if dtypes and all(isinstance(dtype, np.dtype) for dtype in dtypes):
        matrix = table.to_numpy(np.result_type(*dtypes))
    else:
        matrix = table.to_numpy(np.float64, na_value=np.nan)
    refuse_r_remnants(matrix, np.dtype(np.int32) in dtypes, lambda j: _subject(table.columns[j]))
    return matrix


def _encode(
    table: pd.DataFrame, schema: Schema, others: dict[int, pd.Series], codes: dict[int, Ints]
) -> Any:
    """Put each factor's dummies in its place; sparsely, if they would fill much memory."""
    n, width, starts = len(table), schema.source.size, schema.starts
    plain = np.setdiff1d(np.arange(schema.n_inputs), [*others, *schema.levels])
    parts = [(starts[plain], _numbers(table.take(plain, axis=1)))]
    for j in sorted({*others, *schema.levels}):
        if j in codes:
            dummy = codes[j] - schema.has_reference(j)
            marked = np.flatnonzero(dummy >= 0)
            ones = np.ones(marked.size), (marked, dummy[marked])
            part = sparse.coo_array(ones, (n, len(schema.dummies(j))))
        else:
            part = read_numbers(others[j], _subject(table.columns[j]))[:, None]
        parts.append((schema.span(j), part))
    numeric = [(columns, part) for columns, part in parts if not sparse.issparse(part)]
    n_numeric = sum(columns.size for columns, _ in numeric)
    # As a sparse matrix, many numeric columns would take several times their memory and time.
    if n * n_numeric > BLOCK and _suits_sparse(n, width - n_numeric, schema.n_inputs - n_numeric):
        places = np.sort(np.concatenate([columns for columns, _ in numeric]))
        dense = numeric[0][1]  # already a matrix, unless some columns were objects
        if len(numeric) > 1:
            dense = _join_dense([(places.searchsorted(at), part) for at, part in numeric])
        rest = _join_sparse([(at, part) for at, part in parts if sparse.issparse(part)])
        return Mixed(Dense(dense), places, Sparse(rest))
    return _join_sparse(parts) if _suits_sparse(n, width, schema.n_inputs) else _join_dense(parts)


def _suits_sparse(n: int, width: int, stored_per_row: int) -> bool:
    return n * width > 8 * BLOCK and width > 8 * stored_per_row


def _join_sparse(parts: list[tuple[Ints, Any]]) -> Any:
    order = np.argsort(np.concatenate([columns for columns, _ in parts]))
    return sparse.hstack([sparse.csc_array(part) for _, part in parts], "csc")[:, order]


def _join_dense(parts: list[tuple[Ints, Any]]) -> Any:
    matrix = np.empty((parts[0][1].shape[0], sum(at.size for at, _ in parts)), order="F")
    for columns, part in parts:
        matrix[:, columns] = part.toarray() if sparse.issparse(part) else part
    return matrix
