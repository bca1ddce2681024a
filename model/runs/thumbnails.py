"""Attention patterns pooled to at most 32×32 cells of one byte each."""

import numpy as np

from ..kernels.arrays import Array
from ..kernels.pooling import compute_stride, pool_blocks

MAX_THUMBNAIL_SIZE = 32
MAX_WEIGHT_BYTE = 254  # encodes an attention weight of 1
MASKED_BYTE = 255


def compute_thumbnails(pattern: Array) -> Array:
    """Pool and quantize attention weights, [..., T, S], to uint8 values from 0 to `MAX_WEIGHT_BYTE`."""
    return quantize_weights(pool_maxima(pattern))


def quantize_weights(weights: Array) -> Array:
    scaled = weights * MAX_WEIGHT_BYTE
    scaled += 0.5
    return scaled.astype(np.uint8)


def pool_maxima(matrices: Array) -> Array:
    """Max-pool the last two axes to at most `MAX_THUMBNAIL_SIZE`. Unlike a mean, this keeps thin diagonals visible."""
    row_stride, column_stride = (compute_stride(size, MAX_THUMBNAIL_SIZE) for size in matrices.shape[-2:])
    return pool_blocks(matrices, row_stride, column_stride)
