# %% [markdown]
# # Every estimator on gasoline and bardet
#
# Both data sets come from R packages. gasoline has 60 near-infrared spectra of 401 wavelengths and
# their octane numbers. bardet has 120 rats and 20 genes, each expanded into 5 spline columns.
#
#     python vignettes/real_data.py            # 10 folds, 3 times; writes docs/real-data.md
#     python vignettes/real_data.py --quick    # one fold; only prints

# %%
import argparse
from pathlib import Path

import numpy as np
import pandas as pd
from _tables import markdown_table
from sklearn.ensemble import RandomForestRegressor
from sklearn.model_selection import RepeatedKFold

import pyhdreg as hd
from r_reference import fixtures

parser = argparse.ArgumentParser()
parser.add_argument("--quick", action="store_true")
options, _ = parser.parse_known_args()

DATA = {"gasoline": fixtures.gasoline(), "bardet": fixtures.bardet()}

# %% [markdown]
# These are the estimators for one response and many columns. `BestSubset` needs a cap at these
# sizes. The groups are bardet's genes, and bands of 5 wavelengths for gasoline.


# %%
def estimators(p):
    plain = [hd.Lasso, hd.ElasticNet, hd.AdaptiveLasso, hd.MCP, hd.SCAD, hd.Dantzig]
    plain += [hd.SquareRootLasso, hd.PenalizedLikelihoodLasso, hd.LeaderPursuit, hd.LOL, hd.GRLOL]
    plain += [hd.RankedSubsets, hd.FusedLasso, hd.Ridge, hd.PCR, hd.PLS, hd.ExponentialWeights]
    plain += [hd.SpikeSlab, hd.KernelRidge, hd.NadarayaWatson, hd.KNearest, hd.SparseAdditive]
    return {
        **{method.__name__: method() for method in [*plain, hd.BestOf, hd.AutoRegressor]},
        "GroupLasso(groups)": hd.GroupLasso(np.arange(p) // 5),
        "Lasso(refit=True)": hd.Lasso(refit=True),
        "BestSubset(max_features=3)": hd.BestSubset(max_features=3),
        'RankedSubsets("forest", select="linselect")': hd.RankedSubsets(
            "forest", select="linselect"
        ),
        "RandomForestRegressor": RandomForestRegressor(max_features=1 / 3, random_state=0),
    }


# %% [markdown]
# Each estimator tunes itself on the training rows alone, and all see the same folds.


# %%
def compare(data):
    """Return each estimator's root mean squared error on held-out rows, and its median size."""
    splits = list(RepeatedKFold(n_splits=10, n_repeats=3, random_state=0).split(data.X))
    records = []
    for train, test in splits[:1] if options.quick else splits:
        for name, estimator in estimators(data.X.shape[1]).items():
            fit = estimator.fit(data.X[train], data.y[train])
            error = np.mean((fit.predict(data.X[test]) - data.y[test]) ** 2)
            size = np.count_nonzero(fit.coef_) if hasattr(fit, "coef_") else np.nan
            records.append((name, error, size))
    runs = pd.DataFrame(records, columns=["name", "error", "size"]).groupby("name")
    return pd.DataFrame({"RMSE": runs["error"].mean() ** 0.5, "columns": runs["size"].median()})


results = pd.concat({name: compare(data) for name, data in DATA.items()}, axis=1)
results = results.sort_values(("gasoline", "RMSE"))
print(results.round(3).to_string())

# %% [markdown]
# `BestOf` makes such a comparison in one call, and keeps the winner.

# %%
ranking = hd.BestOf().fit(DATA["gasoline"].X, DATA["gasoline"].y).ranking_.round(4).to_string()
print(ranking)

# %%
PAGE = """# Every estimator on gasoline and bardet

gasoline (R's pls) has 60 near-infrared spectra of 401 wavelengths and their octane numbers. bardet
(R's gglasso) has 120 rats and 20 genes, each expanded into 5 spline columns. The groups are those
genes, and bands of 5 wavelengths. `python vignettes/real_data.py` writes this page.

The table gives the root mean squared error over three repeats of 10-fold cross-validation, and the
median number of columns in use. Each estimator tunes itself on the training rows, with its defaults
unless stated. The responses have standard deviations of {spreads}. With so few rows, small
differences are within the noise. On bardet a single row can decide a figure: one response lies 7
standard deviations below the mean, and some fits extrapolate badly to a held-out row.

{table}

`hd.BestOf().fit(X, y).ranking_` on all of gasoline, where the score is a mean squared error:

```text
{ranking}
```
"""

if not options.quick:
    cells = pd.DataFrame({"Estimator": "`" + results.index + "`"}, results.index)
    for name in DATA:
        cells[f"{name}: RMSE"] = results[name, "RMSE"].map("{:.3f}".format)
        cells[f"{name}: columns"] = results[name, "columns"].map("{:.0f}".format).replace("nan", "")
    page = PAGE.format(
        spreads=" and ".join(f"{data.y.std():.3g}" for data in DATA.values()),
        table=markdown_table(cells.to_dict("records")),
        ranking=ranking,
    )
    (Path(__file__).resolve().parents[1] / "docs" / "real-data.md").write_text(page, "utf-8")
