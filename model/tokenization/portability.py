"""Checking that the pure-Python tokenizer in `portable/` reproduces a model's real one."""

import random
import re
import sys
import unicodedata
from collections.abc import Callable, Iterable
from functools import cache
from typing import Any

import numpy as np
from tokenizers import Regex, normalizers, pre_tokenizers

from . import portable
from .portable.patterns import CHARACTER_CLASSES, CodePointRanges
from .portable.spec import UnsupportedTokenizerError
from .vocabulary import Vocabulary

SURROGATES = range(0xD800, 0xE000)
UNASSIGNED_PLANES = range(0x40000, 0xE0000)
PRIVATE_PLANES = range(0xF0000, sys.maxunicode + 1)
RANDOM_TEXT_COUNT = 40
PROBE_TEXTS = (
    "", " ", "The cat sleeps on the ", "  It's 12,345.6!\n\n\tI'LL go.  ", "猫在沙发上 🙂 sofà sofa\u0300",
    "“curly” l’àvia\u00a0x\u200by\u00ad\x00\x1c", "שלום مرحبا 한국어 ΟΔΟΣ İß ﬁ①", "<b>{{7*7}}</b> =1+1 a_b ▁ ##s",
)  # fmt: skip


def check_portability(vocabulary: Vocabulary) -> None:
    """Raise `UnsupportedTokenizerError` if a component is not implemented, or if a probe text gets other tokens.

    Afterward `CHARACTER_CLASSES` has every class that the tokenizer needs.
    """
    tokenizer, portable_tokenizer = vocabulary.tokenizer, convert_tokenizer(vocabulary)
    for text in _list_probe_texts(vocabulary):
        if (ids := _try_encoding(tokenizer, text)) != _try_encoding(portable_tokenizer, text):
            raise UnsupportedTokenizerError(f"an option that changes the token ids of {text!r}")
        texts = {each.decode(ids or [], skip_special_tokens=False) for each in (tokenizer, portable_tokenizer)}
        if len(texts) > 1:
            raise UnsupportedTokenizerError(f"an option that changes the decoding of {text!r}")


def convert_tokenizer(vocabulary: Vocabulary) -> portable.Tokenizer:
    CHARACTER_CLASSES.measure_class = measure_class
    return portable.Tokenizer.from_str(vocabulary.tokenizer.to_str())


def _try_encoding(tokenizer: Any, text: str) -> list[int] | None:
    try:
        return tokenizer.encode(text).ids
    except Exception:  # a vocabulary without an unknown token. The library raises no narrower type
        return None


def _list_probe_texts(vocabulary: Vocabulary) -> list[str]:
    """Return fixed texts, each added token in several contexts, and random concatenations of the vocabulary."""
    tokenizer, generator = vocabulary.tokenizer, random.Random(0)
    added_tokens = [token.content for token in tokenizer.get_added_tokens_decoder().values()]
    words = [tokenizer.decode([token_id]) for token_id in generator.choices(range(vocabulary.count_tokens()), k=200)]
    parts = [*words, *added_tokens[:20], *" " * 100, *"".join(PROBE_TEXTS)]
    return [
        *PROBE_TEXTS,
        *(f"{token}a{token} {token}  b {token}" for token in added_tokens),
        *(" ".join(generator.choices(words, k=8)) for _ in range(RANDOM_TEXT_COUNT)),
        *("".join(generator.choices(parts, k=12)) for _ in range(RANDOM_TEXT_COUNT)),
    ]


def measure_class(name: str) -> CodePointRanges:
    """Return the characters that the library treats as the class `name`: an escape, or a key of `CLASS_PROBES`."""
    characters = _list_characters()
    if name in CLASS_PROBES:
        members = CLASS_PROBES[name](characters)
    else:
        members = _find_removed(normalizers.Replace(Regex(f"{name}+"), ""), characters)
    is_member = np.zeros(sys.maxunicode + 1, bool)
    is_member[list(map(ord, members))] = True
    for planes in (UNASSIGNED_PLANES, PRIVATE_PLANES):
        is_member[planes.start : planes.stop] = is_member[planes.start]
    edges = np.flatnonzero(np.diff(is_member, prepend=False, append=False)).reshape(-1, 2)
    return (edges - [0, 1]).tolist()


@cache
def _list_characters() -> str:
    """Every character, with one to represent each range of planes that has uniform properties."""
    ranges = (
        range(SURROGATES.start),
        range(SURROGATES.stop, UNASSIGNED_PLANES.start + 1),
        range(UNASSIGNED_PLANES.stop, PRIVATE_PLANES.start + 1),
    )
    return "".join(chr(code_point) for code_points in ranges for code_point in code_points)


def _create_bert_normalizer(**enabled_steps: bool) -> Any:
    steps = dict.fromkeys(("clean_text", "handle_chinese_chars", "strip_accents", "lowercase"), False)
    return normalizers.BertNormalizer(**steps | enabled_steps)


def _find_removed(normalizer: Any, characters: str) -> set[str]:
    return set(characters).difference(normalizer.normalize_str(characters))


def _find_deleted(normalizer: Any, characters: str, category_prefix: str) -> list[str]:
    """Test each character of a category separately, because `normalizer` also replaces some."""
    candidates = (
        character
        for character in characters
        if unicodedata.category(character) != "Cn" and unicodedata.category(character).startswith(category_prefix)
    )
    return [character for character in candidates if not normalizer.normalize_str(character)]


def _find_in_first_pieces(pre_tokenizer: Any, characters: str, *, is_joined: bool) -> list[str]:
    """Return the characters that `pre_tokenizer` joins to a preceding letter, or else those that it separates."""
    return [
        character
        for character in characters
        if unicodedata.category(character) != "Cn"
        and (pre_tokenizer.pre_tokenize_str(f"a{character}")[0][0] != "a") == is_joined
    ]


def _find_by_grapheme_count(characters: str, template: str, count: int) -> list[str]:
    """Return the characters with which `template` has `count` grapheme clusters."""
    normalizer = normalizers.Replace(Regex(r"\X"), "x")
    assigned = (character for character in characters if unicodedata.category(character) != "Cn")
    return [character for character in assigned if len(normalizer.normalize_str(template.format(character))) == count]


def _find_unknown_to_normalization(characters: str) -> list[str]:
    """Return the characters that Python decomposes or reorders, but the library does not."""
    normalizer = normalizers.NFKD()
    texts = {
        character: f"\u0345{character}\u0334"  # the highest and the lowest combining class
        for character in characters
        if unicodedata.combining(character) or unicodedata.decomposition(character)
    }
    return [
        character
        for character, text in texts.items()
        if normalizer.normalize_str(text) != unicodedata.normalize("NFKD", text)
    ]


CLASS_PROBES: dict[str, Callable[[str], Iterable[str]]] = {
    "bert_accent": lambda characters: _find_deleted(_create_bert_normalizer(strip_accents=True), characters, "M"),
    "bert_chinese": lambda characters: re.findall(
        r" ([^\x00-\x7f])(?= )", _create_bert_normalizer(handle_chinese_chars=True).normalize_str("a".join(characters))
    ),
    "bert_control": lambda characters: [
        *_find_deleted(_create_bert_normalizer(clean_text=True), characters, "C"),
        "\ufffd",
    ],
    "combining_mark": lambda characters: _find_removed(normalizers.StripAccents(), characters),
    "digit": lambda characters: _find_in_first_pieces(pre_tokenizers.Digits(), characters, is_joined=False),
    "grapheme_control": lambda characters: _find_by_grapheme_count(characters, "{}\u0301", 2),
    "grapheme_extension": lambda characters: _find_by_grapheme_count(characters, "a{}", 1),
    "grapheme_prefix": lambda characters: _find_by_grapheme_count(characters, "{}a", 1),
    "punctuation": lambda characters: _find_in_first_pieces(pre_tokenizers.Punctuation(), characters, is_joined=False),
    "unknown_to_normalization": _find_unknown_to_normalization,
    "word": lambda characters: _find_in_first_pieces(pre_tokenizers.Whitespace(), characters, is_joined=True),
}
