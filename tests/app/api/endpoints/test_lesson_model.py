"""The figures that course materials publish for the `lesson` model."""

import math

import pytest

from tests.app.helpers import LESSON_EXPERIMENT

LEAK_BY_MASKS = {
    ("causal", "causal"): 0,
    ("causal", "none"): 0.0768,
    ("none", "causal"): 0.1651,
    ("none", "none"): 0.194,
}


def test_decoder_input_is_shifted_target_and_loss_exceeds_uniform_loss(client):
    tokens = client.fetch_json("run", LESSON_EXPERIMENT)["tokens"]
    loss = client.query_experiment("loss", LESSON_EXPERIMENT)
    assert " ".join(token["text"] for token in tokens["encoder"]) == "me gusta la casa roja"
    assert " ".join(token["text"] for token in tokens["decoder"]) == "<GO> i like the red house"
    assert " ".join(row["truth"]["text"] for row in loss["rows"]) == "i like the red house <EOS>"
    assert round(loss["mean"], 3) == 3.292
    assert loss["even_guess"] == math.log(12)


def test_top_token_is_same_at_all_positions(client):
    top_tokens = [client.query_experiment("next", LESSON_EXPERIMENT, position=index)["next"][0] for index in range(6)]
    assert [token["text"] for token in top_tokens] == ["the"] * 6
    assert round(top_tokens[0]["probability"], 3) == 0.589


@pytest.mark.parametrize(
    ("sublayer", "shape"),
    [("encoder.0.self_attn", [2, 5, 5]), ("decoder.1.self_attn", [2, 6, 6]), ("decoder.0.cross_attn", [2, 6, 5])],
)
def test_attention_pattern_has_published_shape(client, sublayer, shape):
    assert client.query_experiment("tensor", LESSON_EXPERIMENT, name=f"{sublayer}.pattern")["shape"] == shape


def test_parameter_counts_match_published_values(client):
    groups = client.get("/api/models/lesson").json()["parts"]
    counts = [
        sum(group["parameters"] for group in groups if group["name"].startswith(prefix))
        for prefix in ("encoder.0", "decoder.1", "embed")
    ]
    assert [client.fetch_json("run", LESSON_EXPERIMENT)["parameters"], *counts] == [59_008, 12_576, 16_736, 384]
    paper_sizes = {"model": "lesson", "blocks": 6, "width": 512, "heads": 8, "ffn_width": 2048, "vocabulary": 37_000}
    assert client.fetch_json("parameters", paper_sizes) == {"parameters": 63_045_632}


@pytest.mark.parametrize(("masks", "expected"), LEAK_BY_MASKS.items())
def test_leak_matches_published_table(client, masks, expected):
    experiment = LESSON_EXPERIMENT | {"masks": {"decoder.0": masks[0], "decoder.1": masks[1]}}
    leak = client.query_experiment("leak", experiment, rewrite="i like the casa me")
    assert leak["shared"] == 4
    assert leak["largest"] == pytest.approx(expected, abs=5e-5 if expected else 0)
    assert {tuple(row["masks"]): round(row["largest"], 4) for row in leak["table"]} == LEAK_BY_MASKS


@pytest.mark.parametrize(
    "fields",
    [
        {"text": "Me GUSTA  la casa\r\nroja. ", "target": "I like the red house ."},
        {"target": "<GO> i like the red house <EOS>"},
    ],
)
def test_run_ignores_case_final_period_and_explicit_special_tokens(client, fields):
    assert client.fetch_json("run", LESSON_EXPERIMENT | fields) == client.fetch_json("run", LESSON_EXPERIMENT)


def test_unknown_word_error_lists_known_words(client):
    response = client.post("/api/run", json=LESSON_EXPERIMENT | {"text": "me gusta la pizza"})
    known_words = f"{LESSON_EXPERIMENT['text']} {LESSON_EXPERIMENT['target']}".split()
    assert response.status_code == 422
    assert response.json()["params"] == {"word": "pizza", "known": known_words}
