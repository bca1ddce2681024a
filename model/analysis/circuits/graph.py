"""A pre-norm decoder as a graph. Its residual stream is a sum, so each input is a sum of earlier outputs.

A *source* is an output: of the embedding, a head or an FFN. A *port* is an input: a head's q, k or v, an FFN's or the
logits'. An edge connects a port to a source that precedes it, so values by edge form a matrix, [ports, sources].
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, get_args

import numpy as np

from ...errors import Refusal
from ...kernels.arrays import Array
from ...transformer.config import Config
from ...transformer.stages import StackOutput, Sublayer
from .schemas import CircuitEdge, CircuitNode, EdgeReference, HeadInput

LOGITS = "logits"
HEAD_INPUTS: tuple[HeadInput, ...] = get_args(HeadInput)

type ReaderStage = Sublayer | StackOutput


class Node(NamedTuple):
    name: str
    head: int | None = None

    def __str__(self) -> str:
        return self.name if self.head is None else f"{self.name}[{self.head}]"

    def to_json(self) -> CircuitNode:
        return {"name": self.name} if self.head is None else {"name": self.name, "head": self.head}


class Port(NamedTuple):
    node: Node
    input: HeadInput | None = None

    def __str__(self) -> str:
        return f"{self.node}.{self.input}" if self.input else str(self.node)


class Edge(NamedTuple):
    port_index: int
    source_index: int


@dataclass(frozen=True)
class GraphStage:
    stage: ReaderStage
    ports: slice
    sources: slice  # its own outputs
    upstream_count: int  # each of its ports reads the first `upstream_count` sources


class EdgeGraph:
    """`sources`, `ports` and `stages` are in execution order. Source 0 is the embedding, and the last port `logits`."""

    def __init__(self, config: Config) -> None:
        _check_architecture(config)
        embedding = config.get_embedding("decoder")
        self.sources, self.ports, self.stages = [Node(embedding.name)], list[Port](), list[GraphStage]()
        source_counts = {embedding.output_name: 1}  # by stream name
        stages: list[ReaderStage] = [*config.sublayers.values(), config.get_stack_output("decoder")]
        for stage in stages:
            port_start, source_start = len(self.ports), len(self.sources)
            if isinstance(stage, StackOutput):
                self.ports.append(Port(Node(LOGITS)))
            elif stage.is_attention:
                heads = [Node(stage.name, head) for head in range(config.heads)]
                self.ports += [Port(node, part) for part in HEAD_INPUTS for node in heads]
                self.sources += heads
            else:
                self.ports.append(Port(Node(stage.name)))
                self.sources.append(Node(stage.name))
            ports, sources = slice(port_start, len(self.ports)), slice(source_start, len(self.sources))
            self.stages.append(GraphStage(stage, ports, sources, source_counts[stage.input_name]))
            source_counts[stage.output_name] = len(self.sources)

    @cached_property
    def edge_mask(self) -> Array:
        """True for every edge, [ports, sources]."""
        mask = np.zeros((len(self.ports), len(self.sources)), bool)
        for stage in self.stages:
            mask[stage.ports, : stage.upstream_count] = True
        return mask

    @cached_property
    def edge_count(self) -> int:
        return int(self.edge_mask.sum())

    @cached_property
    def source_indices(self) -> dict[Node, int]:
        return {node: index for index, node in enumerate(self.sources)}

    @cached_property
    def port_indices(self) -> dict[Port, int]:
        return {port: index for index, port in enumerate(self.ports)}

    def build_mask(self, edges: list[Edge]) -> Array:
        """Return a matrix that is true for `edges`, [ports, sources]."""
        mask = np.zeros_like(self.edge_mask)
        mask[[edge.port_index for edge in edges], [edge.source_index for edge in edges]] = True
        return mask

    def find_edge(self, reference: EdgeReference) -> Edge:
        source = Node(reference.source.name, reference.source.head)
        port = Port(Node(reference.target.name, reference.target.head), reference.input)
        if source in self.source_indices and port in self.port_indices:
            edge = Edge(self.port_indices[port], self.source_indices[source])
            if self.edge_mask[edge]:
                return edge
        raise Refusal(
            "unknown_edge",
            "This model has no edge from {source} to {target}. The source must precede the target, "
            "an attention sublayer needs “head”, and only a head has an “input”.",
            source=str(source),
            target=str(port),
        )

    def describe_edge(self, edge: Edge, score: float) -> CircuitEdge:
        source, port = self.sources[edge.source_index], self.ports[edge.port_index]
        return {"source": source.to_json(), "target": port.node.to_json(), "input": port.input, "score": score}


def _check_architecture(config: Config) -> None:
    if config.family != "decoder":
        raise Refusal(
            "circuit_needs_decoder",
            "A circuit explains a decoder's next token, and this model has an encoder. Choose a decoder-only model.",
        )
    if any(sublayer.output_norm for sublayer in config.sublayers.values()):
        raise Refusal(
            "circuit_needs_pre_norm",
            "This model normalizes after each sublayer, so its residual stream is not a sum of edges. "
            "Choose a pre-norm model.",
        )
