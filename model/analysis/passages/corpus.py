"""The text to search: the bundled one for a model or the caller's own, split into passages and encoded."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from importlib.resources import files

from ...errors import LimitExceededError, Refusal
from ...experiments.encoding import TokenIds, check_text
from ...experiments.model_data import ModelData
from ...experiments.references import REFERENCE_TEXTS
from ...experiments.schemas import OtherText
from ...tokenization.vocabulary import Vocabulary
from ...tokenization.words import split_words
from ...transformer.stages import Stack

MAX_CORPUS_BYTES = 128 * 1024
MAX_PASSAGE_TOKENS = 64
MAX_WORD_TOKENS = 12  # a longer word may be divided between two passages
LINE_BREAK_PATTERN = re.compile(r"\r\n?|\n")
TARGET_SEPARATOR_PATTERN = re.compile(r"\t|→")
BUILTIN_CORPORA = dict.fromkeys(("tiny-gpt", "tiny-chat", "tiny-bert"), "synthetic") | {
    "tiny-translator": "translation"
}


@dataclass(frozen=True)
class Passage:
    line_number: int  # from 1
    token_ids: TokenIds


def read_bundled_text(model: ModelData, stack: Stack) -> str:
    """Return the default corpus for a sublayer of `stack`.

    A model with its own reference texts knows only their kind of text, and only reference texts have targets.
    """
    if model.id not in BUILTIN_CORPORA and (model.references != REFERENCE_TEXTS or stack != model.config.stacks[0]):
        has_targets = len(model.config.stacks) > 1
        return "\n".join(f"{text} → {target or ''}" if has_targets else text for text, target in model.references)
    return (files(__package__) / "corpora" / f"{BUILTIN_CORPORA.get(model.id, 'general')}.txt").read_text("utf-8")


def encode_passages(model: ModelData, text: str, stack: Stack) -> list[Passage]:
    """Return the distinct passages of `text` for a sublayer of `stack`: its lines, with a long one divided.

    For an encoder-decoder, a line is a source, an arrow or a tab, and a target, which only the decoder requires.
    """
    passages: dict[object, Passage] = {}
    for line_number, line in enumerate(LINE_BREAK_PATTERN.split(check_text(text, MAX_CORPUS_BYTES)), 1):
        for token_ids in _encode_line(model, line.strip(), line_number, stack) if line.strip() else ():
            passages.setdefault(tuple(map(tuple, token_ids.values())), Passage(line_number, token_ids))
    if not passages:
        raise Refusal("empty_text", "The text is empty. Type at least one word.")
    return list(passages.values())


def _encode_line(model: ModelData, line: str, line_number: int, stack: Stack) -> Iterator[TokenIds]:
    source, *targets = TARGET_SEPARATOR_PATTERN.split(line, 1) if len(model.config.stacks) > 1 else [line]
    if stack == model.config.stacks[0]:
        prefix, ids, suffix = model.vocabulary.encode_segments(source.strip())
        max_length = max(1, min(MAX_PASSAGE_TOKENS, model.max_tokens) - len(prefix) - len(suffix))
        for window in _split_windows(model.vocabulary, ids, max_length):
            yield {stack: prefix + window + suffix}
        return
    if not (targets and source.strip()):
        raise Refusal(
            "needs_target",
            "Line {line} has no source and target. For the decoder, write each line as “source → target”.",
            line=line_number,
        )
    try:
        yield model.encode_prompt(OtherText(text=source.strip(), target=targets[0].strip()))
    except LimitExceededError:
        raise LimitExceededError(
            "line_too_long",
            "The source or target on line {line} has more than {limit} tokens. Shorten it.",
            line=line_number,
            limit=model.max_tokens,
        ) from None


def _split_windows(vocabulary: Vocabulary, ids: list[int], max_length: int) -> Iterator[list[int]]:
    """Yield consecutive slices of at most `max_length` ids, which end at word boundaries where possible."""
    start = 0
    while start < len(ids):
        stop = start + max_length
        if stop < len(ids):
            tail_start = max(start, stop - MAX_WORD_TOKENS)
            if offset := split_words(vocabulary, ids[tail_start : stop + 1])[-1]["start"]:
                stop = tail_start + offset
        yield ids[start:stop]
        start = stop
