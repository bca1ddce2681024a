"""Detection of the words that a built-in model was not trained on."""

import re
from collections.abc import Collection
from itertools import groupby
from operator import itemgetter

from .vocabulary import Vocabulary, normalize_text


def find_unknown_words(text: str, vocabulary: Vocabulary, known_words: Collection[str]) -> list[str]:
    """Return the distinct words of `text` that are not in `known_words`, as typed. Empty if `known_words` is empty."""
    if not known_words:
        return []
    text, tokenizer, known_words = normalize_text(text), vocabulary.tokenizer, set(known_words)
    encoding = tokenizer.encode(text, add_special_tokens=False)
    special_tokens = {tokenizer.id_to_token(token_id) for token_id in vocabulary.special_ids}
    unknown_spans: list[list[int]] = []
    for _, word_tokens in groupby(zip(encoding.word_ids, encoding.offsets, strict=True), key=itemgetter(0)):
        token_spans = [span for _, span in word_tokens]
        start, stop = token_spans[0][0], token_spans[-1][1]
        word = text[start:stop].strip()
        normalized_word = tokenizer.normalizer.normalize_str(word) if tokenizer.normalizer else word
        if word in special_tokens or normalized_word in known_words or not re.search(r"\w", word):
            continue
        # The pre-tokenizer splits digits and Chinese characters individually, so adjacent spans are merged.
        if unknown_spans and unknown_spans[-1][1] == stop - len(word):
            unknown_spans[-1][1] = stop
        else:
            unknown_spans.append([stop - len(word), stop])
    return list(dict.fromkeys(text[start:stop] for start, stop in unknown_spans))
