"""The name and shape of every weight that the forward pass reads. Matrices are applied as `x @ W`."""

import math

from .config import Config, Shapes
from .input_encoders import get_input_encoder
from .position_encodings import POSITION_ENCODINGS
from .stages import Embedding, StackOutput, Sublayer


def group_weight_shapes(config: Config) -> dict[str, Shapes]:
    """Return the weight shapes by the component that owns them, in execution order."""
    groups: dict[str, Shapes] = {}
    if config.token_stacks:
        groups["embed"] = {"embed.token": (config.vocabulary, config.width)}
    for stage in config.stages.values():
        match stage:
            case Embedding():
                groups[stage.name] = _compute_embedding_shapes(config, stage)
            case Sublayer():
                groups[stage.name] = _compute_sublayer_shapes(config, stage)
            case StackOutput(output_norm=str(final_norm)):
                groups[final_norm] = _compute_norm_shapes(config, final_norm)
    return groups | {"output": _compute_output_shapes(config)}


def compute_weight_shapes(config: Config) -> Shapes:
    return {name: shape for shapes in group_weight_shapes(config).values() for name, shape in shapes.items()}


def count_elements(shapes: Shapes) -> int:
    return sum(math.prod(shape) for shape in shapes.values())


def count_parameters(config: Config) -> int:
    """Return the number of parameters. A tied embedding matrix counts once."""
    return count_elements(compute_weight_shapes(config))


def _compute_embedding_shapes(config: Config, embedding: Embedding) -> Shapes:
    shapes = get_input_encoder(config, embedding.stack).compute_weight_shapes(config)
    shapes = shapes | POSITION_ENCODINGS[config.positions].compute_weight_shapes(config, embedding.stack)
    if config.token_types:
        shapes[f"{embedding.name}.type"] = (config.token_types, config.width)
    return shapes | _compute_norm_shapes(config, embedding.output_norm)


def _compute_sublayer_shapes(config: Config, sublayer: Sublayer) -> Shapes:
    name, width = sublayer.name, config.width
    shapes = _compute_norm_shapes(config, sublayer.input_norm) | _compute_norm_shapes(config, sublayer.output_norm)
    if sublayer.is_attention:
        for part, head_count in (("q", config.heads), ("k", config.kv_heads), ("v", config.kv_heads)):
            has_bias = config.qkv_bias and (config.key_bias or part != "k")
            shapes |= _compute_linear_shapes(f"{name}.{part}", width, head_count * config.head_width, has_bias)
            shapes |= _compute_norm_shapes(config, sublayer.get_head_norm(part), config.head_width)
        return shapes | _compute_linear_shapes(f"{name}.out", config.heads * config.head_width, width, config.out_bias)
    for part in ("gate", "up") if config.gated else ("up",):
        shapes |= _compute_linear_shapes(f"{name}.{part}", width, config.ffn_width, config.ffn_bias)
    return shapes | _compute_linear_shapes(f"{name}.down", config.ffn_width, width, config.ffn_bias)


def _compute_output_shapes(config: Config) -> Shapes:
    shapes: Shapes = {}
    if not (head := config.output_head):
        return shapes
    if "output.dense" in head.steps:
        shapes |= _compute_linear_shapes("output.dense", config.width, config.width, has_bias=True)
    if "output.norm" in head.steps:
        shapes |= _compute_norm_shapes(config, "output.norm")
    if head.has_bias:
        shapes["output.bias"] = (head.size,)
    if head.matrix_name == "output.table":
        shapes["output.table"] = (head.size, config.width)
    return shapes


def _compute_linear_shapes(name: str, input_width: int, output_width: int, has_bias: bool) -> Shapes:
    shapes: Shapes = {f"{name}.weight": (input_width, output_width)}
    return shapes | {f"{name}.bias": (output_width,)} if has_bias else shapes


def _compute_norm_shapes(config: Config, name: str | None, width: int | None = None) -> Shapes:
    parts = ("gain", "bias") if config.norm == "layer" else ("gain",)
    return {f"{name}.{part}": (width or config.width,) for part in parts} if name else {}
