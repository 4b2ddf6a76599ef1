# %% [markdown]
# # The time that tuning takes
#
# The timing table of Giraud's slides, with pyhdreg and R on this machine. It needs R, with the
# packages LINselect and lars. The calls run one at a time, so use a quiet machine.
#
#     python vignettes/lasso_timing.py            # writes docs/lasso-timing.md
#     python vignettes/lasso_timing.py --quick    # a small problem; only prints

# %%
import argparse
import time
from functools import partial
from pathlib import Path
from statistics import median

from _tables import markdown_table
from threadpoolctl import threadpool_limits

import pyhdreg as hd
from benchmarks import machine
from r_reference import fixtures, lars, session

parser = argparse.ArgumentParser()
parser.add_argument("--quick", action="store_true")
options, _ = parser.parse_known_args()

#: The slides' seconds, for each procedure in turn.
SLIDES = {(100, 100): [4, 0.21, 0.18], (100, 500): [4.8, 0.43, 0.4], (500, 500): [300, 11, 6.3]}
PROCEDURES = {
    "10-fold CV": (
        hd.Lasso(select="cv"),
        "lars::cv.lars(X, y, K = 10, plot.it = FALSE)",
    ),
    "LinSelect": (
        hd.Lasso(select="linselect"),
        "suppressWarnings(LINselect::tuneLasso(y, X, 'lasso', Vfold = FALSE, verbose = FALSE))",
    ),
    "Square-root lasso": (hd.SquareRootLasso(), lars.SQUARE_ROOT_LASSO),
}


# %%
def time_fit(estimator, data):
    start = time.perf_counter()
    estimator.fit(data.X, data.y)
    return time.perf_counter() - start


def typical(run):
    """Return the median of up to 25 runs, stopping once they have taken a second."""
    times = [run()]
    while sum(times) < (0.05 if options.quick else 1) and len(times) < 25:
        times.append(run())
    return median(times)


def show(seconds):
    return f"{seconds:.3g} s" if seconds >= 1 else f"{1000 * seconds:.3g} ms"


session.evaluate("loadNamespace('lars'); loadNamespace('LINselect'); set.seed(0)")
rows = []
with threadpool_limits(1):
    for (n, p), published in list(SLIDES.items())[: 1 if options.quick else None]:
        data = fixtures.simulation(0, n, p)
        alpha = hd.SquareRootLasso().fit(data.X, data.y).alpha_
        for (name, (estimator, code)), then in zip(PROCEDURES.items(), published, strict=True):
            estimator.fit(data.X, data.y)  # loads the compiled kernels
            ours = typical(partial(time_fit, estimator, data))
            timed = session.timer(code, X=data.X, y=data.y, alpha=alpha)
            theirs = typical(lambda timed=timed: timed()[0])
            times = {"Slides (2012)": show(then), "R": show(theirs), "pyhdreg": show(ours)}
            ratio = {"R over pyhdreg": f"{theirs / ours:,.0f}×"}
            rows.append({"n": str(n), "p": str(p), "Procedure": name, **times, **ratio})

# %%
page = f"""# The time that tuning takes

`python vignettes/lasso_timing.py` wrote this page. It repeats the timing table of Giraud's slides,
on AR(0.5) columns with five signals. Each time is the median of up to 25 runs, or one run if that
takes over a second, on one thread of: {machine.describe()["Hardware"]}.

{markdown_table(rows)}

R runs `lars::cv.lars`, `LINselect::tuneLasso`, and one `lars` path followed by the fixed point of
Sun and Zhang. The slides used `enet` for the first two, and other data on another machine. R
follows every path to its end; pyhdreg stops where the rule or the square-root lasso has no more
use for it.
"""
print(page)
if not options.quick:
    (Path(__file__).parents[1] / "docs" / "lasso-timing.md").write_text(page, encoding="utf-8")
