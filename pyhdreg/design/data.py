"""Validation: the one place that reads the caller's X, y and row weights."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NoReturn

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.sparse import issparse
from sklearn.utils import check_array

from .._typing import Bools, Floats, Ints
from .averaged import Averaged
from .dense import Dense
from .missing import MOST_NAMED, list_columns
from .outcomes import refuse_other_outcomes
from .schema import Schema, read_weights
from .sparse import Sparse
from .storage import BLOCK, Storage, blocks, check_dense_size
from .tables.alignment import check_alignment
from .tables.frames import as_pandas, row_labels, without_arrow
from .tables.table import as_table, read_table
from .tables.variables import read_numbers, refuse_r_remnants


@dataclass(eq=False)
class Features:
    """The rows of X that are in use, with their weights; all that does not depend on y."""

    storage: Storage
    schema: Schema
    #: Sorted positions in the caller's X.
    rows: Ints
    #: Positive, with mean 1; None if they are all equal.
    weights: Floats | None = None
    #: If these rows are a fold or a subsample, all the rows of the fit.
    whole: "Features | None" = None
    #: The labels of all the caller's rows, with the argument that they came from: X, or else y.
    index: tuple[str, pd.Index] | None = None
    #: Labels from 0 of rows that are not independent of each other; None if all rows are.
    clusters: Ints | None = None
    #: Whether the caller centred X and y, which has fitted an intercept already.
    is_centred: bool = False
    #: X as the caller gave it, if it was a table.
    table: pd.DataFrame | None = None
    #: What has been computed from these rows, shared by every method and response.
    cache: dict[Any, Any] = field(default_factory=dict, init=False)
    _owns_cache = True

    def __del__(self) -> None:
        if self._owns_cache:
            self.cache.clear()

    def borrowed(self) -> "Features":
        """Return a twin, with the same cache, for an object in that cache to refer to.

        A reference to the original would close a cycle, and keep X in memory until the garbage
        collector runs. The original is in no cycle, and empties the cache when it goes.
        """
        twin = object.__new__(Features)
        vars(twin).update(vars(self), _owns_cache=False)
        return twin

    @cached_property
    def moments(self) -> tuple[Floats, Floats]:
        """The columns' means, and their sums of squares about them. This pass checks the values."""
        weights = np.ones(self.rows.size) if self.weights is None else self.weights
        with np.errstate(invalid="ignore", over="ignore"):
            return self._checked(*self.storage.moments(self.rows, weights))

    def products_on_the_way(self, y: Floats) -> Floats | None:
        """Return the centred columns' weighted products with y, if the pass of `moments` can."""
        storage = self.storage
        if "moments" in vars(self) or not isinstance(storage, Dense) or storage.nbytes < BLOCK:
            return None
        weights = np.ones(y.size) if self.weights is None else self.weights
        with np.errstate(invalid="ignore", over="ignore"):
            vector = y - y @ weights / y.size
            if self.weights is not None:
                vector *= weights
            mean, squares, products = storage.moments_and_products(self.rows, weights, vector)
            self.moments = self._checked(mean, squares)
        return products

    def _checked(self, mean: Floats, squares: Floats) -> tuple[Floats, Floats]:
        if not (finite := np.isfinite(squares + self.rows.size * mean**2)).all():
            self.refuse(int(finite.argmin()))
        return mean, squares

    def matrix(self, columns: Ints | None = None) -> Floats:
        """Return a dense copy (n, columns) in the caller's units."""
        columns = np.arange(self.storage.shape[1]) if columns is None else columns
        check_dense_size(self.rows.size, columns.size)
        return self.storage.fetch(self.rows, columns, np.zeros(columns.size)).T

    def multiply(self, columns: Ints, coefs: Floats) -> Floats:
        """Return ``coefs @ matrix(columns).T``, for coefs (m, columns), without the copy."""
        return self.storage.multiply(self.rows, columns, np.zeros(columns.size), coefs)

    def per_row(self, values: Any, argument: str, numeric: bool = False) -> NDArray[Any]:
        """Check that an argument has one value for each row of X; return those of the rows in use.

        The values are labels of any type, or if `numeric` finite floats. None may be missing.
        """
        values = self.aligned(values, argument)
        if np.ndim(values) != 1:
            raise ValueError(
                f"{argument} needs one value per row ({self.storage.shape[0]}), but has shape "
                f"{np.shape(values)}."
            )
        read = _read_numbers if numeric else _read_labels
        return read(values, argument)[self.rows]

    def aligned(self, values: Any, argument: str) -> Any:
        """Return an argument as pandas or NumPy data, having checked that its rows are X's."""
        values, n = as_pandas(values), self.storage.shape[0]
        if not isinstance(values, pd.Series | pd.DataFrame) and not issparse(values):
            values = np.asanyarray(values)
        if not values.ndim or values.shape[0] != n:
            raise ValueError(
                f"{argument} needs one value per row ({n}), but has shape {values.shape}: "
                "inconsistent numbers of samples."
            )
        if self.index is not None and (labels := row_labels(values)) is not None:
            check_alignment(self.index[1], labels, (self.index[0], argument))
        return values

    def check_finite(self) -> None:
        """Refuse missing and infinite values, in a pass of its own."""
        for column in self.storage.suspect_columns()[:1]:
            self.refuse(column)

    def refuse(self, column: int) -> NoReturn:
        """Say why a column's sums are not finite, and name any others that are not."""
        suspects = np.union1d(self.storage.suspect_columns(), [column])
        rows, shown = np.arange(self.storage.shape[0]), suspects[:MOST_NAMED]
        fault = _describe_fault(self.storage.fetch(rows, np.array([column]), np.zeros(1))[0])
        found = (
            self.storage.fetch(rows[part], shown, np.zeros(shown.size))
            for part in blocks(rows.size, shown.size)
        )
        counts = np.sum([(~np.isfinite(block)).sum(axis=1) for block in found], axis=0).tolist()
        names = [self.schema.input_name(j) for j in self.schema.source[[column, *shown]]]
        others = list_columns(names[1:], counts, suspects.size) if any(counts) else ""
        raise ValueError(f"Column {names[0]!r} of X {fault}.{others}")


@dataclass(eq=False)
class Data:
    """Features and a response, (n,) or (n, responses), in the caller's units."""

    features: Features
    y: Floats
    #: If repeated rows were merged: how many there were, and y's variance about their means.
    n_given: int | None = None
    variance_within: float = 0.0

    @property
    def n(self) -> int:
        """The number of rows in use."""
        return len(self.y)

    @property
    def n_units(self) -> int:
        """The number of things that can be held out singly: the clusters, or else the rows."""
        clusters = self.features.clusters
        return self.n if clusters is None else int(clusters.max()) + 1

    def was_centred(self) -> bool:
        """Tell whether y and every column have mean 0, to the precision of float32."""
        features, tolerance = self.features, 1e-6
        mean = np.average(self.y, axis=0, weights=features.weights)
        if not self.y.any() or (np.abs(mean) > tolerance * self.y.std(axis=0)).any():
            return False
        means, squares = features.moments
        return bool((np.abs(means) <= tolerance * np.sqrt(squares / self.n)).all())

    def take(self, positions: Ints) -> "Data":
        """Return some of the rows in use. Repeated positions add up their weights."""
        counts = np.bincount(positions)
        counts = counts[positions := counts.nonzero()[0]]
        features = self.features
        weights = counts * (1.0 if features.weights is None else features.weights[positions])
        taken = replace(features, rows=features.rows[positions], weights=normalise(weights))
        taken.whole = features.whole or features
        if features.clusters is not None:
            labels = pd.factorize(features.clusters[positions])[0]
            # Within one cluster, a pilot fit can only hold out rows.
            taken.clusters = labels if labels.any() else None
        return Data(taken, self.y[positions])


def read_features(
    X: Any,
    fitted: Schema | None = None,
    all_levels: bool = False,
    rows: Ints | slice = slice(None),
    keep_order: bool = False,
) -> Features:
    """Wrap X without copying it. Its values are checked by the first pass over them.

    Factors are coded as they were in `fitted`, or else with the levels that occur in `rows`.
    """
    X, schema = as_pandas(X), None
    index, X = _index_of(X, "X"), as_table(X, fitted)
    unseen: dict[int, Bools] = {}
    if (table := X if isinstance(X, pd.DataFrame) else None) is not None:
        X, schema, unseen = read_table(X, fitted, all_levels, keep_order, rows)
    elif np.ma.isMaskedArray(X):
        X = np.ma.filled(X.astype(np.float64), np.nan)
    storage = _store(X)
    if schema is not None and unseen:
        shares = {j: schema.shares[j] for j in unseen}
        storage = Averaged(storage, schema, np.transpose(list(unseen.values())), shares)
    n, p = storage.shape
    return Features(storage, schema or Schema(p), np.arange(n), index=index, table=table)


def read_data(
    X: Any,
    y: Any,
    sample_weight: Any = None,
    all_levels: bool = False,
    fitted: Schema | None = None,
    clusters: Any = None,
    keep_order: bool = False,
    gaps: bool = False,
) -> Data:
    """Validate the arguments of a fit, and drop the rows of weight 0.

    With `all_levels`, a factor of two levels has two dummies. With `keep_order`, dummies are in the
    caller's order, not by frequency. With `fitted`, a table is read as another was. With `gaps`,
    a y of several responses may have NaN.
    """
    refuse_other_outcomes(y := as_pandas(y))
    features = read_rows(X, y, sample_weight, all_levels, fitted, clusters, keep_order)
    if isinstance(y, pd.DataFrame):
        features.schema.responses = y.columns.tolist()
    return Data(features, read_response(features, y, gaps))


def read_rows(
    X: Any,
    y: Any,
    sample_weight: Any = None,
    all_levels: bool = False,
    fitted: Schema | None = None,
    clusters: Any = None,
    keep_order: bool = False,
) -> Features:
    """Do as `read_data`, but leave the values of y, which need not be numbers, to the caller."""
    if y is None:
        raise ValueError("This requires y to be passed, but the target y is None.")
    X = as_pandas(X)
    features = read_features(X, fitted, all_levels, keep_order=keep_order)
    if (weights := read_row_weights(features, y, sample_weight)) is not None:
        rows = np.flatnonzero(weights)
        if rows.size < weights.size:
            if features.schema.levels:
                recoded = read_features(X, fitted, all_levels, rows, keep_order)
                features = replace(recoded, index=features.index)
            # Passes over X multiply the dropped rows by 0, which would not remove a NaN.
            features.check_finite()
        features = replace(features, rows=rows, weights=normalise(weights[rows]))
        if features.schema.levels and fitted is None:
            features.schema.shares = features.schema.by_factor(features.moments[0])
    if clusters is not None:
        features.clusters = pd.factorize(features.per_row(clusters, "clusters"))[0]
    return features


def read_outcome(
    features: Features, y: Any, sample_weight: Any, gaps: bool = False
) -> tuple[Floats, Floats | None]:
    """Validate the responses and the weights of all the rows that `read_features` has read."""
    weights = read_row_weights(features, y, sample_weight)
    return read_response(features, y, gaps), weights


def read_response(features: Features, y: Any, gaps: bool = False) -> Floats:
    """Return the numbers in y, (n,) or (n, responses), for the rows in use."""
    y = features.aligned(y, "y")
    response = _read_numbers(y, "y", gaps=y.ndim == 2 and y.shape[1] > 1)
    if not gaps and response.ndim > 1 and (is_missing := np.isnan(response).any(axis=0)).any():
        names = np.array(getattr(y, "columns", range(is_missing.size)), object)[is_missing].tolist()
        counts = np.isnan(response[:, is_missing]).sum(axis=0).tolist()
        raise ValueError(
            f"y (column {names[0]!r}) {_describe_fault(response[:, is_missing.argmax()])}."
            f"{list_columns(names, counts, len(names))} Responses that are taken together need "
            "complete rows: drop the others, or use a method that fits each alone, such as Lasso."
        )
    response = response[:, 0] if response.shape[1:] == (1,) else response
    return response if features.rows.size == len(response) else response[features.rows]


def read_row_weights(features: Features, y: Any, sample_weight: Any) -> Floats | None:
    """Check that y and the weights belong to all the rows of X, and return the weights."""
    y = features.aligned(y, "y")
    features.index = features.index or _index_of(y, "y")
    if sample_weight is None:
        return None
    weights = features.per_row(sample_weight, "sample_weight", numeric=True)
    if not read_weights(weights, weights.size, "sample_weight", "row").any():
        raise ValueError("Every sample weight is zero: sample_weight leaves no row to fit.")
    return weights


def _index_of(values: Any, argument: str) -> tuple[str, pd.Index] | None:
    return None if (labels := row_labels(values)) is None else (argument, labels)


def _store(X: Any) -> Storage:
    if isinstance(X, Storage):
        return X
    if issparse(X) and X.dtype.kind in "biu" and not getattr(X, "has_canonical_format", True):
        # Repeated entries add up in the matrix's own type, where True and True are 1.
        X = X.copy()
        X.sum_duplicates()
    if _is_plain(X):
        return Sparse(X) if issparse(X) else Dense(X)
    if hasattr(X, "to_delayed") and hasattr(X, "chunks"):
        from .distributed import Distributed  # Dask is optional

        return Distributed(X)
    if issparse(X):
        formats = ["csc", "csr", "coo"]
        return Sparse(check_array(X, formats, ensure_all_finite=False, input_name="X"))
    return Dense(check_array(X, dtype=np.float64, ensure_all_finite=False, input_name="X"))


def _is_plain(X: Any) -> bool:
    """Tell whether X is a numeric array that can be read where it lies."""
    is_array = isinstance(X, np.ndarray) and not isinstance(X, np.matrix)
    is_array = is_array or (issparse(X) and X.format in ("csc", "csr"))
    return is_array and X.ndim == 2 and 0 not in X.shape and X.dtype.kind in "biuf"


def _read_numbers(values: Any, argument: str, gaps: bool = False) -> Floats:
    """Return a float copy of a vector or a table of finite numbers, or with `gaps` NaN."""
    if isinstance(values, pd.DataFrame):
        return np.transpose([_read_numbers(column, argument, gaps) for _, column in values.items()])
    has_integers = values.dtype.kind == "i"
    if isinstance(values, pd.Series):
        argument += "" if values.name is None else f" (column {values.name!r})"
        values = read_numbers(without_arrow(values), argument)
    elif np.ma.isMaskedArray(values):
        values = np.ma.filled(values.astype(np.float64), np.nan)
    if not (isinstance(values, np.ndarray) and values.dtype == np.float64 and values.ndim == 1):
        try:
            values = check_array(values, dtype=np.float64, ensure_2d=False, ensure_all_finite=False)
        except ValueError as error:
            raise ValueError(f"{argument} must hold numbers. {error}") from error
    checked = np.where(np.isnan(values), 0.0, values) if gaps else values
    if not np.isfinite(checked).all():
        raise ValueError(f"{argument} {_describe_fault(checked)}.")
    refuse_r_remnants(checked.reshape(len(values), -1), has_integers, lambda _: argument)
    return np.array(values)


def _read_labels(values: Any, argument: str) -> NDArray[Any]:
    labels = np.asarray(without_arrow(values) if isinstance(values, pd.Series) else values)
    is_masked = np.ma.isMaskedArray(values) and values.mask
    if (missing := pd.isna(labels) | is_masked).any():
        raise ValueError(f"{argument} has a missing value in row {missing.argmax()}.")
    if labels.dtype.kind == "i":
        refuse_r_remnants(labels[:, None], True, lambda _: argument)
    return labels


def normalise(weights: Floats) -> Floats | None:
    """Scale row weights to mean 1, or return None if they are all equal."""
    return None if (weights == weights[0]).all() else weights / weights.mean()


def _describe_fault(values: Floats) -> str:
    for fault, test in (("a missing value (NaN)", np.isnan), ("an infinity", np.isinf)):
        if test(values).any():
            return f"has {fault} in row {np.argwhere(test(values))[0, 0]}"
    return "has values too large to square in float64"
