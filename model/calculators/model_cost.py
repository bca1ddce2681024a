"""A model's parameter count and its cost in floating-point operations (FLOPs), for inference and for training."""

import math
from dataclasses import replace
from typing import TypedDict

from pydantic import Field, StrictInt

from ..experiments.schemas import StrictModel
from ..transformer.config import Config
from ..transformer.resizing import resize_config
from ..transformer.weight_shapes import count_elements, count_parameters, group_weight_shapes

KERNEL_SIZE = 3  # of a convolutional layer, in tokens
SECONDS_PER_DAY = 24 * 60 * 60


class CostOptions(StrictModel):
    """An omitted size keeps the model's own value."""

    blocks: StrictInt | None = Field(None, ge=1, le=256, description="The number of blocks in each stack.")
    width: StrictInt | None = Field(None, ge=8, le=65536, description="The head and FFN widths scale in proportion.")
    vocabulary: StrictInt | None = Field(None, ge=1, le=1_000_000)
    tokens: StrictInt = Field(1024, ge=1, le=10_000_000, description="The sequence length.")
    training_tokens: float = Field(15e12, ge=1, le=1e18)
    gpus: StrictInt = Field(16000, ge=1, le=10_000_000)
    teraflops: float = Field(400, ge=0.001, le=1e6, description="The sustained throughput of one GPU, in TFLOP/s.")


class ParameterBreakdown(TypedDict):
    table: int  # the embedding matrix and any untied unembedding matrix
    attention: int
    ffn: int
    other: int


class ParameterReport(TypedDict):
    stacks: int
    blocks: int  # per stack
    width: int
    vocabulary: int
    parameters: int
    parts: ParameterBreakdown
    in_blocks: int  # the parameters of all sublayers
    block: int  # the parameters of one block of the last stack
    ffn_share: float  # the FFN's fraction of that block


class OriginalSizes(TypedDict):
    """The model's sizes before the options are applied."""

    blocks: int
    width: int
    vocabulary: int


class CostAssumptions(TypedDict):
    tokens: int
    training_tokens: float
    gpus: int
    teraflops: float
    kernel: int


class ForwardPassCost(TypedDict):
    weights: float  # FLOPs in the products with weight matrices
    grid: float  # FLOPs in Q Kᵀ and pattern · V
    crossover: int | None  # the sequence length at which the two are equal; None if windows keep `grid` below
    window: int | None  # the number of keys per query in a block with a sliding window
    grid_bytes: float  # the attention patterns of one sublayer, in float32


class LayerComplexity(TypedDict):
    work: float  # operations
    steps: int  # sequential operations
    path: int  # the maximum path length between two tokens


class LayerComparison(TypedDict):
    attention: LayerComplexity
    recurrence: LayerComplexity
    convolution: LayerComplexity


class TrainingCost(TypedDict):
    operations: float
    days: float
    per_token: float  # FLOPs to generate one token


class CostReport(ParameterReport):
    design: OriginalSizes
    dials: CostAssumptions
    reading: ForwardPassCost
    layers: LayerComparison
    training: TrainingCost


def build_cost_report(original_config: Config, options: CostOptions) -> CostReport:
    config = _apply_size_options(original_config, options)
    parameter_report = build_parameter_report(config)
    return {
        **parameter_report,
        "design": {
            "blocks": original_config.count_blocks(original_config.stacks[-1]),
            "width": original_config.width,
            "vocabulary": original_config.vocabulary,
        },
        "dials": {
            "tokens": options.tokens,
            "training_tokens": options.training_tokens,
            "gpus": options.gpus,
            "teraflops": options.teraflops,
            "kernel": KERNEL_SIZE,
        },
        "reading": estimate_forward_pass_cost(config, parameter_report["in_blocks"], options.tokens),
        "layers": compare_layer_types(options.tokens, config.width),
        "training": estimate_training_cost(parameter_report["parameters"], options),
    }


def _apply_size_options(config: Config, options: CostOptions) -> Config:
    config = resize_config(config, blocks=options.blocks, vocabulary=options.vocabulary)
    if not options.width:
        return config
    return replace(
        config,
        width=options.width,
        head_width=max(1, config.head_width * options.width // config.width),
        ffn_width=max(1, config.ffn_width * options.width // config.width),
    )


def build_parameter_report(config: Config) -> ParameterReport:
    counts = {name: count_elements(shapes) for name, shapes in group_weight_shapes(config).items()}
    attention_count = sum(counts[name] for name, sublayer in config.sublayers.items() if sublayer.is_attention)
    ffn_count = sum(counts[name] for name, sublayer in config.sublayers.items() if not sublayer.is_attention)
    embedding_count = counts.get("embed", 0) * (1 if config.tied else 2)
    total_count, last_stack = count_parameters(config), config.stacks[-1]
    block_counts = {
        sublayer.kind: counts[sublayer.name] for sublayer in config.list_sublayers(last_stack) if sublayer.block == 0
    }
    return {
        "stacks": len(config.stacks),
        "blocks": config.count_blocks(last_stack),
        "width": config.width,
        "vocabulary": config.vocabulary,
        "parameters": total_count,
        "parts": {
            "table": embedding_count,
            "attention": attention_count,
            "ffn": ffn_count,
            "other": total_count - embedding_count - attention_count - ffn_count,
        },
        "in_blocks": attention_count + ffn_count,
        "block": sum(block_counts.values()),
        "ffn_share": block_counts["ffn"] / sum(block_counts.values()),
    }


def estimate_forward_pass_cost(config: Config, parameter_count: int, n: int) -> ForwardPassCost:
    """Estimate one pass over `n` tokens: 2 FLOPs per parameter and token, plus Q Kᵀ and pattern · V per token pair."""
    windows = [sublayer.window for sublayer in config.sublayers.values() if sublayer.is_attention]
    flops_per_pair = 4 * config.heads * config.head_width
    return {
        "weights": 2.0 * parameter_count * n,
        "grid": float(flops_per_pair * n * sum(min(n, window or n) for window in windows)),
        "crossover": _find_length_with_key_count(2 * parameter_count / flops_per_pair, windows),
        "window": next(filter(None, windows), None),
        "grid_bytes": 4.0 * config.heads * n * n,
    }


def _find_length_with_key_count(key_count: float, windows: list[int | None]) -> int | None:
    """Return the length at which a query has `key_count` keys, summed over attention sublayers with `windows`."""
    length, window_sizes = key_count / len(windows), list(filter(None, windows))
    if all(length <= size for size in window_sizes):
        return round(length)
    full_count = windows.count(None)
    return round((key_count - sum(window_sizes)) / full_count) if full_count else None


def compare_layer_types(n: int, d: int) -> LayerComparison:
    """Return the operations, sequential steps and maximum path length per layer type, for `n` tokens of width `d`."""
    convolution_depth = math.ceil(math.log(n, KERNEL_SIZE) - 1e-9)
    return {
        "attention": {"work": float(n * n * d), "steps": 1, "path": 1},
        "recurrence": {"work": float(n * d * d), "steps": n, "path": n},
        "convolution": {"work": float(KERNEL_SIZE * n * d * d), "steps": 1, "path": convolution_depth},
    }


def estimate_training_cost(parameter_count: int, options: CostOptions) -> TrainingCost:
    """Estimate 6 FLOPs per parameter and token: 2 in the forward pass and 4 in the backward pass."""
    flops = 6.0 * parameter_count * options.training_tokens
    seconds = flops / (options.gpus * options.teraflops * 1e12)
    return {"operations": flops, "days": seconds / SECONDS_PER_DAY, "per_token": 2.0 * parameter_count}
