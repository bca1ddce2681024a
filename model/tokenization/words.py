"""Grouping consecutive tokens into words."""

import unicodedata
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import TypedDict

from ..errors import check_index
from .vocabulary import Vocabulary

WORD_CONNECTORS = "'\N{RIGHT SINGLE QUOTATION MARK}_"
UNSPACED_SCRIPTS = ("CJK", "HIRAGANA", "KATAKANA", "THAI", "LAO", "KHMER", "MYANMAR")  # prefixes of character names
ZERO_WIDTH_JOINER = "\N{ZERO WIDTH JOINER}"


class Word(TypedDict):
    start: int  # the position of its first token
    stop: int  # the position after its last token
    text: str  # with any leading space


def split_words(vocabulary: Vocabulary, ids: Sequence[int], starts: Sequence[int] | None = None) -> list[Word]:
    """Partition `ids` into words, punctuation, whitespace and special tokens. No token or character is divided.

    In a script without spaces, such as Chinese, a word is the fewest tokens that make whole characters. With `starts`,
    the words begin exactly at those positions, and at 0.
    """
    if starts is not None:
        for start in starts:
            check_index("position", start, len(ids))
        return list(_decode_spans(vocabulary, ids, sorted({0, *starts})))
    starts = [index for index, token_id in enumerate(ids) if not (index and vocabulary.continues_character(token_id))]
    words: list[Word] = []
    for piece in _decode_spans(vocabulary, ids, starts):
        is_beside_special = not vocabulary.special_ids.isdisjoint(ids[max(0, piece["start"] - 1) : piece["stop"]])
        if words and not is_beside_special and _continues_word(words[-1]["text"], piece["text"]):
            words[-1]["stop"] = piece["stop"]
            words[-1]["text"] += piece["text"]
        else:
            words.append(piece)
    return words


def _decode_spans(vocabulary: Vocabulary, ids: Sequence[int], starts: Sequence[int]) -> Iterator[Word]:
    """Yield the span from each of `starts` to the next, with the text that it appends to the previous span."""
    previous_start = 0
    for start, stop in pairwise([*starts, len(ids)]):
        text = vocabulary.decode(ids[start:stop], ids[previous_start:start])
        if "\N{REPLACEMENT CHARACTER}" in text:  # the labels show invalid bytes in hexadecimal
            text = "".join(token["text"] for token in vocabulary.label_tokens(ids[start:stop]))
        yield {"start": start, "stop": stop, "text": text}
        previous_start = start


def _continues_word(word: str, text: str) -> bool:
    if not text or text[0].isspace():
        return False
    if word in ("", " "):  # a space that is a token of its own
        return True
    if unicodedata.category(text[0]).startswith("M") or ZERO_WIDTH_JOINER in (word[-1], text[0]):
        return True
    return _is_spaced_word_character(word[-1]) and _is_spaced_word_character(text[0])


def _is_spaced_word_character(character: str) -> bool:
    is_word_character = unicodedata.category(character)[0] in "LMN" or character in WORD_CONNECTORS
    return is_word_character and not unicodedata.name(character, "").startswith(UNSPACED_SCRIPTS)
