"""Estimates of the floating-point operations (FLOPs) and memory of a computation, and the limits on both."""

import bisect
from collections.abc import Callable, Mapping
from functools import lru_cache

from ..errors import LimitExceededError
from .config import Config
from .stages import Stack, Sublayer
from .weight_shapes import count_elements, group_weight_shapes

MAX_FLOPS = 6e12  # about one minute on a laptop
MAX_BATCH_BYTES = 128 << 20
MEMORY_BOUND_ROW_COUNT = 32  # with fewer rows, reading a weight matrix takes longer than the multiplication


def estimate_pass_flops(config: Config, token_counts: Mapping[Stack, int] | int) -> float:
    """Estimate one pass through the stacks in `token_counts`, without the logits. An int applies to each text."""
    counts = _count_positions(config, token_counts) if isinstance(token_counts, int) else token_counts
    sublayers = (sublayer for sublayer in config.sublayers.values() if sublayer.stack in counts)
    return sum(estimate_sublayer_flops(config, sublayer, counts) for sublayer in sublayers)


def _count_positions(config: Config, token_count: int) -> dict[Stack, int]:
    """Return `token_count` for each stack that reads tokens, and the fixed length of a stack that reads media."""
    return {
        stack: token_count if stack in config.token_stacks else config.get_max_positions(stack)
        for stack in config.stacks
    }


def estimate_sublayer_flops(
    config: Config, sublayer: Sublayer, token_counts: Mapping[Stack, int], min_row_count: int = MEMORY_BOUND_ROW_COUNT
) -> float:
    """Estimate `sublayer` on one text. Texts in a batch share each read of the weights: pass `min_row_count=1`."""
    query_count = token_counts[sublayer.stack]
    flops = 2.0 * _count_weights_by_component(config)[sublayer.name] * max(query_count, min_row_count)
    if sublayer.is_attention:
        flops += 4 * query_count * token_counts.get(sublayer.key_stack, 0) * config.heads * config.head_width
    return flops


@lru_cache(maxsize=64)
def _count_weights_by_component(config: Config) -> dict[str, int]:
    return {name: count_elements(shapes) for name, shapes in group_weight_shapes(config).items()}


def estimate_logit_flops(config: Config, row_count: int) -> float:
    return 2.0 * config.width * config.get_output_head().size * max(row_count, MEMORY_BOUND_ROW_COUNT)


def estimate_run_bytes(config: Config, token_count: int, z_count: int = 0) -> int:
    """Estimate a compact run's peak: all streams and writes, `z_count` `z` tensors, and a sublayer's intermediates."""
    counts = _count_positions(config, token_count)
    max_count = max(counts.values())
    recorded_rows = 2 * (sum(counts[sublayer.stack] for sublayer in config.sublayers.values()) + 2 * max_count)
    row_width = z_count * config.heads * config.head_width + 3 * config.ffn_width + 3 * config.heads * max_count
    return 4 * (recorded_rows * config.width + max_count * row_width)


def estimate_prefix_state_bytes(config: Config, token_count: int) -> int:
    """Estimate what an extendable run adds: the decoder's keys and values, and a byte per attention weight."""
    counts = _count_positions(config, token_count)
    key_count = sum(counts[item.key_stack] for item in config.list_sublayers("decoder") if item.is_attention)
    return key_count * (8 * config.kv_heads * config.head_width + config.heads * token_count)


def split_logit_rows(config: Config, row_count: int) -> list[slice]:
    """Split `row_count` rows into slices whose logits and temporaries fit in `MAX_BATCH_BYTES`."""
    batch_size = max(1, MAX_BATCH_BYTES // (16 * config.get_output_head().size))
    return [slice(start, min(start + batch_size, row_count)) for start in range(0, row_count, batch_size)]


def check_flop_limit(estimate_flops: Callable[[int], float], token_count: int) -> None:
    """Raise if `estimate_flops(token_count)` exceeds `MAX_FLOPS`. The error gives the largest count that does not."""
    if estimate_flops(token_count) > MAX_FLOPS:
        raise LimitExceededError(
            "too_much_work",
            "With {tokens} tokens this exceeds the compute limit of about one minute. The maximum is {fits} tokens.",
            tokens=token_count,
            fits=bisect.bisect_right(range(1, token_count), MAX_FLOPS, key=estimate_flops),
        )


def check_memory_limit(estimate_bytes: Callable[[int], int], token_count: int, max_bytes: int) -> None:
    """Raise if `estimate_bytes(token_count)` exceeds `max_bytes`. The error gives the largest count that does not."""
    if estimate_bytes(token_count) > max_bytes:
        raise LimitExceededError(
            "too_much_memory",
            "With {tokens} tokens this exceeds the server's memory limit for one run. The maximum is {fits} tokens.",
            tokens=token_count,
            fits=bisect.bisect_right(range(1, token_count), max_bytes, key=estimate_bytes),
        )
