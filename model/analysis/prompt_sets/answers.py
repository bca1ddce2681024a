"""Turning the typed answers of a pair into token ids."""

from collections.abc import Callable
from functools import cache

from ...errors import LimitExceededError, Refusal
from ...experiments.model_data import ModelData
from ...experiments.outputs import find_label_index
from ...experiments.schemas import OtherText
from ...experiments.spellings import compute_logit_rows, list_spellings
from ...kernels.arrays import Array
from ...tokenization.vocabulary import Vocabulary
from .pairs import Pair, PairDraft

MAX_ANSWER_COUNT = 200  # per side


def split_answers(text: str) -> list[str]:
    """Split at `|`. An answer keeps one leading space, and one that is only whitespace is kept as it is."""
    answers = [" " * item.startswith(" ") + item.strip() if item.strip() else item for item in text.split("|")]
    if len(answers := [answer for answer in dict.fromkeys(answers) if answer]) > MAX_ANSWER_COUNT:
        raise LimitExceededError(
            "too_many_answers",
            "There are {count} answers on one side, and the limit is {limit}. Use fewer.",
            count=len(answers),
            limit=MAX_ANSWER_COUNT,
        )
    return answers


def resolve_answers(model: ModelData, draft: PairDraft, position: int) -> Pair:
    """An answer with no leading space takes the spelling whose first token the model prefers at `position`.

    The model runs once, on the clean text, and only if an answer has several spellings.
    """

    @cache
    def get_logits() -> Array:
        token_ids = model.encode_prompt(OtherText(text=draft.clean))
        return compute_logit_rows(model, token_ids, slice(position, position + 1))[0]

    positive_answers, negative_answers = split_answers(draft.positive), split_answers(draft.negative.rstrip(" "))
    if not positive_answers:
        raise Refusal("no_right_answer", "There is no right answer. Type one.")
    if model.config.family == "decoder":
        for text in (draft.clean, draft.corrupted):
            _check_trailing_space(model.vocabulary, text, positive_answers[0])
    positive, negative = (
        {_encode_answer(model, answer, get_logits): answer for answer in answers}
        for answers in (positive_answers, negative_answers)
    )
    if shared_ids := positive.keys() & negative.keys():
        raise Refusal(
            "contradictory_answer",
            "“{text}” is both a right and a wrong answer. Remove it from one side.",
            text=positive[min(shared_ids)],
        )
    return Pair(clean=draft.clean, corrupted=draft.corrupted, positive=tuple(positive), negative=tuple(negative))


def _encode_answer(model: ModelData, answer: str, get_logits: Callable[[], Array]) -> int:
    if model.config.get_output_head().labels:
        return find_label_index(model, answer)
    spellings = list_spellings(model.vocabulary, answer) or [[]]
    ids = spellings[0] if len(spellings) == 1 else max(spellings, key=lambda ids: get_logits()[ids[0]])
    if len(ids) != 1:
        raise Refusal(
            "not_one_token", "“{text}” encodes to {count} tokens. Choose a single token.", text=answer, count=len(ids)
        )
    return ids[0]


def _check_trailing_space(vocabulary: Vocabulary, text: str, answer: str) -> None:
    """Raise if `text` ends in a space that the tokenizer would make a part of `answer`. A table hides such a space."""
    if not text.endswith((" ", "\N{NO-BREAK SPACE}")):
        return
    ids = vocabulary.encode(text, add_special_tokens=False)
    continued_ids = vocabulary.encode(f"{text[:-1]} {answer.lstrip()}", add_special_tokens=False)
    if continued_ids[: len(ids)] != ids:
        raise Refusal(
            "trailing_space",
            "“{text}” ends in a space, but this model writes a space as a part of the next word. Remove it.",
            text=text,
        )
