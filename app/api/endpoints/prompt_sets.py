"""Prompt sets, and the analyses that average over one."""

from typing import TypedDict

from pydantic import Base64Bytes, Field, StrictInt

from streamglass.model import Experiment, analysis
from streamglass.model.analysis.activation_patching import PatchedPart
from streamglass.model.analysis.jobs import Job, JobProgress
from streamglass.model.analysis.prompt_sets import building
from streamglass.model.analysis.prompt_sets.analyses import (
    SetPatching,
    SetPatchingProgress,
    SetProgress,
    SetResult,
    estimate_job_bytes,
    remove_input,
)
from streamglass.model.analysis.prompt_sets.metrics import Metric
from streamglass.model.experiments.schemas import AblationMode, StrictModel
from streamglass.model.tokenization.text_decoding import check_file_size, decode_text_file

from ...services.context import RequestContext
from ..declaration import EndpointGroup
from ..schemas import ExperimentRequest
from .analysis import ModelRequest

group = EndpointGroup("Prompt sets")


class PromptSetRequest(ModelRequest):
    preset: str | None = Field(None, description="The name of a bundled set.")
    template: analysis.Template | None = None
    table: str | None = Field(None, description="CSV with the header `clean,corrupted,positive,negative`.")
    pair_count: StrictInt = Field(building.DEFAULT_PAIR_COUNT, description="Of a bundled set or a template.")
    seed: StrictInt = 0


class PresetList(TypedDict):
    presets: list[str]


class TextFileRequest(StrictModel):
    content: Base64Bytes = Field(description="The file's bytes, in base64.")
    encoding: str | None = Field(None, description="Omitted: it is detected.")


class DecodedText(TypedDict):
    text: str
    encoding: str


class SetRequest(ExperimentRequest):
    """The interventions of `experiment` apply to each pair, except its patches. Its text is only validated."""

    pairs: list[analysis.Pair]

    def list_experiments(self) -> list[Experiment]:
        return [remove_input(self.experiment).model_copy(update={"text": self.experiment.text})]


class SetMetricRequest(SetRequest):
    metric: Metric = Field("logit_difference", description="It is measured at each text's predicting position.")


class SetSweepRequest(SetMetricRequest):
    mode: AblationMode = Field("zero", description="Replace a head's `z` with zeros, or with its mean.")


class SetPatchingRequest(SetMetricRequest):
    part: PatchedPart = Field("stream", description="A stream or write at each position, or a head at all positions.")


@group.declare_endpoint("POST", "/api/prompt-set/presets")
def list_presets(body: ModelRequest, context: RequestContext) -> PresetList:
    """The names of the bundled sets that suit a model's tokenizer."""
    return {"presets": building.list_presets(context.get_model(body.model))}


@group.declare_endpoint("POST", "/api/prompt-set")
def build_prompt_set(body: PromptSetRequest, context: RequestContext) -> Job[building.PromptSet, JobProgress]:
    """The pairs of a bundled set, a template or a table, with their answers as token ids."""
    model = context.get_model(body.model)
    job = building.start_prompt_set(model, body.preset, body.template, body.table, body.pair_count, body.seed)
    if body.preset is None:
        context.reserve_job_memory(estimate_job_bytes(model))
    return job


@group.declare_endpoint("POST", "/api/text-file")
def decode_file(body: TextFileRequest, context: RequestContext) -> DecodedText:
    """The text of a small file, such as a table of pairs."""
    check_file_size(len(body.content))
    text, encoding = decode_text_file(body.content, body.encoding)
    return {"text": text, "encoding": encoding}


@group.declare_endpoint("POST", "/api/prompt-set/attribution")
def attribute_set(body: SetRequest, context: RequestContext) -> Job[SetResult, SetProgress]:
    """Direct logit attribution of each pair's logit difference, with the mean and standard deviation of each part."""
    model = context.get_model(body.experiment.model)
    job = analysis.attribute_set(model, body.pairs, experiment=body.experiment)
    context.reserve_job_memory(estimate_job_bytes(model, body.pairs))
    return job


@group.declare_endpoint("POST", "/api/prompt-set/sweep")
def sweep_set_heads(body: SetSweepRequest, context: RequestContext) -> Job[SetResult, SetProgress]:
    """Ablate each head in turn, on the clean text of each pair."""
    model = context.get_model(body.experiment.model)
    job = analysis.sweep_set_heads(model, body.pairs, body.metric, body.mode, experiment=body.experiment)
    context.reserve_job_memory(estimate_job_bytes(model, body.pairs))
    return job


@group.declare_endpoint("POST", "/api/prompt-set/patching")
def sweep_set_patches(body: SetPatchingRequest, context: RequestContext) -> Job[SetPatching, SetPatchingProgress]:
    """Activation patching: copy one activation at a time from each pair's corrupted text into its clean one."""
    model = context.get_model(body.experiment.model)
    job = analysis.sweep_set_patches(model, body.pairs, body.metric, body.part, experiment=body.experiment)
    context.reserve_job_memory(estimate_job_bytes(model, body.pairs))
    return job
