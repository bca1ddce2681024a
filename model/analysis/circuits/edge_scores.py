"""Edge attribution patching with integrated gradients (EAP-IG; Hanna et al., 2024).

    score(source → port) = (clean output - corrupted output of source) · mean gradient of the metric at port

The mean is over points on the line from the corrupted embeddings to the clean ones. Backpropagation goes one stage at
a time and recomputes the stage from its recorded input, so it retains the intermediates of one stage only.
"""

from collections.abc import Generator, Sequence

import numpy as np

from ...kernels.arrays import Array
from ...transformer.stages import Sublayer
from .graph import EdgeGraph
from .port_gradients import backpropagate_metric, backpropagate_sublayer
from .window_runs import WindowRunner, get_output_name

GRADIENT_PASS_COST = 4  # in forward passes: one to record, one to recompute, one backward, and one for the ports
DIFFERENCE_COST = 2


def list_midpoints(step_count: int) -> list[float]:
    """Return the points of the midpoint rule, where 0 is the corrupted text and 1 the clean one."""
    return [(step + 0.5) / step_count for step in range(step_count)]


def count_scoring_passes(step_count: int) -> int:
    return DIFFERENCE_COST + GRADIENT_PASS_COST * step_count


def score_edges(graph: EdgeGraph, runner: WindowRunner, points: Sequence[float]) -> Generator[int, None, Array]:
    """Return the scores summed over the batch's pairs, [ports, sources]. Each step yields its cost in passes."""
    differences = _compute_source_differences(graph, runner)
    yield DIFFERENCE_COST
    scores = np.zeros(graph.edge_mask.shape)
    for point in points:
        embeddings = runner.corrupted_embeddings + point * differences[0]
        yield from _accumulate_scores(graph, runner, embeddings, differences.reshape(len(differences), -1), scores)
        yield GRADIENT_PASS_COST
    return scores / len(points)


def _compute_source_differences(graph: EdgeGraph, runner: WindowRunner) -> Array:
    """Return each source's clean output minus its corrupted output, [sources, B, T, d]."""
    clean = runner.record_pass(runner.clean_embeddings, include_outputs=True)
    corrupted = runner.record_pass(runner.corrupted_embeddings, include_outputs=True)
    outputs = []
    for item in graph.stages:
        if isinstance(item.stage, Sublayer):
            name = get_output_name(item.stage)
            outputs.append((item.stage, item.sources, clean.pop(name) - corrupted.pop(name)))
    del clean, corrupted  # before the largest allocation
    differences = np.empty((len(graph.sources), *runner.clean_embeddings.shape), runner.clean_embeddings.dtype)
    differences[0] = runner.clean_embeddings - runner.corrupted_embeddings
    for sublayer, sources, output in outputs:
        runner.write_node_outputs(sublayer, output, np.arange(sources.stop - sources.start), out=differences[sources])
    return differences


def _accumulate_scores(
    graph: EdgeGraph, runner: WindowRunner, embeddings: Array, differences: Array, scores: Array
) -> Generator[int]:
    """Add to `scores` the products of `differences`, [sources, B · T · d], and the gradients at `embeddings`."""
    streams = runner.record_pass(embeddings, include_outputs=False)
    stream_gradients: dict[str, Array] = {}
    for item in reversed(graph.stages):
        stage, stream, upstream = item.stage, streams[item.stage.input_name], slice(item.upstream_count)
        if isinstance(stage, Sublayer):
            output_gradient = stream_gradients.pop(stage.output_name)
            stream_gradients[stage.residual_name] = stream_gradients.get(stage.residual_name, 0) + output_gradient
            gradients = backpropagate_sublayer(runner, stage, stream, output_gradient)
        else:
            gradients = backpropagate_metric(runner, stream)
        scores[item.ports, upstream] += gradients.reshape(len(gradients), -1) @ differences[upstream].T
        stream_gradients[stage.input_name] = stream_gradients.get(stage.input_name, 0) + gradients.sum(axis=0)
        del gradients
        yield 0
