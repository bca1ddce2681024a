import math

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from streamglass.model.runs.thumbnails import pool_maxima


@given(st.integers(1, 100), st.integers(1, 100))
def test_pool_maxima_matches_maximum_of_each_window(row_count, column_count):
    matrices = np.random.default_rng(0).random((2, row_count, column_count))
    row_starts, column_starts = (np.arange(0, size, math.ceil(size / 32)) for size in (row_count, column_count))
    expected = np.maximum.reduceat(np.maximum.reduceat(matrices, row_starts, 1), column_starts, 2)
    assert np.array_equal(pool_maxima(matrices), expected)
