"""The tables of a run, for the terminal and for docs/robustness.md."""

from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.defaults import risks
from benchmarks.defaults.methods import AS_PUBLISHED
from vignettes._tables import frame_table

PAGE = Path(__file__).parents[2] / "docs" / "robustness.md"
INTRODUCTION = """# Robustness of the defaults

`make bench-defaults` writes this page. The defaults were developed on Ames, and on other sets than
these. But misses on the **reporting** sets then prompted fixes, so their figures are optimistic.
The **fresh** sets were fixed before those changes, and played no part in them. The regimes cross
shape, sparsity, signal strength and correlation with heavy tails, copied rows, replicates, factors,
an outlier or one heavy weight
(`benchmarks/defaults/regimes.py`). Risk is the mean squared distance from the true mean, and each
linear regime has {draws} draws; the others have three times as many.
"""
CAPTIONS = {
    "Estimators": """The worst regime for each figure, and in brackets how many miss the target.

| Figure | Meaning | Target |
| --- | --- | --- |
| over CV | Median risk over that of the same method, tuned by 10-fold cross-validation over distinct rows on an unrestricted grid | 2 |
| worse than mean | The share of draws with over 1.5 times the mean's risk, in all regimes that have a signal | 0.02 |
| over distinct | Median risk with copied or resampled rows, over that on the distinct rows | 1.5 |
| sigma off by | The factor between the median `sigma_` and the truth, if that is sparse or n − p ≥ 20 | 1.3 |

The two averages are held to `LeaderPursuit` by cross-validation; `BestOf`, `AutoRegressor` and the
pivotal lassos to `Lasso`. The pivotal lassos keep their published penalty, and have no target.""",  # noqa: E501
    "Worst cells": "The estimators and regimes that are furthest from a target.",
    "Lasso on real data": "The mean squared error of five splits, from the raw table. Read the "
    "medians: on a few sets the response is nearly exact, and `cv.glmnet`'s grid ends too soon.",
    "Lasso's support": "The median number of columns kept, over the linear regimes.",
    "Lasso on pure noise": "How often no column is kept.",
    "Segmentation's false changes": "In 2,000 points.",
    "Segmentation's power": "The share of changes found, with Gaussian noise.",
    "Constants of the default rule": "Risk and size after each change over those before, in "
    "geometric mean and at worst. This table alone is from the development half, where they were "
    "chosen. `GroupLasso` gets the real columns as cubic spline bases.",
}


def overview(cells):
    """Return one row per estimator."""
    by_estimator = cells.groupby("estimator", sort=False)
    figures = by_estimator[list(risks.TARGETS)].max()
    figures["worse than mean"] = by_estimator["worse than mean"].mean()
    counts = risks.misses(cells).groupby("estimator", sort=False).sum()
    table = figures.map(_number) + counts.map(lambda count: f" ({count})" if count else "")
    table.insert(0, "median over CV", by_estimator["over CV"].median())
    table.insert(0, "regimes", by_estimator.size())
    return table


def worst(cells, count, every=False):
    """Return the cells that miss a target, or else `every` cell, the worst first."""
    if not every:
        has_target = ~cells.index.isin(AS_PUBLISHED, level="estimator")
        cells = cells[risks.misses(cells).any(axis=1) & has_target]
    # A tenth of the draws worse than the mean ranks with a ratio that just misses its target.
    scales = pd.Series(risks.TARGETS | {"worse than mean": 0.1})
    excess = (cells[scales.index] / scales).max(axis=1)
    return cells.loc[excess.nlargest(count).index].drop(columns="sigma off by")


def real_errors(table):
    ratios = table.iloc[:, -1]
    summary = {"median": ratios.median(), "geometric mean": np.exp(np.log(ratios).mean())}
    summary = pd.Series(summary | {"worst": ratios.max()}, name=ratios.name)
    return pd.concat([table, summary.to_frame()]).fillna("")


def support_sizes(table):
    counts = {"regimes in which it keeps more": table.gt(table.min(axis=1), axis=0).sum()}
    return pd.DataFrame({"median": table.median(), **counts})


def show(title, table):
    print(f"\n{title}\n{table.map(_number).to_string(sparsify=False)}", flush=True)


def write(tables, draws):
    parts = [INTRODUCTION.format(draws=draws)]
    for title, by_half in tables.items():
        parts.append(f"## {title}\n\n{CAPTIONS[title]}\n")
        for half, table in by_half.items():
            heading = f"**{half.capitalize()}**\n\n" * (len(by_half) > 1)
            parts.append(f"{heading}{frame_table(table.map(_number))}\n")
    PAGE.write_text("\n".join(parts), encoding="utf-8")


def _number(value):
    return value if isinstance(value, str) else "" if np.isnan(value) else f"{value:.3g}"
