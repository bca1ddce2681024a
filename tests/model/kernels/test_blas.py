import pytest

from streamglass.model.kernels.blas import multiply_in_tiles
from tests.support.arrays import assert_float32_close


@pytest.mark.parametrize("thread_count", [1, 2, 3])
@pytest.mark.parametrize("row_count", [5, 16, 21, 59])
def test_multiply_in_tiles_matches_matmul(array_factory, row_count, thread_count):
    matrix, rows = array_factory(row_count, 40), array_factory(3, 40)
    assert_float32_close(multiply_in_tiles(matrix, rows, thread_count), matrix.astype(float) @ rows.T)
