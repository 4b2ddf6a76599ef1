"""What every plot returns, and the pieces that plots share."""

from collections.abc import Hashable, Iterable
from dataclasses import dataclass
from typing import Any

from sklearn.utils.validation import check_is_fitted

#: Keeps matplotlib from reading dollar signs or backslashes in a name as a formula.
AS_TYPED: dict[str, Any] = {"parse_math": False, "usetex": False}
GREY = "0.7"


@dataclass(eq=False, repr=False)
class Display:
    """A drawn plot, to restyle or save.

    Attributes
    ----------
    figure_ : matplotlib Figure
    ax_ : matplotlib Axes, or an array of them for a plot with several panels
    artists_ : dict
        What was drawn, by name.
    """

    figure_: Any
    ax_: Any
    artists_: dict[Hashable, Any]

    def __repr__(self) -> str:
        return f"<Display of {len(self.artists_)} artists>"


def new_axes(rows: int = 1, columns: int = 1, **options: Any) -> Any:
    """Start a figure that has room for its labels and legend."""
    try:
        import matplotlib.pyplot as plt
    except ModuleNotFoundError as error:
        raise ModuleNotFoundError("Plots need matplotlib: pip install matplotlib") from error
    return plt.subplots(rows, columns, layout="constrained", **options)[1]


def add_legend(ax: Any, artists: dict[Any, Any], **options: Any) -> None:
    """Name the artists, as typed."""
    # Labels are set afterwards, since matplotlib may drop those that start with an underscore.
    legend = ax.legend(list(artists.values()), ["?"] * len(artists), frameon=False, **options)
    for text, name in zip(legend.get_texts(), artists, strict=True):
        text.set(text=str(name), **AS_TYPED)


def name_rows(ax: Any, names: Iterable[Hashable]) -> None:
    """Label the heights 0, 1, ... from the top down."""
    labels = [str(name) for name in names]
    ax.set_yticks(range(len(labels)), labels, **AS_TYPED)
    ax.set_ylim(max(len(labels), 1) - 0.5, -0.5)


def name_columns(ax: Any, names: Iterable[Hashable]) -> None:
    """Label the positions 0, 1, ... from the left; upright, if they would not fit side by side."""
    labels = [str(name) for name in names]
    rotation = 90 * (len(labels) * max(map(len, labels)) > 30)
    ax.set_xticks(range(len(labels)), labels, rotation=rotation, **AS_TYPED)
    ax.set_xlim(-0.5, len(labels) - 0.5)


def rows_figure(count: int) -> Any:
    """Start a figure that is as tall as `count` named rows need."""
    return new_axes(figsize=(6.4, max(1.2 + 0.22 * count, 2.4)))


def check_fit(fit: Any) -> None:
    """Refuse anything but a fitted estimator of this package."""
    check_is_fitted(fit, "n_features_in_")
    if not hasattr(fit, "_schema"):
        raise ValueError(f"Plots take the estimators of pyhdreg, not of {type(fit).__module__}.")


def single_fit(fit: Any) -> Any:
    """Return a fitted estimator that has one path."""
    check_fit(fit)
    if not hasattr(fit, "path_"):
        raise ValueError("Each response has a fit of its own: plot one of fit.estimators_.")
    return fit
