"""The traced merges are those of the tokenizer's own list, and end in its own tokens."""

import json
from functools import cache
from itertools import pairwise

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from tokenizers import Tokenizer, models, pre_tokenizers

from streamglass.model import load
from streamglass.model.errors import LimitExceededError
from streamglass.model.tokenization.builders import build_character_tokenizer
from streamglass.model.tokenization.merges import trace_merges
from streamglass.model.tokenization.vocabulary import Vocabulary
from tests.support.parity import build_model_params
from tests.support.shared_models import load_shared_model

FRAGMENTS = [
    "The",
    " cat",
    " unbelievably",
    "aaaaa",
    "  ",
    "\r\n",
    "猫",
    "🙂",
    " sofa\u0300",
    "'s",
    "2027",
    "<|endoftext|>",
]
TEXTS = st.lists(st.sampled_from(FRAGMENTS) | st.text(max_size=6), min_size=1, max_size=8).map("".join)


@cache
def load_vocabulary_and_ranks(model_id):
    vocabulary = load_shared_model(model_id).vocabulary
    merges = json.loads(vocabulary.tokenizer.to_str())["model"]["merges"]
    return vocabulary, {tuple(pair): rank for rank, pair in enumerate(merges)}


def list_labels(tokens):
    return [token["text"] for token in tokens]


@pytest.mark.parametrize("model_id", ["tiny-gpt", *build_model_params(["gpt2", "smollm2-135m"])])
@settings(max_examples=100)
@given(text=TEXTS)
def test_lowest_ranked_merges_lead_from_bytes_to_tokens(model_id, text):
    vocabulary, ranks = load_vocabulary_and_ranks(model_id)
    trace = trace_merges(vocabulary, text)

    def spell_symbols(symbols):
        return [vocabulary.tokenizer.id_to_token(symbol["id"]) for symbol in symbols]

    pieces = [spell_symbols(piece["symbols"]) for piece in trace["pieces"]]
    for piece, symbols in zip(trace["pieces"], pieces, strict=True):
        is_atomic = piece["whole_word"] or piece["tokens"][0]["id"] in vocabulary.added_ids
        assert is_atomic or all(len(symbol) == 1 for symbol in symbols)
    for merge in trace["merges"]:
        assert (merge["rank"], merge["piece"], merge["index"]) == min(
            (ranks[pair], piece_index, index)
            for piece_index, symbols in enumerate(pieces)
            for index, pair in enumerate(pairwise(symbols))
            if pair in ranks
        )
        symbols, pair_slice = pieces[merge["piece"]], slice(merge["index"], merge["index"] + 2)
        symbols[pair_slice] = ["".join(symbols[pair_slice])]
        assert spell_symbols(merge["symbols"]) == symbols
    assert pieces == [spell_symbols(piece["tokens"]) for piece in trace["pieces"]]
    tokens = [token for piece in trace["pieces"] for token in piece["tokens"]]
    assert tokens == vocabulary.label_tokens(vocabulary.encode(text))


def test_symbols_are_labeled_as_tokens():
    trace = trace_merges(load_vocabulary_and_ranks("gpt2")[0], "猫 a")
    assert [list_labels(piece["symbols"]) for piece in trace["pieces"]] == [
        ["猫‹1/3›", "猫‹2/3›", "猫‹3/3›"],
        [" ", "a"],
    ]


def test_whole_word_has_no_merges():
    trace = trace_merges(load("tiny-gpt").vocabulary, "The cat")
    assert (trace["merges"], [piece["whole_word"] for piece in trace["pieces"]]) == ([], [True, True])


def build_split_vocabulary(model):
    tokenizer = Tokenizer(model)
    tokenizer.pre_tokenizer = pre_tokenizers.WhitespaceSplit()
    return Vocabulary(tokenizer)


@pytest.mark.parametrize(
    ("build_vocabulary", "text", "kind", "expected_labels"),
    [
        (lambda: load("tiny-bert").vocabulary, "the cat", "word", [["[CLS]"], ["the"], ["cat"], ["[SEP]"]]),
        (lambda: Vocabulary(build_character_tokenizer("?ab", "?")), "abc", "character", [["a", "b", "?"]]),
        (
            lambda: build_split_vocabulary(models.WordPiece({"[UNK]": 0, "a": 1, "##b": 2})),
            "ab a",
            "wordpiece",
            [["a", "##b"], ["a"]],
        ),
        (
            lambda: build_split_vocabulary(models.Unigram([("a", -1.0), ("bb", -1.0)], 0)),
            "abb",
            "unigram",
            [["a", "bb"]],
        ),
    ],
)
def test_other_tokenizers_give_their_final_pieces_and_no_merges(build_vocabulary, text, kind, expected_labels):
    trace = trace_merges(build_vocabulary(), text)
    assert (trace["kind"], trace["merges"]) == (kind, [])
    for key in ("symbols", "tokens"):
        assert [list_labels(piece[key]) for piece in trace["pieces"]] == expected_labels


def test_byte_fallback_tokens_are_single_symbols():
    ids = {token: index for index, token in enumerate(["a", "aa", "<0xC3>", "<0xA0>", *"<>0xCA3"[:5], "A", "3"])}
    trace = trace_merges(build_split_vocabulary(models.BPE(ids, [("a", "a")], byte_fallback=True)), "aaà")
    assert list_labels(trace["pieces"][0]["symbols"]) == ["a", "a", "à‹1/2›", "à‹2/2›"]


def test_piece_with_too_many_merges_is_rejected():
    with pytest.raises(LimitExceededError, match="200000"):
        trace_merges(load_vocabulary_and_ranks("gpt2")[0], "-" * 20_000)
