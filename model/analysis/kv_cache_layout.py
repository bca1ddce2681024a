"""The size of the KV cache that decoding would hold after a run, and the heads that share its entries."""

from itertools import groupby
from typing import TypedDict

from ..runs.run import Run
from .weights import find_head_columns


class CacheSize(TypedDict):
    block_count: int
    row_count: int
    value_count: int  # 2 · block_count · len(head_groups) · row_count · head_width


class CacheLayout(TypedDict):
    is_reusable: bool  # a new token leaves the earlier rows unchanged
    head_groups: list[list[int]]  # the query heads of each key/value head
    head_width: int
    sizes: dict[str, CacheSize]  # by kind of attention sublayer in the decoder


def describe_kv_cache(run: Run) -> CacheLayout:
    """Return the layout of `run.create_kv_cache` for all tokens of `run`, without building the cache."""
    config = run.config
    groups = groupby(range(config.heads), key=lambda head: find_head_columns(config, "k", head))
    sizes: dict[str, CacheSize] = {}
    for sublayer in config.sublayers.values():
        if sublayer.stack == "decoder" and sublayer.is_attention:
            row_count = run.token_counts[sublayer.key_stack]
            size = sizes.setdefault(sublayer.kind, {"block_count": 0, "row_count": row_count, "value_count": 0})
            size["block_count"] += 1
            size["value_count"] += 2 * config.kv_heads * row_count * config.head_width
    return {
        "is_reusable": run.plan.allows_kv_cache,
        "head_groups": [list(heads) for _, heads in groups],
        "head_width": config.head_width,
        "sizes": sizes,
    }
