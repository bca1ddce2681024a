"""The documented behavior of the released `tiny-bert` weights."""

import pytest

from streamglass.model import load
from tests.model.registry.builtin.metrics import (
    build_masked_word_cases,
    list_held_out_sentences,
    measure_masked_word_accuracy,
    predict_top_tokens,
)

CAUSAL_MASKS = {"encoder.0": "causal", "encoder.1": "causal"}


@pytest.fixture(scope="module")
def model():
    return load("tiny-bert")


@pytest.mark.parametrize(
    ("text", "expected_word"),
    [
        ("The [MASK] barks.", "dog"),
        ("The [MASK] moos", "cow"),
        ("El [MASK] ladra.", "perro"),
        ("El [MASK] borda.", "gos"),
        ("[MASK]在汪汪叫。", "狗"),
        ("The capital of [MASK] is Rome.", "italy"),
    ],
)
def test_tiny_bert_uses_right_context_unless_causal(model, text, expected_word):
    assert predict_top_tokens(model, text).get(expected_word, 0) > 0.8
    assert predict_top_tokens(model, text, 10, masks=CAUSAL_MASKS).get(expected_word, 0) < 0.3


@pytest.mark.parametrize(
    ("text", "expected_word"),
    [("The capital of France is [MASK].", "paris"), ("The cat sleeps on the [MASK].", "sofa")],
)
def test_tiny_bert_uses_left_context(model, text, expected_word):
    assert list(predict_top_tokens(model, text)) == [expected_word]


def test_tiny_bert_predicts_held_out_masked_words_unless_causal(model):
    sentences = [sentence for topic in ("facts", "habits", "senses") for sentence in list_held_out_sentences(topic)]
    cases = build_masked_word_cases(model, sentences)[::7]
    assert measure_masked_word_accuracy(model, cases) >= 0.95
    assert measure_masked_word_accuracy(model, cases, masks=CAUSAL_MASKS) < 0.7


def test_tiny_bert_tokenizer_adds_special_tokens_and_encodes_unknown_word(model):
    tokens = model.run("The zebra [MASK].").tokens["encoder"]
    assert [token["text"] for token in tokens] == ["[CLS]", "the", "[UNK]", "[MASK]", ".", "[SEP]"]
