"""Exact runs that keep a subset of the edges. Every other edge carries its source's output from the corrupted run.

input of a port = corrupted stream + Σ (output - corrupted output) over the sources of its kept edges
"""

from collections.abc import Generator, Iterable, Mapping

import numpy as np

from ...errors import check_finite
from ...kernels.arrays import Array
from ...transformer.forward import Tensors, repeat_heads
from ...transformer.names import get_part
from ...transformer.stages import Sublayer
from .graph import HEAD_INPUTS, EdgeGraph, Node, Port
from .window_runs import WindowRunner, get_output_name

BASELINE_PASS_COUNT = 2


def measure_circuits(graph: EdgeGraph, runner: WindowRunner, masks: Iterable[Array]) -> Generator[int, None, Array]:
    """Return the metrics of the clean run, the corrupted run and each mask of kept edges, [2 + masks, B].

    Each step yields its cost in passes.
    """
    last_stream_name = graph.stages[-1].stage.input_name
    clean_stream = runner.record_pass(runner.clean_embeddings, include_outputs=False)[last_stream_name]
    corrupted = runner.record_pass(runner.corrupted_embeddings, include_outputs=True)
    metrics = [runner.compute_metrics(clean_stream), runner.compute_metrics(corrupted[last_stream_name])]
    yield BASELINE_PASS_COUNT
    for mask in masks:
        metrics.append(runner.compute_metrics(_run_circuit(graph, runner, mask, corrupted)))
        yield 1
    return check_finite(np.array(metrics, np.float64), "logits")


def _run_circuit(graph: EdgeGraph, runner: WindowRunner, mask: Array, corrupted: Tensors) -> Array:
    """Return the input of the logits' port, [B, T, d]. A sublayer with no kept input or output is not run."""
    source_indices = np.union1d(0, np.flatnonzero(mask.any(axis=0)))  # the embedding, and the sources that are read
    differences = np.zeros((len(source_indices), *runner.clean_embeddings.shape), runner.clean_embeddings.dtype)
    differences[0] = runner.clean_embeddings - runner.corrupted_embeddings
    for item in graph.stages:
        stage, stream = item.stage, corrupted[item.stage.input_name]
        start, stop = source_indices.searchsorted([item.sources.start, item.sources.stop])
        port_indices = item.ports.start + np.flatnonzero(mask[item.ports].any(axis=1))
        port_mask = mask[np.ix_(port_indices, source_indices[:start])]
        inputs = np.tensordot(port_mask.astype(stream.dtype), differences[:start], axes=1)
        inputs += np.ascontiguousarray(stream)
        if isinstance(stage, Sublayer) and len(inputs) and start < stop:
            port_inputs = dict(zip((graph.ports[index] for index in port_indices), inputs, strict=True))
            difference = _run_sublayer(runner, stage, stream, port_inputs) - corrupted[get_output_name(stage)]
            node_indices = source_indices[start:stop] - item.sources.start
            runner.write_node_outputs(stage, difference, node_indices, out=differences[start:stop])
    return inputs[0] if len(inputs) else stream


def _run_sublayer(runner: WindowRunner, sublayer: Sublayer, stream: Array, port_inputs: Mapping[Port, Array]) -> Array:
    """Return the tensor of `get_output_name`. The ports that are not in `port_inputs` read `stream`."""

    def replace_heads(name: str, value: Array) -> Array:
        if (part := get_part(name)) not in HEAD_INPUTS:
            return value
        value = repeat_heads(value, runner.config.heads).copy()  # heads that share keys and values have separate ports
        for port, port_input in port_inputs.items():
            if port.input == part and port.node.head is not None:
                x = runner.normalize_input(sublayer, port_input)
                weight, bias = runner.get_head_weights(sublayer, port.input, port.node.head)
                projected = runner.project_with_weights(x, sublayer, port.input, weight, bias)
                value[:, port.node.head, -x.shape[1] :] = projected[:, 0]
        return value

    stream = port_inputs.get(Port(Node(sublayer.name)), stream)  # an FFN's only port
    name = get_output_name(sublayer)
    _, tensors = runner.run_sublayers(sublayer, sublayer, stream, replace_heads, recorded_names=[name])
    return tensors[name]
