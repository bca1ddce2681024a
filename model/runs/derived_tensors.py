"""The intermediate tensors that the forward pass gives no hook. They are recomputed with the pass's own functions."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from ..kernels import ops
from ..kernels.arrays import Array
from ..transformer.forward import StackContext, apply_projection, compute_logits, project_heads, repeat_heads
from ..transformer.names import get_part, get_stage_name
from ..transformer.tensor_shapes import list_embedding_parts


def derive_tensor(name: str, context: StackContext, get_tensor: Callable[[str], Array]) -> Array:
    """Return the derived tensor `name` of the stack of `context`. Like `get_tensor`, it has no batch axis."""
    config, stage_name = context.config, get_stage_name(name)
    match get_part(name):
        case "sum":
            return np.sum([get_tensor(f"{stage_name}.{part}") for part in list_embedding_parts(config)], axis=0)
        case "q_unnormalized" | "k_unnormalized" | "q_unrotated" | "k_unrotated" as part:
            sublayer = config.sublayers[stage_name]
            if part.endswith("_unnormalized"):
                sublayer = replace(sublayer, has_qk_norm=False)
            context_without_rope = replace(context, config=replace(config, positions="none"))
            x = get_tensor(f"{stage_name}.read")[None]
            projected = project_heads(x, sublayer, part[0], context_without_rope)
            return repeat_heads(projected, config.heads)[0]
        case "position_bias":
            assert context.position_bias is not None
            return context.position_bias
        case "gate_act":
            return ops.apply_activation(get_tensor(f"{stage_name}.pre"), config.activation)
        case "up":
            return apply_projection(context.weights, f"{stage_name}.up", get_tensor(f"{stage_name}.read"))
    return _record_output_head(context, get_tensor(config.get_stack_output(context.stack).name))[name]


def _record_output_head(context: StackContext, output: Array) -> dict[str, Array]:
    """Return the steps of `compute_logits` before the unembedding, of which it computes only one column."""
    tensors: dict[str, Array] = {}
    rows = output[: context.config.get_output_head().count_rows(len(output))]
    compute_logits(context.config, context.weights, rows, np.array([0]), tensors.setdefault)
    return tensors
