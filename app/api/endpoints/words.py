"""The analyses of input text: which tokens a prediction depends on, and which passages activate a neuron or head."""

from pydantic import Field, StrictInt

from streamglass.model import analysis
from streamglass.model.analysis.jobs import Job, JobProgress
from streamglass.model.analysis.passages import search
from streamglass.model.analysis.saliency import integrated_gradients
from streamglass.model.analysis.saliency.schemas import Saliency, SaliencyMethod, SaliencyProgress
from streamglass.model.transformer.stages import Stack

from ...services.context import RequestContext
from ..declaration import EndpointGroup
from ..schemas import SublayerName
from .analysis import MAX_ITEM_COUNT, ModelRequest, QuestionRequest

group = EndpointGroup("Words")


class SaliencyRequest(QuestionRequest):
    method: SaliencyMethod = Field("occlusion", description="How each token's embedding is scored.")
    word_starts: dict[Stack, list[StrictInt]] | None = Field(
        None, description="By stack, the position of each word's first token. It replaces that stack's default words."
    )


class PassagesRequest(ModelRequest):
    station: SublayerName
    neuron: StrictInt | None = Field(None, description="A neuron's index, if `station` is an FFN.")
    head: StrictInt | None = Field(None, description="A head's index, if `station` is an attention sublayer.")
    text: str | None = Field(None, description="The text to search, one passage per line. Omitted: the bundled one.")
    count: StrictInt = Field(search.DEFAULT_PASSAGE_COUNT, ge=1, le=MAX_ITEM_COUNT)


@group.declare_endpoint("POST", "/api/saliency")
def compute_saliency(body: SaliencyRequest, context: RequestContext) -> Job[Saliency, SaliencyProgress]:
    """The effect of each token and word on a logit or logit difference, by occlusion or integrated gradients."""
    run = context.get_run(body.experiment)
    job = analysis.compute_saliency(run, body.question, body.method, body.word_starts)
    if body.method == "integrated_gradients":
        context.reserve_job_memory(integrated_gradients.estimate_job_bytes(run))
    return job


@group.declare_endpoint("POST", "/api/passages")
def find_top_passages(body: PassagesRequest, context: RequestContext) -> Job[search.TopPassages, JobProgress]:
    """The passages of a text on which one neuron or head of the baseline model is most active."""
    model = context.get_model(body.model)
    job = analysis.find_top_passages(
        model, body.station, neuron=body.neuron, head=body.head, text=body.text, count=body.count
    )
    context.reserve_job_memory(search.estimate_job_bytes(model, body.text))
    return job
