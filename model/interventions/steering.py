"""Activation steering: adding the difference between the mean streams of two lists of texts."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..errors import LimitExceededError, Refusal
from ..experiments.encoding import TokenIds, check_text, count_tokens
from ..experiments.model_data import ModelData
from ..experiments.schemas import OtherText, Steering
from ..kernels.arrays import Array, freeze_array
from ..transformer.config import Config
from ..transformer.cost import MAX_FLOPS, estimate_pass_flops
from ..transformer.forward import run_forward_pass
from ..transformer.inputs import add_batch_axis, build_inputs
from ..transformer.names import get_stage_name
from . import cache
from .base import Intervention, PassState

MAX_TEXT_COUNT = 32  # per list
MAX_QUOTED_CHARACTERS = 40


@dataclass(frozen=True, eq=False)
class StreamAddition(Intervention):
    """Add `vector` to every row of a stream."""

    vector: Array  # [d], including the scale

    def apply(self, value: Array, state: PassState) -> Array:
        return value + self.vector


def build_stream_additions(model: ModelData, steering: Sequence[Steering]) -> list[StreamAddition]:
    """vector = scale · (mean(positive rows) - mean(negative rows)). Texts that are not cached are run first."""

    def compute_mean_row(item: Steering, texts: Sequence[str]) -> Array:
        row_index = 0 if item.token == "first" else -1
        return np.mean([load_end_rows(model, item.name, text)[row_index] for text in texts], axis=0)

    _check_steering(model, steering)
    return [
        StreamAddition(
            item.name,
            item.scale * (compute_mean_row(item, item.positive) - compute_mean_row(item, item.negative)),
        )
        for item in steering
    ]


def find_uncached_rows(model: ModelData, steering: Sequence[Steering]) -> list[tuple[str, str]]:
    """Return the tensor name and the text of each row that `build_stream_additions` would have to compute."""
    _check_steering(model, steering)
    return [(name, text) for name, text in _list_rows(steering) if cache.get_entry(model, ("row", name, text)) is None]


def load_end_rows(model: ModelData, name: str, text: str) -> Array:
    """Return the stream `name` at the first and last tokens of the baseline run of `text`, [2, d], and cache it."""
    if (rows := cache.get_entry(model, ("row", name, text))) is None:
        inputs = build_inputs(model.config, add_batch_axis(_encode_text(model, text)))
        stream = run_forward_pass(model.config, model.weights, inputs, stop_at=get_stage_name(name))
        rows = freeze_array(stream[0, [0, -1]])
        cache.store_entry(model, ("row", name, text), rows)
    return rows


def _list_rows(steering: Sequence[Steering]) -> list[tuple[str, str]]:
    return list(dict.fromkeys((item.name, text) for item in steering for text in (*item.positive, *item.negative)))


def _check_steering(model: ModelData, steering: Sequence[Steering]) -> None:
    for item in steering:
        model.config.check_reads_text()
        _check_stream_name(model.config, item.name)
        if not (item.positive and item.negative):
            raise Refusal("empty_steering_list", "Steering requires at least one text in each of its two lists.")
        if (count := max(len(item.positive), len(item.negative))) > MAX_TEXT_COUNT:
            raise LimitExceededError(
                "too_many_steering_texts",
                "A steering list has {count} texts, and the limit is {limit}. Remove some.",
                count=count,
                limit=MAX_TEXT_COUNT,
            )
    token_counts = (count_tokens(_encode_text(model, text)) for _, text in _list_rows(steering))
    if sum(estimate_pass_flops(model.config, counts) for counts in token_counts) > MAX_FLOPS:
        raise LimitExceededError(
            "steering_too_large", "The steering texts exceed the compute limit. Use fewer or shorter texts."
        )


def _check_stream_name(config: Config, name: str) -> None:
    names = [f"{stage_name}.stream" for stack in config.stacks for stage_name in config.list_stream_stages(stack)]
    if name not in names:
        raise Refusal(
            "cannot_steer",
            "“{name}” cannot be steered. Name a stream of this model, such as {example}.",
            name=name,
            example=names[len(names) // 2],
        )


def _encode_text(model: ModelData, text: str) -> TokenIds:
    """Like `encode_prompt`, with an error that distinguishes `text` from the experiment's own text."""
    token_count = len(model.vocabulary.encode(check_text(text)))
    if not token_count:
        raise Refusal("empty_steering_text", "A steering text is empty. Remove it, or type at least one word.")
    if token_count > model.max_tokens:
        excerpt = text if len(text) <= MAX_QUOTED_CHARACTERS else f"{text[:MAX_QUOTED_CHARACTERS]}…"
        raise LimitExceededError(
            "steering_text_too_long",
            "The steering text “{text}” has {tokens} tokens, and the limit is {limit}. Shorten it.",
            text=excerpt,
            tokens=token_count,
            limit=model.max_tokens,
        )
    return model.encode_prompt(OtherText(text=text))
