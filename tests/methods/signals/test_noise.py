"""The defaults for signals whose noise is not Gaussian, even and independent."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.signal import lfilter

import pyhdreg as hd

N = 1000
NOISES = {
    "rare counts": lambda rng: rng.poisson(0.02, N),
    "counts": lambda rng: rng.poisson(0.2, N),
    "t(3)": lambda rng: rng.standard_t(3, N),
    "mostly zeros": lambda rng: (rng.random(N) < 0.15) * rng.exponential(size=N),
    "AR(0.8)": lambda rng: lfilter([1], [1, -0.8], rng.standard_normal(N)),
    "uneven": lambda rng: np.repeat([0.1, 3.0], N // 2) * rng.standard_normal(N),
}
ESTIMATORS = [hd.Segmentation, hd.FusedLasso, hd.WaveletBlocks]


def fit(estimator, y):
    return estimator.fit(np.arange(len(y))[:, None], 1.0 * y)


def risk(fitted, mean):
    return np.mean((fitted.predict(np.arange(len(mean))[:, None]) - mean) ** 2)


@pytest.mark.parametrize("name", NOISES)
def test_segmentation_holds_its_level(name):
    draws = [NOISES[name](np.random.default_rng(seed)) for seed in range(9)]
    fits = [fit(hd.Segmentation(), y) for y in draws]
    assert np.median([each.n_changes_ for each in fits]) == 0
    assert_allclose(np.median([each.sigma_ for each in fits]), np.std(draws), rtol=0.15)


@pytest.mark.parametrize("name", NOISES)
def test_segmentation_finds_steps_in_such_noise(name):
    found = []
    for seed in range(9):
        noise = NOISES[name](np.random.default_rng(seed))
        y = noise + 4 * noise.std() * np.repeat([0, 1, 0], [300, 400, 300])
        found.append(fit(hd.Segmentation(), y).change_points_)
    right = [points.size == 2 and np.abs(points - [300, 700]).max() < 10 for points in found]
    assert np.mean(right) > 0.5


@pytest.mark.parametrize(("length", "height", "end"), [(100, 1, N), (10, 3, N), (5, 5, 200)])
def test_gaussian_steps_get_linselects_choice(length, height, end):
    t, same = np.arange(N), []
    for seed in range(20):
        y = height * (t // length % 2) * (t < end) + np.random.default_rng(seed).standard_normal(N)
        default, plain = (fit(hd.Segmentation(select=rule), y) for rule in ("auto", "linselect"))
        same.append(np.array_equal(default.change_points_, plain.change_points_))
    assert np.mean(same) >= 0.9


def test_one_outlier_neither_gets_a_segment_nor_hides_a_step():
    y = np.repeat([0.0, 5.0], 100) + np.random.default_rng(0).standard_normal(200)
    y[30] = 1e4
    segments = fit(hd.Segmentation(), y)
    assert_array_equal(segments.change_points_, [100])
    assert_allclose(segments.heights_, y.reshape(2, -1).mean(axis=1))
    assert_allclose(segments.selection_["rss"][segments.selected_index_], 200 * risk(segments, y))


def test_tied_rows_that_agree_are_no_outlier():
    x = np.arange(40).repeat(10)
    y = 8.0 * (x == 17) + np.random.default_rng(0).standard_normal(x.size)
    assert_array_equal(hd.Segmentation().fit(x[:, None], y).change_points_, [17, 18])


@pytest.mark.parametrize("make", ESTIMATORS)
def test_counts_after_zeros_are_not_copied(make):
    mean = np.repeat([0, 50], 150)
    fits = [fit(make(), np.random.default_rng(seed).poisson(mean)) for seed in range(5)]
    # Copying the noise has a risk of 25. A periodic wavelet fit pays for two jumps.
    assert np.median([risk(each, mean) for each in fits]) < (8 if make is hd.WaveletBlocks else 2)
    assert_allclose(np.median([each.sigma_ for each in fits]), 5, rtol=0.3)


@pytest.mark.parametrize("make", ESTIMATORS)
def test_a_trend_steeper_than_the_noise_is_followed(make):
    mean = 2.0 * np.arange(200)
    fitted = fit(make(), mean + np.random.default_rng(0).standard_normal(200))
    assert risk(fitted, mean) < 2
    assert_allclose(fitted.sigma_, 1, rtol=0.3)


@pytest.mark.parametrize("make", ESTIMATORS)
@pytest.mark.parametrize("name", ["Gaussian", "counts", "t(3)"])
def test_many_large_steps_are_not_noise(make, name):
    mean, fits, deviations = 60.0 * (np.arange(300) // 15 % 2), [], []
    for seed in range(5):
        rng = np.random.default_rng(seed)
        noise = {"Gaussian": rng.standard_normal(300), "t(3)": rng.standard_t(3, 300)}
        y = mean + noise[name] if name in noise else rng.poisson(mean)
        fits.append(fit(make(), y))
        deviations.append(np.std(y - mean))
    assert_allclose(np.median([each.sigma_ for each in fits]), np.median(deviations), rtol=0.2)
    assert np.median([risk(each, mean) for each in fits]) < 1.3 * np.median(deviations) ** 2


def test_frequent_steps_are_not_autocorrelation():
    mean = 10.0 * (np.arange(90) // 3 % 2)
    y = mean + np.random.default_rng(0).standard_normal(90)
    assert risk(fit(hd.Segmentation(), y), mean) < 1


def test_wavelets_do_not_copy_heavy_tails():
    mean, risks = 10 * np.sin(np.linspace(0, 2 * np.pi, N)), []
    for seed in range(9):
        y = mean + NOISES["t(3)"](np.random.default_rng(seed))
        risks.append(risk(fit(hd.WaveletBlocks(), y), mean))
    assert np.median(risks) < 0.05 * 3


def test_wavelets_keep_clear_spikes():
    mean = 20.0 * (np.arange(N) % 100 == 50)
    fitted = fit(hd.WaveletBlocks(), mean + np.random.default_rng(0).standard_normal(N))
    assert fitted.values_[50::100].min() > 14
