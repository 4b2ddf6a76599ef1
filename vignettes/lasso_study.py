# %% [markdown]
# # Tuning the lasso on 165 examples
#
# Giraud's slides compare three ways to tune the lasso without the variance, by their risk over
# the oracle's. This repeats the study on our reconstruction of the examples.
#
#     python vignettes/lasso_study.py            # 400 runs each; writes docs/lasso-study.md
#     python vignettes/lasso_study.py --quick    # 11 examples, 10 runs each; only prints

# %%
import argparse
import time
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from _tables import frame_table
from joblib import Memory, Parallel, delayed
from threadpoolctl import threadpool_limits

import pyhdreg as hd

parser = argparse.ArgumentParser()
parser.add_argument("--quick", action="store_true")
parser.add_argument("--runs", type=int, default=400, help="runs per example, in tens")
parser.add_argument("--jobs", type=int, default=-1)
parser.add_argument("--cache", help="a folder that keeps finished batches, to resume from")
options, _ = parser.parse_known_args()

BATCH = 10
EXAMPLES = hd.datasets.lasso_examples()[:: 16 if options.quick else 1]
RUNS = BATCH if options.quick else options.runs // BATCH * BATCH
PROCEDURES = ["10-fold CV", "LinSelect", "Square-root lasso", "Penalised likelihood"]

# %% [markdown]
# The loss of a fit is ‖fit − mean‖²/σ². The lasso is linear between its knots, so its loss is a
# quadratic on each segment, and the oracle of a run is exact. We also keep the loss at fixed
# levels, for a weaker oracle that knows the example but not the run.

# %%
LEVELS = np.geomspace(1e-3, 2, 150)  # alpha/σ


def run_once(example, run):
    """Return the loss of each procedure, of the oracle and at each of LEVELS."""
    X, y, mean, sigma = example.draw(run)
    path = hd.Lasso().path(X, y)
    errors = (path.coefs @ X.T + path.intercepts[:, None] - mean) / sigma
    starts, steps = errors[:-1], np.diff(errors, axis=0)

    def loss_at(alphas):
        position = np.interp(-alphas, -path.alphas, np.arange(len(path)))
        segment = np.minimum(position.astype(int), len(steps) - 1)
        return ((starts[segment] + (position - segment)[:, None] * steps[segment]) ** 2).sum(axis=1)

    # Every procedure ends on the same path, and the two rules choose without solving it again.
    chosen = [
        path.select(hd.CrossValidation(10, random_state=run), X, y).alpha_,
        path.select("linselect", X, y).alpha_,
        hd.SquareRootLasso().fit(X, y).lasso_alpha_,
        hd.PenalizedLikelihoodLasso().fit(X, y).lasso_alpha_,
    ]
    lengths = np.maximum((steps**2).sum(axis=1), np.finfo(float).tiny)
    shares = np.clip(-(starts * steps).sum(axis=1), 0, lengths) / lengths
    oracle = ((starts + shares[:, None] * steps) ** 2).sum(axis=1).min()
    return np.r_[loss_at(np.array(chosen)), oracle, loss_at(sigma * LEVELS)]


def run_batch(example, first):
    """Return the mean losses of a batch of runs, and the CPU seconds that it took."""
    start = time.process_time()
    with threadpool_limits(1):
        losses = np.mean([run_once(example, run) for run in range(first, first + BATCH)], axis=0)
    return losses, time.process_time() - start


work = delayed(Memory(options.cache, verbose=0).cache(run_batch))
batches = Parallel(1 if options.quick else options.jobs)(
    work(example, first) for first in range(0, RUNS, BATCH) for example in EXAMPLES
)

# %% [markdown]
# An example's ratio is its mean loss over the oracle's mean loss.

# %%
losses = np.reshape([mean for mean, _ in batches], (RUNS // BATCH, len(EXAMPLES), -1)).mean(axis=0)
minutes = sum(seconds for _, seconds in batches) / 60
risks = pd.DataFrame(losses[:, : len(PROCEDURES)], columns=PROCEDURES)
ratios = risks.div(losses[:, len(PROCEDURES)], axis=0)
ratios_to_fixed = risks.div(losses[:, len(PROCEDURES) + 1 :].min(axis=1), axis=0)

SHARES = [0, 0.5, 0.75, 0.9, 0.95]
SLIDES = {
    "10-fold CV": [1.03, 1.11, 1.15, 1.19, 1.24],
    "LinSelect": [0.97, 1.03, 1.06, 1.19, 2.52],
    "Square-root lasso": [1.32, 2.61, 3.37, 11.2, 17],
}


def table(frame):
    return frame_table(frame.map(lambda x: f"{x:.2f}" if x < 10 else f"{x:.1f}"))


def quantiles(frame, published):
    rows = []
    for name in PROCEDURES:
        rows.append((name, *frame[name].quantile(SHARES)))
        if name in published:
            rows.append(("*… in the slides*", *published[name]))
    headings = ["Quantile", *(f"{share:.0%}" for share in SHARES)]
    return table(pd.DataFrame(rows, columns=headings).set_index("Quantile"))


by_design = ratios.groupby(np.array([example.design for example in EXAMPLES]), sort=False)
wins = (ratios["LinSelect"] < ratios["10-fold CV"]).sum()
page = f"""# Tuning the lasso on 165 examples

Giraud's slides ("High-dimensional regression with unknown variance", 2012) compare ways to tune the
lasso on 165 examples, which they do not list. `datasets.lasso_examples()` is **our
reconstruction**: 11 designs, 5 sizes from 100 × 50 to 100 × 500, and signal-to-noise ratios of 5,
10 and 20. So the two studies can agree in their pattern, and not digit for digit.

`python vignettes/lasso_study.py` wrote this page, from {RUNS} runs of each example. They took
{minutes:.0f} minutes of CPU time in all, which joblib spreads over the cores.

## Risk over the oracle's

The loss of a run is ‖fit − mean‖²/σ², and the oracle takes the best point of that run's whole lasso
path. An example's ratio is its mean loss over the oracle's mean loss.

{quantiles(ratios, SLIDES)}

LinSelect beats cross-validation on {wins} of the {len(EXAMPLES)} examples.

![The ratios of every example, sorted, with the slides' quantiles](img/lasso-study.png)

## Why the figures differ

**The oracle.** Ours sees each run's noise, so no ratio can be below 1. The slides' least ratio is
0.97, so theirs is weaker. Against the best *fixed* α/σ of each example, our ratios are:

{quantiles(ratios_to_fixed, {})}

**The examples.** The upper quantiles come from a few designs, and so from the share of such designs
in the family. These are the median ratios of each design:

{table(by_design.median().rename_axis("Design"))}

LinSelect's tail is where the lasso needs many more columns than the truth has, as when a decoy
column enters first. Its penalty grows steeply with the size of the support, and it stops too soon.
Cross-validation has its worst ratios on the same design, when p exceeds n.

**The level of the square-root lasso.** We use √(2·log p/n), half that of the theorem in the slides,
which do not give the level of their table. It is set to keep out every noise column whatever the
design, so it shrinks more than prediction calls for. The penalised likelihood, at half that level,
is not in the slides' table.
"""
print(page)

# %%
figure, axes = plt.subplots(figsize=(7, 4), layout="constrained")
for name in PROCEDURES:
    (line,) = axes.plot(np.linspace(0, 100, len(ratios)), np.sort(ratios[name]), label=name)
    if name in SLIDES:
        axes.plot(100 * np.array(SHARES), SLIDES[name], "o", color=line.get_color())
axes.plot([], [], "o", color="grey", label="Giraud's slides")
axes.set(xlabel="Quantile over the examples (%)", ylabel="Risk over the oracle's", yscale="log")
axes.set_yticks([1, 1.5, 2, 3, 5, 10, 20], ["1", "1.5", "2", "3", "5", "10", "20"])
axes.minorticks_off()
axes.legend()

if not options.quick:
    docs = Path(__file__).parents[1] / "docs"
    figure.savefig(docs / "img" / "lasso-study.png", dpi=110)
    (docs / "lasso-study.md").write_text(page, encoding="utf-8")
