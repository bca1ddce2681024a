"""The pure-Python tokenizer of a static site, against the `tokenizers` library."""

import json
from dataclasses import replace
from functools import cache

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from tokenizers import AddedToken, Regex, Tokenizer, decoders, models, normalizers, pre_tokenizers

from streamglass.model import load
from streamglass.model.registry.catalog import TEXT_MODEL_IDS
from streamglass.model.tokenization.builders import build_character_tokenizer
from streamglass.model.tokenization.portability import PROBE_TEXTS, check_portability, convert_tokenizer
from streamglass.model.tokenization.portable.spec import UnsupportedTokenizerError
from streamglass.model.tokenization.tokenizer_classes import QWEN2_WORD_PATTERN
from streamglass.model.tokenization.vocabulary import Vocabulary
from tests.support.random_checkpoints import TOKENIZER_BUILDERS

FRAGMENTS = [*"".join(PROBE_TEXTS), *" " * 20, "the", " cat", "<|end|>", "<|endoftext|>", "[MASK]", "</s>", "<m>", "Ab"]
TEXTS = st.lists(st.sampled_from(FRAGMENTS) | st.characters(codec="utf-8", max_codepoint=0x1FFFF)).map("".join)
BEHAVIORS = ("removed", "isolated", "merged_with_previous", "merged_with_next", "contiguous")
NORMALIZERS = [
    normalizers.NFC(),
    normalizers.NFKC(),
    normalizers.Sequence([normalizers.NFKD(), normalizers.StripAccents(), normalizers.Lowercase()]),
    normalizers.Sequence([normalizers.Strip(), normalizers.Prepend("▁"), normalizers.Replace(" ", "▁")]),
    normalizers.Replace(Regex(r" {2,}|\d"), " "),
    normalizers.BertNormalizer(),
]
PRE_TOKENIZERS = [
    pre_tokenizers.Whitespace(),
    pre_tokenizers.BertPreTokenizer(),
    pre_tokenizers.Digits(),
    pre_tokenizers.ByteLevel(add_prefix_space=True),
    pre_tokenizers.Metaspace(),
    pre_tokenizers.Split(Regex(QWEN2_WORD_PATTERN), "isolated"),
    *(pre_tokenizers.Split(Regex(r"\W"), name, invert) for name in BEHAVIORS for invert in (False, True)),
]


def build_added_token_tokenizer():
    tokenizer = TOKENIZER_BUILDERS["bert"]()
    tokenizer.add_tokens([AddedToken("<m>", lstrip=True, rstrip=True), AddedToken("Ab", single_word=True)])
    return tokenizer


@cache
def get_tokenizer_pair(name):
    builders = TOKENIZER_BUILDERS | {
        "characters": lambda: build_character_tokenizer([*"abc the", "\ufffd"], "\ufffd"),
        "added_tokens": build_added_token_tokenizer,
    }
    vocabulary = Vocabulary(builders[name]()) if name in builders else load(name).vocabulary
    check_portability(vocabulary)
    return vocabulary, replace(vocabulary, tokenizer=convert_tokenizer(vocabulary))


def convert_component(name, component):
    tokenizer = Tokenizer(models.BPE())
    setattr(tokenizer, name, component)
    return getattr(convert_tokenizer(Vocabulary(tokenizer)), name)


@pytest.mark.parametrize("name", ["tiny-gpt", "tiny-bert", "characters", "added_tokens", "gpt2", "llama", "bert", "t5"])
def test_encoding_and_decoding_equal_library(name):
    vocabulary, portable_vocabulary = get_tokenizer_pair(name)

    @settings(max_examples=40)
    @given(TEXTS)
    def check_text(text):
        expected, actual = vocabulary.tokenizer.encode(text), portable_vocabulary.tokenizer.encode(text)
        assert (actual.ids, actual.word_ids) == (expected.ids, expected.word_ids)
        if name.startswith("tiny"):
            assert actual.offsets == expected.offsets
        assert portable_vocabulary.decode(expected.ids[::-1]) == vocabulary.decode(expected.ids[::-1])
        assert portable_vocabulary.label_tokens(expected.ids) == vocabulary.label_tokens(expected.ids)

    check_text()


@pytest.mark.parity
@pytest.mark.parametrize("model_id", TEXT_MODEL_IDS)
def test_catalog_tokenizer_equals_library(model_id):
    vocabulary = load(model_id).vocabulary
    check_portability(vocabulary)
    tokenizer = convert_tokenizer(vocabulary)

    @settings(max_examples=500)
    @given(TEXTS)
    def check_text(text):
        assert tokenizer.encode(text).ids == vocabulary.tokenizer.encode(text).ids

    check_text()


def test_normalizers_and_pre_tokenizers_equal_library():
    normalizer_pairs = [(each, convert_component("normalizer", each)) for each in NORMALIZERS]
    pre_tokenizer_pairs = [(each, convert_component("pre_tokenizer", each)) for each in PRE_TOKENIZERS]

    @given(TEXTS.filter(bool))
    def check_text(text):
        for expected, actual in normalizer_pairs:
            assert actual.normalize_str(text) == expected.normalize_str(text), expected
        for expected, actual in pre_tokenizer_pairs:
            assert actual.pre_tokenize_str(text) == expected.pre_tokenize_str(text), expected

    check_text()


@pytest.mark.parametrize(
    ("name", "component", "cause"),
    [
        ("normalizer", normalizers.Nmt(), "the Normalizer Nmt"),
        ("decoder", decoders.CTC(), "the Decoder CTC"),
        ("pre_tokenizer", pre_tokenizers.Split(Regex(r"[[:alpha:]]"), "isolated"), "in a regular expression"),
        ("pre_tokenizer", pre_tokenizers.Split(Regex(r"\bx"), "isolated"), r"“\\b”"),
    ],
)
def test_unsupported_component_is_named(name, component, cause):
    with pytest.raises(UnsupportedTokenizerError, match=cause):
        convert_component(name, component)


def test_check_detects_differing_ids():
    """Oniguruma reads `{2}?` as an optional group, and `re` as a lazy one."""
    spec = json.loads(TOKENIZER_BUILDERS["gpt2"]().to_str())
    spec["normalizer"] = {"type": "Replace", "pattern": {"Regex": "ts{2}?"}, "content": ""}
    with pytest.raises(UnsupportedTokenizerError, match="changes the token ids"):
        check_portability(Vocabulary(Tokenizer.from_str(json.dumps(spec))))
