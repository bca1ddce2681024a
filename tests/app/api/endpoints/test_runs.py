import re
import unicodedata

import numpy as np
import pytest

from streamglass.model import load
from tests.app.helpers import ATTENTION_SUBLAYER, IOI_EXPERIMENT, LESSON_EXPERIMENT, parse_error

EXPERIMENT = LESSON_EXPERIMENT | {"target": "i like"}


def fetch_token_labels(client, text):
    return [token["text"] for token in client.fetch_json("run", {"model": "gpt2", "text": text})["tokens"]["decoder"]]


@pytest.mark.parametrize(("block", "head", "expected"), [(10, 7, 0.676), (8, 10, 0.487)])
def test_head_ablation_changes_prediction_but_not_baseline(client, block, head, expected):
    ablated = IOI_EXPERIMENT | {"ablations": [{"station": f"decoder.{block}.self_attn", "head": head}]}
    token = client.query_experiment("next", ablated, position=13)["next"][0]
    assert (token["text"], round(token["before"], 3), round(token["probability"], 3)) == (" Mary", 0.446, expected)
    assert client.fetch_json("run", IOI_EXPERIMENT)["next"][0]["probability"] == token["before"]


def test_tensor_values_are_exact_in_float32(client):
    run = load("lesson").run(EXPERIMENT["text"], target=EXPERIMENT["target"])
    for name in run.shapes:
        values = client.query_experiment("tensor", EXPERIMENT, name=name)["values"]
        assert np.array_equal(np.float32(values), run[name]), name


@pytest.mark.parametrize(
    ("fields", "expected_shape"),
    [({"head": 1}, [3, 5]), ({"position": 2}, [2, 5]), ({"head": 1, "position": 2}, [5]), ({"start": 1}, [2, 2, 5])],
)
def test_tensor_drops_axes_of_head_and_position(client, fields, expected_shape):
    tensor = client.query_experiment("tensor", EXPERIMENT, name="decoder.0.cross_attn.pattern", **fields)
    assert tensor["shape"] == expected_shape


def test_partial_character_tokens_are_labeled_with_their_character(client):
    assert fetch_token_labels(client, "猫") == ["猫‹1/3›", "猫‹2/3›", "猫‹3/3›"]
    for text in ("猫在沙发上", "🙂", "el sofà", "שלום עולם"):
        labels = fetch_token_labels(client, text)
        assert "".join(re.sub(r".‹(?!1/)\d/\d›|‹1/\d›", "", label) for label in labels) == text


def test_run_normalizes_accents_and_line_endings(client):
    decomposed_text = unicodedata.normalize("NFD", "sofà\r\nvell")
    assert fetch_token_labels(client, decomposed_text) == fetch_token_labels(client, "sofà\nvell")


@pytest.mark.parametrize("text", ["a\tb\nc\u00a0d", "the end ", "</script><img src=x> {{7*7}} =1+1", " ", "\x00"])
def test_token_labels_concatenate_to_text(client, text):
    assert "".join(fetch_token_labels(client, text)) == text


def test_special_token_in_text_is_one_flagged_token(client):
    tokens = client.fetch_json("run", {"model": "gpt2", "text": "<|endoftext|>Hi"})["tokens"]["decoder"]
    assert tokens == [{"id": 50256, "text": "<|endoftext|>", "special": True}, {"id": 17250, "text": "Hi"}]


def test_continuation_is_not_retokenized(client):
    run = client.fetch_json("run", {"model": "gpt2", "text": "th", "continuation": [68]})
    assert [token["text"] for token in run["tokens"]["decoder"]] == ["th", "e"]
    assert fetch_token_labels(client, "the") == ["the"]


def test_single_token_has_one_by_one_pattern_and_supports_inspection(client):
    def query_endpoint(endpoint, **fields):
        return client.query_experiment(endpoint, {"model": "lesson", "text": "casa"}, **fields)

    assert query_endpoint("tensor", name=f"{ATTENTION_SUBLAYER}.pattern", head=0)["values"] == [[1]]
    assert query_endpoint("cell", station=ATTENTION_SUBLAYER, head=0, query=0, key=0)["weight"] == 1
    assert query_endpoint("attention", station=ATTENTION_SUBLAYER, position=0)["mean"] == [1]
    assert all(check["holds"] for check in query_endpoint("station", station=ATTENTION_SUBLAYER, position=0)["checks"])
    assert len(query_endpoint("journey", stack="decoder", position=0)["streams"]) == 7
    assert query_endpoint("loss")["mean"] is None


def test_token_limit_is_inclusive_and_error_has_count_and_limit(create_client):
    client, experiment = create_client(max_tokens=20), {"model": "lesson", "text": "la " * 20}
    assert len(client.fetch_json("run", experiment)["tokens"]["encoder"]) == 20
    assert len(client.query_experiment("generate", experiment, max_tokens=19)["tokens"]) == 19
    for path, body in [
        ("/api/run", experiment | {"text": "la " * 21}),
        ("/api/run", experiment | {"continuation": [2] * 20}),
        ("/api/generate", {"experiment": experiment, "max_tokens": 20}),
    ]:
        assert parse_error(client.post(path, json=body), 413)["params"] == {"tokens": 21, "limit": 20}


def test_long_run_has_pooled_thumbnails(client):
    run = client.fetch_json("run", {"model": "lesson", "text": "la " * 512})
    thumbnails = run["stacks"]["encoder"]["stations"][0]["thumbnails"]
    assert (thumbnails["rows"], thumbnails["columns"]) == (32, 32)


def test_tensor_above_value_limit_is_rejected(client):
    body = {"experiment": IOI_EXPERIMENT | {"text": "la " * 30}, "name": "probs"}
    assert parse_error(client.post("/api/tensor", json=body), 413)["code"] == "too_many_values"


@pytest.mark.parametrize(
    ("fields", "status", "code"),
    [
        ({"model": "gpt5"}, 404, "unknown_model"),
        ({"model": "\ud800"}, 404, "unknown_model"),
        ({"text": ""}, 422, "empty_text"),
        ({"text": " \n"}, 422, "empty_text"),
        ({"text": "la\ud800"}, 422, "broken_text"),
        ({"text": "é" * 16385}, 413, "text_too_long"),
        ({"text": "x" * 2_000_000}, 413, "body_too_large"),
        ({"text": 7}, 422, "invalid_request"),
        ({"color": "red"}, 422, "unknown_field"),
        ({"model": "gpt2"}, 422, "no_use_for"),
        ({"continuation": [12]}, 422, "out_of_range"),
        ({"continuation": [-1]}, 422, "out_of_range"),
        ({"continuation": [10**30]}, 422, "out_of_range"),
        ({"masks": {"decoder.2": "none"}}, 422, "unknown_block"),
        ({"masks": {"decoder.0": "off"}}, 422, "invalid_request"),
        ({"ablations": [{"station": "decoder.0.attn"}]}, 422, "unknown_station"),
        ({"ablations": [{"station": ATTENTION_SUBLAYER, "head": 2}]}, 422, "out_of_range"),
        ({"ablations": [{"station": ATTENTION_SUBLAYER, "head": True}]}, 422, "invalid_request"),
        ({"ablations": [{"station": "decoder.0.ffn", "head": 0}]}, 422, "no_heads"),
        ({"ablations": [{"station": ATTENTION_SUBLAYER}] * 1025}, 413, "too_many_changes"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_invalid_experiment_gets_same_error_from_run_and_job(client, fields, status, code):
    experiment = EXPERIMENT | fields
    for path, body in (("/api/run", experiment), ("/api/generate", {"experiment": experiment, "max_tokens": 1})):
        assert parse_error(client.post_ascii_json(path, body), status)["code"] == code


@pytest.mark.parametrize(
    ("fields", "code"),
    [
        ({"name": f"{ATTENTION_SUBLAYER}.thumbnails"}, "unknown_tensor"),
        ({"name": "probs", "head": 0}, "no_head_axis"),
        ({"name": "probs", "position": -1}, "out_of_range"),
        ({"name": "probs", "position": 3}, "out_of_range"),
        ({"name": "probs", "position": 0, "stop": 1}, "position_and_slice"),
        ({"name": "probs", "start": 3}, "empty_slice"),
    ],
)
def test_invalid_tensor_selection_is_rejected(client, fields, code):
    assert parse_error(client.post("/api/tensor", json={"experiment": EXPERIMENT, **fields}), 422)["code"] == code


@pytest.mark.parametrize("body", [b"", b"{", b"[]", b"\xff\xfe\x00", b"[" * 100_000], ids=len)
def test_body_other_than_json_object_is_rejected(client, body):
    response = client.post("/api/run", content=body, headers={"content-type": "application/json"})
    assert parse_error(response, 422)["code"] == "not_json"


@pytest.mark.parametrize(
    ("experiment", "expected_characters"),
    [
        ({"model": "tiny-gpt", "text": "The cat 🙂"}, []),
        ({"model": "tiny-bert", "text": "The cat 🙂 [MASK]"}, ["🙂"]),
        pytest.param({"model": "t5-small", "text": "{x}", "target": "ñ{"}, ["{", "}", "ñ"], marks=pytest.mark.parity),
    ],
)
def test_run_lists_lost_characters(client, experiment, expected_characters):
    assert client.post("/api/run", json=experiment).json()["lost_characters"] == expected_characters


def test_predicted_tokens_have_the_logits_of_their_own_run(client):
    baseline = {"model": "tiny-gpt", "text": "The cat"}
    ablated = baseline | {"ablations": [{"station": "decoder.0.ffn"}]}
    comparison, sampling = (
        client.query_experiment("next", ablated, position=1),
        client.query_experiment("sampling", ablated),
    )
    tokens = [
        *client.fetch_json("run", ablated)["next"],
        *comparison["next"],
        *sampling["candidates"],
        sampling["pick"],
    ]
    for experiment, run_tokens in ((ablated, tokens), (baseline, comparison["before"])):
        logits = client.query_experiment("tensor", experiment, name="logits", position=1)["values"]
        assert [token["logit"] for token in run_tokens] == pytest.approx([logits[token["id"]] for token in run_tokens])
