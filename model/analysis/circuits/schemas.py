"""The arguments and results of the circuit analyses. The field names are JSON keys."""

from collections.abc import Mapping
from typing import Any, Literal, NotRequired, TypedDict

from pydantic import Field, StrictInt

from ...experiments.schemas import StrictModel

HeadInput = Literal["q", "k", "v"]


class CircuitNode(TypedDict):
    name: str  # a sublayer, `decoder.embed` or `logits`
    head: NotRequired[int]


class CircuitEdge(TypedDict):
    source: CircuitNode
    target: CircuitNode
    input: HeadInput | None
    score: float  # the estimated decrease of the metric if the edge is corrupted


class NodeReference(StrictModel):
    """The embedding, a head, an FFN or the logits."""

    name: str = Field(description="A sublayer's name, `decoder.embed` or `logits`.", examples=["decoder.0.ffn"])
    head: StrictInt | None = Field(None, description="Required for an attention sublayer.")


class EdgeReference(StrictModel):
    """The direct path from one node's output to a later node's input, through the residual stream."""

    source: NodeReference
    target: NodeReference
    input: HeadInput | None = Field(None, description="Required if `target` is a head.")
    score: float | None = Field(None, description="Ignored, so that the edges of a result are valid arguments.")


type EdgeLike = EdgeReference | Mapping[str, Any]


class CurvePoint(TypedDict):
    """The run that keeps the first `edge_count` edges."""

    edge_count: int
    circuit: float
    faithfulness: float


class CircuitEvaluation(TypedDict):
    """`clean`, `corrupted` and `circuit` are means of the metric over the pairs."""

    clean: float
    corrupted: float
    circuit: float
    faithfulness: float  # (circuit - corrupted) / (clean - corrupted)
    curve: list[CurvePoint]  # by ascending size. The last point is the whole circuit


class Circuit(CircuitEvaluation):
    edges: list[CircuitEdge]  # in order of selection
    total_edge_count: int  # of the model


class EdgeEffect(TypedDict):
    """`clean`, `corrupted` and `patched` are means of the metric over the pairs."""

    clean: float
    corrupted: float
    patched: float  # the clean run, with only this edge corrupted
    effect: float  # clean - patched, which an edge's score estimates
    effects: list[float]  # by pair
