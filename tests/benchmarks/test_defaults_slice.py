"""A slice of ``make bench-defaults``: the known failures, with the estimators that they broke."""

import numpy as np
import pytest

import pyhdreg as hd
from benchmarks.defaults import risks
from benchmarks.defaults.regimes import KNOWN_FAILURES, regimes
from benchmarks.real_data import DEVELOPMENT, FRESH, REPORTING
from r_reference import fixtures

CASES = {
    "size 0.5, all twice": ["Lasso", "Ridge", "ExponentialWeights"],
    "near copies": ["Lasso"],
    "size 1.5, replicates": ["LOL", "RankedSubsets"],
    "heavy row": ["GRLOL"],
    "90 signals of size 100": ["Ridge", "AdaptiveLasso"],
    "80 signals of size 10": ["SpikeSlab"],
    "12×8": ["Lasso"],
    "15×10": ["BestSubset"],
    "lone dummy": ["PCR"],
    "3 latent": ["MCP"],
    "SNR 8, three copied": ["SmoothingSpline"],
    "SNR 8, all twice": ["KernelRidge", "BasisProjection"],
    "SNR 8, outlier": ["KernelRidge", "NadarayaWatson"],
    "trend": ["FusedLasso", "Segmentation"],
    "zeros": ["FusedLasso", "Segmentation"],
}


@pytest.mark.parametrize("case", CASES)
def test_known_failure_is_within_the_targets(case, monkeypatch):
    monkeypatch.setattr(risks, "reference_risk", risks.reference_risk.func)  # no stale results
    (regime,) = (each for each in KNOWN_FAILURES if case in each.title)
    rows = risks.measure(regime, CASES[case], range(7))
    assert np.isfinite(rows[["risk", "reference"]]).all(axis=None)
    # Seven draws cannot show a share of 2%, so that target is left to the whole benchmark.
    cells = risks.cells(rows)
    assert not risks.misses(cells).drop(columns="worse than mean").any(axis=None), cells.to_string()


def test_halves_share_no_regime():
    halves = [
        {regime.title for regime in regimes(half)} for half in (DEVELOPMENT, REPORTING, FRESH)
    ]
    assert all(halves)
    assert len(set.union(*halves)) == sum(map(len, halves))


@pytest.mark.parametrize("fold", range(5))
def test_spline_terms_of_genes_are_fitted_about_as_well_as_by_folds(fold):
    data, train = fixtures.REAL["bardet"](), np.arange(120) % 5 != fold
    fits = [hd.GroupLasso(data.groups, select=rule) for rule in ("auto", "cv")]
    predictions = [fit.fit(data.X[train], data.y[train]).predict(data.X[~train]) for fit in fits]
    ours, by_folds = np.mean((predictions - data.y[~train]) ** 2, axis=1)
    assert ours < 2 * by_folds
