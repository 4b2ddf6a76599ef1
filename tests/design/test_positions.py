"""Reading X as one column of positions."""

import numpy as np
from numpy.testing import assert_allclose, assert_array_equal

from pyhdreg.design import read_data
from pyhdreg.design.positions import Positions


def test_ties_are_pooled_by_weight():
    data = read_data([[3], [1], [3], [2], [7]], [4.0, 1.0, 8.0, 2.0, 9.0], [3, 2, 1, 2, 0])
    positions = Positions.of(data.features, "Method")
    assert_array_equal(positions.values, [1, 2, 3])
    assert_array_equal(positions.index, [2, 0, 2, 1])
    assert_array_equal(positions.counts, [1, 1, 2])
    assert_allclose(positions.weights, [1, 1, 2])
    assert_allclose(positions.means(data.y), [1, 2, 5])
    assert_allclose(positions.within(data.y), 1.5 * 1 + 0.5 * 9)


def test_column_that_varies_by_rounding_is_one_position():
    data = read_data([[0.1 + 0.2], [0.3]], np.zeros(2))
    assert len(Positions.of(data.features, "Method")) == 1
