"""The loss, its gradients, and the optimization step, for each architecture and position encoding."""

from typing import get_args

import numpy as np
import pytest

from streamglass.model.kernels.gradients import compute_weight_gradients
from streamglass.model.training.initialization import initialize_weights
from streamglass.model.training.learner import Learner
from streamglass.model.training.loss import TrainingBatch, compute_loss
from streamglass.model.transformer.config import PositionEncodingName
from streamglass.model.transformer.inputs import build_inputs, pad_sequences
from tests.support.finite_differences import check_gradients
from tests.support.random_models import build_random_model, build_small_config

ARCHITECTURES = {  # the family, and the config fields
    "GPT-2": ("decoder", {}),
    "Llama": ("decoder", {"norm": "rms", "gated": True, "activation": "silu", "kv_heads": 1, "tied": False}),
    "BERT": (
        "encoder",
        {"pre_norm": False, "activation": "gelu", "token_types": 2, "embed_norm": True, "output_dense": True},
    ),
    "2017": ("encoder-decoder", {"pre_norm": False, "activation": "relu", "scale_embedding": True}),
    "T5": ("encoder-decoder", {"norm": "rms", "scale_scores": False, "scale_output": True, "qkv_bias": False}),
}


@pytest.fixture(params=get_args(PositionEncodingName))
def position_encoding(request):
    return request.param


@pytest.fixture(params=ARCHITECTURES)
def config(request, position_encoding):
    family, fields = ARCHITECTURES[request.param]
    return build_small_config(family, positions=position_encoding, **fields)


def build_padded_batch(config):
    sequences = {"encoder": [[3, 4, 5, 6, 7], [8, 9, 3]], "decoder": [[0, 5, 6], [0, 7, 8, 9]]}
    ids, attention_mask = {}, {}
    for stack in config.stacks:
        ids[stack], attention_mask[stack] = pad_sequences(sequences[stack])
    inputs, last_stack = build_inputs(config, ids, attention_mask=attention_mask), config.stacks[-1]
    return TrainingBatch(inputs, ids[last_stack] + 1, attention_mask[last_stack])


def test_loss_gradients_match_finite_differences(config):
    batch, model = build_padded_batch(config), build_random_model(config, dtype=np.float64)
    check_gradients(lambda weights: compute_loss(config, weights, batch), dict(model.weights))


def test_loss_is_mean_cross_entropy_over_loss_mask():
    model = build_random_model(build_small_config())
    run = model.run("a b c")
    batch = TrainingBatch(run.inputs, np.array([[5, 6, 7]]), np.array([[True, False, True]]))
    expected = -np.log([run["probs"][0, 5], run["probs"][2, 7]]).mean()
    assert compute_loss(model.config, model.weights, batch) == pytest.approx(expected, rel=1e-5)


def test_learner_reduces_loss_in_float32(config):
    batch = build_padded_batch(config)
    learner = Learner(config, initialize_weights(config, np.random.default_rng(0)))
    losses = [learner.update_weights(batch, np.float64(1)) for _ in range(12)]
    _, gradients = compute_weight_gradients(lambda weights: compute_loss(config, weights, batch), learner.weights)
    arrays = [*learner.weights.values(), *gradients.values(), compute_loss(config, learner.weights, batch)]
    assert {array.dtype for array in arrays} == {np.dtype(np.float32)}
    assert losses[-1] < 0.9 * losses[0]


def test_learner_does_not_mutate_previous_weights():
    model = build_random_model(build_small_config())  # its arrays are read-only
    learner = Learner(model.config, model.weights)
    previous_weights = learner.weights
    learner.update_weights(build_padded_batch(model.config))
    assert all(previous_weights[name] is weight for name, weight in model.weights.items())
    assert not np.array_equal(learner.weights["embed.token"], previous_weights["embed.token"])
