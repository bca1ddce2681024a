"""The n-gram baseline: a character-level model with interpolated, modified Kneser-Ney smoothing (Chen and Goodman).

    P(c | context) = (count(context c) - discount + discount_sum(context) · P(c | shorter context)) / count(context)

There is one discount each for counts of 1, 2, and 3 or more. The highest order uses raw counts. Each lower order uses
continuation counts, the number of distinct preceding characters, because it matters only for unseen longer contexts.
An n-gram is encoded as one integer key with n digits in base `alphabet_size`.
"""

from collections.abc import Iterator

import numpy as np

from ..kernels.arrays import Array
from .corpus import Corpus

NGRAM_ORDERS = range(2, 6)
CHUNK_KEY_COUNT = 2**18  # bounds the temporary arrays, which take up to 100 bytes per distinct key


class _CountStatistics:
    """The terms of the module's formula for each of `query_keys`, accumulated over disjoint sets of n-grams."""

    def __init__(self, query_keys: Array, alphabet_size: int) -> None:
        # Sorted queries make the binary searches several times faster.
        keys, self._key_indices = np.unique(query_keys, return_inverse=True)
        context_keys = keys - keys % alphabet_size
        self._range_keys = np.array([context_keys, context_keys + alphabet_size, keys, keys + 1])
        self._count_histogram = np.zeros(6, np.int64)  # the number of n-grams with each count, up to 5 or more
        self._counts = np.zeros((2, len(keys)), np.int64)  # of each query's context, and of the query
        self._context_histograms = np.zeros((3, len(keys)), np.int64)  # its n-grams with counts 1, 2, and 3 or more

    def add_ngrams(self, keys: Array, counts: Array) -> None:
        """`keys` is sorted, so each context is a contiguous range."""
        bounds = np.searchsorted(keys, self._range_keys)
        self._count_histogram += np.bincount(np.minimum(counts, 5), minlength=6)
        self._counts += _sum_ranges(counts, bounds)
        self._context_histograms += [
            _sum_ranges(mask, bounds[:2])[0] for mask in (counts == 1, counts == 2, counts > 2)
        ]

    def interpolate_probs(self, lower_order_probs: Array) -> Array:
        discounts = _estimate_discounts(self._count_histogram)
        context_counts, query_counts = self._counts[:, self._key_indices]
        discount_sums = (discounts[1:] @ self._context_histograms)[self._key_indices]
        numerators = query_counts - discounts[np.minimum(query_counts, 3)] + discount_sums * lower_order_probs
        return np.where(context_counts > 0, numerators / np.maximum(context_counts, 1), lower_order_probs)


def compute_ngram_losses(corpus: Corpus, positions: Array) -> Iterator[tuple[int, Array]]:
    """Yield each order with its loss in nats at each of `positions`. The counts come from the training part only."""
    alphabet_size = len(corpus.alphabet)
    query_keys = corpus.ids[positions].astype(np.int64)
    lower_order_probs = np.full(len(positions), 1 / alphabet_size)
    for order in NGRAM_ORDERS:
        first_digit_value = alphabet_size ** (order - 1)
        continuation_statistics = _CountStatistics(query_keys, alphabet_size)
        query_keys = query_keys + corpus.ids[positions - order + 1].astype(np.int64) * first_digit_value
        statistics = _CountStatistics(query_keys, alphabet_size)
        for keys, counts in _count_ngrams(corpus, order):
            statistics.add_ngrams(keys, counts)
            continuation_statistics.add_ngrams(*np.unique(keys % first_digit_value, return_counts=True))
        lower_order_probs = continuation_statistics.interpolate_probs(lower_order_probs)
        losses = -np.log(statistics.interpolate_probs(lower_order_probs))
        del statistics, continuation_statistics, keys, counts  # a suspended job would retain them
        yield order, losses


def _count_ngrams(corpus: Corpus, order: int) -> Iterator[tuple[Array, Array]]:
    """Yield sorted distinct keys and their counts, in chunks. N-grams with the same suffix are in the same chunk."""
    alphabet_size, ngram_count = len(corpus.alphabet), corpus.validation_start - order + 1
    rotated_keys = np.zeros(ngram_count, np.int64)  # the first character is the last digit, so they sort by suffix
    for offset in (*range(1, order), 0):
        rotated_keys *= alphabet_size
        rotated_keys += corpus.ids[offset : offset + ngram_count]
    rotated_keys.sort()
    first_suffixes = np.unique(rotated_keys[::CHUNK_KEY_COUNT] // alphabet_size)
    for chunk in np.split(rotated_keys, np.searchsorted(rotated_keys, first_suffixes[1:] * alphabet_size)):
        starts = np.flatnonzero(np.concatenate([[True], chunk[1:] != chunk[:-1]]))  # `np.unique` would copy the chunk
        suffix_keys, first_ids = np.divmod(chunk[starts], alphabet_size)
        keys = first_ids * alphabet_size ** (order - 1) + suffix_keys
        sort_indices = np.argsort(keys)
        yield keys[sort_indices], np.diff(starts, append=len(chunk))[sort_indices]


def _sum_ranges(values: Array, bounds: Array) -> Array:
    """Return the sums of `values` from bounds[0] to bounds[1], from bounds[2] to bounds[3], and so on."""
    prefix_sums = np.concatenate([[0], np.cumsum(values)])[bounds]
    return prefix_sums[1::2] - prefix_sums[::2]


def _estimate_discounts(count_histogram: Array) -> Array:
    """Return the discounts for counts 0, 1, 2 and 3 or more: D_r = r - (r + 1) · n₁ / (n₁ + 2 n₂) · n_{r+1} / n_r"""
    # n_r is the number of n-grams with count r. Adding 1 avoids a division by zero for a short text.
    n = count_histogram[1:5] + 1
    r = np.arange(1, 4)
    estimates = r - (r + 1) * n[0] / (n[0] + 2 * n[1]) * n[1:] / n[:-1]
    return np.array([0, *np.clip(estimates, 0.1, r - 0.02)])
