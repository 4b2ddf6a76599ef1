"""Reading one column of a table as numbers or as a factor, or saying why it is neither.

`subject` names the column in errors, as in "Column 'age' of X".
"""

import re
import sys
import unicodedata
import warnings
from collections.abc import Callable, Hashable
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ..._typing import Floats, Ints
from ..missing import MissingValueError
from .text import dates_among, is_measurement, strays_among, twins_among

#: How R stores NA in integers, factors and logicals.
R_INTEGER_NA = -(2**31)
# Whole rows with about so many values are searched for integer64: a pass would slow a wide fit.
_VALUES_SAMPLED = 20_000

_NUMERIC = {"boolean", "decimal", "empty", "floating", "integer", "mixed-integer-float"}
_TEXT = {"string", "mixed", "mixed-integer"}
_TEMPORAL = ("date", "time", "period")

_INVISIBLE = re.compile("[\u00ad\u200b\u200e\u200f\u2060\ufeff]")
_AS_FACTOR = "If it is a factor, say so with .astype('category')."


def is_numeric(column: pd.Series) -> bool:
    """Tell whether a column holds numbers or booleans, in whatever container."""
    if column.dtype.kind in "biuf":
        return True
    return column.dtype.kind == "O" and pd.api.types.infer_dtype(column) in _NUMERIC


def read_numbers(column: pd.Series, subject: str) -> Floats:
    """Return a column that has to be numeric, with NaN for what is missing."""
    if not is_numeric(column):
        _refuse_dates(column, subject)
        _refuse_disguised([str(value).strip() for value in column.dropna().unique()], subject, "")
        raise ValueError(f"{subject} must hold numbers, but holds {_examples(column.unique())}.")
    return column.to_numpy(np.float64, na_value=np.nan)


def find_levels(column: pd.Series, subject: str) -> pd.Index:
    """Return the levels that a categorical declares, or the texts that occur, sorted."""
    if isinstance(column.dtype, pd.CategoricalDtype):
        return _tidy(column.cat.categories).dropna().unique()
    _refuse_dates(column, subject)
    if pd.api.types.infer_dtype(column) not in _TEXT or not all(
        map(pd.api.types.is_scalar, column.head())
    ):
        raise ValueError(f"{subject} holds neither real numbers nor text: {_examples(column[:3])}.")
    levels = _tidy(column.unique()).dropna().unique()
    texts = [str(level) for level in levels]
    _refuse_disguised(texts, subject, f" {_AS_FACTOR}")
    if levels.inferred_type not in ("string", "empty"):
        odd = [level for level in levels if not isinstance(level, str)]
        raise ValueError(f"{subject} mixes text with {_examples(odd)}. {_AS_FACTOR}")
    if len(levels) > max(len(column) / 2, 2):
        raise ValueError(
            f"{subject} looks like an identifier: it has {len(levels)} different texts in "
            f"{len(column)} rows. Drop it, or make it the index. {_AS_FACTOR}"
        )
    if twins := twins_among(texts):
        raise ValueError(
            f"{subject} has levels that differ only in case, width or a full stop: "
            f"{_examples(twins)}. Merge them, or keep them apart with .astype('category')."
        )
    return levels.sort_values()


def read_codes(column: pd.Series, levels: pd.Index, subject: str) -> Ints:
    """Return each row's position in `levels`, or -1 if it has none."""
    found, values = pd.factorize(column, use_na_sentinel=False)
    values = _tidy(values)
    missing = values.isna()[found]
    if missing.any():
        raise MissingValueError(
            f"{subject} has a missing value in row {missing.argmax()}. Drop such rows, or give "
            "them a level of their own."
        )
    return levels.get_indexer(values)[found]


def count_missing(column: pd.Series) -> int:
    """Count the values of a column that are missing, infinite or blank."""
    if is_numeric(column):
        return int((~np.isfinite(column.to_numpy(np.float64, na_value=np.nan))).sum())
    return int((column.isna() | (column.astype(str).str.strip() == "")).sum())


def warn_of_new_levels(column: pd.Series, declared: pd.Index, subject: str) -> None:
    """Name the values that a fit's factor neither had nor declared: they may be misspelt."""
    values = _tidy(column.unique()).unique()
    if (new := values[declared.get_indexer(values) < 0]).size:
        warnings.warn(
            f"{subject} has levels that were not seen during fit: {_examples(new)}. They are "
            f"predicted as an average level. Those known are {_examples(declared)}.",
            stacklevel=7,  # the caller of predict
        )


def refuse_r_remnants(
    matrix: NDArray[Any], has_integers: bool, subject: Callable[[int], str]
) -> None:
    """Refuse what reticulate passes on as wrong numbers: an integer NA, and bit64's integers."""
    if not matrix.size:
        return
    if has_integers and (marked := np.fmin.reduce(matrix) == R_INTEGER_NA).any():
        j = int(marked.argmax())
        raise ValueError(
            f"{subject(j)} has a missing value in row {np.nanargmin(matrix[:, j])}: "
            f"{R_INTEGER_NA} is R's integer NA."
        )
    if matrix.dtype != np.float64:
        return
    # Read as a double, any count is subnormal.
    tiny = sys.float_info.min
    if matrix.shape[1] == 1 and abs(matrix[0, 0]) >= tiny:
        return
    largest = np.abs(matrix[:: 1 + matrix.size // _VALUES_SAMPLED]).max(axis=0)
    for j in np.flatnonzero((largest > 0) & (largest < tiny)).tolist():
        if not (np.abs(matrix[:, j]) >= tiny).any():
            raise ValueError(
                f"{subject(j)} has only values below {tiny:.0e}, as R's integer64 has when it is "
                "read as doubles. Convert it in R with as.numeric()."
            )


def _tidy(values: Any) -> pd.Index:
    """Make texts equal if they look equal; a blank one is missing."""

    def tidy(value: Hashable) -> Hashable:
        if not isinstance(value, str):
            return value
        return unicodedata.normalize("NFC", " ".join(_INVISIBLE.sub("", value).split())) or None

    return pd.Index([tidy(value) for value in values], dtype=object, tupleize_cols=False)


def _refuse_dates(column: pd.Series, subject: str) -> None:
    if column.dtype.kind in "mM" or pd.api.types.infer_dtype(column).startswith(_TEMPORAL):
        raise ValueError(
            f"{subject} holds dates or times. Turn them into numbers, such as days since the "
            "start, or drop the column."
        )


def _refuse_disguised(texts: list[str], subject: str, advice: str) -> None:
    """Refuse distinct texts that are dates or measurements."""
    if dates := dates_among(texts):
        raise ValueError(
            f"{subject} holds dates or times as text, such as {_examples(dates)}. Turn them into "
            f"numbers, such as days since the start, or drop the column.{advice}"
        )
    if is_measurement(texts):
        raise ValueError(
            f"{subject} holds numbers as text, with values such as "
            f"{_examples(strays_among(texts) or texts)}. Convert it: read_csv has decimal=, "
            f"thousands= and na_values=.{advice}"
        )


def _examples(values: Any, most: int = 5) -> str:
    shown = [repr(value)[:60] for value in pd.Index(values[:most], dtype=object)]
    return ", ".join(shown + ["..."] * (len(values) > most))
