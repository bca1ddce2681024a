"""Products of a large matrix and a few rows. The fastest method depends on the BLAS kernels that NumPy loaded."""

import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextvars import ContextVar, copy_context
from functools import cache, partial
from itertools import pairwise

import numpy as np
from threadpoolctl import ThreadpoolController

from .arrays import Array

MIN_ROW_MAJOR_ROW_COUNT = 160  # about here the forms are equally fast, and later steps prefer a row-major product
TILE_ROW_COUNT = 8  # rows of the matrix in one tile
MAX_TILED_ROW_COUNT = 32
MAX_TILE_MULTIPLICATIONS = 1_000_000  # OpenBLAS's threshold for its small-matrix kernels
MIN_TILED_MATRIX_SIZE = 100_000  # elements
# In a narrower model, waking a thread takes longer than tiling saves. The criterion is the width, because alternating
# with BLAS's own threads, which spin after each product, is slower than either method.
MIN_THREADED_TILING_WIDTH = 768
MAX_TILING_THREAD_COUNT = 4

# These architectures have single-threaded small-matrix kernels that skip packing. Other products copy both operands.
_SMALL_MATRIX_LIBRARIES = [
    library
    for library in ThreadpoolController().select(user_api="blas").lib_controllers
    if getattr(library, "architecture", None) in ("SkylakeX", "Cooperlake", "SapphireRapids")
]


def multiply_by_weight(rows: Array, weight: Array) -> Array:
    """Return `rows @ weight`.

    For few rows and a column-major weight, BLAS computes the transposed product up to twice as fast.
    That is the fastest layout of all, so checkpoints are loaded column-major.
    """
    is_transposed = weight.flags.f_contiguous and len(rows) < MIN_ROW_MAJOR_ROW_COUNT
    return multiply_rows(weight.T, rows).T if is_transposed else rows @ weight


# A server replaces it for a task that shares its products with others.
product_handler: ContextVar[Callable[[Array, Array], Array]] = ContextVar("product_handler", default=multiply_by_weight)


def multiply_rows(matrix: Array, rows: Array) -> Array:
    """Return `matrix @ rows.T`."""
    if (
        1 < len(rows) <= MAX_TILED_ROW_COUNT
        and TILE_ROW_COUNT * rows.size <= MAX_TILE_MULTIPLICATIONS
        and matrix.size >= MIN_TILED_MATRIX_SIZE
        and _SMALL_MATRIX_LIBRARIES
        and (thread_count := _SMALL_MATRIX_LIBRARIES[0].get_num_threads()) <= MAX_TILING_THREAD_COUNT
        and (thread_count == 1 or min(matrix.shape) >= MIN_THREADED_TILING_WIDTH)
    ):
        return multiply_in_tiles(matrix, rows, thread_count)
    return matrix @ rows.T


def multiply_in_tiles(matrix: Array, rows: Array, thread_count: int = 1) -> Array:
    """Return `matrix @ rows.T`, computed as one small product per `TILE_ROW_COUNT` rows of `matrix`.

    BLAS does not thread small products, so `thread_count` threads each take a share of the tiles.
    """
    columns = np.ascontiguousarray(rows).T
    tiled_row_count = len(matrix) - len(matrix) % TILE_ROW_COUNT
    product = np.empty((len(matrix), len(rows)), np.result_type(matrix, rows))
    tiles = matrix[:tiled_row_count].reshape(-1, TILE_ROW_COUNT, matrix.shape[1])
    product_tiles = product[:tiled_row_count].reshape(-1, TILE_ROW_COUNT, len(rows))

    def multiply_share(start: int, stop: int) -> None:
        np.matmul(tiles[start:stop], columns, out=product_tiles[start:stop])

    own_share, *other_shares = pairwise(len(tiles) * index // thread_count for index in range(thread_count + 1))
    # The context carries `np.errstate`.
    futures = [
        _get_thread_pool(os.getpid()).submit(copy_context().run, partial(multiply_share, *share))
        for share in other_shares
    ]
    multiply_share(*own_share)
    if tiled_row_count < len(matrix):
        np.matmul(matrix[tiled_row_count:], columns, out=product[tiled_row_count:])
    for future in futures:
        future.result()
    return product


@cache
def _get_thread_pool(process_id: int) -> ThreadPoolExecutor:
    """A forked process needs a pool of its own, because it inherits no threads."""
    return ThreadPoolExecutor(thread_name_prefix="streamglass-tiles")
