"""Ranking the passages of a corpus by the largest activation of one neuron or head."""

from collections.abc import Iterator, Sequence
from typing import NotRequired, TypedDict

from ...errors import Refusal, check_index
from ...experiments.model_data import ModelData
from ...interventions.cache import MAX_CACHE_BYTES
from ...kernels.arrays import JsonVector
from ...summaries.summary import Row
from ...tokenization.vocabulary import Token
from ...transformer.config import Config
from ...transformer.cost import check_flop_limit, estimate_sublayer_flops
from ...transformer.stages import Sublayer
from ..jobs import Job
from ..results import Result
from .activations import MAX_BATCH_ROWS, PassageActivations, count_rows, measure_batch, split_batches
from .corpus import MAX_PASSAGE_TOKENS, Passage, encode_passages, read_bundled_text

DEFAULT_PASSAGE_COUNT = 8
MAX_CACHED_BYTES = MAX_CACHE_BYTES // 4  # of one search's streams
BYTES_PER_CHARACTER = 256  # of a corpus in `Passage` objects, if its lines are as short as possible


class AttendedKey(TypedDict):
    position: int
    weight: float
    token: Token


class RankedPassage(TypedDict):
    line: int  # from 1
    text: str
    tokens: list[Token]
    activations: JsonVector
    position: int  # of the largest activation
    key: NotRequired[AttendedKey]  # a head's largest attention weight at `position`
    source: NotRequired[str]  # the encoder's text, if `tokens` are a decoder's


class TopPassages(TypedDict):
    passages: list[RankedPassage]
    passage_count: int
    token_count: int
    mean: float  # of the activations of all tokens


class TopPassagesResult(Result):
    title = "Top-activating passages"

    def generate_rows(self) -> Iterator[Row]:
        for passage in self["passages"]:
            texts, position = [token["text"] for token in passage["tokens"]], passage["position"]
            yield {
                "line": passage["line"],
                "position": position,
                "token": texts[position],
                "activation": float(passage["activations"][position]),
                **({"attended_token": passage["key"]["token"]["text"]} if "key" in passage else {}),
                "passage": passage["text"],
            }


def find_top_passages(
    model: ModelData,
    station: str,
    neuron: int | None = None,
    head: int | None = None,
    text: str | None = None,
    count: int = DEFAULT_PASSAGE_COUNT,
) -> Job[TopPassages]:
    """Return the `count` passages of `text` on which `neuron` or `head` of the sublayer `station` is most active.

    Each line of `text` is a passage, and runs alone on the baseline model. The default is the model's bundled text.
    """
    config = model.config
    config.check_reads_text()
    sublayer, index = _select_unit(config, station, neuron, head)
    passages = encode_passages(
        model, read_bundled_text(model, sublayer.stack) if text is None else text, sublayer.stack
    )
    row_count = sum(map(count_rows, passages))
    token_flops = _estimate_token_flops(config, sublayer)
    check_flop_limit(lambda token_count: token_count * token_flops, row_count)
    is_cached = 4 * row_count * config.width * len(sublayer.dependencies) <= MAX_CACHED_BYTES
    return _search_passages(model, sublayer, index, passages, count, is_cached)


def estimate_job_bytes(model: ModelData, text: str | None) -> int:
    """The passages, and one sublayer's intermediates for a batch."""
    config = model.config
    key_count = model.max_tokens if len(config.stacks) > 1 else MAX_PASSAGE_TOKENS
    row_bytes = 4 * (8 * config.width + 3 * config.ffn_width + 3 * config.heads * key_count)
    return BYTES_PER_CHARACTER * len(text or "") + max(MAX_BATCH_ROWS, key_count) * row_bytes


def _select_unit(config: Config, station: str, neuron: int | None, head: int | None) -> tuple[Sublayer, int]:
    if neuron is not None and head is None:
        check_index("neuron", neuron, config.ffn_width)
        return config.get_ffn_sublayer(station), neuron
    if head is not None and neuron is None:
        check_index("head", head, config.heads)
        return config.get_attention_sublayer(station), head
    raise Refusal("needs_neuron_or_head", "Give either “neuron” or “head”.")


def _estimate_token_flops(config: Config, sublayer: Sublayer) -> float:
    token_counts = dict.fromkeys(config.stacks, MAX_PASSAGE_TOKENS)
    stages = (stage for stage in config.select_stages(None, sublayer.name) if isinstance(stage, Sublayer))
    return sum(estimate_sublayer_flops(config, stage, token_counts) for stage in stages) / MAX_PASSAGE_TOKENS


def _search_passages(
    model: ModelData, sublayer: Sublayer, index: int, passages: Sequence[Passage], count: int, is_cached: bool
) -> Job[TopPassages]:
    top_items: list[PassageActivations] = []
    done, total, token_count, activation_sum = 0, sum(map(count_rows, passages)), 0, 0.0
    for batch in split_batches(passages):
        items = yield from measure_batch(model, sublayer, index, batch, is_cached)
        token_count += sum(len(item.values) for item in items)
        activation_sum += sum(float(item.values.sum()) for item in items)
        top_items = sorted(top_items + items, key=lambda item: (-item.values.max(), item.passage.line_number))[:count]
        done += sum(map(count_rows, batch))
        yield {"done": done, "total": total}
    return {
        "passages": [_describe_passage(model, sublayer, item) for item in top_items],
        "passage_count": len(passages),
        "token_count": token_count,
        "mean": activation_sum / token_count,
    }


def _describe_passage(model: ModelData, sublayer: Sublayer, item: PassageActivations) -> RankedPassage:
    vocabulary, token_ids = model.vocabulary, item.passage.token_ids
    passage: RankedPassage = {
        "line": item.passage.line_number,
        "text": vocabulary.decode(token_ids[sublayer.stack]),
        "tokens": vocabulary.label_tokens(token_ids[sublayer.stack]),
        "activations": item.values,
        "position": int(item.values.argmax()),
    }
    if item.peak_attention is not None:
        position = int(item.peak_attention.argmax())
        token = vocabulary.label_tokens(token_ids[sublayer.key_stack])[position]
        passage["key"] = {"position": position, "weight": float(item.peak_attention[position]), "token": token}
    if len(token_ids) > 1:
        passage["source"] = vocabulary.decode(token_ids["encoder"])
    return passage
