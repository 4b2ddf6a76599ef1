# %% [markdown]
# # Choosing a smoother without the variance
#
# The second half of Giraud's slides: y = F(x) + noise, linear estimators, and rules that choose
# among them. This measures each rule's risk over the oracle's, and draws the fits and the jump
# that the slope heuristic reads the noise level from.
#
#     python vignettes/smoothers.py            # writes docs/smoother-study.md
#     python vignettes/smoothers.py --quick    # a few runs; only prints

# %%
import argparse
import warnings
from itertools import product
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from _tables import frame_table

import pyhdreg as hd
from pyhdreg.rules.slope import lower_hull
from r_reference.session import call

parser = argparse.ArgumentParser()
parser.add_argument("--quick", action="store_true")
options, _ = parser.parse_known_args()
warnings.filterwarnings("ignore", ".*near its cap")  # expected of rough signals on few rows

JUMPS = [0.1, 0.13, 0.15, 0.23, 0.25, 0.4, 0.44, 0.65, 0.76, 0.78, 0.81]
HEIGHTS = [4, -5, 3, -4, 5, -4.2, 2.1, 4.3, -3.1, 2.1, -4.2]
FUNCTIONS = {
    "Sine": lambda x: np.sin(2 * np.pi * x),
    "Peak": lambda x: 4 * x - 2 + 2 * np.exp(-16 * (4 * x - 2) ** 2),
    "Damped": lambda x: np.sin(8 * np.pi * x) * np.exp(-2 * x),
    "HeaviSine": lambda x: 4 * np.sin(4 * np.pi * x) - np.sign(x - 0.3) - np.sign(0.72 - x),
    "Doppler": lambda x: np.sqrt(x * (1 - x)) * np.sin(2.1 * np.pi / (x + 0.05)),
    "Blocks": lambda x: (x[:, None] > JUMPS) @ HEIGHTS,
}
SMOOTHERS = [hd.SmoothingSpline, hd.KernelRidge, hd.NadarayaWatson, hd.KNearest, hd.BasisProjection]
RATIOS = [3] if options.quick else [1, 3, 10]  # the signal's standard deviation over σ
SIZES, RUNS = ([50], 2) if options.quick else ([50, 200, 1000], 30)
SMALL_SIZE, SMALL_RUNS = (20, 2) if options.quick else (100, 5)

# %% [markdown]
# A rule sees all the candidates, so one can also play the oracle and keep the other rules' scores.


# %%
class Referee(hd.Rule):
    """Note every candidate's loss, and what each of `rules` would choose."""

    def __init__(self, mean, rules):
        self.mean, self.rules = mean, rules

    def choose(self, fits):
        errors = fits.problem.data.y - fits.residuals(np.arange(len(fits))) - self.mean
        selection = self._lowest(fits, (errors**2).mean(axis=1))
        for name, rule in self.rules.items():
            choice = rule.choose(fits)
            selection.parts[name] = np.arange(len(fits)) == choice.index
            if name == "Slope":
                selection.sigma = choice.sigma
        return selection


def study(sizes, runs, rules):
    """Return one row per smoother and setting: the risk of each rule and of two oracles."""
    rows = []
    for (number, (name, function)), n, make in product(
        enumerate(FUNCTIONS.items()), sizes, SMOOTHERS
    ):
        rng = np.random.default_rng([number, n])
        x = rng.uniform(size=n)
        mean = function(x)
        sigmas = np.repeat(mean.std() / np.array(RATIOS), runs)
        responses = mean[:, None] + sigmas * rng.standard_normal((n, sigmas.size))
        judged = {"Default": make()._rule(), **rules}
        # Every response needs the same candidates, so the grids that could go on are given.
        grid = {"degree": np.arange(n // 2 + 1)} if make is hd.BasisProjection else {}
        if make is hd.KernelRidge:
            grid = {key: np.unique(at) for key, at in make().path(x[:, None], mean).levels.items()}
        fit = make(select=Referee(mean, judged), **grid).fit(x[:, None], responses)
        table, shape = fit.selection_, (len(RATIOS), runs, -1)
        losses = table["score"].to_numpy().reshape(shape)
        risks = {rule: (losses * table[rule].to_numpy().reshape(shape)).sum(2) for rule in judged}
        rows.append(
            pd.DataFrame({rule: loss.mean(axis=1) for rule, loss in risks.items()}).assign(
                fixed=losses.mean(axis=1).min(axis=1),
                each_run=losses.min(axis=2).mean(axis=1),
                sigma=np.median((fit.sigma_ / sigmas).reshape(-1, runs), axis=1),
                smoother=make.__name__,
                function=name,
                ratio=RATIOS,
                n=n,
            )
        )
    return pd.concat(rows, ignore_index=True)


def ratios(results, rules, oracle):
    """Give each ratio's median and, in brackets, its 90% quantile over the settings."""
    groups = results[rules].div(results[oracle], axis=0).groupby(results["smoother"], sort=False)
    cells = groups.agg(lambda values: f"{values.median():.2f} ({values.quantile(0.9):.2f})")
    return cells.rename_axis(None)


QUICK_RULES = {"GCV": hd.GCV(), "Leave-one-out": hd.LeaveOneOut(), "Slope": hd.SlopeHeuristic()}
SLOW_RULES = {"LinSelect": hd.LinSelect(), "10-fold CV": hd.CrossValidation()}
wide = study(SIZES, RUNS, QUICK_RULES)
small = study([SMALL_SIZE], SMALL_RUNS, QUICK_RULES | SLOW_RULES)
by_rule = ratios(wide, ["Default", *QUICK_RULES], "fixed")
by_rule["Default, against each run's best"] = ratios(wide, ["Default"], "each_run")["Default"]
largest = wide[wide["n"] == SIZES[-1]]
sigmas = largest.pivot_table("sigma", "function", "ratio", "median", sort=False)
sigmas = sigmas.map("{:.2f}".format).add_prefix("Signal over σ: ").rename_axis(None)
typical = largest.groupby("smoother")["sigma"].median()

# %% [markdown]
# The fits, and the jump. In the motorcycle data of R's MASS package, times are tied and the noise
# is not even constant.

# %%
curves, panels = plt.subplots(2, 3, figsize=(10, 5.6), layout="constrained")
grid, rng = np.linspace(0, 1, 1000), np.random.default_rng(0)
for axes, (name, function) in zip(panels.flat, FUNCTIONS.items(), strict=True):
    x = rng.uniform(size=SIZES[-1] // 2)
    y = function(x) + function(grid).std() / 3 * rng.standard_normal(x.size)
    members = [make() for make in SMOOTHERS] + [hd.BasisProjection(basis="haar")]
    best = hd.BestOf(members, select="loo").fit(x[:, None], y).best_estimator_
    axes.plot(x, y, ".", color="0.75", markersize=3)
    axes.plot(grid, function(grid), color="black", linewidth=1, label="Truth")
    axes.plot(grid, best.predict(grid[:, None]), color="tab:red", label="Fit")
    axes.set_title(f"{name}: {best.set_params(select='auto')}", fontsize=10)
panels[0, 0].legend()

crash = call("as.list(MASS::mcycle)")
times, grid = crash["times"][:, None], np.linspace(2.4, 57.6, 400)[:, None]
real, (left, right) = plt.subplots(1, 2, figsize=(10, 3.8), layout="constrained")
left.plot(times, crash["accel"], ".", color="0.6")
for make in SMOOTHERS:
    left.plot(grid, make().fit(times, crash["accel"]).predict(grid), label=make.__name__)
left.set(title="Motorcycle data", xlabel="Time (ms)", ylabel="Acceleration (g)")
left.legend(fontsize=8)


class Jump(hd.SlopeHeuristic):
    """Draw the size of the fit that each multiple of the minimal penalty would choose."""

    def choose(self, fits):
        slopes, winners = lower_hull(fits.minimal_penalty, fits.rss)
        right.step(slopes, fits.df[winners], where="post", label=type(fits.method).__name__)
        return super().choose(fits)


x = rng.uniform(size=SIZES[-1])
y = 3 * FUNCTIONS["Sine"](x) + rng.standard_normal(x.size)
for make in SMOOTHERS:
    make(select=Jump()).fit(x[:, None], y)
right.axvline(1, color="grey", linestyle="--")
right.set(title="The jump", xlabel="C/σ²", ylabel="Degrees of freedom", xlim=(0, 2))

page = f"""# Choosing a smoother without the variance

`python vignettes/smoothers.py` wrote this page. It runs the [smoothers](smoothers.md) on six test
functions, with x uniform on (0, 1) and a signal whose standard deviation is 1, 3 or 10 times σ.

![Six test functions and their fits](img/smoother-curves.png)

Each panel has {SIZES[-1] // 2} rows, and the fit that `BestOf` chose by leave-one-out error among
the five smoothers and the Haar basis.

## Risk over the oracle's

The risk is the mean of ‖fit − F‖² at the rows, over {RUNS} draws of the noise. As in Giraud's
slides, the oracle is the smoother's candidate of least risk. The last column has a stronger one,
which picks anew for each draw. A figure is the median over the functions, the noise levels and
n = {", ".join(map(str, SIZES))}, with the 90% quantile in brackets.

{frame_table(by_rule)}

Mallows' C_L takes its σ from the slope heuristic, and so makes the same choices. The high quantiles
come from rough functions on few rows, where the oracle nearly interpolates. The risk is
at the rows, which flatters GCV: it cannot see a fit swing between them, and one outlier can lead it
to interpolate.

LinSelect and cross-validation cost far more, so they ran only at n = {SMALL_SIZE}, with
{SMALL_RUNS} draws:

{frame_table(ratios(small, ["Default", *QUICK_RULES, *SLOW_RULES], "fixed"))}

## The slope heuristic

![Fits to the motorcycle data, and the slope heuristic's jump](img/smoother-jump.png)

On the left are the default fits to `mcycle` of R's MASS package. On the right, for the sine at
n = {SIZES[-1]}, is the size of the fit that minimises RSS + C·(2·Tr A − Tr AᵀA). It collapses as C
passes σ², which is how the heuristic finds σ.

At that size, the median of σ̂/σ over the settings lies between {typical.min():.2f} and
{typical.max():.2f} for every smoother. It is too high where n/3 degrees of freedom cannot follow a
strong signal, whose remainder then counts as noise:

{frame_table(sigmas)}
"""
print(page)

if not options.quick:
    docs = Path(__file__).parents[1] / "docs"
    curves.savefig(docs / "img" / "smoother-curves.png", dpi=100)
    real.savefig(docs / "img" / "smoother-jump.png", dpi=100)
    (docs / "smoother-study.md").write_text(page, encoding="utf-8")
