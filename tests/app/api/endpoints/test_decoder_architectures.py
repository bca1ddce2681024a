"""Checkpoints with parallel blocks, QK-norm, scaled RoPE and sliding windows, served over HTTP."""

import numpy as np
import pytest

from streamglass.model import load
from tests.support.parity import (
    TOLERANCE,
    ReferenceModel,
    build_head_ablations,
    build_mask_overrides,
    compute_max_errors,
)
from tests.support.random_checkpoints import save_random_checkpoint

TEXT = "The cat sat on the mat in the red house"
LLAMA3_ROPE = {"rope_type": "llama3", "factor": 8.0, "low_freq_factor": 1.0, "high_freq_factor": 4.0}
OPTIONS_BY_MODEL_TYPE = {
    "gpt_neox": {},
    "llama": {"rope_parameters": LLAMA3_ROPE | {"rope_theta": 100.0, "original_max_position_embeddings": 32}},
    "mistral": {},
    "qwen3": {},
}


@pytest.fixture(scope="module")
def models_directory(tmp_path_factory):
    directory = tmp_path_factory.mktemp("models")
    for model_type, options in OPTIONS_BY_MODEL_TYPE.items():
        save_random_checkpoint(model_type, directory / model_type, **options)
    return directory


@pytest.fixture(scope="module")
def client(create_client, models_directory):
    return create_client(models=models_directory)


@pytest.mark.parametrize("has_mask_override", [False, True])
@pytest.mark.parametrize("model_type", OPTIONS_BY_MODEL_TYPE)
def test_served_run_matches_transformers(client, models_directory, model_type, has_mask_override):
    model, reference = load(models_directory / model_type), ReferenceModel(models_directory / model_type)
    fields = {"ablations": build_head_ablations(model.config)}
    fields["masks"] = build_mask_overrides(model.config) if has_mask_override else {}
    experiment, run = {"model": model_type, "text": TEXT, **fields}, model.run(TEXT, **fields)
    client.query_experiment("run", experiment | {"text": TEXT.removesuffix(" red house")})  # a prefix to reuse

    expected = reference.compute_tensors(run)
    served = {name: np.float32(client.query_experiment("tensor", experiment, name=name)["values"]) for name in expected}
    assert max(compute_max_errors(served, expected).values()) < TOLERANCE

    generated = client.query_experiment("generate", experiment, max_tokens=6)
    assert [token["id"] for token in generated["tokens"]] == reference.generate_greedily(run, 6)

    position = len(expected["probs"]) - 1
    attribution = client.query_experiment("attribution", experiment, position=position, token=40, versus=50)
    log_odds = np.log(expected["probs"][position, 40] / expected["probs"][position, 50])
    assert attribution["sum"] == pytest.approx(log_odds, abs=1e-4)


def test_overview_has_window_and_input_of_each_sublayer(client):
    def list_field(model_id, field):
        overview = client.query_experiment("run", {"model": model_id, "text": TEXT})
        return [sublayer[field] for sublayer in overview["stacks"]["decoder"]["stations"]]

    assert list_field("qwen3", "window") == [None, None, 4, None]
    assert list_field("gpt_neox", "input_name") == 2 * ["decoder.embed.stream"] + 2 * ["decoder.0.ffn.stream"]
