"""Measure the defaults. A whole run with ``--half reporting fresh`` rewrites docs/robustness.md.

For example: python -m benchmarks.defaults risk -e Ridge PLS -r "resampled|outlier" --draws 5

The references are the slow part, so they are cached: see benchmarks/cache.py. They use the methods'
own paths, so delete the cache after changing what a method fits at a given level.
"""

import argparse
import re

import pandas as pd
from joblib import Parallel, delayed
from tqdm import tqdm

from benchmarks.defaults import ablation, changes, lasso, report, risks
from benchmarks.defaults.methods import ESTIMATORS
from benchmarks.defaults.regimes import LINEAR, regimes
from benchmarks.real_data import DEVELOPMENT, FRESH, REPORTING, data_sets

PARTS = ["risk", "real", "support", "noise", "changes", "ablation"]
FIRST_SEED = {DEVELOPMENT: 0, REPORTING: 10_000, FRESH: 20_000}


def read_options():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("parts", nargs="*", metavar="part", help=f"of {PARTS}; by default all")
    parser.add_argument("--half", nargs="+", choices=FIRST_SEED, default=[DEVELOPMENT])
    parser.add_argument("-e", "--estimators", nargs="+", help="for the part 'risk'")
    parser.add_argument("-r", "--regime", default="", help="a pattern for regimes and data sets")
    parser.add_argument("--draws", type=int, default=9)
    parser.add_argument("--jobs", type=int, default=1)
    parser.add_argument("--worst", type=int, default=12, help="how many cells to list")
    parser.add_argument("--every", action="store_true", help="list cells that miss nothing too")
    parser.add_argument("--csv", help="a file for 'risk', draw by draw; it may hold {half}")
    options = parser.parse_args()
    known = {*PARTS, *(name for names in ESTIMATORS.values() for name in names)}
    if unknown := {*options.parts, *(options.estimators or [])} - known:
        parser.error(f"unknown parts or estimators: {sorted(unknown)}")
    return options


def measure(options, half, parts):
    """Yield the title and the table of each result."""

    def each(function, jobs):
        results = Parallel(options.jobs, return_as="generator")(delayed(function)(*j) for j in jobs)
        return list(tqdm(results, total=len(jobs), disable=None, leave=False))

    def table(function, items, *more):
        frame = pd.DataFrame(each(function, [(item, *more) for item in items]))
        return frame.set_index(frame.columns[0])

    def seeds(count):
        return range(FIRST_SEED[half], FIRST_SEED[half] + count)

    def draws(regime):
        # The risks of curves have long tails, and their fits are quick.
        return options.draws * (1 if regime.kind == LINEAR else 3)

    def estimators(regime):
        return [name for name in ESTIMATORS[regime.kind] if name in (options.estimators or [name])]

    chosen = [r for r in regimes(half) if re.search(options.regime, r.title)]
    jobs = [(r, estimators(r), seeds(draws(r))) for r in chosen if estimators(r)]
    if "risk" in parts and jobs:
        rows = pd.concat(each(risks.measure, jobs), ignore_index=True)
        if options.csv:
            rows.to_csv(options.csv.format(half=half), index=False)
        if "error" in rows:
            print(rows.value_counts(["estimator", "regime", "error"]).to_csv(header=False))
        cells = risks.cells(rows)
        yield "Estimators", report.overview(cells)
        yield "Worst cells", report.worst(cells, options.worst, options.every)
    real = [one for one in data_sets(half) if re.search(options.regime, one.name)]
    if "real" in parts and real:
        yield "Lasso on real data", report.real_errors(table(lasso.on_real_data, real))
    if "support" in parts and (linear := [r for r in chosen if r.kind == LINEAR]):
        sizes = table(lasso.supports, linear, seeds(options.draws))
        yield "Lasso's support", sizes if options.every else report.support_sizes(sizes)
    if "noise" in parts:
        yield "Lasso on pure noise", table(lasso.on_noise, lasso.NOISE_SHAPES, seeds(200))
    if "changes" in parts:
        yield (
            "Segmentation's false changes",
            table(changes.false_changes, changes.NOISES, seeds(41)),
        )
        yield "Segmentation's power", table(changes.power, changes.STEPS, seeds(41))
    if "ablation" in parts:
        rows = ablation.effects(range(options.draws))
        yield "Constants of the default rule", pd.DataFrame(rows).set_index("change")


def main():
    options, tables = read_options(), {}
    parts = options.parts or (["risk"] if options.estimators else PARTS)
    for half in options.half:
        for title, table in measure(options, half, parts):
            report.show(f"{title}: {half}", table)
            tables.setdefault(title, {})[half] = table
        parts = [part for part in parts if part in PARTS[:3]]  # the others have no halves
    is_whole = not (options.parts or options.estimators or options.regime)
    if is_whole and options.half == [REPORTING, FRESH]:
        report.write(tables, options.draws)


if __name__ == "__main__":
    main()
