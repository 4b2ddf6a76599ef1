"""The largest entries of a tile of correlations."""

import numpy as np
from numpy.typing import NDArray

from .jit import kernel

Bits = NDArray[np.int32]

_WITHOUT_SIGN = 0x7FFFFFFF


@kernel
def raise_maxima(tile: Bits, left: Bits, right: Bits, by_row: Bits, by_column: Bits) -> None:
    """Raise each row's and each column's running maximum to the tile's absolute values.

    `left` and `right` label the rows and the columns. The maxima have two rows: the first for
    entries whose labels differ, the second for the others. The values are float32 seen as
    integers, which order in the same way and whose maxima vectorise.
    """
    apart, alike, zero = by_column[0], by_column[1], np.int32(0)
    for i in range(left.size):
        row, label, row_apart, row_alike = tile[i], left[i], by_row[0, i], by_row[1, i]
        for j in range(right.size):
            value = np.int32(row[j] & _WITHOUT_SIGN)
            same = right[j] == label
            if_apart, if_alike = (zero, value) if same else (value, zero)
            apart[j], alike[j] = max(apart[j], if_apart), max(alike[j], if_alike)
            row_apart, row_alike = max(row_apart, if_apart), max(row_alike, if_alike)
        by_row[0, i], by_row[1, i] = row_apart, row_alike
