"""Running an experiment, and reading its tensors and predictions."""

from typing import Self, TypedDict

from pydantic import Field, StrictBool, StrictInt, model_validator

from streamglass.model import Experiment, Refusal
from streamglass.model.analysis import causal_leak, logit_lens
from streamglass.model.analysis.matrix_images import MAX_IMAGE_COUNT, ImageSpec, MatrixImage, render_images
from streamglass.model.analysis.overview import RunOverview, build_overview
from streamglass.model.analysis.screen import ScreenDetails, Selection, build_screen
from streamglass.model.analysis.stream_images import StreamImages, render_stream_images
from streamglass.model.experiments.chat import list_messages, render_chat
from streamglass.model.runs import predictions
from streamglass.model.tokenization.lost_characters import find_lost_characters
from streamglass.model.tokenization.out_of_vocabulary import find_unknown_words
from streamglass.model.tokenization.word_search import find_word_position
from streamglass.model.transformer.stages import Stack

from ...services.context import RequestContext
from ..declaration import EndpointGroup
from ..schemas import ExperimentRequest, PositionRequest, TensorResponse, build_tensor_response, check_response_size

group = EndpointGroup("Runs")


class TensorRequest(ExperimentRequest):
    name: str = Field(description="A tensor's name.", examples=["decoder.0.self_attn.pattern"])
    head: StrictInt | None = Field(None, description="Selects one head, and drops that axis.")
    position: StrictInt | None = Field(None, description="Selects one index of the second-to-last axis, and drops it.")
    start: StrictInt | None = Field(None, ge=0, description="The first index of a slice of that axis.")
    stop: StrictInt | None = Field(None, ge=0, description="The first index after the slice.")

    @property
    def has_slice(self) -> bool:
        return self.start is not None or self.stop is not None

    @model_validator(mode="after")
    def check_row_selection(self) -> Self:
        if self.has_slice and self.position is not None:
            raise Refusal("position_and_slice", "Specify either “position”, or “start” and “stop”, but not both.")
        return self


class ImagesRequest(ExperimentRequest):
    images: list[ImageSpec] = Field(max_length=MAX_IMAGE_COUNT, description="The matrices to draw.")


class ImagesResponse(TypedDict):
    images: list[MatrixImage]


class StreamsRequest(ExperimentRequest):
    difference: StrictBool = Field(False, description="Subtracts the baseline's streams.")


class ScreenRequest(StreamsRequest):
    """An experiment and the page's selection. A selected item that the run lacks is ignored."""

    stack: Stack | None = Field(None, description="The selected token's stack. Omitted: the last one.")
    station: str | None = Field(None, description="The selected sublayer, whose stack overrides `stack`.")
    position: StrictInt | None = Field(None, description="The selected token. Omitted: the predicting one.")


class LensRequest(PositionRequest):
    after: frozenset[str] = Field(frozenset(), description="The embedding and sublayers to read. Omitted: all.")


class LeakRequest(ExperimentRequest):
    rewrite: str | None = Field(
        None, description="The decoder's text with another ending. Omitted: its last two tokens are replaced."
    )


class LocateRequest(ExperimentRequest):
    word: str = Field(max_length=1000, description="The text to find. Case and whitespace are ignored.")


class TokenLocation(TypedDict):
    position: int
    id: int


class RunResponse(RunOverview):
    outside: list[str]  # the words of the text that a built-in model was not trained on
    lost_characters: list[str]  # those of the input that the tokenizer drops or encodes as its unknown token
    chat_text: str | None  # with `chat`, the output of the model's template
    revision: str  # of the model's files


class ScreenResponse(ScreenDetails):
    run: RunResponse


@group.declare_endpoint("POST", "/api/run", is_cached=True, is_batched=True)
def run_experiment(body: Experiment, context: RequestContext) -> RunResponse:
    """The tokens, the top predictions, the norm of every write and stream, and a thumbnail of every head."""
    return _build_run_response(build_overview(context.get_run(body), context.get_run(body.baseline)), body, context)


@group.declare_endpoint("POST", "/api/screen", is_cached=True, is_batched=True)
def get_screen(body: ScreenRequest, context: RequestContext) -> ScreenResponse:
    """The responses of `run`, `next`, `lens`, `streams` and `attention` that the page shows for a selection."""
    run, baseline = context.get_run(body.experiment), context.get_run(body.experiment.baseline)
    overview, details = build_screen(run, baseline, Selection(body.stack, body.station, body.position, body.difference))
    return {"run": _build_run_response(overview, body.experiment, context), **details}


def _build_run_response(overview: RunOverview, experiment: Experiment, context: RequestContext) -> RunResponse:
    entry, vocabulary = context.get_entry(experiment.model), context.get_model(experiment.model).vocabulary
    chat, text = experiment.chat, experiment.text
    texts = [message.content for message in list_messages(chat, text)] if chat else [text]
    return {
        **overview,
        "outside": find_unknown_words("\n".join(texts), vocabulary, entry.get_card().words),
        "lost_characters": find_lost_characters([*texts, experiment.target or ""], vocabulary),
        "chat_text": render_chat(vocabulary, chat, text) if chat else None,
        "revision": entry.revision,
    }


@group.declare_endpoint("POST", "/api/streams", is_cached=True)
def get_stream_images(body: StreamsRequest, context: RequestContext) -> StreamImages:
    """An image of the residual stream after each stage, with one row per token."""
    baseline = context.get_run(body.experiment.baseline) if body.difference else None
    return render_stream_images(context.get_run(body.experiment), baseline)


@group.declare_endpoint("POST", "/api/locate", is_cached=True)
def locate_word(body: LocateRequest, context: RequestContext) -> dict[str, TokenLocation]:
    """The token at which `word` first ends, in each stack that contains it. No model runs."""
    model = context.get_model(body.experiment.model)
    return {
        stack: {"position": position, "id": ids[position]}
        for stack, ids in model.encode_experiment(body.experiment).items()
        if stack in model.config.token_stacks
        and (position := find_word_position(model.vocabulary, ids, body.word)) is not None
    }


@group.declare_endpoint("POST", "/api/tensor", is_cached=True)
def get_tensor(body: TensorRequest, context: RequestContext) -> TensorResponse:
    """Any tensor of the run, exact in float32."""
    run, rows = context.get_run(body.experiment), slice(body.start, body.stop) if body.has_slice else body.position
    check_response_size(run.get_shape(body.name, body.head, rows))
    return build_tensor_response(run.tensor(body.name, body.head, rows))


@group.declare_endpoint("POST", "/api/images", is_cached=True)
def get_images(body: ImagesRequest, context: RequestContext) -> ImagesResponse:
    """Matrices of the run and of its model, each pooled to a maximum size and quantized to int8."""
    run, baseline = context.get_run(body.experiment), context.get_run(body.experiment.baseline)
    return {"images": render_images(run, baseline, body.images)}


@group.declare_endpoint("POST", "/api/next", is_cached=True, is_batched=True)
def compare_predictions(body: PositionRequest, context: RequestContext) -> predictions.PredictionComparison:
    """The top tokens at a position, with and without the interventions, and the loss if the target is known."""
    run, baseline = context.get_run(body.experiment), context.get_run(body.experiment.baseline)
    return predictions.compare_predictions(run, baseline, body.position)


@group.declare_endpoint("POST", "/api/loss", is_cached=True)
def compute_losses(body: ExperimentRequest, context: RequestContext) -> predictions.LossReport:
    """The top token and the loss at every position, in nats."""
    return predictions.compute_losses(context.get_run(body.experiment))


@group.declare_endpoint("POST", "/api/lens", is_cached=True, is_batched=True)
def compute_lens_row(body: LensRequest, context: RequestContext) -> logit_lens.LensRow:
    """The logit lens at one position: the top token after the embedding and after each sublayer of the last stack."""
    return logit_lens.compute_lens_row(context.get_run(body.experiment), body.position, body.after)


@group.declare_endpoint("POST", "/api/leak", is_cached=True)
def measure_leak(body: LeakRequest, context: RequestContext) -> causal_leak.LeakReport:
    """The change in the output at earlier positions when the end of the decoder's text is rewritten."""
    return causal_leak.measure_leak(context.get_run(body.experiment), body.rewrite)
