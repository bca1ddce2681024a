from collections import Counter

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from transformers import TemperatureLogitsWarper, TopKLogitsWarper, TopPLogitsWarper

from streamglass.model.generation.sampling import SamplingOptions, filter_distribution, sample_token


@given(st.integers(0, 99), st.floats(0.2, 3), st.integers(1, 40), st.floats(0.05, 0.99))
def test_filtered_distribution_matches_transformers(seed, temperature, top_k, top_p):
    logits = np.random.default_rng(seed).normal(size=30) * 2
    expected_logits = torch.tensor(logits[None])
    for warper in (TemperatureLogitsWarper(temperature), TopKLogitsWarper(top_k), TopPLogitsWarper(top_p)):
        expected_logits = warper(None, expected_logits)
    distribution = filter_distribution(logits, SamplingOptions(temperature=temperature, top_k=top_k, top_p=top_p))
    probs = np.zeros(30)
    probs[distribution.token_ids[: len(distribution.final_probs)]] = distribution.final_probs
    np.testing.assert_allclose(probs, expected_logits.softmax(-1)[0], atol=1e-9)


def test_sample_frequencies_match_filtered_probabilities():
    logits, sample_count = np.log([0.2, 0.5, 0.05, 0.25]), 2000
    counts = Counter(
        sample_token(logits, SamplingOptions(temperature=1, top_k=3, seed=seed), 0) for seed in range(sample_count)
    )
    frequencies = [counts[token_id] / sample_count for token_id in range(4)]
    assert frequencies == pytest.approx([0.2 / 0.95, 0.5 / 0.95, 0, 0.25 / 0.95], abs=0.03)


@pytest.mark.parametrize("temperature", [5e-324, 1e308])
def test_filtered_distribution_sums_to_one_at_extreme_temperature(temperature):
    distribution = filter_distribution(np.float32([1, 3, 2]), SamplingOptions(temperature=temperature))
    assert distribution.final_probs.sum() == pytest.approx(1)
