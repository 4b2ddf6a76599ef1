"""Both sides of each row of calls in docs/coming-from-r.md are run as written, and must agree.

A new row needs no new test: only an entry in `variables` for any new name in it.
"""

import re
from functools import partial

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse

import pyhdreg as hd
from tests.parity.migration_guide import CALLS, DIFFERENCES, SHAPES, in_r, tables, variables

# The precision of LINselect's root finder is 1e-6 or less.
TOLERANCE = 1e-6


def numbers(result):
    """A fit becomes its intercepts and coefficients, one penalty after another."""
    if isinstance(result, hd.Path):
        coefs = result.coefs.toarray() if sparse.issparse(result.coefs) else result.coefs
        result = np.column_stack([result.intercepts, coefs])
    elif hasattr(result, "coef_"):
        result = np.append(result.intercept_, result.coef_)
    return np.ravel(result)


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("row", tables()[CALLS], ids=lambda row: row[0].strip("`"))
def test_both_sides_of_a_row_agree(row, shape, monkeypatch):
    for name in "GroupLasso", "MultiTaskLasso":  # run to convergence, as R's side is
        monkeypatch.setattr(hd, name, partial(getattr(hd, name), tol=1e-7))
    r_code, python_code = (re.fullmatch("`([^`]+)`", cell)[1] for cell in row[:2])
    theirs = in_r(f"numbers({r_code})", shape)
    ours = numbers(eval(python_code, {"hd": hd, "np": np, **variables(shape)}))
    assert np.count_nonzero(theirs) > (theirs.size > 1), "An empty fit would prove nothing."
    assert ours.shape == theirs.shape
    assert_allclose(ours, theirs, rtol=0, atol=TOLERANCE * np.abs(theirs).max(), equal_nan=False)


def test_no_table_that_compares_with_r_escapes_the_tests():
    comparisons = {heading for heading in tables() if "pyhdreg" in " ".join(heading)}
    assert comparisons == {CALLS, DIFFERENCES}
