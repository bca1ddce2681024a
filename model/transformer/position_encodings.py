"""The position encodings. Each declares where it enters the forward pass, its weights, and its size constraints.

An encoding can add embeddings to the stream, rotate queries and keys, or add a bias to the attention scores.
`positions` is the position of each token, [T]. Embeddings are selected by `position_ids`, [B or 1, T].
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ..kernels import ops
from ..kernels.arrays import Array, Weights
from . import position_formulas as formulas
from .config import Config, PositionEncodingName, Shapes
from .rope_scaling import compute_rope_angles
from .stages import Stack

type PositionFunction[Result] = Callable[[Config, Weights, Stack, Array], Result]


@dataclass(frozen=True, kw_only=True)
class PositionEncoding:
    compute_embeddings: PositionFunction[Array] | None = None  # added to the token embeddings, [B or 1, T, d]
    compute_rotation: PositionFunction[tuple[Array, Array]] | None = None  # cos and sin, each [T, rotated pairs]
    compute_bias: PositionFunction[Array] | None = None  # added to the self-attention scores, [H, T, S]
    compute_weight_shapes: Callable[[Config, Stack], Shapes] = lambda config, stack: {}
    check_constraints: Callable[[Config], dict[str, bool]] = lambda config: {}  # description → whether it is met


def gather_learned_embeddings(config: Config, weights: Weights, stack: Stack, position_ids: Array) -> Array:
    return ops.gather_rows(weights[f"{stack}.embed.position"], position_ids)


def compute_learned_shapes(config: Config, stack: Stack) -> Shapes:
    first_id = 0 if config.padding_id is None else config.padding_id + 1
    return {f"{stack}.embed.position": (first_id + config.get_max_positions(stack), config.width)}


def compute_sinusoidal_embeddings(config: Config, weights: Weights, stack: Stack, position_ids: Array) -> Array:
    return cast_to_weight_dtype(formulas.compute_sinusoids(position_ids[0], config.width), weights)[None]


def compute_rope_tables(config: Config, weights: Weights, stack: Stack, positions: Array) -> tuple[Array, Array]:
    angles = compute_rope_angles(positions, config.rotated_width, config.rope_base, config.rope_scaling)
    amplitude = config.rope_scaling.amplitude if config.rope_scaling else 1.0
    cos, sin = amplitude * np.cos(angles), amplitude * np.sin(angles)
    return cast_to_weight_dtype(cos, weights), cast_to_weight_dtype(sin, weights)


def check_rope_constraints(config: Config) -> dict[str, bool]:
    constraints = {
        "RoPE requires an even head width": config.rope_width is not None or config.head_width % 2 == 0,
        "RoPE must rotate an even number of columns, from 2 to the head width": (
            config.rotated_width in range(2, config.head_width + 1, 2)
        ),
    }
    if scaling := config.rope_scaling:
        constraints |= {
            "RoPE scaling requires a base above 1": config.rope_base > 1,
            "RoPE scaling requires a positive factor, amplitude and trained length": (
                min(scaling.factor, scaling.amplitude, scaling.trained_tokens) > 0
            ),
            "RoPE scaling's low-frequency limit must be positive and at most its high-frequency limit": (
                0 < scaling.min_rotations <= scaling.max_rotations
            ),
        }
    return constraints


def compute_alibi_bias(config: Config, weights: Weights, stack: Stack, positions: Array) -> Array:
    return cast_to_weight_dtype(formulas.compute_alibi_penalties(positions, config.heads), weights)


def compute_bucket_bias(config: Config, weights: Weights, stack: Stack, positions: Array) -> Array:
    bucket_indices = compute_stack_buckets(config, stack, positions)
    return ops.gather_rows(weights[f"{stack}.position_bias"], bucket_indices).transpose((2, 0, 1))


def compute_stack_buckets(config: Config, stack: Stack, positions: Array) -> Array:
    bidirectional = stack == "encoder"
    return formulas.compute_bucket_indices(positions, config.buckets, config.bucket_distance, bidirectional)


def cast_to_weight_dtype(values: Array, weights: Weights) -> Array:
    """The formulas return float64, which would otherwise promote every later tensor."""
    return values.astype(next(iter(weights.values())).dtype)


POSITION_ENCODINGS: dict[PositionEncodingName, PositionEncoding] = {
    "none": PositionEncoding(),
    "sinusoidal": PositionEncoding(
        compute_embeddings=compute_sinusoidal_embeddings,
        check_constraints=lambda config: {"sinusoidal positions require an even width": config.width % 2 == 0},
    ),
    "learned": PositionEncoding(
        compute_embeddings=gather_learned_embeddings,
        compute_weight_shapes=compute_learned_shapes,
    ),
    "alibi": PositionEncoding(compute_bias=compute_alibi_bias),
    "rope": PositionEncoding(compute_rotation=compute_rope_tables, check_constraints=check_rope_constraints),
    "buckets": PositionEncoding(
        compute_bias=compute_bucket_bias,
        compute_weight_shapes=lambda config, stack: {f"{stack}.position_bias": (config.buckets, config.heads)},
        check_constraints=lambda config: {
            "there must be at least 4 position buckets, and the maximum distance must exceed half their number": (
                2 <= config.buckets // 2 < config.bucket_distance
            )
        },
    ),
}
