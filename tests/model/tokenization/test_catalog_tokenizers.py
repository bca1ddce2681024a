"""Edge cases of encoding, with the tokenizers of the catalog's models."""

import re
import unicodedata
from functools import cache

import pytest

from streamglass.model import Experiment, Refusal
from streamglass.model.errors import LimitExceededError
from streamglass.model.experiments.encoding import encode_experiment
from streamglass.model.registry.catalog import TEXT_MODEL_IDS
from tests.support.parity import build_model_params
from tests.support.shared_models import load_shared_model

BYTE_LEVEL_MODEL_IDS = ("gpt2", "distilgpt2", "pythia-70m", "smollm2-135m", "smollm2-135m-instruct")
BERT_MODEL_IDS = ("bert-base-uncased", "bert-base-multilingual-cased")
T5_MODEL_IDS = ("t5-small", "flan-t5-small")
SPACE_PRESERVING_MODEL_IDS = (*BYTE_LEVEL_MODEL_IDS, "flan-t5-small")  # according to their tokenizer.json


def parametrize_model_ids(model_ids):
    return pytest.mark.parametrize("model_id", build_model_params(model_ids))


@cache
def load_config_and_vocabulary(model_id):
    model = load_shared_model(model_id)
    return model.config, model.vocabulary


def encode_tokens(model_id, text, stack=None, **fields):
    """Return the input tokens of `stack`, by default the first one, with a limit of 512 tokens."""
    config, vocabulary = load_config_and_vocabulary(model_id)
    token_ids = encode_experiment(Experiment(model=model_id, text=text, **fields), config, vocabulary, 512)
    return vocabulary.label_tokens(token_ids[stack or config.stacks[0]])


def encode_labels(*arguments, **fields):
    return [token["text"] for token in encode_tokens(*arguments, **fields)]


def encode_special_flags(model_id, text):
    return [token.get("special", False) for token in encode_tokens(model_id, text)]


@parametrize_model_ids(BYTE_LEVEL_MODEL_IDS)
@pytest.mark.parametrize(
    "text", ["猫在沙发上", "🙂", "el sofà", "שלום עולם", "“a” b\u00a0c\td\ne ", " ", "<b>{{7*7}}=1+1"]
)
def test_byte_level_labels_concatenate_to_text(model_id, text):
    assert re.sub(r"‹1/\d›|.‹[2-4]/\d›", "", "".join(encode_labels(model_id, text))) == text


@parametrize_model_ids(["gpt2"])
def test_partial_character_label_has_character_and_part_number(model_id):
    assert encode_labels(model_id, "🙂") == ["🙂‹1/2›", "🙂‹2/2›"]


@parametrize_model_ids(TEXT_MODEL_IDS)
def test_encoding_normalizes_unicode_and_line_endings(model_id):
    decomposed_text = unicodedata.normalize("NFD", "el sofà\r\nés")
    assert encode_tokens(model_id, decomposed_text) == encode_tokens(model_id, "el sofà\nés")


@parametrize_model_ids(SPACE_PRESERVING_MODEL_IDS)
def test_encoding_preserves_trailing_space(model_id):
    assert encode_labels(model_id, "the ")[1] == " "


@parametrize_model_ids(TEXT_MODEL_IDS)
def test_encoding_preserves_repeated_words(model_id):
    assert [label.strip() for label in encode_labels(model_id, "the the the the")].count("the") == 4


@parametrize_model_ids(TEXT_MODEL_IDS)
def test_encoding_rejects_text_with_only_added_special_tokens(model_id):
    for text in [""] if model_id in SPACE_PRESERVING_MODEL_IDS else ["", "  ", "\n"]:
        with pytest.raises(Refusal, match="The text is empty"):
            encode_tokens(model_id, text)


@parametrize_model_ids(TEXT_MODEL_IDS)
def test_encoding_accepts_token_limit_and_rejects_one_more(model_id):
    word_count = 513 - len(encode_tokens(model_id, "the"))
    assert len(encode_tokens(model_id, " ".join(["the"] * word_count))) == 512
    with pytest.raises(LimitExceededError, match="513 tokens, and the limit is 512"):
        encode_tokens(model_id, " ".join(["the"] * (word_count + 1)))


@parametrize_model_ids(BYTE_LEVEL_MODEL_IDS)
def test_encoding_recognizes_typed_end_token(model_id):
    assert encode_special_flags(model_id, "a<|endoftext|>b") == [False, True, False]


@parametrize_model_ids(BERT_MODEL_IDS)
@pytest.mark.parametrize("text", ["the [MASK]", "[CLS] the [MASK]", "the [MASK] [SEP]", "[CLS] the [MASK] [SEP]"])
def test_bert_encoding_has_one_start_and_one_end_token(model_id, text):
    assert encode_labels(model_id, text) == ["[CLS]", "the", "[MASK]", "[SEP]"]
    assert encode_special_flags(model_id, text) == [True, False, True, True]


@parametrize_model_ids(T5_MODEL_IDS)
def test_t5_encoding_has_one_start_and_one_end_token(model_id):
    assert encode_labels(model_id, "the") == encode_labels(model_id, "the</s>") == [" the", "</s>"]
    for target in ("the", "the</s>", "<pad> the"):
        assert encode_labels(model_id, "a", "decoder", target=target) == ["<pad>", " the"]
