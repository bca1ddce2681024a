"""Detection of the characters of a text that do not reach the model."""

import unicodedata
from collections.abc import Iterable
from itertools import chain

from tokenizers import Encoding, models

from .vocabulary import Vocabulary, normalize_text


def find_lost_characters(texts: Iterable[str], vocabulary: Vocabulary) -> list[str]:
    """Return the distinct characters of `texts`, in NFC, that the tokenizer drops or encodes as its unknown token.

    Normalization is not a loss: lowercasing, accent stripping, compatibility forms and collapsed whitespace.
    """
    if vocabulary.is_closed:  # `encode` rejects a text that it cannot represent
        return []
    lost_by_text = [_find_in_text(normalize_text(text), vocabulary) for text in texts if text]
    return list(dict.fromkeys(chain.from_iterable(lost_by_text)))


def _find_in_text(text: str, vocabulary: Vocabulary) -> list[str]:
    tokenizer = vocabulary.tokenizer
    encoding = tokenizer.encode(text, add_special_tokens=False)
    # The characters that spell an added token, such as `</s>`, need no tokens of their own.
    added_tokens = [tokenizer.id_to_token(token_id) or "" for token_id in vocabulary.added_ids & set(encoding.ids)]
    plain_text = text
    for token in sorted(added_tokens, key=len, reverse=True):
        plain_text = plain_text.replace(token, "")
    characters = dict.fromkeys(plain_text)

    if isinstance(tokenizer.model, models.WordPiece | models.WordLevel):
        lost_characters = _find_characters_of_lost_words(text, encoding, vocabulary)
    else:  # BPE's offsets are wrong after a dropped byte, so each character is encoded separately
        lost_characters = {character for character in characters if _has_no_token(character, vocabulary)}
    return [
        character
        for character in characters
        if character in lost_characters
        or (_is_significant(character) and not _normalize(character, vocabulary).strip())
    ]


def _find_characters_of_lost_words(text: str, encoding: Encoding, vocabulary: Vocabulary) -> set[str]:
    """Return the characters of each word that became the unknown token, and those that no token covers."""
    lost_characters: set[str] = set()
    uncovered_indices = set(range(len(text)))
    for token_id, (start, stop) in zip(encoding.ids, encoding.offsets, strict=True):
        uncovered_indices.difference_update(range(start, stop))
        if token_id == vocabulary.unknown_id and text[start:stop] != vocabulary.unknown_token:
            lost_characters.update(text[start:stop])
    return lost_characters | {text[index] for index in uncovered_indices if _is_significant(text[index])}


def _has_no_token(character: str, vocabulary: Vocabulary) -> bool:
    """Return whether the subword model omits a byte of `character`, or needs the unknown token for it."""
    tokenizer, normalized = vocabulary.tokenizer, _normalize(character, vocabulary)
    pre_tokenizer = tokenizer.pre_tokenizer
    for piece, _ in pre_tokenizer.pre_tokenize_str(normalized) if pre_tokenizer else [(normalized, None)]:
        tokens = tokenizer.model.tokenize(piece)
        encoded_byte_count = tokens[-1].offsets[1] if tokens else 0
        if encoded_byte_count < len(piece.encode()) or any(token.id == vocabulary.unknown_id for token in tokens):
            return True
    return False


def _normalize(character: str, vocabulary: Vocabulary) -> str:
    normalizer = vocabulary.tokenizer.normalizer
    return normalizer.normalize_str(character) if normalizer else character


def _is_significant(character: str) -> bool:
    """Return False for whitespace and combining accents, whose removal is normalization."""
    return not character.isspace() and unicodedata.category(character) != "Mn"
