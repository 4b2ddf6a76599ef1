"""The smoothers as users call them: defaults, limits, large samples and awkward positions."""

import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.fft import dct, idct
from scipy.interpolate import CubicSpline
from scipy.linalg import null_space

import pyhdreg as hd
from pyhdreg.design import read_data
from pyhdreg.methods.estimator import all_candidates

LINEAR_TIME = [hd.SmoothingSpline, hd.NadarayaWatson, hd.KNearest]
SMOOTHERS = [*LINEAR_TIME, hd.KernelRidge, hd.BasisProjection]


def sample(n, dimensions=1, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.uniform(0, 1, (n, dimensions))
    mean = np.sin(8 * X[:, 0])
    return X, mean + 0.3 * rng.standard_normal(n), mean


@pytest.mark.parametrize("make", SMOOTHERS)
@pytest.mark.parametrize("rule", ["auto", "linselect", "slope", "cp", "gcv", "loo", "cv"])
def test_every_rule_finds_the_curve_and_the_noise(make, rule):
    X, y, mean = sample(120)
    fit = make(select=rule).fit(X, y)
    assert np.mean((fit.predict(X) - mean) ** 2) < 0.3 * 0.3**2
    assert_allclose(fit.sigma_, np.std(y - mean), rtol=0.2)


@pytest.mark.parametrize("make", [*LINEAR_TIME, hd.BasisProjection])
def test_slope_heuristic_gives_sigma(make):
    X, y, _ = sample(1000)
    assert_allclose(make(select="slope").fit(X, y).sigma_, 0.3, rtol=0.1)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("make", [hd.SmoothingSpline, hd.KernelRidge])
def test_clean_signal_may_take_more_than_half_the_degrees_of_freedom(make):
    X = np.linspace(0, 1, 30)[:, None]
    y = np.sin(25 * X[:, 0])
    assert make().fit(X, y).score(X, y) > 0.99


@pytest.mark.parametrize("make", [*SMOOTHERS, lambda: hd.NadarayaWatson(kernel="gaussian")])
def test_many_rows_at_few_positions_give_their_means(make):
    x = np.arange(300) % 5
    X, y = x[:, None], 100 * (x % 2) + sample(300)[1]
    assert_allclose(make().fit(X, y).predict(X[:5]), y.reshape(-1, 5).mean(axis=0), atol=0.05)


@pytest.mark.parametrize("make", LINEAR_TIME)
def test_far_position_does_not_spoil_the_rest(make):
    X, y, mean = sample(500)
    X[0] = 1e6
    assert np.mean((make().fit(X, y).predict(X) - mean)[1:] ** 2) < 0.1 * 0.3**2


@pytest.mark.parametrize("make", LINEAR_TIME)
def test_large_sample_in_linear_memory(make):
    X, y, mean = sample(100_000)
    make().fit(X[:50], y[:50])
    tracemalloc.start()
    fit = make().fit(X, y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 50 * y.nbytes
    assert np.mean((fit.predict(X) - mean) ** 2) < 0.003 * 0.3**2


def test_spline_keeps_its_digits_on_many_uneven_knots():
    # The smoother is symmetric and keeps straight lines; a banded solver fails both here.
    X, y, mean = sample(200_000)
    smooth = [hd.SmoothingSpline(1e-5).fit(X, v).predict(X) for v in (y, mean, y + 5 * X[:, 0])]
    assert_allclose(smooth[0] @ mean, smooth[1] @ y, rtol=1e-10)
    assert_allclose(smooth[2] - smooth[0], 5 * X[:, 0], atol=1e-9)


def test_spline_without_a_penalty_interpolates():
    X, y, _ = sample(300)
    order, new = X[:, 0].argsort(), np.linspace(X.min(), X.max(), 999)
    expected = CubicSpline(X[order, 0], y[order], bc_type="natural")(new)
    assert_allclose(hd.SmoothingSpline(0).fit(X, y).predict(new[:, None]), expected, atol=1e-7)


def test_bases_on_an_even_grid_are_the_classical_transforms():
    X, y = 0.1 * np.arange(64.0)[:, None] + 7, sample(64)[1]
    expected = {
        "cosine": idct(dct(y)[:4], n=64),
        "fourier": np.fft.irfft(np.fft.rfft(y)[:4], 64),
        "haar": y.reshape(8, 8).mean(axis=1).repeat(8),
        "polynomial": np.polynomial.Polynomial.fit(X[:, 0], y, 3)(X[:, 0]),
    }
    for basis, fitted in expected.items():
        assert_allclose(hd.BasisProjection(3, basis=basis).fit(X, y).predict(X), fitted, atol=1e-10)


def test_haar_counts_only_the_cells_that_hold_rows():
    X, y = np.r_[0:8, 24:32][:, None], sample(16)[1]
    fit = hd.BasisProjection(3, basis="haar").fit(X, y)
    assert fit.df_ == 4
    assert_allclose(fit.predict(X), y.reshape(4, 4).mean(axis=1).repeat(4))


@pytest.mark.parametrize("basis", ["cosine", "fourier", "polynomial", "haar"])
def test_predictions_are_the_projection_that_was_scored(basis):
    for dimensions in (1, 3):
        X, y, _ = sample(200, dimensions)
        fit = hd.BasisProjection(basis=basis).fit(X**2, y)
        rss = fit.selection_["rss"][fit.selected_index_]
        assert_allclose(((y - fit.predict(X**2)) ** 2).sum(), rss, rtol=1e-7)


def test_neighbours_share_ties_that_outrun_the_first_search():
    corners = (np.arange(256)[:, None] >> np.arange(8)) % 2
    y = np.random.default_rng(0).standard_normal(256)
    adjacent = np.abs(corners[:, None] - corners).sum(axis=2) == 1
    fit = hd.KNearest(2).fit(corners, y)
    assert_allclose(fit.predict(corners), (y + adjacent @ y / 8) / 2)
    assert_allclose(fit.predict(np.full((1, 8), 0.5)), y.mean())


@pytest.mark.parametrize("rule", ["cv", "linselect", "gcv", "slope"])
def test_best_of_chooses_across_smoothers_and_kernels(rule):
    X, y, mean = sample(128)
    X, step = np.arange(128)[:, None] / 128, 3.0 * (np.arange(128) >= 64)
    members = {
        "haar": hd.BasisProjection(basis="haar"),
        "spline": hd.SmoothingSpline(),
        "gaussian": hd.KernelRidge(kernel="gaussian"),
        "box": hd.NadarayaWatson(kernel="box"),
    }
    best = hd.BestOf(members, select=rule)
    assert best.fit(X, step + y - mean).method_ == "haar"
    assert best.fit(X, 3 * np.sin(8 * X[:, 0]) + y - mean).method_ in ("spline", "gaussian")


@pytest.mark.parametrize(
    ("estimator", "shape", "instead"),
    [
        (hd.KernelRidge(), (4001, 1), "SmoothingSpline"),
        (hd.NadarayaWatson(), (20_001, 2), "KNearest"),
        (hd.NadarayaWatson(kernel="gaussian"), (20_001, 1), "epanechnikov"),
        (hd.KNearest(), (100_001, 13), "SparseAdditive"),
        (hd.KNearest(select="linselect"), (1001, 1), "'auto'"),
        (hd.SmoothingSpline(select="linselect"), (3001, 1), "'auto'"),
        (hd.BasisProjection(9), (100, 30), "SparseAdditive"),
    ],
    ids=str,
)
def test_too_large_a_job_names_what_to_use(estimator, shape, instead):
    with pytest.raises(ValueError, match=f"limit.*{instead}"):
        estimator.fit(*sample(*shape)[:2])


@pytest.mark.parametrize(
    ("estimator", "message"),
    [
        (hd.KNearest(0), "n_neighbors must be 1"),
        (hd.KNearest(2.5), "whole numbers"),
        (hd.KNearest(31), "needs 31 rows"),
        (hd.NadarayaWatson(0), "bandwidth must be positive"),
        (hd.NadarayaWatson(kernel="rbf"), "kernel must be one of"),
        (hd.KernelRidge(-1), "alpha must be"),
        (hd.BasisProjection(basis="wavelet"), "basis must be one of"),
    ],
    ids=str,
)
def test_bad_parameter_is_named(estimator, message):
    with pytest.raises(ValueError, match=message):
        estimator.fit(*sample(30)[:2])


@pytest.mark.parametrize("make", [*SMOOTHERS, hd.Ridge, hd.PCR])
@pytest.mark.parametrize("tied", [False, True])
def test_running_sums_are_those_of_the_sorted_errors(make, tied):
    X, y, _ = sample(14, 3 if make in (hd.Ridge, hd.PCR) else 1)
    X = X.round(1) if tied else X
    fit = make().fit(X, y)
    row = fit.selection_.iloc[fit.selected_index_]
    fits = all_candidates(make(), X, y, None, None, None)
    squares = np.sort(fits.loo_residuals(np.arange(len(fits))) ** 2, axis=1)
    sums = [squares[:, :-1].sum(axis=1), squares[:, -2], squares[:, -1]]
    finite = np.isfinite(squares).all(axis=1) & (fits.df < 10)
    assert_allclose(fits.loo_error[finite], squares.mean(axis=1)[finite], rtol=1e-6)
    if not (tied and make is hd.SmoothingSpline):  # whose tied rows share their error
        assert_allclose(fits.loo_squares[:, finite], np.array(sums)[:, finite], rtol=1e-6)
    assert_allclose(row["loo"], squares[fit.selected_index_].mean(), rtol=1e-6)


@pytest.mark.parametrize("make", SMOOTHERS)
@pytest.mark.parametrize("fault", ["outlier", "heavy weight", "copies"])
def test_a_few_rows_do_not_decide_the_smoothing(make, fault):
    ratios = []
    for seed in range(9):
        (X, y, _), weights = sample(100, seed=seed), np.ones(100)
        new, _, mean = sample(300, seed=99)
        yardstick = 2 * np.mean((make().fit(X, y).predict(new) - mean) ** 2)
        if fault == "outlier":
            y[0] += 25
            yardstick = 1.5 * np.mean((y.mean() - mean) ** 2)
        elif fault == "heavy weight":  # which moves the fit by that row's noise
            weights[0], yardstick = 1e6, yardstick + 0.3**2
        else:
            X, y, weights = (np.concatenate([values, values[:3]]) for values in (X, y, weights))
        ratios.append(np.mean((make().fit(X, y, weights).predict(new) - mean) ** 2) / yardstick)
    assert np.median(ratios) < 1


def test_kernel_ridge_does_not_swing_in_a_long_tail():
    shares = []
    for seed in range(9):
        rng = np.random.default_rng(seed)
        X = np.exp(1.5 * rng.standard_normal((400, 1)))
        mean = np.log(X[:, 0])
        fit = hd.KernelRidge().fit(X[:100], mean[:100] + 0.3 * rng.standard_normal(100))
        shares.append(np.mean((fit.predict(X[100:]) - mean[100:]) ** 2) / mean.var())
    assert np.median(shares) < 0.25


def test_basis_goes_on_past_half_the_rows():
    x = (np.arange(60) + 0.5) / 60
    coefs = 1000 * 0.9 ** np.arange(41) * np.random.default_rng(0).choice([-1, 1], 41)
    y = np.cos(np.pi * np.outer(x, np.arange(41))) @ coefs + sample(60)[1]
    assert hd.BasisProjection().fit(x[:, None], y).degree_ >= 40


def skewed_waves(seed, n=100):
    """Draw a strong signal on rows that thin out, and new rows."""
    rng = np.random.default_rng(seed)
    X = rng.beta(0.6, 3, (n + 300, 1))
    mean = 45 * np.sin(40 * X[:, 0])
    return X[:n], mean[:n] + rng.standard_normal(n), X[n:], mean[n:]


def test_basis_does_not_swing_in_the_gaps():
    for seed in range(15):
        X, y, new, mean = skewed_waves(seed)
        assert np.mean((hd.BasisProjection().fit(X, y).predict(new) - mean) ** 2) < 1.5 * mean.var()


@pytest.mark.parametrize("make", [hd.SmoothingSpline, hd.KernelRidge, hd.BasisProjection])
def test_swings_are_the_overshoots_of_the_predictions(make):
    X, y, _ = sample(20)
    fits, x = all_candidates(make(), X, y, None, None), np.sort(X, axis=0)
    at, between = (fits.predict(read_data(z, z[:, 0]).features) for z in (x, (x[1:] + x[:-1]) / 2))
    ends = np.sort([at[:, 1:], at[:, :-1]], axis=0)
    expected = ((between - between.clip(*ends)) ** 2).sum(axis=1)
    tame = expected < np.ptp(y) ** 2
    assert expected[tame].max() > 1e-3
    found = fits._sums[6] if make is hd.SmoothingSpline else fits.swings  # without its ends
    assert_allclose(found[tame], expected[tame], rtol=1e-4, atol=1e-8)


def test_spline_swings_include_the_lines_beyond_its_ends():
    X, y, _ = sample(20)
    fits, x = all_candidates(hd.SmoothingSpline(), X, y, None, None), np.sort(X[:, 0])
    gaps = np.diff(x)
    ends = x[[0, -1]] + np.array([-gaps[:3], gaps[:-4:-1]]) @ [1, 2, 3] * 2 / 3
    values = fits.predict(read_data(ends[:, None], ends).features)
    expected = ((values - values.clip(y.min(), y.max())) ** 2).sum(axis=1)
    assert expected.max() > 0.1
    assert_allclose(fits._sums[7], expected, rtol=1e-6, atol=1e-9)


@pytest.mark.parametrize("make", [hd.SmoothingSpline, hd.KernelRidge])
@pytest.mark.parametrize("far", [3, 30, -1e6])
def test_a_far_row_does_not_flatten_a_weak_signal(make, far):
    for seed in range(5):
        X, y, mean = sample(100, seed=seed)
        X[0] = far
        assert make().fit(X, mean + 3 * (y - mean)).df_ > 3


def test_spline_evidence_is_that_of_its_gaussian_process():
    X, y, _ = sample(30)
    alphas, expected = 0.5 ** np.arange(2, 22), []
    contrasts = null_space(np.vstack([np.ones(30), X.T]))
    kernel, z = contrasts.T @ (np.abs(X - X.T) ** 3 / 12) @ contrasts, y @ contrasts
    for alpha in alphas:
        covariance = np.eye(28) + kernel / (30 * alpha)
        fit = 30 * np.log(z @ np.linalg.solve(covariance, z))
        expected.append(fit + np.linalg.slogdet(covariance)[1])
    found = all_candidates(hd.SmoothingSpline(), X, y, alphas, None).evidence
    assert_allclose(np.diff(found), np.diff(expected), atol=0.05)


def test_spline_may_be_the_mean():
    X, y, _ = sample(40)
    y[X.argmax()] += 100  # which would tilt a line
    fit = hd.SmoothingSpline().fit(X, y)
    assert fit.alpha_ == np.inf
    for each in (fit, hd.SmoothingSpline(np.inf).fit(X, y)):
        assert_allclose(each.predict([[-5], [0.5], [5]]), y.mean())
        assert_allclose(each.df_, 1)


def test_kernel_ridge_gives_an_outlier_no_bump():
    for seed in range(15):
        (X, y, _), (new, _, mean) = sample(60, seed=seed), sample(300, seed=99)
        y[0] += 30
        risk = np.mean((hd.KernelRidge().fit(X, y).predict(new) - mean) ** 2)
        assert risk < 1.5 * np.mean((y.mean() - mean) ** 2)


def test_a_heavy_row_does_not_end_the_splines_grid():
    X, y, _ = sample(100)
    fit = hd.SmoothingSpline().fit(X, y, np.append(1e8, np.ones(99)))
    assert fit.selection_["df"].max() > 50


def test_kernel_ridge_goes_on_past_the_ends_of_its_grid():
    X, y, mean = sample(100)
    clean = hd.KernelRidge(bandwidth=2).fit(X, mean + 1e-4 * (y - mean))
    assert clean.alpha_ < 0.9e-9
    assert (
        hd.KernelRidge().fit(X, 30 * X[:, 0] + y - mean).bandwidth_
        > 4 * np.abs(X - X.mean()).max() * 1.1
    )


def test_neighbours_go_on_past_the_end_of_their_grid():
    rng = np.random.default_rng(0)
    X = rng.standard_normal((2000, 12))
    fits = [hd.KNearest().fit(X, 0.15 * X[:, 0] + rng.standard_normal(2000)) for _ in range(5)]
    assert max(fit.n_neighbors_ for fit in fits if fit.n_neighbors_ < 2000) > 200
    assert all(fit.path_.levels["n_neighbors"][0] == 2000 for fit in fits)


@pytest.mark.parametrize("make", SMOOTHERS)
def test_sigma_is_free_of_bias_on_a_line(make):
    sigmas = [make().fit(*skewed_waves(seed)[:2]).sigma_ for seed in range(9)]
    assert_allclose(np.median(sigmas), 1, rtol=0.2)


@pytest.mark.parametrize("make", [hd.KNearest, hd.NadarayaWatson, hd.BasisProjection])
@pytest.mark.parametrize(("n", "dimensions", "product"), [(80, 5, 0), (100, 2, 1), (700, 3, 1)])
def test_sigma_is_free_of_bias_in_space(make, n, dimensions, product):
    sigmas = []
    for seed in range(5):
        X, y, mean = sample(n, dimensions, seed)
        signal = 10 * np.sin(4 * X[:, 0]) * X[:, 1] ** product
        sigmas.append(make().fit(X, signal + y - mean).sigma_)
    assert_allclose(np.median(sigmas), 0.3, rtol=0.25)
