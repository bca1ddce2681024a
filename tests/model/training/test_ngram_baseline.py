import math
from collections import Counter

import numpy as np
import pytest

from streamglass.model.training import ngram_baseline
from streamglass.model.training.corpus import Corpus, build_corpus
from streamglass.model.training.ngram_baseline import compute_ngram_losses
from streamglass.model.training.samples import generate_sample_text


def fit_reference_kneser_ney(ids, alphabet_size, order):
    """Return a function from an n-gram to the probability of its last id. This is the textbook form, with dicts."""

    def count_ngrams(length):
        return Counter(tuple(ids[start : start + length]) for start in range(len(ids) - length + 1))

    counts_by_length = {length: Counter(ngram[1:] for ngram in count_ngrams(length + 1)) for length in range(1, order)}
    counts_by_length[order] = count_ngrams(order)
    discounts_by_length = {}
    for length, counts in counts_by_length.items():
        n = {r: 1 + list(counts.values()).count(r) for r in range(1, 5)}  # the notation of Chen and Goodman
        y = n[1] / (n[1] + 2 * n[2])
        discounts = {r: min(max(r - (r + 1) * y * n[r + 1] / n[r], 0.1), r - 0.02) for r in (1, 2, 3)}
        discounts_by_length[length] = {0: 0} | discounts

    def compute_probability(ngram):
        if not ngram:
            return 1 / alphabet_size
        counts, discounts = counts_by_length[len(ngram)], discounts_by_length[len(ngram)]
        successor_counts = [counts[*ngram[:-1], token_id] for token_id in range(alphabet_size)]
        if not sum(successor_counts):
            return compute_probability(ngram[1:])
        discounted_count = counts[ngram] - discounts[min(counts[ngram], 3)]
        discount_sum = sum(discounts[min(count, 3)] for count in successor_counts)
        return (discounted_count + discount_sum * compute_probability(ngram[1:])) / sum(successor_counts)

    return compute_probability


@pytest.mark.parametrize("chunk_key_count", [50, ngram_baseline.CHUNK_KEY_COUNT])
def test_ngram_losses_match_reference_kneser_ney_at_every_order(monkeypatch, chunk_key_count):
    monkeypatch.setattr(ngram_baseline, "CHUNK_KEY_COUNT", chunk_key_count)
    corpus = build_corpus(generate_sample_text("ca").text[:2000] + "Zz")
    ids, positions = corpus.ids.tolist(), np.arange(corpus.validation_start, len(corpus.ids))
    losses_by_order = dict(compute_ngram_losses(corpus, positions))
    assert list(losses_by_order) == [2, 3, 4, 5]
    for order, losses in losses_by_order.items():
        compute_probability = fit_reference_kneser_ney(ids[: corpus.validation_start], len(corpus.alphabet), order)
        ngrams = [tuple(ids[index - order + 1 : index + 1]) for index in positions]
        assert losses == pytest.approx([-math.log(compute_probability(ngram)) for ngram in ngrams])


@pytest.mark.parametrize("alphabet_size", [5, 4096])
@pytest.mark.parametrize("context_offsets", [(1, 2, 3, 4), (0, 0, 0, 0)], ids=["seen context", "unseen context"])
def test_ngram_probabilities_sum_to_one(alphabet_size, context_offsets):
    last_id = alphabet_size - 1
    context = [last_id - offset for offset in context_offsets]
    held_out_ids = np.array([[*context, token_id] for token_id in range(alphabet_size)]).ravel()
    training_ids = last_id - np.random.default_rng(0).integers(1, 5, 10 * len(held_out_ids) + 2000)
    corpus = Corpus(("x",) * alphabet_size, np.concatenate([training_ids, held_out_ids]).astype(np.int16))
    for _, losses in compute_ngram_losses(corpus, len(training_ids) + 4 + 5 * np.arange(alphabet_size)):
        assert np.exp(-losses).sum() == pytest.approx(1)
