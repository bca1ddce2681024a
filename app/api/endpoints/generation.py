"""Text generation and sampling."""

from collections.abc import Iterator
from functools import partial
from typing import TypedDict

from pydantic import Field, StrictInt

from streamglass.model import Run
from streamglass.model.analysis.jobs import Job
from streamglass.model.generation import decoding, sampling_report
from streamglass.model.generation.sampling import SamplingOptions
from streamglass.model.runs.predictions import PredictedToken
from streamglass.model.transformer.cost import check_flop_limit

from ...services.context import RequestContext
from ..declaration import EndpointGroup
from ..schemas import ExperimentRequest

group = EndpointGroup("Generation")


class SamplingRequest(SamplingOptions, ExperimentRequest):
    pass


class GenerateRequest(SamplingRequest):
    max_tokens: StrictInt = Field(ge=1, description="The maximum number of new tokens.")

    def count_new_tokens(self) -> int:
        return self.max_tokens


class GenerationProgress(TypedDict):
    token: PredictedToken


@group.declare_endpoint("POST", "/api/generate", is_batched=True)
def generate_text(body: GenerateRequest, context: RequestContext) -> Job[decoding.GenerationResult, GenerationProgress]:
    """Continue the text with the interventions applied. Each progress line has one new token."""
    run = context.get_run(body.experiment)
    tokens = decoding.generate(run, body.max_tokens, body)
    check_flop_limit(partial(decoding.estimate_generation_flops, run), body.max_tokens)
    return _report_tokens(run, tokens)


@group.declare_endpoint("POST", "/api/sampling", is_cached=True, is_batched=True)
def describe_sampling(body: SamplingRequest, context: RequestContext) -> sampling_report.SamplingReport:
    """The effect of temperature, top-k and top-p on the next token's distribution, and the sampled token."""
    return sampling_report.describe_sampling(context.get_run(body.experiment), body)


@group.declare_endpoint("POST", "/api/decode")
def decode_continuation(body: ExperimentRequest, context: RequestContext) -> decoding.GenerationResult:
    """The tokens and the text of the experiment's `continuation`, as `/api/generate` returns them. No model runs."""
    experiment, model = body.experiment, context.get_model(body.experiment.model)
    model.encode_experiment(experiment)  # validates the continuation
    return decoding.decode_continuation(model.vocabulary, model.encode_prompt(experiment), experiment.continuation)


def _report_tokens(run: Run, tokens: Iterator[PredictedToken]) -> Job[decoding.GenerationResult, GenerationProgress]:
    token_ids = []
    for token in tokens:
        token_ids.append(token["id"])
        yield {"token": token}
    return decoding.decode_continuation(run.model.vocabulary, run.token_ids, token_ids)
