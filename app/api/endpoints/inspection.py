"""The vectors and attention weights of one token, the terms of one number, and the KV cache's layout."""

from pydantic import Field, StrictInt

from streamglass.model.analysis import attention_inspection, explain, inspection
from streamglass.model.analysis.explanation.schemas import Explanation
from streamglass.model.analysis.kv_cache_layout import CacheLayout, describe_kv_cache
from streamglass.model.transformer.stages import Stack

from ...services.context import RequestContext
from ..declaration import EndpointGroup
from ..schemas import ExperimentRequest, PositionRequest, SublayerName

group = EndpointGroup("Inspection")


class SublayerRequest(PositionRequest):
    station: SublayerName


class TrajectoryRequest(PositionRequest):
    stack: Stack


class CellRequest(ExperimentRequest):
    station: SublayerName
    head: StrictInt
    query: StrictInt = Field(description="The query's position.")
    key: StrictInt = Field(description="The key's position.")


class ElementRequest(ExperimentRequest):
    name: str = Field(description="A tensor's name.", examples=["probs"])
    index: list[StrictInt] = Field(max_length=16, description="One index per axis of the tensor.", examples=[[0, 3]])


@group.declare_endpoint("POST", "/api/explain", is_cached=True)
def explain_element(body: ElementRequest, context: RequestContext) -> Explanation:
    """One element of a tensor, the operation that computed it, and that operation's inputs and terms."""
    return explain(context.get_run(body.experiment), body.name, body.index)


@group.declare_endpoint("POST", "/api/station", is_cached=True)
def inspect_stage(
    body: SublayerRequest, context: RequestContext
) -> inspection.SublayerVectors | inspection.EmbeddingVectors:
    """One token's vectors in a sublayer or in `{stack}.embed`, with checks of the identities that relate them."""
    return inspection.inspect_stage(context.get_run(body.experiment), body.station, body.position)


@group.declare_endpoint("POST", "/api/journey", is_cached=True)
def trace_token(body: TrajectoryRequest, context: RequestContext) -> inspection.TokenTrajectory:
    """One token's residual stream after each sublayer, and each sublayer's addition to it."""
    return inspection.trace_token(context.get_run(body.experiment), body.stack, body.position)


@group.declare_endpoint("POST", "/api/attention", is_cached=True)
def get_attention_row(body: SublayerRequest, context: RequestContext) -> attention_inspection.AttentionRow:
    """One query's attention weights in a sublayer, per head and averaged over heads."""
    return attention_inspection.get_attention_row(context.get_run(body.experiment), body.station, body.position)


@group.declare_endpoint("POST", "/api/kv-cache", is_cached=True)
def get_kv_cache_layout(body: ExperimentRequest, context: RequestContext) -> CacheLayout:
    """The size of the decoder's KV cache, the heads that share keys and values, and whether its rows can be reused."""
    return describe_kv_cache(context.get_run(body.experiment))


@group.declare_endpoint("POST", "/api/cell", is_cached=True)
def explain_attention_cell(body: CellRequest, context: RequestContext) -> attention_inspection.AttentionCell:
    """Each term in the computation of one attention weight."""
    run = context.get_run(body.experiment)
    return attention_inspection.explain_attention_cell(run, body.station, body.head, body.query, body.key)
