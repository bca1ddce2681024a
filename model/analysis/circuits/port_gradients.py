"""The gradient of the metric at each port of one stage.

Ordinary backpropagation sums the gradients of all heads at the sublayer's input. Here it stops at q, k and v, and each
head's gradient then goes separately through that head's columns of the projection, and through the norm.
"""

from collections.abc import Iterator
from functools import partial

import numpy as np
from autograd import make_vjp

from ...kernels.arrays import Array
from ...kernels.gradients import ArrayWatcher, compute_watched_gradients
from ...transformer.forward import apply_projection, repeat_heads
from ...transformer.names import get_part
from ...transformer.stages import Sublayer
from .graph import HEAD_INPUTS
from .schemas import HeadInput
from .window_runs import WindowRunner


def backpropagate_metric(runner: WindowRunner, last_stream: Array) -> Array:
    """Return the gradient at the logits' port, [1, B, T, d]."""
    _, gradients = compute_watched_gradients(
        lambda watch_array: runner.compute_metrics(watch_array("stream", last_stream)).sum()
    )
    return gradients["stream"][None]


def backpropagate_sublayer(runner: WindowRunner, sublayer: Sublayer, stream: Array, write_gradient: Array) -> Array:
    """Return the gradient at each port of `sublayer`, in the graph's order, [ports, B, T, d]. All read `stream`."""
    stream, head_count = np.ascontiguousarray(stream), runner.config.heads  # the layout of the gradients

    def project_output(watch_array: ArrayWatcher) -> Array:
        def watch_input(name: str, value: Array) -> Array:
            if (part := get_part(name)) in HEAD_INPUTS:  # heads that share keys and values have separate ports
                return watch_array(part, repeat_heads(value, head_count))
            return watch_array(part, value) if part == "read" and not sublayer.is_attention else value

        output, _ = runner.run_sublayers(sublayer, sublayer, stream, watch_input)
        return (output * write_gradient).sum()

    _, gradients = compute_watched_gradients(project_output)
    backpropagate_norm, read = make_vjp(partial(runner.normalize_input, sublayer))(stream)
    if not sublayer.is_attention:
        return backpropagate_norm(gradients["read"])[None]
    port_gradients = np.empty((len(HEAD_INPUTS), head_count, *stream.shape), stream.dtype)
    for part, part_gradients in zip(HEAD_INPUTS, port_gradients, strict=True):
        window_gradient = gradients[part][:, :, -stream.shape[1] :]
        for head, gradient in enumerate(_backpropagate_projection(runner, sublayer, part, read, window_gradient)):
            part_gradients[head] = backpropagate_norm(gradient)
    return port_gradients.reshape(-1, *stream.shape)


def _backpropagate_projection(
    runner: WindowRunner, sublayer: Sublayer, part: HeadInput, read: Array, gradient: Array
) -> Iterator[Array]:
    """Yield each head's term of the gradient at `read`, [B, T, d], given that at `part`, [B, H, T, d_head].

    With an identity weight, `project_heads` is only its steps after the product, such as RoPE. One VJP of those covers
    all heads, with each head as a text of the batch.
    """
    batch_size, head_count, token_count, head_width = gradient.shape
    product = apply_projection(runner.model.weights, f"{sublayer.name}.{part}", read)
    heads = repeat_heads(product.reshape(batch_size, token_count, -1, head_width).swapaxes(1, 2), head_count)
    identity = np.eye(head_width, dtype=read.dtype)
    backpropagate_heads, _ = make_vjp(runner.project_with_weights)(
        heads.reshape(-1, token_count, head_width), sublayer, part, identity, None
    )
    product_gradient = backpropagate_heads(gradient.reshape(-1, 1, token_count, head_width)).reshape(gradient.shape)
    for head in range(head_count):
        weight, _ = runner.get_head_weights(sublayer, part, head)
        yield (product_gradient[:, head].reshape(-1, head_width) @ weight.T).reshape(read.shape)
