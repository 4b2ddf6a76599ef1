"""A fit against its data."""

from collections.abc import Hashable
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from ..design import read_data, read_features
from ..design.positions import read_column
from .display import AS_TYPED, GREY, Display, new_axes, single_fit

_GRID = 1000


def plot_residuals(fit: Any, X: Any, y: ArrayLike, *, ax: Any = None) -> Display:
    """Plot the residuals against the predictions, with lines at ±2·``sigma_``.

    Parameters
    ----------
    fit : fitted estimator of one response
    X, y : array or DataFrame (n, p), and array (n,)
        The data of the fit, or new rows.
    ax : matplotlib Axes, optional

    Returns
    -------
    Display
        Its artists are ``"residuals"`` and ``"band"``.

    Examples
    --------
    >>> import pyhdreg as hd
    >>> from sklearn.datasets import load_diabetes
    >>> X, y = load_diabetes(return_X_y=True)
    >>> plot_residuals(hd.Lasso().fit(X, y), X, y).artists_["residuals"].get_offsets().shape
    (442, 2)
    """
    predicted, observed = single_fit(fit).predict(X), read_data(X, y).y
    if predicted.ndim > 1 or observed.ndim > 1:
        raise ValueError("plot_residuals takes one response.")
    ax = new_axes() if ax is None else ax
    artists: dict[Hashable, Any] = {
        "residuals": ax.scatter(predicted, observed - predicted, s=12, alpha=0.6, linewidths=0),
        "band": [ax.axhline(k * fit.sigma_, color=GREY, linestyle="--") for k in (-2, 2)],
    }
    ax.axhline(0, color="black", linewidth=0.6)
    ax.set(xlabel="predicted", ylabel="residual (dashes: ±2σ)")
    return Display(ax.figure, ax, artists)


def plot_smoother(fit: Any, X: Any, y: ArrayLike | None = None, *, ax: Any = None) -> Display:
    """Plot the curve of a fit on one column, over the range of X.

    Parameters
    ----------
    fit : fitted estimator
    X : array or DataFrame (n, 1)
    y : array (n,), optional
        If given, the data are drawn under the curve.
    ax : matplotlib Axes, optional

    Returns
    -------
    Display
        Its artists are ``"curve"`` and ``"data"``.

    Examples
    --------
    >>> import pyhdreg as hd
    >>> x = np.linspace(0, 6, 50)
    >>> fit = hd.SmoothingSpline().fit(x[:, None], np.sin(x))
    >>> plot_smoother(fit, x[:, None]).artists_["curve"].get_ydata().max().round(2).item()
    1.0
    """
    schema = single_fit(fit)._schema
    if schema.n_inputs > 1 or schema.levels:
        raise ValueError("plot_smoother takes a fit on a single numeric column.")
    x = read_column(read_features(X, schema), "plot_smoother")
    # The data's own positions keep the detail of a signal that has more of them than the grid.
    grid = np.union1d(x, np.linspace(x.min(), x.max(), _GRID))[:, None]
    curve = fit.predict(grid if schema.labels is None else pd.DataFrame(grid, None, schema.labels))
    ax = new_axes() if ax is None else ax
    artists: dict[Hashable, Any] = {"curve": ax.plot(grid[:, 0], curve)[0]}
    if y is not None:
        artists["data"] = ax.scatter(x, read_data(X, y).y, s=10, color=GREY, linewidths=0)
    ax.set_xlabel(str(schema.input_name(0)), **AS_TYPED)
    name = getattr(y, "name", None)
    ax.set_ylabel("y" if name is None else str(name), **AS_TYPED)
    return Display(ax.figure, ax, artists)
