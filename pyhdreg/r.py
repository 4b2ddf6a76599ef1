"""Exchange data and fits with R. This module needs R and rpy2 (the extra ``r``).

Estimators read an R matrix or data frame through `from_r` by themselves.

Examples
--------
>>> import pyhdreg as hd
>>> X, y = ro.r("mtcars[-1]"), ro.r("mtcars$mpg")
>>> fit = hd.Lasso(select="linselect", refit=True).fit(X, y)
>>> list(ro.r("function(fit) names(which(coef(fit) != 0))")(to_r(fit)))
['(Intercept)', 'cyl', 'wt']
"""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
import rpy2.rinterface as ri
import rpy2.robjects as ro
from scipy import sparse

from .methods.base import Method

__all__ = ["from_r", "to_r"]

_R_INTEGER_MAX = 2**31 - 1
_R_INTEGER_NA = -(2**31)


def to_r(value: Any) -> Any:
    """Copy a Python value to R.

    Scalars and sequences become vectors, arrays become matrices, sparse matrices ``dgCMatrix``,
    categoricals factors, DataFrames data frames, mappings named lists, and None ``NULL``. Names
    are passed as data and never parsed, so they stay as typed. R objects are returned as they are.

    A fitted estimator becomes a plain list, which ``saveRDS`` can store. It holds ``estimator``,
    ``summary`` (text), ``selection`` (a data frame), ``sigma`` and the chosen levels, such as
    ``alpha``. A linear fit adds ``coefficients`` (named, the intercept first, so that ``coef``
    works; a matrix for several responses) and ``support`` (counted from 1). Responses that were
    fitted one at a time have their own lists, with the selection and the levels, in ``estimators``.

    Examples
    --------
    >>> to_r(np.arange(6.0).reshape(2, 3)).rx(2, 1)[0]
    3.0
    """
    if value is None:
        return ro.NULL
    if isinstance(value, ri.Sexp):
        return value
    if isinstance(value, Method):
        return to_r(_describe_fit(value))
    if isinstance(value, pd.DataFrame):
        return _frame_to_r(value)
    if isinstance(value, Mapping):
        return _with(_list_to_r(value.values()), names=_strings_to_r(value.keys()))
    if sparse.issparse(value):
        return _sparse_to_r(sparse.csc_array(value, dtype=float))
    if isinstance(getattr(value, "dtype", None), pd.CategoricalDtype):
        return _factor_to_r(pd.Categorical(value))
    if isinstance(value, list | tuple) and not all(map(np.isscalar, value)):
        return _list_to_r(value)
    array = np.asarray(value)
    vector = _vector_to_r(array.ravel(order="F"))
    # R treats a vector that has a `dim` as a matrix, so one dimension gets none.
    return vector if array.ndim < 2 else _with(vector, dim=ro.IntVector(array.shape))


def from_r(value: Any, *, names: bool = True) -> Any:
    """Copy an R value to Python.

    Vectors and matrices become arrays, ``dgCMatrix`` a sparse array, factors categoricals, data
    frames DataFrames, lists dicts (or lists, without names), and ``NULL`` None. ``NA`` becomes a
    missing value in every type. Anything else is returned as it is.

    Parameters
    ----------
    value : R object
    names : bool, default=True
        Whether a matrix with column names becomes a DataFrame, so that a fit knows them.

    Examples
    --------
    >>> from_r(ro.r("cbind(age = c(31, 45), dose = c(0.5, NA))"))
        age  dose
    0  31.0   0.5
    1  45.0   NaN
    """
    if value is ro.NULL:
        return None
    if not isinstance(value, ri.Sexp):
        return value
    if "data.frame" in value.rclass:
        return _frame_from_r(value)
    if "dgCMatrix" in value.rclass:
        data, indices, indptr, shape = (_attribute(value, slot) for slot in ("x", "i", "p", "Dim"))
        return sparse.csc_array((data, indices, indptr), shape=tuple(shape))
    if value.typeof == ri.RTYPES.VECSXP:
        items = [from_r(item, names=names) for item in ri.ListSexpVector(value)]
        keys = _attribute(value, "names")
        return items if keys is None else dict(zip(keys, items, strict=True))
    vector = _vector_from_r(value)
    shape = _attribute(value, "dim")
    if shape is None or len(shape) == 1:
        return vector
    array = np.reshape(vector, shape, order="F")
    columns = _column_names(value) if names and array.ndim == 2 else None
    return array if columns is None else pd.DataFrame(array, columns=columns)


def _describe_fit(fit: Any) -> dict[str, Any]:
    parts = {"estimator": type(fit).__name__, "summary": str(fit.summary()), "sigma": fit.sigma_}
    if hasattr(fit, "estimators_"):
        names = fit._schema.response_names(len(fit.estimators_))
        parts["estimators"] = dict(zip(names, fit.estimators_, strict=True))
    else:
        parts["selection"] = fit.selection_
        parts |= {name: values[fit.selected_index_] for name, values in fit.path_.levels.items()}
    if hasattr(fit, "coef_"):
        parts["coefficients"] = _coefficients_to_r(fit)
    if hasattr(fit, "support_"):
        parts["support"] = fit.support_ + 1
    if hasattr(fit, "selected_groups_"):
        parts["selected_groups"] = list(fit.selected_groups_)
    return parts


def _coefficients_to_r(fit: Any) -> Any:
    names = _strings_to_r(["(Intercept)", *fit._schema.names(range(fit.coef_.shape[-1]))])
    values = to_r(np.concatenate([[fit.intercept_], fit.coef_.T]))
    if fit.coef_.ndim == 1:
        return _with(values, names=names)
    return _with(values, dimnames=to_r([names, None]))


def _with(value: Any, r_class: list[str] | None = None, **attributes: Any) -> Any:
    """Set R attributes, and wrap the result in the rpy2 class that now suits it."""
    for name, attribute in attributes.items():
        value.do_slot_assign(name, attribute)
    if r_class:  # Set as a plain attribute, a class would not take part in R's dispatch.
        value.rclass = ro.StrVector(r_class)
    return ro.default_converter.rpy2py(value)


def _list_to_r(items: Any) -> Any:
    return _with(ri.ListSexpVector([to_r(item) for item in items]))


def _strings_to_r(items: Any) -> Any:
    missing = [pd.isna(item) is True for item in items]
    return ro.StrVector(
        [ro.NA_Character if na else str(item) for item, na in zip(items, missing, strict=True)]
    )


def _vector_to_r(array: np.ndarray) -> Any:
    kind = pd.api.types.infer_dtype(array) if array.dtype == object else array.dtype.kind
    if kind in ("b", "boolean"):
        return ro.BoolVector([ro.NA_Logical if pd.isna(x) else bool(x) for x in array])
    if kind in ("i", "u") and np.all(np.abs(array.astype(float)) <= _R_INTEGER_MAX):
        return ro.IntVector(ri.IntSexpVector.from_memoryview(array.astype(np.intc).data))
    if kind in ("i", "u", "f", "integer", "floating", "mixed-integer-float"):
        floats = np.ascontiguousarray(pd.to_numeric(array), dtype=float)
        return ro.FloatVector(ri.FloatSexpVector.from_memoryview(floats.data))
    return _strings_to_r(array)


def _factor_to_r(factor: pd.Categorical) -> Any:
    codes = np.where(factor.codes < 0, _R_INTEGER_NA, factor.codes.astype(np.intc) + 1)
    return _with(
        ri.IntSexpVector.from_memoryview(codes.data),
        levels=_strings_to_r(factor.categories),
        r_class=["ordered", "factor"] if factor.ordered else ["factor"],
    )


def _frame_to_r(frame: pd.DataFrame) -> Any:
    # R's data.frame() would rewrite names such as "<b>"; setting the attributes keeps them.
    rows = frame.index
    named_rows = rows.is_unique and not pd.api.types.is_integer_dtype(rows)
    return _with(
        _list_to_r(column for _, column in frame.items()),
        names=_strings_to_r(frame.columns),
        r_class=["data.frame"],
        **{"row.names": _strings_to_r(rows) if named_rows else to_r(np.arange(len(rows)) + 1)},
    )


def _sparse_to_r(matrix: sparse.csc_array) -> Any:
    build = ro.r("function(i, p, x, dims) Matrix::sparseMatrix(i + 1L, p = p, x = x, dims = dims)")
    return build(*map(to_r, (matrix.indices, matrix.indptr, matrix.data, matrix.shape)))


def _attribute(value: Any, name: str) -> Any:
    """One R attribute as a Python value, or None if it is not set."""
    return from_r(value.do_slot(name)) if name in value.list_attrs() else None


def _column_names(matrix: Any) -> Any:
    dimnames = ri.baseenv["dimnames"](matrix)
    return None if dimnames is ro.NULL else from_r(dimnames[1])


def _vector_from_r(value: Any) -> Any:
    if value.typeof == ri.RTYPES.STRSXP:
        strings = [None if x is ro.NA_Character else x for x in ri.StrSexpVector(value)]
        return np.array(strings, dtype=object)
    if value.typeof not in (ri.RTYPES.REALSXP, ri.RTYPES.INTSXP, ri.RTYPES.LGLSXP):
        return value
    # rpy2 cannot take a view of an empty vector.
    numbers = np.asarray(value.memoryview() if len(value) else []).flatten(order="F")
    if value.typeof != ri.RTYPES.REALSXP:
        missing = numbers == _R_INTEGER_NA
        if "factor" in value.rclass:
            codes, levels = (
                np.where(missing, -1, numbers.astype(int) - 1),
                _attribute(value, "levels"),
            )
            return pd.Categorical.from_codes(codes, levels, ordered="ordered" in value.rclass)
        if missing.any():
            numbers = np.where(missing, np.nan, numbers)
        else:
            numbers = numbers.astype(bool if value.typeof == ri.RTYPES.LGLSXP else np.int64)
    # R stores dates as numbers. They must stay dates, or a fit would take them for measurements.
    for r_class, unit in (("Date", "D"), ("POSIXct", "s")):
        if r_class in value.rclass:
            return pd.to_datetime(numbers, unit=unit).to_numpy()
    return numbers


def _frame_from_r(frame: Any) -> pd.DataFrame:
    parts = []
    for name, column in zip(_attribute(frame, "names"), ri.ListSexpVector(frame), strict=True):
        values = from_r(column)
        if np.ndim(values) == 2:  # A matrix held as one column, as spectra often are.
            parts.append(pd.DataFrame(values).rename(columns=lambda key, n=name: f"{n}.{key}"))
        else:
            parts.append(pd.Series(values, name=name))
    return pd.concat(parts, axis=1) if parts else pd.DataFrame()
