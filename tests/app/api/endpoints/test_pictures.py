"""A tiny random ViT over HTTP, on an uploaded picture and with interventions on."""

import numpy as np
import pytest

from streamglass.model import Experiment, load
from tests.app.api.endpoints.test_explain import ExplanationChecker
from tests.app.helpers import parse_error, parse_json_lines
from tests.model.media.test_image import declare_jpeg_size
from tests.support.pictures import create_random_image, encode_image, save_random_vit
from tests.support.vit_reference import ViTReference

PICTURE = create_random_image(size=(24, 16))  # the model's size, so no pixel is resampled
INTERVENTIONS = {"covered": [2, 9], "ablations": [{"station": "encoder.0.self_attn", "head": 1}]}
QUESTION = {"position": 0, "token": 1, "versus": 2}


@pytest.fixture(scope="module")
def directory(tmp_path_factory):
    return save_random_vit(tmp_path_factory.mktemp("models") / "vit")


@pytest.fixture(scope="module")
def client(create_client, directory):
    return create_client(models=directory.parent)


@pytest.fixture(scope="module")
def experiment(client):
    media_id = client.post("/api/media", files={"file": encode_image(PICTURE)}).json()["id"]
    return {"model": "vit", "media": media_id, **INTERVENTIONS}


@pytest.fixture(scope="module")
def call_api(client, experiment):
    def call_api(path, **fields):
        last_line = parse_json_lines(client.post(f"/api/{path}", json={"experiment": experiment, **fields}))[-1]
        return last_line.get("result", last_line)

    return call_api


@pytest.fixture(scope="module")
def compute_reference_probs(directory):
    model, reference = load(directory), ViTReference(directory)
    return lambda **fields: reference.compute_tensors(model.run(media=encode_image(PICTURE), **fields))["probs"][0]


def test_predictions_and_baseline_match_transformers(call_api, compute_reference_probs):
    predictions = sorted(call_api("next", position=0)["next"], key=lambda prediction: prediction["id"])
    assert (predictions[0]["text"], predictions[0]["short_text"]) == ("tabby, tabby cat", "tabby")
    for field, fields in {"probability": INTERVENTIONS, "before": {}}.items():
        assert [item[field] for item in predictions] == pytest.approx(compute_reference_probs(**fields), abs=1e-4)


def test_attribution_sums_to_logit_difference_of_transformers(call_api, compute_reference_probs):
    result, probs = call_api("attribution", **QUESTION), compute_reference_probs(**INTERVENTIONS)
    assert sum(part["value"] for part in result["parts"]) == pytest.approx(np.log(probs[1] / probs[2]), abs=1e-4)


def test_integrated_gradients_sum_to_effect_of_all_embeddings(call_api, directory):
    result = call_api("saliency", method="integrated_gradients", **QUESTION)
    zeroed_run = load(directory).run(media="cat", taps={"encoder.embed.token": np.zeros_like}, **INTERVENTIONS)
    [logits], scores = zeroed_run["logits"], np.array(result["scores"]["encoder"])
    assert scores.sum() == pytest.approx(result["total"] - (logits[1] - logits[2]), abs=0.02 * np.abs(scores).sum())


def test_explanations_lead_from_patch_embedding_to_byte_of_file(call_api):
    embedding = call_api("explain", name="encoder.embed.token", index=[1 + 2 * 6 + 5, 3])  # row 2, column 5
    top_input = embedding["inputs"][embedding["top_input"]]
    pixel = call_api("explain", name=top_input["name"], index=top_input["top_index"])
    assert (pixel["y"] // 4, pixel["x"] // 4) == (2, 5)
    assert pixel["byte"] == PICTURE.getpixel((pixel["x"], pixel["y"]))[pixel["channel"]]
    assert call_api("explain", name="encoder.embed.pixels", index=[8, 0])["cause"] == "cover"


def test_every_tensor_and_random_walks_follow_from_their_inputs(directory):
    checker = ExplanationChecker(load(directory), Experiment(model="vit", media="cat", **INTERVENTIONS))
    rng = np.random.default_rng(0)
    checker.check_every_tensor(rng)
    checker.check_element("encoder.embed.token", [0, 5])
    for _ in range(5):
        checker.walk_from_probability(rng)


def test_upload_is_rejected_if_decoding_needs_over_quarter_of_memory(create_client):
    client = create_client(memory=1.2)
    assert client.post("/api/media", files={"file": declare_jpeg_size(6000, 4000)}).status_code == 200
    error = parse_error(client.post("/api/media", files={"file": declare_jpeg_size(8000, 6000)}), 413)
    assert (error["code"], error["params"]["size"]) == ("decoding_too_large", 384)


def test_truncated_upload_is_rejected_when_it_is_run(client):
    media_id = client.post("/api/media", files={"file": encode_image(PICTURE)[:300]}).json()["id"]
    error = parse_error(client.post("/api/run", json={"model": "vit", "media": media_id}), 422)
    assert error["code"] == "broken_image"
