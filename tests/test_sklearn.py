"""Every estimator follows scikit-learn's conventions."""

import pytest
from sklearn.utils.estimator_checks import check_estimator

from tests.estimators import entries

PRECISIONS = "Row weights are precisions: they equal repeated rows only at a fixed level."
WEIGHT_CHECKS = {
    "check_sample_weight_equivalence_on_dense_data": PRECISIONS,
    "check_sample_weight_equivalence_on_sparse_data": PRECISIONS,
}


@pytest.mark.parametrize("entry", entries(without=["signal"]), ids=lambda e: repr(e.estimator))
def test_check_estimator(entry):
    results = check_estimator(
        entry.estimator,
        expected_failed_checks=WEIGHT_CHECKS | entry.exceptions,
        on_fail=None,
        on_skip=None,
    )
    failed = {r["check_name"]: r["exception"] for r in results if r["status"] == "failed"}
    assert len(results) > 30
    assert not failed
