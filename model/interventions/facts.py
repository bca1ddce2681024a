"""The token-level form of an edit: its prompt and answer, its subject's positions, and variants of the prompt."""

import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import cycle

import numpy as np

from ..errors import Refusal
from ..experiments.encoding import TokenIds, check_text, check_token_count
from ..experiments.model_data import ModelData
from ..experiments.schemas import OtherText
from ..experiments.spellings import list_spellings, predicts_space, rank_spellings
from ..tokenization.vocabulary import normalize_text
from . import cache


@dataclass(frozen=True)
class EncodedFact:
    token_ids: TokenIds  # the prompt and, in a decoder, all of the answer except its last token
    answer_ids: list[int]
    answer_positions: range  # the positions of the last stack that should predict `answer_ids`


@dataclass(frozen=True)
class PromptVariant:
    """One phrasing of a fact, as the input of the first stack."""

    ids: list[int]
    subject_position: int  # of the subject's last token


def encode_answer(model: ModelData, prompt: str, answer: str) -> list[int]:
    """Return the ids of `answer`. After a decoder's `prompt`, it has a leading space if the model expects one.

    A space at the end of `prompt` or at the start of `answer` forces the leading space.
    """
    word = check_text(answer).strip()
    if not (word_ids := model.vocabulary.encode_target(word)):
        raise Refusal("empty_answer", "The new answer is empty. Type at least one word.")
    if model.config.family != "decoder":
        return word_ids
    if prompt.endswith(" ") or answer.startswith(" "):
        return model.vocabulary.encode_target(f" {word}")
    cache_key = ("answer", prompt, word)
    if (answer_ids := cache.get_entry(model, cache_key)) is None:
        answer_ids = np.array(_choose_spelling(model, _encode_prompt(model, prompt), word))
        cache.store_entry(model, cache_key, answer_ids)
    return [int(token_id) for token_id in answer_ids]


def encode_fact(model: ModelData, prompt: str, answer_ids: list[int]) -> EncodedFact:
    """Encode the answer as a decoder's continuation, an encoder's mask prediction, or an encoder-decoder's output."""
    vocabulary, token_ids = model.vocabulary, dict(_encode_prompt(model, prompt))
    if model.config.family == "encoder":
        if vocabulary.mask_id not in token_ids["encoder"] or len(answer_ids) > 1:
            raise Refusal(
                "needs_gap", "This model predicts mask tokens. Put a [MASK] in each prompt, and use a one-token answer."
            )
        first_position = token_ids["encoder"].index(vocabulary.mask_id or 0)
    else:
        first_position = len(token_ids["decoder"]) - 1
        token_ids["decoder"] += answer_ids[:-1]
        check_token_count(len(token_ids["decoder"]), model.max_tokens)
    return EncodedFact(token_ids, answer_ids, range(first_position, first_position + len(answer_ids)))


def find_subject_span(model: ModelData, prompt: str, subject: str) -> range:
    """Return the positions of `subject` in the encoded `prompt`. A whole-word match takes precedence."""
    prompt, subject = normalize_text(prompt).rstrip(), normalize_text(subject).strip()
    match = re.search(rf"(?<!\w){re.escape(subject)}(?!\w)", prompt) or re.search(re.escape(subject), prompt)
    if not match or not subject:
        raise Refusal(
            "no_subject", "The subject “{subject}” does not occur in the prompt. Copy it from there.", subject=subject
        )
    return model.vocabulary.find_token_span(prompt, *match.span())


def generate_prompt_variants(
    model: ModelData, fact: EncodedFact, subject_span: range, max_added_tokens: int
) -> Iterator[PromptVariant]:
    """Yield one variant per reference text. Each keeps the answer's distance from the end of the sequence.

    An edit fitted to one phrasing does not generalize, so the context on both sides of the subject varies:

        prefixed:      … on the sofa. The Eiffel Tower is in the city of
        shortened:     Now the cat Eiffel Tower of
        mid-sentence:  Now the cat Eiffel Tower is in the city of
    """
    ids, vocabulary, family = fact.token_ids[model.config.stacks[0]], model.vocabulary, model.config.family
    answer_position = fact.answer_positions[0]
    text_start = int(ids[0] in vocabulary.special_ids and subject_span.start > 0 and answer_position > 0)
    pre_answer_position = answer_position - (family == "encoder")
    subject_ids = ids[subject_span.start : subject_span.stop]
    if subject_span.start == text_start and family == "decoder":
        # The first word of a text has no leading space, so it can have other ids in mid-sentence.
        spaced_subject = _add_leading_space(model, vocabulary.decode(subject_ids).strip())
        spaced_ids = vocabulary.encode(spaced_subject, add_special_tokens=False)
        subject_ids = spaced_ids if 0 < len(spaced_ids) < len(subject_ids) + max_added_tokens else subject_ids

    for (text, _), variant in zip(model.references, cycle(("prefixed", "shortened", "mid-sentence"))):
        prefix_ids = vocabulary.encode(text, add_special_tokens=False)
        if variant == "prefixed" or pre_answer_position < subject_span[-1]:  # keep a mask token before the subject
            head_ids = [*prefix_ids[-max_added_tokens:], *ids[text_start : subject_span.stop]]
            tail_ids = ids[subject_span.stop :]
        else:
            prefix_length = min(len(prefix_ids) // 2, max_added_tokens + len(subject_span) - len(subject_ids))
            head_ids = [*prefix_ids[:prefix_length], *subject_ids]
            tail_ids = ids[
                max(pre_answer_position, subject_span.stop) if variant == "shortened" else subject_span.stop :
            ]
        yield PromptVariant([*ids[:text_start], *head_ids, *tail_ids], text_start + len(head_ids) - 1)


def _choose_spelling(model: ModelData, token_ids: TokenIds, word: str) -> list[int]:
    """Return the ids of `word` after a decoder's `token_ids`.

    A small model's probabilities for an unknown word are noise, and can favor "is inbanana". So where the model
    predicts a space, a word gets one without being ranked.
    """
    if word[0].isalnum() and predicts_space(model, token_ids):
        return model.vocabulary.encode_target(_add_leading_space(model, word))
    return rank_spellings(model, token_ids, len(token_ids["decoder"]) - 1, list_spellings(model.vocabulary, word))[0]


def _encode_prompt(model: ModelData, prompt: str) -> TokenIds:
    return model.encode_prompt(OtherText(text=prompt.rstrip()))


def _add_leading_space(model: ModelData, text: str) -> str:
    """Return `text` as a decoder reads it in mid-sentence: after a space, unless it starts with a CJK character."""
    needs_space = model.config.family == "decoder" and text and unicodedata.east_asian_width(text[0]) not in "WF"
    return f" {text}" if needs_space else text
