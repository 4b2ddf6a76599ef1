"""The base of the estimators that are linear in the columns of X."""

from collections.abc import Hashable
from dataclasses import dataclass
from numbers import Integral
from textwrap import shorten
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.utils import check_scalar

from .._typing import Floats, Ints
from ..design import Columns, Data, Design, Features, Schema
from ..path import LinearPath
from ..rules import LinSelect, Selection
from ..summary import Summary
from .base import Method
from .estimator import Estimator
from .model_file.fields import Fields, Numbers


@dataclass(kw_only=True, eq=False, repr=False)
class LinearModel(Estimator):
    """An estimator whose linear predictor is ``intercept_ + X @ coef_``.

    Parameters
    ----------
    fit_intercept : bool
        Whether to fit an intercept, which is never penalised.
    standardize : bool
        Whether penalties act on columns scaled to unit variance (without an intercept, to unit
        mean square). Results are in the caller's units either way.
    unpenalized : list of int or str, optional
        Columns that are always in the model, by position or by name.
    random_state : int
        The seed of anything random, such as the folds of cross-validation.

    Attributes
    ----------
    coef_ : ndarray (p,) or (responses, p)
        The coefficients, in the caller's units.
    intercept_ : float or ndarray (responses,)
        0 if no intercept is fitted.
    support_ : ndarray of int
        The sorted positions of the coefficients that are not zero, for some response.
    coef_names_ : list
        The name of each coefficient. A factor has one per dummy, such as ``race[black]``.
    selected_features_ : list
        The names of the columns of X that the fit uses.
    """

    fit_intercept: bool = True
    standardize: bool = True
    unpenalized: Columns = None
    random_state: int | None = 0

    _saved = Fields(standard_deviations=Numbers("_spreads", "support", finite=False))

    @property
    def coef_names_(self) -> list[Hashable]:
        """The name of each coefficient."""
        return self._schema.names(range(self._schema.width))

    @property
    def selected_features_(self) -> list[Hashable]:
        """The names of the columns of X that the fit uses."""
        inputs = np.unique(self._schema.inputs_of(self.support_))
        return [self._schema.input_name(j) for j in inputs]

    def _finish(self, fits: Any, selection: Selection) -> Self:
        super()._finish(fits, selection)
        features = fits.problem.data.features
        self._unpenalized = self._free_columns(features.schema)
        #: The standard deviations of the columns in `support_`.
        self._spreads = np.sqrt(features.moments[1][self.support_] / features.rows.size)
        return self

    def _ranking(self) -> tuple[Ints, int]:
        """Order the places in `support_`, and count the unpenalised ones, which come first.

        The others follow by the size of coefficient × standard deviation; its norm, if joint.
        """
        sizes = np.hypot.reduce(np.atleast_2d(self.coef_)[:, self.support_], initial=0.0)
        is_free = np.isin(self.support_, self._unpenalized)
        order = np.argsort(np.where(is_free, -np.inf, -sizes * self._spreads), kind="stable")
        return order, int(is_free.sum())

    def _summary(self) -> Summary:
        summary, schema = super()._summary(), self._schema
        kept = f"{np.unique(schema.inputs_of(self.support_)).size} of {schema.n_inputs}"
        if schema.width != schema.n_inputs:
            kept += f" ({self.support_.size} of {schema.width} with dummies)"
        summary.facts["columns kept"] = kept
        if references := schema.references(self.support_):
            summary.facts["reference levels"] = shorten(", ".join(references), 200)

        order, n_free = self._ranking()
        values, names = self.coef_[..., self.support_[order]].T, schema.names(self.support_[order])
        headings: list[Hashable] = ["coef", "coef_per_sd"]
        if values.ndim == 1:
            values = np.column_stack([values, values * self._spreads[order]])
            intercept = [self.intercept_, np.nan]
        else:
            headings, intercept = schema.response_names(values.shape[1]), self.intercept_
        if self.fit_intercept:
            values, names = np.vstack([intercept, values]), ["(intercept)", *names]
        summary.coefficients = pd.DataFrame(values, pd.Index(names, tupleize_cols=False), headings)
        ranked = "largest per standard deviation first"
        summary.parts = [(f"Coefficients, {ranked}", len(names))]
        if n_free:
            n_penalised = order.size - n_free
            summary.parts = [
                ("Unpenalised terms", len(names) - n_penalised),
                (f"Penalised terms, {ranked}", n_penalised),
            ]
        return summary

    def _free_columns(self, schema: Schema) -> Ints:
        """Return the columns that are not penalised."""
        return schema.locate(self.unpenalized, "unpenalized")

    def _design(self, features: Features) -> Design:
        free = self._free_columns(features.schema)
        return Design.of(features, self.fit_intercept, self.standardize, free)

    def _record(self, fits: Any) -> LinearPath:
        return LinearPath(fits)

    def _adopt(self, fits: Any, index: int) -> None:
        assert isinstance(self.path_, LinearPath)
        self.coef_, self.intercept_ = self.path_[index]
        is_used = self.coef_ if self.coef_.ndim == 1 else self.coef_.any(axis=0)
        self.support_ = is_used.nonzero()[0]

    def _check_and_predict(self, features: Features) -> Floats:
        if not hasattr(self, "coef_"):
            return super()._check_and_predict(features)
        # The pass that checks X can be the product itself, if that reads every column.
        if self.coef_.ndim == 1 or self.support_.size == self.coef_.shape[1]:
            with np.errstate(invalid="ignore", over="ignore"):
                if self.coef_.ndim == 1:
                    fitted = features.storage.product(self.coef_) + self.intercept_
                else:
                    fitted = self._predict(features)
            if np.isfinite(fitted).all():
                return fitted
        features.check_finite()
        return self._predict(features)

    def _predict(self, features: Features) -> Floats:
        fitted = features.multiply(self.support_, np.atleast_2d(self.coef_)[:, self.support_])
        return (fitted[0] if self.coef_.ndim == 1 else fitted.T) + self.intercept_


@dataclass(kw_only=True, eq=False, repr=False)
class LinearMethod(LinearModel, Method):
    """A linear model under squared error."""

    def _read(self, X: Any, y: Any, sample_weight: Any, clusters: Any) -> Data:
        data, select = super()._read(X, y, sample_weight, clusters), getattr(self, "select", "")
        # After centring, each row is minus the sum of the others, and a wide fit would predict it
        # exactly from them. LinSelect and the pivotal lassos stay as they were published.
        is_published = select in (None, "linselect") or isinstance(select, LinSelect)
        if not (self.fit_intercept or is_published):
            data.features.is_centred = data.was_centred()
        return data


@dataclass(kw_only=True, eq=False, repr=False)
class SparseModel(LinearModel):
    """A linear model that selects columns.

    Parameters
    ----------
    max_features : int, optional
        A cap on the number of penalised columns in a candidate.
    """

    max_features: int | None = None

    def _size_cap(self, design: Design) -> int:
        """Return the most columns that a candidate may have."""
        if self.max_features is None:
            return design.p
        return min(
            int(check_scalar(self.max_features, "max_features", Integral, min_val=0)), design.p
        )


@dataclass(kw_only=True, eq=False, repr=False)
class SparseMethod(SparseModel, LinearMethod):
    """A sparse model under squared error."""

    def _prepare(self, features: Features, n_responses: int) -> None:
        # A sparse fit spends about a fiftieth of this on its passes and its working set.
        if features.storage.shape[1] <= min(50 * n_responses, 8000):
            _ = self._design(features).whole_gram


@dataclass(kw_only=True, eq=False, repr=False)
class WeightedPenalty(SparseMethod):
    """A sparse method with a penalty on each column.

    Parameters
    ----------
    penalty_weights : array (p,) or mapping by column name, optional
        Multipliers of each column's penalty, never rescaled. 0 leaves a column unpenalised, and
        infinity keeps it out.
    """

    penalty_weights: Any = None

    def _free_columns(self, schema: Schema) -> Ints:
        free = super()._free_columns(schema)
        if self.penalty_weights is None:
            return free
        weights = schema.per_column(self.penalty_weights, "penalty_weights")
        return np.union1d(free, np.flatnonzero(weights == 0))

    def _l1_weights(self, design: Design) -> Floats:
        """Return the w for which n times the objective is ``RSS / 2 + alpha * w @ abs(coef)``."""
        weights = design.n * design.unit
        if self.penalty_weights is not None:
            given = design.features.schema.per_column(self.penalty_weights, "penalty_weights")
            weights *= np.where(given > 0, given, 1.0)
        return weights
