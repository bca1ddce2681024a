"""A pair of prompts, and its encoding as token ids."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from pydantic import Field, StrictInt

from ...errors import LimitExceededError, Refusal
from ...experiments.encoding import TokenIds, locate_prediction
from ...experiments.model_data import ModelData
from ...experiments.outputs import check_output_index
from ...experiments.schemas import OtherText, StrictModel
from ...runs.prefix_reuse import count_common_tokens

MAX_PAIR_COUNT = 256
MAX_PAIR_TOKEN_COUNT = 128  # per text


class Pair(StrictModel):
    """Two texts of equal token count, and the tokens that the metric compares at their predicting position."""

    clean: str = Field(description="A text that elicits the behavior.", examples=["The Eiffel Tower is in"])
    corrupted: str = Field(description="A similar text that does not.", examples=["The Tokyo Tower is in"])
    positive: tuple[StrictInt, ...] = Field(min_length=1, description="The ids of the right answers to `clean`.")
    negative: tuple[StrictInt, ...] = Field(description="The ids of the wrong answers. It may be empty.")


type PairLike = Pair | Mapping[str, Any]


@dataclass(frozen=True)
class PairDraft:
    """A pair as a user writes it. Each side's answers are words with `|` between them."""

    clean: str
    corrupted: str
    positive: str
    negative: str
    row: int | None = None  # in its table, from 1


@dataclass(frozen=True)
class EncodedPair:
    """The ids are those of the model's first stack."""

    index: int  # in the caller's list
    clean_ids: list[int]
    corrupted_ids: list[int]
    positive: tuple[int, ...]
    negative: tuple[int, ...]
    position: int  # the predicting position, in the last stack


def encode_pairs(model: ModelData, pairs: Sequence[PairLike]) -> list[EncodedPair]:
    """Validate and encode `pairs`. An error's `pair` parameter is the number of the invalid pair, from 1."""
    model.config.check_reads_text()
    check_pair_count(len(pairs))
    if not model.config.get_output_head().is_rowwise:
        raise Refusal(
            "no_span_sets",
            "A prompt set compares tokens or labels, and this model's answers are positions. Analyze one text instead.",
        )
    valid_pairs = [Pair.model_validate(pair) for pair in pairs]
    encoded_pairs = [_encode_pair(model, index, pair) for index, pair in enumerate(valid_pairs)]
    if unequal_pairs := [pair for pair in encoded_pairs if len(pair.clean_ids) != len(pair.corrupted_ids)]:
        raise _build_unequal_pair_error(valid_pairs[unequal_pairs[0].index], unequal_pairs)
    return encoded_pairs


def check_pair_count(pair_count: int) -> None:
    if pair_count < 1:
        raise Refusal("no_pairs", "There are no prompt pairs. Add at least one.")
    if pair_count > MAX_PAIR_COUNT:
        raise LimitExceededError(
            "too_many_pairs",
            "There are {pairs} prompt pairs, and the limit is {limit}. Use fewer pairs.",
            pairs=pair_count,
            limit=MAX_PAIR_COUNT,
        )


@contextmanager
def attach_pair_number(index: int) -> Iterator[None]:
    """Add the parameter `pair` to an error that lacks it."""
    try:
        yield
    except Refusal as error:
        if "pair" not in error.params:
            error.params["pair"] = index + 1
            error.add_note(f"In pair {index + 1}.")
        raise


def _encode_pair(model: ModelData, index: int, pair: Pair) -> EncodedPair:
    with attach_pair_number(index):
        prompts = [model.encode_prompt(OtherText(text=text)) for text in (pair.clean, pair.corrupted)]
        for token_id in pair.positive + pair.negative:
            check_output_index(model, token_id)
    clean_ids, corrupted_ids = (token_ids[model.config.stacks[0]] for token_ids in prompts)
    if (token_count := max(len(clean_ids), len(corrupted_ids))) > MAX_PAIR_TOKEN_COUNT:
        raise LimitExceededError(
            "pair_too_long",
            "Pair {pair} has {tokens} tokens, and the limit is {limit}. Shorten its texts.",
            pair=index + 1,
            tokens=token_count,
            limit=MAX_PAIR_TOKEN_COUNT,
        )
    if (position := _locate_metric(model, *prompts)) is None:
        raise Refusal(
            "pair_needs_mask",
            "This model predicts at a mask token. Put one at the same position of both texts of pair {pair}.",
            pair=index + 1,
        )
    return EncodedPair(index, clean_ids, corrupted_ids, pair.positive, pair.negative, position)


def _locate_metric(model: ModelData, clean: TokenIds, corrupted: TokenIds) -> int | None:
    """Return the predicting position of both texts. A token classifier's is the first in which they differ."""
    head, stack = model.config.get_output_head(), model.config.stacks[0]
    if head.labels:
        last_row = head.count_rows(len(clean[stack])) - 1
        return min(count_common_tokens(clean[stack], corrupted[stack]), last_row)
    position, corrupted_position = (locate_prediction(ids, model.vocabulary) for ids in (clean, corrupted))
    return position if position == corrupted_position or len(clean[stack]) != len(corrupted[stack]) else None


def _build_unequal_pair_error(first_pair: Pair, unequal_pairs: Sequence[EncodedPair]) -> Refusal:
    params = {
        "pair": unequal_pairs[0].index + 1,
        "clean": first_pair.clean,
        "corrupted": first_pair.corrupted,
        "clean_tokens": len(unequal_pairs[0].clean_ids),
        "corrupted_tokens": len(unequal_pairs[0].corrupted_ids),
    }
    if len(unequal_pairs) == 1:
        return Refusal(
            "unequal_pair",
            "In pair {pair}, “{clean}” has {clean_tokens} tokens and “{corrupted}” has {corrupted_tokens}. "
            "Reword one so that the counts are equal.",
            **params,
        )
    return Refusal(
        "unequal_pairs",
        "In pair {pair}, “{clean}” has {clean_tokens} tokens and “{corrupted}” has {corrupted_tokens}. "
        "Reword one so that the counts are equal. They also differ in these pairs: {other_pairs}.",
        other_pairs=[pair.index + 1 for pair in unequal_pairs[1:]],
        **params,
    )
