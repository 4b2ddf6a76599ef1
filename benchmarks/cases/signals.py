"""Steps and wavelets

ruptures runs its compiled search once, at a penalty that is given the true variance. glmnet tunes
the fused lasso on the cumulated columns, by 10-fold cross-validation. The PyWavelets peers denoise
with our wavelet at the universal threshold, and tune nothing: one averages over eight shifts, as we
do, and the other over all shifts, by the stationary transform. For short signals, those rows are
only baselines, and a second row has a peer that tunes as we do: ruptures finds the best
segmentation of each size up to 20 for a criterion to choose from, and PyWavelets shrinks each level
by the threshold of least SURE.
"""

import numpy as np
import pywt
import ruptures

import pyhdreg as hd
from benchmarks import Input, Python, R, linear
from benchmarks.cases._common import AT_BEST, tuned

WAVELET = pywt.Wavelet("sym8")


def noisy(label, n, draw_mean):
    def make():
        rng, X = np.random.default_rng(0), np.arange(float(n))[:, None]
        y, y_test = draw_mean(rng) + rng.standard_normal((2, n))
        return {"X": X, "y": y, "X_test": X, "y_test": y_test}

    return Input(f"{n} points, {label}", make)


def steps(n, changes):
    def draw(rng):
        jumps = rng.choice([-1, 1], changes + 1) * rng.uniform(1, 2, changes + 1)
        return np.cumsum(jumps)[np.arange(n) * (changes + 1) // n]

    return noisy(f"{changes} changes", n, draw)


def doppler(n):
    def draw(rng):
        x = np.arange(n) / n
        return 20 * np.sqrt(x * (1 - x)) * np.sin(2.1 * np.pi / (x + 0.05))

    return noisy("Doppler", n, draw)


def segment_means(d, ends):
    return np.concatenate([np.full(part.size, part.mean()) for part in np.split(d.y, ends[:-1])])


def thresholded(coefs, n):
    """Cut the details at the universal level, with the noise from the finest ones."""
    level = np.median(np.abs(coefs[-1])) / 0.6745 * np.sqrt(2 * np.log(n))
    return [coefs[0], *(details * (np.abs(details) > level) for details in coefs[1:])]


def sure_shrunk(coefs, n):
    """Shrink each level of each shift by the threshold with the least unbiased estimate of risk."""
    variance, out = (np.median(np.abs(coefs[-1])) / 0.6745) ** 2, coefs[:1]
    for details in coefs[1:]:
        squares, kept = np.sort(details**2), np.arange(details.shape[1])[::-1]
        risks = squares.cumsum(axis=1) + kept * (squares + 2 * variance)
        level = np.sqrt(np.take_along_axis(squares, risks.argmin(axis=1)[:, None], 1))
        out.append(details - np.clip(details, -level, level))
    return out


def best_size(d):
    """Choose the number of changes by Schwarz's criterion, with the variance unknown."""
    n, search = d.y.size, ruptures.KernelCPD(min_size=1).fit(d.y)
    sums = np.append(0, d.y.cumsum())

    def score(ends):
        cuts = np.array([0, *ends])
        rss = d.y @ d.y - (np.diff(sums[cuts]) ** 2 / np.diff(cuts)).sum()
        return n * np.log(rss) + 2 * len(ends) * np.log(n)

    # The search for the largest size keeps the smaller ones.
    return min([*(search.predict(n_bkps=k) for k in range(20, 0, -1)), [n]], key=score)


def cycle_spinning(d, shrink=thresholded):
    shifted = np.array([np.roll(d.y, shift) for shift in range(8)])
    coefs = shrink(pywt.wavedec(shifted, WAVELET, "periodization"), d.y.size)
    fits = pywt.waverec(coefs, WAVELET, "periodization")
    return np.mean([np.roll(fit, -shift) for shift, fit in enumerate(fits)], axis=0)


def stationary(d):
    coefs = pywt.swt(d.y, WAVELET, pywt.dwt_max_level(d.y.size, WAVELET), trim_approx=True)
    return pywt.iswt(thresholded(coefs, d.y.size), WAVELET)


RUPTURES = Python(
    lambda d: ruptures.KernelCPD(min_size=1).fit(d.y).predict(pen=2 * np.log(d.y.size)),
    segment_means,
)
SUMS = "t(apply({0}[, ncol({0}):1], 1, cumsum))"
STEPS = "1 * outer({0}[, 1], X[-1, 1], '>=')"
GLMNET_ON_SUMS = R(
    f"""set.seed(0); glmnet::cv.glmnet(
        {SUMS.format("X")}, y, standardize = FALSE, penalty.factor = c(rep(1, ncol(X) - 1), 0)
    )""",
    AT_BEST.replace("X_test", SUMS.format("X_test")),
    serial=True,
)
GLMNET_ON_STEPS = R(
    f"set.seed(0); glmnet::cv.glmnet({STEPS.format('X')}, y, standardize = FALSE)",
    AT_BEST.replace("X_test", STEPS.format("X_test")),
    serial=True,
)
SPINNING = {"PyWavelets, 8 shifts": cycle_spinning}
UNTUNED = SPINNING | {"PyWavelets swt": stationary}
SURE = {"PyWavelets, SURE": lambda d: cycle_spinning(d, sure_shrunk)}
EACH_SIZE = {"ruptures, each size": Python(best_size, segment_means)}
SHORT = [steps(200, 3), steps(1000, 5)]
BLOCKS = linear("5 blocks", 100, 500, lambda rng: np.repeat([0, 2, 0, -1, 0], 100))

CASES = [
    *(tuned(hd.Segmentation(), data, {"ruptures": RUPTURES}, None) for data in SHORT),
    *(tuned(hd.Segmentation(), data, EACH_SIZE, 1, note=" (tuned peer)") for data in SHORT),
    *(
        tuned(hd.Segmentation(), steps(n, changes), {"ruptures": RUPTURES}, 2)
        for n, changes in [(10**4, 10), (10**5, 100), (10**6, 100)]
    ),
    tuned(hd.FusedLasso(), steps(500, 10), {"cv.glmnet": GLMNET_ON_STEPS}, 5),
    tuned(hd.FusedLasso(standardize=False), BLOCKS, {"cv.glmnet": GLMNET_ON_SUMS}, 5),
    tuned(hd.WaveletBlocks(), doppler(2**10), UNTUNED, None),
    tuned(hd.WaveletBlocks(), doppler(2**10), SURE, 1, note=" (tuned peer)"),
    tuned(hd.WaveletBlocks(), doppler(2**14), UNTUNED, 1),
    tuned(hd.WaveletBlocks(), doppler(2**20), SPINNING, 1),
]
