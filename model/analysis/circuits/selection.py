"""Choosing a connected circuit from the edge scores."""

from bisect import bisect_left
from dataclasses import dataclass

import numpy as np

from ...kernels.arrays import Array
from .graph import Edge, EdgeGraph, Node

MAX_CURVE_POINT_COUNT = 12


@dataclass(frozen=True)
class Selection:
    edges: list[Edge]
    connected_sizes: list[int]  # ascending. Each edge of such a prefix is on a path from the embedding to the logits


def select_edges(graph: EdgeGraph, scores: Array, edge_count: int) -> Selection:
    """Take edges by descending absolute score, each with the path that connects it to the edges before it.

    The path follows each new node's strongest output toward the logits, and its strongest input toward the embedding.
    An edge whose path does not fit in `edge_count` is skipped.
    """
    magnitudes = np.where(graph.edge_mask, np.abs(scores), -1)
    strongest_outputs = [Edge(int(port), source) for source, port in enumerate(magnitudes.argmax(axis=0))]
    strongest_inputs: dict[Node, Edge] = {}
    for port_index in np.argsort(-magnitudes.max(axis=1), kind="stable").tolist():
        strongest_inputs.setdefault(
            graph.ports[port_index].node, Edge(port_index, int(magnitudes[port_index].argmax()))
        )

    nodes, edges, connected_sizes = {graph.sources[0], graph.ports[-1].node}, dict[Edge, None](), list[int]()
    for flat_index in np.argsort(-magnitudes, axis=None, kind="stable")[: graph.edge_count]:
        path = [Edge(*divmod(int(flat_index), len(graph.sources)))]  # the end that is nearest to the logits is first
        while (node := graph.ports[path[0].port_index].node) not in nodes:
            path.insert(0, strongest_outputs[graph.source_indices[node]])
        while (node := graph.sources[path[-1].source_index]) not in nodes:
            path.append(strongest_inputs[node])
        if path[0] not in edges and len(edges) + len(path) <= edge_count:
            edges.update(dict.fromkeys(path))
            nodes.update(graph.sources[edge.source_index] for edge in path)
            connected_sizes.append(len(edges))
        if len(edges) == edge_count:
            break
    return Selection(list(edges), connected_sizes)


def choose_curve_sizes(connected_sizes: list[int]) -> list[int]:
    """Return up to `MAX_CURVE_POINT_COUNT` sizes in a roughly geometric series, including the first and the last."""
    if not connected_sizes:
        return [0]
    targets = np.geomspace(connected_sizes[0], connected_sizes[-1], MAX_CURVE_POINT_COUNT).round()
    return sorted({connected_sizes[bisect_left(connected_sizes, target)] for target in targets})
