"""The name and shape of every tensor of a run, derived without executing it."""

from collections.abc import Mapping

from .config import Config, Shapes
from .input_encoders import get_input_encoder
from .names import get_part, get_stage_name
from .position_encodings import POSITION_ENCODINGS
from .stages import Embedding, Stack, Sublayer

DERIVED_PARTS = (
    "q_unnormalized", "k_unnormalized", "q_unrotated", "k_unrotated", "position_bias", "heads", "gate_act", "up",
    "logits", "probs",
)  # fmt: skip


def is_derived_tensor(name: str) -> bool:
    """Return whether the tensor is computed on request from other tensors, so that no intervention can replace it."""
    return get_part(name) in DERIVED_PARTS or get_stage_name(name) == "output" or name.endswith(".embed.sum")


def compute_tensor_shapes(config: Config, token_counts: Mapping[Stack, int]) -> Shapes:
    """Return the shapes without the batch axis, in execution order."""
    shapes: Shapes = {}
    for stage in config.stages.values():
        stream_shape = (token_counts[stage.stack], config.width)
        match stage:
            case Embedding():
                parts = list_embedding_parts(config) + (["sum"] if stage.output_norm else [])
                part_shapes = get_input_encoder(config, stage.stack).compute_tensor_shapes(config)
                part_shapes = part_shapes | dict.fromkeys(parts, stream_shape)
                shapes |= {f"{stage.name}.{part}": shape for part, shape in part_shapes.items()}
            case Sublayer():
                part_shapes = {"read": stream_shape} | _compute_inner_shapes(config, stage, token_counts)
                part_shapes |= dict.fromkeys(("write", "sum") if stage.output_norm else ("write",), stream_shape)
                shapes |= {f"{stage.name}.{part}": shape for part, shape in part_shapes.items()}
        shapes[stage.output_name] = stream_shape
    if head := config.output_head:
        row_count = head.count_rows(token_counts[config.stacks[-1]])
        shapes |= dict.fromkeys(head.steps, (row_count, config.width))
        shapes |= dict.fromkeys(("logits", "probs"), (row_count, head.size))
    return shapes


def list_embedding_parts(config: Config) -> list[str]:
    """Return the parts that an embedding stage sums."""
    has_position_embeddings = POSITION_ENCODINGS[config.positions].compute_embeddings is not None
    is_used = {"token": True, "position": has_position_embeddings, "type": config.token_types > 0}
    return [part for part in is_used if is_used[part]]


def _compute_inner_shapes(config: Config, sublayer: Sublayer, token_counts: Mapping[Stack, int]) -> Shapes:
    query_count, key_count = token_counts[sublayer.stack], token_counts[sublayer.key_stack]
    if not sublayer.is_attention:
        parts = ("pre", "gate_act", "up", "act") if config.gated else ("pre", "act")
        return dict.fromkeys(parts, (query_count, config.ffn_width))
    encoding = POSITION_ENCODINGS[config.positions if sublayer.kind == "self_attn" else "none"]
    unnormalized_parts = ("q_unnormalized", "k_unnormalized") if sublayer.has_qk_norm else ()
    unrotated_parts = ("q_unrotated", "k_unrotated") if encoding.compute_rotation else ()
    return {
        **dict.fromkeys(unnormalized_parts + unrotated_parts, (config.heads, query_count, config.head_width)),
        "q": (config.heads, query_count, config.head_width),
        "k": (config.heads, key_count, config.head_width),
        "v": (config.heads, key_count, config.head_width),
        **({"position_bias": (config.heads, query_count, key_count)} if encoding.compute_bias else {}),
        "scores": (config.heads, query_count, key_count),
        "mask": (query_count, key_count),
        "pattern": (config.heads, query_count, key_count),
        "z": (config.heads, query_count, config.head_width),
        "heads": (config.heads, query_count, config.width),
    }
