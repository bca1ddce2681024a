from functools import cache

import pytest

from streamglass.model import load
from streamglass.model.checkpoints.loader import inspect_checkpoint
from streamglass.model.registry.catalog import CATALOG
from streamglass.model.tokenization.builders import build_character_tokenizer
from streamglass.model.tokenization.lost_characters import find_lost_characters
from streamglass.model.tokenization.vocabulary import Vocabulary
from tests.support.random_checkpoints import TOKENIZER_BUILDERS

CATALOG_CASES = [
    ("t5-small", "Is {x} < 5 in España?", "{}<ñ"),
    ("t5-small", "A  ﬁne\tday…\n<extra_id_0> <unk></s>", ""),
    ("flan-t5-small", "<extra_id_0> a < b 猫", "<猫"),
    ("smollm2-135m", "a\U00040001b \x1d 猫🙂", "\U00040001\x1d"),
    ("bert-base-uncased", "CAFÉ  Über\n[MASK] [UNK] 한국", ""),
    ("bert-base-uncased", "a\u200bb 🙂 \x07", "\u200b🙂\x07"),
    ("bert-base-multilingual-cased", "España 猫 can’t", "’"),
]


@cache
def load_vocabulary(model_id):
    if model_id in CATALOG:
        return inspect_checkpoint(CATALOG[model_id].find_cached_directory()).vocabulary
    return Vocabulary(TOKENIZER_BUILDERS[model_id]()) if model_id in TOKENIZER_BUILDERS else load(model_id).vocabulary


@pytest.mark.parametrize(
    ("model_id", "text", "expected_characters"),
    [
        *(pytest.param(*case, marks=pytest.mark.parity) for case in CATALOG_CASES),
        ("gpt2", "Is {x} < 5 in España?\t\U00040001\x00<|endoftext|>", ""),
        ("tiny-gpt", "猫 🙂 ñ\u200b", ""),
        ("llama", "猫 🙂\n", ""),
        ("t5", "Ñ  añ\nn\u0303</s><unk>", "Ññ"),
        ("bert", "CAFÉ\t[UNK] Жa, b\u200bc", "Жa\u200b"),
        ("tiny-bert", "The CAT  sleeps on the [MASK].", ""),
        ("tiny-bert", "L’home 🙂 [UNK]", "🙂"),
        ("lesson", "Me gusta la casa roja.", ""),
    ],
)
def test_lost_characters_are_those_dropped_or_unknown(model_id, text, expected_characters):
    assert find_lost_characters([text], load_vocabulary(model_id)) == list(expected_characters)


def test_whitespace_is_lost_when_it_becomes_the_unknown_token():
    vocabulary = Vocabulary(build_character_tokenizer(["\ufffd", "a", " "], "\ufffd"))
    assert find_lost_characters(["a a\tb", "bc"], vocabulary) == ["\t", "b", "c"]
