"""The forward pass. Every model family uses it, for inspection, generation and training.

Each token has a residual stream. Each sublayer reads the stream and adds its output to it.
Every intermediate tensor goes through `hook(name, value)`, and the pass continues with the value that it returns.

Shapes: B texts, T query tokens, S key tokens, d the model width, H heads of width d_head, V the vocabulary size.
"""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby
from types import MappingProxyType

import numpy as np

from ..kernels import ops
from ..kernels.arrays import Array, Weights
from .config import Config
from .input_encoders import get_input_encoder
from .inputs import Inputs, StackInput
from .kv_cache import KVCache
from .position_encodings import POSITION_ENCODINGS
from .stages import ENCODER_OUTPUT, Embedding, Stack, StackOutput, Sublayer

type Hook = Callable[[str, Array], Array]
type Tensors = Mapping[str, Array]

NO_TENSORS: Tensors = MappingProxyType({})


def identity_hook(name: str, value: Array) -> Array:
    return value


def prefix_hook(prefix: str, hook: Hook) -> Hook:
    """Return `hook` scoped to one stage: `q` becomes `decoder.3.self_attn.q`."""
    return lambda part, value: hook(f"{prefix}.{part}", value)


@dataclass(frozen=True)
class StackContext:
    """The inputs that all stages of one stack share."""

    config: Config
    weights: Weights
    stack: Stack
    stack_input: StackInput
    encoder_output: Array | None = None  # the source of cross-attention's keys and values, [B, S, d]
    kv_cache: KVCache | None = None  # the decoder's keys and values for the preceding tokens

    @cached_property
    def rotation(self) -> tuple[Array, Array] | None:
        """RoPE's cosines and sines, with one column per rotated pair: each [T, pairs]."""
        compute = POSITION_ENCODINGS[self.config.positions].compute_rotation
        return compute(self.config, self.weights, self.stack, self.stack_input.positions) if compute else None

    @cached_property
    def position_bias(self) -> Array | None:
        """The bias on the self-attention scores, [H, T, S]."""
        compute = POSITION_ENCODINGS[self.config.positions].compute_bias
        return compute(self.config, self.weights, self.stack, self.stack_input.positions) if compute else None


def run_forward_pass(
    config: Config,
    weights: Weights,
    inputs: Inputs,
    hook: Hook = identity_hook,
    *,
    start_at: str | None = None,
    stop_at: str | None = None,
    cached_activations: Tensors = NO_TENSORS,
    kv_cache: KVCache | None = None,
) -> Array:
    """Run the stages from `start_at` to `stop_at`, both inclusive, and return the last one's output, [B, T, d].

    By default all stages run, and `compute_logits` turns the result into logits.
    `cached_activations` provides the outputs of the stages before `start_at`. The pass extends `kv_cache`.
    """
    outputs = dict(cached_activations)
    for stack, stages in groupby(config.select_stages(start_at, stop_at), lambda stage: stage.stack):
        context = StackContext(config, weights, stack, inputs[stack], outputs.get(ENCODER_OUTPUT), kv_cache)
        for stage in stages:
            match stage:
                case Embedding():
                    output = embed_tokens(stage, context, prefix_hook(stage.name, hook))
                case Sublayer():
                    output = run_sublayer(outputs, stage, context, prefix_hook(stage.name, hook))
                case StackOutput():
                    output = hook(stage.name, apply_final_norm(config, weights, stack, outputs[stage.input_name]))
            outputs[stage.output_name] = output
            for name in config.last_uses[stage.name]:
                outputs.pop(name, None)
    return output


def embed_tokens(embedding: Embedding, context: StackContext, hook: Hook) -> Array:
    """stream = E[token] + P[position], [B, T, d]. For an image or audio, another input encoder replaces E[token]."""
    config, weights, stack_input = context.config, context.weights, context.stack_input
    stream = hook("token", get_input_encoder(config, context.stack).embed(config, weights, stack_input, hook))
    if embed_positions := POSITION_ENCODINGS[config.positions].compute_embeddings:  # learned or sinusoidal
        stream = stream + hook("position", embed_positions(config, weights, context.stack, stack_input.position_ids))
    if config.token_types:  # BERT: the first or the second text of a pair
        stream = stream + hook("type", ops.gather_rows(weights[f"{embedding.name}.type"], stack_input.type_ids))
    return hook("stream", apply_norm(config, weights, embedding.output_norm, stream))


def run_sublayer(streams: Tensors, sublayer: Sublayer, context: StackContext, hook: Hook) -> Array:
    """Apply `sublayer` with its residual connection, and return the new stream, [B, T, d].

    pre-norm:   stream + sublayer(norm(stream))
    post-norm:  norm(stream + sublayer(stream))
    parallel:   stream + ffn(norm(the block's input))
    """
    config, weights = context.config, context.weights
    compute_output = compute_attention if sublayer.is_attention else compute_ffn

    x = hook("read", apply_norm(config, weights, sublayer.input_norm, streams[sublayer.input_name]))
    stream = streams[sublayer.residual_name] + hook("write", compute_output(x, sublayer, context, hook))
    if sublayer.output_norm:
        stream = apply_norm(config, weights, sublayer.output_norm, hook("sum", stream))
    return hook("stream", stream)


def compute_attention(x: Array, sublayer: Sublayer, context: StackContext, hook: Hook) -> Array:
    """softmax(Q Kᵀ / √d_head) V for each head, concatenated and projected by Wᴼ"""
    q = hook("q", project_heads(x, sublayer, "q", context))  # [B, H, T, d_head]
    k = hook("k", compute_keys_or_values(x, sublayer, "k", context))  # [B, H, S, d_head]
    v = hook("v", compute_keys_or_values(x, sublayer, "v", context))  # [B, H, S, d_head]

    scores = multiply_heads(q * context.config.score_scale, k.swapaxes(-1, -2))  # [B, H, T, S]
    if sublayer.kind == "self_attn" and context.position_bias is not None:
        scores = scores + context.position_bias
    scores = hook("scores", scores)
    mask = hook("mask", context.stack_input.masks[sublayer.name])  # [B, T, S]
    pattern = hook("pattern", ops.compute_softmax(scores, mask[:, None]))  # each row sums to 1

    z = hook("z", multiply_heads(pattern, v))  # [B, H, T, d_head]
    concatenated = z.swapaxes(1, 2).reshape(z.shape[0], z.shape[2], -1)  # [B, T, H · d_head]
    return apply_projection(context.weights, f"{sublayer.name}.out", concatenated)


def compute_keys_or_values(x: Array, sublayer: Sublayer, part: str, context: StackContext) -> Array:
    """Return `part`, "k" or "v", [B, H, S, d_head]: of the encoder output in cross-attention, else of this stack.

    In grouped-query attention, adjacent heads share keys and values. A KV cache holds and returns those only once.
    """
    name, kv_cache = f"{sublayer.name}.{part}", context.kv_cache if sublayer.stack == "decoder" else None
    if sublayer.kind == "cross_attn":
        if kv_cache and name in kv_cache.tensors:
            return kv_cache.tensors[name]
        assert context.encoder_output is not None
        x = context.encoder_output
    projected = project_heads(x, sublayer, part, context)
    return kv_cache.append_rows(name, projected) if kv_cache else repeat_heads(projected, context.config.heads)


def project_heads(x: Array, sublayer: Sublayer, part: str, context: StackContext) -> Array:
    """Project `x` to `part`, "q", "k" or "v", and split the columns by head: [B, T, d] → [B, H, T, d_head]."""
    config = context.config
    y = apply_projection(context.weights, f"{sublayer.name}.{part}", x)
    y = y.reshape(*y.shape[:2], -1, config.head_width).swapaxes(1, 2)
    y = apply_norm(config, context.weights, sublayer.get_head_norm(part), y)  # QK-norm, if any
    if sublayer.kind == "self_attn" and part != "v" and context.rotation is not None:
        y = ops.rotate_pairs(y, *context.rotation)
    return y


def repeat_heads(x: Array, head_count: int) -> Array:
    """Repeat each shared head for its group: [B, H_kv, S, d_head] → [B, H, S, d_head]."""
    group_size = head_count // x.shape[1]
    return x if group_size == 1 else x[:, np.arange(head_count) // group_size]


def multiply_heads(x: Array, y: Array) -> Array:
    """x @ y for each head. If `y` has fewer heads than `x`, adjacent heads of `x` share one of them."""
    if x.shape[1] == y.shape[1]:
        return x @ y
    product = x.reshape(x.shape[0], y.shape[1], -1, *x.shape[2:]) @ y[:, :, None]
    return product.reshape(-1, *x.shape[1:3], y.shape[-1])


def compute_ffn(x: Array, sublayer: Sublayer, context: StackContext, hook: Hook) -> Array:
    """activation(x W_up) W_down, or if gated (activation(x W_gate) · x W_up) W_down, for each token independently"""
    config, weights, name = context.config, context.weights, sublayer.name

    pre = hook("pre", apply_projection(weights, f"{name}.gate" if config.gated else f"{name}.up", x))  # [B, T, d_ff]
    act = ops.apply_activation(pre, config.activation)
    if config.gated:
        act = act * apply_projection(weights, f"{name}.up", x)
    return apply_projection(weights, f"{name}.down", hook("act", act))


def apply_final_norm(config: Config, weights: Weights, stack: Stack, stream: Array) -> Array:
    """Normalize the last stream of a pre-norm stack. In a post-norm stack it is already normalized."""
    return apply_norm(config, weights, config.get_stack_output(stack).output_norm, stream)


def compute_logits(
    config: Config, weights: Weights, output: Array, token_ids: Array | None = None, hook: Hook = identity_hook
) -> Array:
    """logits = output · Eᵀ: [..., d] → [..., V]. With `token_ids`, compute only those columns.

    A classifier's matrix has one row per label instead of one per token.
    """
    head = config.get_output_head()
    for step in head.steps:
        match step:
            case "output.dense":
                output = apply_projection(weights, step, output)
            case "output.act":
                output = ops.apply_activation(output, head.activation)
            case "output.norm":
                output = apply_norm(config, weights, step, output)
            case "output.scaled":
                output = output * (1 / math.sqrt(config.width))
        output = hook(step, output)
    unembedding, bias = get_unembedding_matrix(config, weights), weights.get("output.bias")
    if token_ids is not None:
        unembedding, bias = unembedding[token_ids], None if bias is None else bias[token_ids]
    return ops.apply_linear(output, unembedding.T, bias)


def get_unembedding_matrix(config: Config, weights: Weights) -> Array:
    return weights[config.get_output_head().matrix_name]  # [V, d]


def apply_projection(weights: Weights, name: str, x: Array) -> Array:
    """x W + b, with `{name}.weight` and any `{name}.bias`"""
    return ops.apply_linear(x, weights[f"{name}.weight"], weights.get(f"{name}.bias"))


def apply_norm(config: Config, weights: Weights, name: str | None, x: Array) -> Array:
    """Apply LayerNorm or RMSNorm over the last axis, with `{name}.gain` and `{name}.bias`. None is the identity."""
    if name is None:
        return x
    gain, bias = weights[f"{name}.gain"], weights.get(f"{name}.bias")
    return ops.normalize_rows(x, gain, bias, config.norm_eps, config.norm == "layer")
