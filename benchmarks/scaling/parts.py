"""The measurements. Each part returns Markdown; `shrink` divides the large sizes."""

import tempfile
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from dask.distributed import Client, wait
from scipy import sparse

import pyhdreg as hd
from benchmarks import Adelie, Python, R
from benchmarks.scaling import corners, data
from benchmarks.scaling.meters import passes, peak_bytes, seconds, seconds_and_wait
from pyhdreg.design import read_features
from vignettes._tables import markdown_table

WORKERS = 2
BIOBANK = 500_000, 10**6


def storage(shrink: int) -> str:
    """A tuned lasso on each kind of storage, and from Dask's time, that of a biobank."""
    rows = [
        _tuned("float64", data.uniform(n, p))[0]
        for n, p in [(1200, 12_000 // shrink), (12_000, 1200 // shrink + 20)]
    ]
    rows.append(_tuned("float64", data.uniform(10**6 // shrink, 100))[0])
    n, p = max(2000 // shrink, 400), 10**6 // shrink
    rows.append(_tuned("float32", data.uniform(n, p // 10, np.float32))[0])
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder) / "genotypes"
        data.write_genotypes(file, n * p)
        for order in "CF":
            X = np.memmap(file, np.int8, "r", shape=(n, p), order=order)
            rows.append(_tuned(f"int8 memory map, {order} order", X)[0])
        local = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
        with Client(n_workers=WORKERS, threads_per_worker=1, **local):
            lazy = data.read_lazily(file, n, p, 4 if shrink > 1 else 16).persist()
            wait(lazy)
            row, time = _tuned(f"int8 on {WORKERS} Dask workers", lazy, data.response(X))
    return f"{markdown_table([*rows, row])}\n\n{_biobank(time * WORKERS / (n * p))}"


def _biobank(core_seconds_per_value: float) -> str:
    values = BIOBANK[0] * BIOBANK[1]
    total = values * core_seconds_per_value
    return (
        f"**On paper**, {BIOBANK[0]:,} × {BIOBANK[1]:,} genotypes take {values / 1e9:.0f} GB as "
        f"int8. The Dask row cost {core_seconds_per_value * 1e9:.2g} ns of one core per value, so "
        f"the same fit would take {total / 60:.0f} core-minutes: about {total / 128:.0f} s on 8 "
        f"machines of 16 cores that each hold {values / 8e9:.0f} GB of X in memory."
    )


def _tuned(label: str, X: Any, y: Any = None) -> tuple[dict[str, str], float]:
    """Return a row of the table for ``Lasso().fit``, and its time."""
    lasso = hd.Lasso()
    fit = partial(lasso.fit, X, data.response(X) if y is None else y)
    count = passes(fit, type(read_features(X).storage))  # and a warm-up
    peak, (time, longest) = peak_bytes(fit), seconds_and_wait(fit)
    size = X.data.nbytes + X.indices.nbytes if sparse.issparse(X) else X.nbytes
    return {
        "X": label,
        "Shape": _shape(X.shape),
        "Time": f"{time:.3g} s",
        "Passes": str(count),
        "Allocated": f"{peak / 1e6:.0f} MB",
        "Share of X": f"{peak / size:.2f}",
        "Wait for Ctrl-C": f"{longest:.2f} s",
        "Columns kept": str(lasso.support_.size),
    }, time


def _shape(shape: tuple[int, int]) -> str:
    return f"{shape[0]:,} × {shape[1]:,}"


def _sparse_problem(shrink: int) -> tuple[Any, np.ndarray]:
    X = data.scattered(max(20_000 // shrink, 400), 10**6 // shrink)
    return X, data.response(X, size=20 / np.sqrt(X.shape[0]))


def sparse_fit(shrink: int) -> str:
    """A tuned lasso on a sparse matrix, against cv.glmnet."""
    X, y = _sparse_problem(shrink)
    row, time = _tuned(f"CSC, {X.nnz:,} non-zeros", X, y)
    single = R("glmnet::glmnet(X, y)").bind({"X": X, "y": y}).run(1)[0]
    return (
        f"{markdown_table([row])}\n\nOne default glmnet path takes {single:.3g} s. cv.glmnet was "
        f"not run: it fits one such path and ten on 90% of the rows, so about {10 * single:.3g} s, "
        f"or {10 * single / time:.3g} times as long as `Lasso().fit`."
    )


def sparse_path(shrink: int) -> str:
    """The lasso's path on that matrix, against the peers at their default tolerances."""
    from celer import celer_path

    X, y = _sparse_problem(shrink)
    n = len(y)
    # The last level admits the noise columns whose z-scores exceed 3.2.
    alphas = np.geomspace(np.abs(y @ X).max() / n, 3.2 / np.sqrt(n), 30)
    ours = partial(hd.Lasso(fit_intercept=False).path, X, y, alphas)
    ours()
    arrays = {"values": X.data, "rows": X.indices, "starts": X.indptr, "n": n, "p": X.shape[1]}
    calls = {
        "pyhdreg": Python(lambda d: ours().coefs, lambda d, coefs: coefs[[-1]].toarray()[0]),
        "glmnet": R(
            "glmnet::glmnet(X, y, lambda = alphas, intercept = FALSE, standardize = FALSE)",
            read="as.numeric(fit$beta[, ncol(fit$beta)])",
        ),
        "celer": Python(
            lambda d: celer_path(sparse.csc_matrix(X), y, "lasso", alphas=alphas),
            lambda d, fit: fit[1][:, -1],
        ),
        "adelie": Adelie(
            "from scipy.sparse import csc_matrix\n"
            "A = ad.matrix.sparse(csc_matrix((values, rows, starts), (n, p)), n_threads=threads)\n"
            "fit = ad.grpnet(A, ad.glm.gaussian(y), lmda_path=alphas, intercept=False,"
            " early_exit=False, progress_bar=False, n_threads=threads)",
            read="fit.betas[-1].toarray()[0]",
        ),
    }
    rows, times = [], []
    for name, call in calls.items():
        runner = call.bind(arrays | {"X": X, "y": y, "alphas": alphas})
        time, result = runner.run(WORKERS)
        coef = runner.read(result)
        objective = np.mean((y - X @ coef) ** 2) / 2 + alphas[-1] * np.abs(coef).sum()
        times.append(time)
        rows.append(
            {
                "Solver": name,
                "Time": f"{time:.3g} s",
                "Over pyhdreg's": f"{time / times[0]:.3g}",
                "Last objective": f"{objective:.9f}",
                "Last support": str(np.count_nonzero(coef)),
            }
        )
    return markdown_table(rows)


def responses(shrink: int) -> str:
    """Many responses in one call, against a loop."""
    rng, count = np.random.default_rng(2), max(1000 // shrink, 4)
    X = data.uniform(200, max(5000 // shrink, 100))
    signals = rng.integers(X.shape[1], size=(count, 5))
    Y = X[:, signals].sum(axis=2) + rng.standard_normal((200, count))
    hd.Lasso().fit(X, Y[:, :2])
    together = seconds(lambda: hd.Lasso().fit(X, Y))
    apart = seconds(lambda: [hd.Lasso().fit(X, y) for y in Y.T])
    return (
        f"{count} responses with 5 signals each, on {_shape(X.shape)}, take {together:.3g} s in "
        f"one call and {apart:.3g} s in a loop: {apart / together:.2g} times as long."
    )


def growth(shrink: int) -> str:
    """Ten times the rows of tall data, or the columns of wide data."""
    lasso, long = hd.Lasso().fit, max(10**5 // shrink, 500)
    cases = [
        ("Lasso().fit", lasso, [(long, 100), (10 * long, 100)]),
        ("Lasso().fit", lasso, [(500, long // 4), (500, 10 * long // 4)]),
        ("brg", hd.brg, [(200, long // 25), (200, 10 * long // 25)]),
    ]
    rows = []
    for title, function, shapes in cases:
        costs = []
        for shape in shapes:
            X = data.uniform(*shape)
            call = partial(function, X, data.response(X))
            costs.append([seconds(call, runs=3), peak_bytes(call)])
        time, memory = np.divide(costs[1], costs[0])
        sizes = {"From": _shape(shapes[0]), "To": _shape(shapes[1])}
        ratios = {"Time": f"× {time:.1f}", "Allocated": f"× {memory:.1f}"}
        rows.append({"Call": f"`{title}`", **sizes, **ratios})
    return markdown_table(rows)


def prediction(shrink: int) -> str:
    """`predict`, which also checks X, against the bare product."""
    X = data.uniform(max(50_000 // shrink, 300), 1000)
    lasso = hd.Lasso().fit(X[:300], data.response(X[:300]))
    forms = {
        "float64, C order": np.ascontiguousarray,
        "float64, F order": np.asfortranarray,
        "float32": np.float32,
        "int8": np.int8,
        "CSR": lambda X: sparse.csr_array(X * (X > 1.6)),
    }
    rows = []
    for label, convert in forms.items():
        stored = convert(X)
        ours = seconds(partial(lasso.predict, stored), runs=7)
        bare = seconds(partial(stored.__matmul__, lasso.coef_), runs=7)
        times = {"`predict`": f"{ours * 1e3:.3g} ms", "`X @ coef`": f"{bare * 1e3:.3g} ms"}
        rows.append({f"X, {_shape(X.shape)}": label, **times})
    return markdown_table(rows)


def long_calls(shrink: int) -> str:
    """Fixed effects, and fits whose time goes to one call of LAPACK or of a kernel."""
    rng, n, levels = np.random.default_rng(0), max(50_000 // shrink, 400), max(5000 // shrink, 60)

    def panel(p: int) -> tuple[pd.DataFrame, np.ndarray]:
        X, firm = data.uniform(n, p), rng.integers(levels, size=n)
        table = pd.DataFrame(X).add_prefix("x").assign(firm=pd.Categorical(firm))
        return table, data.response(X) + rng.standard_normal(levels)[firm]

    points = data.uniform(max(4000 // shrink, 30), 3)
    square = data.uniform(*[max(3000 // shrink, 30)] * 2)
    factor = f" and a factor of {levels:,} levels"
    rows = []
    for estimator, (X, y), more in [
        (hd.Lasso(unpenalized="firm"), panel(20), factor),
        (hd.Lasso(unpenalized="firm"), panel(400), factor),
        (hd.KernelRidge(), (points, np.sin(points[:, 0]) + rng.standard_normal(len(points))), ""),
        (hd.Ridge(), (square, data.response(square)), ""),
    ]:
        fit = partial(estimator.fit, X, y)
        peak, (time, longest) = peak_bytes(fit), seconds_and_wait(fit)
        rows.append(
            {
                "Fit": f"`{estimator}`",
                "X": _shape((len(X), X.shape[1] - bool(more))) + more,
                "Time": f"{time:.3g} s",
                "Allocated": f"{peak / 1e6:.0f} MB",
                "Wait for Ctrl-C": f"{longest:.2f} s",
            }
        )
    return markdown_table(rows)


def slow_corners(shrink: int) -> str:
    """The default fits that take longest for their size."""
    return markdown_table([corners.measure(name, min(shrink, 25)) for name in corners.CORNERS])


PARTS = {
    part.__name__: part
    for part in (
        storage,
        sparse_fit,
        sparse_path,
        responses,
        growth,
        prediction,
        long_calls,
        slow_corners,
    )
}
