"""Grouping pairs into batches, and the estimates of their memory and FLOPs.

Before the first token at which its texts differ, a pair has the same activations in every run. Those tokens are
computed once, for their keys and values. All other passes cover only the batch's *window*, the positions after them.
"""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from ...errors import LimitExceededError
from ...transformer.config import Config
from ...transformer.cost import MAX_BATCH_BYTES, MEMORY_BOUND_ROW_COUNT, estimate_logit_flops, estimate_pass_flops
from ..prompt_sets.pairs import EncodedPair

MAX_WINDOW_ROW_COUNT = 512  # a larger batch is no faster, and its steps delay a cancellation
FLOAT_BYTES = 4


@dataclass(frozen=True)
class PairBatch:
    """Shorter texts are padded on the right, which a causal model cannot see."""

    pairs: tuple[EncodedPair, ...]
    start: int  # the window's first position
    stop: int

    @classmethod
    def from_pair(cls, pair: EncodedPair) -> PairBatch:
        """The window always includes the last token."""
        shared_count = count_shared_tokens([pair.clean_ids[:-1], pair.corrupted_ids[:-1]])
        return cls((pair,), shared_count, len(pair.clean_ids))

    @cached_property
    def row_count(self) -> int:
        return len(self.pairs) * (self.stop - self.start)

    def merge(self, other: PairBatch) -> PairBatch:
        return PairBatch(self.pairs + other.pairs, min(self.start, other.start), max(self.stop, other.stop))

    def estimate_flops(self, config: Config, pass_count: float) -> float:
        """Estimate one pass over the tokens before the window, and `pass_count` forward passes over the window."""
        token_flops = estimate_pass_flops(config, self.stop) / max(self.stop, MEMORY_BOUND_ROW_COUNT)
        window_flops = token_flops * max(self.row_count, MEMORY_BOUND_ROW_COUNT)
        logit_flops = estimate_logit_flops(config, len(self.pairs))
        return token_flops * len(self.pairs) * self.start + pass_count * (window_flops + logit_flops)

    def estimate_bytes(self, config: Config) -> int:
        """Estimate the peak memory of scoring the edges, or of running a circuit. Widths are floats per token."""
        block_count, attention_width = config.decoder_blocks, config.heads * config.head_width
        difference_width = (block_count * (config.heads + 1) + 1) * config.width  # one vector per source
        recorded_width = block_count * (3 * config.width + attention_width)  # one run
        port_width = 3 * config.heads * config.width  # of one attention sublayer
        stage_width = max(port_width + 16 * attention_width + 5 * config.heads * self.stop, 8 * config.ffn_width)
        window_size = self.row_count * (max(difference_width, recorded_width) + recorded_width + stage_width)
        kv_cache_size = 2 * block_count * config.kv_heads * config.head_width * (self.start + self.stop)
        prefix_size = self.start * (3 * config.ffn_width + 3 * config.heads * self.start + 8 * attention_width)
        pair_size = kv_cache_size + prefix_size + 6 * config.vocabulary
        return FLOAT_BYTES * (window_size + len(self.pairs) * pair_size)


def count_shared_tokens(sequences: Sequence[list[int]]) -> int:
    """Return the length of the longest common prefix of `sequences`."""
    return len(os.path.commonprefix(sequences))  # noqa: RUF071 - token ids, not paths


def split_into_batches(config: Config, pairs: Sequence[EncodedPair]) -> list[PairBatch]:
    """Group pairs with similar windows, within `MAX_BATCH_BYTES`. Raise if a single pair exceeds that."""
    batches: list[PairBatch] = []
    for single in sorted(map(PairBatch.from_pair, pairs), key=lambda batch: (batch.start, batch.stop)):
        if single.estimate_bytes(config) > MAX_BATCH_BYTES:
            raise LimitExceededError(
                "pair_too_large",
                "Pair {pair} exceeds the memory limit for a circuit in this model. It has {tokens} tokens from the "
                "first difference between its texts. Shorten them, or move the difference toward the end.",
                pair=single.pairs[0].index + 1,
                tokens=single.row_count,
            )
        if batches and _can_merge(config, batches[-1], single):
            batches[-1] = batches[-1].merge(single)
        else:
            batches.append(single)
    return batches


def _can_merge(config: Config, batch: PairBatch, other: PairBatch) -> bool:
    """A further batch reads the weights again, which costs as much as `MEMORY_BOUND_ROW_COUNT` rows of padding."""
    merged = batch.merge(other)
    return (
        merged.row_count <= min(MAX_WINDOW_ROW_COUNT, batch.row_count + other.row_count + MEMORY_BOUND_ROW_COUNT)
        and merged.estimate_bytes(config) <= MAX_BATCH_BYTES
    )
