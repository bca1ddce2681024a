"""The formulas of the position encodings. `positions` is [T], the position of each query; there are S keys."""

import math
from functools import lru_cache

import numpy as np

from ..kernels.arrays import Array, freeze_array

SINUSOID_BASE = 10000.0


@lru_cache(maxsize=64)
def compute_frequencies(width: int, base: float) -> Array:
    """Return base^(-2i / width) for each column pair i, [width / 2]."""
    return freeze_array(base ** (-np.arange(0, width, 2) / width))


def compute_angles(positions: Array, width: int, base: float) -> Array:
    """Return position · frequency, [T, width / 2]."""
    return positions[:, None] * compute_frequencies(width, base)


def compute_sinusoids(positions: Array, width: int) -> Array:
    """Return the 2017 encoding, [T, width]: sines in the even columns and cosines in the odd columns."""
    angles = compute_angles(positions, width, SINUSOID_BASE)
    return np.stack([np.sin(angles), np.cos(angles)], axis=-1).reshape(len(positions), width)


def compute_offsets(positions: Array) -> Array:
    """Return key position - query position, [T, S]. The keys are all positions up to the last query."""
    return np.arange(positions[-1] + 1) - positions[:, None]


def compute_alibi_penalties(positions: Array, head_count: int) -> Array:
    """Return -slope · |offset|, [H, T, S]. The slope decreases geometrically with the head index."""
    slopes = 2.0 ** (-8 * np.arange(1, head_count + 1) / head_count)
    return -slopes[:, None, None] * np.abs(compute_offsets(positions))


def compute_bucket_indices(positions: Array, bucket_count: int, max_distance: int, bidirectional: bool) -> Array:
    """Return T5's bucket for each offset, [T, S]: one per short distance, then logarithmic up to `max_distance`."""
    offsets = compute_offsets(positions)
    if bidirectional:
        bucket_count //= 2
        first_bucket, distances = bucket_count * (offsets > 0), np.abs(offsets)
    else:
        first_bucket, distances = np.zeros_like(offsets), np.maximum(-offsets, 0)
    exact_count = bucket_count // 2
    log_fractions = np.log(np.maximum(distances, exact_count) / exact_count) / math.log(max_distance / exact_count)
    # 1e-9 keeps a distance exactly on a bucket boundary from rounding down into the previous bucket.
    log_buckets = exact_count + (log_fractions * (bucket_count - exact_count) + 1e-9).astype(int)
    return first_bucket + np.where(distances < exact_count, distances, np.minimum(log_buckets, bucket_count - 1))
