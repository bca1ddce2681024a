"""The interpretability methods."""

from typing import TypedDict

from pydantic import Field, StrictBool, StrictInt

from streamglass.model import Chat, Edit, Experiment, OtherText, analysis
from streamglass.model.analysis.activation_patching import PatchedPart, PatchSweep
from streamglass.model.analysis.direct_logit_attribution import Attribution, SourceAttribution
from streamglass.model.analysis.edit_evaluation import EditReport
from streamglass.model.analysis.head_ablation import HeadSweep
from streamglass.model.analysis.head_detection import HeadScores
from streamglass.model.analysis.jobs import Job, JobProgress
from streamglass.model.analysis.logit_lens import LensTrack
from streamglass.model.analysis.logit_lens_grid import LensGrid, LensGridProgress
from streamglass.model.analysis.nearest_embeddings import DEFAULT_NEIGHBOR_COUNT, NeighborReport
from streamglass.model.analysis.neuron_ranking import DEFAULT_NEURON_COUNT, NeuronRanking
from streamglass.model.analysis.stream_comparison import StreamComparison
from streamglass.model.analysis.sweeps import SweepProgress
from streamglass.model.errors import check_index
from streamglass.model.experiments import outputs, spellings
from streamglass.model.experiments.chat import render_chat
from streamglass.model.experiments.encoding import check_text, check_token_count
from streamglass.model.experiments.schemas import AblationMode, StrictModel
from streamglass.model.tokenization.merges import MergeTrace, trace_merges
from streamglass.model.tokenization.vocabulary import Token

from ...services.context import RequestContext
from ..declaration import EndpointGroup
from ..schemas import ExperimentRequest, PositionRequest, SublayerName

group = EndpointGroup("Analysis")

MAX_ITEM_COUNT = 64  # neurons, neighbors or prompts


class TargetTokenRequest(PositionRequest):
    token: StrictInt = Field(description="A token's id, or a label's index.")


class QuestionRequest(TargetTokenRequest):
    versus: StrictInt | None = Field(None, description="The token or label whose logit is subtracted.")

    @property
    def question(self) -> analysis.Question:
        return analysis.Question(self.position, self.token, self.versus)


class SourceAttributionRequest(QuestionRequest):
    station: SublayerName
    head: StrictInt


class RefinableRequest(QuestionRequest):
    refinement: analysis.Refinement | None = Field(None, description="Omitted: every metric is exact.")


class SweepRequest(RefinableRequest):
    mode: AblationMode = Field("zero", description="Replace a head's `z` with zeros, or with its mean.")


class TextPairRequest(ExperimentRequest):
    source: OtherText


class ComparisonRequest(TextPairRequest):
    alike: StrictBool = Field(False, description="Run `source` with the same interventions, except the patches.")

    @property
    def source_experiment(self) -> Experiment:
        if not self.alike:
            return self.experiment.build_source_experiment(self.source)
        source = self.experiment.resolve_source(self.source)
        return self.experiment.model_copy(update={**dict(source), "continuation": (), "patches": ()})

    def list_experiments(self) -> list[Experiment]:
        return [self.experiment, self.source_experiment]


class PatchingRequest(RefinableRequest, TextPairRequest):
    part: PatchedPart = Field("stream", description="A stream or write at each position, or a head at all positions.")


class LensGridRequest(ExperimentRequest):
    position: StrictInt | None = Field(None, description="Start here, and report the predictions in progress lines.")


class NeuronsRequest(PositionRequest):
    station: str = Field(description="An FFN sublayer's name.", examples=["decoder.0.ffn"])
    count: StrictInt = Field(DEFAULT_NEURON_COUNT, ge=1, le=MAX_ITEM_COUNT)
    neuron: StrictInt | None = Field(None, description="A neuron to append, if it is not among the strongest.")


class EditRequest(ExperimentRequest):
    edit: Edit
    prompts: list[str] = Field([], max_length=MAX_ITEM_COUNT, description="Paraphrases and unrelated prompts to test.")


class ModelRequest(StrictModel):
    model: str = Field(description="A model's id.", examples=["lesson"])


class NeighborsRequest(ModelRequest):
    token: StrictInt = Field(description="A token's id.")
    count: StrictInt = Field(DEFAULT_NEIGHBOR_COUNT, ge=1, le=MAX_ITEM_COUNT)


class TokenizeRequest(ModelRequest):
    text: str = Field(examples=["house"])


class MergesRequest(TokenizeRequest):
    chat: Chat | None = Field(None, description="Applies the model's chat template first, as in an experiment.")


class SpellingsRequest(ExperimentRequest):
    text: str = Field(description="A word.", examples=["house"])
    position: StrictInt | None = Field(None, description="The position that predicts it. Omitted: no ranking.")


class SpellingsResponse(TypedDict):
    spellings: list[list[Token]]


class TokenizeResponse(TypedDict):
    tokens: list[Token]


@group.declare_endpoint("POST", "/api/attribution", is_cached=True)
def attribute_logit(body: QuestionRequest, context: RequestContext) -> Attribution:
    """Direct logit attribution: the contribution of the embedding, each head and each FFN to a logit or difference."""
    return analysis.attribute(context.get_run(body.experiment), body.question)


@group.declare_endpoint("POST", "/api/attribution/sources", is_cached=True)
def attribute_sources(body: SourceAttributionRequest, context: RequestContext) -> SourceAttribution:
    """One head's contribution, decomposed by key position."""
    return analysis.attribute_sources(context.get_run(body.experiment), body.question, body.station, body.head)


@group.declare_endpoint("POST", "/api/sweep")
def sweep_heads(body: SweepRequest, context: RequestContext) -> Job[HeadSweep, SweepProgress]:
    """Ablate each head in turn. Each progress line has the metrics of one sublayer."""
    return analysis.sweep_heads(context.get_run(body.experiment), body.question, body.mode, body.refinement)


@group.declare_endpoint("POST", "/api/compare", is_cached=True)
def compare_streams(body: ComparisonRequest, context: RequestContext) -> StreamComparison:
    """Align the tokens of two texts, and measure the distance between their streams after each sublayer."""
    return analysis.compare(context.get_run(body.experiment), context.get_run(body.source_experiment))


@group.declare_endpoint("POST", "/api/patching")
def sweep_patches(body: PatchingRequest, context: RequestContext) -> Job[PatchSweep, SweepProgress]:
    """Activation patching: copy one activation at a time from `source`. Progress lines are those of `/api/sweep`."""
    run = context.get_run(body.experiment)
    source_run = context.get_run(body.experiment.build_source_experiment(body.source))
    return analysis.sweep_patches(run, body.question, source_run, body.part, body.refinement)


@group.declare_endpoint("POST", "/api/heads")
def find_heads(body: ExperimentRequest, context: RequestContext) -> Job[HeadScores, JobProgress]:
    """Score every head as a previous-token, duplicate-token, induction and first-token head."""
    return analysis.find_heads(context.get_run(body.experiment))


@group.declare_endpoint("POST", "/api/neurons", is_cached=True)
def rank_neurons(body: NeuronsRequest, context: RequestContext) -> NeuronRanking:
    """An FFN's strongest neurons at one position, the tokens that each promotes and suppresses, and its activations."""
    run = context.get_run(body.experiment)
    return analysis.strongest_neurons(run, body.station, body.position, body.count, body.neuron)


@group.declare_endpoint("POST", "/api/lens/grid")
def compute_lens_grid(body: LensGridRequest, context: RequestContext) -> Job[LensGrid, LensGridProgress]:
    """The logit lens at every position: the top token after each sublayer of the last stack."""
    return analysis.lens_grid(context.get_run(body.experiment), body.position)


@group.declare_endpoint("POST", "/api/lens/track", is_cached=True)
def compute_lens_track(body: TargetTokenRequest, context: RequestContext) -> LensTrack:
    """One token's rank and probability after each sublayer of the last stack."""
    return analysis.lens_track(context.get_run(body.experiment), analysis.Question(body.position, body.token))


@group.declare_endpoint("POST", "/api/neighbours")
def find_neighbors(body: NeighborsRequest, context: RequestContext) -> NeighborReport:
    """The nearest neighbors of one token's embedding, with their coordinates in a two-dimensional projection."""
    return analysis.nearest_rows(context.get_model(body.model), body.token, body.count)


@group.declare_endpoint("POST", "/api/edit")
def evaluate_edit(body: EditRequest, context: RequestContext) -> Job[EditReport, JobProgress]:
    """Solve a ROME edit, and complete its prompt and `prompts` without and with it."""
    return analysis.try_edit(context.get_run(body.experiment), body.edit, body.prompts)


@group.declare_endpoint("POST", "/api/tokens")
def tokenize_text(body: TokenizeRequest, context: RequestContext) -> TokenizeResponse:
    """The tokens of `text`, with no start or end token added."""
    model = context.get_model(body.model)
    model.config.check_has_vocabulary()
    token_ids = model.vocabulary.encode(check_text(body.text), add_special_tokens=False)
    check_token_count(len(token_ids), model.max_tokens)
    return {"tokens": model.vocabulary.label_tokens(token_ids)}


@group.declare_endpoint("POST", "/api/merges")
def list_merges(body: MergesRequest, context: RequestContext) -> MergeTrace:
    """The pre-tokenized pieces of `text`, and the BPE merges that turn them into the model's input tokens."""
    model = context.get_model(body.model)
    model.config.check_reads_text()
    model.encode_prompt(OtherText(text=body.text, chat=body.chat))  # validates the text and its token count
    if body.chat:
        text = render_chat(model.vocabulary, body.chat, body.text)
        return trace_merges(model.vocabulary, text, add_special_tokens=False)
    return trace_merges(model.vocabulary, body.text)


@group.declare_endpoint("POST", "/api/spellings", is_cached=True)
def list_spellings(body: SpellingsRequest, context: RequestContext) -> SpellingsResponse:
    """The encodings of a word with and without a leading space. The baseline's more probable one is first.

    With `position` and an output head that has labels, the only spelling is the label that `text` names.
    """
    model = context.get_model(body.experiment.model)
    if body.position is not None and model.config.get_output_head().labels:
        return {"spellings": [[outputs.label_output(model, outputs.find_label_index(model, check_text(body.text)))]]}
    model.config.check_has_vocabulary()
    token_ids, encodings = (
        model.encode_experiment(body.experiment),
        spellings.list_spellings(model.vocabulary, body.text),
    )
    for ids in encodings:
        check_token_count(len(ids), model.max_tokens)
    if body.position is not None:
        check_index("position", body.position, len(token_ids[model.config.stacks[-1]]))
        encodings = spellings.rank_spellings(model, token_ids, body.position, encodings)
    return {"spellings": [model.vocabulary.label_tokens(ids) for ids in encodings]}
