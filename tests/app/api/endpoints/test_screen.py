"""`/api/screen` and `/api/streams`, against the separate endpoints and a fully recorded run."""

import base64

import numpy as np
import pytest

from streamglass.model import load
from streamglass.model.kernels import ops
from tests.app.helpers import ATTENTION_SUBLAYER, LESSON_EXPERIMENT, parse_error

CAT_EXPERIMENT = {"model": "tiny-gpt", "text": "The cat sat on the"}
ABLATED_EXPERIMENT = CAT_EXPERIMENT | {"ablations": [{"station": "decoder.1.self_attn", "head": 1}]}
BERT_EXPERIMENT = {"model": "tiny-bert", "text": "the [MASK] sat on the mat"}


def assert_json_close(actual, expected):
    if isinstance(expected, dict):
        assert actual.keys() == expected.keys()
        actual, expected = [actual[key] for key in expected], list(expected.values())
    if isinstance(expected, list):
        for pair in zip(actual, expected, strict=True):
            assert_json_close(*pair)
    else:
        assert actual == pytest.approx(expected, abs=2e-5)


@pytest.mark.parametrize(
    ("experiment", "selection"),
    [
        (CAT_EXPERIMENT, {}),
        (ABLATED_EXPERIMENT, {"station": "decoder.1.self_attn", "position": 2, "difference": True}),
        (BERT_EXPERIMENT | {"positions": False}, {"position": 4}),
        (BERT_EXPERIMENT | {"text": "the cat"}, {}),
        (LESSON_EXPERIMENT | {"masks": {"decoder.0": "none"}}, {"station": "encoder.0.self_attn", "position": 1}),
    ],
)
def test_screen_equals_separate_responses_of_another_server(client, create_client, experiment, selection):
    screen = create_client().query_experiment("screen", experiment, **selection)
    position, names = screen["output_position"], [guess["name"] for guess in screen["lens"]["guesses"]]
    assert_json_close(screen["run"], client.fetch_json("run", experiment))
    assert_json_close(screen["next"], client.query_experiment("next", experiment, position=position))
    assert_json_close(screen["lens"], client.query_experiment("lens", experiment, position=position, after=names))
    assert screen["streams"] == client.query_experiment("streams", experiment, difference="difference" in selection)
    if station := selection.get("station"):
        expected_row = client.query_experiment("attention", experiment, station=station, position=selection["position"])
        assert screen["attention"] == expected_row
    assert screen["lens"]["guesses"][-1]["logit"] == screen["next"]["next"][0]["logit"]


@pytest.mark.parametrize(
    ("selection", "expected_positions", "expected_names"),
    [
        ({}, (5, 5), ["0.ffn", "1.ffn"]),
        ({"position": 99, "station": "decoder.7.ffn"}, (5, 5), ["0.ffn", "1.ffn"]),
        ({"position": -1, "station": "encoder.out"}, (4, 5), ["0.ffn", "1.ffn"]),
        ({"position": 1, "stack": "encoder"}, (1, 5), ["0.ffn", "1.ffn"]),
        (
            {"position": 1, "stack": "encoder", "station": "decoder.1.ffn"},
            (1, 1),
            ["0.ffn", "1.self_attn", "1.cross_attn", "1.ffn"],
        ),
    ],
)
def test_screen_resolves_selection(client, selection, expected_positions, expected_names):
    screen = client.query_experiment("screen", LESSON_EXPERIMENT, **selection)
    assert (screen["position"], screen["output_position"]) == expected_positions
    assert [guess["name"].removeprefix("decoder.") for guess in screen["lens"]["guesses"]] == expected_names
    assert screen["attention"] is None


def test_screen_multiplies_by_unembedding_once(create_client, monkeypatch):
    vocabulary_size, apply_linear, row_counts = load("tiny-gpt").config.vocabulary, ops.apply_linear, []

    def record_product(x, weight, bias=None):
        if weight.shape[1] == vocabulary_size:
            row_counts.append(x.size // x.shape[-1])
        return apply_linear(x, weight, bias)

    monkeypatch.setattr(ops, "apply_linear", record_product)
    create_client().query_experiment("screen", ABLATED_EXPERIMENT, position=1)
    assert row_counts == [5]  # three blocks, the baseline, and the predicting position


def test_position_that_intervention_does_not_alter_equals_baseline_exactly(client):
    patch = {"source": {"text": "The dog ran to the"}, "name": "decoder.0.ffn.write", "position": 3}
    client.query_experiment("next", CAT_EXPERIMENT, position=1)  # from a product with one row
    tokens = client.query_experiment("screen", CAT_EXPERIMENT | {"patches": [patch]}, position=1)["next"]["next"]
    assert [token["before"] for token in tokens] == [token["probability"] for token in tokens]


@pytest.mark.parametrize("difference", [False, True])
def test_stream_pixels_are_extremes_of_recorded_streams(client, difference):
    model = load("tiny-gpt")
    run = model.run(CAT_EXPERIMENT["text"], ablations=ABLATED_EXPERIMENT["ablations"])
    baseline = model.run(CAT_EXPERIMENT["text"])
    streams = client.query_experiment("streams", ABLATED_EXPERIMENT, difference=difference)
    assert list(streams["images"]) == list(model.config.stages)
    for stage_name, image in streams["images"].items():
        name = stage_name if stage_name.endswith(".out") else f"{stage_name}.stream"
        blocks = (run[name] - difference * baseline[name]).reshape(image["rows"], image["columns"], -1)
        extremes = np.take_along_axis(blocks, np.abs(blocks).argmax(-1)[..., None], -1)
        pixels = np.frombuffer(base64.b64decode(image["data"]), np.int8)
        assert pixels == pytest.approx((extremes.ravel() / image["limit"]).clip(-1, 1) * 127, abs=0.51)
        assert streams["shared_limit"] in ((image["limit"],) if difference else (None, image["limit"]))


def test_exact_image_has_float32_values_up_to_limit(client):
    name = f"{ATTENTION_SUBLAYER}.read"
    spec = {"kind": "tensor", "name": name, "max_rows": 999, "max_columns": 999, "exact": True}
    exact, quantized = client.query_experiment("images", CAT_EXPERIMENT, images=[spec, spec | {"exact": False}])[
        "images"
    ]
    assert exact.pop("values") == client.query_experiment("tensor", CAT_EXPERIMENT, name=name)["values"]
    assert exact == quantized
    response = client.post("/api/images", json={"experiment": CAT_EXPERIMENT, "images": [spec] * 512})
    assert parse_error(response, 413)["code"] == "too_many_values"
