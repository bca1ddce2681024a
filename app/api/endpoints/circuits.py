"""Circuit discovery, and exact tests of edges."""

from pydantic import Field, StrictInt

from streamglass.model import analysis
from streamglass.model.analysis.circuits.discovery import DEFAULT_EDGE_COUNT, DEFAULT_STEP_COUNT, estimate_job_bytes
from streamglass.model.analysis.circuits.schemas import Circuit, CircuitEvaluation, EdgeEffect, EdgeReference
from streamglass.model.analysis.jobs import Job, JobProgress
from streamglass.model.analysis.prompt_sets.metrics import Metric
from streamglass.model.analysis.prompt_sets.pairs import Pair

from ...services.context import RequestContext
from ..declaration import EndpointGroup
from .analysis import ModelRequest

group = EndpointGroup("Circuits")


class PairsRequest(ModelRequest):
    pairs: list[Pair]
    metric: Metric = Field("logit_difference", description="It is measured at each text's last position.")


class CircuitRequest(PairsRequest):
    edge_count: StrictInt = Field(DEFAULT_EDGE_COUNT, description="More than the model has keeps all edges.")
    step_count: StrictInt = Field(DEFAULT_STEP_COUNT, description="The number of gradients that are averaged.")


class CircuitEvaluationRequest(PairsRequest):
    edges: list[EdgeReference]
    edge_counts: list[StrictInt] = Field([], description="The lengths of further prefixes of `edges` to run.")


class EdgeRequest(PairsRequest):
    edge: EdgeReference


@group.declare_endpoint("POST", "/api/circuit")
def find_circuit(body: CircuitRequest, context: RequestContext) -> Job[Circuit, JobProgress]:
    """Score every edge with integrated gradients, keep a connected circuit, and measure its faithfulness."""
    model = context.get_model(body.model)
    job = analysis.find_circuit(model, body.pairs, body.metric, body.edge_count, body.step_count)
    context.reserve_job_memory(estimate_job_bytes(model, body.pairs, body.edge_count))
    return job


@group.declare_endpoint("POST", "/api/circuit/evaluate")
def evaluate_circuit(body: CircuitEvaluationRequest, context: RequestContext) -> Job[CircuitEvaluation, JobProgress]:
    """Measure the faithfulness of given edges, for example on pairs that the search did not use."""
    model = context.get_model(body.model)
    job = analysis.evaluate_circuit(model, body.pairs, body.edges, body.metric, body.edge_counts)
    context.reserve_job_memory(estimate_job_bytes(model, body.pairs, len(body.edges)))
    return job


@group.declare_endpoint("POST", "/api/circuit/edge")
def patch_edge(body: EdgeRequest, context: RequestContext) -> Job[EdgeEffect, JobProgress]:
    """Path patching: the exact decrease of the metric when only one edge of the clean run is corrupted."""
    model = context.get_model(body.model)
    job = analysis.patch_edge(model, body.pairs, body.edge, body.metric)
    context.reserve_job_memory(estimate_job_bytes(model, body.pairs, 1))
    return job
