import numpy as np
import pytest
from transformers import LlamaConfig
from transformers.modeling_rope_utils import ROPE_INIT_FUNCTIONS

from streamglass.model.calculators.position_comparison import PositionOptions, compare_position_encodings

LEARNED_EMBEDDINGS = np.random.default_rng(1).normal(size=(32, 64))


@pytest.mark.parametrize("distance", [1, 12])
def test_only_relative_encodings_are_shift_invariant(distance):
    scores_by_encoding = compare_position_encodings(LEARNED_EMBEDDINGS, PositionOptions(distance=distance))["schemes"]
    assert {name for name, scores in scores_by_encoding.items() if scores["spread"] == 0} == {"alibi", "rope"}


def test_slowdown_multiplies_rope_wavelengths():
    comparison = compare_position_encodings(LEARNED_EMBEDDINGS, PositionOptions(slowdown=4))
    assert comparison["schemes"]["rope"]["hands"][0]["wavelength"] == pytest.approx(4 * 2 * np.pi)


@pytest.mark.parametrize(
    ("method", "settings"),
    [("linear", {}), ("llama3", {"low_freq_factor": 1.0, "high_freq_factor": 4.0}), ("yarn", {})],
)
def test_scaled_rope_score_matches_frequencies_of_transformers(method, settings):
    options = PositionOptions(distance=7, slowdown=4, scaling=method)
    comparison = compare_position_encodings(LEARNED_EMBEDDINGS, options)
    rope_parameters = {"rope_type": method, "factor": 4.0, **settings}
    config = LlamaConfig(head_dim=64, max_position_embeddings=64, rope_parameters=rope_parameters)
    frequencies, amplitude = ROPE_INIT_FUNCTIONS[method](config)
    assert 2 * np.pi / (comparison["divisors"][method] * comparison["wavelengths"]) == pytest.approx(
        frequencies.numpy()
    )
    q, k = (x[:32] + 1j * x[32:] for x in np.random.default_rng(0).normal(size=(2, 64)))
    expected = amplitude**2 * (q * k.conj() * np.exp(7j * frequencies.numpy())).real.sum() / 8
    assert comparison["schemes"]["rope"]["score"] == pytest.approx(expected, abs=1e-5)
