"""The scores that a rule gave to the candidates."""

from collections.abc import Hashable
from typing import Any

import numpy as np

from .display import Display, add_legend, new_axes, single_fit
from .levels import LevelAxis

_PARTS = ("residual", "approximation", "penalty")


def plot_criterion(fit: Any, *, ax: Any = None) -> Display:
    """Plot each candidate's score, and mark the choice.

    LinSelect's score comes with its three parts, and that of cross-validation with a band of one
    standard error. Of several tuning parameters, one varies and the others stay as chosen.

    Parameters
    ----------
    fit : fitted estimator
    ax : matplotlib Axes, optional

    Returns
    -------
    Display
        Its artists are ``"score"``, ``"chosen"`` and the parts, named as in ``fit.selection_``.

    Examples
    --------
    >>> import pyhdreg as hd
    >>> from sklearn.datasets import load_diabetes
    >>> list(plot_criterion(hd.Lasso(select="cv").fit(*load_diabetes(return_X_y=True))).artists_)
    ['score', 'se', 'chosen']
    """
    table, chosen = single_fit(fit).selection_, fit.selected_index_
    if table["score"].isna().all():
        raise ValueError("No rule chose this fit, so it has no criterion to plot.")
    ax = new_axes() if ax is None else ax
    axis = LevelAxis.through(fit.path_.levels, chosen)
    table = table.iloc[axis.candidates]
    admitted = np.isfinite(table["score"].to_numpy())
    table, x = table[admitted], axis.values[admitted]
    score = table["score"].to_numpy()

    artists: dict[Hashable, Any] = {"score": ax.plot(x, score, ".-", markersize=4)[0]}
    for part in table.columns.intersection(_PARTS):
        artists[part] = ax.plot(x, table[part], "--", linewidth=1)[0]
    if "se" in table:
        artists["se"] = ax.fill_between(x, score - table["se"], score + table["se"], alpha=0.2)
    artists["chosen"] = axis.draw(ax, chosen)
    # Scores soar near interpolation, which would flatten the part that matters.
    if score.size and score.min() > 0 and score.max() > (top := 2 * max(score[0], score.min())):
        ax.set_ylim(0, top)
    ax.set(ylabel="score", title=f"{type(fit).__name__}, chosen by {fit._reason}")
    ax.title.set(wrap=True, fontsize="medium", parse_math=False)
    artists = {name: artist for name, artist in artists.items() if artist is not None}
    add_legend(ax, artists)
    return Display(ax.figure, ax, artists)
