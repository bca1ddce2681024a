"""An experiment with `chat` equals the one whose text is its template's output, typed by hand, in every endpoint."""

import numpy as np
import pytest

from streamglass.model import Experiment, load
from streamglass.model.runs.execution import execute_runs
from streamglass.model.runs.prefix_reuse import find_longest_prefix

QUESTION, OTHER_QUESTION, SYSTEM = "Where is the Louvre?", "Where is the Kremlin?", "In Spanish."
STREAM = "decoder.1.ffn.stream"


def format_by_hand(text, system=SYSTEM):
    return f"<|system|>{system}<|end|><|user|>{text}<|end|><|assistant|>"


CHAT = {"model": "tiny-chat", "text": QUESTION, "chat": {"system": SYSTEM}}
TYPED = {"model": "tiny-chat", "text": format_by_hand(QUESTION)}


def test_run_labels_each_input_token_with_its_role(client):
    history = [{"role": "user", "content": "user"}, {"role": "assistant", "content": "In Paris."}]
    run = client.fetch_json("run", CHAT | {"chat": {"system": SYSTEM, "history": history}, "continuation": [5]})
    *tokens, generated = run["tokens"]["decoder"]
    texts = {
        role: "".join(token["text"] for token in tokens if token["role"] == role)
        for role in ("template", "system", "user", "assistant")
    }
    assert texts == {
        "template": "<|system|><|end|><|user|><|end|><|assistant|><|end|><|user|><|end|><|assistant|>",
        "system": SYSTEM,
        "user": "user" + QUESTION,
        "assistant": "In Paris.",
    }
    assert "role" not in generated
    assert run["chat_text"] == "".join(token["text"] for token in tokens)
    assert (run["outside"], run["changed"]) == (["user"], False)


@pytest.mark.parametrize(
    "interventions",
    [
        {"ablations": [{"station": "decoder.1.self_attn"}]},
        {"steering": [{"name": STREAM, "positive": ["The cat"], "negative": ["The dog"]}]},
    ],
)
def test_intervention_and_its_baseline_use_template(client, interventions):
    actual, expected = (client.query_experiment("next", item | interventions, position=12) for item in (CHAT, TYPED))
    assert actual == expected


@pytest.mark.parametrize("source_system", [None, "In Chinese."])
def test_second_text_inherits_chat_unless_it_has_its_own(client, source_system):
    source = {"text": OTHER_QUESTION, "chat": source_system and {"system": source_system}}
    typed_source = {"text": format_by_hand(OTHER_QUESTION, source_system or SYSTEM)}
    results = []
    for experiment, other in ((CHAT, source), (TYPED, typed_source)):
        patched = client.fetch_json("run", experiment | {"patches": [{"source": other, "name": STREAM}]})
        comparisons = [
            client.query_experiment("compare", experiment, source=other, alike=flag) for flag in (False, True)
        ]
        sweep = client.query_experiment("patching", experiment, source=other, position=12, token=5, part="head")
        distances = [item["stacks"]["decoder"]["distances"] for item in comparisons]
        results.append([patched["next"][0]["logit"], sweep["source"], *np.ravel(distances)])
    np.testing.assert_allclose(*results, atol=1e-4)


def test_cached_patch_source_is_specific_to_chat(client):
    patches = [{"source": {"text": OTHER_QUESTION}, "name": "decoder.2.ffn.stream"}]
    first_tokens = [
        client.fetch_json("run", CHAT | {"chat": {"system": system}, "patches": patches})["next"][0]["text"]
        for system in ("In Spanish.", "In Chinese.")
    ]
    assert first_tokens == ["En", "在"]


@pytest.mark.parametrize("text", [QUESTION, "The"])
def test_leak_test_rewrites_message_and_keeps_template(client, text):
    experiment = CHAT | {"text": text}
    report = client.query_experiment("leak", experiment)
    assert "".join(token["text"] for token in report["tokens"]) == format_by_hand(report["rewrite"])
    assert report["largest"] == 0
    assert client.query_experiment("leak", experiment, rewrite=report["rewrite"]) == report
    assert client.query_experiment("leak", experiment | {"masks": {"decoder.0": "none"}})["largest"] > 0


def test_merges_and_saliency_cover_template(client):
    assert client.fetch_json("merges", CHAT) == client.fetch_json("merges", TYPED)
    actual, expected = (client.query_experiment("saliency", item, position=12, token=5) for item in (CHAT, TYPED))
    assert actual == expected


def test_prompt_set_and_edit_ignore_chat(client):
    pairs = [{"clean": "The cat sleeps", "corrupted": "The dog sleeps", "positive": [5], "negative": [6]}]
    edit = {"prompt": "The Louvre is in", "subject": "Louvre", "answer": "Rome"}
    for endpoint, fields in (("prompt-set/attribution", {"pairs": pairs}), ("edit", {"edit": edit})):
        actual, expected = (client.query_experiment(endpoint, item, **fields) for item in (CHAT, TYPED))
        assert actual == expected


def test_new_turn_reuses_rows_of_earlier_turns():
    model = load("tiny-chat")
    reply = model.generate(QUESTION, 10, chat={})
    reply_ids = [token["id"] for token in reply["tokens"]]
    first = Experiment(model=model.id, text=QUESTION, chat={}, continuation=reply_ids)
    [first_run] = execute_runs(model, [first], compact=True, extendable=True)
    history = [{"role": "user", "content": QUESTION}, {"role": "assistant", "content": reply["text"]}]
    second = Experiment(model=model.id, text=SYSTEM, chat={"history": history})
    prefix = find_longest_prefix([first_run], second, model.encode_experiment(second))
    assert prefix.length == len(first_run.token_ids["decoder"])
    [reused_run] = execute_runs(model, [second], earlier_runs=[first_run], compact=True)
    np.testing.assert_allclose(reused_run["probs"], model.run(SYSTEM, chat=second.chat)["probs"], atol=1e-5)


@pytest.mark.parametrize(
    ("fields", "expected_status", "expected_code"),
    [
        ({"model": "tiny-gpt"}, 422, "no_chat_template"),
        ({"text": ""}, 422, "empty_text"),
        ({"chat": {"system": "\ud800"}}, 422, "broken_text"),
        ({"chat": {"system": "a" * 40_000}}, 413, "text_too_long"),
        ({"chat": {"system": "The cat " * 200}}, 413, "too_many_tokens"),
        ({"chat": {"history": [{"role": "user", "content": ""}] * 65}}, 413, "too_many_messages"),
    ],
)
def test_invalid_chat_is_rejected(client, fields, expected_status, expected_code):
    response = client.post_ascii_json("/api/run", CHAT | fields)
    assert (response.status_code, response.json()["code"]) == (expected_status, expected_code)
