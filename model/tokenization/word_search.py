"""Finding a word in a sequence of token ids."""

from collections.abc import Sequence

from .vocabulary import Vocabulary, normalize_text


def find_word_position(vocabulary: Vocabulary, ids: Sequence[int], word: str) -> int | None:
    """Return the position of the token at which `word` first ends, ignoring case and whitespace."""
    search_key = _build_search_key(word)
    prefixes = (vocabulary.decode_valid_characters(ids[: position + 1]) for position in range(len(ids)))
    return next((position for position, prefix in enumerate(prefixes) if search_key in _build_search_key(prefix)), None)


def _build_search_key(text: str) -> str:
    return "".join(normalize_text(text).casefold().split())
