"""Pooling of the last two axes in blocks of `row_stride` × `column_stride`. The last blocks may be smaller."""

import numpy as np

from .arrays import Array


def compute_stride(size: int, max_size: int) -> int:
    """Return the smallest stride that pools an axis of `size` to at most `max_size`."""
    return -(-size // max_size)


def pool_blocks(matrices: Array, row_stride: int, column_stride: int, combine: np.ufunc = np.maximum) -> Array:
    """Reduce each block with `combine`."""
    for stride in (row_stride, column_stride):
        if stride > 1:
            pooled = matrices[..., ::stride, :].copy(order="K")
            for offset in range(1, stride):
                rows = matrices[..., offset::stride, :]
                pooled_rows = pooled[..., : rows.shape[-2], :]
                combine(pooled_rows, rows, out=pooled_rows)
            matrices = pooled
        matrices = matrices.swapaxes(-1, -2)
    return matrices


def pool_extremes(matrices: Array, row_stride: int, column_stride: int) -> Array:
    """Return each block's element of the largest magnitude, with its sign."""
    if row_stride == column_stride == 1:
        return matrices
    if row_stride == 1 and matrices.flags.c_contiguous and matrices.shape[-1] % column_stride == 0:
        # One block per column: NumPy reduces a long first axis several times faster than many short rows.
        blocks = np.ascontiguousarray(matrices.reshape(-1, column_stride).T).reshape(
            column_stride, *matrices.shape[:-1], -1
        )
        maxima, minima = blocks.max(axis=0), blocks.min(axis=0)
    else:
        maxima, minima = (pool_blocks(matrices, row_stride, column_stride, item) for item in (np.maximum, np.minimum))
    return np.where(maxima >= -minima, maxima, minima)
