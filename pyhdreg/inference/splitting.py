"""P-values from many splits of the rows (Meinshausen, Meier and Bühlmann, 2009)."""

from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.utils import check_scalar

from .._typing import Bools, Floats, Ints
from ..design import Data, Design, Features
from ..design.threads import in_parallel
from ..methods.likelihood.losses import Binomial, PartialLikelihood
from .drop_one import drop_one
from .halves import family_of, free_columns, random_halves, read_for, select
from .multiplicity import aggregate, warn_of_gaps
from .nodewise import clear_fits
from .questions import chosen_groups

# The columns selected on one half leave two thirds of the other's rows for the test.
_ROWS_PER_COLUMN = 6
# Classes and survival times tell less. With fewer than 5 events per column in a half, the
# likelihood ratio is too far from χ².
_EVENTS_PER_COLUMN = 10
# A likelihood is fitted twice for each column, so the time grows with the cube of their number.
_MOST_COLUMNS = 50


def multi_split(
    estimator: Any,
    X: Any,
    y: Any,
    sample_weight: ArrayLike | None = None,
    *,
    clusters: ArrayLike | None = None,
    n_selected: int | None = None,
    n_pairs: int = 50,
    n_jobs: int | None = None,
    random_state: int | None = 0,
    **rows: Any,
) -> pd.DataFrame:
    """Select columns on half of the rows, test them on the other half, and combine many splits.

    The test is that of an unpenalised model of the estimator's family, in which each column is also
    adjusted for the columns that clearly predict it. The p-values hold if those and the selection
    account for the columns that matter; they are then conservative.

    Parameters
    ----------
    estimator : estimator
        Any that selects columns, as for `stability`. A classifier's columns are tested by logistic
        regression, those of `Poisson` and `Cox` by their likelihoods, and others by least squares.
    X : array, sparse matrix or DataFrame (n, p)
    y : array (n,)
        As the estimator takes it.
    sample_weight : array (n,), optional
    clusters : array (n,), optional
        Rows with one label stay in one half, and the tests allow for their dependence.
    n_selected : int, optional
        How many columns each half selects. By default the estimator's `max_features`, or else a
        sixth of the rows or clusters, but at most 50, and a tenth of the events or of the rows
        outside the largest class.
    n_pairs : int
        How many times the rows are split. Each half selects once and tests once.
    n_jobs : int, optional
        How many splits joblib works on at once.
    random_state : int
    **rows
        ``offset`` or ``strata``, for an estimator whose `fit` takes them.

    Returns
    -------
    DataFrame
        One row per column of X, with a factor as one: ``p_adjusted``, which controls the
        family-wise error, and the ``frequency`` of its selection. A constant column or a copy of
        another has NaN, with a warning.

    Examples
    --------
    >>> import pyhdreg as hd
    >>> study = hd.datasets.make_grouping_study(100, 300, n_signals=3)
    >>> multi_split(hd.Lasso(), study.X, study.y).query("p_adjusted < 0.05").index.tolist()
    ['x0', 'x1', 'x2']
    """
    check_scalar(n_pairs, "n_pairs", Integral, min_val=1)
    data = read_for(estimator, X, y, sample_weight, clusters, rows)
    if family_of(estimator) is None and data.y.ndim > 1:
        raise ValueError(f"multi_split takes one response, but y has shape {data.y.shape}.")
    schema, size = data.features.schema, _size(estimator, data, n_selected)

    pairs = list(random_halves(estimator, data, n_pairs, random_state))
    tasks = [(estimator, half, size) for pair in pairs for half in pair]
    free, others = free_columns(estimator, schema), [half for pair in pairs for half in pair[::-1]]
    models = [
        np.union1d(chosen, free)
        for chosen in in_parallel(select, tasks, "halves", len(tasks), n_jobs)
    ]
    tester = _Tester(estimator, data, np.concatenate(models))
    results = in_parallel(tester, zip(others, models, strict=True), "tests", len(models), n_jobs)
    tested = np.concatenate([inputs for inputs, _ in results])
    seen, p_adjusted = np.unique(tested), np.ones(schema.n_inputs)
    by_split = np.ones((len(results), seen.size))
    for row, (inputs, p_values) in zip(by_split, results, strict=True):
        row[seen.searchsorted(inputs)] = p_values
    p_adjusted[seen] = aggregate(by_split)

    frequency = np.bincount(tested, minlength=schema.n_inputs) / len(results)
    index = pd.Index([schema.input_name(j) for j in range(schema.n_inputs)], tupleize_cols=False)
    table = pd.DataFrame({"p_adjusted": p_adjusted, "frequency": frequency}, index)
    table.loc[np.bincount(schema.source, _is_distinct(data.features)) == 0] = np.nan
    warn_of_gaps(table)
    return table


def _size(estimator: Any, data: Data, n_selected: int | None) -> int:
    """Return the number of columns to select, which must leave the test some rows."""
    n_free = free_columns(estimator, data.features.schema).size
    size = getattr(estimator, "max_features", None) if n_selected is None else n_selected
    if size is None:
        size = min(data.n_units, data.n - 2 * n_free) // _ROWS_PER_COLUMN
        loss = family._loss(data) if (family := family_of(estimator)) is not None else None
        if isinstance(loss, Binomial | PartialLikelihood):
            counts = np.bincount(loss.strata(data))
            events = data.n - (counts.max() if isinstance(loss, Binomial) else counts[0])
            size = min(size, events // _EVENTS_PER_COLUMN)
        size = int(np.clip(size, 1, _MOST_COLUMNS))
    check_scalar(size, "n_selected", Integral, min_val=1)
    if data.n < (needed := 2 * (size + n_free + 3)):
        raise ValueError(
            f"Testing {size + n_free} columns on half of the rows needs {needed} rows or more, but "
            f"got {data.n}. Lower n_selected or max_features, or leave fewer columns unpenalised."
        )
    return size


class _Tester:
    """Tests on the halves. Each column is adjusted for its fit from its clear correlates too.

    Otherwise it would be credited with the effect of a correlate that the selection left out. With
    15 signals among neighbours of correlation 0.9, that gave a false column in most draws.
    """

    def __init__(self, estimator: Any, data: Data, selected: Ints) -> None:
        design, groups = Design.of(data.features), chosen_groups(None, selected, data.features)
        self._family, self._rows, self._columns = (
            family_of(estimator),
            data.features.rows,
            groups.members,
        )
        self._controls = clear_fits(design, groups) / design.sqrt_weights

    def __call__(self, half: Data, columns: Ints) -> tuple[Ints, Floats]:
        """Return the inputs of `columns`, and their Bonferroni p-values."""
        inputs = np.unique(half.features.schema.source[columns])
        if not inputs.size:
            return inputs, np.empty(0)
        at = np.ix_(
            self._columns.searchsorted(columns), self._rows.searchsorted(half.features.rows)
        )
        return inputs, inputs.size * drop_one(self._family, half, columns, self._controls[at].T)


def _is_distinct(features: Features) -> Bools:
    """Tell which columns vary, and are no multiple of a column of another input."""
    design, source = Design.of(features), features.schema.source
    # Columns of unit norm that agree in two random directions, to rounding, are equal.
    sketch = np.abs(design.correlate(np.random.default_rng(0).standard_normal((2, design.n))))
    order = design.live[np.argsort(sketch[0, design.live])]
    runs = np.append(0, np.cumsum(np.abs(np.diff(sketch[:, order])).max(axis=0) > 1e-9))
    is_distinct = np.zeros(design.p, bool)
    is_distinct[order] = (
        pd.Series(source[order]).groupby(runs[: order.size]).transform("nunique") == 1
    )
    return is_distinct
