"""Grouping tokens into words, in every kind of tokenizer."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from streamglass.model import load
from streamglass.model.tokenization.vocabulary import Vocabulary, normalize_text
from streamglass.model.tokenization.words import split_words
from tests.support.random_checkpoints import TOKENIZER_BUILDERS

BYTE_LEVEL_VOCABULARY = Vocabulary(TOKENIZER_BUILDERS["gpt2"]())


def list_word_texts(vocabulary, text):
    return [word["text"].strip() for word in split_words(vocabulary, vocabulary.encode(text))]


@pytest.mark.parametrize(
    ("model_type", "prefix", "suffix"),
    [("gpt2", [], []), ("llama", ["<s>"], []), ("bert", ["[CLS]"], ["[SEP]"]), ("t5", [], ["</s>"])],
)
def test_subword_tokens_join_into_words(model_type, prefix, suffix):
    words = list_word_texts(Vocabulary(TOKENIZER_BUILDERS[model_type]()), "zebras sat on 42 mats, a cat")
    assert words == [*prefix, "zebras", "sat", "on", "42", "mats", ",", "a", "cat", *suffix]


def test_byte_tokens_join_into_characters_and_words():
    words = list_word_texts(BYTE_LEVEL_VOCABULARY, "el sofà d'en 猫在 🙂👩‍🔬 שלום<|endoftext|>it")
    assert words == ["el", "sofà", "d'en", "猫", "在", "🙂", "👩‍🔬", "שלום", "<|endoftext|>", "it"]


def test_chinese_token_of_several_characters_stays_one_word():
    assert list_word_texts(load("tiny-gpt").vocabulary, "猫睡在沙发上。")[-3:] == ["沙发", "上", "。"]


def test_unfinished_character_is_labeled_by_its_bytes():
    ids = BYTE_LEVEL_VOCABULARY.encode("猫")[:2]
    assert split_words(BYTE_LEVEL_VOCABULARY, ids) == [{"start": 0, "stop": 2, "text": "‹E7›‹8C›"}]


@given(st.text(st.characters(exclude_categories=["Cs"], exclude_characters="\ufffd"), max_size=20))
def test_words_partition_tokens_and_text(text):
    ids = BYTE_LEVEL_VOCABULARY.encode(text)
    words = split_words(BYTE_LEVEL_VOCABULARY, ids)
    assert [index for word in words for index in range(word["start"], word["stop"])] == list(range(len(ids)))
    assert "".join(word["text"] for word in words) == normalize_text(text)
